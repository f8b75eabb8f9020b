//! SSE and AVX instructions that move lanes, or change their size.

use super::memory::address;
use super::vectors::{Half, PAIRS, WHOLE, lettered};
use crate::mir::Opcode::{self, *};
use crate::mir::{Operand, Predicate, Ty, name};
use crate::semantics::{Step, Value, named};
use crate::targets::x86::emit::{BYTES, QUADS, WIDE_BITS, WORDS};
use crate::targets::x86::shuffle::table::{INSTRUCTIONS, ZERO};

const WIDE: Ty = Ty::scalar(WIDE_BITS);

/// `name` is that of the SSE form. `None` for any other instruction.
pub(super) fn within_half<'g>(half: Half<'_, 'g>, name: &str) -> Option<Value<'g>> {
    let step = half.step;
    let insert = |ty: Ty| {
        let at = step.immediate(2) as u32 % ty.lanes() * ty.lane_bits();
        half.operand(0, ty)
            .insert(at, step.arg(1).slice(0, ty.lane()))
    };
    let extract = |ty: Ty| {
        let lane = half
            .operand(0, ty)
            .lane(step.immediate(1) as u32 % ty.lanes());
        match ty.lane_bits() {
            8 | 16 => step.apply(Zext, Ty::S32, &[lane]),
            _ => lane,
        }
    };
    Some(match name {
        "MOVAPSrr" => half.operand(0, WHOLE),
        "MOVDI2PDIrr" => step.apply(Zext, WHOLE, &[half.operand(0, Ty::S32)]),
        "MOV64toPQIrr" => step.apply(Zext, WHOLE, &[half.operand(0, Ty::S64)]),
        "MOVPDI2DIrr" => half.operand(0, Ty::S32),
        "MOVPQIto64rr" => half.operand(0, Ty::S64),
        "PINSRBrri" => insert(BYTES),
        "PINSRWrri" => insert(PAIRS),
        "PINSRDrri" => insert(WORDS),
        "PINSRQrri" => insert(QUADS),
        "PEXTRBrri" => extract(BYTES),
        "PEXTRWrri" => extract(PAIRS),
        "PEXTRDrri" => extract(WORDS),
        "PEXTRQrri" => extract(QUADS),
        "PSHUFBrr" => {
            let [from, control] = half.both(BYTES);
            choose_by_signs(
                step,
                control,
                [permute(step, from, control), step.constant(BYTES, 0)],
            )
        }
        "PERMILPSrr" => permute(step, half.operand(0, WORDS), half.operand(1, WORDS)),
        "PBLENDVBrr0" | "PBLENDVBrrr" => {
            choose_by_signs(step, half.operand(2, BYTES), half.both(BYTES))
        }
        "BLENDVPSrrr" => choose_by_signs(step, half.operand(2, WORDS), half.both(WORDS)),
        "BLENDVPDrrr" => choose_by_signs(step, half.operand(2, QUADS), half.both(QUADS)),
        "BLENDPSrri" => {
            let from_second = step.immediate(2) >> (4 * half.index);
            let word = |at: u32| {
                half.operand((from_second >> at & 1) as usize, WORDS)
                    .lane(at)
            };
            step.concat(WORDS, &[0, 1, 2, 3].map(word))
        }
        "PACKUSWBrr" => pack(half, TruncSsatU, PAIRS),
        "PACKSSWBrr" => pack(half, TruncSsatS, PAIRS),
        "PACKUSDWrr" => pack(half, TruncSsatU, WORDS),
        "PACKSSDWrr" => pack(half, TruncSsatS, WORDS),
        "CVTDQ2PSrr" => step.apply(Sitofp, WORDS, &[half.operand(0, WORDS)]),
        "CVTTPS2DQrr" => step.apply(Fptosi, WORDS, &[half.operand(0, WORDS)]),
        _ => return from_table(half, name),
    })
}

fn from_table<'g>(half: Half<'_, 'g>, name: &str) -> Option<Value<'g>> {
    let step = half.step;
    let mut plain = INSTRUCTIONS
        .iter()
        .filter(|it| it.scale == 1 && !it.saturates);
    let instruction = plain.find(|it| it.name == name || it.for_floats == Some(name))?;
    let immediate = match instruction.fields {
        (0, _) => 0,
        // Each half has two bits of its own.
        (2, 1) => step.immediate(instruction.operands) as u8 >> (2 * half.index) & 3,
        _ => step.immediate(instruction.operands) as u8,
    };
    let byte = |pick: u8| match pick {
        ZERO.. => step.constant(Ty::S8, 0),
        _ => half
            .operand(usize::from(pick / 16), BYTES)
            .lane(u32::from(pick % 16)),
    };
    let is_known = instruction.immediates().any(|known| known == immediate);
    is_known.then(|| step.concat(BYTES, &instruction.picks(immediate).map(byte)))
}

/// Each lane of `from` that the low bits of a lane of `control` name.
fn permute<'g>(step: &Step<'g>, from: Value<'g>, control: Value<'g>) -> Value<'g> {
    let ty = from.ty();
    let lane = |at: u32| {
        let index = control.lane(at).low(ty.lanes().ilog2());
        match index.as_constant() {
            Some(index) => from.lane(index as u32),
            None => step.apply(
                ExtractVectorElt,
                ty.lane(),
                &[from, step.apply(Zext, Ty::S64, &[index])],
            ),
        }
    };
    step.concat(ty, &(0..ty.lanes()).map(lane).collect::<Vec<_>>())
}

