//! Making constants and addresses again beside their users. LLVM's translator puts them all in the entry block, from
//! where a register allocator may well spill them; that of -O0 always does, at each call and at the end of each block.
//!
//! A *leaf* is such an instruction: it reads no register. The sweep drops one whose users all have their own.

use cranelift_entity::SecondaryMap;

use crate::legalize::Builder;
use crate::mir::{Block, Effects, Inst, Opcode, Operand, Reg, name};

/// In operands.
const LONGEST_PHI_SEARCH: usize = 64;

/// A part of a block with no call in it. Each has its own number.
type Stretch = u64;

#[derive(Default)]
pub(crate) struct Remaking {
    stretch: Stretch,
    /// Between the two frame pseudos of a call.
    is_in_call: bool,
    /// By the register of a leaf: the last stretch that has its value, and the register that holds it there.
    latest: SecondaryMap<Reg, Option<(Stretch, Reg)>>,
    /// The block in hand, up to its last *gap*: a place where an instruction may be added.
    output: Vec<Inst>,
    /// What follows that gap. A constant may be selected as an instruction that changes the flags, so there is no gap
    /// among copies and the target's instructions, which pass values in physical registers.
    after_gap: Vec<Inst>,
    /// The block has had a gap so far.
    has_gap: bool,
}

impl Builder<'_> {
    /// Runs when each block lists its output, and before the sweep.
    pub(crate) fn remake_leaves(&mut self) {
        let mut state = std::mem::take(&mut self.workspace.remaking);
        state.latest.clear();
        for place in 0..self.function.layout.len() {
            self.remake_in_block(&mut state, self.function.layout[place]);
        }
        self.workspace.remaking = state;
    }

    fn remake_in_block(&mut self, state: &mut Remaking, block: Block) {
        let data = &mut self.function.blocks[block];
        let insts = std::mem::take(&mut data.insts);
        state.stretch += 1;
        state.is_in_call = false;
        state.has_gap = data.live_ins.is_empty() && !data.is_landing_pad;
        state.output.clear();
        let mut has_given_to_phis = false;
        for &inst in &insts {
            if !has_given_to_phis && self.is_terminator(inst) {
                self.give_to_phis(state, block);
                has_given_to_phis = true;
            }
            if !self.function.is_phi(inst) && !self.function.is_debug(inst) {
                self.give_to_user(state, inst);
            }
            self.step_over(state, inst);
        }
        if !has_given_to_phis {
            self.give_to_phis(state, block);
        }
        state.output.append(&mut state.after_gap);
        self.function.blocks[block].insts = std::mem::replace(&mut state.output, insts);
    }

    /// Lists `inst`, and notes what it means for those after it.
    fn step_over(&self, state: &mut Remaking, inst: Inst) {
        let opcode = self.function.insts[inst].opcode;
        let opens_gap = if opcode.is_generic() {
            opcode.effects() != Effects::Branch
        } else if self.is_frame_pseudo(inst) {
            state.stretch += Stretch::from(state.is_in_call);
            state.is_in_call = !state.is_in_call;
            true
        } else {
            // The unwinder enters a landing pad at its label, so what stands before that never runs.
            [name!("EH_LABEL"), name!("PHI")].contains(&self.function.inst(inst).name)
        };
        if opens_gap {
            state.output.append(&mut state.after_gap);
            state.output.push(inst);
            state.has_gap = true;
        } else {
            state.after_gap.push(inst);
        }
        if let Some(leaf) = self.leaf_result(inst) {
            state.latest[leaf] = Some((state.stretch, leaf));
        }
    }

    fn leaf_result(&self, inst: Inst) -> Option<Reg> {
        use Opcode::{Constant, Fconstant, FrameIndex, GlobalValue};
        let opcode = self.function.insts[inst].opcode;
        if !matches!(opcode, Constant | Fconstant | FrameIndex | GlobalValue) {
            return None;
        }
        let result = self.function.result(inst)?;
        (!self.workspace.values[result].pinned).then_some(result)
    }

    fn give_to_user(&mut self, state: &mut Remaking, user: Inst) {
        let data = self.function.insts[user];
        for place in data.def_count as usize..data.operand_count as usize {
            self.give_to_operand(state, user, place);
        }
    }

    /// A PHI reads its input at the end of the block that it comes from.
    fn give_to_phis(&mut self, state: &mut Remaking, from: Block) {
        for edge in 0..self.function.blocks[from].successors.len() {
            let successor = self.function.blocks[from].successors[edge].block;
            if self.function.is_entered_early(successor) {
                continue;
            }
            for index in 0..self.function.blocks[successor].insts.len() {
                let phi = self.function.blocks[successor].insts[index];
                let operands = self.function.operands(phi);
                if self.function.insts[phi].opcode != Opcode::Phi {
                    break;
                }
                // Searching every wide PHI for each of its blocks would take quadratic time.
                let mut searched = operands.iter().take(LONGEST_PHI_SEARCH);
                if let Some(place) = searched.position(|it| it.block() == Some(from)) {
                    self.give_to_operand(state, phi, place - 1);
                }
            }
        }
    }

    /// Has operand `place` of `user` read a leaf of the current stretch, if it reads one of another.
    #[inline]
    fn give_to_operand(&mut self, state: &mut Remaking, user: Inst, place: usize) {
        let Operand::Reg(reg, marks) = self.function.operands(user)[place] else {
            return;
        };
        let Some(leaf) = self.workspace.values[reg].def.expand() else {
            return;
        };
        if self.leaf_result(leaf).is_none() || self.is_part_of_address(leaf, user, place) {
            return;
        }
        let near = match state.latest[reg] {
            Some((stretch, near)) if stretch == state.stretch => near,
            _ if !state.has_gap => return,
            _ => {
                let (copy, near) = self.copy_of(leaf, reg);
                state.output.push(copy);
                state.latest[reg] = Some((state.stretch, near));
                near
            }
        };
        if near != reg {
            self.function.operands_mut(user)[place] = Operand::Reg(near, marks);
        }
    }

    /// A selector folds the address of a stack object into its access, wherever that address was made.
    fn is_part_of_address(&self, leaf: Inst, user: Inst, place: usize) -> bool {
        use Opcode::{FrameIndex, Load, Sextload, Store, Zextload};
        let opcode_of = |inst: Inst| self.function.insts[inst].opcode;
        let is_access = matches!(opcode_of(user), Load | Sextload | Zextload | Store);
        opcode_of(leaf) == FrameIndex && is_access && place == 1
    }

    fn copy_of(&mut self, leaf: Inst, result: Reg) -> (Inst, Reg) {
        let data = self.function.insts[leaf];
        let argument = self.function.args(leaf)[0];
        let near = self.reg(self.ty(result));
        self.function.regs[near].spelling = self.function.regs[result].spelling;
        let copy = self.function.make_inst(data, &[near.into()], &[argument]);
        self.workspace.values[near].set_emitted(near, copy, data.opcode, None.into());
        (copy, near)
    }
}
