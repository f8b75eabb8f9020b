//! Kills, after which a wave may run on with no lane. The vector unit then writes nothing, and its comparisons are false.
//!
//! A helper lane runs only in whole-quad mode, which LLVM enters and leaves as it likes. So it counts as killed.

use crate::mir::{Function, Opcode, Predicate, Ty};
use crate::semantics::{Step, Value};

const KILLS: [&str; 2] = ["llvm.amdgcn.kill", "llvm.amdgcn.wqm.demote"];

pub(super) fn define(step: &Step, name: &str) -> bool {
    let is_candidate = matches!(
        name,
        "kill" | "wqm.demote" | "G_BRCOND" | "readfirstlane" | "V_READFIRSTLANE_B32"
    );
    if !is_candidate || step.wave_size().is_none() || !has_kill(step) {
        return false;
    }
    let function = step.function();
    let first = step.operands().first().and_then(|operand| operand.reg());
    let bank = first.map_or("", |reg| function.reg(reg).class.as_str());
    match (name, step.operands().get(1).and_then(|it| it.block())) {
        ("kill" | "wqm.demote", _) => {
            step.observe_operands();
            step.kill_lanes(step.arg(0));
        }
        ("G_BRCOND", Some(to)) if bank == "vcc" => {
            step.branch_if(if_any_lane(step, step.arg(0), step.constant(Ty::S1, 0)), to)
        }
        (_, None) if bank.starts_with("vgpr") => {
            let value = step.in_first_lane(step.arg(0));
            let stale = step.opaque("what no lane computed", value.ty(), &[]);
            step.set_result(0, if_any_lane(step, value, stale));
        }
        _ => return false,
    }
    true
}

fn if_any_lane<'g>(step: &Step<'g>, then: Value<'g>, otherwise: Value<'g>) -> Value<'g> {
    let has_lane = step.test(Predicate::Ne, step.active_lanes(), 0);
    step.apply(Opcode::Select, then.ty(), &[has_lane, then, otherwise])
}

fn has_kill(step: &Step) -> bool {
    struct HasKill(bool);

    let function: &Function = step.function();
    let mut names = function.insts().filter_map(|inst| function.intrinsic(inst));
    step.remembered(|| HasKill(names.any(|it| KILLS.contains(&it))))
        .0
}
