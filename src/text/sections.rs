//! The sections of a function's header, between YAML and their typed forms.
//!
//! A section stays a slice of the source until a pass asks for its typed form. If the pass then changes it, the change
//! is merged into what was read, so keys that gmir does not know are kept.

use hashbrown::HashMap;

use super::scan::scan_block_maps;
use super::yaml::Node;
use super::{Key, constants, jump_tables};
use crate::mir::{Deferred, Frame, Function, Info, LiveIn, Objects, PoolEntry, StackObject, Text};

/// What llc writes for a `maxCallFrameSize` that is not known yet.
const UNKNOWN_SIZE: u64 = u32::MAX as u64;

/// The keys under `frameInfo` that are flags of a [`Frame`].
fn frame_flags(frame: &mut Frame) -> [(&'static str, &mut bool); 5] {
    [
        ("isFrameAddressTaken", &mut frame.is_frame_address_taken),
        ("isReturnAddressTaken", &mut frame.is_return_address_taken),
        ("adjustsStack", &mut frame.adjusts_stack),
        ("hasCalls", &mut frame.has_calls),
        (
            "hasOpaqueSPAdjustment",
            &mut frame.has_opaque_stack_adjustment,
        ),
    ]
}

/// Gives the typed forms of the sections as they were read.
#[derive(Debug)]
pub(super) struct AsRead;

impl Deferred for AsRead {
    fn frame(&self, function: &Function) -> Frame {
        let value = |key| function.value_as_read(Key::FrameInfo, &[key]);
        let number = |key| u64::try_from(Info::from_word(&value(key)?).as_int()?).ok();
        let mut frame = Frame::default();
        for (key, flag) in frame_flags(&mut frame) {
            *flag = value(key).is_some_and(|value| value == "true");
        }
        frame.max_align = number("maxAlignment").unwrap_or(1);
        frame.max_call_frame_size = number("maxCallFrameSize").filter(|&size| size != UNKNOWN_SIZE);
        frame
    }

    fn objects(&self, function: &Function) -> Objects {
        let object = |entry: &Node| {
            let word = |key| entry.get(key).and_then(Node::scalar);
            let offset = word("offset").and_then(|word| Info::from_word(word).as_int());
            let object = StackObject {
                size: entry.number("size").unwrap_or(0),
                align: entry.number("alignment").unwrap_or(1).max(1),
                offset: offset.unwrap_or(0),
                is_variable_sized: word("type") == Some("variable-sized"),
            };
            Some((id_of(entry)?, object))
        };
        let [stack, fixed] = [Key::Stack, Key::FixedStack].map(|key| {
            let section = function.section_as_read(key);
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
            let physical = entry.get("reg")?.scalar()?.trim_start_matches('$');
            let name = entry.get("virtual-reg").and_then(Node::scalar);
            Some(LiveIn {
                physical: physical.to_owned(),
                reg: name.and_then(|name| regs.get(name)).copied(),
            })
        };
        let section = function.section_as_read(Key::LiveIns);
        section.items().iter().filter_map(live_in).collect()
    }

    fn constants(&self, function: &Function) -> Vec<PoolEntry> {
        let constant = |entry: &Node| {
            let value = entry.get("value").and_then(Node::scalar).unwrap_or("");
            Some(PoolEntry {
                id: id_of(entry)?,
                constant: constants::read(value, entry.number("alignment").unwrap_or(1)),
                spelling: Text::EMPTY,
            })
        };
        let section = function.section_as_read(Key::Constants);
        let mut pool: Vec<_> = section.items().iter().filter_map(constant).collect();
        pool.sort_by_key(|entry| entry.id);
        pool
    }

    fn has_target_info(&self, function: &Function) -> bool {
        !function.section_text(Key::MachineFunctionInfo).is_empty()
    }

    fn target_info(&self, function: &Function, path: &[&str]) -> Option<Info> {
        let word = function.value_as_read(Key::MachineFunctionInfo, path)?;
        Some(Info::from_word(&word))
    }
}

fn id_of(entry: &Node) -> Option<u32> {
    entry.number("id")?.try_into().ok()
}

impl Function {
    /// The section with its key, in llc's layout; empty where it is absent.
    pub(super) fn section_text(&self, key: Key) -> &str {
        self.text(self.header.sections[key as usize])
    }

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

    /// The section as it is now.
    pub(super) fn section(&self, key: Key) -> Node {
        let edited = self.edited_section(key);
        edited.unwrap_or_else(|| self.section_as_read(key))
    }

    /// The section as it is now, if that may not be as it was read.
    #[inline]
    pub(super) fn edited_section(&self, key: Key) -> Option<Node> {
        let header = &self.header;
        match key {
            Key::FrameInfo => self.merge_frame(*header.frame.edited()?),
            Key::Stack => self.merge_objects(key, &header.objects.edited()?.stack),
            Key::FixedStack => self.merge_objects(key, &header.objects.edited()?.fixed),
            Key::LiveIns => Some(self.list_live_ins(header.live_ins.edited()?)),
            Key::Constants => Some(self.merge_constants(header.constants.edited()?)),
            Key::JumpTable if header.jump_tables.is_edited => Some(jump_tables::write(self)),
            Key::MachineFunctionInfo if !header.target_info.is_empty() => {
                Some(self.merge_target_info())
            }
            _ => None,
        }
    }

    /// Leaves the function as if its document had no such key.
    pub(crate) fn remove_section(&mut self, key: Key) {
        self.replace_section(key, Text::EMPTY);
        match key {
            Key::TracksRegLiveness => self.header.tracks_liveness = false,
            Key::JumpTable => self.header.jump_tables = Default::default(),
            _ => {}
        }
    }

    /// Makes `text` the section as it was read, and drops the typed form of the old one.
    pub(super) fn replace_section(&mut self, key: Key, text: Text) {
        // The two lists of objects share one typed form, so the edits of the other must be written out first.
        let sibling = match key {
            Key::Stack => Some(Key::FixedStack),
            Key::FixedStack => Some(Key::Stack),
            _ => None,
        };
        if let Some(sibling) = sibling
            && let Some(edited) = self.edited_section(sibling)
        {
            let written = self.add_text(&edited.to_entry(sibling.name()));
            self.header.sections[sibling as usize] = written;
        }
        let header = &mut self.header;
        header.sections[key as usize] = text;
        header.deferred = Some(&AsRead);
        match key {
            Key::FrameInfo => header.frame = Default::default(),
            Key::Stack | Key::FixedStack => header.objects = Default::default(),
            Key::LiveIns => header.live_ins = Default::default(),
            Key::Constants => header.constants = Default::default(),
            Key::MachineFunctionInfo => header.target_info.clear(),
            _ => {}
        }
    }

    fn merge_frame(&self, mut frame: Frame) -> Option<Node> {
        let mut old = AsRead.frame(self);
        if old == frame {
            return None;
        }
        let mut section = self.section_as_read(Key::FrameInfo);
        if frame.max_align != old.max_align {
            section.set("maxAlignment", frame.max_align);
        }
        let flags = frame_flags(&mut frame).into_iter();
        for ((key, flag), (_, old_flag)) in flags.zip(frame_flags(&mut old)) {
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

    fn list_live_ins(&self, live_ins: &[LiveIn]) -> Node {
        let entry = |live_in: &LiveIn| {
            let physical = format!("${}", live_in.physical);
            let reg = live_in.reg.map(|reg| self.reg_name(reg));
            let reg = reg.unwrap_or_default();
            Node::of_scalars(&[("reg", &physical), ("virtual-reg", &reg)])
        };
        Node::List(live_ins.iter().map(entry).collect())
    }

    fn merge_constants(&self, pool: &[PoolEntry]) -> Node {
        let mut section = self.section_as_read(Key::Constants);
        let last_read = section.items().iter().filter_map(id_of).max();
        for added in pool.iter().filter(|entry| Some(entry.id) > last_read) {
            let mut entry = Node::Null;
            entry.set("id", added.id);
            match self.text(added.spelling) {
                "" => entry.set("value", constants::write(&added.constant)),
                spelling => entry.set("value", spelling),
            }
            entry.set("alignment", added.constant.align);
            entry.set("isTargetSpecific", false);
            section.push(entry);
        }
        section
    }

    fn merge_target_info(&self) -> Node {
        let mut section = self.section_as_read(Key::MachineFunctionInfo);
        for (path, value) in &self.header.target_info {
            section.set_at(path.split('.'), value);
        }
        section
    }
}
