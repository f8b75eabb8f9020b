//! What keeps a test from running, or from being updated.

use std::path::Path;
use std::{fmt, io};

/// Why a test file could not be read, or its checks could not be written.
#[derive(Debug)]
pub struct Error {
    message: String,
    /// Where RUN lines that differ in their output have no prefixes to tell them apart: the run that needs one.
    #[doc(hidden)]
    pub conflicting_run: Option<usize>,
}

impl Error {
    pub(super) fn new(message: impl ToString) -> Error {
        Error {
            message: message.to_string(),
            conflicting_run: None,
        }
    }

    pub(super) fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        |cause| Error::new(format!("{}: {cause}", path.display()))
    }

    /// A fault in the test file, whose lines count from 1.
    pub(super) fn invalid(path: &Path, line: usize, message: impl fmt::Display) -> Error {
        Error::new(format!("{}:{line}: {message}", path.display()))
    }

    /// `function` is the first in which the RUN lines at `lines` differ.
    pub(super) fn conflict(
        path: &Path,
        function: &str,
        lines: impl Iterator<Item = usize>,
        run: usize,
    ) -> Error {
        let lines: Vec<_> = lines.map(|line| line.to_string()).collect();
        let message = format!(
            "{}: conflicting prefixes: the RUN lines at {} share a prefix but differ in `{function}`; \
             give each a prefix of its own as well",
            path.display(),
            lines.join(", ")
        );
        Error {
            message,
            conflicting_run: Some(run),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
