//! Reads a carry or an overflow from the flags in which it still lies, in place of the byte that it was saved in.

use super::comparisons::{BELOW, NOT_EQUAL};
use super::{flags, walk_back};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Marks, Operand, Ty, name};
use crate::passes::Context;

/// How many instructions may lie between the saving of a flag and its use.
const FARTHEST: usize = 32;

pub(in crate::targets::x86) fn reuse_flags(editor: &mut Editor, _: &Context) {
    walk_back(editor, |editor, inst, at| {
        let name = editor.inst(inst).name;
        let args = editor.args(inst);
        // Adding all ones to a saved carry gives that carry back.
        if name == name!("ADD8ri") && args[1] == Operand::Imm(-1) {
            let is_unused = editor.use_count(editor.result(inst)?) == 0;
            (is_unused && saved_code(editor, inst, at)? == BELOW).then(|| editor.remove(inst))
        } else if name == name!("TEST8rr") && args[0] == args[1] {
            skip_test(editor, inst, at)
        } else {
            None
        }
    });
}

/// The condition whose truth, as 0 or 1, is the first argument of `inst`, if the flags are still those that gave it.
fn saved_code(editor: &Editor, inst: Inst, at: usize) -> Option<i64> {
    let source = |&inst: &Inst| editor.definition(editor.arg(inst, 0)?);
    let mut makers = std::iter::successors(source(&inst), source).take(FARTHEST);
    let setting = makers.find(|&it| !matches!(editor.opcode(it), Copy | Trunc | Zext))?;
    if editor.inst(setting).name != name!("SETCCr") {
        return None;
    }
    let earlier = editor.block(editor.home(inst)?).insts[..at].iter().rev();
    let mut real = earlier.filter(|&&it| !editor.is_debug(it)).take(FARTHEST);
    let last = *real.find(|&&it| it == setting || !keeps_flags(editor, it))?;
    editor.args(setting)[0].imm().filter(|_| last == setting)
}

/// Whether that is sure, whatever LLVM selects for it. It clears a register with `XOR`.
fn keeps_flags(editor: &Editor, inst: Inst) -> bool {
    let changes_flags = |arg: &Operand| match *arg {
        Operand::Physical(register, marks) => register == name!("eflags") && marks.defines(),
        other => matches!(other, Operand::RegisterMask(_)),
    };
    match editor.opcode(inst) {
        Target => !editor.operands(inst).iter().any(changes_flags),
        Copy | Trunc | Inttoptr | Ptrtoint => true,
        Zext => editor
            .arg(inst, 0)
            .is_some_and(|it| editor.ty(it) != Ty::S1),
        _ => false,
    }
}

/// `fuse-conditions` has put the one reader of a test directly after it.
fn skip_test(editor: &mut Editor, test: Inst, at: usize) -> Option<()> {
    let saved = saved_code(editor, test, at)?;
    let following = &editor.block(editor.home(test)?).insts[at + 1..];
    let (&reader, rest) = following.split_first()?;
    let code = code_of(editor, reader).filter(|code| code | 1 == NOT_EQUAL)?;
    if rest.first().is_some_and(|&it| reads_flags(editor, it)) {
        return None;
    }
    let mut args = editor.args(reader).to_vec();
    let place = args.len() - 2;
    args[place] = Operand::Imm(saved ^ i64::from(code != NOT_EQUAL));
    editor.replace(reader, *editor.inst(reader), &args);
    editor.remove(test);
    Some(())
}

pub(super) fn reads_flags(editor: &Editor, inst: Inst) -> bool {
    editor.args(inst).contains(&flags(Marks::IMPLICIT))
}

/// What `reader` asks of the flags, if it reads them. The code stands just before them.
pub(super) fn code_of(editor: &Editor, reader: Inst) -> Option<i64> {
    match *editor.args(reader) {
        [.., code, last] if last == flags(Marks::IMPLICIT) => code.imm(),
        _ => None,
    }
}
