//! The SSE instructions that round to a whole number or a half, and the fused multiply-adds.

use super::vectors::{Half, is_strict};
use crate::mir::Opcode::{self, *};
use crate::mir::Ty;
use crate::semantics::Value;
use crate::targets::x86::emit::{QUADS, WORDS};

const FOUR_HALVES: Ty = Ty::vector(4, Ty::S16);
/// The immediate that asks for the direction in MXCSR.
const AS_THE_MODE_SAYS: i64 = 4;

/// `name` has no `V` for the VEX form. `None` for any other instruction.
pub(super) fn result<'g>(half: Half<'_, 'g>, name: &str) -> Option<Value<'g>> {
    let step = half.step;
    let convert = |opcode, to, from| step.apply(opcode, to, &[half.operand(0, from)]);
    Some(match name {
        "ROUNDSSri" => round(half, Ty::S32)?,
        "ROUNDSDri" => round(half, Ty::S64)?,
        "ROUNDPSri" => round(half, WORDS)?,
        "ROUNDPDri" => round(half, QUADS)?,
        "FMADD213SSr" | "FMADDSS4rr" => multiply_add(half, Ty::S32),
        "FMADD213SDr" | "FMADDSD4rr" => multiply_add(half, Ty::S64),
        "FMADD213PSr" | "FMADDPS4rr" => multiply_add(half, WORDS),
        "FMADD213PDr" | "FMADDPD4rr" => multiply_add(half, QUADS),
        "CVTSS2SI64rr" => convert(IntrinsicLrint, Ty::S64, Ty::S32),
        "CVTSD2SI64rr" => convert(IntrinsicLrint, Ty::S64, Ty::S64),
        "CVTPH2PSrr" => convert(Fpext, WORDS, FOUR_HALVES),
        "CVTPS2PHrr" if step.immediate(1) == AS_THE_MODE_SAYS => {
            let halves = convert(Fptrunc, FOUR_HALVES, WORDS).cast(Ty::S64);
            step.apply(Zext, Ty::scalar(128), &[halves])
        }
        _ => return None,
    })
}

fn round<'g>(half: Half<'_, 'g>, ty: Ty) -> Option<Value<'g>> {
    let step = half.step;
    // The VEX form for a scalar has one more operand, before the one that it rounds.
    let source = usize::from(step.name().starts_with('V') && !ty.is_vector());
    let opcode: Opcode = match step.immediate(source + 1) {
        AS_THE_MODE_SAYS => Frint,
        8 => IntrinsicRoundeven,
        9 => Ffloor,
        10 => Fceil,
        11 => IntrinsicTrunc,
        12 => Fnearbyint,
        _ => return None,
    };
    Some(step.apply(opcode, ty, &[half.operand(source, ty)]))
}

fn multiply_add<'g>(half: Half<'_, 'g>, ty: Ty) -> Value<'g> {
    let step = half.step;
    let opcode = if is_strict(step) { StrictFma } else { Fma };
    step.apply(opcode, ty, &[0, 1, 2].map(|index| half.operand(index, ty)))
}
