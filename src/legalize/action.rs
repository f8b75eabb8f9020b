//! Functions that rules name. Most compute one value, and only have to return it.

use super::{Builder, Op};
use crate::mir::{Opcode, Reg};

/// As [`Backend::with_actions`](crate::Backend::with_actions) describes it.
pub type Lowering = fn(&mut Builder, &Op);

/// A lowering with the name that rules know it by, and the opcodes that it can take; any, if none is listed.
pub type Named = (&'static str, &'static [Opcode], Lowering);

/// One of gmir's own lowerings, with its line in the reference.
pub(super) type Described = (Named, &'static str);

/// What one of gmir's own functions returns: its results, an operation that defines them, or nothing if it has seen to
/// that itself or refused.
pub(crate) trait Ending: Sized {
    fn end(self, _: &mut Builder, _: &Op) {}
}

impl Ending for () {}

impl Ending for Reg {
    fn end(self, b: &mut Builder, op: &Op) {
        b.finish(op, self);
    }
}

impl Ending for [Reg; 2] {
    fn end(self, b: &mut Builder, op: &Op) {
        b.finish_all(op, self);
    }
}

impl Ending for Op {
    fn end(self, b: &mut Builder, _: &Op) {
        b.emit(&self);
    }
}

impl<T: Ending> Ending for Option<T> {
    fn end(self, b: &mut Builder, op: &Op) {
        if let Some(ending) = self {
            ending.end(b, op);
        }
    }
}

#[inline(always)]
pub(crate) fn run<T: Ending>(
    b: &mut Builder,
    op: &Op,
    action: impl FnOnce(&mut Builder, &Op) -> T,
) {
    action(b, op).end(b, op);
}

/// A table of [`Named`], from functions that return any [`Ending`].
macro_rules! actions {
    ($($name:literal, $opcodes:expr, $run:expr;)*) => {
        &[$(($name, $opcodes, |b, op| $crate::legalize::action::run(b, op, $run))),*]
    };
}
pub(crate) use actions;

/// The same for one [`Described`].
macro_rules! lowering {
    ($name:literal, $opcodes:expr, $run:expr, $summary:literal $(,)?) => {
        (
            ($name, $opcodes, |b, op| {
                $crate::legalize::action::run(b, op, $run)
            }),
            $summary,
        )
    };
}
pub(super) use lowering;

impl Opcode {
    /// What stands in `to` at the place that this opcode has in `from`, which lists what a lowering takes.
    pub(super) fn counterpart(self, from: &[Opcode], to: &[Opcode]) -> Opcode {
        let place = from.iter().position(|&opcode| opcode == self);
        to[place.expect("the engine checks the opcode")]
    }
}
