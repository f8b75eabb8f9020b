//! Saving and restoring the stack pointer.
//!
//! Where the stack is reached through a buffer, the register counts the bytes of the whole wave, and a pointer those of
//! one lane. With flat scratch, both count a lane's.

use super::Supports;
use super::inputs::abi;
use super::wave::Wave;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Operand, Ty, name};
use crate::rules::Subtarget;

/// The register is a pointer shifted left by this many bits.
pub(super) fn scaling(subtarget: &Subtarget) -> u32 {
    let is_asked_for = subtarget.supports("enable_flat_scratch") && subtarget.supports("gfx9");
    if is_asked_for || subtarget.supports("architected_flat_scratch") {
        0
    } else {
        Wave::of(subtarget).lanes().ilog2()
    }
}

fn stack_pointer(b: &mut Builder) -> Operand {
    Operand::register(&abi(b).stack_pointer())
}

pub(super) fn save(b: &mut Builder, op: &Op) {
    let register = stack_pointer(b);
    // LLVM always shifts for this opcode.
    let opcode = match scaling(b.subtarget()) {
        0 => "COPY",
        _ => "G_AMDGPU_WAVE_ADDRESS",
    };
    b.instruction(opcode, Flags::NONE, &[op.def(0).into()], &[register], None);
}

/// The pointer is the same in every lane, but may have passed through a vector register.
pub(super) fn restore(b: &mut Builder, op: &Op) {
    let pointer = b.cast(op.arg(0), Ty::S32);
    let scalar = b.reg(Ty::S32);
    let first_lane = name!("llvm.amdgcn.readfirstlane");
    b.call(
        IntrinsicConvergent,
        first_lane,
        &[scalar],
        &[pointer.into()],
    );
    let scaled = b.shl_imm(scalar, scaling(b.subtarget()));
    let register = stack_pointer(b);
    b.copy(register, scaled);
}
