//! Keeping LLVM's selector from reading memory twice.
//!
//! It folds a load into a user that directly follows it, without asking whether the load is volatile or atomic. Such a
//! load is never dropped, and so it happens twice. No pattern sees through a *shield*, which is an instruction that
//! hands a value on and becomes no machine code.

use crate::legalize::Builder;
use crate::mir::{Inst, MemData, Opcode, Operand, Reg};

/// The first that the tables accept is used.
const SHIELDS: [Opcode; 2] = [Opcode::ConstantFoldBarrier, Opcode::Freeze];

fn is_ordered(mem: &MemData) -> bool {
    mem.is_volatile() || mem.is_atomic()
}

impl Builder<'_> {
    /// Runs on the finished function.
    pub(crate) fn shield_ordered_loads(&mut self) {
        if !self.function.mems.values().any(is_ordered) {
            return;
        }
        for place in 0..self.function.layout.len() {
            let block = self.function.layout[place];
            let input = std::mem::take(&mut self.function.blocks[block].insts);
            let mut output = Vec::with_capacity(input.len());
            for (index, &inst) in input.iter().enumerate() {
                output.push(inst);
                let exposed = self.exposed_value(inst, input.get(index + 1).copied());
                output.extend(exposed.and_then(|value| self.shield(inst, value)));
            }
            self.function.blocks[block].insts = output;
        }
    }

    /// The result of `inst`, if that is an ordered load and `next` does not shield it already.
    fn exposed_value(&self, inst: Inst, next: Option<Inst>) -> Option<Reg> {
        let data = self.function.inst(inst);
        let is_load = matches!(
            data.opcode,
            Opcode::Load | Opcode::Sextload | Opcode::Zextload
        );
        if !is_load || !is_ordered(self.function.mem(data.mem()?)) {
            return None;
        }
        let value = self.function.results(inst).next()?;
        let is_shielded = SHIELDS.contains(&self.function.inst(next?).opcode)
            && self.function.args(next?) == [Operand::from(value)];
        (!is_shielded).then_some(value)
    }

    /// Gives `load` a new result, and returns the instruction that makes `value` of that.
    fn shield(&mut self, load: Inst, value: Reg) -> Option<Inst> {
        let ty = self.ty(value);
        let opcode = SHIELDS.into_iter().find(|&it| self.is_legal(it, &[ty]))?;
        let loaded = self.reg(ty);
        self.function.operands_mut(load)[0] = loaded.into();
        let data = self.function.beside(load, opcode);
        let (value, loaded) = (value.into(), loaded.into());
        Some(self.function.make_inst(data, &[value], &[loaded]))
    }
}
