//! gmir's values beside LLVM's numbers and the bridge's records, in both directions.

use std::borrow::Cow;

use gmir::internal::mir::{
    Base, Handle, JumpTableKind, MemData, MemFlags, Name, Ordering, Symbol, SymbolKind,
};

use crate::bridge::{self, BaseKind, NONE};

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
pub const JUMP_TABLE_KINDS: [JumpTableKind; 7] = [
    JumpTableKind::BlockAddress,
    JumpTableKind::GpRel64,
    JumpTableKind::GpRel32,
    JumpTableKind::LabelDifference32,
    JumpTableKind::LabelDifference64,
    JumpTableKind::Inline,
    JumpTableKind::Custom32,
];

/// The index of `value` in one of the tables above.
pub fn number_in<T: PartialEq>(table: &[T], value: T) -> u32 {
    let index = table.iter().position(|known| *known == value);
    index.expect("the table lists every value") as u32
}

#[inline]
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

#[inline]
pub fn mem_from(record: &bridge::Mem) -> MemData {
    let flags = MemFlags::from_bits(record.flags.into());
    let mut mem = MemData::new(flags, record.ty, record.base_align, record.space);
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
    mem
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
        flags: mem.flags.bits() as u16,
        ordering: number_in(&ORDERINGS, mem.ordering) as u8,
        failure_ordering: number_in(&ORDERINGS, mem.failure_ordering) as u8,
        ty: mem.ty,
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
