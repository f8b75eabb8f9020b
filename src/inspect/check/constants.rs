//! An imagined instruction whose constants have values, so that guards on them agree with each other.

use crate::inspect::guesses::Guesses;
use crate::mir::{Operand, Ty, low_mask};
use crate::rules::Value;
use crate::rules::facts::{Fact, Facts, Subject, Test, Width};
use crate::rules::rewrite::Node;

/// Each side of the numbers that the guards name, and of the usual sizes of fields.
pub(super) fn candidates(named: &[i64]) -> Vec<i64> {
    let ends = [0, 3, 4, 5, 6, 7, 8, 11, 12, 15, 16, 20, 31, 32, 62].map(|bits| 1 << bits);
    let mut all = vec![99_999];
    for &bound in named.iter().chain(&ends) {
        for side in [bound, bound.saturating_neg()] {
            all.extend([-1, 0, 1].map(|step| side.saturating_add(step)));
        }
    }
    all.sort_by_key(|value| (value.unsigned_abs(), *value));
    all.dedup();
    all
}

pub(super) struct Constants<'a> {
    /// The only ones that its operands match.
    patterns: &'a [Node],
    values: &'a [i64],
    trial: usize,
    bits: u32,
    /// For all that is not about a constant's value.
    guesses: Guesses<'a>,
}

impl<'a> Constants<'a> {
    /// Trials that follow each other give a constant each of `values`.
    pub fn new(
        patterns: &'a [Node],
        values: &'a [i64],
        trial: usize,
        ty: Ty,
        guesses: Guesses<'a>,
    ) -> Self {
        let bits = match ty.lane_bits() {
            bits @ 2..=64 => bits,
            _ => 64,
        };
        Constants {
            patterns,
            values,
            trial,
            bits,
            guesses,
        }
    }

    fn number(&self, subject: Subject) -> Option<i64> {
        let (Subject::Named(index) | Subject::Operand(index)) = subject else {
            return None;
        };
        // In the first round all constants are equal, and in later ones ever further apart.
        let place = self.trial + usize::from(index) * (self.trial / self.values.len());
        Operand::int(self.bits, self.values[place % self.values.len()]).imm()
    }

    fn unsigned(&self, subject: Subject) -> Option<u64> {
        Some(self.number(subject)? as u64 & low_mask(self.bits))
    }
}

impl Facts for Constants<'_> {
    fn bind(&self, patterns: &[Node]) -> Option<bool> {
        Some(patterns == self.patterns)
    }

    fn value(&self, fact: &Fact) -> Option<Value> {
        Some(match *fact {
            Fact::NumberOf(subject) => Value::Int(self.number(subject)?),
            Fact::Test(Test::IsConstant(_)) => Value::Bool(true),
            Fact::Test(Test::IsPowerOfTwo(subject)) => {
                Value::Bool(self.unsigned(subject)?.is_power_of_two())
            }
            Fact::Test(Test::Within(subject, mask)) => {
                Value::Bool(self.unsigned(subject)? & !self.unsigned(mask)? == 0)
            }
            Fact::Test(Test::ZeroExtended(subject, Width::Stated(bits))) => {
                Value::Bool(self.unsigned(subject)? <= low_mask(bits))
            }
            Fact::Test(Test::SignExtended(subject, Width::Stated(bits))) => {
                let number = self.number(subject)?;
                Value::Bool(Operand::int(bits, number).imm()? == number)
            }
            // These may bound a constant too, and a guess would let through what they do not.
            Fact::Test(
                Test::Holds(_)
                | Test::Disjoint(..)
                | Test::ZeroExtended(..)
                | Test::SignExtended(..),
            ) => return None,
            _ => self.guesses.value(fact)?,
        })
    }
}
