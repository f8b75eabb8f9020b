//! Legal forms that set off faults in LLVM 22's later passes, turned into forms that do not.

use super::{Supports, negations};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, KnownBits, Operand, Reg, Ty, name};
use crate::pipeline::Context;

/// How many operations with a constant may lie between a truncation and the shift that it reaches.
const DEEPEST_SHIFT: u32 = 4;

pub(super) fn avoid(editor: &mut Editor, context: &Context) {
    negations::keep_from_folding(editor);
    let has_movreld = !context.subtarget.supports("gfx9");
    let is_suspect = |editor: &Editor, inst: Inst| match editor.opcode(inst) {
        Lshr | Ashr => editor.result_ty(inst) == Ty::S64,
        MergeValues => editor.result_ty(inst).is_pointer(),
        InsertVectorElt => has_movreld,
        opcode => opcode == ExtractVectorElt,
    };
    editor.edit_each(is_suspect, |editor, inst| match editor.opcode(inst) {
        MergeValues => cast_to_pointer(editor, inst),
        InsertVectorElt => insert_from_vector_register(editor, inst),
        ExtractVectorElt => hide_load(editor, inst),
        _ => shift_field_by_words(editor, inst),
    });
    if context.subtarget.supports("has_16bit") {
        shift_halves(editor);
    }
}

/// Where a pointer is merged from all the parts of a vector, LLVM would copy the vector to it, whatever their types.
fn cast_to_pointer(editor: &mut Editor, merge: Inst) -> Option<()> {
    let unmerge = editor.defined_by(editor.arg(merge, 0)?, UnmergeValues)?;
    let vector = editor.arg(unmerge, 0)?;
    let parts = editor.sources(merge);
    if !editor.ty(vector).is_vector() || !parts.eq(editor.results(unmerge)) {
        return None;
    }
    let integer = editor.result_ty(merge).as_scalar();
    let address = editor.compute(merge, Bitcast, integer, &[vector.into()]);
    editor.replace(merge, Inttoptr, &[address.into()]);
    Some(())
}

/// LLVM would load the one lane instead, and find its address with a long product that the processor may lack.
fn hide_load(editor: &mut Editor, extraction: Inst) -> Option<()> {
    let vector = editor.arg(extraction, 0)?;
    editor.defined_by(vector, Load)?;
    let frozen = editor.compute(extraction, Freeze, editor.ty(vector), &[vector.into()]);
    editor.set_arg(extraction, 0, frozen);
    Some(())
}

/// Before GFX9, `v_movreld` takes its index from `m0`, and so can read no other scalar register. LLVM would give it one.
fn insert_from_vector_register(editor: &mut Editor, insertion: Inst) -> Option<()> {
    let lane = editor.arg(insertion, 1)?;
    let class = match editor.ty(lane).bits() {
        32 => name!("vgpr_32"),
        _ => name!("vreg_64"),
    };
    if editor.reg(lane).class != class {
        let copy = editor.copy_into(insertion, class, lane);
        editor.set_arg(insertion, 1, copy);
    }
    Some(())
}

/// LLVM joins a long shift and the operation before it into a sign extension or a field. It then extends the wrong word
/// if more than 32 bits stay, and takes a field of exactly 32 for empty. It does neither with shifts of words.
fn shift_field_by_words(editor: &mut Editor, shift: Inst) -> Option<()> {
    let opcode = editor.opcode(shift);
    let value = editor.arg(shift, 0)?;
    let by = editor
        .constant(editor.arg(shift, 1)?)
        .filter(|by| (1..32).contains(by))?;
    let before = editor.defined_by(value, if opcode == Ashr { Shl } else { And })?;
    let constant = editor.constant(editor.arg(before, 1)?)?;
    let is_joined_wrongly = match opcode {
        Ashr => constant == by,
        _ => constant as u64 >> by == u64::from(u32::MAX),
    };
    if !is_joined_wrongly {
        return None;
    }
    let [low, high] = editor.words_of(shift, value);
    let mut shifted = |opcode, word: Reg, by: i64| {
        let amount = editor.int(shift, Ty::S32, by);
        Operand::from(editor.compute(shift, opcode, Ty::S32, &[word.into(), amount.into()]))
    };
    let parts_of_low = [shifted(Lshr, low, by), shifted(Shl, high, 32 - by)];
    let high = shifted(opcode, high, by);
    let low = editor.compute(shift, Or, Ty::S32, &parts_of_low);
    editor.replace(shift, MergeValues, &[low.into(), high]);
    Some(())
}

/// LLVM moves a truncation to 16 bits before operations with a constant, and before a short left shift. It leaves the
/// shift's amount at 32 bits, which it then cannot select. So that is done here, with the amount.
fn shift_halves(editor: &mut Editor) {
    let truncations =
        editor.find_all(|editor, it| editor.opcode(it) == Trunc && editor.result_ty(it) == Ty::S16);
    let mut known = KnownBits::default();
    let with_chain = |truncation: Inst| {
        let chain = chain_to_shift(editor, &mut known, editor.arg(truncation, 0)?)?;
        Some((truncation, chain))
    };
    let chains: Vec<_> = truncations.into_iter().filter_map(with_chain).collect();
    for (truncation, chain) in chains {
        repeat_on_halves(editor, truncation, &chain);
    }
}

/// The instructions that make `word`, from the last back to a left shift by less than 16. Each has one use.
fn chain_to_shift(editor: &Editor, known: &mut KnownBits, mut word: Reg) -> Option<Vec<Inst>> {
    if editor.ty(word) != Ty::S32 {
        return None;
    }
    let definition = |reg: Reg| editor.definition(reg);
    let mut chain = smallvec::SmallVec::<[Inst; 4]>::new();
    for _ in 0..DEEPEST_SHIFT {
        let inst = definition(word).filter(|_| editor.use_count(word) == 1)?;
        chain.push(inst);
        match editor.opcode(inst) {
            Shl => {
                let amount = known.of(editor, &definition, editor.arg(inst, 1)?);
                return (amount.ones < 16).then(|| chain.into_vec());
            }
            And | Or | Xor | Add | Sub | Mul => editor.constant(editor.arg(inst, 1)?)?,
            _ => return None,
        };
        word = editor.arg(inst, 0)?;
    }
    None
}

fn repeat_on_halves(editor: &mut Editor, truncation: Inst, chain: &[Inst]) -> Option<()> {
    let result = editor.result(truncation)?;
    let mut half = low_half(editor, truncation, editor.arg(*chain.last()?, 0)?);
    for (depth, &inst) in chain.iter().enumerate().rev() {
        let operand = low_half(editor, truncation, editor.arg(inst, 1)?);
        let next = match depth {
            0 => result,
            _ => editor.add_reg(Ty::S16),
        };
        let opcode = editor.opcode(inst);
        editor.insert(truncation, opcode, &[next], &[half.into(), operand.into()]);
        half = next;
    }
    editor.remove(truncation);
    Some(())
}

fn low_half(editor: &mut Editor, place: Inst, word: Reg) -> Reg {
    match editor.constant(word) {
        Some(value) => editor.int(place, Ty::S16, value),
        None => editor.compute(place, Trunc, Ty::S16, &[word.into()]),
    }
}
