//! Packs two halves with one `V_PERM_B32`, where LLVM would shift, mask and merge them.
//!
//! This is not a rewrite rule because it must come last: a packed operation would otherwise no longer see the halves
//! that it can pick for itself.

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, Operand, Reg, Ty};
use crate::rules::Subtarget;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;

const PAIR: Ty = Ty::vector(2, Ty::S16);
/// In a selector, it stands for no byte of a source.
const ZERO_BYTE: i64 = 12;

pub(super) fn by_permutation(
    function: &mut Function,
    subtarget: &Subtarget,
    uniformity: &Uniformity,
) {
    if !subtarget.supports("has_packed_16bit") {
        return;
    }
    let is_pack = |&inst: &Inst| {
        let is_pair = |def: Reg| function.ty(def) == PAIR && !uniformity.is_uniform(def);
        matches!(
            function.inst(inst).opcode,
            BuildVector | BuildVectorTrunc | Trunc
        ) && function.defs(inst)[0].reg().is_some_and(is_pair)
    };
    let packs: Vec<Inst> = function.insts().filter(is_pack).collect();
    if packs.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for pack in packs {
        permute(&mut editor, pack, subtarget.supports("real_true16"));
    }
    editor.finish();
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
        let maker = editor.function.inst(editor.definition(source)?).opcode;
        if matches!(maker, Constant | Fconstant | ImplicitDef) {
            return None;
        }
        let word = editor.upper_half_of(source);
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
            .filter(|&word| editor.function.ty(word) == Ty::S32)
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
    let pair = editor.result(pack)?;
    let build = match editor.function.inst(pack).opcode {
        Trunc => editor.defined_by(editor.arg(pack, 0)?, BuildVector)?,
        _ => pack,
    };
    let low = Half::of(editor, editor.arg(build, 0)?)?;
    let high = Half::of(editor, editor.arg(build, 1)?)?;
    // A true 16-bit register would first have to be copied into a whole one.
    let is_whole = |half: Half| editor.function.ty(half.source) == Ty::S32;
    if has_true_halves && !(is_whole(low) && is_whole(high)) {
        return None;
    }
    let selector = Operand::int(32, low.selector(0) | high.selector(4) << 16);
    let selector = editor.compute(pack, Constant, Ty::S32, &[selector]);

    let mut args = Vec::new();
    for mut source in [high.source, low.source, selector] {
        if editor.function.ty(source).bits() < 32 {
            source = editor.compute(pack, Anyext, Ty::S32, &[source.into()]);
        }
        args.push(editor.copy_into(pack, "vgpr_32", source).into());
    }
    editor.replace_by_vector_instruction(pack, "V_PERM_B32_e64", &[(pair, "vgpr_32")], &args);
    Some(())
}
