//! Moving values between vectors and scalars, and between vectors of two sizes.

use super::emit::{self, QUADS, WIDE_BITS, WORDS, opaque, sse, supports};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::{NameSet, Opcode, Operand, Reg, Ty};

const WHOLE: Ty = Ty::scalar(128);

pub(super) fn recast(b: &mut Builder, op: &Op) -> Reg {
    emit::recast(b, op.arg(0), b.ty(op.def(0)))
}

/// The letter that names of instructions give to lanes of this size.
pub(super) fn letter(ty: Ty) -> &'static str {
    match ty.lane_bits() {
        8 => "B",
        16 => "W",
        32 => "D",
        _ => "Q",
    }
}

/// The instruction of AVX2 that repeats a lane of this size.
pub(super) fn broadcast_name(ty: Ty) -> String {
    format!("PBROADCAST{}rr", letter(ty))
}

/// How much an extension or a broadcast reads, by its name without the operands' letters, such as `VPMOVSXBDY`.
pub(super) fn bits_read(stem: &str) -> Option<u32> {
    if let Some(size) = stem.strip_prefix("VPBROADCAST") {
        return Some(8 << "BWDQ".find(size.trim_end_matches('Y'))?);
    }
    let (stem, made) = stem
        .strip_suffix('Y')
        .map_or((stem, 128), |it| (it, WIDE_BITS));
    let mut sizes = stem.chars().rev().map(|letter| "BWDQ".find(letter));
    let (to, from) = (sizes.next()??, sizes.next()??);
    Some(made >> to.checked_sub(from)?)
}

/// A constant, or a vector from lanes of 32 or 64 bits.
pub(super) fn build(b: &mut Builder, op: &Op) -> Option<Reg> {
    let ty = b.ty(op.def(0));
    let lanes: Vec<Reg> = op.arg_regs().collect();
    let size = b.ty(lanes[0]).bits();
    let vector = Ty::vector(lanes.len() as u32, Ty::scalar(size));
    let made = if let Some(bytes) = constant_bytes(b, &lanes) {
        emit::constant(b, vector, &bytes)
    } else if supports(b, "avx2") && lanes.iter().all(|&it| b.is_same(it, lanes[0])) {
        let lane = b.anyext(lanes[0], Ty::scalar(size.max(32)));
        let low = opaque(b, Opcode::Anyext, WHOLE, lane);
        sse(b, &broadcast_name(vector), vector, &[low.into()])
    } else if ty.bits() == WIDE_BITS {
        let half = vector.with_lanes(vector.lanes() / 2);
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let [low, high] = [low, high].map(|lanes| b.join(half, lanes));
        join(b, low, high, vector)
    } else if size < 32 {
        let all = b.join(WHOLE, &lanes);
        let words = b.split(all, Ty::S32, Fill::Any);
        gather(b, &words)?
    } else if lanes[1..].iter().all(|&it| b.constant_value(it) == Some(0)) {
        let name = if size == 32 {
            "MOVDI2PDIrr"
        } else {
            "MOV64toPQIrr"
        };
        sse(b, name, vector, &[lanes[0].into()])
    } else {
        gather(b, &lanes)?
    };
    Some(if b.ty(made) == ty {
        made
    } else {
        emit::recast(b, made, ty)
    })
}

/// Undefined lanes repeat the first defined one, so that the constant may be a splat.
fn constant_bytes(b: &mut Builder, lanes: &[Reg]) -> Option<Vec<u8>> {
    let padding = lanes.iter().find_map(|&lane| b.constant_value(lane));
    let mut bytes = Vec::new();
    for &lane in lanes {
        let value = match b.is_undefined(lane) {
            true => padding.unwrap_or(0),
            false => b.constant_value(lane)?,
        };
        bytes.extend(&value.to_le_bytes()[..b.ty(lane).bits() as usize / 8]);
    }
    Some(bytes)
}

/// `None` if all lanes are undefined.
fn gather(b: &mut Builder, lanes: &[Reg]) -> Option<Reg> {
    if has_equal_halves(b, lanes)
        || !supports(b, "sse4_1")
        || lanes[1..].iter().any(|&it| lies_in_sse(b, it))
    {
        return interleave(b, lanes);
    }
    let name = match lanes.len() {
        4 => "PINSRDrri",
        _ => "PINSRQrri",
    };
    let mut vector = interleave(b, &lanes[..1]);
    for (index, &lane) in (1..).zip(&lanes[1..]) {
        if !b.is_undefined(lane) {
            let earlier = vector.unwrap_or_else(|| opaque(b, Opcode::Anyext, WHOLE, lane));
            vector = Some(sse(
                b,
                name,
                QUADS,
                &[earlier.into(), lane.into(), Operand::Imm(index)],
            ));
        }
    }
    vector
}

