//! A narrow argument on the stack, as LLVM's translator reads it.
//!
//! For one that is `signext` or `zeroext`, some targets load only its own bytes, leave the other bits of the register
//! arbitrary, and then assert that they are extended. Every pass may rely on an assertion, so it is made true here.

use crate::mir::{Function, Inst, Opcode};

/// Turns each such load into one that extends.
pub(super) fn extend_asserted_loads(function: &mut Function) {
    let Some(&entry) = function.layout().first() else {
        return;
    };
    for place in 1..function.block(entry).insts.len() {
        let insts = &function.block(entry).insts;
        let (load, assertion) = (insts[place - 1], insts[place]);
        if let Some(opcode) = extending_load(function, load, assertion) {
            function.inst_mut(load).opcode = opcode;
        }
    }
}

fn extending_load(function: &Function, load: Inst, assertion: Inst) -> Option<Opcode> {
    let opcode = match function.inst(assertion).opcode {
        Opcode::AssertSext => Opcode::Sextload,
        Opcode::AssertZext => Opcode::Zextload,
        _ => return None,
    };
    let data = function.inst(load);
    let mem = data.mem().filter(|_| data.opcode == Opcode::Load)?;
    let value = function.defs(load).first()?.reg()?;
    let is_asserted = function.args(assertion).first()?.reg() == Some(value);
    let is_partial = function.mem(mem).ty.bits() < function.ty(value).bits();
    (is_asserted && is_partial && function.ty(value).is_scalar()).then_some(opcode)
}
