//! Signs and classes, read from a float's bits.

use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::Predicate::*;
use crate::mir::{Reg, Ty};

/// Only the word that holds the sign is touched, unless the whole type can be masked at once.
pub(super) fn sign_by_bits(b: &mut Builder, op: &Op) -> Reg {
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let word = b.subtarget().word().bits();
    let part = if ty.is_vector() {
        ty
    } else {
        Ty::scalar(ty.bits().min(word))
    };
    let top = b.bits(x, ty.bits() - part.bits(), part);
    let size = part.lane_bits();
    let sign = b.bit_run(part, size - 1..size);
    let magnitude = b.bit_run(part, 0..size - 1);
    let top = match op.opcode {
        Fneg => b.xor(top, sign),
        Fabs => b.and(top, magnitude),
        _ => {
            let y = op.arg(1);
            let y_size = b.ty(op.arg(1)).lane_bits();
            let y = if y_size >= size {
                b.field(y, y_size - size, size, part, Fill::Any)
            } else {
                b.top_aligned(y, part)
            };
            let kept = b.and(top, magnitude);
            let taken = b.and(y, sign);
            b.op_with(Or, crate::mir::Flags::DISJOINT, part, &[kept, taken])
        }
    };
    b.overwrite(x, ty.bits() - part.bits(), top)
}

/// As unsigned numbers, the floats of one sign run from zero through the denormals and normals to infinity and the NaNs.
pub(super) fn class_by_ranges(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.any_ieee_format(op.arg(0))?;
    let mask = op.imm(1);
    let infinity = (2 * format.bias as u128 + 1) << format.fraction;
    let sign = 1u128 << (format.bits - 1);
    let starts = [
        0,
        1,
        1 << format.fraction,
        infinity,
        infinity + 1,
        infinity | 1 << (format.fraction - 1),
    ];
    // For each of those classes, its bit in the mask.
    let [positive, negative] =
        [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]].map(|bits| bits.map(|bit| mask >> bit & 1 == 1));
    let mut classes: Vec<(u128, bool)> = starts.into_iter().zip(positive).collect();
    if positive != negative {
        classes.extend(starts.into_iter().map(|start| sign + start).zip(negative));
    }
    let key_bits = format.bits - u32::from(positive == negative);
    let key_type = Ty::scalar(format.bits.max(32));
    let key = b.field(op.arg(0), 0, key_bits, key_type, Fill::Zero);
    classes.dedup_by_key(|class| class.1);
    let greatest = u128::MAX >> (128 - key_bits);
    let lasts = classes
        .iter()
        .skip(1)
        .map(|class| class.0 - 1)
        .chain([greatest]);
    let mut any = b.constant(Ty::S1, 0);
    for (&(start, _), last) in classes.iter().zip(lasts).filter(|(class, _)| class.1) {
        let first = b.constant_of_128_bits(key_type, start);
        let is_inside = match (start, last == greatest) {
            (0, true) => b.constant(Ty::S1, 1),
            (_, true) => b.compare(Uge, key, first),
            _ if last == start => b.compare(Eq, key, first),
            _ => {
                let offset = b.sub(key, first);
                let count = b.constant_of_128_bits(key_type, last - start + 1);
                b.compare(Ult, offset, count)
            }
        };
        any = b.or(any, is_inside);
    }
    Some(b.zext(any, b.ty(op.def(0))))
}

/// With negative numbers negated, magnitudes compare as signed integers, and both zeros are zero.
pub(super) fn compare_as_integers(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.scalar_format(op.arg(1))?;
    let ty = b.ty(op.arg(1));
    let [(x, x_is_nan), (y, y_is_nan)] = op.regs().map(|float| {
        let magnitude = b.field(float, 0, format.bits - 1, ty, Fill::Zero);
        let sign = b.sign_mask(float);
        (
            b.negate_if(magnitude, sign),
            b.compare_imm(Ugt, magnitude, format.infinity() as i64),
        )
    });
    let outcomes = op.predicate() as usize;
    let tests = [Eq, Sgt, Sge, Slt, Sle, Ne];
    let ordered = match tests.get((outcomes % 8).wrapping_sub(1)) {
        Some(&test) => b.compare(test, x, y),
        None => b.constant(Ty::S1, (outcomes % 8 == 7).into()),
    };
    let is_unordered = b.or(x_is_nan, y_is_nan);
    let otherwise = b.constant(Ty::S1, (outcomes >= 8).into());
    let truth = b.select(is_unordered, otherwise, ordered);
    Some(b.zext(truth, b.ty(op.def(0))))
}
