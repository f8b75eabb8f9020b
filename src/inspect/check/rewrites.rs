//! Validates each rewrite rule, alone, on examples that make it fire.

use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use super::{Finding, FindingKind};
use crate::combine::Rewrites;
use crate::inspect::examples::{Example, search};
use crate::pipeline::{Error, Pipeline};
use crate::semantics::{Solver, Validator, Verdict};

const PROOF_LIMIT: Duration = Duration::from_millis(50);

pub(super) fn check(pipeline: &Pipeline) -> Result<(Vec<Finding>, String), Error> {
    let rewrites = Arc::new(Rewrites::parse(pipeline.rules())?);
    let judge = |index: usize| {
        let rule = &rewrites.rules()[index];
        let examples = search(pipeline, &rewrites, index);
        let finding = |kind, message: String, notes| Finding {
            notes,
            ..Finding::new(
                kind,
                Some(rule.span.location(pipeline.rules().files())),
                message,
            )
        };
        let mut verdicts = Vec::new();
        for (
            number,
            Example {
                text, file, output, ..
            },
        ) in examples.firing.iter().enumerate()
        {
            let validator = Validator::new(pipeline.semantics()).with_seed(number as u64);
            let validator = if number == 0 {
                validator.with_proofs(Solver::Embedded, PROOF_LIMIT)
            } else {
                validator
            };
            let verdict = output.verify().map_or_else(
                |error| Verdict::Differs(error.message),
                |()| validator.check(&file.module, &file.functions[0], output),
            );
            if let Verdict::Differs(details) = verdict {
                return Err(finding(
                    FindingKind::Wrong,
                    format!("rule `{}` changes the meaning", rule.name),
                    vec![details, text.clone()],
                ));
            }
            verdicts.push(verdict);
        }
        match verdicts.iter().filter(|verdict| verdict.holds()).count() {
            0 if verdicts.is_empty() => Err(finding(
                FindingKind::NeverMatches,
                format!("no example made rule `{}` fire", rule.name),
                Vec::new(),
            )),
            0 => Err(finding(
                FindingKind::Unchecked,
                format!("no example of rule `{}` has a defined result", rule.name),
                Vec::new(),
            )),
            count => Ok((count, verdicts[0] == Verdict::Proved)),
        }
    };
    let outcomes: Vec<Result<(usize, bool), Finding>> = (0..rewrites.rules().len())
        .into_par_iter()
        .map(judge)
        .collect();
    let (examples, proved) = outcomes.iter().flatten().fold((0, 0), |sum, outcome| {
        (sum.0 + outcome.0, sum.1 + usize::from(outcome.1))
    });
    let summary = format!(
        "rewrites: {} rules and rows tested on {examples} examples, with exactly their flags; {proved} also proved on one",
        outcomes.len()
    );
    Ok((
        outcomes.into_iter().filter_map(Result::err).collect(),
        summary,
    ))
}
