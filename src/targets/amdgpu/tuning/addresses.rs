//! Adds a long offset that differs between lanes to a uniform address, word by word.
//!
//! For a `G_PTR_ADD`, LLVM first copies the whole address into vector registers. It lets the sum of two words read a
//! scalar register where it lies.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Operand, Reg, Ty};
use crate::pipeline::Context;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::uniformity::Uniformity;

pub(super) fn add_by_words(editor: &mut Editor, context: &Context) {
    let subtarget = context.subtarget;
    // Before VI, an access takes both terms as they are. Some later processors add them in one instruction.
    if !subtarget.supports("volcanic_islands") || subtarget.supports("lshl_add_u64_inst") {
        return;
    }
    let uniformity = Uniformity::shared(editor, context);
    let is_mixed_sum = |editor: &Editor, inst: Inst| match (editor.opcode(inst), editor.args(inst))
    {
        (PtrAdd, &[Operand::Reg(base, _), Operand::Reg(offset, _)]) => {
            editor.ty(offset) == Ty::S64
                && uniformity.is_uniform(base)
                && !uniformity.is_uniform(offset)
        }
        _ => false,
    };
    editor.edit_each(is_mixed_sum, split_sum);
}

fn split_sum(editor: &mut Editor, sum: Inst) -> Option<()> {
    let base = editor.arg(sum, 0)?;
    // An access takes an offset of one word from a scalar base for free.
    let offset = editor.arg(sum, 1).filter(|&it| !is_one_word(editor, it))?;
    let [base_low, base_high] = editor.words_of(sum, base);
    let [offset_low, offset_high] = editor.words_of(sum, offset);

    let types = [Ty::S32, Ty::S1, Ty::S32, Ty::S1];
    let [low, carry, high, unused] = types.map(|ty| editor.add_reg(ty));
    let low_terms = [base_low, offset_low].map(Operand::from);
    editor.insert(sum, Uaddo, &[low, carry], &low_terms);
    let high_terms = [base_high, offset_high, carry].map(Operand::from);
    editor.insert(sum, Uadde, &[high, unused], &high_terms);

    let whole = editor.compute(sum, MergeValues, Ty::S64, &[low.into(), high.into()]);
    editor.replace(sum, Inttoptr, &[whole.into()]);
    Some(())
}

/// Whether `offset` is written as the zero extension of a word.
fn is_one_word(editor: &Editor, offset: Reg) -> bool {
    let upper_word = || editor.constant(editor.arg(editor.defined_by(offset, MergeValues)?, 1)?);
    editor.defined_by(offset, Zext).is_some() || upper_word() == Some(0)
}
