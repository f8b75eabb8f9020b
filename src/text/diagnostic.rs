//! Messages that point into a `.mir` file.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Source;
use crate::mir::{Function, Inst, VerifyError};

/// What went wrong, where, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// One line.
    pub message: String,
    /// `None` where there is no source to point into.
    pub location: Option<Box<Location>>,
    /// Reasons and advice.
    pub notes: Vec<String>,
    /// The instruction that it is about, by which a host can find a location of its own.
    pub inst: Option<Inst>,
}

/// A marked part of one line of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// From 1.
    pub line: usize,
    /// The whole line, without its end.
    pub text: String,
    /// The bytes of `text` to mark.
    pub span: Range<usize>,
}

impl Location {
    /// In characters, from 1.
    pub fn column(&self) -> usize {
        self.text[..self.span.start].chars().count() + 1
    }
}

impl Diagnostic {
    /// A message with no location.
    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            message: message.into(),
            location: None,
            notes: Vec::new(),
            inst: None,
        }
    }

    /// Marks `span` of `source`, which starts on `first_line`, up to the end of a line.
    pub(crate) fn at(
        source: &str,
        first_line: usize,
        span: Range<usize>,
        message: impl Into<String>,
    ) -> Diagnostic {
        let at = source.floor_char_boundary(
            span.start
                .min(source.strip_suffix('\n').unwrap_or(source).len()),
        );
        let start = source[..at].rfind('\n').map_or(0, |end| end + 1);
        let text = source[start..].split('\n').next().unwrap_or("");
        let line = first_line + memchr::memchr_iter(b'\n', &source.as_bytes()[..start]).count();
        let end = text.ceil_char_boundary(
            (span.end.max(at) - start)
                .min(text.trim_end().len())
                .max(at - start),
        );
        let location = Location {
            line,
            text: text.to_owned(),
            span: at - start..end,
        };
        Diagnostic {
            location: Some(Box::new(location)),
            ..Diagnostic::new(message)
        }
    }

    /// Marks the line that `inst` was read from, or that of the instruction that it came from.
    pub(crate) fn at_inst(
        function: &Function,
        inst: Inst,
        message: impl Into<String>,
    ) -> Diagnostic {
        let source = Source::of(function);
        let origin = function.origin(inst);
        let mut diagnostic = match origin.and_then(|origin| source.line(origin)) {
            Some(line) => {
                let span = line.position as usize..usize::MAX;
                Diagnostic::at(&source.text, source.first_line, span, message)
            }
            None => Diagnostic::at_function(function, message)
                .with_note(format!("in `{}`", function.quote(inst))),
        };
        diagnostic.inst = Some(inst);
        diagnostic
    }

    /// Marks the function's name.
    pub(crate) fn at_function(function: &Function, message: impl Into<String>) -> Diagnostic {
        let source = Source::of(function);
        match source.text.find("name") {
            Some(at) => Diagnostic::at(&source.text, source.first_line, at..usize::MAX, message),
            None => Diagnostic::new(message),
        }
    }

    /// Points at the instruction that the verifier rejected.
    pub(crate) fn of_verifier(function: &Function, error: VerifyError) -> Diagnostic {
        Diagnostic::at_inst(function, error.inst, error.message)
    }

    /// Adds a note after the others.
    pub(crate) fn with_note(mut self, note: impl Into<String>) -> Diagnostic {
        self.notes.push(note.into());
        self
    }

    /// The whole message with its marked source line, in ANSI colours. `path` names the file.
    pub fn render(&self, path: &str) -> String {
        self.render_as(Level::ERROR, path)
    }

    /// As [`render`](Self::render), but as a warning.
    pub(crate) fn render_warning(&self, path: &str) -> String {
        self.render_as(Level::WARNING, path)
    }

    fn render_as(&self, level: Level, path: &str) -> String {
        let notes = self.notes.iter().map(|note| Level::NOTE.message(note));
        let group = self.marked(level, path).elements(notes);
        Renderer::styled().render(&[group])
    }

    /// Adds "did you mean" if one of `known` is close to `word`.
    #[doc(hidden)]
    pub fn suggesting<'a>(
        self,
        word: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        match nearest(word, known) {
            Some((name, _)) => self.with_note(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The message and its marked line, without the notes.
    pub(crate) fn marked<'a>(&'a self, level: Level<'a>, path: &'a str) -> Group<'a> {
        let snippet = self.location.as_ref().map(|at| {
            let mark = AnnotationKind::Primary.span(at.span.clone());
            Snippet::source(&at.text)
                .line_start(at.line)
                .path(path)
                .annotation(mark)
        });
        Group::with_title(level.primary_title(&self.message)).elements(snippet)
    }
}

/// `LINE:COLUMN: MESSAGE`, then a line for each note.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{}:{}: ", location.line, location.column())?;
        }
        f.write_str(&self.message)?;
        self.notes
            .iter()
            .try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}

impl std::error::Error for Diagnostic {}

/// The one of `known` that `word` is likely a slip for, and how many edits away it is. Case does not count.
pub(crate) fn nearest<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<(&'a str, usize)> {
    let (word, limit) = (word.to_ascii_lowercase(), word.len().div_ceil(3));
    let near = known
        .into_iter()
        .filter(|name| !name.is_empty() && name.len().abs_diff(word.len()) <= limit);
    let distance = |name: &str| strsim::osa_distance(&word, &name.to_ascii_lowercase());
    let distances = near.map(|name| (name, distance(name)));
    distances
        .min_by_key(|&(name, distance)| (distance, name))
        .filter(|&(_, distance)| distance <= limit)
}
