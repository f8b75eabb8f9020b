//! Finds the first rule whose pattern and guards fit an instruction.

use std::cell::Cell;

use super::draft::Draft;
use super::index::Group;
use super::pass::Pass;
use super::sight::Sight;
use super::{Stop, Workspace};
use crate::ledger::Agent;
use crate::mir::{FloatFormat, Function, Inst, Known, Module, Opcode, Operand, Reg, low_mask};
use crate::rules::facts::{Subject, Test};
use crate::rules::rewrite::traits::{self, PLACES, ROOT, Traits};
use crate::rules::rewrite::{
    CombinerRule, Definitions, Guard, Inquiry, Match, Node, Root, Sieve, Site, Subjects,
};
use crate::rules::{Query, Scope, TableId};

/// The way that a form has taken for a value, by its place and with its names.
pub(super) struct Spelled {
    form: usize,
    value: Reg,
    way: Option<(usize, Match)>,
}

impl<'a> Pass<'a, '_> {
    /// What to put in place of `inst`.
    #[inline(always)]
    pub fn rewrite(&mut self, inst: Inst, sight: &Sight) -> Option<Draft> {
        for group in self.combiner.index(sight.opcode)?.groups() {
            let open = group.open_to(&sight.traits, self.workspace.stopped.is_none());
            if open != 0
                && let Some(draft) = self.try_group(group, open, inst, sight)
            {
                return Some(draft);
            }
        }
        None
    }

    #[inline(never)]
    fn try_group(&mut self, group: &Group, open: u64, inst: Inst, sight: &Sight) -> Option<Draft> {
        let seen = self.look_at_root(inst, sight);
        let mut counted = [Traits::MAX; PLACES + 1];
        // A guard or a flag must get its chance to stop a rule.
        if self.workspace.stopped.is_some() {
            counted.fill(!traits::OF_GUARDS);
            counted[ROOT] = 0;
        }
        let mut passed = group.members(open).filter(|it| it.1.passes(seen, counted));
        passed.find_map(|(rule, sieve)| self.try_rule(*rule, sieve, inst))
    }

    /// In each order of the operands of the commutative operations below the root.
    #[inline(never)]
    fn try_rule(&mut self, rule: usize, sieve: &Sieve, inst: Inst) -> Option<Draft> {
        if !self.suits_subtarget(rule) && self.workspace.stopped.is_none() {
            return None;
        }
        let pattern = &self.combiner.rewrites.rules()[rule].pattern;
        let fixed = u32::from(pattern.exchangeable().is_some());
        let mut order = sieve.first_order();
        loop {
            let mut found = Match::EMPTY;
            found.order = order;
            if found.operation(self, pattern, inst, self.function.result(inst))
                && let Some(draft) = self.try_match(rule, &found, inst)
            {
                return Some(draft);
            }
            order = found.order.next(fixed)?;
        }
    }

    #[inline]
    fn suits_subtarget(&mut self, rule: usize) -> bool {
        *self.workspace.suits_subtarget[rule].get_or_insert_with(|| {
            let rewrites = &self.combiner.rewrites;
            rewrites.suits_subtarget(
                self.context.legalizer.rules(),
                &rewrites.rules()[rule],
                self.context.subtarget,
            )
        })
    }

    fn try_match(&mut self, index: usize, found: &Match, inst: Inst) -> Option<Draft> {
        let rule = &self.combiner.rewrites.rules()[index];
        self.take_root(rule, inst);
        if self.workspace.stopped.is_some() {
            self.record_stop(rule, found);
        }
        let mut guards = rule.guards.iter().filter(|guard| !guard.is_of_subtarget);
        if found.lacks_flag
            || !self.suits_subtarget(index)
            || !guards.all(|guard| self.admits(guard, found))
        {
            return None;
        }
        let draft = self.draft(&rule.replacement, found)?;
        self.may_change(inst, Agent::Rewrite(index))
            .then_some(draft)
    }

    /// Makes `inst` the instruction that guards and results are about.
    pub fn take_root(&mut self, rule: &CombinerRule, inst: Inst) {
        if std::mem::replace(&mut self.root, inst) != inst {
            self.spelled.clear();
        }
        let asked = rule
            .reads_query
            .then(|| self.context.legalizer.query_of(self.function, inst));
        self.query = asked.flatten().unwrap_or(Query::new(TableId::EMPTY, &[]));
    }

    /// Notes the guard, or the flags, if that alone stops the rule.
    fn record_stop(&mut self, rule: &'a CombinerRule, found: &Match) {
        let mut failing = Vec::new();
        for (place, guard) in rule.guards.iter().enumerate() {
            if !self.admits(guard, found) {
                failing.push(place);
            }
        }
        if found.lacks_flag {
            failing.push(rule.guards.len());
        }
        if let (Some(stopped), &[guard]) = (&mut self.workspace.stopped, &failing[..]) {
            stopped.push(Stop { guard });
        }
    }

    pub fn admits(&mut self, guard: &'a Guard, found: &Match) -> bool {
        if let Some((test, must_hold)) = &guard.test
            && let Some(holds) = self.answer_at_once(test, found)
        {
            return holds == *must_hold;
        }
        let is_of_function = matches!(guard.test, Some((Test::Header(..), _)));
        if is_of_function
            && let Some(known) = self
                .settled
                .iter()
                .find(|known| std::ptr::eq(known.0, guard))
        {
            return known.1;
        }
        let holds = self.evaluate(found, |scope| scope.truth(guard.condition)) == Some(true);
        if is_of_function {
            self.settled.push((guard, holds));
        }
        holds
    }

    /// The commonest tests, which need no expression to be evaluated.
    #[inline]
    fn answer_at_once(&mut self, test: &Test, found: &Match) -> Option<bool> {
        let value = |subject| match subject {
            Subject::Named(name) => found.value(name),
            _ => None,
        };
        // One that names an operand by its place needs the root.
        let is_by_place = Cell::new(false);
        let bound = |subject| match subject {
            Subject::Named(name) => Some(found.names[usize::from(name)]),
            _ => {
                is_by_place.set(true);
                None
            }
        };
        let mut subjects = Subjects { site: self, bound };
        let answer = subjects.test(test, |site| site.answer(test, &value, found));
        answer.filter(|_| !is_by_place.get())
    }

    /// Runs `evaluate` where it can read the rule's names and ask about the root.
    pub fn evaluate<T>(&mut self, found: &Match, evaluate: impl FnOnce(&Scope) -> T) -> T {
        let data = self.function.inst(self.root);
        let root = Root::new(
            data.opcode,
            data.flags,
            self.function.args(self.root),
            data.mem(),
        );
        let query = self.query;
        let tables = self.context.legalizer.rules();
        let scope = (self.combiner.rewrites).scope(tables, self.context.subtarget, &query);
        evaluate(&Scope {
            facts: &Inquiry::new(self, &root, *found),
            ..scope
        })
    }

    /// The first way of a form that matches `value`.
    pub fn way_of(&mut self, form: usize, value: Reg) -> Option<(usize, Match)> {
        let mut spelled = self.spelled.iter();
        if let Some(known) = spelled.find(|it| (it.form, it.value) == (form, value)) {
            return known.way;
        }
        let way = self.find_way(form, value);
        self.spelled.push(Spelled { form, value, way });
        way
    }

    /// Unless a way builds an operand or has a condition, it names only values of the size of `value`.
    fn find_way(&mut self, form: usize, value: Reg) -> Option<(usize, Match)> {
        let bits = self.function.ty(value).bits();
        let mut ways = self.combiner.rewrites.forms[form].ways.iter().enumerate();
        let maker = self.definition(value);
        let opcode = maker.map(|it| self.function.opcode(it));
        // Of the maker, once a way has its opcode.
        let mut seen = None;
        ways.find_map(|(place, way)| {
            if let Some((wanted, sieve)) = &way.maker {
                let maker = maker.filter(|_| opcode == Some(*wanted))?;
                let seen = *seen.get_or_insert_with(|| self.look_at_maker(maker));
                sieve
                    .passes(seen, [Traits::MAX; PLACES + 1])
                    .then_some(())?;
            }
            let mut found = Match::EMPTY;
            if !found.operand(self, &way.pattern, value.into()) || found.lacks_flag {
                return None;
            }
            let fits = match way.condition {
                Some(condition) => self.evaluate(&found, |scope| scope.truth(condition))?,
                None => {
                    let mut named = (0..).map_while(|name| found.value(name));
                    named.all(|reg| self.function.ty(reg).bits() == bits)
                        || way.operands.iter().any(|it| matches!(it, Node::Typed(..)))
                }
            };
            fits.then_some((place, found))
        })
    }

    /// A scalar is the same in every lane.
    pub fn lane_constant(&self, reg: Reg, lane: u32) -> Option<u64> {
        let def = self.def(reg)?;
        let bits = match (self.function.inst(def).opcode, self.function.args(def)) {
            (Opcode::Constant, &[Operand::Int { value, .. }]) => value as u64,
            (Opcode::Fconstant, &[Operand::Float { format, bits }])
                if format != FloatFormat::BFloat =>
            {
                bits
            }
            (Opcode::BuildVector | Opcode::BuildVectorTrunc, lanes) => {
                self.lane_constant(lanes.get(lane as usize)?.reg()?, 0)?
            }
            _ => return None,
        };
        Some(bits & low_mask(self.function.ty(reg).lane_bits()))
    }
}

