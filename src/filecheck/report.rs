//! What a run found, as diagnostics and as marks on the input.

use std::fmt::Write;
use std::ops::Range;

use super::checks::{Check, Checks};
use super::diagnostic::{Diagnostic, printable};
use super::diff;
use super::directive::Kind;
use super::matcher::{Cause, Failure};
use super::source::Source;
use super::variables::Values;

/// Later failures are only counted, and marked in the dump.
const MAX_EXPLAINED: usize = 10;

/// The outcome of matching checks against one input.
#[derive(Default)]
pub struct Report {
    pub(super) input: Source,
    /// The label of the section being matched.
    pub(super) label: Option<Vec<u8>>,
    /// The first ten failures.
    pub failures: Vec<Diagnostic>,
    /// How many checks failed in all.
    pub failure_count: usize,
    marks: Vec<Mark>,
}

struct Mark {
    span: Range<usize>,
    text: String,
    is_error: bool,
}

/// Which lines of the input a dump shows, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum DumpFilter {
    /// Lines where a failure starts
    Error,
    /// Lines where any mark starts
    Annotation,
    /// Lines that any mark covers
    AnnotationFull,
    /// Every line
    All,
}

impl Report {
    /// Whether every check held.
    pub fn passed(&self) -> bool {
        self.failure_count == 0
    }

    /// One line for each match or search that the verbosity asked for.
    pub fn remarks(&self) -> Vec<String> {
        let newlines: Vec<_> = memchr::memchr_iter(b'\n', &self.input.text).collect();
        let describe = |mark: &Mark| {
            let line = 1 + newlines.partition_point(|&newline| newline < mark.span.start);
            format!(
                "{}:{line}: {}: {}",
                self.input.name,
                mark.text,
                printable(&self.input.text[mark.span.clone()])
            )
        };
        self.marks
            .iter()
            .filter(|mark| !mark.is_error)
            .map(describe)
            .collect()
    }

    /// The input with its failures and remarks marked: the lines that `filter` picks, and `context` more around each.
    pub fn dump(&self, filter: DumpFilter, context: usize) -> String {
        let lines: Vec<_> = self.input.lines(0..self.input.text.len()).collect();
        let line_of = |at: usize| {
            lines
                .partition_point(|line| line.start <= at)
                .saturating_sub(1)
        };
        let mut marks: Vec<_> = self.marks.iter().collect();
        marks.sort_by_key(|mark| mark.span.start);

        // The lines that each mark brings into view, in the order of their first.
        let window = |mark: &&Mark| {
            let last = match filter {
                DumpFilter::Error if !mark.is_error => return None,
                DumpFilter::AnnotationFull => line_of(mark.span.end),
                _ => line_of(mark.span.start),
            };
            let first = line_of(mark.span.start);
            Some(first.saturating_sub(context)..last.saturating_add(context).saturating_add(1))
        };
        let mut windows = marks.iter().filter_map(window).peekable();
        let mut marks = marks.iter().peekable();
        let mut dump = format!("{} was:\n", self.input.name);
        let mut shown_until = 0;
        let mut in_gap = false;
        for (index, line) in lines.iter().enumerate() {
            while let Some(window) = windows.next_if(|window| window.start <= index) {
                shown_until = shown_until.max(window.end);
            }
            let is_shown = filter == DumpFilter::All || index < shown_until;
            if is_shown {
                let text = printable(&self.input.text[line.clone()]);
                _ = writeln!(dump, "{:>6}: {text}", index + 1);
            } else if !in_gap {
                dump.push_str("     …\n");
            }
            in_gap = !is_shown;
            while let Some(mark) = marks.next_if(|mark| line_of(mark.span.start) <= index) {
                if is_shown {
                    dump += &self.underline(mark, line);
                }
            }
        }
        dump
    }

