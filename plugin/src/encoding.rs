//! gmir's values beside LLVM's numbers and the bridge's records, in both directions.

use std::borrow::Cow;
use std::sync::LazyLock;

use gmir::internal::mir::{
    Base, Flags, FloatFormat, Handle, JumpTableKind, Marks, MemData, MemFlags, Name, Opcode,
    Ordering, Predicate, Symbol, SymbolKind, Ty,
};

use crate::bridge::{self, BaseKind, NONE, Type, TypeKind, mark};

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
const ORDERINGS: [Ordering; 8] = [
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

/// The name of each generic opcode, by gmir's number for it.
static OPCODE_NAMES: LazyLock<Vec<Name>> =
    LazyLock::new(|| Opcode::ALL.iter().map(|it| it.name().into()).collect());

/// LLVM's number for `eq`. Its float predicates start at 0.
const FIRST_INTEGER_PREDICATE: usize = 32;

/// The index of `value` in one of the tables above.
pub fn number_in<T: PartialEq>(table: &[T], value: T) -> u32 {
    let index = table.iter().position(|known| *known == value);
    index.expect("the table lists every value") as u32
}

#[inline]
pub fn opcode_name(opcode: Opcode) -> Name {
    OPCODE_NAMES[opcode as usize]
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

fn mem_flags_from(bits: u16) -> MemFlags {
    let set = (0..).zip(MEM_FLAGS).filter(|(bit, _)| bits >> bit & 1 == 1);
    set.fold(MemFlags::NONE, |flags, (_, flag)| flags | flag)
}

fn mem_flag_bits(flags: MemFlags) -> u16 {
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

pub fn symbol_from(record: &bridge::Symbol) -> Symbol {
    use bridge::SymbolKind as Kind;
    let named = |kind| Symbol::new(kind, Name::from_number(record.id));
    let bare = match record.kind {
        Kind::Global => named(SymbolKind::Global),
        Kind::External => named(SymbolKind::External),
        Kind::BlockAddress => named(SymbolKind::BlockAddress),
        Kind::Label => named(SymbolKind::Label),
        Kind::Constant => SymbolKind::Constant(record.id).into(),
        Kind::JumpTable => SymbolKind::JumpTable(record.id).into(),
        Kind::Stack => SymbolKind::Stack(record.id).into(),
        Kind::FixedStack => SymbolKind::FixedStack(record.id).into(),
    };
    bare.with_flags(Name::from_number(record.flags))
        .with_offset(record.offset)
}

pub fn symbol_record(symbol: Symbol) -> bridge::Symbol {
    use bridge::SymbolKind as Kind;
    let name = symbol.name.number();
    let (kind, id) = match symbol.kind {
        SymbolKind::Global => (Kind::Global, name),
        SymbolKind::External => (Kind::External, name),
        SymbolKind::BlockAddress => (Kind::BlockAddress, name),
        SymbolKind::Label => (Kind::Label, name),
        SymbolKind::Constant(id) => (Kind::Constant, id),
        SymbolKind::JumpTable(id) => (Kind::JumpTable, id),
        SymbolKind::Stack(id) => (Kind::Stack, id),
        SymbolKind::FixedStack(id) => (Kind::FixedStack, id),
    };
    bridge::Symbol {
        kind,
        id,
        plain_name: match symbol.plain_name() {
            Cow::Borrowed(_) => name,
            Cow::Owned(unquoted) => Name::new(&unquoted).number(),
        },
        flags: symbol.flags.number(),
        offset: symbol.offset,
    }
}

/// `None` for a type past gmir's limit.
#[inline]
pub fn mem_from(record: &bridge::Mem) -> Option<MemData> {
    let flags = mem_flags_from(record.flags);
    let mut mem = MemData::new(flags, ty_from(record.ty)?, record.base_align, record.space);
    mem.offset = record.offset;
    mem.ordering = ORDERINGS[usize::from(record.ordering)];
    mem.failure_ordering = ORDERINGS[usize::from(record.failure_ordering)];
    mem.scope = Name::from_number(record.scope);
    mem.target_flags = Name::from_number(record.target_flags);
    mem.aliasing = Handle(record.aliasing);
    mem.range = Handle(record.range);
    mem.base = match record.base {
        BaseKind::None => Base::Unknown,
        BaseKind::Handle => Base::Value(Handle(record.base_id)),
        BaseKind::CallStack => Base::CallStack,
        BaseKind::Got => Base::Got,
        BaseKind::JumpTable => Base::JumpTable,
        BaseKind::ConstantPool => Base::ConstantPool,
        BaseKind::Stack => Base::Stack(record.base_id, Name::NONE),
        BaseKind::FixedStack => Base::FixedStack(record.base_id),
    };
    Some(mem)
}

pub fn mem_record(mem: &MemData) -> bridge::Mem {
    let (base, base_id) = match mem.base {
        Base::Unknown => (BaseKind::None, 0),
        Base::Value(handle) => (BaseKind::Handle, handle.0),
        Base::CallStack => (BaseKind::CallStack, 0),
        Base::Got => (BaseKind::Got, 0),
        Base::JumpTable => (BaseKind::JumpTable, 0),
        Base::ConstantPool => (BaseKind::ConstantPool, 0),
        Base::Stack(id, _) => (BaseKind::Stack, id),
        Base::FixedStack(id) => (BaseKind::FixedStack, id),
    };
    bridge::Mem {
        given: NONE,
        flags: mem_flag_bits(mem.flags),
        ordering: number_in(&ORDERINGS, mem.ordering) as u8,
        failure_ordering: number_in(&ORDERINGS, mem.failure_ordering) as u8,
        ty: type_record(mem.ty),
        base,
        base_id,
        space: mem.space,
        scope: mem.scope.number(),
        target_flags: mem.target_flags.number(),
        aliasing: mem.aliasing.0,
        range: mem.range.0,
        offset: mem.offset,
        base_align: mem.base_align.max(1),
    }
}
