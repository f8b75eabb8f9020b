//! Which bits of an emitted scalar are known to be zero, or copies of its sign. Worked out only on request.

use crate::legalize::Builder;
use crate::legalize::view::{Slice, Source, low_mask};
use crate::mir::{Known, Reg};

impl Builder<'_> {
    /// How many low bits of `x` may be one.
    pub(crate) fn active_bits(&mut self, x: Reg) -> u32 {
        for slice in self.slices(x).iter().rev() {
            let active = match slice.source {
                Source::Constant(value) => 64 - value.leading_zeros(),
                Source::Bits { reg, at } if self.ty(reg).bits() <= 64 => {
                    64 - ((self.known(reg).ones >> at) & low_mask(slice.len)).leading_zeros()
                }
                _ => slice.len,
            };
            if active > 0 {
                return slice.start + active;
            }
        }
        0
    }

    /// How many low bits the scalar `x` is the sign extension of.
    pub(crate) fn signed_bits(&mut self, x: Reg) -> u32 {
        let by_zeros = (self.active_bits(x) + 1).min(self.ty(x).bits());
        let by_signs = match self.slices(x)[..] {
            [.., low, high] => match (low.source, high.source) {
                (Source::Bits { reg, at }, sign)
                    if sign
                        == (Source::Sign {
                            reg,
                            at: at + low.len - 1,
                        }) =>
                {
                    high.start
                }
                (_, Source::Sign { .. }) => high.start + 1,
                _ => by_zeros,
            },
            [only] => match only.source {
                Source::Bits { reg, at: 0 } if self.ty(reg).bits() <= 64 => {
                    self.known(reg).signed_bits
                }
                Source::Constant(value) if only.len <= 64 => {
                    65 - (!value & low_mask(only.len)).leading_zeros()
                }
                _ => by_zeros,
            },
            [] => by_zeros,
        };
        by_zeros.min(by_signs)
    }

    /// Whether `x` is the low bits of a register whose other bits are copies of its sign, and not known to be zero.
    pub(crate) fn lies_sign_extended(&mut self, x: Reg) -> bool {
        let [
            Slice {
                source: Source::Bits { reg, at: 0 },
                len,
                ..
            },
        ] = self.slices(x)[..]
        else {
            return false;
        };
        (len + 1..=64).contains(&self.ty(reg).bits())
            && self.known(reg).signed_bits <= len
            && self.known(reg).active_bits() > len
    }

    /// `reg` is emitted, and has at most 64 bits.
    pub(crate) fn known(&mut self, reg: Reg) -> Known {
        let crate::legalize::Workspace { known, values, .. } = &mut *self.workspace;
        known.of(self.function, &|reg| values[reg].def.expand(), reg)
    }

    /// Tells the builder that the materialized scalar `reg` is below 2 to the power `bits`.
    pub(crate) fn assume_active_bits(&mut self, reg: Reg, bits: u32) {
        let (reg, width) = (self.materialize(reg), self.ty(reg).bits());
        self.workspace.known.set(
            reg,
            Some(Known {
                ones: low_mask(bits.min(width)),
                signed_bits: (bits + 1).min(width),
            }),
        );
    }
}
