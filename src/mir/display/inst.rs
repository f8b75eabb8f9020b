//! One instruction, with its operands.

use num_bigint::BigInt;

use super::{InstWriter, NAMED, float};
use crate::mir::{
    Base, Flags, Fragment, Handle, Inst, Marks, MemData, MemFlags, Opcode, Operand, Ordering, Reg,
    Slot, Spelling, Symbol, SymbolKind, Ty, WideFormat,
};

/// llc shows each type index once, unless the opcode takes any number of operands.
pub(crate) struct ShownTypes {
    opcode: Opcode,
    /// A bit for each type index.
    shown: u8,
    shows_all: bool,
}

impl ShownTypes {
    #[inline]
    pub fn after_results(opcode: Opcode, results: usize) -> ShownTypes {
        let bit = |index| {
            if let Some(Slot::Reg(type_index)) = opcode.def_slot(index) {
                1 << type_index
            } else {
                0
            }
        };
        let shown = (0..results.min(2))
            .map(bit)
            .fold(0, |shown, bit| shown | bit);
        let shows_all = (Opcode::UnmergeValues..=Opcode::ConcatVectors).contains(&opcode);
        ShownTypes {
            opcode,
            shown,
            shows_all,
        }
    }

    #[inline(always)]
    pub fn shows_argument(&mut self, index: usize) -> bool {
        let Some(Slot::Reg(type_index)) = self.opcode.arg_slot(index).filter(|_| !self.shows_all)
        else {
            return true;
        };
        let is_first = self.shown >> type_index & 1 == 0;
        self.shown |= 1 << type_index;
        is_first
    }
}

