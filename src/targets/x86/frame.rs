//! The return address's place, and System V's list of variable arguments.

use super::general::POINTER;
use crate::legalize::{Builder, Op};
use crate::mir::{Flags, Opcode, Predicate, Reg, Ty};

const WORD_BYTES: i64 = 8;

/// `llvm.addressofreturnaddress`. Fixed objects are placed from the first stack argument, which lies just above it.
pub(super) fn return_address_slot(b: &mut Builder, _: &Op) -> Reg {
    let object = b.edit_header(|function| {
        function.frame_mut().is_return_address_taken = true;
        function.add_fixed_stack_object(8, -WORD_BYTES, 8)
    });
    b.op_with(Opcode::FrameIndex, Flags::NONE, POINTER, &[object])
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
pub(super) fn next_argument(b: &mut Builder, op: &Op) -> Option<Reg> {
    let list = op.arg(0);
    let ty = b.ty(op.def(0));
    if ty.bits() > 128 {
        return b.decline("`va_arg` takes at most 128 bits on x86");
    }
    let is_float = b.is_float_argument(ty)?;
    let stack_bytes = i64::from(ty.bits().div_ceil(64)) * WORD_BYTES;
    let stack = b.load_field(POINTER, list, STACK_FIELD, 8);
    let mut on_stack = stack;
    if stack_bytes > WORD_BYTES {
        on_stack = b.align_up(stack, stack_bytes);
    }
    let mut address = on_stack;
    let mut next_on_stack = b.offset(on_stack, stack_bytes);
    if let Some(saved) = saved_registers(ty, is_float, stack_bytes) {
        let cursor = b.load_field(Ty::S32, list, saved.cursor_field, 4);
        let fits = b.compare_imm(Predicate::Ule, cursor, saved.end - saved.bytes);
        let area = b.load_field(POINTER, list, SAVE_AREA_FIELD, 8);
        let offset = b.zext(cursor, Ty::S64);
        let in_area = b.binary(Opcode::PtrAdd, area, offset);
        let advanced = b.add_imm(cursor, saved.bytes);
        let next_cursor = b.select(fits, advanced, cursor);
        b.store_field(next_cursor, list, saved.cursor_field);
        address = b.select(fits, in_area, on_stack);
        next_on_stack = b.select(fits, stack, next_on_stack);
    }
    b.store_field(next_on_stack, list, STACK_FIELD);
    Some(b.load_field(ty, address, 0, 8))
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
