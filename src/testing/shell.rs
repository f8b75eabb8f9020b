//! The shell language of RUN lines.
//!
//! A line is split into words before `%s` and its kin are replaced, and no shell ever sees it, so a path stays one
//! word whatever it holds.

use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

/// One program of a RUN line, without the `not` and `env` before it or its redirections.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Never empty.
    pub(super) words: Vec<String>,
    pub(super) expects: Expectation,
    pub(super) environment: Vec<(String, String)>,
    pub(super) redirections: Vec<Redirection>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Expectation {
    #[default]
    Success,
    /// `not`
    Failure,
    /// `not --crash`
    Crash,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Redirection {
    Read(String),
    Write(Stream, String),
    Append(Stream, String),
    /// Sends this stream where the other one goes.
    Join(Stream),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stream {
    Output,
    Errors,
}

#[derive(Clone, Debug)]
pub(super) struct Pipeline {
    pub runs_after: RunsAfter,
    /// Never empty.
    pub commands: Vec<Command>,
}

/// The result of the pipeline before that lets this one run: `;`, `&&` or `||`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RunsAfter {
    Anything,
    Success,
    Failure,
}

impl Command {
    /// The program's name as it is written, such as `llc`.
    pub fn program(&self) -> &str {
        &self.words[0]
    }

    /// The arguments, unquoted, with `%s` and the like still in them.
    pub fn arguments(&self) -> &[String] {
        &self.words[1..]
    }

    /// Whether `not` stands before it.
    pub fn is_negated(&self) -> bool {
        self.expects != Expectation::Success
    }

    pub(super) fn is_filecheck(&self) -> bool {
        let name = self.program().rsplit('/').next().unwrap_or_default();
        matches!(
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'),
            "FileCheck" | "gmir-filecheck"
        )
    }

    fn finish(mut self) -> Result<Self, String> {
        let mut words = std::mem::take(&mut self.words).into_iter().peekable();
        while let Some(word) = words.next_if(|word| word == "not" || word == "env") {
            if word == "env" {
                while let Some(setting) = words.next_if(|word| word.contains('=')) {
                    self.environment.extend(
                        setting
                            .split_once('=')
                            .map(|(name, value)| (name.into(), value.into())),
                    );
                }
            } else if words.next_if_eq("--crash").is_some() {
                self.expects = Expectation::Crash;
            } else {
                self.expects = if self.is_negated() {
                    Expectation::Success
                } else {
                    Expectation::Failure
                };
            }
        }
        self.words = words.collect();
        if self.words.is_empty() {
            Err("a command is missing".into())
        } else {
            Ok(self)
        }
    }
}

pub(super) fn parse(line: &str) -> Result<Vec<Pipeline>, String> {
    let mut chars = line.chars().peekable();
    let mut pipelines = Vec::new();
    let mut commands = Vec::new();
    let mut command = Command::default();
    let mut runs_after = RunsAfter::Anything;
    loop {
        skip_blanks(&mut chars);
        let next_runs_after = match operator(&mut chars) {
            Some("|") => {
                commands.push(std::mem::take(&mut command).finish()?);
                continue;
            }
            Some("&&") => Some(RunsAfter::Success),
            Some("||") => Some(RunsAfter::Failure),
            Some(";") => Some(RunsAfter::Anything),
            Some(operator) => {
                redirect(operator, &mut chars, &mut command.redirections)?;
                continue;
            }
            None if chars.peek().is_some() => {
                command.words.push(word(&mut chars)?);
                continue;
            }
            None if command.words.is_empty()
                && commands.is_empty()
                && runs_after == RunsAfter::Anything =>
            {
                break;
            }
            None => None,
        };
        commands.push(std::mem::take(&mut command).finish()?);
        pipelines.push(Pipeline {
            runs_after,
            commands: std::mem::take(&mut commands),
        });
        let Some(next) = next_runs_after else { break };
        runs_after = next;
    }
    if pipelines.is_empty() {
        Err("the RUN line has no command".into())
    } else {
        Ok(pipelines)
    }
}

fn skip_blanks(chars: &mut Peekable<Chars>) {
    while chars.next_if(|c| c.is_whitespace()).is_some() {}
}

fn operator(chars: &mut Peekable<Chars>) -> Option<&'static str> {
    const LONGEST_FIRST: [&str; 18] = [
        "2>&1", "1>&2", ">&2", "2>>", "1>>", "&>", ">&", ">>", "2>", "1>", "&&", "||", "<<", ">",
        "<", "|", ";", "&",
    ];
    let operator = LONGEST_FIRST
        .into_iter()
        .find(|operator| chars.clone().take(operator.len()).eq(operator.chars()))?;
    chars.nth(operator.len() - 1);
    Some(operator)
}

fn redirect(
    operator: &str,
    chars: &mut Peekable<Chars>,
    into: &mut Vec<Redirection>,
) -> Result<(), String> {
    let mut file = || {
        skip_blanks(chars);
        Some(word(chars)?)
            .filter(|file| !file.is_empty())
            .ok_or_else(|| format!("`{operator}` needs a file"))
    };
    match operator {
        "2>&1" => into.push(Redirection::Join(Stream::Errors)),
        "1>&2" | ">&2" => into.push(Redirection::Join(Stream::Output)),
        "<" => into.push(Redirection::Read(file()?)),
        ">" | "1>" => into.push(Redirection::Write(Stream::Output, file()?)),
        ">>" | "1>>" => into.push(Redirection::Append(Stream::Output, file()?)),
        "2>" => into.push(Redirection::Write(Stream::Errors, file()?)),
        "2>>" => into.push(Redirection::Append(Stream::Errors, file()?)),
        "&>" | ">&" => into.extend([
            Redirection::Write(Stream::Output, file()?),
            Redirection::Join(Stream::Errors),
        ]),
        _ => return Err(format!("`{operator}` is not supported in a RUN line")),
    }
    Ok(())
}

fn word(chars: &mut Peekable<Chars>) -> Result<String, String> {
    let mut word = String::new();
    while let Some(c) = chars.next_if(|&c| !c.is_whitespace() && !"|&;<>".contains(c)) {
        match c {
            '\\' => word.extend(chars.next()),
            '\'' | '"' => loop {
                match chars.next().ok_or_else(|| format!("a {c} is not closed"))? {
                    closing if closing == c => break,
                    '\\' if c == '"' => word.push(
                        chars
                            .next_if(|&next| "\"\\$`".contains(next))
                            .unwrap_or('\\'),
                    ),
                    other => word.push(other),
                }
            },
            _ => word.push(c),
        }
    }
    Ok(word)
}

/// What `%s` and its kin stand for in one test.
pub(super) struct Substitutions(Vec<(&'static str, OsString)>);

impl Substitutions {
    pub fn new(test: &Path, scratch: &Path) -> Self {
        let folder = test.parent().unwrap_or(test);
        let name = test.file_name().unwrap_or_default();
        Self(vec![
            ("%%", "%".into()),
            ("%s", test.into()),
            ("%S", folder.into()),
            ("%p", folder.into()),
            ("%t", scratch.join("t").into()),
            ("%T", scratch.into()),
            ("%basename_t", name.into()),
        ])
    }

    pub fn apply(&self, mut word: &str) -> OsString {
        let mut result = OsString::new();
        while let Some(at) = word.find('%') {
            let known = self.0.iter().find(|(name, _)| word[at..].starts_with(name));
            let (name, value) = known.map_or(("%", OsStr::new("%")), |(name, value)| (name, value));
            result.push(&word[..at]);
            result.push(value);
            word = &word[at + name.len()..];
        }
        result.push(word);
        result
    }
}
