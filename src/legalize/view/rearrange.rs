//! New views of old bits: casts, cuts, joins and extensions.

use super::{Fill, Regs, Slice, Source, ZERO};
use crate::legalize::Builder;
use crate::mir::{Operand, Reg, Ty};
use crate::rules::Preference;

impl Builder<'_> {
    /// `x`, with zeros in place of its undefined bits.
    pub(in crate::legalize) fn with_zeros_for_undefined(&mut self, x: Reg) -> Reg {
        let ty = self.ty(x);
        let slices = self.slices(x);
        let mut draft = self.draft();
        for slice in slices {
            draft.push(
                if slice.source == Source::Undefined {
                    ZERO
                } else {
                    slice.source
                },
                slice.len,
            );
        }
        draft.finish(ty)
    }

    /// What a `G_BITCAST` makes of `x`: the value that a store of it and a load of a `ty` would give.
    pub(in crate::legalize) fn bitcast(&mut self, x: Reg, ty: Ty) -> Reg {
        if !self.is_big_endian || self.ty(x).lanes() == ty.lanes() {
            return self.cast(x, ty);
        }
        // In big-endian order, lane 0 has the highest bits.
        let ordered = self.reversed_lanes(x);
        let recast = self.cast(ordered, ty);
        self.reversed_lanes(recast)
    }

    fn reversed_lanes(&mut self, x: Reg) -> Reg {
        let ty = self.ty(x);
        let mut draft = self.draft();
        for lane in (0..ty.lanes()).rev() {
            draft.copy(x, lane * ty.lane_bits(), ty.lane_bits());
        }
        draft.finish(ty)
    }

    /// The bits of `x` from `at` up, as a `ty`. Those past its end are undefined.
    pub fn bits(&mut self, x: Reg, at: u32, ty: Ty) -> Reg {
        if at == 0 && ty == self.ty(x) {
            return x;
        }
        let x = self.resolve(x);
        let is_float = self.workspace.values[x].is_float && ty.lane() == self.ty(x).lane();
        let part = match self.single_source(x, at, ty.bits()) {
            Some(Source::Bits { reg, at: 0 }) if self.ty(reg) == ty => return reg,
            Some(source) => self.view_of(source, ty),
            None => self.draft().copy(x, at, ty.bits()).finish(ty),
        };
        self.workspace.values[part].is_float |= is_float;
        part
    }

    /// The same bits as another type of the same size. Lane 0 has the lowest, whatever the byte order.
    pub fn cast(&mut self, x: Reg, ty: Ty) -> Reg {
        self.bits(x, 0, ty)
    }

    /// One lane of a vector.
    pub fn lane(&mut self, x: Reg, index: u32) -> Reg {
        let lane = self.ty(x).lane();
        self.bits(x, index * lane.bits(), lane)
    }

    /// The bits of `parts`, lowest first, as a `ty`. Any that are left over are dropped; any that lack are undefined.
    pub fn join(&mut self, ty: Ty, parts: &[Reg]) -> Reg {
        self.join_all(ty, parts.iter().copied())
    }

    pub(in crate::legalize) fn join_all(
        &mut self,
        ty: Ty,
        parts: impl Iterator<Item = Reg>,
    ) -> Reg {
        let mut draft = self.draft();
        let total = ty.bits();
        for part in parts {
            let len = draft.b.ty(part).bits().min(total - draft.len);
            draft.copy(part, 0, len);
        }
        let missing = ty.bits() - draft.len;
        draft.push(Source::Undefined, missing).finish(ty)
    }

    /// `x` cut into values of type `part`, lowest first. The last is filled up.
    pub(in crate::legalize) fn parts(&mut self, x: Reg, part: Ty, fill: Fill) -> Regs {
        let total = self.ty(x).bits();
        let size = part.bits();
        let starts = (0..total).step_by(size as usize);
        starts
            .map(|at| {
                self.draft()
                    .resized(x, at, size.min(total - at), size, fill)
                    .finish(part)
            })
            .collect()
    }

    /// `x` cut into values of type `part`, lowest first. The last is filled up.
    pub fn split(&mut self, x: Reg, part: Ty, fill: Fill) -> Vec<Reg> {
        self.parts(x, part, fill).into_vec()
    }

    /// Each lane of `x`, cut or filled to the lane of `ty`, which has as many.
    pub(crate) fn resize(&mut self, x: Reg, ty: Ty, fill: Fill) -> Reg {
        let from = self.ty(x);
        if from == ty {
            return x;
        }
        if from.is_scalar() && ty.is_scalar() && ty.lane_bits() < from.lane_bits() {
            return self.bits(x, 0, ty);
        }
        let repeats_sign = self.subtarget.prefers(Preference::SignedConstants)
            && fill == Fill::Any
            && self.constant_value(x).is_some();
        let fill = if repeats_sign { Fill::Sign } else { fill };
        if from.is_scalar()
            && ty.is_scalar()
            && let Some(extended) = self.extend_one_slice(x, ty, fill)
        {
            return extended;
        }
        let mut draft = self.draft();
        for lane in 0..ty.lanes() {
            draft.resized(
                x,
                lane * from.lane_bits(),
                from.lane_bits(),
                ty.lane_bits(),
                fill,
            );
        }
        draft.finish(ty)
    }

    /// What a draft would make of the commonest extensions: those of a constant, and of bits that lie together.
    #[inline]
    fn extend_one_slice(&mut self, x: Reg, ty: Ty, fill: Fill) -> Option<Reg> {
        let x = self.resolve(x);
        let len = self.ty(x).bits();
        let low = self.single_source(x, 0, len)?;
        let high = match (low, fill) {
            (Source::Bits { .. } | Source::Constant(_), Fill::Any) => Source::Undefined,
            (Source::Bits { .. }, Fill::Zero) => ZERO,
            (Source::Bits { reg, at }, Fill::Sign) => Source::Sign {
                reg,
                at: at + len - 1,
            },
            (Source::Constant(_), Fill::Zero) => return Some(self.view_of(low, ty)),
            (Source::Constant(value), Fill::Sign) if ty.bits() <= u64::BITS => {
                return Some(self.constant(ty, Operand::int(len, value as i64).imm()?));
            }
            _ => return None,
        };
        let first = self.workspace.slices.len();
        let slices = [
            Slice::new(0, len, low),
            Slice::new(len, ty.bits() - len, high),
        ];
        self.workspace.slices.extend(slices);
        Some(self.add_view(first, ty))
    }

    /// From each lane of `x`, the `width` bits from `at` up, cut or filled to the lane of `ty`.
    pub(crate) fn field(&mut self, x: Reg, at: u32, width: u32, ty: Ty, fill: Fill) -> Reg {
        let stride = self.ty(x).lane_bits();
        let mut draft = self.draft();
        for lane in 0..ty.lanes() {
            draft.resized(x, lane * stride + at, width, ty.lane_bits(), fill);
        }
        draft.finish(ty)
    }

    /// Each lane of `x` at the top of a lane of `ty`, with zeros below.
    pub(in crate::legalize) fn top_aligned(&mut self, x: Reg, ty: Ty) -> Reg {
        let bits = self.ty(x).lane_bits();
        let mut draft = self.draft();
        for lane in 0..ty.lanes() {
            draft
                .push(ZERO, ty.lane_bits() - bits)
                .copy(x, lane * bits, bits);
        }
        draft.finish(ty)
    }

    /// Truncates or extends; the new bits are undefined.
    pub fn anyext(&mut self, x: Reg, ty: Ty) -> Reg {
        self.resize(x, ty, Fill::Any)
    }

    /// Truncates or zero-extends.
    pub fn zext(&mut self, x: Reg, ty: Ty) -> Reg {
        self.resize(x, ty, Fill::Zero)
    }

    /// Truncates or sign-extends.
    pub fn sext(&mut self, x: Reg, ty: Ty) -> Reg {
        self.resize(x, ty, Fill::Sign)
    }

    /// The low bits of each lane.
    pub fn trunc(&mut self, x: Reg, ty: Ty) -> Reg {
        self.resize(x, ty, Fill::Any)
    }

    /// `x` in every lane of `ty`.
    pub(crate) fn splat(&mut self, x: Reg, ty: Ty) -> Reg {
        let mut draft = self.draft();
        for _ in 0..ty.lanes() {
            draft.copy(x, 0, ty.lane_bits());
        }
        draft.finish(ty)
    }
}
