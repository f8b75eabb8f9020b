//! Finds `legal` rules that say more than LLVM does, which nothing inside gmir can see.
//!
//! Each instruction that the rules keep is put between loads and stores, which gmir makes legal. llc's legalizer must
//! keep the instruction too, and its selector must then get through the function. Where llc fails on one of the other
//! instructions, that says nothing of the rule, and is only counted.

use std::collections::BTreeMap;
use std::path::Path;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::finding::Grouped;
use super::llc::{Llc, Reply};
use super::{Finding, FindingKind};
use crate::inspect::cases::{Case, all_cases, sampled_opcodes};
use crate::inspect::sample::{self, Ports};
use crate::inspect::space::Space;
use crate::inspect::subtargets::{Family, Variant, distinct_cpus};
use crate::inspect::{variations, wording};
use crate::legalize::{Workspace, may_dissolve};
use crate::mir::{Opcode, Ty};
use crate::pipeline::{Error, Pipeline};
use crate::rules::{Action, Query, RuleId};
use crate::text::{Style, parse, print_function};

const LEGALIZE: [&str; 1] = ["-run-pass=legalizer"];
const SELECT: [&str; 4] = [
    "-O2",
    "-global-isel",
    "-start-after=legalizer",
    "-stop-after=instruction-select",
];

/// A legalized sample that still has the instruction of its case.
struct Kept {
    case: Case,
    rule: RuleId,
    /// The case in words.
    operation: String,
    text: String,
    /// The opcodes of its other instructions.
    surroundings: HashSet<Opcode>,
}

enum Answer {
    Agrees,
    /// llc failed on something else.
    Inconclusive,
    Disagrees(FindingKind, String),
}

pub(super) fn check(
    pipeline: &Pipeline,
    families: &[Family],
    program: &Path,
) -> Result<(Vec<Finding>, String), Error> {
    // Each CPU is tried on one system only, as one run takes seconds.
    let variants: Vec<&Variant> = families
        .iter()
        .flat_map(|it| distinct_cpus(&it.cpus))
        .collect();
    let results: Vec<_> = variants
        .par_iter()
        .with_max_len(1)
        .map(|variant| ask(pipeline, variant, program))
        .collect();

    let mut groups = Grouped(BTreeMap::new());
    let mut asked = 0;
    let mut inconclusive = 0;
    for (variant, result) in variants.iter().zip(results) {
        let flags = variant.flags().join(" ");
        let answers = result?;
        asked += answers.len();
        for (kept, answer) in answers {
            let (kind, reason) = match answer {
                Answer::Agrees => continue,
                Answer::Inconclusive => {
                    inconclusive += 1;
                    continue;
                }
                Answer::Disagrees(kind, reason) => (kind, reason),
            };
            groups.add((kind, kept.rule, kept.case.opcode), reason, || {
                let verb = match kind {
                    FindingKind::TooPermissive => "does not take as legal",
                    _ => "cannot select",
                };
                let message = format!("llc {verb} `{}` with {flags}", kept.operation);
                Finding::new(kind, Some(pipeline.rules().location(kept.rule)), message)
            });
        }
    }
    let summary = format!(
        "llc: asked about {asked} legal instructions on {}; it failed on what surrounds {inconclusive} of them",
        wording::count(variants.len(), "CPU")
    );
    Ok((groups.into_findings().collect(), summary))
}

fn ask(
    pipeline: &Pipeline,
    variant: &Variant,
    program: &Path,
) -> Result<Vec<(Kept, Answer)>, Error> {
    let run = |passes: &[&str], samples: &[Kept]| {
        let documents: Vec<&str> = samples.iter().map(|kept| kept.text.as_str()).collect();
        Llc {
            program,
            variant,
            passes,
        }
        .run(&documents)
    };
    let samples = kept_samples(pipeline, variant);
    let mut answers = Vec::new();
    let mut legal = Vec::new();
    for (reply, kept) in run(&LEGALIZE, &samples)?.into_iter().zip(samples) {
        let answer = match reply {
            Reply::Done(document) => judge_output(pipeline, variant, &kept, &document),
            Reply::Failed(remark) => judge_remark(FindingKind::TooPermissive, &kept, remark),
            Reply::Stopped(reason) => Answer::Disagrees(FindingKind::TooPermissive, reason),
        };
        match answer {
            Answer::Agrees => legal.push(kept),
            _ => answers.push((kept, answer)),
        }
    }
    for (reply, kept) in run(&SELECT, &legal)?.into_iter().zip(legal) {
        let answer = match reply {
            Reply::Done(_) => Answer::Agrees,
            Reply::Failed(remark) => judge_remark(FindingKind::Unselectable, &kept, remark),
            Reply::Stopped(reason) => Answer::Disagrees(FindingKind::Unselectable, reason),
        };
        answers.push((kept, answer));
    }
    Ok(answers)
}

