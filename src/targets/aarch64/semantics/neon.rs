//! NEON's intrinsics, and the operations that LLVM has for them on AArch64 alone.

use crate::mir::Opcode::{self, *};
use crate::mir::{Flags, Operand, Predicate, Ty};
use crate::semantics::{Operation, Step, Value, named};

/// NEON's intrinsics that are generic operations, without `llvm.aarch64.neon.`.
const GENERIC_INTRINSICS: [(&str, Opcode); 22] = [
    ("abs", Abs),
    ("smax", Smax),
    ("smin", Smin),
    ("umax", Umax),
    ("umin", Umin),
    ("sabd", Abds),
    ("uabd", Abdu),
    ("shadd", Savgfloor),
    ("uhadd", Uavgfloor),
    ("srhadd", Savgceil),
    ("urhadd", Uavgceil),
    ("sqadd", Saddsat),
    ("uqadd", Uaddsat),
    ("sqsub", Ssubsat),
    ("uqsub", Usubsat),
    ("sqxtn", TruncSsatS),
    ("sqxtun", TruncSsatU),
    ("uqxtn", TruncUsatU),
    ("fmax", Fmaximum),
    ("fmin", Fminimum),
    ("fmaxnm", Fmaxnum),
    ("fminnm", Fminnum),
];

/// Intrinsics that are an operation of LLVM's under another name. What they compute is not modelled.
const RENAMED_INTRINSICS: [(&str, &str); 5] = [
    ("pmull", "G_PMULL"),
    ("pmull64", "G_PMULL"),
    ("vsli", "G_SLI"),
    ("vsri", "G_SRI"),
    ("sqshlu", "G_SQSHLU_I"),
];

/// The one result of an instruction that has no effects.
pub(super) fn result<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    if let Some(intrinsic) = step.name().strip_prefix("llvm.aarch64.neon.") {
        return neon_intrinsic(step, intrinsic);
    }
    match step.name() {
        "G_ICMP" | "G_FCMP" => comparison_mask(step),
        "G_FCMEQ" => Some(mask_of(step, Predicate::Oeq, 0)),
        "G_FCMGE" => Some(mask_of(step, Predicate::Oge, 0)),
        "G_FCMGT" => Some(mask_of(step, Predicate::Ogt, 0)),
        "G_BSP" => Some(bitwise_select(step)),
        "G_SADDLP" => Some(add_pairs(step, Sext)),
        "G_UADDLP" => Some(add_pairs(step, Zext)),
        "G_SADDLV" => Some(long_sum_in_vector(step, Sext)),
        "G_UADDLV" => Some(long_sum_in_vector(step, Zext)),
        "G_FPTRUNC_ODD" => Some(truncate_to_odd(step)),
        "G_SMULL" => Some(long_multiply(step, Sext)),
        "G_UMULL" => Some(long_multiply(step, Zext)),
        "G_SDOT" => Some(dot_product(step, [Sext, Sext])),
        "G_UDOT" => Some(dot_product(step, [Zext, Zext])),
        "G_USDOT" => Some(dot_product(step, [Zext, Sext])),
        "G_VASHR" => Some(shift_right(step, Ashr)),
        "G_VLSHR" => Some(shift_right(step, Lshr)),
        "G_SRSHR_I" => Some(rounded_shift_right(step, Ashr)),
        "G_URSHR_I" => Some(rounded_shift_right(step, Lshr)),
        name => {
            let &(_, operation) = RENAMED_INTRINSICS.iter().find(|row| row.1 == name)?;
            Some(unmodelled(step, operation))
        }
    }
}

