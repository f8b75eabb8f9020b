//! The search for a short sequence of instructions that puts given bytes in given places.
//!
//! Sequences of one and two instructions are tried in full. Longer ones come from splitting the goal, in each of a few
//! ways, into goals that need only one source.

use std::cell::RefCell;
use std::sync::OnceLock;

use hashbrown::HashMap;

use super::sequence::{Sequence, cheapest, meets, members, picked};
use super::table::{ANY, Bytes, INSTRUCTIONS, Instruction, ZERO};
use super::words;

/// An instruction with the picks for each of its immediates, and the bytes of the result that each field governs.
struct Forms {
    instruction: &'static Instruction,
    picks: Vec<Bytes>,
    governed: Vec<u16>,
    /// The bytes that no field governs.
    fixed: u16,
}

/// A goal and two operands, in the form in which many instructions are tried on them.
struct Task<'a> {
    goal: &'a Bytes,
    /// The bytes that the goal cares about.
    wanted: u16,
    /// What each pick gives: the bytes of both operands, and then a zero.
    pool: [u8; 33],
}

impl<'a> Task<'a> {
    fn new(goal: &'a Bytes, first: &Bytes, second: &Bytes) -> Task<'a> {
        let mut pool = [ZERO; 33];
        pool[..16].copy_from_slice(first);
        pool[16..32].copy_from_slice(second);
        let wanted = (0..16).map(|at| u16::from(goal[at] != ANY) << at).sum();
        Task { goal, wanted, pool }
    }

    /// Whether `picks` give the goal in the bytes that are set in `places`.
    #[inline]
    fn is_met(&self, picks: &Bytes, places: u16) -> bool {
        let mut left = places & self.wanted;
        while left != 0 {
            let at = left.trailing_zeros() as usize;
            if self.goal[at] != self.pool[usize::from(picks[at].min(32))] {
                return false;
            }
            left &= left - 1;
        }
        true
    }
}

fn all_forms() -> &'static [Forms] {
    static FORMS: OnceLock<Vec<Forms>> = OnceLock::new();
    let forms = |instruction: &'static Instruction| {
        let picks: Vec<Bytes> = instruction
            .immediates()
            .map(|it| instruction.picks(it))
            .collect();
        let (count, bits) = instruction.fields;
        let varies = |field: u8, at: usize| {
            (0..1usize << bits).any(|value| picks[value << (field * bits)][at] != picks[0][at])
        };
        let governed: Vec<u16> = (0..count)
            .map(|field| {
                (0..16)
                    .filter(|&at| varies(field, at))
                    .map(|at| 1 << at)
                    .sum()
            })
            .collect();
        Forms {
            instruction,
            picks,
            fixed: !governed.iter().fold(0, |all, places| all | places),
            governed,
        }
    };
    FORMS.get_or_init(|| INSTRUCTIONS.iter().map(forms).collect())
}

impl Forms {
    fn can_take(&self, first: &Sequence, second: &Sequence) -> bool {
        !self.instruction.saturates
            || [first, second]
                .iter()
                .all(|it| it.bytes.iter().skip(1).step_by(2).all(|&byte| byte == ZERO))
    }

    /// The immediate with which it meets the goal, found field by field.
    fn fit(&self, task: &Task) -> Option<u8> {
        // Most instructions fail at once, in a byte that no field governs.
        if !task.is_met(&self.picks[0], self.fixed) {
            return None;
        }
        let bits = self.instruction.fields.1;
        let field = |(field, &places): (u8, &u16)| {
            (0..1 << bits)
                .map(|value| value << (field * bits))
                .find(|&it: &usize| task.is_met(&self.picks[it], places))
        };
        let immediate: usize = (0..)
            .zip(&self.governed)
            .map(field)
            .sum::<Option<usize>>()?;
        task.is_met(&self.picks[immediate], u16::MAX)
            .then_some(immediate as u8)
    }

    /// What each operand must hold for the result to be `goal`.
    fn operand_goals(&self, immediate: usize, goal: &Bytes) -> Option<[Bytes; 2]> {
        let mut goals = [[ANY; 16]; 2];
        for (&pick, &wanted) in self.picks[immediate]
            .iter()
            .zip(goal)
            .filter(|pair| *pair.1 != ANY)
        {
            let operand = goals.get_mut(usize::from(pick / 16))?;
            let at = usize::from(pick % 16);
            if ![ANY, wanted].contains(&std::mem::replace(&mut operand[at], wanted)) {
                return None;
            }
            if self.instruction.saturates {
                operand[at + 1] = ZERO;
            }
        }
        Some(goals)
    }
}

/// The instructions that a sequence may use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Repertoire {
    pub has_ssse3: bool,
    pub has_sse4_1: bool,
    /// Those with no form for 256 bits are avoided.
    pub is_wide: bool,
}

