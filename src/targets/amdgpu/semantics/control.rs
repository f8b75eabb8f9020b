//! Lane masks and returns. A mask holds this lane's bit and no other.

use super::Formulas;
use crate::mir::Opcode::*;
use crate::mir::{Operand, Predicate, Ty};
use crate::semantics::Step;

pub(super) fn define(step: &Step, name: &str) -> bool {
    let is_set = |index| step.test(Predicate::Ne, step.arg(index), 0);
    let not = |bit| step.with(Xor, bit, 1);
    let mask = |bit| step.extend(Zext, bit, 64);
    let target = || step.operands().iter().find_map(|operand| operand.block());
    match name {
        "if" | "else" => {
            step.set_result(0, is_set(0));
            step.set_result(1, mask(not(is_set(0))));
        }
        "loop" => step.set_result(0, is_set(0)),
        "if.break" => step.set_result(
            0,
            step.op(Or, &[mask(is_set(0)), step.extend(Zext, step.arg(1), 64)]),
        ),
        "SI_IF" | "SI_ELSE" | "SI_LOOP" => {
            if name != "SI_LOOP" {
                step.set_result(0, mask(not(is_set(0))));
            }
            target()
                .into_iter()
                .for_each(|block| step.branch_if(not(is_set(0)), block));
        }
        "S_BRANCH" => target()
            .into_iter()
            .for_each(|block| step.branch_if(step.constant(Ty::S1, 1), block)),
        "end.cf" => {}
        "S_ENDPGM" | "SI_RETURN" | "SI_RETURN_TO_EPILOG" | "S_SETPC_B64_return" => {
            if step
                .operands()
                .iter()
                .any(|operand| matches!(operand, Operand::Reg(..) | Operand::Physical(..)))
            {
                step.observe_operands();
            }
            step.finish();
        }
        _ => return false,
    }
    true
}
