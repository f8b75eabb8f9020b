//! Shuffles of 256 bits. Most instructions work within each half, and only a few move anything across.

use super::search::{self, Repertoire};
use super::sequence::{Sequence, Step};
use super::table::{ANY, Bytes, ZERO};
use super::{WIDE_BYTES, blend, broadcast, emit_sequence};
use crate::legalize::Builder;
use crate::mir::{Operand, Reg, Ty};
use crate::targets::x86::emit::{self, BYTES, sse, supports};
use crate::targets::x86::lanes::join;

/// What each byte is to be: 0 to 31 from the first source, 32 to 63 from the second, [`ZERO`] or [`ANY`].
type Goal = [u8; 32];

/// A longer sequence within the halves is no better than the general ways.
const LONGEST_WITHIN_HALVES: u32 = 3;

pub(super) fn shuffle(b: &mut Builder, goal: &Goal, sources: [Reg; 2]) -> Reg {
    let has_avx2 = supports(b, "avx2");
    Shuffler { b, has_avx2 }.make(goal, sources)
}

struct Shuffler<'b, 'a> {
    b: &'b mut Builder<'a>,
    has_avx2: bool,
}

fn is_pick(byte: u8) -> bool {
    byte < 64
}

/// The goal in `N` lanes, if it moves or clears only whole ones.
fn in_lanes<const N: usize>(goal: &Goal) -> Option<[u8; N]> {
    let size = (32 / N) as u8;
    let mut lanes = [ANY; N];
    for (at, &byte) in (0..).zip(goal).filter(|it| *it.1 != ANY) {
        let lane = match byte {
            ZERO => ZERO,
            _ => Some(byte / size).filter(|_| byte % size == at % size)?,
        };
        if ![ANY, lane].contains(&std::mem::replace(&mut lanes[usize::from(at / size)], lane)) {
            return None;
        }
    }
    Some(lanes)
}

/// The goal, with `otherwise` for each byte of a source that is not wanted. `is_wanted` gets its place and its number.
fn part(goal: &Goal, otherwise: u8, is_wanted: impl Fn(u8, u8) -> bool) -> Goal {
    std::array::from_fn(|at| match goal[at] {
        byte if is_pick(byte) && !is_wanted(at as u8, byte) => otherwise,
        byte => byte,
    })
}

fn holds_for_picks(goal: &Goal, holds: impl Fn(u8, u8) -> bool) -> bool {
    (0..)
        .zip(goal)
        .all(|(at, &byte)| !is_pick(byte) || holds(at, byte))
}

fn stays_in_half(at: u8, byte: u8) -> bool {
    byte % 32 / 16 == at / 16
}

impl Shuffler<'_, '_> {
    fn make(&mut self, goal: &Goal, [x, y]: [Reg; 2]) -> Reg {
        if !goal.iter().any(|&byte| is_pick(byte)) {
            return self.constant(&[0; 32]);
        }
        if holds_for_picks(goal, |_, byte| byte >= 32) {
            return self.make(
                &goal.map(|it| if is_pick(it) { it - 32 } else { it }),
                [y, y],
            );
        }
        let has_one_source = holds_for_picks(goal, |_, byte| byte < 32);
        if !goal.contains(&ZERO) && holds_for_picks(goal, |at, byte| at == byte) {
            return emit::recast(self.b, x, WIDE_BYTES);
        }
        if goal[16..] == [ANY; 16] {
            return self.by_halves(goal, [x, y]);
        }
        let short = (self.broadcast(goal, x))
            .or_else(|| self.blend_words(goal, [x, y]))
            .or_else(|| self.move_halves(goal, [x, y]))
            .or_else(|| self.permute(goal, x))
            .or_else(|| self.alike_in_halves(goal, [x, y]))
            .or_else(|| (!has_one_source).then(|| self.alike_but_for_quads(goal, [x, y]))?);
        match short {
            Some(made) => made,
            None if !self.has_avx2 => self.by_halves(goal, [x, y]),
            None if has_one_source => self.permute_bytes(goal, x),
            None => self.by_sources(goal, [x, y]),
        }
    }

    fn constant(&mut self, bytes: &Goal) -> Reg {
        emit::constant(self.b, WIDE_BYTES, bytes)
    }

    fn emit(&mut self, name: &str, registers: &[Reg], immediate: Option<u8>) -> Reg {
        let mut args: Vec<Operand> = registers.iter().map(|&it| it.into()).collect();
        args.extend(immediate.map(|it| Operand::Imm(it.cast_signed().into())));
        sse(self.b, name, WIDE_BYTES, &args)
    }

