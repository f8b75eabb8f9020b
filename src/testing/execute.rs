//! Runs the pipelines of one test.

use std::ffi::{OsStr, OsString};
use std::fs::{File, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::process::{self, ExitStatus, Stdio};
use std::time::Instant;

use super::paths::Paths;
use super::script::RunLine;
use super::shell::{Command, Expectation, Redirection, RunsAfter, Stream};
use super::{Error, Failure, Runner};
use crate::filecheck::Flags;
use crate::process::{Processes, Sink};

/// The exit status of a Rust program that panicked.
const PANIC: i32 = 101;

/// The state that lasts from one RUN line to the next.
pub(super) struct Session<'a> {
    runner: &'a Runner,
    test: &'a Path,
    scratch: tempfile::TempDir,
    /// Where commands run: the scratch folder, until a `cd`.
    folder: PathBuf,
    /// The variables of each `export` so far.
    exported: Vec<(String, Option<String>)>,
    paths: Paths,
    started: Instant,
}

/// Why a pipeline did not succeed.
enum Stop {
    Failed {
        reason: String,
        output: String,
    },
    /// No verdict was reached, so `||` and `XFAIL` do not apply.
    Aborted(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Aborted(error)
    }
}

/// The three streams of a command.
struct Streams {
    input: Stdio,
    output: Sink,
    errors: Sink,
}

impl<'a> Session<'a> {
    pub fn new(runner: &'a Runner, test: &'a Path) -> Result<Self, Error> {
        let scratch = tempfile::Builder::new().prefix("gmir-test-").tempdir();
        let scratch = scratch.map_err(Error::io(&std::env::temp_dir()))?;
        let absolute = std::path::absolute(test).map_err(Error::io(test))?;
        Ok(Self {
            runner,
            test,
            folder: scratch.path().into(),
            exported: Vec::new(),
            paths: Paths::new(&absolute, scratch.path()),
            scratch,
            started: Instant::now(),
        })
    }

    pub fn run_line(&mut self, run: &RunLine) -> Result<(), Box<Failure>> {
        let mut result: Result<(), Box<Failure>> = Ok(());
        for pipeline in &run.pipelines {
            match (&result, pipeline.runs_after) {
                (Err(failure), _) if failure.is_abort => break,
                (Ok(()), RunsAfter::Failure) | (Err(_), RunsAfter::Success) => {}
                _ => result = self.run_pipeline(run.line(), &pipeline.commands).map(drop),
            }
        }
        result
    }

    /// Returns the file that holds the pipeline's standard output.
    pub fn run_pipeline(
        &mut self,
        line: usize,
        commands: &[Command],
    ) -> Result<File, Box<Failure>> {
        let (reason, output, is_abort) = match self.execute(commands) {
            Ok(output) => return Ok(output),
            Err(Stop::Failed { reason, output }) => (reason, output, false),
            Err(Stop::Aborted(error)) => (error.to_string(), String::new(), true),
        };
        let prefixes = commands
            .iter()
            .filter_map(|command| self.filecheck_flags(command)?.ok())
            .map(|flags| flags.options.check_prefixes().join(","))
            .collect();
        Err(Box::new(Failure {
            test: self.test.into(),
            line,
            prefixes,
            command: self.spell_pipeline(commands),
            reason,
            output,
            is_abort,
        }))
    }

    /// The flags of `command`, if it is a FileCheck.
    pub fn filecheck_flags(&self, command: &Command) -> Option<Result<Flags, clap::Error>> {
        let flags = || Flags::from_args(self.arguments(command));
        command.is_filecheck().then(flags)
    }

    /// The file that `word` names.
    pub fn path(&self, word: &str) -> PathBuf {
        self.locate(Path::new(&self.paths.apply(word)))
    }

    pub fn locate(&self, path: &Path) -> PathBuf {
        self.folder.join(path)
    }

