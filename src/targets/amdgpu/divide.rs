//! Integer division. The hardware has none, but it has a float reciprocal that is good to one unit in the last place.

use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Reg, Ty, name};

/// For a dividend `x` this short, the error of `(x + ½) * rcp(y)` is below `½ / y`, so it has the quotient's floor.
const FLOAT_DIVIDEND_BITS: u32 = 20;

/// Unsigned, at 32 or 64 bits.
pub(super) fn divide_by_reciprocal(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    if ty != Ty::S32 && ty != Ty::S64 {
        return b.refuse("this action is for 32 and 64 bits");
    }
    let x_bits = b.active_bits(x);
    let y_bits = b.active_bits(y);
    if ty == Ty::S64 && x_bits.max(y_bits) <= 32 {
        return b.retype(op, 0, Ty::S32, Fill::Zero);
    }
    if ty == Ty::S32 && x_bits <= FLOAT_DIVIDEND_BITS {
        let quotient = float_quotient(b, x, y, false);
        return b.finish_quotient(op, quotient);
    }
    // An estimate of 2ⁿ / y from below. Each of Newton's steps doubles its good bits, and leaves it below.
    let mut inverse = if ty == Ty::S32 {
        estimate_32(b, y)
    } else {
        estimate_64(b, y)
    };
    let minus_y = b.neg(y);
    for _ in 0..if ty == Ty::S32 || x_bits <= 39 { 1 } else { 2 } {
        let shortfall = b.mul(minus_y, inverse);
        let gain = b.binary(Umulh, inverse, shortfall);
        inverse = b.add(inverse, gain);
    }
    // This quotient is at most two too small.
    let mut quotient = b.binary(Umulh, x, inverse);
    let multiple = b.mul(quotient, y);
    let mut remainder = b.sub(x, multiple);
    let zero = b.constant(ty, 0);
    for _ in 0..2 {
        let fits = b.compare(Predicate::Uge, remainder, y);
        let reduced = b.sub(remainder, y);
        quotient = b.with_carry(Uadde, &[quotient, zero, fits])[0];
        remainder = if ty == Ty::S32 {
            b.binary(Umin, remainder, reduced)
        } else {
            b.select(fits, reduced, remainder)
        };
    }
    b.finish_division(op, quotient, remainder);
}

pub(super) fn divide_signed(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    if ty == Ty::S32 && b.signed_bits(x) <= FLOAT_DIVIDEND_BITS {
        let quotient = float_quotient(b, x, y, true);
        b.finish_quotient(op, quotient);
    } else if ty == Ty::S64 && b.signed_bits(x) < 32 && b.signed_bits(y) <= 32 {
        b.retype(op, 0, Ty::S32, Fill::Sign);
    } else {
        b.divide_magnitudes(op);
    }
}

fn float_quotient(b: &mut Builder, x: Reg, y: Reg, signed: bool) -> Reg {
    let (to_float, to_integer) = if signed {
        (Sitofp, Fptosi)
    } else {
        (Uitofp, Fptoui)
    };
    let dividend = b.unary(to_float, x);
    let divisor = b.unary(to_float, y);
    let mut half = b.float(Ty::S32, 0.5);
    if signed {
        let sign = b.and_imm(x, i32::MIN.into());
        half = b.or(sign, half);
    }
    let dividend = b.binary(Fadd, dividend, half);
    let inverse = reciprocal(b, divisor);
    let quotient = b.binary(Fmul, dividend, inverse);
    b.unary(to_integer, quotient)
}

fn reciprocal(b: &mut Builder, x: Reg) -> Reg {
    b.target_op(name!("G_AMDGPU_RCP_IFLAG"), [Ty::S32], &[x])[0]
}

/// The scale falls short of 2³² by more than the conversion, the reciprocal and the product can add.
fn estimate_32(b: &mut Builder, y: Reg) -> Reg {
    let divisor = b.unary(Uitofp, y);
    let inverse = reciprocal(b, divisor);
    let scale = b.float(Ty::S32, 2f64.powi(32) - 1024.0);
    let scaled = b.binary(Fmul, inverse, scale);
    b.unary(Fptoui, scaled)
}

/// The same for the upper word; its fraction, scaled again, is the lower word.
fn estimate_64(b: &mut Builder, y: Reg) -> Reg {
    let [low, high] = [0, 32].map(|at| {
        let word = b.bits(y, at, Ty::S32);
        b.unary(Uitofp, word)
    });
    let base = b.float(Ty::S32, 2f64.powi(32));
    let scale = b.float(Ty::S32, 2f64.powi(32) - 2048.0);
    let divisor = b.op(Fma, Ty::S32, &[high, base, low]);
    let inverse = reciprocal(b, divisor);
    let upper = b.binary(Fmul, inverse, scale);
    let whole = b.unary(IntrinsicTrunc, upper);
    let fraction = b.binary(Fsub, upper, whole);
    let lower = b.binary(Fmul, fraction, base);
    let words = [lower, whole].map(|word| b.unary(Fptoui, word));
    b.join(Ty::S64, &words)
}
