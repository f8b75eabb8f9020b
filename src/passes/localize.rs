//! Makes constants and addresses again beside their users. LLVM's translator puts them all in the entry block, from
//! where a register allocator may well spill them; that of -O0 always does, at each call and at the end of each block.
//!
//! A *leaf* is an instruction that reads no register, and is a constant or named by the rules' `remake`. The commit drops
//! one whose users all have their own.

use cranelift_entity::SecondaryMap;

use super::Context;
use crate::mir::{Block, Editor, Effects, Inst, Opcode, Operand, Place, Reg, name};
use crate::rules::Rules;

/// In operands.
const LONGEST_PHI_SEARCH: usize = 64;

/// A part of a block with no call in it. Each has its own number.
type Stretch = u32;

struct Localizer<'a, 'f> {
    editor: &'a mut Editor<'f>,
    rules: &'a Rules,
    stretch: Stretch,
    /// Between the two frame pseudos of a call.
    is_in_call: bool,
    /// By the register of a leaf: the last stretch that has its value, and the register that holds it there.
    latest: SecondaryMap<Reg, Option<(Stretch, Reg)>>,
    /// The last place in the block where an instruction may be added. A constant may be selected as an instruction that
    /// changes the flags, so there is none among copies and the target's instructions, which pass values in physical
    /// registers.
    gap: Option<Place>,
    /// Each debug value that names a leaf, with the place of that operand and what can stand there if the leaf goes.
    stand_ins: Vec<(Inst, usize, Operand)>,
}

pub(crate) fn localize(editor: &mut Editor, context: &Context) {
    let mut localizer = Localizer {
        latest: SecondaryMap::with_capacity(editor.reg_count()),
        editor,
        rules: context.rules,
        stretch: 0,
        is_in_call: false,
        gap: None,
        stand_ins: Vec::new(),
    };
    for index in 0..localizer.editor.layout().len() {
        localizer.visit(localizer.editor.layout()[index]);
    }
    let stand_ins = localizer.stand_ins;
    if !stand_ins.is_empty() {
        editor.commit();
        editor.lend(|function| {
            for (debug, place, stand_in) in stand_ins {
                let operand = &mut function.operands_mut(debug)[place];
                if operand.reg().is_none() {
                    *operand = stand_in;
                }
            }
        });
    }
}

impl Localizer<'_, '_> {
    fn visit(&mut self, block: Block) {
        let data = self.editor.block(block);
        let starts_with_gap = data.live_ins.is_empty() && !data.is_landing_pad;
        self.gap = starts_with_gap.then(|| self.place_at(block, 0));
        self.stretch += 1;
        self.is_in_call = false;
        let mut has_given_to_phis = false;
        for at in 0..self.editor.block(block).insts.len() {
            let inst = self.editor.block(block).insts[at];
            if !has_given_to_phis && self.rules.ends_block(self.editor, inst) {
                self.give_to_phis(block);
                has_given_to_phis = true;
            }
            if !self.editor.is_phi(inst) && !self.editor.is_debug(inst) {
                for index in 0..self.editor.args(inst).len() {
                    self.give_to_operand(inst, index);
                }
            }
            if self.editor.opcode(inst).is_debug_value() {
                self.note_stand_ins(inst);
            }
            if self.step_over(inst) {
                self.gap = Some(self.place_at(block, at + 1));
            }
        }
        if !has_given_to_phis {
            self.give_to_phis(block);
        }
    }

    /// A constant, or the address of a stack object, needs no register.
    fn note_stand_ins(&mut self, debug: Inst) {
        let editor = &*self.editor;
        for (place, operand) in editor.operands(debug).iter().enumerate() {
            let is_plain =
                |&it: &Inst| matches!(editor.opcode(it), Opcode::Constant | Opcode::FrameIndex);
            let leaf = operand.reg().and_then(|reg| editor.definition(reg));
            if let Some(leaf) = leaf.filter(is_plain) {
                self.stand_ins.push((debug, place, editor.args(leaf)[0]));
            }
        }
    }

    fn place_at(&self, block: Block, at: usize) -> Place {
        let next = self.editor.block(block).insts.get(at);
        next.map_or(Place::End(block), |&next| next.into())
    }

    /// Notes what `inst` means for those after it, and tells whether a gap follows it.
    fn step_over(&mut self, inst: Inst) -> bool {
        if let Some(leaf) = self.leaf_result(inst) {
            self.latest[leaf] = Some((self.stretch, leaf));
        }
        let data = self.editor.inst(inst);
        if data.opcode.is_generic() {
            return data.opcode.effects() != Effects::Branch;
        }
        if self.rules.is_frame_pseudo(data) {
            self.stretch += Stretch::from(self.is_in_call);
            self.is_in_call = !self.is_in_call;
            return true;
        }
        // The unwinder enters a landing pad at its label, so what stands before that never runs.
        [name!("EH_LABEL"), name!("PHI")].contains(&data.name)
    }

    fn leaf_result(&self, inst: Inst) -> Option<Reg> {
        if !self.rules.remakes(self.editor.opcode(inst)) {
            return None;
        }
        let result = self.editor.result(inst)?;
        let data = self.editor.reg(result);
        let is_plain = !data.in_header && data.class.is_none();
        (is_plain && self.editor.sources(inst).next().is_none()).then_some(result)
    }

    /// A PHI reads its input at the end of the block that it comes from.
    fn give_to_phis(&mut self, from: Block) {
        for edge in 0..self.editor.block(from).successors.len() {
            let successor = self.editor.block(from).successors[edge].block;
            if self.editor.is_entered_early(successor) {
                continue;
            }
            for at in 0..self.editor.block(successor).insts.len() {
                let phi = self.editor.block(successor).insts[at];
                if self.editor.opcode(phi) != Opcode::Phi {
                    break;
                }
                // Searching every wide PHI for each of its blocks would take quadratic time.
                let mut searched = self.editor.args(phi).iter().take(LONGEST_PHI_SEARCH);
                if let Some(index @ 1..) = searched.position(|it| it.block() == Some(from)) {
                    self.give_to_operand(phi, index - 1);
                }
            }
        }
    }

    /// Has argument `index` of `user` read a leaf of the current stretch, if it reads one of another.
    #[inline]
    fn give_to_operand(&mut self, user: Inst, index: usize) -> Option<()> {
        let leaf = self.editor.definition(self.editor.arg(user, index)?)?;
        let far = self.leaf_result(leaf)?;
        if self.is_part_of_address(leaf, user, index) {
            return None;
        }
        let near = match self.latest[far] {
            Some((stretch, near)) if stretch == self.stretch => near,
            _ => self.editor.repeat(leaf, self.gap?)?,
        };
        self.latest[far] = Some((self.stretch, near));
        (near != far).then(|| self.editor.set_arg(user, index, near))
    }

    /// A selector folds the address of a stack object into its access, wherever that address was made.
    fn is_part_of_address(&self, leaf: Inst, user: Inst, index: usize) -> bool {
        use Opcode::{FrameIndex, Load, Sextload, Store, Zextload};
        self.editor.opcode(leaf) == FrameIndex
            && matches!(
                (self.editor.opcode(user), index),
                (Load | Sextload | Zextload, 0) | (Store, 1)
            )
    }
}
