//! Messages that quote the check file and the input.

use std::fmt::{self, Write};
use std::ops::Range;

use annotate_snippets::renderer::{AnsiColor, Style};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::source::Source;

/// The most bytes that are shown of a quoted span, and of its line on either side.
const MAX_QUOTED: usize = 300;

/// An error, a warning or a remark. `{}` prints it plainly, and `{:#}` in ANSI colours.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    level: Level<'static>,
    message: String,
    /// The first is in the check file.
    excerpts: Vec<Excerpt>,
    notes: Vec<String>,
    diff: Vec<String>,
}

#[derive(Clone, Debug)]
struct Excerpt {
    file: String,
    line: usize,
    text: String,
    span: Range<usize>,
    label: String,
}

impl Diagnostic {
    /// The headline, without the quoted lines.
    pub(super) fn message(&self) -> &str {
        &self.message
    }

    /// The line of the check file that it is about, counted from 1.
    pub(super) fn line(&self) -> Option<usize> {
        self.excerpts.first().map(|excerpt| excerpt.line)
    }

    pub(super) fn error(message: impl Into<String>) -> Self {
        Self {
            level: Level::ERROR,
            message: message.into(),
            excerpts: Vec::new(),
            notes: Vec::new(),
            diff: Vec::new(),
        }
    }

    pub(super) fn warning(message: String) -> Self {
        Self {
            level: Level::WARNING,
            ..Self::error(message)
        }
    }

    /// Quotes the line on which `span` starts.
    pub(super) fn at(mut self, source: &Source, span: Range<usize>, label: &str) -> Self {
        let line = source.line_around(span.start);
        let end = span.end.min(line.end).min(span.start + MAX_QUOTED);
        let part = |part: Range<usize>| String::from_utf8_lossy(&source.text[part]);
        let before = part(line.start.max(span.start.saturating_sub(MAX_QUOTED))..span.start);
        let quoted = part(span.start..end);
        let after = part(end..line.end.min(end + MAX_QUOTED));
        self.excerpts.push(Excerpt {
            file: source.name.clone(),
            line: source.line_number(span.start),
            text: format!("{before}{quoted}{after}\n"),
            span: before.len()..before.len() + quoted.len(),
            label: label.into(),
        });
        self
    }

    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(super) fn with_diff(self, diff: Vec<String>) -> Self {
        Self { diff, ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut group = Group::with_title(self.level.clone().primary_title(&self.message));
        for (index, excerpt) in self.excerpts.iter().enumerate() {
            let kind = if index == 0 {
                AnnotationKind::Primary
            } else {
                AnnotationKind::Context
            };
            let label = Some(excerpt.label.as_str()).filter(|label| !label.is_empty());
            let snippet = Snippet::source(&excerpt.text)
                .path(&excerpt.file)
                .line_start(excerpt.line);
            group = group.element(snippet.annotation(kind.span(excerpt.span.clone()).label(label)));
        }
        let group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));
        let renderer = if f.alternate() {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        f.write_str(&renderer.term_width(200).render(&[group]))?;
        for line in &self.diff {
            let style = match line.as_bytes().first() {
                Some(b'-') if f.alternate() => AnsiColor::Red.on_default(),
                Some(b'+') if f.alternate() => AnsiColor::Green.on_default(),
                _ => Style::new(),
            };
            write!(f, "\n{style}{line}{style:#}")?;
        }
        Ok(())
    }
}

/// A line of input, cut short and without control characters.
pub(super) fn printable(text: &[u8]) -> String {
    let mut shown = String::new();
    for c in String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED)]).chars() {
        if c.is_control() && c != '\t' {
            let _ = write!(shown, "{}", c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if text.len() > MAX_QUOTED {
        shown.push('…');
    }
    shown
}
