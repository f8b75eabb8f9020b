//! Operands.

use num_bigint::BigInt;

use super::registers::class_named;
use super::{Parser, Result};
use crate::mir::{FloatFormat, Marks, Name, Opcode, Operand, Predicate, Reg, Ty};
use crate::text::source::Author;
use crate::text::{float, operands};

/// What starts with `%` and is no register.
const NOT_REGISTERS: [&str; 8] = [
    "%bb.",
    "%stack.",
    "%fixed-stack.",
    "%const.",
    "%jump-table.",
    "%subreg.",
    "%ir.",
    "%ir-block.",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Result,
    Argument,
}

impl Parser<'_, '_> {
    /// Whether a register is next, or a word that marks one.
    pub(super) fn sees_register(&mut self) -> bool {
        match self.peek() {
            b'$' => true,
            b'%' => !NOT_REGISTERS.iter().any(|prefix| self.sees(prefix)),
            b'_' => !self.is_word_byte(self.at + 1),
            b'i' | b'd' | b'k' | b'u' | b'e' | b'r' if !self.byte(self.at + 1).is_ascii_digit() => {
                let start = self.at;
                let word = self.word();
                self.at = start;
                Marks::from_name(word).is_some()
            }
            _ => false,
        }
    }

    /// Adds a register operand to the pool, and tells whether it was written with a type.
    #[inline(always)]
    pub(super) fn register(&mut self, role: Role) -> Result<bool> {
        let mut marks = Marks::NONE;
        if self.peek() != b'%' {
            marks = self.marks();
            if self.peek() != b'%' {
                return self.physical_register(marks).map(|()| false);
            }
        }
        self.at += 1;
        let reg = if self.peek().is_ascii_digit() {
            let number = self.id("a register number")?;
            self.numbered_reg(number)
        } else {
            self.named_reg()?
        };
        let mut has_type = false;
        if role == Role::Result && self.eat(":_(") {
            self.state_class(reg, Name::NONE, self.at - 2..self.at - 1)?;
            self.register_type(reg)?;
            has_type = true;
        } else if role == Role::Result || !matches!(self.peek(), b',' | b'\n') {
            has_type = self.register_suffixes(reg, role, &mut marks)?;
        }
        self.function.operands.push(Operand::Reg(reg, marks));
        Ok(has_type)
    }

    fn marks(&mut self) -> Marks {
        let mut marks = Marks::NONE;
        let mut count = 0;
        while self.peek().is_ascii_lowercase() {
            let start = self.at;
            let Some(mark) = Marks::from_name(self.word()) else {
                self.at = start;
                break;
            };
            marks = marks | mark;
            count += 1;
            self.gap();
        }
        self.tidy &= count <= 1 && marks != Marks::DEBUG_USE;
        marks
    }

    fn physical_register(&mut self, mut marks: Marks) -> Result<()> {
        let name = if self.peek() == b'$' && self.is_word_byte(self.at + 1) {
            self.at += 1;
            Name::new(self.name())
        } else if self.eat_word("_") {
            self.tidy = false;
            Name::NO_REGISTER
        } else {
            return Err(self.expected("a register"));
        };
        if self.eat("(") {
            if !self.eat_word("tied-def") {
                return self.reject(self.at - 1, "a physical register cannot have a type");
            }
            marks = self.tie(marks)?;
        }
        self.function.operands.push(Operand::Physical(name, marks));
        Ok(())
    }

    /// `.sub0`, `:class`, `(tied-def 0)` and `(s32)`.
    #[inline]
    fn register_suffixes(&mut self, reg: Reg, role: Role, marks: &mut Marks) -> Result<bool> {
        if self.peek() == b'.' {
            *marks = self.subregister(*marks)?;
        }
        self.blanks_before(b':');
        let has_class = self.peek() == b':' && self.byte(self.at + 1) != b':';
        self.tidy &= has_class == (role == Role::Result);
        if has_class {
            self.at += 1;
            self.blanks();
            let start = self.at;
            let class = match self.name() {
                "" => return Err(self.expected("`_`, a register class or a bank")),
                name => class_named(name),
            };
            let data = &self.function.regs[reg];
            self.restated |= !class.is_none() && data.class.is_none() && !data.ty.is_none();
            self.state_class(reg, class, start..self.at)?;
        }
        let mut has_type = false;
        // A tie may come before the type, and nothing after it.
        while !has_type {
            self.blanks_before(b'(');
            if !self.eat("(") {
                break;
            }
            if self.peek() == b't' && self.eat_word("tied-def") {
                *marks = self.tie(*marks)?;
            } else {
                self.register_type(reg)?;
                has_type = true;
            }
        }
        if role == Role::Result && !has_type {
            self.tidy = false;
            self.lacks_types = true;
        }
        Ok(has_type)
    }

