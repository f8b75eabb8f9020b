//! What is wrong with a rule file or a choice of subtarget, and where.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::source::{Location, RuleFile, Span};

/// What kind of thing is wrong.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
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
    message: String,
    help: Option<String>,
    place: Option<Place>,
}

#[derive(Clone, Debug)]
struct Place {
    path: String,
    line: u32,
    column: u32,
    source_line: String,
    marked: Range<usize>,
}

impl RuleError {
    pub(crate) fn new(kind: RuleErrorKind, message: impl Into<String>) -> RuleError {
        RuleError(Box::new(Details {
            kind,
            message: message.into(),
            help: None,
            place: None,
        }))
    }

    pub(crate) fn at(mut self, file: &RuleFile, span: Span) -> RuleError {
        let text = file.text();
        let start = span.start as usize;
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let source_line = text[line_start..].lines().next().unwrap_or("");
        let within = |offset: u32| (offset as usize - line_start).min(source_line.len());
        let Location { line, column, .. } = file.location(span.start);
        let marked = within(span.start)..within(span.end);
        self.0.place = Some(Place {
            path: file.path().into(),
            line,
            column,
            source_line: source_line.into(),
            marked,
        });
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
        &self.0.message
    }

    /// A suggestion, such as the name that may have been meant.
    pub(crate) fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Where it is wrong, if that is in a file.
    pub fn location(&self) -> Option<Location<'_>> {
        self.0.place.as_ref().map(|place| Location {
            path: &place.path,
            line: place.line,
            column: place.column,
        })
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
        let snippet = self.0.place.as_ref().map(|place| {
            let mark = AnnotationKind::Primary.span(place.marked.clone());
            Snippet::source(&place.source_line)
                .line_start(place.line as usize)
                .path(&place.path)
                .annotation(mark)
        });
        let help = self.help().map(|help| Level::HELP.message(help));
        renderer.render(&[
            Group::with_title(Level::ERROR.primary_title(self.message()))
                .elements(snippet)
                .elements(help),
        ])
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
    let name = name.to_lowercase();
    let most_edits = (name.len() / 3).clamp(1, 8);
    let similar_length = known
        .into_iter()
        .filter(|other| other.len().abs_diff(name.len()) <= most_edits);
    let scored = similar_length.filter(|other| other.len() < 256);
    let scored = scored.map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other));
    scored
        .filter(|&(edits, _)| edits <= most_edits)
        .min()
        .map(|(_, other)| other)
}