    /// The line of a dump that marks the part of `line` that `mark` covers.
    fn underline(&self, mark: &Mark, line: &Range<usize>) -> String {
        const NUMBER_WIDTH: usize = "123456: ".len();
        let width = |span: Range<usize>| printable(&self.input.text[span]).chars().count();
        let start = mark.span.start.min(line.end);
        let end = mark.span.end.min(line.end);
        let margin = " ".repeat(NUMBER_WIDTH + width(line.start..start));
        let head = if mark.is_error { '!' } else { '^' };
        let tail = "~".repeat(width(start..end).saturating_sub(1));
        format!("{margin}{head}{tail} {}\n", mark.text)
    }

    pub(super) fn add_remark(
        &mut self,
        checks: &Checks,
        check: &Check,
        span: Range<usize>,
        what: &str,
    ) {
        self.marks.push(Mark {
            span,
            text: format!("{} {what}", title(checks, check)),
            is_error: false,
        });
    }

    pub(super) fn add_failure(&mut self, checks: &Checks, failure: &Failure, values: &Values) {
        let problem = match (&failure.cause, failure.check.kind) {
            (Cause::Error(error), _) => error.describe(&checks.names),
            (Cause::Forbidden(_), _) => "forbidden text is in the input".into(),
            (_, Kind::Empty) => "the next line is not empty".into(),
            (_, Kind::Next) => "the next line does not match".into(),
            (_, Kind::Same) => "the rest of the line does not match".into(),
            (Cause::NotFound(earlier), Kind::Plain(count @ 2..)) => {
                format!("found {earlier} of {count} matches")
            }
            _ => "no match in the input".into(),
        };
        let mut span = match &failure.cause {
            Cause::Forbidden(found) => found.clone(),
            _ => failure.searched.clone(),
        };
        self.failure_count += 1;
        if self.failures.len() < MAX_EXPLAINED {
            let diagnostic = self.explain(checks, failure, &problem, values.clone(), &mut span);
            self.failures.push(diagnostic);
        }
        self.marks.push(Mark {
            span,
            text: format!("{} error: {problem}", title(checks, failure.check)),
            is_error: true,
        });
    }

    /// Also narrows `span` to the line at fault, where there is one.
    fn explain(
        &self,
        checks: &Checks,
        failure: &Failure,
        problem: &str,
        mut values: Values,
        span: &mut Range<usize>,
    ) -> Diagnostic {
        let check = failure.check;
        let input = &self.input;
        let quoted = if check.text.is_empty() {
            &check.name
        } else {
            &check.text
        };
        let mut diagnostic = Diagnostic::error(format!("{}: {problem}", checks.name_of(check)));
        diagnostic = diagnostic.at(checks.source_of(check), quoted.clone(), "");
        if let Some(label) = &self.label
            && check.kind != Kind::Label
        {
            diagnostic = diagnostic.note(format!("after the label `{}`", printable(label)));
        }
        match &failure.cause {
            Cause::Error(_) => return diagnostic,
            Cause::Forbidden(found) => return diagnostic.at(input, found.clone(), "found here"),
            Cause::WrongLine(found) => {
                diagnostic = diagnostic.note(format!(
                    "its first match is on input line {}",
                    input.line_number(found.start)
                ));
            }
            Cause::NotFound(_) => {}
        }
        let Some(line) = diff::intended_line(checks, input, failure, &mut values) else {
            let first = input.line_number(span.start);
            let last = input.line_number(span.end.max(span.start + 1) - 1);
            let wanted = printable(&checks.filled_in(check, &mut values));
            return diagnostic.note(format!(
                "looked for `{wanted}` on lines {first} to {last} of {}",
                input.name
            ));
        };
        let label = match check.kind {
            Kind::Next | Kind::Same | Kind::Empty => "expected here",
            _ => "the closest line",
        };
        let content = input.text[line.clone()].trim_ascii_start();
        *span = line.end - content.len()..line.end;
        let diff = diff::diff(checks, input, failure, line.start, values);
        diagnostic.at(input, span.clone(), label).with_diff(diff)
    }
}

fn title(checks: &Checks, check: &Check) -> String {
    let name = checks.name_of(check);
    match check.line {
        Some(line) => format!("{name} (line {line})"),
        None => name,
    }
}
