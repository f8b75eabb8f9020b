//! Which rules a set of tests reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::inspect::cases::subjects;
use crate::pipeline::{Agent, Firing, Pipeline};
use crate::rules::Location;
use crate::rules::rewrite::Rewrites;
use crate::text::File;

/// Displays the rules that nothing reached, and the share of those that something did.
#[derive(Default)]
pub struct Coverage {
    /// Each rule's text. Targets that share a file share its rules.
    rules: BTreeMap<Place, String>,
    /// The places of the combiners' rules, by name, which is how a run reports them.
    rewrites: BTreeMap<String, Vec<Place>>,
    reached: BTreeSet<Place>,
    targets: BTreeSet<String>,
}

/// A path and a line.
type Place = (String, u32);

fn place(location: Location) -> Place {
    (location.path.to_owned(), location.line)
}

impl Coverage {
    /// Counts the rules that `pipeline`'s target can use among those that should be reached.
    pub fn expect(&mut self, pipeline: &Pipeline) {
        let rules = pipeline.rules();
        if !self.targets.insert(rules.target().to_owned()) {
            return;
        }
        for subject in subjects(rules) {
            for (rule, _) in rules.flattened(subject.table) {
                let at = place(rules.location(rule));
                self.rules.insert(at, rules.rule_text(rule));
            }
        }
        for rule in rules.banks().iter().flat_map(|banks| banks.rules.keys()) {
            let at = place(rules.bank_location(rule));
            self.rules.insert(at, rules.bank_text(rule));
        }
        let Ok(rewrites) = Rewrites::parse(rules) else {
            return;
        };
        for rule in rewrites.rules() {
            let at = place(rule.span.location(rules.files()));
            self.rules.insert(at.clone(), format!("rule {}", rule.name));
            self.rewrites.entry(rule.name.clone()).or_default().push(at);
        }
    }

    /// Runs `pipeline` on each function of `file`, and notes the rules that decide something.
    pub fn add(&mut self, pipeline: &Pipeline, file: &File) {
        let mut worker = pipeline.worker();
        worker.record_firings();
        let mut fired = BTreeSet::new();
        let mut decided = BTreeSet::new();
        let mut of_banks = BTreeSet::new();
        for mut function in file.functions.iter().cloned() {
            worker.workspace.trace = Some(Vec::new());
            // A `refuse` rule is reached too.
            _ = worker.run(&file.module, &mut function);
            let steps = worker.workspace.trace.iter().flatten();
            decided.extend(steps.filter_map(|step| Some(step.decision?.rule)));
            of_banks.extend(worker.banking.trace.iter().flatten().map(|it| it.rule));
            let is_rewrite = |it: &Firing| matches!(it.entry.agent, Agent::Rewrite(_));
            fired.extend(worker.firings().filter(is_rewrite).map(|it| it.name()));
        }
        let rules = pipeline.rules();
        let decided = decided.into_iter().map(|rule| rules.location(rule));
        let of_banks = of_banks.into_iter().map(|rule| rules.bank_location(rule));
        self.reached.extend(decided.chain(of_banks).map(place));
        for name in fired {
            let places = self.rewrites.get(&*name).into_iter().flatten();
            self.reached.extend(places.cloned());
        }
    }

    /// From 0 to 1.
    pub fn share(&self) -> f64 {
        1.0 - self.missed().count() as f64 / self.rules.len().max(1) as f64
    }

    fn missed(&self) -> impl Iterator<Item = (&Place, &String)> {
        let rules = self.rules.iter();
        rules.filter(|(place, _)| !self.reached.contains(place))
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for ((path, line), text) in self.missed() {
            writeln!(f, "{path}:{line}: not reached: {text}")?;
        }
        let total = self.rules.len();
        let reached = total - self.missed().count();
        let percent = 100.0 * self.share();
        writeln!(f, "{reached} of {total} rules reached ({percent:.1}%)")
    }
}
