//! Sine and cosine of doubles: the argument is reduced to a quarter turn, and a Taylor series does the rest.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4};

use super::series::{ALIGNS_WHOLE_NUMBERS, inverse_factorial, polynomial, reduce, require_double};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

/// What `FRAC_PI_2` lacks of its true value.
const FRAC_PI_2_REST: f64 = 6.123_233_995_736_766e-17;

/// `floor(2/π * 2^1161)`, lowest word first.
const TWO_OVER_PI: [u64; 19] = [
    0xf6bf_623f_1aba_10ac,
    0x0e73_ef14_a525_d4d7,
    0x4f75_8fd7_cbe2_f67a,
    0x8c7e_cd3c_bfd4_5aea,
    0x6cfd_9e4f_9613_6e9e,
    0x5e23_16b4_14da_3eda,
    0xf12f_ffbc_0b30_1fde,
    0x08bf_177b_f250_763f,
    0x23ac_7306_a673_e939,
    0x38e0_4d68_befc_8273,
    0x046b_ea5d_7689_09d3,
    0x3bd6_3962_534e_7dd1,
    0x925d_d413_a324_39fc,
    0x48dc_7484_9ba5_c00c,
    0xa2c7_57bd_778a_c36e,
    0xc52b_3278_8720_83fc,
    0x4eaf_a3ea_69bb_81b6,
    0xf306_dc9c_882a_53f8,
    0x0000_0000_0000_0145,
];
/// The bits of that which one argument needs: 2 for the quarter, 53 that its mantissa makes inexact, 61 that may cancel,
/// and the rest for the result.
const WINDOW_BITS: u32 = 192;
const FRACTION_BITS: u32 = 52;
/// The biased exponents of the largest doubles, and of those just over a half.
const LARGEST_EXPONENT: i64 = 2046;
const HALF_EXPONENT: i64 = 1022;
/// The infinities and NaNs, as classes of `G_IS_FPCLASS`.
const NOT_FINITE: i64 = 0x207;

/// `quarters * π/2 + rest`, but for whole turns.
struct Angle {
    /// An `s32`, of which two bits count.
    quarters: Reg,
    /// At most about an eighth of a turn, either way.
    rest: Reg,
}

pub(super) fn by_series(b: &mut Builder, op: &Op) -> Option<Reg> {
    require_double(b, op)?;
    let x = op.arg(0);
    let angle = match op.flags.contains(Flags::AFN) {
        true => reduce_roughly(b, x),
        false => reduce_exactly(b, x),
    };
    let square = b.binary(Fmul, angle.rest, angle.rest);
    let [cosine, sine] = [0, 1].map(|first| {
        let coefficient = |n: u32| (-1f64).powi(n as i32) * inverse_factorial(2 * n + first);
        polynomial(b, square, (0..9).map(coefficient))
    });
    let sine = b.binary(Fmul, sine, angle.rest);
    // A cosine is the sine a quarter turn on.
    let quarters = b.add_imm(angle.quarters, (op.opcode == Fcos).into());
    let is_odd = b.bits(quarters, 0, Ty::S1);
    let is_opposite = b.bits(quarters, 1, Ty::S1);
    let value = b.select(is_odd, cosine, sine);
    let negated = b.unary(Fneg, value);
    Some(b.select(is_opposite, negated, value))
}

/// In two doubles. The absolute error stays near the last place of `x` itself.
fn reduce_roughly(b: &mut Builder, x: Reg) -> Angle {
    let (quarters, rest) = reduce(b, x, FRAC_2_PI, [FRAC_PI_2, FRAC_PI_2_REST]);
    let aligned = b.with_float(Fadd, quarters, ALIGNS_WHOLE_NUMBERS);
    Angle {
        quarters: b.bits(aligned, 0, Ty::S32),
        rest,
    }
}

/// After Payne and Hanek. With `x = m * 2^e` for a whole `m`, the turn's fraction in 192 bits is
/// `m * floor(2/π * 2^(e + 190)) mod 2^192`: higher digits of 2/π only add whole turns.
fn reduce_exactly(b: &mut Builder, x: Reg) -> Angle {
    let window_type = Ty::scalar(WINDOW_BITS);
    let exponent = b.field(x, FRACTION_BITS, 11, Ty::S32, Fill::Zero);
    let largest = b.constant(Ty::S32, LARGEST_EXPONENT);
    let shift = b.sub(largest, exponent);
    // The other exponents are those of arguments whose result is chosen below.
    let shift = b.binary_imm(Umin, shift, LARGEST_EXPONENT - HALF_EXPONENT);
    let digits = b.wide_constant(Ty::scalar(64 * TWO_OVER_PI.len() as u32), &TWO_OVER_PI);
    let digits = b.binary(Lshr, digits, shift);
    let window = b.trunc(digits, window_type);

    let fraction = b.field(x, 0, FRACTION_BITS, window_type, Fill::Zero);
    let leading_one = b.constant(Ty::S1, 1);
    let mantissa = b.overwrite(fraction, FRACTION_BITS, leading_one);
    let turn = b.mul(mantissa, window);
    let sign = b.field(x, 63, 1, window_type, Fill::Sign);
    let turn = b.negate_if(turn, sign);

    // What lies below the quarter is taken as signed, so that the nearest quarter is meant.
    let below = b.bits(turn, WINDOW_BITS - 2 - 128, Ty::scalar(128));
    let rounds_up = b.field(turn, WINDOW_BITS - 3, 1, Ty::S32, Fill::Zero);
    let quarters = b.field(turn, WINDOW_BITS - 2, 2, Ty::S32, Fill::Zero);
    let quarters = b.add(quarters, rounds_up);
    let below = b.op(Sitofp, Ty::S64, &[below]);
    let rest = b.with_float(Fmul, below, FRAC_PI_2 * 2f64.powi(-128));

    let magnitude = b.unary(Fabs, x);
    let is_small = b.compare_float(Predicate::Olt, magnitude, FRAC_PI_4);
    let no_quarters = b.constant(Ty::S32, 0);
    let rest = b.select(is_small, x, rest);
    let has_no_angle = b.is_in_class(x, NOT_FINITE);
    Angle {
        quarters: b.select(is_small, no_quarters, quarters),
        rest: super::min_max::or_nan(b, rest, has_no_angle),
    }
}
