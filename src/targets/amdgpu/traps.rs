//! Traps: a call of the runtime's handler where there is one, and otherwise the end of the wave.

use super::abi::Provided;
use super::inputs;
use crate::legalize::{Builder, Op};
use crate::mir::{Flags, Marks, Operand};

const TRAP: Operand = Operand::Imm(2);
const DEBUG_TRAP: Operand = Operand::Imm(3);

/// Before GFX9, the handler must be told the queue.
pub(super) fn call_handler(b: &mut Builder, _: &Op) {
    let mut args = vec![TRAP];
    if !b.subtarget().has("gfx9") {
        let queue = inputs::provided(b, Provided::QueuePointer);
        let register = b.name("sgpr0_sgpr1");
        b.copy(Operand::Physical(register, Marks::NONE), queue);
        args.push(Operand::Physical(register, Marks::IMPLICIT));
    }
    b.instruction("S_TRAP", Flags::NONE, &[], &args, None);
}

pub(super) fn call_debugger(b: &mut Builder, _: &Op) {
    b.instruction("S_TRAP", Flags::NONE, &[], &[DEBUG_TRAP], None);
}

/// A wave may pass through a block with no lane active, and must then go on.
pub(super) fn end_wave(b: &mut Builder, _: &Op) {
    let end =
        |b: &mut Builder| _ = b.instruction("S_ENDPGM", Flags::NONE, &[], &[Operand::Imm(0)], None);
    if b.ends_function() {
        return end(b);
    }
    let block = b.side_block(end);
    let exec = b.name("exec");
    b.instruction(
        "S_CBRANCH_EXECNZ",
        Flags::NONE,
        &[],
        &[block.into(), Operand::Physical(exec, Marks::IMPLICIT)],
        None,
    );
    b.split_block();
}
