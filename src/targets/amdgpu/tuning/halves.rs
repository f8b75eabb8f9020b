//! With true 16-bit registers, reads the upper half of a vector register where it lies.

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, Ty, Users};
use crate::rules::Subtarget;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;

const PAIR: Ty = Ty::vector(2, Ty::S16);

pub(super) fn read_in_place(
    function: &mut Function,
    subtarget: &Subtarget,
    uniformity: &Uniformity,
) {
    if !subtarget.supports("real_true16") {
        return;
    }
    let is_half = |&inst: &Inst| {
        let is_vector_half = |def| function.ty(def) == Ty::S16 && !uniformity.is_uniform(def);
        function.inst(inst).opcode == Trunc
            && function.defs(inst)[0].reg().is_some_and(is_vector_half)
    };
    let truncations: Vec<Inst> = function.insts().filter(is_half).collect();
    if truncations.is_empty() {
        return;
    }
    let users = Users::of(function);
    let mut editor = Editor::new(function);
    for truncation in truncations {
        unmerge_upper_half(&mut editor, &users, truncation);
    }
    editor.finish();
}

fn unmerge_upper_half(editor: &mut Editor, users: &Users, truncation: Inst) -> Option<()> {
    let half = editor.result(truncation)?;
    let word = editor.upper_half_of(editor.arg(truncation, 0)?)?;
    // LLVM selects other users only on whole registers.
    let takes_halves = |user: Inst| {
        matches!(
            editor.function.inst(user).opcode,
            Icmp | Fcmp | Add | Sub | Mul | Fadd | Fsub | Fmul | Fma | Fcanonicalize | Select
        )
    };
    if !users.iter(half).all(takes_halves) {
        return None;
    }
    let pair = editor.compute(truncation, Bitcast, PAIR, &[word.into()]);
    // LLVM would read the upper half of a scalar register as the lower.
    let pair = editor.copy_into(truncation, "vgpr_32", pair);
    let unused = editor.function.add_reg(Ty::S16);
    editor.insert(
        truncation,
        InstData::new(UnmergeValues),
        &[unused, half],
        &[pair.into()],
    );
    editor.remove(truncation);
    Some(())
}
