//! Why legalizing did not happen.

use std::fmt;

use crate::mir::Inst;

/// A function cannot be legalized.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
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

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.notes
            .iter()
            .try_for_each(|note| write!(f, "\n  note: {note}"))
    }
}

impl std::error::Error for Refusal {}
