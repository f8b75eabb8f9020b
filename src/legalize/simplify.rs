//! Identities that keep lowerings short: a lowering may add zero or shift a constant, and nothing is emitted.

use super::view::{Fill, Slice, ZERO, low_mask};
use super::{Builder, Op, integer};
use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Reg, Ty};

impl Builder<'_> {
    /// Defines the results of `op` by something cheaper, if there is one.
    pub(super) fn simplify(&mut self, op: &Op) -> bool {
        let value = match op.opcode {
            Add | Sub | Mul | Umulh | And | Or | Xor | Umin | Umax | Smin | Smax => {
                self.simplify_binary(op)
            }
            Shl | Lshr | Ashr => self.simplify_shift(op),
            Select => self.simplify_select(op),
            Icmp => self.simplify_compare(op),
            Uaddo | Usubo | Uadde | Usube => return self.simplify_carry(op),
            Udiv | Urem | Udivrem | Sdiv | Srem | Sdivrem => {
                return !self.is_legal(op.opcode, &[self.ty(op.def(0))])
                    && integer::divide_by_constant(self, op);
            }
            Freeze => Some(op.arg(0)).filter(|&x| self.constant_words(x).is_some()),
            _ => None,
        };
        value.inspect(|&value| self.finish(op, value)).is_some()
    }

    fn simplify_binary(&mut self, op: &Op) -> Option<Reg> {
        let [mut x, mut y] = op.regs();
        let ty = self.ty(x);
        let mut left = self.constant_value(x);
        let mut right = self.constant_value(y);
        if left.is_some() && right.is_none() && op.opcode != Sub {
            (x, y, left, right) = (y, x, right, left);
        }
        let is_short = ty.is_scalar() && ty.bits() <= 64;
        if let (Some(left), Some(right), true) = (left, right, is_short) {
            return Some(self.constant(ty, fold(op.opcode, left, right, ty.bits()) as i64));
        }
        let all_ones = ty.bits() <= 64 && right == Some(low_mask(ty.bits()));
        match (op.opcode, right) {
            (Add | Sub | Or | Xor | Umax, Some(0)) => Some(x),
            (Mul | Umulh | And | Umin, Some(0)) => Some(self.constant(ty, 0)),
            (And | Umin, _) if all_ones => Some(x),
            (Or, _) if all_ones => Some(self.constant(ty, -1)),
            (Mul, Some(factor)) if ty.is_scalar() && factor.is_power_of_two() => {
                Some(self.shl_imm(x, factor.ilog2()))
            }
            (Umulh, Some(1)) if ty.is_scalar() => Some(self.constant(ty, 0)),
            (And, Some(mask)) if ty.is_scalar() => self.mask_view(x, mask),
            (Or, _) if ty.is_scalar() => self.merge_disjoint(x, y),
            _ => None,
        }
        .or_else(|| self.logic_in_words(op.opcode, x, y))
    }

    /// Narrow values that lie in words are combined there, even if their own type is legal too.
    fn logic_in_words(&mut self, opcode: Opcode, x: Reg, y: Reg) -> Option<Reg> {
        let ty = self.ty(x);
        let word = self.subtarget.word();
        let applies = matches!(opcode, And | Or | Xor) && ty.is_scalar() && ty.bits() < word.bits();
        (applies
            && !self.is_materialized(x)
            && !self.is_materialized(y)
            && self.is_legal(opcode, &[ty]))
        .then(|| {
            let [x, y] = [x, y].map(|reg| self.anyext(reg, word));
            let result = self.binary(opcode, x, y);
            self.trunc(result, ty)
        })
    }

    /// `x & mask` as a view, where the mask is one run of ones and `x` would have to be put together anyway.
    fn mask_view(&mut self, x: Reg, mask: u64) -> Option<Reg> {
        let ty = self.ty(x);
        let start = mask.trailing_zeros();
        let end = 64 - mask.leading_zeros();
        let is_run = mask.count_ones() == end - start;
        if is_run && start == 0 && self.active_bits(x) <= end {
            return Some(x);
        }
        (is_run && !self.is_materialized(x)).then(|| {
            self.draft()
                .push(ZERO, start)
                .copy(x, start, end - start)
                .push(ZERO, ty.bits() - end)
                .finish(ty)
        })
    }

    /// `x | y` as a view, where at each bit one of them is zero.
    fn merge_disjoint(&mut self, x: Reg, y: Reg) -> Option<Reg> {
        let ty = self.ty(x);
        let xs = self.slices(x);
        if self.is_materialized(x)
            && self.is_materialized(y)
            && ty.bits() <= self.subtarget.word().bits()
        {
            return None;
        }
        let ys = self.slices(y);
        let is_filled = |slice: &&Slice| slice.source != ZERO;
        let mut filled: smallvec::SmallVec<[Slice; 8]> =
            xs.iter().chain(&ys).filter(is_filled).copied().collect();
        filled.sort_unstable_by_key(|slice| slice.start);
        if filled.windows(2).any(|pair| pair[0].end() > pair[1].start) {
            return None;
        }
        let mut draft = self.draft();
        let mut done = 0;
        for slice in filled {
            draft
                .push(ZERO, slice.start - done)
                .push(slice.source, slice.len);
            done = slice.end();
        }
        Some(draft.push(ZERO, ty.bits() - done).finish(ty))
    }

    fn simplify_shift(&mut self, op: &Op) -> Option<Reg> {
        let [x, amount] = op.regs();
        let ty = self.ty(x);
        let word = self.subtarget.word().bits();
        if self.constant_value(x) == Some(0) {
            return Some(self.constant(ty, 0));
        }
        let amount = self
            .constant_value(amount)
            .filter(|&amount| amount == 0 || ty.is_scalar())?;
        let Some(amount) = u32::try_from(amount)
            .ok()
            .filter(|&amount| amount < ty.bits())
        else {
            return Some(self.undefined(ty));
        };
        // One legal shift of a register beats taking it apart, unless whole words move.
        let is_one_shift = match ty.bits() > word {
            true => amount < word,
            false => self.is_materialized(x),
        };
        if amount == 0 {
            return Some(x);
        }
        if is_one_shift
            && self.constant_value(x).is_none()
            && self.legal_amount_type(op.opcode, ty).is_some()
        {
            return None;
        }
        let kept = ty.bits() - amount;
        let mut draft = self.draft();
        match op.opcode {
            Shl => draft.push(ZERO, amount).copy(x, 0, kept),
            opcode => draft
                .copy(x, amount, kept)
                .fill(Fill::of_sign(opcode == Ashr), amount),
        };
        Some(draft.finish(ty))
    }

    /// A type of amount with which this shift is legal.
    pub(super) fn legal_amount_type(&mut self, opcode: Opcode, ty: Ty) -> Option<Ty> {
        [ty, Ty::S32, Ty::S8]
            .into_iter()
            .find(|&amount| self.is_legal(opcode, &[ty, amount]))
    }

    fn simplify_select(&mut self, op: &Op) -> Option<Reg> {
        let [condition, x, y] = op.regs();
        match self
            .constant_value(condition)
            .filter(|_| self.ty(condition).is_scalar())
        {
            Some(truth) => Some(if truth & 1 == 1 { x } else { y }),
            None if self.is_same(x, y) => Some(x),
            None => self.select_one_word(condition, x, y),
        }
    }

    /// Of two values of two words that agree in one, only the other word is chosen.
    fn select_one_word(&mut self, condition: Reg, x: Reg, y: Reg) -> Option<Reg> {
        let word = self.subtarget.word();
        if self.ty(x) != Ty::scalar(2 * word.bits())
            || self.is_materialized(x) && self.constant_value(x).is_none()
        {
            return None;
        }
        let halves = [0, word.bits()].map(|at| [x, y].map(|reg| self.bits(reg, at, word)));
        let differing = 1 - halves.iter().position(|&[x, y]| self.is_same(x, y))?;
        let chosen = self.select(condition, halves[differing][0], halves[differing][1]);
        Some(self.overwrite(x, differing as u32 * word.bits(), chosen))
    }

    fn simplify_compare(&mut self, op: &Op) -> Option<Reg> {
        let [x, y] = op.regs();
        let predicate = op.predicate();
        let ty = self.ty(x);
        let right = self.constant_value(y)?;
        let left = self
            .constant_value(x)
            .filter(|_| !ty.is_vector() && ty.bits() <= 64)?;
        let key = |value: u64| {
            if predicate.is_signed() {
                value ^ (1 << (ty.bits() - 1))
            } else {
                value
            }
        };
        let order = key(left).cmp(&key(right));
        let truth = match predicate.unsigned() {
            Predicate::Eq => order.is_eq(),
            Predicate::Ne => order.is_ne(),
            Predicate::Ugt => order.is_gt(),
            Predicate::Uge => order.is_ge(),
            Predicate::Ult => order.is_lt(),
            _ => order.is_le(),
        };
        Some(self.constant(self.ty(op.def(0)), truth.into()))
    }

    fn simplify_carry(&mut self, op: &Op) -> bool {
        let [x, y] = op.regs();
        let is_zero = |b: &Self, reg: Reg| b.constant_value(reg) == Some(0);
        let ty = self.ty(x);
        let flag = self.ty(op.def(1));
        let sum = match op.opcode {
            Uadde | Usube if is_zero(self, op.arg(2)) => {
                let opcode = if op.opcode == Uadde { Uaddo } else { Usubo };
                self.emit(&Op::new(opcode, &op.defs, &op.args[..2]));
                return true;
            }
            Uadde if is_zero(self, x) && is_zero(self, y) && flag.lane() == Ty::S1 => {
                self.zext(op.arg(2), ty)
            }
            Uaddo | Usubo if is_zero(self, y) => x,
            Uaddo if is_zero(self, x) => y,
            _ => return false,
        };
        let no_carry = self.constant(flag, 0);
        self.finish(op, sum);
        self.define(op.def(1), no_carry);
        true
    }
}

fn fold(opcode: Opcode, x: u64, y: u64, bits: u32) -> u64 {
    let signed = |value: &u64| value ^ (1 << (bits - 1));
    match opcode {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        Umulh => ((u128::from(x) * u128::from(y)) >> bits) as u64,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Umin => x.min(y),
        Umax => x.max(y),
        Smin => std::cmp::min_by_key(x, y, signed),
        _ => std::cmp::max_by_key(x, y, signed),
    }
}
