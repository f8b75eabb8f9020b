//! Moving values between vectors and scalars, and the lanewise operations that look at each lane.

use super::emit::{self, leave, raw};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::{Operand, Reg};

pub(super) fn recast(b: &mut Builder, op: &Op) -> Reg {
    let register = b.enter_class(op.arg(0), "vr128");
    leave(b, register, b.ty(op.def(0)))
}

/// From lanes of 32 or 64 bits. Each goes into a register of its own, and neighbours are then interleaved.
pub(super) fn build(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.ty(op.def(0));
    let lanes: Vec<Reg> = op.arg_regs().collect();
    let known = |b: &mut Builder, lane: Reg| {
        if b.is_undefined(lane) {
            Some(0)
        } else {
            b.constant_value(lane)
        }
    };
    let register = match lanes.iter().rev().try_fold(0u128, |high, &lane| {
        Some(high << b.ty(lane).bits() | u128::from(known(b, lane)?))
    }) {
        Some(bits) => emit::constant(b, bits),
        None => interleave(b, &lanes).unwrap_or_else(|| emit::constant(b, 0)),
    };
    leave(b, register, ty)
}

/// `None` if all are undefined.
fn interleave(b: &mut Builder, lanes: &[Reg]) -> Option<Reg> {
    if let &[lane] = lanes {
        let (name, class) = if b.ty(lane).bits() == 32 {
            ("MOVDI2PDIrr", "gr32")
        } else {
            ("MOV64toPQIrr", "gr64")
        };
        let scalar = (!b.is_undefined(lane)).then(|| b.enter_class(lane, class))?;
        return Some(raw(b, name, "vr128", &[scalar.into()]));
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let is_twice = low
        .iter()
        .zip(high)
        .all(|(&first, &second)| b.is_same(first, second));
    let first = interleave(b, low);
    let Some(second) = (if is_twice { first } else { interleave(b, high) }) else {
        return first;
    };
    let name = if b.ty(lanes[0]).bits() * low.len() as u32 == 32 {
        "PUNPCKLDQrr"
    } else {
        "PUNPCKLQDQrr"
    };
    Some(raw(
        b,
        name,
        "vr128",
        &[first.unwrap_or(second).into(), second.into()],
    ))
}

/// `shift_lanes(NAME)`. The instruction shifts every lane by one constant.
pub(super) fn shift(b: &mut Builder, op: &Op) {
    let amounts: Vec<Reg> = b.split(op.arg(1), b.ty(op.arg(1)).lane(), Fill::Any);
    let amounts: Vec<Reg> = amounts
        .into_iter()
        .filter(|&amount| !b.is_undefined(amount))
        .collect();
    let first = amounts.first().and_then(|&first| b.constant_value(first));
    match (
        first.filter(|_| {
            amounts
                .iter()
                .all(|&amount| b.constant_value(amount) == first)
        }),
        b.parameters(),
    ) {
        (Some(amount), [name]) => {
            let vector = b.enter_class(op.arg(0), "vr128");
            let args = [vector.into(), Operand::Imm(amount.min(255) as i64)];
            let shifted = raw(b, name, "vr128", &args);
            let shifted = leave(b, shifted, b.ty(op.def(0)));
            b.finish(op, shifted);
        }
        _ => b.scalarize(op),
    }
}

/// On 2, 4, 8 or 16 lanes of `s1`, which are views of masks that fill a register.
pub(super) fn logic_on_masks(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.ty(op.def(0));
    let [x, y] = op
        .regs()
        .map(|bits| b.sext(bits, ty.with_lane_bits(128 / ty.lanes())));
    let mask = b.binary(op.opcode, x, y);
    b.lane_truths(mask, ty)
}
