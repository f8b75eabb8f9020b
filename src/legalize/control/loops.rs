//! Loops and branches whose conditions are known only at run time.
//!
//! On a machine that runs lanes in lockstep such a branch needs a form of its own, so the lowerings that make one take
//! the target's [`Branching`].

use crate::legalize::Builder;
use crate::mir::{Block, Opcode, Predicate, Reg, Ty};

/// Given the state, a loop's body returns the next state and an `s1` that ends the loop.
pub(crate) type LoopBody<'f> = &'f mut dyn FnMut(&mut Builder, Reg) -> (Reg, Reg);

/// How a target branches on a value.
pub(crate) trait Branching {
    /// Runs `body` at least once, from the state `first`, and returns the last state.
    fn repeat_until(&self, b: &mut Builder, first: Reg, body: LoopBody) -> Reg;

    /// Runs `body`, which has no result, only if the `s1` `condition` is set.
    fn only_if(&self, b: &mut Builder, condition: Reg, body: &mut dyn FnMut(&mut Builder));

    /// An `s1` that says whether a move from `lower` to `upper` must go backward. It may be anything where the two
    /// cannot overlap. By default, pointers into different address spaces are compared in space 0.
    fn lies_above(&self, b: &mut Builder, upper: Reg, lower: Reg) -> Reg {
        let common = if b.ty(upper) == b.ty(lower) {
            b.ty(upper)
        } else {
            b.default_pointer()
        };
        let [upper, lower] = [upper, lower].map(|pointer| match b.ty(pointer) == common {
            true => pointer,
            false => b.op(Opcode::AddrspaceCast, common, &[pointer]),
        });
        b.compare(Predicate::Ugt, upper, lower)
    }
}

/// By `G_BRCOND`.
pub(crate) struct PlainBranches;

impl Branching for PlainBranches {
    fn repeat_until(&self, b: &mut Builder, first: Reg, body: LoopBody) -> Reg {
        let before = b.current_block();
        let head = b.split_block();
        let state = b.phi(b.ty(first));
        let (next, is_done) = body(b, state.value());
        let latch = b.current_block();
        b.add_incoming(state, first, before);
        b.add_incoming(state, next, latch);
        b.add_successor(head);
        let exit = b.split_block();
        b.in_block(latch, |b| branch(b, is_done, exit, head));
        next
    }

    fn only_if(&self, b: &mut Builder, condition: Reg, body: &mut dyn FnMut(&mut Builder)) {
        b.skippable(body, |b, taken, skipped| {
            branch(b, condition, taken, skipped)
        });
    }
}

fn branch(b: &mut Builder, condition: Reg, if_true: Block, if_false: Block) {
    debug_assert_eq!(b.ty(condition), Ty::S1);
    b.branch_if(condition, if_true);
    b.jump(if_false);
}
