//! Answers the questions of guards that ask only about values: their types, their numbers and their known bits.

use super::{Bound, Site};
use crate::mir::{Known, Operand, Reg, Ty, low_mask};
use crate::rules::facts::{Subject, Test, Width};

pub(crate) struct Subjects<'s, S, B> {
    pub site: &'s mut S,
    /// What each subject stands for.
    pub bound: B,
}

impl<S: Site, B: Fn(Subject) -> Option<Bound>> Subjects<'_, S, B> {
    /// A test of another kind is left to `otherwise`.
    #[inline]
    pub fn test(
        &mut self,
        test: &Test,
        otherwise: impl FnOnce(&mut S) -> Option<bool>,
    ) -> Option<bool> {
        Some(match *test {
            Test::Type(subject, ref types) => types.contains(&self.ty(subject)?),
            Test::SameType(first, second) => self.ty(first)? == self.ty(second)?,
            Test::IsConstant(subject) => self.number(subject).is_some(),
            Test::IsPowerOfTwo(subject) => self.constant(subject)?.is_power_of_two(),
            Test::Within(subject, mask) => self.known(subject)?.ones & !self.constant(mask)? == 0,
            Test::Disjoint(first, second) => {
                self.known(first)?.ones & self.known(second)?.ones == 0
            }
            Test::SignExtended(subject, width) => {
                self.width(width)? >= self.known(subject)?.signed_bits
            }
            Test::ZeroExtended(subject, width) => {
                self.width(width)? >= self.known(subject)?.active_bits()
            }
            Test::IsQuiet(subject) => self.site.is_quiet(self.reg(subject)?),
            _ => otherwise(self.site)?,
        })
    }

    fn reg(&self, subject: Subject) -> Option<Reg> {
        (self.bound)(subject)?.value()
    }

    pub fn ty(&self, subject: Subject) -> Option<Ty> {
        Some(self.site.function().ty(self.reg(subject)?))
    }

    fn constant(&self, subject: Subject) -> Option<u64> {
        self.site.constant(self.reg(subject)?)
    }

    fn known(&mut self, subject: Subject) -> Option<Known> {
        match (self.bound)(subject)? {
            Bound::Other(Operand::Int { bits, value }) if bits <= u64::BITS => Some(Known {
                ones: value as u64 & low_mask(bits),
                ..Known::of_number(value)
            }),
            bound => self.site.known(bound.value()?),
        }
    }

    pub fn number(&self, subject: Subject) -> Option<i64> {
        match (self.bound)(subject)? {
            Bound::Immediate(number) => Some(number),
            Bound::Other(Operand::Float { bits, .. }) => Some(bits as i64),
            Bound::Other(operand) => operand.imm(),
            _ => {
                let value = self.constant(subject)? as i64;
                Operand::int(self.ty(subject)?.lane_bits(), value).imm()
            }
        }
    }

    fn width(&self, width: Width) -> Option<u32> {
        match width {
            Width::Stated(bits) => Some(bits),
            Width::Of(subject) => match (self.bound)(subject)? {
                Bound::Immediate(bits) => bits.try_into().ok(),
                _ => self.ty(subject).map(Ty::lane_bits),
            },
        }
    }
}
