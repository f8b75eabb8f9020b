//! The float functions behind the generic opcodes, each with the error that it is held to.
//!
//! `docs/validation.md` has the same bounds as a table.

use rustc_apfloat::Float as _;
use rustc_apfloat::ieee::Double;

pub(crate) use super::format::power_of_two;
use super::{Error, FloatFunction as F, Operands, Rounding};
use crate::mir::Flags;

pub static ADD: F = F::new("add", |o| o.x + o.y).monotonic().error(arithmetic);
pub static SUB: F = F::new("sub", |o| o.x - o.y).monotonic().error(arithmetic);
pub static MUL: F = F::new("mul", |o| o.x * o.y).monotonic().error(product);
pub static FMA: F = F::new("fma", fused).monotonic().error(arithmetic);
pub static DIV: F = F::new("div", |o| o.x / o.y).monotonic().error(quotient);
pub static REM: F = F::new("rem", |o| o.x % o.y).error(remainder);
pub static SQRT: F = F::new("sqrt", |o| o.x.sqrt()).monotonic().error(root);
pub static CONVERT: F = F::new("convert", |o| o.x).monotonic().error(conversion);
pub static CONVERT_ROUNDING: F = F::new("convert_rounding", convert_rounding).monotonic();
pub static CANONICALIZE: F = F {
    canonical: true,
    ..F::new("canonicalize", |o| o.x).monotonic().quieting()
};
pub static CEIL: F = F::new("ceil", |o| o.x.ceil()).monotonic();
pub static FLOOR: F = F::new("floor", |o| o.x.floor()).monotonic();
pub static TRUNC: F = F::new("trunc", |o| o.x.trunc()).monotonic();
pub static ROUND: F = F::new("round", |o| o.x.round()).monotonic();
pub static ROUND_EVEN: F = F::new("round_even", |o| o.x.round_ties_even()).monotonic();
pub static FRACTION: F = F::new("fraction", |o| {
    (if o.x.is_infinite() { 0.0 } else { o.x.fract() }).copysign(o.x)
});
pub static LDEXP: F = F::new("ldexp", |o| ldexp(o.x, o.y as i32)).monotonic();
pub static MANTISSA: F = F::new("mantissa", |o| ldexp(o.x, -exponent(o.x)));
pub static EXPONENT: F = F::new("exponent", |o| exponent(o.x).into());
/// A number for each outcome of a comparison.
pub static ORDER: F = F::new("order", |o| {
    o.x.partial_cmp(&o.y)
        .map_or(8.0, |order| (order as i8 + 2).into())
})
.monotonic();

pub static MINIMUM: F = F::new("minimum", |o| nan_if(has_nan(o), least(o.x, o.y))).monotonic();
pub static MAXIMUM: F = F::new("maximum", |o| nan_if(has_nan(o), most(o.x, o.y))).monotonic();
pub static MINIMUM_NUMBER: F = F::new("minimum_number", |o| least(o.x, o.y)).monotonic();
pub static MAXIMUM_NUMBER: F = F::new("maximum_number", |o| most(o.x, o.y)).monotonic();
pub static MIN_IEEE: F = F::new("min_ieee", |o| nan_if(o.signaling, least(o.x, o.y)))
    .monotonic()
    .quieting();
pub static MAX_IEEE: F = F::new("max_ieee", |o| nan_if(o.signaling, most(o.x, o.y)))
    .monotonic()
    .quieting();
pub static MIN_NUM: F = F::new("min_num", |o| either_zero(o, least(o.x, o.y)))
    .monotonic()
    .error(min_max_num);
pub static MAX_NUM: F = F::new("max_num", |o| either_zero(o, most(o.x, o.y)))
    .monotonic()
    .error(min_max_num);

pub static EXP: F = F::new("exp", |o| o.x.exp()).monotonic().error(exponential);
pub static EXP2: F = F::new("exp2", |o| o.x.exp2())
    .monotonic()
    .error(exponential);
pub static EXP10: F = F::new("exp10", |o| 10f64.powf(o.x))
    .monotonic()
    .error(exponential);
