//! `G_FCANONICALIZE`, for a target that has no instruction for it.
//!
//! A combiner may drop a product by one, and a processor may ignore the denormal mode that the function states. So
//! neither is trusted to quiet or to flush.

use super::min_max;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{DenormalMode, Flags, Predicate, Reg};

/// The classes of `G_IS_FPCLASS` for the denormals of either sign.
const DENORMAL: i64 = 0x90;

pub(super) fn by_product(b: &mut Builder, op: &Op) -> Reg {
    let x = op.arg(0);
    let flushed = flush_as_stated(b, x);
    // Only the processor knows a dynamic mode, and nothing drops a strict product.
    let is_dynamic = modes(b, x).contains(&DenormalMode::Dynamic);
    let product = b.with_float(if is_dynamic { StrictFmul } else { Fmul }, flushed, 1.0);
    if op.flags.contains(Flags::NNAN) {
        product
    } else {
        let is_nan = b.compare(Predicate::Uno, x, x);
        min_max::or_nan(b, product, is_nan)
    }
}

/// `x`, or a zero if it is denormal and the function says that those are flushed.
pub(super) fn flush_as_stated(b: &mut Builder, x: Reg) -> Reg {
    use DenormalMode::{PositiveZero, PreserveSign};
    let flushes = |mode: &DenormalMode| matches!(mode, PreserveSign | PositiveZero);
    let Some(mode) = modes(b, x).into_iter().find(flushes) else {
        return x;
    };
    let mut zero = b.float(b.ty(x), 0.0);
    if mode == PreserveSign {
        zero = b.binary(Fcopysign, zero, x);
    }
    let is_denormal = b.is_in_class(x, DENORMAL);
    b.select(is_denormal, zero, x)
}

/// The function's modes for the inputs and the outputs of the format of `x`.
fn modes(b: &Builder, x: Reg) -> [DenormalMode; 2] {
    // No mode reaches x87's instructions or the library's quads.
    if b.ty(x).lane_bits() > 64 {
        return [DenormalMode::Ieee; 2];
    }
    let function = b.module().function(b.function.name());
    DenormalMode::of(function, b.ty(x).lane_bits()).into()
}
