//! The constants of a pool, between LLVM IR and typed bits.

use num_bigint::{BigInt, BigUint};

use super::float;
use super::operands::wide_float;
use crate::mir::{FloatFormat, PoolConstant, Ty};

/// A constant that is no number or vector of numbers gets no type.
pub(super) fn read(value: &str, align: u64) -> PoolConstant {
    let (ty, bits) = typed_bits(value.trim()).unwrap_or_default();
    PoolConstant::new(ty, &bits.to_u64_digits(), align)
}

fn typed_bits(value: &str) -> Option<(Ty, BigUint)> {
    let Some(vector) = value.strip_prefix('<') else {
        return scalar(value);
    };
    let (ty, list) = vector.split_once('>')?;
    let (count, lane) = ty.split_once(" x ")?;
    let count: u32 = count.trim().parse().ok()?;
    let lane = scalar_type(lane.trim())?;
    if count == 0 || count.checked_mul(lane.bits())? > Ty::MAX_BITS {
        return None;
    }
    let list = list.trim();
    let lanes: Vec<&str> = if list == "zeroinitializer" {
        Vec::new()
    } else if let Some(splat) = list.strip_prefix("splat (") {
        vec![splat.strip_suffix(')')?; count as usize]
    } else {
        let items = list.strip_prefix('<')?.strip_suffix('>')?;
        items.split(',').take(count as usize).collect()
    };
    let mut bits = BigUint::ZERO;
    for value in lanes.iter().rev() {
        bits = bits << lane.bits() | scalar(value.trim())?.1;
    }
    Some((Ty::vector(count, lane), bits))
}

fn scalar_type(name: &str) -> Option<Ty> {
    let bits = match (name, FloatFormat::from_name(name)) {
        (_, Some(format)) => format.bits(),
        ("x86_fp80", _) => 80,
        ("fp128" | "ppc_fp128", _) => 128,
        _ => name.strip_prefix('i')?.parse().ok()?,
    };
    (1..=Ty::MAX_BITS).contains(&bits).then(|| Ty::scalar(bits))
}

/// An undefined value is emitted as zero.
fn scalar(value: &str) -> Option<(Ty, BigUint)> {
    let (name, literal) = value.split_once(' ')?;
    let ty = scalar_type(name)?;
    let bits = match (literal, FloatFormat::from_name(name)) {
        ("undef" | "poison" | "zeroinitializer" | "false", _) => BigUint::ZERO,
        ("true", _) => 1u8.into(),
        (_, Some(format)) => float::parse(format, literal)?.into(),
        _ if name.starts_with('i') => {
            let signed: BigInt = literal.parse().ok()?;
            (signed & BigInt::from(all_ones(ty.bits()))).into_parts().1
        }
        _ => from_words(&wide_float(value)?.1),
    };
    Some((ty, bits))
}

/// As integers, which stand in memory as floats of the same bits would.
pub(super) fn write(constant: &PoolConstant) -> String {
    let ty = constant.ty;
    let width = ty.lane_bits();
    if width == 0 {
        return "i8 poison".to_owned();
    }
    let bits = from_words(&constant.words);
    let lane = |index: u32| {
        let unsigned = (&bits >> (index * width)) & all_ones(width);
        let wrap = BigInt::from(unsigned.bit(u64::from(width) - 1)) << width;
        format!("i{width} {}", BigInt::from(unsigned) - wrap)
    };
    if !ty.is_vector() {
        return lane(0);
    }
    let lanes: Vec<String> = (0..ty.lanes()).map(lane).collect();
    format!("<{} x i{width}> <{}>", ty.lanes(), lanes.join(", "))
}

fn all_ones(bits: u32) -> BigUint {
    (BigUint::from(1u8) << bits) - 1u8
}

fn from_words(words: &[u64]) -> BigUint {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    BigUint::from_bytes_le(&bytes)
}
