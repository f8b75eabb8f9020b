//! Arithmetic that stops at the ends of a type's range.

use super::is_signed;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Reg, Ty};

/// `!y` is the most that can be added to `y`, and `y` the least from which it can be taken.
pub(super) fn saturate_by_min_max(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    let (limit, clamp, step) = if op.opcode == Uaddsat {
        (b.not(y), Umin, Add)
    } else {
        (y, Umax, Sub)
    };
    let clamped = b.binary(clamp, x, limit);
    b.binary(step, clamped, y)
}

/// The minimum of `ty` where `x` is negative, and its maximum elsewhere.
fn signed_limit(b: &mut Builder, x: Reg, ty: Ty) -> Reg {
    let sign = b.sign_bit(x);
    let largest = b.bit_run(ty, 0..ty.lane_bits() - 1);
    let sign = b.sext(sign, ty);
    b.xor(sign, largest)
}

/// A signed sum or difference can only overflow on the side of its first operand.
pub(super) fn saturate_by_overflow(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    let (checked, limit) = match op.opcode {
        Uaddsat => (Uaddo, b.constant(ty, -1)),
        Usubsat => (Usubo, b.constant(ty, 0)),
        Saddsat => (Saddo, signed_limit(b, x, ty)),
        _ => (Ssubo, signed_limit(b, x, ty)),
    };
    let [wrapped, overflow] = b.with_carry(checked, &[x, y]);
    b.select(overflow, limit, wrapped)
}

/// A shift overflowed if shifting back does not undo it.
pub(super) fn saturate_shift(b: &mut Builder, op: &Op) -> Reg {
    let [x, amount] = op.regs();
    let ty = b.ty(op.def(0));
    let (back, limit) = if op.opcode == Sshlsat {
        (Ashr, signed_limit(b, x, ty))
    } else {
        (Lshr, b.constant(ty, -1))
    };
    let shifted = b.binary(Shl, x, amount);
    let undone = b.binary(back, shifted, amount);
    let overflow = b.compare(Predicate::Ne, undone, x);
    b.select(overflow, limit, shifted)
}

pub(super) fn saturate_truncation(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.ty(op.def(0));
    let word = b.subtarget().word().bits();
    let bits = ty.lane_bits();
    let from = b.ty(op.arg(0)).lane_bits();
    let wide = ty.with_lane_bits(from.next_multiple_of(word));
    let x = b.resize(op.arg(0), wide, Fill::of_sign(is_signed(op.opcode)));
    if from <= word {
        let (floor, ceiling) = match op.opcode {
            TruncSsatS => (
                Some(b.bit_run(wide, bits - 1..word)),
                b.bit_run(wide, 0..bits - 1),
            ),
            TruncSsatU => (Some(b.constant(wide, 0)), b.bit_run(wide, 0..bits)),
            _ => (None, b.bit_run(wide, 0..bits)),
        };
        let raised = floor.map_or(x, |floor| b.binary(Smax, x, floor));
        let clamped = b.binary(if floor.is_some() { Smin } else { Umin }, raised, ceiling);
        b.trunc(clamped, ty)
    } else {
        let limit = match op.opcode {
            TruncSsatS => signed_limit(b, x, ty),
            TruncSsatU => {
                let sign = b.sign_bit(x);
                let sign = b.sext(sign, ty);
                b.not(sign)
            }
            _ => b.constant(ty, -1),
        };
        let overflow = b.overflows(x, bits, Fill::of_sign(op.opcode == TruncSsatS));
        let low = b.trunc(x, ty);
        b.select(overflow, limit, low)
    }
}
