//! Operations on terms, and the simplifications made as they are built.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Sub};

use super::{Op, Term, narrow, wide};

/// How many nested concatenations a slice is pushed through. It bounds the recursion.
const SLICE_DEPTH: u32 = 48;

impl<'g> Term<'g> {
    fn make(op: Op, width: u32, args: &[Term<'g>]) -> Term<'g> {
        let graph = args[0].graph;
        let mut ids = [0; 3];
        let mut values = [0; 3];
        let mut constant = true;
        let mut small = width <= 64;
        for (index, arg) in args.iter().enumerate() {
            ids[index] = arg.id;
            constant &= arg.op.is_constant();
            small &= arg.width <= 64;
            values[index] = arg.small().unwrap_or(0);
        }
        if !constant {
            graph.intern(op, width, ids)
        } else if small {
            let [a, b, c] = values;
            graph.int(width, narrow(op, args[0].width, a, b, c))
        } else {
            let values: Vec<_> = args.iter().filter_map(|arg| arg.constant()).collect();
            graph.big(width, wide(op, width, args[0].width, &values))
        }
    }

    /// The operation of `self` on other arguments.
    pub fn with_args(self, args: &[Term<'g>]) -> Term<'g> {
        match self.op {
            Op::Small(_) | Op::Ones | Op::Large(_) | Op::Input(_) | Op::Slot(_) => self,
            Op::Call(call) => self.graph.call(self.graph.callee(call), self.width, args),
            Op::Not => !args[0],
            Op::Ite => args[0].ite(args[1], args[2]),
            Op::Extract(offset) => args[0].slice(offset, self.width),
            Op::Concat => args[0].concat(args[1]),
            Op::Sext => args[0].sext(self.width),
            Op::Ctlz | Op::Ctpop | Op::Reverse => Term::make(self.op, self.width, args),
            op => args[0].binary(op, args[1]),
        }
    }

    fn matched(self, other: Term<'g>) -> Term<'g> {
        if other.width == self.width {
            other
        } else {
            self.graph.mistyped(other.zext(self.width))
        }
    }

    fn binary(self, op: Op, other: Term<'g>) -> Term<'g> {
        let mut a = self;
        let mut b = self.matched(other);
        let commutes = matches!(op, Op::And | Op::Or | Op::Xor | Op::Add | Op::Mul | Op::Eq);
        if commutes && !b.op.is_constant() && (a.op.is_constant() || a.id > b.id) {
            (a, b) = (b, a);
        }
        let same = a.id == b.id;
        let is_above_a = |bound| a.ceiling().is_some_and(|most| most < bound);
        let graph = self.graph;
        match op {
            Op::And | Op::Mul if b.is_zero() => b,
            Op::Or | Op::Xor | Op::Add | Op::Sub if b.is_zero() => a,
            Op::And | Op::Or if same => a,
            Op::Xor | Op::Sub if same => a.like(0),
            Op::And if b.is_ones() => a,
            Op::Or if b.is_ones() => b,
            Op::Xor if b.is_ones() => !a,
            Op::Sub if b.op.is_constant() && !a.op.is_constant() => a + -b,
            Op::Add if b.op.is_constant() && a.op == Op::Add && a.arg(1).op.is_constant() => {
                a.arg(0) + (a.arg(1) + b)
            }
            // The solver is not asked about products and quotients, so those that need none are kept from it.
            Op::Mul | Op::Udiv | Op::Urem
                if let Some(power) = b.small().filter(|it| it.is_power_of_two()) =>
            {
                match op {
                    Op::Mul => a.shifted(Op::Shl, power.ilog2()),
                    Op::Udiv => a.shifted(Op::Lshr, power.ilog2()),
                    _ => a & a.like(power - 1),
                }
            }
            Op::Shl | Op::Lshr | Op::Ashr if a.is_zero() => a,
            Op::Shl | Op::Lshr | Op::Ashr if b.op.is_constant() => {
                let amount = b.small().unwrap_or(u64::MAX).min(a.width.into());
                a.shifted(op, amount as u32)
            }
            Op::Eq if same => graph.bool(true),
            Op::Eq if a.width == 1 => !(a ^ b),
            Op::Eq if b.is_zero() && a.op == Op::Sext => a.arg(0).none(),
            Op::Eq if b.is_zero() && a.op == Op::Concat && a.arg(1).is_zero() => a.arg(0).none(),
            Op::Ult if same || b.is_zero() => graph.bool(false),
            Op::Ult if b.small().is_some_and(is_above_a) => graph.bool(true),
            Op::Eq | Op::Ult => Term::make(op, 1, &[a, b]),
            _ => Term::make(op, a.width, &[a, b]),
        }
    }

    /// A bound that the form of the term makes plain, as in a masked shift amount.
    fn ceiling(self) -> Option<u64> {
        match self.op {
            Op::And => self.arg(1).small(),
            Op::Concat if self.arg(1).is_zero() && self.arg(0).width <= 64 => self
                .arg(0)
                .ceiling()
                .or(Some(super::low_mask(self.arg(0).width))),
            _ => None,
        }
    }

    fn shifted(self, op: Op, amount: u32) -> Term<'g> {
        let width = self.width;
        match op {
            _ if amount == 0 => self,
            Op::Ashr => self.above(amount.min(width - 1)).sext(width),
            _ if amount >= width => self.like(0),
            Op::Lshr => self.above(amount).zext(width),
            _ => self
                .graph
                .zero(amount)
                .concat(self.slice(0, width - amount)),
        }
    }

    /// A constant as wide as `self`.
    pub fn like(self, value: u64) -> Term<'g> {
        self.graph.int(self.width, value)
    }

    pub fn udiv(self, other: Term<'g>) -> Term<'g> {
        self.binary(Op::Udiv, other)
    }

    pub fn urem(self, other: Term<'g>) -> Term<'g> {
        self.binary(Op::Urem, other)
    }

    pub fn shl(self, amount: Term<'g>) -> Term<'g> {
        self.binary(Op::Shl, amount)
    }

    pub fn lshr(self, amount: Term<'g>) -> Term<'g> {
        self.binary(Op::Lshr, amount)
    }

    pub fn ashr(self, amount: Term<'g>) -> Term<'g> {
        self.binary(Op::Ashr, amount)
    }

    pub fn shr(self, amount: Term<'g>, signed: bool) -> Term<'g> {
        self.binary(if signed { Op::Ashr } else { Op::Lshr }, amount)
    }

    pub fn eq(self, other: Term<'g>) -> Term<'g> {
        self.binary(Op::Eq, other)
    }

    pub fn ult(self, other: Term<'g>) -> Term<'g> {
        self.binary(Op::Ult, other)
    }

    pub fn slt(self, other: Term<'g>) -> Term<'g> {
        (self ^ self.least_signed()).ult(other ^ self.least_signed())
    }

    /// Whether `self` is less than a number that may not fit its width.
    pub fn below(self, bound: u64) -> Term<'g> {
        if self.width < 64 && bound >> self.width != 0 {
            self.graph.bool(true)
        } else {
            self.ult(self.like(bound))
        }
    }

    pub fn none(self) -> Term<'g> {
        if self.is_zero() {
            self.graph.bool(true)
        } else {
            self.eq(self.like(0))
        }
    }

    pub fn any(self) -> Term<'g> {
        if self.is_zero() {
            self.graph.bool(false)
        } else {
            !self.none()
        }
    }

    pub fn least_signed(self) -> Term<'g> {
        self.like(1).shifted(Op::Shl, self.width - 1)
    }

    pub fn ite(self, then: Term<'g>, otherwise: Term<'g>) -> Term<'g> {
        let otherwise = then.matched(otherwise);
        match self.op {
            _ if self.width != 1 => self.graph.mistyped(then),
            _ if then.id == otherwise.id => then,
            Op::Small(0) => otherwise,
            Op::Small(_) => then,
            Op::Not => self.arg(0).ite(otherwise, then),
            _ if then.is_ones() && otherwise.is_zero() => self.sext(then.width),
            _ => Term::make(Op::Ite, then.width, &[self, then, otherwise]),
        }
    }

    pub fn slice(self, offset: u32, width: u32) -> Term<'g> {
        if width == 0 || offset.saturating_add(width) > self.width {
            return self.graph.mistyped(self.graph.zero(width));
        }
        self.slice_within(offset, width, SLICE_DEPTH)
    }

    fn slice_within(mut self, mut offset: u32, width: u32, depth: u32) -> Term<'g> {
        loop {
            (self, offset) = match self.op {
                _ if width == self.width => return self,
                Op::Small(value) => {
                    return self
                        .graph
                        .int(width, value.checked_shr(offset).unwrap_or(0));
                }
                Op::Ones => return self.graph.ones(width),
                Op::Extract(inner) => (self.arg(0), offset + inner),
                Op::Sext => {
                    let inner = self.arg(0);
                    let start = offset.min(self.arg(0).width - 1);
                    if offset + width > inner.width {
                        return inner
                            .slice_within(start, inner.width - start, depth)
                            .sext(width);
                    }
                    (inner, offset)
                }
                Op::Concat => match self.arg(0) {
                    low if offset + width <= low.width => (low, offset),
                    low if offset >= low.width => (self.arg(1), offset - low.width),
                    low if depth > 0 => {
                        let low = low.slice_within(offset, low.width - offset, depth - 1);
                        let high = self.arg(1).slice_within(0, width - low.width, depth - 1);
                        return low.concat(high);
                    }
                    _ => break,
                },
                _ => break,
            };
        }
        Term::make(Op::Extract(offset), width, &[self])
    }

    /// The bits from `offset` up.
    pub fn above(self, offset: u32) -> Term<'g> {
        self.slice(offset, self.width.saturating_sub(offset))
    }

    pub fn bit(self, index: u32) -> Term<'g> {
        self.slice(index, 1)
    }

    pub fn sign(self) -> Term<'g> {
        self.bit(self.width - 1)
    }

    pub fn concat(self, high: Term<'g>) -> Term<'g> {
        let width = self.width + high.width;
        match (self.op, high.op) {
            (Op::Small(value), Op::Small(0)) => self.graph.int(width, value),
            (Op::Extract(low), Op::Extract(next))
                if low + self.width == next && self.arg(0).id == high.arg(0).id =>
            {
                self.arg(0).slice_within(low, width, 0)
            }
            _ => Term::make(Op::Concat, width, &[self, high]),
        }
    }

    /// Extends with zeros, or truncates.
    pub fn zext(self, width: u32) -> Term<'g> {
        if width <= self.width {
            self.slice(0, width)
        } else {
            self.concat(self.graph.zero(width - self.width))
        }
    }

    /// Extends with the sign, or truncates.
    pub fn sext(self, width: u32) -> Term<'g> {
        match self.op {
            _ if width <= self.width => self.slice(0, width),
            Op::Small(0) => self.graph.zero(width),
            _ if self.is_ones() => self.graph.ones(width),
            Op::Sext => self.arg(0).sext(width),
            _ => Term::make(Op::Sext, width, &[self]),
        }
    }

    pub fn extend(self, width: u32, signed: bool) -> Term<'g> {
        if signed {
            self.sext(width)
        } else {
            self.zext(width)
        }
    }

    pub fn ctlz(self) -> Term<'g> {
        Term::make(Op::Ctlz, self.width, &[self])
    }

    pub fn ctpop(self) -> Term<'g> {
        Term::make(Op::Ctpop, self.width, &[self])
    }

    pub fn reverse(self) -> Term<'g> {
        Term::make(Op::Reverse, self.width, &[self])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<'g> $name for Term<'g> {
            type Output = Term<'g>;
            fn $method(self, other: Term<'g>) -> Term<'g> {
                self.binary(Op::$op, other)
            }
        }
    )*};
}
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Add add Add, Sub sub Sub, Mul mul Mul,);

impl<'g> Not for Term<'g> {
    type Output = Term<'g>;
    fn not(self) -> Term<'g> {
        match self.op {
            Op::Not => self.arg(0),
            Op::Small(0) => self.graph.ones(self.width),
            _ => Term::make(Op::Not, self.width, &[self]),
        }
    }
}

impl<'g> Neg for Term<'g> {
    type Output = Term<'g>;
    fn neg(self) -> Term<'g> {
        self.like(0) - self
    }
}
