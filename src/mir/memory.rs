//! Memory operands: what follows `::`.

use cranelift_entity::entity_impl;

use super::flags::bit_set;
use super::{Spelling, Text, Ty};

/// A memory operand of a [`Function`](super::Function).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mem(u32);
entity_impl!(Mem, "mem");

bit_set! {
    /// The words that open a memory operand.
    MemFlags {
        VOLATILE = 0 "volatile",
        NON_TEMPORAL = 1 "non-temporal",
        DEREFERENCEABLE = 2 "dereferenceable",
        INVARIANT = 3 "invariant",
        LOAD = 4 "load",
        STORE = 5 "store",
    }
}

/// What an atomic access orders, as in LLVM IR.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[non_exhaustive]
pub enum Ordering {
    /// A plain access.
    #[default]
    NotAtomic,
    /// It does not tear, and orders nothing.
    Unordered,
    /// C's relaxed: accesses to one address have one order.
    Monotonic,
    /// Later accesses stay after it.
    Acquire,
    /// Earlier accesses stay before it.
    Release,
    /// Both acquire and release.
    AcqRel,
    /// As [`AcqRel`](Self::AcqRel), and all such accesses have one order.
    SeqCst,
}

/// One access. Each piece of text is empty where the operand has no such part.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct MemData {
    /// Whether it loads or stores, and how.
    pub flags: MemFlags,
    /// The target's flags, with their quotes: `"amdgpu-noclobber"`.
    pub target_flags: Text,
    /// `syncscope("agent")`
    pub scope: Text,
    /// That of the access, or of a compare-and-swap that succeeds.
    pub ordering: Ordering,
    /// The ordering of a compare-and-swap that fails.
    pub failure_ordering: Ordering,
    /// [`Ty::NONE`] for `unknown-size`.
    pub ty: Ty,
    /// How the type was written.
    pub spelling: Spelling,
    /// What follows `from`, `into` or `on`, less the offset: `%ir.p`, `%stack.0`, `got`.
    pub base: Text,
    /// Bytes past `base`.
    pub offset: i64,
    /// The alignment of `base` in bytes; see [`align`](Self::align) for that of the access.
    pub base_align: u64,
    /// Metadata that holds for any part of the access: `!tbaa !1, !alias.scope !2, !noalias !3`.
    pub aliasing: Text,
    /// `!range !4`, which holds only for the whole value.
    pub range: Text,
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

    /// The part of this access that starts `offset` bytes in and has type `ty`.
    pub fn part(&self, offset: u32, ty: Ty) -> MemData {
        let offset = self.offset.wrapping_add(i64::from(offset));
        MemData {
            ty,
            offset,
            spelling: Spelling::Bits,
            range: Text::EMPTY,
            ..*self
        }
    }
}
