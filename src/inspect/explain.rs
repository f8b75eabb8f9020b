//! What each pass did to each instruction of a function, and why.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::decisions;
use super::entries::{self, Entry, LEGALIZE};
use crate::legalize::Step;
use crate::mir::{Function, Inst, Module};
use crate::pipeline::{Error, Worker};
use crate::rules::{Rules, Subtarget};
use crate::text::Diagnostic;

/// The decisions for one function. It displays those for the instructions that changed, and any refusal.
pub struct Explanation {
    function: String,
    cpu: String,
    entries: Vec<Entry>,
    refusal: Option<Diagnostic>,
    /// For a refusal: the rules that nearly matched.
    misses: Vec<Miss>,
}

/// A rule that was tried for the operation that was refused.
#[derive(Serialize)]
struct Miss {
    operation: String,
    rule: String,
    location: String,
    reason: String,
}

impl Explanation {
    /// Runs the passes on a copy of `function`. A refusal is explained, and is no error.
    pub fn new(
        worker: &mut Worker,
        module: &Module,
        input: &Function,
    ) -> Result<Explanation, Error> {
        let pipeline = worker.pipeline();
        let rules = pipeline.rules();
        let mut function = input.clone();
        let mut after_each = Vec::new();
        worker.workspace.trace = Some(Vec::new());
        worker.record_firings();
        let mut keep = |place, made: &Function| after_each.push((place, made.clone()));
        let outcome = worker.run_watched(module, &mut function, &mut keep);
        let mut steps = worker.workspace.trace.take().unwrap_or_default();
        let mut banked = worker.banking.trace.take().unwrap_or_default();
        let firings: Vec<_> = worker.firings().collect();

        let mut all = Vec::new();
        let mut before = input;
        for (place, after) in &after_each {
            let pass = pipeline.pass_names().nth(*place).unwrap_or_default();
            all.extend(if pass == LEGALIZE {
                entries::of_legalizer(rules, after, &std::mem::take(&mut steps))
            } else if after.header().has_banks != before.header().has_banks {
                entries::of_banks(rules, pass, &std::mem::take(&mut banked), [before, after])
            } else {
                entries::of_pass(pipeline, *place, &firings, [before, after])
            });
            before = after;
        }
        // Decisions are left only if their pass refused the function, and then nothing came out.
        let mut refused = entries::of_legalizer(rules, &function, &steps);
        refused.extend(entries::of_banks(
            rules,
            "regbankselect",
            &banked,
            [before, before],
        ));
        for mut entry in refused {
            entry.output.clear();
            all.push(entry);
        }

        let subtarget = worker.subtarget(module, &function)?;
        let mut explanation = Explanation {
            function: function.name().to_owned(),
            cpu: subtarget.cpu().to_owned(),
            entries: all,
            refusal: None,
            misses: Vec::new(),
        };
        match outcome {
            Ok(()) => {}
            Err(Error::Refused(refusal)) => {
                explanation.refusal = Some(refusal);
                explanation.misses = misses(rules, subtarget, &function, &steps);
            }
            Err(error) => return Err(error),
        }
        Ok(explanation)
    }

    /// Only the instruction on this line of the file, whether or not it changed; `None` if the function has none there.
    pub fn at_line(mut self, line: usize) -> Option<Explanation> {
        self.entries.retain(|entry| entry.line == Some(line));
        self.entries.first()?;
        for entry in &mut self.entries {
            entry.is_kept = false;
        }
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
        let refusal = self.refusal.as_ref().map(|refusal| {
            json!({
                "line": self.refused_line(),
                "message": refusal.message,
                "notes": refusal.notes,
                "near_misses": self.misses,
            })
        });
        let object = json!({
            "function": self.function,
            "cpu": self.cpu,
            "instructions": Vec::from_iter(self.changed()),
            "refusal": refusal,
        });
        object.to_string()
    }

    /// For each instruction that `other` decides differently: the decisions in common, and then those of each.
    pub fn parting_from(&self, other: &Explanation) -> String {
        let mut pairs: BTreeMap<(Option<Inst>, &str), [Option<&Entry>; 2]> = BTreeMap::new();
        for (side, explanation) in [self, other].into_iter().enumerate() {
            for entry in &explanation.entries {
                pairs.entry((entry.origin, &entry.pass)).or_default()[side].get_or_insert(entry);
            }
        }
        let mut text = String::new();
        for ((_, pass), pair) in pairs {
            // The legalizer sees every instruction, unless it has refused the function.
            let is_unseen = pass == LEGALIZE && pair.iter().any(Option::is_none);
            let Some(own) = pair.iter().flatten().find(|it| !it.is_kept) else {
                continue;
            };
            let [own_lines, their_lines] = pair.map(|it| it.map(Entry::lines).unwrap_or_default());
            if own_lines == their_lines || is_unseen {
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

/// Every decision, for `-debug-only=legalizer`.
pub(crate) fn describe_steps(rules: &Rules, function: &Function, steps: &[Step]) -> String {
    let mut text = format!("Legalizing {}\n", function.name());
    for entry in entries::of_legalizer(rules, function, steps) {
        _ = write!(text, "{entry}");
    }
    text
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
