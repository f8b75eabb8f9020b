//! Legal forms that LLVM 22 cannot select, or selects badly, turned into legal forms that suit it.
//!
//! Whether one can be selected depends on its neighbours, which a table does not see. So this runs after the legalizer.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, NameSet, Operand, Predicate, Reg, Ty};
use crate::pipeline::Context;

/// Until GFX11, LLVM packs two halves from vector registers with one instruction if that is stated as a truncation,
/// and with three if it is stated as a build. In scalar registers the build is shorter.
pub(super) fn pack_vector_registers(editor: &mut Editor, _: &Context) {
    let is_pack = |editor: &Editor, inst| editor.opcode(inst) == BuildVectorTrunc;
    editor.edit_each(is_pack, |editor, pack| {
        if let &[low, high] = editor.args(pack)
            && editor
                .sources(pack)
                .any(|word| comes_from_vector_register(editor, word))
        {
            let words = editor.compute(pack, BuildVector, Ty::vector(2, Ty::S32), &[low, high]);
            editor.replace(pack, Trunc, &[words.into()]);
        }
    });
}

/// A guess from the last few definitions.
fn comes_from_vector_register(editor: &Editor, reg: Reg) -> bool {
    static VECTOR_REGISTERS: NameSet = NameSet::new(&["vgpr*"]);
    let source = |&def: &Inst| editor.definition(editor.sources(def).next()?);
    let copies_one = |def: Inst| match *editor.args(def) {
        [Operand::Physical(name, _)] => VECTOR_REGISTERS.contains(name),
        _ => false,
    };
    std::iter::successors(editor.definition(reg), source)
        .take(6)
        .any(copies_one)
}

/// With true 16-bit registers, LLVM selects a short `G_TRUNC` only into one of those. It fails if a user has asked for a
/// whole register, as an extension or logic on an `s1` does, a multiply-add that takes in the extension of a half, and
/// a pair that has a constant.
pub(super) fn avoid_short_truncations(editor: &mut Editor, _: &Context) {
    let may_ask = |editor: &Editor, inst: Inst| match editor.opcode(inst) {
        Fpext | Sext | Zext => true,
        BuildVector => editor.args(inst).len() == 2,
        And | Or | Xor | Freeze => editor.result_ty(inst) == Ty::S1,
        _ => false,
    };
    editor.edit_each(may_ask, |editor, inst| match editor.opcode(inst) {
        Fpext => unmerge_half(editor, inst, 0),
        BuildVector => unmerge_beside_constant(editor, inst),
        Sext | Zext => extend_bit_in_word(editor, inst),
        _ => test_bit(editor, inst),
    });
}

/// Makes a lane mask of a truncated operand of `logic`. Where both operands are truncations or constants, LLVM works on
/// the whole words.
fn test_bit(editor: &mut Editor, logic: Inst) -> Option<()> {
    let with_truncation = |index| Some((index, truncated(editor, editor.arg(logic, index)?)?));
    let (index, (truncation, word)) = [0, 1].into_iter().find_map(with_truncation)?;
    let other = editor
        .arg(logic, 1 - index)
        .and_then(|other| editor.definition(other));
    if other.is_some_and(|other| matches!(editor.opcode(other), Trunc | Constant)) {
        return None;
    }
    let word = as_word(editor, truncation, word);
    let one = editor.int(truncation, Ty::S32, 1);
    let zero = editor.int(truncation, Ty::S32, 0);
    let bit = editor.compute(truncation, And, Ty::S32, &[word.into(), one.into()]);
    // LLVM's combiner would turn a test for inequality back into the truncation.
    let args = [Predicate::Ugt.into(), bit.into(), zero.into()];
    editor.replace(truncation, Icmp, &args);
    Some(())
}

/// The truncation that defines `reg`, and the word or half that it reads.
fn truncated(editor: &Editor, reg: Reg) -> Option<(Inst, Reg)> {
    let truncation = editor.defined_by(reg, Trunc)?;
    let source = editor.arg(truncation, 0)?;
    matches!(editor.ty(source), Ty::S16 | Ty::S32).then_some((truncation, source))
}

