//! Finds the one rule behind many faulty cases.
//!
//! A bad rule breaks each case that passes through it, and where the legalizer then stops, or which opcode it began
//! with, says little. So a fault is put down to the first of these that there is:
//!
//! 1. A rule, or the lack of one, that fails in this way by itself, with no other suspect involved.
//! 2. The rule whose removal cures the most cases. The rules are loaded again without it, to see.
//! 3. The rule nearest to where things went wrong.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use super::{Finding, FindingKind};
use crate::inspect::cases::Case;
use crate::inspect::decisions::is_open;
use crate::inspect::sample::legalize;
use crate::inspect::subtargets::Variant;
use crate::legalize::{Step, Workspace};
use crate::mir::Opcode;
use crate::pipeline::Pipeline;
use crate::rules::{RuleFile, RuleId};

/// How many faults are tried again without each of their rules. More would say nothing new.
const MAX_RETRIED: usize = 200;

/// A way of going wrong.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Trail {
    kind: FindingKind,
    /// The rules that had a part in it, each once, from the case's own on.
    rules: Vec<RuleId>,
    /// The opcode at which the legalizer stopped, or that of the case.
    opcode: Opcode,
    /// The rule that was in hand then: for a cycle, the first that it comes back to.
    nearest: Option<RuleId>,
}

/// The first case on a trail.
pub(super) struct Fault {
    /// The case and its subtarget, in words.
    pub witness: String,
    pub sample: String,
    pub variant: Variant,
    pub notes: Vec<String>,
    /// How many cases took the trail.
    pub cases: usize,
}

impl Trail {
    /// The chain of decisions that ends with the last one left open.
    pub fn of_refusal(kind: FindingKind, case: &Case, steps: &[Step]) -> Trail {
        let end = steps.iter().rposition(is_open).map_or(0, |last| last + 1);
        let mut chain: Vec<&Step> = Vec::new();
        for step in steps[..end].iter().rev() {
            if chain.last().is_none_or(|inner| step.depth < inner.depth) {
                chain.push(step);
            }
        }
        chain.reverse();
        let decided = chain.iter().filter_map(|step| Some(step.decision?.rule));
        let all: Vec<RuleId> = decided.collect();
        let comes_back = |&at: &usize| all[at + 1..].contains(&all[at]);
        let nearest = match kind {
            FindingKind::Cycle => (0..all.len()).find(comes_back).map(|at| all[at]),
            _ => all.last().copied(),
        };
        Trail {
            kind,
            opcode: chain.last().map_or(case.opcode, |step| step.opcode),
            rules: all.into_iter().unique().collect(),
            nearest,
        }
    }

