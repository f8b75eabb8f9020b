//! Adds a long offset that differs between lanes to a uniform address, word by word.
//!
//! For a `G_PTR_ADD`, LLVM first copies the whole address into vector registers. It lets the sum of two words read a
//! scalar register where it lies.

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, Operand, Reg, Ty};
use crate::rules::Subtarget;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;

pub(super) fn add_by_words(
    function: &mut Function,
    subtarget: &Subtarget,
    uniformity: &Uniformity,
) {
    // Before VI, an access takes both terms as they are. Some later processors add them in one instruction.
    if !subtarget.supports("volcanic_islands") || subtarget.supports("lshl_add_u64_inst") {
        return;
    }
    let is_mixed_sum = |&inst: &Inst| match *function.args(inst) {
        [Operand::Reg(base, _), Operand::Reg(offset, _)] => {
            function.inst(inst).opcode == PtrAdd
                && function.ty(offset) == Ty::S64
                && uniformity.is_uniform(base)
                && !uniformity.is_uniform(offset)
        }
        _ => false,
    };
    let sums: Vec<Inst> = function.insts().filter(is_mixed_sum).collect();
    if sums.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for sum in sums {
        split_sum(&mut editor, sum);
    }
    editor.finish();
}

fn split_sum(editor: &mut Editor, sum: Inst) -> Option<()> {
    let address = editor.result(sum)?;
    let base = editor.arg(sum, 0)?;
    // An access takes an offset of one word from a scalar base for free.
    let offset = editor.arg(sum, 1).filter(|&it| !is_one_word(editor, it))?;
    let [base_low, base_high] = editor.words_of(sum, base);
    let [offset_low, offset_high] = editor.words_of(sum, offset);

    let types = [Ty::S32, Ty::S1, Ty::S32, Ty::S1];
    let [low, carry, high, unused] = types.map(|ty| editor.function.add_reg(ty));
    let low_terms = [base_low, offset_low].map(Operand::from);
    editor.insert(sum, InstData::new(Uaddo), &[low, carry], &low_terms);
    let high_terms = [base_high, offset_high, carry].map(Operand::from);
    editor.insert(sum, InstData::new(Uadde), &[high, unused], &high_terms);

    let whole = editor.compute(sum, MergeValues, Ty::S64, &[low.into(), high.into()]);
    editor.insert(sum, InstData::new(Inttoptr), &[address], &[whole.into()]);
    editor.remove(sum);
    Some(())
}

/// Whether `offset` is written as the zero extension of a word.
fn is_one_word(editor: &Editor, offset: Reg) -> bool {
    let upper_word = || editor.constant(editor.arg(editor.defined_by(offset, MergeValues)?, 1)?);
    editor.defined_by(offset, Zext).is_some() || upper_word() == Some(0)
}
