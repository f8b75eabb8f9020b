//! Runs what feeds each FileCheck of a test, and keeps the output.

use std::io::Read;
use std::path::{Path, PathBuf};

use hashbrown::HashMap;

use super::outline::Language;
use super::printed::{self, Printed};
use crate::driver::split_flag;
use crate::filecheck::{Flags, Options};
use crate::testing::Error;
use crate::testing::execute::Session;
use crate::testing::plan::{Plan, is_scratch};
use crate::testing::script::RunLine;
use crate::testing::shell::{Command, Redirection, Stream};

const MAX_CHECKED_RUNS: usize = 1000;

#[derive(Default)]
pub(super) struct Runs {
    pub checked: Vec<CheckedRun>,
    /// The prefixes of the other FileCheck runs, such as those on error messages, whose checks stay.
    pub kept_prefixes: Vec<String>,
}

/// A RUN line that gives MIR or assembly to FileCheck.
pub(super) struct CheckedRun {
    pub line: usize,
    pub options: Options,
    pub output: String,
    /// By name.
    pub functions: HashMap<String, Printed>,
    /// The line that its FileCheck command ends, so that a flag can be added there.
    open_end: Option<usize>,
    /// What sets it apart, for the name of a new prefix.
    cpu: Option<String>,
}

pub(super) fn runs(
    plan: &Plan,
    session: &mut Session,
    test: &Path,
    text: &str,
) -> Result<Runs, Error> {
    let lines: Vec<&str> = text.lines().collect();
    let functions = Language::of(test).functions(&lines);
    let mut collector = Collector {
        session,
        test,
        real_path: test.canonicalize().map_err(Error::io(test))?,
        names: functions.iter().map(|it| it.name.as_str()).collect(),
        runs: Runs::default(),
    };
    for run in &plan.runs {
        for (index, pipeline) in run.pipelines.iter().enumerate() {
            let is_last = index + 1 == run.pipelines.len();
            let open_end = is_last.then_some(*run.lines.end());
            collector.pipeline(run, &pipeline.commands, open_end)?;
        }
    }
    Ok(collector.runs)
}

struct Collector<'a, 's> {
    session: &'a mut Session<'s>,
    test: &'a Path,
    real_path: PathBuf,
    /// Of the test's functions.
    names: hashbrown::HashSet<&'a str>,
    runs: Runs,
}

impl Collector<'_, '_> {
    fn pipeline(
        &mut self,
        run: &RunLine,
        commands: &[Command],
        open_end: Option<usize>,
    ) -> Result<(), Error> {
        let line = run.line();
        let Some(flags) = self.checker_flags(line, commands)? else {
            if commands.iter().any(prepares_files) {
                let ran = self.session.run_pipeline(line, commands);
                ran.map_err(Error::new)?;
            }
            return Ok(());
        };
        let check_file = flags.check_file.as_ref().map(|it| self.session.locate(it));
        if check_file.and_then(|it| it.canonicalize().ok()).as_ref() != Some(&self.real_path) {
            return Ok(());
        }
        let output = self.checked_output(line, commands, &flags)?;
        let options = flags.options;
        let Some(functions) = printed::functions(&output, &self.names) else {
            let prefixes = options.check_prefixes().into_iter().map(String::from);
            self.runs.kept_prefixes.extend(prefixes);
            return Ok(());
        };
        if self.runs.checked.len() == MAX_CHECKED_RUNS {
            let message = format!("the limit is {MAX_CHECKED_RUNS} RUN lines with checks");
            return Err(Error::invalid(self.test, line, message));
        }
        let words = commands.iter().flat_map(Command::arguments);
        let mut settings = words.filter_map(|word| split_flag(word));
        let cpu = settings.find_map(|(name, value)| value.filter(|_| name == "mcpu"));
        self.runs.checked.push(CheckedRun {
            line,
            options,
            output,
            functions,
            open_end,
            cpu: cpu.map(str::to_owned),
        });
        Ok(())
    }

    /// The flags of the last command, if that is a FileCheck.
    fn checker_flags(&self, line: usize, commands: &[Command]) -> Result<Option<Flags>, Error> {
        let last = commands.last();
        let flags = last.and_then(|command| self.session.filecheck_flags(command));
        flags.transpose().map_err(|error| {
            let message = error.to_string();
            let message = message.trim_start_matches("error: ").trim_end();
            Error::invalid(self.test, line, message)
        })
    }

    /// What the FileCheck that ends `commands` would read. Empty if that is diagnostics.
    fn checked_output(
        &mut self,
        line: usize,
        commands: &[Command],
        flags: &Flags,
    ) -> Result<String, Error> {
        let Some((checker, feeders)) = commands.split_last() else {
            return Ok(String::new());
        };
        let mut output = Vec::new();
        let is_wanted = !commands.iter().any(checks_diagnostics);
        if !feeders.is_empty() && is_wanted {
            let ran = self.session.run_pipeline(line, feeders);
            let read = ran.map_err(Error::new)?.read_to_end(&mut output);
            read.map_err(Error::io(self.test))?;
        } else if feeders.iter().any(prepares_files) {
            // A later line may read what these write. How they end is for the test to judge.
            _ = self.session.run_pipeline(line, feeders);
        }
        let input_file = if flags.input_file == Path::new("-") {
            let word = checker.redirected_input();
            word.map(|word| self.session.path(word))
        } else {
            Some(self.session.locate(&flags.input_file))
        };
        if let Some(file) = input_file
            && !checker.is_negated()
        {
            output = std::fs::read(&file).map_err(Error::io(&file))?;
        }
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

impl Runs {
    pub fn prints(&self, function: &str) -> bool {
        let mut runs = self.checked.iter();
        runs.any(|run| run.functions.contains_key(function))
    }
}

impl CheckedRun {
    /// True once at most.
    pub fn can_take_prefix(&self) -> bool {
        self.open_end.is_some()
    }

    /// Gives the run a prefix that occurs nowhere in `text`, and adds that to its RUN line there.
    pub fn add_own_prefix(&mut self, text: &mut String) -> String {
        let base = self.options.check_prefixes().pop().unwrap_or_default();
        let mark = self.cpu.as_deref().unwrap_or("RUN").to_uppercase();
        let mark = mark.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut prefix = format!("{base}-{mark}");
        for number in 2.. {
            if !text.contains(&prefix) {
                break;
            }
            prefix = format!("{base}-{mark}-{number}");
        }
        // Naming any prefix turns the default off.
        let flag = if self.options.names_prefixes() {
            format!(" --check-prefix={prefix}")
        } else {
            self.options.check_prefixes.push("CHECK".to_owned());
            format!(" --check-prefixes=CHECK,{prefix}")
        };
        let lines = text.split_inclusive('\n');
        let last_line = self.open_end.take().unwrap_or(0);
        let length = lines.take(last_line).map(str::len).sum();
        text.insert_str(text[..length].trim_end().len(), &flag);
        self.options.check_prefixes.push(prefix.clone());
        prefix
    }
}

/// Whether a later command may need what this one does.
fn prepares_files(command: &Command) -> bool {
    matches!(command.program(), "cd" | "export")
        || command.words.iter().any(|word| is_scratch(word))
        || command.redirected_outputs().any(|file| file != "/dev/null")
}

fn checks_diagnostics(command: &Command) -> bool {
    let joins_errors = Redirection::Join(Stream::Errors);
    command.is_negated() || command.redirections.contains(&joins_errors)
}
