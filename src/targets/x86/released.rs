//! Actions that only the rule files of earlier releases name. Today's rules state the same as rewrites.

use super::emit::{leave, raw};
use crate::legalize::{Builder, Op};
use crate::mir::{Marks, Operand, name};

/// A global that another library may define is read from the global offset table.
pub(super) fn global_address(b: &mut Builder, op: &Op) {
    let Some(symbol) = b.function().symbol(op.args()[0]) else {
        return b.keep(op);
    };
    let Some(global) = symbol.global_in(b.module()) else {
        return b.keep(op);
    };
    if global.thread_local.is_some() {
        return b.refuse("this action gives no address of a thread-local variable");
    }
    if global.is_dso_local {
        return b.keep(op);
    }
    let base = Operand::Physical(name!("rip"), Marks::NONE);
    let none = Operand::NO_REGISTER;
    let entry = b.symbol_operand(symbol.with_flags("x86-gotpcrel"));
    let operands = [base, Operand::Imm(1), none, entry, none];
    let address = raw(b, "MOV64rm", "gr64", &operands);
    let address = leave(b, address, b.ty(op.def(0)));
    b.finish(op, address);
}

/// Drops a hint.
pub(super) fn omit(_: &mut Builder, _: &Op) {}
