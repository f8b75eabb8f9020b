//! IEEE floats on numbers: formats, functions, and how far a result may stray.
//!
//! Every function is computed in `f64` and rounded once to its format. For the narrower formats that is exact:
//! 53 bits are enough for the basic operations, and a fused multiply-add rounds to odd first.

mod format;
pub(crate) mod functions;
mod slack;
pub(crate) mod wide;

pub(crate) use format::{Format, Rounding};

use crate::mir::Flags;
use crate::semantics::term::mix;

/// The bits of a denormal mode.
pub(crate) const FLUSH_INPUT: u64 = 1;
pub(crate) const FLUSH_OUTPUT: u64 = 2;
pub(crate) const FLUSH_TO_POSITIVE: u64 = 4;

/// What a float function is given. Unused operands are zero.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    /// That of the result.
    pub format: Format,
    /// Some operand is a signalling NaN.
    pub signaling: bool,
    /// Decides what the function leaves open. It depends only on the trial and the operands.
    pub noise: u64,
}

/// How far a result may be from the exact one.
#[derive(Clone, Copy)]
pub(crate) enum Error {
    Exact,
    /// A zero may have either sign.
    ZeroSign,
    Within(f64),
    /// Any number from -1 to 1.
    UnitRange,
    Unbounded,
}

pub(crate) struct FloatFunction {
    /// Tells functions apart.
    pub name: &'static str,
    pub value: fn(&Operands) -> f64,
    /// Of the operands, the exact result and the instruction's flags.
    pub error: fn(&Operands, f64, Flags) -> Error,
    /// Monotonic in each operand on each side of zero, so that the ends of a range bound the results.
    pub monotonic: bool,
    /// Quiets NaNs and flushes denormals without fail, where other operations only may.
    pub canonical: bool,
    /// Quiets NaNs without fail.
    pub quiets: bool,
}

impl FloatFunction {
    pub const fn new(name: &'static str, value: fn(&Operands) -> f64) -> FloatFunction {
        FloatFunction {
            name,
            value,
            error: |_, _, _| Error::Exact,
            monotonic: false,
            canonical: false,
            quiets: false,
        }
    }

    pub const fn monotonic(self) -> FloatFunction {
        FloatFunction {
            monotonic: true,
            ..self
        }
    }

    pub const fn quieting(self) -> FloatFunction {
        FloatFunction {
            quiets: true,
            ..self
        }
    }

    pub const fn error(self, error: fn(&Operands, f64, Flags) -> Error) -> FloatFunction {
        FloatFunction { error, ..self }
    }
}

impl PartialEq for FloatFunction {
    fn eq(&self, other: &FloatFunction) -> bool {
        self.name == other.name
    }
}

impl Eq for FloatFunction {}

impl std::hash::Hash for FloatFunction {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl std::fmt::Debug for FloatFunction {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// A function at given formats.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct FloatCall {
    pub function: &'static FloatFunction,
    pub operands: [Format; 3],
    pub result: Format,
}

impl FloatCall {
    /// A NaN result is the first NaN operand made quiet, as on most hardware.
    pub fn evaluate(&self, seed: u64, mode: u64, operands: &[u64]) -> u64 {
        let mut flushed = [0; 3];
        for (index, &bits) in operands.iter().enumerate() {
            flushed[index] = self.operands[index].flush(bits, mode, FLUSH_INPUT);
        }
        let exact = (self.function.value)(&self.decode(seed, flushed));
        if !exact.is_nan() {
            let rounded = self.result.nearest(exact);
            return self.result.flush(rounded, mode, FLUSH_OUTPUT);
        }
        let first = operands
            .iter()
            .zip(self.operands)
            .find(|&(&bits, format)| format.is_nan(bits));
        first.map_or(self.result.quiet_nan(), |(&bits, format)| {
            self.result.nan_from(format, bits)
        })
    }

    fn decode(&self, seed: u64, [x, y, z]: [u64; 3]) -> Operands {
        let [fx, fy, fz] = self.operands;
        Operands {
            x: fx.decode(x),
            y: fy.decode(y),
            z: fz.decode(z),
            format: self.result,
            signaling: fx.is_signaling(x) || fy.is_signaling(y) || fz.is_signaling(z),
            noise: if seed == 0 {
                0
            } else {
                mix(seed, x ^ y.rotate_left(21))
            },
        }
    }
}