    /// Leaves the files that the test wrote, for repeating a command that reads them.
    pub fn keep_files(mut self) {
        let entries = self.scratch.path().read_dir();
        let has_files = entries.is_ok_and(|mut entries| entries.next().is_some());
        self.scratch.disable_cleanup(has_files);
    }

    fn execute(&mut self, commands: &[Command]) -> Result<File, Stop> {
        self.may_go_on()?;
        let mut output = tempfile::tempfile()?;
        if let [command] = commands
            && self.run_builtin(command)?
        {
            return Ok(output);
        }
        let mut processes = Processes::default();
        let mut input = Stdio::null();
        for (index, command) in commands.iter().enumerate() {
            if index + 1 == commands.len() {
                let sink = Sink::File(output.try_clone()?);
                self.start(command, input, sink, &mut processes)?;
                break;
            }
            let (reader, writer) = io::pipe()?;
            self.start(command, input, Sink::Pipe(writer), &mut processes)?;
            input = reader.into();
        }
        let statuses = processes.wait(&output, || self.may_go_on())?;
        let complaints: Vec<String> = std::iter::zip(commands, statuses)
            .filter_map(|(command, status)| complaint(command, status))
            .collect();
        if !complaints.is_empty() {
            return Err(Stop::Failed {
                reason: complaints.join(", and "),
                output: processes.printed(&output)?,
            });
        }
        output.rewind()?;
        Ok(output)
    }