impl InstWriter<'_> {
    /// Unlike llc, this gives every result its type, as llc cannot read a generic result without one.
    pub fn inst(&mut self, inst: Inst) {
        let function = self.function;
        let data = self.function.inst(inst);
        let (defs, args) = function.defs_and_args(inst);
        for (index, &def) in defs.iter().enumerate() {
            match def {
                Operand::Reg(reg, marks) => self.register(reg, marks, true, true),
                other => self.operand(other),
            }
            if index + 1 == defs.len() {
                self.out.text(" = ")
            } else {
                self.out.text(", ")
            }
        }
        if data.flags != Flags::NONE {
            self.words(Flags::NAMES, |flag| data.flags.contains(flag));
        }
        self.out.text(function.opcode_name(inst));
        let mut shown = ShownTypes::after_results(data.opcode, defs.len());
        for (index, &arg) in args.iter().enumerate() {
            if index == 0 {
                self.out.text(" ")
            } else {
                self.out.text(", ")
            }
            match arg {
                Operand::Reg(reg, marks) => {
                    let has_no_def = self
                        .regs
                        .get(reg.as_u32() as usize)
                        .is_some_and(|usage| !usage.is_defined);
                    self.register(
                        reg,
                        marks,
                        has_no_def,
                        shown.shows_argument(index) && !marks.contains(Marks::UNTYPED),
                    );
                }
                other => self.operand(other),
            }
        }
        let trailer = data
            .origin
            .expand()
            .map_or("", |it| function.front_end().trailer(it));
        if !trailer.is_empty() {
            self.out
                .texts([if args.is_empty() { " " } else { ", " }, trailer]);
        }
        for (index, mem) in data.mems().enumerate() {
            if index == 0 {
                self.out.text(" :: (")
            } else {
                self.out.text(", (")
            }
            self.memory(function.mem(mem));
        }
    }

    /// Nearly every register has a number and a type, and no mark or class.
    #[inline(always)]
    fn register(&mut self, reg: Reg, marks: Marks, shows_class: bool, shows_type: bool) {
        let data = self.function.reg(reg);
        match self.regs.get(reg.as_u32() as usize) {
            Some(usage)
                if marks == Marks::NONE
                    && usage.number != NAMED
                    && data.class.is_none()
                    && !data.ty.is_none() =>
            {
                self.out.text("%");
                self.out.number(usage.number);
                if shows_class {
                    self.out.text(":_");
                }
                if shows_type {
                    self.parenthesized_type(data.ty, data.spelling);
                }
            }
            _ => self.any_register(reg, marks, shows_class, shows_type),
        }
    }

    fn any_register(&mut self, reg: Reg, marks: Marks, shows_class: bool, shows_type: bool) {
        let function = self.function;
        let data = self.function.reg(reg);
        if marks != Marks::NONE {
            self.marks(marks);
        }
        self.out.text("%");
        match (data.name, self.regs.get(reg.as_u32() as usize)) {
            (Handle::NONE, None) => self.out.number(function.front_end().reg_number(reg)),
            (_, Some(usage)) if usage.number != NAMED => self.out.number(usage.number),
            (name, _) => self.out.text(&function.spell(name)),
        }
        if let Some(subregister) = function.subregister(marks) {
            self.out.texts([".", subregister.as_str()]);
        }
        if shows_class {
            if data.class.is_none() {
                self.out.text(":_")
            } else {
                self.out.texts([":", data.class.as_str()])
            }
        }
        self.tie(marks);
        if shows_type && !data.ty.is_none() {
            self.parenthesized_type(data.ty, data.spelling);
        }
    }

    fn marks(&mut self, marks: Marks) {
        let marks = marks.without(Marks::DEBUG_USE);
        self.words(Marks::NAMES, |mark| marks.contains(mark));
    }

    /// Each name whose value `holds`, with a blank after it.
    fn words<T: Copy>(&mut self, names: &[(T, &str)], holds: impl Fn(T) -> bool) {
        for &(value, name) in names {
            if holds(value) {
                self.out.texts([name, " "]);
            }
        }
    }

    #[inline]
    fn tie(&mut self, marks: Marks) {
        if let Some(def) = marks.tie() {
            self.out.text("(tied-def ");
            self.out.number(def);
            self.out.text(")");
        }
    }

    #[inline(always)]
    fn parenthesized_type(&mut self, ty: Ty, spelling: Spelling) {
        match (ty, spelling) {
            (Ty::S32, Spelling::Bits) => self.out.text("(s32)"),
            (Ty::S1, Spelling::Bits) => self.out.text("(s1)"),
            (Ty::S16, Spelling::Bits) => self.out.text("(s16)"),
            (Ty::S64, Spelling::Bits) => self.out.text("(s64)"),
            _ => self.any_type(ty, spelling),
        }
    }

    fn any_type(&mut self, ty: Ty, spelling: Spelling) {
        self.out.text("(");
        if ty.is_vector() {
            if ty.is_scalable() {
                self.out.text("<vscale x ")
            } else {
                self.out.text("<")
            }
            self.out.number(ty.lanes());
            self.out.text(" x ");
        }
        let (letter, number) = match (spelling, ty.lane_bits()) {
            _ if ty.lane().is_pointer() => (b'p', ty.space()),
            (Spelling::Integer, bits) => (b'i', bits),
            (Spelling::Float, bits @ (16 | 32 | 64 | 80 | 128)) => (b'f', bits),
            (Spelling::BrainFloat, 16) => {
                self.out.text("b");
                (b'f', 16)
            }
            (_, bits) => (b's', bits),
        };
        self.out.bytes(&[letter]);
        self.out.number(number);
        if ty.is_vector() {
            self.out.text(">)")
        } else {
            self.out.text(")")
        }
    }

    pub(super) fn operand(&mut self, operand: Operand) {
        let function = self.function;
        match operand {
            Operand::Reg(reg, marks) => self.register(reg, marks, false, true),
            Operand::Physical(name, marks) => {
                if marks != Marks::NONE {
                    self.marks(marks);
                }
                self.out.texts(["$", name.as_str()]);
                self.tie(marks);
            }
            Operand::Imm(value) => self.out.signed(value),
            Operand::Int { bits: 1, value } => {
                self.out
                    .text(if value == 0 { "i1 false" } else { "i1 true" })
            }
            Operand::Int { bits, value } => {
                self.out.text("i");
                self.out.number(bits);
                self.out.text(" ");
                self.out.signed(value);
            }
            Operand::WideInt { bits, value } => {
                let bytes: Vec<u8> = function
                    .int_words(bits, value)
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .collect();
                self.out
                    .text(&format!("i{bits} {}", BigInt::from_signed_bytes_le(&bytes)));
            }
            Operand::Float { format, bits } => self.out.text(&float::print(format, bits)),
            Operand::Predicate(predicate) => {
                self.out.texts([
                    if predicate.is_float() {
                        "floatpred("
                    } else {
                        "intpred("
                    },
                    predicate.name(),
                    ")",
                ]);
            }
            Operand::Block(block) => {
                self.out.text("%bb.");
                self.out.number(function.block_number(block));
            }
            Operand::Intrinsic(name) => self.out.texts(["intrinsic(@", name.as_str(), ")"]),
            Operand::Mask(mask) => {
                self.out.text("shufflemask(");
                for (index, &lane) in function.mask(mask).iter().enumerate() {
                    self.out.text(if index == 0 { "" } else { ", " });
                    if lane < 0 {
                        self.out.text("undef")
                    } else {
                        self.out.number(lane as u32)
                    }
                }
                self.out.text(")");
            }
            Operand::WideFloat(format, value) => {
                let [low, high] = function.float_words(value);
                self.out.text(&match format {
                    WideFormat::X87 => format!("x86_fp80 0xK{high:04X}{low:016X}"),
                    WideFormat::Quad => format!("fp128 0xL{low:016X}{high:016X}"),
                    WideFormat::DoubleDouble => format!("ppc_fp128 0xM{low:016X}{high:016X}"),
                });
            }
            Operand::Symbol(symbol) => self.out.text(&function.symbols[symbol].to_string()),
            Operand::RegisterMask(name) => self.out.text(name.as_str()),
            Operand::Subregister(name) => self.out.texts(["%subreg.", name.as_str()]),
            Operand::Metadata(node) => {
                self.out.text("!");
                self.out.number(node);
            }
            Operand::Expression(Fragment::WHOLE) => self.out.text("!DIExpression()"),
            Operand::Expression(Fragment { offset, bits }) => self.out.text(&format!(
                "!DIExpression(DW_OP_LLVM_fragment, {offset}, {bits})"
            )),
            Operand::Opaque(handle) => self.out.text(&function.spell(handle)),
        }
    }

    pub(super) fn base(&mut self, base: Base) {
        let object = match base {
            Base::Unknown => return self.out.text("unknown-address"),
            Base::Value(handle) => return self.out.text(&self.function.spell(handle)),
            Base::Stack(id, name) => Symbol::new(SymbolKind::Stack(id), name),
            Base::FixedStack(id) => SymbolKind::FixedStack(id).into(),
            _ => {
                let word = Base::WORDS.iter().find(|known| known.0 == base);
                return self.out.text(word.map_or("", |known| known.1));
            }
        };
        self.out.text(&object.to_string());
    }

    /// From just inside the opening parenthesis.
    fn memory(&mut self, mem: &MemData) {
        let function = self.function;
        let (qualifiers, kinds) = MemFlags::NAMES.split_at(4);
        self.words(qualifiers, |flag| mem.flags.contains(flag));
        if !mem.target_flags.is_none() {
            self.out.texts([mem.target_flags.as_str(), " "]);
        }
        self.words(kinds, |flag| mem.flags.contains(flag));
        if !mem.scope.is_none() {
            self.out.texts(["syncscope(\"", mem.scope.as_str(), "\") "]);
        }
        for ordering in [mem.ordering, mem.failure_ordering] {
            if mem.is_atomic() && ordering != Ordering::NotAtomic {
                self.out.texts([ordering.name(), " "]);
            }
        }
        if mem.ty.is_none() {
            self.out.text("unknown-size")
        } else {
            self.parenthesized_type(mem.ty, mem.spelling)
        }
        if mem.base != Base::Unknown || mem.offset != 0 {
            match (
                mem.flags.contains(MemFlags::LOAD),
                mem.flags.contains(MemFlags::STORE),
            ) {
                (true, true) => self.out.text(" on "),
                (true, false) => self.out.text(" from "),
                (false, _) => self.out.text(" into "),
            }
            self.base(mem.base);
        }
        if mem.offset != 0 {
            if mem.offset < 0 {
                self.out.text(" - ")
            } else {
                self.out.text(" + ")
            }
            self.out.number(mem.offset.unsigned_abs());
        }
        if mem.ty.is_none() || mem.bytes() != 0 && mem.align() != u64::from(mem.bytes()) {
            self.out.text(", align ");
            self.out.number(mem.align());
        }
        if mem.base_align > mem.align() {
            self.out.text(", basealign ");
            self.out.number(mem.base_align);
        }
        for metadata in [mem.aliasing, mem.range]
            .into_iter()
            .filter(|handle| !handle.is_none())
        {
            self.out.texts([", ", &function.spell(metadata)]);
        }
        if mem.space != 0 {
            self.out.text(", addrspace ");
            self.out.number(mem.space);
        }
        self.out.text(")");
    }
}
