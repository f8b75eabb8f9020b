//! What became of a test.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::Error;

/// What became of a test. It prints as the reason, which is empty for a pass.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// Every RUN line that was not skipped succeeded.
    Passed,
    /// With what kept it from running.
    Skipped(String),
    /// It failed, as its `XFAIL` says.
    ExpectedFailure,
    /// It passed, against its `XFAIL`.
    UnexpectedPass,
    /// A RUN line failed, and those after it did not run.
    Failed(Box<Failure>),
    /// The file could not be read as a test.
    Invalid(Error),
}

/// A RUN line that failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The test file.
    pub test: PathBuf,
    /// Where the RUN line starts, counted from 1.
    pub line: usize,
    /// The prefixes of each FileCheck in the pipeline, as `A,B`.
    pub prefixes: Vec<String>,
    /// Repeats the pipeline in a shell.
    pub command: String,
    /// Which commands ended in the wrong way, and how.
    pub reason: String,
    /// The start of what the commands printed.
    pub output: String,
    pub(super) is_abort: bool,
}

/// A RUN line that did not run, as it needs a target, a pass or a program that is not here.
#[derive(Clone, Debug)]
pub struct SkippedLine {
    /// Where it starts, counted from 1.
    pub line: usize,
    /// What it lacks.
    pub reason: String,
}

/// All that is known of one run of a test.
#[derive(Debug)]
#[non_exhaustive]
pub struct TestResult {
    /// The test file.
    pub test: PathBuf,
    /// The verdict.
    pub outcome: Outcome,
    /// How long it took.
    pub elapsed: Duration,
    /// The RUN lines that were left out, while the others ran.
    pub skipped_lines: Vec<SkippedLine>,
    /// Likely slips in the file, each as `FILE:LINE: MESSAGE`.
    pub warnings: Vec<String>,
}

impl Outcome {
    /// Whether it should make a suite fail.
    pub fn is_failure(&self) -> bool {
        matches!(
            self,
            Self::UnexpectedPass | Self::Failed(_) | Self::Invalid(_)
        )
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Passed => Ok(()),
            Self::Skipped(reason) => f.write_str(reason),
            Self::ExpectedFailure => f.write_str("failed, as XFAIL expects"),
            Self::UnexpectedPass => f.write_str("passed, though XFAIL expects it to fail"),
            Self::Failed(failure) => failure.fmt(f),
            Self::Invalid(error) => error.fmt(f),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: ", self.test.display(), self.line)?;
        for prefixes in &self.prefixes {
            write!(f, "[{prefixes}] ")?;
        }
        writeln!(f, "{}", self.reason)?;
        write!(f, "{}to repeat: {}", self.output, self.command)
    }
}