/// Extends a half, before `place`.
fn as_word(editor: &mut Editor, place: Inst, value: Reg) -> Reg {
    match editor.ty(value) {
        Ty::S32 => value,
        _ => editor.compute(place, Anyext, Ty::S32, &[value.into()]),
    }
}

fn unmerge_beside_constant(editor: &mut Editor, pair: Inst) -> Option<()> {
    let is_constant = |lane: Reg| editor.is_constant(lane);
    let constant = (0..2).find(|&index| editor.arg(pair, index).is_some_and(is_constant))?;
    unmerge_half(editor, pair, 1 - constant)
}

/// Only the lower half may come from an unmerge: LLVM reads the upper half of a scalar register as the lower.
fn unmerge_half(editor: &mut Editor, user: Inst, index: usize) -> Option<()> {
    let mut half = editor
        .arg(user, index)
        .filter(|&half| editor.ty(half) == Ty::S16)?;
    // The multiply-add takes in a negated magnitude too.
    for modifier in [Fneg, Fabs] {
        if let Some(inst) = editor.defined_by(half, modifier) {
            half = editor.arg(inst, 0)?;
        }
    }
    let (truncation, word) = truncated(editor, half).filter(|it| editor.ty(it.1) == Ty::S32)?;
    // The multiply-add reads an upper half from its word, so nothing asks for a register for that truncation.
    let amount = editor
        .defined_by(word, Lshr)
        .and_then(|it| editor.arg(it, 1));
    if editor.opcode(user) == Fpext && amount.and_then(|it| editor.constant(it)) == Some(16) {
        return None;
    }
    let pair = editor.compute(truncation, Bitcast, Ty::vector(2, Ty::S16), &[word.into()]);
    let unused = editor.add_reg(Ty::S16);
    editor.insert(truncation, UnmergeValues, &[half, unused], &[pair.into()]);
    editor.remove(truncation);
    Some(())
}

/// Whether logic of at most `depth` levels makes `bit` of truncations and constants alone. LLVM does such logic in
/// words, and truncates the result.
fn lies_in_word(editor: &Editor, bit: Reg, depth: u32) -> bool {
    let Some(maker) = editor.definition(bit) else {
        return false;
    };
    let has_word = |index| {
        editor
            .arg(maker, index)
            .is_some_and(|it| lies_in_word(editor, it, depth - 1))
    };
    match editor.opcode(maker) {
        Constant => true,
        And | Or | Xor => depth > 0 && has_word(0) && has_word(1),
        _ => truncated(editor, bit).is_some(),
    }
}

/// A word whose lowest bit is `bit`, which [lies in one](lies_in_word). What it takes goes before `place`.
fn word_with_bit(editor: &mut Editor, place: Inst, bit: Reg) -> Option<Reg> {
    let maker = editor.definition(bit)?;
    let opcode = editor.opcode(maker);
    match opcode {
        Trunc => Some(as_word(editor, place, editor.arg(maker, 0)?)),
        Constant => Some(editor.int(place, Ty::S32, editor.constant(bit)?)),
        _ => {
            let first = word_with_bit(editor, place, editor.arg(maker, 0)?)?;
            let second = word_with_bit(editor, place, editor.arg(maker, 1)?)?;
            Some(editor.compute(place, opcode, Ty::S32, &[first.into(), second.into()]))
        }
    }
}

fn extend_bit_in_word(editor: &mut Editor, extension: Inst) -> Option<()> {
    const DEEPEST_LOGIC: u32 = 4;
    let bit = editor
        .arg(extension, 0)
        .filter(|&bit| editor.ty(bit) == Ty::S1 && lies_in_word(editor, bit, DEEPEST_LOGIC))?;
    let word = word_with_bit(editor, extension, bit)?;
    let opcode = editor.opcode(extension);
    let (in_word, operand) = match opcode {
        Sext => (SextInreg, Operand::Imm(1)),
        _ => (And, editor.int(extension, Ty::S32, 1).into()),
    };
    let args = [word.into(), operand];
    match editor.result_ty(extension).bits() {
        32 => editor.replace(extension, in_word, &args),
        bits => {
            let extended = editor.compute(extension, in_word, Ty::S32, &args);
            let resize = if bits < 32 { Trunc } else { opcode };
            editor.replace(extension, resize, &[extended.into()]);
        }
    }
    Some(())
}
