//! Building vectors from views, and reaching the bits of emitted vectors.

use crate::legalize::Builder;
use crate::legalize::view::{Regs, Slice, Source};
use crate::mir::Opcode::*;
use crate::mir::{Reg, Ty};

impl Builder<'_> {
    /// From the cheapest way to the dearest: whole vectors side by side, a shuffle, lanes that are at hand, packed words,
    /// lanes that must first be made, halves, and last a cut from a larger vector.
    pub(super) fn assemble_vector(&mut self, view: Reg, slices: &[Slice]) -> Option<Reg> {
        let ty = self.ty(view);
        let word = self.subtarget.word();
        let lane = ty.lane();
        if let Some(part) = self
            .common_part(slices)
            .filter(|part| part.is_vector() && part.lane() == lane)
            && let Some(whole) = self.gather(ConcatVectors, view, ty, part)
        {
            return Some(whole);
        }
        if let Some(shuffled) = self.shuffle_together(view) {
            return Some(shuffled);
        }
        let words = Ty::vector(ty.bits() / word.bits(), word);
        let fills_words = words.bits() == ty.bits() && words != ty;
        let prefers_lanes = match lane.bits().cmp(&word.bits()) {
            std::cmp::Ordering::Less => {
                lane.bits() == 32 || ty.bits() == word.bits() && self.comes_in_lanes(slices, lane)
            }
            std::cmp::Ordering::Equal => true,
            std::cmp::Ordering::Greater => self.comes_in_lanes(slices, lane),
        };
        if prefers_lanes && let Some(built) = self.build_from_lanes(view, slices) {
            return Some(built);
        }
        let packed = ty.with_lanes(word.bits() / lane.bits());
        let is_from = |b: &Self, slice: &Slice| matches!(slice.source, Source::Bits { reg, .. } if b.ty(reg) == packed);
        if packed.is_vector()
            && (slices.iter().any(|slice| is_from(self, slice))
                || self.comes_in_lanes(slices, lane))
            && let Some(whole) = self.gather(ConcatVectors, view, ty, packed)
        {
            return Some(whole);
        }
        let can_build_words =
            fills_words && (!words.is_vector() || self.can_emit(BuildVector, &[words, word]));
        let recast = can_build_words
            .then(|| self.convert(Bitcast, view, words))
            .flatten();
        let in_registers = |b: &mut Self| {
            (1..ty.lanes().ilog2().max(1)).find_map(|halvings| {
                b.gather(
                    ConcatVectors,
                    view,
                    ty,
                    ty.with_lanes(ty.lanes() >> halvings),
                )
            })
        };
        recast
            .or_else(|| self.build_from_lanes(view, slices))
            .or_else(|| in_registers(self))
            .or_else(|| self.cut_from_larger(view))
    }

    /// Whether each lane is one slice, and, if lanes are wider than words, one that is already a lane of something.
    fn comes_in_lanes(&self, slices: &[Slice], lane: Ty) -> bool {
        let is_narrow = lane.bits() < self.subtarget.word().bits();
        let is_constant =
            |slice: &Slice| matches!(slice.source, Source::Constant(_) | Source::Undefined);
        slices.iter().all(|slice| {
            let is_padding = is_narrow && slice.source == Source::Undefined;
            (is_padding || slice.start.is_multiple_of(lane.bits()))
                && match slice.source {
                    Source::Bits { at, .. } if is_narrow => {
                        slice.len < lane.bits()
                            || slice.len == lane.bits() && at.is_multiple_of(lane.bits())
                    }
                    Source::Bits { reg, .. } => self.ty(reg).lane() == lane,
                    _ => is_constant(slice),
                }
        })
    }

    fn build_from_lanes(&mut self, view: Reg, slices: &[Slice]) -> Option<Reg> {
        let ty = self.ty(view);
        let word = self.subtarget.word();
        let builds_lanes = self.can_emit(BuildVector, &[ty, ty.lane()]);
        let is_in_word = |slice: &Slice| match slice.source {
            // LLVM selects more ways to pick a high half for a plain build.
            Source::Bits { reg, at } => {
                at.is_multiple_of(word.bits()) && !(builds_lanes && self.ty(reg) == ty.lane())
            }
            Source::Undefined => {
                !slice.start.is_multiple_of(ty.lane_bits()) && slice.len < ty.lane_bits()
            }
            _ => false,
        };
        if ty.lane_bits() < word.bits()
            && slices.iter().all(is_in_word)
            && self.can_emit(BuildVectorTrunc, &[ty, word])
        {
            let lanes: Regs = self.parts(view, ty.lane(), crate::legalize::Fill::Any);
            let words: Regs = lanes.iter().map(|&lane| self.anyext(lane, word)).collect();
            return Some(self.emit_real(BuildVectorTrunc, ty, &words));
        }
        self.gather(BuildVector, view, ty, ty.lane())
    }

    /// The last resort for a pinned vector of an illegal type: truncate wider lanes, or take a piece of more lanes.
    fn cut_from_larger(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let word = self.subtarget.word();
        let wide = ty.with_lane_bits(ty.lane_bits().next_multiple_of(word.bits()));
        if wide.bits() > ty.bits()
            && let Some(truncated) = self.convert(Trunc, view, wide)
        {
            return Some(truncated);
        }
        let longer = ty.with_lanes(ty.lanes() * 2);
        if ty.bits().is_multiple_of(word.bits()) || !self.can_emit(UnmergeValues, &[ty, longer]) {
            return None;
        }
        let padded = self.join(longer, &[view]);
        let padded = self.materialize(padded);
        self.piece(padded, ty, 0)
    }

    /// Something simpler than the emitted vector `reg` that holds its bit `at`, and the place of that bit in it.
    pub(super) fn vector_part_holding(
        &mut self,
        reg: Reg,
        at: u32,
        word: Ty,
    ) -> Option<(Reg, u32)> {
        let ty = self.ty(reg);
        let words = Ty::vector(ty.bits() / word.bits(), word);
        let is_recastable = words != ty && words.is_vector() && words.bits() == ty.bits();
        if is_recastable
            && self.can_emit(UnmergeValues, &[word, words])
            && let Some(recast) = self.part_of(reg, 0, words)
        {
            return Some((recast, at));
        }
        let packed = ty.with_lanes((word.bits() / ty.lane_bits()).max(1));
        [
            packed,
            ty.lane(),
            ty.as_scalar(),
            ty.with_lanes((128 / ty.lane_bits()).clamp(1, ty.lanes())),
        ]
        .into_iter()
        .filter(|&part| part != ty)
        .find_map(|part| {
            Some((
                self.part_of(reg, at - at % part.bits(), part)?,
                at % part.bits(),
            ))
        })
    }
}
