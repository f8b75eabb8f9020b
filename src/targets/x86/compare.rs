//! Comparisons of vectors. Their result is a mask with all ones or all zeros in each lane, of which the `s1` lanes are a view.

use super::emit::{WORDS, sse};
use crate::legalize::{Builder, Op};
use crate::mir::Predicate::{self, *};
use crate::mir::{Reg, Ty};

fn finish_with_mask(b: &mut Builder, op: &Op, mask: Reg) {
    let mask = b.assume_lane_mask(mask);
    let truth = b.trunc(mask, b.ty(op.def(0)).with_lane(Ty::S1));
    let truth = b.zext(truth, b.ty(op.def(0)));
    b.finish(op, truth);
}

/// SSE tests only for equal and for signed greater.
pub(super) fn integers(b: &mut Builder, op: &Op) {
    let predicate = op.predicate();
    let ty = b.ty(op.arg(1));
    let is_inverted = matches!(predicate.unsigned(), Ne | Uge | Ule);
    let [mut x, mut y] = op.regs();
    if matches!(predicate.unsigned(), Ult | Uge) {
        (x, y) = (y, x);
    }
    if !predicate.is_signed() && !predicate.is_equality() {
        let sign = b.bit_run(ty, ty.lane_bits() - 1..ty.lane_bits());
        x = b.xor(x, sign);
        y = b.xor(y, sign);
    }
    let (test, feature) = if predicate.is_equality() {
        ("EQ", "sse4_1")
    } else {
        ("GT", "sse4_2")
    };
    let mask = match ty.lane_bits() {
        64 if !b.subtarget().feature_or(feature, false) => in_halves(b, predicate, x, y),
        bits => sse(
            b,
            &format!(
                "PCMP{test}{}rr",
                ["B", "W", "D", "Q"][(bits / 8).ilog2() as usize % 4]
            ),
            &[x, y],
            None,
        ),
    };
    let mask = if is_inverted { b.not(mask) } else { mask };
    finish_with_mask(b, op, mask);
}

/// The upper halves decide, unless they are equal. The lower halves then do, as unsigned numbers.
fn in_halves(b: &mut Builder, predicate: Predicate, x: Reg, y: Reg) -> Reg {
    let ty = b.ty(x);
    let low_sign = b.bit_run(b.ty(x), 31..32);
    let [x, y] = [x, y].map(|quads| {
        let quads = if predicate.is_equality() {
            quads
        } else {
            b.xor(quads, low_sign)
        };
        b.cast(quads, WORDS)
    });
    let spread = |b: &mut Builder, name: &str| {
        let mask = sse(b, name, &[x, y], None);
        [0b1010_0000, 0b1111_0101].map(|order| sse(b, "PSHUFDri", &[mask], Some(order)))
    };
    let [low_equal, high_equal] = spread(b, "PCMPEQDrr");
    let mask = if predicate.is_equality() {
        b.and(low_equal, high_equal)
    } else {
        let [low_greater, high_greater] = spread(b, "PCMPGTDrr");
        let decided_below = b.and(high_equal, low_greater);
        b.or(high_greater, decided_below)
    };
    b.cast(mask, ty)
}

/// The predicates of `CMPPS`, by their immediates.
pub(super) const FLOAT_TESTS: [Predicate; 8] =
    [Oeq, Olt, Ole, Uno, FloatUne, FloatUge, FloatUgt, Ord];

pub(super) fn floats(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs();
    let ty = b.ty(op.arg(1));
    let test = |b: &mut Builder, predicate: Predicate| {
        let find = |predicate, args| {
            Some((
                FLOAT_TESTS.iter().position(|&known| known == predicate)?,
                args,
            ))
        };
        let (code, args) = find(predicate, [x, y]).or_else(|| find(predicate.swapped(), [y, x]))?;
        Some(sse(
            b,
            if ty.lane_bits() == 32 {
                "CMPPSrri"
            } else {
                "CMPPDrri"
            },
            &args,
            Some(code as i64),
        ))
    };
    let mask = match op.predicate() {
        One => test(b, Ord)
            .zip(test(b, FloatUne))
            .map(|(ordered, unequal)| b.and(ordered, unequal)),
        FloatUeq => test(b, Uno)
            .zip(test(b, Oeq))
            .map(|(unordered, equal)| b.or(unordered, equal)),
        predicate => test(b, predicate),
    };
    let mask = mask.unwrap_or_else(|| b.constant(ty, -i64::from(op.predicate() == True)));
    finish_with_mask(b, op, mask);
}

/// On 2, 4, 8 or 16 lanes of `s1`.
pub(super) fn logic(b: &mut Builder, op: &Op) {
    let ty = b.ty(op.def(0));
    let [x, y] = op
        .regs()
        .map(|bits| b.sext(bits, ty.with_lane_bits(128 / ty.lanes())));
    let mask = b.binary(op.opcode, x, y);
    finish_with_mask(b, op, mask);
}

/// `min_max(NAME)`. The instruction gives its second operand if either is a NaN, so only a NaN there needs mending.
pub(super) fn min_max(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs();
    let mut result = sse(
        b,
        b.parameters().first().map_or("", String::as_str),
        &[x, y],
        None,
    );
    if !op.flags.contains(crate::mir::Flags::NNAN) {
        let lacks_y = b.compare(Uno, y, y);
        result = b.select(lacks_y, x, result);
    }
    b.finish(op, result);
}
