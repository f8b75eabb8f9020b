//! The structurizer's intrinsics, which become terminators that also switch lanes on and off.

use crate::legalize::{Branch, Builder, Op};
use crate::mir::{Flags, Marks, Opcode, Operand, Reg};

/// The class of a mask with one bit for each of the 64 lanes.
pub(super) const LANE_MASK: &str = "sreg_64_xexec";

/// `%taken, %saved = if %condition`, and the same for `else`, whose operand is the mask that `if` saved.
pub(super) fn divergent_if(b: &mut Builder, op: &Op) {
    let (&[taken, saved], Some(condition), [opcode]) = (op.defs(), op.arg_regs().next(), b.parameters()) else {
        return b.refuse("this intrinsic has two results and one operand, and its rule names an opcode");
    };
    let Some(branch) = take_branch(b, taken) else { return };
    b.pin(saved, b.ty(saved), LANE_MASK);
    let condition = as_lane_mask(b, condition);
    end_block(b, opcode, &[saved.into()], condition, branch);
}

/// `%done = loop %finished_lanes`
pub(super) fn divergent_loop(b: &mut Builder, op: &Op) {
    let (&[done], Some(finished)) = (op.defs(), op.arg_regs().next()) else {
        return b.refuse("this intrinsic has one result and one operand");
    };
    let Some(branch) = take_branch(b, done) else { return };
    let finished = as_lane_mask(b, finished);
    end_block(b, "SI_LOOP", &[], finished, branch);
}

fn take_branch(b: &mut Builder, condition: Reg) -> Option<Branch> {
    let branch = b.take_branch(condition);
    if branch.is_none() {
        b.refuse(
            "its condition must feed the `G_BRCOND` that ends its block, and that branch must have two ways to go",
        );
    }
    branch
}

/// The instruction jumps where the condition is false, and a `G_BR` goes on where it is true.
fn end_block(b: &mut Builder, opcode: &str, defs: &[Operand], mask: Reg, branch: Branch) {
    let [exec, scc] = ["exec", "scc"].map(|name| b.name(name));
    let args = [
        mask.into(),
        branch.if_false.into(),
        Operand::Physical(exec, Marks::IMPLICIT_DEF),
        Operand::Physical(scc, Marks::IMPLICIT_DEF),
        Operand::Physical(exec, Marks::IMPLICIT),
    ];
    b.instruction(opcode, Flags::NONE, defs, &args, None);
    b.keep(&Op::new(Opcode::Br, &[], &[branch.if_true.into()]));
}

/// A constant may be shared with uses that need it in another class, so it is copied.
fn as_lane_mask(b: &mut Builder, value: Reg) -> Reg {
    let (real, ty) = (b.materialize(value), b.ty(value));
    let class = b.function().text(b.function().reg(real).class);
    if class == LANE_MASK {
        return real;
    }
    if class.is_empty() && b.constant_value(real).is_none() && !b.is_undefined(real) {
        b.pin(real, ty, LANE_MASK);
        return real;
    }
    let copy = b.reg_in_class(ty, LANE_MASK);
    b.define(copy, real);
    copy
}
