//! Carrying out the tables' decision for an operation.

use crate::legalize::control::loops::PlainBranches;
use crate::legalize::tables::rewrite;
use crate::legalize::tables::trace::Step;
use crate::legalize::tables::wording::{Link, describe};
use crate::legalize::vector::lanes;
use crate::legalize::view::artifacts;
use crate::legalize::workspace::State;
use crate::legalize::{Builder, Cause, Op, Refusal, calls, float, integer, memory, vector};
use crate::mir::limits::{MAX_VALUES, TOO_MANY_VALUES};
use crate::mir::{Inst, Opcode, Operand, Ty};
use crate::rules::{Action, Decision, Query};

/// Rules that lead on for longer than this are taken to loop.
const MAX_DEPTH: usize = 48;

impl Builder<'_> {
    /// Legalizes `op` and emits what comes of it.
    pub fn emit(&mut self, op: &Op) {
        if self.refusal.is_some() {
            return self.abandon(op);
        }
        let step = self.open_step(op);
        if self.fold_artifact(op) || (!self.materializing && self.simplify(op)) {
            return;
        }
        self.dispatch_step(op, step);
    }

    /// As [`emit`](Self::emit), for an operation about which the tables have just been asked.
    #[inline]
    pub(crate) fn emit_decided(&mut self, op: &Op, query: &Query, decision: Option<Decision>) {
        let Some(decision) = decision.filter(|_| self.workspace.trace.is_none()) else {
            return self.emit(op);
        };
        if self.fold_artifact(op) || self.simplify(op) {
            return;
        }
        match decision.action {
            Action::Legal => self.keep(op),
            _ => self.carry_out(op, query, decision),
        }
    }

    /// Whether the tables accept one lane of `op`, whatever its operands, so that they need not be asked again. Never
    /// while decisions are being recorded.
    pub(crate) fn is_always_legal_by_lanes(&mut self, op: &Op) -> bool {
        let is_plain = self.workspace.trace.is_none() && !artifacts::may_dissolve(op.opcode);
        is_plain
            && self.op_query(op).is_some_and(|query| {
                let types = query.types.map(Ty::lane);
                self.answer(&Query { types, ..query }).is_always_legal()
            })
    }

    /// As [`emit`](Self::emit), for an operation that is known to be legal.
    #[inline]
    pub(crate) fn emit_legal(&mut self, op: &Op) {
        if self.materializing || !self.simplify(op) {
            self.keep(op);
        }
    }

    /// As [`emit`](Self::emit), but the tables decide even where a view or a simplification could stand in.
    pub(crate) fn dispatch(&mut self, op: &Op) {
        let step = self.open_step(op);
        self.dispatch_step(op, step);
    }

    #[inline]
    fn dispatch_step(&mut self, op: &Op, step: Option<usize>) {
        let Some(query) = self.op_query(op) else {
            return self.keep(op);
        };
        let decision = self.decide(&query, |_| op.root());
        if let Some((trace, step)) = self.workspace.trace.as_mut().zip(step) {
            trace[step].decision = decision;
            trace[step].folded = false;
        }
        match decision {
            Some(decision) if decision.is_legal() => self.keep(op),
            Some(decision) => self.carry_out(op, &query, decision),
            None => self.refuse_for_no_rule(op, &query),
        }
    }

    #[cold]
    fn refuse_for_no_rule(&mut self, op: &Op, query: &Query) {
        let reason = format!(
            "no rule for `{}` matches {}",
            self.name_of(op),
            describe(query)
        );
        self.refuse_for(Cause::NoRule, &reason);
        self.abandon(op);
    }

    /// Runs an action other than `legal`, and sees that it defines every result.
    #[inline(never)]
    fn carry_out(&mut self, op: &Op, query: &Query, decision: Decision) {
        self.descend(
            Link {
                opcode: op.opcode,
                query: *query,
                decision,
            },
            |b| b.apply(op, query, decision),
        );
        let is_pending = |&def: &_| self.workspace.values[def].state == State::Pending;
        if self.refusal.is_none() && op.defs.iter().any(is_pending) {
            let reason = format!(
                "the action for `{}` left a result undefined",
                self.name_of(op)
            );
            self.refuse_for(Cause::Inapplicable, &reason);
        }
        if self.refusal.is_some() {
            self.abandon(op);
        }
    }

    /// Runs `action` as the next link of the chain of rules, within the limits on depth and growth.
    pub(crate) fn descend(&mut self, link: Link, action: impl FnOnce(&mut Self)) {
        if let Some(applied) = &mut self.workspace.applied {
            let origin = self.function.inst(self.input).origin;
            applied.push((origin.expand(), link.decision.rule));
        }
        self.workspace.chain.push(link);
        if self.workspace.chain.len() > MAX_DEPTH {
            let reason =
                format!("the rules go on for more than {MAX_DEPTH} steps, so they seem to loop");
            self.refuse_for(Cause::Loop, &reason);
        } else if self.is_within_limits() {
            action(self);
        }
        self.workspace.chain.pop();
    }

    /// Refuses a function that has grown too much. False after any refusal.
    #[inline]
    pub(crate) fn is_within_limits(&mut self) -> bool {
        // A slice is a quarter of the size of a value with its instruction.
        if self
            .function
            .regs
            .len()
            .max(self.workspace.slices.len() / 4)
            > MAX_VALUES
        {
            self.refuse(TOO_MANY_VALUES);
        }
        self.refusal.is_none()
    }

    fn apply(&mut self, op: &Op, query: &Query, decision: Decision) {
        let applies = match decision.action {
            Action::Legal => return self.keep(op),
            Action::Widen { index, to } => {
                integer::widen(self, op, index, to)
                    || float::widen(self, op, index, to)
                    || memory::widen(self, op, index, to)
            }
            Action::Narrow { index, to } => {
                integer::narrow(self, op, index, to) || float::narrow(self, op, index, to)
            }
            Action::More { lanes, .. } | Action::Fewer { lanes, .. }
                if matches!(
                    op.opcode,
                    Opcode::ExtractVectorElt | Opcode::InsertVectorElt
                ) =>
            {
                vector::access_with_lanes(self, op, lanes)
            }
            Action::More { lanes, .. } => lanes::more(self, op, lanes),
            Action::Fewer { lanes, .. } => lanes::fewer(self, op, lanes),
            Action::Bitcast { index, to } => lanes::bitcast(self, op, index, to),
            Action::Lower(name) | Action::Custom(name) => {
                let (opcodes, lowering) = self.legalizer.actions[name.index()];
                let applies = opcodes.is_empty() || opcodes.contains(&op.opcode);
                if applies {
                    lowering(self, op);
                }
                applies
            }
            // A call cannot be made while another's arguments are being copied.
            Action::Libcall | Action::Rewrite
                if self.is_in_call && Opcode::BLOCK_OPERATIONS.contains(&op.opcode) =>
            {
                return self.expand_block(op, &PlainBranches);
            }
            Action::Libcall => return calls::library_call(self, op, query),
            Action::Rewrite => return rewrite::apply(self, op, query, decision.rule),
            Action::Refuse => return self.refuse(&self.parameters().join(" ")),
        };
        if !applies {
            self.refuse_for(
                Cause::Inapplicable,
                &format!("that action does not apply to `{}`", self.name_of(op)),
            );
        }
    }

    /// Gives up on the function. Only the first reason is kept, and the builder emits nothing more.
    pub fn refuse(&mut self, reason: &str) {
        self.refuse_for(Cause::Stated, reason);
    }

    /// The same, for a function that then has nothing to return.
    pub(crate) fn decline<T>(&mut self, reason: &str) -> Option<T> {
        self.refuse(reason);
        None
    }

    /// Declines unless `holds`.
    pub(crate) fn require(&mut self, holds: bool, reason: &str) -> Option<()> {
        holds.then_some(()).or_else(|| self.decline(reason))
    }

    #[cold]
    pub(crate) fn refuse_for(&mut self, cause: Cause, reason: &str) {
        if self.refusal.is_some() {
            return;
        }
        let inst = self.input;
        let name = self.function.operation_name(inst);
        let message = match self
            .input_query(inst)
            .filter(|query| !query.types[0].is_none())
        {
            Some(query) => format!("cannot legalize `{name}` at {}", describe(&query)),
            None => format!("cannot legalize `{name}`"),
        };
        let mut chain = &self.workspace.chain[..];
        // A loop is shown up to where it closes.
        let closes = |&at: &usize| chain[..at].iter().any(|link| link.query == chain[at].query);
        if let Some(last) = (0..chain.len())
            .find(closes)
            .filter(|_| chain.len() > MAX_DEPTH)
        {
            chain = &chain[..=last];
        }
        let mut notes: Vec<String> = chain
            .iter()
            .map(|link| link.describe(&self.legalizer.rules))
            .collect();
        notes.push(reason.to_owned());
        self.refusal = Some(Refusal {
            inst,
            message,
            notes,
            cause,
        });
    }

    fn name_of(&self, op: &Op) -> &str {
        match op.args.first() {
            Some(&Operand::Intrinsic(name)) => name.as_str(),
            _ => op.opcode.name(),
        }
    }

    /// After a refusal, lowerings run on to their end; their values need only exist.
    pub(crate) fn abandon(&mut self, op: &Op) {
        for &def in &op.defs {
            self.workspace.values[def].state = State::Ready;
        }
    }

    #[inline(always)]
    pub(crate) fn input_query(&self, inst: Inst) -> Option<Query> {
        self.legalizer.query_of(self.function, inst)
    }

    #[inline(always)]
    pub(crate) fn op_query(&self, op: &Op) -> Option<Query> {
        let def = |index| op.defs.get(index).copied();
        let mems = op.mem.into_iter().chain(op.second_mem());
        self.legalizer
            .query_operands(self.function, op.opcode, def, &op.args, mems)
    }

    /// Starts the trace's step for `op`, if there is a trace, and returns its index.
    #[inline(always)]
    fn open_step(&mut self, op: &Op) -> Option<usize> {
        self.workspace.trace.as_ref()?;
        self.record_step(op)
    }

    #[cold]
    fn record_step(&mut self, op: &Op) -> Option<usize> {
        let query = self.op_query(op)?;
        self.record_kept(op.opcode, query, None);
        let trace = self.workspace.trace.as_mut()?;
        trace.last_mut()?.folded = true;
        Some(trace.len() - 1)
    }

    #[inline]
    pub(crate) fn record_kept(&mut self, opcode: Opcode, query: Query, decision: Option<Decision>) {
        if let Some(trace) = &mut self.workspace.trace {
            let depth = self.workspace.chain.len();
            trace.push(Step {
                input: self.input,
                depth,
                opcode,
                query,
                decision,
                folded: false,
            });
        }
    }
}
