//! An entry of the ledger, in the words of the pipeline that made it.

use std::borrow::Cow;
use std::fmt;

use super::Pipeline;
use super::schedule::{self, Step};
use crate::ledger::{Agent, Entry};
use crate::mir::Inst;
use crate::rules::Location;

/// One use of a rule or of an optional pass. Displays as `` `NAME` [FILE:LINE] in STAGE/PASS ``.
#[derive(Clone, Copy)]
pub struct Firing<'p> {
    pub(super) pipeline: &'p Pipeline,
    pub(crate) entry: Entry,
}

impl<'p> Firing<'p> {
    /// The least limit under which it is made. `None` for a table's rule, which no limit stops.
    pub fn number(&self) -> Option<u64> {
        self.entry.number
    }

    /// The instruction of the input that it worked on. `None` for a whole pass.
    pub fn origin(&self) -> Option<Inst> {
        self.entry.origin
    }

    /// `STAGE/PASS`
    pub fn pass(&self) -> &'p str {
        &self.step().path
    }

    /// The name of a combiner rule or of a pass, or the text of a table's rule.
    pub fn name(&self) -> Cow<'p, str> {
        let rules = self.pipeline.rules();
        match self.entry.agent {
            Agent::Rewrite(rule) => self.step().rule(rule).name.as_str().into(),
            Agent::Folding => "constant folding".into(),
            Agent::Sharing => "sharing of equal instructions".into(),
            Agent::Pass => self.step().name().into(),
            Agent::Table(rule) => rules.rule_text(rule).into(),
            Agent::Bank(rule) => rules.bank_text(rule).into(),
        }
    }

    /// Where the rule stands, or else the line that lists the pass. It is looked for anew at each call.
    pub fn location(&self) -> Option<Location<'p>> {
        let rules = self.pipeline.rules();
        match self.entry.agent {
            Agent::Rewrite(rule) => {
                let files = self.step().combiner.as_ref()?.rewrites().declared.files();
                Some(self.step().rule(rule).span.location(files))
            }
            Agent::Table(rule) => Some(rules.location(rule)),
            Agent::Bank(rule) => Some(rules.bank_location(rule)),
            _ => self.pipeline.pass_location(self.entry.place),
        }
    }

    pub(super) fn step(&self) -> &'p Step {
        let mut steps = schedule::steps(&self.pipeline.stages);
        steps.nth(self.entry.place).expect("the pass has run")
    }
}

impl fmt::Display for Firing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}`", self.name())?;
        if let Some(location) = self.location() {
            write!(f, " [{location}]")?;
        }
        write!(f, " in {}", self.pass())
    }
}
