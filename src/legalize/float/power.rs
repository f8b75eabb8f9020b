//! Powers. `x^y = e^(y ln x)` multiplies the error of the logarithm by up to 700, so that is kept in two doubles.

use std::f64::consts::{LN_2, LOG2_E};

use super::series::{
    LN_2_REST, polynomial, reduce, require_double, scaled_exponential, split_near_one,
};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

/// What `2.0 / 3.0` lacks of two thirds.
const TWO_THIRDS_REST: f64 = 3.700_743_415_417_188e-17;
/// Classes of `G_IS_FPCLASS`.
const POSITIVE_FINITE: i64 = 0x180;
const NEGATIVE_FINITE: i64 = 0x18;

/// The number `high + low`, where `low` is about as small as the last place of `high`.
#[derive(Clone, Copy)]
struct Pair {
    high: Reg,
    low: Reg,
}

impl Pair {
    fn constant(b: &mut Builder, high: f64, low: f64) -> Pair {
        Pair {
            high: b.float(Ty::S64, high),
            low: b.float(Ty::S64, low),
        }
    }

    /// The exact sum, where `large` is zero or has the larger exponent.
    fn sum(b: &mut Builder, large: Reg, small: Reg) -> Pair {
        let high = b.binary(Fadd, large, small);
        let taken = b.binary(Fsub, high, large);
        Pair {
            high,
            low: b.binary(Fsub, small, taken),
        }
    }

    fn plus_smaller(self, b: &mut Builder, smaller: Pair) -> Pair {
        let sum = Pair::sum(b, self.high, smaller.high);
        let lows = b.binary(Fadd, self.low, smaller.low);
        Pair {
            low: b.binary(Fadd, sum.low, lows),
            ..sum
        }
    }

    fn scaled(self, b: &mut Builder, factor: Reg) -> Pair {
        let high = b.binary(Fmul, self.high, factor);
        let negated = b.unary(Fneg, high);
        let lost = b.fma(self.high, factor, negated);
        Pair {
            high,
            low: b.fma(self.low, factor, lost),
        }
    }

    fn times(self, b: &mut Builder, other: Pair) -> Pair {
        let product = self.scaled(b, other.high);
        Pair {
            low: b.fma(self.high, other.low, product.low),
            ..product
        }
    }
}

/// For a finite `x` above zero. With the mantissa `m` near 1 and `s = (m - 1) / (m + 1)`, `ln m = 2s + 2s³/3 + 2s⁵/5 + …`.
fn logarithm(b: &mut Builder, x: Reg) -> Pair {
    let (mantissa, exponent) = split_near_one(b, x);
    let one = b.float(Ty::S64, 1.0);
    let excess = b.binary(Fsub, mantissa, one);
    let divisor = Pair::sum(b, one, mantissa);
    let inverse = b.op_with(Fdiv, Flags::AFN, Ty::S64, &[one, divisor.high]);
    let quotient = b.binary(Fmul, excess, inverse);
    let rest = b.residual(excess, quotient, divisor.high);
    let rest = b.residual(rest, quotient, divisor.low);
    let correction = b.binary(Fmul, rest, inverse);
    let s = Pair::sum(b, quotient, correction);

    let square = s.times(b, s);
    let cube = square.times(b, s);
    let series = polynomial(b, square.high, (2..14).map(|n| 2.0 / f64::from(2 * n + 1)));
    let higher_terms = Pair {
        high: b.binary(Fmul, series, square.high),
        low: b.float(Ty::S64, 0.0),
    };
    let coefficient = Pair::constant(b, 2.0 / 3.0, TWO_THIRDS_REST).plus_smaller(b, higher_terms);
    let tail = cube.times(b, coefficient);
    let twice = Pair {
        high: b.binary(Fadd, s.high, s.high),
        low: b.binary(Fadd, s.low, s.low),
    };
    let of_mantissa = twice.plus_smaller(b, tail);

    let whole = b.op(Sitofp, Ty::S64, &[exponent]);
    Pair::constant(b, LN_2, LN_2_REST)
        .scaled(b, whole)
        .plus_smaller(b, of_mantissa)
}

/// `magnitude^y`, but for the cases that are 1 by definition.
fn power_of_magnitude(b: &mut Builder, magnitude: Reg, y: Reg) -> Reg {
    let finite = logarithm(b, magnitude);
    // The logarithm of zero is minus infinity. Infinity and a NaN are their own.
    let is_zero = b.compare_float(Predicate::Oeq, magnitude, 0.0);
    let pole = b.float(Ty::S64, f64::NEG_INFINITY);
    let is_ordinary = b.is_in_class(magnitude, POSITIVE_FINITE);
    let high = b.select(is_ordinary, finite.high, magnitude);
    let high = b.select(is_zero, pole, high);
    let exponent = Pair { high, ..finite }.scaled(b, y);
    let (count, rest) = reduce(b, exponent.high, LOG2_E, [LN_2, LN_2_REST]);
    let rest = b.binary(Fadd, rest, exponent.low);
    scaled_exponential(b, exponent.high, count, rest)
}

fn is_whole(b: &mut Builder, x: Reg) -> Reg {
    let whole = b.unary(IntrinsicTrunc, x);
    b.compare(Predicate::Oeq, whole, x)
}

/// As in libm: `1^y` and `x^0` are 1 even for a NaN, and a negative base needs a whole exponent, whose parity gives the sign.
pub(super) fn by_logarithm(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, y] = op.regs();
    let ty = b.ty(x);
    if ty.is_scalar() && ty.bits() < 64 {
        super::widen::in_wider_format(b, op, 0, Ty::S64);
        return None;
    }
    require_double(b, op)?;
    let magnitude = b.unary(Fabs, x);
    let power = power_of_magnitude(b, magnitude, y);
    let one = b.float(ty, 1.0);
    let is_unit = b.compare(Predicate::Oeq, magnitude, one);
    let has_whole_exponent = is_whole(b, y);
    let is_unit_power = b.and(is_unit, has_whole_exponent);
    let power = b.select(is_unit_power, one, power);

    let half = b.with_float(Fmul, y, 0.5);
    let is_even = is_whole(b, half);
    let signed = b.binary(Fcopysign, power, x);
    let of_whole_exponent = b.select(is_even, power, signed);
    let is_negative = b.is_in_class(x, NEGATIVE_FINITE);
    let of_fraction = super::min_max::or_nan(b, power, is_negative);
    let result = b.select(has_whole_exponent, of_whole_exponent, of_fraction);

    let base_is_one = b.compare(Predicate::Oeq, x, one);
    let exponent_is_zero = b.compare_float(Predicate::Oeq, y, 0.0);
    let is_one = b.or(base_is_one, exponent_is_zero);
    Some(b.select(is_one, one, result))
}

/// The power of the magnitude, with the base's sign if the exponent is odd.
pub(super) fn integer_power(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, n] = op.regs();
    let ty = b.ty(op.def(0));
    b.require(!ty.is_vector(), "this lowering is for scalars")?;
    let magnitude = b.unary(Fabs, x);
    let exponent = b.op(Sitofp, ty, &[n]);
    let power = b.op_with(Fpow, op.flags & Flags::AFN, ty, &[magnitude, exponent]);
    let is_odd = b.bits(n, 0, Ty::S1);
    let odd_sign = b.top_aligned(is_odd, ty);
    let sign = b.and(x, odd_sign);
    Some(b.or(power, sign))
}
