//! Reads a check file, and the flags that add to it, into a list of checks.

use std::fmt;
use std::ops::Range;

use super::Options;
use super::diagnostic::Diagnostic;
use super::directive::{self, Kind, Meaning, Mention, is_word_byte};
use super::numeric::Block;
use super::pattern::{Pattern, SyntaxError};
use super::source::{Source, trim_blanks_end, trim_blanks_start};
use super::variables::{Names, Value, Values, own_name};

/// A parsed check file, which can be run on any number of inputs.
pub struct Checks {
    pub(super) options: Options,
    pub(super) source: Source,
    pub(super) list: Vec<Check>,
    /// The patterns of `--implicit-check-not`, one to a line.
    pub(super) flag_source: Source,
    pub(super) implicit: Vec<Check>,
    pub(super) names: Names,
    /// What `-D` defines.
    pub(super) initial: Values,
    /// Lines that look like directives and are not. They do not change the verdict.
    pub warnings: Vec<Diagnostic>,
}

pub(super) struct Check {
    pub kind: Kind,
    pub pattern: Pattern,
    /// The directive's name and its pattern, in the source.
    pub name: Range<usize>,
    pub text: Range<usize>,
    /// Absent for an implicit check.
    pub line: Option<usize>,
}

/// A fault in the check file or the options. `{:#}` prints it in ANSI colours.
#[derive(Clone, Debug)]
pub struct Error {
    diagnostic: Box<Diagnostic>,
    /// The status with which FileCheck exits on this fault.
    pub exit_status: u8,
}