/// A program has few different shuffles, and a search takes milliseconds. So each thread remembers its results.
pub fn shortest(repertoire: Repertoire, goal: &Bytes) -> Sequence {
    const MOST_REMEMBERED: usize = 1 << 12;
    thread_local! {
        static FOUND: RefCell<HashMap<(Repertoire, Bytes), Sequence>> = RefCell::default();
    }
    FOUND.with_borrow_mut(|found| {
        if found.len() == MOST_REMEMBERED {
            found.clear();
        }
        let search = || Search::new(repertoire).within(goal, true);
        let best = found.entry((repertoire, *goal)).or_insert_with(search);
        debug_assert!(meets(&best.bytes, goal));
        best.clone()
    })
}

struct Search {
    forms: Vec<&'static Forms>,
    sources: [Sequence; 2],
    has_pshufb: bool,
    has_pblendvb: bool,
}

impl Search {
    fn new(repertoire: Repertoire) -> Search {
        let is_there = |forms: &&Forms| {
            let has_feature = match forms.instruction.feature {
                "ssse3" => repertoire.has_ssse3,
                "sse4_1" => repertoire.has_sse4_1,
                _ => true,
            };
            has_feature && (!repertoire.is_wide || forms.instruction.has_wide_form())
        };
        Search {
            forms: all_forms().iter().filter(is_there).collect(),
            sources: [0, 1].map(Sequence::source),
            has_pshufb: repertoire.has_ssse3,
            has_pblendvb: repertoire.has_sse4_1,
        }
    }

    fn within(&self, goal: &Bytes, may_split: bool) -> Sequence {
        let needed = members(goal);
        let used: Vec<&Sequence> = self
            .sources
            .iter()
            .filter(|source| members(&source.bytes) & needed != 0)
            .collect();
        let (Some(&first), Some(&second)) = (used.first(), used.last()) else {
            return if goal.contains(&ZERO) {
                Sequence::zero()
            } else {
                self.sources[0].clone()
            };
        };
        if let Some(short) = self
            .one_step(goal, first, second)
            .or_else(|| self.one_step(goal, second, first))
        {
            return short;
        }
        let zero = Sequence::zero();
        let partner = if used.len() == 1 && goal.contains(&ZERO) {
            &zero
        } else {
            second
        };
        let starts = self.first_steps(needed, first, partner);
        let finish = |start: &Sequence| {
            [start, first, second].iter().find_map(|other| {
                self.one_step(goal, start, other)
                    .or_else(|| self.one_step(goal, other, start))
            })
        };
        let mut best = [first, partner]
            .iter()
            .find_map(|it| self.one_step(goal, it, if it.cost == 0 { partner } else { first }));
        for start in &starts {
            if best.as_ref().is_some_and(|best| best.cost <= 2) {
                break;
            }
            best = cheapest(best.into_iter().chain(finish(start)));
        }
        if let Some(best) = best.as_ref().filter(|best| best.cost <= 2) {
            return best.clone();
        }
        let complete = starts
            .iter()
            .filter(|start| members(&start.bytes) & needed == needed && !self.has_pshufb);
        let simple = complete.filter(|start| !matches!(&*start.last, super::sequence::Step::Listed(it, n, _) if it.operands == 1 || it.fields.0 == 4 && n & 3 >= n >> 2 & 3));
        let arranged = simple
            .chain(used.iter().copied().filter(|_| used.len() == 1))
            .filter_map(|start| words::arrange(goal, start));
        let splits = if may_split {
            self.splits(goal, used.len() == 2)
        } else {
            Vec::new()
        };
        cheapest(best.into_iter().chain(arranged).chain(splits))
            .unwrap_or_else(|| self.by_parts(goal))
    }

    /// `first` itself, or one instruction on it and `second`.
    fn one_step(&self, goal: &Bytes, first: &Sequence, second: &Sequence) -> Option<Sequence> {
        if meets(&first.bytes, goal) {
            return Some(first.clone());
        }
        if members(goal) & !members(&first.bytes) & !members(&second.bytes) != 0 {
            return None;
        }
        let task = Task::new(goal, &first.bytes, &second.bytes);
        let listed = |forms: &&&Forms| {
            Some(Sequence::listed(
                forms.instruction,
                forms.fit(&task)?,
                first,
                second,
            ))
        };
        let is_in_place = |at: usize| [ANY, first.bytes[at], second.bytes[at]].contains(&goal[at]);
        let is_kept_or_zero = |at: usize| [ANY, ZERO, first.bytes[at]].contains(&goal[at]);
        self.forms
            .iter()
            .filter(|forms| forms.can_take(first, second))
            .find_map(|forms| listed(&forms))
            .or_else(|| {
                (0..16)
                    .all(is_kept_or_zero)
                    .then(|| first.clone().cleared(goal))
            })
            .or_else(|| self.has_pshufb.then(|| first.permuted(goal))?)
            .or_else(|| {
                (self.has_pblendvb && (0..16).all(is_in_place))
                    .then(|| first.clone().blended(second.clone(), goal))
            })
    }

