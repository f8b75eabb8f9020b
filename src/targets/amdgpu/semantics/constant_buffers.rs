//! Vector loads from constant buffers. Register-bank selection makes one of a scalar load whose offset is divergent, so
//! the two must read the same words.

use super::Formulas;
use crate::mir::{MemData, MemFlags, Opcode, Ty};
use crate::semantics::{Step, Value};

/// The address space of buffer resources.
const RESOURCE: u32 = 8;

/// The operands are `resource, index, offset, scalar offset, immediate offset, cache policy, is indexed`.
pub(super) fn define(step: &Step, name: &str) -> bool {
    if name != "G_AMDGPU_BUFFER_LOAD" || step.immediate(6) != 0 {
        return false;
    }
    let function = step.function();
    let mem = step.inst().and_then(|inst| function.inst(inst).mem());
    // One that names a resource's address space was an intrinsic before legalization, whose meaning it has to match.
    let is_constant = |mem: &MemData| {
        mem.flags.contains(MemFlags::INVARIANT)
            && (mem.space != RESOURCE || step.is_after_legalization())
    };
    if !mem.is_some_and(|mem| is_constant(function.mem(mem))) {
        return false;
    }
    let start = step.op(Opcode::Add, &[step.arg(2), step.arg(3)]);
    let word = |index: u32| {
        let offset = step.with(
            Opcode::Add,
            start,
            (step.immediate(4) as u64).wrapping_add(4 * u64::from(index)),
        );
        step.opaque("buffer word", Ty::S32, &[step.arg(0), offset])
    };
    let count = step.result_ty(0).bits().div_ceil(32);
    let words: Vec<Value> = (0..count).map(word).collect();
    step.set_result(0, step.concat(Ty::scalar(32 * count), &words));
    true
}