    /// Returns whether `command` is one that changes the session, and is no program.
    fn run_builtin(&mut self, command: &Command) -> io::Result<bool> {
        match (command.program(), command.arguments()) {
            ("cd", [folder]) => {
                let folder = self.path(folder);
                self.folder = folder.canonicalize().map_err(about(&folder))?;
            }
            ("export", settings) => {
                for (name, value) in settings.iter().filter_map(|it| it.split_once('=')) {
                    self.exported.push((name.into(), Some(value.into())));
                }
            }
            (":", _) => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn may_go_on(&self) -> io::Result<()> {
        if self.runner.is_interrupted() {
            return Err(io::Error::other("the test was interrupted"));
        }
        match self.runner.time_limit {
            Some(limit) if self.started.elapsed() > limit => Err(io::Error::other(format!(
                "the test ran past its time limit of {limit:?}"
            ))),
            _ => Ok(()),
        }
    }

    fn start(
        &self,
        command: &Command,
        input: Stdio,
        output: Sink,
        processes: &mut Processes,
    ) -> io::Result<()> {
        let captured = tempfile::tempfile()?;
        let mut streams = Streams {
            input,
            output,
            errors: Sink::File(captured.try_clone()?),
        };
        for redirection in &command.redirections {
            self.redirect(redirection, &mut streams)?;
        }
        let program = self.program(command);
        let mut process = process::Command::new(&program);
        for (name, value) in self.exported.iter().chain(&command.environment) {
            match value {
                Some(value) => process.env(name, self.paths.apply(value)),
                None => process.env_remove(name),
            };
        }
        process
            .args(self.arguments(command))
            .current_dir(&self.folder)
            .stdin(streams.input)
            .stdout(streams.output)
            .stderr(streams.errors);
        processes.start(&mut process, captured).map_err(|error| {
            io::Error::other(format!("cannot run `{}`: {error}", program.display()))
        })
    }

    fn redirect(&self, redirection: &Redirection, streams: &mut Streams) -> io::Result<()> {
        let open = |word: &str, options: &OpenOptions| {
            let path = self.path(word);
            options.open(&path).map_err(about(&path))
        };
        let mut options = File::options();
        let (stream, sink) = match redirection {
            Redirection::Read(word) => {
                streams.input = open(word, options.read(true))?.into();
                return Ok(());
            }
            Redirection::Write(stream, word) => {
                options.create(true).write(true).truncate(true);
                (stream, Sink::File(open(word, &options)?))
            }
            Redirection::Append(stream, word) => {
                options.create(true).append(true);
                (stream, Sink::File(open(word, &options)?))
            }
            Redirection::Join(stream @ Stream::Errors) => (stream, streams.output.try_clone()?),
            Redirection::Join(stream @ Stream::Output) => (stream, streams.errors.try_clone()?),
        };
        match stream {
            Stream::Output => streams.output = sink,
            Stream::Errors => streams.errors = sink,
        }
        Ok(())
    }

    fn program(&self, command: &Command) -> OsString {
        match self.runner.program(command.program()) {
            Some(tool) => tool.into(),
            None => self.paths.apply(command.program()),
        }
    }

    fn arguments(&self, command: &Command) -> Vec<OsString> {
        let mut arguments = Vec::new();
        for word in command.arguments() {
            let glob = command.globs.iter().find(|(text, _)| text == word);
            let files = glob.map_or_else(Vec::new, |(_, pattern)| self.matching_files(pattern));
            // As in a shell, a glob that matches nothing stays.
            if files.is_empty() {
                arguments.push(self.paths.apply(word));
            }
            arguments.extend(files);
        }
        arguments
    }

    /// Sorted and absolute.
    fn matching_files(&self, pattern: &str) -> Vec<OsString> {
        let folder = glob::Pattern::escape(&self.folder.to_string_lossy());
        let pattern = Path::new(&folder).join(self.paths.apply_to_glob(pattern));
        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        match glob::glob_with(&pattern.to_string_lossy(), options) {
            Ok(files) => files.flatten().map(OsString::from).collect(),
            Err(_) => Vec::new(),
        }
    }

    /// The pipeline as a POSIX shell would take it.
    fn spell_pipeline(&self, commands: &[Command]) -> String {
        let commands: Vec<String> = commands.iter().map(|it| self.spell(it)).collect();
        let pipeline = commands.join(" | ");
        if self.folder == self.scratch.path() {
            return pipeline;
        }
        format!("cd {} && {pipeline}", quote(self.folder.as_os_str()))
    }

    fn spell(&self, command: &Command) -> String {
        let file = |word: &str| quote(self.path(word).as_os_str());
        let number = |stream: &Stream| if *stream == Stream::Errors { "2" } else { "" };
        let mut words = Vec::new();
        for (name, value) in self.exported.iter().chain(&command.environment) {
            words.push(match value {
                Some(value) => format!("{name}={}", quote(&self.paths.apply(value))),
                None => format!("env -u {}", quote(name.as_ref())),
            });
        }
        words.push(quote(&self.program(command)));
        words.extend(self.arguments(command).iter().map(|word| quote(word)));
        for redirection in &command.redirections {
            words.push(match redirection {
                Redirection::Read(word) => format!("< {}", file(word)),
                Redirection::Write(stream, word) => format!("{}> {}", number(stream), file(word)),
                Redirection::Append(stream, word) => format!("{}>> {}", number(stream), file(word)),
                Redirection::Join(Stream::Errors) => "2>&1".into(),
                Redirection::Join(Stream::Output) => ">&2".into(),
            });
        }
        let text = words.join(" ");
        if command.is_negated() {
            format!("{{ ! {text}; }}")
        } else {
            text
        }
    }
}

/// What is wrong with the way in which `command` ended. `not` does not excuse a crash.
fn complaint(command: &Command, status: ExitStatus) -> Option<String> {
    let has_crashed = status.code().is_none_or(|code| code == PANIC);
    let complaint = match command.expects {
        Expectation::Success if status.success() => return None,
        Expectation::Failure if !status.success() && !has_crashed => return None,
        Expectation::Crash if has_crashed => return None,
        Expectation::Crash => "did not crash",
        _ if has_crashed => "crashed",
        Expectation::Success => "failed",
        Expectation::Failure => "should have failed",
    };
    Some(format!("`{}` {complaint} ({status})", command.program()))
}

fn quote(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    // shlex would also quote the `=` and `,` of nearly every flag.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=+,./:%@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into_owned();
    }
    shlex::try_quote(&word).as_deref().unwrap_or(&word).into()
}

/// Puts the path into an error's message.
fn about(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.display()))
}
