//! Division and remainder by a variable.

use super::{extended_operands, is_signed, require_bits, scale};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

impl Builder<'_> {
    /// Defines the results of a division, a remainder, or both. Whichever goes unused is swept.
    pub(crate) fn finish_division(&mut self, op: &Op, quotient: Reg, remainder: Reg) {
        let is_remainder = matches!(op.opcode, Urem | Srem);
        let first = if is_remainder { remainder } else { quotient };
        self.finish_all(op, [first, remainder]);
    }

    /// As [`finish_division`](Self::finish_division), with the remainder worked out if `op` has one.
    pub(crate) fn finish_quotient(&mut self, op: &Op, quotient: Reg) {
        if matches!(op.opcode, Udiv | Sdiv) {
            return self.finish(op, quotient);
        }
        let multiple = self.mul(quotient, op.arg(1));
        let remainder = self.sub(op.arg(0), multiple);
        self.finish_division(op, quotient, remainder);
    }

    /// Does a signed division as an unsigned one: the quotient takes both signs, and the remainder the dividend's.
    pub(crate) fn divide_magnitudes(&mut self, op: &Op) {
        let [x, y] = op.regs();
        let ty = self.ty(op.def(0));
        let [x_sign, y_sign] = [x, y].map(|reg| self.sign_mask(reg));
        let magnitudes = [(x, x_sign), (y, y_sign)].map(|(value, sign)| {
            let bits = if ty.is_scalar() {
                self.signed_bits(value)
            } else {
                ty.lane_bits()
            };
            let magnitude = if self.is_legal(Abs, &[ty]) {
                self.unary(Abs, value)
            } else {
                self.negate_if(value, sign)
            };
            // Where whole words of it are zero, the division can leave them out.
            let kept = bits
                .next_multiple_of(self.subtarget().word().bits())
                .min(ty.lane_bits());
            self.field(magnitude, 0, kept, ty, Fill::Zero)
        });
        let [quotient, remainder] = match op.opcode {
            Sdivrem => self.op_many(Udivrem, Flags::NONE, [ty, ty], &magnitudes),
            opcode => [self.op(if opcode == Sdiv { Udiv } else { Urem }, ty, &magnitudes); 2],
        };
        let sign = self.xor(x_sign, y_sign);
        let quotient = self.negate_if(quotient, sign);
        let remainder = self.negate_if(remainder, x_sign);
        self.finish_division(op, quotient, remainder);
    }
}

pub(super) fn remainder_by_quotient(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs();
    let quotient = b.binary(if is_signed(op.opcode) { Sdiv } else { Udiv }, x, y);
    b.finish_quotient(op, quotient);
}

/// The only divisor that is defined is 1, or as a signed number -1, for which the dividend must be 0.
pub(super) fn divide_one_bit(b: &mut Builder, op: &Op) {
    if require_bits(b, op.def(0)).is_some() {
        let zero = b.constant(b.ty(op.def(0)), 0);
        b.finish_division(op, op.arg(0), zero);
    }
}

/// Long division, one bit in each trip of a loop. The dividend's bits leave its register at the top, for the
/// remainder, as the quotient's bits enter it at the bottom.
pub(super) fn divide_bit_by_bit(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    if ty.is_vector() {
        return b.refuse("this lowering is for scalars");
    }
    let trips = b.active_bits(x).max(1);
    let wide = Ty::scalar(ty.bits().next_multiple_of(b.subtarget().word().bits()));
    let dividend = b.trunc(x, Ty::scalar(trips));
    let dividend = b.top_aligned(dividend, wide);
    let divisor = b.zext(y, wide);
    let zero = b.constant(wide, 0);
    let last = b.counted_loop(trips, &[dividend, zero], |b, _, state| {
        // Before trip k the remainder has at most k bits, so doubling it never overflows.
        let [pending, next_bit] = b.with_carry(Uaddo, &[state[0], state[0]]);
        let [remainder, _] = b.with_carry(Uadde, &[state[1], state[1], next_bit]);
        let [reduced, is_short] = b.with_carry(Usubo, &[remainder, divisor]);
        let fits = b.not(is_short);
        let fits = b.zext(fits, wide);
        vec![b.or(pending, fits), b.select(is_short, remainder, reduced)]
    });
    let quotient = b.trunc(last[0], ty);
    let remainder = b.trunc(last[1], ty);
    b.finish_division(op, quotient, remainder);
}

/// Rounds down. One bit more than the scaled dividend needs keeps the wide division from overflowing.
pub(super) fn fixed_point_divide(b: &mut Builder, op: &Op) -> Option<Reg> {
    let ty = b.ty(op.def(0));
    let signed = is_signed(op.opcode);
    let scale = scale(b, op)?;
    let wide = ty.with_lane_bits(ty.lane_bits() + scale + u32::from(signed));
    let [x, y] = extended_operands(b, op, wide);
    let scaled = b.shl_imm(x, scale);
    let quotient = if signed {
        let [toward_zero, remainder] = b.op_many(Sdivrem, Flags::NONE, [wide, wide], &[scaled, y]);
        let signs = b.xor(x, y);
        let inexact = b.compare_imm(Predicate::Ne, remainder, 0);
        let negative = b.sign_bit(signs);
        let rounded_up = b.and(negative, inexact);
        let excess = b.zext(rounded_up, wide);
        b.sub(toward_zero, excess)
    } else {
        b.binary(Udiv, scaled, y)
    };
    let result = match op.opcode {
        Sdivfixsat => b.op(TruncSsatS, ty, &[quotient]),
        Udivfixsat if scale > 0 => b.op(TruncUsatU, ty, &[quotient]),
        _ => b.trunc(quotient, ty),
    };
    Some(result)
}
