//! Which of the listed passes run, for the names that a user gives.

use std::sync::Arc;

use super::Error;
use super::passes::{COMBINE, PEEPHOLES, Pass, Work};
use crate::combine::{Combiner, Rewrites};
use crate::rules::rewrite::CombinerRule;
use crate::rules::stages::Listed;
use crate::rules::{RuleError, RuleErrorKind, Rules};
use crate::text::Diagnostic;

/// The stage that comes before any choice of stages, on a function that is not yet legal.
pub(super) const FIRST: &str = "first";
pub(super) const LEGALIZER: &str = "legalizer";
/// The stage that gives a legal function its banks.
pub(super) const BANKS: &str = "regbankselect";
/// The stage that comes after any choice of stages, on a function that is legal.
pub(super) const LAST: &str = "last";

/// Passes that run in turn, under one name.
pub(super) struct Stage {
    pub name: String,
    pub steps: Vec<Step>,
}

/// One pass in its stage.
#[derive(Clone)]
pub(super) struct Step {
    /// `STAGE/PASS`
    pub path: String,
    pub pass: Pass,
    /// `None` for a combiner that the rules do not list.
    pub listed: Option<Listed>,
    /// For a chosen step that applies rewrite rules. `None` also where there are none for it.
    pub combiner: Option<Arc<Combiner>>,
}

/// What the name of a single pass stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Single {
    Alone,
    /// With `first`, `last`, and the needed passes of its stage.
    WithNeeded,
}

/// A stage that is asked for, by its place in the menu.
struct Pick {
    stage: usize,
    /// Of the steps that are asked for; `None` for all.
    places: Option<Vec<usize>>,
}

impl Pick {
    fn new(stage: usize, step: Option<usize>) -> Pick {
        let places = step.map(|step| vec![step]);
        Pick { stage, places }
    }
}

/// Every stage of a target, from which a choice is made.
pub(super) struct Menu<'a> {
    rules: &'a Rules,
    stages: Vec<Stage>,
    /// Reading them takes a while, so it waits until they are needed.
    rewrites: Option<Arc<Rewrites>>,
}

impl<'a> Menu<'a> {
    /// Joins the `passes` block to the passes that it can name.
    pub fn new(rules: &'a Rules, known: &[Pass]) -> Result<Menu<'a>, RuleError> {
        let mut stages = Vec::new();
        for stage in rules.stages() {
            let mut steps = Vec::new();
            for listed in &stage.passes {
                let pass = match listed.is_peepholes {
                    true => Some(&PEEPHOLES),
                    false => known.iter().find(|pass| pass.name == listed.name),
                };
                let unknown = || rules.unknown_pass(listed, known.iter().map(|pass| pass.name));
                steps.push(Step {
                    path: format!("{}/{}", stage.name, listed.name),
                    pass: *pass.ok_or_else(unknown)?,
                    listed: Some(listed.clone()),
                    combiner: None,
                });
            }
            stages.push(Stage::new(&stage.name, steps));
        }
        let is_listed = |pass: &Pass| steps(&stages).any(|step| step.pass.name == pass.name);
        let is_needed =
            |it: &Pass| it.is_needed && (rules.banks().is_some() || !it.goes_with_banks);
        if let Some(missing) = known.iter().find(|it| is_needed(it) && !is_listed(it)) {
            let message = format!(
                "the rules of `{}` do not list the pass `{}`, which right code needs",
                rules.target(),
                missing.name
            );
            return Err(RuleError::new(RuleErrorKind::MissingPass, message));
        }
        Ok(Menu {
            rules,
            stages,
            rewrites: None,
        })
    }

    /// Every stage, in order.
    pub fn all(mut self) -> Result<Vec<Stage>, Error> {
        self.read_rewrites()?;
        let names = self.stages.iter().map(|stage| stage.name.clone());
        let names: Vec<String> = names.filter(|it| it != FIRST && it != LAST).collect();
        self.choose(names.iter().map(String::as_str), Single::Alone)
    }

    /// The stages and passes with these names, in the order given.
    pub fn choose<'n>(
        mut self,
        names: impl Iterator<Item = &'n str>,
        single: Single,
    ) -> Result<Vec<Stage>, Error> {
        let mut picks = self.picks(names)?;
        if single == Single::WithNeeded || picks.iter().any(|pick| pick.places.is_none()) {
            self.frame(&mut picks);
        }
        let mut chosen: Vec<Stage> = picks.iter().map(|it| self.stage(it, single)).collect();
        self.give_combiners(&mut chosen)?;
        Ok(chosen)
    }

    /// Passes of one stage that are named in its order make one pick.
    fn picks<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Result<Vec<Pick>, Error> {
        let mut picks: Vec<Pick> = Vec::new();
        for name in names.filter(|&name| name != "none") {
            if self.find(name).is_none() {
                self.read_rewrites()?;
            }
            let (stage, step) = self.find(name).ok_or_else(|| self.unknown(name))?;
            let last = picks.last_mut().filter(|last| last.stage == stage);
            match (last.and_then(|last| last.places.as_mut()), step) {
                (Some(places), Some(step)) if places.last() < Some(&step) => places.push(step),
                _ => picks.push(Pick::new(stage, step)),
            }
        }
        Ok(picks)
    }

