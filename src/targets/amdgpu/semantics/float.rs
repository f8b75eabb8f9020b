//! Float instructions: the estimates, with the errors that the ISA states, and the helpers of division.

use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Ty};
use crate::semantics::classes::{DENORMAL, INFINITE, NAN, ZERO};
use crate::semantics::{Estimate, Operation, Step, Value};

pub(super) fn define(step: &Step, name: &str) -> bool {
    let ty = step.result_ty(0);
    let arg = |index| step.arg(index);
    let first_if = |test| step.choose_by(step.compare(test, arg(0), arg(1)), arg(0), arg(1));
    let result = match name {
        "rcp" | "G_AMDGPU_RCP_IFLAG" => estimate(step, Estimate::Reciprocal, arg(0)),
        "rsq" => estimate(step, Estimate::ReciprocalRoot, arg(0)),
        "sqrt" => estimate(step, Estimate::Root, arg(0)),
        "exp2" => estimate(step, Estimate::Exp2, arg(0)),
        "log" => estimate(step, Estimate::Log2, arg(0)),
        "sin" if ty != Ty::S64 => estimate(step, Estimate::Sine, arg(0)),
        "cos" if ty != Ty::S64 => estimate(step, Estimate::Cosine, arg(0)),
        "rsq.clamp" => {
            let largest = match ty {
                Ty::S64 => float(step, ty, f64::MAX),
                _ => float(step, ty, f32::MAX.into()),
            };
            let root = estimate(step, Estimate::ReciprocalRoot, arg(0));
            let capped = step.op(FminnumIeee, &[root, largest]);
            step.op(FmaxnumIeee, &[capped, step.op(Fneg, &[largest])])
        }
        "fdiv.fast" => step.op(
            Operation::from(Fdiv).with_flags(Flags::AFN),
            &[arg(0), arg(1)],
        ),
        "fract" => {
            let fraction = step.op(Fsub, &[arg(0), step.op(Ffloor, &[arg(0)])]);
            let below_one = step.with(Sub, float(step, ty, 1.0), 1);
            step.op(Fminimum, &[fraction, below_one])
        }
        "fmul.legacy" => {
            let zeros = [0, 1].map(|index| step.test(Predicate::Oeq, arg(index), 0));
            step.constant_if(step.op(Or, &zeros), 0, step.op(Fmul, &[arg(0), arg(1)]))
        }
        "G_AMDGPU_CVT_F32_UBYTE0" => step.apply(Uitofp, ty, &[arg(0).slice(0, Ty::S8)]),
        "G_AMDGPU_CVT_F32_UBYTE1" => step.apply(Uitofp, ty, &[arg(0).slice(8, Ty::S8)]),
        "G_AMDGPU_CVT_F32_UBYTE2" => step.apply(Uitofp, ty, &[arg(0).slice(16, Ty::S8)]),
        "G_AMDGPU_CVT_F32_UBYTE3" => step.apply(Uitofp, ty, &[arg(0).slice(24, Ty::S8)]),
        "frexp.mant" => step.op(Ffrexp, &[arg(0)]),
        "frexp.exp" => {
            let exponent = step.apply_to_two(Ffrexp, [arg(0).ty(), ty], &[arg(0)])[1];
            step.constant_if(step.float_class(arg(0), NAN | INFINITE), 0, exponent)
        }
        "fmed3" | "G_AMDGPU_FMED3" => median(step, step.first_args()),
        "G_AMDGPU_FMIN_LEGACY" => first_if(Predicate::Olt),
        "G_AMDGPU_FMAX_LEGACY" => first_if(Predicate::Oge),
        "div.scale" => {
            let (scaled, is_uneven) = scale(step, arg(0), arg(1), step.immediate(2) != 0);
            step.set_result(1, is_uneven);
            scaled
        }
        "div.fmas" => {
            let shift = Limits::of(ty).shift;
            let is_large = step.test(Predicate::Sgt, exponent(step, arg(2)), 0);
            let [down, none] = [shift.wrapping_neg(), 0].map(|it| step.constant(Ty::S32, it));
            let shift = step.constant_if(is_large, shift, down);
            step.scaled_fma(step.first_args(), step.choose_by(arg(3), shift, none))
        }
        "div.fixup" => fix_up(step, step.first_args()),
        _ => return false,
    };
    step.set_result(0, result);
    true
}

pub(super) fn float<'g>(step: &Step<'g>, ty: Ty, value: f64) -> Value<'g> {
    let double = step.constant(Ty::S64, value.to_bits());
    if ty.bits() == 64 {
        double
    } else {
        step.apply(Fptrunc, ty, &[double])
    }
}

