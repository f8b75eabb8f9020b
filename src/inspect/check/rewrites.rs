//! Validates each rule of the combiners, alone, on examples that make it fire.

use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use super::{Finding, FindingKind};
use crate::inspect::examples::{Example, search, suitable_subtarget};
use crate::inspect::subtargets::{Family, Variant};
use crate::pipeline::{Error, Pipeline};
use crate::rules::Subtarget;
use crate::rules::rewrite::Rewrites;
use crate::semantics::{Solver, Validator, Verdict};

const PROOF_LIMIT: Duration = Duration::from_millis(50);

/// What speaks for one rule.
struct Evidence {
    examples: usize,
    is_proved: bool,
}

/// Leaves out the rules that are for none of the subtargets of `families`, and those that `wanted` does not name if
/// it names any.
pub(super) fn check(
    pipeline: &Pipeline,
    families: &[Family],
    wanted: &[String],
) -> Result<(Vec<Finding>, String), Error> {
    let rewrites = Arc::new(Rewrites::parse(pipeline.rules())?);
    let switched = families.iter().flat_map(|family| &family.switched);
    let cpus = families.iter().flat_map(|family| &family.cpus);
    // The search is from the end, and a real CPU is the better choice.
    let variants: Vec<Variant> = switched.chain(cpus).cloned().collect();
    let own = variants
        .last()
        .map_or(pipeline.subtarget(), |it| &it.subtarget);
    let judge_rule = |index: usize| {
        let rule = &rewrites.rules()[index];
        let path = rule.span.location(pipeline.rules().files()).path;
        let is_named = |text: &String| rule.name.contains(text) || path.contains(text);
        if !wanted.is_empty() && !wanted.iter().any(is_named) {
            return None;
        }
        let subtarget = suitable_subtarget(pipeline, &rewrites, rule, own, &variants)?;
        let outcome = judge(pipeline, &rewrites, index, subtarget);
        let lacks_examples =
            matches!(&outcome, Err(it) if matches!(it.kind, FindingKind::Unchecked));
        let is_excused = lacks_examples && is_tested_by_hand(pipeline, path, &rule.name);
        (!is_excused).then_some(outcome)
    };
    let indices = (0..rewrites.rules().len()).into_par_iter();
    let outcomes: Vec<Result<Evidence, Finding>> = indices.filter_map(judge_rule).collect();

    let rules = outcomes.len();
    let examples: usize = outcomes.iter().flatten().map(|it| it.examples).sum();
    let proved = outcomes.iter().flatten().filter(|it| it.is_proved).count();
    let summary = format!(
        "rewrites: {rules} rules and rows tested on {examples} examples, with exactly their flags; {proved} also proved on one"
    );
    let findings = outcomes.into_iter().filter_map(Result::err).collect();
    Ok((findings, summary))
}

/// Whether the file at `path` names the rule in a line `# Tested by hand: a, b`.
fn is_tested_by_hand(pipeline: &Pipeline, path: &str, name: &str) -> bool {
    let files = pipeline.rules().files().iter();
    files
        .filter(|file| file.path() == path)
        .flat_map(|file| file.text().lines())
        .filter_map(|line| line.strip_prefix("# Tested by hand:"))
        .flat_map(|names| names.split(','))
        .any(|it| it.trim() == name)
}

fn judge(
    pipeline: &Pipeline,
    rewrites: &Arc<Rewrites>,
    index: usize,
    subtarget: &Subtarget,
) -> Result<Evidence, Finding> {
    let rule = &rewrites.rules()[index];
    let name = &rule.name;
    let finding = |kind, message| {
        let location = rule.span.location(pipeline.rules().files());
        Finding::new(kind, Some(location), message)
    };
    let firing = search(pipeline, rewrites, index, subtarget).firing;
    if firing.is_empty() {
        let message = format!("no example could be made on which rule `{name}` fires");
        return Err(finding(FindingKind::Unchecked, message));
    }
    let mut evidence = Evidence {
        examples: 0,
        is_proved: false,
    };
    for (number, Example { text, file, output }) in (0..).zip(firing) {
        let mut validator = Validator::new(pipeline.semantics())
            .with_subtarget(subtarget)
            .with_seed(number);
        if number == 0 {
            validator = validator.with_proofs(Solver::Embedded, PROOF_LIMIT);
        }
        let verdict = match output.verify() {
            Ok(()) => validator.check(&file.module, &file.functions[0], &output),
            Err(error) => Verdict::Differs(error.message),
        };
        if let Verdict::Differs(details) = verdict {
            let message = format!("rule `{name}` changes the meaning");
            let mut finding = finding(FindingKind::Wrong, message);
            finding.notes = vec![details, text];
            return Err(finding);
        }
        evidence.examples += usize::from(verdict.holds());
        evidence.is_proved |= verdict == Verdict::Proved;
    }
    if evidence.examples == 0 {
        let message = format!("no example of rule `{name}` has a defined result");
        return Err(finding(FindingKind::Unchecked, message));
    }
    Ok(evidence)
}