fn neon_intrinsic<'g>(step: &Step<'g>, name: &str) -> Option<Value<'g>> {
    let reduce = |reduction: Opcode, extension: Opcode| {
        let vector = step.arg(0);
        let lane = step.apply(reduction, vector.ty().lane(), &[vector]);
        match step.result_ty(0) {
            ty if ty == lane.ty() => lane,
            ty => step.apply(extension, ty, &[lane]),
        }
    };
    let narrow = |saturation: Opcode, value| step.apply(saturation, step.result_ty(0), &[value]);
    if let Some(operation) = named(&RENAMED_INTRINSICS, name) {
        return Some(unmodelled(step, operation));
    }
    Some(match name {
        "sqshrn" => narrow(TruncSsatS, shift_right(step, Ashr)),
        "sqshrun" => narrow(TruncSsatU, shift_right(step, Ashr)),
        "uqshrn" => narrow(TruncUsatU, shift_right(step, Lshr)),
        "sqrshrn" => narrow(TruncSsatS, rounded_shift_right(step, Ashr)),
        "sqrshrun" => narrow(TruncSsatU, rounded_shift_right(step, Ashr)),
        "uqrshrn" => narrow(TruncUsatU, rounded_shift_right(step, Lshr)),
        "saddlv" => long_sum(step, Sext, step.result_ty(0)),
        "uaddlv" => long_sum(step, Zext, step.result_ty(0)),
        "saddlp" => add_pairs(step, Sext),
        "uaddlp" => add_pairs(step, Zext),
        "smull" => long_multiply(step, Sext),
        "umull" => long_multiply(step, Zext),
        "sdot" => dot_product(step, [Sext, Sext]),
        "udot" => dot_product(step, [Zext, Zext]),
        "usdot" => dot_product(step, [Zext, Sext]),
        "tbl1" => look_up(step),
        "saddv" => reduce(VecreduceAdd, Sext),
        "uaddv" => reduce(VecreduceAdd, Zext),
        "smaxv" => reduce(VecreduceSmax, Sext),
        "sminv" => reduce(VecreduceSmin, Sext),
        "umaxv" => reduce(VecreduceUmax, Zext),
        "uminv" => reduce(VecreduceUmin, Zext),
        _ => {
            let opcode = named(&GENERIC_INTRINSICS, name)?;
            let args = step.args();
            step.apply(with_own_flags(step, opcode), step.result_ty(0), &args)
        }
    })
}

/// Each byte of the second operand names one of the 16 of the first, or else a zero.
fn look_up<'g>(step: &Step<'g>) -> Value<'g> {
    let (table, indices) = (step.arg(0), step.arg(1));
    let lane = |at: u32| {
        let index = indices.lane(at);
        let is_inside = step.apply(Predicate::Ult, Ty::S1, &[index, step.constant(Ty::S8, 16)]);
        let place = step.apply(Zext, Ty::S64, &[index.low(4)]);
        let found = step.apply(ExtractVectorElt, Ty::S8, &[table, place]);
        step.apply(
            Select,
            Ty::S8,
            &[is_inside, found, step.constant(Ty::S8, 0)],
        )
    };
    let ty = indices.ty();
    step.concat(ty, &(0..ty.lanes()).map(lane).collect::<Vec<_>>())
}

/// `operation`, with the flags of the instruction that it stands for.
fn with_own_flags(step: &Step, operation: impl Into<Operation>) -> Operation {
    let flags = step.flags().unwrap_or(Flags::NONE);
    operation.into().with_flags(flags)
}

/// In a vector, a true lane is all ones.
fn comparison_mask<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let ty = step.result_ty(0);
    let &Operand::Predicate(predicate) = step.operands().first()? else {
        return None;
    };
    if !ty.is_vector() || ty.lane_bits() == 1 {
        return None;
    }
    Some(mask_of(step, predicate, 1))
}

/// Compares the operand at `first` with the next.
fn mask_of<'g>(step: &Step<'g>, predicate: Predicate, first: usize) -> Value<'g> {
    let ty = step.result_ty(0);
    let compare = with_own_flags(step, predicate);
    let operands = [step.arg(first), step.arg(first + 1)];
    let truth = step.apply(compare, ty.with_lane(Ty::S1), &operands);
    step.apply(Sext, ty, &[truth])
}

/// Each bit is that of the second operand where the first has a one, and otherwise that of the third.
fn bitwise_select<'g>(step: &Step<'g>) -> Value<'g> {
    let bits = Ty::vector(step.result_ty(0).bits(), Ty::S1);
    let operands = [0, 1, 2].map(|index| step.arg(index).cast(bits));
    step.apply(Select, bits, &operands).cast(step.result_ty(0))
}

/// Lane `i` is the sum of the extended lanes `2i` and `2i + 1`.
fn add_pairs<'g>(step: &Step<'g>, extension: Opcode) -> Value<'g> {
    let ty = step.result_ty(0);
    let extended = |index: u32| step.apply(extension, ty.lane(), &[step.arg(0).lane(index)]);
    let sum = |pair: u32| step.op(Add, &[extended(2 * pair), extended(2 * pair + 1)]);
    step.join_each(ty.lanes(), sum).cast(ty)
}

