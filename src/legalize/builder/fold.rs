//! The one constant folder, for the legalizer and the combiners. It shares nothing with the validator, which checks it.
//!
//! An operation that would be poison or undefined is not folded. Nor is a float operation that meets a NaN or a
//! denormal, so the result holds in every denormal mode.

use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use crate::mir::Opcode::{self, *};
use crate::mir::{Operand, Predicate, Ty, float_bits, low_mask};
use crate::rules::{Format, Subtarget};

/// One lane of at most 64 bits.
#[derive(Clone, Copy)]
pub(crate) struct Lane {
    /// Zero above `width`.
    pub bits: u64,
    pub width: u32,
}

impl Lane {
    fn signed(self) -> i64 {
        sign_extended(self.bits, self.width) as i64
    }

    /// As a number that cannot overflow in one sum.
    fn extended(self, is_signed: bool) -> i128 {
        if is_signed {
            self.signed().into()
        } else {
            self.bits.into()
        }
    }
}

fn sign_extended(bits: u64, width: u32) -> u64 {
    let unused = 64 - width;
    (((bits << unused) as i64) >> unused) as u64
}

/// One lane of the result, which has the type `ty`. `bare` is the operation's predicate or bare number, if it has one.
pub(crate) fn fold(
    subtarget: &Subtarget,
    opcode: Opcode,
    bare: Option<Operand>,
    ty: Ty,
    args: &[Lane],
) -> Option<u64> {
    let width = ty.lane_bits();
    let bits = if opcode.gives_float() || opcode.takes_float(0) {
        Floats { subtarget }.fold(opcode, bare, width, args)?
    } else {
        match (args, bare) {
            (&[x], None) => unary(opcode, x)?,
            (&[x], Some(Operand::Imm(kept @ 1..=64))) if opcode == SextInreg => {
                sign_extended(x.bits, kept as u32)
            }
            (&[x, y], Some(Operand::Predicate(predicate))) => compare(predicate, x, y).into(),
            (&[x, y], None) => binary(opcode, x, y)?,
            (&[x, y, z], None) => ternary(opcode, x, y, z)?,
            _ => return None,
        }
    };
    // A comparison of vectors fills each lane with its truth value.
    let is_mask = ty.is_vector() && matches!(opcode, Icmp | Fcmp | IsFpclass);
    let bits = if is_mask { bits.wrapping_neg() } else { bits };
    Some(bits & low_mask(width))
}

fn unary(opcode: Opcode, x: Lane) -> Option<u64> {
    let unused = 64 - x.width;
    Some(match opcode {
        Anyext | Zext | Trunc | Freeze => x.bits,
        Sext => x.signed() as u64,
        Abs => x.signed().unsigned_abs(),
        Ctpop => x.bits.count_ones().into(),
        CtlzZeroUndef | CttzZeroUndef if x.bits == 0 => return None,
        Ctlz | CtlzZeroUndef => (x.bits.leading_zeros() - unused).into(),
        Cttz | CttzZeroUndef => x.bits.trailing_zeros().min(x.width).into(),
        Bswap => x.bits.swap_bytes() >> unused,
        Bitreverse => x.bits.reverse_bits() >> unused,
        _ => return None,
    })
}

