//! Working on narrow lanes where they lie, several to a word.

use crate::legalize::vector::lanes;
use crate::legalize::view::{Regs, Source};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Reg, Slot, Ty};

impl Builder<'_> {
    /// The distance in bits at which the lanes of all of `vectors` already follow each other in their registers.
    pub(super) fn lane_stride(&mut self, vectors: &[Reg]) -> Option<u32> {
        let ty = self.ty(vectors[0]);
        let word = self.subtarget().word().bits();
        let strides = [ty.lane_bits(), 8, 16]
            .into_iter()
            .filter(|&stride| stride >= ty.lane_bits());
        strides.into_iter().find(|&stride| {
            vectors.iter().all(|&vector| {
                let spread = self.anyext(vector, ty.with_lane_bits(stride));
                let mut runs: Vec<_> = self
                    .slices(spread)
                    .iter()
                    .filter_map(|slice| match slice.source {
                        Source::Bits { reg, at } => Some((reg, at.wrapping_sub(slice.start))),
                        Source::Sign { reg, .. } => Some((reg, slice.start)),
                        _ => None,
                    })
                    .collect();
                runs.dedup();
                runs.len() as u32 <= (stride * ty.lanes()).div_ceil(word).min(ty.lanes() - 1)
            })
        })
    }

    /// Whether the lanes of `vector` are packed, and one instruction shifts all those of a word.
    pub(in crate::legalize) fn shifts_where_it_lies(&mut self, vector: Reg) -> bool {
        let ty = self.ty(vector);
        let word = self.subtarget().word().bits();
        if !ty.is_vector() || 2 * ty.lane_bits() > word {
            return false;
        }
        let packed = ty.with_lanes(word / ty.lane_bits());
        self.is_legal(Ashr, &[packed, packed])
            && self.lane_stride(&[vector]) == Some(ty.lane_bits())
    }
}

/// Does the operation on whole words if the lanes are packed already, and lane by lane if they are not.
pub(super) fn packed_or_by_lanes(b: &mut Builder, op: &Op) {
    let ty = b.ty(op.def(0));
    let word = b.subtarget().word().bits();
    let vectors: Regs = op
        .arg_regs()
        .skip(usize::from(op.opcode == Select))
        .collect();
    let is_sum = matches!(op.opcode, Add | Sub);
    let chooses_lanes = op.opcode == Select && b.ty(op.arg(0)).is_vector();
    let stride = b
        .lane_stride(&vectors)
        .filter(|_| ty.is_vector() && !chooses_lanes);
    // An undefined lane would make a sum's carries undefined.
    let is_defined = |b: &mut Builder, reg: Reg| {
        b.slices(reg)
            .iter()
            .all(|slice| slice.source != Source::Undefined)
    };
    let pays = |stride: &u32| {
        !is_sum || (word.is_multiple_of(*stride) && ty.lanes().min(word / stride) > 2)
    };
    let Some(stride) = stride
        .filter(pays)
        .filter(|_| !is_sum || vectors.iter().all(|&reg| is_defined(b, reg)))
    else {
        if !ty.is_vector() || !lanes::fewer(b, op, 1) {
            b.refuse("this lowering is for vectors");
        }
        return;
    };
    let spread = ty.with_lane_bits(stride);
    let chunk = if is_sum { word } else { spread.bits() };
    let one_chunk = |at: u32| {
        let part = Ty::scalar(chunk.min(spread.bits() - at));
        let cut = |b: &mut Builder, slot, arg| {
            if slot != Some(Slot::Reg(0)) {
                return arg;
            }
            let arg = b.anyext(arg, spread);
            b.bits(arg, at, part)
        };
        let packed = b.remake(op, |_, _, _| part, cut);
        if is_sum {
            return packed_sum(b, &packed, ty.lane_bits(), stride);
        }
        b.emit(&packed.clone().with_flags(Flags::NONE));
        packed.def(0)
    };
    let chunks: Regs = (0..spread.bits())
        .step_by(chunk as usize)
        .map(one_chunk)
        .collect();
    let result = b.join(spread, &chunks);
    let result = b.trunc(result, ty);
    b.finish(op, result);
}

/// A guard bit at the top of each lane's place stops its carry. If that bit is the lane's own, it is added afterwards.
fn packed_sum(b: &mut Builder, op: &Op, bits: u32, stride: u32) -> Reg {
    let word = b.subtarget().word();
    let [x, y] = op.regs().map(|reg| {
        let reg = b.anyext(reg, word);
        b.materialize(reg)
    });
    let low = b.bit_run(
        Ty::vector(word.bits() / stride, Ty::scalar(stride)),
        0..bits.min(stride - 1),
    );
    let low = b.cast(low, word);
    let guards = b.not(low);
    let first = if op.opcode == Add {
        b.and(x, low)
    } else {
        b.or(x, guards)
    };
    let second = b.and(y, low);
    let mut sum = b.binary(op.opcode, first, second);
    if bits == stride {
        let differing = b.xor(x, y);
        let tops = if op.opcode == Add {
            differing
        } else {
            b.not(differing)
        };
        let tops = b.and(tops, guards);
        sum = b.xor(sum, tops);
    }
    b.trunc(sum, b.ty(op.def(0)))
}
