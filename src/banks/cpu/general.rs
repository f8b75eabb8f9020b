//! The short way for a function that has no use for any bank but the general one.
//!
//! It goes through the pools, as a walk by blocks takes several times as long. So what a pass has dropped may ask for
//! another bank too, which only costs the long way.

use super::Assigner;
use crate::mir::{Opcode, Operand};

impl Assigner<'_, '_> {
    /// Whether no type, class, physical register or instruction asks for another bank.
    #[inline(never)]
    pub(super) fn is_all_general(&mut self) -> bool {
        let function = &**self.editor;
        let general = self.machine.files.general;
        for data in function.regs.values() {
            let has_other_class = !data.class.is_none() && self.tables.is_apart(data.class);
            if self.machine.usual_bank(data.ty) != general || has_other_class {
                return false;
            }
        }
        function.insts.iter().all(|(inst, data)| match data.opcode {
            Opcode::Copy => function
                .operands(inst)
                .iter()
                .all(|it| !matches!(*it, Operand::Physical(name, _) if self.tables.is_apart(name))),
            _ => self.tables.places_in_general(function, inst),
        })
    }

    /// Also gives it to the registers that no instruction names any more.
    pub(super) fn give_general_to_all(self) {
        let general = self.banks.all[self.machine.files.general].name;
        self.editor.lend(|function| {
            let classless = function.regs.values_mut().filter(|it| it.class.is_none());
            for data in classless.filter(|it| !it.ty.is_none()) {
                data.class = general;
            }
            function.has_retyped_regs = true;
            function.header_mut().has_banks = true;
        });
    }
}
