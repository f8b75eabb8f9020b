//! The vector unit's instructions that the combiner makes, with their source and output modifiers.

use super::float::float;
use super::integer::{median, permute_bytes, truth_table};
use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value};
use crate::targets::amdgpu::mode::{is_ieee, is_on};

/// Each computes `OUTER(INNER(x, y), z)`.
const NESTED: [(&str, Opcode, Opcode); 18] = [
    ("XOR3_B32", Xor, Xor),
    ("MIN3_I32", Smin, Smin),
    ("MAX3_I32", Smax, Smax),
    ("MIN3_U32", Umin, Umin),
    ("MAX3_U32", Umax, Umax),
    ("ADD3_U32", Add, Add),
    ("OR3_B32", Or, Or),
    ("AND_OR_B32", Or, And),
    ("LSHL_OR_B32", Or, Shl),
    ("LSHL_ADD_U32", Add, Shl),
    ("ADD_LSHL_U32", Shl, Add),
    ("XAD_U32", Add, Xor),
    ("MIN3_F32", FminnumIeee, FminnumIeee),
    ("MAX3_F32", FmaxnumIeee, FmaxnumIeee),
    ("MINIMUM3_F32", Fminimum, Fminimum),
    ("MAXIMUM3_F32", Fmaximum, Fmaximum),
    ("PK_MINIMUM3_F16", Fminimum, Fminimum),
    ("PK_MAXIMUM3_F16", Fmaximum, Fmaximum),
];

const PLAIN: [(&str, Opcode); 18] = [
    ("ADD_F32", Fadd),
    ("SUB_F32", Fsub),
    ("MUL_F32", Fmul),
    ("MAX_F32", FmaxnumIeee),
    ("FMA_F32", Fma),
    ("MAD_F32", Fmad),
    ("PK_ADD_F32", Fadd),
    ("PK_MUL_F32", Fmul),
    ("PK_FMA_F32", Fma),
    ("PK_ADD_F16", Fadd),
    ("PK_MUL_F16", Fmul),
    ("PK_FMA_F16", Fma),
    ("PK_ADD_U16", Add),
    ("PK_MUL_LO_U16", Mul),
    ("PK_MIN_I16", Smin),
    ("PK_MAX_I16", Smax),
    ("PK_MIN_U16", Umin),
    ("PK_MAX_U16", Umax),
];

pub(super) fn define(step: &Step, name: &str) -> bool {
    let Some(name) = name
        .strip_prefix("V_")
        .filter(|name| name.starts_with("PK_") || name.ends_with("_e64"))
    else {
        return false;
    };
    let name = name.trim_end_matches("_e64");
    if step.give(unmodified(step, name)) {
        return true;
    }
    let nested = NESTED.iter().find(|row| row.0 == name);
    let plain = PLAIN.iter().find(|row| row.0 == name);
    let count = if plain.is_some_and(|row| !matches!(row.1, Fma | Fmad)) {
        2
    } else {
        3
    };
    let is_packed = name.starts_with("PK_");
    let is_float = name.ends_with("F32") && !is_packed;
    let packed_lane = if name.ends_with("F32") {
        Ty::S32
    } else {
        Ty::S16
    };
    // A clamp on packed lanes saturates, which is not modelled.
    if nested.is_none() && plain.is_none() && name != "MED3_U32"
        || is_packed && step.immediate(2 * count) != 0
    {
        return false;
    }
    let word = |index: usize| step.extend(Anyext, step.arg(index), 32);
    let source = |index: usize| match (is_packed, is_float) {
        (true, _) => packed_source(step, 2 * index, packed_lane),
        (_, true) => modified(step, word(2 * index + 1), step.immediate(2 * index)),
        _ => word(index),
    };
    let sources: Vec<Value> = (0..count).map(source).collect();
    let apply = |opcode, x, y| match opcode {
        Shl => step.op(Shl, &[x, step.with(And, y, 31)]),
        _ => step.op(in_mode(step, opcode), &[x, y]),
    };
    let mut result = match (nested, plain, &sources[..]) {
        (Some(&(_, outer, inner)), _, &[x, y, z]) => apply(outer, apply(inner, x, y), z),
        (_, Some(&(_, opcode)), _) => step.op(in_mode(step, opcode), &sources),
        _ => median(step, [Umin, Umax], [0, 1, 2].map(|at| sources[at])),
    };
    if is_float {
        let [clamp, multiplier] = [0, 1].map(|at| step.immediate(2 * count + at));
        result = finished(step, result, clamp != 0, multiplier);
    }
    step.give(Some(result))
}

