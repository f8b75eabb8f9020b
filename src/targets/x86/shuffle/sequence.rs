//! A tree of shuffle instructions, with the bytes that it leaves in its register.

use std::rc::Rc;

use super::table::{ANY, Bytes, Instruction, ZERO};

#[derive(Clone)]
pub struct Sequence {
    /// By their place in the two sources.
    pub bytes: Bytes,
    /// The [`members`] of those.
    pub members: u32,
    /// Whether those are [in words](is_in_words).
    pub is_in_words: bool,
    /// In instructions. Loading a constant does not count, as it folds into its user.
    pub cost: u32,
    pub last: Rc<Step>,
}

pub enum Step {
    Source(usize),
    Zero,
    Listed(&'static Instruction, u8, Vec<Sequence>),
    /// `PSHUFB`, with its control bytes.
    Permute(Sequence, Bytes),
    /// `PAND`, with its mask.
    Keep(Sequence, Bytes),
    /// `POR`
    Merge(Sequence, Sequence),
    /// `PBLENDVB`, with the mask of the bytes that come from the second.
    Blend(Sequence, Sequence, Bytes),
}

/// Whether `bytes` has all that `goal` asks for.
pub fn meets(bytes: &Bytes, goal: &Bytes) -> bool {
    bytes
        .iter()
        .zip(goal)
        .all(|(&byte, &wanted)| wanted == ANY || byte == wanted)
}

/// One bit for each byte of the sources that occurs.
pub fn members(bytes: &Bytes) -> u32 {
    bytes
        .iter()
        .filter(|&&byte| byte < 32)
        .fold(0, |set, &byte| set | 1 << byte)
}

/// Whether the bytes of the sources in each 16-bit word lie as they do in one word of a source.
pub fn is_in_words(bytes: &Bytes) -> bool {
    bytes.chunks_exact(2).all(|word| match (word[0], word[1]) {
        (32.., 32..) => true,
        (low, 32..) => low % 2 == 0,
        (32.., high) => high % 2 == 1,
        (low, high) => low % 2 == 0 && high == low + 1,
    })
}

/// What `picks` make of two registers.
pub fn picked(picks: &Bytes, first: &Bytes, second: &Bytes) -> Bytes {
    picks.map(|pick| match usize::from(pick) {
        at @ ..16 => first[at],
        at @ ..32 => second[at - 16],
        _ => ZERO,
    })
}

impl Sequence {
    fn new(bytes: Bytes, cost: u32, last: Step) -> Sequence {
        Sequence {
            bytes,
            members: members(&bytes),
            is_in_words: is_in_words(&bytes),
            cost,
            last: Rc::new(last),
        }
    }

    pub fn source(index: usize) -> Sequence {
        Sequence::new(
            std::array::from_fn(|at| (16 * index + at) as u8),
            0,
            Step::Source(index),
        )
    }

    pub fn zero() -> Sequence {
        Sequence::new([ZERO; 16], 1, Step::Zero)
    }

    /// An instruction with one operand ignores `second`.
    pub fn listed(
        instruction: &'static Instruction,
        immediate: u8,
        first: &Sequence,
        second: &Sequence,
    ) -> Sequence {
        let operands: Vec<Sequence> = [first, second]
            .into_iter()
            .take(instruction.operands)
            .cloned()
            .collect();
        let second_cost = if instruction.operands == 1 || Rc::ptr_eq(&first.last, &second.last) {
            0
        } else {
            second.cost
        };
        let bytes = picked(&instruction.picks(immediate), &first.bytes, &second.bytes);
        Sequence::new(
            bytes,
            first.cost + second_cost + 1,
            Step::Listed(instruction, immediate, operands),
        )
    }

    /// By `PSHUFB`, if `self` has every byte of `goal`.
    pub fn permuted(&self, goal: &Bytes) -> Option<Sequence> {
        let control = goal.map(|wanted| {
            self.bytes
                .iter()
                .position(|&byte| byte == wanted)
                .map_or(ZERO, |at| at as u8)
        });
        let bytes = picked(&control, &self.bytes, &self.bytes);
        meets(&bytes, goal)
            .then(|| Sequence::new(bytes, self.cost + 1, Step::Permute(self.clone(), control)))
    }

    /// With zeros where `goal` has them.
    pub fn cleared(self, goal: &Bytes) -> Sequence {
        let bytes = std::array::from_fn(|at| {
            if goal[at] == ZERO {
                ZERO
            } else {
                self.bytes[at]
            }
        });
        if bytes == self.bytes {
            self
        } else {
            Sequence::new(
                bytes,
                self.cost + 1,
                Step::Keep(self, goal.map(|it| if it == ZERO { 0 } else { 0xff })),
            )
        }
    }

    /// Where neither has a zero, the byte is of no use.
    pub fn merged(self, other: Sequence) -> Sequence {
        let bytes = std::array::from_fn(|at| match (self.bytes[at], other.bytes[at]) {
            (ZERO, byte) | (byte, ZERO) => byte,
            _ => ANY - 1,
        });
        Sequence::new(bytes, self.cost + other.cost + 1, Step::Merge(self, other))
    }

    /// Each byte of `goal` from whichever of the two has it in place.
    pub fn blended(self, other: Sequence, goal: &Bytes) -> Sequence {
        let mask: Bytes =
            std::array::from_fn(|at| if other.bytes[at] == goal[at] { 0xff } else { 0 });
        let bytes = std::array::from_fn(|at| {
            if mask[at] == 0 {
                self.bytes[at]
            } else {
                other.bytes[at]
            }
        });
        Sequence::new(
            bytes,
            self.cost + other.cost + 1,
            Step::Blend(self, other, mask),
        )
    }
}

pub fn cheapest(candidates: impl IntoIterator<Item = Sequence>) -> Option<Sequence> {
    candidates.into_iter().min_by_key(|sequence| sequence.cost)
}
