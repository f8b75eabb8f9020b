//! Runs the pipelines of one test.
//!
//! What a command writes outside a pipe goes to a file, so nothing blocks on a reader, and a process that a command
//! leaves behind cannot hold the test up.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeWriter, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::script::RunLine;
use super::shell::{Command, Expectation, Pipeline, Redirection, RunsAfter, Stream, Substitutions};
use super::{Error, Failure, Runner};
use crate::filecheck::flags::Flags;

const MAX_OUTPUT: u64 = 1 << 30;
const MAX_SHOWN: u64 = 1 << 14;
/// The exit status of a Rust program that panicked.
const PANIC: i32 = 101;

/// The state that lasts from one RUN line to the next.
pub(super) struct Session<'a> {
    runner: &'a Runner,
    test: &'a Path,
    scratch: tempfile::TempDir,
    folder: PathBuf,
    substitutions: Substitutions,
    started: Instant,
}

struct Running {
    child: Child,
    errors: File,
    status: Option<ExitStatus>,
}

/// Where a stream goes.
enum Sink {
    File(File),
    Pipe(PipeWriter),
}

impl Sink {
    fn try_clone(&self) -> io::Result<Self> {
        match self {
            Self::File(file) => file.try_clone().map(Self::File),
            Self::Pipe(pipe) => pipe.try_clone().map(Self::Pipe),
        }
    }
}

