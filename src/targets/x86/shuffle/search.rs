//! The search for a short sequence of instructions that puts given bytes in given places.
//!
//! Sequences of one and two instructions are tried in full. Longer ones come from splitting the goal, in each of a few
//! ways, into goals that need only one source.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::OnceLock;

use hashbrown::HashMap;

use super::screen::{InstructionSet, Offer, PICKS, Reach, Screen};
use super::sequence::{Sequence, Step, cheapest, is_in_words, meets, members, picked};
use super::table::{ANY, Bytes, INSTRUCTIONS, Instruction, ZERO};
use super::words;

/// An instruction with the picks for each of its immediates, and the bytes of the result that each field governs.
struct Forms {
    instruction: &'static Instruction,
    picks: Vec<Bytes>,
    governed: Vec<u16>,
    /// The bytes that no field governs.
    fixed: u16,
    /// The immediates with which it parts the two bytes of a word, or moves one to the other half of a word.
    splitting_words: Vec<usize>,
}

/// A goal and two operands, in the form in which many instructions are tried on them.
struct Task<'a> {
    goal: &'a Bytes,
    /// The bytes that the goal cares about.
    wanted: u16,
    /// What each pick gives: the bytes of both operands, and then a zero.
    pool: [u8; PICKS],
}

impl<'a> Task<'a> {
    fn new(goal: &'a Bytes, first: &Bytes, second: &Bytes) -> Task<'a> {
        let mut pool = [ZERO; PICKS];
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
            splitting_words: Vec::from_iter(
                (0..picks.len()).filter(|&it| !is_in_words(&picks[it])),
            ),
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

/// A program has few different shuffles, and a search may take milliseconds. So each thread keeps its searches.
pub fn shortest(repertoire: Repertoire, goal: &Bytes) -> Sequence {
    thread_local! {
        static SEARCHES: RefCell<HashMap<Repertoire, Search>> = RefCell::default();
    }
    SEARCHES.with_borrow_mut(|searches| {
        let search = searches.entry(repertoire);
        let search = search.or_insert_with(|| Search::new(repertoire));
        let best = search.remembered(goal, true);
        debug_assert!(meets(&best.bytes, goal));
        best
    })
}

struct Search {
    forms: Vec<&'static Forms>,
    reach: Reach,
    sources: [Sequence; 2],
    has_pshufb: bool,
    has_pblendvb: bool,
    /// By the bytes of the two operands.
    first_steps: RefCell<HashMap<[Bytes; 2], Rc<[Sequence]>>>,
    /// By the goal, and whether it may be split.
    found: RefCell<HashMap<(Bytes, bool), Sequence>>,
}

const _: () = assert!(INSTRUCTIONS.len() <= InstructionSet::BITS as usize);

/// A goal, in the form in which many operands are tried for it.
struct Aim<'a> {
    goal: &'a Bytes,
    needed: u32,
    screen: Screen<'a>,
}

/// A sequence, with what it has for one goal.
type Offered<'a> = (&'a Sequence, Offer);

impl Aim<'_> {
    fn offered<'s>(&self, sequence: &'s Sequence) -> Offered<'s> {
        (sequence, self.screen.offer(&sequence.bytes))
    }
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
        let forms: Vec<&Forms> = all_forms().iter().filter(is_there).collect();
        Search {
            reach: Reach::of(forms.iter().map(|it| &it.picks[..])),
            forms,
            sources: [0, 1].map(Sequence::source),
            has_pshufb: repertoire.has_ssse3,
            has_pblendvb: repertoire.has_sse4_1,
            first_steps: RefCell::default(),
            found: RefCell::default(),
        }
    }

    fn remembered(&self, goal: &Bytes, may_split: bool) -> Sequence {
        const MOST_REMEMBERED: usize = 1 << 12;
        if let Some(known) = self.found.borrow().get(&(*goal, may_split)) {
            return known.clone();
        }
        let best = self.within(goal, may_split);
        let mut found = self.found.borrow_mut();
        if found.len() == MOST_REMEMBERED {
            found.clear();
        }
        found.insert((*goal, may_split), best.clone());
        best
    }

    fn aim<'a>(&'a self, goal: &'a Bytes) -> Aim<'a> {
        Aim {
            goal,
            needed: members(goal),
            screen: Screen::new(&self.reach, goal),
        }
    }

    fn within(&self, goal: &Bytes, may_split: bool) -> Sequence {
        let aim = &self.aim(goal);
        let needed = aim.needed;
        let is_used = |source: &&Sequence| source.members & needed != 0;
        let used: Vec<&Sequence> = self.sources.iter().filter(is_used).collect();
        let (Some(&first), Some(&second)) = (used.first(), used.last()) else {
            return if goal.contains(&ZERO) {
                Sequence::zero()
            } else {
                self.sources[0].clone()
            };
        };
        let sources = [first, second].map(|it| aim.offered(it));
        if let Some(short) = self.in_either_order(aim, &sources[0], &sources[1]) {
            return short;
        }
        if let Some(swapped) = self.by_swapping_bytes(goal) {
            return swapped;
        }
        let zero = Sequence::zero();
        let partner = if used.len() == 1 && goal.contains(&ZERO) {
            &zero
        } else {
            second
        };
        // With one of the operands, a start must still have all that is needed.
        let is_useful = |start: &&Sequence| {
            let lacking = needed & !start.members;
            lacking != needed && [first, partner].iter().any(|it| lacking & !it.members == 0)
        };
        let first_steps = self.first_steps(first, partner);
        let starts = first_steps.iter().filter(is_useful);
        let finish = |start: &Sequence| {
            let start = &aim.offered(start);
            let mut others = sources[..used.len()].iter();
            (self.one_step(aim, start, start))
                .or_else(|| others.find_map(|other| self.in_either_order(aim, start, other)))
        };
        let mut best = self.in_either_order(aim, &sources[0], &aim.offered(partner));
        // Nearly all starts move whole words.
        let tries_words = self.may_follow_words(goal);
        for start in (starts.clone()).filter(|start| tries_words || !start.is_in_words) {
            if best.as_ref().is_some_and(|best| best.cost <= 2) {
                break;
            }
            if let Some(finished) = finish(start) {
                best = cheapest(best.into_iter().chain([finished]));
            }
        }
        if let Some(best) = best.as_ref().filter(|best| best.cost <= 2) {
            return best.clone();
        }
        let complete = starts.filter(|start| start.members & needed == needed && !self.has_pshufb);
        let simple = complete.filter(|start| !matches!(&*start.last, Step::Listed(it, n, _) if it.operands == 1 || it.fields.0 == 4 && n & 3 >= n >> 2 & 3));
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

    /// Where each word of the goal is a word of a source with its two bytes exchanged, as in a byte swap. Without `PSHUFB`,
    /// no other way to exchange them is shorter than two shifts.
    fn by_swapping_bytes(&self, goal: &Bytes) -> Option<Sequence> {
        let unswapped: Bytes = std::array::from_fn(|at| goal[at ^ 1]);
        let is_whole = goal.iter().all(|&byte| byte < 32);
        let applies = !self.has_pshufb && is_whole && is_in_words(&unswapped);
        let words = applies.then(|| self.remembered(&unswapped, true))?;
        let [down, up] = [0, 1].map(|to| moved_within_words(&words, to));
        let mut both = down.merged(up);
        both.cost -= words.cost;
        Some(both)
    }

    /// False if no instruction makes `goal` of operands that are [in words](is_in_words).
    fn may_follow_words(&self, goal: &Bytes) -> bool {
        let loose = goal.map(|byte| if byte == ZERO { ANY } else { byte });
        let has_such_operands = |forms: &&Forms| {
            let immediates = forms.splitting_words.iter();
            let mut goals = immediates.filter_map(|&it| forms.operand_goals(it, &loose));
            goals.any(|both| both.iter().all(is_in_words))
        };
        self.has_pshufb || is_in_words(goal) || self.forms.iter().any(has_such_operands)
    }

    fn in_either_order(&self, aim: &Aim, x: &Offered, y: &Offered) -> Option<Sequence> {
        (self.one_step(aim, x, y)).or_else(|| self.one_step(aim, y, x))
    }

    /// The first operand itself, or one instruction on both.
    fn one_step(&self, aim: &Aim, x: &Offered, y: &Offered) -> Option<Sequence> {
        let (goal, first, second) = (aim.goal, x.0, y.0);
        if aim.needed & !first.members & !second.members != 0 {
            return None;
        }
        let has_all = aim.needed & !first.members == 0;
        if has_all && meets(&first.bytes, goal) {
            return Some(first.clone());
        }
        let is_in_place = |at: usize| [ANY, first.bytes[at], second.bytes[at]].contains(&goal[at]);
        let is_kept_or_zero = |at: usize| [ANY, ZERO, first.bytes[at]].contains(&goal[at]);
        self.listed_step(x.1.with(&y.1), goal, first, second)
            .or_else(|| {
                (has_all && (0..16).all(is_kept_or_zero)).then(|| first.clone().cleared(goal))
            })
            .or_else(|| (has_all && self.has_pshufb).then(|| first.permuted(goal))?)
            .or_else(|| {
                (self.has_pblendvb && (0..16).all(is_in_place))
                    .then(|| first.clone().blended(second.clone(), goal))
            })
    }

    /// The first of the `open` instructions that meets the goal.
    fn listed_step(
        &self,
        mut open: InstructionSet,
        goal: &Bytes,
        first: &Sequence,
        second: &Sequence,
    ) -> Option<Sequence> {
        if open == 0 {
            return None;
        }
        let task = Task::new(goal, &first.bytes, &second.bytes);
        while let Some(forms) = self.forms.get(open.trailing_zeros() as usize) {
            open &= open - 1;
            if let Some(immediate) = forms.fit(&task).filter(|_| forms.can_take(first, second)) {
                let instruction = forms.instruction;
                return Some(Sequence::listed(instruction, immediate, first, second));
            }
        }
        None
    }

    /// Each distinct result of one instruction.
    fn first_steps(&self, first: &Sequence, second: &Sequence) -> Rc<[Sequence]> {
        let pairs = [
            (first, second),
            (second, first),
            (first, first),
            (second, second),
        ];
        let pairs = &pairs[..if first.bytes == second.bytes { 1 } else { 4 }];
        let find = || {
            let mut steps = Vec::new();
            let mut seen = hashbrown::HashSet::new();
            for &(x, y) in pairs {
                for forms in self.forms.iter().filter(|forms| forms.can_take(x, y)) {
                    for (immediate, picks) in forms.picks.iter().enumerate() {
                        if seen.insert(picked(picks, &x.bytes, &y.bytes)) {
                            steps.push(Sequence::listed(forms.instruction, immediate as u8, x, y));
                        }
                    }
                }
            }
            steps.into()
        };
        let mut known = self.first_steps.borrow_mut();
        Rc::clone((known.entry([first.bytes, second.bytes])).or_insert_with(find))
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
                let first = self.remembered(&first, false);
                if found.iter().any(|known| known.cost <= first.cost + 1) {
                    continue;
                }
                let other = second;
                let second = if meets(&first.bytes, &other) {
                    first.clone()
                } else {
                    self.remembered(&other, false)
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
            let aim = self.aim(&whole);
            let offered = aim.offered(source);
            if let Some(short) = cheapest(
                self.one_step(&aim, &offered, &offered)
                    .into_iter()
                    .chain(words::arrange(&whole, source)),
            ) {
                parts.push(short);
                continue;
            }
            for (from, to) in [(0, 0), (1, 1), (0, 1), (1, 0)] {
                let piece = part(&|at| is_own(index, at) && (goal[at] % 2, at % 2) == (from, to));
                let moved = match usize::from(from) == to {
                    true => source.clone(),
                    false => moved_within_words(source, to),
                };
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

/// Shifts one byte of each word to the place `to`, which is 0 or 1, and clears the other.
fn moved_within_words(from: &Sequence, to: usize) -> Sequence {
    let name = ["PSRLWri", "PSLLWri"][to];
    let shift = INSTRUCTIONS.iter().find(|it| it.name == name);
    Sequence::listed(shift.expect("the table has both shifts"), 1, from, from)
}
