//! Instructions and their operands.

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use serde::{Deserialize, Serialize};

use super::{Block, Flags, Handle, Marks, Mem, Name, Opcode, Predicate, Reg, SymbolRef};
use crate::named::named_enum;

/// An instruction of a [`Function`](super::Function).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// What an instruction is; a block says where it stands. Its operands are in the function's pool, results first.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct InstData {
    /// [`Opcode::Target`] for all that gmir's table lacks.
    pub opcode: Opcode,
    /// Such as `nuw` and `nnan`.
    pub flags: Flags,
    /// The name of an [`Opcode::Target`] instruction, such as `S_ENDPGM` or `G_AMDGPU_FFBH_U32`.
    pub name: Name,
    /// The instruction of the input that this is, or came from. The front end finds its place in the source by that.
    pub origin: PackedOption<Inst>,
    /// The bits of [`State`] that hold.
    pub(crate) state: u8,
    pub(crate) first_mem: u32,
    pub(crate) mem_count: u8,
    pub(crate) first_operand: u32,
    pub(crate) def_count: u32,
    pub(crate) operand_count: u32,
}

/// What may hold of an instruction. These share a byte, so that two instructions fit a line of the cache.
#[derive(Clone, Copy)]
pub(crate) enum State {
    Bundled = 1,
    /// See [`Function::is_from_input`](super::Function::is_from_input).
    FromInput = 2,
    /// See [`Function::is_as_given`](super::Function::is_as_given).
    AsGiven = 4,
}

impl InstData {
    /// An instruction with no flags or memory operands, to be given to [`Function::make_inst`](super::Function::make_inst).
    #[inline]
    #[doc(hidden)]
    pub fn new(opcode: Opcode) -> InstData {
        InstData {
            opcode,
            flags: Flags::NONE,
            name: Name::NONE,
            origin: PackedOption::default(),
            state: 0,
            first_mem: 0,
            mem_count: 0,
            first_operand: 0,
            def_count: 0,
            operand_count: 0,
        }
    }

    /// The same, for one of the target's own opcodes.
    #[inline]
    #[doc(hidden)]
    pub fn target(name: impl Into<Name>) -> InstData {
        InstData {
            name: name.into(),
            ..InstData::new(Opcode::Target)
        }
    }

    #[inline(always)]
    pub(crate) fn is(&self, state: State) -> bool {
        self.state & state as u8 != 0
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, state: State, holds: bool) {
        self.state &= !(state as u8);
        self.state |= u8::from(holds) * state as u8;
    }

    /// Whether it is inside a bundle, and joined to the instruction before it.
    #[inline]
    #[doc(hidden)]
    pub fn is_bundled(&self) -> bool {
        self.is(State::Bundled)
    }

    /// Joins it to the instruction before it, or parts it from that.
    #[inline]
    #[doc(hidden)]
    pub fn set_bundled(&mut self, is_bundled: bool) {
        self.set(State::Bundled, is_bundled);
    }

    /// Where its arguments stand in the function's pool.
    #[inline(always)]
    pub(crate) fn arg_range(&self) -> std::ops::Range<usize> {
        let first = self.first_operand as usize;
        first + self.def_count as usize..first + self.operand_count as usize
    }

    /// The first memory operand.
    #[inline]
    #[doc(hidden)]
    pub fn mem(&self) -> Option<Mem> {
        self.mems().next()
    }

    /// Each memory operand.
    #[inline]
    #[doc(hidden)]
    pub fn mems(&self) -> impl Iterator<Item = Mem> + use<> {
        (self.first_mem..self.first_mem + u32::from(self.mem_count)).map(Mem::from_u32)
    }

    /// Gives the instruction `count` memory operands that were added to the function in a row.
    #[inline]
    #[doc(hidden)]
    pub fn set_mems(&mut self, first: Mem, count: u8) {
        self.first_mem = first.as_u32();
        self.mem_count = count;
    }
}

impl From<Opcode> for InstData {
    #[inline]
    fn from(opcode: Opcode) -> InstData {
        InstData::new(opcode)
    }
}

