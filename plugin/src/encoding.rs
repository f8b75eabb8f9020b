//! gmir's values beside LLVM's numbers and the bridge's records, in both directions.

use gmir::mir::{Flags, FloatFormat, JumpTableKind, Marks, MemFlags, Ordering, Predicate, Ty};

use crate::bridge::{BaseKind, Type, TypeKind, mark};

/// By the position of LLVM's bit. Bits 2 and 3 mark bundles.
const FLAGS: [Flags; 23] = [
    Flags::FRAME_SETUP,
    Flags::FRAME_DESTROY,
    Flags::NONE,
    Flags::NONE,
    Flags::NNAN,
    Flags::NINF,
    Flags::NSZ,
    Flags::ARCP,
    Flags::CONTRACT,
    Flags::AFN,
    Flags::REASSOC,
    Flags::NUW,
    Flags::NSW,
    Flags::EXACT,
    Flags::NOFPEXCEPT,
    Flags::NOMERGE,
    Flags::UNPREDICTABLE,
    Flags::NOCONVERGENT,
    Flags::NNEG,
    Flags::DISJOINT,
    Flags::NUSW,
    Flags::SAMESIGN,
    Flags::INBOUNDS,
];

/// By the position of LLVM's bit.
const MEM_FLAGS: [MemFlags; 6] = [
    MemFlags::LOAD,
    MemFlags::STORE,
    MemFlags::VOLATILE,
    MemFlags::NON_TEMPORAL,
    MemFlags::DEREFERENCEABLE,
    MemFlags::INVARIANT,
];

/// The marks that mean the same on a result and on an argument.
const PLAIN_MARKS: [(u16, Marks); 5] = [
    (mark::INTERNAL, Marks::INTERNAL),
    (mark::DEAD, Marks::DEAD),
    (mark::KILLED, Marks::KILLED),
    (mark::UNDEF, Marks::UNDEF),
    (mark::EARLY_CLOBBER, Marks::EARLY_CLOBBER),
];

/// By LLVM's number. It leaves 3 for `consume`, which it never uses.
pub const ORDERINGS: [Ordering; 8] = [
    Ordering::NotAtomic,
    Ordering::Unordered,
    Ordering::Monotonic,
    Ordering::NotAtomic,
    Ordering::Acquire,
    Ordering::Release,
    Ordering::AcqRel,
    Ordering::SeqCst,
];

/// By LLVM's number.
pub const FLOAT_FORMATS: [FloatFormat; 4] = [
    FloatFormat::Half,
    FloatFormat::BFloat,
    FloatFormat::Single,
    FloatFormat::Double,
];

/// By LLVM's number.
pub const JUMP_TABLE_KINDS: [JumpTableKind; 7] = [
    JumpTableKind::BlockAddress,
    JumpTableKind::GpRel64,
    JumpTableKind::GpRel32,
    JumpTableKind::LabelDifference32,
    JumpTableKind::LabelDifference64,
    JumpTableKind::Inline,
    JumpTableKind::Custom32,
];

/// What gmir calls each base of a memory operand. A name that ends in `.` is followed by an id or a handle.
pub const BASES: [(BaseKind, &str); 7] = [
    (BaseKind::Handle, "%ir."),
    (BaseKind::Stack, "%stack."),
    (BaseKind::FixedStack, "%fixed-stack."),
    (BaseKind::CallStack, "stack"),
    (BaseKind::Got, "got"),
    (BaseKind::JumpTable, "jump-table"),
    (BaseKind::ConstantPool, "constant-pool"),
];

/// What stands before each handle of [`MemNotes::aliasing`](crate::bridge::MemNotes::aliasing).
pub const ALIASING: [&str; 5] = [
    "!tbaa !",
    "!tbaa.struct !",
    "!alias.scope !",
    "!noalias !",
    "!noalias.addrspace !",
];

pub const RANGE: &str = "!range !";

/// LLVM's number for `eq`. Its float predicates start at 0.
const FIRST_INTEGER_PREDICATE: usize = 32;

