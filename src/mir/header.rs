//! The YAML keys of a function, other than `name`, `registers` and `body`.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::yaml::{Node, is_plain};
use super::{Function, Operand, Reg, Text};

/// The keys that stand before a function's body, kept as text until something asks for one.
#[derive(Clone, Debug)]
pub struct Header {
    pub legalized: bool,
    pub failed_isel: bool,
    pub(crate) jump_tables: super::JumpTables,
    /// Each key with its value, in llc's layout; empty where it is absent.
    pub(crate) sections: [Text; Key::ALL.len()],
    /// Keys that LLVM 22 does not have, each with its name.
    pub(crate) unknown: Vec<(Text, Text)>,
    /// Values that replace their text.
    pub(crate) edits: Vec<(String, Node)>,
    /// `stack` and `fixedStack` as they were read.
    frame: OnceLock<Arc<[Node; 2]>>,
    /// The next id of `stack` and of `constants`, once one has been added.
    free_ids: [Option<u32>; 2],
}

impl Default for Header {
    fn default() -> Header {
        let sections = [Text::EMPTY; Key::ALL.len()];
        let frame = OnceLock::new();
        Header {
            legalized: false,
            failed_isel: false,
            jump_tables: Default::default(),
            sections,
            unknown: Vec::new(),
            edits: Vec::new(),
            frame,
            free_ids: [None; 2],
        }
    }
}

macro_rules! keys {
    ($($variant:ident $name:literal $default:literal,)*) => {
        /// The top-level keys, in llc's order.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Debug)]
        pub(crate) enum Key { $($variant),* }

        impl Key {
            pub const ALL: &[Key] = &[$(Key::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Key::$variant => $name),* }
            }

            /// What follows the name where the key was absent; `-simplify-mir` leaves such a line out.
            pub fn default_value(self) -> &'static str {
                match self { $(Key::$variant => $default),* }
            }

            pub fn from_name(name: &str) -> Option<Key> {
                match name { $($name => Some(Key::$variant),)* _ => None }
            }
        }
    };
}

keys! {
    Name "name" "",
    Alignment "alignment" "",
    ExposesReturnsTwice "exposesReturnsTwice" ": false\n",
    Legalized "legalized" ":       false\n",
    RegBankSelected "regBankSelected" ": false\n",
    Selected "selected" ":        false\n",
    FailedIsel "failedISel" ":      false\n",
    TracksRegLiveness "tracksRegLiveness" ": false\n",
    HasWinCfi "hasWinCFI" ":       false\n",
    NoPhis "noPhis" "",
    IsSsa "isSSA" "",
    NoVregs "noVRegs" "",
    HasFakeUses "hasFakeUses" "",
    CallsEhReturn "callsEHReturn" ":   false\n",
    CallsUnwindInit "callsUnwindInit" ": false\n",
    HasEhContTarget "hasEHContTarget" ": false\n",
    HasEhScopes "hasEHScopes" ":     false\n",
    HasEhFunclets "hasEHFunclets" ":   false\n",
    IsOutlined "isOutlined" ":      false\n",
    DebugInstrRef "debugInstrRef" ":   false\n",
    FailsVerification "failsVerification" ": false\n",
    TracksDebugUserValues "tracksDebugUserValues" ": false\n",
    Registers "registers" ":       []\n",
    LiveIns "liveins" ":         []\n",
    CalleeSavedRegisters "calleeSavedRegisters" "",
    FrameInfo "frameInfo" "",
    FixedStack "fixedStack" ":      []\n",
    Stack "stack" ":           []\n",
    EntryValues "entry_values" ":    []\n",
    CallSites "callSites" ":       []\n",
    DebugValueSubstitutions "debugValueSubstitutions" ": []\n",
    Constants "constants" ":       []\n",
    MachineFunctionInfo "machineFunctionInfo" "",
    JumpTable "jumpTable" "",
    MachineMetadataNodes "machineMetadataNodes" "",
    CalledGlobals "calledGlobals" "",
    Body "body" "",
}

impl Key {
    pub fn is_flag(self) -> bool {
        self > Key::Alignment && self < Key::Registers
    }
}

/// An entry of `liveins`.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct LiveIn {
    /// Without the `$`.
    pub physical: String,
    pub reg: Option<Reg>,
}

/// An entry of `stack` or `fixedStack`, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct StackObject {
    pub size: u64,
    pub align: u64,
}

impl Function {
    /// The scalar at a path of keys, such as `["machineFunctionInfo", "mode", "ieee"]`, without its quotes.
    pub fn header_value(&self, path: &[&str]) -> Option<String> {
        let (&key, inner) = path.split_first()?;
        match key {
            "legalized" => return Some(self.header.legalized.to_string()),
            "failedISel" => return Some(self.header.failed_isel.to_string()),
            _ => {}
        }
        if self.edited_section(key).is_none()
            && let Some(found) = scan_block_maps(self.section_text(key), path)
        {
            return found.map(str::to_owned);
        }
        let section = self.section(key);
        inner
            .iter()
            .try_fold(&*section, |node, key| node.get(key))?
            .scalar()
            .map(str::to_owned)
    }

