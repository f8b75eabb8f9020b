//! Tries each path through a program in turn, which back-references need. Only the fuel bounds the time.

use std::ops::Range;

use super::program::{Direction, Step, compile};
use super::{Fuel, Groups, Search, TooCostly};

const MAX_PENDING: usize = 1 << 22;
/// Comparing this many bytes costs about as much as one step.
const BYTES_PER_STEP: usize = 64;

pub(super) fn find(
    search: &Search,
    text: &[u8],
    from: usize,
    fuel: &mut Fuel,
) -> Result<Option<Groups>, TooCostly> {
    let steps = compile(search, search.nodes, Direction::Forward)?;
    let first_fork = 2 * (search.groups + 1);
    let mut backtracker = Backtracker {
        search,
        text,
        fuel,
        slots: vec![0; first_fork + steps.len()],
        first_fork,
        steps,
        pending: Vec::new(),
    };
    for start in from..=text.len() {
        if let Some(groups) = backtracker.longest_match(start)? {
            return Ok(Some(groups));
        }
    }
    Ok(None)
}

struct Backtracker<'a> {
    search: &'a Search<'a>,
    text: &'a [u8],
    fuel: &'a mut Fuel,
    steps: Vec<Step>,
    /// Offsets in the text: the start and the end of each group, and then for each step where it last forked.
    slots: Vec<usize>,
    first_fork: usize,
    pending: Vec<Pending>,
}

/// What to do when the present path has ended.
enum Pending {
    Try { step: usize, at: usize },
    Restore { slot: usize, value: usize },
}

impl Backtracker<'_> {
    /// Of several equally long matches, the first that is found.
    fn longest_match(&mut self, start: usize) -> Result<Option<Groups>, TooCostly> {
        let mut best: Option<Groups> = None;
        self.pending.push(Pending::Try { step: 0, at: start });
        while let Some(next) = self.pending.pop() {
            match next {
                Pending::Restore { slot, value } => self.slots[slot] = value,
                Pending::Try { step, at } => {
                    if let Some(end) = self.follow(step, at)?
                        && best.as_ref().is_none_or(|best| end > best[0].end)
                    {
                        let inner = (1..=self.search.groups).map(|group| self.span_of(group));
                        best = Some(std::iter::once(start..end).chain(inner).collect());
                    }
                }
            }
        }
        Ok(best)
    }

    /// Follows one path, and leaves the other way of each fork pending. Returns where it accepts, if it does.
    fn follow(&mut self, mut index: usize, mut at: usize) -> Result<Option<usize>, TooCostly> {
        while let Some(&step) = self.steps.get(index) {
            self.fuel.burn(1)?;
            if self.pending.len() > MAX_PENDING {
                return Err(TooCostly);
            }
            let mut next = index + 1;
            match step {
                Step::Byte(set) => match self.text.get(at) {
                    Some(&byte) if set.contains(byte) => at += 1,
                    _ => return Ok(None),
                },
                Step::Assert(assertion) if assertion.holds(self.text, at) => {}
                Step::Assert(_) => return Ok(None),
                Step::Fork(other) => {
                    self.pending.push(Pending::Try { step: other, at });
                    self.set_slot(self.first_fork + index, at);
                }
                // A round that consumed nothing leaves the loop.
                Step::Loop(fork) if self.slots[self.first_fork + fork] == at => {}
                Step::Loop(target) | Step::Jump(target) => next = target,
                Step::Open(group) => self.set_slot(2 * group, at),
                Step::Close(group) => self.set_slot(2 * group + 1, at),
                Step::BackReference(group) => {
                    let earlier = self.text.get(self.span_of(group)).unwrap_or_default();
                    self.fuel.burn(earlier.len() / BYTES_PER_STEP)?;
                    if !self.search.case.is_prefix(earlier, &self.text[at..]) {
                        return Ok(None);
                    }
                    at += earlier.len();
                }
            }
            index = next;
        }
        Ok(Some(at))
    }

    /// The old value comes back when this path has ended.
    fn set_slot(&mut self, slot: usize, at: usize) {
        let value = self.slots[slot];
        self.pending.push(Pending::Restore { slot, value });
        self.slots[slot] = at;
    }

    fn span_of(&self, group: usize) -> Range<usize> {
        self.slots[2 * group]..self.slots[2 * group + 1]
    }
}
