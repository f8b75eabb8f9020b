//! The intrinsics of every target that have no generic opcode.

use crate::mir::{Opcode, Predicate, Ty};
use crate::semantics::Step;

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    match step.name() {
        "llvm.memset.inline" => step.fill_memory(step.arg(0), step.arg(1), step.arg(2)),
        "llvm.experimental.cttz.elts" if !step.arg(0).ty().is_scalable() => count_clear_lanes(step),
        _ => return false,
    }
    true
}

/// The place of the first lane that is not zero. Where that may be poison, it is taken to be the number of lanes too.
fn count_clear_lanes(step: &Step) {
    let (vector, ty) = (step.arg(0), step.result_ty(0));
    let mut count = step.constant(ty, vector.ty().lanes().into());
    for place in (0..vector.ty().lanes()).rev() {
        let lane = vector.lane(place);
        let zero = step.constant(lane.ty(), 0);
        let is_set = step.apply(Predicate::Ne, Ty::S1, &[lane, zero]);
        let here = step.constant(ty, place.into());
        count = step.apply(Opcode::Select, ty, &[is_set, here, count]);
    }
    step.set_result(0, count);
}
