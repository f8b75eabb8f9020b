//! Reductions. No lane is ever added, so padding cannot affect a result.

use crate::legalize::{Builder, Op};
use crate::mir::Flags;
use crate::mir::Opcode::{self, *};
use crate::mir::Reg;

pub(super) const UNORDERED: &[Opcode] = &[
    VecreduceFadd,
    VecreduceFmul,
    VecreduceFmax,
    VecreduceFmin,
    VecreduceFmaximum,
    VecreduceFminimum,
    VecreduceAdd,
    VecreduceMul,
    VecreduceAnd,
    VecreduceOr,
    VecreduceXor,
    VecreduceSmax,
    VecreduceSmin,
    VecreduceUmax,
    VecreduceUmin,
];
/// The step of each of [`UNORDERED`].
const STEPS: [Opcode; UNORDERED.len()] = [
    Fadd, Fmul, Fmaxnum, Fminnum, Fmaximum, Fminimum, Add, Mul, And, Or, Xor, Smax, Smin, Umax,
    Umin,
];

/// Folds the upper lanes onto the lower, a power of two at a time, so that the halves stay aligned.
pub(super) fn reduce_by_halves(b: &mut Builder, op: &Op) -> Option<Reg> {
    let step = op.opcode.counterpart(UNORDERED, &STEPS);
    if matches!(step, Fadd | Fmul) && b.ty(op.def(0)).bits() < b.ty(op.arg(0)).lane_bits() {
        return b.decline("the low bits of a float that may be rounded in any order mean nothing");
    }
    // A partial sum may overflow where the whole does not.
    let mut flags = op.flags & Flags::FAST_MATH;
    if matches!(step, Fadd | Fmul) {
        flags = flags.without(Flags::NINF | Flags::NNAN);
    }
    let mut vector = op.arg(0);
    while b.ty(vector).is_vector() {
        let ty = b.ty(vector);
        let kept = ty.lanes().next_power_of_two() / 2;
        let folded = ty.with_lanes(ty.lanes() - kept);
        let halves = [0, kept].map(|lane| b.bits(vector, lane * ty.lane_bits(), folded));
        let combined = b.op_with(step, flags, folded, &halves);
        let lower = b.bits(vector, 0, ty.with_lanes(kept));
        vector = b.overwrite(lower, 0, combined);
    }
    Some(b.anyext(vector, b.ty(op.def(0))))
}

pub(super) fn reduce_in_order(b: &mut Builder, op: &Op) -> Reg {
    let [start, vector] = op.regs();
    let step = if op.opcode == VecreduceSeqFadd {
        Fadd
    } else {
        Fmul
    };
    (0..b.ty(vector).lanes()).fold(start, |sum, index| {
        let lane = b.lane(vector, index);
        b.op_with(step, op.flags, b.ty(sum), &[sum, lane])
    })
}
