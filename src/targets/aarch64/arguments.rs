//! AAPCS64's list of variable arguments.

use crate::legalize::{Builder, Op};
use crate::mir::{Opcode, Predicate, Reg, Ty};

const POINTER: Ty = Ty::pointer(0, 64);
const WORD_BYTES: i64 = 8;

/// Where `va_list` keeps the address of the next stack argument.
const STACK_FIELD: i64 = 0;

/// The saved registers of one kind.
struct Area {
    /// Where `va_list` keeps the address after the last.
    top_field: i64,
    /// Where it keeps the offset of the next one from there, which is negative while one is left.
    cursor_field: i64,
    register_bytes: i64,
}

const GENERAL: Area = Area {
    top_field: 8,
    cursor_field: 24,
    register_bytes: 8,
};
const VECTOR: Area = Area {
    top_field: 16,
    cursor_field: 28,
    register_bytes: 16,
};

/// `G_VAARG`. The argument is the next saved register of its kind if one is left, and otherwise the next on the stack.
pub(super) fn next_argument(b: &mut Builder, op: &Op) -> Option<Reg> {
    let list = op.arg(0);
    let ty = b.ty(op.def(0));
    if ty.bits() > 128 {
        return b.decline("`va_arg` takes at most 128 bits on AArch64");
    }
    let is_float = b.is_float_argument(ty)?;
    let area = if is_float { VECTOR } else { GENERAL };
    // An argument is aligned to its size, both in the area and on the stack.
    let stack_bytes = i64::from(ty.bits().div_ceil(64)) * WORD_BYTES;
    let area_bytes = stack_bytes.max(area.register_bytes);

    let cursor = b.load_field(Ty::S32, list, area.cursor_field, 4);
    let start = round_up(b, cursor, area_bytes);
    let end = b.add_imm(start, area_bytes);
    let fits = b.compare_imm(Predicate::Sle, end, 0);
    // Once an argument has gone to the stack, no later one of its kind takes a register.
    let used_up = b.constant(Ty::S32, 0);
    let next_cursor = b.select(fits, end, used_up);
    b.store_field(next_cursor, list, area.cursor_field);
    let top = b.load_field(POINTER, list, area.top_field, 8);
    let offset = b.sext(start, Ty::S64);
    let in_area = b.binary(Opcode::PtrAdd, top, offset);

    let stack = b.load_field(POINTER, list, STACK_FIELD, 8);
    let on_stack = b.align_up(stack, stack_bytes);
    let after = b.offset(on_stack, stack_bytes);
    let next_on_stack = b.select(fits, stack, after);
    b.store_field(next_on_stack, list, STACK_FIELD);

    let address = b.select(fits, in_area, on_stack);
    Some(b.load_field(ty, address, 0, 8))
}

fn round_up(b: &mut Builder, value: Reg, multiple: i64) -> Reg {
    let beyond = b.add_imm(value, multiple - 1);
    b.and_imm(beyond, -multiple)
}
