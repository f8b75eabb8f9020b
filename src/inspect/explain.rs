//! Why each instruction of a function was legalized as it was.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde_json::json;

use super::decisions::{self, Tree};
use super::wording;
use crate::legalize::Step;
use crate::mir::{Function, Module};
use crate::pipeline::{Error, Pipeline};
use crate::rules::{Action, Rules, Subtarget};
use crate::text::{Diagnostic, print_inst};

/// The decisions for one function. It displays those for the instructions that changed, and any refusal.
pub struct Explanation {
    function: String,
    cpu: String,
    entries: Vec<Entry>,
    refusal: Option<(Diagnostic, Vec<Miss>)>,
}

/// One instruction of the input.
struct Entry {
    line: usize,
    text: String,
    is_kept: bool,
    decisions: Vec<(Tree, usize)>,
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
        let outcome = worker.run(module, &mut function);
        let steps = worker.workspace.trace.take().unwrap_or_default();
        let rules = pipeline.rules();
        let subtarget = worker.subtarget(module, &function)?;
        let refusal = match outcome {
            Err(Error::Refused(refusal)) => {
                Some((refusal, misses(rules, subtarget, &function, &steps)))
            }
            outcome => outcome.map(|()| None)?,
        };
        let mut entries = entries(rules, &function, &steps);
        if refusal.is_some() {
            entries.iter_mut().for_each(|entry| entry.output.clear());
        }
        Ok(Explanation {
            function: function.name,
            cpu: subtarget.cpu().to_owned(),
            entries,
            refusal,
        })
    }

    /// Only the instruction on this line of the file, whether or not it changed; `None` if the function has none there.
    pub fn at_line(mut self, line: usize) -> Option<Explanation> {
        self.entries.retain(|entry| entry.line == line);
        self.entries.first_mut()?.is_kept = false;
        self.refusal
            .take_if(|(refusal, _)| refusal.location.as_ref().is_none_or(|at| at.line != line));
        Some(self)
    }

    pub fn is_refused(&self) -> bool {
        self.refusal.is_some()
    }

    /// One JSON object, on one line.
    pub fn to_json(&self) -> String {
        let entry = |entry: &Entry| json!({ "line": entry.line, "text": entry.text, "decisions": decisions::to_json(&entry.decisions), "output": entry.output });
        let miss = |miss: &Miss| json!({ "operation": miss.operation, "rule": miss.rule, "location": miss.location, "reason": miss.reason });
        let refusal = self.refusal.as_ref().map(|(refusal, misses)| {
            let line = refusal.location.as_ref().map(|at| at.line);
            let misses = misses.iter().map(miss).collect::<Vec<_>>();
            json!({ "line": line, "message": refusal.message, "notes": refusal.notes, "near_misses": misses })
        });
        let changed: Vec<_> = self
            .entries
            .iter()
            .filter(|entry| !entry.is_kept)
            .map(entry)
            .collect();
        json!({ "function": self.function, "cpu": self.cpu, "instructions": changed, "refusal": refusal }).to_string()
    }

    /// For each instruction that `other` decides differently: the decisions in common, and then those of each.
    pub fn parting_from(&self, other: &Explanation) -> String {
        let mut text = String::new();
        let others: BTreeMap<usize, &Entry> = other
            .entries
            .iter()
            .map(|entry| (entry.line, entry))
            .collect();
        for (own, theirs) in self
            .entries
            .iter()
            .filter_map(|entry| Some((entry, others.get(&entry.line)?)))
        {
            let sides = [own, theirs].map(|entry| decisions::lines(&entry.decisions, 4));
            let common = sides[0]
                .iter()
                .zip(&sides[1])
                .take_while(|(own, theirs)| own == theirs)
                .count();
            if sides[0] == sides[1] || own.is_kept && theirs.is_kept {
                continue;
            }
            _ = writeln!(text, "  line {}: {}", own.line, own.text);
            sides[0][..common]
                .iter()
                .for_each(|line| _ = writeln!(text, "{line}"));
            for (cpu, lines) in [&self.cpu, &other.cpu].into_iter().zip(&sides) {
                _ = writeln!(text, "    on {cpu}:");
                lines[common..]
                    .iter()
                    .for_each(|line| _ = writeln!(text, "  {line}"));
            }
        }
        for side in [self, other] {
            side.refusal.iter().for_each(|(refusal, _)| {
                _ = writeln!(text, "  refused on {}: {}", side.cpu, refusal.message)
            });
        }
        let verdict = if text.is_empty() {
            "decide alike"
        } else {
            "part"
        };
        format!(
            "{}: {} and {} {verdict}\n{text}",
            self.function, self.cpu, other.cpu
        )
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_legal = self.refusal.is_none() && self.entries.iter().all(|entry| entry.is_kept);
        writeln!(
            f,
            "{}:{}",
            self.function,
            if is_legal { " already legal" } else { "" }
        )?;
        self.entries
            .iter()
            .filter(|entry| !entry.is_kept)
            .try_for_each(|entry| write!(f, "{entry}"))?;
        let Some((refusal, misses)) = &self.refusal else {
            return Ok(());
        };
        writeln!(f, "  refused: {}", refusal.message)?;
        refusal
            .notes
            .iter()
            .try_for_each(|note| writeln!(f, "    {note}"))?;
        if let Some(first) = misses.first() {
            writeln!(f, "  rules that nearly matched `{}`:", first.operation)?;
        }
        misses.iter().try_for_each(|miss| {
            writeln!(
                f,
                "    {}  [{}]\n      {}",
                miss.rule, miss.location, miss.reason
            )
        })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "  line {}: {}", self.line, self.text)?;
        decisions::lines(&self.decisions, 4)
            .iter()
            .try_for_each(|line| writeln!(f, "{line}"))?;
        self.output
            .iter()
            .try_for_each(|line| writeln!(f, "    => {line}"))
    }
}