pub static LOG: F = F::new("log", |o| o.x.ln()).monotonic().error(library);
pub static LOG2: F = F::new("log2", |o| o.x.log2()).monotonic().error(library);
pub static LOG10: F = F::new("log10", |o| o.x.log10()).monotonic().error(library);
pub static POW: F = F::new("pow", |o| o.x.powf(o.y)).error(power);
pub static SIN: F = F::new("sin", |o| o.x.sin()).error(wave);
pub static COS: F = F::new("cos", |o| o.x.cos()).error(wave);
pub static TAN: F = F::new("tan", |o| o.x.tan()).error(library);
pub static ASIN: F = F::new("asin", |o| o.x.asin()).error(library);
pub static ACOS: F = F::new("acos", |o| o.x.acos()).error(library);
pub static ATAN: F = F::new("atan", |o| o.x.atan()).error(library);
pub static ATAN2: F = F::new("atan2", |o| o.x.atan2(o.y)).error(library);
pub static SINH: F = F::new("sinh", |o| o.x.sinh()).error(library);
pub static COSH: F = F::new("cosh", |o| o.x.cosh()).error(library);
pub static TANH: F = F::new("tanh", |o| o.x.tanh()).error(library);

/// `x * y + z`. For a narrow format the sum is rounded to odd, so that rounding it again is right.
pub fn fused(o: &Operands) -> f64 {
    if o.format.bits == 64 {
        return o.x.mul_add(o.y, o.z);
    }
    let product = o.x * o.y;
    let sum = product + o.z;
    let from_z = sum - product;
    let lost = (product - (sum - from_z)) + (o.z - from_z);
    match lost {
        _ if !sum.is_finite() || lost == 0.0 || sum.to_bits() & 1 == 1 => sum,
        0.0.. => sum.next_up(),
        _ => sum.next_down(),
    }
}

pub fn ldexp(x: f64, by: i32) -> f64 {
    if by.unsigned_abs() < 1023 {
        return x * power_of_two(by);
    }
    let scaled = Double::from_bits(x.to_bits().into()).scalbn(by.clamp(-4096, 4096));
    f64::from_bits(scaled.to_bits() as u64)
}

/// The exponent that puts the mantissa in [½, 1); zero where there is none.
pub fn exponent(x: f64) -> i32 {
    match (x.abs().to_bits() >> 52) as i32 {
        _ if x == 0.0 || !x.is_finite() => 0,
        0 => exponent(x * power_of_two(64)) - 64,
        biased => biased - 1022,
    }
}

fn convert_rounding(o: &Operands) -> f64 {
    use Rounding::*;
    let modes = [TowardZero, NearestEven, Up, Down, NearestAway];
    let mode = modes.get(o.y as usize).unwrap_or(&NearestEven);
    o.format.round(o.x, *mode)
}

fn nan_if(condition: bool, value: f64) -> f64 {
    if condition { f64::NAN } else { value }
}

fn has_nan(o: &Operands) -> bool {
    o.x.is_nan() || o.y.is_nan()
}

/// Skips a NaN, and puts -0 below +0.
fn least(x: f64, y: f64) -> f64 {
    if y.is_nan() || (!x.is_nan() && x.total_cmp(&y).is_le()) {
        x
    } else {
        y
    }
}

fn most(x: f64, y: f64) -> f64 {
    -least(-x, -y)
}

fn either_zero(o: &Operands, result: f64) -> f64 {
    if o.x == o.y && o.noise & 1 == 1 {
        o.y
    } else {
        result
    }
}

fn min_max_num(o: &Operands, _: f64, _: Flags) -> Error {
    match () {
        () if o.signaling => Error::Unbounded,
        () if o.x == o.y && o.x.to_bits() != o.y.to_bits() => Error::ZeroSign,
        () => Error::Exact,
    }
}

fn ulps(o: &Operands, result: f64, count: f64) -> Error {
    Error::Within(count * o.format.ulp(result))
}

/// Regrouping may change any result that is rounded. So under `reassoc` only short numbers count, on which float
/// arithmetic is exact in any order.
fn arithmetic(o: &Operands, result: f64, flags: Flags) -> Error {
    if !flags.contains(Flags::REASSOC) {
        return Error::Exact;
    }
    let scale = power_of_two(o.format.fraction as i32 / 6);
    let limit = power_of_two(o.format.fraction as i32 - 1);
    let is_short = |value: f64| (value * scale).fract() == 0.0 && (value * scale).abs() < limit;
    if [o.x, o.y, o.z, result].into_iter().all(is_short) {
        Error::ZeroSign
    } else {
        Error::Unbounded
    }
}

