//! Why each instruction of a function was legalized as it was.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde_json::{Value, json};

use super::decisions::{self, Tree};

use crate::banks::Decided;
use crate::legalize::Step;
use crate::mir::{Function, Inst, Module};
use crate::pipeline::{Error, Pipeline};
use crate::rules::{Rules, Subtarget};
use crate::text::Source;
use crate::text::{Diagnostic, print_inst};

/// The decisions for one function. It displays those for the instructions that changed, and any refusal.
pub struct Explanation {
    function: String,
    cpu: String,
    entries: Vec<Entry>,
    refusal: Option<Diagnostic>,
    /// For a refusal: the rules that nearly matched.
    misses: Vec<Miss>,
}

/// One instruction of the input.
struct Entry {
    /// Its place in the input, by which entries are ordered and paired.
    origin: Option<Inst>,
    /// `None` in a function that was not read from text.
    line: Option<usize>,
    text: String,
    is_kept: bool,
    decisions: Vec<Tree>,
    /// A line for each bank rule that was used, indented by how many led to it.
    banks: Vec<String>,
    output: Vec<String>,
}

/// A rule that was tried for the operation that was refused.
struct Miss {
    operation: String,
    rule: String,
    location: String,
    reason: String,
}

impl Explanation {
    /// Runs `pipeline` on a copy of `function`. A refusal is explained, and is no error.
    pub fn new(
        pipeline: &Pipeline,
        module: &Module,
        function: &Function,
    ) -> Result<Explanation, Error> {
        let mut worker = pipeline.worker();
        let mut function = function.clone();
        worker.workspace.trace = Some(Vec::new());
        worker.banking.trace = Some(Vec::new());
        let outcome = worker.run(module, &mut function);
        let banked = worker.banking.trace.take().unwrap_or_default();
        let steps = worker.workspace.trace.take().unwrap_or_default();
        let rules = pipeline.rules();
        let subtarget = worker.subtarget(module, &function)?;
        let mut explanation = Explanation {
            function: function.name().to_owned(),
            cpu: subtarget.cpu().to_owned(),
            entries: entries(rules, &function, &steps, &banked),
            refusal: None,
            misses: Vec::new(),
        };
        match outcome {
            Ok(()) => {}
            Err(Error::Refused(refusal)) => {
                explanation.refusal = Some(refusal);
                explanation.misses = misses(rules, subtarget, &function, &steps);
                // The function is as it was, so nothing came out.
                for entry in &mut explanation.entries {
                    entry.output.clear();
                }
            }
            Err(error) => return Err(error),
        }
        Ok(explanation)
    }

    /// Only the instruction on this line of the file, whether or not it changed; `None` if the function has none there.
    pub fn at_line(mut self, line: usize) -> Option<Explanation> {
        self.entries.retain(|entry| entry.line == Some(line));
        self.entries.first_mut()?.is_kept = false;
        if self.refused_line() != Some(line) {
            self.refusal = None;
        }
        Some(self)
    }

    /// Whether the function cannot be legalized.
    pub fn is_refused(&self) -> bool {
        self.refusal.is_some()
    }

    /// One JSON object, on one line.
    pub fn to_json(&self) -> String {
        let instructions: Vec<Value> = self.changed().map(Entry::to_json).collect();
        let misses: Vec<Value> = self.misses.iter().map(Miss::to_json).collect();
        let refusal = self.refusal.as_ref().map(|refusal| {
            json!({
                "line": self.refused_line(),
                "message": refusal.message,
                "notes": refusal.notes,
                "near_misses": misses,
            })
        });
        let object = json!({
            "function": self.function,
            "cpu": self.cpu,
            "instructions": instructions,
            "refusal": refusal,
        });
        object.to_string()
    }

    /// For each instruction that `other` decides differently: the decisions in common, and then those of each.
    pub fn parting_from(&self, other: &Explanation) -> String {
        let others: BTreeMap<Option<Inst>, &Entry> =
            other.entries.iter().map(|it| (it.origin, it)).collect();
        let mut text = String::new();
        for own in &self.entries {
            let Some(theirs) = others.get(&own.origin) else {
                continue;
            };
            let own_lines = own.lines();
            let their_lines = theirs.lines();
            if own_lines == their_lines || (own.is_kept && theirs.is_kept) {
                continue;
            }
            let pairs = own_lines.iter().zip(&their_lines);
            let common = pairs.take_while(|(own, theirs)| own == theirs).count();
            _ = writeln!(text, "{}", own.heading());
            for line in &own_lines[..common] {
                _ = writeln!(text, "{line}");
            }
            for (cpu, lines) in [(&self.cpu, &own_lines), (&other.cpu, &their_lines)] {
                _ = writeln!(text, "    on {cpu}:");
                for line in &lines[common..] {
                    _ = writeln!(text, "  {line}");
                }
            }
        }
        for side in [self, other] {
            if let Some(refusal) = &side.refusal {
                _ = writeln!(text, "  refused on {}: {}", side.cpu, refusal.message);
            }
        }
        let verdict = if text.is_empty() {
            "decide alike"
        } else {
            "part"
        };
        let Explanation { function, cpu, .. } = self;
        format!("{function}: {cpu} and {} {verdict}\n{text}", other.cpu)
    }

