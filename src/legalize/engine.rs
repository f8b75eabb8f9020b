//! The walk over a function: each block in reverse post-order, each instruction once.
//!
//! The input's instructions are never changed, and its blocks only once all has gone well.

use cranelift_entity::EntityRef;

use super::calls::thread_locals;
use super::view::artifacts;
use super::{Builder, Op, Refusal};
use crate::mir::{Block, Cfg, Inst, Marks, Opcode, Operand, Ty};
use crate::rules::{Decision, Preference, Query};

/// Arithmetic on wider lanes is refused: multiplying grows with the square of the width.
const MAX_ARITHMETIC_BITS: u32 = 4096;

/// By opcode: whether an instruction that the tables accept needs nothing but a place in the output.
pub(super) fn plain_opcodes() -> Vec<bool> {
    let is_plain = |&opcode: &Opcode| {
        let has_own_way = matches!(opcode, Opcode::Phi | Opcode::Constant)
            || opcode.is_intrinsic()
            || artifacts::may_be_artifact(opcode);
        opcode.is_generic() && !has_own_way
    };
    Opcode::ALL.iter().map(is_plain).collect()
}

pub(super) fn run(mut b: Builder) -> Result<(), Refusal> {
    b.workspace
        .decisions
        .switch_to(&b.legalizer.rules, b.subtarget.features());
    // Dominance matters only to sharing.
    b.workspace.cfg = match b.subtarget.prefers(Preference::ShareAcrossBlocks) {
        true => Cfg::of(b.function),
        false => Cfg::of_order_alone(b.function).into(),
    };
    let module = b.module();
    let moved = thread_locals::move_to_users(b.function, module);
    let mut outcome = b.attempt(&moved.originals);
    if outcome.is_err() {
        // What nothing uses need not be legal. Finding it costs a pass, so only a refusal pays for that.
        let dead = b.dead_inputs();
        if !dead.is_empty() && b.attempt(&dead).is_ok() {
            outcome = Ok(());
        } else if b.workspace.trace.is_some() {
            // The trace must be that of the attempt whose refusal is reported.
            outcome = b.attempt(&moved.originals);
        }
    }
    if outcome.is_err() {
        moved.undo(b.function);
    }
    outcome
}