/// With a NaN among them, it is the least of the others.
pub(super) fn median<'g>(step: &Step<'g>, [x, y, z]: [Value<'g>; 3]) -> Value<'g> {
    let low = step.op(FminnumIeee, &[x, y]);
    let high = step.op(FmaxnumIeee, &[x, y]);
    let has_nan = [y, z].iter().fold(step.float_class(x, NAN), |any, &value| {
        step.op(Or, &[any, step.float_class(value, NAN)])
    });
    let middle = step.op(FmaxnumIeee, &[low, step.op(FminnumIeee, &[high, z])]);
    step.choose_by(has_nan, step.op(FminnumIeee, &[low, z]), middle)
}

/// Those on singles flush denormals whatever the mode.
fn estimate<'g>(step: &Step<'g>, function: Estimate, x: Value<'g>) -> Value<'g> {
    match x.ty().bits() {
        32 => step.flushed(step.estimate(function, step.flushed(x), 1.0)),
        16 => step.estimate(function, x, 0.51),
        _ => step.estimate(function, x, 2f64.powi(29)),
    }
}

struct Limits {
    fraction: u32,
    bias: u64,
    /// Operands are scaled by 2 to this power.
    shift: u64,
    /// From this difference of exponents on, the quotient is near overflow.
    gap: u64,
}

impl Limits {
    fn of(ty: Ty) -> Limits {
        let (fraction, bias, shift, gap) = match ty.bits() {
            64 => (52, 1023, 128, 768),
            16 => (10, 15, 0, 0),
            _ => (23, 127, 64, 96),
        };
        Limits {
            fraction,
            bias,
            shift,
            gap,
        }
    }
}

/// Unbiased, and true for denormals too.
fn exponent<'g>(step: &Step<'g>, x: Value<'g>) -> Value<'g> {
    let Limits { fraction, bias, .. } = Limits::of(x.ty());
    let size = x.ty().bits();
    let field = x.slice(fraction, Ty::scalar(size.saturating_sub(fraction + 1)));
    let field = step.extend(Zext, field, 32);
    let zeros = step.apply(Ctlz, Ty::S32, &[x.low(fraction)]);
    let of_denormal = step.op(Sub, &[step.constant(Ty::S32, 0), zeros]);
    let biased = step.choose_by(step.test(Predicate::Eq, field, 0), of_denormal, field);
    step.with(Sub, biased, bias)
}

/// One operand of a division, scaled; and whether the two are scaled unevenly.
fn scale<'g>(
    step: &Step<'g>,
    dividend: Value<'g>,
    divisor: Value<'g>,
    wants_dividend: bool,
) -> (Value<'g>, Value<'g>) {
    let Limits {
        fraction,
        bias,
        shift,
        gap,
    } = Limits::of(dividend.ty());
    let top = exponent(step, dividend);
    let bottom = exponent(step, divisor);
    let distance = step.op(Sub, &[top, bottom]);
    let is_huge = step.test(Predicate::Sge, bottom, bias - 1);
    let is_tiny = step.test(Predicate::Sle, distance, 1u64.wrapping_sub(bias));
    let small = (u64::from(fraction) + 1).wrapping_sub(bias);
    let down = shift.wrapping_neg();
    // The first that holds gives the powers of two for the dividend and the divisor.
    let cases = [
        (step.test(Predicate::Sge, distance, gap), [0, shift]),
        (step.float_class(divisor, DENORMAL), [shift, shift]),
        (step.op(And, &[is_huge, is_tiny]), [0, down]),
        (is_huge, [down, down]),
        (is_tiny, [shift, 0]),
        (step.test(Predicate::Sle, top, small), [shift, shift]),
    ];
    let power = |side: usize| {
        let case =
            |later, (holds, powers): (_, [u64; 2])| step.constant_if(holds, powers[side], later);
        cases.into_iter().rfold(step.constant(Ty::S32, 0), case)
    };
    let operand = if wants_dividend { dividend } else { divisor };
    let zero = step.op(Fneg, &[step.constant(dividend.ty(), 0)]);
    let factors = [operand, float(step, operand.ty(), 1.0), zero];
    let scaled = step.scaled_fma(factors, power(usize::from(!wants_dividend)));
    (scaled, step.compare(Predicate::Ne, power(0), power(1)))
}

/// The quotient with the right sign, or what zeros, infinities, NaNs and exponents far apart make of it.
fn fix_up<'g>(step: &Step<'g>, [quotient, divisor, dividend]: [Value<'g>; 3]) -> Value<'g> {
    let ty = quotient.ty();
    let Limits { fraction, bias, .. } = Limits::of(quotient.ty());
    let distance = step.op(Sub, &[exponent(step, dividend), exponent(step, divisor)]);
    let either = |x, y| step.op(Or, &[x, y]);
    let is_special = |x| {
        let is_zero = step.test(Predicate::Oeq, x, 0);
        either(step.float_class(x, NAN | INFINITE | ZERO), is_zero)
    };
    let is_far = step.test(Predicate::Sgt, distance, bias + 1);
    let overflows = either(is_far, step.float_class(quotient, NAN));
    let magnitude = step.choose_by(overflows, float(step, ty, f64::INFINITY), quotient);
    let least = (bias + u64::from(fraction)).wrapping_neg();
    let magnitude = step.constant_if(step.test(Predicate::Slt, distance, least), 0, magnitude);
    let signed = step.op(Fcopysign, &[magnitude, step.op(Xor, &[dividend, divisor])]);
    let has_special = either(is_special(dividend), is_special(divisor));
    step.choose_by(has_special, step.op(Fdiv, &[dividend, divisor]), signed)
}
