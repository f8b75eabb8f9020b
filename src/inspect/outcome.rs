//! What the tables answer, as the list and the map show it.

use super::cases::Case;
use super::guesses::Guesses;
use super::wording;
use crate::legalize::may_dissolve;
use crate::rules::{Decision, Rules, Subtarget};

/// How many instructions are imagined for one case, to find the rules that ask about them.
const GUESSES: u64 = 48;

/// The answer for an instruction that no rule singles out.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Outcome {
    Decided(Decision),
    /// No rule matches, and none is needed: the operation only moves bits, which the engine does by itself.
    Dissolved,
    NoRule,
}

impl Outcome {
    pub fn of(rules: &Rules, subtarget: &Subtarget, case: &Case) -> Outcome {
        match rules.decide(subtarget, &case.query) {
            Some(decision) => Outcome::Decided(decision),
            None if may_dissolve(case.opcode) => Outcome::Dissolved,
            None => Outcome::NoRule,
        }
    }

    pub fn decision(self) -> Option<Decision> {
        match self {
            Outcome::Decided(decision) => Some(decision),
            Outcome::Dissolved | Outcome::NoRule => None,
        }
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Outcome::Decided(decision) => decision.action.keyword(),
            Outcome::Dissolved => "dissolved",
            Outcome::NoRule => "no rule",
        }
    }

    pub fn describe(self, rules: &Rules) -> String {
        match self {
            Outcome::Decided(decision) => wording::action(rules, decision),
            _ => self.keyword().to_owned(),
        }
    }
}

/// The decisions that come before the [`Outcome`] where the instruction has a certain predicate, flag, operand or the
/// like, in the order of their rules.
pub(super) fn exceptions(rules: &Rules, subtarget: &Subtarget, case: &Case) -> Vec<Decision> {
    let usual = rules.answer(subtarget, &case.query);
    if !usual.depends_on_instruction {
        return Vec::new();
    }
    let mut found: Vec<Decision> = Vec::new();
    for seed in 0..GUESSES {
        let facts = Guesses::new(seed, &case.query, &[]);
        if let Some(decision) = rules.decide_on(subtarget, &case.query, &facts)
            && usual.decision != Some(decision)
            && found.iter().all(|known| known.rule != decision.rule)
        {
            found.push(decision);
        }
    }
    found.sort_by_key(|decision| decision.rule);
    found
}
