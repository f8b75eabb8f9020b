//! Types.

use super::{Parser, Result};
use crate::mir::{Spelling, Ty};

pub(super) const MAX_SPACE: u64 = (1 << 24) - 1;

impl Parser<'_, '_> {
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<(Ty, Spelling)> {
        if self.sees("s32)") {
            self.at += 3;
            return Ok((Ty::S32, Spelling::Bits));
        }
        self.any_ty()
    }

    fn any_ty(&mut self) -> Result<(Ty, Spelling)> {
        self.blanks();
        if self.peek() == b'<' {
            return self.vector();
        }
        if self.peek() == b's' && self.sees("s0") && !self.is_word_byte(self.at + 2) {
            self.at += 2;
            return Ok((Ty::TOKEN, Spelling::Bits));
        }
        self.lane()
    }

    #[inline]
    fn lane(&mut self) -> Result<(Ty, Spelling)> {
        let start = self.at;
        let spelling = match self.peek() {
            b'b' if self.eat("bf16") => return Ok((Ty::S16, Spelling::BrainFloat)),
            _ if !self.byte(start + 1).is_ascii_digit() => None,
            b's' => Some(Spelling::Bits),
            b'i' => Some(Spelling::Integer),
            b'f' => Some(Spelling::Float),
            b'p' => {
                self.at += 1;
                let space = self.number("an address space", MAX_SPACE)? as u32;
                let known = self.reader.pointer_bits.get(space as usize).copied();
                return Ok((
                    Ty::pointer(
                        space,
                        known.unwrap_or_else(|| self.reader.look_up_pointer_bits(space)),
                    ),
                    Spelling::Bits,
                ));
            }
            _ => None,
        };
        let Some(spelling) = spelling else {
            return Err(self.expected("a type such as `s32`, `p1` or `<4 x s16>`"));
        };
        self.at += 1;
        let bits = self.width()?;
        if spelling == Spelling::Float && !matches!(bits, 16 | 32 | 64 | 80 | 128) {
            return self.reject(start, "a float has 16, 32, 64, 80 or 128 bits");
        }
        Ok((Ty::scalar(bits), spelling))
    }

    #[inline]
    pub(super) fn width(&mut self) -> Result<u32> {
        match self.number("the width of a type", Ty::MAX_BITS.into())? {
            0 => self.reject(self.at - 1, "a type needs at least one bit"),
            bits => Ok(bits as u32),
        }
    }

    fn vector(&mut self) -> Result<(Ty, Spelling)> {
        let start = self.at;
        self.expect_sign("<")?;
        let is_scalable = self.eat("vscale");
        if is_scalable {
            self.expect_sign(" x ")?;
        }
        let lanes = self.number("the number of lanes", Ty::MAX_BITS.into())? as u32;
        self.expect_sign(" x ")?;
        let (lane, spelling) = self.lane()?;
        self.close(">")?;
        if lanes == 0 {
            return self.reject(start, "a vector needs at least one lane");
        }
        if u64::from(lanes) * u64::from(lane.bits()) > Ty::MAX_BITS.into() {
            return self.reject(
                start,
                format!("this type is wider than the limit of {} bits", Ty::MAX_BITS),
            );
        }
        self.tidy &= lanes > 1 || is_scalable;
        Ok((
            if is_scalable {
                Ty::scalable(lanes, lane)
            } else {
                Ty::vector(lanes, lane)
            },
            spelling,
        ))
    }
}
