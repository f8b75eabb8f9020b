//! Random numbers of the kinds that hints ask for, with many edge cases.

use fastrand::Rng;
use hashbrown::HashMap;

use crate::semantics::float::{Format, Rounding, wide};
use crate::semantics::program::Hint;
use crate::semantics::term::{Words, copy_bits, low_mask, word_count};

/// What all the numbers of one trial are like.
#[derive(Clone, Copy)]
pub(in crate::semantics) struct Style {
    /// The share of edge cases, in percent.
    edges: u8,
    /// If set, numbers are like a real program's: integers of up to so many bits, and ordinary floats. Those pass bounds
    /// checks, and end loops.
    tame_bits: Option<u32>,
    /// The share of a leaf's later values, in other lanes or trips round a loop, that repeat its first; in percent.
    pub(super) repeats: u8,
}

impl Style {
    /// With `prefers_tame`, most are tame.
    pub fn draw(random: &mut Rng, prefers_tame: bool) -> Style {
        let is_tame = random.u8(..100) < if prefers_tame { 60 } else { 5 };
        Style {
            edges: if is_tame {
                [0, 10][random.usize(..2)]
            } else {
                [0, 30, 60, 90][random.usize(..4)]
            },
            tame_bits: is_tame.then(|| [2, 3, 5, 8][random.usize(..4)]),
            repeats: [0, 50, 85][random.usize(..3)],
        }
    }
}

pub(super) struct Drawer<'a> {
    pub random: &'a mut Rng,
    pub style: Style,
    /// How often a value comes near a constant that it is compared with, in percent.
    pub nearness: u8,
    constants: &'a [u64],
    /// The last value of each width, as equal and nearly equal operands are edge cases too.
    earlier: HashMap<u32, Words>,
}

impl<'a> Drawer<'a> {
    pub fn new(random: &'a mut Rng, style: Style, constants: &'a [u64]) -> Drawer<'a> {
        Drawer {
            random,
            style,
            nearness: 12,
            constants,
            earlier: HashMap::new(),
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    /// A value that suits `hint` once `bias` is added to it; `None` to leave the choice to another hint.
    pub fn draw(&mut self, hint: Hint, width: u32, bias: u64) -> Option<Words> {
        let low = match hint {
            Hint::Integer => return Some(self.remembered(width, |drawer| drawer.integer(width))),
            Hint::Float(format) => {
                return Some(
                    self.remembered(width, |drawer| signed(width, drawer.float(format) as i64)),
                );
            }
            Hint::WideFloat => return Some(self.wide_float(width)),
            Hint::Near(_) if !self.chance(self.nearness) => return None,
            Hint::Near(constant) => {
                constant.wrapping_add_signed([-1, 0, 0, 1][self.random.usize(..4)])
            }
            Hint::NotCanonical(_) if !self.chance(self.style.edges / 4) => return None,
            Hint::NotCanonical(format) => {
                let exponent = [0, format.infinity()][self.random.usize(..2)];
                exponent | self.random.u64(1..format.quiet_bit())
            }
            Hint::Divisor => {
                return Some(self.integer(width))
                    .filter(|value| value.iter().any(|&word| word != 0));
            }
            Hint::Below(_) if self.chance(3) => return None,
            Hint::Below(bound) if self.chance(self.style.edges / 2) => {
                [0, 1, bound / 2, bound.max(1) - 1][self.random.usize(..4)] % bound.max(1)
            }
            Hint::Below(bound) => self.random.u64(..bound.max(1)),
            Hint::Exponent => (self.random.i64(-2200..2200) >> self.random.u32(..8)) as u64,
            Hint::AtMost(most) => self
                .tame()
                .map_or_else(|| self.random.u64(..=most), |small| small.min(most)),
            Hint::SignExtended(bits) => (self.random.i64(..) >> (64 - bits.clamp(1, 64))) as u64,
            Hint::Offset { align } => self.random.u64(..32) * align,
            Hint::Address { align, residue } => {
                // Close together, so that some overlap; or anywhere; or just below a carry into the upper word.
                let address = match self.random.u8(..8) {
                    _ if width < 32 => self.random.u64(1 << (width / 2)..=1 << (width.max(6) - 3)),
                    0 => 0x1_0000 + self.random.u64(..64),
                    1 if width > 32 => (self.random.u64(2..1 << 14) << 32) - self.random.u64(1..32),
                    _ => self
                        .random
                        .u64(0x1_0000..1 << if width > 32 { 46 } else { 28 }),
                };
                (address - address % align + residue) & low_mask(width.max(2) - 1)
            }
        };
        Some(signed(width, low.wrapping_sub(bias) as i64))
    }

    /// A small number, for most draws of a tame trial.
    fn tame(&mut self) -> Option<u64> {
        let bits = self.style.tame_bits.filter(|_| self.chance(95))?;
        let bits = self.random.u32(1..=bits);
        Some(self.random.u64(..=1 << bits))
    }

    /// An x87 or a quad: a double, perhaps with more bits, or scaled to the ends of the wider range.
    fn wide_float(&mut self, width: u32) -> Words {
        use rustc_apfloat::Float;
        let double = self.remembered(64, |drawer| signed(64, drawer.float(Format::DOUBLE) as i64));
        let mut quad = wide::decode(&double, 64);
        if quad.is_finite_non_zero() && self.random.bool() {
            let low_bits = self.random.u64(..) >> self.random.u32(4..64);
            quad = Float::from_bits(quad.to_bits() | u128::from(low_bits));
        }
        if self.chance(self.style.edges / 4) {
            quad = quad.scalbn([16380, -16380, -16420, 60, 110][self.random.usize(..5)]);
        }
        wide::encode(quad, width)
    }

    fn remembered(&mut self, width: u32, fresh: impl FnOnce(&mut Self) -> Words) -> Words {
        let mut value = match self.earlier.get(&width).cloned() {
            Some(earlier) if self.chance(self.style.edges / 4) => {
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

    pub fn integer(&mut self, width: u32) -> Words {
        if let Some(small) = self.tame() {
            return signed(width, (small & low_mask(width)) as i64);
        }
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
            _ if !self.chance(self.style.edges) => {}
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
        if let Some(small) = self.tame() {
            let scale = if self.random.bool() {
                self.random.f64()
            } else {
                1.0
            };
            let sign = if self.chance(15) { -1.0 } else { 1.0 };
            return format.encode(sign * scale * small as f64, Rounding::NearestEven);
        }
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
            0 | 1 if self.chance(self.style.edges) => {
                let one = bias << fraction;
                let half = one - unit;
                let infinity = format.infinity();
                let nan = format.quiet_nan();
                let special = [
                    0,
                    0,
                    1,
                    noise,
                    unit - 1,
                    unit,
                    one,
                    half,
                    half - 1,
                    infinity - 1,
                    infinity,
                    infinity,
                    nan,
                    nan | noise,
                    infinity + 1,
                ];
                special[self.random.usize(..special.len())]
            }
            // Short numbers, on which arithmetic is exact and rounding meets ties.
            0 | 2 if self.style.edges > 0 => {
                format.encode(f64::from(self.random.u8(..24)) / 2.0, Rounding::NearestEven)
            }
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
