//! Reads float constants as LLVM IR spells them.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::mir::FloatFormat;

/// The bits of a literal. Hexadecimal without a letter for its format is a double, and must convert exactly.
pub(super) fn parse(format: FloatFormat, literal: &str) -> Option<u64> {
    let own_prefix = match format {
        FloatFormat::Half => "0xH",
        FloatFormat::BFloat => "0xR",
        _ => "f0x",
    };
    if let Some(digits) = literal
        .strip_prefix(own_prefix)
        .or_else(|| literal.strip_prefix("f0x"))
    {
        let bits = u64::from_str_radix(digits, 16).ok();
        return bits.filter(|bits| bits.checked_shr(format.bits()).unwrap_or(0) == 0);
    }
    match format {
        FloatFormat::Half => of_double::<Half>(literal),
        FloatFormat::BFloat => of_double::<BFloat>(literal),
        FloatFormat::Single => of_double::<Single>(literal),
        FloatFormat::Double => of_double::<Double>(literal),
    }
}

/// A decimal that does not convert exactly gives the nearest `F`, if that is finite.
fn of_double<F: Float>(literal: &str) -> Option<u64>
where
    Double: FloatConvert<F>,
{
    if let Some(digits) = literal.strip_prefix("0x") {
        return narrow::<F>(u64::from_str_radix(digits, 16).ok()?);
    }
    let value: f64 = literal.replacen("qnan", "nan", 1).parse().ok()?;
    narrow::<F>(value.to_bits()).or_else(|| {
        // The shortest digits of the double stand in for the literal, which may be of any length.
        let nearest: F = format!("{value:e}").parse().ok()?;
        nearest.is_finite().then(|| nearest.to_bits() as u64)
    })
}

/// The bits of a double as an `F`, if nothing is lost.
fn narrow<F: Float>(bits: u64) -> Option<u64>
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    let mut is_lossy = false;
    let narrowed = double.convert(&mut is_lossy).value.to_bits() as u64;
    // The conversion sets the quiet bit of a NaN, which is the highest of its fraction.
    let added = u64::from(double.is_signaling()) << (F::PRECISION - 2);
    (!is_lossy).then_some(narrowed & !added)
}
