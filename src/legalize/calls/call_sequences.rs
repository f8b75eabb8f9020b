//! The input's own calls. A call sequence is never nested or split across blocks, and what a landing pad needs is made
//! before the call that may unwind to it.

use crate::legalize::Builder;
use crate::legalize::control::physical;
use crate::legalize::view::artifacts;
use crate::legalize::workspace::State;
use crate::mir::{Block, Function, Inst, Opcode};
use crate::rules::Action;

impl Function {
    /// Whether control may leave `block` from a call or an `asm goto` in its middle.
    pub(crate) fn has_early_exit(&self, block: Block) -> bool {
        self.block(block)
            .successors
            .iter()
            .any(|edge| self.is_entered_early(edge.block))
    }

    /// Whether `block` is entered from the middle of its predecessors.
    pub(crate) fn is_entered_early(&self, block: Block) -> bool {
        self.is_landing_pad(block) || self.is_inline_asm_target(block)
    }

    /// The index of the first instruction that belongs to the call by which control may leave `block` early.
    pub(crate) fn start_of_early_exit(&self, block: Block) -> Option<usize> {
        if !self.has_early_exit(block) {
            return None;
        }
        let insts = &self.block(block).insts;
        let position_of = |name: &str| {
            insts
                .iter()
                .rposition(|&inst| self.opcode_name(inst) == name)
        };
        // A call stands between two labels, and a landing pad starts with one more.
        let first_label = || {
            insts[..position_of("EH_LABEL")?]
                .iter()
                .rposition(|&inst| self.opcode_name(inst) == "EH_LABEL")
        };
        let start = position_of(Opcode::InvokeRegionStart.name())
            .or_else(|| position_of("INLINEASM_BR"))
            .or_else(first_label)?;
        let is_operand = |&&inst: &&Inst| physical::written_register(self, inst).is_some();
        Some(start - insts[..start].iter().rev().take_while(is_operand).count())
    }
}

impl Builder<'_> {
    pub(crate) fn is_frame_pseudo(&self, inst: Inst) -> bool {
        let rules = &self.legalizer.rules;
        rules.is_frame_pseudo(self.function.inst(inst))
    }

    /// To be called before each of the input's target instructions is kept.
    pub(crate) fn follow_call_sequence(&mut self, inst: Inst) {
        if !self.is_frame_pseudo(inst) {
            return;
        }
        if !self.is_in_call {
            self.visit_ahead_of_call();
            self.start_input(inst);
        }
        self.is_in_call = !self.is_in_call;
    }

    /// Legalizes, before a sequence opens, the pure operations in it that may become calls or loops. LLVM sinks the
    /// address of a thread-local variable there, for one.
    fn visit_ahead_of_call(&mut self) {
        let start = self.input_index + 1;
        let rest = &self.function.blocks[self.input_block].insts[start..];
        // Nothing moves across the call itself, which may never return.
        let is_generic_code = |&&inst: &&Inst| self.function.inst(inst).opcode != Opcode::Target;
        let end = start + rest.iter().take_while(is_generic_code).count();
        let inst_at = |b: &Self, index: usize| b.function.blocks[b.input_block].insts[index];
        let Some(last) = (start..end).rfind(|&index| self.may_need_room(inst_at(self, index)))
        else {
            return;
        };
        // Its operands may stand in the sequence too.
        for index in start..=last {
            let inst = inst_at(self, index);
            if self.can_go_ahead(inst) {
                self.start_input(inst);
                self.visit(inst);
                self.workspace.marks[inst].skipped = true;
            }
        }
    }

    fn can_go_ahead(&self, inst: Inst) -> bool {
        let opcode = self.function.inst(inst).opcode;
        let mut operands = self.function.args(inst).iter().filter_map(|arg| arg.reg());
        opcode.is_generic()
            && opcode.is_pure()
            && !self.workspace.marks[inst].skipped
            && operands.all(|reg| self.workspace.values[reg].state == State::Ready)
    }

    fn may_need_room(&mut self, inst: Inst) -> bool {
        let opcode = self.function.inst(inst).opcode;
        if !opcode.is_generic() || !opcode.is_pure() || artifacts::may_dissolve(opcode) {
            return false;
        }
        // Without a library, only loops need room, and an address becomes none.
        if opcode == Opcode::GlobalValue
            && self.legalizer.rules.convention(self.subtarget).is_none()
        {
            return false;
        }
        self.input_query(inst).is_some_and(|query| {
            let decision = self.decide(&query, |b| b.function.root_of(inst));
            decision.is_some_and(|decision| decision.action != Action::Legal)
        })
    }
}
