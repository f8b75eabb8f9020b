//! Legal forms that set off faults in LLVM 22's later passes, turned into forms that do not.

use super::editor::Editor;
use super::{Supports, negations};
use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, KnownBits, Operand, Reg, Ty, Users};
use crate::rules::Subtarget;

/// How many operations with a constant may lie between a truncation and the shift that it reaches.
const DEEPEST_SHIFT: u32 = 4;

pub(super) fn avoid(function: &mut Function, subtarget: &Subtarget) {
    negations::keep_from_folding(function);
    let mut insertions = Vec::new();
    let mut truncations = Vec::new();
    let mut has_shift = false;
    let is_half = |def: &Operand| def.reg().is_some_and(|def| function.ty(def) == Ty::S16);
    for inst in function.insts() {
        match function.inst(inst).opcode {
            Trunc if is_half(&function.defs(inst)[0]) => truncations.push(inst),
            Shl => has_shift = true,
            InsertVectorElt if !subtarget.supports("gfx9") => insertions.push(inst),
            _ => {}
        }
    }
    if !has_shift || !subtarget.supports("has_16bit") {
        truncations.clear();
    }
    if insertions.is_empty() && truncations.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for insertion in insertions {
        insert_from_vector_register(&mut editor, insertion);
    }
    shift_halves(&mut editor, truncations);
    editor.finish();
}

/// Before GFX9, `v_movreld` takes its index from `m0`, and so can read no other scalar register. LLVM would give it one.
fn insert_from_vector_register(editor: &mut Editor, insertion: Inst) -> Option<()> {
    let lane = editor.arg(insertion, 1)?;
    let class = match editor.function.ty(lane).bits() {
        32 => "vgpr_32",
        _ => "vreg_64",
    };
    if editor.function.text(editor.function.reg(lane).class) != class {
        let copy = editor.copy_into(insertion, class, lane);
        editor.set_arg(insertion, 1, copy);
    }
    Some(())
}

/// LLVM moves a truncation to 16 bits before operations with a constant, and before a short left shift. It leaves the
/// shift's amount at 32 bits, which it then cannot select. So that is done here, with the amount.
fn shift_halves(editor: &mut Editor, truncations: Vec<Inst>) {
    let mut known = KnownBits::default();
    let with_chain = |truncation: Inst| {
        let chain = chain_to_shift(editor, &mut known, editor.arg(truncation, 0)?)?;
        Some((truncation, chain))
    };
    let chains: Vec<_> = truncations.into_iter().filter_map(with_chain).collect();
    if chains.is_empty() {
        return;
    }
    let users = Users::of(editor.function);
    for (truncation, chain) in chains {
        let has_one_user = |&inst: &Inst| editor.result(inst).is_some_and(|it| users.has_one(it));
        if chain.iter().all(has_one_user) {
            repeat_on_halves(editor, truncation, &chain);
        }
    }
}

/// The instructions that make `word`, from the last back to a left shift by less than 16.
fn chain_to_shift(editor: &Editor, known: &mut KnownBits, mut word: Reg) -> Option<Vec<Inst>> {
    if editor.function.ty(word) != Ty::S32 {
        return None;
    }
    let definition = |reg: Reg| editor.definition(reg);
    let mut chain = smallvec::SmallVec::<[Inst; 4]>::new();
    for _ in 0..DEEPEST_SHIFT {
        let inst = editor.definition(word)?;
        chain.push(inst);
        match editor.function.inst(inst).opcode {
            Shl => {
                let amount = known.of(editor.function, &definition, editor.arg(inst, 1)?);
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
            _ => editor.function.add_reg(Ty::S16),
        };
        let data = InstData::new(editor.function.inst(inst).opcode);
        editor.insert(truncation, data, &[next], &[half.into(), operand.into()]);
        half = next;
    }
    editor.remove(truncation);
    Some(())
}

fn low_half(editor: &mut Editor, place: Inst, word: Reg) -> Reg {
    match editor.constant(word) {
        Some(value) => editor.compute(place, Constant, Ty::S16, &[Operand::int(16, value)]),
        None => editor.compute(place, Trunc, Ty::S16, &[word.into()]),
    }
}
