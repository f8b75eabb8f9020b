//! Exponentials, logarithms and waves on the hardware's base-2 estimates, which know no denormals.

use super::Supports;
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

use super::float::hardware;
use super::mode::Denormals;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty, name};

/// A constant as a single that is rounded down, and the rest. Both are positive, so an infinity survives them.
fn in_two_parts(b: &mut Builder, value: f64) -> [Reg; 2] {
    let high = Some(value as f32)
        .filter(|&high| f64::from(high) <= value)
        .unwrap_or((value as f32).next_down());
    [high.into(), value - f64::from(high)].map(|part| b.float(Ty::S32, part))
}

/// Runs `single` on the operands as singles. It is told whether they were halves, which are never denormal as singles.
fn in_singles<const N: usize>(
    b: &mut Builder,
    op: &Op,
    single: impl FnOnce(&mut Builder, [Reg; N], bool) -> Reg,
) {
    let result = match b.ty(op.def(0)) {
        Ty::S32 => single(b, op.regs(), false),
        Ty::S16 => {
            let args = op.regs().map(|half| b.op(Fpext, Ty::S32, &[half]));
            let result = single(b, args, true);
            b.op(Fptrunc, Ty::S16, &[result])
        }
        _ => return b.refuse("this action is for halves and singles"),
    };
    b.finish(op, result);
}

fn exp2(b: &mut Builder, x: Reg, is_half: bool) -> Reg {
    let denormals = Denormals::in_hand(b, 32);
    if is_half || denormals.kept & 2 == 0 && !denormals.is_dynamic {
        return hardware(b, name!("llvm.amdgcn.exp2"), &[x]);
    }
    // Halving the operand and squaring the result would double the error, so a small result is scaled.
    let is_small = b.compare_float(Predicate::Olt, x, -126.0);
    let raise = b.select_float(is_small, Ty::S32, 64.0, 0.0);
    let scale = b.select_float(is_small, Ty::S32, 2f64.powi(-64), 1.0);
    let raised = b.binary(Fadd, x, raise);
    let power = hardware(b, name!("llvm.amdgcn.exp2"), &[raised]);
    b.binary(Fmul, power, scale)
}

fn log2(b: &mut Builder, x: Reg, is_half: bool) -> Reg {
    let denormals = Denormals::in_hand(b, 32);
    if is_half || b.is_extended_half(x) || denormals.kept & 1 == 0 && !denormals.is_dynamic {
        return hardware(b, name!("llvm.amdgcn.log"), &[x]);
    }
    let is_small = b.compare_float(Predicate::Olt, x, 2f64.powi(-126));
    let scale = b.select_float(is_small, Ty::S32, 2f64.powi(32), 1.0);
    let excess = b.select_float(is_small, Ty::S32, 32.0, 0.0);
    let scaled = b.binary(Fmul, x, scale);
    let logarithm = hardware(b, name!("llvm.amdgcn.log"), &[scaled]);
    b.binary(Fsub, logarithm, excess)
}

pub(super) fn exponential(b: &mut Builder, op: &Op) {
    let factor = if op.opcode == Fexp { LOG2_E } else { LOG2_10 };
    in_singles(b, op, |b, [x], is_half| {
        if op.opcode == Fexp2 {
            return exp2(b, x, is_half);
        }
        if is_half || op.flags.contains(Flags::AFN) {
            let exponent = b.with_float(Fmul, x, factor);
            return exp2(b, exponent, is_half);
        }
        // The whole part of the exponent is taken out before the fraction is rounded.
        let [high, low] = in_two_parts(b, factor);
        let product = b.binary(Fmul, x, high);
        let whole = b.unary(IntrinsicRoundeven, product);
        let negated = b.unary(Fneg, whole);
        let fraction = b.fma(x, high, negated);
        let fraction = b.fma(x, low, fraction);
        let power = hardware(b, name!("llvm.amdgcn.exp2"), &[fraction]);
        let exponent = b.unary(Fptosi, whole);
        let scaled = b.binary(Fldexp, power, exponent);
        let magnitude = b.unary(Fabs, x);
        // Far out, the estimate alone gives the right zero or infinity. A NaN has no whole part, and goes that way too.
        let is_far = b.compare_float(Predicate::FloatUgt, magnitude, 256.0);
        let limit = hardware(b, name!("llvm.amdgcn.exp2"), &[x]);
        b.select(is_far, limit, scaled)
    });
}

