//! LLVM 22 selects a product of singles that is rounded to a half as one mixed multiply-add, with `+0` for the addend.
//! That turns a product of `-0` into `+0`. The addend that changes nothing is `-0`, so the multiply-add is stated here.

use super::mode::Denormals;
use crate::mir::Opcode::*;
use crate::mir::{Editor, Flags, FloatFormat, Inst, InstData, Opcode, Operand, Ty, name};
use crate::pipeline::Context;

/// Runs on a function that has banks, for a processor whose mixed multiply-add is fused.
pub(super) fn add_by_fma(editor: &mut Editor, _: &Context) {
    add_minus_zero(editor, Fma);
}

/// Likewise for one where it is not. LLVM uses that only where singles are flushed.
pub(super) fn add_by_mad(editor: &mut Editor, context: &Context) {
    if !editor.insts().any(|it| editor.opcode(it) == Fptrunc) {
        return;
    }
    let mode = Denormals::of(context.module, editor, 32);
    if mode.kept == 0 {
        // llc reads a missing header as one that keeps denormals, and then cannot select a `G_FMAD`.
        let is_certain = editor.has_target_info() && !mode.is_dynamic;
        add_minus_zero(editor, if is_certain { Fmad } else { Fma });
    }
}

fn add_minus_zero(editor: &mut Editor, multiply_add: Opcode) {
    let is_rounding = |editor: &Editor, inst| editor.opcode(inst) == Fptrunc;
    editor.edit_each(is_rounding, |editor, rounding| {
        let product = folded_product(editor, rounding)?;
        let in_lanes = |editor: &mut Editor, data: InstData, args: &[Operand]| {
            let result = editor.reg_in_class(Ty::S32, name!("vgpr"));
            editor.insert(rounding, data, &[result], args);
            result
        };
        // Only `+0` is an inline constant, but the negation is a modifier.
        let (format, bits) = (FloatFormat::Single, 0);
        let zero = in_lanes(editor, Fconstant.into(), &[Operand::Float { format, bits }]);
        let minus_zero = in_lanes(editor, Fneg.into(), &[zero.into()]);
        let factors = [editor.arg(product, 0)?, editor.arg(product, 1)?];
        let args = [factors[0].into(), factors[1].into(), minus_zero.into()];
        let sum = in_lanes(editor, multiply_add.into(), &args);
        editor.set_arg(rounding, 0, sum);
        Some(())
    });
}

/// The multiplication that the selector would take into `rounding`, if the sign of its zero matters.
fn folded_product(editor: &Editor, rounding: Inst) -> Option<Inst> {
    let single = editor.arg(rounding, 0)?;
    let product = editor.defined_by(single, Fmul)?;
    let is_folded = editor.result_ty(rounding) == Ty::S16
        && editor.ty(single) == Ty::S32
        && editor.reg(single).class != name!("sgpr");
    (is_folded && !editor.inst(product).flags.contains(Flags::NSZ)).then_some(product)
}
