//! One instruction.

use super::operand::Role;
use super::{Parser, Result};
use crate::mir::display::ShownTypes;
use crate::mir::{Flags, Handle, InstData, Marks, Name, Opcode, Operand, State};
use crate::text::nearest;
use crate::text::source::{Author, Line};

/// The words that start what follows an instruction's operands.
const TRAILERS: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];

impl Parser<'_, '_> {
    pub(super) fn inst(&mut self, bundled: bool) -> Result<()> {
        let start = self.at;
        let first = self.function.operands.len();
        let lacked_types = std::mem::take(&mut self.lacks_types);
        self.tidy = true;
        if self.peek() == b'%' || self.sees_register() {
            loop {
                self.register(Role::Result)?;
                if self.eat(" = ") {
                    self.blanks();
                    break;
                } else if !self.eat_sign(", ") {
                    self.expect_sign(" = ")?;
                    break;
                }
            }
        }
        let def_count = self.function.operands.len() - first;
        let mut data = self.opcode()?;
        data.origin = self.function.insts.next_key().into();
        data.set(State::AsGiven, true);
        data.set_bundled(bundled);
        data.set(State::FromInput, true);
        let mut trailer = Handle::NONE;
        if self.peek() != b'\n' {
            self.gap();
            trailer = self.arguments(&data, def_count)?;
        }
        let operand_count = self.function.operands.len() - first;
        data.first_operand = first as u32;
        data.def_count = def_count as u32;
        data.operand_count = operand_count as u32;
        let mut needs_repair = self.lacks_types && def_count > 1;
        if self.peek() != b'\n' && self.eat_sign(" :: ") {
            self.tidy = false;
            needs_repair |= self.memory_operands(&mut data)?;
        }
        self.lacks_types |= lacked_types;
        needs_repair &= self.source.author != Author::Person && self.peek() == b'\n';
        let len = if self.tidy || needs_repair {
            u16::try_from(self.at - start).unwrap_or(0)
        } else {
            0
        };
        self.source.lines.push(Line {
            position: start as u32,
            len,
            trailer,
            needs_repair,
            ..Line::default()
        });
        self.function.insts.push(data);
        Ok(())
    }

    /// Reads the flags and the opcode.
    #[inline(always)]
    fn opcode(&mut self) -> Result<InstData> {
        let mut flags = Flags::NONE;
        let mut next_flag = 0;
        loop {
            let word = self.word();
            if word.starts_with(|first: char| first.is_ascii_lowercase())
                && let Some(index) = Flags::NAMES.iter().position(|&(_, name)| name == word)
            {
                self.tidy &= index >= next_flag;
                flags = flags | Flags::NAMES[index].0;
                next_flag = index + 1;
                self.gap();
                continue;
            }
            let mut data = InstData::new(Opcode::from_name(word).unwrap_or(Opcode::Target));
            data.flags = flags;
            if data.opcode == Opcode::Target {
                self.check_target_opcode(word)?;
                data.name = Name::new(word);
            }
            return Ok(data);
        }
    }

    /// gmir has no list of a target's instructions, but can tell a slip of the pen for one of its own.
    fn check_target_opcode(&mut self, word: &str) -> Result<()> {
        let generic = || Opcode::ALL.iter().map(|opcode| opcode.name());
        if !word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            || !word.is_ascii()
        {
            self.at -= word.len();
            return Err(self.expected("an opcode"));
        }
        if word.starts_with(|first: char| first.is_ascii_lowercase()) {
            if self.text[self.at..]
                .trim_start_matches([' ', '\t'])
                .starts_with("G_")
            {
                return Err(self.unknown("flag", word, Flags::NAMES.iter().map(|&(_, name)| name)));
            } else if self.peek() == b':' {
                return Err(self.unknown("list", word, ["successors", "liveins"]));
            }
        }
        let is_slip = match word.as_bytes() {
            [b'G', b'_', ..] => {
                self.reader.module.triple().is_none()
                    && matches!(nearest(word, generic()), Some((_, 0..=1)))
            }
            [b'g', b'_', ..] => true,
            [b'C' | b'c', _, _, ..] if word.len() <= 5 => {
                matches!(nearest(word, ["COPY"]), Some((_, 0..=1)))
            }
            _ => false,
        };
        if is_slip {
            Err(self.unknown("opcode", word, generic()))
        } else {
            Ok(())
        }
    }

    /// Returns what follows them.
    #[inline(always)]
    fn arguments(&mut self, data: &InstData, def_count: usize) -> Result<Handle> {
        if matches!(self.peek(), b'\n' | b';' | b':' | b'{' | b'}') {
            self.tidy = false;
            return Ok(Handle::NONE);
        }
        let keeps_types = data.opcode == Opcode::Target && data.name.as_str().starts_with("G_");
        let mut shown = ShownTypes::after_results(data.opcode, def_count);
        for index in 0.. {
            if self.peek() == b'%' && self.byte(self.at + 1).is_ascii_digit()
                || self.sees_register()
            {
                let has_type = self.register(Role::Argument)?;
                match self.function.operands.last_mut() {
                    Some(Operand::Reg(_, marks)) if keeps_types && !has_type => {
                        *marks = marks.with(Marks::UNTYPED)
                    }
                    Some(Operand::Reg(..)) if !keeps_types => {
                        self.tidy &= shown.shows_argument(index) == has_type
                    }
                    _ => {}
                }
            } else if self.sees_trailer() {
                return self.opaque_handle(b"");
            } else {
                let operand = self.operand(data.opcode)?;
                self.function.operands.push(operand);
            }
            let has_comma = self.eat_sign(", ");
            // llc lets the list end in a comma.
            self.tidy &= !has_comma || self.peek() != b'\n';
            if !has_comma || self.peek() == b'\n' {
                if self.peek() == b'd' && self.sees_trailer() {
                    return self.opaque_handle(b"");
                }
                break;
            }
        }
        Ok(Handle::NONE)
    }

    pub(super) fn opaque_handle(&mut self, stops: &[u8]) -> Result<Handle> {
        let span = self.opaque(stops)?;
        Ok(self.source.handle(span))
    }

    fn sees_trailer(&self) -> bool {
        matches!(self.peek(), b'd' | b'p' | b'h' | b'm' | b'c')
            && TRAILERS
                .iter()
                .any(|word| self.sees(word) && !self.is_word_byte(self.at + word.len()))
    }
}
