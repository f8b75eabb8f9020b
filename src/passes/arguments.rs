//! A narrow argument on the stack, as LLVM's translator reads it.
//!
//! For one that is `signext` or `zeroext`, some targets load only its own bytes, leave the other bits of the register
//! arbitrary, and then assert that they are extended. Every pass may rely on an assertion, so it is made true here.

use crate::mir::{Editor, Inst, Opcode};
use crate::passes::Context;

/// Turns each such load into one that extends.
pub(crate) fn extend_asserted_loads(editor: &mut Editor, _: &Context) {
    let Some(&entry) = editor.layout().first() else {
        return;
    };
    for place in 1..editor.block(entry).insts.len() {
        let insts = &editor.block(entry).insts;
        let (load, assertion) = (insts[place - 1], insts[place]);
        if let Some(opcode) = extending_load(editor, load, assertion) {
            editor.inst_mut(load).opcode = opcode;
        }
    }
}

fn extending_load(editor: &Editor, load: Inst, assertion: Inst) -> Option<Opcode> {
    let opcode = match editor.opcode(assertion) {
        Opcode::AssertSext => Opcode::Sextload,
        Opcode::AssertZext => Opcode::Zextload,
        _ => return None,
    };
    let data = editor.inst(load);
    let mem = data.mem().filter(|_| data.opcode == Opcode::Load)?;
    let value = editor.result(load)?;
    let is_asserted = editor.arg(assertion, 0) == Some(value);
    let is_partial = editor.mem(mem).ty.bits() < editor.ty(value).bits();
    (is_asserted && is_partial && editor.ty(value).is_scalar()).then_some(opcode)
}
