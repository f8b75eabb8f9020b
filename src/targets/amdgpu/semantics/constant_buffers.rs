//! Vector loads from constant buffers. Register-bank selection makes one of a scalar load whose offset is divergent, so
//! the two must read the same words.

use super::Formulas;
use crate::mir::{MemFlags, Opcode, Ty};
use crate::semantics::{Step, Value};

/// The operands are `resource, index, offset, scalar offset, immediate offset, cache policy, is indexed`.
pub(super) fn define(step: &Step, name: &str) -> bool {
    // Before legalization, the load is an intrinsic whose meaning the opcode has to match.
    if name != "G_AMDGPU_BUFFER_LOAD" || !step.is_after_legalization() || step.immediate(6) != 0 {
        return false;
    }
    let function = step.function();
    let mem = step.inst().and_then(|inst| function.inst(inst).mem());
    if !mem.is_some_and(|mem| function.mem(mem).flags.contains(MemFlags::INVARIANT)) {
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
