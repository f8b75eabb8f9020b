//! What `-time-passes` and `-stats` gather and print.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use crate::legalize::Step;
use crate::pipeline::{Agent, Firing};

#[derive(Default)]
pub(super) struct Report {
    pub reading: Duration,
    pub all_passes: Duration,
    /// In the order of the pipeline.
    pub passes: Vec<Duration>,
    pub printing: Duration,
    /// By pass and description.
    counts: BTreeMap<(&'static str, String), u64>,
}

impl Report {
    pub fn add(&mut self, other: Report) {
        self.reading += other.reading;
        self.all_passes += other.all_passes;
        self.printing += other.printing;
        self.passes
            .resize(self.passes.len().max(other.passes.len()), Duration::ZERO);
        for (sum, time) in self.passes.iter_mut().zip(other.passes) {
            *sum += time;
        }
        for ((pass, what), count) in other.counts {
            self.count(pass, what, count);
        }
    }

    pub fn count_function(&mut self, fate: &str) {
        self.count("legalizer", format!("functions {fate}"), 1);
    }

    pub fn count_steps(&mut self, steps: &[Step]) {
        for step in steps {
            let what = match step.decision {
                Some(decision) => format!("decisions: {}", decision.action.keyword()),
                None if step.folded => "operations folded into views or simplified".to_owned(),
                None => "operations with no rule".to_owned(),
            };
            self.count("legalizer", what, 1);
        }
    }

    pub fn count_rewrites<'p>(&mut self, firings: impl Iterator<Item = Firing<'p>>) {
        for firing in firings {
            let pass = match firing.entry.agent {
                Agent::Rewrite(_) => "combiner",
                Agent::Bank(_) => "banks",
                _ => continue,
            };
            self.count(pass, format!("rewrites by {}", firing.name()), 1);
        }
    }

    fn count(&mut self, pass: &'static str, what: String, count: u64) {
        *self.counts.entry((pass, what)).or_default() += count;
    }

    pub fn statistics(&self) -> String {
        let mut text = String::from("Statistics\n");
        for ((pass, what), count) in &self.counts {
            _ = writeln!(text, "{count:>9} {pass:<9} - {what}");
        }
        text
    }

    pub fn times<'a>(&self, pass_names: impl Iterator<Item = &'a str>, wall: Duration) -> String {
        let mut text = String::new();
        let mut row = |name: &str, time: Duration| {
            _ = writeln!(text, "{:.6}  {name}", time.as_secs_f64());
        };
        row("Read", self.reading);
        // Scripts look for the row that llc has.
        row("Legalizer", self.all_passes);
        for (name, &time) in pass_names.zip(&self.passes) {
            row(&format!("  {name}"), time);
        }
        row("Print", self.printing);
        row("Wall", wall);
        text
    }
}
