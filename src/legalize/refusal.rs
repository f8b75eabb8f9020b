//! Why legalizing did not happen.

use crate::mir::Inst;

/// A function cannot be legalized.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    /// The user's instruction.
    pub inst: Inst,
    /// Names that instruction and its types.
    pub message: String,
    /// The rules that led from the user's instruction to the one that failed, and then the reason.
    pub notes: Vec<String>,
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Cause {
    NoRule,
    Loop,
    /// A rule asked for something that its action cannot do.
    Inapplicable,
    /// A `refuse` rule, a lowering's own reason, or a limit.
    Stated,
}

impl Refusal {
    /// For a step that runs after the legalizer, and finds that what follows would get `inst` wrong.
    pub(crate) fn stated(inst: Inst, reason: &str) -> Refusal {
        Refusal {
            inst,
            message: reason.to_owned(),
            notes: Vec::new(),
            cause: Cause::Stated,
        }
    }
}
