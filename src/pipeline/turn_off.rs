//! Leaves out the combiner rules and passes that a user names.

use std::sync::Arc;

use super::passes::LEGALIZE;
use super::schedule::{LEGALIZER, Stage, Step};
use super::{Backend, Error};
use crate::combine::Rewrites;
use crate::rules::Rules;
use crate::text::Diagnostic;

/// The name of a stage stands for those of its passes that right code does not need.
pub(super) fn apply(stages: &mut [Stage], names: &[String]) {
    if names.is_empty() {
        return;
    }
    let is_named = |name: &str| names.iter().any(|it| it == name);
    for stage in stages {
        let is_stage_named = is_named(&stage.name);
        let is_off = |step: &Step| {
            is_named(&step.path) || is_named(step.name()) || is_stage_named && !step.pass.is_needed
        };
        stage.steps.retain(|step| !is_off(step));
        for combiner in stage.steps.iter_mut().flat_map(|step| &mut step.combiner) {
            *combiner = Arc::new(combiner.without(is_named));
        }
    }
}

/// Whether one of `names` is that of a pass which right code needs.
pub(super) fn names_needed_pass(backend: &Backend, names: &[String]) -> bool {
    let mut needed = backend.passes.iter().filter(|pass| pass.is_needed);
    needed.any(|pass| names.iter().any(|it| pass_of(it) == pass.name))
}

/// One command of a compiler may serve several targets, so a name may also be one that only `others` know.
pub(super) fn check(rules: &Rules, others: &[Backend], names: &[String]) -> Result<(), Error> {
    let mut known = names_in(rules)?;
    let mut others = others.iter();
    for name in names {
        if name == LEGALIZER || pass_of(name) == LEGALIZE.name {
            let message = format!("`{name}` cannot be turned off, as all later passes need it");
            return Err(Error::Setup(Diagnostic::new(message)));
        }
        while !known.contains(name) {
            let Some(other) = others.next() else {
                let message = format!("cannot turn off `{name}`: no rule or pass has that name");
                let known = known.iter().map(String::as_str);
                return Err(Error::Setup(
                    Diagnostic::new(message).suggesting(name, known),
                ));
            };
            known.extend(names_in(&Rules::parse(&other.files)?)?);
        }
    }
    Ok(())
}

fn names_in(rules: &Rules) -> Result<Vec<String>, Error> {
    let rewrites = Rewrites::parse(rules)?;
    let mut names = rewrites.passes.clone();
    names.extend(rewrites.rules().iter().map(|rule| rule.name.clone()));
    for stage in rules.stages() {
        names.push(stage.name.clone());
        for pass in &stage.passes {
            names.push(pass.name.clone());
            names.push(format!("{}/{}", stage.name, pass.name));
        }
    }
    Ok(names)
}

/// `PASS` of `STAGE/PASS`.
fn pass_of(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, pass)| pass)
}
