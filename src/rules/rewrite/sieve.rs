//! What a combiner's rule asks of the [traits](super::traits) of an instruction.
//!
//! A sieve asks only for what its rule needs anyway, so one that asks less costs time and changes no result.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::traits::{self, KIND, PLACES, ROOT, Traits};
use super::{Guard, Node, Order};
use crate::mir::Slot;
use crate::rules::facts::{Subject, Test};

/// For the root's operands in one order.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sieve {
    mask: [Traits; PLACES + 1],
    pub wanted: [Traits; PLACES + 1],
    /// The root's commutative operands are exchanged.
    is_exchanged: bool,
}

impl Sieve {
    /// One for each order that makes a difference.
    pub fn all(pattern: &Node, guards: &[Guard]) -> SmallVec<[Sieve; 2]> {
        let args = pattern.args();
        let differs = |&first: &usize| first > 0 || args[0] != args[1];
        let exchanged = pattern.exchangeable().filter(differs);
        let orders = [None].into_iter().chain(exchanged.map(Some));
        orders.map(|it| Sieve::new(pattern, guards, it)).collect()
    }

    /// For a pattern that is matched only as it is written.
    pub fn as_written(pattern: &Node) -> Sieve {
        Sieve::new(pattern, &[], None)
    }

    /// The digest of the type that the root must have, if only one will do.
    pub fn root_type(&self) -> Option<Traits> {
        (self.mask[ROOT] & traits::TYPE != 0).then_some(self.wanted[ROOT] & traits::TYPE)
    }

    /// False only if the rule cannot fire, for the traits that are `counted`.
    #[inline(always)]
    pub fn passes(&self, seen: [Traits; PLACES + 1], counted: [Traits; PLACES + 1]) -> bool {
        let misfit = |at: usize| (seen[at] ^ self.wanted[at]) & self.mask[at] & counted[at];
        (0..=ROOT).fold(0, |all, at| all | misfit(at)) == 0
    }

    /// `exchanged` is the place of the first of two operands that are exchanged.
    fn new(pattern: &Node, guards: &[Guard], exchanged: Option<usize>) -> Sieve {
        let mut sieve = Sieve {
            mask: [0; PLACES + 1],
            wanted: [0; PLACES + 1],
            is_exchanged: exchanged.is_some(),
        };
        let mut nodes = [&Node::Anything; PLACES + 1];
        for (node, operand) in nodes[..PLACES].iter_mut().zip(pattern.args()) {
            *node = operand;
        }
        if let Some(first) = exchanged {
            nodes.swap(first, first + 1);
        }
        for place in 0..PLACES {
            sieve.ask_for_operand(place, nodes[place]);
            let name = nodes[place].name();
            if place > 0 && name.is_some() && name == nodes[place - 1].name() {
                sieve.ask_for(place, traits::REPEATS);
            }
        }
        nodes[ROOT] = pattern;
        if let Node::Operation { flags, .. } = *pattern {
            sieve.ask_for(ROOT, traits::of_flags(flags));
        }
        for (test, must_hold) in guards.iter().filter_map(|guard| guard.test.as_ref()) {
            for (place, node) in nodes.into_iter().enumerate() {
                sieve.ask_by_guard(place, node, test, *must_hold);
            }
        }
        sieve
    }

    /// Where the matcher starts.
    pub fn first_order(&self) -> Order {
        Order::first(self.is_exchanged)
    }

    fn ask(&mut self, place: usize, field: Traits, wanted: Traits) {
        self.mask[place] |= field;
        self.wanted[place] = self.wanted[place] & !field | wanted;
    }

    fn ask_for(&mut self, place: usize, traits: Traits) {
        self.ask(place, traits, traits);
    }

    fn ask_for_operand(&mut self, place: usize, node: &Node) {
        match (node, node.opcode()) {
            (&Node::Integer(number @ -1..=1), _) => {
                self.ask_for(place, traits::of_number(number as u64, u64::BITS))
            }
            // Another number may be any of those at some width.
            (&Node::Integer(number), _) => {
                self.ask_for(place, traits::CONSTANT | traits::of_low_bits(number as u64))
            }
            (&Node::Predicate(written), _) => {
                let wanted = match self.is_exchanged {
                    true => written.swapped(),
                    false => written,
                };
                self.ask(place, KIND, traits::of_predicate(wanted));
            }
            (_, Some(opcode)) => {
                self.ask(place, KIND, traits::of_opcode(opcode));
                for inner in node.args() {
                    match inner.opcode() {
                        Some(read) => self.ask_for(place, traits::reading(traits::of_opcode(read))),
                        None if is_constant(inner) => self.ask_for(place, traits::READS_CONSTANT),
                        None if let Node::Predicate(written) = *inner => {
                            self.ask_for(place, traits::comparing(written))
                        }
                        None => {}
                    }
                }
            }
            _ if is_constant(node) => self.ask_for(place, traits::CONSTANT),
            _ => {}
        }
    }

    fn ask_by_guard(&mut self, place: usize, node: &Node, test: &Test, must_hold: bool) {
        let is_named = |subject| node.name().map(Subject::Named) == Some(subject);
        let field = match *test {
            Test::Type(Subject::Named(name), ref types) if must_hold && has_type_of(node, name) => {
                if let [only] = types[..] {
                    self.ask(place, traits::TYPE, traits::of_type(only));
                }
                return;
            }
            Test::Divergent(subject) if is_named(subject) => traits::DIVERGENT,
            Test::OneUse(subject) if is_named(subject) && place != ROOT => traits::ONE_USE,
            Test::IsConstant(subject) if is_named(subject) && place != ROOT && !must_hold => {
                traits::CONSTANT_REGISTER
            }
            _ => return,
        };
        self.ask(place, field, if must_hold { field } else { 0 });
    }
}

fn is_constant(node: &Node) -> bool {
    matches!(node, Node::Constant(_) | Node::Float(_) | Node::Integer(_))
}

/// Whether what `node` matches must have the type of the value that gets this name.
fn has_type_of(node: &Node, name: u8) -> bool {
    let is_like_result = |place: usize| {
        node.opcode().is_some_and(|opcode| {
            let result = opcode.def_slot(0);
            matches!(result, Some(Slot::Reg(_))) && opcode.arg_slot(place) == result
        })
    };
    let mut args = node.args().iter().enumerate();
    node.name() == Some(name) || args.any(|(at, arg)| is_like_result(at) && has_type_of(arg, name))
}
