//! SSE and AVX instructions that compute lane by lane, or within each half, and the intrinsics that stand for them.

use super::{rounding, shuffles};
use crate::mir::Opcode::{self, *};
use crate::mir::{Flags, Predicate, Ty};
use crate::semantics::{Step, Value, named};
use crate::targets::x86::emit::{BYTES, QUADS, WIDE_BITS, WORDS};

pub(super) const PAIRS: Ty = Ty::vector(8, Ty::S16);
pub(super) const WHOLE: Ty = Ty::scalar(128);

/// The predicates of `CMPPS`, by their immediates.
const FLOAT_TESTS: [Predicate; 8] = {
    use Predicate::*;
    [Oeq, Olt, Ole, Uno, FloatUne, FloatUge, FloatUgt, Ord]
};

/// What follows `llvm.x86.` and the name of an extension, less any `.128` or `.256`; and its instruction.
const INTRINSICS: &[(&str, &str)] = &[
    ("min.ps", "MINPSrr"),
    ("min.pd", "MINPDrr"),
    ("max.ps", "MAXPSrr"),
    ("max.pd", "MAXPDrr"),
    ("pmovmskb", "PMOVMSKBrr"),
    ("movmsk.ps", "MOVMSKPSrr"),
    ("movmsk.pd", "MOVMSKPDrr"),
    ("psad.bw", "PSADBWrr"),
    ("pmadd.wd", "PMADDWDrr"),
    ("pmadd.ub.sw", "PMADDUBSWrr"),
    ("pavg.b", "PAVGBrr"),
    ("pavg.w", "PAVGWrr"),
    ("pmulh.w", "PMULHWrr"),
    ("pmulhu.w", "PMULHUWrr"),
    ("pmul.hr.sw", "PMULHRSWrr"),
    ("packsswb", "PACKSSWBrr"),
    ("packssdw", "PACKSSDWrr"),
    ("packuswb", "PACKUSWBrr"),
    ("packusdw", "PACKUSDWrr"),
    ("pshuf.b", "PSHUFBrr"),
    ("permd", "PERMDrr"),
    ("permps", "PERMDrr"),
    ("pblendvb", "PBLENDVBrrr"),
    ("blendvps", "BLENDVPSrrr"),
    ("blendvpd", "BLENDVPDrrr"),
    ("blendv.ps", "BLENDVPSrrr"),
    ("blendv.pd", "BLENDVPDrrr"),
    ("psll.w", "PSLLWrr"),
    ("psll.d", "PSLLDrr"),
    ("psll.q", "PSLLQrr"),
    ("psrl.w", "PSRLWrr"),
    ("psrl.d", "PSRLDrr"),
    ("psrl.q", "PSRLQrr"),
    ("psra.w", "PSRAWrr"),
    ("psra.d", "PSRADrr"),
    ("pslli.w", "PSLLWrr"),
    ("pslli.d", "PSLLDrr"),
    ("pslli.q", "PSLLQrr"),
    ("psrli.w", "PSRLWrr"),
    ("psrli.d", "PSRLDrr"),
    ("psrli.q", "PSRLQrr"),
    ("psrai.w", "PSRAWrr"),
    ("psrai.d", "PSRADrr"),
    ("psllv.d", "PSLLVDrr"),
    ("psllv.q", "PSLLVQrr"),
    ("psrlv.d", "PSRLVDrr"),
    ("psrlv.q", "PSRLVQrr"),
    ("psrav.d", "PSRAVDrr"),
];

/// One half of an instruction on 256 bits, or all of one on 128.
#[derive(Clone, Copy)]
pub(super) struct Half<'s, 'g> {
    pub step: &'s Step<'g>,
    pub index: u32,
}

impl<'g> Half<'_, 'g> {
    /// The operand's bits as a `ty`. A scalar that was copied there leaves the rest undefined.
    pub fn operand(self, index: usize, ty: Ty) -> Value<'g> {
        let value = self.step.arg(index);
        let bits = value.cast(value.ty().as_scalar());
        let end = 128 * self.index + ty.bits();
        let enough = match bits.ty().bits() < end {
            true => self.step.apply(Anyext, Ty::scalar(end), &[bits]),
            false => bits,
        };
        enough.slice(128 * self.index, ty)
    }

    pub fn both(self, ty: Ty) -> [Value<'g>; 2] {
        [0, 1].map(|index| self.operand(index, ty))
    }
}

