//! Conversions between float formats, and between floats and integers of any width.
//!
//! Where digits are dropped ahead of a rounding, a *sticky* bit records that they were not all zero. The one rounding
//! then sees which side of a tie the number is on.

use super::format::Format;
use crate::legalize::integer::require_bits;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

const NEAREST_EVEN: i64 = 1;
const DOWNWARD: i64 = 3;

/// 1 if `x` is not zero, as a `ty`.
fn sticky(b: &mut Builder, x: Reg, ty: Ty) -> Reg {
    let word = b.subtarget().word();
    let any = b
        .split(x, word, Fill::Zero)
        .into_iter()
        .reduce(|any, part| b.or(any, part))
        .unwrap_or(x);
    let bit = if b.is_legal(Umin, &[word]) {
        b.binary_imm(Umin, any, 1)
    } else {
        b.compare_imm(Predicate::Ne, any, 0)
    };
    b.zext(bit, ty)
}

/// From a double to a half.
pub(super) fn truncate_by_way_of_single(b: &mut Builder, op: &Op) {
    let x = op.arg(0);
    let stated = op.args().get(1).and_then(|mode| mode.imm());
    let mode = stated.unwrap_or(NEAREST_EVEN);
    if b.ty(x) != Ty::S64 || mode > DOWNWARD {
        return b.refuse("this lowering is for doubles, rounded to even or in one direction");
    }
    let mut first = op.clone();
    first.defs_mut()[0] = b.reg(Ty::S32);
    // Two roundings in one direction make one; two to the nearest do not.
    if mode == NEAREST_EVEN && !op.flags.contains(Flags::AFN) {
        let low = b.bits(x, 0, Ty::S32);
        let low = sticky(b, low, Ty::S32);
        let low = b.shl_imm(low, 31);
        first.args_mut()[0] = b.overwrite(x, 0, low).into();
    }
    b.emit(&first);
    b.emit(&op.with_arg(0, first.def(0)));
}

pub(super) fn extend_by_way_of_single(b: &mut Builder, op: &Op) -> Op {
    let singles = b.ty(op.arg(0)).with_lane(Ty::S32);
    op.with_arg(0, b.op_with(Fpext, op.flags, singles, op.args()))
}

pub(super) fn bit_to_float(b: &mut Builder, op: &Op) -> Option<Reg> {
    b.format(op.def(0))?;
    require_bits(b, op.arg(0))?;
    let one = if op.opcode == Sitofp { -1.0 } else { 1.0 };
    Some(b.select_float(op.arg(0), b.ty(op.def(0)), one, 0.0))
}

/// Converts `x` as an `s32` instead, if it is known to fit one.
fn converts_short(b: &mut Builder, op: &Op) -> bool {
    let x = op.arg(0);
    let opcode = if b.active_bits(x) <= 32 && b.is_legal(Uitofp, &[b.ty(op.def(0)), Ty::S32]) {
        Uitofp
    } else {
        Sitofp
    };
    let fits = opcode == Uitofp
        || b.signed_bits(x) <= 32 && (op.opcode == Sitofp || b.active_bits(x) < 32);
    if fits {
        let short = b.trunc(x, Ty::S32);
        b.emit(&Op::new(opcode, op.defs(), &[short.into()]));
    }
    fits
}

/// `x * 2^exponent`, for an exponent that is not negative.
fn scale_up(b: &mut Builder, x: Reg, exponent: Reg, format: Format) -> Reg {
    let ty = b.ty(x);
    if b.is_legal(Fldexp, &[ty, Ty::S32]) {
        return b.binary(Fldexp, x, exponent);
    }
    let limited = b.binary_imm(Umin, exponent, format.bias.into());
    let biased = b.add_imm(limited, format.bias.into());
    let field = b.zext(biased, ty);
    let power = b.shl_imm(field, format.fraction);
    b.binary(Fmul, x, power)
}

