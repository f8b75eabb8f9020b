//! Putting a vector together by shuffles, on a target that has an action for shuffling its bytes.
//!
//! That one action then serves every way of rearranging whole bytes: shuffles of any width, extensions, truncations,
//! and lanes that are taken from one vector into another.

use smallvec::SmallVec;

use super::lane_shapes::Place;
use super::registers::FULL_BITS;
use crate::legalize::view::{Fill, Slice, Source, ZERO};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::{
    And, Ashr, BuildVector, ConcatVectors, Insert, Sext, Shl, ShuffleVector, Zext,
};
use crate::mir::{Operand, Reg, Ty};

/// For each byte of a view, the emitted register that holds it and its number there.
type Origins = Vec<Option<(Reg, u32)>>;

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

    /// The size of the lanes of the first emitted vector that `x` has bits of.
    pub(crate) fn source_lane_bits(&mut self, x: Reg) -> Option<u32> {
        self.slices(x).iter().find_map(|slice| match slice.source {
            Source::Bits { reg, .. } | Source::Sign { reg, .. } if self.ty(reg).is_vector() => {
                Some(self.ty(reg).lane_bits())
            }
            _ => None,
        })
    }

    /// `None` if it is better built from its lanes or its halves.
    pub(super) fn shuffle_together(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let bytes = Ty::vector(ty.bits() / 8, Ty::S8);
        if bytes.bits() != ty.bits() || !self.can_emit(ShuffleVector, &[bytes, bytes]) {
            return None;
        }
        if self.source_slices(view) == 0 {
            return self.gather(BuildVector, view, ty, ty.lane());
        }
        let by_arithmetic = self.mask_after_shuffle(view);
        if let Some(whole) = by_arithmetic.or_else(|| self.extend_after_shuffle(view)) {
            return Some(whole);
        }
        let mut origins = self.origins_worth_shuffling(view);
        let rest = match origins.contains(&None) {
            true => self.keep_bytes(view, |at| origins[at].is_none()),
            false => self.undefined(ty),
        };
        let mut sources = distinct(&origins);
        if ty.lane_bits() < 32 && self.source_slices(rest) > 0 {
            if self.can_emit(Insert, &[ty, ty.lane()]) {
                return Some(self.insert_lanes(view, rest));
            }
            if sources.is_empty() && ty.bits() == 2 * FULL_BITS {
                return self.gather(ConcatVectors, view, ty, ty.with_lanes(ty.lanes() / 2));
            }
        }
        let has_full_source = sources.iter().any(|&it| self.ty(it).bits() >= ty.bits());
        let is_only_spread = sources.len() == 1 && self.is_undefined(rest);
        if sources.is_empty() || ty.bits() > FULL_BITS && !has_full_source && !is_only_spread {
            return None;
        }
        self.bring_to_size(&mut origins, bytes);
        // What is left over is built lane by lane, and is one more source.
        for (index, origin) in (0..).zip(&mut origins) {
            let byte = self.slices_of_byte(rest, index);
            if byte.iter().any(|it| it.source != Source::Undefined) {
                *origin = Some((rest, index));
            }
        }
        sources = distinct(&origins);
        sources.sort_by_key(|&source| source == rest);
        let sum = self.shuffle_in_turn(origins, &sources, rest);
        self.part_of(sum, 0, ty)
    }

    /// A scalar whose bytes are scattered over vectors is shuffled together there, and then moved out once.
    pub(super) fn shuffled_scalar(&mut self, view: Reg, slices: &[Slice]) -> Option<Reg> {
        const LEAST_PIECES: usize = 3;
        const BYTES: Ty = Ty::vector(FULL_BITS / 8, Ty::S8);
        let ty = self.ty(view);
        let is_fit = slices.len() >= LEAST_PIECES && matches!(ty, Ty::S32 | Ty::S64);
        if !is_fit || !self.can_emit(ShuffleVector, &[BYTES; 2]) {
            return None;
        }
        let lies_in_vector = |at| {
            let origin = self.origin_of_byte(view, at);
            origin.is_some_and(|it| self.ty(it.0).is_vector())
        };
        if !(0..ty.bits() / 8).all(lies_in_vector) {
            return None;
        }
        let padded = self.join(BYTES, &[view]);
        let reg = self.materialize(padded);
        let low_part = self.view_of(Source::Bits { reg, at: 0 }, ty);
        Some(self.materialize(low_part))
    }

    /// How many slices of `view` are neither constant nor undefined.
    fn source_slices(&mut self, view: Reg) -> usize {
        self.slices(view).iter().filter(|it| varies(it)).count()
    }

    /// `view`, undefined but for the bytes that are wanted.
    fn keep_bytes(&mut self, view: Reg, is_wanted: impl Fn(usize) -> bool) -> Reg {
        let ty = self.ty(view);
        let mut draft = self.draft();
        for at in 0..ty.bits() / 8 {
            match is_wanted(at as usize) {
                true => draft.copy(view, 8 * at, 8),
                false => draft.push(Source::Undefined, 8),
            };
        }
        draft.finish(ty)
    }

    /// A lane is shuffled whole or not at all. A scalar is moved to a vector if it serves several lanes, or if it is
    /// one of a few words that go into a vector.
    fn origins_worth_shuffling(&mut self, view: Reg) -> Origins {
        let ty = self.ty(view);
        let size = (ty.lane_bits() / 8).max(1) as usize;
        let mut origins: Origins = (0..ty.bits() / 8)
            .map(|at| self.origin_of_byte(view, at))
            .collect();
        for (first, lane) in (0..).step_by(size).zip(origins.chunks_mut(size)) {
            let mut is_left_over = |(at, origin): (u32, &Option<_>)| {
                origin.is_none() && self.slices_of_byte(view, at).iter().any(varies)
            };
            if (first..).zip(&*lane).any(&mut is_left_over) {
                lane.fill(None);
            }
        }
        let sources = distinct(&origins);
        let has_vector = sources.iter().any(|&it| self.ty(it).is_vector());
        let comes_from =
            |lane: &[Option<(Reg, u32)>], source| lane.iter().flatten().any(|it| it.0 == source);
        for &scalar in sources.iter().filter(|&&it| !self.ty(it).is_vector()) {
            let served = origins
                .chunks(size)
                .filter(|lane| comes_from(lane, scalar))
                .count();
            if served < 2 && !(has_vector && size >= 4 && sources.len() <= 3) {
                let lanes = origins.chunks_mut(size);
                lanes
                    .filter(|lane| comes_from(lane, scalar))
                    .for_each(|lane| lane.fill(None));
            }
        }
        origins
    }

    /// Puts each lane of `strays` that is no constant into the rest of `view`.
    fn insert_lanes(&mut self, view: Reg, strays: Reg) -> Reg {
        let ty = self.ty(view);
        let mut is_stray = |index| {
            let lane = self.lane(strays, index);
            self.source_slices(lane) > 0
        };
        let are_strays: Vec<bool> = (0..ty.lanes()).map(&mut is_stray).collect();
        let base = self.keep_bytes(view, |at| !are_strays[8 * at / ty.lane_bits() as usize]);
        let mut sum = self.materialize(base);
        for index in (0..ty.lanes()).filter(|&it| are_strays[it as usize]) {
            let at = Operand::Imm((index * ty.lane_bits()).into());
            let args = [sum.into(), self.lane(view, index).into(), at];
            sum = self.emit_real(Insert, ty, &args);
        }
        sum
    }

    /// Has each origin name a vector of the size of `bytes`: a piece of a larger one, or a smaller one with padding.
    fn bring_to_size(&mut self, origins: &mut Origins, bytes: Ty) {
        let count = bytes.lanes();
        let mut sized = SmallVec::<[((Reg, u32), Reg); 4]>::new();
        for (reg, at) in origins.iter_mut().flatten() {
            let key = (*reg, *at / count);
            let known = sized.iter().find(|it| it.0 == key).map(|it| it.1);
            *reg = known.unwrap_or_else(|| {
                let made = self.piece_or_padded(key.0, key.1, bytes.bits());
                sized.push((key, made));
                made
            });
            *at %= count;
        }
    }

    fn piece_or_padded(&mut self, reg: Reg, index: u32, bits: u32) -> Reg {
        let ty = self.ty(reg);
        let lane = match ty.is_vector() {
            true => ty.lane(),
            false => Ty::scalar(ty.bits().next_power_of_two().max(32)),
        };
        let sized = Ty::vector(bits / lane.bits(), lane);
        let at = index * bits;
        let taken = self.view_of(Source::Bits { reg, at }, Ty::scalar(ty.bits().min(bits)));
        let padded = self.join(sized, &[taken]);
        self.materialize(padded)
    }

    /// Each shuffle adds one more source. All but `rest` are emitted registers.
    fn shuffle_in_turn(&mut self, mut origins: Origins, sources: &[Reg], rest: Reg) -> Reg {
        let count = origins.len() as u32;
        let bytes = Ty::vector(count, Ty::S8);
        let mut sum = sources[0];
        for turn in 1..sources.len().max(2) {
            let next = sources[turn.min(sources.len() - 1)];
            let pick = |origin: &Option<(Reg, u32)>| match *origin {
                Some((reg, at)) if reg == sum => at as i32,
                Some((reg, at)) if reg == next => (count + at) as i32,
                _ => -1,
            };
            let picks: Vec<i32> = origins.iter().map(pick).collect();
            // Seen through, a piece would be the bytes of its whole again.
            let [first, second] = [sum, next].map(|reg| match reg == rest {
                true => self.cast(reg, bytes),
                false => self.view_of(Source::Bits { reg, at: 0 }, bytes),
            });
            let args = [first.into(), second.into(), self.mask_operand(&picks)];
            sum = self.reg(bytes);
            self.dispatch(&Op::new(ShuffleVector, &[sum], &args));
            sum = self.materialize(sum);
            for (at, _) in (0..).zip(&picks).filter(|it| *it.1 >= 0) {
                origins[at as usize] = Some((sum, at));
            }
        }
        sum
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

    /// Where each lane extends as many bits: by the target's extension of narrower lanes, or else by shifts.
    fn extend_after_shuffle(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let bits = Some(ty.lane_bits()).filter(|&it| it <= 64 && ty.lane().is_scalar())?;
        let lanes = self.lanes_of_view(view, bits);
        let mut defined = lanes.iter().filter(|lane| !lane.shape.is_undefined(bits));
        let shape = &defined.next()?.shape;
        let (len, fill) = shape.as_extension(bits).filter(|it| it.0 < bits)?;
        let sources: Vec<Option<Place>> =
            lanes.iter().map(|it| it.sources.first().copied()).collect();
        let is_packed = self.source_stride(&sources) == Some(len);
        let is_reachable = |source: &Place| {
            source.at.is_multiple_of(8)
                && !self.workspace.values[source.reg].is_lane_mask
                && (is_packed || self.ty(source.reg).is_vector())
        };
        if defined.any(|lane| lane.shape != *shape) || !sources.iter().flatten().all(is_reachable) {
            return None;
        }
        let narrow = ty.with_lane_bits(len);
        let opcode = if fill == Fill::Sign { Sext } else { Zext };
        // Lanes of 64 bits may have no shift of their sign.
        if (is_packed || opcode == Sext && bits == 64) && self.can_emit(opcode, &[ty, narrow]) {
            let narrow = self.trunc(view, narrow);
            return Some(self.emit_real(opcode, ty, &[narrow]));
        }
        if fill != Fill::Sign || !self.can_emit(Ashr, &[ty, ty]) {
            return None;
        }
        // A shuffle takes whole bytes to the top of their lanes, and a shift does the rest.
        let spare = bits - len;
        let shuffled = if len.is_multiple_of(8) { spare } else { 0 };
        let mut draft = self.draft();
        for lane in 0..ty.lanes() {
            draft
                .push(Source::Undefined, shuffled)
                .copy(view, lane * bits, len);
            draft.push(Source::Undefined, spare - shuffled);
        }
        let raised = draft.finish(ty);
        let mut raised = self.materialize(raised);
        let amount = self.constant(ty, spare.into());
        if shuffled == 0 {
            raised = self.emit_real(Shl, ty, &[raised, amount]);
        }
        Some(self.emit_real(Ashr, ty, &[raised, amount]))
    }

    /// The register, and the byte of it, that holds all the defined bits of one byte of `view`.
    fn origin_of_byte(&mut self, view: Reg, index: u32) -> Option<(Reg, u32)> {
        let slices = self.slices_of_byte(view, index);
        let origin = |slice: &Slice| {
            let (Source::Bits { reg, at } | Source::Sign { reg, at }) = slice.source else {
                return None;
            };
            let ty = self.ty(reg);
            let lane_bytes = ty.lane_bits() / 8;
            let fits_register = match ty.is_vector() {
                true => ty.bits().is_multiple_of(FULL_BITS) && ty.bits().is_power_of_two(),
                false => ty.bits() <= 64,
            };
            match slice.source {
                _ if !fits_register || ty.is_vector() && !ty.lane().is_scalar() => None,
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

fn varies(slice: &Slice) -> bool {
    matches!(slice.source, Source::Bits { .. } | Source::Sign { .. })
}

/// The registers that occur, in order.
fn distinct(origins: &Origins) -> SmallVec<[Reg; 4]> {
    let mut sources = SmallVec::new();
    for &(reg, _) in origins.iter().flatten() {
        if !sources.contains(&reg) {
            sources.push(reg);
        }
    }
    sources
}
