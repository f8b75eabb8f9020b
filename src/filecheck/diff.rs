//! Shows a failure as a diff between the lines that the checks describe and those of the input.
//!
//! The failed check and the `-NEXT`s after it are walked beside the input, one line each. A check that matches stands
//! for that very line; one that does not stands for its own text, with variables filled in. A wrong line still
//! defines the variables that it can, so one wrong opcode is one changed line.

use std::ops::Range;

use similar::{Algorithm, ChangeTag};

use super::checks::{Check, Checks};
use super::diagnostic::printable;
use super::directive::Kind;
use super::matcher::Failure;
use super::source::Source;
use super::variables::Values;

const CONTEXT: usize = 2;
const MAX_SHOWN: usize = 24;
/// How many lines in a row may be missing or surplus before the rest counts as changed.
const LOOKAHEAD: usize = 8;
const MAX_WALKED: usize = 300;
/// How many lines are compared with a failed check, to find the closest.
const MAX_CANDIDATES: usize = 2000;
/// The share of its pairs of letters that a line must have in common with a check to be called close.
const MIN_LIKENESS: f64 = 0.25;
/// Longer lines are compared by their start.
const MAX_LINE: usize = 1000;

/// The line where the failed check should have matched: known for `-NEXT` and its kin, and else the most alike.
pub(super) fn intended_line(
    checks: &Checks,
    input: &Source,
    failure: &Failure,
    values: &mut Values,
) -> Option<Range<usize>> {
    let mut lines = input.lines(failure.searched.clone());
    let line = match failure.check.kind {
        Kind::Same => lines.next(),
        Kind::Next | Kind::Empty => lines.nth(1),
        _ => {
            let wanted = printable(&checks.filled_in(failure.check, values));
            let mut closest = None;
            let mut best = MIN_LIKENESS;
            for line in lines.take(MAX_CANDIDATES) {
                let text = printable(&input.text[line.clone()]);
                let likeness = strsim::sorensen_dice(&wanted, &text);
                if likeness > best {
                    best = likeness;
                    closest = Some(line);
                }
            }
            closest
        }
    };
    line.map(|line| input.line_around(line.start))
}

/// The diff from `first`, the intended line, on.
pub(super) fn diff(
    checks: &Checks,
    input: &Source,
    failure: &Failure,
    first: usize,
    values: Values,
) -> Vec<String> {
    let line_text =
        |line: Range<usize>| &input.text[line.start..line.end.min(line.start + MAX_LINE)];
    let end = input.line_around(failure.searched.end).end;
    let lines: Vec<_> = input
        .lines(first..end)
        .take(MAX_WALKED + CONTEXT)
        .map(line_text)
        .collect();
    // The checks that each stand for one line, from the failed one on.
    let following = failure
        .following
        .iter()
        .filter(|check| !matches!(check.kind, Kind::Not | Kind::Same))
        .take_while(|check| matches!(check.kind, Kind::Next | Kind::Empty));
    let mut run = vec![failure.check];
    run.extend(following.take(MAX_WALKED - 1));
    let walk = Walk {
        checks,
        lines: &lines,
        values,
    };
    let (described, walked) = walk.describe(&run);

    let earlier = input.text[..first]
        .rsplit(|&byte| byte == b'\n')
        .skip(1)
        .take(CONTEXT);
    let mut before: Vec<_> = earlier.map(|line| printable(line.trim_ascii())).collect();
    before.reverse();
    let show = |lines: &[&[u8]]| {
        lines
            .iter()
            .map(|line| printable(line.trim_ascii()))
            .collect::<Vec<_>>()
    };
    let after = show(&lines[walked..lines.len().min(walked + CONTEXT)]);
    let expected = [&before[..], &described, &after].concat();
    let actual = [&before[..], &show(&lines[..walked]), &after].concat();
    render(&expected, &actual, input.line_number(first) - before.len())
}

