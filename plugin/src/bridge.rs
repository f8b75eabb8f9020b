//! The records that cross between LLVM and gmir. `cpp/Bridge.h` declares the same ones.
//!
//! LLVM gives a whole function as an [`Input`], and gets back an [`Edit`] that says what is kept and what is
//! new. Registers have LLVM's numbers, and blocks and instructions those of the input's records. What gmir need not
//! look into, such as a metadata node, is a *handle*: an index into a table that the C++ keeps. A *name* is
//! the number of a [`Name`], which the C++ gets from `gmir_name`; 0 is none.
//!
//! Operands are most of a function, so they cross as gmir's own [`Operand`]s. Invariant: the C++ writes only valid ones.

// Some variants are made, and some fields read, only by the C++.
#![allow(dead_code)]

use std::borrow::Cow;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Deref;

use gmir::internal::mir::{Name, Operand, Ty};
use gmir::internal::rules::Need;

/// A borrowed slice. Invariant: unless `len` is 0, `data` points to `len` items that do not change during `'a`.
#[repr(C)]
pub struct Span<'a, T> {
    data: *const T,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<T> Clone for Span<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Span<'_, T> {}

impl<'a, T> From<&'a [T]> for Span<'a, T> {
    fn from(items: &'a [T]) -> Self {
        Span {
            data: items.as_ptr(),
            len: items.len(),
            borrow: PhantomData,
        }
    }
}

impl<T> Default for Span<'_, T> {
    fn default() -> Self {
        Span::from(&[][..])
    }
}

impl<T> Deref for Span<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        if self.len == 0 {
            return &[];
        }
        // SAFETY: this is the invariant of the type, which both sides keep.
        unsafe { std::slice::from_raw_parts(self.data, self.len) }
    }
}

/// A name, which LLVM does not promise to be UTF-8.
pub type Str<'a> = Span<'a, u8>;

impl<'a> From<&'a str> for Str<'a> {
    fn from(text: &'a str) -> Self {
        Span::from(text.as_bytes())
    }
}

impl Str<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        match str::from_utf8(self) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => String::from_utf8_lossy(self),
        }
    }
}

/// Some items of one of a function's pools.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Range {
    pub start: u32,
    pub end: u32,
}

impl Range {
    /// The items that `pool` has gained since it had `start`.
    pub fn since<T>(start: usize, pool: &[T]) -> Range {
        Range {
            start: start as u32,
            end: pool.len() as u32,
        }
    }

    pub fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.start as usize..self.end as usize]
    }
}

/// No index, handle or probability.
pub const NONE: u32 = u32::MAX;

// `cpp/Types.h` packs types as gmir does.
const _: () = {
    let pointers = Ty::vector(2, Ty::pointer(3, 32));
    assert!(pointers.packed() == 1 << 62 | 3 << 38 | 2 << 19 | 32);
    assert!(Ty::scalable(1, Ty::S8).packed() == 1 << 63 | 1 << 19 | 8);
    assert!(Ty::TOKEN.packed() == 1 << 63);
};

/// A virtual register. On the way back, only those are listed that are new or changed.
#[repr(C)]
pub struct Reg {
    pub id: u32,
    /// The name of its class or bank.
    pub class: u32,
    /// In the input, it may be past gmir's limit.
    pub ty: Ty,
}

#[repr(u8)]
#[derive(Clone, Copy)]
pub enum SymbolKind {
    Global,
    External,
    BlockAddress,
    Label,
    Constant,
    JumpTable,
    Stack,
    FixedStack,
}

/// The fields are those of [`gmir::internal::mir::Symbol`].
#[repr(C)]
pub struct Symbol {
    pub kind: SymbolKind,
    /// For the first four kinds the name, and for the others the id.
    pub id: u32,
    /// On the way back, the same name with no quotes or escapes.
    pub plain_name: u32,
    pub flags: u32,
    pub offset: i64,
}

/// What a memory operand points into.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Default)]
pub enum BaseKind {
    #[default]
    None,
    /// A value of the IR, or one of the target's own kinds.
    Handle,
    CallStack,
    Got,
    JumpTable,
    ConstantPool,
    Stack,
    FixedStack,
}

/// The fields are those of [`gmir::internal::mir::MemData`]. Flags and orderings have LLVM's numbers.
#[repr(C)]
#[derive(Default)]
pub struct Mem {
    /// On the way back, the index of the input's record that this is. If there is one, no other field counts.
    pub given: u32,
    pub flags: u16,
    pub ordering: u8,
    pub failure_ordering: u8,
    pub ty: Ty,
    pub base: BaseKind,
    /// The handle, or the id of the object.
    pub base_id: u32,
    pub space: u32,
    pub scope: u32,
    pub target_flags: u32,
    pub aliasing: u32,
    pub range: u32,
    pub offset: i64,
    pub base_align: u64,
}

