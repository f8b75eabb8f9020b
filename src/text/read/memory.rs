//! Memory operands.

use super::ty::MAX_SPACE;
use super::{Parser, Result};
use crate::mir::{Base, InstData, Mem, MemData, MemFlags, Name, Opcode, Ordering, Ty};
use crate::text::operands;
use crate::text::source::{Author, Span};

impl Parser<'_, '_> {
    /// Reads what follows `::`, and tells whether it had to be repaired.
    pub(super) fn memory_operands(&mut self, data: &mut InstData) -> Result<bool> {
        let first = Mem::from_u32(self.function.mems.len() as u32);
        let mut count = 0u8;
        loop {
            if count == u8::MAX {
                return self.reject_rest("an instruction has at most 255 memory operands");
            }
            let mem = self.memory_operand()?;
            self.function.add_mem(mem);
            count += 1;
            if !self.eat_sign(", ") {
                break;
            }
        }
        data.set_mems(first, count);
        let operands = &self.function.operands[data.first_operand as usize..];
        let (true, [value, pointer]) = (
            (Opcode::Load..=Opcode::Store).contains(&data.opcode),
            operands,
        ) else {
            return Ok(false);
        };
        let [value, pointer] = [value, pointer]
            .map(|operand| operand.reg().map_or(Ty::NONE, |reg| self.function.ty(reg)));
        let mem = &mut self.function.mems[first];
        // llc takes the address space from the value that is pointed at, which gmir does not read.
        if mem.space == 0 && mem.base != Base::Unknown && self.source.author == Author::Person {
            mem.space = pointer.space();
        }
        // LLVM's translator may give the load of a stack argument the size of its slot.
        let is_oversized = data.opcode == Opcode::Load
            && matches!(mem.base, Base::FixedStack(_))
            && !value.is_none()
            && mem.bytes() > value.bits().div_ceil(8);
        if is_oversized {
            mem.ty = value;
        }
        Ok(is_oversized)
    }

    fn memory_operand(&mut self) -> Result<MemData> {
        let mut mem = MemData::default();
        self.expect_sign("(")?;
        self.access_kind(&mut mem)?;
        if self.sees("syncscope") {
            let scope = self.opaque(b" \t")?;
            mem.scope = Name::new(self.source.slice(scope).split('"').nth(1).unwrap_or(""));
            self.blanks();
        }
        mem.ordering = self.ordering();
        mem.failure_ordering = self.ordering();
        self.access_size(&mut mem)?;
        self.blanks();
        if self.eat_word("from") || self.eat_word("into") || self.eat_word("on") {
            self.address(&mut mem)?;
        }
        let mut stated_base = None;
        let mut aliasing = Span::EMPTY;
        while self.eat_sign(", ") {
            let start = self.at;
            if self.eat_word("align") {
                mem.base_align = self.alignment()?;
                if mem.offset as u64 & (mem.base_align - 1) != 0 {
                    let message = format!(
                        "an offset of {} breaks this alignment; `basealign` gives that of the base",
                        mem.offset
                    );
                    return self.reject(start, message);
                }
            } else if self.eat_word("addrspace") {
                mem.space = self.number("an address space", MAX_SPACE)? as u32;
            } else if self.eat_word("basealign") {
                stated_base = Some(self.alignment()?);
            } else if self.sees("!range") {
                mem.range = self.opaque_handle(b",")?;
            } else if self.peek() == b'!' {
                let node = self.opaque(b",")?;
                aliasing = self.join(aliasing, node, start)?;
            } else {
                return Err(self.expected("`align`, `basealign`, `addrspace` or metadata"));
            }
        }
        mem.aliasing = self.source.handle(aliasing);
        mem.base_align = stated_base.unwrap_or(mem.base_align);
        self.close(")").map(|()| mem)
    }

    fn access_kind(&mut self, mem: &mut MemData) -> Result<()> {
        let mut first_target_flag = None;
        loop {
            let start = self.at;
            if self.peek() == b'"' {
                self.opaque(b" \t")?;
                let first = *first_target_flag.get_or_insert(start);
                mem.target_flags = Name::new(&self.text[first..self.at]);
            } else if let Some(flag) = MemFlags::from_name(self.word()) {
                mem.flags = mem.flags | flag;
            } else {
                self.at = start;
                let has_kind = mem.flags.intersects(MemFlags::LOAD | MemFlags::STORE);
                return if has_kind {
                    Ok(())
                } else {
                    Err(self.expected("`load` or `store`"))
                };
            }
            self.gap();
        }
    }

    fn ordering(&mut self) -> Ordering {
        let mut atomic = Ordering::NAMED[1..].iter();
        let found = atomic.find(|(name, _)| self.peek() != b'(' && self.eat_word(name));
        found.map_or(Ordering::NotAtomic, |row| row.1)
    }

    /// `(s32)`, `unknown-size`, or the old form: a number of bytes.
    fn access_size(&mut self, mem: &mut MemData) -> Result<()> {
        if self.eat("(") {
            (mem.ty, mem.spelling) = self.ty()?;
            self.close(")")?;
        } else if self.peek().is_ascii_digit() {
            let bytes = self.number("the size of an access", u64::from(Ty::MAX_BITS / 8))? as u32;
            mem.ty = if bytes == 0 {
                Ty::TOKEN
            } else {
                Ty::scalar(8 * bytes)
            };
        } else if !self.eat("unknown-size") {
            return Err(self.expected("a size such as `(s32)`"));
        }
        mem.base_align = u64::from(mem.bytes()).next_power_of_two();
        Ok(())
    }

    fn address(&mut self, mem: &mut MemData) -> Result<()> {
        let start = self.at;
        if !self.eat_word("unknown-address") {
            let _ = self.eat_word("call-entry") || self.eat_word("custom");
            if self.opaque(b" \t,+")?.is_empty() {
                return Err(self.expected("an address such as `%ir.name` or `%stack.0`"));
            }
            mem.base = self.base(self.span_from(start));
        }
        self.blanks();
        if let sign @ (b'+' | b'-') = self.peek() {
            self.at += 1;
            self.blanks();
            let offset = self.number("an offset", 1 << 63)? as i64;
            mem.offset = if sign == b'-' {
                offset.wrapping_neg()
            } else {
                offset
            };
        }
        Ok(())
    }

    fn base(&mut self, span: Span) -> Base {
        let text = self.source.slice(span);
        let object = || Base::of_object(operands::symbol(text)?);
        let known = match text.as_bytes() {
            [b'%', b's' | b'f', ..] => object(),
            _ => Base::WORDS.iter().find(|it| it.1 == text).map(|it| it.0),
        };
        known.unwrap_or_else(|| Base::Value(self.source.handle(span)))
    }

    fn alignment(&mut self) -> Result<u64> {
        let start = self.at;
        let align = self.number("an alignment", 1 << 63)?;
        if align.is_power_of_two() {
            Ok(align)
        } else {
            self.reject(start, "an alignment must be a power of two")
        }
    }

    fn join(&mut self, list: Span, item: Span, at: usize) -> Result<Span> {
        if list.is_empty() {
            return Ok(item);
        }
        if list.start + list.len + 2 == item.start {
            return Ok(Span {
                start: list.start,
                len: list.len + 2 + item.len,
            });
        }
        if self.source.slice(list).matches(", !").count() > 16 {
            return self.reject(at, "too much metadata for one memory operand");
        }
        let joined = format!("{}, {}", self.source.slice(list), self.source.slice(item));
        Ok(self.source.add(&joined))
    }
}
