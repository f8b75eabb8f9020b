//! A run of the passes in which each is validated, and the search for the rule behind a difference.

use itertools::Itertools;

use super::passes::Work;
use super::schedule;
use super::{Error, Firing, PassRun, Pipeline, Watcher, Worker};
use crate::mir::{Function, Module};
use crate::semantics::{Audit, Conclusion, Culprit, Promise, Validator, Verdict};

/// How many of the tables' rules are named for one difference.
const MAX_NAMED_RULES: usize = 6;

/// Shows each pass to an audit, and to another watcher.
struct Auditor<'a, 'w> {
    audit: Audit<'a>,
    pipeline: &'a Pipeline,
    other: &'w mut dyn Watcher,
}

impl Watcher for Auditor<'_, '_> {
    fn allows(&mut self, pass: PassRun) -> bool {
        self.other.allows(pass)
    }

    fn after(&mut self, pass: PassRun, function: &Function) {
        self.other.after(pass, function);
        let step = schedule::steps(&self.pipeline.stages).nth(pass.place);
        let promise = match step.map(|step| step.pass.work) {
            Some(Work::Combine | Work::Peepholes) => Promise::Values,
            Some(Work::Reroute(_)) => Promise::Bodies,
            Some(Work::Jump(_)) => Promise::AllButLastCalls,
            Some(Work::Flatten(_)) => Promise::Computations,
            _ => Promise::Numbers,
        };
        self.audit.check_pass(pass.path, promise, function);
    }
}

impl<'p> Worker<'p> {
    /// As [`run_watched`](Self::run_watched), and says whether the passes kept the meaning of `function`. The details
    /// of a difference end with the rule that made it, and that rule's place.
    #[doc(hidden)]
    pub fn run_validated(
        &mut self,
        validator: &Validator,
        module: &Module,
        function: &mut Function,
        watcher: &mut dyn Watcher,
    ) -> Result<Conclusion, Error> {
        let input = function.clone();
        self.record_firings();
        let mut conclusion = self.audit(validator, module, function, watcher)?;
        if let Verdict::Differs(details) = &mut conclusion.report.verdict
            && let Some(culprit) = &conclusion.culprit
        {
            let differs_after = |rewrites| {
                let mut worker = self.pipeline.worker();
                worker.set_limit(Some(rewrites));
                let unwatched = &mut |_, _: &Function| {};
                let outcome = worker.audit(validator, module, &mut input.clone(), unwatched);
                outcome.is_ok_and(|conclusion| conclusion.culprit.is_some())
            };
            details.push_str(&self.blame(culprit, differs_after));
        }
        Ok(conclusion)
    }

    fn audit(
        &mut self,
        validator: &Validator,
        module: &Module,
        function: &mut Function,
        other: &mut dyn Watcher,
    ) -> Result<Conclusion, Error> {
        let subtarget = self.subtarget(module, function)?.clone();
        let validator = validator.clone().with_subtarget(&subtarget);
        let mut auditor = Auditor {
            audit: Audit::new(validator, module, function),
            pipeline: self.pipeline,
            other,
        };
        self.run_watched(module, function, &mut auditor)?;
        Ok(auditor.audit.finish())
    }

    /// A line for each rule that may be at fault. `differs_after` runs the passes with so many optional rewrites.
    fn blame(&self, culprit: &Culprit, differs_after: impl Fn(u64) -> bool) -> String {
        let distance = |firing: &Firing| {
            let mut suspects = culprit.suspects.iter();
            suspects.position(|&suspect| Some(suspect) == firing.origin())
        };
        let in_pass = self.firings().filter(|it| it.pass() == culprit.pass);
        let mut firings: Vec<Firing> = in_pass.collect();
        if firings.iter().any(|firing| distance(firing).is_some()) {
            firings.retain(|firing| distance(firing).is_some());
        }
        let numbered = |firing: Firing<'p>| Some((firing.number()?, firing));
        let rewrites: Vec<(u64, Firing)> = firings.iter().copied().filter_map(numbered).collect();
        if let Some((last, earlier)) = rewrites.split_last() {
            // The numbers run on from function to function.
            let first = self.firings().find_map(|it| it.number()).unwrap_or(1);
            let is_one_rule = earlier.iter().all(|it| it.1.name() == last.1.name());
            let is_harmless = |it: &(u64, Firing)| is_one_rule || !differs_after(it.0 - first + 1);
            return format!("\nby {}", rewrites[earlier.partition_point(is_harmless)].1);
        }
        firings.retain(|firing| !firing.name().starts_with("legal"));
        firings.sort_by_key(distance);
        if firings.is_empty() {
            return format!("\nby the pass {}", culprit.pass);
        }
        let lines = firings.iter().map(|firing| format!("\nby {firing}"));
        lines.unique().take(MAX_NAMED_RULES).collect()
    }
}
