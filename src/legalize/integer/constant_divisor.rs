//! Division by a constant, as a multiplication by its scaled reciprocal.
//!
//! With `m = ceil(2ᵏ / d)` and `e = m d - 2ᵏ`, `floor(x m / 2ᵏ)` is `floor(x / d)` as long as `x e < 2ᵏ`.

use num_bigint::BigUint;
use num_traits::{One, ToPrimitive, Zero};

use super::{is_signed, lane_divisors};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Reg, Ty};

pub(super) fn divide_by_reciprocal(b: &mut Builder, op: &Op) {
    if !divide_by_constant(b, op) {
        b.refuse("only the division of a scalar by a constant other than zero has a reciprocal");
    }
}

/// False unless `op` divides by a constant other than zero, and a scalar or a vector that the machine multiplies.
pub(in crate::legalize) fn divide_by_constant(b: &mut Builder, op: &Op) -> bool {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    if ty.is_vector() {
        return lane_divisors::divide(b, op);
    }
    let Some(words) = b.constant_words(y).filter(|_| ty.is_scalar()) else {
        return false;
    };
    let divisor = words.iter().rev().fold(BigUint::zero(), |high, &word| {
        (high << 64) | BigUint::from(word)
    });
    if divisor.is_zero() {
        return false;
    }
    let is_negative = is_signed(op.opcode) && divisor.bit(u64::from(ty.bits() - 1));
    if op.opcode == Urem
        && let Some(remainder) = short_remainder(b, x, &divisor)
    {
        b.finish(op, remainder);
        return true;
    }
    let is_exact = op.flags.contains(Flags::EXACT) && matches!(op.opcode, Udiv | Sdiv);
    let mut divide_by = |magnitude| match is_signed(op.opcode) {
        is_signed if is_exact => exact_quotient(b, x, &magnitude, is_signed),
        true => signed_quotient(b, x, &magnitude),
        false => unsigned_quotient(b, x, &magnitude),
    };
    let quotient = if is_negative {
        let quotient = divide_by(power(ty.bits()) - divisor);
        b.neg(quotient)
    } else {
        divide_by(divisor)
    };
    b.finish_quotient(op, quotient);
    true
}

fn power(exponent: u32) -> BigUint {
    BigUint::one() << exponent
}

/// The reciprocal scaled by 2 to the `exponent`, if it is exact enough for dividends of `dividend_bits`.
fn reciprocal(divisor: &BigUint, exponent: u32, dividend_bits: u32) -> Option<BigUint> {
    let scaled = power(exponent) / divisor + 1u8;
    ((&scaled * divisor - power(exponent)) << dividend_bits <= power(exponent)).then_some(scaled)
}

/// On a 64-bit machine, an exponent and a reciprocal whose product with any `dividend_bits` fits in `product_bits`.
/// A plain product then does the work of the upper half of a long one.
fn short_reciprocal(
    b: &Builder,
    divisor: &BigUint,
    dividend_bits: u32,
    product_bits: u32,
) -> Option<(u32, i64)> {
    if b.subtarget().word() != Ty::S64 || dividend_bits > 32 {
        return None;
    }
    let (exponent, factor) = (dividend_bits..product_bits)
        .find_map(|exponent| Some((exponent, reciprocal(divisor, exponent, dividend_bits)?)))?;
    let fits = factor.bits() as u32 + dividend_bits <= product_bits;
    Some((exponent, factor.to_i64().filter(|_| fits)?))
}

fn product(b: &mut Builder, opcode: crate::mir::Opcode, x: Reg, factor: &BigUint) -> Reg {
    let factor = b.wide_constant(b.ty(x), &factor.to_u64_digits());
    b.binary(opcode, x, factor)
}

/// With no remainder, dividing by an odd number is multiplying by its inverse modulo the type's range.
fn exact_quotient(b: &mut Builder, x: Reg, divisor: &BigUint, is_signed: bool) -> Reg {
    let twos = divisor.trailing_zeros().unwrap_or(0) as u32;
    let halved = b.shift_imm(if is_signed { Ashr } else { Lshr }, x, twos);
    let inverse = (divisor >> twos).modinv(&power(b.ty(x).bits()));
    let inverse = inverse.expect("an odd number shares no factor with a power of two");
    product(b, Mul, halved, &inverse)
}

