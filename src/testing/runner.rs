//! Decides whether a test runs, runs it, and says what became of it.

use std::env::consts::{ARCH, EXE_EXTENSION, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use rayon::prelude::*;

use super::condition::{self, Feature};
use super::execute::Session;
use super::plan::Plan;
use super::script::read_text;
use super::{Error, Failure, Outcome, Script, TestResult, lint};

/// The name of LLVM's llc, which [`Runner::tool`] can point elsewhere.
pub(super) const LLVM_LLC: &str = "llc-22";

/// The programs and features that RUN lines can name, and how long a test may take.
#[derive(Clone, Debug)]
pub struct Runner {
    tools: HashMap<String, PathBuf>,
    features: Vec<String>,
    /// `NAME-registered-target` for each of gmir's back ends. Finding them loads every back end's rules.
    target_features: OnceLock<Vec<String>>,
    pub(super) llc_is_gmir: bool,
    pub(super) plugin: Option<PathBuf>,
    pub(super) time_limit: Option<Duration>,
    interrupt: Arc<AtomicBool>,
}

impl Default for Runner {
    fn default() -> Self {
        Self::new()
    }
}

impl Runner {
    /// Finds every program on `PATH` or else among LLVM's, and gives each test 60 seconds.
    pub fn new() -> Self {
        let system = if OS == "macos" { "darwin" } else { OS };
        let rest_of_triple = match system {
            "linux" => "unknown-linux-gnu".to_owned(),
            "darwin" => "apple-darwin".to_owned(),
            "windows" => "pc-windows-msvc".to_owned(),
            other => format!("unknown-{other}"),
        };
        Self {
            tools: HashMap::new(),
            features: vec![
                format!("system-{system}"),
                format!("host-{ARCH}"),
                format!("target={ARCH}-{rest_of_triple}"),
                "default_triple".to_owned(),
            ],
            target_features: OnceLock::new(),
            llc_is_gmir: false,
            plugin: None,
            time_limit: Some(Duration::from_secs(60)),
            interrupt: Arc::default(),
        }
    }

    /// Makes `llc`, `FileCheck` and gmir's own names mean gmir's binaries in `folder`.
    ///
    /// An `llc` command that needs LLVM's own passes then gets them from `llc-22`, and a RUN line for a target that
    /// gmir lacks is skipped.
    pub fn gmir_tools(mut self, folder: &Path) -> Self {
        let binaries = [
            ("llc", "gmir-llc"),
            ("FileCheck", "gmir-filecheck"),
            ("gmir", "gmir"),
            ("gmir-llc", "gmir-llc"),
            ("gmir-filecheck", "gmir-filecheck"),
        ];
        for (name, binary) in binaries {
            self = self.tool(name, folder.join(binary).with_extension(EXE_EXTENSION));
        }
        self.llc_is_gmir = true;
        self
    }

    /// Makes the command `name` run `program`, which is a path or a name on `PATH`.
    pub fn tool(mut self, name: &str, program: impl Into<PathBuf>) -> Self {
        let mut program: PathBuf = program.into();
        // Tests run in folders of their own.
        if program.components().count() > 1 {
            program = std::path::absolute(&program).unwrap_or(program);
        }
        self.tools.insert(name.into(), program);
        if name == "llc" {
            self.llc_is_gmir = false;
        }
        self
    }

    /// Sends the `llc` commands that compile IR through LLVM's llc with this plugin loaded.
    #[doc(hidden)]
    pub fn plugin(mut self, library: &Path) -> Self {
        self.plugin = Some(std::path::absolute(library).unwrap_or_else(|_| library.into()));
        self
    }

    /// Makes `name` true in conditions. The name of each tool, and of each program on `PATH`, is true already.
    /// A name such as `target=riscv64-linux-gnu` replaces the host's triple.
    pub fn feature(mut self, name: &str) -> Self {
        if name.starts_with("target=") {
            self.features.retain(|known| !known.starts_with("target="));
        }
        self.features.push(name.into());
        self
    }

    /// Sets the time that all RUN lines of one test may take together.
    #[doc(hidden)]
    pub fn time_limit(self, time_limit: Option<Duration>) -> Self {
        Self { time_limit, ..self }
    }

    /// Once `flag` is set, each test ends its commands, removes its files and fails.
    ///
    /// Commands run in process groups of their own, which a terminal's Ctrl-C does not reach. Set the flag on that signal.
    #[doc(hidden)]
    pub fn interrupted_by(mut self, flag: Arc<AtomicBool>) -> Self {
        self.interrupt = flag;
        self
    }

    /// Runs the RUN lines of `test` until one fails.
    pub fn run(&self, test: &Path) -> Outcome {
        self.run_with_details(test).outcome
    }

    /// As [`run`](Self::run), with the lines that were skipped and the warnings.
    #[doc(hidden)]
    pub fn run_with_details(&self, test: &Path) -> TestResult {
        let started = Instant::now();
        let mut result = TestResult {
            test: test.into(),
            outcome: Outcome::Passed,
            elapsed: Duration::ZERO,
            skipped_lines: Vec::new(),
            warnings: Vec::new(),
        };
        result.outcome = self
            .try_run(test, &mut result)
            .unwrap_or_else(Outcome::Invalid);
        result.elapsed = started.elapsed();
        result
    }

    /// Runs `tests` on the current rayon pool, and calls `on_result` as each ends. The results keep their order.
    #[doc(hidden)]
    pub fn run_all(
        &self,
        tests: &[PathBuf],
        on_result: &(dyn Fn(&TestResult) + Sync),
    ) -> Vec<TestResult> {
        let run = |test: &PathBuf| {
            let result = self.run_with_details(test);
            on_result(&result);
            result
        };
        tests.par_iter().with_max_len(1).map(run).collect()
    }

    /// The `REQUIRES` or `UNSUPPORTED` condition that keeps `script` from running here.
    #[doc(hidden)]
    pub fn reason_to_skip(&self, script: &Script) -> Option<String> {
        if let Some(unmet) = script.requires.iter().find(|it| !self.holds(it)) {
            return Some(format!("requires {unmet}"));
        }
        let met = script.unsupported.iter().find(|it| self.holds(it))?;
        Some(format!("unsupported with {met}"))
    }

    fn try_run(&self, test: &Path, details: &mut TestResult) -> Result<Outcome, Error> {
        let text = read_text(test)?;
        let script = self.script(test, &text)?;
        if let Some(reason) = self.reason_to_skip(&script) {
            return Ok(Outcome::Skipped(reason));
        }
        for (line, message) in lint::unused_prefixes(&script, &text) {
            let place = test.display();
            details.warnings.push(format!("{place}:{line}: {message}"));
        }
        let mut session = Session::new(self, test)?;
        let Plan { runs, skipped } = Plan::new(self, &session, &script);
        if runs.is_empty()
            && let Some(first) = skipped.first()
        {
            return Ok(Outcome::Skipped(first.reason.clone()));
        }
        let should_fail = script.xfail.iter().any(|condition| self.holds(condition));
        let outcome = match runs.iter().try_for_each(|run| session.run_line(run)) {
            // The line that would fail may be among the skipped.
            Ok(()) if should_fail && skipped.is_empty() => Outcome::UnexpectedPass,
            Ok(()) => Outcome::Passed,
            Err(failure) if failure.is_abort => Outcome::Failed(failure),
            Err(_) if should_fail => Outcome::ExpectedFailure,
            Err(mut failure) => {
                session.keep_files();
                self.point_out_llvm_wording(&mut failure, &text);
                Outcome::Failed(failure)
            }
        };
        details.skipped_lines = skipped;
        Ok(outcome)
    }

    fn point_out_llvm_wording(&self, failure: &mut Failure, text: &str) {
        if self.llc_is_gmir
            && let Some(line) = lint::check_of_llvm_wording(failure, text)
        {
            failure.output += &format!(
                "note: line {line} checks the wording of one of LLVM's own errors; \
                 gmir words its messages differently, and refuses less\n"
            );
        }
    }

    pub(super) fn script(&self, test: &Path, text: &str) -> Result<Script, Error> {
        Script::parse(test, text, &|feature| self.has(feature))
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// The program that `name` means, unless that is the one on `PATH`.
    pub(super) fn program(&self, name: &str) -> Option<PathBuf> {
        if let Some(tool) = self.tools.get(name) {
            return Some(tool.clone());
        }
        if name.contains('/') || find_on_path(name).is_some() {
            return None;
        }
        // `opt`, `count` and `split-file` stand under those names beside the file that `llc-22` links to.
        let llc = find_on_path(LLVM_LLC)?.canonicalize().ok()?;
        Some(llc.with_file_name(name)).filter(|program| program.is_file())
    }

    pub(super) fn has_program(&self, name: &str) -> bool {
        self.tools.contains_key(name) || find_on_path(name).is_some()
    }

    fn holds(&self, condition: &str) -> bool {
        condition::evaluate(condition, &|feature| self.has(feature)) == Some(true)
    }

    fn has(&self, feature: &Feature) -> bool {
        let targets = || self.target_features.get_or_init(target_features).iter();
        let mut stated = self.features.iter().chain(self.tools.keys());
        match feature {
            Feature::Named(name) if stated.any(|known| known == name) => true,
            Feature::Named(name) if name.ends_with("-registered-target") => {
                targets().any(|known| known == name)
            }
            Feature::Named(name) => self.has_program(name),
            Feature::Matching(pattern) => stated.chain(targets()).any(|it| pattern.is_match(it)),
        }
    }
}

fn target_features() -> Vec<String> {
    let mut features = Vec::new();
    for backend in crate::targets::all() {
        let Ok(pipeline) = backend.default_pipeline() else {
            continue;
        };
        // LLVM names one back end for all word sizes of a family.
        let name = pipeline.rules().target();
        let family = name.trim_end_matches("32").trim_end_matches("64");
        for name in [name, family] {
            features.push(format!("{name}-registered-target"));
        }
    }
    features
}

fn find_on_path(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{EXE_SUFFIX}");
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(&file))
        .find(|program| program.is_file())
}
