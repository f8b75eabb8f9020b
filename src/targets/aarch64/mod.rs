//! AArch64 with NEON. The back end is its rules, but for the few actions here.

mod arguments;
mod globals;
mod lanes;
mod pairs;
mod semantics;
mod shuffles;
mod wraps;

use crate::legalize::actions;
use crate::legalize::{Builder, Named, Op};
use crate::mir::Opcode::{AtomicCmpxchg, Fcmp, Icmp, Vaarg};
use crate::mir::{Flags, Marks, Operand, Predicate, Reg, Ty};
use crate::pipeline::{Backend, Pass};

const ACTIONS: &[Named] = actions! {
    "compare_lanes", &[Icmp, Fcmp], compare_lanes;
    "next_argument", &[Vaarg], arguments::next_argument;
    "swap_pair", &[AtomicCmpxchg], swap_pair;
};

const PASSES: &[Pass] = &[
    Pass::needed("select-lanes", lanes::select_lanes).with_banks(),
    Pass::needed("forget-signed-wraps", wraps::forget_signed_wraps).with_banks(),
    Pass::optional("fold-offsets", globals::fold_offsets),
    Pass::optional("split-pairs", pairs::split_pairs),
];

/// AArch64, for `aarch64` and `arm64` triples.
pub fn aarch64() -> Backend {
    Backend::new(Backend::shipped_rules("aarch64"))
        .with_actions(ACTIONS)
        .with_passes(PASSES)
        .with_semantics(semantics::AArch64)
}

/// A comparison of vectors gives a mask, with all ones or all zeros in each lane. The `s1` lanes are a view of it.
fn compare_lanes(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    // NEON has no test for unequal integers.
    let is_inverted = op.predicate() == Predicate::Ne;
    let predicate = if is_inverted {
        Predicate::Eq
    } else {
        op.predicate()
    };
    let args: [Operand; 3] = [predicate.into(), x.into(), y.into()];
    let mut mask = b.op_with(op.opcode, op.flags, b.ty(x), &args);
    if is_inverted {
        mask = b.not(mask);
    }
    let mask = b.assume_lane_mask(mask);
    b.trunc(mask, b.ty(op.def(0)))
}

/// `swap_pair(PSEUDO)`: a compare-and-swap of 128 bits, by a pseudo that LLVM expands once registers are allocated.
/// Its loop writes the results while it still needs the operands, so they must not share registers.
fn swap_pair(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [pseudo] = b.parameters() else {
        return b.decline("`swap_pair` takes the name of one instruction");
    };
    let [pointer, expected, desired] = op.regs();
    let mut values = vec![pointer];
    for whole in [expected, desired] {
        values.push(b.bits(whole, 0, Ty::S64));
        values.push(b.bits(whole, 64, Ty::S64));
    }
    let copy = |value| b.copy_into("gpr64common", value).into();
    let args: Vec<Operand> = values.into_iter().map(copy).collect();
    let low = b.reg_in_class(Ty::S64, "gpr64common");
    let high = b.reg_in_class(Ty::S64, "gpr64common");
    let status = b.reg_in_class(Ty::S32, "gpr32common");
    let defs = [low, high, status].map(|def| Operand::Reg(def, Marks::EARLY_CLOBBER));
    b.instruction(pseudo, Flags::NONE, &defs, &args, op.mem);
    let halves = [low, high].map(|half| b.copy_out(half, Ty::S64));
    Some(b.join(b.ty(op.def(0)), &halves))
}