fn long_multiply<'g>(step: &Step<'g>, extension: Opcode) -> Value<'g> {
    let ty = step.result_ty(0);
    let factors = [0, 1].map(|index| step.apply(extension, ty, &[step.arg(index)]));
    step.apply(Mul, ty, &factors)
}

/// Adds to lane `i` of the first operand the products of the lanes `4i` to `4i + 3` of the other two.
fn dot_product<'g>(step: &Step<'g>, extensions: [Opcode; 2]) -> Value<'g> {
    let ty = step.result_ty(0);
    let product = |index: u32| {
        let byte = |side: usize| step.arg(1 + side).lane(index);
        let factors = [0, 1].map(|side| step.apply(extensions[side], ty.lane(), &[byte(side)]));
        step.op(Mul, &factors)
    };
    let sum = |lane: u32| {
        let products = (4 * lane..4 * lane + 4).map(product);
        products.fold(step.arg(0).lane(lane), |sum, term| {
            step.op(Add, &[sum, term])
        })
    };
    step.join_each(ty.lanes(), sum).cast(ty)
}

/// The sum of all lanes, each extended to `ty`.
fn long_sum<'g>(step: &Step<'g>, extension: Opcode, ty: Ty) -> Value<'g> {
    let vector = step.arg(0);
    let extended = step.apply(extension, vector.ty().with_lane(ty), &[vector]);
    step.apply(VecreduceAdd, ty, &[extended])
}

/// The sum has twice the bits of a lane, and the rest of the register is zero.
fn long_sum_in_vector<'g>(step: &Step<'g>, extension: Opcode) -> Value<'g> {
    let ty = step.result_ty(0);
    let double = Ty::scalar(2 * step.arg(0).ty().lane_bits());
    let sum = long_sum(step, extension, double);
    step.apply(Zext, ty.as_scalar(), &[sum]).cast(ty)
}

/// Rounds toward zero, and sets the lowest bit if that was not exact.
fn truncate_to_odd<'g>(step: &Step<'g>) -> Value<'g> {
    let ty = step.result_ty(0);
    let exact = step.arg(0);
    let nearest = step.apply(Fptrunc, ty, &[exact]);
    let rounded = step.apply(Fpext, exact.ty(), &[nearest]);
    let magnitudes = [rounded, exact].map(|value| step.apply(Fabs, exact.ty(), &[value]));
    let one_if = |predicate: Predicate| {
        let truth = step.apply(predicate, ty.with_lane(Ty::S1), &magnitudes);
        step.apply(Zext, ty, &[truth])
    };
    let toward_zero = step.apply(Sub, ty, &[nearest, one_if(Predicate::Ogt)]);
    step.apply(Or, ty, &[toward_zero, one_if(Predicate::One)])
}

/// Some function of the operands. An amount of a shift is taken as a byte, be it a number, a constant or a splat.
fn unmodelled<'g>(step: &Step<'g>, operation: &str) -> Value<'g> {
    let mut args = step.args();
    let is_shift = matches!(operation, "G_SLI" | "G_SRI" | "G_SQSHLU_I");
    if let Some(amount) = args.last_mut().filter(|_| is_shift) {
        *amount = amount.slice(0, Ty::S8);
    }
    step.opaque(operation, step.result_ty(0), &args)
}

/// Each lane of the first operand, shifted by the constant that is the second, less `less`.
fn shifted<'g>(step: &Step<'g>, shift: Opcode, less: u64) -> Value<'g> {
    let amount = step.arg(1).as_constant().unwrap_or(0).saturating_sub(less);
    step.with(shift, step.arg(0), amount)
}

fn shift_right<'g>(step: &Step<'g>, shift: Opcode) -> Value<'g> {
    shifted(step, shift, 0)
}

/// Adds the last bit that is shifted out.
fn rounded_shift_right<'g>(step: &Step<'g>, shift: Opcode) -> Value<'g> {
    let half = step.with(And, shifted(step, shift, 1), 1);
    step.op(Add, &[shift_right(step, shift), half])
}
