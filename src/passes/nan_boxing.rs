//! Sets the upper bits of each float that LLVM's translator has extended into a `nan_boxed` register.
//!
//! The translator leaves them undefined, so this comes before every other pass: any might put other bits there.

use crate::mir::{Editor, Inst, Opcode, Operand, low_mask};
use crate::passes::Context;

pub(crate) fn box_narrow_floats(editor: &mut Editor, context: &Context) {
    let registers = context
        .rules
        .convention(context.subtarget)
        .map_or(&[][..], |it| &it.nan_boxed);
    if registers.is_empty() || !editor.may_have(Opcode::Anyext) {
        return;
    }
    let fills_one = |editor: &Editor, inst: Inst| {
        editor.opcode(inst) == Opcode::Copy
            && matches!(editor.defs(inst), [Operand::Physical(it, _)] if registers.contains(it))
    };
    editor.edit_each(fills_one, fill_with_ones);
}

fn fill_with_ones(editor: &mut Editor, copy: Inst) -> Option<()> {
    let extended = editor.arg(copy, 0)?;
    let extension = editor.defined_by(extended, Opcode::Anyext)?;
    let ty = editor.ty(extended);
    // The translator extends a value in the block that passes it.
    if !ty.is_scalar() || ty.bits() > i64::BITS || editor.home(extension) != editor.home(copy) {
        return None;
    }
    let float_bits = editor.ty(editor.arg(extension, 0)?).bits();
    let ones = editor.int(copy, ty, !low_mask(float_bits) as i64);
    let boxed = editor.compute(copy, Opcode::Or, ty, &[extended.into(), ones.into()]);
    editor.set_arg(copy, 0, boxed);
    Some(())
}
