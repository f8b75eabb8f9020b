//! Packs two halves with one `V_PERM_B32`, where LLVM would shift, mask and merge them.
//!
//! This is not a rewrite rule because it must come last: a packed operation would otherwise no longer see the halves
//! that it can pick for itself.

use super::halves::upper_half_of;
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, InstData, Marks, Operand, Reg, Ty, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::uniformity::Uniformity;

const PAIR: Ty = Ty::vector(2, Ty::S16);
/// In a selector, it stands for no byte of a source.
const ZERO_BYTE: i64 = 12;

pub(super) fn by_permutation(editor: &mut Editor, context: &Context) {
    if !context.subtarget.supports("has_packed_16bit") {
        return;
    }
    let uniformity = Uniformity::shared(editor, context);
    let is_pack = |editor: &Editor, inst: Inst| {
        matches!(editor.opcode(inst), BuildVector | BuildVectorTrunc | Trunc)
            && editor.result_ty(inst) == PAIR
            && uniformity.gives_divergent(editor, inst)
    };
    let has_true_halves = context.subtarget.supports("real_true16");
    editor.edit_each(is_pack, |editor, pack| {
        permute(editor, pack, has_true_halves)
    });
}

/// Where a half comes from.
#[derive(Clone, Copy)]
struct Half {
    source: Reg,
    is_upper: bool,
    /// Only its lower byte comes from there, and the other is zero.
    is_byte: bool,
}

impl Half {
    /// The low 16 bits of `reg`. `None` for a constant, which LLVM merges in more cheaply.
    fn of(editor: &Editor, reg: Reg) -> Option<Half> {
        let source = Half::untruncated(editor, reg);
        let masked = editor.defined_by(source, And).and_then(|mask| {
            let is_byte_mask = editor.constant(editor.arg(mask, 1)?)? == 0xff;
            editor.arg(mask, 0).filter(|_| is_byte_mask)
        });
        let source = masked.map_or(source, |value| Half::untruncated(editor, value));
        let maker = editor.opcode(editor.definition(source)?);
        if matches!(maker, Constant | Fconstant | ImplicitDef) {
            return None;
        }
        let word = upper_half_of(editor, source);
        Some(Half {
            source: word.unwrap_or(source),
            is_upper: word.is_some(),
            is_byte: masked.is_some(),
        })
    }

    fn untruncated(editor: &Editor, reg: Reg) -> Reg {
        let truncated = editor
            .defined_by(reg, Trunc)
            .and_then(|inst| editor.arg(inst, 0));
        truncated
            .filter(|&word| editor.ty(word) == Ty::S32)
            .unwrap_or(reg)
    }

    /// The numbers of its two bytes, if its source starts at byte `first`.
    fn selector(self, first: i64) -> i64 {
        let low = first + 2 * i64::from(self.is_upper);
        let high = if self.is_byte { ZERO_BYTE } else { low + 1 };
        low | high << 8
    }
}

fn permute(editor: &mut Editor, pack: Inst, has_true_halves: bool) -> Option<()> {
    let build = match editor.opcode(pack) {
        Trunc => editor.defined_by(editor.arg(pack, 0)?, BuildVector)?,
        _ => pack,
    };
    let low = Half::of(editor, editor.arg(build, 0)?)?;
    let high = Half::of(editor, editor.arg(build, 1)?)?;
    // A true 16-bit register would first have to be copied into a whole one.
    let is_whole = |half: Half| editor.ty(half.source) == Ty::S32;
    if has_true_halves && !(is_whole(low) && is_whole(high)) {
        return None;
    }
    let selector = editor.int(pack, Ty::S32, low.selector(0) | high.selector(4) << 16);

    let mut args = Vec::new();
    for mut source in [high.source, low.source, selector] {
        if editor.ty(source).bits() < 32 {
            source = editor.compute(pack, Anyext, Ty::S32, &[source.into()]);
        }
        args.push(editor.copy_into(pack, name!("vgpr_32"), source).into());
    }
    args.push(Operand::Physical(name!("exec"), Marks::IMPLICIT));
    let written = editor.reg_in_class(PAIR, name!("vgpr_32"));
    editor.insert(
        pack,
        InstData::target(name!("V_PERM_B32_e64")),
        &[written],
        &args,
    );
    editor.replace(pack, Copy, &[written.into()]);
    Some(())
}
