//! Division of a vector by constants, which may differ from lane to lane.
//!
//! All lanes must take the same steps. The long forms are Granlund and Montgomery's, and hold for every divisor; the short
//! ones serve where each lane's scaled reciprocal fits it.

use smallvec::SmallVec;

use super::is_signed;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::Reg;

type Numbers = SmallVec<[i128; 16]>;

/// False unless no lane of the divisor is zero or unknown, and a whole register of such lanes can be multiplied.
pub(super) fn divide(b: &mut Builder, op: &Op) -> bool {
    let [x, y] = op.regs();
    let ty = b.ty(x);
    let bits = ty.lane_bits();
    if ty.bits() < u64::BITS || bits > u64::BITS || !b.is_legal(Mul, &[ty]) {
        return false;
    }
    let is_signed = is_signed(op.opcode);
    let divisor = |index| {
        let lane = b.lane(y, index);
        let value = i128::from(b.constant_value(lane).filter(|&it| it != 0)?);
        let is_negative = is_signed && value >> (bits - 1) == 1;
        Some(value - (i128::from(is_negative) << bits))
    };
    let Some(divisors) = (0..ty.lanes()).map(divisor).collect::<Option<Numbers>>() else {
        return false;
    };
    let are_powers_of_two = divisors
        .iter()
        .all(|it| it.unsigned_abs().is_power_of_two());
    let mut lanes = Lanes { b, divisors, bits };
    let quotient = match (is_signed, are_powers_of_two) {
        (true, true) => lanes.biased_shift(x),
        (false, true) => lanes.with(Lshr, x, |it| size_of(it).into()),
        _ if bits > u32::BITS => return false,
        (true, false) => lanes.signed_quotient(x),
        (false, false) => lanes.unsigned_quotient(x),
    };
    b.finish_quotient(op, quotient);
    true
}

struct Lanes<'b, 'a> {
    b: &'b mut Builder<'a>,
    divisors: Numbers,
    bits: u32,
}

/// The least exponent of two that reaches the magnitude of `divisor`.
fn size_of(divisor: i128) -> u32 {
    divisor.unsigned_abs().next_power_of_two().ilog2()
}

impl Lanes<'_, '_> {
    /// `x` and a vector that has `number` of each divisor.
    fn with(&mut self, opcode: Opcode, x: Reg, number: impl Fn(i128) -> i128) -> Reg {
        let ty = self.b.ty(x);
        let lane = |&it: &i128| self.b.constant(ty.lane(), number(it) as i64);
        let lanes: SmallVec<[Reg; 16]> = self.divisors.iter().map(lane).collect();
        let numbers = self.b.join(ty, &lanes);
        self.b.binary(opcode, x, numbers)
    }

    /// The upper half of a product and a shift, if those divide magnitudes of up to `digits` bits in each lane.
    fn short_form(&mut self, x: Reg, digits: u32, [multiply, shift]: [Opcode; 2]) -> Option<Reg> {
        let bits = self.bits;
        let steps = |divisor: i128| {
            (0..size_of(divisor)).find_map(|shift| {
                let scale = 1 << (bits + shift);
                let factor = scale / divisor.abs() + 1;
                let error = factor * divisor.abs() - scale;
                (error << digits <= scale && factor >> digits == 0).then_some((factor, shift))
            })
        };
        self.divisors
            .iter()
            .try_for_each(|&it| steps(it).map(drop))?;
        let high = self.with(multiply, x, |it| steps(it).unwrap_or_default().0);
        Some(self.with(shift, high, |it| steps(it).unwrap_or_default().1.into()))
    }

    fn unsigned_quotient(&mut self, x: Reg) -> Reg {
        let bits = self.bits;
        if let Some(quotient) = self.short_form(x, bits, [Umulh, Lshr]) {
            return quotient;
        }
        let high = self.with(Umulh, x, |it| (1 << (bits + size_of(it))) / it + 1);
        let rest = self.b.sub(x, high);
        let half = self.with(Lshr, rest, |it| size_of(it).min(1).into());
        let mean = self.b.add(half, high);
        self.with(Lshr, mean, |it| size_of(it).saturating_sub(1).into())
    }

    fn signed_quotient(&mut self, x: Reg) -> Reg {
        let bits = self.bits;
        let shift = |divisor| size_of(divisor).saturating_sub(1);
        let rounded_down = self.short_form(x, bits - 1, [Smulh, Ashr]);
        let rounded_down = rounded_down.unwrap_or_else(|| {
            let high = self.with(Smulh, x, |it| (1 << (bits + shift(it))) / it.abs() + 1);
            let sum = self.b.add(high, x);
            self.with(Ashr, sum, |it| shift(it).into())
        });
        let is_negative = self.b.lshr_imm(x, bits - 1);
        let quotient = self.b.add(rounded_down, is_negative);
        self.with_divisors_sign(quotient)
    }

    /// A negative dividend is raised, so that the shift rounds toward zero.
    fn biased_shift(&mut self, x: Reg) -> Reg {
        let sign = self.b.ashr_imm(x, self.bits - 1);
        let bias = self.with(And, sign, |it| it.abs() - 1);
        let biased = self.b.add(x, bias);
        let quotient = self.with(Ashr, biased, |it| size_of(it).into());
        self.with_divisors_sign(quotient)
    }

    fn with_divisors_sign(&mut self, quotient: Reg) -> Reg {
        match self.divisors.iter().filter(|&&it| it < 0).count() {
            0 => quotient,
            all if all == self.divisors.len() => self.b.neg(quotient),
            _ if self.bits <= u32::BITS => self.with(Mul, quotient, i128::signum),
            _ => {
                let sign = |divisor| -i128::from(divisor < 0);
                let flipped = self.with(Xor, quotient, sign);
                self.with(Sub, flipped, sign)
            }
        }
    }
}
