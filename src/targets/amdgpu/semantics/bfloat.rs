//! Operations on bfloats that the bank rules select. A dot product and its instruction are stated as one opaque function,
//! so what is checked there is the order of the operands, and the modifiers.

use super::valu::{modified, packed_source};
use crate::mir::{Opcode, Predicate, Ty};
use crate::semantics::{Step, Value};

pub(super) fn define<'g>(step: &Step<'g>, name: &str) -> bool {
    let arg = |index| step.arg(index);
    let with_modifiers = |index| modified(step, arg(index + 1), step.immediate(index));
    let are_zero = |mut places: std::ops::Range<usize>| places.all(|it| step.immediate(it) == 0);
    let result = match name {
        "llvm.nvvm.ff2bf16x2.rn" => round_pair(step, [arg(1), arg(0)]),
        "V_CVT_PK_BF16_F32_e64" if are_zero(4..6) => round_pair(step, [0, 2].map(with_modifiers)),
        "fdot2.f32.bf16" | "fdot2c.f32.bf16" => {
            dot(step, [0, 1, 2].map(arg), Ty::S32, step.immediate(3) != 0)
        }
        "V_DOT2C_F32_BF16_e32" => dot(step, [0, 1, 2].map(arg), Ty::S32, false),
        "V_DOT2_F32_BF16" if are_zero(7..11) => {
            let [x, y] = [0, 2].map(|place| packed_source(step, place, Ty::S16));
            let sum = packed_source(step, 4, Ty::S16);
            dot(step, [x, y, sum], Ty::S32, step.immediate(6) != 0)
        }
        "fdot2.bf16.bf16" => dot(step, [0, 1, 2].map(arg), Ty::S16, false),
        "V_DOT2_BF16_BF16_t16_e64" | "V_DOT2_BF16_BF16_fake16_e64"
            if [0, 2, 4, 6].iter().all(|&place| step.immediate(place) == 0) =>
        {
            let sum = dot(step, [1, 3, 5].map(arg), Ty::S16, false);
            step.extend(Opcode::Anyext, sum, step.result_ty(0).bits().max(16))
        }
        _ => return false,
    };
    step.set_result(0, result);
    true
}

/// The lower lane comes first.
fn round_pair<'g>(step: &Step<'g>, singles: [Value<'g>; 2]) -> Value<'g> {
    let lanes = singles.map(|single| nearest(step, single));
    step.concat(Ty::vector(2, Ty::S16), &lanes)
}

/// A tie goes to the even one, and a NaN is quieted.
fn nearest<'g>(step: &Step<'g>, single: Value<'g>) -> Value<'g> {
    let is_odd = step.with(Opcode::And, step.with(Opcode::Lshr, single, 16), 1);
    let rounded = step.with(Opcode::Add, step.op(Opcode::Add, &[single, is_odd]), 0x7fff);
    let quieted = step.with(Opcode::Or, single, 0x40_0000);
    let is_nan = step.apply(Predicate::Uno, Ty::S1, &[single, single]);
    step.choose_by(is_nan, quieted, rounded).slice(16, Ty::S16)
}

/// `ty` is that of the sum, before and after.
fn dot<'g>(step: &Step<'g>, [x, y, sum]: [Value<'g>; 3], ty: Ty, clamps: bool) -> Value<'g> {
    let operands = [x.cast(Ty::S32), y.cast(Ty::S32), sum.slice(0, ty)];
    step.opaque(&format!("bfloat dot {ty} {clamps}"), ty, &operands)
}
