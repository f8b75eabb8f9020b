//! Putting a vector together where it fills a register of 64 or 128 bits, and `G_SHUFFLE_VECTOR` is legal.
//!
//! Lanes of one shape are made together: their sources are brought into the right lanes by extensions, truncations or
//! shuffles, and then shifted and masked as a vector. Each step materializes a simpler view: one with fewer defined
//! lanes, with no fill, or with lanes that are nearer in size to those of its sources.

use super::lane_shapes::{Field, Lane, Place, Shape, common};
use crate::legalize::Builder;
use crate::legalize::view::{Fill, Regs, Slice, Source, low_mask};
use crate::mir::Opcode::{self, *};
use crate::mir::{Reg, Ty};

/// The sizes of a vector register, and of its lower half.
pub(super) const FULL_BITS: u32 = 128;
pub(super) const HALF_BITS: u32 = 64;
/// More lanes than this are blended in by a shuffle, and not inserted one by one.
const MAX_INSERTIONS: usize = 2;
/// How many steps of logic are followed back to find that a value is a mask.
const MAX_MASK_DEPTH: u32 = 4;

impl Builder<'_> {
    /// Whether `ty` fills a register whose lanes the target shuffles.
    pub(in crate::legalize) fn is_vector_register(&mut self, ty: Ty) -> bool {
        ty.is_vector()
            && matches!(ty.bits(), HALF_BITS | FULL_BITS)
            && ty.lane_bits() >= 8
            && self.is_legal(ShuffleVector, &[ty, ty])
    }

    /// `None` where the target has no such register for the view's type.
    pub(super) fn assemble_in_register(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let integers = ty.with_lane_bits(ty.lane_bits());
        if !self.is_vector_register(integers) {
            // Half of the smaller register is a scalar that holds the lanes.
            let is_short =
                self.is_vector_register(ty.with_lanes(2 * ty.lanes())) && ty.bits() < HALF_BITS;
            return is_short.then(|| self.convert(Bitcast, view, ty.as_scalar()))?;
        }
        if ty != integers {
            return self.convert(Inttoptr, view, integers);
        }
        let lanes = self.lanes_of_view(view, ty.lane_bits());
        if lanes.iter().all(|lane| lane.sources.is_empty()) {
            return Some(self.constant_vector(ty, &lanes));
        }
        if let Some(whole) = self.concatenate_halves(view) {
            return Some(whole);
        }
        if let Some(part) = self.coarser_part(view, &lanes) {
            return self.convert(
                Bitcast,
                view,
                Ty::vector(ty.bits() / part, Ty::scalar(part)),
            );
        }
        if self.is_in_whole_bytes(view) && lanes.iter().any(|lane| lane.sources.len() > 1) {
            let finer = Ty::vector(2 * ty.lanes(), Ty::scalar(ty.lane_bits() / 2));
            return self.convert(Bitcast, view, finer);
        }
        self.assemble_by_shape(view, &lanes)
            .or_else(|| self.gather(BuildVector, view, ty, ty.lane()))
    }

    /// A scalar that extends one lane of a vector register: the lane, and one extension.
    pub(super) fn extended_lane(&mut self, view: Reg, slices: &[Slice]) -> Option<Reg> {
        let ty = self.ty(view);
        let Source::Bits { reg, at } = slices.first()?.source else {
            return None;
        };
        let vector = self.ty(reg);
        if ty.bits() > HALF_BITS || !self.is_vector_register(vector) {
            return None;
        }
        let lane = self.lanes_of_view(view, ty.bits()).pop()?;
        let (len, fill) = lane.shape.as_extension(ty.bits())?;
        let size = vector.lane_bits();
        let is_low_part = len == size || len < size && fill == Fill::Any;
        if !is_low_part || size >= ty.bits() || !at.is_multiple_of(size) {
            return None;
        }
        let lane = self.part_of(reg, at, vector.lane())?;
        self.try_artifact(extension_for(fill), ty, &[lane])
    }

    /// A scalar whose bytes are scattered over vector registers is packed there, and then moved out once.
    pub(super) fn packed_lanes(&mut self, view: Reg, slices: &[Slice]) -> Option<Reg> {
        const LEAST_PIECES: usize = 4;
        let ty = self.ty(view);
        if slices.len() < LEAST_PIECES || !matches!(ty, Ty::S32 | Ty::S64) {
            return None;
        }
        let lane_bits = slices[0].len;
        let packed = Ty::vector(HALF_BITS / lane_bits, Ty::scalar(lane_bits));
        for slice in slices {
            let Source::Bits { reg, at } = slice.source else {
                return None;
            };
            let is_lane = slice.len == lane_bits && at.is_multiple_of(lane_bits);
            if !is_lane || !self.is_vector_register(self.ty(reg)) {
                return None;
            }
        }
        if !self.is_vector_register(packed) {
            return None;
        }
        let padded = self.join(packed, &[view]);
        let padded = self.materialize(padded);
        // Seen through, the packed register would be the scattered bytes again.
        let low_part = self.view_of(Source::Bits { reg: padded, at: 0 }, ty);
        Some(self.materialize(low_part))
    }

    /// Undefined bits are chosen so that the vector is likely to be a splat, or all ones.
    fn constant_vector(&mut self, ty: Ty, lanes: &[Lane]) -> Reg {
        let bits = ty.lane_bits();
        let value_of = |lane: &Lane| match lane.shape.ones | lane.shape.undefined {
            _ if lane.shape.is_undefined(bits) => None,
            all if all == low_mask(bits) => Some(all),
            _ => Some(lane.shape.ones),
        };
        let padding = lanes.iter().find_map(value_of).unwrap_or(0);
        let mut constants = Regs::new();
        for lane in lanes {
            let value = value_of(lane).unwrap_or(padding);
            constants.push(self.constant(ty.lane(), value as i64));
        }
        self.emit_real(BuildVector, ty, &constants)
    }

    /// Where each half is undefined or constant, or is all of a smaller vector register.
    fn concatenate_halves(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        if ty.bits() != FULL_BITS {
            return None;
        }
        for half in self.lanes_of_view(view, HALF_BITS) {
            let is_vector_half = self
                .origin_of_part(&half, HALF_BITS)
                .map(|origin| self.ty(origin.reg))
                .is_some_and(|source| source.is_vector() && source.bits() == HALF_BITS);
            if !is_vector_half && !half.sources.is_empty() {
                return None;
            }
        }
        match ty.lanes() {
            2 => self.convert(Bitcast, view, Ty::vector(4, Ty::S32)),
            lanes => self.gather(ConcatVectors, view, ty, ty.with_lanes(lanes / 2)),
        }
    }

    /// The start of the aligned `bits` of a register that hold all the defined bits of `part`, each in its place.
    pub(super) fn origin_of_part(&self, part: &Lane, bits: u32) -> Option<Place> {
        let mut copied = 0;
        let mut origin = None;
        for (field, source) in part.shape.fields.iter().zip(&part.sources) {
            let own = Place {
                reg: source.reg,
                at: source.at.checked_sub(field.start)?,
            };
            if field.sign_len > 0 || *origin.get_or_insert(own) != own {
                return None;
            }
            copied |= field.places();
        }
        let is_plain = copied | part.shape.undefined == low_mask(bits);
        origin.filter(|origin| is_plain && origin.at.is_multiple_of(bits))
    }

    /// A size above the lane's in which the view is a row of scalars, which bring several lanes each.
    fn coarser_part(&mut self, view: Reg, lanes: &[Lane]) -> Option<u32> {
        let lane_bits = self.ty(view).lane_bits();
        let mut fewest = lanes
            .iter()
            .filter(|lane| !lane.shape.is_undefined(lane_bits))
            .count();
        let mut best = None;
        for size in [16, 32, 64].into_iter().filter(|&size| size > lane_bits) {
            let parts = self.lanes_of_view(view, size);
            let defined = || parts.iter().filter(|part| !part.shape.is_undefined(size));
            let is_scalar = |part: &Lane| match part.sources[..] {
                [] => true,
                [only] => !self.ty(only.reg).is_vector(),
                _ => false,
            };
            if defined().all(is_scalar) && defined().count() < fewest {
                fewest = defined().count();
                best = Some(size);
            }
        }
        best
    }

    fn is_in_whole_bytes(&mut self, view: Reg) -> bool {
        self.slices(view).iter().all(|slice| match slice.source {
            Source::Bits { at, .. } => slice.start.is_multiple_of(8) && at.is_multiple_of(8),
            Source::Undefined => slice.start.is_multiple_of(8),
            _ => false,
        })
    }

    /// `None` if most lanes must come from scalars.
    fn assemble_by_shape(&mut self, view: Reg, lanes: &[Lane]) -> Option<Reg> {
        let ty = self.ty(view);
        let mut from_vectors = Vec::new();
        for lane in lanes {
            let mut sources = lane.sources.iter();
            let is_reachable = sources.all(|&source| self.serves_as_vector(source, lanes));
            from_vectors.push(is_reachable && !lane.sources.is_empty());
        }
        let shape = &lanes[from_vectors.iter().position(|&it| it)?].shape;
        let is_alike = |index: usize| from_vectors[index] && lanes[index].shape == *shape;
        let is_stray =
            |index: usize| !is_alike(index) && !lanes[index].shape.is_undefined(ty.lane_bits());
        let alike: Vec<usize> = (0..lanes.len()).filter(|&it| is_alike(it)).collect();
        let strays: Vec<usize> = (0..lanes.len()).filter(|&it| is_stray(it)).collect();
        if strays.is_empty() {
            return self.assemble_alike(view, shape, lanes);
        }
        if alike.len() == 1 && strays.len() > 1 {
            return None;
        }
        let base = self.only_lanes(view, &alike);
        Some(self.add_strays(base, view, &strays))
    }

    /// A scalar is moved to a vector register if it brings several different lanes.
    fn serves_as_vector(&mut self, source: Place, lanes: &[Lane]) -> bool {
        let ty = self.ty(source.reg);
        if ty.is_vector() {
            return self.is_vector_register(ty.with_lane_bits(ty.lane_bits()));
        }
        let mut first_sources = lanes.iter().filter_map(|lane| lane.sources.first());
        ty.is_scalar()
            && matches!(ty.bits(), 32 | HALF_BITS | FULL_BITS)
            && lanes.len() > 2
            && first_sources.any(|other| other.reg == source.reg && other.at != source.at)
    }

    /// `view`, undefined but for the lanes of these indices.
    fn only_lanes(&mut self, view: Reg, kept: &[usize]) -> Reg {
        let ty = self.ty(view);
        let bits = ty.lane_bits();
        let mut draft = self.draft();
        for index in 0..ty.lanes() {
            if kept.contains(&(index as usize)) {
                draft.copy(view, index * bits, bits);
            } else {
                draft.push(Source::Undefined, bits);
            }
        }
        draft.finish(ty)
    }

    /// `base`, with the lanes of `view` that have the indices `strays`.
    fn add_strays(&mut self, base: Reg, view: Reg, strays: &[usize]) -> Reg {
        let ty = self.ty(view);
        if strays.len() > MAX_INSERTIONS {
            let others = self.only_lanes(view, strays);
            let mut picks: Vec<i32> = (0..ty.lanes() as i32).collect();
            for &index in strays {
                picks[index] += ty.lanes() as i32;
            }
            return self.shuffle_real(base, others, &picks);
        }
        let mut sum = base;
        for &index in strays {
            let lane = self.lane(view, index as u32);
            let index = self.constant(self.subtarget.word(), index as i64);
            sum = self.emit_real(InsertVectorElt, ty, &[sum, lane, index]);
        }
        sum
    }

    /// Every defined lane has `shape`.
    fn assemble_alike(&mut self, view: Reg, shape: &Shape, lanes: &[Lane]) -> Option<Reg> {
        let ty = self.ty(view);
        let sources_of = |field: usize| -> Vec<Option<Place>> {
            let source = |lane: &Lane| lane.sources.get(field).copied();
            lanes.iter().map(source).collect()
        };
        if let Some((len, fill)) = shape.as_extension(ty.lane_bits()) {
            let sources = sources_of(0);
            let moved = self.move_lanes(view, len, fill, &sources);
            // Lanes that need no shift and no mask would only come back here.
            let is_plain =
                fill == Fill::Any && offset_in_lane(&sources, len, ty.lane_bits()) == Some(0);
            if moved.is_some() || is_plain {
                return moved;
            }
        }
        let mut sum = None;
        for (index, &field) in shape.fields.iter().enumerate() {
            let free = shape.undefined | shape.ones;
            let placed = self.place_field(ty, field, free, &sources_of(index))?;
            sum = Some(sum.map_or(placed, |sum| self.emit_real(Or, ty, &[sum, placed])));
        }
        match shape.ones {
            0 => sum,
            ones => Some(self.with_constant(Or, sum?, ones)),
        }
    }

    /// For lanes that extend `len` bits of their sources. `None` where a shift or a mask should come last.
    fn move_lanes(
        &mut self,
        view: Reg,
        len: u32,
        fill: Fill,
        sources: &[Option<Place>],
    ) -> Option<Reg> {
        let ty = self.ty(view);
        let bits = ty.lane_bits();
        if len == 1
            && fill != Fill::Zero
            && let Some(mask) = self.resize_masks(ty, sources)
        {
            return Some(mask);
        }
        let offset = offset_in_lane(sources, len, bits);
        let is_plain = fill == Fill::Any && offset == Some(0);
        match self.source_stride(sources) {
            Some(stride) if stride < bits && len <= bits / 2 => {
                let first = sources.iter().flatten().next()?;
                self.extend_lanes(view, fill, first.at / stride)
            }
            Some(stride) if stride > bits && (is_plain || offset != Some(0)) => {
                self.truncate_lanes(view)
            }
            _ if is_plain => self.shuffle_bytes(view),
            _ => None,
        }
    }

    /// Where every source is a lane of a mask, all of that lane stands for its one bit.
    fn resize_masks(&mut self, ty: Ty, sources: &[Option<Place>]) -> Option<Reg> {
        let are_masks = sources
            .iter()
            .flatten()
            .all(|source| self.is_lane_mask(source.reg, MAX_MASK_DEPTH));
        let size = common(sources, |source| self.ty(source.reg).lane_bits());
        let size = size.filter(|_| are_masks)?;
        let mut draft = self.draft();
        for source in sources {
            match source {
                Some(Place { reg, at }) => {
                    draft.resized(*reg, at - at % size, size, ty.lane_bits(), Fill::Sign)
                }
                None => draft.push(Source::Undefined, ty.lane_bits()),
            };
        }
        let resized = draft.finish(ty);
        Some(self.assume_lane_mask(resized))
    }

    fn is_lane_mask(&self, reg: Reg, depth: u32) -> bool {
        let value = &self.workspace.values[reg];
        let Some(def) = value.def.expand().filter(|_| !value.is_lane_mask) else {
            return value.is_lane_mask;
        };
        let all_ones = low_mask(self.ty(reg).lane_bits());
        let mut args = self.function.args(def).iter().filter_map(|arg| arg.reg());
        match self.function.insts[def].opcode {
            And | Or | Xor if depth > 0 => args.all(|arg| self.is_lane_mask(arg, depth - 1)),
            BuildVector => args.all(|arg| self.constant_value(arg) == Some(all_ones)),
            _ => false,
        }
    }

    /// An extension doubles the lanes of a half register. `first_lane` is the index in its source of the first.
    fn extend_lanes(&mut self, view: Reg, fill: Fill, first_lane: u32) -> Option<Reg> {
        let ty = self.ty(view);
        if ty.bits() == HALF_BITS {
            // Both halves of one source then come of the same extension.
            let is_upper = first_lane / ty.lanes() % 2 == 1;
            let nothing = self.undefined(ty);
            let halves = if is_upper {
                [nothing, view]
            } else {
                [view, nothing]
            };
            let padded = self.join(ty.with_lanes(2 * ty.lanes()), &halves);
            let padded = self.materialize(padded);
            return self.part_of(padded, u32::from(is_upper) * HALF_BITS, ty);
        }
        let narrow = self.trunc(view, ty.with_lane_bits(ty.lane_bits() / 2));
        self.try_artifact(extension_for(fill), ty, &[narrow])
    }

    /// A truncation halves the lanes of a full register.
    fn truncate_lanes(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        match ty.bits() {
            HALF_BITS => self.convert(Trunc, view, ty.with_lane_bits(2 * ty.lane_bits())),
            _ => self.gather(ConcatVectors, view, ty, ty.with_lanes(ty.lanes() / 2)),
        }
    }

    /// The field in its place in each lane, with zeros elsewhere except in the bits that are `free`.
    fn place_field(
        &mut self,
        ty: Ty,
        field: Field,
        free: u64,
        sources: &[Option<Place>],
    ) -> Option<Reg> {
        let bits = ty.lane_bits();
        let mut offset = offset_in_lane(sources, field.len, bits)?;
        let held = offset + field.len;
        // Lanes that must be extended anyway get their sign that way.
        let is_extended = self.source_stride(sources) == Some(held) && held < bits && offset == 0;
        let fill = if is_extended && field.sign_len > 0 {
            Fill::Sign
        } else {
            Fill::Any
        };
        let mut draft = self.draft();
        for source in sources {
            match source {
                Some(source) => draft.resized(source.reg, source.at - offset, held, bits, fill),
                None => draft.push(Source::Undefined, bits),
            };
        }
        let mut value = draft.finish(ty);
        if field.sign_len > 0 && !is_extended {
            let at_top = self.shift_lanes(Shl, value, bits - held);
            value = self.shift_lanes(Ashr, at_top, bits - field.len);
            offset = 0;
        }
        let distance = field.start.abs_diff(offset);
        let (opcode, reached) = if field.start >= offset {
            (Shl, low_mask(bits) << distance)
        } else {
            (Lshr, low_mask(bits) >> distance)
        };
        let moved = self.shift_lanes(opcode, value, distance);
        let must_be_zero = low_mask(bits) & !field.places() & !free;
        Some(match reached & must_be_zero {
            0 => moved,
            _ => self.with_constant(And, moved, field.places()),
        })
    }

    fn shift_lanes(&mut self, opcode: Opcode, vector: Reg, amount: u32) -> Reg {
        match amount {
            0 => self.materialize(vector),
            _ => self.with_constant(opcode, vector, amount.into()),
        }
    }
}

fn extension_for(fill: Fill) -> Opcode {
    match fill {
        Fill::Any => Anyext,
        Fill::Zero => Zext,
        Fill::Sign => Sext,
    }
}

/// Where fields of `len` bits come to lie in lanes of `bits`, if whole lanes are moved, or else if whole bytes are.
fn offset_in_lane(sources: &[Option<Place>], len: u32, bits: u32) -> Option<u32> {
    [bits, 8]
        .into_iter()
        .filter_map(|unit| common(sources, |source| source.at % unit))
        .find(|offset| offset + len <= bits)
}
