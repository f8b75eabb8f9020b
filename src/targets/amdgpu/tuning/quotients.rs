//! Brings a uniform division back to the scalar unit.
//!
//! A division of integers starts with a float reciprocal, which only the vector unit has. All that is computed from it
//! would stay there, and with that most addresses of the kernel.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Operand, Ty, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::banks::may_run_empty;
use crate::targets::amdgpu::uniformity::Uniformity;

pub(super) fn read_estimates(editor: &mut Editor, context: &Context) {
    // Before GFX9, the scalar unit has no upper half of a product.
    if !context.subtarget.supports("gfx9") {
        return;
    }
    let uniformity = Uniformity::shared(editor, context);
    let is_estimate = |editor: &Editor, inst: Inst| {
        editor.opcode(inst) == Fptoui
            && editor.result(inst).is_some_and(|estimate| {
                let refines = |user| {
                    editor.opcode(user) == Umulh && !uniformity.gives_divergent(editor, user)
                };
                editor.ty(estimate) == Ty::S32 && editor.users(estimate).any(refines)
            })
    };
    let estimates = editor.find_all(is_estimate);
    if estimates.is_empty() || may_run_empty(editor, context.module, context.subtarget) {
        return;
    }
    for estimate in estimates {
        let float = editor.args(estimate)[0];
        let in_lanes = editor.compute(estimate, Fptoui, Ty::S32, &[float]);
        let first_lane = Operand::Intrinsic(name!("llvm.amdgcn.readfirstlane"));
        editor.replace(
            estimate,
            IntrinsicConvergent,
            &[first_lane, in_lanes.into()],
        );
    }
}
