//! Float division and square root from the hardware's estimates, and the operations whose form depends on the mode.

use super::Supports;
use super::mode::{self, Denormals};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Marks, Name, Operand, Predicate, Reg, Ty, name};

/// Classes of `G_IS_FPCLASS`.
const ZERO_OR_PLUS_INFINITY: i64 = 0x260;

/// An intrinsic whose one result has the type of its first operand.
pub(super) fn hardware(b: &mut Builder, name: Name, args: &[Reg]) -> Reg {
    b.intrinsic(name, [b.ty(args[0])], args)[0]
}

pub(super) fn divide(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    let is_rough = op.flags.contains(Flags::AFN) || ty == Ty::S16 && op.flags.contains(Flags::ARCP);
    let quotient = match ty {
        Ty::S16 if !is_rough => divide_halves(b, x, y),
        Ty::S16 if !b.subtarget().supports("has_16bit") => {
            let [x, y] = [x, y].map(|half| b.op(Fpext, Ty::S32, &[half]));
            let quotient = divide_roughly(b, x, y);
            b.op(Fptrunc, ty, &[quotient])
        }
        Ty::S16 | Ty::S32 | Ty::S64 if is_rough => divide_roughly(b, x, y),
        Ty::S32 | Ty::S64 => divide_exactly(b, x, y),
        _ => return b.decline("this action is for halves, singles and doubles"),
    };
    Some(quotient)
}

/// One of Newton's steps toward `1 / y`.
fn refine_inverse(b: &mut Builder, inverse: Reg, y: Reg) -> Reg {
    let one = b.float(b.ty(y), 1.0);
    let error = b.residual(one, y, inverse);
    b.fma(error, inverse, inverse)
}

/// Adds what is left of `x` after `quotient * y`, divided by `y`.
fn refine_quotient(b: &mut Builder, quotient: Reg, [x, y, inverse]: [Reg; 3]) -> Reg {
    let rest = b.residual(x, y, quotient);
    b.fma(rest, inverse, quotient)
}

fn divide_roughly(b: &mut Builder, x: Reg, y: Reg) -> Reg {
    let ty = b.ty(x);
    let mut inverse = hardware(b, name!("llvm.amdgcn.rcp"), &[y]);
    if ty == Ty::S64 {
        inverse = refine_inverse(b, inverse, y);
        let quotient = b.binary(Fmul, x, inverse);
        return refine_quotient(b, quotient, [x, y, inverse]);
    }
    let one = b.float(ty, 1.0);
    let minus_one = b.float(ty, -1.0);
    match () {
        () if b.is_same(x, one) => inverse,
        () if b.is_same(x, minus_one) => b.unary(Fneg, inverse),
        () => b.binary(Fmul, x, inverse),
    }
}

/// A quotient of halves is a tie or lies 2⁻²³ of itself from one, and one correction brings a single nearer than that.
fn divide_halves(b: &mut Builder, x: Reg, y: Reg) -> Reg {
    let [x, y] = [x, y].map(|half| b.op(Fpext, Ty::S32, &[half]));
    let inverse = hardware(b, name!("llvm.amdgcn.rcp"), &[y]);
    let quotient = b.binary(Fmul, x, inverse);
    let quotient = refine_quotient(b, quotient, [x, y, inverse]);
    let fixed = hardware(b, name!("llvm.amdgcn.div.fixup"), &[quotient, y, x]);
    b.op(Fptrunc, Ty::S16, &[fixed])
}

