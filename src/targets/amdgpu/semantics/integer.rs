//! Integer instructions and operations across lanes.

use super::Formulas;
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value};

pub(super) fn define(step: &Step, name: &str) -> bool {
    let ty = step.result_ty(0);
    let result = match name {
        "G_AMDGPU_MAD_U64_U32" | "G_AMDGPU_MAD_I64_I32" => {
            let (extension, sum) = if name.ends_with("U32") {
                (Zext, Uaddo)
            } else {
                (Sext, Saddo)
            };
            let product = step.op(
                Mul,
                &[0, 1].map(|index| step.extend(extension, step.arg(index), 64)),
            );
            let [total, carry] = step.apply_to_two(sum, [Ty::S64, Ty::S1], &[product, step.arg(2)]);
            step.set_result(1, carry);
            total
        }
        "G_AMDGPU_FFBH_U32" => find_bit(step, Ctlz, step.arg(0)),
        "G_AMDGPU_FFBL_B32" => find_bit(step, Cttz, step.arg(0)),
        "sffbh" => find_bit(
            step,
            Ctlz,
            step.op(Xor, &[step.arg(0), step.with(Ashr, step.arg(0), 31)]),
        ),
        "G_AMDGPU_SMED3" => {
            let [x, y, z] = [0, 1, 2].map(|index| step.arg(index));
            step.op(
                Smax,
                &[
                    step.op(Smin, &[x, y]),
                    step.op(Smin, &[step.op(Smax, &[x, y]), z]),
                ],
            )
        }
        "perm" => {
            let bytes = step.concat(Ty::vector(8, Ty::S8), &[step.arg(1), step.arg(0)]);
            let Some(selectors) = step
                .arg(2)
                .as_constant()
                .map(|word| (word as u32).to_le_bytes())
            else {
                return false;
            };
            let byte = |selector: u8| match u32::from(selector) {
                index @ ..8 => bytes.lane(index),
                index @ 8..12 => step.with(Ashr, bytes.lane(2 * (index - 8) + 1), 7),
                index => step.constant(Ty::S8, if index == 12 { 0 } else { 0xff }),
            };
            step.concat(Ty::S32, &selectors.map(byte))
        }
        "G_AMDGPU_ATOMIC_CMPXCHG" => {
            step.compare_and_swap(step.arg(0), step.arg(1).lane(1), step.arg(1).lane(0))
                .0
        }
        "make.buffer.rsrc" if ty.bits() == 128 => step.concat(
            ty,
            &[(0, 48), (1, 16), (2, 32), (3, 32)]
                .map(|(index, bits)| step.arg(index).slice(0, Ty::scalar(bits))),
        ),
        "dead" => step.undefined(ty),
        "readfirstlane" | "readlane" | "mov.dpp" | "mov.dpp8" | "permlane64" => {
            across_lanes(step, name, [0, 0])
        }
        "writelane" => across_lanes(step, name, [0, 2]),
        "update.dpp" | "set.inactive" | "set.inactive.chain.arg" | "permlane16" | "permlanex16" => {
            across_lanes(step, name, [0, 1])
        }
        _ => return false,
    };
    step.set_result(0, result);
    true
}

/// -1 if there is none.
fn find_bit<'g>(step: &Step<'g>, count: crate::mir::Opcode, x: Value<'g>) -> Value<'g> {
    step.choose_by(
        step.test(Predicate::Eq, x, 0),
        step.constant(Ty::S32, u64::MAX),
        step.apply(count, Ty::S32, &[x]),
    )
}

/// Each bit of the result comes from the same bit of one of two data operands, here or in another lane. That is stood
/// in for by a pattern of choices and flips, which depends on the other operands and is the same in each word.
fn across_lanes<'g>(step: &Step<'g>, name: &str, data: [usize; 2]) -> Value<'g> {
    let controls: Vec<Value> = (0..step.operands().len())
        .filter(|index| !data.contains(index))
        .map(|index| step.arg(index))
        .collect();
    let bits = step.arg(0).ty().as_scalar();
    let [choice, flip] = ["choice", "flip"].map(|part| {
        let words = vec![
            step.opaque(&format!("{name} {part}"), Ty::S32, &controls);
            bits.bits().div_ceil(32) as usize
        ];
        step.concat(Ty::scalar(32 * words.len() as u32), &words)
            .slice(0, bits)
    });
    let [first, second] = data.map(|index| step.arg(index).cast(bits));
    let other = step.op(
        Xor,
        &[choice, step.apply(Sext, bits, &[step.constant(Ty::S1, 1)])],
    );
    step.op(
        Xor,
        &[
            step.op(
                Or,
                &[
                    step.op(And, &[first, choice]),
                    step.op(And, &[second, other]),
                ],
            ),
            flip,
        ],
    )
}
