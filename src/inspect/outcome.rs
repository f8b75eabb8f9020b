//! What the tables answer, as the list and the map show it.

use super::cases::Case;
use super::wording;
use crate::legalize::may_dissolve;
use crate::rules::{Decision, Rules, Subtarget};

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
        if let Outcome::Decided(decision) = self {
            Some(decision)
        } else {
            None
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
        self.decision().map_or(self.keyword().into(), |decision| {
            wording::action(rules, decision)
        })
    }
}
