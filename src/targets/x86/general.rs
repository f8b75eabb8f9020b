//! Operands for target instructions on the general registers.

use crate::legalize::Builder;
use crate::mir::{Operand, Reg, Ty};

pub(super) const POINTER: Ty = Ty::pointer(0, 64);

/// The register class of an integer or pointer of 8, 16, 32 or 64 bits.
pub(super) fn class_of(ty: Ty) -> &'static str {
    match ty.bits() {
        8 => "gr8",
        16 => "gr16",
        32 => "gr32",
        _ => "gr64",
    }
}

/// Whether `ty` fills a general register of at least `least_bits`.
pub(super) fn is_general(ty: Ty, least_bits: u32) -> bool {
    !ty.is_vector() && ty.bits().is_power_of_two() && (least_bits..=64).contains(&ty.bits())
}

/// A copy of `value` in the class of its size.
pub(super) fn operand(b: &mut Builder, value: Reg) -> Operand {
    b.copy_into(class_of(b.ty(value)), value).into()
}