/// The index of `value` in one of the tables above.
pub fn number_in<T: PartialEq>(table: &[T], value: T) -> u32 {
    let index = table.iter().position(|known| *known == value);
    index.expect("the table lists every value") as u32
}

pub fn flags_from(mut bits: u32) -> Flags {
    let mut flags = Flags::NONE;
    while bits != 0 {
        let lowest = FLAGS.get(bits.trailing_zeros() as usize);
        flags = flags | lowest.copied().unwrap_or_default();
        bits &= bits - 1;
    }
    flags
}

pub fn flag_bits(flags: Flags) -> u32 {
    if flags == Flags::NONE {
        return 0;
    }
    let set = (0..).zip(FLAGS).filter(|&(_, flag)| flags.intersects(flag));
    set.map(|(bit, _)| 1 << bit).sum()
}

pub fn mem_flags_from(bits: u16) -> MemFlags {
    let set = (0..).zip(MEM_FLAGS).filter(|(bit, _)| bits >> bit & 1 == 1);
    set.fold(MemFlags::NONE, |flags, (_, flag)| flags | flag)
}

pub fn mem_flag_bits(flags: MemFlags) -> u16 {
    let set = (0..).zip(MEM_FLAGS).filter(|it| flags.contains(it.1));
    set.map(|(bit, _)| 1 << bit).sum()
}

#[inline]
pub fn marks_from(bits: u16) -> Marks {
    if bits == 0 {
        return Marks::NONE;
    }
    let role = match (bits & mark::DEF != 0, bits & mark::IMPLICIT != 0) {
        (true, true) => Marks::IMPLICIT_DEF,
        (true, false) => Marks::DEF,
        (false, true) => Marks::IMPLICIT,
        (false, false) => Marks::NONE,
    };
    let set = PLAIN_MARKS.iter().filter(|(bit, _)| bits & bit != 0);
    set.fold(role, |marks, &(_, mark)| marks | mark)
}

#[inline]
pub fn mark_bits(marks: Marks, is_result: bool) -> u16 {
    let mut bits = 0;
    if is_result || marks.defines() {
        bits |= mark::DEF;
    }
    if marks == Marks::NONE {
        return bits;
    }
    if marks.intersects(Marks::IMPLICIT | Marks::IMPLICIT_DEF) {
        bits |= mark::IMPLICIT;
    }
    let set = PLAIN_MARKS
        .iter()
        .filter(|&&(_, mark)| marks.contains(mark));
    set.fold(bits, |bits, (bit, _)| bits | bit)
}

pub fn predicate_from(number: u32) -> Predicate {
    match (number as usize).checked_sub(FIRST_INTEGER_PREDICATE) {
        Some(index) => Predicate::INTEGER[index],
        None => Predicate::FLOAT[number as usize],
    }
}

pub fn predicate_number(predicate: Predicate) -> u32 {
    if predicate.is_float() {
        predicate as u32
    } else {
        FIRST_INTEGER_PREDICATE as u32 + number_in(&Predicate::INTEGER, predicate)
    }
}

/// `None` for a type past gmir's limit.
#[inline]
pub fn ty_from(record: Type) -> Option<Ty> {
    if u64::from(record.lanes) * u64::from(record.bits) > Ty::MAX_BITS.into() {
        return None;
    }
    let lane = match record.kind {
        TypeKind::None => return Some(Ty::NONE),
        TypeKind::Token => return Some(Ty::TOKEN),
        TypeKind::Scalar => Ty::scalar(record.bits),
        TypeKind::Pointer => Ty::pointer(record.space, record.bits),
    };
    Some(if record.is_scalable {
        Ty::scalable(record.lanes, lane)
    } else {
        Ty::vector(record.lanes, lane)
    })
}

#[inline]
pub fn type_record(ty: Ty) -> Type {
    let kind = match ty {
        Ty::NONE => TypeKind::None,
        Ty::TOKEN => TypeKind::Token,
        _ if ty.lane().is_pointer() => TypeKind::Pointer,
        _ => TypeKind::Scalar,
    };
    Type {
        kind,
        is_scalable: ty.is_scalable(),
        lanes: ty.lanes(),
        bits: ty.lane_bits(),
        space: ty.space(),
    }
}
