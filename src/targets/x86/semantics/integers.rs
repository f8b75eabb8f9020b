//! Comparisons and their readers, long products, rotations and bit scans.

use super::memory::size_in;
use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value};
use crate::targets::x86::conditions::CONDITION_CODES;

/// The flags are kept as what they say of the last comparison: one bit for each of these, lowest first.
const RELATIONS: [Predicate; 3] = [Predicate::Eq, Predicate::Ult, Predicate::Slt];
const FLAGS: Ty = Ty::scalar(3);

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let name = step.name();
    if step.opcode() != Target {
        return false;
    }
    let ty = size_in(name.trim_end_matches("i32"));
    let arg = |index: usize| step.arg(index).slice(0, ty);
    let rotate = |opcode: Opcode, amount| step.apply(opcode, ty, &[arg(0), amount]);
    let result = match name {
        "CMP8rr" | "CMP16rr" | "CMP32rr" | "CMP64rr" | "CMP8ri" | "CMP16ri" | "CMP32ri"
        | "CMP64ri32" => {
            return compare(step, arg(0), arg(1));
        }
        "TEST8rr" | "TEST16rr" | "TEST32rr" | "TEST64rr" => {
            let common = step.apply(And, ty, &[arg(0), arg(1)]);
            return compare(step, common, step.constant(ty, 0));
        }
        "IMUL64r" => {
            let factors = [step.read_register("rax", ty), arg(0)];
            step.write_register("rax", step.apply(Mul, ty, &factors));
            step.write_register("rdx", step.apply(Smulh, ty, &factors));
            return true;
        }
        "JCC_1" => return branch(step).is_some(),
        "CMOV16rr" | "CMOV32rr" | "CMOV64rr" => match holds(step, step.immediate(2)) {
            Some(condition) => step.apply(Select, ty, &[condition, arg(1), arg(0)]),
            None => return false,
        },
        "ROL32ri" | "ROL64ri" => rotate(Rotl, step.arg(1)),
        "ROR32ri" | "ROR64ri" => rotate(Rotr, step.arg(1)),
        "ROL32rCL" | "ROL64rCL" => rotate(Rotl, step.read_register("cl", Ty::S8)),
        "ROR32rCL" | "ROR64rCL" => rotate(Rotr, step.read_register("cl", Ty::S8)),
        "BSR32rr" | "BSR64rr" => highest_one(step, arg(1), arg(0)),
        _ => return false,
    };
    step.set_result(0, result);
    true
}

fn compare<'g>(step: &Step<'g>, x: Value<'g>, y: Value<'g>) -> bool {
    let bits = RELATIONS.map(|relation| step.apply(relation, Ty::S1, &[x, y]));
    step.write_register("eflags", step.concat(FLAGS, &bits));
    true
}

/// `None` for a condition code that is no comparison's.
fn holds<'g>(step: &Step<'g>, code: i64) -> Option<Value<'g>> {
    let (_, predicate) = CONDITION_CODES.into_iter().find(|row| row.0 == code & !1)?;
    let flags = step.read_register("eflags", FLAGS);
    let equal = flags.slice(0, Ty::S1);
    let less = flags.slice(if predicate.is_signed() { 2 } else { 1 }, Ty::S1);
    let plain = match predicate.unsigned() {
        Predicate::Eq => equal,
        Predicate::Ult => less,
        _ => step.apply(Or, Ty::S1, &[less, equal]),
    };
    let is_opposite = step.constant(Ty::S1, code as u64 & 1);
    Some(step.apply(Xor, Ty::S1, &[plain, is_opposite]))
}

fn branch(step: &Step) -> Option<()> {
    let target = step.operands().first()?.block()?;
    step.branch_if(holds(step, step.immediate(1))?, target);
    Some(())
}

/// The place of the highest one in `x`, or `if_zero`.
fn highest_one<'g>(step: &Step<'g>, x: Value<'g>, if_zero: Value<'g>) -> Value<'g> {
    let ty = x.ty();
    let top = step.constant(ty, u64::from(ty.bits()) - 1);
    let place = step.apply(Sub, ty, &[top, step.apply(Ctlz, ty, &[x])]);
    let is_zero = step.apply(Predicate::Eq, Ty::S1, &[x, step.constant(ty, 0)]);
    step.apply(Select, ty, &[is_zero, if_zero, place])
}
