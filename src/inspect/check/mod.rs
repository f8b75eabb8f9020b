//! Finds what is wrong with a target's rules before a user does: gaps, cycles, dead rules, and wrong lowerings.

mod coverage;
mod dead_rules;
mod rewrites;
mod samples;

use std::fmt;

pub use coverage::Coverage;

use super::space::Space;
use super::{subtargets, wording};
use crate::pipeline::{Error, Pipeline};
use crate::rules::Location;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[non_exhaustive]
pub enum FindingKind {
    /// An operation that no rule matches.
    Gap,
    Cycle,
    /// A rule asks for something that its action cannot do.
    Inapplicable,
    /// The validator found a difference.
    Wrong,
    /// The validator could not judge a rewrite rule.
    Unchecked,
    Shadowed,
    NeverMatches,
    Unused,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[non_exhaustive]
pub struct Finding {
    pub kind: FindingKind,
    /// `FILE.rules:LINE`
    pub location: Option<String>,
    pub message: String,
    pub notes: Vec<String>,
}

/// Displays the findings, and then what was covered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    pub findings: Vec<Finding>,
    pub covered: Vec<String>,
}

/// Checks the rules of `pipeline` for all of its target's subtargets.
pub fn check(pipeline: &Pipeline) -> Result<Report, Error> {
    let rules = pipeline.rules();
    let space = Space::thorough(rules);
    let plain = subtargets::cpus(rules, &subtargets::triples(rules), "");
    let cpus = plain.len();
    let variants = subtargets::with_switches(rules, plain);
    let (mut findings, lowerings) = samples::check(pipeline, &space, &variants, cpus);
    let (more, rewrites) = rewrites::check(pipeline)?;
    findings.extend(
        more.into_iter()
            .chain(dead_rules::find(rules, &space, &variants)),
    );
    findings.sort();
    let covered = vec![
        format!("{}: {}", rules.target(), wording::count(rules.rule_count(), "rule")),
        format!(
            "subtargets: {cpus} distinct CPUs and systems; {} more with one feature switched, for the tables alone",
            variants.len() - cpus
        ),
        format!("types: {}; and those that each opcode's rules name", space.describe()),
        lowerings,
        rewrites,
        format!(
            "dead rules: those types, then {} random queries for each rule not yet reached",
            dead_rules::TRIES_PER_RULE
        ),
        "not covered: intrinsics, and opcodes whose types an ABI fixes, are checked only for dead rules".to_owned(),
    ];
    Ok(Report { findings, covered })
}

impl Finding {
    fn new(kind: FindingKind, location: Option<Location>, message: String) -> Finding {
        Finding {
            kind,
            location: location.map(|at| at.to_string()),
            message,
            notes: Vec::new(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.location
            .iter()
            .try_for_each(|at| write!(f, "{at}: "))?;
        writeln!(
            f,
            "{}: {}",
            format!("{:?}", self.kind)
                .replace("rM", "r M")
                .to_lowercase(),
            self.message
        )?;
        self.notes
            .iter()
            .flat_map(|note| note.lines())
            .try_for_each(|line| writeln!(f, "  {line}"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.findings
            .iter()
            .try_for_each(|finding| write!(f, "{finding}"))?;
        self.covered
            .iter()
            .enumerate()
            .try_for_each(|(index, line)| {
                writeln!(f, "{}{line}", if index == 0 { "" } else { "  " })
            })?;
        writeln!(f, "  {}", wording::count(self.findings.len(), "finding"))
    }
}
