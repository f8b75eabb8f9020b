use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use super::Failure;

/// Why a test file could not be read, or its checks could not be written.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    Io {
        path: PathBuf,
        source: io::Error,
    },
    /// A fault in the test file, on a line counted from 1.
    Invalid {
        path: PathBuf,
        line: usize,
        message: String,
    },
    /// A command failed whose output was needed.
    Run(Box<Failure>),
    /// RUN lines that differ in their output for `function` have no prefixes to tell them apart.
    Conflict {
        path: PathBuf,
        function: String,
        lines: Vec<usize>,
    },
    /// The new checks would not pass on the RUN line at `line`.
    Rejected {
        path: PathBuf,
        line: usize,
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
