//! Legal forms that LLVM 22 cannot select, or selects badly, turned into legal forms that suit it.
//!
//! Whether one can be selected depends on its neighbours, which a table does not see. So this runs after the legalizer.

use hashbrown::HashMap;

use super::editor::Editor;
use super::uniformity::Uniformity;
use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, Opcode, Operand, Predicate, Reg, Ty};

/// Until GFX11, LLVM packs two halves from vector registers with one instruction if that is stated as a truncation,
/// and with three if it is stated as a build. In scalar registers the build is shorter.
pub(super) fn pack_vector_registers(function: &mut Function) {
    let is_pack = |&inst: &Inst| function.inst(inst).opcode == BuildVectorTrunc;
    let mut packs = Vec::new();
    for &block in function.layout() {
        packs.extend(function.block(block).insts.iter().copied().filter(is_pack));
    }
    if packs.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for pack in packs {
        let (Some(pair), &[low, high]) = (editor.result(pack), editor.function.args(pack)) else {
            continue;
        };
        if [low, high]
            .iter()
            .filter_map(|word| word.reg())
            .any(|word| comes_from_vector_register(&editor, word))
        {
            let words = editor.compute(pack, BuildVector, Ty::vector(2, Ty::S32), &[low, high]);
            editor.insert(pack, InstData::new(Trunc), &[pair], &[words.into()]);
            editor.remove(pack);
        }
    }
    editor.finish();
}

/// A guess from the last few definitions.
fn comes_from_vector_register(editor: &Editor, reg: Reg) -> bool {
    let function = &*editor.function;
    let source =
        |&def: &Inst| editor.definition(function.args(def).iter().find_map(|arg| arg.reg())?);
    let copies_one = |def: Inst| match *function.args(def) {
        [Operand::Physical(name, _)] => name.as_str().starts_with("vgpr"),
        _ => false,
    };
    std::iter::successors(editor.definition(reg), source)
        .take(6)
        .any(copies_one)
}

/// LLVM cannot select a uniform `s1` PHI that a vector comparison feeds. So these become `s32`, which may stay scalar.
/// The divergent ones are left to [`steering`](super::steering).
pub(super) fn widen_uniform_truths(function: &mut Function) {
    let mut truths: Vec<(Inst, Reg)> = Vec::new();
    for &block in function.layout() {
        let insts = function.block(block).insts.iter();
        for &phi in insts.take_while(|&&inst| function.inst(inst).opcode == Phi) {
            if let Some(def) = function.defs(phi)[0]
                .reg()
                .filter(|&def| function.ty(def) == Ty::S1)
            {
                truths.push((phi, def));
            }
        }
    }
    if truths.is_empty() {
        return;
    }
    let uniformity = Uniformity::of(function);
    truths.retain(|&(_, def)| uniformity.is_uniform(def));

    // A PHI may read a later one, so all get their new registers first.
    let mut words: HashMap<Reg, Reg> = truths
        .iter()
        .map(|&(_, def)| (def, function.add_reg(Ty::S32)))
        .collect();
    let mut extended = Vec::new();
    for &(phi, def) in &truths {
        function.operands_mut(phi)[0] = words[&def].into();
        for index in (1..function.operands(phi).len()).step_by(2) {
            let Some(truth) = function.operands(phi)[index].reg() else {
                continue;
            };
            let word = *words.entry(truth).or_insert_with(|| {
                extended.push(truth);
                function.add_reg(Ty::S32)
            });
            function.operands_mut(phi)[index] = word.into();
        }
    }

    // Each conversion follows the definition of its operand, and so reaches every use.
    let mut conversions: HashMap<Reg, (Opcode, Reg)> = HashMap::new();
    conversions.extend(
        extended
            .iter()
            .map(|truth| (*truth, (Anyext, words[truth]))),
    );
    conversions.extend(truths.iter().map(|(_, def)| (words[def], (Trunc, *def))));
    for block in function.layout().to_vec() {
        let mut waiting = Vec::new();
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.block_mut(block).insts) {
            if function.inst(inst).opcode != Phi {
                insts.append(&mut waiting);
            }
            insts.push(inst);
            for index in 0..function.defs(inst).len() {
                let Some(source) = function.defs(inst)[index].reg() else {
                    continue;
                };
                if let Some(&(opcode, result)) = conversions.get(&source) {
                    let mut data = InstData::new(opcode);
                    data.origin = function.inst(inst).origin;
                    waiting.push(function.make_inst(data, &[result.into()], &[source.into()]));
                }
            }
        }
        insts.append(&mut waiting);
        function.block_mut(block).insts = insts;
    }
}

/// With true 16-bit registers, LLVM selects a short `G_TRUNC` only into one of those. It fails if a user has asked for a
/// whole register, as an extension or logic on an `s1` does, a multiply-add that takes in the extension of a half, and
/// a pair that has a constant.
pub(super) fn avoid_short_truncations(function: &mut Function) {
    let may_ask = |&inst: &Inst| match function.inst(inst).opcode {
        Fpext | Sext | Zext => true,
        BuildVector => function.args(inst).len() == 2,
        And | Or | Xor | Freeze => function.defs(inst)[0]
            .reg()
            .is_some_and(|def| function.ty(def) == Ty::S1),
        _ => false,
    };
    let users: Vec<Inst> = function.insts().filter(may_ask).collect();
    if users.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for inst in users {
        match editor.function.inst(inst).opcode {
            Fpext => unmerge_half(&mut editor, inst, 0),
            BuildVector => unmerge_beside_constant(&mut editor, inst),
            Sext | Zext => extend_bit_in_word(&mut editor, inst),
            _ => test_bit(&mut editor, inst),
        };
    }
    editor.finish();
}