/// The second of `arms` in each lane where `mask` is negative.
fn choose_by_signs<'g>(step: &Step<'g>, mask: Value<'g>, arms: [Value<'g>; 2]) -> Value<'g> {
    step.choose_by(step.test(Predicate::Slt, mask, 0), arms[1], arms[0])
}

fn pack<'g>(half: Half<'_, 'g>, opcode: Opcode, from: Ty) -> Value<'g> {
    let narrow = from.with_lane_bits(from.lane_bits() / 2);
    let packed = half
        .both(from)
        .map(|it| half.step.apply(opcode, narrow, &[it]));
    half.step.concat(WHOLE, &packed)
}

/// Those whose halves cannot be told apart. `bits` is the size of the form. `None` for any other instruction.
pub(super) fn across_halves<'g>(step: &Step<'g>, name: &str, bits: u32) -> Option<Value<'g>> {
    let operand = |index, ty| Half { step, index: 0 }.operand(index, ty);
    let filling = |lane: Ty| lane.with_lanes(bits / lane.bits());
    let doubles = filling(Ty::S64);
    let singles = doubles.with_lane(Ty::S32);
    let convert = |opcode: Opcode, to, from| step.apply(opcode, to, &[operand(0, from)]);
    let with_zeros_above = |value: Value<'g>| {
        let zeros = (value.width() < 128).then(|| step.constant(Ty::S64, 0));
        step.concat(WHOLE, &[value].into_iter().chain(zeros).collect::<Vec<_>>())
    };
    Some(match name {
        "ARITH_FENCE" => step.arg(0),
        "V_SET0" | "AVX_SET0" => step
            .constant(Ty::vector(4, Ty::S64), 0)
            .low(size_of_set(name)),
        "V_SETALLONES" | "AVX2_SETALLONES" => step
            .constant(Ty::vector(4, Ty::S64), u64::MAX)
            .low(size_of_set(name)),
        "INSERT_SUBREG"
            if step.operands().get(2) == Some(&Operand::Subregister(name!("sub_xmm"))) =>
        {
            operand(0, WIDE).insert(0, operand(1, WHOLE))
        }
        "SUBREG_TO_REG"
            if step.operands().get(2) == Some(&Operand::Subregister(name!("sub_xmm"))) =>
        {
            step.apply(Zext, WIDE, &[operand(1, WHOLE)])
        }
        "INSERTF128rri" => {
            operand(0, WIDE).insert(128 * (step.immediate(2) as u32 & 1), operand(1, WHOLE))
        }
        "PERM2F128rri" => {
            let half = |control: i64| match control & 8 {
                0 => operand((control >> 1 & 1) as usize, WIDE)
                    .slice(128 * (control as u32 & 1), WHOLE),
                _ => step.constant(QUADS, 0),
            };
            step.concat(
                WIDE,
                &[half(step.immediate(2)), half(step.immediate(2) >> 4)],
            )
        }
        "PERMQri" => {
            let quad =
                |at: u32| operand(0, doubles).lane((step.immediate(1) >> (2 * at) & 3) as u32);
            step.concat(WIDE, &[0, 1, 2, 3].map(quad))
        }
        "PERMDrr" => {
            // The instruction names the control first, and the intrinsic second.
            let control = usize::from(step.opcode() != Target);
            let words = filling(Ty::S32);
            permute(step, operand(1 - control, words), operand(control, words))
        }
        "PMOVMSKBrr" => top_bits(step, operand(0, filling(Ty::S8))),
        "MOVMSKPSrr" => top_bits(step, operand(0, filling(Ty::S32))),
        "MOVMSKPDrr" => top_bits(step, operand(0, doubles)),
        "CVTPS2PDrr" => convert(Fpext, doubles, singles),
        "CVTDQ2PDrr" => convert(Sitofp, doubles, singles),
        "CVTPD2PSrr" => with_zeros_above(convert(Fptrunc, singles, doubles)),
        "CVTTPD2DQrr" => with_zeros_above(convert(Fptosi, singles, doubles)),
        _ => {
            let (stem, operands) = name.split_at_checked(name.len().checked_sub(2)?)?;
            if let Some(letter) = stem.strip_prefix("PBROADCAST") {
                let ty = filling(lettered(letter)?.lane());
                let lane = match operands {
                    "rr" => operand(0, ty.lane()),
                    "rm" => step.load(address(step, 0), ty.lane()),
                    _ => return None,
                };
                return Some(step.concat(ty, &vec![lane; ty.lanes() as usize]));
            }
            let (kind, letters) = stem.strip_prefix("PMOV")?.split_at_checked(2)?;
            let opcode = named(&[("SX", Sext), ("ZX", Zext)], kind)?;
            let (from, to) = letters.split_at_checked(1)?;
            let to = filling(lettered(to)?.lane());
            let from = to.with_lane(lettered(from)?.lane());
            match operands {
                "rr" => convert(opcode, to, from),
                "rm" => step.apply(opcode, to, &[step.load(address(step, 0), from)]),
                _ => return None,
            }
        }
    })
}

fn size_of_set(name: &str) -> u32 {
    if name.starts_with("AVX") {
        WIDE_BITS
    } else {
        128
    }
}

/// The top bit of each lane, side by side in a word.
fn top_bits<'g>(step: &Step<'g>, vector: Value<'g>) -> Value<'g> {
    let ty = vector.ty();
    let top_bit = |lane: u32| vector.lane(lane).slice(ty.lane_bits() - 1, Ty::S1);
    let mut bits: Vec<Value> = (0..ty.lanes()).map(top_bit).collect();
    bits.resize(32, step.constant(Ty::S1, 0));
    step.concat(Ty::S32, &bits)
}
