//! What the passes did to a function, and how many more optional rewrites they may make.
//!
//! The ledger is asked only once a rewrite is ready to be made, so an instruction that stays costs it nothing.

use std::borrow::Cow;
use std::fmt;

use super::Pipeline;
use super::schedule::{self, Step};
use crate::mir::Inst;
use crate::rules::banks::BankRuleId;
use crate::rules::{Location, RuleId};

#[derive(Default)]
pub(crate) struct Ledger {
    /// The number of the last optional rewrite that may be made.
    pub limit: Option<u64>,
    /// Optional rewrites so far, in all functions.
    pub made: u64,
    /// The pass in hand, by its place among [`Pipeline::pass_names`].
    pub place: usize,
    /// Set to `Some` to have the changes to the function in hand recorded.
    pub entries: Option<Vec<Entry>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub place: usize,
    pub number: Option<u64>,
    pub origin: Option<Inst>,
    pub agent: Agent,
}

/// What made a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Agent {
    /// By its index among the combiner rules.
    Rewrite(usize),
    Folding,
    Sharing,
    /// An optional pass that is written in Rust. All that it does counts as one rewrite.
    Pass,
    /// A rule of a table, other than `legal`. It is never optional.
    Table(RuleId),
    /// A bank rule that does more than place the registers. It is never optional.
    Bank(BankRuleId),
}

impl Ledger {
    pub fn is_spent(&self) -> bool {
        self.limit.is_some_and(|limit| self.made >= limit)
    }

    /// Whether an optional rewrite of what came from `origin` may be made. If so, it counts as made.
    #[inline]
    pub fn admit(&mut self, agent: Agent, origin: Option<Inst>) -> bool {
        if self.is_spent() {
            return false;
        }
        self.made += 1;
        self.record(agent, origin, Some(self.made));
        true
    }

    #[inline]
    pub fn record(&mut self, agent: Agent, origin: Option<Inst>, number: Option<u64>) {
        if let Some(entries) = &mut self.entries {
            entries.push(Entry {
                place: self.place,
                number,
                origin,
                agent,
            });
        }
    }
}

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

    fn step(&self) -> &'p Step {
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
