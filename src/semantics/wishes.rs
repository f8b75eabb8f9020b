//! Chooses inputs that suit how a function uses them: aligned addresses, edge floats, amounts in range.
//!
//! A hint names a value somewhere in the function. It is followed back, through operations that only move bits or add a
//! constant, to the inputs and loads that the value is made of.

use fastrand::Rng;
use hashbrown::{HashMap, HashSet};

use super::float::Format;
use super::program::{Action, Hint, Program};
use super::term::{Id, Op, Term, Words, copy_bits, low_mask, word_count};

/// How far a hint is followed.
const DEPTH: u32 = 24;

/// Bits `from..from + len` of a wished value go to bit `to` of a leaf.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Field {
    leaf: Id,
    to: u32,
    from: u32,
    len: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Wish {
    hint: Hint,
    width: u32,
    fields: Vec<Field>,
}

pub(super) struct Wishes {
    /// Later ones overrule earlier ones.
    wishes: Vec<Wish>,
    leaves: Vec<(Id, u32)>,
    constants: Vec<u64>,
}

impl Wishes {
    /// `leaves` are all inputs and slots.
    pub fn new(program: &Program, leaves: Vec<(Id, u32)>) -> Wishes {
        let mut tracer = Tracer::default();
        for action in program.blocks.iter().flat_map(|block| &block.1) {
            if let Action::Jump { moves, .. } = action {
                moves.iter().for_each(|(into, value)| {
                    tracer
                        .phi_inputs
                        .entry(into.bits.id)
                        .or_default()
                        .push(value.bits)
                });
            }
        }
        program
            .hints
            .iter()
            .for_each(|&(term, hint)| tracer.hint(term, hint, DEPTH));
        tracer.wishes.sort_by_key(|wish| rank(wish.hint));
        Wishes {
            wishes: tracer.wishes,
            leaves,
            constants: program.constants.clone(),
        }
    }

    /// A value for each leaf.
    pub fn draw(&self, random: &mut Rng) -> HashMap<Id, Words> {
        let edges = [0, 30, 60, 90][random.usize(..4)];
        let mut drawer = Drawer {
            random,
            edges,
            constants: &self.constants,
            earlier: HashMap::new(),
        };
        let mut values: HashMap<Id, Words> = self
            .leaves
            .iter()
            .map(|&(id, width)| (id, drawer.integer(width)))
            .collect();
        for wish in &self.wishes {
            let Some(value) = drawer.draw(wish.hint, wish.width) else {
                continue;
            };
            for field in &wish.fields {
                values
                    .entry(field.leaf)
                    .and_modify(|leaf| copy_bits(leaf, field.to, &value, field.from, field.len));
            }
        }
        values
    }
}

fn rank(hint: Hint) -> (u8, u64) {
    match hint {
        Hint::Integer => (0, 0),
        Hint::Float(_) => (1, 0),
        Hint::Exponent => (2, 0),
        Hint::Below(bound) => (3, !bound),
        Hint::Divisor => (4, 0),
        Hint::AtMost(_) | Hint::SignExtended(_) => (5, 0),
        Hint::Offset { align } => (6, align),
        Hint::Address { align, .. } => (7, align),
    }
}

#[derive(Default)]
struct Tracer<'g> {
    phi_inputs: HashMap<Id, Vec<Term<'g>>>,
    seen: HashSet<(Id, Hint)>,
    wishes: Vec<Wish>,
}

impl<'g> Tracer<'g> {
    fn hint(&mut self, term: Term<'g>, hint: Hint, depth: u32) {
        if depth == 0 || term.op.is_constant() || !self.seen.insert((term.id, hint)) {
            return;
        }
        let mut each = |terms: &[Term<'g>], hint| {
            terms
                .iter()
                .for_each(|&term| self.hint(term, hint, depth - 1))
        };
        match (term.op, hint) {
            (Op::Ite, _) => each(&[term.arg(1), term.arg(2)], hint),
            (Op::Add, Hint::Address { align, residue }) => match term.base_and_offset() {
                (base, offset) if base.id != term.id => each(
                    &[base],
                    Hint::Address {
                        align,
                        residue: residue.wrapping_sub(offset) % align,
                    },
                ),
                _ => {
                    let mut sides = [term.arg(0), term.arg(1)];
                    sides.sort_by_key(|&side| !looks_like_pointer(side));
                    each(&sides[..1], hint);
                    each(&sides[1..], Hint::Offset { align });
                }
            },
            (Op::Add | Op::Sub | Op::Mul | Op::Or, Hint::Offset { .. }) => {
                each(&[term.arg(0), term.arg(1)], hint)
            }
            (Op::Slot(_), _) if self.phi_inputs.contains_key(&term.id) => {
                self.phi_inputs[&term.id]
                    .clone()
                    .into_iter()
                    .for_each(|input| self.hint(input, hint, depth - 1));
            }
            _ => {
                let mut fields = Vec::new();
                find_fields(
                    term,
                    Field {
                        leaf: term.id,
                        to: 0,
                        from: 0,
                        len: term.width,
                    },
                    DEPTH,
                    &mut fields,
                );
                if !fields.is_empty() {
                    self.wishes.push(Wish {
                        hint,
                        width: term.width,
                        fields,
                    });
                }
            }
        }
    }
}

