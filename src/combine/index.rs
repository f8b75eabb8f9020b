//! Finds the few rules that may match an instruction, in a time that more rules hardly add to.

use crate::rules::rewrite::Sieve;
use crate::rules::rewrite::traits::{self, KIND, PLACES, ROOT, TYPE, Traits};

/// Of an operand: constants have the first, and kinds share the others. Of the root: each digest of a type has one.
const BUCKETS: usize = 1 << TYPE.count_ones();

/// The rules for one opcode, in the order in which they are tried.
pub(super) struct Index(Vec<Group>);

/// As many sieves as a word has bits. A bit of each set stands for one.
pub(super) struct Group {
    /// Each with its rule.
    sieves: Vec<(usize, Sieve)>,
    /// By place: those that take any operand.
    unselective: [u64; PLACES + 1],
    /// By place and bucket: the others that may take such an operand.
    selective: [[u64; BUCKETS]; PLACES + 1],
}

#[inline]
fn bucket(operand: Traits) -> usize {
    match operand & traits::CONSTANT {
        0 => ((operand & KIND) as usize % BUCKETS).max(1),
        _ => 0,
    }
}

#[inline]
fn bucket_of_root(root: Traits) -> usize {
    ((root & TYPE) >> TYPE.trailing_zeros()) as usize
}

impl Index {
    pub fn new(sieves: &[(usize, Sieve)]) -> Index {
        Index(sieves.chunks(u64::BITS as usize).map(Group::new).collect())
    }

    pub fn groups(&self) -> &[Group] {
        &self.0
    }
}

impl Group {
    /// The sieves that an instruction with these traits may pass. What edits may change need not be among them.
    #[inline(always)]
    pub fn open_to(&self, seen: &[Traits; PLACES + 1], counts_type: bool) -> u64 {
        let takers = |at: usize, bucket: usize| self.unselective[at] | self.selective[at][bucket];
        let by_type = match counts_type {
            true => takers(ROOT, bucket_of_root(seen[ROOT])),
            false => u64::MAX,
        };
        (0..PLACES).fold(by_type, |open, at| open & takers(at, bucket(seen[at])))
    }

    /// The members of a set of sieves, each with its rule.
    #[inline(always)]
    pub fn members(&self, mut set: u64) -> impl Iterator<Item = &(usize, Sieve)> {
        std::iter::from_fn(move || {
            let member = self.sieves.get(set.trailing_zeros() as usize)?;
            set &= set - 1;
            Some(member)
        })
    }

    fn new(sieves: &[(usize, Sieve)]) -> Group {
        let mut group = Group {
            sieves: sieves.to_vec(),
            unselective: [0; PLACES + 1],
            selective: [[0; BUCKETS]; PLACES + 1],
        };
        for (index, (_, sieve)) in sieves.iter().enumerate() {
            match sieve.root_type() {
                Some(ty) => group.selective[ROOT][bucket_of_root(ty)] |= 1 << index,
                None => group.unselective[ROOT] |= 1 << index,
            }
            for place in 0..PLACES {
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
