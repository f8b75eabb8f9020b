//! A quick look at an instruction's first operands, which spares the matcher most rules.

use super::pass::Pass;
use crate::mir::{Opcode, Operand};
use crate::rules::rewrite::{Definitions, Node, exchangeable};

/// How many operands are looked at.
const PLACES: usize = 3;

/// The bits for one operand: the opcode that makes it or its predicate, and whether it is a constant.
const PLACE_BITS: usize = 16;
const KIND: u64 = 0x7ff;
const PREDICATE: u64 = 0x400;
const CONSTANT: u64 = 0x800;
const _: () = assert!(Opcode::ALL.len() < PREDICATE as usize);

/// What the first operands of an instruction are.
#[derive(Clone, Copy)]
pub(super) struct Seen(u64);

/// What a pattern asks of them.
#[derive(Clone, Copy)]
pub(super) struct Sieve {
    mask: u64,
    wanted: u64,
}

impl Sieve {
    pub fn of(pattern: &Node) -> Sieve {
        Sieve::of_operands(pattern.args().iter())
    }

    /// For the pattern with the root's commutative operands exchanged, if it has any.
    pub fn of_exchanged(pattern: &Node) -> Sieve {
        match (pattern.opcode().and_then(exchangeable), pattern.args()) {
            (Some(0), [x, y, rest @ ..]) => Sieve::of_operands([y, x].into_iter().chain(rest)),
            (Some(1), &[Node::Predicate(predicate), ref x, ref y]) => {
                Sieve::of_operands([&Node::Predicate(predicate.swapped()), y, x].into_iter())
            }
            (Some(1), [predicate, x, y]) => Sieve::of_operands([predicate, y, x].into_iter()),
            _ => Sieve::of(pattern),
        }
    }

    fn of_operands<'n>(operands: impl Iterator<Item = &'n Node>) -> Sieve {
        let mut sieve = Sieve { mask: 0, wanted: 0 };
        for (place, operand) in operands.take(PLACES).enumerate() {
            let (mask, wanted) = match (operand, operand.opcode()) {
                (Node::Constant(_) | Node::Float(_) | Node::Integer(_), _) => (CONSTANT, CONSTANT),
                (&Node::Predicate(predicate), _) => (KIND, PREDICATE | predicate as u64),
                (_, Some(opcode)) => (KIND, kind_of(opcode)),
                _ => continue,
            };
            sieve.mask |= mask << (place * PLACE_BITS);
            sieve.wanted |= wanted << (place * PLACE_BITS);
        }
        sieve
    }

    /// False only if the pattern cannot match.
    #[inline]
    pub fn passes(self, seen: Seen) -> bool {
        seen.0 & self.mask == self.wanted
    }
}

/// 0 stands for a value whose definition is out of sight.
fn kind_of(opcode: Opcode) -> u64 {
    opcode as u64 + 1
}

impl Pass<'_, '_> {
    #[inline]
    pub fn look_at(&self, args: &[Operand]) -> Seen {
        use Opcode::*;
        let mut seen = 0;
        for (place, &arg) in args.iter().take(PLACES).enumerate() {
            let bits = match arg {
                Operand::Reg(reg, _) => match self.def(reg).map(|def| self.function.opcode(def)) {
                    Some(maker @ (Constant | Fconstant)) => kind_of(maker) | CONSTANT,
                    Some(maker @ (BuildVector | BuildVectorTrunc))
                        if self.constant(reg).is_some() =>
                    {
                        kind_of(maker) | CONSTANT
                    }
                    maker => maker.map_or(0, kind_of),
                },
                Operand::Predicate(predicate) => PREDICATE | predicate as u64,
                _ => CONSTANT,
            };
            seen |= bits << (place * PLACE_BITS);
        }
        Seen(seen)
    }
}
