//! What the passes did to a function, and how many more optional rewrites they may make.
//!
//! The ledger is asked only once a rewrite is ready to be made, so an instruction that stays costs it nothing.

use crate::mir::Inst;
use crate::rules::RuleId;
use crate::rules::banks::BankRuleId;

#[derive(Default)]
pub(crate) struct Ledger {
    /// The number of the last optional rewrite that may be made.
    pub limit: Option<u64>,
    /// Optional rewrites so far, in all functions.
    pub made: u64,
    /// The pass in hand, by its place among [`Pipeline::pass_names`](crate::Pipeline::pass_names).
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
