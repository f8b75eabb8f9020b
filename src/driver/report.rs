//! What `-time-passes` and `-stats` gather and print.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use crate::legalize::Step;

#[derive(Default)]
pub(super) struct Report {
    pub reading: Duration,
    pub passes: Vec<Duration>,
    pub printing: Duration,
    /// By pass and description.
    counts: BTreeMap<(&'static str, String), u64>,
}

impl Report {
    pub fn add(&mut self, other: Report) {
        self.reading += other.reading;
        self.printing += other.printing;
        self.passes
            .resize(self.passes.len().max(other.passes.len()), Duration::ZERO);
        self.passes
            .iter_mut()
            .zip(other.passes)
            .for_each(|(sum, time)| *sum += time);
        other
            .counts
            .into_iter()
            .for_each(|(key, count)| *self.counts.entry(key).or_default() += count);
    }

    pub fn count_steps(&mut self, steps: &[Step], is_refused: bool) {
        let mut count = |what: String| *self.counts.entry(("legalizer", what)).or_default() += 1;
        count(format!(
            "functions {}",
            if is_refused { "refused" } else { "legalized" }
        ));
        for step in steps {
            count(match step.decision {
                Some(decision) => format!("decisions: {}", decision.action.keyword()),
                None if step.folded => "operations folded into views or simplified".to_owned(),
                None => "operations with no rule".to_owned(),
            });
        }
    }

    pub fn count_rewrites(&mut self, fired: impl Iterator<Item = (String, u64)>) {
        fired.for_each(|(rule, count)| {
            *self
                .counts
                .entry(("combiner", format!("rewrites by {rule}")))
                .or_default() += count
        });
    }

    pub fn statistics(&self) -> String {
        let mut text = String::from("Statistics\n");
        self.counts
            .iter()
            .for_each(|((pass, what), count)| _ = writeln!(text, "{count:>9} {pass:<9} - {what}"));
        text
    }

    pub fn times<'a>(&self, pass_names: impl Iterator<Item = &'a str>, wall: Duration) -> String {
        let passes = pass_names
            .map(|name| {
                if name == "legalizer" {
                    "Legalizer"
                } else {
                    name
                }
            })
            .zip(self.passes.iter().copied());
        let rows = [("Read", self.reading)]
            .into_iter()
            .chain(passes)
            .chain([("Print", self.printing), ("Wall", wall)]);
        rows.map(|(name, time)| format!("{:.6}  {name}\n", time.as_secs_f64()))
            .collect()
    }
}
