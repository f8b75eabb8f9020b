//! What is wrong with a rule file or a choice of subtarget, and where.

use std::fmt;

use annotate_snippets::{Level, Renderer};

use super::source::{Location, RuleFile, Span};
use crate::text::{self, Diagnostic};

/// What kind of thing is wrong.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RuleErrorKind {
    /// A file or folder cannot be read.
    Io,
    /// The text does not follow the grammar.
    Syntax,
    /// Nothing declares a name.
    UnknownName,
    /// Something is declared twice, or in terms of itself.
    Conflict,
    /// An expression or operand is of the wrong kind.
    Type,
    /// Something is larger or deeper than the language allows.
    Limit,
    /// The rules do not serve this triple or CPU.
    UnknownSubtarget,
    /// The rules know this system or feature, and refuse it.
    Unsupported,
    /// The rules do not list a pass that right code needs.
    MissingPass,
}

/// Displays as one line, `FILE:LINE:COLUMN: message`; [`render`](Self::render) adds the marked source line.
#[derive(Clone, Debug)]
pub struct RuleError(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: RuleErrorKind,
    diagnostic: Diagnostic,
    /// That of the file which the diagnostic points into.
    path: String,
    help: Option<String>,
}

impl RuleError {
    pub(crate) fn new(kind: RuleErrorKind, message: impl Into<String>) -> RuleError {
        RuleError(Box::new(Details {
            kind,
            diagnostic: Diagnostic::new(message),
            path: String::new(),
            help: None,
        }))
    }

    /// "unknown `what`", with the nearest of `known`.
    pub(crate) fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> RuleError {
        let message = format!("unknown {what} `{name}`");
        RuleError::new(RuleErrorKind::UnknownName, message).suggesting(name, known)
    }

    pub(crate) fn at(mut self, file: &RuleFile, span: Span) -> RuleError {
        let marked = span.start as usize..span.end as usize;
        self.0.diagnostic = Diagnostic::at(file.text(), 1, marked, self.message());
        self.0.path = file.path().into();
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> RuleError {
        self.0.help = Some(help.into());
        self
    }

    /// Adds "did you mean" if one of `known` is close to `name`.
    pub(crate) fn suggesting<'a>(
        self,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> RuleError {
        match nearest(name, known) {
            Some(near) => self.with_help(format!("did you mean `{near}`?")),
            None => self,
        }
    }

    /// What kind of thing is wrong.
    #[doc(hidden)]
    pub fn kind(&self) -> RuleErrorKind {
        self.0.kind
    }

    /// What is wrong, without the place or the help.
    pub fn message(&self) -> &str {
        &self.0.diagnostic.message
    }

    /// A suggestion, such as the name that may have been meant.
    #[doc(hidden)]
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Where it is wrong, if that is in a file.
    #[doc(hidden)]
    pub fn location(&self) -> Option<Location<'_>> {
        self.0.diagnostic.location.as_ref().map(|at| Location {
            path: &self.0.path,
            line: at.line as u32,
            column: at.column() as u32,
        })
    }

    /// The text of its line, and the bytes of that which are wrong.
    #[doc(hidden)]
    pub fn marked(&self) -> Option<(&str, std::ops::Range<usize>)> {
        let at = self.0.diagnostic.location.as_ref()?;
        Some((&at.text, at.span.clone()))
    }

    /// The whole diagnostic, from `error:` on, in plain text.
    pub fn render(&self) -> String {
        self.render_with(Renderer::plain())
    }

    /// As [`render`](Self::render), with ANSI colours.
    pub(crate) fn render_styled(&self) -> String {
        self.render_with(Renderer::styled())
    }

    fn render_with(&self, renderer: Renderer) -> String {
        let help = self.help().map(|help| Level::HELP.message(help));
        let marked = self.0.diagnostic.marked(Level::ERROR, &self.0.path);
        renderer.render(&[marked.elements(help)])
    }
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(f, "{location}:{}: ", location.column)?;
        }
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl std::error::Error for RuleError {}

/// The one of `known` that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let most_edits = (name.len() / 3).clamp(1, 8);
    let (near, edits) = text::nearest(name, known.into_iter().filter(|it| it.len() < 256))?;
    (edits <= most_edits).then_some(near)
}