/// `div.scale` moves both operands clear of overflow and denormals, `div.fmas` undoes that in the last rounding, and
/// `div.fixup` sees to zeros, infinities and NaNs.
fn divide_exactly(b: &mut Builder, x: Reg, y: Reg) -> Reg {
    let ty = b.ty(x);
    let [[divisor, _], [dividend, mut is_scaled]] = [0, 1].map(|which| {
        let args = [x.into(), y.into(), Operand::Imm(which)];
        b.intrinsic(name!("llvm.amdgcn.div.scale"), [ty, Ty::S1], &args)
    });
    let estimate = hardware(b, name!("llvm.amdgcn.rcp"), &[divisor]);
    let iterate = |b: &mut Builder| {
        let mut inverse = refine_inverse(b, estimate, divisor);
        if ty == Ty::S64 {
            inverse = refine_inverse(b, inverse, divisor);
        }
        let mut quotient = b.binary(Fmul, dividend, inverse);
        if ty == Ty::S32 {
            quotient = refine_quotient(b, quotient, [dividend, divisor, inverse]);
        }
        [b.residual(dividend, divisor, quotient), inverse, quotient]
    };
    let [rest, inverse, quotient] = if ty == Ty::S32 {
        mode::keeping_denormals(b, iterate)
    } else {
        iterate(b)
    };
    if ty == Ty::S64 && !b.subtarget().supports("sea_islands") {
        // SI's flag is unusable for doubles. It should say that exactly one operand was scaled.
        let [kept_x, kept_y] = [[x, dividend], [y, divisor]].map(|pair| {
            let [old, new] = pair.map(|value| b.bits(value, 32, Ty::S32));
            b.compare(Predicate::Eq, old, new)
        });
        is_scaled = b.xor(kept_x, kept_y);
    }
    let args = [rest, inverse, quotient, is_scaled];
    let rounded = hardware(b, name!("llvm.amdgcn.div.fmas"), &args);
    hardware(b, name!("llvm.amdgcn.div.fixup"), &[rounded, y, x])
}

/// `llvm.amdgcn.fdiv.fast`: a huge divisor is scaled down, as the reciprocal cannot be denormal.
pub(super) fn divide_fast(b: &mut Builder, op: &Op) -> Option<Reg> {
    let Some([x, y]) = super::actions::operands(b, op, &[Ty::S32])
        .filter(|args: &[Reg; 2]| args.map(|it| b.ty(it)) == [Ty::S32; 2])
    else {
        return b.decline("this intrinsic divides two singles");
    };
    let constant = b
        .constant_value(y)
        .map(|bits| f64::from(f32::from_bits(bits as u32)));
    if let Some(divisor) =
        constant.filter(|it| (2f64.powi(-96)..=2f64.powi(96)).contains(&it.abs()))
    {
        return Some(b.with_float(Fmul, x, 1.0 / divisor));
    }
    let magnitude = b.unary(Fabs, y);
    let is_huge = b.compare_float(Predicate::Ogt, magnitude, 2f64.powi(96));
    let scale = b.select_float(is_huge, Ty::S32, 2f64.powi(-32), 1.0);
    let divisor = b.binary(Fmul, y, scale);
    let inverse = hardware(b, name!("llvm.amdgcn.rcp"), &[divisor]);
    let scaled = b.binary(Fmul, x, inverse);
    Some(b.binary(Fmul, scale, scaled))
}

pub(super) fn square_root(b: &mut Builder, op: &Op) -> Option<Reg> {
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let (threshold, half_scale, root): (_, _, fn(&mut Builder, Reg) -> Reg) = match ty {
        Ty::S32 if op.flags.contains(Flags::AFN) => {
            (None, 0, |b, x| hardware(b, name!("llvm.amdgcn.sqrt"), &[x]))
        }
        Ty::S32 => ((!b.is_extended_half(x)).then_some(-32), 48, single_root),
        Ty::S64 => (Some(-767), 128, double_root),
        _ => return b.decline("this action is for singles and doubles"),
    };
    let Some(threshold) = threshold else {
        return Some(root(b, x));
    };
    // A small operand is scaled up, so that the residuals are not denormal.
    let is_small = b.compare_float(Predicate::Olt, x, 2f64.powi(threshold));
    let zero = b.constant(Ty::S32, 0);
    let [up, down] = [2 * half_scale, -half_scale].map(|exponent| {
        let exponent = b.constant(Ty::S32, exponent);
        b.select(is_small, exponent, zero)
    });
    let scaled = b.binary(Fldexp, x, up);
    let scaled_root = root(b, scaled);
    Some(b.binary(Fldexp, scaled_root, down))
}