fn unsigned_quotient(b: &mut Builder, x: Reg, divisor: &BigUint) -> Reg {
    let ty = b.ty(x);
    let word = b.subtarget().word().bits();
    let twos = divisor.trailing_zeros().unwrap_or(0) as u32;
    let size = divisor.bits() as u32;
    if twos + 1 == size {
        return b.lshr_imm(x, twos);
    }
    // Spare bits make room for a more exact reciprocal, at no cost.
    let bits = ty.bits().next_multiple_of(word);
    let x = b.zext(x, Ty::scalar(bits));
    let active = b.active_bits(x);
    if let Some((exponent, factor)) = short_reciprocal(b, divisor, active, word) {
        let product = b.mul_imm(x, factor);
        let quotient = b.lshr_imm(product, exponent);
        return b.trunc(quotient, ty);
    }
    let fitting =
        (0..size).find_map(|shift| Some((shift, reciprocal(divisor, bits + shift, active)?)));
    let quotient = match fitting {
        Some((shift, factor)) => {
            let high = product(b, Umulh, x, &factor);
            b.lshr_imm(high, shift)
        }
        None if twos > 0 => {
            let halved = b.lshr_imm(x, twos);
            unsigned_quotient(b, halved, &(divisor >> twos))
        }
        // The reciprocal needs one bit more than there is; its top bit is an addition of `x`, done in halves.
        None => {
            let factor = power(bits + size) / divisor + 1u8 - power(bits);
            let high = product(b, Umulh, x, &factor);
            let rest = b.sub(x, high);
            let half = b.lshr_imm(rest, 1);
            let mean = b.add(half, high);
            b.lshr_imm(mean, size - 1)
        }
    };
    b.trunc(quotient, ty)
}

fn signed_quotient(b: &mut Builder, x: Reg, divisor: &BigUint) -> Reg {
    let ty = b.ty(x);
    let twos = divisor.trailing_zeros().unwrap_or(0) as u32;
    let size = divisor.bits() as u32;
    if size == 1 {
        return x;
    }
    let wide = Ty::scalar(ty.bits().next_multiple_of(b.subtarget().word().bits()));
    let x = b.sext(x, wide);
    let bits = wide.bits();
    let quotient = if twos + 1 == size {
        let sign = b.sign_mask(x);
        let bias = b.field(sign, 0, twos, wide, Fill::Zero);
        let biased = b.add(x, bias);
        b.ashr_imm(biased, twos)
    } else if let Some((exponent, factor)) = short_reciprocal(b, divisor, ty.bits() - 1, bits - 1) {
        let product = b.mul_imm(x, factor);
        let rounded_down = b.ashr_imm(product, exponent);
        // The product has the same sign, and then `x` need not outlive it.
        let sign = b.sign_mask(product);
        b.sub(rounded_down, sign)
    } else {
        let fitting = (0..size)
            .find_map(|shift| Some((shift, reciprocal(divisor, bits + shift, ty.bits() - 1)?)));
        let (shift, factor) =
            fitting.expect("the error is below the divisor, so the last shift always fits");
        let high = product(b, Smulh, x, &factor);
        let high = if factor.bit(u64::from(bits - 1)) {
            b.add(high, x)
        } else {
            high
        };
        let rounded_down = b.ashr_imm(high, shift);
        let sign = b.sign_mask(x);
        b.sub(rounded_down, sign)
    };
    b.trunc(quotient, ty)
}

/// A remainder that needs no quotient: by a power of two, or of a wide number by a small one.
fn short_remainder(b: &mut Builder, x: Reg, divisor: &BigUint) -> Option<Reg> {
    let ty = b.ty(x);
    let word = b.subtarget().word();
    if divisor.count_ones() == 1 {
        let kept = divisor.bits() as u32 - 1;
        return Some(if kept == 0 {
            b.constant(ty, 0)
        } else {
            b.field(x, 0, kept, ty, Fill::Zero)
        });
    }
    let digit = word.bits() / 2;
    let divisor = divisor
        .to_u64()
        .filter(|divisor| divisor.ilog2() + 2 < digit && ty.bits() > word.bits())?;
    // Each digit counts for its weight modulo the divisor. The sum is reduced whenever it might outgrow half a word's range.
    let mut sum = b.constant(word, 0);
    let mut largest = 0;
    let mut weight = 1;
    for at in (0..b.active_bits(x)).step_by(digit as usize) {
        let width = digit.min(ty.bits() - at);
        if largest + (weight << width) >= 1 << (word.bits() - 1) {
            sum = b.binary_imm(Urem, sum, divisor as i64);
            largest = divisor;
        }
        let value = b.field(x, at, width, word, Fill::Zero);
        let term = b.mul_imm(value, weight as i64);
        sum = b.add(sum, term);
        largest += weight << width;
        weight = (weight << digit) % divisor;
    }
    let remainder = b.binary_imm(Urem, sum, divisor as i64);
    Some(b.zext(remainder, ty))
}
