//! Filling a function in bulk, for a host that has its operands in gmir's own form.

use cranelift_entity::EntityRef;

use super::{Block, Function, Inst, InstData, Name, Operand, State};

/// What operands point into, besides the symbols.
#[derive(Clone, Copy)]
pub struct Pools<'a> {
    /// Of wide integers and floats.
    pub words: &'a [u64],
    /// Of shuffle masks.
    pub lanes: &'a [i32],
    /// By the index in an operand's marks.
    pub subregisters: &'a [Name],
}

impl Function {
    /// Makes room for so many more registers, instructions and memory operands.
    #[doc(hidden)]
    pub fn reserve(&mut self, regs: usize, insts: usize, mems: usize) {
        self.regs.reserve(regs);
        self.insts.reserve(insts);
        self.mems.reserve(mems);
    }

    /// Gives a function that has none the operands of all its instructions, for [`append_stored`](Self::append_stored).
    #[doc(hidden)]
    pub fn store_operands(&mut self, operands: &[Operand], pools: Pools) {
        // Passes add to the pool, and to move it would cost more than this room.
        self.operands.reserve(2 * operands.len());
        self.operands.extend_from_slice(operands);
        self.words.extend_from_slice(pools.words);
        self.masks.extend_from_slice(pools.lanes);
        self.subregisters.extend_from_slice(pools.subregisters);
    }

    /// Those of the function's operands.
    #[doc(hidden)]
    pub fn pools(&self) -> Pools<'_> {
        Pools {
            words: &self.words,
            lanes: &self.masks,
            subregisters: &self.subregisters,
        }
    }

    /// Adds instructions at the end of `block`. Each comes with a run of stored operands that no other has, and with the
    /// number of results that this starts with.
    #[inline(always)]
    #[doc(hidden)]
    pub fn append_stored(
        &mut self,
        block: Block,
        insts: impl Iterator<Item = (InstData, std::ops::Range<u32>, u32)>,
    ) {
        let first = self.insts.len();
        for (data, operands, def_count) in insts {
            self.insts.push(InstData {
                origin: self.insts.next_key().into(),
                first_operand: operands.start,
                operand_count: operands.end - operands.start,
                def_count,
                state: data.state | State::FromInput as u8 | State::AsGiven as u8,
                ..data
            });
        }
        let added = (first..self.insts.len()).map(Inst::new);
        self.blocks[block].insts.extend(added);
    }
}