    /// Whether the header has this top-level key.
    pub fn has_header_key(&self, key: &str) -> bool {
        !self.section_text(key).is_empty() || self.edited_section(key).is_some()
    }

    /// Sets the scalar at a path of keys, and adds those that are absent.
    pub fn set_header_value(&mut self, path: &[&str], value: &str) {
        match path {
            [] => {}
            ["legalized"] => self.header.legalized = value == "true",
            ["failedISel"] => self.header.failed_isel = value == "true",
            [key, inner @ ..] => {
                *inner
                    .iter()
                    .fold(self.section_mut(key), |node, key| node.entry(key)) =
                    Node::Scalar(value.to_owned());
            }
        }
    }

    /// The header's `liveins`. Those of the entry block are in its [`live_ins`](super::BlockData::live_ins).
    pub fn live_ins(&self) -> Vec<LiveIn> {
        let in_header = self.regs.iter().filter(|(_, data)| data.in_header);
        let regs: hashbrown::HashMap<String, Reg> = in_header
            .map(|(reg, _)| (self.reg_name(reg), reg))
            .collect();
        let live_in = |entry: &Node| {
            let physical = entry
                .get("reg")?
                .scalar()?
                .trim_start_matches('$')
                .to_owned();
            let reg = entry
                .get("virtual-reg")
                .and_then(Node::scalar)
                .and_then(|name| regs.get(name))
                .copied();
            Some(LiveIn { physical, reg })
        };
        self.section("liveins")
            .items()
            .iter()
            .filter_map(live_in)
            .collect()
    }

    /// Lists `physical` (without its `$`) in the header's `liveins` and the entry block's, once, with `reg` as its
    /// virtual register. The caller adds the copy.
    pub fn add_live_in(&mut self, physical: &str, reg: Option<Reg>) {
        let physical = format!("${physical}");
        let name = reg.map(|reg| self.reg_name(reg));
        if let Some(reg) = reg {
            self.regs[reg].in_header = true;
        }
        let list = self.section_mut("liveins");
        let is_same = |entry: &Node| entry.get("reg").and_then(Node::scalar) == Some(&physical);
        let index = list.items().iter().position(is_same).unwrap_or_else(|| {
            list.push(Node::of_scalars(&[("reg", &physical), ("virtual-reg", "")]));
            list.items().len() - 1
        });
        if let (Node::List(items), Some(name)) = (list, name) {
            *items[index].entry("virtual-reg") = Node::Scalar(name);
        }
        let Some(&entry) = self.layout.first() else {
            return;
        };
        let listed = self.text(self.blocks[entry].live_ins);
        if !listed
            .split(", ")
            .any(|item| item.split(':').next() == Some(&physical))
        {
            let joined = if listed.is_empty() {
                physical
            } else {
                format!("{listed}, {physical}")
            };
            self.blocks[entry].live_ins = self.add_text(&joined);
        }
    }

    /// Adds an object to `stack`, and returns its operand: `%stack.N`.
    pub fn add_stack_object(&mut self, size: u64, align: u64) -> Operand {
        let size_text = size.to_string();
        let align_text = align.to_string();
        let id = self.add_numbered(
            Key::Stack,
            &[("size", &size_text), ("alignment", &align_text)],
        );
        let largest = self
            .header_value(&["frameInfo", "maxAlignment"])
            .and_then(|value| value.parse::<u64>().ok());
        if largest.is_none_or(|largest| largest < align) {
            self.set_header_value(&["frameInfo", "maxAlignment"], &align_text);
        }
        Operand::Text(self.add_text(&format!("%stack.{id}")))
    }

    /// Adds an LLVM IR constant such as `<2 x i32> <i32 1, i32 2>` to `constants`, unless it is there, and returns
    /// its operand: `%const.N`.
    pub fn add_constant(&mut self, value: &str, align: u64) -> Operand {
        let is_same = |entry: &&Node| {
            entry.get("value").and_then(Node::scalar) == Some(value)
                && entry.number("alignment") >= Some(align)
        };
        // Looking back only so far keeps a function with many constants linear.
        let mut recent = self.section_mut("constants").items().iter().rev().take(256);
        let id = recent
            .find(is_same)
            .and_then(|entry| entry.number("id"))
            .unwrap_or_else(|| {
                let align = align.to_string();
                self.add_numbered(
                    Key::Constants,
                    &[
                        ("value", value),
                        ("alignment", &align),
                        ("isTargetSpecific", "false"),
                    ],
                )
            });
        Operand::Text(self.add_text(&format!("%const.{id}")))
    }

