//! Putting a vector together by shuffles, on a target that has an action for shuffling its bytes.
//!
//! That one action then serves every way of rearranging whole bytes: shuffles of any width, extensions, truncations,
//! and lanes that are taken from one vector into another.

use crate::legalize::view::{Slice, Source, ZERO};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::{And, Ashr, ShuffleVector};
use crate::mir::{Reg, Ty};

impl Builder<'_> {
    /// The truth values of a vector whose lanes are each all ones or all zeros, as the lanes of `ty`.
    pub(crate) fn lane_truths(&mut self, mask: Reg, ty: Ty) -> Reg {
        if !ty.is_vector() || ty.lanes() != self.ty(mask).lanes() {
            self.refuse("a mask and its truth values are vectors with the same number of lanes");
            return self.reg(ty);
        }
        let mask = self.assume_lane_mask(mask);
        let truths = self.trunc(mask, ty.with_lane(Ty::S1));
        self.zext(truths, ty)
    }

    /// Tells the builder that each lane of the vector `x` is all ones or all zeros, and returns the register that is so.
    pub(crate) fn assume_lane_mask(&mut self, x: Reg) -> Reg {
        let real = self.materialize(x);
        self.workspace.values[real].is_lane_mask = true;
        real
    }

    /// `None` unless some byte of `view` is a byte of a vector of its size.
    pub(super) fn shuffle_together(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let count = self.ty(view).bits() / 8;
        let bytes = Ty::vector(count, Ty::S8);
        if bytes.bits() != ty.bits() || !self.can_emit(ShuffleVector, &[bytes, bytes]) {
            return None;
        }
        if let Some(masked) = self.mask_after_shuffle(view) {
            return Some(masked);
        }
        if let Some(extended) = self.shift_after_shuffle(view) {
            return Some(extended);
        }
        let mut places: Vec<Option<(Reg, u32)>> = (0..count)
            .map(|index| self.origin_of_byte(view, index))
            .collect();
        let mut sources: Vec<Reg> = Vec::new();
        places
            .iter()
            .flatten()
            .for_each(|&(reg, _)| sources.extend((!sources.contains(&reg)).then_some(reg)));
        sources.first()?;
        // What is left over is built lane by lane, and is one more source.
        let nothing = self.undefined(Ty::S8);
        let left_over = |(index, place): (u32, &Option<_>)| match place {
            Some(_) => nothing,
            None => self.bits(view, 8 * index, Ty::S8),
        };
        let rest: Vec<Reg> = (0..).zip(&places).map(left_over).collect();
        let rest_view = self.join(bytes, &rest);
        for (index, &byte) in (0..).zip(&rest) {
            if !self.is_undefined(byte) {
                places[index as usize] = Some((rest_view, index));
            }
        }
        sources.extend((!self.is_undefined(rest_view)).then_some(rest_view));
        let mut sum = sources[0];
        for turn in 1..sources.len().max(2) {
            let next = sources[turn.min(sources.len() - 1)];
            let pick = |place: &Option<(Reg, u32)>| match *place {
                Some((reg, at)) if reg == sum => at as i32,
                Some((reg, at)) if reg == next => (count + at) as i32,
                _ => -1,
            };
            let picks: Vec<i32> = places.iter().map(pick).collect();
            let args = [
                self.cast(sum, bytes).into(),
                self.cast(next, bytes).into(),
                self.mask_operand(&picks),
            ];
            sum = self.reg(bytes);
            self.dispatch(&Op::new(ShuffleVector, &[sum], &args));
            sum = self.materialize(sum);
            (0..)
                .zip(&picks)
                .filter(|(_, pick)| **pick >= 0)
                .for_each(|(at, _)| places[at as usize] = Some((sum, at)));
        }
        self.part_of(sum, 0, ty)
    }

    /// Where zeros share bytes with bits of vectors, as in extended truth values, one `G_AND` puts them in last.
    fn mask_after_shuffle(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let slices = self.slices(view);
        let is_shuffled = |slice: &Slice| match slice.source {
            Source::Bits { reg, at } => self.ty(reg).is_vector() && at % 8 == slice.start % 8,
            source => matches!(source, ZERO | Source::Undefined),
        };
        let splits_byte = |slice: &Slice| slice.source == ZERO && !slice.start.is_multiple_of(8);
        let is_worthwhile = slices.iter().all(is_shuffled) && slices.iter().any(splits_byte);
        if !is_worthwhile || !self.is_legal(And, &[ty]) {
            return None;
        }
        let mut draft = self.draft();
        for slice in &slices {
            match slice.source {
                ZERO => draft.push(Source::Undefined, slice.len),
                source => draft.push(source, slice.len),
            };
        }
        let unmasked = draft.finish(ty);
        let mut draft = self.draft();
        for slice in &slices {
            match slice.source {
                Source::Bits { .. } => draft.ones(slice.len),
                _ => draft.push(ZERO, slice.len),
            };
        }
        let mask = draft.finish(ty);
        Some(self.emit_real(And, ty, &[unmasked, mask]))
    }

    /// Where each lane is the sign extension of some bytes of a vector, those go to its top, and one `G_ASHR` follows.
    fn shift_after_shuffle(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let slices = self.slices(view);
        let width = slices.first()?.len;
        let is_extension = |lane: &[Slice]| match *lane {
            [low, high] => match low.source {
                Source::Bits { reg, at } => {
                    let sign = Source::Sign {
                        reg,
                        at: at + width - 1,
                    };
                    let has_bytes = self.ty(reg).is_vector() && at.is_multiple_of(8);
                    let fills_lane = low.len == width && width + high.len == ty.lane_bits();
                    has_bytes
                        && fills_lane
                        && high.source == sign
                        && !self.workspace.values[reg].is_lane_mask
                }
                _ => false,
            },
            // Padding
            [rest] => rest.source == Source::Undefined,
            _ => false,
        };
        if slices.len() < 2 || !width.is_multiple_of(8) || !slices.chunks(2).all(is_extension) {
            return None;
        }
        if !self.can_emit(Ashr, &[ty, ty]) {
            return None;
        }
        let spare = ty.lane_bits() - width;
        let mut draft = self.draft();
        for lane in 0..ty.lanes() {
            draft
                .push(Source::Undefined, spare)
                .copy(view, lane * ty.lane_bits(), width);
        }
        let raised = draft.finish(ty);
        let raised = self.materialize(raised);
        let amount = self.constant(ty, spare.into());
        Some(self.emit_real(Ashr, ty, &[raised, amount]))
    }

    /// The vector of the size of `view`, and the byte of it, that holds all the defined bits of one of its bytes.
    fn origin_of_byte(&mut self, view: Reg, index: u32) -> Option<(Reg, u32)> {
        let byte = self.bits(view, 8 * index, Ty::S8);
        let slices = self.slices(byte);
        let size = self.ty(view).bits();
        let origin = |slice: &Slice| {
            let (Source::Bits { reg, at } | Source::Sign { reg, at }) = slice.source else {
                return None;
            };
            let ty = self.ty(reg);
            let lane_bytes = self.ty(reg).lane_bits() / 8;
            match slice.source {
                _ if !ty.is_vector() || ty.bits() != size => None,
                _ if self.workspace.values[reg].is_lane_mask => {
                    Some((reg, at / ty.lane_bits() * lane_bytes + index % lane_bytes))
                }
                Source::Bits { .. } if at % 8 == slice.start => Some((reg, at / 8)),
                _ => None,
            }
        };
        let mut origins = slices
            .iter()
            .filter(|slice| slice.source != Source::Undefined)
            .map(origin);
        let first = origins.next()??;
        origins.all(|origin| origin == Some(first)).then_some(first)
    }
}