#[repr(C)]
#[derive(Default)]
pub struct Inst {
    /// The name of its opcode.
    pub name: u32,
    /// In LLVM's bits.
    pub flags: u32,
    pub def_count: u32,
    pub operands: Range,
    pub mems: Range,
    /// It is joined to the instruction before it.
    pub is_bundled: bool,
}

/// What comes next in a block of the output: a run of the input's instructions, or one that is new.
#[repr(C)]
pub struct Step {
    /// How many instructions are kept, from `origin` on; 0 for a new one.
    pub kept: u32,
    /// An instruction of the input. A new one came from it, or has [`NONE`].
    pub origin: u32,
    /// Of a kept instruction, only `is_bundled` counts. One that is bundled is a run by itself.
    pub made: Inst,
}

/// Another virtual register, predicate or block for one operand of a kept instruction.
#[repr(C)]
pub struct Replacement {
    pub inst: u32,
    pub index: u32,
    pub operand: Operand,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct Successor {
    pub block: u32,
    /// A share of 2³¹, or [`NONE`].
    pub probability: u32,
}

/// Blocks are listed in layout order.
#[repr(C)]
pub struct Block {
    pub id: u32,
    pub is_landing_pad: bool,
    pub is_inline_asm_target: bool,
    /// On the way back, whether `successors` counts.
    pub has_new_successors: bool,
    /// In [`Input::insts`], or in [`Edit::steps`].
    pub insts: Range,
    pub successors: Range,
    /// In [`Function::block_live_ins`]. On the way back, those to add if they are missing.
    pub live_ins: Range,
}

#[repr(C)]
pub struct LiveIn {
    pub physical: u32,
    pub reg: u32,
}

#[repr(C)]
pub struct Object {
    pub size: u64,
    pub align: u64,
    pub offset: i64,
    pub is_variable_sized: bool,
}

#[repr(C)]
pub struct Constant {
    pub ty: Ty,
    /// In [`Function::words`].
    pub words: Range,
    pub align: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Frame {
    pub has_calls: bool,
    pub adjusts_stack: bool,
    pub has_opaque_stack_adjustment: bool,
    pub is_frame_address_taken: bool,
    pub is_return_address_taken: bool,
    /// `u64::MAX` if it is not known.
    pub max_call_frame_size: u64,
    pub max_align: u64,
}

/// The id of an object, a constant or a jump table is its index. On the way back, only new objects and constants are
/// listed.
#[repr(C)]
pub struct Function<'a> {
    pub blocks: Span<'a, Block>,
    pub operands: Span<'a, Operand>,
    pub symbols: Span<'a, Symbol>,
    pub mems: Span<'a, Mem>,
    pub successors: Span<'a, Successor>,
    pub live_ins: Span<'a, LiveIn>,
    /// Names.
    pub block_live_ins: Span<'a, u32>,
    pub words: Span<'a, u64>,
    pub lanes: Span<'a, i32>,
    pub subregisters: Span<'a, Name>,
    pub objects: Span<'a, Object>,
    pub fixed_objects: Span<'a, Object>,
    pub constants: Span<'a, Constant>,
    /// Each is a run of `jump_targets`.
    pub jump_tables: Span<'a, Range>,
    pub jump_targets: Span<'a, u32>,
    /// LLVM's number for it.
    pub jump_table_kind: u32,
    pub frame: Frame,
}

/// What a function is to become.
#[repr(C)]
pub struct Edit<'a> {
    pub body: Function<'a>,
    pub regs: Span<'a, Reg>,
    pub steps: Span<'a, Step>,
    pub replacements: Span<'a, Replacement>,
}

#[repr(C)]
pub struct Pair<'a> {
    pub key: Str<'a>,
    pub value: Str<'a>,
}

/// A global that the function names. The fields are those of [`gmir::internal::mir::Global`], in LLVM's numbers.
#[repr(C)]
pub struct Global<'a> {
    pub linkage: Str<'a>,
    pub section: Str<'a>,
    pub code_model: Str<'a>,
    pub size: u64,
    pub align: u64,
    pub absolute_address: u64,
    /// As in a [`Symbol`].
    pub name: u32,
    pub space: u32,
    pub visibility: u8,
    /// One more than the model's number, or 0.
    pub tls_model: u8,
    pub has_absolute_address: bool,
    pub is_dso_local: bool,
    pub is_function: bool,
    pub is_declaration: bool,
    pub is_constant: bool,
    pub is_alias: bool,
    pub is_ifunc: bool,
    pub is_absolute: bool,
    pub is_variadic: bool,
}

