//! Accesses that need more than a rewrite: through a segment, of 16 bytes at once, or locked and read through the flags.

use super::general::{address, class_of, generic, operand, physical};
use crate::legalize::{Builder, Op};
use crate::mir::{Flags, Marks, Opcode, Operand, Reg, Ty};

/// LLVM's address space for offsets from `%gs`. The next is for `%fs`.
pub(super) const GS_SPACE: u32 = 256;
/// The condition code `B`.
const CARRY_IS_SET: i64 = 2;

fn is_register_size(ty: Ty) -> bool {
    !ty.is_vector() && matches!(ty.bits(), 8 | 16 | 32 | 64)
}

/// A load or store in one of the two segments. The stack protector reads its guard so.
pub(super) fn segment_access(b: &mut Builder, op: &Op) {
    let is_store = op.opcode == Opcode::Store;
    let value = if is_store { op.arg(0) } else { op.def(0) };
    let ty = b.ty(value);
    if !is_register_size(ty) {
        return b.refuse("this action moves 8, 16, 32 or 64 bits");
    }
    let pointer = op.arg(usize::from(is_store));
    let is_gs = b.ty(pointer).space() == GS_SPACE;
    let mut args = address(b, pointer, if is_gs { "gs" } else { "fs" }).to_vec();
    if is_store {
        args.push(operand(b, value));
        let name = format!("MOV{}mr", ty.bits());
        b.instruction(&name, Flags::NONE, &[], &args, op.mem);
        return;
    }
    let loaded = b.reg_in_class(ty, class_of(ty));
    let name = format!("MOV{}rm", ty.bits());
    b.instruction(&name, Flags::NONE, &[loaded.into()], &args, op.mem);
    let loaded = generic(b, loaded, ty);
    b.finish(op, loaded);
}

/// `CMPXCHG16B` expects `rdx:rax`, stores `rcx:rbx`, and leaves what it found in `rdx:rax`. LLVM fills `rbx` itself,
/// since that may be the frame's base pointer.
pub(super) fn swap_pair(b: &mut Builder, op: &Op) {
    let [pointer, expected, desired] = op.regs();
    let mut half = |value: Reg, at: u32| {
        let bits = b.bits(value, at, Ty::S64);
        b.materialize(bits)
    };
    let inputs = [
        ("rax", half(expected, 0)),
        ("rcx", half(desired, 64)),
        ("rdx", half(expected, 64)),
    ];
    let desired_low = half(desired, 0);
    let mut args = address(b, pointer, "noreg").to_vec();
    args.push(operand(b, desired_low));
    for name in ["rax", "rdx", "eflags"] {
        args.push(physical(name, Marks::IMPLICIT_DEF));
    }
    for (name, value) in inputs {
        let register = physical(name, Marks::NONE);
        b.copy(register, value);
        args.push(physical(name, Marks::IMPLICIT));
    }
    b.instruction("LCMPXCHG16B_NO_RBX", Flags::NONE, &[], &args, op.mem);
    let halves = ["rax", "rdx"].map(|name| {
        let register = physical(name, Marks::NONE);
        generic(b, register, Ty::S64)
    });
    let found = b.join(b.ty(op.def(0)), &halves);
    b.finish(op, found);
}

/// `update_for_flag(STEM)`, for an intrinsic that takes a pointer, a value and the condition code to return.
pub(super) fn update_for_flag(b: &mut Builder, op: &Op) {
    let (
        &[_],
        [stem],
        &[
            _,
            Operand::Reg(pointer, _),
            Operand::Reg(value, _),
            Operand::Imm(code),
        ],
    ) = (op.defs(), b.parameters(), op.args())
    else {
        return b.refuse(
            "this action needs a stem, and an intrinsic on a pointer, a value and a condition",
        );
    };
    let name = format!("LOCK_{stem}{}mr", b.ty(value).bits());
    let value = operand(b, value);
    let flag = locked(b, op, &name, pointer, value, code);
    b.finish(op, flag);
}

/// `update_bit(STEM)`. Given a constant place, the result is the old bit in that place; given a register, it is 0 or 1.
pub(super) fn update_bit(b: &mut Builder, op: &Op) {
    let (&[def], [stem], &[_, Operand::Reg(pointer, _), place]) =
        (op.defs(), b.parameters(), op.args())
    else {
        return b
            .refuse("this action needs a stem, and an intrinsic on a pointer and a bit's place");
    };
    let ty = b.ty(def);
    let (name, place, shift) = match place {
        Operand::Reg(index, _) => {
            let name = format!("LOCK_{stem}_RM{}rm", b.ty(index).bits());
            (name, operand(b, index), 0)
        }
        Operand::Imm(index) if (0..ty.bits().into()).contains(&index) => {
            (format!("LOCK_{stem}{}m", ty.bits()), place, index as u32)
        }
        _ => return b.refuse("the bit lies outside the word"),
    };
    let bit = locked(b, op, &name, pointer, place, CARRY_IS_SET);
    let bit = b.zext(bit, ty);
    let bit = b.shl_imm(bit, shift);
    b.finish(op, bit);
}

/// Updates the bytes at `pointer`, and gives an `s8` that tells whether the condition `code` then holds.
fn locked(b: &mut Builder, op: &Op, name: &str, pointer: Reg, value: Operand, code: i64) -> Reg {
    if b.ty(pointer).space() != 0 {
        b.refuse("gmir makes atomic updates only in address space 0 on x86");
    }
    let mut args = address(b, pointer, "noreg").to_vec();
    args.push(value);
    args.push(physical("eflags", Marks::IMPLICIT_DEF));
    b.instruction(name, Flags::NONE, &[], &args, op.mem);
    let flag = b.reg_in_class(Ty::S8, "gr8");
    let args = [Operand::Imm(code), physical("eflags", Marks::IMPLICIT)];
    b.instruction("SETCCr", Flags::NONE, &[flag.into()], &args, None);
    generic(b, flag, Ty::S8)
}
