//! The order in which checks must match.
//!
//! Labels are found first, and cut the input into sections that pass or fail on their own. In a section, each ordered
//! check (any but `-DAG` and `-NOT`) matches after the one before, and the unordered checks between them are settled
//! in the gap.

use std::ops::Range;

use super::checks::{Check, Checks};
use super::directive::Kind;
use super::numeric::MatchError;
use super::report::Report;
use super::source::Source;
use super::variables::Values;

pub(super) struct Failure<'a> {
    pub check: &'a Check,
    /// The checks that follow it in its section.
    pub following: &'a [Check],
    pub searched: Range<usize>,
    pub cause: Cause,
}

pub(super) enum Cause {
    /// With the number of earlier matches of a `-COUNT`.
    NotFound(u32),
    WrongLine(Range<usize>),
    Forbidden(Range<usize>),
    Error(MatchError),
}

impl Checks {
    /// Matches the checks against `input`. Diagnostics call it `name`.
    pub fn run(&self, name: &str, input: &[u8]) -> Report {
        let mut report = Report::default();
        report.input = Source::new(name, input, &self.options);
        let mut matcher = Matcher {
            checks: self,
            values: self.initial.clone(),
            report,
        };
        matcher.sections();
        matcher.report
    }
}

struct Matcher<'a> {
    checks: &'a Checks,
    values: Values,
    report: Report,
}

/// A failure was reported, and ends the section.
struct Failed;

impl<'a> Matcher<'a> {
    fn sections(&mut self) {
        let mut start = 0;
        let length = self.report.input.text.len();
        let checks = self.checks;
        let mut rest = checks.list.as_slice();
        // A section ends with the label that the next one follows.
        while let Some(index) = rest.iter().position(|check| check.kind == Kind::Label) {
            let label = &rest[index];
            let Ok(found) = self.expect(label, &[], start..length, 0) else {
                return;
            };
            // The report has any failure, and the next section starts afresh.
            _ = self.section(&rest[..=index], start..found.end);
            self.report.label = Some(checks.filled_in(label, &mut self.values));
            if checks.options.enable_var_scope {
                self.values.forget_locals(&checks.names);
            }
            rest = &rest[index + 1..];
            start = found.end;
        }
        _ = self.section(rest, start..length);
    }

    fn section(&mut self, mut rest: &'a [Check], mut region: Range<usize>) -> Result<(), Failed> {
        loop {
            let unordered = rest
                .iter()
                .take_while(|check| matches!(check.kind, Kind::Not | Kind::Dag))
                .count();
            let mut forbidden: Vec<_> = self.checks.implicit.iter().collect();
            region.start = self.unordered(&rest[..unordered], region.clone(), &mut forbidden)?;
            let Some((check, following)) = rest[unordered..].split_first() else {
                return self.exclude(&forbidden, region);
            };
            let found = self.ordered(check, following, region.clone())?;
            self.exclude(&forbidden, region.start..found.start)?;
            if check.kind == Kind::Label {
                return Ok(());
            }
            rest = following;
            region.start = found.end;
        }
    }

    fn ordered(
        &mut self,
        check: &'a Check,
        following: &'a [Check],
        region: Range<usize>,
    ) -> Result<Range<usize>, Failed> {
        let mut found = self.expect(check, following, region.clone(), 0)?;
        if check.kind == Kind::Empty {
            // Its pattern takes in the newline before the empty line.
            found.start += 1;
        }
        let newlines = || count_newlines(&self.report.input.text[region.start..found.start]);
        let is_misplaced = match check.kind {
            Kind::Next | Kind::Empty => newlines() != 1,
            Kind::Same => newlines() != 0,
            _ => false,
        };
        if is_misplaced {
            return Err(self.fail(Failure {
                check,
                following,
                searched: region,
                cause: Cause::WrongLine(found),
            }));
        }
        self.note_match(check, found.clone());
        let Kind::Plain(count) = check.kind else {
            return Ok(found);
        };
        for earlier in 1..count {
            let again = self.expect(check, following, found.end..region.end, earlier)?;
            // An empty match on the spot would repeat for as long as it is asked to.
            if again.end == found.end {
                break;
            }
            found.end = again.end;
            self.note_match(check, again);
        }
        Ok(found)
    }

