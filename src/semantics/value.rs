//! The value of a register: its bits, and which of them are undefined or poison.

use super::term::{Graph, Term};
use crate::mir::Ty;

/// What a register holds, as a formula of the function's inputs. A [`Step`](super::Step) makes and combines them.
#[derive(Clone, Copy)]
pub struct Value<'g> {
    pub(crate) ty: Ty,
    pub(crate) bits: Term<'g>,
    /// Bits that may be anything. Always zero in a pass's output, where such bits hold arbitrary inputs instead.
    pub(crate) undef: Term<'g>,
    pub(crate) poison: Term<'g>,
}

impl<'g> Value<'g> {
    /// Its type.
    pub fn ty(self) -> Ty {
        self.ty
    }

    /// The bits from `offset` up, as many as `ty` has.
    pub fn slice(self, offset: u32, ty: Ty) -> Value<'g> {
        self.map(|term| term.slice(offset, ty.bits())).cast(ty)
    }

    /// Lane 0 has the lowest bits.
    pub fn lane(self, index: u32) -> Value<'g> {
        self.slice(index.saturating_mul(self.ty.lane_bits()), self.ty.lane())
    }

    /// The same bits as another type of the same size.
    pub fn cast(self, ty: Ty) -> Value<'g> {
        if ty.bits() == self.width() {
            Value { ty, ..self }
        } else {
            self.bits.graph.mistyped(self)
        }
    }

    /// The number, if it is a constant below 2⁶⁴.
    pub(crate) fn as_constant(self) -> Option<u64> {
        self.bits.small().filter(|_| self.is_defined())
    }

    /// Whether the two are plainly the same formula, poison aside.
    pub(crate) fn is_same(self, other: Value<'g>) -> bool {
        self.bits.id == other.bits.id
    }

    /// Whether their forms show that `after`, of a pass's output, refines `self`.
    pub(crate) fn is_plainly_refined_by(self, after: Value<'g>) -> bool {
        let adds_no_poison = after.poison.is_zero() || after.poison.id == self.poison.id;
        let has_the_bits = self.is_same(after) || self.undef.is_ones();
        self.poison.is_ones() || has_the_bits && adds_no_poison && after.undef.is_zero()
    }

    pub(crate) fn defined(bits: Term<'g>) -> Value<'g> {
        let zero = bits.like(0);
        Value {
            ty: Ty::scalar(bits.width),
            bits,
            undef: zero,
            poison: zero,
        }
    }

    /// `parts` end to end, lowest first, in a balanced tree.
    pub(super) fn join(graph: &'g Graph, parts: &[Value<'g>]) -> Value<'g> {
        let (low, high) = parts.split_at(parts.len() / 2);
        match parts {
            [] => graph.mistyped(Value::defined(graph.zero(1))),
            [only] => *only,
            _ => Value::join(graph, low).zip(Value::join(graph, high), Term::concat),
        }
    }

    pub(crate) fn width(self) -> u32 {
        self.bits.width
    }

    /// Whether no bit can be undefined or poison, on any input.
    pub(crate) fn is_defined(self) -> bool {
        self.undef.is_zero() && self.poison.is_zero()
    }

    /// The bits that are undefined or poison.
    pub(crate) fn unknown(self) -> Term<'g> {
        self.undef | self.poison
    }

    /// Whether it may have undefined bits, and whether it may have poison.
    pub(crate) fn open_masks(self) -> [bool; 2] {
        [!self.undef.is_zero(), !self.poison.is_zero()]
    }

    pub(crate) fn terms(self) -> [Term<'g>; 3] {
        [self.bits, self.undef, self.poison]
    }

    /// Moves the bits and their masks alike. `moved` must take zero to zero. The result is a scalar.
    pub(crate) fn map(self, moved: impl Fn(Term<'g>) -> Term<'g>) -> Value<'g> {
        self.zip(self, |term, _| moved(term))
    }

    pub(crate) fn zip(
        self,
        other: Value<'g>,
        moved: impl Fn(Term<'g>, Term<'g>) -> Term<'g>,
    ) -> Value<'g> {
        let plain = Value::defined(moved(self.bits, other.bits));
        let mask = |a: Term<'g>, b: Term<'g>| {
            if a.is_zero() && b.is_zero() {
                plain.undef
            } else {
                moved(a, b)
            }
        };
        Value {
            undef: mask(self.undef, other.undef),
            poison: mask(self.poison, other.poison),
            ..plain
        }
    }

    /// Extends with zeros, or truncates. The result is a scalar.
    pub(crate) fn zext(self, width: u32) -> Value<'g> {
        self.map(|bits| bits.zext(width))
    }

    /// The same with the sign.
    pub(crate) fn sext(self, width: u32) -> Value<'g> {
        self.map(|bits| bits.sext(width))
    }

    pub(crate) fn with_bits(self, bits: Term<'g>) -> Value<'g> {
        Value { bits, ..self }
    }

    pub(crate) fn low(self, bits: u32) -> Value<'g> {
        self.slice(0, Ty::scalar(bits))
    }

    pub(crate) fn lanes(self) -> impl Iterator<Item = Value<'g>> {
        (0..self.ty.lanes()).map(move |index| self.lane(index))
    }

    /// `self` with `part` in place of the bits from `offset` up.
    pub(crate) fn insert(self, offset: u32, part: Value<'g>) -> Value<'g> {
        let end = offset.saturating_add(part.width());
        let inserted = self.zip(part, |whole, part| {
            let low = if offset == 0 {
                part
            } else {
                whole.slice(0, offset).concat(part)
            };
            if end == whole.width {
                low
            } else {
                low.concat(whole.above(end))
            }
        });
        inserted.cast(self.ty)
    }
}
