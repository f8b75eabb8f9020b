//! Register banks, and the tables that say which of them each operation takes.

use std::cell::Cell;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use serde::{Deserialize, Serialize};

use super::expr::{Expr, Scope, Value};
use super::facts::{Fact, Facts, Test};
use super::rewrite::{Node, Rewrite};
use super::rule::{Effect, Rule};
use super::source::Location;
use super::{Query, Rules, Subtarget, TableId};
use crate::mir::{Function, Inst, Name, Opcode, Ty, is_listed};

/// One of the banks that the rules declare.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) struct Bank(u32);
entity_impl!(Bank);

/// One line of a `banks` block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct BankRuleId(u32);
entity_impl!(BankRuleId);

#[derive(Serialize, Deserialize)]
pub(crate) struct BankData {
    /// As LLVM calls it.
    pub name: Name,
    pub kind: BankKind,
    /// Patterns for its classes and physical registers.
    pub members: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum BankKind {
    /// One value for the whole wave. A truth value there is a word that holds 0 or 1.
    Shared,
    /// A value for each lane.
    PerLane,
    /// A truth value for each lane, as the bits of one mask.
    Masks,
    /// Integers and pointers, on a machine without lanes.
    General,
    /// Floats and vectors, on such a machine.
    Floats,
    /// Floats of 80 bits, on one that keeps them apart from the others.
    LongDoubles,
}

/// The first bank of each kind, on a machine without lanes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Files {
    pub general: Bank,
    pub floats: Bank,
    /// The same as `floats`, if there is none.
    pub long_doubles: Bank,
}