/// Makes a lane mask of a truncated operand of `logic`. Where both operands are truncations or constants, LLVM works on
/// the whole words.
fn test_bit(editor: &mut Editor, logic: Inst) -> Option<()> {
    let with_truncation = |index| Some((index, truncated_bit(editor, editor.arg(logic, index)?)?));
    let (index, (truncation, word)) = [0, 1].into_iter().find_map(with_truncation)?;
    let other = editor
        .arg(logic, 1 - index)
        .and_then(|other| editor.definition(other));
    if other.is_some_and(|other| matches!(editor.function.inst(other).opcode, Trunc | Constant)) {
        return None;
    }
    let truth = editor.result(truncation)?;
    let word = as_word(editor, truncation, word);
    let one = editor.compute(truncation, Constant, Ty::S32, &[Operand::int(32, 1)]);
    let zero = editor.compute(truncation, Constant, Ty::S32, &[Operand::int(32, 0)]);
    let bit = editor.compute(truncation, And, Ty::S32, &[word.into(), one.into()]);
    // LLVM's combiner would turn a test for inequality back into the truncation.
    let args = [Predicate::Ugt.into(), bit.into(), zero.into()];
    editor.insert(truncation, InstData::new(Icmp), &[truth], &args);
    editor.remove(truncation);
    Some(())
}

/// The truncation that defines `reg`, and the `s32` that it reads.
fn truncated_word(editor: &Editor, reg: Reg) -> Option<(Inst, Reg)> {
    let truncation = editor
        .defined_by(reg, Trunc)
        .filter(|&inst| !editor.is_new(inst))?;
    let word = editor.arg(truncation, 0)?;
    (editor.function.ty(word) == Ty::S32).then_some((truncation, word))
}

/// The truncation that defines `bit`, and the word or half that it reads.
fn truncated_bit(editor: &Editor, bit: Reg) -> Option<(Inst, Reg)> {
    let truncation = editor
        .defined_by(bit, Trunc)
        .filter(|&inst| !editor.is_new(inst))?;
    let source = editor.arg(truncation, 0)?;
    matches!(editor.function.ty(source), Ty::S16 | Ty::S32).then_some((truncation, source))
}

/// Extends a half, before `place`.
fn as_word(editor: &mut Editor, place: Inst, value: Reg) -> Reg {
    match editor.function.ty(value) {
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
        .filter(|&half| editor.function.ty(half) == Ty::S16)?;
    // The multiply-add takes in a negated magnitude too.
    for modifier in [Fneg, Fabs] {
        if let Some(inst) = editor.defined_by(half, modifier) {
            half = editor.arg(inst, 0)?;
        }
    }
    let (truncation, word) = truncated_word(editor, half)?;
    let pair = editor.compute(truncation, Bitcast, Ty::vector(2, Ty::S16), &[word.into()]);
    let unused = editor.function.add_reg(Ty::S16);
    editor.insert(
        truncation,
        InstData::new(UnmergeValues),
        &[half, unused],
        &[pair.into()],
    );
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
    match editor.function.inst(maker).opcode {
        Constant => true,
        And | Or | Xor => depth > 0 && has_word(0) && has_word(1),
        _ => truncated_bit(editor, bit).is_some(),
    }
}

/// A word whose lowest bit is `bit`, which [lies in one](lies_in_word). What it takes goes before `place`.
fn word_with_bit(editor: &mut Editor, place: Inst, bit: Reg) -> Option<Reg> {
    let maker = editor.definition(bit)?;
    let opcode = editor.function.inst(maker).opcode;
    match opcode {
        Trunc => Some(as_word(editor, place, editor.arg(maker, 0)?)),
        Constant => {
            let value = Operand::int(32, editor.constant(bit)?);
            Some(editor.compute(place, Constant, Ty::S32, &[value]))
        }
        _ => {
            let first = word_with_bit(editor, place, editor.arg(maker, 0)?)?;
            let second = word_with_bit(editor, place, editor.arg(maker, 1)?)?;
            Some(editor.compute(place, opcode, Ty::S32, &[first.into(), second.into()]))
        }
    }
}

fn extend_bit_in_word(editor: &mut Editor, extension: Inst) -> Option<()> {
    const DEEPEST_LOGIC: u32 = 4;
    let bit = editor.arg(extension, 0).filter(|&bit| {
        editor.function.ty(bit) == Ty::S1 && lies_in_word(editor, bit, DEEPEST_LOGIC)
    })?;
    let word = word_with_bit(editor, extension, bit)?;
    let result = editor.result(extension)?;
    let opcode = editor.function.inst(extension).opcode;
    let (in_word, operand) = match opcode {
        Sext => (SextInreg, Operand::Imm(1)),
        _ => (
            And,
            editor
                .compute(extension, Constant, Ty::S32, &[Operand::int(32, 1)])
                .into(),
        ),
    };
    let args = [word.into(), operand];
    match editor.function.ty(result).bits() {
        32 => editor.insert(extension, InstData::new(in_word), &[result], &args),
        bits => {
            let extended = editor.compute(extension, in_word, Ty::S32, &args);
            let resize = if bits < 32 { Trunc } else { opcode };
            editor.insert(
                extension,
                InstData::new(resize),
                &[result],
                &[extended.into()],
            );
        }
    }
    editor.remove(extension);
    Some(())
}
