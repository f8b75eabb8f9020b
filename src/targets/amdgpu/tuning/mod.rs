//! Passes that make LLVM's later passes give better code. Each needs more of the function than a rewrite rule sees.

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
use crate::mir::Function;
use crate::pipeline::{Context, Pass};

pub(super) const PASSES: &[Pass] = &[
    Pass::optional("find-uniformity", |function, context| {
        _ = uniformity(function, context)
    }),
    Pass::optional("narrow-through-phis", |function, _| {
        demand::narrow_through_phis(function)
    }),
    Pass::optional("scalar-counters", |function, context| {
        counters::keep_scalar(function, context.module, uniformity(function, context))
    }),
    Pass::optional("subtract-in-pairs", |function, context| {
        differences::subtract_in_pairs(function, context.subtarget, uniformity(function, context))
    }),
    Pass::optional("use-second-results", |function, context| {
        arithmetic::use_second_results(function, uniformity(function, context))
    }),
    Pass::optional("add-addresses-by-words", |function, context| {
        addresses::add_by_words(function, context.subtarget, uniformity(function, context))
    }),
    Pass::optional("pack-by-permutation", |function, context| {
        packing::by_permutation(function, context.subtarget, uniformity(function, context))
    }),
    Pass::optional("read-halves-in-place", |function, context| {
        halves::read_in_place(function, context.subtarget, uniformity(function, context))
    }),
    Pass::optional("tune-products", |function, _| products::tune(function)),
    Pass::optional("scalar-constants", |function, context| {
        constants::use_scalar_registers(function, context.subtarget)
    }),
    Pass::optional("keep-selects", |function, context| {
        constants::keep_selects(function, uniformity(function, context))
    }),
    Pass::optional("store-vector-constants", |function, context| {
        constants::store_from_vector_registers(function, context.subtarget)
    }),
    Pass::optional("add-after-carries", |function, context| {
        constants::add_after_carries(function, context.subtarget, uniformity(function, context))
    }),
    Pass::optional("lower-pressure", |function, context| {
        order::lower_pressure(function, uniformity(function, context))
    }),
];

fn uniformity<'c>(function: &Function, context: &'c Context) -> &'c Uniformity {
    context.uniformity.get_or_init(|| Uniformity::of(function))
}
