//! Decides which RUN lines of a test run, and with which programs.

use hashbrown::HashSet;

use super::execute::Session;
use super::llc_line::LlcLine;
use super::script::RunLine;
use super::shell::Command;
use super::{Runner, Script, SkippedLine};

#[derive(Default)]
pub(super) struct Plan {
    pub runs: Vec<RunLine>,
    pub skipped: Vec<SkippedLine>,
}

impl Plan {
    pub fn new(runner: &Runner, session: &Session, script: &Script) -> Plan {
        let mut plan = Plan::default();
        // The scratch files that a skipped line would have written last.
        let mut missing: HashSet<&str> = HashSet::new();
        for run in &script.runs {
            let written: Vec<&str> = run.commands().flat_map(files_written).collect();
            let is_lacking = |word: &&str| missing.contains(word) && !written.contains(word);
            let routed = match run.commands().flat_map(words_read).find(is_lacking) {
                Some(file) => Err(format!("it reads `{file}`, which a skipped line writes")),
                None => route(runner, session, run),
            };
            match routed {
                Ok(routed) => {
                    missing.retain(|file| !written.contains(file));
                    plan.runs.push(routed);
                }
                Err(reason) => {
                    missing.extend(written.into_iter().filter(|file| is_scratch(file)));
                    let line = run.line();
                    plan.skipped.push(SkippedLine { line, reason });
                }
            }
        }
        plan
    }
}

/// `run` with each `llc` replaced by the programs that do its work, or the reason to skip it.
fn route(runner: &Runner, session: &Session, run: &RunLine) -> Result<RunLine, String> {
    let mut run = run.clone();
    if !runner.llc_is_gmir {
        return Ok(run);
    }
    for pipeline in &mut run.pipelines {
        let mut commands: Vec<Command> = Vec::new();
        for command in &pipeline.commands {
            if matches!(command.program(), "llc" | "gmir-llc") {
                let line = LlcLine::new(command, commands.last(), session);
                commands.extend(line.route(runner)?);
            } else {
                commands.push(command.clone());
            }
        }
        pipeline.commands = commands;
    }
    Ok(run)
}

pub(super) fn is_scratch(word: &str) -> bool {
    word.contains("%t") || word.contains("%T")
}

fn files_written(command: &Command) -> impl Iterator<Item = &str> {
    let pairs = command.words.windows(2);
    let after_flag = pairs.filter(|pair| pair[0] == "-o").map(|pair| &*pair[1]);
    let in_flag = command.words.iter().filter_map(|it| it.strip_prefix("-o="));
    let redirected = command.redirected_outputs();
    redirected.chain(after_flag).chain(in_flag)
}

/// Each word that may name a file, such as the value of `--input-file=%t`.
fn words_read(command: &Command) -> impl Iterator<Item = &str> {
    let words = command.arguments().iter();
    let values = words.map(|word| word.rsplit('=').next().unwrap_or(word));
    values.chain(command.redirected_input())
}
