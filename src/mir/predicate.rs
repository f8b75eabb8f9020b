//! Comparison predicates.

/// The predicate of a `G_ICMP` or `G_FCMP`. A float predicate's number is LLVM's: a set of the outcomes
/// equal (1), greater (2), less (4) and unordered (8).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Predicate {
    /// Never.
    False,
    /// Ordered and equal.
    Oeq,
    /// Ordered and greater.
    Ogt,
    /// Ordered, and greater or equal.
    Oge,
    /// Ordered and less.
    Olt,
    /// Ordered, and less or equal.
    Ole,
    /// Ordered and not equal.
    One,
    /// Neither is a NaN.
    Ord,
    /// Either is a NaN.
    Uno,
    /// Unordered or equal.
    FloatUeq,
    /// Unordered or greater.
    FloatUgt,
    /// Unordered, greater or equal.
    FloatUge,
    /// Unordered or less.
    FloatUlt,
    /// Unordered, less or equal.
    FloatUle,
    /// Unordered or not equal.
    FloatUne,
    /// Always.
    True,
    /// Equal integers.
    Eq,
    /// Unequal integers.
    Ne,
    /// Unsigned `>`.
    Ugt,
    /// Unsigned `>=`.
    Uge,
    /// Unsigned `<`.
    Ult,
    /// Unsigned `<=`.
    Ule,
    /// Signed `>`.
    Sgt,
    /// Signed `>=`.
    Sge,
    /// Signed `<`.
    Slt,
    /// Signed `<=`.
    Sle,
}

use Predicate::*;

#[rustfmt::skip]
const NAMES: [&str; 26] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
    "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",
];

impl Predicate {
    /// Each float predicate, at its number.
    #[rustfmt::skip]
    pub const FLOAT: [Predicate; 16] = [
        False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, FloatUeq, FloatUgt, FloatUge, FloatUlt, FloatUle, FloatUne, True,
    ];
    /// Each integer predicate, in LLVM's order.
    pub const INTEGER: [Predicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];

    /// The word inside `intpred(…)` or `floatpred(…)`.
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Whether it is for `G_FCMP`.
    pub fn is_float(self) -> bool {
        (self as u8) < 16
    }

    /// Whether it orders signed integers.
    pub fn is_signed(self) -> bool {
        matches!(self, Sgt | Sge | Slt | Sle)
    }

    /// Whether it is `eq` or `ne`.
    pub fn is_equality(self) -> bool {
        matches!(self, Eq | Ne)
    }

    /// True exactly where `self` is false.
    pub fn inverse(self) -> Predicate {
        match self.integer_index() {
            Some(index) => [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][index],
            None => Predicate::FLOAT[15 - self as usize],
        }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Predicate {
        let outcomes = self as usize;
        match self.integer_index() {
            Some(index) => [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][index],
            None => {
                Predicate::FLOAT[(outcomes & 9) | ((outcomes & 2) << 1) | ((outcomes & 4) >> 1)]
            }
        }
    }

    /// The same order on unsigned integers.
    pub fn unsigned(self) -> Predicate {
        if self.is_signed() {
            Predicate::INTEGER[self as usize - 20]
        } else {
            self
        }
    }

    fn integer_index(self) -> Option<usize> {
        (self as usize).checked_sub(16)
    }
}
