//! Low-level types, packed in one word.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A scalar, a pointer, or a vector of either. As in LLVM, a vector of one lane is its lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Ty(u64);

const FIELD: u64 = (1 << 19) - 1;
const LANES_AT: u32 = 19;
const SPACE_AT: u32 = 38;
const POINTER: u64 = 1 << 62;
const SCALABLE: u64 = 1 << 63;

impl Ty {
    /// No type: a register that has only a class, or an access of unknown size.
    pub const NONE: Ty = Ty(0);
    /// The type of a convergence token, written `s0`.
    pub const TOKEN: Ty = Ty(SCALABLE);
    /// One bit.
    pub const S1: Ty = Ty::scalar(1);
    /// 8 bits.
    pub const S8: Ty = Ty::scalar(8);
    /// 16 bits.
    pub const S16: Ty = Ty::scalar(16);
    /// 32 bits.
    pub const S32: Ty = Ty::scalar(32);
    /// 64 bits.
    pub const S64: Ty = Ty::scalar(64);
    /// The most bits that a type in a file may have. The fields hold more, as lowerings widen on the way.
    pub const MAX_BITS: u32 = 65_536;

    /// An integer or a float of `bits`.
    pub const fn scalar(bits: u32) -> Ty {
        Ty(bits as u64 & FIELD)
    }

    /// A pointer into `space`, which has at most 24 bits.
    pub const fn pointer(space: u32, bits: u32) -> Ty {
        Ty(POINTER | ((space as u64 & 0xff_ffff) << SPACE_AT) | Ty::scalar(bits).0)
    }

    /// A vector, or `lane` itself if there is one lane.
    #[inline]
    pub const fn vector(lanes: u32, lane: Ty) -> Ty {
        if lanes == 1 {
            lane.lane()
        } else {
            Ty(lane.lane().0 | ((lanes as u64 & FIELD) << LANES_AT))
        }
    }

    /// `<vscale x lanes x lane>`, which gmir reads and prints but does not legalize.
    pub const fn scalable(lanes: u32, lane: Ty) -> Ty {
        Ty(lane.lane().0 | SCALABLE | ((lanes as u64 & FIELD) << LANES_AT))
    }

    /// Whether it is [`Ty::NONE`].
    pub const fn is_none(self) -> bool {
        self.0 == 0
    }

    /// Whether it has more than one lane, or is scalable.
    pub const fn is_vector(self) -> bool {
        (self.0 >> LANES_AT) & FIELD != 0
    }

    /// Whether its count of lanes is known only at run time.
    pub const fn is_scalable(self) -> bool {
        self.0 & SCALABLE != 0 && self.is_vector()
    }

    /// Neither a vector nor a pointer.
    pub const fn is_scalar(self) -> bool {
        self.0 != 0 && self.0 <= FIELD
    }

    /// One pointer; for a vector of them, ask its [`lane`](Self::lane).
    pub const fn is_pointer(self) -> bool {
        self.0 & POINTER != 0 && !self.is_vector()
    }

    /// The lane type of a vector; any other type is its own lane.
    #[inline]
    pub const fn lane(self) -> Ty {
        Ty(self.0 & !(FIELD << LANES_AT) & !SCALABLE)
    }

    /// 1 for what is not a vector.
    #[inline]
    pub const fn lanes(self) -> u32 {
        let lanes = ((self.0 >> LANES_AT) & FIELD) as u32;
        if lanes == 0 { 1 } else { lanes }
    }

    /// The width of one lane.
    pub const fn lane_bits(self) -> u32 {
        (self.0 & FIELD) as u32
    }

    /// The width of all lanes.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.lane_bits().saturating_mul(self.lanes())
    }

    /// The address space of a pointer or a vector of pointers; otherwise 0.
    pub const fn space(self) -> u32 {
        ((self.0 >> SPACE_AT) & 0xff_ffff) as u32
    }

    /// The same lane type, `lanes` times.
    pub const fn with_lanes(self, lanes: u32) -> Ty {
        Ty::vector(lanes, self)
    }

    /// The same number of lanes, each a `lane`.
    pub const fn with_lane(self, lane: Ty) -> Ty {
        Ty::vector(self.lanes(), lane)
    }

    /// The same number of lanes, each an integer of `bits`.
    pub const fn with_lane_bits(self, bits: u32) -> Ty {
        self.with_lane(Ty::scalar(bits))
    }

    /// The scalar of the same total size.
    pub const fn as_scalar(self) -> Ty {
        Ty::scalar(self.bits())
    }

    /// All of it as one word, which the plugin's C++ writes and reads too.
    #[doc(hidden)]
    pub const fn packed(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Ty::NONE => f.write_str("_"),
            ty if ty.is_scalable() => write!(f, "<vscale x {} x {}>", ty.lanes(), ty.lane()),
            ty if ty.is_vector() => write!(f, "<{} x {}>", ty.lanes(), ty.lane()),
            ty if ty.is_pointer() => write!(f, "p{}", ty.space()),
            ty => write!(f, "s{}", ty.bits()),
        }
    }
}

impl fmt::Debug for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// How a scalar or lane was written. LLVM 23's spellings are kept for printing, and otherwise mean `sN`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Spelling {
    /// `s32`
    #[default]
    Bits,
    /// `i32`
    Integer,
    /// `f32`
    Float,
    /// `bf16`
    BrainFloat,
}
