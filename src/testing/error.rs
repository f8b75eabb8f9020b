//! What keeps a test from running, or from being updated.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use super::Failure;

/// Why a test file could not be read, or its checks could not be written.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// A file or a folder could not be read or written.
    Io {
        /// That file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A fault in the test file.
    Invalid {
        /// The test file.
        path: PathBuf,
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        message: String,
    },
    /// A command failed whose output was needed.
    Run(Box<Failure>),
    /// RUN lines that differ in their output have no prefixes to tell them apart.
    Conflict {
        /// The test file.
        path: PathBuf,
        /// The first function in which they differ.
        function: String,
        /// Those RUN lines.
        lines: Vec<usize>,
    },
    /// The new checks would not pass.
    Rejected {
        /// The test file.
        path: PathBuf,
        /// The RUN line that would fail.
        line: usize,
        /// What FileCheck would say.
        diagnostic: String,
    },
}

impl Error {
    pub(super) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io {
            path: path.into(),
            source,
        }
    }

    pub(super) fn invalid(path: &Path, line: usize, message: impl Into<String>) -> Self {
        Self::Invalid {
            path: path.into(),
            line,
            message: message.into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Io { path, source } => write!(f, "{}: {source}", path.display()),
            Self::Invalid {
                path,
                line,
                message,
            } => write!(f, "{}:{line}: {message}", path.display()),
            Self::Run(failure) => failure.fmt(f),
            Self::Conflict {
                path,
                function,
                lines,
            } => {
                let lines: Vec<_> = lines.iter().map(usize::to_string).collect();
                write!(
                    f,
                    "{}: conflicting prefixes: the RUN lines at {} ",
                    path.display(),
                    lines.join(", ")
                )?;
                write!(
                    f,
                    "share a prefix but differ in `{function}`; give each a prefix of its own as well"
                )
            }
            Self::Rejected {
                path,
                line,
                diagnostic,
            } => {
                write!(
                    f,
                    "{}:{line}: this RUN line would fail with the new checks\n{diagnostic}",
                    path.display()
                )
            }
        }
    }
}

impl std::error::Error for Error {}
