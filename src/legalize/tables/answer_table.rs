//! The answer to each query that has been asked. Nearly every instruction looks here.
//!
//! Nothing is ever removed and the table stays sparse, so the first slot is nearly always the right one. That takes half
//! the steps of a general hash table.

use crate::legalize::builder::sharing::mix;
use crate::mir::Ty;
use crate::rules::{Answer, Query};

const FIRST_SLOTS: usize = 1024;
/// There are at least this many slots for each entry.
const SPARSENESS: usize = 8;
const FREE: u32 = u32::MAX;

pub(crate) struct AnswerTable {
    /// A power of two of them. Each is an index into `entries`, or [`FREE`].
    slots: Vec<u32>,
    entries: Vec<(Query, Answer)>,
}

impl Default for AnswerTable {
    fn default() -> AnswerTable {
        AnswerTable {
            slots: vec![FREE; FIRST_SLOTS],
            entries: Vec::new(),
        }
    }
}

impl AnswerTable {
    #[inline(always)]
    pub fn get(&self, query: &Query) -> Option<&Answer> {
        let mask = self.slots.len() - 1;
        let mut place = digest(query) as usize;
        loop {
            // A free slot is past the last entry.
            let (known, answer) = self.entries.get(self.slots[place & mask] as usize)?;
            if known == query {
                return Some(answer);
            }
            place = place.wrapping_add(1);
        }
    }

    pub fn entries(&self) -> &[(Query, Answer)] {
        &self.entries
    }

    /// `query` must be new.
    pub fn insert(&mut self, query: Query, answer: Answer) {
        self.entries.push((query, answer));
        let mut first_unplaced = self.entries.len() - 1;
        if SPARSENESS * self.entries.len() > self.slots.len() {
            self.slots = vec![FREE; 4 * self.slots.len()];
            first_unplaced = 0;
        }
        let mask = self.slots.len() - 1;
        for index in first_unplaced..self.entries.len() {
            let mut place = digest(&self.entries[index].0) as usize & mask;
            while self.slots[place] != FREE {
                place = (place + 1) & mask;
            }
            self.slots[place] = index as u32;
        }
    }
}

/// Two multiplications, where a general hasher spends one on each field.
#[inline(always)]
pub(crate) fn digest(query: &Query) -> u64 {
    let [first, second, third] = query.types.map(Ty::packed);
    let access = query.mem_type.packed().rotate_left(13) ^ u64::from(query.mem_align) << 40;
    let values = mix(
        first ^ (query.table.index() as u64) << 52,
        second.rotate_left(21),
    );
    mix(values, third.rotate_left(7) ^ access)
}
