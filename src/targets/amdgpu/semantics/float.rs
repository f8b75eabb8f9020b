//! Float instructions: the estimates, with the errors that the ISA states, and the helpers of division.

use super::Formulas;
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Ty};
use crate::semantics::{Estimate, Operation, Step, Value};

/// Classes of `G_IS_FPCLASS`.
const NAN: i64 = 0x3;
const INFINITE: i64 = 0x204;
const ZERO: i64 = 0x60;
const DENORMAL: i64 = 0x90;

pub(super) fn define(step: &Step, name: &str) -> bool {
    let ty = step.result_ty(0);
    let arg = |index| step.arg(index);
    let result = match name {
        "rcp" | "G_AMDGPU_RCP_IFLAG" => estimate(step, Estimate::Reciprocal, arg(0)),
        "rsq" => estimate(step, Estimate::ReciprocalRoot, arg(0)),
        "sqrt" => estimate(step, Estimate::Root, arg(0)),
        "exp2" => estimate(step, Estimate::Exp2, arg(0)),
        "log" => estimate(step, Estimate::Log2, arg(0)),
        "sin" if ty != Ty::S64 => estimate(step, Estimate::Sine, arg(0)),
        "cos" if ty != Ty::S64 => estimate(step, Estimate::Cosine, arg(0)),
        "rsq.clamp" => {
            let largest = float(
                step,
                ty,
                if ty == Ty::S64 {
                    f64::MAX
                } else {
                    f32::MAX.into()
                },
            );
            let capped = step.op(
                FminnumIeee,
                &[estimate(step, Estimate::ReciprocalRoot, arg(0)), largest],
            );
            step.op(FmaxnumIeee, &[capped, step.op(Fneg, &[largest])])
        }
        "fdiv.fast" => step.op(
            Operation::from(Fdiv).with_flags(crate::mir::Flags::AFN),
            &[arg(0), arg(1)],
        ),
        "fract" => {
            let fraction = step.op(Fsub, &[arg(0), step.op(Ffloor, &[arg(0)])]);
            step.op(
                Fminimum,
                &[fraction, step.with(Sub, float(step, ty, 1.0), 1)],
            )
        }
        "fmul.legacy" => {
            let has_zero = step.op(
                Or,
                &[0, 1].map(|index| step.test(Predicate::Oeq, arg(index), 0)),
            );
            step.choose_by(
                has_zero,
                step.constant(ty, 0),
                step.op(Fmul, &[arg(0), arg(1)]),
            )
        }
        "G_AMDGPU_CVT_F32_UBYTE0" => step.apply(Uitofp, ty, &[arg(0).slice(0, Ty::S8)]),
        "G_AMDGPU_CVT_F32_UBYTE1" => step.apply(Uitofp, ty, &[arg(0).slice(8, Ty::S8)]),
        "G_AMDGPU_CVT_F32_UBYTE2" => step.apply(Uitofp, ty, &[arg(0).slice(16, Ty::S8)]),
        "G_AMDGPU_CVT_F32_UBYTE3" => step.apply(Uitofp, ty, &[arg(0).slice(24, Ty::S8)]),
        "frexp.mant" => step.op(Ffrexp, &[arg(0)]),
        "frexp.exp" => {
            let exponent = step.apply_to_two(Ffrexp, [arg(0).ty(), ty], &[arg(0)])[1];
            step.choose_by(
                is_in(step, arg(0), NAN | INFINITE),
                step.constant(ty, 0),
                exponent,
            )
        }
        "fmed3" | "G_AMDGPU_FMED3" => median(step, [0, 1, 2].map(arg)),
        "G_AMDGPU_FMIN_LEGACY" => step.choose_by(
            step.apply(Predicate::Olt, Ty::S1, &[arg(0), arg(1)]),
            arg(0),
            arg(1),
        ),
        "G_AMDGPU_FMAX_LEGACY" => step.choose_by(
            step.apply(Predicate::Oge, Ty::S1, &[arg(0), arg(1)]),
            arg(0),
            arg(1),
        ),
        "div.scale" => {
            let (scaled, is_uneven) = scale(step, arg(0), arg(1), step.immediate(2) != 0);
            step.set_result(1, is_uneven);
            scaled
        }
        "div.fmas" => {
            let limits = Limits::of(ty);
            let [x, y, z] = [0, 1, 2].map(arg);
            let is_large = step.test(Predicate::Sgt, exponent(step, z), 0);
            let shift = step.choose_by(
                is_large,
                step.constant(Ty::S32, limits.shift),
                step.constant(Ty::S32, limits.shift.wrapping_neg()),
            );
            step.scaled_fma(
                [x, y, z],
                step.choose_by(arg(3), shift, step.constant(Ty::S32, 0)),
            )
        }
        "div.fixup" => fix_up(step, [0, 1, 2].map(arg)),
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

pub(super) fn is_in<'g>(step: &Step<'g>, x: Value<'g>, classes: i64) -> Value<'g> {
    step.apply(
        Operation::from(IsFpclass).with_immediate(classes),
        Ty::S1,
        &[x],
    )
}

/// With a NaN among them, it is the least of the others.
pub(super) fn median<'g>(step: &Step<'g>, [x, y, z]: [Value<'g>; 3]) -> Value<'g> {
    let low = step.op(FminnumIeee, &[x, y]);
    let high = step.op(FmaxnumIeee, &[x, y]);
    let has_nan = [y, z].iter().fold(is_in(step, x, NAN), |any, &value| {
        step.op(Or, &[any, is_in(step, value, NAN)])
    });
    step.choose_by(
        has_nan,
        step.op(FminnumIeee, &[low, z]),
        step.op(FmaxnumIeee, &[low, step.op(FminnumIeee, &[high, z])]),
    )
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
        match ty.bits() {
            64 => Limits {
                fraction: 52,
                bias: 1023,
                shift: 128,
                gap: 768,
            },
            16 => Limits {
                fraction: 10,
                bias: 15,
                shift: 0,
                gap: 0,
            },
            _ => Limits {
                fraction: 23,
                bias: 127,
                shift: 64,
                gap: 96,
            },
        }
    }
}

/// Unbiased, and true for denormals too.
fn exponent<'g>(step: &Step<'g>, x: Value<'g>) -> Value<'g> {
    let Limits { fraction, bias, .. } = Limits::of(x.ty());
    let size = x.ty().bits();
    let field = step.extend(
        Zext,
        x.slice(fraction, Ty::scalar(size.saturating_sub(fraction + 1))),
        32,
    );
    let of_denormal = step.op(
        Sub,
        &[
            step.constant(Ty::S32, 0),
            step.apply(Ctlz, Ty::S32, &[x.slice(0, Ty::scalar(fraction))]),
        ],
    );
    step.with(
        Sub,
        step.choose_by(step.test(Predicate::Eq, field, 0), of_denormal, field),
        bias,
    )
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
    let down = shift.wrapping_neg();
    // The first that holds gives the powers of two for the dividend and the divisor.
    let cases = [
        (step.test(Predicate::Sge, distance, gap), [0, shift]),
        (is_in(step, divisor, DENORMAL), [shift, shift]),
        (step.op(And, &[is_huge, is_tiny]), [0, down]),
        (is_huge, [down, down]),
        (is_tiny, [shift, 0]),
        (
            step.test(
                Predicate::Sle,
                top,
                (u64::from(fraction) + 1).wrapping_sub(bias),
            ),
            [shift, shift],
        ),
    ];
    let power = |side: usize| {
        cases
            .iter()
            .rev()
            .fold(step.constant(Ty::S32, 0), |later, (holds, powers)| {
                step.choose_by(*holds, step.constant(Ty::S32, powers[side]), later)
            })
    };
    let operand = if wants_dividend { dividend } else { divisor };
    let zero = step.op(Fneg, &[step.constant(dividend.ty(), 0)]);
    let scaled = step.scaled_fma(
        [operand, float(step, operand.ty(), 1.0), zero],
        power(usize::from(!wants_dividend)),
    );
    (
        scaled,
        step.apply(Predicate::Ne, Ty::S1, &[power(0), power(1)]),
    )
}

/// The quotient with the right sign, or what zeros, infinities, NaNs and exponents far apart make of it.
fn fix_up<'g>(step: &Step<'g>, [quotient, divisor, dividend]: [Value<'g>; 3]) -> Value<'g> {
    let ty = quotient.ty();
    let Limits { fraction, bias, .. } = Limits::of(quotient.ty());
    let distance = step.op(Sub, &[exponent(step, dividend), exponent(step, divisor)]);
    let is_special = |x| {
        step.op(
            Or,
            &[
                is_in(step, x, NAN | INFINITE | ZERO),
                step.test(Predicate::Oeq, x, 0),
            ],
        )
    };
    let overflows = step.op(
        Or,
        &[
            step.test(Predicate::Sgt, distance, bias + 1),
            is_in(step, quotient, NAN),
        ],
    );
    let magnitude = step.choose_by(overflows, float(step, ty, f64::INFINITY), quotient);
    let underflows = step.test(
        Predicate::Slt,
        distance,
        (bias + u64::from(fraction)).wrapping_neg(),
    );
    let signed = step.op(
        Fcopysign,
        &[
            step.choose_by(underflows, step.constant(ty, 0), magnitude),
            step.op(Xor, &[dividend, divisor]),
        ],
    );
    step.choose_by(
        step.op(Or, &[is_special(dividend), is_special(divisor)]),
        step.op(Fdiv, &[dividend, divisor]),
        signed,
    )
}
