//! Each generic register that is read has exactly one definition.
//!
//! Registers with only a class may be defined many times, or never, as they are after selection.

use super::{VerifyError, is_debug};
use crate::mir::{Function, Inst, Marks, Operand, Reg};

/// What the instructions so far have done with each register.
pub(super) struct Definitions<'a> {
    function: &'a Function,
    usage: Vec<Usage>,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Stops counting at 255.
    definitions: u8,
    is_read: bool,
    is_in_generic: bool,
}

impl<'a> Definitions<'a> {
    pub fn new(function: &'a Function) -> Self {
        Definitions {
            function,
            usage: vec![Usage::default(); function.reg_count()],
        }
    }

    #[inline]
    pub fn note(&mut self, inst: Inst) {
        let data = self.function.inst(inst);
        let is_generic = data.opcode.is_generic();
        for (index, operand) in self.function.operands(inst).iter().enumerate() {
            let &Operand::Reg(reg, marks) = operand else {
                continue;
            };
            let usage = &mut self.usage[reg.as_u32() as usize];
            if index < data.def_count as usize || marks.defines() {
                usage.definitions = usage.definitions.saturating_add(1);
                usage.is_in_generic |= is_generic;
            } else if !is_debug(data.opcode) && !marks.contains(Marks::UNDEF) {
                usage.is_read = true;
                usage.is_in_generic |= is_generic;
            }
        }
    }

    pub fn check(&self) -> Result<(), VerifyError> {
        for (usage, reg) in self.usage.iter().zip((0..).map(Reg::from_u32)) {
            let is_undefined = usage.is_read && usage.definitions == 0;
            if !is_undefined && usage.definitions < 2 {
                continue;
            }
            if usage.is_in_generic || self.function.reg(reg).class.is_none() {
                return self.blame(reg, is_undefined).map_or(Ok(()), Err);
            }
        }
        Ok(())
    }

    /// Finds the first use of a register that is undefined, or else its second definition.
    #[cold]
    fn blame(&self, reg: Reg, is_undefined: bool) -> Option<VerifyError> {
        let function = self.function;
        let name = function.reg_name(reg);
        let mut is_defined = false;
        for inst in function.insts() {
            if is_debug(function.inst(inst).opcode) {
                continue;
            }
            for (index, operand) in function.operands(inst).iter().enumerate() {
                let marks = match *operand {
                    Operand::Reg(other, marks) if other == reg => marks,
                    _ => continue,
                };
                if is_undefined {
                    let message = format!("`{name}` is used but never defined");
                    return Some(VerifyError { inst, message });
                }
                let defines = index < function.defs(inst).len() || marks.defines();
                if defines && is_defined {
                    let message = format!("`{name}` is defined more than once");
                    return Some(VerifyError { inst, message });
                }
                is_defined |= defines;
            }
        }
        None
    }
}
