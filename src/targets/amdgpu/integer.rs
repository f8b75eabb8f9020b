//! Integer operations for which the hardware has an instruction of its own shape.

use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Reg, Ty, name};

/// Long multiplication on the instruction that adds the product of two words to 64 bits. With a parameter, the cross
/// products of an `s64` use it too.
pub(super) fn multiply_by_mad(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, y] = op.regs();
    let ty = b.ty(op.def(0));
    let mad = |b: &mut Builder, name, args: [Reg; 3]| b.target_op(name, [Ty::S64, Ty::S1], &args);
    b.require(!ty.is_vector(), "this action is for scalars")?;
    let product = if ty == Ty::S64 && b.are_signed_halves(x, y) {
        let args = [b.trunc(x, Ty::S32), b.trunc(y, Ty::S32), b.constant(ty, 0)];
        mad(b, name!("G_AMDGPU_MAD_I64_I32"), args)[0]
    } else if ty == Ty::S64 && b.parameters().is_empty() {
        // Only the lower words of the cross products count. Short products need no pairs of registers.
        let [x, y] = [x, y].map(|factor| [0, 32].map(|at| b.bits(factor, at, Ty::S32)));
        let zero = b.constant(ty, 0);
        let [product, _] = mad(b, name!("G_AMDGPU_MAD_U64_U32"), [x[0], y[0], zero]);
        let [low, high] = [0, 32].map(|at| b.bits(product, at, Ty::S32));
        let [first, second] = [b.mul(x[0], y[1]), b.mul(x[1], y[0])];
        let cross = b.add(first, second);
        let high = b.add(high, cross);
        b.join(ty, &[low, high])
    } else {
        b.long_multiply(x, y, Ty::S32, |b, x, y, sum| {
            mad(b, name!("G_AMDGPU_MAD_U64_U32"), [x, y, sum])
        })
    };
    Some(product)
}

/// The find-bit instructions give all ones for zero, so the least of their results is the count, if there is one.
/// With a parameter, the operand is searched whole.
pub(super) fn count_by_find_bit(b: &mut Builder, op: &Op) -> Option<Reg> {
    let x = op.arg(0);
    let ty = b.ty(op.arg(0));
    b.require(!ty.is_vector(), "this action is for scalars")?;
    let name = if op.opcode == Ctlz {
        name!("G_AMDGPU_FFBH_U32")
    } else {
        name!("G_AMDGPU_FFBL_B32")
    };
    let part = if b.parameters().is_empty() {
        Ty::S32
    } else {
        ty
    };
    let padding = ty.bits().next_multiple_of(32) - ty.bits();
    // Whatever lies past the end gives a count of at least the width, which the last minimum cuts off.
    let parts = if op.opcode == Ctlz {
        let mut pieces = vec![x];
        if padding > 0 {
            pieces.insert(0, b.constant(Ty::scalar(padding), 0));
        }
        let at_top = b.join(Ty::scalar(ty.bits() + padding), &pieces);
        b.split(at_top, part, Fill::Any).into_iter().rev().collect()
    } else {
        b.split(x, part, Fill::Zero)
    };
    let mut count = b.constant(Ty::S32, ty.bits().into());
    for (index, part) in parts.into_iter().enumerate() {
        let [found] = b.target_op(name, [Ty::S32], &[part]);
        let placed = b.or_imm(found, 32 * index as i64);
        count = b.binary(Umin, placed, count);
    }
    Some(b.zext(count, b.ty(op.def(0))))
}

/// VI moves a half into place with one instruction, which LLVM selects for this truncation.
pub(super) fn pack_by_truncation(b: &mut Builder, op: &Op) {
    let [low, high] = op.regs();
    let words = b.join(Ty::vector(2, Ty::S32), &[low, high]);
    // As a view, the truncation would come back here.
    b.keep(&Op::new(Trunc, op.defs(), &[words.into()]));
}
