//! Which values may differ between the lanes of a machine that runs them in lockstep.
//!
//! It follows data alone, so it misses values that differ only because lanes took different ways. The validator uses it
//! to tell when one lane is not enough to run. Nothing may take a value that it does not name for uniform;
//! [`Uniformity`](crate::mir::Uniformity) tells that.

use super::Semantics;
use crate::mir::{Function, Opcode, Reg, Users};

/// By register.
fn divergent_registers(function: &Function, target: &dyn Semantics) -> Vec<bool> {
    let mut users = Users::new(function);
    let mut worklist = Vec::new();
    for inst in function.insts() {
        match target.is_divergent(function, inst) {
            Some(is_source) => worklist.extend(is_source.then_some(inst)),
            None => users.add(function, inst),
        }
    }
    let mut divergent = vec![false; function.reg_count()];
    while let Some(inst) = worklist.pop() {
        for reg in function.defs(inst).iter().filter_map(|def| def.reg()) {
            divergent[reg.as_u32() as usize] = true;
            users.move_to(reg, &mut worklist);
        }
    }
    divergent
}

/// How many plain branches have a condition that may differ between lanes.
pub(super) fn divergent_branches(function: &Function, target: &dyn Semantics) -> usize {
    let branches = function
        .insts()
        .filter(|&inst| function.inst(inst).opcode == Opcode::Brcond);
    let conditions: Vec<Reg> = branches
        .filter_map(|inst| function.args(inst).first()?.reg())
        .collect();
    if conditions.is_empty() {
        return 0;
    }
    let divergent = divergent_registers(function, target);
    conditions
        .iter()
        .filter(|reg| divergent[reg.as_u32() as usize])
        .count()
}
