//! Products: long multiplication, high halves, overflow and fixed point.

use super::{extended_operands, is_signed, scale};
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Reg, Ty};

pub(super) fn narrow(b: &mut Builder, op: &Op, part: Ty) {
    let [x, y] = op.regs();
    let double = Ty::scalar(2 * part.bits());
    let product = if b.ty(x) == double && b.are_signed_halves(x, y) {
        let [x, y] = [x, y].map(|factor| b.trunc(factor, part));
        let halves = [b.mul(x, y), b.binary(Smulh, x, y)];
        b.join(double, &halves)
    } else {
        b.long_multiply(x, y, part, |b, x, y, sum| {
            let halves = [b.mul(x, y), b.binary(Umulh, x, y)];
            let product = b.join(double, &halves);
            b.with_carry(Uaddo, &[product, sum])
        })
    };
    b.finish(op, product);
}

impl Builder<'_> {
    /// Whether both scalars are sign extensions of their lower halves, and not both zero extensions.
    pub(crate) fn are_signed_halves(&mut self, x: Reg, y: Reg) -> bool {
        let half = self.ty(x).bits() / 2;
        self.signed_bits(x).max(self.signed_bits(y)) <= half
            && self.active_bits(x).max(self.active_bits(y)) > half
    }

    /// `x * y` for scalars of any width, column by column in digits of type `digit`.
    ///
    /// `multiply_add(x, y, sum)` adds the product of two digits to a sum of two digits, and gives that and its carry.
    pub(crate) fn long_multiply(
        &mut self,
        x: Reg,
        y: Reg,
        digit: Ty,
        multiply_add: impl Fn(&mut Self, Reg, Reg, Reg) -> [Reg; 2],
    ) -> Reg {
        let ty = self.ty(x);
        let double = Ty::scalar(2 * digit.bits());
        let [xs, ys] = [x, y].map(|factor| {
            let digits = self.parts(factor, digit, Fill::Any);
            digits
                .into_iter()
                .map(|digit| Some(digit).filter(|&digit| self.active_bits(digit) > 0))
                .collect::<Vec<_>>()
        });
        let zero = self.constant(digit, 0);
        let mut sum = self.constant(double, 0);
        let mut product = Regs::new();
        for column in 0..xs.len() {
            // Only the low digit of the last column's sum is used.
            let is_last = column + 1 == xs.len();
            let mut carries = if column + 2 < xs.len() {
                zero
            } else {
                self.undefined(digit)
            };
            let mut factors = (0..=column)
                .filter_map(|index| xs[index].zip(ys[column - index]))
                .peekable();
            while let Some((x, y)) = factors.next() {
                let is_alone =
                    is_last && factors.peek().is_none() && self.constant_value(sum) == Some(0);
                let is_one = |digit| self.constant_value(digit) == Some(1);
                if is_alone || is_last && (is_one(x) || is_one(y)) {
                    let low = self.mul(x, y);
                    let before = self.trunc(sum, digit);
                    let after = self.add(before, low);
                    sum = self.zext(after, double);
                    continue;
                }
                // The largest product of digits leaves room for one more digit.
                let may_carry = self.active_bits(sum) > digit.bits() && column + 2 < xs.len();
                let [after, carry] = multiply_add(self, x, y, sum);
                sum = after;
                if may_carry {
                    carries = self.with_carry(Uadde, &[carries, zero, carry])[0];
                }
            }
            product.push(self.trunc(sum, digit));
            let high = self.bits(sum, digit.bits(), digit);
            sum = self.join(double, &[high, carries]);
        }
        self.join(ty, &product)
    }
}

/// The exact product of the operands of `op`, in lanes twice as wide.
fn double_product(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.ty(op.def(0));
    let double = ty.with_lane_bits(2 * ty.lane_bits());
    let [x, y] = extended_operands(b, op, double);
    b.mul(x, y)
}

pub(super) fn high_by_double_multiply(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.ty(op.def(0));
    let product = double_product(b, op);
    b.field(product, ty.lane_bits(), ty.lane_bits(), ty, Fill::Any)
}

/// Read as unsigned, a negative factor is too large by 2ⁿ, which adds the other factor to the high half.
pub(super) fn signed_high_by_unsigned(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    let mut high = b.binary(Umulh, x, y);
    for (factor, other) in [(x, y), (y, x)] {
        let negative = b.sign_mask(factor);
        let excess = b.and(negative, other);
        high = b.sub(high, excess);
    }
    high
}

/// The halves of the exact product. Those of a wide one come from one long multiplication, which they share.
fn product_halves(b: &mut Builder, op: &Op) -> [Reg; 2] {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    let high = b.binary(if is_signed(op.opcode) { Smulh } else { Umulh }, x, y);
    [b.op(Mul, ty, &[x, y]), high]
}

pub(super) fn overflow_by_high_multiply(b: &mut Builder, op: &Op) {
    let [low, high] = product_halves(b, op);
    let expected = if op.opcode == Smulo {
        b.sign_mask(low)
    } else {
        b.constant(b.ty(low), 0)
    };
    let overflow = b.compare(Predicate::Ne, high, expected);
    b.finish_with_flag(op, low, overflow);
}

/// Rounds down.
pub(super) fn fixed_point_multiply(b: &mut Builder, op: &Op) -> Option<Reg> {
    let ty = b.ty(op.def(0));
    let fill = Fill::of_sign(is_signed(op.opcode));
    let bits = ty.lane_bits();
    let word = b.subtarget().word().bits();
    let scale = scale(b, op)?;
    let in_words = |bits: u32| ty.with_lane_bits(bits.next_multiple_of(word));
    let saturates = matches!(op.opcode, Smulfixsat | Umulfixsat) && scale < bits;
    let needed = if saturates { 2 * bits } else { bits + scale };
    let product = if bits > word
        && bits.is_multiple_of(word)
        && needed > bits + bits / 2
        && !ty.is_vector()
    {
        let halves = product_halves(b, op);
        b.join(Ty::scalar(2 * bits), &halves)
    } else {
        let [x, y] = extended_operands(b, op, in_words(needed));
        b.mul(x, y)
    };
    let whole = b.ty(product).lane_bits() - scale;
    let scaled = b.field(product, scale, whole, in_words(whole), fill);
    Some(match (saturates, fill) {
        (false, _) => b.trunc(scaled, ty),
        (true, Fill::Sign) => b.op(TruncSsatS, ty, &[scaled]),
        (true, _) => b.op(TruncUsatU, ty, &[scaled]),
    })
}
