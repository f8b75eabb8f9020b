//! Drops the jump after a conditional branch, where one of the two leads to the next block.
//!
//! LLVM's translator always makes both, and at -O0 no later pass drops either. A jump by itself stays, as a debugger may
//! have no other place to stop for its line.

use super::Context;
use crate::mir::{Block, Editor, Inst, Opcode, Operand};

pub(crate) fn fall_through(editor: &mut Editor, _: &Context) {
    for index in 1..editor.layout().len() {
        let (block, next) = (editor.layout()[index - 1], editor.layout()[index]);
        if let [.., branch, jump] = editor.block(block).insts[..]
            && editor.opcode(branch) == Opcode::Brcond
            && editor.opcode(jump) == Opcode::Br
        {
            shorten(editor, branch, jump, next);
        }
    }
}

fn shorten(editor: &mut Editor, branch: Inst, jump: Inst, next: Block) -> Option<()> {
    let otherwise = editor.args(jump).first()?.block()?;
    if otherwise != next {
        editor
            .args(branch)
            .get(1)?
            .block()
            .filter(|&it| it == next)?;
        invert(editor, branch)?;
        editor.set_bare_arg(branch, 1, otherwise.into());
    }
    editor.remove(jump);
    Some(())
}

/// `None` unless that costs nothing.
fn invert(editor: &mut Editor, branch: Inst) -> Option<()> {
    let condition = editor.arg(branch, 0)?;
    let maker = editor.definition(condition)?;
    let is_own = editor.use_count(condition) == 1 && editor.ty(condition).bits() == 1;
    match (editor.opcode(maker), editor.args(maker)) {
        (Opcode::Icmp | Opcode::Fcmp, &[Operand::Predicate(predicate), x, y]) if is_own => {
            // A debug value of the old result must not see the new one.
            let (data, ty) = (*editor.inst(maker), editor.ty(condition));
            let opposite = editor.compute(maker, data, ty, &[predicate.inverse().into(), x, y]);
            editor.set_arg(branch, 0, opposite);
            Some(())
        }
        (Opcode::Xor, &[Operand::Reg(opposite, _), Operand::Reg(mask, _)])
            if is_own && editor.constant(mask) == Some(-1) =>
        {
            editor.set_arg(branch, 0, opposite);
            Some(())
        }
        _ => None,
    }
}