/// `None` for any other instruction.
pub(super) fn result<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let (name, is_wide) = sse_name(step)?;
    let in_half = |index| {
        let half = Half { step, index };
        shuffles::within_half(half, &name)
            .or_else(|| rounding::result(half, &name))
            .or_else(|| integers(half, &name))
            .or_else(|| floats(half, &name))
    };
    let bits = if is_wide { WIDE_BITS } else { 128 };
    shuffles::across_halves(step, &name, bits).or_else(|| match is_wide {
        true => Some(step.concat(Ty::scalar(WIDE_BITS), &[in_half(0)?, in_half(1)?])),
        false => in_half(0),
    })
}

/// The name without the `V` and the `Y` of AVX's forms, and whether it works on 256 bits.
fn sse_name(step: &Step) -> Option<(String, bool)> {
    let name = step.name();
    if let Some((extension, rest)) = name
        .strip_prefix("llvm.x86.")
        .and_then(|it| it.split_once('.'))
    {
        let stem = rest.trim_end_matches(".128").trim_end_matches(".256");
        let instruction = named(INTRINSICS, stem)?;
        let bits = step.arg(0).width();
        let is_known = extension != "mmx" && matches!(bits, 128 | WIDE_BITS);
        return is_known.then(|| (instruction.to_owned(), bits == WIDE_BITS));
    }
    let name = name
        .strip_prefix('V')
        .filter(|it| !it.starts_with('_'))
        .unwrap_or(name);
    let (stem, operands) = name.split_at(name.trim_end_matches(char::is_lowercase).len());
    let narrow = stem.strip_suffix('Y');
    (step.opcode() == Target).then(|| {
        (
            [narrow.unwrap_or(stem), operands].concat(),
            narrow.is_some(),
        )
    })
}

/// Whether the instruction may raise a flag that the program reads.
pub(super) fn is_strict(step: &Step) -> bool {
    let flags = step.flags();
    flags.is_some_and(|flags| !flags.contains(Flags::NOFPEXCEPT))
}

/// The vector of 128 bits whose lanes have this letter.
pub(super) fn lettered(letter: &str) -> Option<Ty> {
    let all = [("B", BYTES), ("W", PAIRS), ("D", WORDS), ("Q", QUADS)];
    named(&all, letter)
}

/// Stems that are followed by the letter of a lane size.
const LANEWISE: [(&str, Opcode); 11] = [
    ("PMINS", Smin),
    ("PMAXS", Smax),
    ("PMINU", Umin),
    ("PMAXU", Umax),
    ("PADDS", Saddsat),
    ("PSUBS", Ssubsat),
    ("PADDUS", Uaddsat),
    ("PSUBUS", Usubsat),
    ("PAVG", Uavgceil),
    ("PMULH", Smulh),
    ("PMULHU", Umulh),
];

fn integers<'g>(half: Half<'_, 'g>, name: &str) -> Option<Value<'g>> {
    let step = half.step;
    let stem = name.trim_end_matches(['r', 'i']);
    let logic = |opcode: Opcode| Some(step.apply(opcode, BYTES, &half.both(BYTES)));
    match stem {
        "PAND" => return logic(And),
        "PANDN" => {
            let [x, y] = half.both(BYTES);
            return Some(step.op(And, &[step.with(Xor, x, 0xff), y]));
        }
        "POR" => return logic(Or),
        "PXOR" => return logic(Xor),
        "PMULUDQ" | "PMULDQ" | "PMADDWD" | "PMADDUBSW" | "PMULHRSW" | "PSADBW" => {
            return Some(widening(half, stem));
        }
        _ => {}
    }
    let (family, letter) = stem.split_at_checked(stem.len().checked_sub(1)?)?;
    let ty = lettered(letter)?;
    Some(match family {
        "PCMPEQ" => mask(half, Predicate::Eq, ty),
        "PCMPGT" => mask(half, Predicate::Sgt, ty),
        "PABS" => step.apply(Abs, ty, &[half.operand(0, ty)]),
        "PSLL" | "PSRL" | "PSRA" => {
            // One count serves both halves. That of an intrinsic may be a word.
            let count = match step.operands().get(1)?.imm() {
                Some(number) => step.constant(Ty::S64, u64::from(number as u8)),
                None if step.arg(1).width() == 32 => step.apply(Zext, Ty::S64, &[step.arg(1)]),
                None => step.arg(1).slice(0, Ty::S64),
            };
            let capped = step.with(Umin, count, 64);
            let counts = vec![capped.slice(0, ty.lane()); ty.lanes() as usize];
            shift(half, family, step.concat(ty, &counts))
        }
        "PSLLV" | "PSRLV" | "PSRAV" => shift(half, &family[..4], half.operand(1, ty)),
        _ => step.op(named(&LANEWISE, family)?, &half.both(ty)),
    })
}