/// One operand, in 16 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
// The plugin's `Bridge.h` writes and reads this layout, with the variants in this order.
#[repr(u8)]
pub enum Operand {
    /// A virtual register.
    Reg(Reg, Marks),
    /// A physical register by its name, without the `$`. `$noreg` is one too.
    Physical(Name, Marks),
    /// A bare number.
    Imm(i64),
    /// `i32 -1`: any width, with a value that is the sign extension of `value`.
    Int {
        /// The width.
        bits: u32,
        /// The low 64 bits.
        value: i64,
    },
    // Compiled rules hold none from here on.
    /// An integer whose value does not fit [`Operand::Int`].
    #[serde(skip)]
    WideInt {
        /// The width.
        bits: u32,
        /// Its words.
        value: WideInt,
    },
    /// `float 1.0`, by its bits.
    #[serde(skip)]
    Float {
        /// Which float it is.
        format: FloatFormat,
        /// In the low bits.
        bits: u64,
    },
    /// A float of more than 64 bits.
    #[serde(skip)]
    WideFloat(WideFormat, WideInt),
    /// The predicate of a comparison.
    #[serde(skip)]
    Predicate(Predicate),
    /// A block, as a branch or a PHI names it.
    #[serde(skip)]
    Block(Block),
    /// `intrinsic(@llvm.x)` by its name, without the `@`.
    #[serde(skip)]
    Intrinsic(Name),
    /// The lanes of a shuffle.
    #[serde(skip)]
    Mask(Mask),
    /// A global, a stack object or another address.
    #[serde(skip)]
    Symbol(SymbolRef),
    /// The registers that a call keeps: `csr_64`, or `CustomRegMask($a,$b)`.
    #[serde(skip)]
    RegisterMask(Name),
    /// `%subreg.sub0`, by the name of the index.
    #[serde(skip)]
    Subregister(Name),
    /// `!3`, by the number under which the [`Module`](super::Module) knows it.
    #[serde(skip)]
    Metadata(u32),
    /// A debug expression that computes nothing: the variable is the operand, or this part of it is.
    #[serde(skip)]
    Expression(Fragment),
    /// Anything else. No pass looks into it.
    #[serde(skip)]
    Opaque(Handle),
}

/// Some bits of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(C)]
pub struct Fragment {
    /// The first bit.
    pub offset: u32,
    /// How many bits.
    pub bits: u32,
}

impl Fragment {
    /// All of the variable. No other has no bits.
    pub const WHOLE: Fragment = Fragment { offset: 0, bits: 0 };
}

impl Operand {
    /// `$noreg`
    pub const NO_REGISTER: Operand = Operand::Physical(Name::NO_REGISTER, Marks::NONE);

    /// A physical register, named without its `$`.
    pub fn register(name: impl Into<Name>) -> Operand {
        Operand::Physical(name.into(), Marks::NONE)
    }

    /// The virtual register, if this is one.
    #[inline]
    pub fn reg(self) -> Option<Reg> {
        if let Operand::Reg(reg, _) = self {
            Some(reg)
        } else {
            None
        }
    }

    /// The block, if this is one.
    #[inline]
    pub fn block(self) -> Option<Block> {
        if let Operand::Block(block) = self {
            Some(block)
        } else {
            None
        }
    }

    /// The value of an [`Operand::Imm`] or [`Operand::Int`].
    #[inline]
    pub fn imm(self) -> Option<i64> {
        if let Operand::Imm(value) | Operand::Int { value, .. } = self {
            Some(value)
        } else {
            None
        }
    }

    /// An integer of `bits`, from the low bits of `value`.
    #[inline]
    pub fn int(bits: u32, value: i64) -> Operand {
        let unused = 64u32.saturating_sub(bits).min(63);
        Operand::Int {
            bits,
            value: (value << unused) >> unused,
        }
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg, Marks::NONE)
    }
}

impl From<Predicate> for Operand {
    fn from(predicate: Predicate) -> Operand {
        Operand::Predicate(predicate)
    }
}

impl From<Block> for Operand {
    fn from(block: Block) -> Operand {
        Operand::Block(block)
    }
}

named_enum! {
    /// The formats of float constants that fit 64 bits.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    #[non_exhaustive]
    #[repr(u8)]
    pub enum FloatFormat {
        /// IEEE binary16.
        Half = "half",
        /// The upper half of a binary32.
        BFloat = "bfloat",
        /// IEEE binary32.
        Single = "float",
        /// IEEE binary64.
        Double = "double",
    }
}

impl FloatFormat {
    /// The IEEE format of that width.
    pub(crate) fn of_width(bits: u32) -> Option<FloatFormat> {
        [FloatFormat::Half, FloatFormat::Single, FloatFormat::Double]
            .into_iter()
            .find(|format| format.bits() == bits)
    }

    /// Its width.
    pub(crate) fn bits(self) -> u32 {
        match self {
            FloatFormat::Half | FloatFormat::BFloat => 16,
            FloatFormat::Single => 32,
            FloatFormat::Double => 64,
        }
    }
}

/// The 64-bit words of a wide constant; see [`Function::int_words`](super::Function::int_words).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct WideInt {
    pub(super) start: u32,
}

/// The lanes of a `shufflemask`; see [`Function::mask`](super::Function::mask).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(C)]
pub struct Mask {
    pub(super) start: u32,
    pub(super) len: u32,
}

named_enum! {
    /// The formats of float constants that take two words.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    #[repr(u8)]
    pub enum WideFormat {
        /// x87's 80 bits.
        X87 = "x86_fp80",
        /// IEEE binary128.
        Quad = "fp128",
        /// PowerPC's pair of doubles.
        DoubleDouble = "ppc_fp128",
    }
}

impl WideFormat {
    /// In the order of LLVM's types.
    pub const ALL: [WideFormat; 3] = [WideFormat::X87, WideFormat::Quad, WideFormat::DoubleDouble];

    /// Its width.
    pub(crate) fn bits(self) -> u32 {
        match self {
            WideFormat::X87 => 80,
            WideFormat::Quad | WideFormat::DoubleDouble => 128,
        }
    }
}
