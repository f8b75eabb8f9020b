//! Makes constants and addresses again beside their users. LLVM's translator puts them all in the entry block, from
//! where a register allocator may well spill them; that of -O0 always does, at each call and at the end of each block.
//!
//! A *leaf* is a constant, or an instruction that the rules' `remake` names. It reads no register or, above -O0, only
//! leaves that read none, which stay where they are. One whose users all have their own is dropped.
//!
//! At -O0, no later pass needs the editor's tables, which would cost as much as this pass. So it writes the blocks itself.

use std::cell::LazyCell;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use super::Context;
use crate::mir::{Block, Editor, Effects, Function, Inst, Marks, Opcode, Operand, Reg, name};
use crate::rules::Rules;

/// In operands.
const LONGEST_PHI_SEARCH: usize = 64;

/// In one block.
const USUAL_NEW_LEAVES: usize = 32;

/// A part of a block with no call in it. Each has its own number, from 1.
type Stretch = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
struct LeafId(u32);
entity_impl!(LeafId);

struct Leaf {
    inst: Inst,
    home: Block,
    result: Reg,
    /// The last stretch that has its value, and the register that holds it there.
    latest: (Stretch, Reg),
    is_stack_address: bool,
    has_lost_user: bool,
    keeps_user: bool,
}

impl Leaf {
    fn is_dropped(&self) -> bool {
        self.has_lost_user && !self.keeps_user
    }
}

struct Localizer<'a> {
    function: &'a mut Function,
    rules: &'a Rules,
    leaves: PrimaryMap<LeafId, Leaf>,
    by_result: SecondaryMap<Reg, PackedOption<LeafId>>,
    stretch: Stretch,
    /// The last place in the block where an instruction may be added. A constant may be selected as an instruction that
    /// changes the flags, so there is none among copies and the target's instructions, which pass values in physical
    /// registers.
    gap: Option<usize>,
    /// The new leaves of the block in hand, each with its gap.
    made: Vec<(usize, Inst)>,
    debug_insts: Vec<Inst>,
}

pub(crate) fn localize(editor: &mut Editor, context: &Context) {
    editor.lend(|function| {
        let mut localizer = Localizer {
            leaves: PrimaryMap::with_capacity(function.reg_count() / 2),
            by_result: SecondaryMap::new(),
            function,
            rules: context.rules,
            stretch: 0,
            gap: None,
            made: Vec::with_capacity(USUAL_NEW_LEAVES),
            debug_insts: Vec::new(),
        };
        localizer.find_leaves(context);
        for index in 0..localizer.function.layout.len() {
            let block = localizer.function.layout[index];
            localizer.visit(block);
            localizer.list_made(block);
        }
        localizer.drop_unused();
    });
}