/// An index is extended or scaled on its way into an address, and a pointer is not.
fn looks_like_pointer(term: Term) -> bool {
    match term.op {
        Op::Input(_) | Op::Slot(_) | Op::Call(_) | Op::Ite | Op::Extract(_) => true,
        Op::Concat => looks_like_pointer(term.arg(0)) && looks_like_pointer(term.arg(1)),
        Op::Add => {
            term.arg(1).op.is_constant()
                || matches!(term.arg(0).op, Op::Add | Op::Input(_) | Op::Slot(_))
        }
        _ => false,
    }
}

/// `field.to` counts in the bits of `term`.
fn find_fields(term: Term, field: Field, depth: u32, found: &mut Vec<Field>) {
    let mut within = |part: Term, start: u32| {
        let low = field.to.max(start);
        let high = (field.to + field.len).min(start + part.width);
        if low < high && depth > 0 {
            find_fields(
                part,
                Field {
                    to: low - start,
                    from: field.from + low - field.to,
                    len: high - low,
                    ..field
                },
                depth - 1,
                found,
            );
        }
    };
    match term.op {
        Op::Input(_) | Op::Slot(_) => found.push(Field {
            leaf: term.id,
            ..field
        }),
        Op::Extract(offset) => find_fields(
            term.arg(0),
            Field {
                to: field.to + offset,
                ..field
            },
            depth,
            found,
        ),
        Op::Sext => within(term.arg(0), 0),
        Op::And | Op::Or if term.arg(1).op.is_constant() => within(term.arg(0), 0),
        Op::Concat => {
            within(term.arg(0), 0);
            within(term.arg(1), term.arg(0).width);
        }
        _ => {}
    }
}

struct Drawer<'a> {
    random: &'a mut Rng,
    /// The share of edge cases in this trial, in percent.
    edges: u8,
    constants: &'a [u64],
    /// The last value of each width, as equal and nearly equal operands are edge cases too.
    earlier: HashMap<u32, Words>,
}