    /// Matches each group of `-DAG`s, and the `-NOT`s before it. Returns the end of the last group, and leaves the
    /// `-NOT`s after it in `forbidden`.
    fn unordered(
        &mut self,
        checks: &'a [Check],
        mut region: Range<usize>,
        forbidden: &mut Vec<&'a Check>,
    ) -> Result<usize, Failed> {
        for group in checks.chunk_by(|a, b| a.kind == b.kind) {
            if group[0].kind == Kind::Not {
                forbidden.extend(group);
                continue;
            }
            let mut taken = Vec::new();
            for check in group {
                self.dag(check, region.clone(), &mut taken)?;
            }
            let first = taken.iter().map(|span| span.start).min();
            let last = taken.iter().map(|span| span.end).max();
            self.exclude(forbidden, region.start..first.unwrap_or(region.start))?;
            forbidden.clear();
            region.start = last.unwrap_or(region.start);
        }
        Ok(region.start)
    }

    /// Adds to `taken`, which is in order, the first match that overlaps nothing there.
    fn dag(
        &mut self,
        check: &'a Check,
        mut region: Range<usize>,
        taken: &mut Vec<Range<usize>>,
    ) -> Result<(), Failed> {
        loop {
            let found = self.expect(check, &[], region.clone(), 0)?;
            let next = taken.partition_point(|earlier| earlier.end <= found.start);
            let may_overlap = self.checks.options.allow_deprecated_dag_overlap;
            let overlapped = taken.get(next).filter(|earlier| earlier.start < found.end);
            let Some(earlier) = overlapped.filter(|_| !may_overlap) else {
                self.note_match(check, found.clone());
                taken.insert(next, found);
                return Ok(());
            };
            region.start = earlier.end;
            let fate = "dropped: overlaps an earlier match";
            self.note_search(check, found, fate);
        }
    }

    /// Reports each of `forbidden` that matches, and not only the first.
    fn exclude(&mut self, forbidden: &[&'a Check], searched: Range<usize>) -> Result<(), Failed> {
        let mut outcome = Ok(());
        for &check in forbidden {
            let cause = match self.find(check, searched.clone()) {
                Ok(Some(found)) => Cause::Forbidden(found),
                Err(error) => Cause::Error(error),
                Ok(None) => {
                    self.note_search(check, searched.clone(), "rightly absent");
                    continue;
                }
            };
            outcome = Err(self.fail(Failure {
                check,
                following: &[],
                searched: searched.clone(),
                cause,
            }));
        }
        outcome
    }

    /// The first match, or else a failure. `earlier` is the number of matches that a `-COUNT` has had.
    fn expect(
        &mut self,
        check: &'a Check,
        following: &'a [Check],
        searched: Range<usize>,
        earlier: u32,
    ) -> Result<Range<usize>, Failed> {
        let cause = match self.find(check, searched.clone()) {
            Ok(Some(found)) => return Ok(found),
            Ok(None) => Cause::NotFound(earlier),
            Err(error) => Cause::Error(error),
        };
        Err(self.fail(Failure {
            check,
            following,
            searched,
            cause,
        }))
    }

    fn find(
        &mut self,
        check: &Check,
        searched: Range<usize>,
    ) -> Result<Option<Range<usize>>, MatchError> {
        let found = check
            .pattern
            .find(&self.report.input.text[searched.clone()], &mut self.values)?;
        Ok(found.map(|found| searched.start + found.start..searched.start + found.end))
    }

    fn note_match(&mut self, check: &Check, span: Range<usize>) {
        if self.checks.options.verbose || self.checks.options.vv {
            self.report.add_remark(self.checks, check, span, "matched");
        }
    }

    fn note_search(&mut self, check: &Check, span: Range<usize>, what: &str) {
        if self.checks.options.vv {
            self.report.add_remark(self.checks, check, span, what);
        }
    }

    fn fail(&mut self, failure: Failure) -> Failed {
        self.report.add_failure(self.checks, &failure, &self.values);
        Failed
    }
}

/// Counts up to two line breaks. A lone CR is one, and so is a CR next to an LF.
fn count_newlines(mut text: &[u8]) -> usize {
    let mut count = 0;
    while count < 2
        && let Some(at) = memchr::memchr2(b'\n', b'\r', text)
    {
        count += 1;
        text = match &text[at..] {
            [b'\n', b'\r', rest @ ..] | [b'\r', b'\n', rest @ ..] => rest,
            lone => &lone[1..],
        };
    }
    count
}