    fn changed(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_kept)
    }

    fn refused_line(&self) -> Option<usize> {
        Some(self.refusal.as_ref()?.location.as_ref()?.line)
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.refusal.is_none() && self.changed().next().is_none() {
            return writeln!(f, "{}: already legal", self.function);
        }
        writeln!(f, "{}:", self.function)?;
        for entry in self.changed() {
            write!(f, "{entry}")?;
        }
        let Some(refusal) = &self.refusal else {
            return Ok(());
        };
        writeln!(f, "  refused: {}", refusal.message)?;
        for note in &refusal.notes {
            writeln!(f, "    {note}")?;
        }
        if let Some(first) = self.misses.first() {
            writeln!(f, "  rules that nearly matched `{}`:", first.operation)?;
        }
        for miss in &self.misses {
            writeln!(f, "    {}  [{}]", miss.rule, miss.location)?;
            writeln!(f, "      {}", miss.reason)?;
        }
        Ok(())
    }
}

impl Entry {
    fn lines(&self) -> Vec<String> {
        let banks = self.banks.iter().map(|line| format!("    banks: {line}"));
        decisions::lines(&self.decisions, 4)
            .into_iter()
            .chain(banks)
            .collect()
    }

    fn heading(&self) -> String {
        match self.line {
            Some(line) => format!("  line {line}: {}", self.text),
            None => format!("  {}", self.text),
        }
    }

    fn to_json(&self) -> Value {
        json!({
            "line": self.line,
            "text": self.text,
            "decisions": decisions::to_json(&self.decisions),
            "banks": self.banks,
            "output": self.output,
        })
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

impl Miss {
    fn to_json(&self) -> Value {
        json!({
            "operation": self.operation,
            "rule": self.rule,
            "location": self.location,
            "reason": self.reason,
        })
    }
}

/// Every decision, for `-debug-only=legalizer`.
#[cfg(feature = "cli")]
pub(crate) fn describe_steps(rules: &Rules, function: &Function, steps: &[Step]) -> String {
    let mut text = format!("Legalizing {}\n", function.name());
    for entry in entries(rules, function, steps, &[]) {
        _ = write!(text, "{entry}");
    }
    text
}

/// `function` has been legalized, and each of its instructions has the origin of the one that it came from.
fn entries(rules: &Rules, function: &Function, steps: &[Step], banked: &[Decided]) -> Vec<Entry> {
    let mut outputs: BTreeMap<Option<Inst>, Vec<String>> = BTreeMap::new();
    for inst in function.insts() {
        let lines = outputs
            .entry(function.inst(inst).origin.expand())
            .or_default();
        lines.push(print_inst(function, inst));
    }
    let source = Source::of(function);
    let line_ends: Vec<usize> = source.line_ends().collect();
    let line_at = |offset| source.first_line + line_ends.partition_point(|&end| end < offset);
    let mut new_entry = |origin: Option<Inst>, inst: Inst| {
        let written = origin.and_then(|origin| source.written(origin));
        Entry {
            origin,
            line: written.map(|(position, _)| line_at(position as usize)),
            text: match written {
                Some((_, line)) => line.trim_end().to_owned(),
                None => print_inst(function, inst),
            },
            is_kept: false,
            decisions: Vec::new(),
            banks: Vec::new(),
            output: outputs.remove(&origin).unwrap_or_default(),
        }
    };
    let mut bank_lines: BTreeMap<Inst, Vec<String>> = BTreeMap::new();
    for decided in banked {
        if let Some(origin) = decided.origin {
            let lines = bank_lines.entry(origin).or_default();
            lines.push(super::banks::describe(rules, decided));
        }
    }
    let mut entries = Vec::new();
    for steps in steps.chunk_by(|one, next| one.input == next.input) {
        let input = steps[0].input;
        let origin = function.inst(input).origin.expand();
        let banks = origin.and_then(|it| bank_lines.remove(&it));
        entries.push(Entry {
            is_kept: decisions::is_kept(steps) && banks.is_none(),
            decisions: decisions::forest(rules, function, steps),
            banks: banks.unwrap_or_default(),
            ..new_entry(origin, input)
        });
    }
    for (origin, banks) in bank_lines {
        entries.push(Entry {
            banks,
            ..new_entry(Some(origin), origin)
        });
    }
    entries.sort_by_key(|entry| entry.origin);
    entries
}

/// Those that nearly matched the last operation that the tables were asked about; or all, if none came near.
fn misses(rules: &Rules, subtarget: &Subtarget, function: &Function, steps: &[Step]) -> Vec<Miss> {
    let Some(step) = steps.iter().rfind(|step| decisions::is_open(step)) else {
        return Vec::new();
    };
    let mut missed = rules.misses(subtarget, &step.query);
    if missed.iter().any(|miss| miss.is_near) {
        missed.retain(|miss| miss.is_near);
    }

    let describe = |miss: crate::rules::Missed| Miss {
        operation: decisions::operation(function, step),
        rule: rules.rule_text(miss.rule),
        location: rules.location(miss.rule).to_string(),
        reason: miss.reason,
    };
    missed.into_iter().map(describe).collect()
}
