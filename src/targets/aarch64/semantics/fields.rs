//! The instructions that move a field of bits, and those that shift by a register.

use crate::mir::Opcode::*;
use crate::mir::{Ty, low_mask};
use crate::semantics::{Step, Value};

/// `BFM kept, source, rotation, top`, and `UBFM`, which has zeros for `kept`. The bits of the source up to `top` are
/// rotated right, and those that would wrap around are left out if any other stays.
pub(super) fn result<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let (ty, first) = match step.name() {
        "BFMWri" => (Ty::S32, 1),
        "BFMXri" => (Ty::S64, 1),
        "UBFMWri" => (Ty::S32, 0),
        "UBFMXri" => (Ty::S64, 0),
        _ => return shifted(step),
    };
    let number = |index| {
        u32::try_from(step.immediate(index))
            .ok()
            .filter(|&it| it < ty.bits())
    };
    let (rotation, top) = (number(first + 1)?, number(first + 2)?);
    let field = match top >= rotation {
        true => low_mask(top - rotation + 1),
        false => low_mask(top + 1) << (ty.bits() - rotation),
    };
    let rotated = step.with(Rotr, step.arg(first), rotation.into());
    let moved = step.with(And, rotated, field);
    Some(match first {
        0 => moved,
        _ => step.op(Or, &[step.with(And, step.arg(0), !field), moved]),
    })
}

/// The amount counts modulo the size.
fn shifted<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let (opcode, ty) = match step.name() {
        "LSLVWr" => (Shl, Ty::S32),
        "LSLVXr" => (Shl, Ty::S64),
        "LSRVWr" => (Lshr, Ty::S32),
        "LSRVXr" => (Lshr, Ty::S64),
        "ASRVWr" => (Ashr, Ty::S32),
        "ASRVXr" => (Ashr, Ty::S64),
        _ => return None,
    };
    let amount = step.apply(Zext, ty, &[step.arg(1).low(ty.bits().ilog2())]);
    Some(step.apply(opcode, ty, &[step.arg(0), amount]))
}
