//! Saving and restoring the stack pointer.
//!
//! Where the stack is reached through a buffer, the register counts the bytes of the whole wave, and a pointer those of
//! one lane. With flat scratch, both count a lane's.

use super::Supports;
use super::abi::Abi;
use super::inputs::abi;
use super::wave::Wave;
use crate::legalize::{Builder, Op, Refusal};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Flags, Inst, Operand, Ty, name};
use crate::pipeline::Context;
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
    let first_lane = name!("llvm.amdgcn.readfirstlane");
    let scalar = b.call_for_word(IntrinsicConvergent, first_lane, &[pointer.into()]);
    let scaled = b.shl_imm(scalar, scaling(b.subtarget()));
    let register = stack_pointer(b);
    b.copy(register, scaled);
}

/// A shader's inputs may reach as far as the register that is otherwise the stack pointer. SelectionDAG then takes another,
/// but after GlobalISel the prologue overwrites the input.
pub(super) fn check_pointer_is_free(editor: &mut Editor, context: &Context) -> Result<(), Refusal> {
    let (module, function) = (context.module, &**editor);
    let entry = function.layout().iter().take(1);
    let mut inputs = entry.flat_map(|&block| function.block_live_ins(block));
    if !inputs.any(|it| it == name!("sgpr32")) || !(Abi { module, function }).is_entry() {
        return Ok(());
    }
    let needs_pointer = |&inst: &Inst| {
        matches!(
            function.opcode(inst),
            DynStackalloc | Stacksave | Stackrestore
        ) || function.inst(inst).name == name!("ADJCALLSTACKUP")
    };
    let reason = "an input lies in the register of the stack pointer";
    let user = function.insts().find(needs_pointer);
    user.map_or(Ok(()), |inst| Err(Refusal::stated(inst, reason)))
}
