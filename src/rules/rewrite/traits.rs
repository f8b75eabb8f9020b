//! What can be told of a value at a glance. A [sieve](super::sieve) asks only this, which spares the matcher most rules.

use crate::mir::{Flags, Opcode, Predicate, Ty, low_mask};

/// How many of an instruction's operands are looked at.
pub(crate) const PLACES: usize = 3;
/// Where the traits of the instruction itself stand, after those of its operands.
pub(crate) const ROOT: usize = PLACES;

/// The bits below. The root has its flags in place of all but [`TYPE`] and [`DIVERGENT`].
pub(crate) type Traits = u32;

/// The opcode that makes the value, or the predicate that the operand is; 0 if that is out of sight.
pub(crate) const KIND: Traits = 0x1ff;
const FIRST_PREDICATE: Traits = 0x1c0;
const _: () = assert!(Opcode::ALL.len() < FIRST_PREDICATE as usize);

/// A constant, a splat of one, or an operand that is no register.
pub(crate) const CONSTANT: Traits = 1 << 9;
const ZERO: Traits = 1 << 10;
const ONE: Traits = 1 << 11;
const ALL_ONES: Traits = 1 << 12;
/// The operand is the one before it.
pub(crate) const REPEATS: Traits = 1 << 13;
/// The value's own instruction reads a constant.
pub(crate) const READS_CONSTANT: Traits = 1 << 14;
/// Of the kinds that the value's own instruction reads, each sets one of these bits. So do the low bits of a constant.
pub(crate) const READS: Traits = 0x1ff << 15;

/// A digest of the type.
pub(crate) const TYPE: Traits = 0x1f << 24;
pub(crate) const DIVERGENT: Traits = 1 << 29;
pub(crate) const ONE_USE: Traits = 1 << 30;
/// As [`CONSTANT`], but only for a register.
pub(crate) const CONSTANT_REGISTER: Traits = 1 << 31;
/// What only guards ask for.
pub(crate) const OF_GUARDS: Traits = TYPE | DIVERGENT | ONE_USE | CONSTANT_REGISTER;

#[inline]
pub(crate) const fn of_opcode(opcode: Opcode) -> Traits {
    opcode as Traits + 1
}

#[inline]
pub(crate) fn of_predicate(predicate: Predicate) -> Traits {
    FIRST_PREDICATE + predicate as Traits
}

#[inline]
pub(crate) fn of_flags(flags: Flags) -> Traits {
    flags.bits() & !OF_GUARDS
}

#[inline]
pub(crate) fn of_type(ty: Ty) -> Traits {
    let digest = ty.packed().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - TYPE.count_ones());
    (digest as Traits) << TYPE.trailing_zeros()
}

/// Of a constant whose lanes have `bits`.
#[inline]
pub(crate) fn of_number(value: u64, bits: u32) -> Traits {
    CONSTANT
        | only_if(value == 0, ZERO)
        | only_if(value == 1, ONE)
        | only_if(value == low_mask(bits), ALL_ONES)
        | if bits < LOW_BITS {
            READS
        } else {
            of_low_bits(value)
        }
}

const LOW_BITS: u32 = 3;

/// What each constant has that equals `value` at its own width. Any `G_CONSTANT` has the first of [`READS`].
#[inline]
pub(crate) fn of_low_bits(value: u64) -> Traits {
    2 << (READS.trailing_zeros() + (value & low_mask(LOW_BITS)) as u32)
}

/// What a value gets from an operand of its instruction that has these traits. Below that, it tells of the operand
/// itself whether it [`IS_UNSEEN`] or [`IS_VARIABLE`].
#[inline(always)]
pub(crate) fn of_reader(operand: Traits) -> Traits {
    const COUNT: usize = (KIND | CONSTANT) as usize + 1;
    static TABLE: [Traits; COUNT] = {
        let mut table = [0; COUNT];
        let mut traits = 0;
        while traits < COUNT as Traits {
            let kind = traits & KIND;
            table[traits as usize] = reading(kind)
                | only_if(traits & CONSTANT != 0, READS_CONSTANT)
                | only_if(kind == 0, IS_UNSEEN)
                | only_if(!may_be_constant(kind), IS_VARIABLE);
            traits += 1;
        }
        table
    };
    TABLE[operand as usize % COUNT]
}

/// Nothing is known of the operand.
pub(crate) const IS_UNSEEN: Traits = 1;
/// The operand is surely no constant.
pub(crate) const IS_VARIABLE: Traits = 2;

const fn only_if(holds: bool, traits: Traits) -> Traits {
    if holds { traits } else { 0 }
}

#[inline]
pub(crate) const fn reading(kind: Traits) -> Traits {
    1 << (READS.trailing_zeros() + kind % READS.count_ones())
}

/// What a comparison gets from its predicate, in either order of its operands.
#[inline]
pub(crate) fn comparing(predicate: Predicate) -> Traits {
    reading(of_predicate(predicate).min(of_predicate(predicate.swapped())))
}

/// Whether an instruction of this kind may give a constant.
#[inline]
pub(crate) const fn may_be_constant(kind: Traits) -> bool {
    use Opcode::*;
    kind == of_opcode(Constant)
        || kind == of_opcode(Fconstant)
        || kind == of_opcode(BuildVector)
        || kind == of_opcode(BuildVectorTrunc)
}
