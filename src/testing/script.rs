//! Reads the RUN lines, definitions and conditions of a test file.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::Path;

use super::condition::{self, Features};
use super::macros::{self, Macros};
use super::shell::{self, Command, Pipeline};
use super::{Error, Runner};
use crate::named::named_enum;

/// What a test file tells the runner.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub(super) runs: Vec<RunLine>,
    pub(super) requires: Vec<String>,
    pub(super) unsupported: Vec<String>,
    pub(super) xfail: Vec<String>,
    /// The text of all RUN lines and definitions, with both branches of each `%if`.
    pub(super) command_text: String,
}

#[derive(Clone, Debug)]
pub(super) struct RunLine {
    /// Counted from 1. There are several if it is continued.
    pub lines: RangeInclusive<usize>,
    /// Empty where `%if` left nothing.
    pub pipelines: Vec<Pipeline>,
}

named_enum! {
    #[derive(Clone, Copy, PartialEq)]
    enum Keyword {
        Run = "RUN:",
        Define = "DEFINE:",
        Redefine = "REDEFINE:",
        Requires = "REQUIRES:",
        Unsupported = "UNSUPPORTED:",
        Xfail = "XFAIL:",
        End = "END.",
    }
}

/// A keyword and the text after it, with the lines that continue it joined.
struct Directive {
    keyword: Keyword,
    lines: RangeInclusive<usize>,
    value: String,
}

impl Script {
    /// Reads the file at `path`. Each `%if` is decided by the features of [`Runner::new`].
    pub fn read(path: &Path) -> Result<Self, Error> {
        Runner::new().script(path, &read_text(path)?)
    }

    /// Every command of every RUN line, in order.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.runs.iter().flat_map(RunLine::commands)
    }

    pub(super) fn parse(path: &Path, text: &str, features: Features) -> Result<Self, Error> {
        let mut script = Self::default();
        let mut macros = Macros::default();
        for directive in directives(path, text)? {
            let line = *directive.lines.start();
            script
                .add(directive, &mut macros, features)
                .map_err(|message| Error::invalid(path, line, message))?;
        }
        if script.runs.is_empty() {
            return Err(Error::invalid(path, 1, "the file has no RUN line"));
        }
        Ok(script)
    }

    fn add(
        &mut self,
        directive: Directive,
        macros: &mut Macros,
        features: Features,
    ) -> Result<(), String> {
        let value = directive.value.as_str();
        if let Keyword::Run | Keyword::Define | Keyword::Redefine = directive.keyword {
            self.command_text.extend([value, "\n"]);
        }
        match directive.keyword {
            Keyword::Run if value.is_empty() => return Err("the RUN line has no command".into()),
            Keyword::Run => self.runs.push(RunLine {
                pipelines: shell::parse(&macros.expand(value, features)?)?,
                lines: directive.lines,
            }),
            // Such a line is prose, or a check whose prefix has that name.
            Keyword::Define | Keyword::Redefine if !value.starts_with('%') => {}
            Keyword::Define => macros.define(value)?,
            Keyword::Redefine => macros.redefine(value)?,
            Keyword::Requires => self.requires.extend(conditions(value)?),
            Keyword::Unsupported => self.unsupported.extend(conditions(value)?),
            Keyword::Xfail => {
                let everywhere = |item| if str::trim(item) == "*" { "true" } else { item };
                let items: Vec<&str> = value.split(',').map(everywhere).collect();
                self.xfail.extend(conditions(&items.join(","))?);
            }
            Keyword::End => {}
        }
        Ok(())
    }
}

impl RunLine {
    /// The line on which it starts.
    pub fn line(&self) -> usize {
        *self.lines.start()
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.pipelines.iter().flat_map(|it| &it.commands)
    }
}

/// Those before `END.`
fn directives(path: &Path, text: &str) -> Result<Vec<Directive>, Error> {
    let text = with_line_feeds(text);
    let mut directives: Vec<Directive> = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        let Some((keyword, value)) = keyword(content) else {
            continue;
        };
        if keyword == Keyword::End {
            break;
        }
        let value = macros::expand_line_numbers(value, line);
        match directives.last_mut().filter(|it| it.is_continued()) {
            None => directives.push(Directive {
                keyword,
                lines: line..=line,
                value,
            }),
            Some(open) if open.keyword == keyword => {
                open.value.pop();
                open.value.extend([" ", &value]);
                open.lines = *open.lines.start()..=line;
            }
            Some(_) => break,
        }
    }
    let Some(open) = directives.last().filter(|it| it.is_continued()) else {
        return Ok(directives);
    };
    let name = open.keyword.name();
    let message = format!("no `{name}` line continues this one");
    Err(Error::invalid(path, *open.lines.start(), message))
}

impl Directive {
    fn is_continued(&self) -> bool {
        self.value.ends_with('\\')
    }
}

fn conditions(list: &str) -> Result<Vec<String>, String> {
    let mut conditions = Vec::new();
    for text in list.split(',').map(str::trim) {
        if text.is_empty() {
            continue;
        }
        if condition::evaluate(text, &|_| false).is_none() {
            return Err(format!("`{text}` is not a condition"));
        }
        conditions.push(text.to_owned());
    }
    Ok(conditions)
}

pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = std::fs::read(path).map_err(Error::io(path))?;
    String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let before = String::from_utf8_lossy(before);
        let line = with_line_feeds(&before).matches('\n').count() + 1;
        let message = "this is not UTF-8; save the file in that encoding";
        Error::invalid(path, line, message)
    })
}

/// `text` with Unix line ends.
pub(super) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

pub(super) fn has_run_line(text: &str) -> bool {
    let is_run_line = |line| matches!(keyword(line), Some((Keyword::Run, _)));
    text.split(['\n', '\r']).any(is_run_line)
}

/// Whether the line is the runner's, and not FileCheck's.
pub(super) fn is_directive(line: &str) -> bool {
    keyword(line).is_some()
}

/// The first keyword on the line that starts a word, and the text after it.
fn keyword(line: &str) -> Option<(Keyword, &str)> {
    if let Some(before) = line.trim_end().strip_suffix("END.")
        && !before.contains(char::is_alphanumeric)
    {
        return Some((Keyword::End, ""));
    }
    let is_word_char = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    for (colon, _) in line.match_indices(':') {
        let (head, value) = line.split_at(colon + 1);
        for (name, keyword) in Keyword::NAMED {
            if let Some(before) = head.strip_suffix(name)
                && !before.ends_with(is_word_char)
            {
                return Some((keyword, value.trim()));
            }
        }
    }
    None
}
