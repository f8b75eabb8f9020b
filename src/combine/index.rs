//! Finds the few rules that may match an instruction, in a time that more rules hardly add to.

use crate::rules::rewrite::Sieve;
use crate::rules::rewrite::traits::{self, KIND, PLACES, Traits};

/// The operands by which rules are indexed.
const INDEXED_PLACES: usize = 2;
/// Constants have the first, and kinds share the others.
const BUCKETS: usize = 32;

/// The rules for one opcode, in the order in which they are tried.
pub(super) struct Index(Vec<Group>);

/// As many sieves as a word has bits. A bit of each set stands for one.
struct Group {
    /// Each with its rule.
    sieves: Vec<(usize, Sieve)>,
    /// By place: those that take any operand.
    unselective: [u64; INDEXED_PLACES],
    /// By place and bucket: the others that may take such an operand.
    selective: [[u64; BUCKETS]; INDEXED_PLACES],
}

#[inline]
fn bucket(operand: Traits) -> usize {
    match operand & traits::CONSTANT {
        0 => 1 + (operand & KIND) as usize % (BUCKETS - 1),
        _ => 0,
    }
}

impl Index {
    pub fn new(sieves: &[(usize, Sieve)]) -> Index {
        Index(sieves.chunks(u64::BITS as usize).map(Group::new).collect())
    }

    /// Calls `attempt` for each rule whose sieve `seen` passes, until that gives something.
    #[inline]
    pub fn find_map<T>(
        &self,
        seen: [Traits; PLACES + 1],
        counted: [Traits; PLACES + 1],
        mut attempt: impl FnMut(usize, &Sieve) -> Option<T>,
    ) -> Option<T> {
        for group in &self.0 {
            let takers = |at: usize| group.unselective[at] | group.selective[at][bucket(seen[at])];
            let mut open = takers(0) & takers(1);
            while open != 0 {
                let (rule, sieve) = &group.sieves[open.trailing_zeros() as usize];
                open &= open - 1;
                if sieve.passes(seen, counted)
                    && let Some(found) = attempt(*rule, sieve)
                {
                    return Some(found);
                }
            }
        }
        None
    }
}

impl Group {
    fn new(sieves: &[(usize, Sieve)]) -> Group {
        let mut group = Group {
            sieves: sieves.to_vec(),
            unselective: [0; INDEXED_PLACES],
            selective: [[0; BUCKETS]; INDEXED_PLACES],
        };
        for (index, (_, sieve)) in sieves.iter().enumerate() {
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
