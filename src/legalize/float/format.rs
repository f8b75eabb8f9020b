//! The layout of IEEE floats, and shorthands for float lowerings.

use rustc_apfloat::ieee::{BFloat, Quad, X87DoubleExtended};

use crate::legalize::Builder;
use crate::mir::Opcode::*;
use crate::mir::{Flags, Operand, Predicate, Reg, Ty, converted, float_bits};

use crate::rules;

#[derive(Clone, Copy)]
pub(super) struct Format {
    pub bits: u32,
    pub fraction: u32,
    pub bias: i32,
}

const QUAD: Format = Format {
    bits: 128,
    fraction: 112,
    bias: 16383,
};

impl Format {
    /// For a format of at most 64 bits.
    pub fn infinity(self) -> u64 {
        (2 * self.bias as u64 + 1) << self.fraction
    }
}

impl Builder<'_> {
    /// The format of a lane of `x`. Any but half, single and double is refused.
    pub(super) fn format(&mut self, x: Reg) -> Option<Format> {
        let bits = self.ty(x).lane_bits();
        let (fraction, bias) = match self.subtarget.float_format(bits) {
            Some(rules::Format::Half) => (10, 15),
            Some(rules::Format::Single) => (23, 127),
            Some(rules::Format::Double) => (52, 1023),
            _ => {
                return self.decline(
                    "this lowering is for floats of 16, 32 or 64 bits, in IEEE's formats",
                );
            }
        };
        Some(Format {
            bits,
            fraction,
            bias,
        })
    }

    /// As [`format`](Self::format), and a vector is refused too.
    pub(super) fn scalar_format(&mut self, x: Reg) -> Option<Format> {
        self.require(!self.ty(x).is_vector(), "this lowering is for scalars")?;
        self.format(x)
    }

    /// As [`scalar_format`](Self::scalar_format), but a quad is taken too.
    pub(super) fn any_ieee_format(&mut self, x: Reg) -> Option<Format> {
        let ty = self.ty(x);
        if ty.is_scalar() && self.subtarget.float_format(ty.bits()) == Some(rules::Format::Quad) {
            return Some(QUAD);
        }
        self.scalar_format(x)
    }

    /// The nearest float of the target's format for `ty`, in every lane.
    pub fn float(&mut self, ty: Ty, value: f64) -> Reg {
        let width = ty.lane_bits();
        let bits = match self.subtarget.float_format(width) {
            Some(rules::Format::Quad) => converted::<Quad>(value),
            Some(rules::Format::X87) => converted::<X87DoubleExtended>(value),
            Some(rules::Format::BFloat) => converted::<BFloat>(value),
            _ => float_bits(width, value).map(u128::from).unwrap_or_else(|| {
                self.refuse(&format!(
                    "the rules declare no float format of {width} bits"
                ));
                0
            }),
        };
        self.float_of_128_bits(ty, bits)
    }

    fn float_of_128_bits(&mut self, ty: Ty, bits: u128) -> Reg {
        match ty.lane_bits() {
            ..=64 => self.float_constant(ty, bits as u64),
            _ => self.constant_of_128_bits(ty, bits),
        }
    }

    /// `2^exponent`, or infinity where the format has no such number.
    pub(super) fn power_of_two(&mut self, format: Format, exponent: u32) -> Reg {
        let bias = format.bias as u32;
        let bits = u128::from(exponent.min(bias + 1) + bias) << format.fraction;
        self.float_of_128_bits(Ty::scalar(format.bits), bits)
    }

    pub(super) fn constant_of_128_bits(&mut self, ty: Ty, bits: u128) -> Reg {
        match ty.lane_bits() {
            ..=64 => self.constant(ty, bits as i64),
            _ => self.wide_constant(ty, &[bits as u64, (bits >> 64) as u64]),
        }
    }

    /// A float operation on `x` and a constant.
    pub(crate) fn with_float(&mut self, opcode: crate::mir::Opcode, x: Reg, value: f64) -> Reg {
        let y = self.float(self.ty(x), value);
        self.binary(opcode, x, y)
    }

    /// A comparison of `x` with a constant.
    pub(crate) fn compare_float(&mut self, predicate: Predicate, x: Reg, value: f64) -> Reg {
        let y = self.float(self.ty(x), value);
        self.compare(predicate, x, y)
    }

    /// One of two float constants.
    pub(crate) fn select_float(
        &mut self,
        condition: Reg,
        ty: Ty,
        if_true: f64,
        if_false: f64,
    ) -> Reg {
        let if_true = self.float(ty, if_true);
        let if_false = self.float(ty, if_false);
        self.select(condition, if_true, if_false)
    }

    /// `x * y + z`, rounded once.
    pub(crate) fn fma(&mut self, x: Reg, y: Reg, z: Reg) -> Reg {
        self.op(Fma, self.ty(x), &[x, y, z])
    }

    /// `z - x * y`, rounded once.
    pub(crate) fn residual(&mut self, z: Reg, x: Reg, y: Reg) -> Reg {
        let negated = self.unary(Fneg, x);
        self.fma(negated, y, z)
    }

    /// Whether `x` is in one of the classes of a `G_IS_FPCLASS` mask.
    pub(crate) fn is_in_class(&mut self, x: Reg, classes: i64) -> Reg {
        let args = [x.into(), Operand::Imm(classes)];
        self.op_with(IsFpclass, Flags::NONE, self.ty(x).with_lane(Ty::S1), &args)
    }

    /// Whether `x` is known to be no signalling NaN.
    pub(crate) fn is_quiet(&mut self, x: Reg) -> bool {
        if let Some((bits, format)) = self
            .constant_value(x)
            .filter(|_| !self.ty(x).is_vector() && self.ty(x).bits() <= 64)
            .and_then(|bits| Some((bits, self.format(x)?)))
        {
            return bits & format.infinity() != format.infinity()
                || bits << (64 - format.fraction) == 0;
        }
        self.definition(x)
            .is_some_and(|def| self.function.gives_quiet_float(def))
    }

    /// Whether the single `x` is a half that was extended, and so is far from its format's denormals and limits.
    pub(crate) fn is_extended_half(&self, x: Reg) -> bool {
        self.definition(x).is_some_and(|def| {
            self.function.opcode(def) == Fpext
                && self.function.args(def)[0]
                    .reg()
                    .is_some_and(|from| self.ty(from) == Ty::S16)
        })
    }
}
