//! Instructions and their operands.

use cranelift_entity::entity_impl;

use super::origin::Ending;
use super::{Block, Flags, Marks, Mem, Opcode, Predicate, Reg, Text};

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
    pub name: Text,
    /// What follows the operands and precedes `::`, such as `debug-location !7`, with no leading comma.
    pub trailer: Text,
    /// The byte offset, in the function's source, of this instruction or of the one that it came from.
    /// A host that has no source may put a handle of its own here, and passes hand it on in the same way.
    pub position: u32,
    /// Inside a bundle, and joined to the instruction before it.
    pub bundled: bool,
    /// See [`Function::is_from_input`](super::Function::is_from_input).
    pub(crate) is_from_input: bool,
    /// See [`Function::is_as_appended`](super::Function::is_as_appended).
    pub(crate) is_as_appended: bool,
    pub(crate) ending: Ending,
    pub(crate) first_mem: u32,
    pub(crate) mem_count: u8,
    pub(crate) first_operand: u32,
    pub(crate) def_count: u32,
    pub(crate) operand_count: u32,
}

impl InstData {
    /// An instruction with no flags or memory operands, to be given to [`Function::make_inst`](super::Function::make_inst).
    #[inline]
    pub const fn new(opcode: Opcode) -> InstData {
        InstData {
            opcode,
            flags: Flags::NONE,
            name: Text::EMPTY,
            trailer: Text::EMPTY,
            position: 0,
            bundled: false,
            is_from_input: false,
            is_as_appended: false,
            ending: Ending::Unknown,
            first_mem: 0,
            mem_count: 0,
            first_operand: 0,
            def_count: 0,
            operand_count: 0,
        }
    }

    /// Where its arguments stand in the function's pool.
    #[inline(always)]
    pub(crate) fn arg_range(&self) -> std::ops::Range<usize> {
        let first = self.first_operand as usize;
        first + self.def_count as usize..first + self.operand_count as usize
    }

    /// The first memory operand.
    #[inline]
    pub fn mem(&self) -> Option<Mem> {
        self.mems().next()
    }

    /// Each memory operand.
    #[inline]
    pub fn mems(&self) -> impl Iterator<Item = Mem> + use<> {
        (self.first_mem..self.first_mem + u32::from(self.mem_count)).map(Mem::from_u32)
    }

    /// Gives the instruction `count` memory operands that were added to the function in a row.
    #[inline]
    pub fn set_mems(&mut self, first: Mem, count: u8) {
        self.first_mem = first.as_u32();
        self.mem_count = count;
    }
}

/// One operand, in 16 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Operand {
    /// A virtual register.
    Reg(Reg, Marks),
    /// A physical register by its name, without the `$`. `$noreg` is one too.
    Physical(Text, Marks),
    /// A bare number.
    Imm(i64),
    /// `i32 -1`: any width, with a value that is the sign extension of `value`.
    Int {
        /// The width.
        bits: u32,
        /// The low 64 bits.
        value: i64,
    },
    /// An integer whose value does not fit [`Operand::Int`].
    WideInt {
        /// The width.
        bits: u32,
        /// Its words.
        value: WideInt,
    },
    /// `float 1.0`, by its bits. Formats wider than 64 bits stay text.
    Float {
        /// Which float it is.
        format: FloatFormat,
        /// In the low bits.
        bits: u64,
    },
    /// The predicate of a comparison.
    Predicate(Predicate),
    /// A block, as a branch or a PHI names it.
    Block(Block),
    /// `intrinsic(@llvm.x)` by its name, without the `@`.
    Intrinsic(Text),
    /// The lanes of a shuffle.
    Mask(Mask),
    /// Anything else, as written: globals, frame indices, metadata, register masks.
    Text(Text),
}

const _: () = assert!(size_of::<Operand>() == 16 && size_of::<InstData>() <= 48);

impl Operand {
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

/// The formats of float constants that fit 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum FloatFormat {
    /// IEEE binary16.
    Half,
    /// The upper half of a binary32.
    BFloat,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
}

impl FloatFormat {
    /// The IEEE format of that width.
    pub fn of_width(bits: u32) -> Option<FloatFormat> {
        [FloatFormat::Half, FloatFormat::Single, FloatFormat::Double]
            .into_iter()
            .find(|format| format.bits() == bits)
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            FloatFormat::Half | FloatFormat::BFloat => 16,
            FloatFormat::Single => 32,
            FloatFormat::Double => 64,
        }
    }
}

/// The 64-bit words of a wide constant; see [`Function::int_words`](super::Function::int_words).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct WideInt {
    pub(super) start: u32,
}

/// The lanes of a `shufflemask`; see [`Function::mask`](super::Function::mask).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mask {
    pub(super) start: u32,
    pub(super) len: u32,
}

/// The width of a float constant that is too wide for [`Operand::Float`], and is kept as text.
pub(super) fn wide_float_bits(constant: &str) -> Option<u32> {
    match constant.split(' ').next()? {
        "x86_fp80" => Some(80),
        "fp128" | "ppc_fp128" => Some(128),
        _ => None,
    }
}

/// The bits of such a constant, low word first.
pub(crate) fn wide_float(constant: &str) -> Option<[u64; 2]> {
    let bits = u128::from_str_radix(constant.split_once(" 0x")?.1.get(1..)?, 16).ok()?;
    let low = bits as u64;
    let high = (bits >> 64) as u64;
    // The formats of 128 bits are written low word first.
    Some(if wide_float_bits(constant)? == 128 {
        [high, low]
    } else {
        [low, high]
    })
}