/// From `s64` to a double: each half is exact, and their sum rounds once.
pub(super) fn to_float_by_halves(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.scalar_format(op.def(0))?;
    if format.bits != 64 || b.ty(op.arg(0)) != Ty::S64 {
        return b.decline("this lowering is from `s64` to a double");
    }
    (!converts_short(b, op)).then(|| {
        let [low, high] = [0, 32].map(|at| b.bits(op.arg(0), at, Ty::S32));
        let low = b.op(Uitofp, Ty::S64, &[low]);
        let high = b.op(op.opcode, Ty::S64, &[high]);
        let by = b.constant(Ty::S32, 32);
        let high = scale_up(b, high, by, format);
        b.binary(Fadd, high, low)
    })
}

/// Shifts the integer's leading digits into one as wide as the float, converts that, and scales it back.
pub(super) fn to_float_by_scaling(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.any_ieee_format(op.def(0))?;
    let ty = b.ty(op.def(0));
    let signed = op.opcode == Sitofp;
    let word = b.subtarget().word().bits();
    let short = Ty::scalar(format.bits.max(word));
    if b.ty(op.arg(0)).bits() <= short.bits() {
        return b.decline(
            "this lowering is for integers that are wider than a word and than the float",
        );
    }
    if converts_short(b, op) {
        return None;
    }
    let wide = Ty::scalar(b.ty(op.arg(0)).bits().next_multiple_of(word));
    let x = b.resize(op.arg(0), wide, Fill::of_sign(signed));
    let excess = Ty::scalar(wide.bits() - short.bits());
    let mut leading = b.bits(x, short.bits(), excess);
    if signed {
        let next = b.bits(x, short.bits() - 1, excess);
        leading = b.xor(leading, next);
    }
    let spare = b.op(Ctlz, Ty::S32, &[leading]);
    let shifted = b.binary(Shl, x, spare);
    let top = b.bits(shifted, excess.bits(), short);
    let rest = b.bits(shifted, 0, excess);
    let rest = sticky(b, rest, short);
    let top = b.or(top, rest);
    let most = b.constant(Ty::S32, excess.bits().into());
    let converted = b.op(op.opcode, ty, &[top]);
    let exponent = b.sub(most, spare);
    Some(scale_up(b, converted, exponent, format))
}

/// To `s64`: the upper half is converted first, and what it leaves of the float is exactly the lower half.
pub(super) fn to_integer_by_halves(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.scalar_format(op.arg(0))?;
    let x = op.arg(0);
    let ty = b.ty(op.arg(0));
    let signed = op.opcode == Fptosi;
    if b.ty(op.def(0)) != Ty::S64 || format.bits == 16 {
        return b.decline("this lowering is from a single or a double to `s64`");
    }
    // Rounded down, a negative number leaves a lower half that only a double can hold.
    let rounds_down = signed && format.bits == 64 && b.is_legal(Ffloor, &[ty]);
    let value = match (signed, rounds_down) {
        (_, true) => b.unary(IntrinsicTrunc, x),
        (true, _) => b.unary(Fabs, x),
        _ => x,
    };
    let scaled = b.with_float(Fmul, value, 2f64.powi(-32));
    let (high, upper) = if rounds_down {
        let floor = b.unary(Ffloor, scaled);
        (b.op(Fptosi, Ty::S32, &[floor]), floor)
    } else {
        let high = b.op(Fptoui, Ty::S32, &[scaled]);
        (high, b.op(Uitofp, ty, &[high]))
    };
    let base = b.float(ty, -(2f64.powi(32)));
    let lower = b.fma(upper, base, value);
    let low = b.op(Fptoui, Ty::S32, &[lower]);
    let mut result = b.join(Ty::S64, &[low, high]);
    if signed && !rounds_down {
        let sign = b.field(x, format.bits - 1, 1, Ty::S64, Fill::Sign);
        result = b.negate_if(result, sign);
    }
    Some(result)
}

