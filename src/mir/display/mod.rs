//! Spells one instruction as LLVM does, for messages and for the printer.

mod float;
mod inst;
mod out;

pub(crate) use inst::{ORDERINGS, ShownTypes};
pub(crate) use out::Out;

use super::{Function, Inst};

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
    pub fn quote(&self, inst: Inst) -> String {
        let mut bytes = Vec::new();
        let mut writer = InstWriter {
            function: self,
            regs: &[],
            out: Out(&mut bytes),
        };
        writer.inst(inst);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