impl Definitions for Pass<'_, '_> {
    fn function(&self) -> &Function {
        self.function
    }

    #[inline]
    fn definition(&self, reg: Reg) -> Option<Inst> {
        let def = self.function.definition(reg)?;
        let is_transparent = match self.combiner.is_peephole {
            true => self.function.sources(def).all(|it| self.def(it).is_some()),
            false => self.workspace.notes[reg].is_transparent,
        };
        is_transparent.then_some(def)
    }

    fn constant(&self, reg: Reg) -> Option<u64> {
        let first = self.lane_constant(reg, 0)?;
        let mut others = 1..self.function.ty(reg).lanes();
        others
            .all(|lane| self.lane_constant(reg, lane) == Some(first))
            .then_some(first)
    }
}

impl Site for Pass<'_, '_> {
    fn module(&self) -> &Module {
        self.context.module
    }

    fn known(&mut self, reg: Reg) -> Option<Known> {
        let ty = self.function.ty(reg);
        let Workspace { notes, known, .. } = self.workspace;
        let is_settled = |reg: Reg| notes[reg].traits != 0 || self.combiner.is_peephole;
        let settled = |reg: Reg| {
            let definition = self.function.definition(reg);
            definition.filter(|&it| is_settled(reg) || it == self.root)
        };
        (ty.is_scalar() && ty.bits() <= 64).then(|| known.of(self.function, &settled, reg))
    }

