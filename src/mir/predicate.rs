//! Comparison predicates.

use serde::{Deserialize, Serialize};

use crate::named::named_enum;

named_enum! {
    /// The predicate of a `G_ICMP` or `G_FCMP`. A float predicate's number is LLVM's: a set of the outcomes
    /// equal (1), greater (2), less (4) and unordered (8).
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
    #[repr(u8)]
    pub enum Predicate {
        /// Never.
        False = "false",
        /// Ordered and equal.
        Oeq = "oeq",
        /// Ordered and greater.
        Ogt = "ogt",
        /// Ordered, and greater or equal.
        Oge = "oge",
        /// Ordered and less.
        Olt = "olt",
        /// Ordered, and less or equal.
        Ole = "ole",
        /// Ordered and not equal.
        One = "one",
        /// Neither is a NaN.
        Ord = "ord",
        /// Either is a NaN.
        Uno = "uno",
        /// Unordered or equal.
        FloatUeq = "ueq",
        /// Unordered or greater.
        FloatUgt = "ugt",
        /// Unordered, greater or equal.
        FloatUge = "uge",
        /// Unordered or less.
        FloatUlt = "ult",
        /// Unordered, less or equal.
        FloatUle = "ule",
        /// Unordered or not equal.
        FloatUne = "une",
        /// Always.
        True = "true",
        /// Equal integers.
        Eq = "eq",
        /// Unequal integers.
        Ne = "ne",
        /// Unsigned `>`.
        Ugt = "ugt",
        /// Unsigned `>=`.
        Uge = "uge",
        /// Unsigned `<`.
        Ult = "ult",
        /// Unsigned `<=`.
        Ule = "ule",
        /// Signed `>`.
        Sgt = "sgt",
        /// Signed `>=`.
        Sge = "sge",
        /// Signed `<`.
        Slt = "slt",
        /// Signed `<=`.
        Sle = "sle",
    }
}

use Predicate::*;

impl Predicate {
    /// Each float predicate, at its number.
    #[rustfmt::skip]
    pub const FLOAT: [Predicate; 16] = [
        False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, FloatUeq, FloatUgt, FloatUge, FloatUlt, FloatUle, FloatUne, True,
    ];
    /// Each integer predicate, in LLVM's order.
    pub const INTEGER: [Predicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];

    /// Whether it is for `G_FCMP`.
    pub fn is_float(self) -> bool {
        (self as u8) < 16
    }

    /// Whether it orders signed integers.
    pub fn is_signed(self) -> bool {
        matches!(self, Sgt | Sge | Slt | Sle)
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
