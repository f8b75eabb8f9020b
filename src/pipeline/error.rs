//! Why a pipeline could not be made, or could not finish.

use std::fmt;

use crate::rules::RuleError;
use crate::text::Diagnostic;

/// What went wrong, by whose fault.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// A faulty rule file, or a triple or CPU that the rules do not know.
    Rules(RuleError),
    /// An unknown pass or target, or a file that cannot be opened.
    Setup(Diagnostic),
    /// The input is not well-formed MIR.
    Input(Diagnostic),
    /// A function cannot be legalized. It is as it was before the legalizer ran, unless the back end
    /// found a fault only in the legal function.
    Refused(Diagnostic),
}

impl Error {
    pub(crate) fn setup(message: impl Into<String>) -> Error {
        Error::Setup(Diagnostic::new(message))
    }

    /// The whole message with its marked source line, in ANSI colours. `path` names the input.
    pub fn render(&self, path: &str) -> String {
        match self {
            Error::Rules(error) => error.render_styled(),
            Error::Setup(error) | Error::Input(error) | Error::Refused(error) => error.render(path),
        }
    }
}

impl From<RuleError> for Error {
    fn from(error: RuleError) -> Error {
        Error::Rules(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Rules(error) => error.fmt(f),
            Error::Setup(error) | Error::Input(error) | Error::Refused(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
