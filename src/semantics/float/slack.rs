//! Which bits of a float result an output is free to change.
//!
//! The results allowed (by an error bound, by a flush that may or may not happen, by operands that are themselves
//! open) span a range, and the slack is every bit that varies within it. That never rejects a right result. It lets
//! through a wrong one that shares the other bits, but ranges fall differently in each trial.

use smallvec::{SmallVec, smallvec};

use super::{Error, FLUSH_INPUT, FLUSH_OUTPUT, FloatCall, Format};
use crate::mir::Flags;
use crate::semantics::term::low_mask;

type Ends = SmallVec<[u64; 8]>;

impl FloatCall {
    /// `None` if every bit may vary.
    pub fn slack(
        &self,
        flags: Flags,
        seed: u64,
        mode: u64,
        operands: &[u64],
        masks: &[u64],
    ) -> Option<u64> {
        let mut ends: [Ends; 3] = [smallvec![0], smallvec![0], smallvec![0]];
        for (index, (&bits, &mask)) in operands.iter().zip(masks).enumerate() {
            ends[index] = self.ends(self.operands[index], bits, mask, mode)?;
        }
        let format = self.result;
        let mut range = Range {
            format,
            least: u64::MAX,
            most: 0,
            signs: 0,
            nan: false,
        };
        let mut signaling = false;
        for &x in &ends[0] {
            for &y in &ends[1] {
                for &z in &ends[2] {
                    let operands = self.decode(seed, [x, y, z]);
                    let exact = (self.function.value)(&operands);
                    signaling |= operands.signaling;
                    let margin = match (self.function.error)(&operands, exact, flags) {
                        Error::Unbounded => return None,
                        Error::UnitRange => {
                            range.add(-1.0, mode, false);
                            range.add(1.0, mode, false);
                            0.0
                        }
                        Error::ZeroSign if exact == 0.0 => {
                            range.signs = 3;
                            0.0
                        }
                        Error::Within(margin) if exact.is_finite() => margin,
                        _ => 0.0,
                    };
                    if margin == 0.0 {
                        range.add(exact, mode, self.function.canonical);
                    } else {
                        range.add(exact - margin, mode, false);
                        range.add(exact + margin, mode, false);
                    }
                }
            }
        }
        if range.nan {
            // An operation may hand on a signalling NaN as it is.
            let quiet = format.quiet_bit() * u64::from(signaling && !self.function.quiets);
            return (range.signs == 0)
                .then_some(format.sign_bit() | (format.quiet_bit() - 1) | quiet);
        }
        Some(match range.signs {
            3 => format.sign_bit() | smear(range.most),
            _ => smear(range.least ^ range.most),
        })
    }

    /// The ends of the ranges in which an operand lies; `None` if they say too little.
    fn ends(&self, format: Format, bits: u64, mask: u64, mode: u64) -> Option<Ends> {
        // An earlier operation may or may not have quieted it.
        if format.is_nan(bits) && mask == format.sign_bit() | low_mask(format.fraction) {
            return Some(smallvec![format.quiet_nan(), format.infinity() + 1]);
        }
        let least = bits & !mask;
        let most = bits & !mask | format.magnitude(mask);
        if format.is_nan(least) {
            return Some(smallvec![least]);
        }
        if least != most && (!self.function.monotonic || format.is_nan(most)) {
            return None;
        }
        let mut ends: Ends = if least == most {
            smallvec![least]
        } else {
            smallvec![least, most]
        };
        if mask & format.sign_bit() != 0 {
            ends = ends
                .iter()
                .flat_map(|&end| [end, end | format.sign_bit()])
                .collect();
        }
        for index in 0..ends.len() {
            match format.flush(ends[index], mode, FLUSH_INPUT) {
                zero if self.function.canonical => ends[index] = zero,
                zero if zero != ends[index] => ends.push(zero),
                _ => {}
            }
        }
        Some(ends)
    }
}

struct Range {
    format: Format,
    least: u64,
    most: u64,
    /// Bit 0: some result is positive. Bit 1: some result is negative.
    signs: u8,
    nan: bool,
}

impl Range {
    fn add(&mut self, value: f64, mode: u64, must_flush: bool) {
        if value.is_nan() {
            self.nan = true;
            return;
        }
        let bits = self.format.nearest(value);
        let flushed = self.format.flush(bits, mode, FLUSH_OUTPUT);
        for bits in [flushed, if must_flush { flushed } else { bits }] {
            self.least = self.least.min(self.format.magnitude(bits));
            self.most = self.most.max(self.format.magnitude(bits));
            self.signs |= 1 << (bits >> (self.format.bits - 1));
        }
    }
}

/// The highest set bit and all below it.
fn smear(bits: u64) -> u64 {
    low_mask(64 - bits.leading_zeros())
}
