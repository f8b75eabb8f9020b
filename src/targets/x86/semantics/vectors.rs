//! SSE instructions, in either encoding.

use super::rounding;
use crate::mir::Opcode::{self, *};
use crate::mir::{Flags, Predicate, Ty};
use crate::semantics::{Step, Value};
use crate::targets::x86::emit::{BYTES, QUADS, WORDS};

/// The predicates of `CMPPS`, by their immediates.
const FLOAT_TESTS: [Predicate; 8] = {
    use Predicate::*;
    [Oeq, Olt, Ole, Uno, FloatUne, FloatUge, FloatUgt, Ord]
};
use crate::targets::x86::shuffle::table::{INSTRUCTIONS, ZERO};

const WHOLE: Ty = Ty::scalar(128);

/// `None` for any other instruction.
pub(super) fn result<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let name = step.name();
    if step.opcode() != Target && !name.starts_with("llvm.x86") {
        return None;
    }
    // On 128 bits, a VEX form computes what the SSE form does.
    let name = name
        .strip_prefix('V')
        .filter(|rest| !rest.starts_with('_'))
        .unwrap_or(name);
    moves(step, name)
        .or_else(|| rounding::result(step, name))
        .or_else(|| arithmetic(step, name))
}

/// Whether the instruction may raise a flag that the program reads.
pub(super) fn is_strict(step: &Step) -> bool {
    let flags = step.flags();
    flags.is_some_and(|flags| !flags.contains(Flags::NOFPEXCEPT))
}

/// The operand's 128 bits as a `ty`. A scalar that was copied there leaves the rest undefined.
pub(super) fn operand<'g>(step: &Step<'g>, index: usize, ty: Ty) -> Value<'g> {
    let value = step.arg(index);
    let bits = value.cast(value.ty().as_scalar());
    if bits.ty().bits() < ty.bits() {
        step.apply(Anyext, ty.as_scalar(), &[bits]).cast(ty)
    } else {
        bits.slice(0, ty)
    }
}

fn moves<'g>(step: &Step<'g>, name: &str) -> Option<Value<'g>> {
    let bytes = |index| operand(step, index, BYTES);
    let byte = |pick: u8| match pick {
        ZERO.. => step.constant(Ty::S8, 0),
        _ => bytes(usize::from(pick / 16)).lane(u32::from(pick % 16)),
    };
    let from_picks = |picks: [u8; 16]| step.concat(BYTES, &picks.map(byte));
    let pack = |saturation| {
        let packed = [0, 1].map(|index| {
            let halves = operand(step, index, Ty::vector(8, Ty::S16));
            step.apply(saturation, BYTES.with_lanes(8), &[halves])
        });
        step.concat(BYTES, &packed)
    };
    if let Some(instruction) = INSTRUCTIONS
        .iter()
        .find(|it| it.name == name && it.scale == 1 && !it.saturates)
    {
        let immediate = if instruction.fields.0 == 0 {
            0
        } else {
            step.immediate(instruction.operands) as u8
        };
        return instruction
            .immediates()
            .any(|known| known == immediate)
            .then(|| from_picks(instruction.picks(immediate)));
    }
    Some(match name {
        "ARITH_FENCE" => operand(step, 0, WHOLE),
        "V_SET0" => step.constant(QUADS, 0),
        "V_SETALLONES" => step.constant(QUADS, u64::MAX),
        "MOVDI2PDIrr" => step.apply(Zext, WHOLE, &[operand(step, 0, Ty::S32)]),
        "MOV64toPQIrr" => step.apply(Zext, WHOLE, &[operand(step, 0, Ty::S64)]),
        "MOVPDI2DIrr" => operand(step, 0, Ty::S32),
        "MOVPQIto64rr" => operand(step, 0, Ty::S64),
        "PSHUFBrr" => {
            let pick = |lane: Value| Some(lane.as_constant()? as u8 & 0x8f);
            let control: Vec<u8> = bytes(1).lanes().map(pick).collect::<Option<_>>()?;
            from_picks(control.try_into().ok()?)
        }
        "PBLENDVBrr0" | "PBLENDVBrrr" => {
            step.choose_by(step.test(Predicate::Slt, bytes(2), 0), bytes(1), bytes(0))
        }
        "PACKUSWBrr" => pack(TruncSsatU),
        "PACKSSWBrr" => pack(TruncSsatS),
        "PMOVMSKBrr" | "llvm.x86.sse2.pmovmskb.128" => top_bits(step, BYTES),
        "CVTDQ2PSrr" => step.apply(Sitofp, WORDS, &[operand(step, 0, WORDS)]),
        "CVTTPS2DQrr" => step.apply(Fptosi, WORDS, &[operand(step, 0, WORDS)]),
        "MOVMSKPSrr" => top_bits(step, WORDS),
        "MOVMSKPDrr" => top_bits(step, QUADS),
        _ => return None,
    })
}

