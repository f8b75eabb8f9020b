//! What each operation computes on numbers: in one machine word, and at any width.

use num_bigint::BigUint;
use num_traits::{One, Zero};
use smallvec::SmallVec;

use super::Op;
use crate::mir::low_mask;

/// A number, lowest word first, with the unused bits of its last word zero.
pub(crate) type Words = SmallVec<[u64; 2]>;

#[inline(always)]
pub(crate) fn word_count(width: u32) -> usize {
    (width as usize + 63) >> 6
}

/// For operands and a result of at most 64 bits; `width` is that of `a`. The caller masks the result.
#[inline(always)]
pub(crate) fn narrow(op: Op, width: u32, a: u64, b: u64, c: u64) -> u64 {
    match op {
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Udiv => a.checked_div(b).unwrap_or(u64::MAX),
        Op::Urem => a.checked_rem(b).unwrap_or(a),
        Op::Shl | Op::Lshr if b >= 64 => 0,
        Op::Shl => a << b,
        Op::Lshr => a >> b,
        Op::Ashr => (((a << (64 - width)) as i64 >> (64 - width)) >> b.min(63)) as u64,
        Op::Eq => (a == b) as u64,
        Op::Ult => (a < b) as u64,
        Op::Ite if a != 0 => b,
        Op::Ite => c,
        Op::Extract(offset) => a >> offset,
        Op::Concat => a | (b << width),
        Op::Sext => ((a << (64 - width)) as i64 >> (64 - width)) as u64,
        Op::Ctlz => (a.leading_zeros() - (64 - width)) as u64,
        Op::Ctpop => a.count_ones() as u64,
        Op::Reverse => a.reverse_bits() >> (64 - width),
        Op::Small(_) | Op::Ones | Op::Large(_) | Op::Input(_) | Op::Slot(_) | Op::Call(_) => {
            unreachable!("{op:?}")
        }
    }
}

/// The same at any width. `first_width` is that of the first argument.
pub(crate) fn wide(op: Op, width: u32, first_width: u32, args: &[BigUint]) -> BigUint {
    let a = &args[0];
    let b = &args[args.len().min(2) - 1];
    let mask = big_mask(width);
    let amount = || u32::try_from(b).map_or(width, |amount| amount.min(width));
    let negative = a.bit(u64::from(first_width) - 1);
    let result = match op {
        Op::Not => a ^ &mask,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Add => a + b,
        Op::Sub => a + (b ^ &mask) + 1u8,
        Op::Mul => a * b,
        Op::Udiv if b.is_zero() => mask.clone(),
        Op::Udiv => a / b,
        Op::Urem if b.is_zero() => a.clone(),
        Op::Urem => a % b,
        Op::Shl => a << amount(),
        Op::Ashr if negative => ((a ^ &mask) >> amount()) ^ &mask,
        Op::Lshr | Op::Ashr => a >> amount(),
        Op::Eq => u8::from(a == b).into(),
        Op::Ult => u8::from(a < b).into(),
        Op::Ite => args[if a.is_zero() { 2 } else { 1 }].clone(),
        Op::Extract(offset) => a >> offset,
        Op::Concat => a | (b << first_width),
        Op::Sext if negative => a | (&mask << first_width),
        Op::Sext => a.clone(),
        Op::Ctlz => (u64::from(width) - a.bits()).into(),
        Op::Ctpop => a.count_ones().into(),
        Op::Reverse => {
            let words: Words = a.iter_u64_digits().rev().map(u64::reverse_bits).collect();
            (big(&words) << width) >> (words.len() * 64)
        }
        Op::Small(_) | Op::Ones | Op::Large(_) | Op::Input(_) | Op::Slot(_) | Op::Call(_) => {
            unreachable!("{op:?}")
        }
    };
    result & mask
}

pub(super) fn big_mask(width: u32) -> BigUint {
    (BigUint::one() << width) - 1u8
}

pub(crate) fn big(words: &[u64]) -> BigUint {
    let mut digits = Vec::with_capacity(words.len() * 2);
    for &word in words {
        digits.extend_from_slice(&[word as u32, (word >> 32) as u32]);
    }
    BigUint::new(digits)
}

pub(crate) fn write_big(value: &BigUint, words: &mut [u64]) {
    let mut digits = value.iter_u64_digits();
    words.fill_with(|| digits.next().unwrap_or(0));
}

/// At most 64 bits of `words`, from bit `offset`.
#[inline(always)]
pub(crate) fn read_bits(words: &[u64], offset: u32, count: u32) -> u64 {
    let index = offset as usize >> 6;
    let shift = offset & 63;
    let high = if shift + count > 64 {
        words[index + 1] << (64 - shift)
    } else {
        0
    };
    (words[index] >> shift | high) & low_mask(count)
}

pub(crate) fn copy_bits(
    to: &mut [u64],
    mut to_offset: u32,
    from: &[u64],
    mut from_offset: u32,
    mut count: u32,
) {
    while count > 0 {
        let shift = to_offset & 63;
        let step = count.min(64 - shift);
        let word = &mut to[to_offset as usize >> 6];
        *word = *word & !(low_mask(step) << shift) | read_bits(from, from_offset, step) << shift;
        to_offset += step;
        from_offset += step;
        count -= step;
    }
}