impl Default for Files {
    fn default() -> Files {
        Files {
            general: Bank(0),
            floats: Bank(0),
            long_doubles: Bank(0),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct BankRule {
    /// When it matches.
    pub(super) rule: Rule,
    pub step: BankStep,
}

/// What a bank rule does with an instruction.
#[derive(Serialize, Deserialize)]
pub(crate) enum BankStep {
    /// Keeps it, with its registers in these banks.
    Place(Placement),
    /// Does it on wider scalars.
    Widen(Expr),
    /// Does it in pieces of at most so many bits.
    Split(Expr),
    /// Loads so many bits, and takes the value from their start.
    Read(Expr),
    /// Finds a vector's lane by comparing its index with each number.
    Selects,
    Rewrite,
    Refuse(String),
}

/// Where each virtual register of an instruction goes, results first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Placement {
    pub(super) wants: Vec<Want>,
    /// The one of `wants` that stands for as many registers as the others leave.
    pub(super) repeated: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Want {
    /// In this bank, by a copy if need be. A truth value that is wanted in the lanes is a mask.
    In(Bank),
    /// In the shared bank if it lies there, and else in the lanes. Without lanes, wherever it lies.
    Any,
    /// Where all that the instruction reads lies, if that is one bank of the lanes; and else in the first of those.
    /// Without lanes, it is spelled `either`: in the bank that its neighbors vote for.
    Same,
    /// In the shared bank. If it lies in the lanes, the first running one speaks for all.
    FirstLane,
    /// In the shared bank. If it may differ between lanes, the instruction runs once for each of its values.
    EachDistinct,
    /// A shared truth value, from a comparison that stands directly before.
    Fresh,
}

impl BankRule {
    /// Whether it has no `for` and no `if`.
    pub fn matches_all(&self) -> bool {
        self.rule.patterns.is_empty() && self.rule.condition.is_none()
    }

    /// Whether the instruction stays what it is.
    pub fn is_placement(&self) -> bool {
        matches!(self.step, BankStep::Place(_))
    }
}

impl Placement {
    pub fn first(&self) -> Want {
        self.wants[0]
    }

    pub fn wants(&self) -> &[Want] {
        &self.wants
    }

    pub fn has(&self, want: Want) -> bool {
        self.wants.contains(&want)
    }

    /// For the register at `place` among `count`.
    #[inline]
    pub fn want(&self, place: usize, count: usize) -> Want {
        let from_end = count - place;
        let index = if place < self.repeated {
            place
        } else {
            self.repeated.max(self.wants.len().saturating_sub(from_end))
        };
        self.wants[index]
    }
}

/// The banks of a target that declares any.
#[derive(Serialize, Deserialize)]
pub(crate) struct Banks {
    pub all: PrimaryMap<Bank, BankData>,
    /// Of a machine without lanes. The next three are then all its general bank.
    pub files: Option<Files>,
    pub shared: Bank,
    /// The first that has a value for each lane.
    pub lanes: Bank,
    pub masks: Bank,
    pub rules: PrimaryMap<BankRuleId, BankRule>,
    /// The rules of each block.
    pub(super) tables: PrimaryMap<TableId, Vec<BankRuleId>>,
    pub(super) by_opcode: Vec<Option<TableId>>,
    /// For intrinsics and the target's opcodes.
    #[serde(with = "super::compiled::by_name")]
    pub(super) by_name: SecondaryMap<Name, Option<TableId>>,
    /// Longest first.
    pub(super) by_prefix: Vec<(String, TableId)>,
}

/// What a table says to a query, before it looks at an instruction.
#[derive(Clone, Copy)]
pub(crate) enum BankAnswer {
    /// It holds for every instruction.
    Always(Option<BankRuleId>),
    /// No rule before this one matches, and this one asks about the instruction.
    From(BankRuleId),
}

impl Banks {
    /// `bank`, unless that would put a truth value in the lanes.
    #[inline(always)]
    pub fn for_type(&self, bank: Bank, ty: Ty) -> Bank {
        let is_mask = bank != self.shared && ty == Ty::S1;
        if is_mask { self.masks } else { bank }
    }

    /// What picks the block of `inst`: its intrinsic, even behind a target's opcode, or else that opcode.
    #[inline]
    pub fn key(function: &Function, inst: Inst) -> Name {
        match function.intrinsic_name(inst) {
            Name::NONE => function.inst(inst).name,
            intrinsic => intrinsic,
        }
    }

    #[inline]
    pub fn opcode_table(&self, opcode: Opcode) -> Option<TableId> {
        self.by_opcode[opcode as usize]
    }

    /// The block with exactly this name, or else with its longest prefix.
    pub fn named_table(&self, name: Name) -> Option<TableId> {
        self.by_name[name].or_else(|| {
            let spelling = name.as_str();
            let mut prefixes = self.by_prefix.iter();
            prefixes.find_map(|(prefix, table)| spelling.starts_with(prefix).then_some(*table))
        })
    }

    pub fn rules_of(&self, table: TableId) -> impl Iterator<Item = BankRuleId> {
        self.tables[table].iter().copied()
    }

    pub fn tables(&self) -> impl Iterator<Item = TableId> {
        self.tables.keys()
    }

    /// The bank of this name, or the one that has this class or physical register.
    pub fn holding(&self, name: Name) -> Option<Bank> {
        let holds = |data: &BankData| data.name == name || is_listed(&data.members, name.as_str());
        self.all.keys().find(|&bank| holds(&self.all[bank]))
    }
}

/// Tells `uniform`, and hands every other question on.
struct WithUniform<'a> {
    is_uniform: bool,
    /// `None` where there is no instruction to ask.
    inner: Option<&'a dyn Facts>,
    was_asked: Cell<bool>,
}

impl WithUniform<'_> {
    fn ask(&self) -> Option<&dyn Facts> {
        self.was_asked.set(true);
        self.inner
    }
}

impl Facts for WithUniform<'_> {
    fn bind(&self, patterns: &[Node]) -> Option<bool> {
        self.ask()?.bind(patterns)
    }

    fn name(&self, patterns: &[Node]) {
        self.inner.inspect(|inner| inner.name(patterns));
    }

    fn value(&self, fact: &Fact) -> Option<Value> {
        match fact {
            Fact::Test(Test::Uniform) => Some(Value::Bool(self.is_uniform)),
            _ => self.ask()?.value(fact),
        }
    }
}

