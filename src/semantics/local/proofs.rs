//! Proofs of claims about values, where the formulas are small and have nothing that the solver does not know.

use hashbrown::HashMap;

use super::slice::Depth;
use crate::semantics::Value;
use crate::semantics::inputs::Inputs;
use crate::semantics::prove::{self, Proof};
use crate::semantics::term::{Id, Op, Term, mix};

/// The most terms that a formula may have, each counted once for every word of its width.
const MAX_TERMS: u32 = 160;
/// See [`Limit::steps`](crate::semantics::prove::Limit::steps).
const STEPS_PER_PROOF: u64 = 20_000;
/// The same for a claim that has failed at the first depth.
const STEPS_PER_DOUBT: u64 = 400_000;

/// A claim that has failed needs the solver most, as trials seldom steer values through many definitions.
const SHARE_OF_DOUBTS: u64 = 8;

pub(super) enum Attempt {
    Proved,
    Refuted(Inputs),
    Open,
}

/// Holds what is left of a function's budget, and the formulas that it has been spent on.
pub(in crate::semantics) struct Prover {
    /// In the units of [`MAX_TERMS`]: for claims at the first depth, and for those that have failed there.
    terms_left: [u64; 2],
    /// By the hash of a formula, whether it was proved.
    known: HashMap<u64, bool>,
}

impl Prover {
    pub fn new(terms: u64) -> Prover {
        Prover {
            terms_left: [terms, SHARE_OF_DOUBTS * terms],
            known: HashMap::new(),
        }
    }

    /// Whether the second value refines the first on all inputs.
    pub(super) fn attempt(&mut self, [was, is]: [Value; 2], depth: Depth) -> Attempt {
        let mut shape = Shape::default();
        let roots = was.terms().into_iter().chain(is.terms());
        let hashes = roots.map(|term| shape.hash(term));
        let Some(hash) = hashes.reduce(|a, b| Some(mix(a?, b?))).flatten() else {
            return Attempt::Open;
        };
        let steps = match depth {
            Depth::FIRST => STEPS_PER_PROOF,
            _ => STEPS_PER_DOUBT,
        };
        let terms_left = &mut self.terms_left[usize::from(depth != Depth::FIRST)];
        match self.known.get(&hash) {
            Some(true) => return Attempt::Proved,
            None if *terms_left >= shape.size.into() => *terms_left -= u64::from(shape.size),
            _ => return Attempt::Open,
        }
        let is_proved = match prove::prove_value(was, is, &shape.inputs, steps) {
            Proof::Holds => true,
            Proof::Open(_) => false,
            Proof::Doubtful(inputs) => return Attempt::Refuted(inputs),
        };
        self.known.insert(hash, is_proved);
        if is_proved {
            Attempt::Proved
        } else {
            Attempt::Open
        }
    }
}

/// Formulas, apart from the names of their inputs.
#[derive(Default)]
struct Shape<'g> {
    hashes: HashMap<Id, u64>,
    inputs: Vec<Term<'g>>,
    size: u32,
}

impl<'g> Shape<'g> {
    /// `None` for a formula that is not to be tried.
    fn hash(&mut self, term: Term<'g>) -> Option<u64> {
        if let Some(&hash) = self.hashes.get(&term.id) {
            return Some(hash);
        }
        self.size += term.width.div_ceil(32);
        let is_hard = match term.op {
            Op::Slot(_) | Op::Call(_) | Op::Large(_) => true,
            Op::Mul | Op::Udiv | Op::Urem => term.width > 8,
            _ => false,
        };
        if is_hard || self.size > MAX_TERMS {
            return None;
        }
        let op = match term.op {
            Op::Input(_) => {
                self.inputs.push(term);
                Op::Input(self.inputs.len() as u32)
            }
            op => op,
        };
        let mut hash = mix(op.fingerprint(), term.width.into());
        for index in 0..op.arity() {
            hash = mix(hash, self.hash(term.arg(index))?);
        }
        self.hashes.insert(term.id, hash);
        Some(hash)
    }
}