fn binary(opcode: Opcode, x: Lane, y: Lane) -> Option<u64> {
    let is_signed = crate::legalize::integer::is_signed(opcode);
    let left = x.extended(is_signed);
    let right = y.extended(is_signed);
    let least = if is_signed { -1 << (x.width - 1) } else { 0 };
    let most = least + i128::from(low_mask(x.width));
    let result = match opcode {
        Add => left + right,
        Sub => left - right,
        Mul => left.wrapping_mul(right),
        Umulh | Smulh => left.wrapping_mul(right) >> x.width,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        Umin | Smin => left.min(right),
        Umax | Smax => left.max(right),
        Abdu | Abds => (left - right).abs(),
        Ucmp | Scmp => (left - right).signum(),
        Uavgfloor | Savgfloor => (left + right) >> 1,
        Uavgceil | Savgceil => (left + right + 1) >> 1,
        Uaddsat | Saddsat => (left + right).clamp(least, most),
        Usubsat | Ssubsat => (left - right).clamp(least, most),
        Udiv | Sdiv | Urem | Srem if right == 0 || left / right > most => return None,
        Udiv | Sdiv => left / right,
        Urem | Srem => left % right,
        Shl | Lshr | Ashr | Ushlsat | Sshlsat if y.bits >= x.width.into() => return None,
        Shl => left << y.bits,
        Lshr | Ashr => left >> y.bits,
        Ushlsat | Sshlsat => (left << y.bits).clamp(least, most),
        Rotl => return ternary(Fshl, x, x, y),
        Rotr => return ternary(Fshr, x, x, y),
        _ => return None,
    };
    Some(result as u64)
}

fn ternary(opcode: Opcode, x: Lane, y: Lane, z: Lane) -> Option<u64> {
    let pair = || u128::from(x.bits) << x.width | u128::from(y.bits);
    let rotation = (z.bits % u64::from(x.width)) as u32;
    Some(match opcode {
        Select if x.bits & 1 == 1 => y.bits,
        Select => z.bits,
        Fshl => (pair() >> (x.width - rotation)) as u64,
        Fshr => (pair() >> rotation) as u64,
        Ubfx | Sbfx if z.bits == 0 || y.bits.saturating_add(z.bits) > x.width.into() => {
            return None;
        }
        Ubfx => x.bits >> y.bits & low_mask(z.bits as u32),
        Sbfx => sign_extended(x.bits >> y.bits, z.bits as u32),
        _ => return None,
    })
}

fn compare(predicate: Predicate, x: Lane, y: Lane) -> bool {
    let is_signed = predicate.is_signed();
    let order = x.extended(is_signed).cmp(&y.extended(is_signed));
    match predicate.unsigned() {
        Predicate::Eq => order.is_eq(),
        Predicate::Ne => order.is_ne(),
        Predicate::Ugt => order.is_gt(),
        Predicate::Uge => order.is_ge(),
        Predicate::Ult => order.is_lt(),
        _ => order.is_le(),
    }
}

/// Works in doubles, which have enough digits that rounding again to a single or a half changes no sum, product,
/// quotient or root.
struct Floats<'s> {
    subtarget: &'s Subtarget,
}

impl Floats<'_> {
    /// `None` for a denormal, or a format other than half, single and double.
    fn decode(&self, lane: Lane) -> Option<f64> {
        let (value, least_normal) = match self.subtarget.float_format(lane.width)? {
            Format::Half => (decode_half(lane.bits), 2f64.powi(-14)),
            Format::Single => (
                f32::from_bits(lane.bits as u32).into(),
                f32::MIN_POSITIVE.into(),
            ),
            Format::Double => (f64::from_bits(lane.bits), f64::MIN_POSITIVE),
            _ => return None,
        };
        let is_denormal = value != 0.0 && value.abs() < least_normal;
        (!is_denormal).then_some(value)
    }

    fn encode(&self, value: f64, width: u32) -> Option<u64> {
        let bits = float_bits(width, value)?;
        self.decode(Lane { bits, width })
            .filter(|value| !value.is_nan())
            .and(Some(bits))
    }

    fn fold(
        &self,
        opcode: Opcode,
        bare: Option<Operand>,
        width: u32,
        args: &[Lane],
    ) -> Option<u64> {
        let sign = 1 << (width - 1);
        let value = match (opcode, args, bare) {
            (Fneg, &[x], _) => return Some(x.bits ^ sign),
            (Fabs, &[x], _) => return Some(x.bits & !sign),
            (Fcopysign, &[x, y], _) => {
                return Some(x.bits & !sign | y.bits >> (y.width - 1) << (width - 1));
            }
            (Fcmp, &[x, y], Some(Operand::Predicate(predicate))) => {
                return Some(compare_floats(predicate, self.decode(x)?, self.decode(y)?).into());
            }
            (Fptosi | Fptoui, &[x], _) => {
                return to_integer(self.decode(x)?, width, opcode == Fptosi);
            }
            // Every integer that a half can reach is exact in a single.
            (Sitofp | Uitofp, &[x], _) if width < 64 => {
                (x.extended(opcode == Sitofp) as f32).into()
            }
            (Sitofp | Uitofp, &[x], _) => x.extended(opcode == Sitofp) as f64,
            (Fldexp, &[x, by], _) if by.signed().abs() < 1000 => {
                self.decode(x)? * 2f64.powi(by.signed() as i32)
            }
            (_, _, None) if opcode.gives_float() && opcode.is_pure() => {
                let number = |&lane: &Lane| self.decode(lane).filter(|value| !value.is_nan());
                let numbers: smallvec::SmallVec<[f64; 3]> =
                    args.iter().map(number).collect::<Option<_>>()?;
                arithmetic(opcode, width, &numbers)?
            }
            _ => return None,
        };
        self.encode(value, width)
    }
}

