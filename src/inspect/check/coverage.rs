//! Which rules a set of tests reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::pipeline::Pipeline;
use crate::text::File;

/// Displays the rules that nothing reached, and the share of those that something did.
#[derive(Default)]
pub struct Coverage {
    /// By file and line.
    rules: BTreeMap<(String, u32), String>,
    reached: BTreeSet<(String, u32)>,
    targets: BTreeSet<String>,
}

impl Coverage {
    /// Counts the rules that `pipeline`'s target can use among those that should be reached.
    pub fn expect(&mut self, pipeline: &Pipeline) {
        let rules = pipeline.rules();
        if !self.targets.insert(rules.target().to_owned()) {
            return;
        }
        let of_opcodes = crate::inspect::cases::opcodes().map(|opcode| rules.table(opcode));
        let tables = of_opcodes.chain(rules.intrinsic_blocks().into_iter().map(|block| block.1));
        for (rule, _) in tables.flat_map(|table| rules.flattened(table)) {
            self.rules.insert(
                (
                    rules.location(rule).path.to_owned(),
                    rules.location(rule).line,
                ),
                rules.rule_text(rule),
            );
        }
        for rule in crate::combine::Rewrites::parse(rules)
            .iter()
            .flat_map(|rewrites| rewrites.rules())
        {
            let at = rule.span.location(rules.files());
            self.rules
                .insert((at.path.to_owned(), at.line), format!("rule {}", rule.name));
        }
    }

    /// Runs `pipeline` on each function of `file`, and notes the rules that decide something.
    pub fn add(&mut self, pipeline: &Pipeline, file: &File) {
        let rules = pipeline.rules();
        let mut worker = pipeline.worker();
        worker.combining.fired = Some(Default::default());
        let mut decided = BTreeSet::new();
        for mut function in file.functions.iter().cloned() {
            worker.workspace.trace = Some(Vec::new());
            _ = worker.run(&file.module, &mut function);
            decided.extend(
                worker
                    .workspace
                    .trace
                    .iter()
                    .flatten()
                    .filter_map(|step| Some(step.decision?.rule)),
            );
        }
        self.reached.extend(
            decided
                .into_iter()
                .map(|rule| rules.location(rule))
                .map(|at| (at.path.to_owned(), at.line)),
        );
        let fired = worker.combining.fired.unwrap_or_default();
        self.reached.extend(
            self.rules
                .iter()
                .filter(|(_, text)| {
                    text.strip_prefix("rule ")
                        .is_some_and(|name| fired.contains_key(name))
                })
                .map(|(at, _)| at.clone()),
        );
    }

    /// From 0 to 1.
    pub fn share(&self) -> f64 {
        1.0 - self.missed().count() as f64 / self.rules.len().max(1) as f64
    }

    fn missed(&self) -> impl Iterator<Item = (&(String, u32), &String)> {
        self.rules
            .iter()
            .filter(|(at, _)| !self.reached.contains(at))
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.missed().try_for_each(|((path, line), text)| {
            writeln!(f, "{path}:{line}: not reached: {text}")
        })?;
        let total = self.rules.len();
        writeln!(
            f,
            "{} of {total} rules reached ({:.1}%)",
            total - self.missed().count(),
            100.0 * self.share()
        )
    }
}
