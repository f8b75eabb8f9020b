//! The structurizer's intrinsics, which become terminators that also switch lanes on and off.

use super::wave::Wave;
use crate::legalize::{Branching, Builder, LoopBody, Op};
use crate::mir::{Block, Flags, Marks, Name, Opcode, Operand, Reg, name};

/// `%taken, %saved = if %condition`, and the same for `else`, whose operand is the mask that `if` saved.
pub(super) fn divergent_if(b: &mut Builder, op: &Op) -> Option<()> {
    let (&[taken, saved], Some(condition), [opcode]) =
        (op.defs(), op.arg_regs().next(), b.parameters())
    else {
        return b.decline(
            "this intrinsic has two results and one operand, and its rule names an opcode",
        );
    };
    let branch = take_branch(b, taken)?;
    require_mask_size(b, saved)?;
    b.pin(saved, b.ty(saved), Wave::of(b.subtarget()).mask_class());
    let condition = as_lane_mask(b, condition);
    end_block(b, opcode, &[saved.into()], condition, branch);
    Some(())
}

/// `%done = loop %finished_lanes`
pub(super) fn divergent_loop(b: &mut Builder, op: &Op) -> Option<()> {
    let (&[done], Some(finished)) = (op.defs(), op.arg_regs().next()) else {
        return b.decline("this intrinsic has one result and one operand");
    };
    let branch = take_branch(b, done)?;
    require_mask_size(b, finished)?;
    let finished = as_lane_mask(b, finished);
    end_block(b, "SI_LOOP", &[], finished, branch);
    Some(())
}

/// Refuses a mask that has too few bits for the wave: its upper lanes would never be switched back on.
fn require_mask_size(b: &mut Builder, mask: Reg) -> Option<()> {
    let lanes = Wave::of(b.subtarget()).lanes();
    let bits = b.ty(mask).bits();
    if bits < lanes {
        return b.decline(&format!(
            "the lane mask has {bits} bits, but this function's waves have {lanes} lanes"
        ));
    }
    Some(())
}

fn take_branch(b: &mut Builder, condition: Reg) -> Option<[Block; 2]> {
    let reason = "its condition must feed the `G_BRCOND` that ends its block, and that branch must have two ways to go";
    b.take_branch(condition).or_else(|| b.decline(reason))
}

/// The instruction jumps where the condition is false, and a `G_BR` goes on where it is true.
fn end_block(
    b: &mut Builder,
    opcode: &str,
    defs: &[Operand],
    mask: Reg,
    [if_true, if_false]: [Block; 2],
) {
    let [exec, scc] = ["exec", "scc"].map(Name::new);
    let args = [
        mask.into(),
        if_false.into(),
        Operand::Physical(exec, Marks::IMPLICIT_DEF),
        Operand::Physical(scc, Marks::IMPLICIT_DEF),
        Operand::Physical(exec, Marks::IMPLICIT),
    ];
    b.instruction(opcode, Flags::NONE, defs, &args, None);
    b.jump(if_true);
}

/// A constant may be shared with uses that need it in another class, so it is copied.
fn as_lane_mask(b: &mut Builder, value: Reg) -> Reg {
    let real = b.materialize(value);
    let ty = b.ty(value);
    let mask_class = Wave::of(b.subtarget()).mask_class();
    let class = b.function().reg(real).class.as_str();
    if class == mask_class {
        return real;
    }
    if class.is_empty() && b.constant_value(real).is_none() && !b.is_undefined(real) {
        b.pin(real, ty, mask_class);
        return real;
    }
    let copy = b.reg_in_class(ty, mask_class);
    b.define(copy, real);
    copy
}

/// Branches on values that differ between lanes, in the form that the structurizer would have given them.
pub(super) struct DivergentBranches;

impl Branching for DivergentBranches {
    /// A mask gathers the lanes that are done. They stay switched off until all are, and then all go on together.
    fn repeat_until(&self, b: &mut Builder, first: Reg, body: LoopBody) -> Reg {
        let wave = Wave::of(b.subtarget());
        let none = b.constant(wave.mask_type(), 0);
        let before = b.current_block();
        let head = b.split_block();
        let finished = b.phi(wave.mask_type());
        let state = b.phi(b.ty(first));
        let (next, is_done) = body(b, state.value());
        let all = b.reg_in_class(wave.mask_type(), wave.mask_class());
        let latch = b.current_block();
        let gather = [
            Operand::Intrinsic(name!("llvm.amdgcn.if.break")),
            is_done.into(),
            finished.value().into(),
        ];
        b.keep(&Op::new(Opcode::Intrinsic, &[all], &gather));
        for (phi, first, next) in [(finished, none, all), (state, first, next)] {
            b.add_incoming(phi, first, before);
            b.add_incoming(phi, next, latch);
        }
        b.add_successor(head);
        let exit = b.split_block();
        b.in_block(latch, |b| end_block(b, "SI_LOOP", &[], all, [exit, head]));
        let [all, last] = [all, next].map(|value| {
            let phi = b.phi(b.ty(value));
            b.add_incoming(phi, value, latch);
            phi.value()
        });
        rejoin(b, all);
        last
    }

    fn only_if(&self, b: &mut Builder, condition: Reg, body: &mut dyn FnMut(&mut Builder)) {
        let wave = Wave::of(b.subtarget());
        let saved = b.reg_in_class(wave.mask_type(), wave.mask_class());
        b.skippable(body, |b, taken, skipped| {
            let condition = as_lane_mask(b, condition);
            end_block(b, "SI_IF", &[saved.into()], condition, [taken, skipped]);
        });
        rejoin(b, saved);
    }

    fn lies_above(&self, b: &mut Builder, upper: Reg, lower: Reg) -> Reg {
        super::apertures::lies_above(b, upper, lower)
    }
}

/// Switches the lanes of `mask` back on.
fn rejoin(b: &mut Builder, mask: Reg) {
    let args = [Operand::Intrinsic(name!("llvm.amdgcn.end.cf")), mask.into()];
    b.keep(&Op::new(Opcode::IntrinsicWSideEffects, &[], &args));
}