    /// Each distinct result of one instruction that, with one of the operands, still has all that is `needed`.
    fn first_steps(&self, needed: u32, first: &Sequence, second: &Sequence) -> Vec<Sequence> {
        let mut steps = Vec::new();
        let mut seen = hashbrown::HashSet::new();
        for (x, y) in [
            (first, second),
            (second, first),
            (first, first),
            (second, second),
        ] {
            for forms in self.forms.iter().filter(|forms| forms.can_take(x, y)) {
                for (immediate, picks) in forms.picks.iter().enumerate() {
                    let bytes = picked(picks, &x.bytes, &y.bytes);
                    let lacking = needed & !members(&bytes);
                    let is_useful = lacking != needed
                        && [first, second]
                            .iter()
                            .any(|other| lacking & !members(&other.bytes) == 0);
                    if is_useful && seen.insert(bytes) {
                        steps.push(Sequence::listed(forms.instruction, immediate as u8, x, y));
                    }
                }
            }
        }
        steps
    }

    /// The goal as one instruction on two others that are simpler, and as a merge of its parts.
    fn splits(&self, goal: &Bytes, has_two_sources: bool) -> Vec<Sequence> {
        let is_one_source = |goal: &Bytes| members(goal) & 0xffff == 0 || members(goal) >> 16 == 0;
        let mut found = vec![self.by_parts(goal)];
        for forms in self
            .forms
            .iter()
            .filter(|forms| forms.instruction.operands == 2 && forms.instruction.fields.1 < 2)
        {
            let mut goals = (0..forms.picks.len())
                .filter_map(|immediate| Some((immediate, forms.operand_goals(immediate, goal)?)));
            let is_simpler = |goals: &[Bytes; 2]| {
                forms.instruction.saturates && !self.has_pshufb || goals.iter().all(is_one_source)
            };
            if let Some((immediate, [first, second])) = goals
                .find(|(_, goals)| is_simpler(goals) && (has_two_sources || forms.picks.len() == 1))
            {
                let first = self.within(&first, false);
                let other = second;
                let second = if meets(&first.bytes, &other) {
                    first.clone()
                } else {
                    self.within(&other, false)
                };
                // A byte that the goal leaves open may saturate.
                found.push(Sequence::listed(
                    forms.instruction,
                    immediate as u8,
                    &first,
                    &second,
                ));
            }
        }
        found
    }

    /// Always succeeds: each source's bytes go to their places with zeros between them, and the parts are merged. Without
    /// `PSHUFB` a part is moved in 16-bit lanes, so its bytes must agree in which half of a lane they come from and go to.
    fn by_parts(&self, goal: &Bytes) -> Sequence {
        let is_own =
            |source: usize, at: usize| goal[at] < 32 && usize::from(goal[at] / 16) == source;
        let part = |is_member: &dyn Fn(usize) -> bool| -> Bytes {
            std::array::from_fn(|at| {
                if is_member(at) || goal[at] == ANY {
                    goal[at]
                } else {
                    ZERO
                }
            })
        };
        let mut parts = Vec::new();
        for (index, source) in self
            .sources
            .iter()
            .enumerate()
            .filter(|&(index, _)| (0..16).any(|at| is_own(index, at)))
        {
            let whole = part(&|at| is_own(index, at));
            if let Some(short) = cheapest(
                self.one_step(&whole, source, source)
                    .into_iter()
                    .chain(words::arrange(&whole, source)),
            ) {
                parts.push(short);
                continue;
            }
            for (from, to) in [(0, 0), (1, 1), (0, 1), (1, 0)] {
                let piece = part(&|at| is_own(index, at) && (goal[at] % 2, at % 2) == (from, to));
                let shift = INSTRUCTIONS
                    .iter()
                    .find(|it| it.name == ["PSRLWri", "PSLLWri"][to])
                    .filter(|_| usize::from(from) != to);
                let moved = shift.map_or_else(
                    || source.clone(),
                    |shift| Sequence::listed(shift, 1, source, source),
                );
                parts.extend(
                    (members(&piece) != 0)
                        .then(|| words::arrange(&piece, &moved))
                        .flatten(),
                );
            }
        }
        parts
            .into_iter()
            .reduce(Sequence::merged)
            .unwrap_or_else(Sequence::zero)
    }
}