fn mask<'g>(half: Half<'_, 'g>, predicate: Predicate, ty: Ty) -> Value<'g> {
    let [x, y] = half.both(ty);
    let truths = half.step.compare(predicate, x, y);
    half.step.apply(Sext, ty, &[truths])
}

/// An amount past the lane's size leaves only zeros, or only the sign.
fn shift<'g>(half: Half<'_, 'g>, family: &str, amounts: Value<'g>) -> Value<'g> {
    let (step, ty) = (half.step, amounts.ty());
    let last = step.constant(ty, u64::from(ty.lane_bits()) - 1);
    let args = [half.operand(0, ty), step.apply(Umin, ty, &[amounts, last])];
    let shifted = match family {
        "PSLL" => step.apply(Shl, ty, &args),
        "PSRL" => step.apply(Lshr, ty, &args),
        _ => return step.apply(Ashr, ty, &args),
    };
    let fits = step.compare(Predicate::Ule, amounts, last);
    step.apply(Select, ty, &[fits, shifted, step.constant(ty, 0)])
}

/// Those that compute in lanes wider than their operands'.
fn widening<'g>(half: Half<'_, 'g>, stem: &str) -> Value<'g> {
    let step = half.step;
    // Every `stride`th lane of an operand from the `first` on, extended to a lane of `to`.
    let spread = |index, from: Ty, first: u32, extension: Opcode, to: Ty| {
        let stride = from.lanes() / to.lanes();
        let lane = |at| half.operand(index, from).lane(first + stride * at);
        let lanes: Vec<Value> = (0..to.lanes()).map(lane).collect();
        step.apply(
            extension,
            to,
            &[step.concat(from.with_lanes(to.lanes()), &lanes)],
        )
    };
    let product = |from, first, [left, right]: [Opcode; 2], to| {
        let factors = [
            spread(0, from, first, left, to),
            spread(1, from, first, right, to),
        ];
        step.apply(Mul, to, &factors)
    };
    match stem {
        "PMULUDQ" => product(WORDS, 0, [Zext; 2], QUADS),
        "PMULDQ" => product(WORDS, 0, [Sext; 2], QUADS),
        "PMADDWD" => step.apply(
            Add,
            WORDS,
            &[0, 1].map(|at| product(PAIRS, at, [Sext; 2], WORDS)),
        ),
        "PMADDUBSW" => {
            let products = [0, 1].map(|at| product(BYTES, at, [Zext, Sext], PAIRS));
            step.apply(Saddsat, PAIRS, &products)
        }
        "PMULHRSW" => {
            let wide = PAIRS.with_lane(Ty::S32);
            let rounded = step.with(Add, product(PAIRS, 0, [Sext; 2], wide), 1 << 14);
            step.apply(Trunc, PAIRS, &[step.with(Lshr, rounded, 15)])
        }
        _ => (0..8).fold(step.constant(QUADS, 0), |sum, at| {
            let both = [0, 1].map(|index| spread(index, BYTES, at, Zext, QUADS));
            step.apply(Add, QUADS, &[sum, step.apply(Abdu, QUADS, &both)])
        }),
    }
}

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

fn floats<'g>(half: Half<'_, 'g>, name: &str) -> Option<Value<'g>> {
    let step = half.step;
    let stem = name.trim_end_matches(['r', 'i']);
    let (family, format) = stem.split_at_checked(stem.len().checked_sub(2)?)?;
    let formats = [
        ("SS", Ty::S32),
        ("SD", Ty::S64),
        ("PS", WORDS),
        ("PD", QUADS),
    ];
    let ty = named(&formats, format)?;
    // The second operand is the answer wherever the test fails: for NaNs, and for two zeros.
    let choose = |test: Predicate| {
        let [x, y] = half.both(ty);
        step.choose_by(step.compare(test, x, y), x, y)
    };
    Some(match family {
        "CMP" => mask(half, FLOAT_TESTS[step.immediate(2) as usize % 8], ty),
        "MIN" => choose(Predicate::Olt),
        "MAX" => choose(Predicate::Ogt),
        "SQRT" => {
            // The VEX form for a scalar has one more operand, before the one whose root it takes.
            let source = usize::from(step.name().starts_with('V') && !ty.is_vector());
            let opcode = if is_strict(step) { StrictFsqrt } else { Fsqrt };
            step.apply(opcode, ty, &[half.operand(source, ty)])
        }
        _ => step.op(
            strict(family).filter(|_| family.len() == 3)?,
            &half.both(ty),
        ),
    })
}
