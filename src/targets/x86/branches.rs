//! Jumps through a table.

use super::general::{POINTER, in_class, operand};
use crate::legalize::{Builder, Op};
use crate::mir::{Base, Flags, JumpTableKind, MemData, MemFlags, Opcode, Operand, Ty};

/// `G_BRJT`. The table of position-independent code holds distances from itself, and any other holds addresses.
pub(super) fn jump_by_table(b: &mut Builder, op: &Op) {
    let [table, index] = op.regs();
    let index = b.zext(index, Ty::S64);
    // Under control-flow protection the arms have no `ENDBR64`, so the jump must not be tracked.
    let is_protected = b.module().flag("cf-protection-branch").unwrap_or(0) != 0;
    let suffix = if is_protected { "_NT" } else { "" };
    match b.function().jump_table_kind() {
        JumpTableKind::BlockAddress => {
            let none = Operand::NO_REGISTER;
            let index = in_class(b, index, "gr64_nosp");
            let entry = [none, Operand::Imm(8), index, op.args()[1], none];
            b.instruction(&format!("JMP64m{suffix}"), Flags::NONE, &[], &entry, None);
        }
        JumpTableKind::LabelDifference32 => {
            let offset = b.shl_imm(index, 2);
            let entry = b.binary(Opcode::PtrAdd, table, offset);
            let flags = MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
            let mut mem = MemData::new(flags, Ty::S32, 4, 0);
            mem.base = Base::JumpTable;
            let distance = b.load(Opcode::Sextload, Ty::S64, entry, mem);
            let arm = b.op(Opcode::PtrAdd, POINTER, &[table, distance]);
            let arm = operand(b, arm);
            b.instruction(&format!("JMP64r{suffix}"), Flags::NONE, &[], &[arm], None);
        }
        _ => b.refuse("x86 has jump tables of addresses, and of 32-bit distances"),
    }
}
