//! Traps: a call of the runtime's handler where there is one, and otherwise the end of the wave.

use super::Supports;
use super::abi::Provided;
use super::inputs;
use crate::legalize::{Builder, Op};
use crate::mir::{Flags, Marks, Name, Operand, Ty, name};

const TRAP: Operand = Operand::Imm(2);
const DEBUG_TRAP: Operand = Operand::Imm(3);

/// Before GFX9, the handler must be told the queue.
pub(super) fn call_handler(b: &mut Builder, _: &Op) {
    let mut args = vec![TRAP];
    if !b.subtarget().supports("gfx9") {
        let queue = inputs::provided(b, Provided::QueuePointer);
        let register = name!("sgpr0_sgpr1");
        b.copy(Operand::register(register), queue);
        args.push(Operand::Physical(register, Marks::IMPLICIT));
    }
    b.effect("S_TRAP", &args);
}

pub(super) fn call_debugger(b: &mut Builder, _: &Op) {
    b.effect("S_TRAP", &[DEBUG_TRAP]);
}

pub(super) fn end_wave(b: &mut Builder, _: &Op) {
    let end = |b: &mut Builder| {
        b.effect("S_ENDPGM", &[Operand::Imm(0)]);
    };
    if b.ends_function() {
        end(b);
    } else {
        branch_if_active(b, end);
    }
}

/// The first GFX11 chips pass over `S_TRAP` in a privileged wave. So the wave then does the handler's work itself: it
/// tells its queue to abort, and halts.
pub(super) fn abort_queue(b: &mut Builder, _: &Op) {
    /// The message that asks for the queue's doorbell, whose number has ten bits.
    const GET_DOORBELL: Operand = Operand::Imm(128);
    const DOORBELL_MASK: Operand = Operand::Imm(0x3ff);
    /// The interrupt's payload is the doorbell with this bit.
    const WAVE_ABORT: Operand = Operand::Imm(0x400);
    const INTERRUPT: Operand = Operand::Imm(1);
    const FATAL_HALT: Operand = Operand::Imm(5);

    let into = |b: &mut Builder, def: Operand, opcode: &str, args: &[Operand]| {
        b.instruction(opcode, Flags::NONE, &[def], args, None);
    };
    branch_if_active(b, |b| {
        let [m0, saved_m0] = ["m0", "ttmp2"].map(Operand::register);
        let reads = ["exec", "m0"].map(|name| Operand::Physical(Name::new(name), Marks::IMPLICIT));
        let scc = Operand::Physical(name!("scc"), Marks::IMPLICIT_DEF);
        let [answer, doorbell, payload] =
            [(); 3].map(|()| b.reg_in_class(Ty::NONE, "sreg_32").into());
        b.effect("S_TRAP", &[TRAP]);
        into(b, answer, "S_SENDMSG_RTN_B32", &[GET_DOORBELL]);
        into(b, saved_m0, "S_MOV_B32", &[m0]);
        into(b, doorbell, "S_AND_B32", &[answer, DOORBELL_MASK, scc]);
        into(b, payload, "S_OR_B32", &[doorbell, WAVE_ABORT, scc]);
        into(b, m0, "S_MOV_B32", &[payload]);
        b.effect("S_SENDMSG", &[INTERRUPT, reads[0], reads[1]]);
        into(b, m0, "S_MOV_B32", &[saved_m0]);
        let halt = b.side_block(|b| {
            let halt = b.current_block();
            b.effect("S_SETHALT", &[FATAL_HALT]);
            b.effect("S_BRANCH", &[halt.into()]);
            b.add_successor(halt);
        });
        b.effect("S_BRANCH", &[halt.into()]);
    });
}

/// Goes to a new block that never returns. A wave may pass through a trap with no lane active, and must then go on.
fn branch_if_active(b: &mut Builder, fill: impl FnOnce(&mut Builder)) {
    let block = b.side_block(fill);
    let exec = Operand::Physical(name!("exec"), Marks::IMPLICIT);
    b.effect("S_CBRANCH_EXECNZ", &[block.into(), exec]);
    b.split_block();
}
