//! The exact remainder of a float division.

use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

/// What stays the same while one lane is divided.
struct Division {
    x: Reg,
    magnitudes: [Reg; 2],
    /// The divisor's mantissa, its inverse and its exponent.
    divisor: Reg,
    inverse: Reg,
    exponent: Reg,
}

/// Long division on the mantissas, with nearly a mantissa's worth of quotient bits in each step. A step's quotient need
/// not be exact: its remainder is, and stays within the divisor. The lanes of a vector share one loop.
pub(super) fn by_steps(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    let [xs, ys] = [x, y].map(|vector| b.split(vector, ty.lane(), Fill::Any));
    let format = b.scalar_format(xs[0])?;
    if op.flags.contains(Flags::AFN) {
        let quotient = b.op_with(Fdiv, Flags::AFN, ty, &[x, y]);
        let whole = b.unary(IntrinsicTrunc, quotient);
        return Some(b.residual(x, whole, y));
    }
    let step_bits = format.fraction - 3;
    let are_halves = b.is_extended_half(x) && b.is_extended_half(y);
    let (lanes, states): (Vec<Division>, Vec<[Reg; 2]>) =
        xs.iter().zip(ys).map(|(&x, y)| start(b, x, y)).unzip();
    let step_all = |b: &mut Builder, state: &[Reg]| -> Vec<Reg> {
        lanes
            .iter()
            .zip(state.chunks(2))
            .flat_map(|(lane, state)| lane.step(b, state, step_bits))
            .collect()
    };
    let farthest = if are_halves {
        39
    } else {
        2 * format.bias as u32 + format.fraction
    };
    let last = match farthest.div_ceil(step_bits) {
        trips @ ..=2 => (0..trips).fold(states.concat(), |state, _| step_all(b, &state)),
        trips => b.counted_loop(trips, &states.concat(), |b, _, state| step_all(b, state)),
    };
    let results: Vec<Reg> = lanes
        .iter()
        .zip(last.chunks(2))
        .map(|(lane, state)| lane.finish(b, state[0]))
        .collect();
    Some(b.join(ty, &results))
}

/// Also returns the first state: what is left of the dividend's mantissa, and how far its exponent has yet to go.
fn start(b: &mut Builder, x: Reg, y: Reg) -> (Division, [Reg; 2]) {
    let ty = b.ty(x);
    let magnitudes = [x, y].map(|reg| b.unary(Fabs, reg));
    let [[dividend, high], [divisor, exponent]] =
        magnitudes.map(|reg| b.op_many(Ffrexp, Flags::NONE, [ty, Ty::S32], &[reg]));
    let one = b.float(ty, 1.0);
    let distance = b.sub(high, exponent);
    let inverse = b.op_with(Fdiv, Flags::AFN, ty, &[one, divisor]);
    (
        Division {
            x,
            magnitudes,
            divisor,
            inverse,
            exponent,
        },
        [dividend, distance],
    )
}

impl Division {
    fn step(&self, b: &mut Builder, state: &[Reg], bits: u32) -> [Reg; 2] {
        let shift = b.binary_imm(Smin, state[1], bits.into());
        let scaled = b.binary(Fldexp, state[0], shift);
        let ratio = b.binary(Fmul, scaled, self.inverse);
        let quotient = b.unary(IntrinsicRoundeven, ratio);
        [
            b.residual(scaled, quotient, self.divisor),
            b.sub(state[1], shift),
        ]
    }

    fn finish(&self, b: &mut Builder, rest: Reg) -> Reg {
        let is_negative = b.compare_float(Predicate::Olt, rest, 0.0);
        let restored = b.binary(Fadd, rest, self.divisor);
        let rest = b.select(is_negative, restored, rest);
        let scaled = b.binary(Fldexp, rest, self.exponent);
        let is_small = b.compare(Predicate::Olt, self.magnitudes[0], self.magnitudes[1]);
        let signed = b.binary(Fcopysign, scaled, self.x);
        b.select(is_small, self.x, signed)
    }
}