fn has_equal_halves(b: &mut Builder, lanes: &[Reg]) -> bool {
    let (low, high) = lanes.split_at(lanes.len() / 2);
    low.iter().zip(high).all(|(&x, &y)| b.is_same(x, y))
}

/// A guess at the bank that `lane` will get.
fn lies_in_sse(b: &mut Builder, lane: Reg) -> bool {
    use Opcode::*;
    static SSE: NameSet = NameSet::new(&["xmm*", "fr*", "vr*"]);
    let Some(maker) = b.definition(lane) else {
        return b.source_lane_bits(lane).is_some();
    };
    let function = b.function();
    match (function.opcode(maker), function.args(maker).first()) {
        (Copy, Some(&Operand::Physical(register, _))) => SSE.contains(register),
        (Copy, Some(&Operand::Reg(source, _))) => SSE.contains(function.reg(source).class),
        (Trunc, Some(&Operand::Reg(source, _))) => function.ty(source) == WHOLE,
        (Fadd | Fsub | Fmul | Fdiv | Fsqrt | Fpext | Fptrunc | Sitofp | Fconstant | Phi, _) => true,
        _ => false,
    }
}

/// Each lane goes into a register of its own, and neighbours are then interleaved. `None` if all are undefined.
fn interleave(b: &mut Builder, lanes: &[Reg]) -> Option<Reg> {
    if let &[lane] = lanes {
        if b.constant_value(lane) == Some(0) {
            return Some(emit::constant(b, QUADS, &[0; 16]));
        }
        // The banks decide whether this moves it from a general register.
        return (!b.is_undefined(lane)).then(|| opaque(b, Opcode::Anyext, WHOLE, lane));
    }
    let (low, high) = lanes.split_at(lanes.len() / 2);
    let is_twice = has_equal_halves(b, lanes);
    let first = interleave(b, low);
    let Some(second) = (if is_twice { first } else { interleave(b, high) }) else {
        return first;
    };
    let name = match b.ty(lanes[0]).bits() * low.len() as u32 {
        32 => "PUNPCKLDQrr",
        _ => "PUNPCKLQDQrr",
    };
    Some(sse(
        b,
        name,
        QUADS,
        &[first.unwrap_or(second).into(), second.into()],
    ))
}

/// Each piece of 32 or 64 bits is moved to the lowest lane, and those that nothing uses are dropped later.
pub(super) fn take_apart(b: &mut Builder, op: &Op) {
    let piece = b.ty(op.def(0));
    let words = i64::from(piece.bits() / 32);
    let all = emit::recast(b, op.arg(0), WORDS);
    for (index, &def) in (0..).zip(op.defs()) {
        let first = index * words;
        let order = Operand::Imm(first | (first + 1).min(3) << 2);
        let lowest = match index {
            0 => emit::recast(b, all, WHOLE),
            _ => sse(b, "PSHUFDri", WHOLE, &[all.into(), order]),
        };
        let value = opaque(b, Opcode::Trunc, piece, lowest);
        b.define(def, value);
    }
}

/// `G_CONCAT_VECTORS`, of two halves.
pub(super) fn join_halves(b: &mut Builder, op: &Op) -> Reg {
    join(b, op.arg(0), op.arg(1), b.ty(op.def(0)))
}

pub(super) fn join(b: &mut Builder, low: Reg, high: Reg, ty: Ty) -> Reg {
    if b.constant_value(high) == Some(0) {
        return emit::widen_with_zeros(b, low, ty);
    }
    let wide = emit::widen(b, low, ty);
    match b.is_undefined(high) {
        true => wide,
        false => sse(
            b,
            "VINSERTF128rri",
            ty,
            &[wide.into(), high.into(), Operand::Imm(1)],
        ),
    }
}

/// `G_SEXT` and `G_ZEXT`. The instruction reads as many lanes as it makes.
pub(super) fn extend(b: &mut Builder, op: &Op) -> Reg {
    let (to, from) = (b.ty(op.def(0)), b.ty(op.arg(0)));
    let kind = if op.opcode == Opcode::Sext {
        "SX"
    } else {
        "ZX"
    };
    let padded = b.join(from.with_lanes(128 / from.lane_bits()), &[op.arg(0)]);
    let name = format!("PMOV{kind}{}{}rr", letter(from), letter(to));
    sse(b, &name, to, &[padded.into()])
}
