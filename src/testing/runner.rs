//! Decides whether a test runs, runs it, and says what became of it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use rayon::prelude::*;

use super::execute::Session;
use super::{Error, Script, condition};

/// The programs and features that RUN lines can name, and how long a test may take.
#[derive(Clone, Debug)]
pub struct Runner {
    pub(super) tools: HashMap<String, PathBuf>,
    features: Vec<String>,
    pub(super) time_limit: Option<Duration>,
}

/// What became of a test. It prints as the reason, which is empty for a pass.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    Passed,
    /// With the condition that kept it from running.
    Skipped(String),
    ExpectedFailure,
    UnexpectedPass,
    Failed(Box<Failure>),
    /// The file could not be read as a test.
    Invalid(Error),
}

/// A RUN line that failed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    pub test: PathBuf,
    pub line: usize,
    /// The prefixes of each FileCheck in the pipeline, as `A,B`.
    pub prefixes: Vec<String>,
    /// Repeats the pipeline in a shell.
    pub command: String,
    pub reason: String,
    /// The start of what the commands printed.
    pub output: String,
    pub(super) is_abort: bool,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct TestResult {
    pub test: PathBuf,
    pub outcome: Outcome,
    pub elapsed: Duration,
}

impl Default for Runner {
    fn default() -> Self {
        Self::new()
    }
}

impl Runner {
    /// Finds every program on `PATH`, and gives each test 60 seconds.
    pub fn new() -> Self {
        let system = if std::env::consts::OS == "macos" {
            "darwin"
        } else {
            std::env::consts::OS
        };
        let features = vec![
            format!("system-{system}"),
            format!("host-{}", std::env::consts::ARCH),
        ];
        Self {
            tools: HashMap::new(),
            features,
            time_limit: Some(Duration::from_secs(60)),
        }
    }

    /// Makes `llc`, `FileCheck` and gmir's own names mean gmir's binaries in `folder`.
    pub fn gmir_tools(self, folder: &Path) -> Self {
        let aliases = [("llc", "gmir-llc"), ("FileCheck", "gmir-filecheck")];
        let own_names = ["gmir", "gmir-llc", "gmir-filecheck"].map(|name| (name, name));
        aliases
            .into_iter()
            .chain(own_names)
            .fold(self, |runner, (name, binary)| {
                runner.tool(
                    name,
                    folder
                        .join(binary)
                        .with_extension(std::env::consts::EXE_EXTENSION),
                )
            })
    }

    /// Makes the command `name` run `program`, which is a path or a name on `PATH`.
    pub fn tool(mut self, name: &str, program: impl Into<PathBuf>) -> Self {
        let program: PathBuf = program.into();
        // Tests run in folders of their own.
        let absolute = std::path::absolute(&program)
            .ok()
            .filter(|_| program.components().count() > 1);
        self.tools.insert(name.into(), absolute.unwrap_or(program));
        self
    }

    /// Makes `name` true in conditions. The name of each tool, and of each program on `PATH`, is true already.
    pub fn feature(mut self, name: &str) -> Self {
        self.features.push(name.into());
        self
    }

    /// Sets the time that all RUN lines of one test may take together.
    pub fn time_limit(self, time_limit: Option<Duration>) -> Self {
        Self { time_limit, ..self }
    }

    pub fn run(&self, test: &Path) -> Outcome {
        self.try_run(test).unwrap_or_else(Outcome::Invalid)
    }

    /// Runs `tests` on the current rayon pool, and calls `on_result` as each ends. The results keep their order.
    pub fn run_all(
        &self,
        tests: &[PathBuf],
        on_result: &(dyn Fn(&TestResult) + Sync),
    ) -> Vec<TestResult> {
        let run = |test: &PathBuf| {
            let started = Instant::now();
            let result = TestResult {
                test: test.clone(),
                outcome: self.run(test),
                elapsed: started.elapsed(),
            };
            on_result(&result);
            result
        };
        tests.par_iter().with_max_len(1).map(run).collect()
    }

    /// The `REQUIRES` or `UNSUPPORTED` condition that keeps `script` from running here.
    pub fn reason_to_skip(&self, script: &Script) -> Option<String> {
        let unmet = script
            .requires
            .iter()
            .find(|condition| !self.holds(condition));
        let unsupported = || {
            script
                .unsupported
                .iter()
                .find(|condition| self.holds(condition))
        };
        unmet
            .map(|unmet| format!("requires {unmet}"))
            .or_else(|| Some(format!("unsupported with {}", unsupported()?)))
    }

    fn try_run(&self, test: &Path) -> Result<Outcome, Error> {
        let script = Script::read(test)?;
        if let Some(reason) = self.reason_to_skip(&script) {
            return Ok(Outcome::Skipped(reason));
        }
        let should_fail = script.xfail.iter().any(|condition| self.holds(condition));
        let mut session = Session::new(self, test)?;
        Ok(
            match script.runs.iter().try_for_each(|run| session.run_line(run)) {
                Ok(()) if should_fail => Outcome::UnexpectedPass,
                Ok(()) => Outcome::Passed,
                Err(failure) if should_fail && !failure.is_abort => Outcome::ExpectedFailure,
                Err(failure) => {
                    session.keep_files();
                    Outcome::Failed(failure)
                }
            },
        )
    }

    fn holds(&self, condition: &str) -> bool {
        let is_on_path = |name: &str| {
            let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                .any(|folder| folder.join(&file).is_file())
        };
        let has = |name: &str| {
            self.features.iter().any(|own| own == name)
                || self.tools.contains_key(name)
                || is_on_path(name)
        };
        condition::evaluate(condition, &has) == Some(true)
    }
}

impl Outcome {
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
        self.prefixes
            .iter()
            .try_for_each(|prefixes| write!(f, "[{prefixes}] "))?;
        write!(
            f,
            "{}\n{}to repeat: {}",
            self.reason, self.output, self.command
        )
    }
}