    /// Skips blanks only if one `sign` follows them.
    #[inline(always)]
    fn blanks_before(&mut self, sign: u8) {
        let mut at = self.at;
        while matches!(self.byte(at), b' ' | b'\t') {
            at += 1;
        }
        if at > self.at && self.byte(at) == sign && self.byte(at + 1) != sign {
            self.at = at;
            self.tidy = false;
        }
    }

    /// Reads a type and its closing parenthesis.
    #[inline(always)]
    fn register_type(&mut self, reg: Reg) -> Result<()> {
        let start = self.at;
        let (ty, spelling) = self.ty()?;
        let data = &mut self.function.regs[reg];
        if data.ty.is_none() {
            data.ty = ty;
            data.spelling = spelling;
        } else if data.ty != ty {
            return self.conflicting_type(reg, start);
        }
        self.tidy &= data.spelling == spelling;
        self.close(")")
    }

    #[cold]
    fn conflicting_type(&self, reg: Reg, start: usize) -> Result<()> {
        let name = self.reg_name(reg);
        let known = self.function.ty(reg);
        let message = format!("type mismatch: `{name}` already has the type `{known}`");
        self.reject(start, message)
    }

    fn tie(&mut self, marks: Marks) -> Result<Marks> {
        let def = self.number("the index of a tied operand", 254)?;
        self.close(")")
            .map(|()| marks.with_tie(def as u32).unwrap_or(marks))
    }

    fn subregister(&mut self, marks: Marks) -> Result<Marks> {
        self.at += 1;
        let start = self.at;
        let name = self.name();
        if name.is_empty() {
            return Err(self.expected("a subregister index"));
        }
        let marks = self.function.with_subregister(marks, Name::new(name));
        let message = "too many subregister indices in one function";
        marks.map_or_else(|| self.reject(start, message), Ok)
    }

    /// Any operand but a register.
    pub(super) fn operand(&mut self, opcode: Opcode) -> Result<Operand> {
        let start = self.at;
        match self.peek() {
            b'%' if self.sees("%bb.") => return self.block_reference().map(Operand::Block),
            b'-' | b'0'..=b'9' => {
                // The comment after a target's immediate is llc's own, and is kept.
                let value = self.signed().filter(|_| !self.is_word_byte(self.at));
                if let Some(value) = value.filter(|_| opcode.is_generic() || !self.sees(" /*")) {
                    return Ok(Operand::Imm(value));
                }
            }
            b'i' if self.byte(start + 1).is_ascii_digit() => return self.integer(),
            b'a'..=b'z' => match self.word() {
                "intpred" => return self.predicate(&Predicate::INTEGER),
                "floatpred" => return self.predicate(&Predicate::FLOAT),
                "intrinsic" => return self.intrinsic(),
                "shufflemask" => return self.mask(),
                word => {
                    if let Some(format) = FloatFormat::from_name(word) {
                        return self.float(format);
                    }
                }
            },
            _ => {}
        }
        self.at = start;
        let span = self.opaque(b",=")?;
        let text = &self.text[start..self.at];
        if text.is_empty() {
            return Err(self.expected("an operand"));
        }
        Ok(if let Some(operand) = operands::simple(text) {
            operand
        } else if let Some(symbol) = operands::symbol(text) {
            self.function.add_symbol(symbol)
        } else if let Some((format, words)) = operands::wide_float(text) {
            self.function.add_wide_float(format, words)
        } else {
            Operand::Opaque(self.source.handle(span))
        })
    }

