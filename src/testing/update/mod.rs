//! Writes a test's checks from what its RUN lines print.

mod outline;
mod patterns;
mod prefixes;
mod rewrite;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::execute::Session;
use super::script::read_text;
use super::shell::{Command, Pipeline, Redirection, Stream};
use super::{Error, Runner, Script};
use crate::filecheck::{Checks, Options};

const MAX_CHECKED_RUNS: usize = 1000;

/// A test file's text with new checks, not yet written.
#[derive(Debug)]
pub struct Update {
    path: PathBuf,
    old: String,
    new: String,
    has_checked_runs: bool,
}

/// A RUN line that gives MIR to FileCheck.
struct CheckedRun {
    line: usize,
    options: Options,
    output: String,
}

/// Whether the file says, on its first line, that a tool wrote its checks.
pub fn has_generated_checks(test: &Path) -> Result<bool, Error> {
    let text = read_text(test)?;
    Ok([rewrite::NOTE, rewrite::LLVM_NOTE]
        .iter()
        .any(|note| text.trim_start_matches('\u{feff}').starts_with(note)))
}

impl Runner {
    /// Runs the commands that feed FileCheck in `test`, and works out the checks for their output.
    /// The result is known to pass.
    pub fn update_checks(&self, test: &Path) -> Result<Update, Error> {
        let old = read_text(test)?;
        let (runs, kept) = collect_runs(
            &Script::parse(test, &old)?,
            &mut Session::new(self, test)?,
            test,
        )?;
        let new = if runs.is_empty() {
            old.clone()
        } else {
            rewrite::rewrite(test, &old, &runs, &kept)?
        };
        runs.iter().try_for_each(|run| verify(test, &new, run))?;
        Ok(Update {
            path: test.into(),
            old,
            new,
            has_checked_runs: !runs.is_empty(),
        })
    }
}

impl Update {
    /// Whether any RUN line gives MIR to FileCheck. If none does, the text stays.
    pub fn has_checked_runs(&self) -> bool {
        self.has_checked_runs
    }

    pub fn is_change(&self) -> bool {
        self.old != self.new
    }

    pub fn old_text(&self) -> &str {
        &self.old
    }

    pub fn new_text(&self) -> &str {
        &self.new
    }

    /// Replaces the file in one step, so that it is never half written. Its permissions, and links to it by name, stay.
    pub fn write(&self) -> Result<(), Error> {
        let replace = || {
            let path = self.path.canonicalize()?;
            let permissions = path.metadata()?.permissions();
            if permissions.readonly() {
                return Err(io::Error::other("the file is read-only"));
            }
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            file.write_all(self.new.as_bytes())?;
            file.as_file().set_permissions(permissions)?;
            file.as_file().sync_all()?;
            if std::fs::read(&path)? != self.old.as_bytes() {
                return Err(io::Error::other("the file changed while its commands ran"));
            }
            file.persist(&path).map(drop).map_err(io::Error::from)
        };
        if self.is_change() {
            replace().map_err(Error::io(&self.path))
        } else {
            Ok(())
        }
    }
}

/// Also returns the prefixes of the other FileCheck runs, such as those on error messages, whose checks stay.
fn collect_runs(
    script: &Script,
    session: &mut Session,
    test: &Path,
) -> Result<(Vec<CheckedRun>, Vec<String>), Error> {
    let mut runs = Vec::new();
    let mut kept = Vec::new();
    let own_path = test.canonicalize().map_err(Error::io(test))?;
    for (line, pipeline) in script
        .runs
        .iter()
        .flat_map(|run| run.pipelines.iter().map(|pipeline| (run.line, pipeline)))
    {
        let Some((last, feeders)) = pipeline.commands.split_last() else {
            continue;
        };
        let Some(flags) = session.filecheck_flags(last) else {
            if pipeline.commands.iter().any(prepares_files) {
                session.run_pipeline(line, pipeline).map_err(Error::Run)?;
            }
            continue;
        };
        let flags = flags.map_err(|error| {
            Error::invalid(
                test,
                line,
                error.to_string().trim_start_matches("error: ").trim_end(),
            )
        })?;
        if flags
            .check_file
            .as_ref()
            .and_then(|file| session.locate(file).canonicalize().ok())
            .as_ref()
            != Some(&own_path)
        {
            continue;
        }
        let redirected = last
            .redirections
            .iter()
            .find_map(|redirection| match redirection {
                Redirection::Read(word) => Some(session.path(word)),
                _ => None,
            });
        let input_file = if flags.input_file == Path::new("-") {
            redirected
        } else {
            Some(session.locate(&flags.input_file))
        };
        let mut output = Vec::new();
        if !pipeline.commands.iter().any(checks_diagnostics) && !feeders.is_empty() {
            let feeders = Pipeline {
                commands: feeders.to_vec(),
                ..*pipeline
            };
            session
                .run_pipeline(line, &feeders)
                .map_err(Error::Run)?
                .read_to_end(&mut output)
                .map_err(Error::io(test))?;
        }
        if let Some(file) = input_file.filter(|_| !last.is_negated()) {
            output = std::fs::read(&file).map_err(Error::io(&file))?;
        }
        let options = flags.options();
        let output = String::from_utf8_lossy(&output).into_owned();
        if !output.lines().any(|line| line.starts_with("body:")) {
            kept.extend(options.check_prefixes().into_iter().map(String::from));
        } else if runs.len() < MAX_CHECKED_RUNS {
            runs.push(CheckedRun {
                line,
                options,
                output,
            });
        } else {
            return Err(Error::invalid(
                test,
                line,
                format!("the limit is {MAX_CHECKED_RUNS} RUN lines with checks"),
            ));
        }
    }
    Ok((runs, kept))
}

/// Whether a later command may need what this one does.
fn prepares_files(command: &Command) -> bool {
    let is_scratch = |word: &String| word.contains("%t") || word.contains("%T");
    let writes = |redirection: &Redirection| matches!(redirection, Redirection::Write(_, to) | Redirection::Append(_, to) if to != "/dev/null");
    command.program() == "cd"
        || command.words.iter().any(is_scratch)
        || command.redirections.iter().any(writes)
}

fn checks_diagnostics(command: &Command) -> bool {
    command.is_negated()
        || command
            .redirections
            .contains(&Redirection::Join(Stream::Errors))
}

fn verify(test: &Path, text: &str, run: &CheckedRun) -> Result<(), Error> {
    let diagnostic = match Checks::parse("<new checks>", text.as_bytes(), &run.options) {
        Ok(checks) => checks
            .run("<output>", run.output.as_bytes())
            .failures()
            .first()
            .map(ToString::to_string),
        Err(error) => Some(error.to_string()),
    };
    diagnostic.map_or(Ok(()), |diagnostic| {
        Err(Error::Rejected {
            path: test.into(),
            line: run.line,
            diagnostic,
        })
    })
}
