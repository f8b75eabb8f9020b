//! Branches and selects that read a comparison from the flags.
//!
//! LLVM's selector puts each comparison in a byte register and tests that again. No rule can avoid it: the comparison
//! must stand directly before its reader, and while the legalizer runs, it may still add code at the end of any block.
//! So this runs on the finished function.

use super::general::{by_size, class_of, is_general};
use crate::mir::{Block, Editor, Inst, InstData, Marks, Opcode, Operand, Predicate, Reg, name};
use crate::pipeline::Context;

/// x86's condition codes. Flipping the low bit of one gives its opposite.
pub(super) const CONDITION_CODES: [(i64, Predicate); 10] = [
    (2, Predicate::Ult),
    (3, Predicate::Uge),
    (4, Predicate::Eq),
    (5, Predicate::Ne),
    (6, Predicate::Ule),
    (7, Predicate::Ugt),
    (12, Predicate::Slt),
    (13, Predicate::Sge),
    (14, Predicate::Sle),
    (15, Predicate::Sgt),
];

/// How many extensions and truncations may lie between a comparison and its reader.
const MOST_CASTS: usize = 8;

/// A `G_ICMP` of two general registers.
#[derive(Clone, Copy)]
struct Comparison {
    code: i64,
    left: Reg,
    right: Reg,
}

pub(super) fn fuse(editor: &mut Editor, _: &Context) {
    for place in 0..editor.layout().len() {
        let block = editor.layout()[place];
        let next = editor.layout().get(place + 1).copied();
        let count = editor.block(block).insts.len();
        for at in 0..count {
            let inst = editor.block(block).insts[at];
            match editor.opcode(inst) {
                Opcode::Brcond if branch(editor, block, at, next).is_some() => break,
                Opcode::Select => _ = select(editor, inst),
                // A jump that is all of its block keeps its source line for debuggers.
                Opcode::Br if count > 1 && jump_target(editor, inst) == next => editor.remove(inst),
                _ => {}
            }
        }
    }
}

/// The comparison that gives `reader` its first argument. Repeating one of another block would keep two registers live
/// in place of one.
fn comparison_for(editor: &Editor, reader: Inst) -> Option<Comparison> {
    let source = |&inst: &Inst| editor.definition(editor.arg(inst, 0)?);
    let is_cast = |inst: Inst| matches!(editor.opcode(inst), Opcode::Trunc | Opcode::Zext);
    let mut makers = std::iter::successors(source(&reader), source).take(MOST_CASTS + 1);
    let maker = makers.find(|&inst| !is_cast(inst))?;
    let &[
        Operand::Predicate(predicate),
        Operand::Reg(left, _),
        Operand::Reg(right, _),
    ] = editor.args(maker)
    else {
        return None;
    };
    let &(code, _) = CONDITION_CODES.iter().find(|row| row.1 == predicate)?;
    let suits = editor.opcode(maker) == Opcode::Icmp
        && is_general(editor.ty(left), 8)
        && editor.home(maker) == editor.home(reader);
    suits.then_some(Comparison { code, left, right })
}

fn jump_target(editor: &Editor, inst: Inst) -> Option<Block> {
    match (editor.opcode(inst), editor.args(inst)) {
        (Opcode::Br, &[Operand::Block(target)]) => Some(target),
        _ => None,
    }
}

/// Replaces the `G_BRCOND` at `at`, and the rest of its block. With `None`, nothing was changed.
fn branch(editor: &mut Editor, block: Block, at: usize, next: Option<Block>) -> Option<()> {
    let (inst, jump, otherwise) = match editor.block(block).insts[at..] {
        [inst] => (inst, None, next?),
        [inst, jump] => (inst, Some(jump), jump_target(editor, jump)?),
        _ => return None,
    };
    let taken = editor.args(inst).get(1)?.block()?;
    let comparison = comparison_for(editor, inst)?;
    let (code, target) = match Some(taken) == next {
        true => (comparison.code ^ 1, otherwise),
        false => (comparison.code, taken),
    };
    compare(editor, inst, comparison);
    let args = [target.into(), Operand::Imm(code), flags(Marks::IMPLICIT)];
    editor.replace(inst, InstData::target(name!("JCC_1")), &args);
    if let Some(jump) = jump.filter(|_| Some(taken) == next || Some(otherwise) == next) {
        editor.remove(jump);
    }
    Some(())
}

fn select(editor: &mut Editor, inst: Inst) -> Option<()> {
    let ty = Some(editor.result_ty(inst)).filter(|&ty| is_general(ty, 16))?;
    let comparison = comparison_for(editor, inst)?;
    let [if_true, if_false] = [editor.arg(inst, 1)?, editor.arg(inst, 2)?];
    let args = [
        in_class(editor, inst, if_false),
        in_class(editor, inst, if_true),
        Operand::Imm(comparison.code),
        flags(Marks::IMPLICIT),
    ];
    compare(editor, inst, comparison);
    let chosen = editor.reg_in_class(ty, class_of(ty).into());
    let name = by_size(ty, ["", "CMOV16rr", "CMOV32rr", "CMOV64rr"]);
    editor.insert(inst, InstData::target(name), &[chosen], &args);
    editor.replace(inst, Opcode::Copy, &[chosen.into()]);
    Some(())
}

/// Sets the flags. Testing a register against itself sets them as comparing it with zero does.
fn compare(editor: &mut Editor, reader: Inst, comparison: Comparison) {
    let left = in_class(editor, reader, comparison.left);
    let (names, right) = match editor.constant(comparison.right) {
        Some(0) => (["TEST8rr", "TEST16rr", "TEST32rr", "TEST64rr"], left),
        // An instruction holds at most 32 bits, with a sign.
        Some(value) if i32::try_from(value).is_ok() => (
            ["CMP8ri", "CMP16ri", "CMP32ri", "CMP64ri32"],
            Operand::Imm(value),
        ),
        _ => (
            ["CMP8rr", "CMP16rr", "CMP32rr", "CMP64rr"],
            in_class(editor, reader, comparison.right),
        ),
    };
    let data = InstData::target(by_size(editor.ty(comparison.left), names));
    editor.insert(
        reader,
        data,
        &[],
        &[left, right, flags(Marks::IMPLICIT_DEF)],
    );
}

fn in_class(editor: &mut Editor, reader: Inst, value: Reg) -> Operand {
    let class = class_of(editor.ty(value)).into();
    editor.copy_into(reader, class, value).into()
}

fn flags(marks: Marks) -> Operand {
    Operand::Physical(name!("eflags"), marks)
}