    /// A decimal number, if it fits 64 signed bits.
    #[inline]
    pub(super) fn signed(&mut self) -> Option<i64> {
        let is_negative = self.eat("-");
        let magnitude = self.digits()?;
        self.tidy &= !(is_negative && magnitude == 0);
        if is_negative {
            0i64.checked_sub_unsigned(magnitude)
        } else {
            magnitude.try_into().ok()
        }
    }

    /// `i32 -1`. As in llc, a value that is too wide for its type loses its upper bits.
    fn integer(&mut self) -> Result<Operand> {
        self.at += 1;
        let bits = self.width()?;
        self.gap();
        let start = self.at;
        if matches!(self.peek(), b't' | b'f') {
            return match (self.word(), bits) {
                (word @ ("true" | "false"), 1) => Ok(Operand::int(1, i64::from(word == "true"))),
                _ => self.reject(start, "expected an integer"),
            };
        }
        if let Some(value) = self.signed().filter(|_| !self.is_word_byte(self.at)) {
            let operand = Operand::int(bits, value);
            self.tidy &= bits > 1 && operand.imm() == Some(value);
            return Ok(operand);
        }
        self.at = start;
        self.tidy = false;
        let word = self.word();
        if word.len() > Ty::MAX_BITS as usize / 3 {
            return self.reject(
                start,
                format!(
                    "this integer is wider than the limit of {} bits",
                    Ty::MAX_BITS
                ),
            );
        }
        let Some(value) = word.parse::<BigInt>().ok().filter(|_| !word.contains('_')) else {
            self.at = start;
            return Err(self.expected("a decimal integer"));
        };
        let low_bits: BigInt = value & ((BigInt::from(1) << bits) - 1);
        Ok(self
            .function
            .add_int(bits, &low_bits.magnitude().to_u64_digits()))
    }

    fn float(&mut self, format: FloatFormat) -> Result<Operand> {
        self.gap();
        let start = self.at;
        while self.is_word_byte(self.at) || self.peek() == b'+' {
            self.at += 1;
        }
        let literal = &self.text[start..self.at];
        let Some(bits) = float::parse(format, literal) else {
            return self.reject(
                start,
                format!(
                    "expected a number that fits a float of {} bits",
                    format.bits()
                ),
            );
        };
        // Choosing between decimal and hexadecimal is slow, and llc has already done it.
        self.tidy &=
            self.source.author != Author::Person && literal.len() >= 12 && format.bits() > 16;
        Ok(Operand::Float { format, bits })
    }

    fn predicate(&mut self, known: &[Predicate]) -> Result<Operand> {
        self.expect_sign("(")?;
        let word = self.word();
        let Some(&predicate) = known.iter().find(|predicate| predicate.name() == word) else {
            return Err(self.unknown(
                "predicate",
                word,
                known.iter().map(|predicate| predicate.name()),
            ));
        };
        self.close(")").map(|()| Operand::Predicate(predicate))
    }

    fn intrinsic(&mut self) -> Result<Operand> {
        self.expect_sign("(")?;
        if !self.eat("@") {
            return Err(self.expected("a name such as `@llvm.trap`"));
        }
        let is_quoted = self.eat("\"");
        let name = Name::new(self.word());
        if name.is_none() {
            return Err(self.expected("the name of an intrinsic"));
        }
        if is_quoted {
            self.tidy = false;
            self.close("\"")?;
        }
        self.close(")").map(|()| Operand::Intrinsic(name))
    }

    fn mask(&mut self) -> Result<Operand> {
        self.expect_sign("(")?;
        let mut lanes = smallvec::SmallVec::<[i32; 32]>::new();
        loop {
            lanes.push(if self.eat("undef") {
                -1
            } else if self.eat("-1") || self.eat("poison") {
                self.tidy = false;
                -1
            } else {
                self.number("a lane", 2 * u64::from(Ty::MAX_BITS))? as i32
            });
            if !self.eat_sign(", ") {
                return self
                    .close(")")
                    .map(|()| Operand::Mask(self.function.add_mask(&lanes)));
            }
        }
    }
}
