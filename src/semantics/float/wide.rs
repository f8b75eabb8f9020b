//! x87 and quad floats, on numbers. Every other format converts exactly to a quad, which is the common currency here.

use num_bigint::{BigInt, BigUint};
use num_traits::{One, Zero};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended as X87};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use smallvec::smallvec;

use super::format::{leading, magnitude_of};
use super::{FloatFunction, functions as f};
use crate::semantics::term::{Words, word_count, write_big};

/// The bits of a quad's significand, the hidden one included.
const QUAD_PRECISION: i32 = 113;

pub fn is_wide(bits: u32) -> bool {
    matches!(bits, 80 | 128)
}

/// Whether [`evaluate`] knows the function. It knows those that IEEE 754 defines exactly.
pub fn is_exact(function: &FloatFunction) -> bool {
    [&f::CONVERT, &f::EXPONENT].contains(&function) || exact(function, [Quad::ZERO; 3], 0).is_some()
}

/// Each operand comes with its width.
pub fn evaluate(function: &FloatFunction, width: u32, args: &[(&[u64], u32)]) -> Words {
    let mut operands = [Quad::ZERO; 3];
    for (operand, &(words, bits)) in operands.iter_mut().zip(args) {
        *operand = decode(words, bits);
    }
    let exponent = operands[1].to_i128(32).value as i32;
    let result = match width {
        _ if function == &f::CONVERT => Some(operands[0]),
        _ if function == &f::EXPONENT => Some(Quad::from_i128(split(operands[0]).1.into()).value),
        80 => exact(function, operands.map(convert::<Quad, X87>), exponent).map(convert),
        _ => exact(function, operands, exponent),
    };
    encode(result.unwrap_or(Quad::NAN), width)
}

/// `exponent` is the second operand as an integer.
fn exact<T: Float>(function: &FloatFunction, [x, y, z]: [T; 3], exponent: i32) -> Option<T> {
    let whole = |round| x.round_to_integral(round).value;
    let has_nan = x.is_nan() || y.is_nan();
    let has_signaling = x.is_signaling() || y.is_signaling();
    Some(match function.name {
        "add" => (x + y).value,
        "sub" => (x - y).value,
        "mul" => (x * y).value,
        "div" => (x / y).value,
        "rem" => x.c_fmod(y).value,
        "fma" => x.mul_add(y, z).value,
        "sqrt" => root(x),
        "canonicalize" => x,
        "ceil" => whole(Round::TowardPositive),
        "floor" => whole(Round::TowardNegative),
        "trunc" => whole(Round::TowardZero),
        "round" => whole(Round::NearestTiesToAway),
        "round_even" => whole(Round::NearestTiesToEven),
        "fraction" if x.is_infinite() => T::ZERO.copy_sign(x),
        "fraction" => (x - whole(Round::TowardZero)).value.copy_sign(x),
        "ldexp" => x.scalbn(exponent.clamp(-40_000, 40_000)),
        "mantissa" => split(x).0,
        "minimum" | "maximum" if has_nan => T::NAN,
        "min_ieee" | "max_ieee" if has_signaling => T::NAN,
        "minimum" | "minimum_number" | "min_ieee" | "min_num" => least(x, y),
        "maximum" | "maximum_number" | "max_ieee" | "max_num" => -least(-x, -y),
        _ => return None,
    })
}

/// Skips a NaN, and puts -0 below +0.
fn least<T: Float>(x: T, y: T) -> T {
    match (x.is_nan(), y.is_nan()) {
        (true, _) => y,
        (_, true) => x,
        _ => x.minimum(y),
    }
}

/// As `frexp`.
fn split<T: Float>(x: T) -> (T, i32) {
    if !x.is_finite_non_zero() {
        return (x, 0);
    }
    let mut exponent = 0;
    let mantissa = x.frexp(&mut exponent);
    (mantissa, exponent)
}

/// `|x| = significand * 2^exponent`, where the significand has 113 bits or is zero.
fn integer_parts<T: Float>(x: T) -> (BigUint, i32) {
    let (mantissa, exponent) = split(x.abs());
    let significand = mantissa.scalbn(QUAD_PRECISION).to_u128(128).value;
    (significand.into(), exponent - QUAD_PRECISION)
}