impl Error {
    /// `offset` is where the pattern starts in `source`.
    fn in_pattern(error: SyntaxError, source: &Source, offset: usize) -> Self {
        let span = offset + error.span.start..offset + error.span.end;
        let diagnostic = Diagnostic::error(error.message).at(source, span, "");
        Self {
            exit_status: if error.is_stray_bracket { 1 } else { 2 },
            ..diagnostic.into()
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic: Box::new(diagnostic),
            exit_status: 2,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Error {}

impl Checks {
    /// Parses `text`. Diagnostics call it `name`.
    pub fn parse(name: &str, text: &[u8], options: &Options) -> Result<Self, Error> {
        let prefixes = options.check_prefixes();
        let comment_prefixes = options.comment_prefixes();
        validate_prefixes(&[&prefixes[..], &comment_prefixes].concat())
            .map_err(Diagnostic::error)?;
        let source = Source::new(name, text, options);
        let mentions = directive::scan(&source.text, &prefixes, &comment_prefixes);
        let mut checks = Self {
            options: options.clone(),
            warnings: super::lint::warnings(&source, &mentions, &prefixes),
            source,
            list: Vec::new(),
            flag_source: Source {
                name: "--implicit-check-not".into(),
                text: Vec::new(),
            },
            implicit: Vec::new(),
            names: Names::new(),
            initial: Values::default(),
        };
        for definition in &options.definitions {
            checks
                .define(definition)
                .map_err(|why| Diagnostic::error(format!("in `-D{definition}`: {why}")))?;
        }
        for pattern in &options.implicit_check_not {
            checks.add_implicit(pattern.as_bytes())?;
        }
        checks.add_directives(&mentions)?;
        checks.require_use(&prefixes, &mentions)?;
        Ok(checks)
    }

    pub(super) fn source_of(&self, check: &Check) -> &Source {
        if check.line.is_some() {
            &self.source
        } else {
            &self.flag_source
        }
    }

    pub(super) fn name_of(&self, check: &Check) -> String {
        match check.line {
            Some(_) => String::from_utf8_lossy(&self.source.text[check.name.clone()]).into(),
            None => self.flag_source.name.clone(),
        }
    }

    /// The check's pattern as it is written, with the values of its variables in their places.
    pub(super) fn filled_in(&self, check: &Check, values: &mut Values) -> Vec<u8> {
        let text = &self.source_of(check).text[check.text.clone()];
        check.pattern.filled_in(text, values)
    }

    /// `definition` is what follows `-D`.
    fn define(&mut self, definition: &str) -> Result<(), String> {
        let (name, value) = definition.split_once('=').ok_or("expected `NAME=VALUE`")?;
        if let Some(name) = name.strip_prefix('#') {
            let block = Block::parse(format!("{name}:{value}").as_bytes(), None, &mut self.names)?;
            let (Some(variable), Some(expression)) = (block.defines, block.expression) else {
                return Err("expected `#NAME=EXPRESSION`".into());
            };
            let value = expression
                .evaluate(&self.initial)
                .map_err(|error| error.describe(&self.names))?;
            self.initial.set(variable, Value::Number(value));
            return Ok(());
        }
        let valid_name = own_name(name.as_bytes()).ok_or("invalid variable name")?;
        let variable = self.names.intern(valid_name);
        let declaration = &mut self.names.declarations[variable];
        if declaration.format.is_some() {
            return Err(format!("`{name}` is already a numeric variable"));
        }
        // As in FileCheck, the first of two definitions of a string holds.
        if !declaration.is_string {
            declaration.is_string = true;
            self.initial.set(variable, Value::Text(value.into()));
        }
        Ok(())
    }

    /// Whether blanks at the ends of a pattern belong to it.
    fn keeps_margins(&self) -> bool {
        self.options.strict_whitespace && self.options.match_full_lines
    }

    fn add_implicit(&mut self, text: &[u8]) -> Result<(), Error> {
        let text = if self.keeps_margins() {
            text
        } else {
            trim_blanks_end(text)
        };
        if text.is_empty() {
            return Err(Diagnostic::error("the pattern of `--implicit-check-not` is empty").into());
        }
        let start = self.flag_source.text.len();
        self.flag_source.text.extend([text, b"\n"].concat());
        let pattern = Pattern::parse(text, Kind::Not, None, &self.options, &mut self.names)
            .map_err(|error| Error::in_pattern(error, &self.flag_source, start))?;
        let text = start..start + text.len();
        self.implicit.push(Check {
            kind: Kind::Not,
            pattern,
            name: start..start,
            text,
            line: None,
        });
        Ok(())
    }

    fn add_directives(&mut self, mentions: &[Mention]) -> Result<(), Error> {
        let mut line = 1;
        let mut counted = 0;
        let mut has_earlier_match = false;
        for Mention { word, meaning, .. } in mentions {
            let error =
                |why: &str| Error::from(Diagnostic::error(why).at(&self.source, word.clone(), ""));
            let (kind, is_literal, mut span) = match meaning {
                Meaning::Directive {
                    kind,
                    is_literal,
                    rest,
                } => (*kind, *is_literal, rest.clone()),
                Meaning::Invalid(why) => return Err(error(why)),
                Meaning::Comment { .. } | Meaning::Prose => continue,
            };
            line += memchr::memchr_iter(b'\n', &self.source.text[counted..word.start]).count();
            counted = word.start;
            if !self.keeps_margins() {
                span.start = span.end - trim_blanks_start(&self.source.text[span.clone()]).len();
                span.end = span.start + trim_blanks_end(&self.source.text[span.clone()]).len();
            }
            let text = &self.source.text[span.clone()];
            let pattern = match kind {
                Kind::Empty if text.is_empty() => Pattern::empty_line(&self.options),
                Kind::Empty => return Err(error("`-EMPTY` takes no pattern")),
                _ if text.is_empty() => return Err(error("the directive has no pattern")),
                _ if is_literal => Pattern::literal(text, &self.options),
                _ => Pattern::parse(text, kind, Some(line), &self.options, &mut self.names)
                    .map_err(|error| Error::in_pattern(error, &self.source, span.start))?,
            };
            match kind {
                Kind::Label if pattern.has_variables() => {
                    return Err(error("a label cannot define or use a variable"));
                }
                Kind::Next | Kind::Same | Kind::Empty if !has_earlier_match => {
                    return Err(error("this directive needs an earlier match to follow"));
                }
                Kind::Not | Kind::Dag => {}
                _ => has_earlier_match = true,
            }
            self.list.push(Check {
                kind,
                pattern,
                name: word.clone(),
                text: span,
                line: Some(line),
            });
        }
        Ok(())
    }

    /// Fails if a prefix has no check, where FileCheck would.
    fn require_use(&self, prefixes: &[&str], mentions: &[Mention]) -> Result<(), Error> {
        let mut is_used = vec![false; prefixes.len()];
        for mention in mentions {
            if let Meaning::Directive { .. } = mention.meaning {
                is_used[mention.prefix] = true;
            }
        }
        let unused: Vec<_> = std::iter::zip(prefixes, is_used)
            .filter(|(_, is_used)| !is_used)
            .map(|(prefix, _)| format!("`{prefix}:`"))
            .collect();
        let is_excused = self.options.allow_unused_prefixes && !self.list.is_empty();
        let flags_suffice = !self.options.names_prefixes() && !self.implicit.is_empty();
        if unused.is_empty() || is_excused || flags_suffice {
            return Ok(());
        }
        let mut error = Diagnostic::error(format!(
            "{} has no checks with {}",
            self.source.name,
            unused.join(" or ")
        ));
        if self.source.text.contains(&0) {
            error = error.note("the file holds NUL bytes: if it is UTF-16, save it as UTF-8");
        }
        for warning in &self.warnings {
            error = error.note(format!(
                "line {}: {}",
                warning.line().unwrap_or(0),
                warning.message()
            ));
        }
        Err(error.into())
    }
}

fn validate_prefixes(prefixes: &[&str]) -> Result<(), String> {
    for (index, prefix) in prefixes.iter().enumerate() {
        if prefix.is_empty() || !prefix.as_bytes().iter().all(is_word_byte) {
            return Err(format!(
                "the prefix `{prefix}` must be letters, digits, `-` and `_`"
            ));
        }
        if prefixes[..index].contains(prefix) {
            return Err(format!(
                "`{prefix}` is twice among the check and comment prefixes"
            ));
        }
    }
    Ok(())
}
