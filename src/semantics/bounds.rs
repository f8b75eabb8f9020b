//! Bits that are zero whatever the operands are, and so are not poison in a pass's output.
//!
//! A pass leaves out the mask on `umin(x, 255)` when it packs that beside another lane. If `x` is poison, the machine
//! still has zeros there, and the other lane comes to no harm.
//!
//! The passes' own analysis only says where poison ends: the bits are worked out as always, so a mistake of the
//! analysis still shows as a difference.

use std::cell::RefCell;

use super::program::Role;
use super::{Step, Value};
use crate::mir::{DataFlow, KnownBits, Reg};

struct Bounds {
    flow: DataFlow,
    known: RefCell<KnownBits>,
}

impl<'g> Step<'g> {
    /// `value`, which is to be result `index`, with no poison in the bits that are always zero.
    pub(super) fn within_bounds(&self, index: usize, value: Value<'g>) -> Value<'g> {
        let ty = value.ty;
        let may_shrink = self.role == Role::After
            && !value.poison.is_zero()
            && ty.is_scalar()
            && ty.bits() <= 64;
        let result = self.results().get(index).and_then(|result| result.reg());
        let Some(result) = result.filter(|&it| may_shrink && self.function.ty(it) == ty) else {
            return value;
        };
        let bounds = self.remembered(|| Bounds {
            flow: DataFlow::of(self.function),
            known: RefCell::default(),
        });
        let definition = |reg: Reg| bounds.flow.definition(reg);
        let known = bounds
            .known
            .borrow_mut()
            .of(self.function, &definition, result);
        Value {
            poison: value.poison & self.graph.int(ty.bits(), known.ones),
            ..value
        }
    }
}
