//! Passes that make LLVM's later passes give better code. Each needs more of the function than a rewrite rule sees.

mod addresses;
mod arithmetic;
mod constants;
mod counters;
mod differences;
mod halves;
mod order;
mod packing;
mod products;

use super::uniformity::Uniformity;
use crate::mir::{NameSet, Ty};
use crate::passes::demand;
use crate::pipeline::Pass;

pub(super) const PASSES: &[Pass] = &[
    Pass::optional("find-uniformity", |function, context| {
        _ = Uniformity::shared(function, context)
    }),
    Pass::optional("narrow-through-phis", |editor, _| {
        demand::narrow_through_phis(editor, &DEMAND)
    }),
    Pass::optional("scalar-counters", counters::keep_scalar),
    Pass::optional("subtract-in-pairs", differences::subtract_in_pairs),
    Pass::optional("use-second-results", arithmetic::use_second_results),
    Pass::optional("add-addresses-by-words", addresses::add_by_words),
    Pass::optional("pack-by-permutation", packing::by_permutation),
    Pass::optional("read-halves-in-place", halves::read_in_place),
    Pass::optional("tune-products", products::tune),
    Pass::optional("scalar-constants", constants::use_scalar_registers),
    Pass::optional("keep-selects", constants::keep_selects),
    Pass::optional(
        "store-vector-constants",
        constants::store_from_vector_registers,
    ),
    Pass::optional("add-after-carries", constants::add_after_carries),
    Pass::optional("lower-pressure", order::lower_pressure),
];

static SHORT_PRODUCTS: NameSet = NameSet::after("llvm.amdgcn.", &["mul.i24", "mul.u24"]);

const DEMAND: demand::Facts = demand::Facts {
    word: Ty::S32,
    bits_read: |function, inst| {
        SHORT_PRODUCTS
            .contains(function.intrinsic_name(inst))
            .then_some(24)
    },
};
