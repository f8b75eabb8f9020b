//! The shell language of RUN lines. No shell ever sees one.

use std::iter::Peekable;
use std::str::Chars;

/// One program of a RUN line, without the `not` and `env` before it or its redirections.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Never empty.
    pub(super) words: Vec<String>,
    /// Each word that has a `*` or `?` outside quotes, with the pattern that it stands for.
    pub(super) globs: Vec<(String, String)>,
    pub(super) expects: Expectation,
    /// The variables to set, or with `None` to remove.
    pub(super) environment: Vec<(String, Option<String>)>,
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
    pub(crate) fn is_negated(&self) -> bool {
        self.expects != Expectation::Success
    }

    pub(super) fn is_filecheck(&self) -> bool {
        let name = self.program().rsplit('/').next().unwrap_or_default();
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        matches!(unversioned, "FileCheck" | "gmir-filecheck")
    }

    /// The file that `<` gives it.
    pub(super) fn redirected_input(&self) -> Option<&str> {
        self.redirections.iter().rev().find_map(|it| match it {
            Redirection::Read(word) => Some(word.as_str()),
            _ => None,
        })
    }

    /// The files that `>`, `>>` and `2>` write.
    pub(super) fn redirected_outputs(&self) -> impl Iterator<Item = &str> {
        self.redirections.iter().filter_map(|it| match it {
            Redirection::Write(_, word) | Redirection::Append(_, word) => Some(word.as_str()),
            _ => None,
        })
    }

    pub(super) fn redirects_errors(&self) -> bool {
        self.redirections.iter().any(|it| match it {
            Redirection::Write(stream, _)
            | Redirection::Append(stream, _)
            | Redirection::Join(stream) => *stream == Stream::Errors,
            Redirection::Read(_) => false,
        })
    }

    /// Takes `not`, `!` and `env` off the front of the words.
    fn finish(mut self) -> Result<Self, String> {
        let mut words = std::mem::take(&mut self.words).into_iter().peekable();
        while let Some(word) = words.next_if(|word| matches!(word.as_str(), "not" | "!" | "env")) {
            if word == "env" {
                self.take_settings(&mut words);
            } else if words.next_if_eq("--crash").is_some() {
                self.expects = Expectation::Crash;
            } else if self.is_negated() {
                self.expects = Expectation::Success;
            } else {
                self.expects = Expectation::Failure;
            }
        }
        self.words = words.collect();
        if self.words.is_empty() {
            return Err("a command is missing".into());
        }
        Ok(self)
    }

    /// `NAME=VALUE` and `-u NAME`.
    fn take_settings(&mut self, words: &mut Peekable<impl Iterator<Item = String>>) {
        while let Some(word) = words.next_if(|word| word == "-u" || word.contains('=')) {
            let setting = match word.split_once('=') {
                Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
                None => (words.next().unwrap_or_default(), None),
            };
            self.environment.push(setting);
        }
    }
}

/// A blank line has no pipelines.
pub(super) fn parse(line: &str) -> Result<Vec<Pipeline>, String> {
    let mut parser = Parser {
        chars: line.chars().peekable(),
    };
    let mut pipelines = Vec::new();
    let mut runs_after = RunsAfter::Anything;
    // A line may end after `;`, but not after `&&` or `||`.
    while !parser.is_at_end() || runs_after != RunsAfter::Anything {
        let mut commands = Vec::new();
        let separator = loop {
            let (command, separator) = parser.command()?;
            commands.push(command);
            if separator != "|" {
                break separator;
            }
        };
        pipelines.push(Pipeline {
            runs_after,
            commands,
        });
        runs_after = match separator {
            "&&" => RunsAfter::Success,
            "||" => RunsAfter::Failure,
            _ => RunsAfter::Anything,
        };
    }
    Ok(pipelines)
}

struct Parser<'a> {
    chars: Peekable<Chars<'a>>,
}

/// A word, as text and as a pattern for file names.
#[derive(Default)]
struct Word {
    text: String,
    pattern: String,
    has_wildcard: bool,
}

impl Word {
    fn push_bare(&mut self, c: char) {
        self.text.push(c);
        self.pattern.push(c);
        self.has_wildcard |= c == '*' || c == '?';
    }

    fn push_quoted(&mut self, c: char) {
        self.text.push(c);
        self.pattern += &glob::Pattern::escape(&c.to_string());
    }
}

impl Parser<'_> {
    /// Skips blanks to tell.
    fn is_at_end(&mut self) -> bool {
        while self.chars.next_if(|c| c.is_whitespace()).is_some() {}
        self.chars.peek().is_none()
    }

    /// A command and the separator after it, which is empty at the end of the line.
    fn command(&mut self) -> Result<(Command, &'static str), String> {
        let mut command = Command::default();
        while !self.is_at_end() {
            match self.operator() {
                Some(separator @ ("|" | "&&" | "||" | ";")) => {
                    return Ok((command.finish()?, separator));
                }
                Some(operator) => self.redirect(operator, &mut command.redirections)?,
                None => {
                    let word = self.word()?;
                    if word.has_wildcard {
                        command.globs.push((word.text.clone(), word.pattern));
                    }
                    command.words.push(word.text);
                }
            }
        }
        Ok((command.finish()?, ""))
    }

    fn operator(&mut self) -> Option<&'static str> {
        const LONGEST_FIRST: [&str; 18] = [
            "2>&1", "1>&2", ">&2", "2>>", "1>>", "&>", ">&", ">>", "2>", "1>", "&&", "||", "<<",
            ">", "<", "|", ";", "&",
        ];
        let comes_next = |operator: &&str| {
            let ahead = self.chars.clone().take(operator.len());
            ahead.eq(operator.chars())
        };
        let operator = LONGEST_FIRST.into_iter().find(comes_next)?;
        self.chars.nth(operator.len() - 1);
        Some(operator)
    }

    fn redirect(&mut self, operator: &str, into: &mut Vec<Redirection>) -> Result<(), String> {
        let mut file = || {
            if !self.is_at_end()
                && let Word { text, .. } = self.word()?
                && !text.is_empty()
            {
                return Ok(text);
            }
            Err(format!("`{operator}` needs a file"))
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

    fn word(&mut self) -> Result<Word, String> {
        let is_part = |&c: &char| !c.is_whitespace() && !"|&;<>".contains(c);
        let mut word = Word::default();
        while let Some(c) = self.chars.next_if(is_part) {
            match c {
                '\\' => {
                    if let Some(escaped) = self.chars.next() {
                        word.push_quoted(escaped);
                    }
                }
                '\'' | '"' => self.quoted(c, &mut word)?,
                _ => word.push_bare(c),
            }
        }
        Ok(word)
    }

    /// After the opening `quote`.
    fn quoted(&mut self, quote: char, word: &mut Word) -> Result<(), String> {
        loop {
            match self.chars.next() {
                None => return Err(format!("a {quote} is not closed")),
                Some(c) if c == quote => return Ok(()),
                Some('\\') if quote == '"' => {
                    let escaped = self.chars.next_if(|&next| "\"\\$`".contains(next));
                    word.push_quoted(escaped.unwrap_or('\\'));
                }
                Some(c) => word.push_quoted(c),
            }
        }
    }
}
