//! Functions that rules name. Most compute one value, and only have to return it.

use super::{Builder, Op};
use crate::mir::{Opcode, Reg};

/// Rewrites one operation: it [defines](Builder::define) each result, [keeps](Builder::keep) the operation, or
/// [refuses](Builder::refuse).
pub type Lowering = fn(&mut Builder, &Op);

/// A lowering with the name that rules know it by, and the opcodes that it can take; any, if none is listed.
pub type Named = (&'static str, &'static [Opcode], Lowering);

/// One of gmir's own lowerings, with its line in the reference.
pub(super) type Described = (Named, &'static str);

/// What one of gmir's own functions returns.
pub(crate) trait Ending {
    /// The value of the operation's first result, unless the function has seen to that or refused.
    fn value(self) -> Option<Reg>;
}

impl Ending for () {
    fn value(self) -> Option<Reg> {
        None
    }
}

impl Ending for Reg {
    fn value(self) -> Option<Reg> {
        Some(self)
    }
}

impl Ending for Option<Reg> {
    fn value(self) -> Option<Reg> {
        self
    }
}

#[inline(always)]
pub(crate) fn run<T: Ending>(
    b: &mut Builder,
    op: &Op,
    action: impl FnOnce(&mut Builder, &Op) -> T,
) {
    if let Some(value) = action(b, op).value() {
        b.finish(op, value);
    }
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
