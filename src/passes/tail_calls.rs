//! Turns a call that only a return follows into a jump, as the `tail` line of `calls` says.
//!
//! The jump gives up the frame first. So the function must have no object on the stack, to which an argument might
//! point, and the call no argument there. The callee must also keep all the registers that the function has to.

use smallvec::SmallVec;

use super::Context;
use crate::mir::Opcode::*;
use crate::mir::{Block, Editor, Inst, InstData, Name, Operand, SymbolKind};
use crate::rules::convention::Convention;

/// So many instructions at most stand between a call and its return.
const LONGEST_WAY_BACK: usize = 24;

/// For a target whose translator makes the program's own tail calls.
pub(crate) fn jump_to_library(editor: &mut Editor, context: &Context) {
    jump_to(&[SymbolKind::External], editor, context);
}

pub(crate) fn jump_to_any(editor: &mut Editor, context: &Context) {
    jump_to(&[SymbolKind::External, SymbolKind::Global], editor, context);
}

fn jump_to(callees: &[SymbolKind], editor: &mut Editor, context: &Context) {
    let Some(convention) = context.rules.convention(context.subtarget) else {
        return;
    };
    let candidate = |&block: &Block| {
        let call = last_call(editor, block, convention)?;
        let callee = editor.symbol(editor.args(editor.block(block).insts[call])[0])?;
        callees.contains(&callee.kind).then_some((block, call))
    };
    let found: SmallVec<[(Block, usize); 4]> =
        editor.layout().iter().filter_map(candidate).collect();
    if found.is_empty()
        || !may_give_up_frame(editor, context)
        || !pays(editor, found.len(), convention)
    {
        return;
    }
    for (block, call) in found {
        make_jump(editor, block, call, convention, context);
    }
    editor.commit();
    // A leaf need not save its return address. LLVM looks again for calls that have no sequence.
    let opening = convention.before.as_ref().map(|it| it.opcode);
    if opening.is_some() && count(editor, opening) == 0 {
        editor.lend(|function| {
            function.frame_mut().has_calls = false;
            function.frame_mut().adjusts_stack = false;
        });
    }
}

/// Each jump needs an epilogue of its own, where returns share one. With no other call, that has little to restore.
fn pays(editor: &Editor, jumps: usize, convention: &Convention) -> bool {
    count(editor, convention.return_opcode) == 1
        || count(editor, convention.before.as_ref().map(|it| it.opcode)) == jumps
}

fn count(editor: &Editor, name: Option<Name>) -> usize {
    let is_named = |&inst: &Inst| Some(editor.inst(inst).name) == name;
    editor.insts().filter(is_named).count()
}

/// The place of a call whose results the block returns, each in the register that it came in.
fn last_call(editor: &Editor, block: Block, convention: &Convention) -> Option<usize> {
    let (&exit, insts) = editor.block(block).insts.split_last()?;
    if Some(editor.inst(exit).name) != convention.return_opcode {
        return None;
    }
    let real = (0..insts.len()).filter(|&at| !editor.is_debug(insts[at]));
    let mut near = real.rev().take(LONGEST_WAY_BACK);
    let call = near.find(|&at| editor.inst(insts[at]).name == convention.opcode)?;
    // Each register that holds a result, with the one in which that came.
    let mut results = SmallVec::<[(Operand, Name); 8]>::new();
    for &inst in &insts[call + 1..] {
        match (editor.opcode(inst), editor.operands(inst)) {
            (Copy | AssertSext | AssertZext | AssertAlign, &[to, from, ..]) => {
                let home = match unmarked(from) {
                    from @ Operand::Physical(name, _) if results.iter().all(|it| it.0 != from) => {
                        name
                    }
                    from => results.iter().find(|it| it.0 == from)?.1,
                };
                if matches!(to, Operand::Physical(name, _) if name != home) {
                    return None;
                }
                results.push((unmarked(to), home));
            }
            _ if editor.is_debug(inst) || frees_nothing(editor, inst, convention) => {}
            _ => return None,
        }
    }
    let is_result = |&it: &Operand| results.iter().any(|result| result.0 == unmarked(it));
    // A return may also say that it pops nothing.
    let mut returned = editor
        .args(exit)
        .iter()
        .filter(|&&it| it != Operand::Imm(0));
    returned.all(is_result).then_some(call)
}

fn unmarked(operand: Operand) -> Operand {
    match operand {
        Operand::Reg(reg, _) => reg.into(),
        Operand::Physical(name, _) => Operand::register(name),
        other => other,
    }
}

/// Whether `inst` closes the sequence of a call that has no argument on the stack.
fn frees_nothing(editor: &Editor, inst: Inst, convention: &Convention) -> bool {
    let closes = (convention.after.iter()).any(|it| it.opcode == editor.inst(inst).name);
    closes && editor.args(inst).first() == Some(&Operand::Imm(0))
}

fn may_give_up_frame(editor: &Editor, context: &Context) -> bool {
    let is_willing = context.module.function(editor.name()).is_some_and(|it| {
        matches!(it.calling_convention.as_str(), "" | "ccc" | "fastcc")
            && it.attribute("disable-tail-calls") != Some("true")
            && it.attribute("optnone").is_none()
    });
    let frame = editor.frame();
    is_willing
        && !editor.header().calls_setjmp
        && !frame.has_opaque_stack_adjustment
        && !frame.is_frame_address_taken
        && editor.stack_objects().is_empty()
        && editor.fixed_stack_objects().is_empty()
}

fn make_jump(
    editor: &mut Editor,
    block: Block,
    at: usize,
    convention: &Convention,
    context: &Context,
) -> Option<()> {
    let (tail, before) = (convention.tail.as_ref()?, convention.before.as_ref()?);
    let insts = &editor.block(block).insts;
    let call = insts[at];
    let &opening = (insts[..at].iter()).rfind(|&&it| editor.inst(it).name == before.opcode)?;
    let &[callee, Operand::RegisterMask(mask), ref registers @ ..] = editor.args(call) else {
        return None;
    };
    let features = context.subtarget.features();
    let &kept = convention.kept.get(features)?;
    if mask != kept && Some(&mask) != convention.kept_with_first.get(features) {
        return None;
    }
    let mut args = SmallVec::<[Operand; 12]>::from_slice(&[callee]);
    args.extend(tail.operands.iter().map(|it| it.unwrap_or(Operand::Imm(0))));
    args.push(Operand::RegisterMask(kept));
    args.extend_from_slice(&context.rules.instruction_named(tail.opcode)?.implicit);
    for &register in registers {
        let is_read = matches!(register, Operand::Physical(_, marks) if !marks.defines());
        if is_read && !args.contains(&register) {
            args.push(register);
        }
    }
    let jump = InstData {
        flags: editor.inst(call).flags,
        ..InstData::target(tail.opcode)
    };
    editor.insert(call, jump, &[], &args);
    editor.remove(opening);
    for at in (at..editor.block(block).insts.len()).rev() {
        editor.remove(editor.block(block).insts[at]);
    }
    Some(())
}
