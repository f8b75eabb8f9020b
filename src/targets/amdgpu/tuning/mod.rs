//! Steps that make LLVM's later passes give better code. Each needs more of the function than a rewrite rule sees.

mod addresses;
mod arithmetic;
mod constants;
mod counters;
mod demand;
mod differences;
mod halves;
mod order;
mod packing;
mod products;
mod purity;

use super::uniformity::Uniformity;
use super::{Supports, pitfalls, selectable, steering};
use crate::mir::{Function, Module};
use crate::rules::Subtarget;

/// Runs after `amdgpu-valu-combiner`.
pub(super) fn tune(function: &mut Function, subtarget: &Subtarget, module: &Module) {
    let uniformity = Uniformity::of(function);
    demand::narrow_through_phis(function);
    counters::keep_scalar(function, module, &uniformity);
    differences::subtract_in_pairs(function, subtarget, &uniformity);
    arithmetic::use_second_results(function, &uniformity);
    addresses::add_by_words(function, subtarget, &uniformity);
    packing::by_permutation(function, subtarget, &uniformity);
    halves::read_in_place(function, subtarget, &uniformity);
    steering::keep_in_words(function);
    // The combiners and the steps above share constants again, and make new truncations and extensions.
    pitfalls::avoid(function, subtarget);
    if subtarget.supports("real_true16") {
        selectable::avoid_short_truncations(function);
    }
    products::tune(function);
    constants::use_scalar_registers(function, subtarget);
    constants::keep_selects(function, &uniformity);
    constants::store_from_vector_registers(function, subtarget);
    constants::add_after_carries(function, subtarget, &uniformity);

    order::lower_pressure(function, &uniformity);
}
