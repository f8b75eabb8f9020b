//! Memory operands: what follows `::`.

use cranelift_entity::entity_impl;
use serde::{Deserialize, Serialize};

use super::flags::bit_set;
use super::{Handle, Name, Spelling, Symbol, SymbolKind, Ty};
use crate::named::named_enum;

/// A memory operand of a [`Function`](super::Function).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mem(u32);
entity_impl!(Mem, "mem");

bit_set! {
    /// The words that open a memory operand. They have LLVM's bits.
    MemFlags {
        VOLATILE = 2 "volatile",
        NON_TEMPORAL = 3 "non-temporal",
        DEREFERENCEABLE = 4 "dereferenceable",
        INVARIANT = 5 "invariant",
        LOAD = 0 "load",
        STORE = 1 "store",
    }
}

named_enum! {
    /// What an atomic access orders, as in LLVM IR.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
    #[non_exhaustive]
    pub enum Ordering {
        /// A plain access.
        #[default]
        NotAtomic = "not_atomic",
        /// It does not tear, and orders nothing.
        Unordered = "unordered",
        /// C's relaxed: accesses to one address have one order.
        Monotonic = "monotonic",
        /// Later accesses stay after it.
        Acquire = "acquire",
        /// Earlier accesses stay before it.
        Release = "release",
        /// Both acquire and release.
        AcqRel = "acq_rel",
        /// As [`AcqRel`](Self::AcqRel), and all such accesses have one order.
        SeqCst = "seq_cst",
    }
}

/// What an access points into.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Base {
    /// Nothing is known.
    #[default]
    Unknown,
    /// A value of the IR, or one of the target's own kinds.
    Value(Handle),
    /// The stack object with this id. Its name in the IR is only a comment.
    Stack(u32, Name),
    /// The fixed stack object with this id.
    FixedStack(u32),
    /// Where the arguments of a call go.
    CallStack,
    /// The global offset table.
    Got,
    /// A jump table.
    JumpTable,
    /// Memory that never changes.
    ConstantPool,
}

impl Base {
    /// Those that a file writes as one word.
    pub(crate) const WORDS: [(Base, &str); 4] = [
        (Base::CallStack, "stack"),
        (Base::Got, "got"),
        (Base::JumpTable, "jump-table"),
        (Base::ConstantPool, "constant-pool"),
    ];

    /// The stack object that `symbol` names, if it names one.
    pub(crate) fn of_object(symbol: Symbol) -> Option<Base> {
        match symbol.kind {
            SymbolKind::Stack(id) => Some(Base::Stack(id, symbol.name)),
            SymbolKind::FixedStack(id) => Some(Base::FixedStack(id)),
            _ => None,
        }
    }
}

/// One access.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct MemData {
    /// Whether it loads or stores, and how.
    pub flags: MemFlags,
    /// The target's flags, with their quotes: `"amdgpu-noclobber"`.
    pub target_flags: Name,
    /// `agent` of `syncscope("agent")`; none for the whole system.
    pub scope: Name,
    /// That of the access, or of a compare-and-swap that succeeds.
    pub ordering: Ordering,
    /// The ordering of a compare-and-swap that fails.
    pub failure_ordering: Ordering,
    /// [`Ty::NONE`] for `unknown-size`.
    pub ty: Ty,
    /// How the type was written.
    pub spelling: Spelling,
    /// What follows `from`, `into` or `on`, less the offset.
    pub base: Base,
    /// Bytes past `base`.
    pub offset: i64,
    /// The alignment of `base` in bytes; see [`align`](Self::align) for that of the access.
    pub base_align: u64,
    /// Metadata that holds for any part of the access: `!tbaa !1, !alias.scope !2, !noalias !3`.
    pub aliasing: Handle,
    /// `!range !4`, which holds only for the whole value.
    pub range: Handle,
    /// The address space.
    pub space: u32,
}

impl MemData {
    /// A plain access to an unknown address. `align` is in bytes.
    pub fn new(flags: MemFlags, ty: Ty, align: u64, space: u32) -> MemData {
        MemData {
            flags,
            ty,
            base_align: align,
            space,
            ..MemData::default()
        }
    }

    /// A load that nothing in the function can change or make trap.
    pub(crate) fn constant(base: Base, ty: Ty, align: u64, space: u32) -> MemData {
        let flags = MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT | MemFlags::LOAD;
        let plain = MemData::new(flags, ty, align, space);
        MemData { base, ..plain }
    }

    pub(crate) fn with_flags(self, flags: MemFlags) -> MemData {
        MemData { flags, ..self }
    }

    /// The alignment of the access in bytes.
    pub fn align(&self) -> u64 {
        let both = self.base_align | self.offset as u64;
        (both & both.wrapping_neg()).max(1)
    }

    /// Its size, rounded up.
    pub fn bytes(&self) -> u32 {
        self.ty.bits().div_ceil(8)
    }

    /// Whether it has an ordering.
    pub fn is_atomic(&self) -> bool {
        self.ordering != Ordering::NotAtomic
    }

    /// Whether it may be neither dropped, widened nor repeated.
    pub fn is_volatile(&self) -> bool {
        self.flags.contains(MemFlags::VOLATILE)
    }

    /// Whether it has the target's flag of this name, which is given without its quotes.
    pub(crate) fn has_target_flag(&self, name: &str) -> bool {
        !self.target_flags.is_none() && self.target_flags.as_str().split('"').any(|it| it == name)
    }

    /// The part of this access that starts `offset` bytes in and has type `ty`.
    pub(crate) fn part(&self, offset: u32, ty: Ty) -> MemData {
        let offset = self.offset.wrapping_add(i64::from(offset));
        MemData {
            ty,
            offset,
            spelling: Spelling::Bits,
            range: Handle::NONE,
            ..*self
        }
    }
}