/// The top bit of each lane of the first operand, side by side in a word.
fn top_bits<'g>(step: &Step<'g>, ty: Ty) -> Value<'g> {
    let vector = operand(step, 0, ty);
    let top_bit = |lane: u32| vector.lane(lane).slice(ty.lane_bits() - 1, Ty::S1);
    step.apply(Zext, Ty::S32, &[step.join_each(ty.lanes(), top_bit)])
}

/// Stems that are followed by the letter of a lane size, and `rr`.
const LANEWISE: [(&str, Opcode); 8] = [
    ("PMINS", Smin),
    ("PMAXS", Smax),
    ("PMINU", Umin),
    ("PMAXU", Umax),
    ("PADDS", Saddsat),
    ("PSUBS", Ssubsat),
    ("PADDUS", Uaddsat),
    ("PSUBUS", Usubsat),
];

/// The strict operation whose mnemonic starts `name`.
pub(super) fn strict(name: &str) -> Option<Opcode> {
    match name.get(..3)? {
        "ADD" => Some(StrictFadd),
        "SUB" => Some(StrictFsub),
        "MUL" => Some(StrictFmul),
        "DIV" => Some(StrictFdiv),
        _ => None,
    }
}

fn arithmetic<'g>(step: &Step<'g>, name: &str) -> Option<Value<'g>> {
    let stem = name.trim_end_matches(['r', 'i']);
    let is_intrinsic = name.starts_with("llvm.x86");
    let both = |ty: Ty| [0, 1].map(|index| operand(step, index, ty));
    let mask = |predicate: Predicate, ty: Ty| {
        let [x, y] = both(ty);
        step.apply(Sext, ty, &[step.compare(predicate, x, y)])
    };
    // The second operand is the answer wherever the test fails: for NaNs, and for two zeros.
    let choose = |is_min: bool, ty: Ty| {
        let [x, y] = both(ty);
        let test = if is_min {
            Predicate::Olt
        } else {
            Predicate::Ogt
        };
        step.choose_by(step.compare(test, x, y), x, y)
    };
    if is_intrinsic {
        return [".min.p", ".max.p"]
            .iter()
            .position(|word| name.contains(word))
            .map(|which| choose(which == 0, step.result_ty(0)));
    }
    let (family, size) = stem.split_at_checked(stem.len().checked_sub(1)?)?;
    let lane =
        |letters: &str, least: u32| letters.find(size).map(|index| Ty::scalar(least << index));
    let integers = lane("BWDQ", 8).map(|lane| lane.with_lanes(128 / lane.bits()));
    let floats = lane("SD", 32);
    let packed = floats.map(|lane| lane.with_lanes(128 / lane.bits()));
    Some(match (family, stem) {
        (_, "PAND" | "POR") => {
            step.apply(if stem == "POR" { Or } else { And }, QUADS, &both(QUADS))
        }
        (_, "PMULUDQ") => step.op(Mul, &both(QUADS).map(|it| step.with(And, it, 0xffff_ffff))),
        ("PCMPEQ", _) => mask(Predicate::Eq, integers?),
        ("PCMPGT", _) => mask(Predicate::Sgt, integers?),
        ("CMPP", _) => mask(FLOAT_TESTS[step.immediate(2) as usize % 8], packed?),
        ("MINS" | "MAXS", _) => choose(family == "MINS", floats?),
        ("MINP" | "MAXP", _) => choose(family == "MINP", packed?),
        ("ADDS" | "SUBS" | "MULS" | "DIVS", _) => {
            step.apply(strict(family)?, floats?, &both(floats?))
        }
        ("ADDP" | "SUBP" | "MULP" | "DIVP", _) => {
            step.apply(strict(family)?, packed?, &both(packed?))
        }
        ("SQRTS", _) => {
            // The VEX form has one more operand, before the one whose root it takes.
            let source = usize::from(step.name().starts_with('V'));
            step.apply(StrictFsqrt, floats?, &[operand(step, source, floats?)])
        }
        ("SQRTP", _) if is_strict(step) => {
            step.apply(StrictFsqrt, packed?, &[operand(step, 0, packed?)])
        }
        ("SQRTP", _) => step.apply(Fsqrt, packed?, &[operand(step, 0, packed?)]),
        ("PSLL" | "PSRL" | "PSRA", _) if name.ends_with("ri") => {
            let ty = integers?;
            let amount = u64::from(step.immediate(1) as u8);
            let opcode =
                [Shl, Lshr, Ashr][usize::from(family != "PSLL") + usize::from(family == "PSRA")];
            let most = u64::from(ty.lane_bits()) - 1;
            if amount > most && opcode != Ashr {
                step.constant(ty, 0)
            } else {
                step.with(opcode, operand(step, 0, ty), amount.min(most))
            }
        }
        _ => step.op(
            LANEWISE.iter().find(|row| row.0 == family)?.1,
            &both(integers?),
        ),
    })
}
