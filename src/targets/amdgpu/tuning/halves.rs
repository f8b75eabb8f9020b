//! With true 16-bit registers, reads the upper half of a vector register where it lies.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Reg, Ty, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::uniformity::Uniformity;

const PAIR: Ty = Ty::vector(2, Ty::S16);

pub(super) fn read_in_place(editor: &mut Editor, context: &Context) {
    if !context.subtarget.supports("real_true16") {
        return;
    }
    let uniformity = Uniformity::shared(editor, context);
    let is_half = |editor: &Editor, inst: Inst| {
        editor.opcode(inst) == Trunc
            && editor.result_ty(inst) == Ty::S16
            && uniformity.gives_divergent(editor, inst)
    };
    editor.edit_each(is_half, unmerge_upper_half);
}

/// The `s32` that `reg` is made of, by a logical shift right by 16.
pub(super) fn upper_half_of(editor: &Editor, reg: Reg) -> Option<Reg> {
    let shift = editor.defined_by(reg, Lshr)?;
    let word = editor.arg(shift, 0)?;
    let is_by_half = editor.constant(editor.arg(shift, 1)?)? == 16;
    (is_by_half && editor.ty(word) == Ty::S32).then_some(word)
}

fn unmerge_upper_half(editor: &mut Editor, truncation: Inst) -> Option<()> {
    let half = editor.result(truncation)?;
    let word = upper_half_of(editor, editor.arg(truncation, 0)?)?;
    // LLVM selects other users only on whole registers.
    let takes_halves = |user: Inst| {
        matches!(
            editor.opcode(user),
            Icmp | Fcmp | Add | Sub | Mul | Fadd | Fsub | Fmul | Fma | Fcanonicalize | Select
        )
    };
    if !editor.users(half).all(takes_halves) {
        return None;
    }
    let pair = editor.compute(truncation, Bitcast, PAIR, &[word.into()]);
    // LLVM would read the upper half of a scalar register as the lower.
    let pair = editor.copy_into(truncation, name!("vgpr_32"), pair);
    let unused = editor.add_reg(Ty::S16);
    editor.insert(truncation, UnmergeValues, &[unused, half], &[pair.into()]);
    editor.remove(truncation);
    Some(())
}
