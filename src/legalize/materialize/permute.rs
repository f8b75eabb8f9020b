//! Moving the bytes of vector registers by legal `G_SHUFFLE_VECTOR`s, in the widest lanes that will do.

use super::lane_shapes::Place;
use super::registers::{FULL_BITS, HALF_BITS};
use crate::legalize::Builder;
use crate::mir::Opcode::ShuffleVector;
use crate::mir::{Reg, Ty};

/// A shuffle's mask has this for a lane that is undefined.
const NO_LANE: i32 = -1;

impl Builder<'_> {
    /// `None` unless the defined bits of each byte of `view` are a byte of a register.
    pub(super) fn shuffle_bytes(&mut self, view: Reg) -> Option<Reg> {
        let ty = self.ty(view);
        let mut units = [64, 32, 16, 8].into_iter().filter(|&unit| unit < ty.bits());
        let (unit, origins) = units.find_map(|unit| Some((unit, self.origins(view, unit)?)))?;
        // Two halves are shuffled as they are; more of them, within their full registers.
        let halves = sources_of(&origins, HALF_BITS);
        let size = match ty.bits() == HALF_BITS && halves.len() <= 2 {
            true => HALF_BITS,
            false => FULL_BITS,
        };
        let working = Ty::vector(size / unit, Ty::scalar(unit));
        let lanes = working.lanes() as i32;

        // Lane `i` of the result is lane `picks[i]` of `sum`. Each turn takes in one more source.
        let mut picks = vec![NO_LANE; lanes as usize];
        let mut sum = None;
        for source in sources_of(&origins, size) {
            let next = self.source_register(source, working)?;
            let first_lane = if sum.is_some() { lanes } else { 0 };
            for (pick, origin) in picks.iter_mut().zip(&origins) {
                if let Some(origin) = origin.filter(|&origin| start_of(origin, size) == source) {
                    *pick = first_lane + (origin.at % size / unit) as i32;
                }
            }
            let Some(earlier) = sum.replace(next) else {
                continue;
            };
            sum = Some(self.shuffle_real(earlier, next, &picks));
            for (index, pick) in (0..).zip(&mut picks).filter(|(_, pick)| **pick != NO_LANE) {
                *pick = index;
            }
        }
        let mut sum = sum?;
        if (0..)
            .zip(&picks)
            .any(|(index, &pick)| pick != NO_LANE && pick != index)
        {
            let nothing = self.undefined(working);
            sum = self.shuffle_real(sum, nothing, &picks);
        }
        let sum = self.materialize(sum);
        let recast = self.part_of(sum, 0, ty.with_lanes(size / ty.lane_bits()))?;
        self.part_of(recast, 0, ty)
    }

    /// The bits from `start` up as a `ty`, with padding if its register is smaller.
    fn source_register(&mut self, start: Place, ty: Ty) -> Option<Reg> {
        let size = self.ty(start.reg).bits();
        if size < ty.bits() {
            return Some(self.bits(start.reg, 0, ty));
        }
        let recast = self.part_of(start.reg, 0, ty.with_lanes(size / ty.lane_bits()))?;
        self.part_of(recast, start.at, ty)
    }

    /// Where each `unit` bits of `view` come from, with `None` for those that are undefined.
    fn origins(&mut self, view: Reg, unit: u32) -> Option<Vec<Option<Place>>> {
        let parts = self.lanes_of_view(view, unit);
        let origins = parts
            .iter()
            .map(|part| match part.shape.is_undefined(unit) {
                true => Some(None),
                false => self.origin_of_part(part, unit).map(Some),
            });
        origins.collect()
    }

    /// Emits one shuffle of two vectors of the result's type.
    pub(super) fn shuffle_real(&mut self, first: Reg, second: Reg, picks: &[i32]) -> Reg {
        let args = [first.into(), second.into(), self.mask_operand(picks)];
        self.emit_real(ShuffleVector, self.ty(first), &args)
    }
}

/// The start of the aligned `size` bits that hold `place`.
fn start_of(place: Place, size: u32) -> Place {
    Place {
        at: place.at - place.at % size,
        ..place
    }
}

/// The different pieces of `size` bits that `origins` lie in, in order of first use.
fn sources_of(origins: &[Option<Place>], size: u32) -> Vec<Place> {
    let mut sources = Vec::new();
    for &origin in origins.iter().flatten() {
        let source = start_of(origin, size);
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}