/// An instruction, as far as a `banks` block sees it without asking.
#[derive(Clone, Copy)]
pub(crate) struct BankQuery<'a> {
    pub rules: &'a Rules,
    pub banks: &'a Banks,
    pub subtarget: &'a Subtarget,
    pub query: Query,
    pub is_uniform: bool,
}

impl BankQuery<'_> {
    /// Runs `evaluate` where it can read the query and ask `facts`, and tells whether it asked anything.
    pub fn evaluate<T>(
        &self,
        facts: Option<&dyn Facts>,
        evaluate: impl FnOnce(&Scope) -> T,
    ) -> (T, bool) {
        let facts = WithUniform {
            is_uniform: self.is_uniform,
            inner: facts,
            was_asked: Cell::new(false),
        };
        let value = evaluate(&Scope {
            facts: &facts,
            ..self.rules.scope(self.subtarget.features(), &self.query)
        });
        (value, facts.was_asked.get())
    }

    fn try_rule(&self, id: BankRuleId, facts: Option<&dyn Facts>) -> (bool, bool) {
        let rule = &self.banks.rules[id].rule;
        self.evaluate(facts, |scope| rule.admits(scope).is_ok())
    }

    pub fn answer(&self) -> BankAnswer {
        for id in self.banks.rules_of(self.query.table) {
            match self.try_rule(id, None) {
                (_, true) => return BankAnswer::From(id),
                (true, false) => return BankAnswer::Always(Some(id)),
                (false, false) => {}
            }
        }
        BankAnswer::Always(None)
    }

    /// The rules that may decide an instruction, in order. All but the last ask about it.
    pub fn candidates(&self) -> Vec<BankRuleId> {
        let mut candidates = Vec::new();
        for id in self.banks.rules_of(self.query.table) {
            match self.try_rule(id, None) {
                (_, true) => candidates.push(id),
                (true, false) => return [candidates, vec![id]].concat(),
                (false, false) => {}
            }
        }
        candidates
    }

    /// The first rule from `first` on that matches the instruction of which `facts` tell.
    pub fn decide(&self, first: BankRuleId, facts: &dyn Facts) -> Option<BankRuleId> {
        let table = self.banks.rules_of(self.query.table);
        let mut rest = table.skip_while(|&id| id != first);
        rest.find(|&id| self.try_rule(id, Some(facts)).0)
    }
}

impl Rules {
    /// Where the rule stands, and its rewrite if it has one.
    pub(crate) fn bank_source(&self, id: BankRuleId) -> (super::Span, Option<&super::Rewrite>) {
        let rule = &self.bank_rule(id).rule;
        (rule.span, self.rewrite_of(rule))
    }

    /// `None` if the target leaves banks to its host.
    pub(crate) fn banks(&self) -> Option<&Banks> {
        self.banks.as_ref()
    }

    pub(crate) fn bank_rewrite(&self, rule: &BankRule) -> Option<&Rewrite> {
        match rule.rule.effect {
            Effect::Rewrite(index) => Some(&self.rewrites[index]),
            _ => None,
        }
    }

    /// `id` is of these rules.
    fn bank_rule(&self, id: BankRuleId) -> &BankRule {
        &self.banks().expect("a bank rule has banks").rules[id]
    }

    /// As written, on one line and without comments.
    pub(crate) fn bank_text(&self, id: BankRuleId) -> String {
        super::anatomy::one_line(self.bank_rule(id).rule.span.text(&self.files))
    }

    /// Takes the bank rules at such a place out of their blocks. Tells whether there were any.
    pub(super) fn remove_bank_rules(&mut self, is_at: impl Fn(Location) -> bool) -> bool {
        let Some(Banks { rules, tables, .. }) = &mut self.banks else {
            return false;
        };
        let is_removed = |id: BankRuleId| is_at(rules[id].rule.span.location(&self.files));
        for table in tables.values_mut() {
            table.retain(|&id| !is_removed(id));
        }
        rules.keys().any(is_removed)
    }

    pub(crate) fn bank_location(&self, id: BankRuleId) -> Location<'_> {
        self.bank_rule(id).rule.span.location(&self.files)
    }
}