/// Instructions whose sources have no modifiers, and which are no pair of generic operations on words.
fn unmodified<'g>(step: &Step<'g>, name: &str) -> Option<Value<'g>> {
    let word = |index: usize| step.extend(Anyext, step.arg(index), 32);
    let reversed_shift = |opcode| step.op(opcode, &[word(1), step.with(And, word(0), 31)]);
    Some(match name {
        // The first source chooses between the bits of the other two.
        "BFI_B32" => truth_table(step, [0, 1, 2].map(word), 0xca),
        "BITOP3_B32" => truth_table(step, [0, 1, 2].map(word), step.immediate(3)),
        "PERM_B32" => permute_bytes(step, [0, 1, 2].map(word))?,
        "MAD_U32_U24" | "MAD_I32_I24" if step.immediate(3) == 0 => {
            let extension = if name.ends_with("U24") { Zext } else { Sext };
            let factor = |index| step.extend(extension, word(index).slice(0, Ty::scalar(24)), 32);
            step.op(Add, &[step.op(Mul, &[factor(0), factor(1)]), word(2)])
        }
        "LSHLREV_B32" => reversed_shift(Shl),
        "LSHRREV_B32" => reversed_shift(Lshr),
        "ASHRREV_I32" => reversed_shift(Ashr),
        "LSHL_ADD_U64" => {
            let [x, y] = [0, 2].map(|index| step.arg(index).cast(Ty::S64));
            let amount = step.with(And, word(1), 7);
            let is_short = step.test(Predicate::Ule, amount, 4);
            step.require(is_short, "shifts by more than 4 before it adds");
            step.op(Add, &[step.apply(Shl, Ty::S64, &[x, amount]), y])
        }
        _ => return None,
    })
}

/// Outside IEEE mode, minimum and maximum skip signalling NaNs too.
fn in_mode(step: &Step, opcode: Opcode) -> Opcode {
    match opcode {
        FminnumIeee if !is_ieee(step.function()) => Fminimumnum,
        FmaxnumIeee if !is_ieee(step.function()) => Fmaximumnum,
        _ => opcode,
    }
}

pub(super) fn modified<'g>(step: &Step<'g>, x: Value<'g>, modifiers: i64) -> Value<'g> {
    let steps = [(2, Fabs), (1, Fneg)].into_iter();
    let wanted = steps.filter(|(bit, _)| modifiers & bit != 0);
    wanted.fold(x, |x, (_, opcode)| step.op(opcode, &[x]))
}

/// The pair that follows the modifiers at `place`. For the lower lane, bit 0 of those negates and bit 2 takes the upper
/// half. Bits 1 and 3 do so for the upper lane.
pub(super) fn packed_source<'g>(step: &Step<'g>, place: usize, lane: Ty) -> Value<'g> {
    let modifiers = step.immediate(place);
    let whole = step.extend(Anyext, step.arg(place + 1), 2 * lane.bits());
    let lanes = [0, 1].map(|index| {
        let half = (modifiers >> (2 + index) & 1) as u32;
        let chosen = whole.slice(half * lane.bits(), lane);
        modified(step, chosen, modifiers >> index & 1)
    });
    step.concat(Ty::vector(2, lane), &lanes)
}

fn finished<'g>(step: &Step<'g>, mut x: Value<'g>, clamps: bool, multiplier: i64) -> Value<'g> {
    let is_off = |flag| !is_on(step.function(), flag);
    let [zero, one] = [0.0, 1.0].map(|value| float(step, Ty::S32, value));
    if (1..4).contains(&multiplier) && is_off("ieee") && is_off("fp32-output-denormals") {
        let factor = float(step, Ty::S32, [2.0, 4.0, 0.5][multiplier as usize - 1]);
        x = step.op(Fadd, &[step.op(Fmul, &[x, factor]), zero]);
    }
    let clamped = step.op(Fminimumnum, &[step.op(Fmaximumnum, &[x, zero]), one]);
    match (clamps, is_off("dx10-clamp")) {
        (true, true) => step.choose_by(step.apply(Predicate::Uno, Ty::S1, &[x, x]), x, clamped),
        (true, false) => clamped,
        (false, _) => x,
    }
}
