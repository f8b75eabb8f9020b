//! Spells one instruction as LLVM does, for messages and for the printer.

mod float;
mod inst;
mod out;

pub(crate) use inst::ShownTypes;
pub(crate) use out::Out;

use super::{Base, Function, Inst, Operand};

/// The number of a register that has a name.
pub(crate) const NAMED: u32 = u32::MAX;

/// How a function that is printed whole uses a register.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RegUse {
    pub number: u32,
    pub is_mentioned: bool,
    pub is_defined: bool,
}

pub(crate) struct InstWriter<'a> {
    pub function: &'a Function,
    /// Empty where one instruction is spelled alone.
    pub regs: &'a [RegUse],
    pub out: Out<'a>,
}

impl Function {
    /// The instruction as LLVM would print it, with no indentation or line end.
    pub(crate) fn quote(&self, inst: Inst) -> String {
        self.written(|writer| writer.inst(inst))
    }

    /// The same for one operand.
    pub(crate) fn quote_operand(&self, operand: Operand) -> String {
        self.written(|writer| writer.operand(operand))
    }

    /// The same for the base of an access. Equal texts are the same base, also in two functions.
    pub(crate) fn quote_base(&self, base: Base) -> String {
        self.written(|writer| writer.base(base))
    }

    fn written(&self, write: impl FnOnce(&mut InstWriter)) -> String {
        let mut bytes = Vec::new();
        write(&mut InstWriter {
            function: self,
            regs: &[],
            out: Out(&mut bytes),
        });
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