fn render(expected: &[String], actual: &[String], first_line: usize) -> Vec<String> {
    let mut shown = Vec::new();
    let edits = similar::capture_diff_slices(Algorithm::Myers, expected, actual);
    for hunk in similar::group_diff_ops(edits, CONTEXT) {
        let line = first_line + hunk[0].new_range().start;
        shown.push(format!("@@ -expected +actual, from input line {line} @@"));
        for change in hunk.iter().flat_map(|op| op.iter_changes(expected, actual)) {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            shown.push(format!("{sign} {}", change.value()).trim_end().to_string());
        }
    }
    if shown.len() > MAX_SHOWN + 1 {
        // Cut the longer runs first, so that a rewritten function still shows both sides.
        let runs = shown.chunk_by(|a, b| a.get(..1) == b.get(..1));
        shown = runs.flat_map(shortened).collect();
    }
    if shown.len() > MAX_SHOWN + 1 {
        shown.truncate(MAX_SHOWN);
        shown.push("… and more".into());
    }
    shown
}

/// The start of a run of lines with one sign, and a count of the rest.
fn shortened(run: &[String]) -> Vec<String> {
    const KEPT: usize = MAX_SHOWN / 3;
    // Counting one line takes as much room as showing it.
    if run.len() < KEPT + 2 {
        return run.to_vec();
    }
    let sign = &run[0][..1];
    let mut lines = run[..KEPT].to_vec();
    lines.push(format!("{sign} … {} more", run.len() - KEPT));
    lines
}

struct Walk<'a> {
    checks: &'a Checks,
    lines: &'a [&'a [u8]],
    values: Values,
}

/// How a check stands to the input line whose turn it is.
enum Fit {
    /// It matches this line, and any before that are surplus.
    Matches(usize),
    Changed,
    /// The input has no line for it.
    Missing,
}

impl Walk<'_> {
    /// Returns a line for each check, and the number of input lines that they span.
    fn describe(mut self, run: &[&Check]) -> (Vec<String>, usize) {
        let mut described = Vec::new();
        let mut at = 0;
        for (index, &check) in run.iter().enumerate() {
            let later = &run[index + 1..];
            // The failed check is known to be wrong here, even if it would match the line taken alone.
            let fit = if index > 0 && self.matches(check, at) {
                Fit::Matches(at)
            } else {
                self.fit_of_mismatch(check, later, at)
            };
            match fit {
                Fit::Matches(line) => {
                    described.push(printable(self.lines[line].trim_ascii()));
                    at = line + 1;
                    continue;
                }
                Fit::Changed => {
                    self.define_from(check, at);
                    at = self.lines.len().min(at + 1);
                }
                Fit::Missing => check.pattern.forget_captures(&mut self.values),
            }
            described.push(printable(&self.checks.filled_in(check, &mut self.values)));
        }
        (described, at)
    }

    /// Tells a changed line from surplus lines before the right one, and from a line that is missing.
    fn fit_of_mismatch(&mut self, check: &Check, later: &[&Check], at: usize) -> Fit {
        if self.is_replaced(check, later, at) {
            return Fit::Changed;
        }
        if let Some(line) = (at + 1..=at + LOOKAHEAD).find(|&line| self.matches(check, line)) {
            return Fit::Matches(line);
        }
        let mut next_few = later.iter().take(LOOKAHEAD);
        if next_few.any(|next| self.matches(next, at)) {
            Fit::Missing
        } else {
            Fit::Changed
        }
    }

    /// Whether the next check matches the next line once this line is taken for `check`'s.
    fn is_replaced(&mut self, check: &Check, later: &[&Check], at: usize) -> bool {
        self.define_from(check, at);
        later.first().is_some_and(|next| self.matches(next, at + 1))
    }

    fn define_from(&mut self, check: &Check, at: usize) {
        let line = self.lines.get(at).copied().unwrap_or_default();
        check.pattern.define_from_near_miss(line, &mut self.values);
    }

    fn matches(&mut self, check: &Check, at: usize) -> bool {
        self.lines.get(at).is_some_and(|line| match check.kind {
            Kind::Empty => line.is_empty(),
            _ => matches!(check.pattern.find(line, &mut self.values), Ok(Some(_))),
        })
    }
}
