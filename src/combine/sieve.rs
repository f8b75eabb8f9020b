//! Finds the few rules that may match an instruction, from its [traits](super::traits) alone.
//!
//! A sieve asks only for what its rule needs anyway, so one that asks less costs time and changes no result.

use super::traits::{self, KIND, PLACES, ROOT, Traits};
use crate::mir::Slot;
use crate::rules::facts::{Subject, Test};
use crate::rules::rewrite::{CombinerRule, Node, Order};

/// The operands by which rules are indexed.
const INDEXED_PLACES: usize = 2;
/// Constants have the first, and kinds share the others.
const BUCKETS: usize = 32;

/// The rules for one opcode, in the order in which they are tried.
pub(super) struct Index(Vec<Group>);

/// As many sieves as a word has bits. A bit of each set stands for one.
struct Group {
    sieves: Vec<Sieve>,
    /// By place: those that take any operand.
    unselective: [u64; INDEXED_PLACES],
    /// By place and bucket: the others that may take such an operand.
    selective: [[u64; BUCKETS]; INDEXED_PLACES],
}

/// What one rule asks of an instruction, with the root's operands in one order.
#[derive(Clone, Copy)]
pub(super) struct Sieve {
    mask: [Traits; PLACES + 1],
    wanted: [Traits; PLACES + 1],
    pub rule: usize,
    /// The root's commutative operands are exchanged.
    pub is_exchanged: bool,
}

#[inline]
fn bucket(operand: Traits) -> usize {
    match operand & traits::CONSTANT {
        0 => 1 + (operand & KIND) as usize % (BUCKETS - 1),
        _ => 0,
    }
}

impl Index {
    pub fn new<'r>(rules: impl Iterator<Item = (usize, &'r CombinerRule)>) -> Index {
        let mut sieves = Vec::new();
        for (index, rule) in rules {
            sieves.push(Sieve::new(index, rule, None));
            let first = rule.pattern.exchangeable();
            let differs = |&first: &usize| {
                let args = rule.pattern.args();
                first > 0 || args[first] != args[first + 1]
            };
            if let Some(first) = first.filter(differs) {
                sieves.push(Sieve::new(index, rule, Some(first)));
            }
        }
        Index(sieves.chunks(u64::BITS as usize).map(Group::new).collect())
    }

    /// Calls `attempt` for each sieve that `seen` passes, until that gives something. Only `counted` traits count.
    #[inline]
    pub fn find_map<T>(
        &self,
        seen: [Traits; PLACES + 1],
        counted: [Traits; PLACES + 1],
        mut attempt: impl FnMut(&Sieve) -> Option<T>,
    ) -> Option<T> {
        for group in &self.0 {
            let takers = |at: usize| group.unselective[at] | group.selective[at][bucket(seen[at])];
            let mut open = takers(0) & takers(1);
            while open != 0 {
                let sieve = &group.sieves[open.trailing_zeros() as usize];
                open &= open - 1;
                let misfit =
                    |at: usize| (seen[at] ^ sieve.wanted[at]) & sieve.mask[at] & counted[at];
                if (0..=ROOT).fold(0, |all, at| all | misfit(at)) == 0
                    && let Some(found) = attempt(sieve)
                {
                    return Some(found);
                }
            }
        }
        None
    }
}

impl Group {
    fn new(sieves: &[Sieve]) -> Group {
        let mut group = Group {
            sieves: sieves.to_vec(),
            unselective: [0; INDEXED_PLACES],
            selective: [[0; BUCKETS]; INDEXED_PLACES],
        };
        for (index, sieve) in sieves.iter().enumerate() {
            for place in 0..INDEXED_PLACES {
                let wanted = sieve.wanted[place];
                if wanted & (KIND | traits::CONSTANT) == 0 {
                    group.unselective[place] |= 1 << index;
                    continue;
                }
                group.selective[place][bucket(wanted)] |= 1 << index;
                if traits::may_be_constant(wanted & KIND) {
                    group.selective[place][bucket(traits::CONSTANT)] |= 1 << index;
                }
            }
        }
        group
    }
}

impl Sieve {
    /// `exchanged` is the place of the first of two operands that are exchanged.
    fn new(index: usize, rule: &CombinerRule, exchanged: Option<usize>) -> Sieve {
        let mut sieve = Sieve {
            mask: [0; PLACES + 1],
            wanted: [0; PLACES + 1],
            rule: index,
            is_exchanged: exchanged.is_some(),
        };
        let mut nodes = [&Node::Anything; PLACES + 1];
        for (node, operand) in nodes[..PLACES].iter_mut().zip(rule.pattern.args()) {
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
        nodes[ROOT] = &rule.pattern;
        if let Node::Operation { flags, .. } = rule.pattern {
            sieve.ask_for(ROOT, traits::of_flags(flags));
        }
        for (test, must_hold) in rule.guards.iter().filter_map(|guard| guard.test.as_ref()) {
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
            // Another number may be any of these at some width, so it tells nothing.
            (&Node::Integer(number @ -1..=1), _) => {
                self.ask_for(place, traits::of_number(number as u64, u64::BITS))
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
