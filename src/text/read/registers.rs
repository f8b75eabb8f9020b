//! Virtual registers: their numbers, names and classes, and the `registers` section.

use std::ops::Range;

use super::{MAX_NUMBER, Numbered, Parser, Result};
use crate::mir::display::NAMED;
use crate::mir::{FrontEnd, Function, Name, Reg, RegData};
use crate::text::Key;
use crate::text::source::{Author, RegDetails, Source};
use crate::text::yaml::Node;

impl Numbered<Reg> {
    /// The register `%number`, which is added to `function` when it is first named.
    #[inline(always)]
    pub(super) fn reg(&mut self, number: u32, function: &mut Function, source: &mut Source) -> Reg {
        match self.get(number) {
            Some(reg) => reg,
            None => self.add_reg(number, function, source),
        }
    }

    #[inline]
    fn add_reg(&mut self, number: u32, function: &mut Function, source: &mut Source) -> Reg {
        let reg = function.regs.push(RegData::default());
        source.reg_numbers.push(number);
        source.free_reg_number = source.free_reg_number.max(number + 1);
        self.insert(number, reg);
        reg
    }
}

impl<'r> Parser<'r, '_> {
    #[inline(always)]
    pub(super) fn numbered_reg(&mut self, number: u32) -> Reg {
        self.reader
            .regs
            .reg(number, &mut self.function, &mut self.source)
    }

    pub(super) fn named_reg(&mut self) -> Result<Reg> {
        let start = self.at;
        let name = self.name();
        if name.is_empty() {
            return Err(self.expected("the number or name of a register"));
        }
        let span = self.span_from(start);
        Ok(*self.named_regs.entry(name).or_insert_with(|| {
            self.source.reg_numbers.push(NAMED);
            self.function.regs.push(RegData {
                name: self.source.handle(span),
                ..RegData::default()
            })
        }))
    }

    /// For a message, before the function has its source.
    pub(super) fn reg_name(&self, reg: Reg) -> String {
        match self.source.spell(self.function.regs[reg].name) {
            Some(name) => format!("%{name}"),
            None => format!("%{}", self.source.reg_number(reg)),
        }
    }

    /// Records that `span` gives `reg` a class or bank; none stands for `_`.
    #[inline(always)]
    pub(super) fn state_class(&mut self, reg: Reg, class: Name, span: Range<usize>) -> Result<()> {
        let known = self.function.regs[reg].class;
        if known.is_none() {
            self.function.regs[reg].class = class;
        } else if known != class {
            let name = self.reg_name(reg);
            let message = format!("`{name}` already has the class or bank `{known}`");
            return Err(self.error(span, message));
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
                self.source.sections[Key::Registers as usize] = self.span_from(line);
                return Ok(());
            }
        }
        self.at = after_key;
        if self.skip_section(indent)
            && self.source.author != Author::Person
            && self.byte(after_key + 5) == b'{'
        {
            self.source.sections[Key::Registers as usize] = self.span_from(line);
        }
        let span = line + indent..after_key;
        let list = self.section_value(line)?;
        if !matches!(list, Node::List(_) | Node::Null) {
            let message = "`registers` takes a list such as `- { id: 0, class: _ }`";
            return Err(self.error(span, message));
        }
        list.items()
            .iter()
            .try_for_each(|entry| self.register_entry(entry, span.clone()))
    }

    pub(super) fn reserve(&mut self, regs: usize) {
        let more = regs.saturating_sub(self.function.regs.len());
        self.function.regs.reserve(more);
        self.source.reg_numbers.reserve(more);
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
                    .state_class(reg, Name::NONE, line..self.at - 1)
                    .map(|()| true);
            }
            if self.eat(", class: ") {
                let start = self.at;
                let class = class_named(self.name());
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
        let (Some(number), Some(class)) = (entry.number("id"), entry.word("class")) else {
            let message = "each entry of `registers` needs an `id` and a `class`";
            return Err(self.error(span, message));
        };
        if number > MAX_NUMBER.into() {
            let message = format!("register number {number} is above the limit of {MAX_NUMBER}");
            return Err(self.error(span, message));
        }
        let reg = self.numbered_reg(number as u32);
        self.state_class(reg, class_named(class), span)?;
        let preferred = entry.word("preferred-register").unwrap_or("");
        let flags = entry.list("flags");
        if !preferred.is_empty() || !flags.is_empty() {
            let details = RegDetails {
                preferred: preferred.to_owned(),
                flags: flags
                    .iter()
                    .filter_map(Node::scalar)
                    .map(str::to_owned)
                    .collect(),
            };
            self.source.reg_details.push((reg, details));
        }
        Ok(())
    }

    /// Sets `in_header` on each register that a carried section or another register's entry names.
    pub(super) fn mark_header_registers(&mut self) {
        let source = &self.source;
        let carried = [Key::LiveIns, Key::EntryValues, Key::MachineFunctionInfo];
        let carried = carried.map(|key| source.section_text(key)).into_iter();
        let carried = carried.chain(source.unknown.iter().map(|&span| source.slice(span)));
        let preferred = source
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

/// `_` stands for none.
#[inline]
pub(super) fn class_named(word: &str) -> Name {
    match word {
        "_" => Name::NONE,
        name => Name::new(name),
    }
}