/// The estimate is at most one step off. Its product with a neighbour tells which side of their midpoint the root is on.
/// For zeros and infinity those products are NaN or zero, which choose no neighbour.
fn single_root(b: &mut Builder, x: Reg) -> Reg {
    let estimate = hardware(b, name!("llvm.amdgcn.sqrt"), &[x]);
    [(-1, Predicate::Ole), (1, Predicate::Ogt)]
        .into_iter()
        .fold(estimate, |root, (step, is_nearer)| {
            let neighbour = b.add_imm(estimate, step);
            let rest = b.residual(x, neighbour, estimate);
            let is_nearer = b.compare_float(is_nearer, rest, 0.0);
            b.select(is_nearer, neighbour, root)
        })
}

/// Goldschmidt's step improves the root and half its inverse together; two of Newton's then settle the last bit.
fn double_root(b: &mut Builder, x: Reg) -> Reg {
    let estimate = hardware(b, name!("llvm.amdgcn.rsq"), &[x]);
    let half = b.float(Ty::S64, 0.5);
    let root = b.binary(Fmul, x, estimate);
    let half_inverse = b.binary(Fmul, estimate, half);
    let error = b.residual(half, half_inverse, root);
    let mut root = b.fma(root, error, root);
    let half_inverse = b.fma(half_inverse, error, half_inverse);
    for _ in 0..2 {
        root = refine_quotient(b, root, [x, root, half_inverse]);
    }
    let mut is_own_root = b.is_in_class(x, ZERO_OR_PLUS_INFINITY);
    if !Denormals::in_hand(b, 64).are_all_kept() {
        let is_zero = b.compare_float(Predicate::Oeq, x, 0.0);
        is_own_root = b.or(is_own_root, is_zero);
    }
    b.select(is_own_root, x, root)
}

/// `llvm.amdgcn.rsq.clamp`
pub(super) fn clamped_inverse_root(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x] = super::actions::operands(b, op, &[Ty::S32, Ty::S64])?;
    let root = hardware(b, name!("llvm.amdgcn.rsq"), &[x]);
    let largest = if b.ty(x) == Ty::S32 {
        f32::MAX.into()
    } else {
        f64::MAX
    };
    let capped = b.with_float(FminnumIeee, root, largest);
    Some(b.with_float(FmaxnumIeee, capped, -largest))
}

/// `llvm.amdgcn.fmed3`. Where two operands are 0 and 1, LLVM 22 reads the third from one place too far, so it stands
/// there again.
pub(super) fn median(b: &mut Builder, op: &Op) -> Option<()> {
    let [x, y, z] = super::actions::operands(b, op, &[Ty::S16, Ty::S32, Ty::S64])?;
    let again = Operand::Reg(z, Marks::IMPLICIT);
    let args = [x.into(), y.into(), z.into(), again];
    let inst = b.instruction("G_AMDGPU_FMED3", op.flags, &[op.def(0).into()], &args, None);
    b.mark_pure(inst);
    Some(())
}

pub(super) fn split_exponent(b: &mut Builder, op: &Op) -> [Reg; 2] {
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let mut mantissa = hardware(b, name!("llvm.amdgcn.frexp.mant"), &[x]);
    let integer = Ty::scalar(ty.bits().min(32));
    let [exponent] = b.intrinsic(name!("llvm.amdgcn.frexp.exp"), [integer], &[x]);
    if !b.subtarget().supports("sea_islands") {
        // SI makes a NaN of infinity.
        let magnitude = b.unary(Fabs, x);
        let is_finite = b.compare_float(Predicate::Olt, magnitude, f64::INFINITY);
        mantissa = b.select(is_finite, mantissa, x);
    }
    [mantissa, b.sext(exponent, b.ty(op.def(1)))]
}
