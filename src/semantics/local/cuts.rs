//! What translating a [`Part`] adds to translating a function: twins that are cut from their definitions.

use smallvec::SmallVec;

use super::Part;
use crate::mir::{Inst, Marks, Opcode, Reg};
use crate::semantics::program::Action;
use crate::semantics::{Step, Value};

/// An instruction of a part, while it is translated.
pub(in crate::semantics) struct Opening<'g> {
    inst: Inst,
    is_pure: bool,
    is_settled: bool,
    /// How many actions its block had before it.
    actions: usize,
    /// Its results that are cut, each with what its users read.
    free: SmallVec<[(Reg, Value<'g>); 2]>,
}

impl<'g> Step<'g> {
    /// Makes each an input, the same one on both sides.
    pub(in crate::semantics) fn free_cut_twins(&self, part: Part) {
        for twin in part.cut_twins() {
            let mut value = self.input(&part.name(twin), self.function.ty(twin));
            if let zeros @ 1.. = part.low_zeros(twin) {
                value = self.with(Opcode::And, value, u64::MAX << zeros);
            }
            self.state.borrow_mut().values[twin.as_u32() as usize] = Some(value);
        }
    }

    /// Makes room for the results of `inst`.
    pub(in crate::semantics) fn open_definition(&self, part: Part, inst: Inst) -> Opening<'g> {
        let state = &mut *self.state.borrow_mut();
        let cut = self.function.results(inst).filter(|&reg| part.is_cut(reg));
        let free = cut.filter_map(|reg| Some((reg, state.values[reg.as_u32() as usize].take()?)));
        Opening {
            inst,
            is_pure: part.is_pure(inst),
            is_settled: part.is_settled(inst),
            free: free.collect(),
            actions: state.actions.len(),
        }
    }

    /// Puts aside what the instruction gives those of its results for which users read something else.
    pub(in crate::semantics) fn close_definition(&self, opening: Opening<'g>) {
        if opening.is_pure {
            self.turn_requirements_into_poison(&opening);
        }
        let mut replaced = opening.free;
        if let Some(twin) = self
            .function
            .result(opening.inst)
            .filter(|_| opening.is_settled && replaced.is_empty())
        {
            let computed = self.read_virtual(twin, Marks::NONE);
            replaced.push((twin, Value::defined(computed.bits).cast(computed.ty)));
        }
        for (twin, read) in replaced {
            let computed = self.read_virtual(twin, Marks::NONE);
            let state = &mut *self.state.borrow_mut();
            state.program.pieces.cut_off.insert(twin, computed);
            state.values[twin.as_u32() as usize] = Some(read);
        }
    }

    /// No claim may cover the block of a pure instruction, so what it requires has to show in its results.
    fn turn_requirements_into_poison(&self, opening: &Opening) {
        let state = &mut *self.state.borrow_mut();
        while let Some(&Action::Require { holds, .. }) = state.actions[opening.actions..].last() {
            state.actions.pop();
            for result in self.function.results(opening.inst) {
                let value = &mut state.values[result.as_u32() as usize];
                *value = value.map(|value| value.poisoned(!holds));
            }
        }
    }
}