/// A metadata node: a list of integers that is attached to the function as `kind`, or else a string.
#[repr(C)]
pub struct Node<'a> {
    pub handle: u32,
    /// In [`Function::words`].
    pub integers: Range,
    pub kind: Str<'a>,
    pub string: Str<'a>,
}

/// A function, with what it needs of its module.
#[repr(C)]
pub struct Input<'a> {
    pub body: Function<'a>,
    pub regs: Span<'a, Reg>,
    pub insts: Span<'a, Inst>,
    pub name: Str<'a>,
    pub calling_convention: Str<'a>,
    /// Empty if an earlier function had the same key.
    pub attributes: Span<'a, Pair<'a>>,
    /// Functions of one module that have the same key have the same attributes.
    pub attributes_key: usize,
    /// A function is listed only the first time that the module's code names it.
    pub globals: Span<'a, Global<'a>>,
    pub nodes: Span<'a, Node<'a>>,
    pub is_variadic: bool,
    pub tracks_liveness: bool,
    pub is_legalized: bool,
    pub calls_setjmp: bool,
}

#[repr(C)]
pub struct ModuleFlag<'a> {
    pub name: Str<'a>,
    pub value: i64,
}

/// The plugin's flags, and what holds for a whole module.
#[repr(C)]
pub struct Options<'a> {
    pub triple: Str<'a>,
    pub data_layout: Str<'a>,
    /// Empty for the default.
    pub passes: Str<'a>,
    /// Empty for the built-in rules.
    pub rules: Str<'a>,
    /// Empty for none.
    pub added_rules: Str<'a>,
    /// The rules and passes to turn off, with commas between them.
    pub disabled: Str<'a>,
    /// On optional rewrites. Negative for none.
    pub limit: i64,
    /// Empty where none was stated.
    pub abi: Str<'a>,
    pub flags: Span<'a, ModuleFlag<'a>>,
    /// LLVM's number for it.
    pub code_model: u8,
    pub optimizes: bool,
    pub is_pic: bool,
    pub emulates_tls: bool,
    pub validates: bool,
    pub explains: bool,
    /// The host is to be asked about each pass.
    pub is_watched: bool,
    pub tells_firings: bool,
    pub counts_firings: bool,
    /// Somebody reads the remarks on what is left to LLVM's legalizer.
    pub tells_hosted: bool,
}

/// Whether a function of this subtarget may have one need.
#[repr(C)]
pub struct Question<'a> {
    pub cpu: Str<'a>,
    pub features: Str<'a>,
    pub name: Str<'a>,
    pub need: Need,
}

/// It lasts until the next question.
#[repr(C)]
#[derive(Default)]
pub struct Answer<'a> {
    /// Empty if the function may be taken.
    pub refusal: Str<'a>,
    /// LLVM's passes that must then leave it alone, with commas between them.
    pub without: Str<'a>,
}

#[repr(u8)]
#[derive(Clone, Copy)]
pub enum Severity {
    Warning,
    Error,
    /// The function fails instruction selection, as `-global-isel-abort` directs.
    Refusal,
    /// A remark that a rule has fired.
    Firing,
    /// A remark that a function was not fully validated. It is always shown.
    Unchecked,
    /// A remark that an instruction is left to LLVM's legalizer.
    Hosted,
    /// An error, after which the function fails too.
    WrongRule,
}

/// What gmir can ask of LLVM. Invariant: each function may be called with `context` while the `Host` is borrowed. A
/// string that one returns lasts until the next call, and the target's information as long as the [`Input`].
#[repr(C)]
pub struct Host {
    context: *mut c_void,
    report: extern "C" fn(*mut c_void, Severity, Str, u32),
    apply: extern "C" fn(*mut c_void, &Edit) -> Str<'static>,
    hand_over: extern "C" fn(*mut c_void, u32),
    print_module: extern "C" fn(*mut c_void) -> Str<'static>,
    target_info: extern "C" fn(*mut c_void) -> Span<'static, Pair<'static>>,
    allows_pass: extern "C" fn(*mut c_void, Str) -> bool,
    prints_after: extern "C" fn(*mut c_void, Str) -> bool,
    find_fault: extern "C" fn(*mut c_void, Span<u32>, &mut usize) -> Str<'static>,
}

impl Host {
    /// Issues a diagnostic, at the source location of an instruction of the input if one is given.
    pub fn report(&self, severity: Severity, message: &str, inst: Option<u32>) {
        (self.report)(self.context, severity, message.into(), inst.unwrap_or(NONE));
    }

    /// Makes LLVM's function what `edit` says. After an error, the function is fit only to be thrown away.
    pub fn apply(&self, edit: &Edit) -> Result<(), String> {
        let error = (self.apply)(self.context, edit);
        if error.is_empty() {
            Ok(())
        } else {
            Err(error.text().into_owned())
        }
    }