pub(super) fn logarithm(b: &mut Builder, op: &Op) {
    let factor = if op.opcode == Flog { LN_2 } else { LOG10_2 };
    if op.opcode != Flog2 && b.is_legal(Flog2, &[b.ty(op.def(0))]) {
        let binary = b.op_with(Flog2, op.flags, b.ty(op.def(0)), op.args());
        let result = b.with_float(Fmul, binary, factor);
        return b.finish(op, result);
    }
    in_singles(b, op, |b, [x], is_half| {
        let binary = log2(b, x, is_half);
        if op.opcode == Flog2 {
            return binary;
        }
        if is_half || op.flags.contains(Flags::AFN) {
            return b.with_float(Fmul, binary, factor);
        }
        let [high, low] = in_two_parts(b, factor);
        let rest = b.binary(Fmul, binary, low);
        b.fma(binary, high, rest)
    });
}

/// `exp2(y * log2 |x|)`, with the sign of `x` if `y` is odd. A negative number has no power that is not whole.
pub(super) fn power(b: &mut Builder, op: &Op) {
    let maker = b.maker(op.arg(0));
    let is_positive = maker == Some(Fabs) || b.active_bits(op.arg(0)) < b.ty(op.arg(0)).bits();
    in_singles(b, op, |b, [x, y], is_half| {
        let magnitude = if is_positive { x } else { b.unary(Fabs, x) };
        let logarithm = log2(b, magnitude, is_half);
        // In the legacy product, zero times anything is zero: so `pow(x, 0)` and `pow(1, y)` are 1.
        let exponent = hardware(b, name!("llvm.amdgcn.fmul.legacy"), &[logarithm, y]);
        let power = exp2(b, exponent, is_half);
        if is_positive {
            return power;
        }
        let is_odd = is_odd(b, y);
        let zero = b.float(Ty::S32, 0.0);
        let sign = b.select(is_odd, x, zero);
        let signed = b.binary(Fcopysign, power, sign);
        if op.flags.contains(Flags::NNAN) {
            return signed;
        }
        let whole = b.unary(IntrinsicTrunc, y);
        let is_fraction = b.compare(Predicate::FloatUne, whole, y);
        let is_negative = is_negative_number(b, x, is_half);
        let has_no_power = b.and(is_negative, is_fraction);
        let nan = b.float(Ty::S32, f64::NAN);
        b.select(has_no_power, nan, signed)
    });
}

/// Half of an odd number has the fraction ½. Every step is exact.
fn is_odd(b: &mut Builder, y: Reg) -> Reg {
    let half = b.with_float(Fmul, y, 0.5);
    let whole = b.unary(IntrinsicTrunc, half);
    let fraction = b.binary(Fsub, half, whole);
    let magnitude = b.unary(Fabs, fraction);
    b.compare_float(Predicate::Oeq, magnitude, 0.5)
}

/// Below zero and finite. Where denormals may be read as zero, only a comparison knows.
fn is_negative_number(b: &mut Builder, x: Reg, is_half: bool) -> Reg {
    const NEGATIVE_NORMAL_OR_DENORMAL: i64 = 0x18;
    if is_half || Denormals::in_hand(b, 32).are_all_kept() {
        return b.is_in_class(x, NEGATIVE_NORMAL_OR_DENORMAL);
    }
    let is_negative = b.compare_float(Predicate::Olt, x, 0.0);
    let is_finite = b.compare_float(Predicate::Ogt, x, f64::NEG_INFINITY);
    b.and(is_negative, is_finite)
}

/// The hardware takes its angle in turns, and before GFX9 only small ones.
pub(super) fn wave(b: &mut Builder, op: &Op) -> Reg {
    let mut turns = b.with_float(Fmul, op.arg(0), 1.0 / TAU);
    if !b.subtarget().supports("gfx9") {
        turns = hardware(b, name!("llvm.amdgcn.fract"), &[turns]);
    }
    let name = match op.opcode {
        Fsin => name!("llvm.amdgcn.sin"),
        _ => name!("llvm.amdgcn.cos"),
    };
    hardware(b, name, &[turns])
}
