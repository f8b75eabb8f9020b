//! Elementary functions from arithmetic alone: the argument is reduced, and a Taylor series does the rest.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2, LOG10_E};

use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

/// What each constant lacks, as a double, of its true value.
pub(super) const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const LOG10_2_REST: f64 = -2.803_728_127_785_170_4e-18;

/// Adding it to a whole number leaves that number's low bits in the low word of the sum.
pub(super) const ALIGNS_WHOLE_NUMBERS: f64 = 1.5 * (1u64 << 52) as f64;
/// Past this, every exponential is zero or infinite.
const FAR_EXPONENT: f64 = 2048.0;

pub(super) fn require_double(b: &mut Builder, op: &Op) -> Option<()> {
    b.require(b.ty(op.def(0)) == Ty::S64, "this lowering is for doubles")
}

/// The coefficients come lowest power first.
pub(super) fn polynomial(
    b: &mut Builder,
    x: Reg,
    coefficients: impl DoubleEndedIterator<Item = f64>,
) -> Reg {
    let terms: Vec<Reg> = coefficients
        .rev()
        .map(|coefficient| b.float(Ty::S64, coefficient))
        .collect();
    terms
        .into_iter()
        .reduce(|sum, term| b.fma(sum, x, term))
        .unwrap_or(x)
}

pub(super) fn inverse_factorial(n: u32) -> f64 {
    1.0 / (1..=n).map(f64::from).product::<f64>()
}

/// The whole number nearest to `x * inverse`, and `x` less that many of `unit`, which is given in two parts.
pub(super) fn reduce(b: &mut Builder, x: Reg, inverse: f64, unit: [f64; 2]) -> (Reg, Reg) {
    let ratio = b.with_float(Fmul, x, inverse);
    let count = b.unary(IntrinsicRoundeven, ratio);
    let rest = unit
        .into_iter()
        .filter(|&part| part != 0.0)
        .fold(x, |rest, part| {
            let part = b.float(Ty::S64, -part);
            b.fma(count, part, rest)
        });
    (count, rest)
}

pub(super) fn exponential(b: &mut Builder, op: &Op) -> Option<Reg> {
    require_double(b, op)?;
    let (inverse, unit, to_natural) = match op.opcode {
        Fexp => (LOG2_E, [LN_2, LN_2_REST], 1.0),
        Fexp2 => (1.0, [1.0, 0.0], LN_2),
        _ => (LOG2_10, [LOG10_2, LOG10_2_REST], LN_10),
    };
    let x = op.arg(0);
    let (count, rest) = reduce(b, x, inverse, unit);
    let rest = if op.opcode == Fexp {
        rest
    } else {
        b.with_float(Fmul, rest, to_natural)
    };
    Some(scaled_exponential(b, x, count, rest))
}

/// `2^count * e^rest`, where the two are what [`reduce`] made of `x`.
pub(super) fn scaled_exponential(b: &mut Builder, x: Reg, count: Reg, rest: Reg) -> Reg {
    let series = polynomial(b, rest, (0..14).map(inverse_factorial));
    // A conversion would give poison for a NaN.
    let aligned = b.with_float(Fadd, count, ALIGNS_WHOLE_NUMBERS);
    let exponent = b.bits(aligned, 0, Ty::S32);
    let scaled = b.binary(Fldexp, series, exponent);
    let magnitude = b.unary(Fabs, x);
    let is_far = b.compare_float(Predicate::Ogt, magnitude, FAR_EXPONENT);
    let is_positive = b.compare_float(Predicate::Ogt, x, 0.0);
    let limit = b.select_float(is_positive, Ty::S64, f64::INFINITY, 0.0);
    b.select(is_far, limit, scaled)
}

/// A mantissa between the square roots of a half and of two, and its exponent.
pub(super) fn split_near_one(b: &mut Builder, x: Reg) -> (Reg, Reg) {
    let [mantissa, exponent] = b.op_many(Ffrexp, Flags::NONE, [Ty::S64, Ty::S32], &[x]);
    let is_low = b.compare_float(Predicate::Olt, mantissa, FRAC_1_SQRT_2);
    let doubling = b.zext(is_low, Ty::S32);
    let mantissa = b.binary(Fldexp, mantissa, doubling);
    (mantissa, b.sub(exponent, doubling))
}

/// With the mantissa `m` near 1 and `s = (m - 1) / (m + 1)`, `ln m = 2 atanh s`.
pub(super) fn logarithm(b: &mut Builder, op: &Op) -> Option<Reg> {
    require_double(b, op)?;
    let x = op.arg(0);
    let (mantissa, exponent) = split_near_one(b, x);
    let excess = b.with_float(Fadd, mantissa, -1.0);
    let sum = b.with_float(Fadd, mantissa, 1.0);
    let s = b.binary(Fdiv, excess, sum);
    let square = b.binary(Fmul, s, s);
    // `2s = excess - s * excess`, so the leading term is exact.
    let tail = polynomial(b, square, (1..11).map(|n| 2.0 / f64::from(2 * n + 1)));
    let correction = b.residual(excess, tail, square);
    let natural = b.residual(excess, s, correction);
    let (of_two, of_natural) = match op.opcode {
        Flog => (LN_2, 1.0),
        Flog2 => (1.0, LOG2_E),
        _ => (LOG10_2, LOG10_E),
    };
    let fraction = if op.opcode == Flog {
        natural
    } else {
        b.with_float(Fmul, natural, of_natural)
    };
    let whole = b.op(Sitofp, Ty::S64, &[exponent]);
    let of_two = b.float(Ty::S64, of_two);
    let finite = b.fma(whole, of_two, fraction);
    let is_ordinary = b.is_in_class(x, 0x180);
    let is_zero = b.compare_float(Predicate::Oeq, x, 0.0);
    let is_negative = b.compare_float(Predicate::Olt, x, 0.0);
    let nan = b.float(Ty::S64, f64::NAN);
    let pole = b.float(Ty::S64, f64::NEG_INFINITY);
    let special = b.select(is_negative, nan, x);
    let ordinary = b.select(is_ordinary, finite, special);
    Some(b.select(is_zero, pole, ordinary))
}
