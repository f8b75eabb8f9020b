//! The verifier.
//!
//! The reader always runs its cheap half, after which later stages may index the operands of a generic instruction
//! by the opcode table: `operands` checks counts, kinds and type indices, `types` the relations between the types,
//! and `definitions` that each register has one definition. On request, `flow` checks dominance and edges, and
//! `calls` the frames of calls.

mod calls;
mod definitions;
mod flow;
mod operands;
mod types;

use std::fmt;

use super::{Function, Inst, Opcode};
use definitions::Definitions;

/// What is wrong with a function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VerifyError {
    /// The instruction at fault.
    pub inst: Inst,
    /// One sentence, which does not name the place.
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for VerifyError {}

/// Which faults count.
#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    /// All that would make later stages give wrong code.
    Full,
    /// Only those that LLVM's machine verifier rejects too. Tests that people wrote for llc have the others.
    Llc,
}

impl Function {
    /// Checks operand types, single definitions, dominance, PHIs, the order of a block's instructions, and that each
    /// call sequence stands whole in one block.
    pub fn verify(&self) -> Result<(), VerifyError> {
        self.verify_with(Strictness::Full)
    }

    /// As [`verify`](Self::verify), but passes over the faults that llc's verifier does not see.
    pub(crate) fn verify_as_llc(&self) -> Result<(), VerifyError> {
        self.verify_with(Strictness::Llc)
    }

    fn verify_with(&self, strictness: Strictness) -> Result<(), VerifyError> {
        self.verify_shapes(|_| false)?;
        flow::check(self, strictness)?;
        calls::check_sequences(self, strictness)
    }

    /// Whether the operands of `inst` suit its opcode.
    pub(crate) fn has_sound_operands(&self, inst: Inst) -> bool {
        operands::check(self, inst).is_ok()
    }

    /// The checks that take one cheap sweep. `is_sound` tells of instructions whose operands need no check.
    pub(crate) fn verify_shapes(&self, is_sound: impl Fn(Inst) -> bool) -> Result<(), VerifyError> {
        let mut definitions = Definitions::new(self);
        for &block in self.layout() {
            for &inst in &self.block(block).insts {
                if !is_sound(inst) {
                    operands::check(self, inst).map_err(|message| VerifyError { inst, message })?;
                }
                definitions.note(inst);
            }
        }
        definitions.check()
    }
}

fn is_debug(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::DbgValue | Opcode::DbgValueList)
}
