//! Legalizes one small function for each opcode at each type, and validates what comes out.
//!
//! Subtargets that give a sample the same output are validated once.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Finding, FindingKind};
use crate::inspect::cases::{Case, cases, is_target_specific, opcodes};
use crate::inspect::outcome::Outcome;
use crate::inspect::space::Space;
use crate::inspect::subtargets::Variant;
use crate::inspect::{sample, wording};
use crate::legalize::{Cause, Refusal, Step, Workspace};
use crate::mir::Opcode;
use crate::pipeline::Pipeline;
use crate::rules::{Action, RuleId};
use crate::semantics::{Validator, Verdict};
use crate::text::{Style, print_function};

const TRIALS: u32 = 16;

#[derive(Default)]
struct Tally {
    /// One for each kind and culprit, with how many more cases show it.
    findings: HashMap<(FindingKind, Option<RuleId>, Opcode), (Finding, usize)>,
    cases: usize,
    refused: usize,
    tested: usize,
    unknown: usize,
}

/// The first `cpus` of `variants` get the whole treatment; any other only where its tables answer in a new way.
pub(super) fn check(
    pipeline: &Pipeline,
    space: &Space,
    variants: &[Variant],
    cpus: usize,
) -> (Vec<Finding>, String) {
    let rules = pipeline.rules();
    let of_opcode = |opcode: Opcode| {
        let mentions = rules.mentions(rules.table(opcode));
        let mut seen = HashSet::new();
        let is_new = |(index, it): &(usize, &Variant)| {
            seen.insert(it.subtarget.features().intersection(mentions.features)) || *index < cpus
        };
        let variants: Vec<&Variant> = variants
            .iter()
            .enumerate()
            .filter(is_new)
            .map(|(_, variant)| variant)
            .collect();
        let mut checker = Checker {
            pipeline,
            workspaces: Vec::new(),
            tally: Tally::default(),
        };
        checker
            .workspaces
            .resize_with(variants.len(), Workspace::tracing);
        cases(rules, opcode, &space.and(&mentions.types))
            .iter()
            .for_each(|case| checker.case(case, &variants, cpus));
        checker.tally
    };
    let opcodes: Vec<Opcode> = opcodes()
        .filter(|&opcode| !is_target_specific(opcode))
        .collect();
    let tallies: Vec<Tally> = opcodes
        .into_par_iter()
        .with_max_len(1)
        .map(of_opcode)
        .collect();
    let sum = |field: fn(&Tally) -> usize| tallies.iter().map(field).sum::<usize>();
    let summary = format!(
        "lowerings: {} cases; {} distinct outputs tested on {TRIALS} inputs each; {} with no defined result; {} cases refused with a reason",
        sum(|it| it.cases),
        sum(|it| it.tested),
        sum(|it| it.unknown),
        sum(|it| it.refused),
    );
    let mut merged: HashMap<_, (Finding, usize)> = HashMap::new();
    for (key, (finding, more)) in tallies.into_iter().flat_map(|tally| tally.findings) {
        merged
            .entry(key)
            .and_modify(|known| known.1 += more + 1)
            .or_insert((finding, more));
    }
    let finish = |(mut finding, more): (Finding, usize)| {
        finding.notes.extend(
            (more > 0).then(|| format!("and {} like it", wording::count(more, "more case"))),
        );
        finding
    };
    (merged.into_values().map(finish).collect(), summary)
}

struct Checker<'a> {
    pipeline: &'a Pipeline,
    /// One for each variant, as each remembers its decisions.
    workspaces: Vec<Workspace>,
    tally: Tally,
}

