//! The intrinsics of every target that have no generic opcode.

use crate::mir::Predicate;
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
        let is_set = step.test(Predicate::Ne, vector.lane(place), 0);
        count = step.constant_if(is_set, place.into(), count);
    }
    step.set_result(0, count);
}