    fn broadcast(&mut self, goal: &Goal, x: Reg) -> Option<Reg> {
        let name = broadcast(self.b, goal, &[8, 4, 2, 1])?;
        let low = emit::lower_half(self.b, x);
        Some(self.emit(&name, &[low], None))
    }

    /// Each word stays in its place. A zero can stand for the second source.
    fn blend_words(&mut self, goal: &Goal, [x, y]: [Reg; 2]) -> Option<Reg> {
        let words = in_lanes::<8>(goal)?;
        let has_zeros = words.contains(&ZERO);
        let mut from_second = 0;
        for (at, &word) in (0..).zip(&words) {
            if word == ZERO || word == at + 8 && !has_zeros {
                from_second |= 1 << at;
            } else if word != at && word != ANY {
                return None;
            }
        }
        let y = if has_zeros {
            self.constant(&[0; 32])
        } else {
            y
        };
        Some(self.emit("BLENDPSrri", &[x, y], Some(from_second)))
    }

    fn move_halves(&mut self, goal: &Goal, sources: [Reg; 2]) -> Option<Reg> {
        const CLEARS: u8 = 8;
        let [low, high] =
            in_lanes::<2>(goal)?.map(|half| if is_pick(half) { half } else { CLEARS });
        let second = sources[usize::from(!holds_for_picks(goal, |_, byte| byte < 32))];
        Some(self.emit(
            "VPERM2F128rri",
            &[sources[0], second],
            Some(low | high << 4),
        ))
    }

    /// Whole words of the first source, by one instruction that costs no more than those within the halves.
    fn permute(&mut self, goal: &Goal, x: Reg) -> Option<Reg> {
        if goal.contains(&ZERO) || !holds_for_picks(goal, |_, byte| byte < 32) {
            return None;
        }
        let words = in_lanes::<8>(goal)?;
        let is_within_halves = holds_for_picks(goal, stays_in_half);
        if is_within_halves && common_goal(goal).is_some() || !is_within_halves && !self.has_avx2 {
            return None;
        }
        if let Some(quads) = in_lanes::<4>(goal).filter(|_| self.has_avx2) {
            return Some(self.permute_quads(x, quads));
        }
        let control = std::array::from_fn(|at| if at % 4 == 0 { words[at / 4] % 8 } else { 0 });
        let control = self.constant(&control);
        Some(match is_within_halves {
            true => self.emit("VPERMILPSYrr", &[x, control], None),
            false => self.emit("VPERMDYrr", &[control, x], None),
        })
    }

    fn permute_quads(&mut self, x: Reg, quads: [u8; 4]) -> Reg {
        let order = quads
            .iter()
            .rev()
            .fold(0, |high, quad| high << 2 | (quad % 4));
        self.emit("VPERMQYri", &[x], Some(order))
    }

    /// Where both halves do the same, what does it for 128 bits serves.
    fn alike_in_halves(&mut self, goal: &Goal, sources: [Reg; 2]) -> Option<Reg> {
        let sequence = self.sequence_for_halves(goal)?;
        Some(emit_sequence(self.b, &sequence, sources))
    }

    /// They do so for an interleaving, and for its opposite, once the middle quads of the sources or the result change places.
    fn alike_but_for_quads(&mut self, goal: &Goal, sources: [Reg; 2]) -> Option<Reg> {
        const ORDER: [u8; 4] = [0, 2, 1, 3];
        if !self.has_avx2 {
            return None;
        }
        let exchanged =
            |byte: u8| byte / 32 * 32 + 8 * ORDER[usize::from(byte % 32 / 8)] + byte % 8;
        let before = std::array::from_fn(|at| goal[usize::from(exchanged(at as u8))]);
        if let Some(made) = self.alike_in_halves(&before, sources) {
            return Some(self.permute_quads(made, ORDER));
        }
        let after = goal.map(|it| if is_pick(it) { exchanged(it) } else { it });
        let sequence = self.sequence_for_halves(&after).filter(|it| it.cost == 1)?;
        let sources = sources.map(|it| self.permute_quads(it, ORDER));
        Some(emit_sequence(self.b, &sequence, sources))
    }

    fn sequence_for_halves(&self, goal: &Goal) -> Option<Sequence> {
        let common =
            common_goal(goal).filter(|_| self.has_avx2 || in_lanes::<8>(goal).is_some())?;
        let repertoire = Repertoire {
            has_ssse3: true,
            has_sse4_1: true,
            is_wide: true,
        };
        let sequence = search::shortest(repertoire, &common);
        (sequence.cost <= LONGEST_WITHIN_HALVES && self.has_wide_form(&sequence))
            .then_some(sequence)
    }