/// Lowers the exponent until the float fits an integer of its own width, converts it, and shifts that back up.
pub(super) fn to_integer_by_scaling(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.any_ieee_format(op.arg(0))?;
    let x = op.arg(0);
    let ty = b.ty(op.arg(0));
    let signed = op.opcode == Fptosi;
    if format.bits == 16 || b.ty(op.def(0)).bits() < format.bits {
        return b.decline(
            "this lowering is from a single or a double to an integer that is no narrower",
        );
    }
    let exponent_bits = format.bits - 1 - format.fraction;
    let exponent = b.field(x, format.fraction, exponent_bits, Ty::S32, Fill::Zero);
    let excess = b.sub_imm(exponent, i64::from(format.bias + format.bits as i32 - 2));
    let shift = b.binary_imm(Smax, excess, 0);
    let top = b.bits(x, format.bits - 32, Ty::S32);
    let step = b.shl_imm(shift, format.fraction + 32 - format.bits);
    let top = b.sub(top, step);
    let lowered = b.overwrite(x, format.bits - 32, top);
    let conversion = if b.is_legal(op.opcode, &[Ty::S32, ty]) {
        op.opcode
    } else {
        Fptosi
    };
    let short = b.op(conversion, ty, &[lowered]);
    // No float reaches further up than this.
    let farthest = (format.bias as u32 + 2).next_multiple_of(32);
    let reach = Ty::scalar(b.ty(op.def(0)).bits().min(farthest));
    let extended = b.resize(short, reach, Fill::of_sign(signed));
    let amount = b.and_imm(shift, i64::from(reach.bits().next_power_of_two()) - 1);
    let is_masked = reach.bits().is_power_of_two();
    let shifted = b.binary(Shl, extended, if is_masked { amount } else { shift });
    Some(b.resize(shifted, b.ty(op.def(0)), Fill::of_sign(signed)))
}

/// `|x| < 2^n ? convert(x) : limit`, where the limit is the greatest integer, the least, or for a NaN zero.
pub(super) fn saturate(b: &mut Builder, op: &Op) -> Option<Reg> {
    let format = b.any_ieee_format(op.arg(0))?;
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let signed = op.opcode == FptosiSat;
    let magnitude_bits = ty.bits() - u32::from(signed);
    let bound = b.power_of_two(format, magnitude_bits);
    let is_high = b.compare(Predicate::Oge, x, bound);
    let mut limit = b.sext(is_high, ty);
    let fits = if signed {
        let is_low = b.compare_float(Predicate::Olt, x, 0.0);
        let magnitude = b.unary(Fabs, x);
        let top = Ty::scalar((ty.bits() - 1) % 32 + 1);
        let least = b.bit_run(top, top.bits() - 1..top.bits());
        let most = b.bit_run(top, 0..top.bits() - 1);
        let zero = b.constant(top, 0);
        let otherwise = b.select(is_low, least, zero);
        let top_limit = b.select(is_high, most, otherwise);
        limit = b.overwrite(limit, ty.bits() - top.bits(), top_limit);
        b.compare(Predicate::Olt, magnitude, bound)
    } else {
        // As unsigned numbers, negative floats and NaNs lie above every bound.
        b.compare(Predicate::Ult, x, bound)
    };
    let converted = b.op(if signed { Fptosi } else { Fptoui }, ty, &[x]);
    Some(b.select(fits, converted, limit))
}

/// Between `s64` and floats, on a target that converts only signed numbers.
pub(super) fn unsigned_by_signed(b: &mut Builder, op: &Op) -> Option<Reg> {
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let integer = if op.opcode == Uitofp { x } else { op.def(0) };
    b.require(b.ty(integer) == Ty::S64, "this lowering is for `s64`")?;
    let (is_large, large, small) = if op.opcode == Uitofp {
        let half = b.lshr_imm(x, 1);
        let odd = b.and_imm(x, 1);
        let half = b.or(half, odd);
        let half = b.op(Sitofp, ty, &[half]);
        let is_large = if b.active_bits(x) < 64 {
            b.constant(Ty::S1, 0)
        } else {
            b.compare_imm(Predicate::Slt, x, 0)
        };
        (is_large, b.binary(Fadd, half, half), b.op(Sitofp, ty, &[x]))
    } else {
        let excess = b.with_float(Fsub, x, 2f64.powi(63));
        let excess = b.op(Fptosi, ty, &[excess]);
        (
            b.compare_float(Predicate::Oge, x, 2f64.powi(63)),
            b.xor_imm(excess, i64::MIN),
            b.op(Fptosi, ty, &[x]),
        )
    };
    Some(b.select(is_large, large, small))
}
