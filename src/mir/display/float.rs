//! Float constants as LLVM IR spells them.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use crate::mir::FloatFormat;

/// The type and the literal: decimal where six digits give the value back, and otherwise hexadecimal.
pub(super) fn print(format: FloatFormat, bits: u64) -> String {
    let (name, double) = match format {
        FloatFormat::Half => return format!("half 0xH{bits:04X}"),
        FloatFormat::BFloat => return format!("bfloat 0xR{bits:04X}"),
        FloatFormat::Single => ("float", widen_single(bits as u32)),
        FloatFormat::Double => ("double", bits),
    };
    let value = f64::from_bits(double);
    let is_exact = |digits: &str| digits.parse() == Ok(value);
    let short = format!("{value:.5e}");
    if let Some((digits, exponent)) = short.split_once('e').filter(|_| is_exact(&short)) {
        // LLVM cuts digits off before it rounds, so it may miss a decimal that only approximates the value.
        let is_dyadic = double.trailing_zeros() >= 29;
        let digits = match exponent.parse::<i32>() {
            Ok(exponent) if is_dyadic => format!("{digits}0e{exponent:+03}"),
            _ => format!("{:#width$.6}", Double::from_bits(double.into()), width = 0),
        };
        if is_exact(&digits) {
            return format!("{name} {digits}");
        }
    }
    format!("{name} 0x{double:X}")
}

/// Keeps the payload of a NaN, which a cast need not.
fn widen_single(bits: u32) -> u64 {
    match f32::from_bits(bits) {
        value if value.is_nan() => {
            u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
        }
        value => f64::from(value).to_bits(),
    }
}
