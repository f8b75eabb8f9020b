//! Writes a test's checks from what its RUN lines print.
//!
//! `collect` runs the commands, and `printed` cuts their output into functions. `prefixes` chooses which runs share a
//! block of checks, and `rewrite` puts the blocks into the text. No text is offered that does not pass.

mod collect;
mod outline;
mod patterns;
mod place;
mod prefixes;
mod printed;
mod rewrite;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::execute::Session;
use super::plan::Plan;
use super::script::{read_text, with_line_feeds};
use super::{Error, Runner, lint};
use crate::driver::OutputFile;
use crate::filecheck::Checks;
use collect::{CheckedRun, Runs};
use outline::Language;
use rewrite::{Author, Keep, Rewriter};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A test file's text with new checks, not yet written.
#[derive(Debug)]
pub struct Update {
    path: PathBuf,
    /// The file as it was read.
    pub old: String,
    /// The file with its new checks.
    pub new: String,
    /// Whether any RUN line gives MIR or assembly to FileCheck. If none does, the text stays.
    pub has_checked_runs: bool,
    /// Each as `FILE:LINE: MESSAGE`: RUN lines that were skipped or got a prefix, functions that get no checks, and
    /// checks that have no effect or were replaced though a person wrote them.
    pub warnings: Vec<String>,
}

/// Whether the file says, on its first line, that a tool wrote its checks.
pub fn has_generated_checks(test: &Path) -> Result<bool, Error> {
    let text = read_text(test)?;
    Ok(Author::of(text.trim_start_matches(BYTE_ORDER_MARK)) != Author::Person)
}

impl Runner {
    /// Runs the commands that feed FileCheck in `test`, and works out the checks for their output.
    /// The result is known to pass.
    #[doc(hidden)]
    pub fn update_checks(&self, test: &Path) -> Result<Update, Error> {
        let old = read_text(test)?;
        let script = self.script(test, &old)?;
        let mut update = Update {
            path: test.into(),
            new: old.clone(),
            old,
            has_checked_runs: false,
            warnings: Vec::new(),
        };

        for (line, message) in lint::unused_prefixes(&script, &update.old) {
            update.warn(line, &message);
        }
        let mut session = Session::new(self, test)?;
        let plan = Plan::new(self, &session, &script);
        for skipped in &plan.skipped {
            update.warn(skipped.line, &format!("skipped: {}", skipped.reason));
        }

        // The work is done on Unix line ends, and the file gets its own back.
        let body = update.old.trim_start_matches(BYTE_ORDER_MARK);
        let mark = update.old[..update.old.len() - body.len()].to_owned();
        let line_end = line_end(body);
        let text = with_line_feeds(body).into_owned();
        let runs = collect::runs(&plan, &mut session, test, &text)?;
        if !runs.checked.is_empty() {
            update.warn_of_unprinted_functions(&text, &runs);
            let new = update.settle(text, runs)?;
            update.new = mark + &new.replace('\n', line_end);
            update.has_checked_runs = true;
        }
        Ok(update)
    }
}

impl Update {
    /// Whether the checks were stale.
    pub fn is_change(&self) -> bool {
        self.old != self.new
    }

    /// Replaces the file in one step, so that it is never half written. Its permissions, and links to it by name, stay.
    pub fn write(&self) -> Result<(), Error> {
        if !self.is_change() {
            return Ok(());
        }
        self.replace_file().map_err(Error::io(&self.path))
    }

    fn replace_file(&self) -> io::Result<()> {
        if self.path.metadata()?.permissions().readonly() {
            return Err(io::Error::other("the file is read-only"));
        }
        let mut file = OutputFile::create(&self.path)?;
        file.write_all(self.new.as_bytes())?;
        file.sync()?;
        if std::fs::read(&self.path)? != self.old.as_bytes() {
            return Err(io::Error::other("the file changed while its commands ran"));
        }
        file.finish()
    }

    fn warn(&mut self, line: usize, message: &str) {
        let path = self.path.display();
        self.warnings.push(format!("{path}:{line}: {message}"));
    }

    /// LLVM drops some functions of IR, and prints others under names of its own. The test would pass without them.
    fn warn_of_unprinted_functions(&mut self, text: &str, runs: &Runs) {
        if Language::of(&self.path) != Language::Ir {
            return;
        }
        let lines: Vec<&str> = text.lines().collect();
        for function in Language::Ir.functions(&lines) {
            if !runs.prints(&function.name) {
                let message = "no RUN line prints a function of this name, so it gets no checks";
                self.warn(function.name_line + 1, message);
            }
        }
    }

    /// Finds a text that passes, and that changes as little of what people wrote as it can.
    ///
    /// Taking a file over may cost more than updating one of our own. RUN lines that LLVM's output let share a prefix
    /// may need one each, and checks by hand may be about the code that LLVM made.
    fn settle(&mut self, mut text: String, mut runs: Runs) -> Result<String, Error> {
        let author = Author::of(&text);
        let mut keep = Keep::All;
        loop {
            let rewriter = Rewriter::new(&self.path, &text, &runs, keep);
            let rewritten = match rewriter.rewrite() {
                Ok(rewritten) => rewritten,
                Err(Error {
                    conflicting_run: Some(run),
                    ..
                }) if author == Author::Llvm && runs.checked[run].can_take_prefix() => {
                    let run = &mut runs.checked[run];
                    let prefix = run.add_own_prefix(&mut text);
                    let message = format!(
                        "this RUN line now has the prefix `{prefix}` too, as its output differs from the others'"
                    );
                    self.warn(run.line, &message);
                    continue;
                }
                Err(error) => return Err(error),
            };
            let passes = |run| verify(&self.path, &rewritten.text, run);
            let Err(error) = runs.checked.iter().try_for_each(passes) else {
                if let [first, ..] = rewritten.lost_lines[..] {
                    let count = rewritten.lost_lines.len();
                    let message = format!(
                        "checks written by hand cannot pass beside the new ones, and are replaced: {count}, from here on"
                    );
                    self.warn(first, &message);
                }
                return Ok(rewritten.text);
            };
            keep = match keep {
                _ if author == Author::Gmir => return Err(error),
                Keep::All => Keep::AfterFunctions,
                Keep::AfterFunctions => Keep::Nothing,
                Keep::Nothing => return Err(error),
            };
        }
    }
}

/// That of the first line.
fn line_end(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

fn verify(test: &Path, text: &str, run: &CheckedRun) -> Result<(), Error> {
    let rejected = |diagnostic: String| {
        let message = format!("this RUN line would fail with the new checks\n{diagnostic}");
        Error::invalid(test, run.line, message)
    };
    let checks = Checks::parse("<new checks>", text.as_bytes(), &run.options)
        .map_err(|error| rejected(error.to_string()))?;
    let report = checks.run("<output>", run.output.as_bytes());
    match report.failures.first() {
        Some(failure) => Err(rejected(failure.to_string())),
        None => Ok(()),
    }
}