impl Checker<'_> {
    fn case(&mut self, case: &Case, variants: &[&Variant], cpus: usize) {
        let pipeline = self.pipeline;
        let rules = self.pipeline.rules();
        let mut answers = HashSet::new();
        let matters = |&(index, variant): &(usize, &&Variant)| {
            let outcome = Outcome::of(rules, &variant.subtarget, case);
            let is_lowered = outcome
                .decision()
                .is_none_or(|decision| !matches!(decision.action, Action::Legal | Action::Refuse));
            answers.insert(outcome) || index < cpus && is_lowered
        };
        let variants: Vec<(usize, &&Variant)> =
            variants.iter().enumerate().filter(matters).collect();
        self.tally.cases += 1;
        let mut is_refused = false;
        for extras in sample::variations(case) {
            let Ok(file) = pipeline.parse(&sample::function(case, &extras, rules.word())) else {
                continue;
            };
            let mut outputs = HashSet::new();
            for &(index, variant) in &variants {
                let before = &file.functions[0];
                let workspace = &mut self.workspaces[index];
                let mut after = before.clone();
                let outcome = pipeline.legalizer().legalize(
                    workspace,
                    &variant.subtarget,
                    &file.module,
                    &mut after,
                );
                let steps = workspace.trace.as_deref().unwrap_or_default();
                let witness = || {
                    format!(
                        "`{}` with {}",
                        [wording::operation(case.opcode.name(), &case.query)]
                            .iter()
                            .chain(&extras)
                            .cloned()
                            .collect::<Vec<_>>()
                            .join(" "),
                        variant.flags()
                    )
                };
                if let Err(refusal) = outcome {
                    is_refused = true;
                    self.tally.refusal(pipeline, refusal, steps, witness);
                    continue;
                }
                // The same decisions make the same code, but for what an action asks of the subtarget itself.
                let decisions: Vec<_> = steps
                    .iter()
                    .map(|step| (step.query, step.decision.map(|decision| decision.action)))
                    .collect();
                if !outputs.insert((decisions, after.insts.len())) {
                    continue;
                }
                let verdict = after.verify().map_or_else(
                    |error| Verdict::Differs(format!("the output does not verify: {error}")),
                    |()| {
                        Validator::new(pipeline.semantics())
                            .with_trials(TRIALS)
                            .with_seed(self.tally.tested as u64)
                            .check(&file.module, before, &after)
                    },
                );
                match verdict {
                    Verdict::Differs(details) => {
                        let rule = rules
                            .decide(&variant.subtarget, &case.query)
                            .map(|decision| decision.rule);
                        let mut finding = Finding::new(
                            FindingKind::Wrong,
                            rule.map(|rule| rules.location(rule)),
                            format!("the meaning of {} changes", witness()),
                        );
                        finding.notes.extend([
                            details,
                            print_function(before, Style::Simplified)
                                .split_once("body:")
                                .map_or("", |it| it.1)
                                .trim_matches([' ', '|', '\n', '.'])
                                .to_owned(),
                        ]);
                        self.tally.note(rule, case.opcode, finding);
                    }
                    Verdict::Unknown(_) => self.tally.unknown += 1,
                    _ => self.tally.tested += 1,
                }
            }
        }
        self.tally.refused += usize::from(is_refused);
    }
}

impl Tally {
    fn note(&mut self, rule: Option<RuleId>, opcode: Opcode, finding: Finding) {
        self.findings
            .entry((finding.kind, rule, opcode))
            .and_modify(|known| known.1 += 1)
            .or_insert((finding, 0));
    }

    fn refusal(
        &mut self,
        pipeline: &Pipeline,
        refusal: Refusal,
        steps: &[Step],
        witness: impl Fn() -> String,
    ) {
        let (kind, message) = match refusal.cause {
            Cause::Stated => return,
            Cause::NoRule => (FindingKind::Gap, "no rule leads to legal code for"),
            Cause::Loop => (FindingKind::Cycle, "the rules loop for"),
            Cause::Inapplicable => (
                FindingKind::Inapplicable,
                "an action cannot be carried out for",
            ),
        };
        let Some(last) = steps
            .iter()
            .rfind(|step| !step.folded && step.decision.is_none_or(|it| it.action != Action::Legal))
            .or(steps.last())
        else {
            return;
        };
        let rule = last.decision.map(|decision| decision.rule);
        let mut finding = Finding::new(
            kind,
            rule.map(|rule| pipeline.rules().location(rule)),
            format!("{message} {}", witness()),
        );
        finding.notes = refusal.notes;
        self.note(rule, last.opcode, finding);
    }
}
