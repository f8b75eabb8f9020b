//! Steers LLVM's bank selector, so that no value that differs between lanes lives in a scalar register.
//!
//! That selector knows nothing of control flow. It takes the vector bank where an operand has it, or the instruction
//! needs it. That is right for data divergence, and leaves two gaps: a PHI where lanes meet, and a value that is read after
//! a loop which lanes leave one by one. So each such read gets a PHI at the loop's exit, and each divergent PHI gets its
//! bank here. No `s1` PHI stays, which leaves LLVM's lowering of lane masks nothing to merge.

mod counters;
mod exits;
mod masks;
mod truths;

use smallvec::SmallVec;

use super::Supports;
use super::selectable;
use super::uniformity::Uniformity;
use super::wave::Wave;
use crate::legalize::Refusal;
use crate::mir::{Block, Editor, Inst, Name, Opcode, Place, Reg, Ty, name};
use crate::pipeline::Context;
use crate::rules::Subtarget;
pub(super) use truths::keep_in_words;

/// Runs last, on a legal function.
pub(super) fn steer(editor: &mut Editor, context: &Context) -> Result<(), Refusal> {
    if editor.layout().len() == 1 {
        return Ok(());
    }
    masks::keep_scalar(editor, Wave::of(context.subtarget));
    let uniformity = Uniformity::of(editor);
    exits::close_loops(editor, &uniformity)?;
    if keep_in_words(editor) && context.subtarget.supports("real_true16") {
        selectable::avoid_short_truncations(editor, context);
    }
    counters::keep_scalar_without_lanes(editor, context, &uniformity)?;
    keep_by_lane(editor, &uniformity);
    exits::copy_in_loops(editor, context.subtarget, &uniformity);
    masks::rejoin_first(editor);
    Ok(())
}

fn phis(editor: &Editor) -> Vec<(Block, Inst)> {
    let of_block = |&block: &Block| editor.phis(block).map(move |phi| (block, phi));
    editor.layout().iter().flat_map(of_block).collect()
}

/// Each `G_PHI` of an `s1`, with its block and its result.
pub(super) fn flag_phis(editor: &Editor) -> Vec<(Block, Inst, Reg)> {
    let with_flag = |(block, phi): (Block, Inst)| {
        let flag = editor.result(phi).filter(|&it| editor.ty(it) == Ty::S1)?;
        (editor.opcode(phi) == Opcode::Phi).then_some((block, phi, flag))
    };
    phis(editor).into_iter().filter_map(with_flag).collect()
}

/// Gives the divergent PHIs the vector bank.
fn keep_by_lane(editor: &mut Editor, uniformity: &Uniformity) {
    for block in editor.layout().to_vec() {
        let start = editor.start_of(block);
        for phi in editor.phis(block).collect::<SmallVec<[Inst; 8]>>() {
            let is_open = |&it: &Reg| !uniformity.is_uniform(it) && editor.reg(it).class.is_none();
            let Some(mut result) = editor.result(phi).filter(is_open) else {
                continue;
            };
            // LLVM's combiner may replace a PHI of a narrow scalar by one of its extension, which has lost the bank.
            if matches!(editor.ty(result), Ty::S16 | Ty::S32) {
                result = hide_from_users(editor, start, phi, result);
            }
            editor.set_class(result, name!("vgpr"));
        }
    }
    editor.commit();
}

/// Gives `phi` a new result, whose only user is a `G_FREEZE` that defines `visible` at `place`. LLVM's combiner does not
/// look through that, as it does through a copy, and its selector makes a copy of it.
fn hide_from_users(editor: &mut Editor, place: Place, phi: Inst, visible: Reg) -> Reg {
    let hidden = editor.add_reg(editor.ty(visible));
    editor.set_result(phi, hidden);
    let freeze = editor.beside(phi, Opcode::Freeze);
    editor.insert(place, freeze, &[visible], &[hidden.into()]);
    hidden
}

/// Makes `phi` a machine `PHI`, which LLVM leaves alone. Its result gets `class`, unless it has one.
///
/// A `G_PHI` can be kept out of the scalar bank, but not in it: LLVM takes the vector bank if it meets a back edge.
fn select_phi(editor: &mut Editor, phi: Inst, class: Name) {
    let Some(result) = editor.result(phi) else {
        return;
    };
    if [Name::NONE, name!("sgpr")].contains(&editor.reg(result).class) {
        editor.set_class(result, class);
    }
    let data = editor.inst_mut(phi);
    data.opcode = Opcode::Target;
    data.name = name!("PHI");
}

/// The class of scalar registers for a value of this type.
fn scalar_class(ty: Ty) -> Name {
    match ty.bits() {
        ..=32 => name!("sreg_32"),
        64 => name!("sreg_64"),
        bits => Name::new(&format!("sgpr_{bits}")),
    }
}

/// The class of vector registers for a value of this type.
fn vector_class(subtarget: &Subtarget, ty: Ty) -> Name {
    let aligns_pairs = || subtarget.supports("gfx90a_insts") || subtarget.supports("gfx1250_insts");
    match ty.bits() {
        16 if subtarget.supports("real_true16") => name!("vgpr_16"),
        ..=32 => name!("vgpr_32"),
        bits if aligns_pairs() => Name::new(&format!("vreg_{bits}_align2")),
        bits => Name::new(&format!("vreg_{bits}")),
    }
}
