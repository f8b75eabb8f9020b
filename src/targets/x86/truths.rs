//! Truth values. Those of a vector are views of a mask, whose lanes are as wide as what was compared.

use super::emit::{WIDE_BITS, opaque, recast, sse, supports, to_general};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::{Opcode, Predicate, Reg, Ty};

/// `G_ASSERT_ZEXT`. It has a copy of its own, as the fact need not hold where its operand has other uses.
pub(super) fn note_zeros(b: &mut Builder, op: &Op) -> Reg {
    let copy = b.copy_out(op.arg(0), b.ty(op.def(0)));
    b.assume_active_bits(copy, op.imm(1) as u32);
    copy
}

/// The type of the masks in which `truths` best lie, one register at a time.
fn mask_type(b: &mut Builder, truths: Reg, widest: u32) -> Ty {
    let count = b.ty(truths).lanes();
    let bits = b
        .source_lane_bits(truths)
        .unwrap_or(8)
        .max(128 / count)
        .clamp(8, 64);
    Ty::vector(count.min(widest / bits), Ty::scalar(bits))
}

fn masks(b: &mut Builder, truths: Reg, ty: Ty) -> Vec<Reg> {
    let pieces = b.split(truths, ty.with_lane(Ty::S1), Fill::Any);
    pieces.into_iter().map(|piece| b.sext(piece, ty)).collect()
}

/// On a power of two of lanes.
pub(super) fn logic_on_masks(b: &mut Builder, op: &Op) -> Reg {
    let is_wide = b.is_legal(op.opcode, &[Ty::vector(4, Ty::S64)]);
    let [x, y] = op.regs();
    let telling = if b.source_lane_bits(x).is_some() {
        x
    } else {
        y
    };
    let ty = mask_type(b, telling, if is_wide { WIDE_BITS } else { 128 });
    let mut pieces = Vec::new();
    for (x, y) in masks(b, x, ty).into_iter().zip(masks(b, y, ty)) {
        let mask = b.binary(op.opcode, x, y);
        pieces.push(b.lane_truths(mask, ty.with_lane(Ty::S1)));
    }
    b.join(b.ty(op.def(0)), &pieces)
}

/// A `G_BITCAST` of a power of two of them to an integer. One instruction gathers the top bit of each lane.
pub(super) fn gather_truths(b: &mut Builder, op: &Op) -> Reg {
    let has_floats = b.source_lane_bits(op.arg(0)).is_some_and(|it| it >= 32);
    let is_wide = supports(b, if has_floats { "avx" } else { "avx2" });
    let ty = mask_type(b, op.arg(0), if is_wide { WIDE_BITS } else { 128 });
    let mut masks = masks(b, op.arg(0), ty);
    let mut count = ty.lanes();
    // A pack keeps the sign of each lane. One of 256 bits would mix the halves.
    while masks.len() > 1 && ty.bits() == 128 && b.ty(masks[0]).lane_bits() > 8 {
        masks = masks.chunks(2).map(|it| pack(b, it[0], it[1])).collect();
        count *= 2;
    }
    let mut pieces = Vec::new();
    for mut mask in masks {
        let ty = b.ty(mask);
        if ty.lane_bits() == 16 {
            let halves = b.split(mask, ty.with_lanes(8), Fill::Any);
            mask = pack(b, halves[0], halves[halves.len() - 1]);
        }
        let word = top_bits(b, mask);
        pieces.push(b.trunc(word, Ty::scalar(count)));
    }
    b.join(b.ty(op.def(0)), &pieces)
}

/// The lanes of two masks of 128 bits, at half their size. As the halves of a lane are equal, a pack of words does for
/// lanes of 64 bits too.
fn pack(b: &mut Builder, low: Reg, high: Reg) -> Reg {
    let ty = b.ty(low);
    let name = match ty.lane_bits() {
        16 => "PACKSSWBrr",
        _ => "PACKSSDWrr",
    };
    let packed = Ty::vector(2 * ty.lanes(), Ty::scalar(ty.lane_bits() / 2));
    sse(b, name, packed, &[low.into(), high.into()])
}

/// A `G_SEXT` or `G_ZEXT` of a power of two of them, which are the bits of a scalar. Each lane gets the part of that
/// which has its bit, and tests it.
pub(super) fn spread_truths(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.ty(op.def(0));
    let size = ty.lane_bits();
    let run = Ty::scalar(ty.lanes().min(64));
    let mut parts = Vec::new();
    let mut own_bits = Vec::new();
    for first in (0..ty.lanes()).step_by(64) {
        let bits = b.bits(op.arg(0), first, run);
        let word = b.anyext(bits, Ty::scalar(run.bits().max(32)));
        let register = opaque(b, Opcode::Anyext, Ty::scalar(128), word);
        let register = recast(b, register, ty.with_lanes(128 / size));
        for place in 0..run.bits() {
            parts.push(b.lane(register, place / size));
            own_bits.push(b.constant(ty.lane(), 1 << (place % size)));
        }
    }
    let [parts, own_bits] = [parts, own_bits].map(|lanes| b.join(ty, &lanes));
    let found = b.and(parts, own_bits);
    let truths = b.compare(Predicate::Eq, found, own_bits);
    b.resize(truths, ty, Fill::of_sign(op.opcode == Opcode::Sext))
}

fn top_bits(b: &mut Builder, mask: Reg) -> Reg {
    let ty = b.ty(mask);
    let name = match ty.lane_bits() {
        8 => "PMOVMSKBrr",
        32 => "MOVMSKPSrr",
        _ => "MOVMSKPDrr",
    };
    let word = to_general(b, name, mask);
    b.assume_active_bits(word, ty.lanes());
    word
}
