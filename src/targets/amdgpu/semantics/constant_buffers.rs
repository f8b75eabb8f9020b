//! Vector loads from constant buffers. Register-bank selection makes one of a scalar load whose offset is divergent, so
//! the two must read the same words.

use crate::mir::{MemData, MemFlags, Opcode};
use crate::semantics::Step;

/// The address space of buffer resources.
const RESOURCE: u32 = 8;

/// The operands are `resource, index, offset, scalar offset, immediate offset, cache policy, is indexed`.
pub(super) fn define(step: &Step, name: &str) -> bool {
    if name != "G_AMDGPU_BUFFER_LOAD" || step.immediate(6) != 0 {
        return false;
    }

    // One that names a resource's address space was an intrinsic before legalization, whose meaning it has to match.
    let is_constant = |mem: &MemData| {
        mem.flags.contains(MemFlags::INVARIANT)
            && (mem.space != RESOURCE || step.is_after_legalization())
    };
    if !step.mem().is_some_and(is_constant) {
        return false;
    }
    let start = step.op(Opcode::Add, &[step.arg(2), step.arg(3)]);
    let offset = |bytes| (step.immediate(4) as u64).wrapping_add(bytes);
    super::buffers::load_words(step, |bytes| step.with(Opcode::Add, start, offset(bytes)));
    true
}
