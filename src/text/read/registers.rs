//! Virtual registers: their numbers, names and classes, and the `registers` section.

use std::ops::Range;

use super::{MAX_NUMBER, Numbered, Parser, Result};
use crate::mir::origin::{Author, Origin, RegDetails};
use crate::mir::{Function, Reg, RegData, Text};
use crate::text::Key;
use crate::text::yaml::Node;

impl Numbered<Reg> {
    /// The register `%number`, which is added to `function` when it is first named.
    #[inline(always)]
    pub(super) fn reg(&mut self, number: u32, function: &mut Function) -> Reg {
        match self.get(number) {
            Some(reg) => reg,
            None => self.add_reg(number, function),
        }
    }

    #[inline]
    fn add_reg(&mut self, number: u32, function: &mut Function) -> Reg {
        let reg = function.regs.push(RegData::default());
        let origin = &mut function.origin;
        origin.reg_numbers.push(number);
        origin.free_reg_number = origin.free_reg_number.max(number + 1);
        self.insert(number, reg);
        reg
    }
}

impl<'r> Parser<'r, '_> {
    #[inline(always)]
    pub(super) fn numbered_reg(&mut self, number: u32) -> Reg {
        self.reader.regs.reg(number, &mut self.function)
    }

    pub(super) fn named_reg(&mut self) -> Result<Reg> {
        let start = self.at;
        let name = self.name();
        if name.is_empty() {
            return Err(self.expected("the number or name of a register"));
        }
        let data = RegData {
            name: self.text_from(start),
            ..RegData::default()
        };
        let function = &mut self.function;
        Ok(*self.named_regs.entry(name).or_insert_with(|| {
            function.origin.reg_numbers.push(Origin::NAMED);
            function.regs.push(data)
        }))
    }

    /// Records that `span` gives `reg` a class or bank; empty stands for `_`.
    #[inline(always)]
    pub(super) fn state_class(&mut self, reg: Reg, class: Text, span: Range<usize>) -> Result<()> {
        let known = self.function.regs[reg].class;
        if known.is_empty() {
            self.function.regs[reg].class = class;
        } else if self.function.text(known) != self.function.text(class) {
            let name = self.function.reg_name(reg);
            let known = self.function.text(known);
            return Err(self.error(
                span,
                format!("`{name}` already has the class or bank `{known}`"),
            ));
        }
        Ok(())
    }

    pub(super) fn registers(&mut self, line: usize, indent: usize) -> Result<()> {
        let after_key = self.at;
        self.restated = !self.function.insts.is_empty();
        self.reserve((self.bytes.len() - self.at) / 96);
        if indent == 0 && self.eat("\n") {
            while self.plain_register()? {}
            if self.peek().is_ascii_alphabetic() && self.at > after_key + 1 {
                self.function.header.sections[Key::Registers as usize] = self.text_from(line);
                return Ok(());
            }
        }
        self.at = after_key;
        if self.skip_section(indent)
            && self.function.origin.author != Author::Person
            && self.byte(after_key + 5) == b'{'
        {
            self.function.header.sections[Key::Registers as usize] = self.text_from(line);
        }
        let span = line + indent..after_key;
        let list = self.section_value(line)?;
        if !matches!(list, Node::List(_) | Node::Null) {
            return Err(self.error(
                span,
                "`registers` takes a list such as `- { id: 0, class: _ }`",
            ));
        }
        list.items()
            .iter()
            .try_for_each(|entry| self.register_entry(entry, span.clone()))
    }

    pub(super) fn reserve(&mut self, regs: usize) {
        let more = regs.saturating_sub(self.function.regs.len());
        self.function.regs.reserve(more);
        self.function.origin.reg_numbers.reserve(more);
    }

    /// Reads a line as llc writes nearly all of them. At any other, it stays put.
    #[inline(always)]
    fn plain_register(&mut self) -> Result<bool> {
        let line = self.at;
        if self.eat("  - { id: ") {
            let number = self.id("a register number")?;
            if self.eat(", class: _, preferred-register: '', flags: [  ] }\n") {
                let reg = self.numbered_reg(number);
                return self
                    .state_class(reg, Text::EMPTY, line..self.at - 1)
                    .map(|()| true);
            }
            if self.eat(", class: ") {
                let start = self.at;
                let class = match self.name() {
                    "_" => Text::EMPTY,
                    _ => self.text_from(start),
                };
                if self.eat(", preferred-register: '', flags: [  ] }\n") || self.eat(" }\n") {
                    let reg = self.numbered_reg(number);
                    return self.state_class(reg, class, start..self.at).map(|()| true);
                }
            }
        }
        self.at = line;
        Ok(false)
    }

    fn register_entry(&mut self, entry: &Node, span: Range<usize>) -> Result<()> {
        let (Some(number), Some(class)) = (
            entry.number("id"),
            entry.get("class").and_then(Node::scalar),
        ) else {
            return Err(self.error(
                span,
                "each entry of `registers` needs an `id` and a `class`",
            ));
        };
        if number > MAX_NUMBER.into() {
            return Err(self.error(
                span,
                format!("register number {number} is above the limit of {MAX_NUMBER}"),
            ));
        }
        let reg = self.numbered_reg(number as u32);
        let class = if class == "_" {
            Text::EMPTY
        } else {
            self.function.add_text(class)
        };
        self.state_class(reg, class, span)?;
        let preferred = entry
            .get("preferred-register")
            .and_then(Node::scalar)
            .unwrap_or("");
        let flags = entry.get("flags").map_or(&[][..], Node::items);
        if !preferred.is_empty() || !flags.is_empty() {
            let details = RegDetails {
                preferred: preferred.to_owned(),
                flags: flags
                    .iter()
                    .filter_map(Node::scalar)
                    .map(str::to_owned)
                    .collect(),
            };
            self.function.origin.reg_details.push((reg, details));
        }
        Ok(())
    }

    /// Sets `in_header` on each register that a carried section or another register's entry names.
    pub(super) fn mark_header_registers(&mut self) {
        let function = &self.function;
        let carried = [Key::LiveIns, Key::EntryValues, Key::MachineFunctionInfo]
            .map(|key| function.header.sections[key as usize]);
        let carried = carried
            .into_iter()
            .chain(function.header.unknown.iter().map(|entry| entry.1))
            .map(|text| function.text(text));
        let preferred = function
            .origin
            .reg_details
            .iter()
            .map(|(_, details)| details.preferred.as_str());
        let mut named = Vec::new();
        for text in carried.chain(preferred) {
            for at in memchr::memchr_iter(b'%', text.as_bytes()) {
                let name = text[at + 1..]
                    .split(['\'', '"', ' ', ',', '\n', '%'])
                    .next()
                    .unwrap_or("");
                named.push(match name.parse() {
                    Ok(number) => self.reader.regs.get(number),
                    Err(_) => self.named_regs.get(name).copied(),
                });
            }
        }
        for reg in named.into_iter().flatten() {
            self.function.regs[reg].in_header = true;
        }
    }
}