impl Drawer<'_> {
    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn draw(&mut self, hint: Hint, width: u32) -> Option<Words> {
        let low = match hint {
            Hint::Integer => return Some(self.remembered(width, |drawer| drawer.integer(width))),
            Hint::Float(format) => {
                return Some(
                    self.remembered(width, |drawer| signed(width, drawer.float(format) as i64)),
                );
            }
            Hint::Divisor => {
                return Some(self.integer(width))
                    .filter(|value| value.iter().any(|&word| word != 0));
            }
            Hint::Below(_) if self.chance(3) => return None,
            Hint::Below(bound) if self.chance(self.edges / 2) => {
                [0, 1, bound / 2, bound.max(1) - 1][self.random.usize(..4)] % bound.max(1)
            }
            Hint::Below(bound) => self.random.u64(..bound.max(1)),
            Hint::Exponent => (self.random.i64(-2200..2200) >> self.random.u32(..8)) as u64,
            Hint::AtMost(most) => self.random.u64(..=most),
            Hint::SignExtended(bits) => (self.random.i64(..) >> (64 - bits.clamp(1, 64))) as u64,
            Hint::Offset { align } => self.random.u64(..32) * align,
            Hint::Address { align, residue } => {
                // Close together, so that some overlap; or anywhere; or just below a carry into the upper word.
                let address = match self.random.u8(..8) {
                    0 => 0x1_0000 + self.random.u64(..64),
                    1 if width > 32 => (self.random.u64(2..1 << 14) << 32) - self.random.u64(1..32),
                    _ => self
                        .random
                        .u64(0x1_0000..1 << if width > 32 { 46 } else { 28 }),
                };
                (address - address % align + residue) & low_mask(width.max(2) - 1)
            }
        };
        Some(signed(width, low as i64))
    }

    fn remembered(&mut self, width: u32, fresh: impl FnOnce(&mut Self) -> Words) -> Words {
        let mut value = match self.earlier.get(&width).cloned() {
            Some(earlier) if self.chance(self.edges / 4) => {
                let mut near = earlier;
                let bit = [0, width - 1, self.random.u32(..width)][self.random.usize(..3)];
                near[bit as usize / 64] ^= u64::from(self.random.bool()) << (bit % 64);
                near
            }
            _ => fresh(self),
        };
        value[word_count(width) - 1] &= low_mask(width - 64 * (word_count(width) as u32 - 1));
        self.earlier.insert(width, value.clone());
        value
    }

    fn integer(&mut self, width: u32) -> Words {
        let mut value: Words = (0..word_count(width))
            .map(|_| self.random.u64(..))
            .collect();
        let zeros = signed(width, 0);
        let ones = signed(width, -1);
        let cut = [
            width - 1,
            self.random.u32(..width),
            self.random.u32(..width) & !7,
        ][self.random.usize(..3)];
        match self.random.u8(..8) {
            _ if !self.chance(self.edges) => {}
            0 => value = signed(width, self.random.i64(-2..3)),
            1 if !self.constants.is_empty() => {
                let constant = self.constants[self.random.usize(..self.constants.len())];
                value = signed(
                    width,
                    (constant as i64).wrapping_add(self.random.i64(-1..2)),
                );
            }
            // A power of two or one less, or the inverse of either.
            1..=3 => {
                value = zeros.clone();
                let (at, count) = if self.random.bool() {
                    (cut, 1)
                } else {
                    (0, cut)
                };
                copy_bits(&mut value, at, &ones, 0, count);
                let flip = 0u64.wrapping_sub(self.random.bool().into());
                value.iter_mut().for_each(|word| *word ^= flip);
            }
            4 | 5 => copy_bits(&mut value, cut, &zeros, 0, width - cut),
            6 => copy_bits(&mut value, cut, &ones, 0, width - cut),
            _ => (0..width).step_by(32).for_each(|at| {
                let source = [&zeros, &ones, &value.clone()][self.random.usize(..3)].clone();
                copy_bits(&mut value, at, &source, at, (width - at).min(32));
            }),
        }
        value[word_count(width) - 1] &= low_mask(width - 64 * (word_count(width) as u32 - 1));
        value
    }

    fn float(&mut self, format: Format) -> u64 {
        let bias = format.bias() as u64;
        let fraction = format.fraction;
        let noise = self.random.u64(..) & low_mask(fraction);
        let unit = 1 << fraction;
        let near_one = |random: &mut Rng, span: u64| {
            (bias + random.u64(..2 * span))
                .saturating_sub(span)
                .min(2 * bias)
                << fraction
        };
        let magnitude = match self.random.u8(..6) {
            0 | 1 if self.chance(self.edges) => {
                let special = [
                    0,
                    0,
                    1,
                    noise,
                    unit - 1,
                    unit,
                    bias << fraction,
                    (bias - 1) << fraction,
                    ((bias - 1) << fraction) - 1,
                ];
                let infinity = format.infinity();
                let nan = format.quiet_nan();
                *self
                    .random
                    .choice(
                        special
                            .iter()
                            .chain(&[
                                infinity - 1,
                                infinity,
                                infinity,
                                nan,
                                nan | noise,
                                infinity + 1,
                            ])
                            .collect::<Vec<_>>(),
                    )
                    .unwrap_or(&0)
            }
            // Short numbers, on which arithmetic is exact and rounding meets ties.
            0 | 2 if self.edges > 0 => format.encode(
                f64::from(self.random.u8(..24)) / 2.0,
                super::float::Rounding::NearestEven,
            ),
            3 => {
                near_one(self.random, 70)
                    | (noise >> self.random.u32(..=fraction) << self.random.u32(..=fraction))
                        & (unit - 1)
            }
            4 => self.random.u64(..format.infinity()),
            5 => (near_one(self.random, 66) + self.random.u64(..3)).saturating_sub(1),
            _ => near_one(self.random, 7) | noise,
        };
        magnitude | (u64::from(self.random.bool()) * format.sign_bit())
    }
}

fn signed(width: u32, value: i64) -> Words {
    (0..word_count(width))
        .map(|index| if index == 0 { value } else { value >> 63 } as u64)
        .collect()
}
