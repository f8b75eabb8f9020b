//! Steps that make LLVM's later passes give better code. Each needs more of the function than a rewrite rule sees.

mod arithmetic;
mod constants;
mod counters;
mod order;
mod packing;

use super::uniformity::Uniformity;
use crate::mir::{Function, Module};
use crate::rules::Subtarget;

/// Runs after `amdgpu-valu-combiner`.
pub(super) fn tune(function: &mut Function, subtarget: &Subtarget, _: &Module) {
    let uniformity = Uniformity::of(function);
    counters::keep_scalar(function, &uniformity);
    arithmetic::use_second_results(function, &uniformity);
    packing::by_permutation(function, subtarget, &uniformity);
    constants::use_scalar_registers(function, subtarget);

    order::lower_pressure(function, &Uniformity::of(function));
}
