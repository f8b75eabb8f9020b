//! Truth values. Those of a vector are views of a mask, whose lanes are as wide as what was compared.

use super::emit::{BYTES, WIDE_BITS, sse, supports, to_general};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::{Reg, Ty};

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
    let mut pieces = Vec::new();
    for mut mask in masks(b, op.arg(0), ty) {
        if ty.lane_bits() == 16 {
            let halves = b.split(mask, ty.with_lanes(8), Fill::Any);
            let both = [halves[0].into(), halves[halves.len() - 1].into()];
            mask = sse(b, "PACKSSWBrr", BYTES, &both);
        }
        let word = top_bits(b, mask);
        pieces.push(b.trunc(word, Ty::scalar(ty.lanes())));
    }
    b.join(b.ty(op.def(0)), &pieces)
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
