//! Rounding to whole numbers.

use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Reg};

const INFINITE: i64 = 0x204;

/// Adding 2 to the number of fraction bits pushes the fraction out, and rounds to even. Larger numbers are whole.
pub(super) fn by_magic_number(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.format(op.arg(0))?;
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let magic = 2f64.powi(format.fraction as i32);
    let magnitude = b.unary(Fabs, x);
    let has_fraction = b.compare_float(Predicate::Olt, magnitude, magic);
    let magic = b.select_float(has_fraction, ty, magic, 0.0);
    let pushed = b.binary(Fadd, magnitude, magic);
    let nearest = b.binary(Fsub, pushed, magic);
    let step_down_to = |b: &mut Builder, whole: Reg, bound: Reg| {
        let is_above = b.compare(Predicate::Ogt, whole, bound);
        let step = b.select_float(is_above, ty, -1.0, -0.0);
        b.binary(Fadd, whole, step)
    };
    let floor = |b: &mut Builder, bound: Reg| {
        let signed = b.binary(Fcopysign, nearest, bound);
        step_down_to(b, signed, bound)
    };
    Some(match op.opcode {
        Ffloor => floor(b, x),
        Fceil => {
            let negated = b.unary(Fneg, x);
            let floor = floor(b, negated);
            b.unary(Fneg, floor)
        }
        IntrinsicTrunc => {
            let whole = step_down_to(b, nearest, magnitude);
            b.binary(Fcopysign, whole, x)
        }
        _ => b.binary(Fcopysign, nearest, x),
    })
}

/// The number just below a half rounds up only what is at least a half.
pub(super) fn by_truncation(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.format(op.arg(0))?;
    let nearly_half = 0.5 - 2f64.powi(-(format.fraction as i32) - 2);
    let nearly_half = b.float(b.ty(op.def(0)), nearly_half);
    let outward = b.binary(Fcopysign, nearly_half, op.arg(0));
    let moved = b.binary(Fadd, op.arg(0), outward);
    Some(b.unary(IntrinsicTrunc, moved))
}

pub(super) fn then_convert(b: &mut Builder, op: &Op) -> Reg {
    let whole = match op.opcode {
        Lround | Llround => b.unary(IntrinsicRound, op.arg(0)),
        _ => b.unary(IntrinsicRoundeven, op.arg(0)),
    };
    // Out of range, these give some number, where a conversion gives poison.
    let converted = b.op(Fptosi, b.ty(op.def(0)), &[whole]);
    b.unary(Freeze, converted)
}

pub(super) fn split_fraction(b: &mut Builder, op: &Op) -> [Reg; 2] {
    let x = op.arg(0);
    let whole = b.unary(IntrinsicTrunc, x);
    let difference = b.binary(Fsub, x, whole);
    let is_infinite = b.is_in_class(x, INFINITE);
    let zero = b.float(b.ty(x), 0.0);
    let fraction = b.select(is_infinite, zero, difference);
    [b.binary(Fcopysign, fraction, x), whole]
}
