//! The functions that terms may call.

use smallvec::smallvec;

use super::{Words, low_mask, word_count};
use crate::mir::Flags;
use crate::semantics::float::{FloatCall, FloatFunction, Format, wide};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Callee {
    /// Of the noise, the denormal mode and the operands.
    Float(FloatCall),
    /// The bits of that result that may vary, of the same arguments and then each operand's undefined bits.
    Slack(FloatCall, Flags),
    /// Rounds toward zero and saturates. The extra top bit of the result says that it had to, or met a NaN.
    ToInteger {
        signed: bool,
    },
    FromInteger {
        signed: bool,
    },
    /// Of the operands, where one of them or the result is an x87 or a quad.
    WideFloat(&'static FloatFunction),

    /// `(x * y + z) * 2ⁿ` for singles or doubles, rounded once.
    ScaledFma,
    /// Some function, the same for each use of one key.
    Opaque(u64),
}

impl Callee {
    /// Roughly, how many operations on words it takes as long as.
    pub fn cost(self) -> u64 {
        match self {
            Callee::Float(_)
            | Callee::ToInteger { .. }
            | Callee::FromInteger { .. }
            | Callee::Opaque(_) => 4,
            Callee::Slack(..) => 10,
            _ => 30,
        }
    }

    /// Each argument comes with its width.
    pub fn evaluate(self, width: u32, args: &[(&[u64], u32)]) -> Words {
        let mut words = [0; 8];
        for (word, arg) in words.iter_mut().zip(args) {
            *word = arg.0[0];
        }
        match self {
            Callee::Float(call) => {
                smallvec![call.evaluate(words[0], words[1], &words[2..args.len()])]
            }
            Callee::Slack(call, flags) => {
                let (operands, masks) = words[2..args.len()].split_at(args.len() / 2 - 1);
                let slack = call.slack(flags, words[0], words[1], operands, masks);
                smallvec![slack.unwrap_or(low_mask(call.result.bits))]
            }
            Callee::ToInteger { signed } => match Format::of_width(args[0].1) {
                Some(from) if width <= 64 => {
                    smallvec![from.to_integer(words[0], width - 1, signed)]
                }
                _ => wide::to_integer(args[0].0, args[0].1, width - 1, signed),
            },
            Callee::FromInteger { signed } => match Format::of_width(width) {
                Some(to) => smallvec![to.of_integer(args[0].0, args[0].1, signed)],
                None => wide::of_integer(args[0].0, args[0].1, signed, width),
            },
            Callee::ScaledFma => {
                wide::scaled_fma(width, [words[0], words[1], words[2]], words[3] as i32)
            }
            Callee::WideFloat(function) => wide::evaluate(function, width, args),
            Callee::Opaque(key) => opaque(key, width, args),
        }
    }
}

/// A hash of the arguments, of which the last is the trial's noise. Random bits make wild floats and indices, after which
/// little is defined, so in most trials a word is a small float or a small integer.
fn opaque(key: u64, width: u32, args: &[(&[u64], u32)]) -> Words {
    let words = args.iter().flat_map(|arg| arg.0);
    let state = words.fold(key, |state, &word| mix(state, word));
    let noise = args.last().map_or(0, |noise| noise.0[0]);
    match (width, mix(noise, 0) % 8) {
        (32, 0..3) => smallvec![(state as u16 as f32 / 65536.0).to_bits().into()],
        (32, 3..5) => smallvec![(state as i8 as f32 / 16.0).to_bits().into()],
        (32, 5) => smallvec![state % 16],
        _ => (0..word_count(width) as u32)
            .map(|at| mix(state, at.into()) & low_mask(width - at * 64))
            .collect(),
    }
}

/// One step of a hash that is the same on every machine, so that a seed names the same trials everywhere.
pub(crate) fn mix(state: u64, word: u64) -> u64 {
    let product =
        u128::from(state ^ 0x9e37_79b9_7f4a_7c15).wrapping_add(u128::from(word) << 1) as u64;
    let product = u128::from(product ^ word.rotate_left(29)) * 0xd6e8_feb8_6659_fd93;
    let folded = (product >> 64) as u64 ^ product as u64;
    (folded ^ folded >> 31)
        .wrapping_mul(0x2545_f491_4f6c_dd1d)
        .rotate_left(32)
}
