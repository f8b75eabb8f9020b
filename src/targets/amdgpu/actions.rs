//! What `custom NAME` can name in AMDGPU's rules.

use super::{control_flow, divide, integer};
use crate::legalize::Named;
use crate::mir::Opcode::{self, *};

/// One list for each family.
const FAMILIES: &[&[Named]] = &[
    CORE, //
];

pub(super) const INTRINSICS: &[Opcode] =
    &[Intrinsic, IntrinsicWSideEffects, IntrinsicConvergent, IntrinsicConvergentWSideEffects];

const CORE: &[Named] = &[
    ("divergent_if", INTRINSICS, control_flow::divergent_if),
    ("divergent_loop", INTRINSICS, control_flow::divergent_loop),
    ("divide_by_reciprocal", &[Udiv, Urem, Udivrem], divide::divide_by_reciprocal),
    ("divide_signed", &[Sdiv, Srem, Sdivrem], divide::divide_signed),
    ("multiply_by_mad", &[Mul], integer::multiply_by_mad),
    ("count_by_find_bit", &[Ctlz, Cttz], integer::count_by_find_bit),
    ("through_64_bit_pointer", &[Load, Sextload, Zextload, Store], integer::through_64_bit_pointer),
];

pub(crate) fn all() -> Vec<Named> {
    FAMILIES.concat()
}
