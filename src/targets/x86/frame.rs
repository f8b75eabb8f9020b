//! The frame's addresses, and System V's list of variable arguments.

use hashbrown::HashMap;

use super::general::{POINTER, generic, physical};
use crate::legalize::{Builder, Op};
use crate::mir::{
    Flags, Function, Inst, Marks, MemData, MemFlags, Opcode, Operand, Predicate, Reg, Ty,
};

const WORD_BYTES: i64 = 8;
/// Each frame that is walked costs a load.
const MAX_DEPTH: i64 = 4096;

fn load(b: &mut Builder, ty: Ty, base: Reg, offset: i64, align: u64) -> Reg {
    let address = b.offset(base, offset);
    let mem = MemData::new(MemFlags::LOAD, ty, align, 0);
    b.load(Opcode::Load, ty, address, mem)
}

fn store(b: &mut Builder, value: Reg, base: Reg, offset: i64) {
    let ty = b.ty(value);
    let address = b.offset(base, offset);
    let mem = MemData::new(MemFlags::STORE, ty, (ty.bits() / 8).into(), 0);
    b.store(value, address, mem);
}

/// How many callers up the intrinsic looks.
fn depth(b: &mut Builder, op: &Op) -> i64 {
    match *op.args() {
        [_, Operand::Imm(depth @ 0..=MAX_DEPTH)] => depth,
        _ => {
            b.refuse(&format!("the depth must be a number from 0 to {MAX_DEPTH}"));
            0
        }
    }
}

/// `rbp` points at the caller's `rbp`, and the return address lies just above that.
fn frame_at(b: &mut Builder, depth: i64) -> Reg {
    b.edit_header(|function| function.frame_mut().is_frame_address_taken = true);
    let register = physical(b, "rbp", Marks::NONE);
    let mut frame = generic(b, register, POINTER);
    for _ in 0..depth {
        frame = load(b, POINTER, frame, 0, 8);
    }
    frame
}

/// Fixed objects are placed from the first stack argument, which lies just above the return address.
fn own_slot(b: &mut Builder) -> Reg {
    let object = b.edit_header(|function| {
        function.frame_mut().is_return_address_taken = true;
        function.add_fixed_stack_object(8, -WORD_BYTES, 8)
    });
    b.op_with(Opcode::FrameIndex, Flags::NONE, POINTER, &[object])
}

/// `llvm.frameaddress`
pub(super) fn frame_address(b: &mut Builder, op: &Op) {
    let depth = depth(b, op);
    let frame = frame_at(b, depth);
    b.finish(op, frame);
}

/// `llvm.returnaddress`
pub(super) fn return_address(b: &mut Builder, op: &Op) {
    let (base, offset) = match depth(b, op) {
        0 => (own_slot(b), 0),
        depth => (frame_at(b, depth), WORD_BYTES),
    };
    let address = load(b, POINTER, base, offset, 8);
    b.finish(op, address);
}

/// `llvm.addressofreturnaddress`
pub(super) fn return_address_slot(b: &mut Builder, op: &Op) {
    let slot = own_slot(b);
    b.finish(op, slot);
}

/// The part of the register save area that holds one kind of argument.
struct SavedRegisters {
    /// Where `va_list` keeps the offset of the next one.
    cursor_field: i64,
    /// The offset after the last.
    end: i64,
    /// The bytes that the argument in hand takes there.
    bytes: i64,
}

/// Where `va_list` keeps the address of the next stack argument.
const STACK_FIELD: i64 = 8;
/// Where it keeps that of the register save area.
const SAVE_AREA_FIELD: i64 = 16;

