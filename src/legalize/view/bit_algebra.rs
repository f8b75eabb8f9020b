//! Masks, shifts, ors and selects that only rearrange bits, and so become views.

use smallvec::SmallVec;

use crate::legalize::view::{Fill, Slice, ZERO};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::{Operand, Reg, Ty};
use crate::rules::Preference;

impl Builder<'_> {
    /// The result of an operation on two values, as a view. `constants` are those of its operands that are splats.
    pub(crate) fn bit_algebra(&mut self, op: &Op, constants: [Option<u64>; 2]) -> Option<Reg> {
        let [x, y] = op.regs();
        let ty = self.ty(x);
        if !ty.is_scalar() {
            return None;
        }
        if matches!(op.opcode, Shl | Lshr | Ashr) {
            return self.shift_view(op.opcode, x, self.constant_value(y)?);
        }
        // The operand that varies, and the other as an unsigned number.
        let (varying, other) = if constants[0].is_some() && constants[1].is_none() {
            (y, x)
        } else {
            (x, y)
        };
        let view = match op.opcode {
            Mul => {
                let factor = self
                    .constant_value(other)
                    .filter(|factor| factor.is_power_of_two())?;
                Some(self.shl_imm(varying, factor.ilog2()))
            }
            And => self
                .constant_value(other)
                .and_then(|mask| self.mask_view(varying, mask)),
            Or => self.merge_disjoint(varying, other),
            Xor => None,
            _ => return None,
        };
        view.or_else(|| self.logic_in_words(op.opcode, varying, other))
    }

    /// Narrow values that lie in words are combined there, even if their own type is legal too.
    fn logic_in_words(&mut self, opcode: Opcode, x: Reg, y: Reg) -> Option<Reg> {
        let ty = self.ty(x);
        let word = self.subtarget.word();
        let lie_in_words =
            ty.bits() < word.bits() && !self.is_materialized(x) && !self.is_materialized(y);
        if !lie_in_words
            || !self.subtarget.prefers(Preference::LogicInWords)
            || !self.is_legal(opcode, &[ty])
        {
            return None;
        }
        let x = self.anyext(x, word);
        let y = self.anyext(y, word);
        let result = self.binary(opcode, x, y);
        Some(self.trunc(result, ty))
    }

    /// `x & mask` as a view, where the mask is one run of ones and `x` would have to be put together anyway.
    fn mask_view(&mut self, x: Reg, mask: u64) -> Option<Reg> {
        let ty = self.ty(x);
        let start = mask.trailing_zeros();
        let end = 64 - mask.leading_zeros();
        if mask == 0 || mask.count_ones() != end - start {
            return None;
        }
        if start == 0 && self.active_bits(x) <= end {
            return Some(x);
        }
        if self.is_materialized(x) {
            return None;
        }
        let mut draft = self.draft();
        draft
            .push(ZERO, start)
            .copy(x, start, end - start)
            .push(ZERO, ty.bits() - end);
        Some(draft.finish(ty))
    }

    /// `x | y` as a view, where at each bit one of them is zero.
    fn merge_disjoint(&mut self, x: Reg, y: Reg) -> Option<Reg> {
        let ty = self.ty(x);
        if self.is_materialized(x)
            && self.is_materialized(y)
            && ty.bits() <= self.subtarget.word().bits()
        {
            return None;
        }
        let both = self.slices(x).into_iter().chain(self.slices(y));
        let mut filled: SmallVec<[Slice; 8]> = both.filter(|slice| slice.source != ZERO).collect();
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

    fn shift_view(&mut self, opcode: Opcode, x: Reg, amount: u64) -> Option<Reg> {
        let ty = self.ty(x);
        let word = self.subtarget.word().bits();
        let Some(amount) = u32::try_from(amount)
            .ok()
            .filter(|&amount| amount < ty.bits())
        else {
            return Some(self.undefined(ty));
        };
        // One legal shift of a register beats taking it apart, unless whole words move.
        let is_one_shift = if ty.bits() > word {
            amount < word
        } else {
            self.is_materialized(x)
        };
        if is_one_shift
            && self.constant_value(x).is_none()
            && self.legal_amount_type(opcode, ty).is_some()
        {
            return None;
        }
        let kept = ty.bits() - amount;
        let mut draft = self.draft();
        match opcode {
            Shl => draft.push(ZERO, amount).copy(x, 0, kept),
            _ => draft
                .copy(x, amount, kept)
                .fill(Fill::of_sign(opcode == Ashr), amount),
        };
        Some(draft.finish(ty))
    }

    /// A type of amount with which this shift is legal: its own, or the first of the usual sizes that the tables accept.
    pub(crate) fn legal_amount_type(&mut self, opcode: Opcode, ty: Ty) -> Option<Ty> {
        let candidates = [ty, self.subtarget.word(), Ty::S32, Ty::S16, Ty::S8];
        candidates
            .into_iter()
            .find(|&amount| self.is_legal(opcode, &[ty, amount]))
    }

    pub(crate) fn simplify_select(&mut self, op: &Op) -> Option<Reg> {
        let &[
            Operand::Reg(condition, _),
            Operand::Reg(x, _),
            Operand::Reg(y, _),
        ] = op.args()
        else {
            return None;
        };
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
        let is_pair = self.ty(x) == Ty::scalar(2 * word.bits());
        if !is_pair || !self.subtarget.prefers(Preference::SelectOneWord) {
            return None;
        }
        if self.is_materialized(x) && self.constant_value(x).is_none() {
            return None;
        }
        let halves = [0, word.bits()].map(|at| [x, y].map(|reg| self.bits(reg, at, word)));
        let agreeing = halves.iter().position(|&[x, y]| self.is_same(x, y))?;
        let differing = 1 - agreeing;
        let [x_word, y_word] = halves[differing];
        let chosen = self.select(condition, x_word, y_word);
        Some(self.overwrite(x, differing as u32 * word.bits(), chosen))
    }
}