impl Localizer<'_> {
    fn find_leaves(&mut self, context: &Context) {
        let optimizes = LazyCell::new(|| context.subtarget.feature("optimize").is_ok_and(|it| it));
        let function = &*self.function;
        self.by_result.resize(function.reg_count());
        let is_plain =
            |&reg: &Reg| !function.reg(reg).in_header && function.reg(reg).class.is_none();
        for &home in &function.layout {
            for &inst in &function.block(home).insts {
                if self.rules.remakes(function.opcode(inst))
                    && let Some(result) = function.result(inst).filter(is_plain)
                    && (function.sources(inst)).all(|it| self.is_bare_leaf(it) && *optimizes)
                {
                    for id in function
                        .sources(inst)
                        .filter_map(|it| self.by_result[it].expand())
                    {
                        self.leaves[id].keeps_user = true;
                    }
                    let leaf = Leaf {
                        inst,
                        home,
                        result,
                        latest: (0, result),
                        is_stack_address: function.opcode(inst) == Opcode::FrameIndex,
                        has_lost_user: false,
                        keeps_user: function.inst(inst).is_bundled(),
                    };
                    self.by_result[result] = self.leaves.push(leaf).into();
                }
            }
        }
    }

    fn is_bare_leaf(&self, reg: Reg) -> bool {
        let leaf = self.by_result[reg].map(|id| self.leaves[id].inst);
        leaf.is_some_and(|it| self.function.sources(it).next().is_none())
    }

    fn visit(&mut self, block: Block) {
        let data = self.function.block(block);
        self.gap = (data.live_ins.is_empty() && !data.is_landing_pad).then_some(0);
        self.stretch += 1;
        let mut is_in_call = false;
        let mut successors = data.successors.iter();
        let mut owes_phis = successors.any(|it| self.function.phis(it.block).next().is_some());
        for at in 0..data.insts.len() {
            let inst = self.function.block(block).insts[at];
            let data = *self.function.inst(inst);
            if owes_phis && self.rules.ends_block(self.function, inst) {
                self.give_to_phis(block);
                owes_phis = false;
            }
            if self.function.is_debug(inst) {
                self.debug_insts.push(inst);
            } else if self.rules.remakes(data.opcode) && self.pass_leaf(inst).is_some() {
                // Its operands, if it has any, stay.
            } else if !self.function.is_phi(inst) {
                for (index, place) in data.arg_range().enumerate() {
                    if let Some(leaf) = self.leaf_of(self.function.operands[place]) {
                        self.give(leaf, inst, index);
                    }
                }
            }
            let leaves_gap = match data.opcode {
                Opcode::Target if self.rules.is_frame_pseudo(&data) => {
                    self.stretch += Stretch::from(is_in_call);
                    is_in_call = !is_in_call;
                    true
                }
                // The unwinder enters a landing pad at its label, so what stands before that never runs.
                Opcode::Target => [name!("EH_LABEL"), name!("PHI")].contains(&data.name),
                opcode => opcode.is_generic() && opcode.effects() != Effects::Branch,
            };
            if leaves_gap {
                self.gap = Some(at + 1);
            }
        }
        if owes_phis {
            self.give_to_phis(block);
        }
    }

    #[inline]
    fn leaf_of(&self, operand: Operand) -> Option<LeafId> {
        self.by_result[operand.reg()?].expand()
    }

    /// The rest of its stretch reads a leaf as it stands. `None` if `inst` is none.
    fn pass_leaf(&mut self, inst: Inst) -> Option<()> {
        let id = self.leaf_of(*self.function.defs(inst).first()?)?;
        let leaf = &mut self.leaves[id];
        leaf.latest = (self.stretch, leaf.result);
        Some(())
    }

    /// A PHI reads its input at the end of the block that it comes from.
    fn give_to_phis(&mut self, from: Block) {
        for edge in 0..self.function.block(from).successors.len() {
            let successor = self.function.block(from).successors[edge].block;
            if self.function.is_entered_early(successor) {
                continue;
            }
            for at in 0..self.function.block(successor).insts.len() {
                let phi = self.function.block(successor).insts[at];
                if self.function.opcode(phi) != Opcode::Phi {
                    break;
                }
                let args = self.function.args(phi);
                // Searching every wide PHI for each of its blocks would take quadratic time.
                let mut searched = args.iter().take(LONGEST_PHI_SEARCH);
                if let Some(index @ 1..) = searched.position(|it| it.block() == Some(from))
                    && let Some(leaf) = self.leaf_of(args[index - 1])
                {
                    self.give(leaf, phi, index - 1);
                }
            }
        }
    }

    /// Has argument `index` of `user`, which is this leaf, read one of the current stretch.
    #[inline(always)]
    fn give(&mut self, id: LeafId, user: Inst, index: usize) {
        let leaf = &mut self.leaves[id];
        match leaf.is_stack_address && is_address(self.function.opcode(user), index) {
            // A selector folds the address of a stack object into its access, wherever that address was made.
            true => leaf.keeps_user = true,
            false => self.bring_near(id, user, index),
        }
    }

    #[inline(never)]
    fn bring_near(&mut self, id: LeafId, user: Inst, index: usize) {
        let function = &mut *self.function;
        let leaf = &mut self.leaves[id];
        if let Some(gap) = self.gap.filter(|_| leaf.latest.0 != self.stretch) {
            let (twin, result) = repeat(function, leaf, user);
            self.made.push((gap, twin));
            leaf.latest = (self.stretch, result);
        }
        match leaf.latest {
            (stretch, near) if stretch == self.stretch && near != leaf.result => {
                let place = function.defs(user).len() + index;
                if let Operand::Reg(reg, marks) = &mut function.operands_mut(user)[place] {
                    (*reg, *marks) = (near, marks.without(Marks::KILLED));
                }
                leaf.has_lost_user = true;
            }
            _ => leaf.keeps_user = true,
        }
    }

    /// From the end, so that each instruction moves once.
    fn list_made(&mut self, block: Block) {
        let insts = &mut self.function.block_mut(block).insts;
        let mut end = insts.len();
        insts.extend(self.made.iter().map(|it| it.1));
        while let Some((gap, twin)) = self.made.pop() {
            let earlier = self.made.len();
            insts.copy_within(gap..end, gap + earlier + 1);
            insts[gap + earlier] = twin;
            end = gap;
        }
    }

    fn drop_unused(&mut self) {
        let function = &*self.function;
        for phi in function.layout.iter().flat_map(|&it| function.phis(it)) {
            for id in function
                .sources(phi)
                .filter_map(|it| self.by_result[it].expand())
            {
                self.leaves[id].keeps_user = true;
            }
        }
        for debug in std::mem::take(&mut self.debug_insts) {
            self.mend(debug);
        }
        // The leaves of a block follow each other, in its order.
        let all = self.leaves.values().as_slice();
        for leaves in all.chunk_by(|x, y| x.home == y.home) {
            let mut dropped = leaves.iter().filter(|it| it.is_dropped()).peekable();
            if dropped.peek().is_some() {
                let insts = &mut self.function.block_mut(leaves[0].home).insts;
                insts.retain(|&inst| dropped.next_if(|it| it.inst == inst).is_none());
            }
        }
    }

    /// For a debugger, a constant or the address of a stack object needs no register.
    fn mend(&mut self, debug: Inst) {
        for place in 0..self.function.operands(debug).len() {
            let leaf = self.leaf_of(self.function.operands(debug)[place]);
            let Some(leaf) = leaf.map(|id| &self.leaves[id]).filter(|it| it.is_dropped()) else {
                continue;
            };
            let opcodes = [debug, leaf.inst].map(|it| self.function.opcode(it));
            self.function.operands_mut(debug)[place] = match opcodes {
                [
                    Opcode::DbgValue | Opcode::DbgValueList,
                    Opcode::Constant | Opcode::FrameIndex,
                ] => self.function.args(leaf.inst)[0],
                _ => Operand::NO_REGISTER,
            };
        }
    }
}

/// An instruction like the leaf's that stands in no block yet, and its new result.
fn repeat(function: &mut Function, leaf: &Leaf, user: Inst) -> (Inst, Reg) {
    let result = function.regs.push(*function.reg(leaf.result));
    function.regs[result].name = Default::default();
    let mut data = *function.inst(leaf.inst);
    if data.origin.is_none() {
        data.origin = function.inst(user).origin;
    }
    let args = SmallVec::<[Operand; 2]>::from_slice(function.args(leaf.inst));
    (function.make_inst(data, &[result.into()], &args), result)
}

/// Whether argument `index` is where such an instruction loads or stores.
#[inline]
fn is_address(opcode: Opcode, index: usize) -> bool {
    use Opcode::{Load, Sextload, Store, Zextload};
    matches!(
        (opcode, index),
        (Load | Sextload | Zextload, 0) | (Store, 1)
    )
}