    /// The object that an operand such as `%stack.2.buffer` or `%fixed-stack.0` names.
    pub fn stack_object(&self, operand: &str) -> Option<StackObject> {
        const LISTS: [&str; 2] = ["stack", "fixedStack"];
        let mut parts = operand.split('.');
        let which = parts.next().and_then(|kind| {
            ["%stack", "%fixed-stack"]
                .iter()
                .position(|&name| name == kind)
        })?;
        let id: u64 = parts.next()?.parse().ok()?;
        let as_read = || {
            Arc::new(LISTS.map(|key| Node::parse_entry(self.section_text(key)).unwrap_or_default()))
        };
        let items = self
            .edited_section(LISTS[which])
            .unwrap_or_else(|| &self.header.frame.get_or_init(as_read)[which]);
        let items = items.items();
        let has_id = |entry: &&Node| entry.number("id") == Some(id);
        let entry = items
            .get(id as usize)
            .filter(has_id)
            .or_else(|| items.iter().find(has_id))?;
        Some(StackObject {
            size: entry.number("size").unwrap_or(0),
            align: entry.number("alignment").unwrap_or(1).max(1),
        })
    }

    /// The constant that an operand such as `%const.0` names, in LLVM IR.
    pub fn constant(&self, operand: &str) -> Option<String> {
        let id = operand.strip_prefix("%const.")?.parse().ok()?;
        let list = self.section("constants");
        list.items()
            .iter()
            .find(|entry| entry.number("id") == Some(id))?
            .get("value")?
            .scalar()
            .map(str::to_owned)
    }

    fn add_numbered(&mut self, key: Key, fields: &[(&str, &str)]) -> u64 {
        let id = self.header.free_ids[usize::from(key == Key::Constants)].unwrap_or_else(|| {
            let ids = self
                .section_mut(key.name())
                .items()
                .iter()
                .filter_map(|entry| entry.number("id"));
            ids.max().map_or(0, |id| (id as u32).saturating_add(1))
        });
        self.header.free_ids[usize::from(key == Key::Constants)] = Some(id.saturating_add(1));
        self.section_mut(key.name()).push(Node::of_scalars(
            &[&[("id", id.to_string().as_str())], fields].concat(),
        ));
        u64::from(id)
    }

    pub(crate) fn section_text(&self, key: &str) -> &str {
        let unknown = || {
            self.header
                .unknown
                .iter()
                .find(|&&(name, _)| self.text(name) == key)
                .map(|entry| entry.1)
        };
        self.text(
            Key::from_name(key)
                .map(|key| self.header.sections[key as usize])
                .or_else(unknown)
                .unwrap_or_default(),
        )
    }

    pub(crate) fn edited_section(&self, key: &str) -> Option<&Node> {
        self.header
            .edits
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, node)| node)
    }

    pub(crate) fn section(&self, key: &str) -> Cow<'_, Node> {
        let parse = || Cow::Owned(Node::parse_entry(self.section_text(key)).unwrap_or_default());
        self.edited_section(key).map_or_else(parse, Cow::Borrowed)
    }

    fn section_mut(&mut self, key: &str) -> &mut Node {
        let index = self
            .header
            .edits
            .iter()
            .position(|(name, _)| name == key)
            .unwrap_or_else(|| {
                self.header
                    .edits
                    .push((key.to_owned(), self.section(key).into_owned()));
                self.header.edits.len() - 1
            });
        &mut self.header.edits[index].1
    }
}

/// Follows `path` through block maps in llc's layout. The outer `None` means that it takes the YAML library to tell.
fn scan_block_maps<'a>(text: &'a str, path: &[&str]) -> Option<Option<&'a str>> {
    let mut depth = 0;
    let mut start = 0;
    let mut opens_map = true;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        let indent = line.bytes().take_while(|&byte| byte == b' ').count();
        if std::mem::take(&mut opens_map) && indent > 2 * depth
            || line[indent..].starts_with(['"', '\'', '{'])
        {
            return None;
        }
        if indent < 2 * depth {
            break;
        }
        let value = line[indent..]
            .strip_prefix(path[depth])
            .and_then(|rest| rest.strip_prefix(':'));
        match value.filter(|_| indent == 2 * depth).map(str::trim_ascii) {
            None => {}
            Some("") if depth + 1 < path.len() => (depth, opens_map) = (depth + 1, true),
            Some(value) if depth + 2 == path.len() => return scan_flow_map(value, path[depth + 1]),
            Some(value) => {
                return (depth + 1 == path.len() && is_plain(value.as_bytes()))
                    .then_some(Some(value));
            }
        }
    }
    Some(None)
}

/// As [`scan_block_maps`], for a map on one line such as `{ reg: '$vgpr0', mask: 1023 }`.
fn scan_flow_map<'a>(map: &'a str, key: &str) -> Option<Option<&'a str>> {
    let is_word = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"$_".contains(&byte))
    };
    let mut found = None;
    for entry in map.strip_prefix("{ ")?.strip_suffix(" }")?.split(", ") {
        let (name, value) = entry.split_once(": ")?;
        let value = value
            .strip_prefix('\'')
            .and_then(|value| value.strip_suffix('\''))
            .unwrap_or(value);
        if !is_word(name) || !is_word(value) {
            return None;
        }
        found = found.or((name == key).then_some(value));
    }
    Some(found)
}
