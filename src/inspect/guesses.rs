//! An imagined instruction, for the rules whose guards ask more than a query tells.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use crate::mir::Ty;
use crate::rules::facts::{Fact, Facts};
use crate::rules::rewrite::Node;
use crate::rules::{Query, Value};

/// Numbers that guards often single out.
const USUAL_NUMBERS: [i64; 15] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 16, 31, 32, 63, 64, -1];

/// Answers each question at random, and the same question always in the same way. Answers to different questions may
/// contradict each other, so a rule may match that no real instruction does, but none is missed for that reason.
pub(super) struct Guesses<'a> {
    seed: u64,
    types: [Ty; 3],
    /// Those that the table names.
    numbers: &'a [i64],
}

impl<'a> Guesses<'a> {
    pub fn new(seed: u64, query: &Query, numbers: &'a [i64]) -> Self {
        Guesses {
            seed,
            types: query.types,
            numbers,
        }
    }

    fn source_for(&self, question: &(impl std::fmt::Debug + ?Sized)) -> Rng {
        let mut hasher = DefaultHasher::new();
        (self.seed, format!("{question:?}")).hash(&mut hasher);
        Rng::with_seed(hasher.finish())
    }

    /// Some instructions say yes to little and some to much, so that a long conjunction of either sign is met.
    fn truth(&self, random: &mut Rng) -> bool {
        let eighths = [1, 4, 7][(self.seed % 3) as usize];
        random.u8(..8) < eighths
    }
}

impl Facts for Guesses<'_> {
    fn bind(&self, patterns: &[Node]) -> Option<bool> {
        Some(self.truth(&mut self.source_for(patterns)))
    }

    fn value(&self, fact: &Fact) -> Option<Value> {
        let mut random = self.source_for(fact);
        Some(match fact {
            Fact::Test(_) => Value::Bool(self.truth(&mut random)),
            Fact::TypeOf(_) => {
                let present = self.types.iter().filter(|ty| !ty.is_none()).count();
                Value::Type(*random.choice(&self.types[..present])?)
            }
            // Some rules are for the constants that no short sequence builds.
            _ if random.u8(..8) == 0 => Value::Int(random.i64(..) >> random.u32(..48)),
            _ => match random.choice(self.numbers) {
                // A bound is met on one side of it or the other.
                Some(named) if random.bool() => {
                    Value::Int(named.saturating_add(random.i64(-1..=1)))
                }
                _ => Value::Int(random.choice(USUAL_NUMBERS)?),
            },
        })
    }
}