    /// Holds the instructions at these rising places in the edited function against their descriptions. Gives the first
    /// that is wrong, by its index in `places`, and the reason.
    pub fn find_fault(&self, places: &[u32]) -> Option<(usize, String)> {
        let mut index = 0;
        let fault = (self.find_fault)(self.context, places.into(), &mut index);
        (!fault.is_empty()).then(|| (index, fault.text().into_owned()))
    }

    /// Has the target's own legalizer replace an instruction of the input.
    pub fn hand_over(&self, inst: u32) {
        (self.hand_over)(self.context, inst);
    }

    /// The leaves of the target's information on the function in hand. Each key is a path, with `.` between its parts.
    pub fn target_info(&self) -> Span<'_, Pair<'_>> {
        (self.target_info)(self.context)
    }

    /// Whether `-opt-bisect-limit` lets an optional pass run on the function in hand.
    pub fn allows_pass(&self, path: &str) -> bool {
        (self.allows_pass)(self.context, path.into())
    }

    /// Whether LLVM's flags ask for the function in hand after this pass.
    pub fn prints_after(&self, path: &str) -> bool {
        (self.prints_after)(self.context, path.into())
    }

    /// The module, as LLVM IR.
    pub fn print_module(&self) -> String {
        (self.print_module)(self.context).text().into_owned()
    }
}

/// What became of a function.
#[repr(u8)]
#[derive(Clone, Copy)]
pub enum Outcome {
    Legal,
    /// It has its banks too.
    Selectable,
    /// LLVM's legalizer must still run.
    LeftToLlvm,
    Refused,
    /// Instructions were handed over, so the function must be given anew.
    Again,
}

const _: () = {
    assert!(size_of::<Reg>() == 16 && size_of::<Operand>() == 16);
    assert!(size_of::<Symbol>() == 24 && size_of::<Mem>() == 64);
    assert!(size_of::<Inst>() == 32 && size_of::<Step>() == 40);
    assert!(size_of::<Replacement>() == 24 && size_of::<Block>() == 32);
    assert!(size_of::<Function>() == 272 && size_of::<Edit>() == 320);
    assert!(size_of::<Global>() == 96 && size_of::<Node>() == 48);
    assert!(size_of::<Input>() == 400 && size_of::<Options>() == 152);
    assert!(size_of::<Question>() == 56 && size_of::<Answer>() == 32);
};

#[test]
fn operands_lie_as_the_header_says() {
    use gmir::internal::mir::{self, FloatFormat, Fragment, Handle, Marks, Predicate, WideFormat};

    /// `bridge::Operand` of the C++, with `Value` as two words.
    #[repr(C, align(8))]
    struct Written(u8, u8, [u8; 2], u32, [u32; 2]);
    // SAFETY: the sizes agree, and each case below is a valid operand unless the test is to fail.
    let read = |written| unsafe { std::mem::transmute::<Written, Operand>(written) };
    let with =
        |kind, small, number, second| read(Written(kind, small, [0; 2], number, [second; 2]));
    let mut function = mir::Function::default();
    let name = Name::from_number(7);
    let (format, bits) = (FloatFormat::Double, 0);
    let fragment = Fragment { offset: 7, bits: 9 };
    let tied = Marks::DEAD.with_tie(0).unwrap();
    let marks = function.with_subregister(tied, name).unwrap();
    let expected = [
        (
            0,
            7,
            1 << 19 | 1 << 11 | 1 << 4,
            Operand::Reg(mir::Reg::from_u32(7), marks),
        ),
        (0, 7, 1, Operand::Physical(name, Marks::IMPLICIT)),
        (0, 0, u32::MAX, Operand::Imm(-1)),
        (0, 7, u32::MAX, Operand::int(7, -1)),
        (0, 128, 0, function.add_int(128, &[0, 1])),
        (3, 0, 0, Operand::Float { format, bits }),
        (1, 2, 0, function.add_wide_float(WideFormat::Quad, [0, 0])),
        (25, 0, 0, Predicate::Sle.into()),
        (0, 7, 0, mir::Block::from_u32(7).into()),
        (0, 7, 0, Operand::Intrinsic(name)),
        (0, 0, 2, Operand::Mask(function.add_mask(&[1, 0]))),
        (0, 0, 0, function.add_symbol(mir::SymbolKind::Stack(1))),
        (0, 7, 0, Operand::RegisterMask(name)),
        (0, 7, 0, Operand::Subregister(name)),
        (0, 7, 0, Operand::Metadata(7)),
        (0, 7, 9, Operand::Expression(fragment)),
        (0, 7, 0, Operand::Opaque(Handle(7))),
    ];
    for (kind, (small, number, second, operand)) in (0..).zip(expected) {
        assert_eq!(with(kind, small, number, second), operand, "kind {kind}");
    }
}