/// Every decision, for `-debug-only=legalizer`.
#[cfg(feature = "cli")]
pub(crate) fn describe_steps(rules: &Rules, function: &Function, steps: &[Step]) -> String {
    let entries = entries(rules, function, steps);
    format!(
        "Legalizing {}\n{}",
        function.name(),
        entries.iter().map(Entry::to_string).collect::<String>()
    )
}

fn entries(rules: &Rules, function: &Function, steps: &[Step]) -> Vec<Entry> {
    let mut outputs: BTreeMap<u32, Vec<String>> = BTreeMap::new();
    function.insts().for_each(|inst| {
        outputs
            .entry(function.inst(inst).position)
            .or_default()
            .push(print_inst(function, inst))
    });
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', function.source.as_bytes()).collect();
    let entry = |steps: &[Step]| {
        let position = function.inst(steps[0].input).position;
        let written = function.source[position as usize..]
            .lines()
            .next()
            .filter(|_| position != 0);
        Entry {
            line: function.first_line + line_ends.partition_point(|&end| end < position as usize),
            text: written.map_or_else(
                || print_inst(function, steps[0].input),
                |line| line.trim_end().to_owned(),
            ),
            is_kept: decisions::is_kept(steps),
            decisions: decisions::forest(rules, function, steps),
            output: outputs.remove(&position).unwrap_or_default(),
        }
    };
    let mut entries: Vec<Entry> = steps
        .chunk_by(|one, next| one.input == next.input)
        .map(entry)
        .collect();
    entries.sort_by_key(|entry| entry.line);
    entries
}

/// Those that nearly matched the last operation that the tables were asked about; or all, if none came near.
fn misses(rules: &Rules, subtarget: &Subtarget, function: &Function, steps: &[Step]) -> Vec<Miss> {
    let is_open = |step: &&Step| {
        !step.folded
            && step
                .decision
                .is_none_or(|decision| decision.action != Action::Legal)
    };
    let Some(step) = steps.iter().rfind(is_open) else {
        return Vec::new();
    };
    let mut missed = rules.misses(subtarget, &step.query);
    if missed.iter().any(|miss| miss.is_near) {
        missed.retain(|miss| miss.is_near);
    }
    let name = function
        .intrinsic(step.input)
        .filter(|_| step.opcode.is_intrinsic())
        .unwrap_or(step.opcode.name());
    let describe = |miss: crate::rules::Missed| Miss {
        operation: wording::operation(name, &step.query),
        rule: rules.rule_text(miss.rule),
        location: rules.location(miss.rule).to_string(),
        reason: miss.reason,
    };
    missed.into_iter().map(describe).collect()
}
