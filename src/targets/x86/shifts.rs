//! Shifts of vectors, whose instruction depends on whether all lanes move alike.

use super::emit::{QUADS, sse};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Operand, Reg, Ty};

/// `shift_lanes(NAME, UNEVEN)`. `NAME` shifts by a constant. `UNEVEN`, if it is given, has an amount for each lane.
pub(super) fn shift_lanes(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, amounts] = op.regs();
    let ty = b.ty(x);
    let [name, uneven] = [0, 1].map(|index| b.parameter(index));
    let lanes = defined_lanes(b, amounts);
    if let Some(amount) = common(b, &lanes) {
        if let Some(constant) = b.constant_value(amount) {
            return Some(sse(
                b,
                name,
                ty,
                &[x.into(), Operand::Imm(constant.min(255) as i64)],
            ));
        }
        if uneven.is_empty() {
            let count = b.zext(amount, Ty::S64);
            let count = b.join(QUADS, &[count]);
            return Some(sse(
                b,
                &name.replace("ri", "rr"),
                ty,
                &[x.into(), count.into()],
            ));
        }
    }
    if !uneven.is_empty() {
        let amounts = b.zext(amounts, ty);
        return Some(sse(b, uneven, ty, &[x.into(), amounts.into()]));
    }
    by_products(b, op).or_else(|| lane_by_lane(b, op))
}

/// Bytes move as pairs, and a mask drops what comes from the neighbour.
pub(super) fn shift_bytes(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, amounts] = op.regs();
    let ty = b.ty(x);
    let lanes = defined_lanes(b, amounts);
    let Some(amount) = common(b, &lanes).and_then(|it| b.constant_value(it)) else {
        return by_products(b, op).or_else(|| lane_by_lane(b, op));
    };
    let amount = amount.min(7) as u32;
    let (opcode, kept) = match op.opcode {
        Shl => (Shl, 0xff << amount),
        _ => (Lshr, 0xff >> amount),
    };
    let pairs = b.cast(x, Ty::vector(ty.lanes() / 2, Ty::S16));
    let pairs = b.binary_imm(opcode, pairs, amount.into());
    let moved = b.cast(pairs, ty);
    let moved = b.binary_imm(And, moved, kept);
    if op.opcode != Ashr {
        return Some(moved);
    }
    // Flipping the sign and then subtracting it spreads it upward.
    let sign = 0x80 >> amount;
    let flipped = b.binary_imm(Xor, moved, sign);
    Some(b.binary_imm(Sub, flipped, sign))
}

fn defined_lanes(b: &mut Builder, vector: Reg) -> Vec<Reg> {
    let mut lanes = b.split(vector, b.ty(vector).lane(), Fill::Any);
    lanes.retain(|&lane| !b.is_undefined(lane));
    lanes
}

fn common(b: &mut Builder, lanes: &[Reg]) -> Option<Reg> {
    let (&first, rest) = lanes.split_first()?;
    rest.iter()
        .all(|&lane| b.is_same(lane, first))
        .then_some(first)
}

/// A left shift by constants, in lanes that have a product.
fn by_products(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, amounts] = op.regs();
    let ty = Some(b.ty(x)).filter(|ty| op.opcode == Shl && ty.lane_bits() < 64)?;
    let mut powers = Vec::new();
    for amount in b.split(amounts, b.ty(amounts).lane(), Fill::Any) {
        let amount = if b.is_undefined(amount) {
            0
        } else {
            b.constant_value(amount)?
        };
        powers.push(b.constant(ty.lane(), 1 << amount.min(32)));
    }
    let powers = b.join(ty, &powers);
    Some(b.binary(Mul, x, powers))
}

fn lane_by_lane(b: &mut Builder, op: &Op) -> Option<Reg> {
    b.scalarize(op);
    None
}