fn arithmetic(opcode: Opcode, width: u32, numbers: &[f64]) -> Option<f64> {
    Some(match (opcode, numbers) {
        (Fadd, &[x, y]) => x + y,
        (Fsub, &[x, y]) => x - y,
        (Fmul, &[x, y]) => x * y,
        (Fdiv, &[x, y]) => x / y,
        (Frem, &[x, y]) => x % y,
        (Fpow, &[x, y]) => x.powf(y),
        (Fma, &[x, y, z]) if width == 64 => x.mul_add(y, z),
        (Fma, &[x, y, z]) if width == 32 => (x as f32).mul_add(y as f32, z as f32).into(),
        // This order puts -0 below +0.
        (Fminnum | FminnumIeee | Fminimum | Fminimumnum, &[x, y]) => {
            std::cmp::min_by(x, y, f64::total_cmp)
        }
        (Fmaxnum | FmaxnumIeee | Fmaximum | Fmaximumnum, &[x, y]) => {
            std::cmp::max_by(x, y, f64::total_cmp)
        }
        (Fpext | Fptrunc | Fcanonicalize, &[x]) => x,
        (Fsqrt, &[x]) => x.sqrt(),
        (Ffloor, &[x]) => x.floor(),
        (Fceil, &[x]) => x.ceil(),
        (IntrinsicTrunc, &[x]) => x.trunc(),
        (IntrinsicRound, &[x]) => x.round(),
        (IntrinsicRoundeven | Frint | Fnearbyint, &[x]) => x.round_ties_even(),
        (Fexp, &[x]) => x.exp(),
        (Fexp2, &[x]) => x.exp2(),
        (Flog, &[x]) => x.ln(),
        (Flog2, &[x]) => x.log2(),
        (Flog10, &[x]) => x.log10(),
        (Fsin, &[x]) => x.sin(),
        (Fcos, &[x]) => x.cos(),
        _ => return None,
    })
}

/// A float predicate's number has one bit for each outcome that makes it true.
fn compare_floats(predicate: Predicate, x: f64, y: f64) -> bool {
    let outcome = match x.partial_cmp(&y) {
        Some(std::cmp::Ordering::Equal) => 1,
        Some(std::cmp::Ordering::Greater) => 2,
        Some(std::cmp::Ordering::Less) => 4,
        None => 8,
    };
    predicate as u8 & outcome != 0
}

fn to_integer(value: f64, width: u32, is_signed: bool) -> Option<u64> {
    let whole = value.trunc();
    let end = 2f64.powi(width as i32 - i32::from(is_signed));
    let start = if is_signed { -end } else { 0.0 };
    (start..end)
        .contains(&whole)
        .then_some(whole as i128 as u64)
}

fn decode_half(bits: u64) -> f64 {
    let double: Double = Half::from_bits(bits.into()).convert(&mut false).value;
    f64::from_bits(double.to_bits() as u64)
}
