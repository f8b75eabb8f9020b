//! Leaves out the rules and passes that a user names. A table's rule has no name, and goes by its `FILE:LINE`.

use std::path::Path;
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

/// The tables of `backend` without the rules at the places among `names`. `None` if they have none there.
pub(super) fn tables(backend: &Backend, names: &[String]) -> Result<Option<Rules>, Error> {
    let places: Vec<(&str, u32)> = names.iter().filter_map(|name| place_in(name)).collect();
    if places.is_empty() {
        return Ok(None);
    }
    let mut rules = Rules::parse(&backend.files)?;
    let has_any = rules.remove_rules(|at| {
        (places.iter()).any(|&(file, line)| at.line == line && Path::new(at.path).ends_with(file))
    });
    Ok(has_any.then_some(rules))
}

fn place_in(name: &str) -> Option<(&str, u32)> {
    let (file, line) = name.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// Whether one of `names` is that of a pass which right code needs.
pub(super) fn names_needed_pass(backend: &Backend, names: &[String]) -> bool {
    let mut needed = backend.passes.iter().filter(|pass| pass.is_needed);
    needed.any(|pass| names.iter().any(|it| pass_of(it) == pass.name))
}

/// One command of a compiler may serve several targets, so a name may also be one that only `others` know.
pub(super) fn check(own: &Backend, others: &[Backend], names: &[String]) -> Result<(), Error> {
    let backends = || std::iter::once(own).chain(others);
    // Reading a back end takes a while, so each waits until a name is missing.
    let mut unread = backends();
    let mut known = Vec::new();
    for name in names {
        let refusal = |why: &str| Diagnostic::new(format!("cannot turn off `{name}`: {why}"));
        if name == LEGALIZER || pass_of(name) == LEGALIZE.name {
            return Err(Error::Setup(refusal("all later passes need it")));
        }
        if place_in(name).is_some() {
            let mut found = backends().map(|it| tables(it, std::slice::from_ref(name)));
            let found = found.find_map(Result::transpose);
            found.ok_or_else(|| Error::Setup(refusal("no rule of a table starts there")))??;
            continue;
        }
        while !known.contains(name) {
            let Some(backend) = unread.next() else {
                let error = refusal("no rule or pass has that name");
                return Err(Error::Setup(
                    error.suggesting(name, known.iter().map(String::as_str)),
                ));
            };
            known.extend(names_in(&Rules::parse(&backend.files)?)?);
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