    /// Puts `first` before the picks and `last` after them, unless they are picked already.
    fn frame(&self, picks: &mut Vec<Pick>) {
        let unpicked = |name| {
            let (stage, _) = self.find(name)?;
            let is_picked = picks.iter().any(|pick| pick.stage == stage);
            (!is_picked).then(|| Pick::new(stage, None))
        };
        let (first, last) = (unpicked(FIRST), unpicked(LAST));
        picks.splice(..0, first);
        picks.extend(last);
    }

    fn stage(&self, pick: &Pick, single: Single) -> Stage {
        let is_wanted = |(place, step): &(usize, &Step)| {
            pick.places.as_ref().is_none_or(|it| it.contains(place))
                || single == Single::WithNeeded && step.pass.is_needed
        };
        let whole = &self.stages[pick.stage];
        let wanted = whole.steps.iter().enumerate().filter(is_wanted);
        Stage::new(&whole.name, wanted.map(|it| it.1.clone()).collect())
    }

    fn give_combiners(&mut self, chosen: &mut [Stage]) -> Result<(), Error> {
        for stage in chosen {
            for step in &mut stage.steps {
                let name = match step.pass.work {
                    Work::Combine => &stage.name,
                    Work::Peepholes => step.name(),
                    _ => continue,
                };
                step.combiner = Combiner::new(&self.read_rewrites()?, name).map(Arc::new);
            }
        }
        Ok(())
    }

    /// A combiner that the `passes` block does not list becomes a stage, after the others.
    fn read_rewrites(&mut self) -> Result<Arc<Rewrites>, RuleError> {
        if let Some(rewrites) = &self.rewrites {
            return Ok(Arc::clone(rewrites));
        }
        let rewrites = self.rules.combiner_rules()?;
        let is_listed = |name: &&String| steps(&self.stages).any(|step| step.name() == *name);
        if let Some(name) = rewrites.peepholes.iter().find(|name| !is_listed(name)) {
            let message = format!("the `passes` block has no line `peepholes {name}`");
            return Err(RuleError::new(RuleErrorKind::UnknownName, message));
        }
        for name in rewrites.pass_names() {
            if self.stages.iter().all(|stage| stage.name != name) {
                let step = Step {
                    path: format!("{name}/{}", COMBINE.name),
                    pass: COMBINE,
                    listed: None,
                    combiner: None,
                };
                self.stages.push(Stage::new(name, vec![step]));
            }
        }
        Ok(Arc::clone(self.rewrites.insert(rewrites)))
    }

    /// The place of a stage, and of a step in it if `name` is that of a pass. A bare name means the first that has it.
    fn find(&self, name: &str) -> Option<(usize, Option<usize>)> {
        if let Some(stage) = self.stages.iter().position(|stage| stage.name == name) {
            return Some((stage, None));
        }
        self.stages.iter().enumerate().find_map(|(place, stage)| {
            let is_named = |step: &Step| step.path == name || step.name() == name;
            Some((place, Some(stage.steps.iter().position(is_named)?)))
        })
    }

    fn unknown(&self, name: &str) -> Error {
        let stages = self.stages.iter().map(|stage| stage.name.as_str());
        let stages = stages.filter(|&name| name != FIRST && name != LAST);
        let mut known: Vec<&str> = ["none"].into_iter().chain(stages).collect();
        let message = format!("unknown pass `{name}`; the passes are {}", known.join(", "));
        let error =
            Diagnostic::new(message).with_note("and each line of the rules' `passes` block");
        let is_near = crate::rules::nearest(name, known.iter().copied()).is_some();
        if !is_near {
            known.extend(steps(&self.stages).map(Step::name));
        }
        Error::Setup(error.suggesting(name, known))
    }
}

impl Step {
    pub fn name(&self) -> &str {
        self.listed.as_ref().map_or(self.pass.name, |it| &it.name)
    }

    /// A rule that this step has applied.
    pub fn rule(&self, index: usize) -> &CombinerRule {
        let combiner = self.combiner.as_ref().expect("the step applies rules");
        &combiner.rewrites().rules()[index]
    }
}

impl Stage {
    fn new(name: &str, steps: Vec<Step>) -> Stage {
        Stage {
            name: name.to_owned(),
            steps,
        }
    }

    /// `None` unless it assigns banks. The passes before that may make forms that only the selector knows.
    pub fn first_that_needs_legal(&self) -> Option<&Step> {
        let assigns = (self.steps.iter()).find(|it| matches!(it.pass.work, Work::AssignBanks))?;
        match (self.steps.iter()).any(|it| matches!(it.pass.work, Work::Legalize)) {
            true => Some(assigns),
            false => self.steps.first(),
        }
    }
}

pub(super) fn steps(stages: &[Stage]) -> impl Iterator<Item = &Step> {
    stages.iter().flat_map(|stage| &stage.steps)
}
