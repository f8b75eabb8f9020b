//! The binary formats of 16, 32 and 64 bits, and conversion to and from `f64` and integers.

use num_bigint::BigUint;
use num_traits::One;

use super::FLUSH_TO_POSITIVE;
use crate::semantics::term::{big, low_mask};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Format {
    pub bits: u32,
    pub fraction: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    TowardZero,
    NearestEven,
    Up,
    Down,
    NearestAway,
}

impl Format {
    pub const HALF: Format = Format::new(16, 10);
    pub const SINGLE: Format = Format::new(32, 23);
    pub const DOUBLE: Format = Format::new(64, 52);

    const fn new(bits: u32, fraction: u32) -> Format {
        Format { bits, fraction }
    }

    pub fn of_width(bits: u32) -> Option<Format> {
        [Format::HALF, Format::SINGLE, Format::DOUBLE]
            .into_iter()
            .find(|format| format.bits == bits)
    }

    pub fn bias(self) -> i32 {
        (1 << (self.bits - self.fraction - 2)) - 1
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction - 1)
    }

    pub fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction)
    }

    pub fn quiet_nan(self) -> u64 {
        self.infinity() | self.quiet_bit()
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign_bit() - 1)
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    pub fn is_signaling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    pub fn least_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    /// Whether `value` is finite, not zero, and clear of the format's denormals.
    pub fn is_normal(self, value: f64) -> bool {
        value.abs() >= self.least_normal() && value.abs() <= self.decode(self.infinity() - 1)
    }

    /// The distance between the numbers of this format around `value`.
    pub fn ulp(self, value: f64) -> f64 {
        let binade =
            f64::from_bits(value.to_bits() & Format::DOUBLE.infinity()).max(self.least_normal());
        binade * power_of_two(-(self.fraction as i32))
    }

    /// `bits`, or a zero if it is denormal and `mode` has the bit `side`.
    pub fn flush(self, bits: u64, mode: u64, side: u64) -> u64 {
        if mode & side == 0 || bits & self.infinity() != 0 || self.magnitude(bits) == 0 {
            bits
        } else if mode & FLUSH_TO_POSITIVE != 0 {
            0
        } else {
            bits & self.sign_bit()
        }
    }

    pub fn nan_from(self, from: Format, bits: u64) -> u64 {
        let payload = (bits << (64 - from.fraction)) >> (64 - self.fraction);
        self.quiet_nan() | payload | (bits >> (from.bits - 1)) << (self.bits - 1)
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self.bits {
            64 => return f64::from_bits(bits),
            32 => return f32::from_bits(bits as u32).into(),
            _ => {}
        }
        let exponent = self.magnitude(bits) >> self.fraction;
        let fraction = bits & low_mask(self.fraction);
        let magnitude = match self.magnitude(bits).cmp(&self.infinity()) {
            std::cmp::Ordering::Greater => f64::NAN,
            std::cmp::Ordering::Equal => f64::INFINITY,
            std::cmp::Ordering::Less => {
                let significand = fraction | u64::from(exponent != 0) << self.fraction;
                significand as f64
                    * power_of_two(exponent.max(1) as i32 - self.bias() - self.fraction as i32)
            }
        };
        if bits & self.sign_bit() == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if self.bits == 64 {
            return value.to_bits();
        }
        if self.bits == 32 && rounding == Rounding::NearestEven {
            return (value as f32).to_bits().into();
        }
        if value.is_nan() {
            return self.quiet_nan();
        }
        let sign = self.sign_bit() * u64::from(value.is_sign_negative());
        if value.is_infinite() {
            return sign | self.infinity();
        }
        let steps = value / self.ulp(value);
        let steps = match rounding {
            Rounding::TowardZero => steps.trunc(),
            Rounding::NearestEven => steps.round_ties_even(),
            Rounding::Up => steps.ceil(),
            Rounding::Down => steps.floor(),
            Rounding::NearestAway => steps.round(),
        };
        // A significand that rounds up to the next binade carries into the exponent.
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023 + self.bias()).max(1) as u64;
        let magnitude = ((exponent - 1) << self.fraction) + steps.abs() as u64;
        let is_inward = matches!(
            (rounding, sign),
            (Rounding::TowardZero, _) | (Rounding::Down, 0) | (Rounding::Up, 1..)
        );
        sign | magnitude.min(self.infinity() - u64::from(is_inward))
    }

    pub fn nearest(self, value: f64) -> u64 {
        self.encode(value, Rounding::NearestEven)
    }

    pub fn round(self, value: f64, rounding: Rounding) -> f64 {
        self.decode(self.encode(value, rounding))
    }

    /// The saturated integer of `width` bits, fewer than 64, and above it a bit that says that it did not fit.
    pub fn to_integer(self, bits: u64, width: u32, signed: bool) -> u64 {
        let value = self.decode(bits).trunc();
        let (least, most) = if signed {
            (-1 << (width - 1), low_mask(width - 1))
        } else {
            (0, low_mask(width))
        };
        let clamped = (value as i128).clamp(least, most.into());
        let misfit = value.is_nan() || clamped != value as i128;
        clamped as u64 & low_mask(width) | u64::from(misfit) << width
    }

    pub fn of_integer(self, words: &[u64], width: u32, signed: bool) -> u64 {
        let negative = signed && words[words.len() - 1] >> ((width - 1) % 64) != 0;
        let (top, dropped) = match *words {
            [word] if negative => (word.wrapping_neg() & low_mask(width), 0),
            [word] => (word, 0),
            _ => {
                let (top, dropped) = leading(magnitude_of(words, width, signed).0, 64);
                (top as u64, dropped)
            }
        };
        // Every finite half is exact in a single, so the halves round only once too.
        let rounded = if self.bits == 64 {
            top as f64
        } else {
            (top as f32).into()
        };
        let magnitude = rounded * power_of_two(dropped.min(1023) as i32);
        self.nearest(if negative { -magnitude } else { magnitude })
    }
}

/// The magnitude of an integer, and whether it is negative.
pub(super) fn magnitude_of(words: &[u64], width: u32, signed: bool) -> (BigUint, bool) {
    let number = big(words);
    if signed && number.bit(u64::from(width) - 1) {
        ((BigUint::one() << width) - number, true)
    } else {
        (number, false)
    }
}

/// Up to 128 leading `bits` of `number`, the lowest of them set if any further bit is; and how many are dropped.
pub(super) fn leading(number: BigUint, bits: u64) -> (u128, u64) {
    let dropped = number.bits().saturating_sub(bits);
    let is_inexact = number.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let top = u128::try_from(number >> dropped).unwrap_or(0);
    (top | u128::from(is_inexact), dropped)
}

/// For exponents of normal doubles.
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
