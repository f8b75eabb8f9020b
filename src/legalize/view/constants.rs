//! Views of constants: making them, and reading their values back.

use std::ops::Range;

use super::{Fill, Source, ZERO, low_mask};
use crate::legalize::Builder;
use crate::mir::{Reg, Ty};

impl Builder<'_> {
    /// The value of `reg`, if it is a constant whose bits past the 64th are zero. Undefined bits are taken as zero.
    #[inline]
    pub fn constant_value(&self, reg: Reg) -> Option<u64> {
        let reg = self.workspace.values[reg].same;
        if !self.workspace.values[reg].has_view() {
            return if let Source::Constant(value) = self.opaque_source(reg) {
                Some(value)
            } else {
                None
            };
        }
        // Most views are one slice, or start with bits of a register.
        let (first, end) = self.workspace.values[reg].view;
        match self.workspace.slices[first as usize].source {
            Source::Bits { .. } | Source::Sign { .. } => None,
            Source::Constant(value) if first + 1 == end => Some(value),
            _ => self.constant_in_view(reg),
        }
    }

    fn constant_in_view(&self, view: Reg) -> Option<u64> {
        let slices = &self.workspace.slices[self.slice_range(view, 0)];
        let value = slices.iter().try_fold(0, |sum, slice| match slice.source {
            ZERO | Source::Undefined => Some(sum),
            Source::Constant(value) if slice.start <= value.leading_zeros() => {
                Some(sum | (value << slice.start))
            }
            _ => None,
        });
        value.filter(|_| !self.is_undefined_view(view))
    }

    fn is_undefined_view(&self, view: Reg) -> bool {
        self.only_slice(view)
            .is_some_and(|only| only.source == Source::Undefined)
    }

    /// The lane of a constant that has the same in all. One of more than 64 bits must be their sign extension.
    #[inline(always)]
    pub(in crate::legalize) fn splat_value(&self, reg: Reg) -> Option<u64> {
        let ty = self.ty(reg);
        if !ty.is_vector() && ty.lane_bits() <= 64 {
            return self.constant_value(reg);
        }
        self.wide_splat_value(reg, ty)
    }

    fn wide_splat_value(&self, reg: Reg, ty: Ty) -> Option<u64> {
        let view = Some(self.workspace.values[reg].same)
            .filter(|&view| self.workspace.values[view].has_view())?;
        if let Source::Bits { .. } = self.first_slice(view).source {
            return None;
        }
        let width = ty.lane_bits();
        let first = self.constant_bits(view, 0, width.min(64))?;
        let sign = ((first as i64) >> 63) as u64;
        for lane in 0..ty.lanes() {
            for at in (0..width).step_by(64) {
                let count = (width - at).min(64);
                let expected = if at == 0 {
                    first
                } else {
                    sign & low_mask(count)
                };
                if self.constant_bits(view, lane * width + at, count)? != expected {
                    return None;
                }
            }
        }
        (!self.is_undefined_view(view)).then_some(first)
    }

    /// Up to 64 bits of a view, if they are constant. Undefined bits are taken as zero.
    fn constant_bits(&self, view: Reg, at: u32, len: u32) -> Option<u64> {
        let mut bits = 0;
        let slices = &self.workspace.slices[self.slice_range(view, at)];
        for slice in slices.iter().take_while(|slice| slice.start < at + len) {
            let from = slice.start.max(at);
            match slice.part(from - slice.start, slice.end().min(at + len) - from) {
                Source::Constant(value) => bits |= value << (from - at),
                Source::Undefined => {}
                _ => return None,
            }
        }
        Some(bits)
    }

    /// The words of a constant of any width, lowest first.
    pub(crate) fn constant_words(&mut self, reg: Reg) -> Option<Vec<u64>> {
        let mut words = vec![0; self.ty(reg).bits().div_ceil(64) as usize + 1];
        for slice in self.slices(reg) {
            let Source::Constant(value) = slice.source else {
                return None;
            };
            let index = slice.start as usize / 64;
            let shifted = u128::from(value) << (slice.start % 64);
            words[index] |= shifted as u64;
            words[index + 1] |= (shifted >> 64) as u64;
        }
        words.pop();
        Some(words)
    }

    /// A value of which every bit is undefined.
    pub fn undefined(&mut self, ty: Ty) -> Reg {
        self.draft().push(Source::Undefined, ty.bits()).finish(ty)
    }

    /// `value`, sign-extended or cut, in every lane.
    pub fn constant(&mut self, ty: Ty, value: i64) -> Reg {
        if !ty.is_vector() && (1..=64).contains(&ty.bits()) {
            return self.view_of(Source::Constant(value as u64 & low_mask(ty.bits())), ty);
        }
        let mut draft = self.draft();
        let low = ty.lane_bits().min(64);
        for _ in 0..ty.lanes() {
            draft
                .push(Source::Constant(value as u64 & low_mask(low)), low)
                .fill(Fill::Sign, ty.lane_bits() - low);
        }
        draft.finish(ty)
    }

    /// The number with these words, lowest first, zero-extended or cut, in every lane.
    pub(crate) fn wide_constant(&mut self, ty: Ty, words: &[u64]) -> Reg {
        let mut draft = self.draft();
        for _ in 0..ty.lanes() {
            for done in (0..ty.lane_bits()).step_by(64) {
                let word = words.get(done as usize / 64).unwrap_or(&0);
                let count = (ty.lane_bits() - done).min(64);
                draft.push(Source::Constant(word & low_mask(count)), count);
            }
        }
        draft.finish(ty)
    }

    /// The number whose set bits are `ones`, in every lane.
    pub(crate) fn bit_run(&mut self, ty: Ty, ones: Range<u32>) -> Reg {
        let mut draft = self.draft();
        for _ in 0..ty.lanes() {
            draft
                .push(ZERO, ones.start)
                .ones(ones.end - ones.start)
                .push(ZERO, ty.lane_bits() - ones.end);
        }
        draft.finish(ty)
    }

    /// The float with these bits, in every lane.
    pub(crate) fn float_constant(&mut self, ty: Ty, bits: u64) -> Reg {
        let reg = self.wide_constant(ty, &[bits]);
        self.workspace.values[reg].is_float = true;
        reg
    }
}