    /// Any decision may be the wrong one, but for `legal`.
    pub fn of_wrong_code(case: &Case, steps: &[Step]) -> Trail {
        let own = steps.iter().filter(|step| step.query == case.query);
        let open = own.chain(steps).filter(|step| is_open(step));
        let decided = open.filter_map(|step| Some(step.decision?.rule));
        let rules: Vec<RuleId> = decided.unique().collect();
        Trail {
            kind: FindingKind::Wrong,
            opcode: case.opcode,
            nearest: rules.first().copied(),
            rules,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    Rule(RuleId),
    /// The lack of a rule for this opcode.
    Missing(Opcode),
}

/// One finding for each kind and culprit, those with the most cases first.
pub(super) fn findings(pipeline: &Pipeline, faults: BTreeMap<Trail, Fault>) -> Vec<Finding> {
    let cured = cases_cured_by_removal(pipeline, &faults);
    let lone = lone_failures(&faults);
    let mut groups: BTreeMap<(FindingKind, Culprit), Vec<(Trail, Fault)>> = BTreeMap::new();
    for (trail, fault) in faults {
        let key = (trail.kind, culprit(&trail, &lone, &cured));
        groups.entry(key).or_default().push((trail, fault));
    }
    let mut counted: Vec<(usize, Finding)> = groups
        .into_iter()
        .filter_map(|((_, culprit), group)| finding(pipeline, culprit, group))
        .collect();
    counted.sort_by_key(|(cases, _)| Reverse(*cases));
    counted.into_iter().map(|(_, finding)| finding).collect()
}

fn culprit(
    trail: &Trail,
    lone: &BTreeSet<(FindingKind, Culprit)>,
    cured: &HashMap<RuleId, usize>,
) -> Culprit {
    let missing = Culprit::Missing(trail.opcode);
    let mut suspects: Vec<Culprit> = match trail.kind {
        FindingKind::Gap => vec![missing],
        FindingKind::Inapplicable => trail.nearest.map(Culprit::Rule).into_iter().collect(),
        _ => trail.rules.iter().copied().map(Culprit::Rule).collect(),
    };
    suspects.retain(|&suspect| lone.contains(&(trail.kind, suspect)));
    if let Some(&first) = suspects.first() {
        return first;
    }
    let cures = trail.rules.iter().filter(|rule| cured.contains_key(*rule));
    let best_cure = cures.min_by_key(|rule| Reverse(cured[*rule])).copied();
    best_cure.or(trail.nearest).map_or(missing, Culprit::Rule)
}

/// The culprits that need no other to fail.
fn lone_failures(faults: &BTreeMap<Trail, Fault>) -> BTreeSet<(FindingKind, Culprit)> {
    let wrong = faults.keys().filter(|it| it.kind == FindingKind::Wrong);
    let gives_wrong_code: HashSet<RuleId> = wrong.filter_map(|it| it.nearest).collect();
    let mut lone = BTreeSet::new();
    for trail in faults.keys() {
        let culprit = match (trail.kind, &trail.rules[..]) {
            (FindingKind::Gap, []) => Culprit::Missing(trail.opcode),
            (FindingKind::Inapplicable, &[only]) => Culprit::Rule(only),
            (FindingKind::Wrong, [own, others @ ..])
                if !others.iter().any(|rule| gives_wrong_code.contains(rule)) =>
            {
                Culprit::Rule(*own)
            }
            _ => continue,
        };
        lone.insert((trail.kind, culprit));
    }
    lone
}

/// For each rule whose removal lets some refused sample through: how many cases those samples stand for.
fn cases_cured_by_removal(
    pipeline: &Pipeline,
    faults: &BTreeMap<Trail, Fault>,
) -> HashMap<RuleId, usize> {
    let mut refusals: Vec<(&Trail, &Fault)> = faults.iter().collect();
    refusals.retain(|(trail, _)| trail.kind != FindingKind::Wrong && !trail.rules.is_empty());
    // A young target has hundreds of gaps, which must not crowd out its cycles.
    refusals.sort_by_key(|(trail, _)| (trail.kind != FindingKind::Cycle, trail.rules.len()));
    let mut reloaded = HashMap::new();
    let mut cured = HashMap::new();
    for (trail, fault) in refusals.into_iter().take(MAX_RETRIED) {
        for &rule in &trail.rules {
            let without = reloaded
                .entry(rule)
                .or_insert_with(|| without_rule(pipeline, rule));
            if without.as_ref().and_then(|it| legalizes(it, fault)) == Some(true) {
                *cured.entry(rule).or_default() += fault.cases;
            }
        }
    }
    cured
}

fn without_rule(pipeline: &Pipeline, rule: RuleId) -> Option<Pipeline> {
    let span = pipeline.rules().span(rule);
    let mut files = pipeline.rules().files().to_vec();
    let file = &mut files[span.file as usize];
    let mut text = file.text().to_owned();
    text.replace_range(span.start as usize..span.end as usize, "");
    *file = RuleFile::new(file.path().to_owned(), text);
    let backend = pipeline.backend().clone().with_rules(files);
    let subtarget = pipeline.subtarget();
    Pipeline::new(&backend, subtarget.triple(), subtarget.cpu(), "").ok()
}

fn legalizes(pipeline: &Pipeline, fault: &Fault) -> Option<bool> {
    let Variant { subtarget, attrs } = fault.variant.clone();
    let subtarget = pipeline
        .rules()
        .subtarget(subtarget.triple(), subtarget.cpu(), &attrs)
        .ok()?;
    let (_, outcome) = legalize(
        pipeline,
        &subtarget,
        &mut Workspace::default(),
        &fault.sample,
    )?;
    Some(outcome.is_ok())
}

/// With its number of cases. Its witness is the case that is nearest to the culprit.
fn finding(
    pipeline: &Pipeline,
    culprit: Culprit,
    group: Vec<(Trail, Fault)>,
) -> Option<(usize, Finding)> {
    let rule = match culprit {
        Culprit::Rule(rule) => Some(rule),
        Culprit::Missing(_) => None,
    };
    let distance = |trail: &Trail| {
        let depth = trail.rules.iter().position(|&it| Some(it) == rule);
        (depth, trail.rules.len())
    };
    let cases = group.iter().map(|(_, fault)| fault.cases).sum();
    let (trail, fault) = group.into_iter().min_by_key(|(trail, _)| distance(trail))?;
    let witness = fault.witness;
    let message = match trail.kind {
        FindingKind::Gap => format!("no rule leads to legal code for {witness}"),
        FindingKind::Cycle => format!("the rules loop for {witness}"),
        FindingKind::Inapplicable => format!("an action cannot be carried out for {witness}"),
        _ => format!("the meaning of {witness} changes"),
    };
    let location = rule.map(|rule| pipeline.rules().location(rule));
    let mut finding = Finding::new(trail.kind, location, message);
    finding.notes = fault.notes;
    Some((cases, finding.counting(cases)))
}