    fn is_quiet(&self, reg: Reg) -> bool {
        self.function.is_quiet(reg)
    }

    fn answer(
        &mut self,
        test: &Test,
        value: &dyn Fn(Subject) -> Option<Reg>,
        found: &Match,
    ) -> Option<bool> {
        Some(match *test {
            Test::OneUse(subject) => self.function.use_count(value(subject)?) == 1,
            Test::OthersUnused(subject) => {
                let used = value(subject)?;
                let mut results = self.function.results(self.function.definition(used)?);
                results.all(|it| it == used || self.function.use_count(it) == 0)
            }
            Test::SameBlock(subject) => {
                let definition = self.def(value(subject)?);
                definition.and_then(|it| self.function.home(it)) == Some(self.block)
            }
            Test::Divergent(subject) => self.is_divergent(value(subject)?),
            Test::MadeBy(subject, ref opcodes) => {
                let maker = self.function.definition(value(subject)?);
                maker.is_some_and(|it| opcodes.contains(&self.function.opcode(it)))
            }
            Test::IsCanonical(subject) => self.function.is_canonical(value(subject)?),
            Test::UsedBy(subject, ref opcodes) => {
                let mut users = self.function.users(value(subject)?);
                users.any(|user| opcodes.contains(&self.function.opcode(user)))
            }
            Test::OnlyUsedBy(subject, ref opcodes) => {
                let mut users = self.function.users(value(subject)?);
                users.all(|user| opcodes.contains(&self.function.opcode(user)))
            }
            Test::Deeper(first, second) => {
                let opcode = self.function.opcode(self.root);
                self.chain_length(value(first)?, opcode) > self.chain_length(value(second)?, opcode)
            }
            Test::Holds(ref condition) => self.holds(condition, found)?,
            Test::HasForm(form, subject) => {
                let last = self.combiner.rewrites.forms[form].ways.len() - 1;
                self.way_of(form, value(subject)?)
                    .is_some_and(|(way, _)| way < last)
            }
            _ => return None,
        })
    }
}
