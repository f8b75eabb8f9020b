//! Jumps through a table.

use super::general::{POINTER, operand};
use crate::legalize::{Builder, Op};
use crate::mir::{Base, JumpTableKind, MemData, Opcode, Operand, Ty};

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
            let index = b.copy_into("gr64_nosp", index).into();
            let entry = [none, Operand::Imm(8), index, op.args()[1], none];
            b.effect(&format!("JMP64m{suffix}"), &entry);
        }
        JumpTableKind::LabelDifference32 => {
            let offset = b.shl_imm(index, 2);
            let entry = b.binary(Opcode::PtrAdd, table, offset);
            let mem = MemData::constant(Base::JumpTable, Ty::S32, 4, 0);
            let distance = b.load(Opcode::Sextload, Ty::S64, entry, mem);
            let arm = b.op(Opcode::PtrAdd, POINTER, &[table, distance]);
            let arm = operand(b, arm);
            b.effect(&format!("JMP64r{suffix}"), &[arm]);
        }
        _ => b.refuse("x86 has jump tables of addresses, and of 32-bit distances"),
    }
}
