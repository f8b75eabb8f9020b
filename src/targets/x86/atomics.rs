//! The compare-and-swap of 16 bytes.

use super::general::operand;
use crate::legalize::{Builder, Op};
use crate::mir::{Marks, Operand, Reg, Ty, name};

/// `CMPXCHG16B` expects `rdx:rax`, stores `rcx:rbx`, and leaves what it found in `rdx:rax`. LLVM fills `rbx` itself,
/// since that may be the frame's base pointer. A rewrite would first gather each pair in an SSE register.
pub(super) fn swap_pair(b: &mut Builder, op: &Op) -> Reg {
    let [pointer, expected, desired] = op.regs();
    let [rax, rcx, rdx] = [name!("rax"), name!("rcx"), name!("rdx")];
    let mut half = |value: Reg, at: u32| {
        let bits = b.bits(value, at, Ty::S64);
        b.materialize(bits)
    };
    let inputs = [
        (rax, half(expected, 0)),
        (rcx, half(desired, 64)),
        (rdx, half(expected, 64)),
    ];
    let desired_low = half(desired, 0);
    let none = Operand::NO_REGISTER;
    let base = operand(b, pointer);
    let mut args = vec![base, Operand::Imm(1), none, Operand::Imm(0), none];
    args.push(operand(b, desired_low));
    for register in [rax, rdx, name!("eflags")] {
        args.push(Operand::Physical(register, Marks::IMPLICIT_DEF));
    }
    for (register, value) in inputs {
        b.copy(Operand::register(register), value);
        args.push(Operand::Physical(register, Marks::IMPLICIT));
    }
    b.access("LCMPXCHG16B_NO_RBX", &[], &args, op.mem);
    let halves = [rax, rdx].map(|it| b.copy_out(Operand::register(it), Ty::S64));
    b.join(b.ty(op.def(0)), &halves)
}
