//! Joining an extension to the load before it, on a target whose selector does not.

use cranelift_entity::SecondaryMap;

use crate::legalize::Builder;
use crate::mir::Opcode::{self, Load, Sext, Sextload, Trunc, Zext, Zextload};
use crate::mir::{Block, Flags, Inst, InstData, Operand, Reg};

#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::legalize) enum Fate {
    #[default]
    Stays,
    /// An extension that its load has taken over.
    Goes,
    /// A load that becomes an extending one, and a truncation for those who want the narrow value.
    Becomes(Inst, Inst),
}

impl Builder<'_> {
    /// Runs when each block lists its output, and before the sweep.
    pub(in crate::legalize) fn extend_in_loads(&mut self) {
        let mut fates = std::mem::take(&mut self.workspace.fates);
        for place in 0..self.function.layout.len() {
            let block = self.function.layout[place];
            let mut has_joined = false;
            for index in 0..self.function.blocks[block].insts.len() {
                let inst = self.function.blocks[block].insts[index];
                has_joined |= self.join_to_load(block, inst, &mut fates).is_some();
            }
            if !has_joined {
                continue;
            }
            let insts = &mut self.function.blocks[block].insts;
            let old = &mut self.workspace.worklist;
            old.append(insts);
            for inst in old.drain(..) {
                match fates[inst] {
                    Fate::Stays => {
                        insts.push(inst);
                        continue;
                    }
                    Fate::Goes => {}
                    Fate::Becomes(load, truncation) => insts.extend([load, truncation]),
                }
                fates[inst] = Fate::Stays;
            }
        }
        self.workspace.fates = fates;
    }

    /// `None` unless `extension` extends what a load of its block gives, and the tables accept the two as one.
    #[inline]
    fn join_to_load(
        &mut self,
        block: Block,
        extension: Inst,
        fates: &mut SecondaryMap<Inst, Fate>,
    ) -> Option<()> {
        let opcode = match self.function.insts[extension].opcode {
            Sext => Sextload,
            Zext => Zextload,
            _ => return None,
        };
        let &[Operand::Reg(wide, _), Operand::Reg(narrow, _)] = self.function.operands(extension)
        else {
            return None;
        };
        let loaded = self.workspace.values[narrow];
        let load = loaded.def.expand()?;
        let data = self.function.insts[load];
        let is_pinned = loaded.pinned || self.workspace.values[wide].pinned;
        if data.opcode != Load || data.is_bundled() || loaded.home != block.into() || is_pinned {
            return None;
        }
        let mem = *self.function.mem(data.mem()?);
        let pointer = self.function.args(load)[0].reg()?;
        let is_plain = mem.ty == self.ty(narrow) && mem.ty.is_scalar() && !mem.is_atomic();
        if !is_plain
            || !self.is_legal_access(opcode, self.ty(wide), self.ty(pointer), &mem)
            || !self.is_legal(Trunc, &[self.ty(narrow), self.ty(wide)])
        {
            return None;
        }
        let mut without_access = data;
        // A flag that means nothing on a load would make a promise on a truncation.
        without_access.flags = Flags::NONE;
        without_access.mem_count = 0;
        let extending = self.redefine(opcode, data, wide, pointer);
        let truncation = self.redefine(Trunc, without_access, narrow, wide);
        fates[load] = Fate::Becomes(extending, truncation);
        fates[extension] = Fate::Goes;
        Some(())
    }

    /// A new definition of `def`, which has all else of `like`.
    fn redefine(&mut self, opcode: Opcode, like: InstData, def: Reg, arg: Reg) -> Inst {
        let data = InstData { opcode, ..like };
        let inst = self.function.make_inst(data, &[def.into()], &[arg.into()]);
        self.workspace.values[def].def = inst.into();
        inst
    }
}
