//! Asking the tables, and remembering what they said.

use std::sync::Arc;

use hashbrown::HashTable;

use crate::legalize::tables::answer_table::{AnswerTable, digest};
use crate::legalize::{Builder, Workspace};
use crate::mir::{Function, Inst, Known, MemData, Module, Opcode, Reg, Ty};
use crate::rules::rewrite::{Definitions, Inquiry, Match, Root, Site};
use crate::rules::{Action, Answer, Decision, Features, Query, Replay, Rules};

/// A module's functions may take turns among a few subtargets.
const KEPT_SUBTARGETS: usize = 8;

/// What is remembered for one subtarget.
#[derive(Default)]
struct Answers {
    by_query: AnswerTable,
    /// For the answers that depend on the instruction.
    replays: HashTable<(Query, Replay)>,
}

/// The answers to queries, for the subtarget in hand and for a few earlier ones.
#[derive(Default)]
pub(crate) struct Decisions {
    rules: Option<Arc<Rules>>,
    features: Features,
    answers: Answers,
    earlier: Vec<(Features, Answers)>,
}

impl Decisions {
    pub fn switch_to(&mut self, rules: &Arc<Rules>, features: Features) {
        if !self
            .rules
            .as_ref()
            .is_some_and(|old| Arc::ptr_eq(old, rules))
        {
            *self = Decisions {
                rules: Some(Arc::clone(rules)),
                features,
                ..Decisions::default()
            };
        }
        if self.features == features {
            return;
        }
        let kept = self
            .earlier
            .iter()
            .position(|earlier| earlier.0 == features);
        let answers = kept
            .map(|index| self.earlier.remove(index).1)
            .unwrap_or_default();
        let outgoing = std::mem::replace(&mut self.answers, answers);
        self.earlier.insert(0, (self.features, outgoing));
        self.earlier.truncate(KEPT_SUBTARGETS);
        self.features = features;
    }
}

impl Workspace {
    /// All that the tables have said about the subtarget in hand.
    pub(crate) fn answers(&self) -> &[(Query, Answer)] {
        self.decisions.answers.by_query.entries()
    }
}

impl Builder<'_> {
    /// Whether the tables accept `opcode` at these types, given by type index, whatever its operands are.
    pub fn is_legal(&mut self, opcode: Opcode, types: &[Ty]) -> bool {
        self.action(opcode, types, None) == Some(Action::Legal)
    }

    /// Whether the tables accept this access.
    pub(crate) fn is_legal_access(
        &mut self,
        opcode: Opcode,
        value: Ty,
        pointer: Ty,
        mem: &MemData,
    ) -> bool {
        self.action(opcode, &[value, pointer], Some(mem)) == Some(Action::Legal)
    }

    pub(crate) fn action(
        &mut self,
        opcode: Opcode,
        types: &[Ty],
        mem: Option<&MemData>,
    ) -> Option<Action> {
        let query = self.legalizer.query(opcode, types, mem);
        self.answer(&query).decision.map(|decision| decision.action)
    }

    #[inline(always)]
    pub(crate) fn answer(&mut self, query: &Query) -> Answer {
        match self.remembered_answer(query) {
            Some(&known) => known,
            None => self.answer_anew(*query),
        }
    }

    #[inline(always)]
    pub(crate) fn remembered_answer(&self, query: &Query) -> Option<&Answer> {
        self.workspace.decisions.answers.by_query.get(query)
    }

    #[cold]
    fn answer_anew(&mut self, query: Query) -> Answer {
        let answer = self.legalizer.rules.answer(self.subtarget, &query);
        let answers = &mut self.workspace.decisions.answers.by_query;
        answers.insert(query, answer);
        answer
    }

    /// The decision for one instruction. `root` describes it, and is called only if some rule asks about it.
    #[inline(always)]
    pub(crate) fn decide(
        &mut self,
        query: &Query,
        root: impl FnOnce(&Self) -> Root,
    ) -> Option<Decision> {
        let answer = self.answer(query);
        if !answer.depends_on_instruction {
            return answer.decision;
        }
        let root = root(self);
        self.decide_by_open_rules(query, &root).or(answer.decision)
    }

    #[inline(never)]
    fn decide_by_open_rules(&mut self, query: &Query, root: &Root) -> Option<Decision> {
        let rules = &self.legalizer.rules;
        let subtarget = self.subtarget;
        // The questions are put to the builder, which therefore cannot hold the table meanwhile.
        let mut replays = std::mem::take(&mut self.workspace.decisions.answers.replays);
        let (_, replay) = replays
            .entry(digest(query), |it| it.0 == *query, |it| digest(&it.0))
            .or_insert_with(|| (*query, Replay::new(rules, subtarget, query)))
            .into_mut();
        let facts = Inquiry::new(self, root, Match::EMPTY);
        let decision = replay.decide(rules, subtarget, query, &facts);
        self.workspace.decisions.answers.replays = replays;
        decision
    }
}

impl Definitions for Builder<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn definition(&self, reg: Reg) -> Option<Inst> {
        Builder::definition(self, reg)
    }

    fn constant(&self, reg: Reg) -> Option<u64> {
        self.splat_value(reg)
    }
}

impl Site for Builder<'_> {
    fn module(&self) -> &Module {
        Builder::module(self)
    }

    fn known(&mut self, reg: Reg) -> Option<Known> {
        let ty = self.ty(reg);
        (ty.is_scalar() && ty.bits() <= 64).then(|| Known {
            ones: crate::mir::low_mask(self.active_bits(reg)),
            signed_bits: self.signed_bits(reg),
        })
    }
}
