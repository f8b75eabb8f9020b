//! Tells at a glance which instructions cannot meet a goal. The search tries thousands of operands, and nearly none helps.

use super::table::{ANY, Bytes, ZERO};

/// A bit for each instruction, by its place in the search's list.
pub type InstructionSet = u64;

/// The bytes of both operands, and then a zero.
pub const PICKS: usize = 33;
const PICK_OF_ZERO: usize = PICKS - 1;

/// By the byte of the result and by the pick: the instructions that make that choice under some immediate.
pub struct Reach([[InstructionSet; PICKS]; 16]);

impl Reach {
    /// Each instruction comes with its picks under every immediate.
    pub fn of<'a>(instructions: impl Iterator<Item = &'a [Bytes]>) -> Reach {
        let mut reach = [[0; PICKS]; 16];
        for (index, all_picks) in instructions.enumerate() {
            for picks in all_picks {
                for (by_pick, &pick) in reach.iter_mut().zip(picks) {
                    by_pick[usize::from(pick).min(PICK_OF_ZERO)] |= 1 << index;
                }
            }
        }
        Reach(reach)
    }
}

/// For one goal.
pub struct Screen<'a> {
    reach: &'a Reach,
    /// By the value of a byte: the places where the goal wants it.
    places: [u16; 256],
    /// By place: the instructions that get it right whatever their operands hold.
    regardless: [InstructionSet; 16],
}

/// By role and by place: the instructions that get that place right from one operand.
pub struct Offer([[InstructionSet; 16]; 2]);

impl<'a> Screen<'a> {
    pub fn new(reach: &'a Reach, goal: &Bytes) -> Screen<'a> {
        let mut places = [0; 256];
        for (at, &wanted) in goal.iter().enumerate().filter(|it| *it.1 != ANY) {
            places[usize::from(wanted)] |= 1 << at;
        }
        let regardless = std::array::from_fn(|at| match goal[at] {
            ANY => InstructionSet::MAX,
            ZERO => reach.0[at][PICK_OF_ZERO],
            _ => 0,
        });
        Screen {
            reach,
            places,
            regardless,
        }
    }

    pub fn offer(&self, operand: &Bytes) -> Offer {
        let [mut as_first, mut as_second] = [self.regardless; 2];
        for (from, &byte) in operand.iter().enumerate() {
            let mut places = self.places[usize::from(byte)];
            while places != 0 {
                let at = places.trailing_zeros() as usize;
                as_first[at] |= self.reach.0[at][from];
                as_second[at] |= self.reach.0[at][16 + from];
                places &= places - 1;
            }
        }
        Offer([as_first, as_second])
    }
}

impl Offer {
    /// The instructions that may meet the goal with this as their first operand.
    pub fn with(&self, second: &Offer) -> InstructionSet {
        let by_place = self.0[0].iter().zip(&second.0[1]);
        by_place.fold(InstructionSet::MAX, |open, (x, y)| open & (x | y))
    }
}