/// `document` is what llc's legalizer made of the sample.
fn judge_output(pipeline: &Pipeline, variant: &Variant, kept: &Kept, document: &str) -> Answer {
    let file = parse(document, &variant.subtarget).ok();
    let Some(function) = file.as_ref().and_then(|file| file.functions.first()) else {
        return Answer::Inconclusive;
    };
    // LLVM also folds away what only moves bits, legal or not, and has no rules for hints.
    let is_hint = matches!(kept.case.opcode, Opcode::AssertSext | Opcode::AssertZext);
    if is_hint || may_dissolve(kept.case.opcode) || kept.case.find_in(pipeline, function).is_some()
    {
        return Answer::Agrees;
    }
    let reason = "its legalizer rewrites the instruction".to_owned();
    Answer::Disagrees(FindingKind::TooPermissive, reason)
}

/// A remark quotes the instruction that llc gave up on.
fn judge_remark(kind: FindingKind, kept: &Kept, remark: String) -> Answer {
    let mut words = remark.split_whitespace();
    let named = words.find_map(Opcode::from_name);
    match named {
        Some(opcode) if kept.surroundings.contains(&opcode) => Answer::Inconclusive,
        _ => Answer::Disagrees(kind, remark),
    }
}

fn kept_samples(pipeline: &Pipeline, variant: &Variant) -> Vec<Kept> {
    let rules = pipeline.rules();
    let subtarget = &variant.subtarget;
    let space = Space::thorough(rules, subtarget);
    let ports = Ports::Stack(stack_pointer_type(pipeline, variant, &space));
    let mut workspace = Workspace::tracing();
    let mut samples = Vec::new();
    for case in sampled_opcodes()
        .into_iter()
        .flat_map(|it| all_cases(rules, it, &space))
    {
        let answer = rules.answer(subtarget, &case.query);
        let variations = match answer.decision {
            _ if answer.depends_on_instruction => variations::all(&case),
            Some(decision) if decision.action == Action::Legal => variations::plain(&case),
            _ => continue,
        };
        for variation in variations {
            let text = sample::function(&case, &variation, space.word, ports);
            if let Some(mut kept) = legalize(pipeline, variant, &mut workspace, case, &text) {
                kept.operation += &variation.describe();
                samples.push(kept);
            }
        }
    }
    samples
}

/// `None` if the sample is refused, or loses its instruction.
fn legalize(
    pipeline: &Pipeline,
    variant: &Variant,
    workspace: &mut Workspace,
    case: Case,
    text: &str,
) -> Option<Kept> {
    let (mut function, outcome) = sample::legalize(pipeline, &variant.subtarget, workspace, text)?;
    outcome.ok()?;
    function.header_mut().legalized = true;
    case.find_in(pipeline, &function)?;
    let mut steps = workspace.trace.iter().flatten();
    let own = steps.find(|step| step.opcode == case.opcode && step.query == case.query)?;
    let decision = own.decision.filter(|it| it.action == Action::Legal)?;
    if pipeline.rules().leaves_to_host(decision.rule) {
        return None;
    }
    let opcodes = function.insts().map(|inst| function.opcode(inst));
    Some(Kept {
        case,
        rule: decision.rule,
        operation: case.describe(),
        text: print_function(&function, Style::Simplified),
        surroundings: opcodes.filter(|&opcode| opcode != case.opcode).collect(),
    })
}

/// The type for which the rules take a frame index.
fn stack_pointer_type(pipeline: &Pipeline, variant: &Variant, space: &Space) -> Ty {
    let rules = pipeline.rules();
    let is_legal = |&ty: &Ty| {
        let query = Query::new(rules.table(Opcode::FrameIndex), &[ty]);
        let decision = rules.decide(&variant.subtarget, &query);
        ty.is_pointer() && decision.is_some_and(|it| it.action == Action::Legal)
    };
    let usual = Ty::pointer(0, variant.subtarget.pointer_bits(0));
    space.types.iter().copied().find(is_legal).unwrap_or(usual)
}
