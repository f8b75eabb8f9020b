//! Ray tracing: testing a ray against one node of a bounding-volume hierarchy.
//!
//! LLVM's generic opcodes for this carry the machine instruction as a number, which the rules supply.

use super::Supports;
use super::images::most_address_operands;
use crate::legalize::{Builder, Op};
use crate::mir::{Operand, Reg, Ty};

const TRIPLE: Ty = Ty::vector(3, Ty::S32);
const HALF_TRIPLE: Ty = Ty::vector(3, Ty::S16);

/// The rule's parameter at `index`, as a number.
fn machine_opcode(b: &mut Builder, index: usize) -> Option<Operand> {
    let reason = "the rule does not give the number of the machine instruction";
    b.number(index)
        .map(Operand::Imm)
        .or_else(|| b.decline(reason))
}

/// `intersect_ray(SINGLES, HALVES)`: the machine instructions for directions of each size.
pub(super) fn intersect(b: &mut Builder, op: &Op) -> Option<()> {
    let regs: Vec<Reg> = op.arg_regs().collect();
    let (&[def], &[node, extent, origin, direction, inverse, resource]) = (op.defs(), &regs[..])
    else {
        return b.decline("this intrinsic takes a node, an extent, an origin, a direction, its inverse and a resource");
    };
    let has_halves = b.ty(direction) == HALF_TRIPLE;
    let vectors = if has_halves { HALF_TRIPLE } else { TRIPLE };
    let types = [extent, origin, direction, inverse].map(|reg| b.ty(reg));
    if types != [Ty::S32, TRIPLE, vectors, vectors] || !matches!(b.ty(node), Ty::S32 | Ty::S64) {
        return b.decline(
            "a node has 32 or 64 bits, and a ray has three singles or halves for each vector",
        );
    }
    let opcode = machine_opcode(b, has_halves.into())?;
    let address = if !b.subtarget().supports("gfx11") {
        in_words(b, &[node, extent, origin, direction, inverse])
    } else if has_halves {
        // Each word holds one axis of both vectors.
        let halves = [0, 1, 2].map(|axis| [b.lane(inverse, axis), b.lane(direction, axis)]);
        vec![node, extent, origin, b.join(TRIPLE, halves.as_flattened())]
    } else {
        vec![node, extent, origin, direction, inverse]
    };
    let mut args = vec![opcode];
    args.extend(address.into_iter().map(Operand::from));
    args.extend([resource.into(), Operand::Imm(has_halves.into())]);
    b.access("G_AMDGPU_BVH_INTERSECT_RAY", &[def], &args, op.mem);
    Some(())
}

/// GFX10 takes the parts end to end: in a register for each word if it can name that many, and otherwise in one.
fn in_words(b: &mut Builder, parts: &[Reg]) -> Vec<Reg> {
    let count = parts.iter().map(|&part| b.ty(part).bits()).sum::<u32>() / 32;
    let whole = b.join(Ty::vector(count, Ty::S32), parts);
    if count as usize > most_address_operands(b.subtarget(), false) {
        return vec![whole];
    }
    (0..count).map(|index| b.lane(whole, index)).collect()
}

/// `intersect_wide_node(OPCODE, NUMBER)`: GFX12's test of two nodes at once, or of one with eight children.
pub(super) fn intersect_wide_node(b: &mut Builder, op: &Op) -> Option<()> {
    let regs: Vec<Reg> = op.arg_regs().collect();
    let &[node, extent, mask, origin, direction, offsets, resource] = &regs[..] else {
        return b.decline("this intrinsic takes a node, an extent, a mask, an origin, a direction, offsets and a resource");
    };
    let types = [node, extent, mask, origin, direction].map(|reg| b.ty(reg));
    if types != [Ty::S64, Ty::S32, Ty::S8, TRIPLE, TRIPLE] {
        return b.decline(
            "a node has 64 bits, a mask has 8, and a ray has three singles for each vector",
        );
    }
    let opcode = machine_opcode(b, 1)?;
    let limits = b.join(Ty::vector(2, Ty::S32), &[extent, mask]);
    let mut args = vec![opcode];
    args.extend([node, limits, origin, direction, offsets, resource].map(Operand::from));
    b.access(b.parameter(0), op.defs(), &args, op.mem);
    Some(())
}
