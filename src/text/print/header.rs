//! The keys before a body.

use hashbrown::HashMap;

use super::{Properties, Writer};
use crate::mir::display::NAMED;
use crate::mir::{Opcode, Reg};
use crate::text::Key;
use crate::text::source::{Author, RegDetails};
use crate::text::yaml::{Node, colon_after};

/// The entries of nested sections that `-simplify-mir` leaves out, besides those that are `false` or empty.
const DEFAULTS: [(&str, &str); 9] = [
    ("stackSize", "0"),
    ("offsetAdjustment", "0"),
    ("maxCallFrameSize", "4294967295"),
    ("cvBytesOfCalleeSavedRegisters", "0"),
    ("localFrameSize", "0"),
    ("type", "default"),
    ("offset", "0"),
    ("stack-id", "default"),
    ("callee-saved-restored", "true"),
];

impl Writer<'_> {
    pub(super) fn header(&mut self, body: Properties) {
        let function = self.function;
        let header = &self.function.header;
        for &key in &Key::ALL[..Key::Body as usize] {
            let text = self.source.section_text(key);
            // A stated property stands unless the body now contradicts it.
            let holds = |possible: bool| possible && !text.ends_with("false\n");
            match key {
                Key::Name if text.is_empty() => self
                    .out
                    .text(&Node::Scalar(function.name.clone()).to_entry("name")),
                Key::Legalized => self.flag(key, header.legalized),
                Key::RegBankSelected => self.flag(key, header.has_banks),
                Key::FailedIsel => self.flag(key, header.failed_isel),
                Key::NoPhis => self.flag(key, holds(!body.has_phis)),
                Key::IsSsa => self.flag(key, holds(!body.breaks_ssa)),
                Key::NoVregs => self.flag(key, holds(function.regs.is_empty())),
                Key::HasFakeUses => self.flag(key, body.has_fake_uses || text.ends_with("true\n")),
                Key::Registers => self.registers(text),
                Key::TracksRegLiveness if header.tracks_liveness != text.ends_with("true\n") => {
                    self.flag(key, header.tracks_liveness)
                }
                Key::CallSites | Key::CalledGlobals if !self.is_as_read && text.contains("bb") => {
                    self.calls(key)
                }
                _ => self.section(key, text),
            }
        }
        for &section in &self.source.unknown {
            self.out.text(self.source.slice(section));
        }
    }

    fn flag(&mut self, key: Key, value: bool) {
        if value || !self.simplifies || key.default_value().is_empty() {
            let value = if value { "true\n" } else { "false\n" };
            self.out.texts([key.name(), colon_after(key.name()), value]);
        }
    }

    #[inline]
    fn section(&mut self, key: Key, text: &str) {
        let edited = self.source.edited_section(self.function, key);
        let default = key.default_value();
        let is_default = edited.is_none()
            && (text.is_empty()
                || self.simplifies && text.get(key.name().len()..) == Some(default));
        let has_defaults = matches!(
            key,
            Key::LiveIns | Key::FrameInfo | Key::FixedStack | Key::Stack | Key::Constants
        );
        if is_default {
            if key == Key::Alignment {
                self.out.text("alignment:       1\n");
            } else if !self.simplifies && !default.is_empty() {
                self.out.texts([key.name(), default]);
            }
        } else if self.simplifies
            && has_defaults
            && (edited.is_some() || self.source.author != Author::LlcSimplified)
        {
            let mut value = edited.unwrap_or_else(|| self.source.section_as_read(key));
            drop_defaults(&mut value);
            if !matches!(&value, Node::Map(entries) if entries.is_empty()) {
                self.out.text(&value.to_entry(key.name()));
            }
        } else {
            match edited {
                Some(value) => self.out.text(&value.to_entry(key.name())),
                None => self.out.text(text),
            }
        }
    }

    fn registers(&mut self, as_read: &str) {
        let function = self.function;
        let regs = self.regs;
        let author = if self.simplifies {
            Author::LlcSimplified
        } else {
            Author::Llc
        };
        let is_listed = |index: &usize| {
            regs[*index].number != NAMED && (self.is_as_read || regs[*index].is_mentioned)
        };
        let mut listed: Vec<usize> = Vec::new();
        let is_reusable = self.is_as_read && self.source.author == author && !as_read.is_empty();
        if is_reusable
            && self.source.declared_regs
                == regs.iter().filter(|usage| usage.number != NAMED).count()
        {
            return self.out.text(as_read);
        }
        listed.reserve(regs.len());
        listed.extend((0..regs.len()).filter(is_listed));
        if listed.is_empty() {
            return self.section(Key::Registers, "");
        }
        listed.sort_by_key(|&index| regs[index].number);
        let details: HashMap<Reg, &RegDetails> = self
            .source
            .reg_details
            .iter()
            .map(|(reg, entry)| (*reg, entry))
            .collect();
        self.out.text("registers:\n");
        for index in listed {
            let reg = Reg::from_u32(index as u32);
            let class = function.reg(reg).class;
            // A long class name makes llc wrap the line.
            if class.as_str().len() > 16 || !details.is_empty() && details.contains_key(&reg) {
                self.detailed_register(reg, details.get(&reg).copied());
                continue;
            }
            self.out.text("  - { id: ");
            self.out.number(regs[index].number);
            if class.is_none() {
                self.out.text(", class: _");
            } else {
                self.out.texts([", class: ", class.as_str()]);
            }
            if self.simplifies {
                self.out.text(" }\n");
            } else {
                self.out.text(", preferred-register: '', flags: [  ] }\n");
            }
        }
    }

    fn detailed_register(&mut self, reg: Reg, details: Option<&RegDetails>) {
        let id = self.regs[reg.as_u32() as usize].number.to_string();
        let class = Some(self.function.reg(reg).class.as_str()).filter(|class| !class.is_empty());
        let mut entry = Node::of_scalars(&[("id", &id), ("class", class.unwrap_or("_"))]);
        let RegDetails { preferred, flags } = details.cloned().unwrap_or_default();
        if !self.simplifies || !preferred.is_empty() {
            entry.set("preferred-register", preferred);
        }
        if !self.simplifies || !flags.is_empty() {
            *entry.entry("flags") = Node::List(flags.into_iter().map(Node::Scalar).collect());
        }
        self.out.text(&entry.to_item());
    }

    /// Points each entry at its call again, and drops those whose call is gone.
    fn calls(&mut self, key: Key) {
        let function = self.function;
        let mut places = HashMap::new();
        for (index, &block) in function.layout.iter().enumerate() {
            for (at, &inst) in function.block(block).insts.iter().enumerate() {
                if function.opcode(inst) == Opcode::Target {
                    places.insert(function.origin(inst), (index, at));
                }
            }
        }
        let skipped = if key == Key::CallSites {
            0
        } else {
            self.source.section_as_read(Key::CallSites).items().len()
        };
        let mut list = Node::List(Vec::new());
        for (entry, call) in self
            .source
            .section_as_read(key)
            .items()
            .iter()
            .zip(self.source.calls.iter().skip(skipped))
        {
            let Some((block, offset)) = call.and_then(|call| places.get(&Some(call))) else {
                continue;
            };
            let mut entry = entry.clone();
            entry.set("bb", block);
            entry.set("offset", offset);
            list.push(entry);
        }
        self.out.text(&list.to_entry(key.name()));
    }
}

fn drop_defaults(node: &mut Node) {
    match node {
        Node::List(items) => items.iter_mut().for_each(drop_defaults),
        Node::Map(entries) => entries.retain(|(key, value)| {
            match (DEFAULTS.iter().find(|entry| entry.0 == key), value.scalar()) {
                (Some(&(_, default)), value) => value != Some(default),
                (None, value) => !matches!(value, Some("" | "false")),
            }
        }),
        _ => {}
    }
}
