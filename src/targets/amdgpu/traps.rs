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
        b.copy(Operand::Physical(register, Marks::NONE), queue);
        args.push(Operand::Physical(register, Marks::IMPLICIT));
    }
    b.instruction("S_TRAP", Flags::NONE, &[], &args, None);
}

pub(super) fn call_debugger(b: &mut Builder, _: &Op) {
    b.instruction("S_TRAP", Flags::NONE, &[], &[DEBUG_TRAP], None);
}

pub(super) fn end_wave(b: &mut Builder, _: &Op) {
    let end = |b: &mut Builder| {
        b.instruction("S_ENDPGM", Flags::NONE, &[], &[Operand::Imm(0)], None);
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
    const GET_DOORBELL: i64 = 128;
    const DOORBELL_MASK: i64 = 0x3ff;
    /// The interrupt's payload is the doorbell with this bit.
    const WAVE_ABORT: i64 = 0x400;
    const INTERRUPT: i64 = 1;
    const FATAL_HALT: i64 = 5;

    let emit = |b: &mut Builder, opcode: &str, defs: &[Operand], args: &[Operand]| {
        b.instruction(opcode, Flags::NONE, defs, args, None);
    };
    branch_if_active(b, |b| {
        let [m0, saved_m0] =
            ["m0", "ttmp2"].map(|name| Operand::Physical(Name::new(name), Marks::NONE));
        let reads = ["exec", "m0"].map(|name| Operand::Physical(Name::new(name), Marks::IMPLICIT));
        let scc = Operand::Physical(name!("scc"), Marks::IMPLICIT_DEF);
        let [answer, doorbell, payload] =
            [(); 3].map(|()| b.reg_in_class(Ty::NONE, "sreg_32").into());
        emit(b, "S_TRAP", &[], &[TRAP]);
        emit(
            b,
            "S_SENDMSG_RTN_B32",
            &[answer],
            &[Operand::Imm(GET_DOORBELL)],
        );
        emit(b, "S_MOV_B32", &[saved_m0], &[m0]);
        emit(
            b,
            "S_AND_B32",
            &[doorbell],
            &[answer, Operand::Imm(DOORBELL_MASK), scc],
        );
        emit(
            b,
            "S_OR_B32",
            &[payload],
            &[doorbell, Operand::Imm(WAVE_ABORT), scc],
        );
        emit(b, "S_MOV_B32", &[m0], &[payload]);
        emit(
            b,
            "S_SENDMSG",
            &[],
            &[Operand::Imm(INTERRUPT), reads[0], reads[1]],
        );
        emit(b, "S_MOV_B32", &[m0], &[saved_m0]);
        let halt = b.side_block(|b| {
            let halt = b.current_block();
            emit(b, "S_SETHALT", &[], &[Operand::Imm(FATAL_HALT)]);
            emit(b, "S_BRANCH", &[], &[halt.into()]);
            b.add_successor(halt);
        });
        emit(b, "S_BRANCH", &[], &[halt.into()]);
    });
}

/// Goes to a new block that never returns. A wave may pass through a trap with no lane active, and must then go on.
fn branch_if_active(b: &mut Builder, fill: impl FnOnce(&mut Builder)) {
    let block = b.side_block(fill);
    let exec = Operand::Physical(name!("exec"), Marks::IMPLICIT);
    b.instruction(
        "S_CBRANCH_EXECNZ",
        Flags::NONE,
        &[],
        &[block.into(), exec],
        None,
    );
    b.split_block();
}
