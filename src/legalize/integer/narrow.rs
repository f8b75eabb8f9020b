//! Doing an integer operation part by part.

use super::{ZERO_COUNTS, add, bits, compare, multiply, shift, widen};
use crate::legalize::builder::arithmetic::bits_to_hold;
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Reg, Slot, Ty};

/// False where `op` is not of this family, or cannot be narrowed at that type index.
pub(in crate::legalize) fn narrow(b: &mut Builder, op: &Op, index: u8, to: Ty) -> bool {
    let is_count = op.opcode == Ctpop || ZERO_COUNTS.contains(&op.opcode);
    let by_parts: fn(&mut Builder, &Op, Ty) = match (op.opcode, index) {
        (And | Or | Xor | Select | Freeze | ConstantFoldBarrier, 0) => return each_part(b, op, to),
        // An amount, an index or a count that does not fit `to` is out of range anyway.
        (Shl | Lshr | Ashr, 1) => {
            return retype_amount(b, op, index, to)
                || b.ty(op.def(0)).is_scalar() && narrow(b, op, 0, to);
        }
        (Ushlsat | Sshlsat | Sbfx | Ubfx | PtrAdd | Ptrmask | DynStackalloc, 1)
        | (ExtractVectorElt | InsertVectorElt, 2) => {
            return retype_amount(b, op, index, to);
        }
        (Icmp | Brcond, 0) | (Select, 1) => {
            b.retype(op, index, to, Fill::Zero);
            return true;
        }
        // A count that does not fit `to` is put together from those of the parts.
        (_, 0) if is_count => return retype_amount(b, op, index, to) || narrow(b, op, 1, to),
        (Rotl | Rotr | Fshl | Fshr, 1) => return shift::narrow_rotation_amount(b, op, to),
        (Add | Sub | Uaddo | Usubo | Uadde | Usube, 0) => add::narrow,
        (Mul, 0) => multiply::narrow,
        (Shl | Lshr | Ashr, 0) => shift::narrow,
        (Bswap | Bitreverse, 0) => bits::narrow_mirror,
        (Icmp, 1) => compare::narrow,
        (_, 1) if is_count => bits::narrow_count,
        _ => return false,
    };
    let bits = b.ty(op.regs::<1>()[0]).bits();
    match bits.next_multiple_of(to.bits()) {
        whole if whole == bits => by_parts(b, op, to),
        whole => return widen(b, op, index, Ty::scalar(whole)),
    }
    true
}

/// False if `to` cannot hold every value that makes sense there.
fn retype_amount(b: &mut Builder, op: &Op, index: u8, to: Ty) -> bool {
    let first = b.ty(op.arg(0));
    let needed_bits = match op.opcode {
        PtrAdd | Ptrmask | DynStackalloc => b.ty(op.def(0)).lane_bits(),
        ExtractVectorElt | InsertVectorElt => bits_to_hold(first.lanes() - 1),
        Shl | Lshr | Ashr | Ushlsat | Sshlsat => bits_to_hold(first.lane_bits() - 1),
        _ => bits_to_hold(first.lane_bits()),
    };
    let fits = to.bits() >= needed_bits;
    if fits {
        b.retype(op, index, to, Fill::Zero);
    }
    fits
}

fn each_part(b: &mut Builder, op: &Op, part: Ty) -> bool {
    let ty = b.ty(op.def(0));
    let condition = (op.opcode == Select)
        .then(|| b.condition_for(op.arg(0), (ty.bits() / part.bits()) as usize));
    let one_part = |at: u32| -> Reg {
        let cut = |b: &mut Builder, slot, arg| {
            if slot == Some(Slot::Reg(0)) {
                b.bits(arg, at, part)
            } else {
                condition.unwrap_or(arg)
            }
        };
        let piece = b.remake(op, |_, _, _| part, cut).with_flags(Flags::NONE);
        b.emit(&piece);
        piece.def(0)
    };
    let parts: Regs = (0..ty.bits())
        .step_by(part.bits() as usize)
        .map(one_part)
        .collect();
    let whole = b.join(ty, &parts);
    b.finish(op, whole);
    true
}
