//! The short way for a function that has no use for any bank but the general one.

use super::Assigner;
use crate::mir::{Opcode, Operand};

impl Assigner<'_, '_> {
    /// Whether no type, class or instruction asks for another bank. If so, each register has been defined in that one.
    #[inline(never)]
    pub(super) fn is_all_general(&mut self) -> bool {
        let function = &**self.editor;
        let general = self.machine.files.general;
        // A register that a pass has dropped may ask too, which only costs the long way.
        for data in function.regs.values() {
            let has_other_class = !data.class.is_none() && self.tables.is_apart(data.class);
            if self.machine.usual_bank(data.ty) != general || has_other_class {
                return false;
            }
        }
        self.votes.reset(function.reg_count(), self.machine.files);
        for &block in function.layout() {
            for &inst in &function.block(block).insts {
                let is_general = match function.opcode(inst) {
                    Opcode::Copy => function.operands(inst).iter().all(
                        |it| !matches!(*it, Operand::Physical(name, _) if self.tables.is_apart(name)),
                    ),
                    _ => self.tables.places_in_general(function, inst),
                };
                if !is_general {
                    return false;
                }
                for result in function.results(inst) {
                    self.votes.define_general(result);
                }
            }
        }
        true
    }
}