impl Builder<'_> {
    fn attempt(&mut self, skipped: &[Inst]) -> Result<(), Refusal> {
        self.workspace.reset(self.function);
        self.input_insts = self.function.insts.len();
        self.input_regs = self.function.regs.len();

        for &inst in skipped {
            self.workspace.marks[inst].skipped = true;
        }
        for index in 0..self.workspace.cfg.order.len() {
            self.visit_block(self.workspace.cfg.order[index]);
        }
        self.is_closing_phis = true;
        self.close_phis();
        self.is_closing_phis = false;
        if let Some(refusal) = self.refusal.take() {
            self.undo();
            return Err(refusal);
        }
        self.commit();
        Ok(())
    }

    fn undo(&mut self) {
        for (reg, data) in self.workspace.undo.regs.drain(..).rev() {
            self.function.regs[reg] = data;
        }
        if let Some((header, live_ins)) = self.workspace.undo.header.take() {
            self.function.header = header;
            self.function.blocks[self.function.layout[0]]
                .live_ins
                .truncate(live_ins);
        }
    }

    fn visit_block(&mut self, block: Block) {
        self.input_block = block;
        self.block = block;
        self.in_terminators = false;
        self.is_in_call = false;
        let first_terminator = self.first_terminator(block);
        let early_exit = self.function.start_of_early_exit(block);
        for index in 0..self.function.blocks[block].insts.len() {
            let inst = self.function.blocks[block].insts[index];
            if self.refusal.is_some() {
                return;
            }
            if early_exit == Some(index) {
                self.start_tail();
            }
            if !self.workspace.marks[inst].skipped {
                self.input_index = index;
                self.in_terminators = index >= first_terminator;
                self.start_input(inst);
                self.visit(inst);
                if !self.workspace.writes_to_repeat.is_empty() {
                    self.restore_physical_registers();
                }
            }
        }
        self.in_terminators = false;
        self.is_in_call = false;
    }

    fn first_terminator(&self, block: Block) -> usize {
        let insts = &self.function.blocks[block].insts;
        let ending = insts
            .iter()
            .enumerate()
            .rev()
            .filter(|&(_, &inst)| !self.function.opcode(inst).is_debug_value());
        ending
            .take_while(|&(_, &inst)| self.is_terminator(inst))
            .last()
            .map_or(insts.len(), |(index, _)| index)
    }

    pub(super) fn start_input(&mut self, inst: Inst) {
        self.input = inst;
        self.origin = inst;
    }

    #[inline]
    pub(super) fn visit(&mut self, inst: Inst) {
        let opcode = self.function.insts[inst].opcode;
        let is_kept = match opcode {
            Opcode::Copy => self.keep_if_settled(inst, |_| true),
            _ => self.is_plain(opcode) && self.keep_if_settled(inst, |b| b.was_found_legal(inst)),
        };
        if !is_kept {
            self.visit_by_kind(inst, opcode);
        }
    }

    /// Whether the tables alone decide on the opcode, and nobody is to be told of it.
    #[inline(always)]
    fn is_plain(&self, opcode: Opcode) -> bool {
        self.legalizer.is_plain[opcode as usize] && self.workspace.trace.is_none()
    }

    /// Whether the tables have said that every instruction like `inst` is legal.
    #[inline(always)]
    fn was_found_legal(&self, inst: Inst) -> bool {
        let Some(query) = self.input_query(inst) else {
            return false;
        };
        matches!(self.remembered_answer(&query), Some(answer) if answer.is_always_legal())
    }

    /// The way of most instructions: keeps `inst` if no operand of it has changed, and it is legal.
    #[inline(always)]
    fn keep_if_settled(&mut self, inst: Inst, is_legal: impl FnOnce(&Self) -> bool) -> bool {
        let function = &*self.function;
        let data = &function.insts[inst];
        let (defs, args) = function.defs_and_args(inst);
        let values = &self.workspace.values;
        let is_settled = |arg: &Operand| match *arg {
            Operand::Reg(reg, marks) => {
                values[reg].is_readable_as(reg, marks) && !values[reg].has_view()
            }
            _ => true,
        };
        if !args.iter().all(is_settled) || !is_legal(self) {
            return false;
        }
        let home = Some(self.block).filter(|_| !self.in_terminators).into();
        for def in defs.iter().filter_map(|def| def.reg()) {
            self.workspace.values[def].set_emitted(def, inst, data.opcode, home);
        }
        self.workspace.blocks[self.block.index()].append(inst, self.in_terminators);
        true
    }

    #[inline(never)]
    fn visit_by_kind(&mut self, inst: Inst, opcode: Opcode) {
        match opcode {
            Opcode::Target => {
                if let Some(variable) = self.stack_guard_read_by(inst) {
                    return self.load_stack_guard(inst, variable);
                }
                self.follow_call_sequence(inst);
                self.keep_input(inst);
            }
            Opcode::Copy => self.visit_copy(inst),
            Opcode::Phi => self.visit_phi(inst),
            Opcode::Constant => self.visit_constant(inst),
            Opcode::DbgValue | Opcode::DbgValueList => self.place_debug_value(inst),
            opcode => self.visit_generic(inst, opcode),
        }
    }

    fn visit_generic(&mut self, inst: Inst, opcode: Opcode) {
        let Some(query) = self.input_query(inst) else {
            return self.keep_input(inst);
        };
        let decision = self.decide(&query, |b| b.function.root_of(inst));
        let is_legal = decision.is_some_and(Decision::is_legal);
        let values = &self.workspace.values;
        let (defs, args) = self.function.defs_and_args(inst);
        let is_pinned = defs
            .iter()
            .any(|def| def.reg().is_some_and(|reg| values[reg].pinned));
        let is_artifact = artifacts::may_be_artifact(opcode);
        let sees_a_view = |arg: &Operand| {
            arg.reg()
                .is_some_and(|reg| values[values[reg].same].has_view())
        };
        // A legal instruction may still be done for less through views, unless its result must keep its register.
        let may_be_cheaper = || !is_pinned && (is_artifact || args.iter().any(sees_a_view));
        if is_legal && !may_be_cheaper() {
            self.record_kept(opcode, query, decision);
            return if opcode == Opcode::Constant && !is_pinned {
                self.keep_shared_input(inst)
            } else {
                self.keep_input(inst)
            };
        }
        self.rewrite_input(inst, &query, decision, is_pinned);
    }

    /// For an instruction that is not legal, or whose operands may let it be done for less.
    #[inline(never)]
    fn rewrite_input(
        &mut self,
        inst: Inst,
        query: &Query,
        decision: Option<Decision>,
        is_pinned: bool,
    ) {
        let opcode = self.function.insts[inst].opcode;
        if let Some(ty) = query.types.iter().find(|ty| ty.is_scalable()) {
            return self.refuse(&format!(
                "`{ty}` is a scalable vector, which gmir does not legalize"
            ));
        }
        if opcode.is_lanewise()
            && query
                .types
                .iter()
                .any(|ty| ty.lane_bits() > MAX_ARITHMETIC_BITS)
        {
            return self.refuse(&format!(
                "arithmetic is limited to {MAX_ARITHMETIC_BITS} bits in a lane"
            ));
        }
        let mut op = Op::of(self.function, inst);
        // llc lets an instruction read its own result, which has no value yet.
        for arg in op.args.iter_mut() {
            if let Some(reg) = arg.reg().filter(|reg| op.defs.contains(reg)) {
                *arg = self.undefined(self.ty(reg)).into();
            }
        }
        if is_pinned {
            return self.rewrite_pinned(&mut op);
        }
        let is_legal = decision.is_some_and(Decision::is_legal);
        if is_legal && artifacts::may_be_artifact(opcode) && self.keep_artifact(inst, &op) {
            return self.record_kept(opcode, *query, decision);
        }
        self.emit_decided(&op, query, decision);
    }

    /// Most of the input's constants repeat one that is in the output, and so is legal.
    #[inline]
    fn visit_constant(&mut self, inst: Inst) {
        if let &[Operand::Reg(def, _), value] = self.function.operands(inst)
            && !self.workspace.values[def].pinned
            && self.workspace.trace.is_none()
        {
            match self.find_literal(Opcode::Constant, self.ty(def), value) {
                Ok(earlier) => return self.define(def, earlier),
                Err(hash) if self.keep_if_settled(inst, |b| b.was_found_legal(inst)) => {
                    return self.workspace.shared.insert(hash, inst);
                }
                Err(_) => {}
            }
        }
        self.visit_generic(inst, Opcode::Constant);
    }

    /// Legalizes `op` into new registers, and copies those into the pinned ones.
    fn rewrite_pinned(&mut self, op: &mut Op) {
        let defs = op.defs.clone();
        for def in op.defs.iter_mut() {
            if self.workspace.values[*def].pinned {
                *def = self.reg(self.ty(*def));
            }
        }
        self.emit(op);
        for (&def, &value) in defs
            .iter()
            .zip(&op.defs)
            .filter(|(def, value)| def != value)
        {
            self.define(def, value);
        }
    }

    fn visit_copy(&mut self, inst: Inst) {
        if let [
            Operand::Reg(to, Marks::NONE),
            Operand::Reg(from, Marks::NONE),
        ] = *self.function.operands(inst)
        {
            let from = self.resolve(from);
            let ty = self.ty(to);
            let source = &self.workspace.values[from];
            let is_plain = !self.workspace.values[to].pinned
                && !source.pinned
                && ty != Ty::NONE
                && ty == self.ty(from);
            if is_plain && source.has_view() {
                return self.define(to, from);
            }
        }
        self.keep_input(inst);
    }

    /// Keeps an input instruction. It is copied only if an operand has to change.
    pub(super) fn keep_input(&mut self, inst: Inst) {
        let values = &self.workspace.values;
        let stays = |arg: &Operand| match *arg {
            Operand::Reg(reg, marks) => values[reg].is_readable_as(reg, marks),
            _ => true,
        };
        let inst = if self.function.args(inst).iter().all(stays) {
            inst
        } else {
            self.with_real_args(inst)
        };
        self.workspace.blocks[self.block.index()].append(inst, self.in_terminators);
        self.note_defs(inst);
    }

    fn with_real_args(&mut self, inst: Inst) -> Inst {
        let mut operands =
            smallvec::SmallVec::<[Operand; 8]>::from_slice(self.function.operands(inst));
        let data = self.function.insts[inst];
        let (defs, args) = operands.split_at_mut(data.def_count as usize);
        for arg in args.iter_mut() {
            match *arg {
                Operand::Reg(reg, marks) if !marks.defines() => {
                    *arg = Operand::Reg(self.materialize(reg), marks.without(Marks::KILLED));
                }
                _ => {}
            }
        }
        self.function.make_inst(data, defs, args)
    }
}
