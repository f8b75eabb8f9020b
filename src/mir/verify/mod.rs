//! The verifier.
//!
//! The reader always runs its cheap half, after which later stages may index the operands of a generic instruction
//! by the opcode table: `operands` checks counts, kinds and type indices, `types` the relations between the types,
//! and [`check_definitions`] that each register has one definition. `flow` checks dominance and edges, on request.

mod flow;
mod operands;
mod types;

use std::fmt;

use super::{Function, Inst, Marks, Opcode, Operand};

/// What is wrong with a function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VerifyError {
    pub inst: Inst,
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for VerifyError {}

impl Function {
    /// Checks operand types, single definitions, dominance, PHIs and the order of a block's instructions.
    pub fn verify(&self) -> Result<(), VerifyError> {
        self.verify_shapes()?;
        flow::check(self)
    }

    /// The checks that take one cheap sweep.
    pub(crate) fn verify_shapes(&self) -> Result<(), VerifyError> {
        let mut regs = vec![0u8; self.regs.len()];
        for &block in &self.layout {
            for &inst in &self.blocks[block].insts {
                operands::check(self, inst).map_err(|message| VerifyError { inst, message })?;
                let data = &self.insts[inst];
                let generic = if data.opcode.is_generic() {
                    IN_GENERIC
                } else {
                    0
                };
                for (index, operand) in self.operands(inst).iter().enumerate() {
                    let &Operand::Reg(reg, marks) = operand else {
                        continue;
                    };
                    let seen = &mut regs[reg.as_u32() as usize];
                    if index < data.def_count as usize || marks.defines() {
                        *seen |= generic | DEFINED | ((*seen & DEFINED) * REDEFINED);
                    } else if !is_debug(data.opcode) && !marks.contains(Marks::UNDEF) {
                        *seen |= generic | READ;
                    }
                }
            }
        }
        check_definitions(self, &regs)
    }
}

const DEFINED: u8 = 1;
const REDEFINED: u8 = 2;
const READ: u8 = 4;
const IN_GENERIC: u8 = 8;

fn is_debug(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::DbgValue | Opcode::DbgValueList)
}

/// Registers with only a class may be defined many times, or never, as they are after selection.
fn check_definitions(function: &Function, regs: &[u8]) -> Result<(), VerifyError> {
    let is_faulty = |seen: u8| seen & REDEFINED != 0 || seen & (READ | DEFINED) == READ;
    let mut faulty = function
        .regs
        .iter()
        .zip(regs)
        .filter(|&(_, &seen)| is_faulty(seen));
    let is_generic =
        |data: &super::RegData, seen: u8| seen & IN_GENERIC != 0 || data.class.is_empty();
    let Some(((reg, _), &seen)) = faulty.find(|&((_, data), &seen)| is_generic(data, seen)) else {
        return Ok(());
    };
    let mut mentions = function
        .insts()
        .filter(|&inst| !is_debug(function.insts[inst].opcode))
        .flat_map(|inst| {
            let defs = function.insts[inst].def_count as usize;
            function
                .operands(inst)
                .iter()
                .enumerate()
                .filter_map(move |(index, operand)| match *operand {
                    Operand::Reg(other, marks) if other == reg => {
                        Some((inst, index < defs || marks.defines()))
                    }
                    _ => None,
                })
        });
    let name = function.reg_name(reg);
    let (found, message) = match seen & REDEFINED {
        0 => (
            mentions.next(),
            format!("`{name}` is used but never defined"),
        ),
        _ => (
            mentions.filter(|mention| mention.1).nth(1),
            format!("`{name}` is defined more than once"),
        ),
    };
    found.map_or(Ok(()), |(inst, _)| Err(VerifyError { inst, message }))
}
