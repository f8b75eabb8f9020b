//! Moving values between vectors and scalars, and the lanewise arithmetic that SSE has no one instruction for.

use super::emit::{self, QUADS, WORDS, enter, leave, raw, sse};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, MemData, MemFlags, Operand, Reg, Ty};

const HALVES: Ty = Ty::vector(8, Ty::S16);

pub(super) fn recast(b: &mut Builder, op: &Op) {
    let register = enter(b, op.arg(0), "vr128");
    let value = leave(b, register, b.ty(op.def(0)));
    b.finish(op, value);
}

/// Between an x87 register and an SSE register, which no instruction joins.
pub(super) fn through_the_stack(b: &mut Builder, op: &Op) {
    let object = b.edit_header(|function| function.add_stack_object(16, 16));
    let address = b.op_with(FrameIndex, Flags::NONE, Ty::pointer(0, 64), &[object]);
    let in_memory = |ty: Ty| if ty.bits() == 128 { QUADS } else { ty };
    let from = in_memory(b.ty(op.arg(0)));
    let to = in_memory(b.ty(op.def(0)));
    let stored = b.cast(op.arg(0), from);
    b.store(stored, address, MemData::new(MemFlags::STORE, from, 16, 0));
    let loaded = b.load(Load, to, address, MemData::new(MemFlags::LOAD, to, 16, 0));
    let value = if to == QUADS {
        enter(b, loaded, "vr128")
    } else {
        return b.finish(op, loaded);
    };
    let value = leave(b, value, b.ty(op.def(0)));
    b.finish(op, value);
}

/// From lanes of 32 or 64 bits. Each goes into a register of its own, and neighbours are then interleaved.
pub(super) fn build(b: &mut Builder, op: &Op) {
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
    let value = leave(b, register, ty);
    b.finish(op, value);
}

/// `None` if all are undefined.
fn interleave(b: &mut Builder, lanes: &[Reg]) -> Option<Reg> {
    if let &[lane] = lanes {
        let (name, class) = if b.ty(lane).bits() == 32 {
            ("MOVDI2PDIrr", "gr32")
        } else {
            ("MOV64toPQIrr", "gr64")
        };
        let scalar = (!b.is_undefined(lane)).then(|| enter(b, lane, class))?;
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

/// Into pieces of 32 or 64 bits. Those that nothing uses are dropped later.
pub(super) fn take_apart(b: &mut Builder, op: &Op) {
    let vector = enter(b, op.arg(0), "vr128");
    let ty = b.ty(op.def(0));
    let (name, class) = if ty.bits() == 32 {
        ("MOVPDI2DIrr", "gr32")
    } else {
        ("MOVPQIto64rr", "gr64")
    };
    for (index, &def) in (0..).zip(op.defs()) {
        let order = Operand::Imm(if ty.bits() == 32 { index } else { 0b1110 });
        let lowest = if index == 0 {
            vector
        } else {
            raw(b, "PSHUFDri", "vr128", &[vector.into(), order])
        };
        let scalar = raw(b, name, class, &[lowest.into()]);
        let piece = leave(b, scalar, ty);
        b.define(def, piece);
    }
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
            let shifted = sse(b, name, &[op.arg(0)], Some(amount.min(255) as i64));
            b.finish(op, shifted);
        }
        _ => b.scalarize(op),
    }
}

/// The low byte of a product of 16-bit lanes depends only on their low bytes, and one factor can be raised for the other.
pub(super) fn multiply_bytes(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs().map(|factor| b.cast(factor, HALVES));
    let products = b.mul(x, y);
    let even = b.and_imm(products, 0xff);
    let lowered = b.lshr_imm(x, 8);
    let raised = b.and_imm(y, 0xff00);
    let odd = b.mul(lowered, raised);
    let bytes = b.or(even, odd);
    let bytes = b.cast(bytes, b.ty(op.def(0)));
    b.finish(op, bytes);
}

/// SSE2 multiplies the even 32-bit lanes into 64 bits each.
pub(super) fn multiply_words(b: &mut Builder, op: &Op) {
    let even = op.regs::<2>().map(|factor| b.cast(factor, QUADS));
    let odd = even.map(|factor| b.binary_imm(Lshr, factor, 32));
    let [even, odd] = [even, odd].map(|factors| sse(b, "PMULUDQrr", &factors, None));
    let lanes = [(even, 0), (odd, 0), (even, 64), (odd, 64)]
        .map(|(products, at)| b.bits(products, at, Ty::S32));
    let product = b.join(WORDS, &lanes);
    b.finish(op, product);
}
