//! Passes that make LLVM's later passes give better code. Each needs more of the function than a rewrite rule sees.

mod arithmetic;
mod constants;
mod differences;
mod dot_products;
mod flatten;
mod inductions;
mod inputs;
mod order;
mod phis;
mod products;
mod quotients;

use super::abi::LOCAL;
use super::uniformity::Uniformity;
use crate::mir::{NameSet, Ty};
use crate::passes::{alignment, demand};
use crate::pipeline::Pass;
use dot_products::Signs;

pub(super) const PASSES: &[Pass] = &[
    Pass::optional("find-uniformity", |function, context| {
        _ = Uniformity::shared(function, context)
    }),
    Pass::optional("narrow-through-phis", |editor, _| {
        demand::narrow_through_phis(editor, &DEMAND)
    }),
    Pass::optional("align-local-accesses", |editor, context| {
        alignment::align_accesses(editor, context, LOCAL)
    }),
    Pass::flattening("flatten-branches", flatten::flatten_branches),
    Pass::optional("share-inputs", inputs::share_copies),
    Pass::optional("dot-products", |editor, _| {
        dot_products::gather(editor, Signs::Alike)
    }),
    Pass::optional("mixed-dot-products", |editor, _| {
        dot_products::gather(editor, Signs::Mixed)
    }),
    Pass::optional("bypass-scalar-phis", phis::bypass_for_scalars),
    Pass::optional("count-from-sums", inductions::count_from_sums),
    Pass::optional("subtract-in-pairs", differences::subtract_in_pairs),
    Pass::optional("share-products", arithmetic::share_products),
    Pass::optional("scalar-quotients", quotients::read_estimates),
    Pass::optional("tune-products", products::tune),
    Pass::optional("scalar-constants", constants::use_scalar_registers),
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