/// Under `contract` a product need not be rounded before it is added, nor overflow.
fn product(o: &Operands, result: f64, flags: Flags) -> Error {
    if flags.contains(Flags::REASSOC) || !flags.contains(Flags::CONTRACT) {
        return arithmetic(o, result, flags);
    }
    let rounded = o.format.round(result, Rounding::NearestEven);
    match o.x.mul_add(o.y, -rounded) {
        _ if !o.x.is_finite() || !o.y.is_finite() || o.x == 0.0 || o.y == 0.0 => Error::Exact,
        _ if rounded.is_infinite() => Error::Unbounded,
        // The error of a smaller product is too small for a double.
        0.0 if rounded.abs() >= f64::MIN_POSITIVE / f64::EPSILON => Error::Exact,
        _ => ulps(o, result, 1.0),
    }
}

fn quotient(o: &Operands, result: f64, flags: Flags) -> Error {
    if !flags.intersects(Flags::AFN | Flags::ARCP | Flags::REASSOC) {
        Error::Exact
    } else if are_normal(o, &[o.x, o.y, 1.0 / o.y, result]) {
        ulps(o, result, 3.0)
    } else {
        Error::Unbounded
    }
}

/// Under `afn` it may be `x - trunc(x / y) * y`, which goes wrong where the quotient is large or nearly whole.
fn remainder(o: &Operands, result: f64, flags: Flags) -> Error {
    let ratio = (o.x / o.y).abs();
    match quotient(o, ratio, flags & Flags::AFN) {
        Error::Within(margin) if (ratio - ratio.round()).abs() > 2.0 * margin && result != 0.0 => {
            ulps(o, o.x, 1.0)
        }
        Error::Exact => Error::Exact,
        _ => Error::Unbounded,
    }
}

fn root(o: &Operands, result: f64, flags: Flags) -> Error {
    if flags.contains(Flags::AFN) {
        library(o, result, flags)
    } else {
        Error::Exact
    }
}

/// Under `afn` a double may become a half by way of a single.
fn conversion(o: &Operands, result: f64, flags: Flags) -> Error {
    if flags.contains(Flags::AFN) && o.format.bits == 16 {
        ulps(o, result, 0.001)
    } else {
        Error::Exact
    }
}

fn are_normal(o: &Operands, values: &[f64]) -> bool {
    values.iter().all(|&value| o.format.is_normal(value))
}

fn is_denormal(o: &Operands, value: f64) -> bool {
    value != 0.0 && value.abs() < o.format.least_normal()
}

fn library(o: &Operands, result: f64, flags: Flags) -> Error {
    match flags.contains(Flags::AFN) {
        true if is_denormal(o, o.x) || is_denormal(o, result) => Error::Unbounded,
        _ => ulps(o, result, 4.0),
    }
}

/// The error of `exp2(t)`, where `t` was itself rounded a few times.
fn through_exp2(o: &Operands, result: f64) -> Error {
    if result.is_nan() {
        return Error::Exact;
    }
    if !are_normal(o, &[result, result * 2.0, result / 2.0]) {
        return Error::Unbounded;
    }
    ulps(o, result, 4.0 + 4.0 * result.abs().log2().abs())
}

fn exponential(o: &Operands, result: f64, flags: Flags) -> Error {
    if flags.contains(Flags::AFN) {
        through_exp2(o, result)
    } else {
        library(o, result, flags)
    }
}

/// As C's `pow`, whose special cases are exact. Only under `afn` may it be `exp2(y * log2(x))`, which knows nothing of
/// them, nor of negative bases.
fn power(o: &Operands, result: f64, flags: Flags) -> Error {
    let is_special = |value: f64| value == 0.0 || !value.is_finite();
    if o.signaling {
        Error::Unbounded
    } else if flags.contains(Flags::AFN) {
        let is_plain = o.x > 0.0 && !is_denormal(o, o.x) && !is_special(o.x) && !is_special(o.y);
        if is_plain {
            through_exp2(o, result)
        } else {
            Error::Unbounded
        }
    } else if is_special(o.x) || is_special(o.y) || o.x == 1.0 || result.is_nan() {
        Error::Exact
    } else {
        // Far past either end of the format's range, every rounding gives the same.
        let scale = (o.y * o.x.abs().log2()).abs();
        let is_far = scale > f64::from(o.format.bias()) + f64::from(o.format.fraction) + 3.0;
        if is_far {
            Error::Exact
        } else {
            through_exp2(o, result)
        }
    }
}

/// GPUs round `x / 2π` to the format first, so the error is absolute and grows with `x`.
fn wave(o: &Operands, _: f64, _: Flags) -> Error {
    if o.x.abs() > 1024.0 && o.x.is_finite() {
        Error::UnitRange
    } else {
        ulps(o, 1.0, 8.0 + 2.0 * o.x.abs())
    }
}
