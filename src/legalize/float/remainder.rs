//! The exact remainder of a float division.

use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

/// Long division on the mantissas, with nearly a mantissa's worth of quotient bits in each step. A step's quotient need
/// not be exact: its remainder is, and stays within the divisor.
pub(super) fn by_steps(b: &mut Builder, op: &Op) {
    let Some(format) = b.scalar_format(op.arg(0)) else { return };
    let ([x, y], ty) = (op.regs(), b.ty(op.def(0)));
    if op.flags.contains(Flags::AFN) {
        let quotient = b.op_with(Fdiv, Flags::AFN, ty, &[x, y]);
        let whole = b.unary(IntrinsicTrunc, quotient);
        let remainder = b.residual(x, whole, y);
        return b.finish(op, remainder);
    }
    let magnitudes = [x, y].map(|reg| b.unary(Fabs, reg));
    let [[dividend, high], [divisor, low]] =
        magnitudes.map(|reg| b.op_many(Ffrexp, Flags::NONE, [ty, Ty::S32], &[reg]));
    let (one, distance) = (b.float(ty, 1.0), b.sub(high, low));
    let inverse = b.op_with(Fdiv, Flags::AFN, ty, &[one, divisor]);
    let (step_bits, are_halves) = (format.fraction - 3, b.is_extended_half(x) && b.is_extended_half(y));
    let step = |b: &mut Builder, state: &[Reg]| {
        let shift = b.binary_imm(Smin, state[1], step_bits.into());
        let scaled = b.binary(Fldexp, state[0], shift);
        let ratio = b.binary(Fmul, scaled, inverse);
        let quotient = b.unary(IntrinsicRoundeven, ratio);
        vec![b.residual(scaled, quotient, divisor), b.sub(state[1], shift)]
    };
    let farthest = if are_halves { 39 } else { 2 * format.bias as u32 + format.fraction };
    let rest = match farthest.div_ceil(step_bits) {
        trips @ ..=2 => (0..trips).fold(vec![dividend, distance], |state, _| step(b, &state)),
        trips => b.counted_loop(trips, &[dividend, distance], |b, _, state| step(b, state)),
    }[0];
    let (is_negative, restored) = (b.compare_float(Predicate::Olt, rest, 0.0), b.binary(Fadd, rest, divisor));
    let rest = b.select(is_negative, restored, rest);
    let (scaled, is_small) = (b.binary(Fldexp, rest, low), b.compare(Predicate::Olt, magnitudes[0], magnitudes[1]));
    let signed = b.binary(Fcopysign, scaled, x);
    let result = b.select(is_small, x, signed);
    b.finish(op, result);
}
