//! Reads float constants as LLVM IR spells them.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Half, Single};

use crate::mir::FloatFormat;

/// The bits of a literal. Hexadecimal without a letter for its format is a double, and must convert exactly.
pub(super) fn parse(format: FloatFormat, literal: &str) -> Option<u64> {
    let hex = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let own_prefix = match format {
        FloatFormat::Half => "0xH",
        FloatFormat::BFloat => "0xR",
        _ => "f0x",
    };
    if let Some(digits) = literal
        .strip_prefix(own_prefix)
        .or_else(|| literal.strip_prefix("f0x"))
    {
        return hex(digits).filter(|bits| bits.checked_shr(format.bits()).unwrap_or(0) == 0);
    }
    if let Some(digits) = literal.strip_prefix("0x") {
        return narrow(format, hex(digits)?);
    }
    let value: f64 = literal.replacen("qnan", "nan", 1).parse().ok()?;
    narrow(format, value.to_bits()).or_else(|| {
        // The shortest digits of the double stand in for the literal, which may be of any length.
        let digits = format!("{value:e}");
        match format {
            FloatFormat::Half => nearest::<Half>(&digits),
            FloatFormat::BFloat => nearest::<BFloat>(&digits),
            _ => nearest::<Single>(&digits),
        }
    })
}

/// The bits of the `F` that is nearest to a decimal, if that is finite.
fn nearest<F: Float>(digits: &str) -> Option<u64> {
    let value = digits.parse::<F>().ok().filter(|value| value.is_finite())?;
    Some(value.to_bits() as u64)
}

/// The bits of a double in `format`, if nothing is lost.
fn narrow(format: FloatFormat, double: u64) -> Option<u64> {
    let fraction_bits = match format {
        FloatFormat::Half => 10,
        FloatFormat::BFloat => 7,
        FloatFormat::Single => 23,
        FloatFormat::Double => return Some(double),
    };
    let top = (1i64 << (format.bits() - 1 - fraction_bits)) - 1;
    let exponent = (double >> 52 & 0x7ff) as i64;
    let fraction = double & ((1 << 52) - 1);
    let (exponent, significand, shift) = match exponent - 1023 + top / 2 {
        _ if double << 1 == 0 => (0, 0, 0),
        _ if exponent == 0x7ff => (top, fraction, 52 - fraction_bits),
        biased if biased >= top || biased < -i64::from(fraction_bits) => return None,
        biased @ 1.. => (biased, fraction, 52 - fraction_bits),
        biased => (
            0,
            fraction | 1 << 52,
            53 - fraction_bits + biased.unsigned_abs() as u32,
        ),
    };
    let sign = double >> 63 << (format.bits() - 1);
    (significand.trailing_zeros() >= shift)
        .then(|| sign | (exponent as u64) << fraction_bits | significand >> shift)
}
