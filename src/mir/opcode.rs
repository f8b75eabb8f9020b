//! The one table that describes each opcode: its name, operands, type indices and effects.

use serde::{Deserialize, Serialize};

/// What an instruction does besides computing its results.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effects {
    /// Nothing.
    Pure,
    /// Pure, and on vectors each lane of the result depends only on that lane of the operands.
    Lanewise,
    /// Lanewise, but may raise float exceptions.
    Strict,
    /// Reads memory.
    Load,
    /// Writes memory, and may read it too.
    Store,
    /// Ends a block.
    Branch,
    /// Anything else, such as a trap or a call.
    Other,
}

/// What stands at one operand position.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Slot {
    /// A register. Registers with one type index have one type.
    Reg(u8),
    /// A bare number.
    Imm,
    /// An integer with a width.
    Int,
    /// A float constant.
    Float,
    /// A comparison's predicate.
    Predicate,
    /// A block.
    Block,
    /// A shuffle mask.
    Mask,
    /// One operand that gmir keeps as text.
    Symbol,
    /// Anything, any number of times.
    Any,
}

/// In a row, a digit is a register's type index, a letter is a [`Slot`], and `*` repeats the slot before it.
macro_rules! opcodes {
    ($($variant:ident $name:literal $defs:literal $args:literal $effects:ident;)*) => {
        /// An opcode. Variants are LLVM's names without `G_`, in camel case.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        #[repr(u16)]
        pub enum Opcode { $(#[doc = concat!("`", $name, "`")] $variant),* }

        const ROWS: &[Row] = &[$(Row { name: $name, defs: $defs.as_bytes(), args: $args.as_bytes() }),*];

        /// Apart from the rows, so that the cache holds all of it.
        static EFFECTS: [Effects; ROWS.len()] = [$(Effects::$effects),*];

        impl Opcode {
            /// Every opcode, in order.
            pub const ALL: &[Opcode] = &[$(Opcode::$variant),*];

            /// `None` for a target's opcode.
            pub fn from_name(name: &str) -> Option<Opcode> {
                match name { $($name => Some(Opcode::$variant),)* _ => None }.filter(|&opcode| opcode != Opcode::Target)
            }
        }
    };
}

struct Row {
    name: &'static str,
    defs: &'static [u8],
    args: &'static [u8],
}

impl Opcode {
    /// `G_ATOMIC_CMPXCHG` and each `G_ATOMICRMW_`.
    pub const ATOMIC_UPDATES: &[Opcode] =
        Opcode::range(Opcode::AtomicCmpxchg, Opcode::AtomicrmwUsubSat);
    /// Those that copy or fill a block of memory.
    pub const BLOCK_OPERATIONS: &[Opcode] = Opcode::range(Opcode::Memcpy, Opcode::Bzero);

    const fn range(first: Opcode, last: Opcode) -> &'static [Opcode] {
        Opcode::ALL
            .split_at(last as usize + 1)
            .0
            .split_at(first as usize)
            .1
    }

    /// Empty for [`Opcode::Target`], whose name is in its instruction.
    #[inline]
    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// What it does besides computing its results.
    #[inline]
    #[doc(hidden)]
    pub fn effects(self) -> Effects {
        EFFECTS[self as usize]
    }

    /// One of LLVM's target-independent `G_` opcodes.
    pub(crate) fn is_generic(self) -> bool {
        self > Opcode::Target
    }

    /// Whether it may be shared, moved or dropped.
    #[inline]
    pub(crate) fn is_pure(self) -> bool {
        matches!(self.effects(), Effects::Pure | Effects::Lanewise)
    }

    /// Whether each lane of its result depends only on that lane of its operands.
    pub(crate) fn is_lanewise(self) -> bool {
        matches!(self.effects(), Effects::Lanewise | Effects::Strict)
    }

    /// Whether its first result is a float.
    #[doc(hidden)]
    pub fn gives_float(self) -> bool {
        use Opcode::*;
        (Fadd..=Fptrunc).contains(&self)
            || (StrictFadd..=StrictFldexp).contains(&self)
            || matches!(self, Sitofp | Uitofp | IntrinsicFptruncRound)
    }

    /// Whether the register that it reads at this place, counting only registers, is a float.
    #[doc(hidden)]
    pub fn takes_float(self, index: usize) -> bool {
        use Opcode::*;
        let is_exponent = index == 1 && matches!(self, Fpowi | Fldexp | StrictFldexp);
        (Fadd..=StrictFldexp).contains(&self) && !is_exponent && !matches!(self, Sitofp | Uitofp)
    }

    /// Whether it is one of the four `G_INTRINSIC` opcodes.
    pub(crate) fn is_intrinsic(self) -> bool {
        self >= Opcode::Intrinsic
    }

    #[inline]
    pub(crate) fn is_debug_value(self) -> bool {
        matches!(self, Opcode::DbgValue | Opcode::DbgValueList)
    }

    /// The slot of result `index`; `None` past the last.
    #[inline]
    pub(crate) fn def_slot(self, index: usize) -> Option<Slot> {
        SLOTS[self as usize].0[index.min(LAST_SLOT)]
    }

    /// The slot of argument `index`; `None` past the last.
    #[inline]
    pub(crate) fn arg_slot(self, index: usize) -> Option<Slot> {
        SLOTS[self as usize].1[index.min(LAST_SLOT)]
    }

    /// The fewest results and arguments that an instruction may have.
    #[doc(hidden)]
    pub fn min_operands(self) -> (usize, usize) {
        let fixed = |slots: &[u8]| slots.len() - usize::from(slots.last() == Some(&b'*'));
        (
            fixed(ROWS[self as usize].defs),
            fixed(ROWS[self as usize].args),
        )
    }

    /// How many type indices the opcode has; at most three.
    #[doc(hidden)]
    pub fn type_count(self) -> usize {
        let row = &ROWS[self as usize];
        row.defs
            .iter()
            .chain(row.args)
            .filter(|c| c.is_ascii_digit())
            .max()
            .map_or(0, |c| usize::from(c - b'0') + 1)
    }
}

/// It stands for all later ones too.
const LAST_SLOT: usize = 7;
type Slots = [Option<Slot>; LAST_SLOT + 1];

/// By opcode: those of its results and of its arguments.
static SLOTS: [(Slots, Slots); ROWS.len()] = {
    let mut all = [([None; LAST_SLOT + 1], [None; LAST_SLOT + 1]); ROWS.len()];
    let mut at = 0;
    while at < ROWS.len() {
        all[at] = (slots(ROWS[at].defs), slots(ROWS[at].args));
        at += 1;
    }
    all
};

const fn slots(letters: &[u8]) -> Slots {
    assert!(letters.len() <= LAST_SLOT);
    let mut slots = [None; LAST_SLOT + 1];
    let mut index = 0;
    while index <= LAST_SLOT {
        slots[index] = slot(letters, index);
        index += 1;
    }
    slots
}

const fn slot(letters: &[u8], index: usize) -> Option<Slot> {
    let letter = match *letters {
        [.., repeated, b'*'] if index + 1 >= letters.len() => repeated,
        [b'*'] => b'*',
        _ if index < letters.len() => letters[index],
        _ => return None,
    };
    Some(match letter {
        b'0'..=b'2' => Slot::Reg(letter - b'0'),
        b'i' => Slot::Imm,
        b'c' => Slot::Int,
        b'f' => Slot::Float,
        b'p' => Slot::Predicate,
        b'b' => Slot::Block,
        b'm' => Slot::Mask,
        b'x' => Slot::Symbol,
        _ => Slot::Any,
    })
}

opcodes! {
    // Not generic. `Target` is every opcode that this table lacks; it comes last here, and the intrinsics last of all.
    Copy "COPY" "*" "*" Pure;
    DbgValue "DBG_VALUE" "" "*" Other;
    DbgValueList "DBG_VALUE_LIST" "" "*" Other;
    Target "" "*" "*" Other;
    // Values
    ImplicitDef "G_IMPLICIT_DEF" "0" "" Pure;
    Constant "G_CONSTANT" "0" "c" Pure;
    Fconstant "G_FCONSTANT" "0" "f" Pure;
    Phi "G_PHI" "0" "*" Pure;
    Freeze "G_FREEZE" "0" "0" Lanewise;
    ConstantFoldBarrier "G_CONSTANT_FOLD_BARRIER" "0" "0" Lanewise;
    AssertSext "G_ASSERT_SEXT" "0" "0i" Pure;
    AssertZext "G_ASSERT_ZEXT" "0" "0i" Pure;
    AssertAlign "G_ASSERT_ALIGN" "0" "0i" Pure;
    // Moving bits
    Anyext "G_ANYEXT" "0" "1" Pure;
    Sext "G_SEXT" "0" "1" Pure;
    Zext "G_ZEXT" "0" "1" Pure;
    Trunc "G_TRUNC" "0" "1" Pure;
    Bitcast "G_BITCAST" "0" "1" Pure;
    Ptrtoint "G_PTRTOINT" "0" "1" Pure;
    Inttoptr "G_INTTOPTR" "0" "1" Pure;
    SextInreg "G_SEXT_INREG" "0" "0i" Pure;
    Extract "G_EXTRACT" "0" "1i" Pure;
    Insert "G_INSERT" "0" "01i" Pure;
    UnmergeValues "G_UNMERGE_VALUES" "0*" "1" Pure;
    MergeValues "G_MERGE_VALUES" "0" "1*" Pure;
    BuildVector "G_BUILD_VECTOR" "0" "1*" Pure;
    BuildVectorTrunc "G_BUILD_VECTOR_TRUNC" "0" "1*" Pure;
    ConcatVectors "G_CONCAT_VECTORS" "0" "1*" Pure;
    // Integers
    Add "G_ADD" "0" "00" Lanewise;
    Sub "G_SUB" "0" "00" Lanewise;
    Mul "G_MUL" "0" "00" Lanewise;
    Sdiv "G_SDIV" "0" "00" Lanewise;
    Udiv "G_UDIV" "0" "00" Lanewise;
    Srem "G_SREM" "0" "00" Lanewise;
    Urem "G_UREM" "0" "00" Lanewise;
    And "G_AND" "0" "00" Lanewise;
    Or "G_OR" "0" "00" Lanewise;
    Xor "G_XOR" "0" "00" Lanewise;
    Umulh "G_UMULH" "0" "00" Lanewise;
    Smulh "G_SMULH" "0" "00" Lanewise;
    Smin "G_SMIN" "0" "00" Lanewise;
    Smax "G_SMAX" "0" "00" Lanewise;
    Umin "G_UMIN" "0" "00" Lanewise;
    Umax "G_UMAX" "0" "00" Lanewise;
    Sdivrem "G_SDIVREM" "00" "00" Lanewise;
    Udivrem "G_UDIVREM" "00" "00" Lanewise;
    Abds "G_ABDS" "0" "00" Lanewise;
    Abdu "G_ABDU" "0" "00" Lanewise;
    Uavgfloor "G_UAVGFLOOR" "0" "00" Lanewise;
    Uavgceil "G_UAVGCEIL" "0" "00" Lanewise;
    Savgfloor "G_SAVGFLOOR" "0" "00" Lanewise;
    Savgceil "G_SAVGCEIL" "0" "00" Lanewise;
    Uaddsat "G_UADDSAT" "0" "00" Lanewise;
    Saddsat "G_SADDSAT" "0" "00" Lanewise;
    Usubsat "G_USUBSAT" "0" "00" Lanewise;
    Ssubsat "G_SSUBSAT" "0" "00" Lanewise;
    Abs "G_ABS" "0" "0" Lanewise;
    Bswap "G_BSWAP" "0" "0" Lanewise;
    Bitreverse "G_BITREVERSE" "0" "0" Lanewise;
    Shl "G_SHL" "0" "01" Lanewise;
    Lshr "G_LSHR" "0" "01" Lanewise;
    Ashr "G_ASHR" "0" "01" Lanewise;
    Rotr "G_ROTR" "0" "01" Lanewise;
    Rotl "G_ROTL" "0" "01" Lanewise;
    Ushlsat "G_USHLSAT" "0" "01" Lanewise;
    Sshlsat "G_SSHLSAT" "0" "01" Lanewise;
    Fshl "G_FSHL" "0" "001" Lanewise;
    Fshr "G_FSHR" "0" "001" Lanewise;
    Uaddo "G_UADDO" "01" "00" Lanewise;
    Usubo "G_USUBO" "01" "00" Lanewise;
    Saddo "G_SADDO" "01" "00" Lanewise;
    Ssubo "G_SSUBO" "01" "00" Lanewise;
    Umulo "G_UMULO" "01" "00" Lanewise;
    Smulo "G_SMULO" "01" "00" Lanewise;
    Uadde "G_UADDE" "01" "001" Lanewise;
    Usube "G_USUBE" "01" "001" Lanewise;
    Sadde "G_SADDE" "01" "001" Lanewise;
    Ssube "G_SSUBE" "01" "001" Lanewise;
    Smulfix "G_SMULFIX" "0" "00i" Lanewise;
    Umulfix "G_UMULFIX" "0" "00i" Lanewise;
    Smulfixsat "G_SMULFIXSAT" "0" "00i" Lanewise;
    Umulfixsat "G_UMULFIXSAT" "0" "00i" Lanewise;
    Sdivfix "G_SDIVFIX" "0" "00i" Lanewise;
    Udivfix "G_UDIVFIX" "0" "00i" Lanewise;
    Sdivfixsat "G_SDIVFIXSAT" "0" "00i" Lanewise;
    Udivfixsat "G_UDIVFIXSAT" "0" "00i" Lanewise;
    TruncSsatS "G_TRUNC_SSAT_S" "0" "1" Lanewise;
    TruncSsatU "G_TRUNC_SSAT_U" "0" "1" Lanewise;
    TruncUsatU "G_TRUNC_USAT_U" "0" "1" Lanewise;
    Cttz "G_CTTZ" "0" "1" Lanewise;
    CttzZeroUndef "G_CTTZ_ZERO_UNDEF" "0" "1" Lanewise;
    Ctlz "G_CTLZ" "0" "1" Lanewise;
    CtlzZeroUndef "G_CTLZ_ZERO_UNDEF" "0" "1" Lanewise;
    Ctpop "G_CTPOP" "0" "1" Lanewise;
    Sbfx "G_SBFX" "0" "011" Lanewise;
    Ubfx "G_UBFX" "0" "011" Lanewise;
    Icmp "G_ICMP" "0" "p11" Lanewise;
    Scmp "G_SCMP" "0" "11" Lanewise;
    Ucmp "G_UCMP" "0" "11" Lanewise;
    Select "G_SELECT" "0" "100" Lanewise;
    // Floats
    Fadd "G_FADD" "0" "00" Lanewise;
    Fsub "G_FSUB" "0" "00" Lanewise;
    Fmul "G_FMUL" "0" "00" Lanewise;
    Fdiv "G_FDIV" "0" "00" Lanewise;
    Frem "G_FREM" "0" "00" Lanewise;
    Fpow "G_FPOW" "0" "00" Lanewise;
    Fatan2 "G_FATAN2" "0" "00" Lanewise;
    Fminnum "G_FMINNUM" "0" "00" Lanewise;
    Fmaxnum "G_FMAXNUM" "0" "00" Lanewise;
    FminnumIeee "G_FMINNUM_IEEE" "0" "00" Lanewise;
    FmaxnumIeee "G_FMAXNUM_IEEE" "0" "00" Lanewise;
    Fminimum "G_FMINIMUM" "0" "00" Lanewise;
    Fmaximum "G_FMAXIMUM" "0" "00" Lanewise;
    Fminimumnum "G_FMINIMUMNUM" "0" "00" Lanewise;
    Fmaximumnum "G_FMAXIMUMNUM" "0" "00" Lanewise;
    Fma "G_FMA" "0" "000" Lanewise;
    Fmad "G_FMAD" "0" "000" Lanewise;
    Fneg "G_FNEG" "0" "0" Lanewise;
    Fabs "G_FABS" "0" "0" Lanewise;
    Fcanonicalize "G_FCANONICALIZE" "0" "0" Lanewise;
    Fsqrt "G_FSQRT" "0" "0" Lanewise;
    Fceil "G_FCEIL" "0" "0" Lanewise;
    Ffloor "G_FFLOOR" "0" "0" Lanewise;
    Frint "G_FRINT" "0" "0" Lanewise;
    Fnearbyint "G_FNEARBYINT" "0" "0" Lanewise;
    IntrinsicTrunc "G_INTRINSIC_TRUNC" "0" "0" Lanewise;
    IntrinsicRound "G_INTRINSIC_ROUND" "0" "0" Lanewise;
    IntrinsicRoundeven "G_INTRINSIC_ROUNDEVEN" "0" "0" Lanewise;
    Fexp "G_FEXP" "0" "0" Lanewise;
    Fexp2 "G_FEXP2" "0" "0" Lanewise;
    Fexp10 "G_FEXP10" "0" "0" Lanewise;
    Flog "G_FLOG" "0" "0" Lanewise;
    Flog2 "G_FLOG2" "0" "0" Lanewise;
    Flog10 "G_FLOG10" "0" "0" Lanewise;
    Fcos "G_FCOS" "0" "0" Lanewise;
    Fsin "G_FSIN" "0" "0" Lanewise;
    Ftan "G_FTAN" "0" "0" Lanewise;
    Facos "G_FACOS" "0" "0" Lanewise;
    Fasin "G_FASIN" "0" "0" Lanewise;
    Fatan "G_FATAN" "0" "0" Lanewise;
    Fcosh "G_FCOSH" "0" "0" Lanewise;
    Fsinh "G_FSINH" "0" "0" Lanewise;
    Ftanh "G_FTANH" "0" "0" Lanewise;
    Fmodf "G_FMODF" "00" "0" Lanewise;
    Fsincos "G_FSINCOS" "00" "0" Lanewise;
    Fpowi "G_FPOWI" "0" "01" Lanewise;
    Fldexp "G_FLDEXP" "0" "01" Lanewise;
    Fcopysign "G_FCOPYSIGN" "0" "01" Lanewise;
    Ffrexp "G_FFREXP" "01" "0" Lanewise;
    Fpext "G_FPEXT" "0" "1" Lanewise;
    Fptrunc "G_FPTRUNC" "0" "1" Lanewise;
    Fptosi "G_FPTOSI" "0" "1" Lanewise;
    Fptoui "G_FPTOUI" "0" "1" Lanewise;
    Sitofp "G_SITOFP" "0" "1" Lanewise;
    Uitofp "G_UITOFP" "0" "1" Lanewise;
    FptosiSat "G_FPTOSI_SAT" "0" "1" Lanewise;
    FptouiSat "G_FPTOUI_SAT" "0" "1" Lanewise;
    IntrinsicLrint "G_INTRINSIC_LRINT" "0" "1" Lanewise;
    IntrinsicLlrint "G_INTRINSIC_LLRINT" "0" "1" Lanewise;
    Lround "G_LROUND" "0" "1" Lanewise;
    Llround "G_LLROUND" "0" "1" Lanewise;
    IntrinsicFptruncRound "G_INTRINSIC_FPTRUNC_ROUND" "0" "1i" Lanewise;
    IsFpclass "G_IS_FPCLASS" "0" "1i" Lanewise;
    Fcmp "G_FCMP" "0" "p11" Lanewise;
    StrictFadd "G_STRICT_FADD" "0" "00" Strict;
    StrictFsub "G_STRICT_FSUB" "0" "00" Strict;
    StrictFmul "G_STRICT_FMUL" "0" "00" Strict;
    StrictFdiv "G_STRICT_FDIV" "0" "00" Strict;
    StrictFrem "G_STRICT_FREM" "0" "00" Strict;
    StrictFma "G_STRICT_FMA" "0" "000" Strict;
    StrictFsqrt "G_STRICT_FSQRT" "0" "0" Strict;
    StrictFldexp "G_STRICT_FLDEXP" "0" "01" Strict;
    GetFpenv "G_GET_FPENV" "0" "" Other;
    GetFpmode "G_GET_FPMODE" "0" "" Other;
    GetRounding "G_GET_ROUNDING" "0" "" Other;
    SetFpenv "G_SET_FPENV" "" "0" Other;
    SetFpmode "G_SET_FPMODE" "" "0" Other;
    SetRounding "G_SET_ROUNDING" "" "0" Other;
    ResetFpenv "G_RESET_FPENV" "" "" Other;
    ResetFpmode "G_RESET_FPMODE" "" "" Other;
    // Vectors
    InsertVectorElt "G_INSERT_VECTOR_ELT" "0" "012" Pure;
    ExtractVectorElt "G_EXTRACT_VECTOR_ELT" "0" "12" Pure;
    InsertSubvector "G_INSERT_SUBVECTOR" "0" "01i" Pure;
    ExtractSubvector "G_EXTRACT_SUBVECTOR" "0" "1i" Pure;
    ShuffleVector "G_SHUFFLE_VECTOR" "0" "11m" Pure;
    SplatVector "G_SPLAT_VECTOR" "0" "1" Pure;
    StepVector "G_STEP_VECTOR" "0" "c" Pure;
    Vscale "G_VSCALE" "0" "c" Pure;
    VectorCompress "G_VECTOR_COMPRESS" "0" "010" Pure;
    VecreduceSeqFadd "G_VECREDUCE_SEQ_FADD" "0" "12" Pure;
    VecreduceSeqFmul "G_VECREDUCE_SEQ_FMUL" "0" "12" Pure;
    VecreduceFadd "G_VECREDUCE_FADD" "0" "1" Pure;
    VecreduceFmul "G_VECREDUCE_FMUL" "0" "1" Pure;
    VecreduceFmax "G_VECREDUCE_FMAX" "0" "1" Pure;
    VecreduceFmin "G_VECREDUCE_FMIN" "0" "1" Pure;
    VecreduceFmaximum "G_VECREDUCE_FMAXIMUM" "0" "1" Pure;
    VecreduceFminimum "G_VECREDUCE_FMINIMUM" "0" "1" Pure;
    VecreduceAdd "G_VECREDUCE_ADD" "0" "1" Pure;
    VecreduceMul "G_VECREDUCE_MUL" "0" "1" Pure;
    VecreduceAnd "G_VECREDUCE_AND" "0" "1" Pure;
    VecreduceOr "G_VECREDUCE_OR" "0" "1" Pure;
    VecreduceXor "G_VECREDUCE_XOR" "0" "1" Pure;
    VecreduceSmax "G_VECREDUCE_SMAX" "0" "1" Pure;
    VecreduceSmin "G_VECREDUCE_SMIN" "0" "1" Pure;
    VecreduceUmax "G_VECREDUCE_UMAX" "0" "1" Pure;
    VecreduceUmin "G_VECREDUCE_UMIN" "0" "1" Pure;
    // Addresses
    FrameIndex "G_FRAME_INDEX" "0" "x" Pure;
    GlobalValue "G_GLOBAL_VALUE" "0" "x" Pure;
    ConstantPool "G_CONSTANT_POOL" "0" "x" Pure;
    BlockAddr "G_BLOCK_ADDR" "0" "x" Pure;
    JumpTable "G_JUMP_TABLE" "0" "x" Pure;
    PtrauthGlobalValue "G_PTRAUTH_GLOBAL_VALUE" "0" "*" Pure;
    PtrAdd "G_PTR_ADD" "0" "01" Lanewise;
    Ptrmask "G_PTRMASK" "0" "01" Lanewise;
    AddrspaceCast "G_ADDRSPACE_CAST" "0" "1" Lanewise;
    DynStackalloc "G_DYN_STACKALLOC" "0" "1i" Other;
    Stacksave "G_STACKSAVE" "0" "" Other;
    Stackrestore "G_STACKRESTORE" "" "0" Other;
    // Memory
    Load "G_LOAD" "0" "1" Load;
    Sextload "G_SEXTLOAD" "0" "1" Load;
    Zextload "G_ZEXTLOAD" "0" "1" Load;
    Store "G_STORE" "" "01" Store;
    IndexedLoad "G_INDEXED_LOAD" "01" "12i" Load;
    IndexedSextload "G_INDEXED_SEXTLOAD" "01" "12i" Load;
    IndexedZextload "G_INDEXED_ZEXTLOAD" "01" "12i" Load;
    IndexedStore "G_INDEXED_STORE" "0" "102i" Store;
    AtomicCmpxchgWithSuccess "G_ATOMIC_CMPXCHG_WITH_SUCCESS" "01" "200" Store;
    AtomicCmpxchg "G_ATOMIC_CMPXCHG" "0" "100" Store;
    AtomicrmwXchg "G_ATOMICRMW_XCHG" "0" "10" Store;
    AtomicrmwAdd "G_ATOMICRMW_ADD" "0" "10" Store;
    AtomicrmwSub "G_ATOMICRMW_SUB" "0" "10" Store;
    AtomicrmwAnd "G_ATOMICRMW_AND" "0" "10" Store;
    AtomicrmwNand "G_ATOMICRMW_NAND" "0" "10" Store;
    AtomicrmwOr "G_ATOMICRMW_OR" "0" "10" Store;
    AtomicrmwXor "G_ATOMICRMW_XOR" "0" "10" Store;
    AtomicrmwMax "G_ATOMICRMW_MAX" "0" "10" Store;
    AtomicrmwMin "G_ATOMICRMW_MIN" "0" "10" Store;
    AtomicrmwUmax "G_ATOMICRMW_UMAX" "0" "10" Store;
    AtomicrmwUmin "G_ATOMICRMW_UMIN" "0" "10" Store;
    AtomicrmwFadd "G_ATOMICRMW_FADD" "0" "10" Store;
    AtomicrmwFsub "G_ATOMICRMW_FSUB" "0" "10" Store;
    AtomicrmwFmax "G_ATOMICRMW_FMAX" "0" "10" Store;
    AtomicrmwFmin "G_ATOMICRMW_FMIN" "0" "10" Store;
    AtomicrmwFmaximum "G_ATOMICRMW_FMAXIMUM" "0" "10" Store;
    AtomicrmwFminimum "G_ATOMICRMW_FMINIMUM" "0" "10" Store;
    AtomicrmwUincWrap "G_ATOMICRMW_UINC_WRAP" "0" "10" Store;
    AtomicrmwUdecWrap "G_ATOMICRMW_UDEC_WRAP" "0" "10" Store;
    AtomicrmwUsubCond "G_ATOMICRMW_USUB_COND" "0" "10" Store;
    AtomicrmwUsubSat "G_ATOMICRMW_USUB_SAT" "0" "10" Store;
    Memcpy "G_MEMCPY" "" "012i" Store;
    Memmove "G_MEMMOVE" "" "012i" Store;
    Memset "G_MEMSET" "" "012i" Store;
    MemcpyInline "G_MEMCPY_INLINE" "" "012" Store;
    Bzero "G_BZERO" "" "01i" Store;
    Fence "G_FENCE" "" "ii" Other;
    Prefetch "G_PREFETCH" "" "0iii" Other;
    Vastart "G_VASTART" "" "0" Other;
    Vaarg "G_VAARG" "0" "1i" Other;
    // Control
    Br "G_BR" "" "b" Branch;
    Brcond "G_BRCOND" "" "0b" Branch;
    Brindirect "G_BRINDIRECT" "" "0" Branch;
    Brjt "G_BRJT" "" "0x1" Branch;
    InvokeRegionStart "G_INVOKE_REGION_START" "" "" Branch;
    Trap "G_TRAP" "" "" Other;
    Debugtrap "G_DEBUGTRAP" "" "" Other;
    Ubsantrap "G_UBSANTRAP" "" "i" Other;
    Readcyclecounter "G_READCYCLECOUNTER" "0" "" Other;
    Readsteadycounter "G_READSTEADYCOUNTER" "0" "" Other;
    ReadRegister "G_READ_REGISTER" "0" "x" Other;
    WriteRegister "G_WRITE_REGISTER" "" "x0" Other;
    Intrinsic "G_INTRINSIC" "*" "*" Pure;
    IntrinsicConvergent "G_INTRINSIC_CONVERGENT" "*" "*" Pure;
    IntrinsicWSideEffects "G_INTRINSIC_W_SIDE_EFFECTS" "*" "*" Other;
    IntrinsicConvergentWSideEffects "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS" "*" "*" Other;
}
