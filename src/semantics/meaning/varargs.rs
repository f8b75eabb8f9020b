//! Variable arguments, where the list is a pointer to the next one. What `G_VASTART` stores is up to the target.

use crate::mir::{Opcode, Ty};
use crate::semantics::{Step, Value};

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let pointer = step.pointer_ty();
    match step.opcode() {
        Opcode::Vaarg => next_argument(step, pointer),
        _ if step.name() == "llvm.va_copy" && step.arg(0).ty == pointer => {
            let usual = || [pointer.bits() / 8, 24, 32][step.choose(3) as usize];
            let bytes = step.target.argument_list_bytes().unwrap_or_else(usual);
            let [to, from] = step.first_args();
            require_aligned(step, to);
            require_aligned(step, from);
            step.copy_memory(to, from, step.constant(Ty::S64, bytes.into()));
        }
        _ => return false,
    }
    true
}

/// A list, and the arguments that it points to, are aligned as pointers are.
fn require_aligned<'g>(step: &Step<'g>, address: Value<'g>) {
    let align = u64::from(address.width() / 8).next_power_of_two();
    step.hint_address(address, align);
    let residue = address.bits & address.bits.like(align - 1);
    let is_aligned = step.derived(residue.none(), &[address]);
    step.require(is_aligned, "has a list that is not aligned");
}

/// `at = align_up(*list); *list = at + size; result = *at`
fn next_argument(step: &Step, pointer: Ty) {
    let ty = step.result_ty(0);
    let list = step.arg(0);
    let slot = u64::from(pointer.bits() / 8).max(1);
    let align = (step.immediate(1).clamp(1, 1 << 20) as u64).next_power_of_two();
    let bytes = u64::from(ty.bits().div_ceil(8));
    let size = bytes.next_power_of_two();
    let next = step.load(list, pointer);
    require_aligned(step, list);
    require_aligned(step, next);
    let at = (next.bits + next.bits.like(align - 1)) & next.bits.like(align.wrapping_neg());
    // Some conventions give each argument whole slots, with or without its padding, and others pack them.
    let strides = [
        size.next_multiple_of(slot),
        size,
        bytes.next_multiple_of(slot),
    ];
    let stride = strides[step.choose(3) as usize];
    step.store(list, next.with_bits(at + at.like(stride)));
    // The padding up to a power of two, or to the end of the last slot, may be read too.
    let readable = bytes.next_multiple_of(size.min(slot));
    let value = step.load(next.with_bits(at), Ty::scalar(8 * readable as u32));
    step.set_result(0, value);
}
