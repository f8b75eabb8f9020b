//! One instruction, with its operands.

use num_bigint::BigInt;

use super::{InstWriter, float};
use crate::mir::origin::Origin;
use crate::mir::{
    Flags, Inst, Marks, MemData, MemFlags, Opcode, Operand, Ordering, Reg, Slot, Spelling, Ty,
};

pub(crate) const ORDERINGS: [(Ordering, &str); 6] = [
    (Ordering::Unordered, "unordered"),
    (Ordering::Monotonic, "monotonic"),
    (Ordering::Acquire, "acquire"),
    (Ordering::Release, "release"),
    (Ordering::AcqRel, "acq_rel"),
    (Ordering::SeqCst, "seq_cst"),
];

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
        let (defs, args) = function.operands(inst).split_at(data.def_count as usize);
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
        if !data.trailer.is_empty() {
            self.out.texts([
                if args.is_empty() { " " } else { ", " },
                function.text(data.trailer),
            ]);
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
                    && usage.number != Origin::NAMED
                    && data.class.is_empty()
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
        match self
            .regs
            .get(reg.as_u32() as usize)
            .map_or_else(|| function.reg_number(reg), |usage| usage.number)
        {
            Origin::NAMED => self.out.text(function.text(data.name)),
            number => self.out.number(number),
        }
        if let Some(subregister) = function.subregister(marks) {
            self.out.texts([".", subregister]);
        }
        if shows_class {
            if data.class.is_empty() {
                self.out.text(":_")
            } else {
                self.out.texts([":", function.text(data.class)])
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

    fn operand(&mut self, operand: Operand) {
        let function = self.function;
        match operand {
            Operand::Reg(reg, marks) => self.register(reg, marks, false, true),
            Operand::Physical(name, marks) => {
                if marks != Marks::NONE {
                    self.marks(marks);
                }
                self.out.texts(["$", function.text(name)]);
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
            Operand::Intrinsic(name) => self.out.texts(["intrinsic(@", function.text(name), ")"]),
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
            Operand::Text(text) => self.out.text(function.text(text)),
        }
    }

    /// From just inside the opening parenthesis.
    fn memory(&mut self, mem: &MemData) {
        let function = self.function;
        let (qualifiers, kinds) = MemFlags::NAMES.split_at(4);
        for (flags, text) in [(qualifiers, mem.target_flags), (kinds, mem.scope)] {
            self.words(flags, |flag| mem.flags.contains(flag));
            if !text.is_empty() {
                self.out.texts([function.text(text), " "]);
            }
        }
        if mem.is_atomic() {
            for ordering in [mem.ordering, mem.failure_ordering] {
                self.words(&ORDERINGS, |known| known == ordering);
            }
        }
        if mem.ty.is_none() {
            self.out.text("unknown-size")
        } else {
            self.parenthesized_type(mem.ty, mem.spelling)
        }
        if !mem.base.is_empty() || mem.offset != 0 {
            match (
                mem.flags.contains(MemFlags::LOAD),
                mem.flags.contains(MemFlags::STORE),
            ) {
                (true, true) => self.out.text(" on "),
                (true, false) => self.out.text(" from "),
                (false, _) => self.out.text(" into "),
            }
            if mem.base.is_empty() {
                self.out.text("unknown-address")
            } else {
                self.out.text(function.text(mem.base))
            }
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
            .filter(|text| !text.is_empty())
        {
            self.out.texts([", ", function.text(metadata)]);
        }
        if mem.space != 0 {
            self.out.text(", addrspace ");
            self.out.number(mem.space);
        }
        self.out.text(")");
    }
}