/// `G_VAARG`. The argument is the next saved register of its kind if one is left, and otherwise the next on the stack.
pub(super) fn next_argument(b: &mut Builder, op: &Op) {
    let list = op.arg(0);
    let ty = b.ty(op.def(0));
    if ty.bits() > 128 {
        return b.refuse("`va_arg` takes at most 128 bits on x86");
    }
    let Some(is_float) = is_float_argument(b, op.def(0)) else {
        return b.refuse("floats and integers lie in different areas, and the uses of this `G_VAARG` do not show which it takes");
    };
    let stack_bytes = i64::from(ty.bits().div_ceil(64)) * WORD_BYTES;
    let stack = load(b, POINTER, list, STACK_FIELD, 8);
    let mut on_stack = stack;
    if stack_bytes > WORD_BYTES {
        let beyond = b.offset(stack, stack_bytes - 1);
        let mask = b.constant(Ty::S64, -stack_bytes);
        on_stack = b.binary(Opcode::Ptrmask, beyond, mask);
    }
    let mut address = on_stack;
    let mut next_on_stack = b.offset(on_stack, stack_bytes);
    if let Some(saved) = saved_registers(ty, is_float, stack_bytes) {
        let cursor = load(b, Ty::S32, list, saved.cursor_field, 4);
        let fits = b.compare_imm(Predicate::Ule, cursor, saved.end - saved.bytes);
        let area = load(b, POINTER, list, SAVE_AREA_FIELD, 8);
        let offset = b.zext(cursor, Ty::S64);
        let in_area = b.binary(Opcode::PtrAdd, area, offset);
        let advanced = b.add_imm(cursor, saved.bytes);
        let next_cursor = b.select(fits, advanced, cursor);
        store(b, next_cursor, list, saved.cursor_field);
        address = b.select(fits, in_area, on_stack);
        next_on_stack = b.select(fits, stack, next_on_stack);
    }
    store(b, next_on_stack, list, STACK_FIELD);
    let value = load(b, ty, address, 0, 8);
    b.finish(op, value);
}

/// Six general registers of 8 bytes come first, then eight SSE registers of 16. An x87 float is in neither.
fn saved_registers(ty: Ty, is_float: bool, stack_bytes: i64) -> Option<SavedRegisters> {
    match is_float {
        true if ty == Ty::scalar(80) => None,
        true => Some(SavedRegisters {
            cursor_field: 4,
            end: 6 * 8 + 8 * 16,
            bytes: 16,
        }),
        false => Some(SavedRegisters {
            cursor_field: 0,
            end: 6 * 8,
            bytes: stack_bytes,
        }),
    }
}

/// Bits that say how a value is used.
const AS_FLOAT: u64 = 1;
const AS_INTEGER: u64 = 2;

/// `G_VAARG` has lost the IR's type, so where the size leaves it open, the uses of `result` must agree on it.
fn is_float_argument(b: &mut Builder, result: Reg) -> Option<bool> {
    let ty = b.ty(result);
    if !ty.is_scalar() || !matches!(ty.bits(), 16 | 32 | 64 | 128) {
        return Some(ty.is_vector() || ty.bits() == 80);
    }
    let key = |reg: Reg| format!("uses of {reg:?}");
    b.remembered("uses of variable arguments", |b| {
        for (reg, uses) in argument_uses(b.function()) {
            b.remembered(&key(reg), |_| uses);
        }
        0
    });
    match b.remembered(&key(result), |_| 0) {
        AS_FLOAT => Some(true),
        AS_INTEGER => Some(false),
        _ => None,
    }
}

/// How the result of each `G_VAARG` is used.
fn argument_uses(function: &Function) -> HashMap<Reg, u64> {
    let is_argument = |&inst: &Inst| function.inst(inst).opcode == Opcode::Vaarg;
    let arguments = function.insts().filter(is_argument);
    let results = arguments.filter_map(|inst| function.defs(inst).first()?.reg());
    let mut uses: HashMap<Reg, u64> = results.map(|reg| (reg, 0)).collect();
    for inst in function.insts() {
        let registers = function.args(inst).iter().filter_map(|arg| arg.reg());
        for (place, reg) in registers.enumerate() {
            if let Some(seen) = uses.get_mut(&reg) {
                *seen |= kind_of_use(function, inst, place);
            }
        }
    }
    uses
}

/// Zero for an instruction that only moves bits.
fn kind_of_use(function: &Function, inst: Inst, place: usize) -> u64 {
    use Opcode::*;
    match (function.inst(inst).opcode, function.defs(inst)) {
        (Copy, &[Operand::Physical(name, _)]) if function.text(name).starts_with("xmm") => AS_FLOAT,
        (Copy, [Operand::Physical(..)]) => AS_INTEGER,
        (opcode, _) if opcode.takes_float(place) => AS_FLOAT,
        (Add | Sub | Mul | Sdiv | Udiv | Srem | Urem | And | Or | Xor, _) => AS_INTEGER,
        (
            Shl | Lshr | Ashr | Icmp | Sext | Zext | Trunc | PtrAdd | Inttoptr | Sitofp | Uitofp,
            _,
        ) => AS_INTEGER,
        _ => 0,
    }
}