impl From<Sink> for Stdio {
    fn from(sink: Sink) -> Self {
        match sink {
            Sink::File(file) => file.into(),
            Sink::Pipe(pipe) => pipe.into(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the child is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Why a pipeline did not succeed.
enum Stop {
    Failed {
        reason: String,
        output: String,
    },
    /// No verdict was reached, so `||` and `XFAIL` do not apply.
    Aborted(String),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Aborted(error.to_string())
    }
}

impl<'a> Session<'a> {
    pub fn new(runner: &'a Runner, test: &'a Path) -> Result<Self, Error> {
        let scratch = tempfile::Builder::new()
            .prefix("gmir-test-")
            .tempdir()
            .map_err(Error::io(&std::env::temp_dir()))?;
        let substitutions = Substitutions::new(
            &std::path::absolute(test).map_err(Error::io(test))?,
            scratch.path(),
        );
        Ok(Self {
            runner,
            test,
            folder: scratch.path().into(),
            scratch,
            substitutions,
            started: Instant::now(),
        })
    }

    pub fn run_line(&mut self, run: &RunLine) -> Result<(), Box<Failure>> {
        let mut result: Result<(), Box<Failure>> = Ok(());
        for pipeline in &run.pipelines {
            match (&result, pipeline.runs_after) {
                (Err(failure), _) if failure.is_abort => break,
                (Ok(()), RunsAfter::Failure) | (Err(_), RunsAfter::Success) => {}
                _ => result = self.run_pipeline(run.line, pipeline).map(drop),
            }
        }
        result
    }

    /// Returns the file that holds the pipeline's standard output.
    pub fn run_pipeline(&mut self, line: usize, pipeline: &Pipeline) -> Result<File, Box<Failure>> {
        self.execute(&pipeline.commands).map_err(|stop| {
            let (reason, output, is_abort) = match stop {
                Stop::Failed { reason, output } => (reason, output, false),
                Stop::Aborted(reason) => (reason, String::new(), true),
            };
            let flags = pipeline
                .commands
                .iter()
                .filter_map(|command| self.filecheck_flags(command)?.ok());
            let prefixes = flags
                .map(|flags| flags.options().check_prefixes().join(","))
                .collect();
            let command = self.repeat_command(pipeline);
            Box::new(Failure {
                test: self.test.into(),
                line,
                prefixes,
                command,
                reason,
                output,
                is_abort,
            })
        })
    }

    /// The flags of `command`, if it is a FileCheck.
    pub fn filecheck_flags(&self, command: &Command) -> Option<Result<Flags, clap::Error>> {
        command
            .is_filecheck()
            .then(|| Flags::from_args(self.arguments(command)))
    }

    /// The file that `word` names.
    pub fn path(&self, word: &str) -> PathBuf {
        self.locate(Path::new(&self.substitutions.apply(word)))
    }

    pub fn locate(&self, path: &Path) -> PathBuf {
        self.folder.join(path)
    }

    /// Leaves the files that the test wrote, for repeating a command that reads them.
    pub fn keep_files(mut self) {
        let has_files = self
            .scratch
            .path()
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some());
        self.scratch.disable_cleanup(has_files);
    }

    fn execute(&mut self, commands: &[Command]) -> Result<File, Stop> {
        let mut output = tempfile::tempfile()?;
        if let [command] = commands
            && let ("cd", [folder]) = (command.program(), command.arguments())
        {
            let folder = self.path(folder);
            self.folder = folder
                .canonicalize()
                .map_err(|error| about(&folder, error))?;
            return Ok(output);
        }
        let mut running = Vec::new();
        let mut input = Stdio::null();
        for (index, command) in commands.iter().enumerate() {
            let (next_input, sink) = if index + 1 == commands.len() {
                (Stdio::null(), Sink::File(output.try_clone()?))
            } else {
                io::pipe().map(|(reader, writer)| (reader.into(), Sink::Pipe(writer)))?
            };
            running.push(self.spawn(command, std::mem::replace(&mut input, next_input), sink)?);
        }
        self.wait(&mut running, &output)?;
        output.rewind()?;
        let reasons = commands
            .iter()
            .zip(&running)
            .filter_map(|(command, process)| complaint(command, process.status?));
        let reasons: Vec<_> = reasons.collect();
        if reasons.is_empty() {
            return Ok(output);
        }
        let mut shown = String::new();
        for file in running
            .iter_mut()
            .map(|process| &mut process.errors)
            .chain([&mut output])
        {
            shown += &excerpt(file)?;
        }
        Err(Stop::Failed {
            reason: reasons.join(", and "),
            output: shown,
        })
    }

    fn spawn(&self, command: &Command, mut input: Stdio, mut output: Sink) -> io::Result<Running> {
        let captured = tempfile::tempfile()?;
        let mut errors = Sink::File(captured.try_clone()?);
        for redirection in &command.redirections {
            let open = |word: &str, options: &std::fs::OpenOptions| {
                let path = self.path(word);
                options.open(&path).map_err(|error| about(&path, error))
            };
            let (stream, sink) = match redirection {
                Redirection::Read(word) => {
                    input = open(word, File::options().read(true))?.into();
                    continue;
                }
                Redirection::Write(stream, word) => (
                    stream,
                    Sink::File(open(
                        word,
                        File::options().create(true).write(true).truncate(true),
                    )?),
                ),
                Redirection::Append(stream, word) => (
                    stream,
                    Sink::File(open(word, File::options().create(true).append(true))?),
                ),
                Redirection::Join(stream @ Stream::Errors) => (stream, output.try_clone()?),
                Redirection::Join(stream @ Stream::Output) => (stream, errors.try_clone()?),
            };
            *(if *stream == Stream::Output {
                &mut output
            } else {
                &mut errors
            }) = sink;
        }
        let program = self.program(command);
        let child = process::Command::new(&program)
            .args(self.arguments(command))
            .envs(
                command
                    .environment
                    .iter()
                    .map(|(name, value)| (name, self.substitutions.apply(value))),
            )
            .current_dir(&self.folder)
            .stdin(input)
            .stdout(output)
            .stderr(errors)
            .spawn()
            .map_err(|error| {
                io::Error::other(format!("cannot run `{}`: {error}", program.display()))
            })?;
        Ok(Running {
            child,
            errors: captured,
            status: None,
        })
    }

    fn wait(&self, running: &mut [Running], output: &File) -> Result<(), Stop> {
        let since = Instant::now();
        loop {
            let mut written = output.metadata()?.len();
            for process in running.iter_mut() {
                process.status = process.child.try_wait()?;
                written += process.errors.metadata()?.len();
            }
            if running.iter().all(|process| process.status.is_some()) {
                return Ok(());
            }
            if let Some(limit) = self
                .runner
                .time_limit
                .filter(|limit| self.started.elapsed() > *limit)
            {
                return Err(Stop::Aborted(format!(
                    "the test ran past its time limit of {limit:?}"
                )));
            }
            if written > MAX_OUTPUT {
                return Err(Stop::Aborted(
                    "the output grew past the limit of 1 GiB".into(),
                ));
            }
            // The standard library cannot wait with a time limit. This oversleeps by a tenth at most.
            std::thread::sleep(
                (since.elapsed() / 10).clamp(Duration::from_micros(200), Duration::from_millis(50)),
            );
        }
    }

    fn program(&self, command: &Command) -> OsString {
        let tool = self.runner.tools.get(command.program());
        tool.map_or_else(
            || self.substitutions.apply(command.program()),
            OsString::from,
        )
    }

    fn arguments(&self, command: &Command) -> impl Iterator<Item = OsString> {
        command
            .arguments()
            .iter()
            .map(|word| self.substitutions.apply(word))
    }

    /// The pipeline as a POSIX shell would take it.
    fn repeat_command(&self, pipeline: &Pipeline) -> String {
        let file = |word: &str| quote(self.path(word).as_os_str());
        let number = |stream: &Stream| if *stream == Stream::Errors { "2" } else { "" };
        let spell = |command: &Command| {
            let settings = command.environment.iter();
            let settings = settings
                .map(|(name, value)| format!("{name}={}", quote(&self.substitutions.apply(value))));
            let words = std::iter::once(self.program(command))
                .chain(self.arguments(command))
                .map(|word| quote(&word));
            let redirections = command
                .redirections
                .iter()
                .map(|redirection| match redirection {
                    Redirection::Read(word) => format!("< {}", file(word)),
                    Redirection::Write(stream, word) => {
                        format!("{}> {}", number(stream), file(word))
                    }
                    Redirection::Append(stream, word) => {
                        format!("{}>> {}", number(stream), file(word))
                    }
                    Redirection::Join(Stream::Errors) => "2>&1".into(),
                    Redirection::Join(Stream::Output) => ">&2".into(),
                });
            let text = settings
                .chain(words)
                .chain(redirections)
                .collect::<Vec<_>>()
                .join(" ");
            if command.is_negated() {
                format!("{{ ! {text}; }}")
            } else {
                text
            }
        };
        let text = pipeline
            .commands
            .iter()
            .map(spell)
            .collect::<Vec<_>>()
            .join(" | ");
        if self.folder == self.scratch.path() {
            text
        } else {
            format!("cd {} && {text}", quote(self.folder.as_os_str()))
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

fn excerpt(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_SHOWN).read_to_end(&mut bytes)?;
    let mut text = String::from_utf8_lossy(&bytes).trim_end().to_string();
    if let left_out @ 1.. = file.metadata()?.len().saturating_sub(MAX_SHOWN) {
        text += &format!("\n… and {left_out} more bytes");
    }
    Ok(if text.is_empty() { text } else { text + "\n" })
}

fn quote(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    // shlex would also quote the `=` and `,` of nearly every flag.
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_=+,./:%@".contains(c));
    let quoted = shlex::try_quote(&word).ok().filter(|_| !is_plain);
    quoted.as_deref().unwrap_or(&word).to_string()
}

fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
