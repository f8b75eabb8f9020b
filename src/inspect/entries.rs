//! The entries of an explanation: what one pass did with one instruction of the input.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::changes;
use super::decisions::{self, Tree};
use crate::banks::Decided;
use crate::legalize::Step;
use crate::mir::{Function, Inst};
use crate::pipeline::{Agent, Firing, Pipeline};
use crate::rules::Rules;
use crate::text::Source;

/// The path of the pass whose decisions are traced.
pub(super) const LEGALIZE: &str = "legalizer/legalize";

#[derive(Default, Serialize)]
pub(super) struct Entry {
    /// `STAGE/PASS`
    pub pass: String,
    /// The instruction's place in the input, by which entries are ordered and paired.
    #[serde(skip)]
    pub origin: Option<Inst>,
    /// `None` in a function that was not read from text.
    pub line: Option<usize>,
    /// What the pass got. Earlier passes may have made several instructions of one, which `; ` parts.
    pub text: String,
    #[serde(skip)]
    pub is_kept: bool,
    pub decisions: Vec<Tree>,
    /// A line for each bank rule that was used, indented by how many led to it.
    pub banks: Vec<String>,
    pub output: Vec<String>,
}

/// `function` has just been legalized.
pub(super) fn of_legalizer(rules: &Rules, function: &Function, steps: &[Step]) -> Vec<Entry> {
    let mut outputs = by_origin(function, |inst| function.quote(inst));
    let lines = Lines::of(function);
    let mut entries = Vec::new();
    for steps in steps.chunk_by(|one, next| one.input == next.input) {
        let input = steps[0].input;
        let origin = function.origin(input);
        entries.push(Entry {
            pass: LEGALIZE.to_owned(),
            origin,
            line: lines.number(origin),
            text: lines.text(input),
            is_kept: decisions::is_kept(steps),
            decisions: decisions::forest(rules, function, steps),
            ..Entry::default()
        });
    }
    entries.sort_by_key(|entry| entry.origin);
    // Where a combiner has made several of one, what came of them all follows the last that changed.
    for entry in entries.iter_mut().rev().filter(|entry| !entry.is_kept) {
        entry.output = outputs.remove(&entry.origin).unwrap_or_default();
    }
    for entry in entries.iter_mut().filter(|entry| entry.is_kept) {
        entry.output = outputs.remove(&entry.origin).unwrap_or_default();
    }
    entries
}

/// For the pass that gives the registers their banks.
pub(super) fn of_banks(
    rules: &Rules,
    pass: &str,
    banked: &[Decided],
    [before, after]: [&Function; 2],
) -> Vec<Entry> {
    let decided = banked.iter().filter(|it| it.origin.is_some());
    let decided = decided.map(|it| (it.origin, super::banks::describe(rules, it)));
    let lines = Lines::of(before);
    let mut inputs = by_origin(before, |inst| lines.text(inst));
    let mut outputs = by_origin(after, |inst| after.quote(inst));
    let entry = |(origin, banks)| Entry {
        pass: pass.to_owned(),
        origin,
        line: lines.number(origin),
        text: inputs.remove(&origin).unwrap_or_default().join("; "),
        banks,
        output: outputs.remove(&origin).unwrap_or_default(),
        ..Entry::default()
    };
    let decided = decided.into_group_map().into_iter().sorted();
    decided.map(entry).collect()
}

fn by_origin(
    function: &Function,
    text: impl Fn(Inst) -> String,
) -> HashMap<Option<Inst>, Vec<String>> {
    let lines = function.insts().map(|it| (function.origin(it), text(it)));
    lines.into_group_map()
}

/// For any other pass, which is at `place` in the pipeline.
pub(super) fn of_pass(
    pipeline: &Pipeline,
    place: usize,
    firings: &[Firing],
    [before, after]: [&Function; 2],
) -> Vec<Entry> {
    let pass = pipeline.pass_names().nth(place).unwrap_or_default();
    let mut fired: BTreeMap<Option<Inst>, Vec<Tree>> = BTreeMap::new();
    for firing in firings.iter().filter(|it| it.entry.place == place) {
        let action = match firing.entry.agent {
            Agent::Pass => continue,
            Agent::Rewrite(_) => format!("rule {}", firing.name()),
            _ => firing.name().into_owned(),
        };
        let trees = fired.entry(firing.origin()).or_default();
        decisions::add_step(trees, pass, action, firing.location());
    }
    let by_the_pass = |action: &str| {
        let mut trees = Vec::new();
        let location = pipeline.pass_location(place);
        decisions::add_step(&mut trees, pass, action.to_owned(), location);
        trees
    };

    let lines = Lines::of(before);
    let entry = |origin, old: &[Inst], new: &[Inst], decisions| Entry {
        pass: pass.to_owned(),
        origin,
        line: lines.number(origin),
        text: match old {
            [] => origin.map_or_else(String::new, |it| lines.text(it)),
            _ => Vec::from_iter(old.iter().map(|&it| lines.text(it))).join("; "),
        },
        decisions,
        output: new.iter().map(|&it| after.quote(it)).collect(),
        ..Entry::default()
    };
    let mut entries = Vec::new();
    for (origin, change) in changes::changes(before, after) {
        let action = match (&change.old[..], &change.new[..]) {
            ([], _) => "added",
            (_, []) => "removed",
            _ => "changed",
        };
        let decisions = fired.remove(&origin).unwrap_or_else(|| by_the_pass(action));
        entries.push(entry(origin, &change.old, &change.new, decisions));
    }
    for inst in changes::moved(before, after) {
        let origin = after.origin(inst);
        entries.push(entry(origin, &[inst], &[], by_the_pass("moved up")));
    }
    entries
}

/// The text that a function was read from, if it was.
struct Lines<'a> {
    function: &'a Function,
    ends: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(function: &'a Function) -> Lines<'a> {
        let ends = Source::of(function).line_ends().collect();
        Lines { function, ends }
    }

    fn number(&self, origin: Option<Inst>) -> Option<usize> {
        let source = Source::of(self.function);
        let (position, _) = source.written(origin?)?;
        Some(source.first_line + self.ends.partition_point(|&end| end < position as usize))
    }

    /// As the user wrote it, unless a pass has made it.
    fn text(&self, inst: Inst) -> String {
        let is_input = self.function.inst(inst).origin == inst.into();
        match Source::of(self.function).written(inst).filter(|_| is_input) {
            Some((_, line)) => line.trim_end().to_owned(),
            None => self.function.quote(inst),
        }
    }
}

impl Entry {
    pub fn lines(&self) -> Vec<String> {
        let mut lines = decisions::lines(&self.decisions, 4);
        lines.extend(self.banks.iter().map(|line| format!("    banks: {line}")));
        lines
    }

    pub fn heading(&self) -> String {
        match self.line {
            Some(line) => format!("  line {line}: {}", self.text),
            None => format!("  {}", self.text),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.heading())?;
        for line in self.lines() {
            writeln!(f, "{line}")?;
        }
        for line in &self.output {
            writeln!(f, "    => {line}")?;
        }
        Ok(())
    }
}
