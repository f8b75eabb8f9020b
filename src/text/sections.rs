//! The sections of a function's header, between YAML and their typed forms.
//!
//! A section stays a slice of the source until a pass asks for its typed form. If the pass then changes it, the change
//! is merged into what was read, so keys that gmir does not know are kept.

use hashbrown::HashMap;

use super::scan::scan_block_maps;
use super::yaml::Node;
use super::{Key, Source, constants, jump_tables};
use crate::mir::{
    Block, Frame, FrontEnd, Function, Handle, Info, Inst, LiveIn, Name, Objects, PoolEntry, Reg,
    StackObject,
};

/// What llc writes for a `maxCallFrameSize` that is not known yet.
const UNKNOWN_SIZE: u64 = u32::MAX as u64;

impl FrontEnd for Source {
    fn spell(&self, handle: Handle) -> Option<&str> {
        Some(self.slice(*self.handles.get(handle.0 as usize)?))
    }

    fn trailer(&self, origin: Inst) -> &str {
        self.line(origin)
            .and_then(|line| self.spell(line.trailer))
            .unwrap_or("")
    }

    fn reg_number(&self, reg: Reg) -> u32 {
        let added = || self.free_reg_number + (reg.as_u32() - self.reg_numbers.len() as u32);
        self.reg_numbers
            .get(reg.as_u32() as usize)
            .copied()
            .unwrap_or_else(added)
    }

    fn block_number(&self, block: Block) -> u32 {
        let added = || self.free_block_number + (block.as_u32() - self.blocks.len() as u32);
        self.blocks
            .get(block.as_u32() as usize)
            .map_or_else(added, |read| read.number)
    }

    fn frame(&self) -> Frame {
        let value = |key| self.value_as_read(Key::FrameInfo, &[key]);
        let number = |key| u64::try_from(Info::from_word(&value(key)?).as_int()?).ok();
        let mut frame = Frame::default();
        for (key, flag) in frame.flags() {
            *flag = value(key).is_some_and(|value| value == "true");
        }
        frame.max_align = number("maxAlignment").unwrap_or(1);
        frame.max_call_frame_size = number("maxCallFrameSize").filter(|&size| size != UNKNOWN_SIZE);
        frame
    }

    fn objects(&self) -> Objects {
        let object = |entry: &Node| {
            let offset = entry
                .word("offset")
                .and_then(|word| Info::from_word(word).as_int());
            let object = StackObject {
                size: entry.number("size").unwrap_or(0),
                align: entry.number("alignment").unwrap_or(1).max(1),
                offset: offset.unwrap_or(0),
                is_variable_sized: entry.word("type") == Some("variable-sized"),
            };
            Some((id_of(entry)?, object))
        };
        let [stack, fixed] = [Key::Stack, Key::FixedStack].map(|key| {
            let section = self.section_as_read(key);
            let mut list: Vec<_> = section.items().iter().filter_map(object).collect();
            list.sort_by_key(|entry| entry.0);
            list
        });
        Objects { stack, fixed }
    }

    fn live_ins(&self, function: &Function) -> Vec<LiveIn> {
        let in_header = function.regs.iter().filter(|(_, data)| data.in_header);
        let regs: HashMap<_, _> = in_header
            .map(|(reg, _)| (function.reg_name(reg), reg))
            .collect();
        let live_in = |entry: &Node| {
            let physical = entry.word("reg")?.trim_start_matches('$');
            let name = entry.word("virtual-reg");
            Some(LiveIn {
                physical: Name::new(physical),
                reg: name.and_then(|name| regs.get(name)).copied(),
            })
        };
        let section = self.section_as_read(Key::LiveIns);
        section.items().iter().filter_map(live_in).collect()
    }

    fn constants(&self) -> Vec<PoolEntry> {
        let constant = |entry: &Node| {
            let value = entry.word("value").unwrap_or("");
            Some(PoolEntry {
                id: id_of(entry)?,
                constant: constants::read(value, entry.number("alignment").unwrap_or(1)),
            })
        };
        let section = self.section_as_read(Key::Constants);
        let mut pool: Vec<_> = section.items().iter().filter_map(constant).collect();
        pool.sort_by_key(|entry| entry.id);
        pool
    }

    fn has_target_info(&self) -> bool {
        !self.section_text(Key::MachineFunctionInfo).is_empty()
    }

    fn info(&self, section: &str, path: &[&str]) -> Option<Info> {
        let word = match Key::from_name(section) {
            Some(key) => self.value_as_read(key, path),
            None => {
                let mut texts = self.unknown.iter().map(|&span| self.slice(span));
                let text = texts.find(|text| text.split(':').next() == Some(section))?;
                Node::parse_entry(text).ok()?.scalar_at(path)
            }
        };
        Some(Info::from_word(&word?))
    }
}

