//! Bit sets: the flags of an instruction and the marks on a register operand.

/// Declares a set of named bits. The order of the names is the order in which llc prints them.
macro_rules! bit_set {
    ($(#[$doc:meta])* $set:ident { $($constant:ident = $bit:literal $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, serde::Serialize, serde::Deserialize)]
        #[repr(transparent)]
        pub struct $set(u32);

        impl $set {
            /// The empty set.
            pub const NONE: $set = $set(0);
            $(#[doc = concat!("`", $name, "`")] pub const $constant: $set = $set(1 << $bit);)*
            pub(crate) const NAMES: &[($set, &str)] = &[$(($set::$constant, $name)),*];

            /// As a host's records have them.
            #[doc(hidden)]
            pub const fn bits(self) -> u32 {
                self.0
            }

            /// Leaves out the bits that have no name.
            #[doc(hidden)]
            pub const fn from_bits(bits: u32) -> $set {
                $set(bits & (0 $(| 1 << $bit)*))
            }

            /// Whether it has all of `other`.
            pub const fn contains(self, other: $set) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether it has any of `other`.
            pub const fn intersects(self, other: $set) -> bool {
                self.0 & other.0 != 0
            }

            /// The union.
            pub const fn with(self, other: $set) -> $set {
                $set(self.0 | other.0)
            }

            /// The difference.
            pub const fn without(self, other: $set) -> $set {
                $set(self.0 & !other.0)
            }

            /// The bit that MIR spells `name`.
            pub fn from_name(name: &str) -> Option<$set> {
                match name { $($name => Some($set::$constant),)* _ => None }
            }
        }

        impl std::ops::BitOr for $set {
            type Output = $set;
            fn bitor(self, other: $set) -> $set {
                self.with(other)
            }
        }

        impl std::ops::BitAnd for $set {
            type Output = $set;
            fn bitand(self, other: $set) -> $set {
                $set(self.0 & other.0)
            }
        }
    };
}
pub(super) use bit_set;

bit_set! {
    /// The words before an opcode. They have LLVM's bits.
    Flags {
        FRAME_SETUP = 0 "frame-setup",
        FRAME_DESTROY = 1 "frame-destroy",
        NNAN = 4 "nnan",
        NINF = 5 "ninf",
        NSZ = 6 "nsz",
        ARCP = 7 "arcp",
        CONTRACT = 8 "contract",
        AFN = 9 "afn",
        REASSOC = 10 "reassoc",
        NUW = 11 "nuw",
        NSW = 12 "nsw",
        EXACT = 13 "exact",
        NOFPEXCEPT = 14 "nofpexcept",
        NOMERGE = 15 "nomerge",
        UNPREDICTABLE = 16 "unpredictable",
        NOCONVERGENT = 17 "noconvergent",
        NNEG = 18 "nneg",
        DISJOINT = 19 "disjoint",
        NUSW = 20 "nusw",
        SAMESIGN = 21 "samesign",
        INBOUNDS = 22 "inbounds",
    }
}

impl Flags {
    /// `nnan` to `reassoc`.
    pub const FAST_MATH: Flags = Flags(0x7f << 4);

    /// Of those that are set, in the order in which LLVM prints them.
    pub(crate) fn words(self) -> impl Iterator<Item = &'static str> {
        let set = Flags::NAMES.iter().filter(move |row| self.contains(row.0));
        set.map(|row| row.1)
    }
}

bit_set! {
    /// The words before a register operand. The upper bits hold its tie and its subregister.
    Marks {
        IMPLICIT = 0 "implicit",
        IMPLICIT_DEF = 1 "implicit-def",
        DEF = 2 "def",
        INTERNAL = 3 "internal",
        DEAD = 4 "dead",
        KILLED = 5 "killed",
        UNDEF = 6 "undef",
        EARLY_CLOBBER = 7 "early-clobber",
        RENAMABLE = 8 "renamable",
        DEBUG_USE = 9 "debug-use",
    }
}

impl Marks {
    /// Not a word: a use in a target instruction that was written without its type.
    pub(crate) const UNTYPED: Marks = Marks(1 << 10);
    const TIE_AT: u32 = 11;
    const SUBREGISTER_AT: u32 = 19;

    /// Whether an operand among the arguments is written, not read.
    #[doc(hidden)]
    pub const fn defines(self) -> bool {
        self.intersects(Marks::DEF.with(Marks::IMPLICIT_DEF))
    }

    /// The `N` of `(tied-def N)`.
    #[doc(hidden)]
    pub fn tie(self) -> Option<u32> {
        ((self.0 >> Marks::TIE_AT) & 0xff).checked_sub(1)
    }

    /// `None` if `def` is too large to hold.
    #[doc(hidden)]
    pub fn with_tie(self, def: u32) -> Option<Marks> {
        (def < 0xff).then(|| Marks(self.0 | ((def + 1) << Marks::TIE_AT)))
    }

    /// An index into the function's subregister names.
    pub(crate) fn subregister(self) -> Option<usize> {
        ((self.0 >> Marks::SUBREGISTER_AT) as usize).checked_sub(1)
    }

    pub(crate) fn with_subregister(self, index: usize) -> Option<Marks> {
        (index < 0x1fff).then(|| Marks(self.0 | ((index as u32 + 1) << Marks::SUBREGISTER_AT)))
    }
}