/// The integer root has over 120 bits, and its lowest says whether it is inexact, so it rounds as the true root does.
fn root<T: Float>(x: T) -> T {
    if x.is_negative() && !x.is_zero() {
        return T::NAN;
    }
    if !x.is_finite_non_zero() {
        return x;
    }
    let (significand, exponent) = integer_parts(x);
    let shift = 130 + exponent.rem_euclid(2);
    let square = significand << shift;
    let root = square.sqrt();
    let is_inexact = &root * &root != square;
    let sticky = u128::try_from(root).unwrap_or(0) | u128::from(is_inexact);
    T::from_u128(sticky).value.scalbn((exponent - shift) / 2)
}

/// `(x * y + z) * 2^exponent` on singles or doubles, rounded once.
pub fn scaled_fma(width: u32, operands: [u64; 3], exponent: i32) -> Words {
    let [x, y, z] = operands.map(|bits| decode(&[bits], width));
    // The sum is rounded to odd, so that rounding it again is right. A quad has the range to scale it exactly.
    let sum = x.mul_add_r(y, z, Round::TowardZero);
    let is_inexact = sum.status.contains(Status::INEXACT);
    let odd = Quad::from_bits(sum.value.to_bits() | u128::from(is_inexact));
    encode(odd.scalbn(exponent.clamp(-8192, 8192)), width)
}

/// The saturated integer of `width` bits, and above it a bit that says that it did not fit.
pub fn to_integer(words: &[u64], bits: u32, width: u32, signed: bool) -> Words {
    let x = decode(words, bits);
    if x.is_nan() {
        return saturated(None, width, signed);
    }
    let magnitude = if x.is_infinite() {
        BigUint::from(2u8) << width
    } else {
        match integer_parts(x) {
            (significand, exponent @ 0..) => significand << exponent,
            (significand, exponent) => significand >> -exponent,
        }
    };
    let exact = BigInt::from(magnitude) * if x.is_negative() { -1 } else { 1 };
    saturated(Some(exact), width, signed)
}

/// `exact` clamped to `width` bits, or zero for none; and above it a bit that says that it did not fit.
fn saturated(exact: Option<BigInt>, width: u32, signed: bool) -> Words {
    let limit = BigInt::one() << (width - u32::from(signed));
    let least = if signed { -&limit } else { BigInt::zero() };
    let clamped = exact.clone().unwrap_or_default().clamp(least, limit - 1);
    let misfit = exact.as_ref() != Some(&clamped);
    let mut result = (clamped & ((BigInt::one() << width) - 1u8)).into_parts().1;
    result.set_bit(width.into(), misfit);
    let mut words = Words::from_elem(0, word_count(width + 1));
    write_big(&result, &mut words);
    words
}

/// The float of `width` bits that is nearest to an integer of `bits`.
pub fn of_integer(words: &[u64], bits: u32, signed: bool, width: u32) -> Words {
    let (magnitude, is_negative) = magnitude_of(words, bits, signed);
    let (top, dropped) = leading(magnitude, 128);
    let rounded = match width {
        80 => convert(X87::from_u128(top).value),
        _ => Quad::from_u128(top).value,
    };
    let scaled = rounded.scalbn(dropped.min(40_000) as i32);
    encode(if is_negative { -scaled } else { scaled }, width)
}

fn convert<From: FloatConvert<To>, To: Float>(x: From) -> To {
    x.convert(&mut false).value
}

/// A float of any format.
pub fn decode(words: &[u64], width: u32) -> Quad {
    let high = words.get(1).copied().unwrap_or(0);
    let bits = u128::from(words[0]) | u128::from(high) << 64;
    match width {
        16 => convert(Half::from_bits(bits)),
        32 => convert(Single::from_bits(bits)),
        64 => convert(Double::from_bits(bits)),
        80 => convert(X87::from_bits(bits)),
        _ => Quad::from_bits(bits),
    }
}

/// A NaN comes out quiet.
pub fn encode(x: Quad, width: u32) -> Words {
    let x = if x.is_signaling() { Quad::NAN } else { x };
    let bits = match width {
        16 => convert::<_, Half>(x).to_bits(),
        32 => convert::<_, Single>(x).to_bits(),
        64 => convert::<_, Double>(x).to_bits(),
        80 => convert::<_, X87>(x).to_bits(),
        _ => x.to_bits(),
    };
    let mut words: Words = smallvec![bits as u64, (bits >> 64) as u64];
    words.truncate(word_count(width));
    words
}
