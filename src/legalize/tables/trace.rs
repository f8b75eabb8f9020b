//! A record of decisions, for the tools that explain and check rules.

use crate::mir::{Inst, Opcode};
use crate::rules::{Decision, Query};

/// One question to the tables. Steps are recorded in preorder: those that follow at a greater depth came from it.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// The input instruction that was being legalized.
    pub input: Inst,
    pub depth: usize,
    pub opcode: Opcode,
    pub query: Query,
    /// `None` where no rule matched, or where a view or a simplification stood in for the operation.
    pub decision: Option<Decision>,
    /// The operation only rearranged views, or was simplified away, so the tables were not asked.
    pub folded: bool,
}
