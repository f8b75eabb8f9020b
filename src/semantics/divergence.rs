//! Which values may differ between the lanes of a machine that runs them in lockstep.
//!
//! One lane is interpreted, so a plain branch on such a value would pass every trial and still be wrong.

use super::Semantics;
use crate::mir::{Function, Inst, Opcode};

/// By register.
pub(crate) fn divergent_registers(function: &Function, target: &dyn Semantics) -> Vec<bool> {
    let mut users: Vec<Vec<Inst>> = vec![Vec::new(); function.reg_count()];
    let mut worklist = Vec::new();
    for inst in function.insts() {
        match target.is_divergent(function, inst) {
            Some(is_source) => worklist.extend(is_source.then_some(inst)),
            None => function
                .args(inst)
                .iter()
                .filter_map(|arg| arg.reg())
                .for_each(|reg| users[reg.as_u32() as usize].push(inst)),
        }
    }
    let mut divergent = vec![false; function.reg_count()];
    while let Some(inst) = worklist.pop() {
        for reg in function.defs(inst).iter().filter_map(|def| def.reg()) {
            divergent[reg.as_u32() as usize] = true;
            worklist.append(&mut users[reg.as_u32() as usize]);
        }
    }
    divergent
}

pub(super) fn divergent_branches(function: &Function, target: &dyn Semantics) -> Vec<Inst> {
    let mut branches: Vec<Inst> = function
        .insts()
        .filter(|&inst| function.inst(inst).opcode == Opcode::Brcond)
        .collect();
    if !branches.is_empty() {
        let divergent = divergent_registers(function, target);
        branches.retain(|&inst| {
            function.args(inst)[0]
                .reg()
                .is_some_and(|reg| divergent[reg.as_u32() as usize])
        });
    }
    branches
}