    fn has_wide_form(&self, sequence: &Sequence) -> bool {
        match &*sequence.last {
            Step::Source(_) | Step::Zero => true,
            Step::Listed(instruction, _, operands) => {
                let exists = instruction.for_floats.is_some()
                    || self.has_avx2 && instruction.has_wide_form();
                exists && operands.iter().all(|it| self.has_wide_form(it))
            }
            Step::Permute(from, _) | Step::Keep(from, _) => {
                self.has_avx2 && self.has_wide_form(from)
            }
            Step::Merge(first, second) | Step::Blend(first, second, _) => {
                self.has_avx2 && self.has_wide_form(first) && self.has_wide_form(second)
            }
        }
    }

    /// Any bytes of one source. `VPERMQ` brings each half the two quads that it needs, if two are enough.
    fn permute_bytes(&mut self, goal: &Goal, x: Reg) -> Reg {
        if holds_for_picks(goal, stays_in_half) {
            let control = self.constant(&goal.map(|it| if is_pick(it) { it % 16 } else { ZERO }));
            return self.emit("PSHUFBrr", &[x, control], None);
        }
        let mut quads = [ANY; 4];
        let mut moved = *goal;
        for (at, byte) in moved.iter_mut().enumerate().filter(|it| is_pick(*it.1)) {
            let places = at / 16 * 2..at / 16 * 2 + 2;
            let Some(place) = places
                .into_iter()
                .find(|&it| [ANY, *byte / 8].contains(&quads[it]))
            else {
                return self.by_both_orders(goal, x);
            };
            quads[place] = *byte / 8;
            *byte = 8 * place as u8 + *byte % 8;
        }
        let near = self.permute_quads(x, quads);
        self.make(&moved, [near; 2])
    }

    /// With the halves exchanged as a second source, every byte is at hand in its half.
    fn by_both_orders(&mut self, goal: &Goal, x: Reg) -> Reg {
        let exchanged = self.permute_quads(x, [2, 3, 0, 1]);
        let near = std::array::from_fn(|at| match goal[at] {
            byte if is_pick(byte) && !stays_in_half(at as u8, byte) => 32 + (byte ^ 16),
            byte => byte,
        });
        self.make(&near, [x, exchanged])
    }

    /// Each source's bytes go to their places, and the two results are blended.
    fn by_sources(&mut self, goal: &Goal, sources: [Reg; 2]) -> Reg {
        let in_place: Goal = std::array::from_fn(|at| match goal[at] {
            ZERO => at as u8,
            byte if is_pick(byte) => byte / 32 * 32 + at as u8,
            _ => ANY,
        });
        let is_in_words = in_lanes::<8>(&in_place).is_some();
        let stay = holds_for_picks(goal, |at, byte| at == byte % 32) && !goal.contains(&ZERO);
        // Otherwise each part needs `VPSHUFB`, which clears bytes for free.
        let is_blended = is_in_words || stay;
        let gap = if is_blended { ANY } else { ZERO };
        let first = self.make(&part(goal, gap, |_, byte| byte < 32), sources);
        let second = part(
            &goal.map(|it| if it == ZERO { gap } else { it }),
            gap,
            |_, byte| byte >= 32,
        );
        let both = [first, self.make(&second, sources)];
        if !is_blended {
            return self.emit("PORrr", &both, None);
        }
        self.blend_words(&in_place, both).unwrap_or_else(|| {
            let mask = self.constant(&in_place.map(|it| if it >= 32 { 0xff } else { 0 }));
            blend(self.b, both, mask)
        })
    }

    /// Each half is a shuffle of 128 bits, from the halves of the sources.
    fn by_halves(&mut self, goal: &Goal, sources: [Reg; 2]) -> Reg {
        let b = &mut *self.b;
        let mut byte = |&byte: &u8| match byte {
            ZERO => b.constant(Ty::S8, 0),
            ANY => b.undefined(Ty::S8),
            _ => b.lane(sources[usize::from(byte / 32)], (byte % 32).into()),
        };
        let bytes: Vec<Reg> = goal.iter().map(&mut byte).collect();
        let [low, high] = [&bytes[..16], &bytes[16..]].map(|half| b.join(BYTES, half));
        join(b, low, high, WIDE_BYTES)
    }
}

/// The one goal of 128 bits that both halves have, if nothing leaves its half.
fn common_goal(goal: &Goal) -> Option<Bytes> {
    let mut common = [ANY; 16];
    for (at, &byte) in (0..).zip(goal).filter(|it| *it.1 != ANY) {
        let own = match byte {
            ZERO => ZERO,
            _ => Some(byte / 32 * 16 + byte % 16).filter(|_| stays_in_half(at, byte))?,
        };
        if ![ANY, own].contains(&std::mem::replace(&mut common[usize::from(at % 16)], own)) {
            return None;
        }
    }
    Some(common)
}
