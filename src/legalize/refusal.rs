//! Why legalizing did not happen.

use std::fmt;

use super::Named;
use crate::mir::Inst;
use crate::rules::ActionName;

/// A function cannot be legalized.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// The user's instruction.
    pub inst: Inst,
    pub message: String,
    /// The rules that led from the user's instruction to the one that failed, and then the reason.
    pub notes: Vec<String>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))
    }
}

impl std::error::Error for Refusal {}

/// A rule names a lowering or a custom action that does not exist.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UnknownAction {
    pub name: String,
    /// `FILE.rules:LINE`
    pub location: String,
    pub nearest: Option<String>,
}

impl UnknownAction {
    pub(super) fn new(name: &ActionName, known: &[Named]) -> UnknownAction {
        let distances = known.iter().map(|row| (strsim::damerau_levenshtein(row.0, &name.text), row.0));
        let nearest = distances.min().filter(|&(distance, _)| distance <= name.text.len() / 2);
        UnknownAction {
            name: name.text.to_string(),
            location: name.location.to_string(),
            nearest: nearest.map(|(_, name)| name.to_owned()),
        }
    }
}

impl fmt::Display for UnknownAction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: there is no action named `{}`", self.location, self.name)?;
        self.nearest.iter().try_for_each(|nearest| write!(f, "; did you mean `{nearest}`?"))
    }
}

impl std::error::Error for UnknownAction {}