fn id_of(entry: &Node) -> Option<u32> {
    entry.number("id")?.try_into().ok()
}

impl Source {
    pub(super) fn section_as_read(&self, key: Key) -> Node {
        let text = self.section_text(key);
        if text.is_empty() || text.get(key.name().len()..) == Some(key.default_value()) {
            return Node::Null;
        }
        Node::parse_entry(text).unwrap_or_default()
    }

    /// The scalar at `path` under `key`.
    pub(super) fn value_as_read(&self, key: Key, path: &[&str]) -> Option<String> {
        let mut whole = smallvec::SmallVec::<[&str; 6]>::new();
        whole.push(key.name());
        whole.extend_from_slice(path);
        match scan_block_maps(self.section_text(key), &whole) {
            Some(found) => found.map(str::to_owned),
            None => self.section_as_read(key).scalar_at(path),
        }
    }

    /// The section as it is now, if that may not be as it was read.
    #[inline]
    pub(super) fn edited_section(&self, function: &Function, key: Key) -> Option<Node> {
        let header = &function.header;
        match key {
            Key::FrameInfo => self.merge_frame(*header.frame.edited()?),
            Key::Stack => self.merge_objects(key, &header.objects.edited()?.stack),
            Key::FixedStack => self.merge_objects(key, &header.objects.edited()?.fixed),
            Key::LiveIns => Some(list_live_ins(function, header.live_ins.edited()?)),
            Key::Constants => Some(self.merge_constants(header.constants.edited()?)),
            Key::JumpTable if header.jump_tables.is_edited => Some(jump_tables::write(function)),
            Key::MachineFunctionInfo if !header.target_info.is_empty() => {
                Some(self.merge_target_info(&header.target_info))
            }
            _ => None,
        }
    }

    fn merge_frame(&self, mut frame: Frame) -> Option<Node> {
        let mut old = self.frame();
        if old == frame {
            return None;
        }
        let mut section = self.section_as_read(Key::FrameInfo);
        if frame.max_align != old.max_align {
            section.set("maxAlignment", frame.max_align);
        }
        let flags = frame.flags().into_iter();
        for ((key, flag), (_, old_flag)) in flags.zip(old.flags()) {
            if flag != old_flag {
                section.set(key, flag);
            }
        }
        if frame.max_call_frame_size != old.max_call_frame_size {
            let size = frame.max_call_frame_size.unwrap_or(UNKNOWN_SIZE);
            section.set("maxCallFrameSize", size);
        }
        Some(section)
    }

    fn merge_objects(&self, key: Key, objects: &[(u32, StackObject)]) -> Option<Node> {
        let mut section = self.section_as_read(key);
        let last_read = section.items().iter().filter_map(id_of).max();
        let added = &objects[objects.partition_point(|entry| Some(entry.0) <= last_read)..];
        for (id, object) in added {
            let mut entry = Node::Null;
            entry.set("id", id);
            if key == Key::FixedStack {
                entry.set("offset", object.offset);
            }
            if object.is_variable_sized {
                entry.set("type", "variable-sized");
            } else {
                entry.set("size", object.size);
            }
            entry.set("alignment", object.align);
            section.push(entry);
        }
        (!added.is_empty()).then_some(section)
    }

    fn merge_constants(&self, pool: &[PoolEntry]) -> Node {
        let mut section = self.section_as_read(Key::Constants);
        let last_read = section.items().iter().filter_map(id_of).max();
        for added in pool.iter().filter(|entry| Some(entry.id) > last_read) {
            let mut entry = Node::Null;
            entry.set("id", added.id);
            entry.set("value", constants::write(&added.constant));
            entry.set("alignment", added.constant.align);
            entry.set("isTargetSpecific", false);
            section.push(entry);
        }
        section
    }

    fn merge_target_info(&self, values: &[(String, Info)]) -> Node {
        let mut section = self.section_as_read(Key::MachineFunctionInfo);
        for (path, value) in values {
            section.set_at(path.split('.'), value);
        }
        section
    }
}

fn list_live_ins(function: &Function, live_ins: &[LiveIn]) -> Node {
    let entry = |live_in: &LiveIn| {
        let physical = format!("${}", live_in.physical);
        let reg = live_in.reg.map(|reg| function.reg_name(reg));
        Node::of_scalars(&[
            ("reg", &physical),
            ("virtual-reg", &reg.unwrap_or_default()),
        ])
    };
    Node::List(live_ins.iter().map(entry).collect())
}
