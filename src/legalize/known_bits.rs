//! Which bits of an emitted scalar are known to be zero, or copies of its sign. Worked out only on request.

use super::Builder;
use super::view::{Slice, Source, low_mask};
use crate::mir::Opcode::*;
use crate::mir::{Inst, Reg};

const MAX_DEPTH: u32 = 6;

/// Facts about a scalar of at most 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Known {
    /// The bits that may be one.
    pub ones: u64,
    /// How many low bits the value is the sign extension of.
    pub signed_bits: u32,
}

impl Known {
    fn nothing(bits: u32) -> Known {
        Known { ones: low_mask(bits), signed_bits: bits }
    }

    fn active_bits(self) -> u32 {
        64 - self.ones.leading_zeros()
    }
}

impl Builder<'_> {
    /// How many low bits of `x` may be one.
    pub fn active_bits(&mut self, x: Reg) -> u32 {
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
    pub fn signed_bits(&mut self, x: Reg) -> u32 {
        let by_zeros = (self.active_bits(x) + 1).min(self.ty(x).bits());
        let by_signs = match self.slices(x)[..] {
            [.., low, high] => match (low.source, high.source) {
                (Source::Bits { reg, at }, sign) if sign == (Source::Sign { reg, at: at + low.len - 1 }) => high.start,
                (_, Source::Sign { .. }) => high.start + 1,
                _ => by_zeros,
            },
            [only] => match only.source {
                Source::Bits { reg, at: 0 } if self.ty(reg).bits() <= 64 => self.known(reg).signed_bits,
                Source::Constant(value) if only.len <= 64 => 65 - (!value & low_mask(only.len)).leading_zeros(),
                _ => by_zeros,
            },
            [] => by_zeros,
        };
        by_zeros.min(by_signs)
    }

    /// Whether `x` is the low bits of a register whose other bits are copies of its sign, and not known to be zero.
    pub(super) fn lies_sign_extended(&mut self, x: Reg) -> bool {
        let [Slice { source: Source::Bits { reg, at: 0 }, len, .. }] = self.slices(x)[..] else { return false };
        (len + 1..=64).contains(&self.ty(reg).bits())
            && self.known(reg).signed_bits <= len
            && self.known(reg).active_bits() > len
    }

    /// `reg` is emitted, and has at most 64 bits.
    pub(super) fn known(&mut self, reg: Reg) -> Known {
        self.known_within(reg, MAX_DEPTH)
    }

    /// Tells the builder that the materialized scalar `reg` is below 2 to the power `bits`.
    pub fn assume_active_bits(&mut self, reg: Reg, bits: u32) {
        let (reg, width) = (self.materialize(reg), self.ty(reg).bits());
        self.ws.known[reg] = Some(Known { ones: low_mask(bits.min(width)), signed_bits: (bits + 1).min(width) });
    }

    fn known_within(&mut self, reg: Reg, depth: u32) -> Known {
        let ty = self.ty(reg);
        let bits = ty.bits().min(64);
        if let Some(known) = self.ws.known[reg] {
            return known;
        }
        let def = self.ws.values[reg].def.expand().filter(|_| depth > 0 && ty.is_scalar() && ty.bits() <= 64);
        let Some(mut known) = def.and_then(|def| self.derive(def, reg, depth - 1)) else {
            return Known { signed_bits: ty.bits(), ..Known::nothing(bits) };
        };
        known.ones &= low_mask(bits);
        known.signed_bits = known.signed_bits.min(known.active_bits() + 1).clamp(1, bits);
        self.ws.known[reg] = Some(known);
        known
    }

    fn derive(&mut self, def: Inst, reg: Reg, depth: u32) -> Option<Known> {
        let (data, bits) = (self.f.insts[def], self.ty(reg).bits());
        if self.f.defs(def).len() != 1 {
            return None;
        }
        let args: [_; 3] = std::array::from_fn(|index| self.f.args(def).get(index).copied());
        let arg = |b: &mut Self, index: usize| Some(b.known_within(args[index]?.reg()?, depth));
        let amount = |b: &Self, index: usize| {
            b.constant_value(args[index]?.reg()?).filter(|&amount| amount < bits.into()).map(|amount| amount as u32)
        };
        let below = |active: u32| Known { ones: low_mask(active), signed_bits: bits };
        let signed = |signed_bits: u32| Known { ones: u64::MAX, signed_bits };
        let either =
            |x: Known, y: Known| Known { ones: x.ones | y.ones, signed_bits: x.signed_bits.max(y.signed_bits) };
        Some(match data.opcode {
            Constant => {
                let value = args[0]?.imm()?;
                Known { ones: value as u64, signed_bits: 65 - (value ^ (value >> 63)).leading_zeros() }
            }
            Zextload => below(self.f.mem(data.mem()?).ty.bits()),
            Sextload => signed(self.f.mem(data.mem()?).ty.bits()),
            AssertZext => below(args[1]?.imm()? as u32),
            AssertSext | SextInreg => signed(args[1]?.imm()? as u32),
            Zext => Known { signed_bits: bits, ..arg(self, 0)? },
            Sext => signed(arg(self, 0)?.signed_bits),
            Trunc => arg(self, 0)?,
            Copy if self.ty(args[0]?.reg()?) == self.ty(reg) => arg(self, 0)?,
            And => {
                let (x, y) = (arg(self, 0)?, arg(self, 1)?);
                Known { ones: x.ones & y.ones, ..either(x, y) }
            }
            Or | Xor => either(arg(self, 0)?, arg(self, 1)?),
            Umin => below(arg(self, 0)?.active_bits().min(arg(self, 1)?.active_bits())),
            Smin => {
                let (x, y) = (arg(self, 0)?, arg(self, 1)?);
                let are_natural = x.active_bits().max(y.active_bits()) < bits;
                if are_natural { below(x.active_bits().min(y.active_bits())) } else { either(x, y) }
            }
            Umax | Smax => either(arg(self, 0)?, arg(self, 1)?),
            Select => either(arg(self, 1)?, arg(self, 2)?),
            Add => {
                let both = either(arg(self, 0)?, arg(self, 1)?);
                Known { signed_bits: both.signed_bits + 1, ..below(both.active_bits() + 1) }
            }
            Sub => signed(either(arg(self, 0)?, arg(self, 1)?).signed_bits + 1),
            Mul => {
                let (x, y) = (arg(self, 0)?, arg(self, 1)?);
                Known { signed_bits: x.signed_bits + y.signed_bits, ..below(x.active_bits() + y.active_bits()) }
            }
            Umulh => below((arg(self, 0)?.active_bits() + arg(self, 1)?.active_bits()).saturating_sub(bits)),
            Shl => {
                let (amount, x) = (amount(self, 1)?, arg(self, 0)?);
                Known { ones: x.ones << amount, signed_bits: x.signed_bits + amount }
            }
            Lshr => match (amount(self, 1), arg(self, 0)?) {
                (Some(amount), x) => Known { ones: x.ones >> amount, signed_bits: bits },
                (None, x) => below(x.active_bits()),
            },
            Ashr => signed(arg(self, 0)?.signed_bits.saturating_sub(amount(self, 1).unwrap_or(0))),
            Ubfx => below(amount(self, 2)?),
            Sbfx => signed(amount(self, 2)?),
            Ctpop => below(32 - arg(self, 0).filter(|_| self.is_short(args[0]))?.ones.count_ones().leading_zeros()),
            Icmp | Fcmp => below(1),
            _ => return None,
        })
    }

    fn is_short(&self, operand: Option<crate::mir::Operand>) -> bool {
        operand.and_then(|operand| operand.reg()).is_some_and(|reg| self.ty(reg).bits() <= 64)
    }
}
