//! Asking the tables about an operation, and carrying out their answer.

use super::output::mix;
use super::trace::Step;
use super::workspace::State;
use super::{Builder, Cause, Op, Refusal, float, integer, lanes, memory, vector};
use crate::mir::{Inst, MemData, Opcode, Operand, Ty};
use crate::rules::{Action, Decision, Query};

/// Rules that lead on for longer than this are taken to loop.
const MAX_DEPTH: usize = 48;
/// Values that one input instruction may give rise to.
const MAX_GROWTH: usize = 1 << 22;

impl Builder<'_> {
    /// Legalizes `op` and emits what comes of it.
    pub fn emit(&mut self, op: &Op) {
        if self.refusal.is_some() {
            return self.abandon(op);
        }
        let step = self
            .ws
            .trace
            .is_some()
            .then(|| self.open_step(op))
            .flatten();
        if self.fold_artifact(op) || (!self.materializing && self.simplify(op)) {
            return self.close_step(step);
        }
        self.dispatch_step(op, step);
    }

    /// As [`emit`](Self::emit), but the tables decide even where a view or a simplification could stand in.
    pub(super) fn dispatch(&mut self, op: &Op) {
        let step = self
            .ws
            .trace
            .is_some()
            .then(|| self.open_step(op))
            .flatten();
        self.dispatch_step(op, step);
    }

    fn dispatch_step(&mut self, op: &Op, step: Option<usize>) {
        let Some(query) = self.op_query(op) else {
            return self.keep(op);
        };
        let decision = self.decide(&query);
        if let Some((trace, step)) = self.ws.trace.as_mut().zip(step) {
            trace[step].decision = decision;
            trace[step].folded = false;
        }
        match decision {
            Some(Decision {
                action: Action::Legal,
                ..
            }) => self.keep(op),
            Some(decision) => {
                self.descend(op.opcode, query, decision, |b| b.apply(op, decision.action))
            }
            None => self.refuse_for(
                Cause::NoRule,
                &format!(
                    "no rule for `{}` matches {}",
                    self.name_of(op),
                    describe(&query)
                ),
            ),
        }
        if self.refusal.is_none()
            && op
                .defs
                .iter()
                .any(|&def| self.ws.values[def].state == State::Pending)
        {
            self.refuse_for(
                Cause::Inapplicable,
                &format!(
                    "the action for `{}` left a result undefined",
                    self.name_of(op)
                ),
            );
        }
        if self.refusal.is_some() {
            self.abandon(op);
        }
        self.close_step(step);
    }

    /// Runs `action` as the next link of the chain of rules, within the limits on depth and growth.
    pub(super) fn descend(
        &mut self,
        opcode: Opcode,
        query: Query,
        decision: Decision,
        action: impl FnOnce(&mut Self),
    ) {
        self.ws.chain.push((opcode, query, decision));
        if self.ws.chain.len() > MAX_DEPTH {
            self.refuse_for(
                Cause::Loop,
                &format!("the rules go on for more than {MAX_DEPTH} steps, so they seem to loop"),
            );
        } else if self.f.regs.len() - self.regs_before_input > MAX_GROWTH {
            self.refuse(&format!(
                "one instruction may grow to at most {MAX_GROWTH} values"
            ));
        } else if self.refusal.is_none() {
            action(self);
        }
        self.ws.chain.pop();
    }

    fn apply(&mut self, op: &Op, action: Action) {
        let applies = match action {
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
            Action::Libcall => match self.legalizer.libcall {
                Some(call) => return call(self, op),
                None => {
                    return self.refuse("this back end has no `libcall` action to make the call");
                }
            },
            _ => {
                let reason = self.parameters().join(" ");
                return self.refuse(&reason);
            }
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

    pub(super) fn refuse_for(&mut self, cause: Cause, reason: &str) {
        if self.refusal.is_some() {
            return;
        }
        let inst = self.input;
        let name = self.f.intrinsic(inst).unwrap_or(self.f.opcode_name(inst));
        let types = self
            .input_query(inst)
            .filter(|query| !query.types[0].is_none());
        let at = types
            .map(|query| format!(" at {}", describe(&query)))
            .unwrap_or_default();
        let chain = &self.ws.chain;
        // A loop is shown up to where it closes.
        let closes = |at: &usize| chain[..*at].iter().any(|link| link.1 == chain[*at].1);
        let shown = (0..chain.len())
            .find(closes)
            .filter(|_| chain.len() > MAX_DEPTH)
            .map_or(chain.len(), |at| at + 1);
        let mut notes: Vec<String> = chain[..shown]
            .iter()
            .map(|link| self.describe_link(link))
            .collect();
        notes.push(reason.to_owned());
        self.refusal = Some(Refusal {
            inst,
            message: format!("cannot legalize `{name}`{at}"),
            notes,
            cause,
        });
    }

    fn describe_link(&self, (opcode, query, decision): &(Opcode, Query, Decision)) -> String {
        let rules = &self.legalizer.rules;
        let subject = format!("`{}` at {}", opcode.name(), describe(query));
        let deed = match decision.action {
            Action::Widen { to, .. } => format!("widens {subject} to `{to}`"),
            Action::Narrow { to, .. } => format!("narrows {subject} to `{to}`"),
            Action::More { lanes, .. } => format!("pads {subject} to {lanes} lanes"),
            Action::Fewer { lanes: 1, .. } => format!("scalarizes {subject}"),
            Action::Fewer { lanes, .. } => format!("splits {subject} into {lanes} lanes"),
            Action::Bitcast { to, .. } => format!("bitcasts {subject} to `{to}`"),
            Action::Lower(name) | Action::Custom(name) => {
                format!(
                    "lowers {subject} by `{}`",
                    rules.action_names()[name.index()].text
                )
            }
            Action::Libcall => format!("makes a library call of {subject}"),
            _ => format!("refuses {subject}"),
        };
        format!("{} {deed}", rules.location(decision.rule))
    }

    fn name_of(&self, op: &Op) -> &str {
        if let Some(&Operand::Intrinsic(name)) = op.args.first() {
            self.f.text(name)
        } else {
            op.opcode.name()
        }
    }

    /// After a refusal, lowerings run on to their end; their values need only exist.
    pub(super) fn abandon(&mut self, op: &Op) {
        op.defs
            .iter()
            .for_each(|&def| self.ws.values[def].state = State::Ready);
    }

    /// Whether the tables accept `opcode` at these types, given by type index.
    pub fn is_legal(&mut self, opcode: Opcode, types: &[Ty]) -> bool {
        self.action(opcode, types, None) == Some(Action::Legal)
    }

    /// Whether the tables accept this access.
    pub fn is_legal_access(
        &mut self,
        opcode: Opcode,
        value: Ty,
        pointer: Ty,
        mem: &MemData,
    ) -> bool {
        self.action(opcode, &[value, pointer], Some(mem)) == Some(Action::Legal)
    }

    pub(super) fn action(
        &mut self,
        opcode: Opcode,
        types: &[Ty],
        mem: Option<&MemData>,
    ) -> Option<Action> {
        let query = self.legalizer.query(opcode, types, mem);
        self.decide(&query).map(|decision| decision.action)
    }

    #[inline(always)]
    pub(super) fn decide(&mut self, query: &Query) -> Option<Decision> {
        match self
            .ws
            .decisions
            .find(digest(query), |known| known.0 == *query)
        {
            Some(known) => known.1,
            None => self.decide_anew(query),
        }
    }

    #[cold]
    fn decide_anew(&mut self, query: &Query) -> Option<Decision> {
        let decision = self.legalizer.rules.decide(self.subtarget, query);
        self.ws
            .decisions
            .insert_unique(digest(query), (*query, decision), |known| digest(&known.0));
        decision
    }

    #[inline]
    pub(super) fn input_query(&self, inst: Inst) -> Option<Query> {
        self.legalizer.query_of(self.f, inst)
    }

    fn op_query(&self, op: &Op) -> Option<Query> {
        self.legalizer.query_operands(
            self.f,
            op.opcode,
            |index| op.defs.get(index).copied(),
            &op.args,
            op.mem,
        )
    }

    #[cold]
    fn open_step(&mut self, op: &Op) -> Option<usize> {
        let query = self.op_query(op)?;
        self.record_kept(op.opcode, query, None);
        let trace = self.ws.trace.as_mut()?;
        trace.last_mut()?.folded = true;
        Some(trace.len() - 1)
    }

    fn close_step(&mut self, step: Option<usize>) {
        if let Some((trace, step)) = self.ws.trace.as_mut().zip(step) {
            trace[step].emitted.end = self.f.insts.len();
        }
    }

    #[inline]
    pub(super) fn record_kept(&mut self, opcode: Opcode, query: Query, decision: Option<Decision>) {
        if let Some(trace) = &mut self.ws.trace {
            let depth = self.ws.chain.len();
            let emitted = self.f.insts.len()..self.f.insts.len();
            trace.push(Step {
                input: self.input,
                depth,
                opcode,
                query,
                decision,
                folded: false,
                emitted,
            });
        }
    }
}

/// Two multiplications, where a general hasher spends one on each field.
#[inline(always)]
fn digest(query: &Query) -> u64 {
    let [first, second, third] = query.types.map(Ty::packed);
    let access = query.mem_type.packed().rotate_left(13) ^ u64::from(query.mem_align) << 40;
    mix(
        mix(
            first ^ (query.table.index() as u64) << 52,
            second.rotate_left(21),
        ),
        third.rotate_left(7) ^ access,
    )
}

fn describe(query: &Query) -> String {
    let types: Vec<String> = query
        .types
        .iter()
        .filter(|ty| !ty.is_none())
        .map(|ty| format!("`{ty}`"))
        .collect();
    let mut text = if types.is_empty() {
        "no type".to_owned()
    } else {
        types.join(", ")
    };
    if !query.mem_type.is_none() {
        let kind = if query.atomic {
            "atomic access"
        } else {
            "access"
        };
        text += &format!(
            " ({kind} of `{}`, align {})",
            query.mem_type, query.mem_align
        );
    }
    text
}
