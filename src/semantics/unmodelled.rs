//! Whether a difference may only be an instruction whose meaning is not known.
//!
//! Such an instruction is compared as it stands. That is right while a pass leaves it alone, and says nothing once a pass
//! has made one, or has replaced one with something else.

use hashbrown::HashSet;

use super::program::Program;
use crate::mir::{Function, Inst, Reg};

/// The reason, with the instruction's name.
pub(super) fn explanation(before: &Program, after: &Program) -> Option<String> {
    if let Some(name) = after
        .unmodelled
        .keys()
        .find(|name| !before.unmodelled.contains_key(*name))
    {
        return Some(format!(
            "the output has `{name}`, whose meaning is not known"
        ));
    }
    let function = before.function;
    let operands = function.insts().flat_map(|inst| function.args(inst));
    let used: HashSet<Reg> = operands.filter_map(|operand| operand.reg()).collect();
    let is_replaced = |(name, insts): &(&String, &Vec<Inst>)| {
        let left = after.unmodelled.get(*name).map_or(0, Vec::len);
        let may_be_lowered = insts
            .iter()
            .filter(|&&inst| may_be_lowered(function, inst, &used))
            .count();
        // One that is split leaves more than there were.
        may_be_lowered > 0 && (left < may_be_lowered || left > insts.len())
    };
    let (name, _) = before.unmodelled.iter().find(is_replaced)?;
    Some(format!(
        "the output replaces `{name}`, whose meaning is not known"
    ))
}

/// A target's own instruction is never lowered, nor an intrinsic that has no operand in memory and no result in use, such
/// as a barrier. If one of those is missing, it has been dropped.
fn may_be_lowered(function: &Function, inst: Inst, used: &HashSet<Reg>) -> bool {
    let data = function.inst(inst);
    let is_used = function
        .defs(inst)
        .iter()
        .any(|def| def.reg().is_some_and(|reg| used.contains(&reg)));
    let has_operand = function.args(inst).iter().any(|arg| arg.reg().is_some());
    if !function.opcode_name(inst).starts_with("G_") {
        false
    } else if data.opcode.is_pure() {
        is_used
    } else {
        !data.opcode.is_intrinsic() || is_used || has_operand
    }
}
