//! The header by its YAML keys. It reaches keys that have no typed form, and agrees with those that have one.

use super::yaml::Node;
use super::{Key, constants, jump_tables};
use crate::mir::{Function, Header, Info, Operand, Symbol, SymbolKind};

/// The property that a top-level key stands for.
fn property(header: &mut Header, key: Key) -> Option<&mut bool> {
    match key {
        Key::Legalized => Some(&mut header.legalized),
        Key::FailedIsel => Some(&mut header.failed_isel),
        Key::TracksRegLiveness => Some(&mut header.tracks_liveness),
        _ => None,
    }
}

impl Function {
    /// The scalar at a path of keys, such as `["frameInfo", "stackSize"]`, without its quotes.
    ///
    /// Prefer [`frame`](Self::frame) and [`target_info`](Self::target_info), which are typed.
    pub fn header_value(&self, path: &[&str]) -> Option<String> {
        let (&name, inner) = path.split_first()?;
        let Some(key) = Key::from_name(name) else {
            return self.unknown_section(name).scalar_at(inner);
        };
        match key {
            Key::Legalized => Some(self.header.legalized.to_string()),
            Key::FailedIsel => Some(self.header.failed_isel.to_string()),
            Key::TracksRegLiveness if self.has_header_key(name) => {
                Some(self.header.tracks_liveness.to_string())
            }
            Key::MachineFunctionInfo
                if self.section_text(key).is_empty() || self.target_info_index(inner).is_some() =>
            {
                self.target_info(inner).map(|info| info.to_string())
            }
            // A number that was read keeps its spelling.
            Key::MachineFunctionInfo => self.value_as_read(key, inner),
            _ => match self.edited_section(key) {
                Some(section) => section.scalar_at(inner),
                None => self.value_as_read(key, inner),
            },
        }
    }

    /// Whether the header has this top-level key.
    pub fn has_header_key(&self, key: &str) -> bool {
        match Key::from_name(key) {
            Some(Key::MachineFunctionInfo) => self.has_target_info(),
            Some(Key::TracksRegLiveness) if self.header.tracks_liveness => true,
            Some(key) => !self.section_text(key).is_empty() || self.edited_section(key).is_some(),
            None => self.unknown_index(key).is_some(),
        }
    }

    /// Sets the scalar at a path of keys, and adds those that are absent.
    ///
    /// Prefer [`frame_mut`](Self::frame_mut) and [`set_target_info`](Self::set_target_info): this rewrites the whole
    /// section, and only a printed file shows a key that has no typed form.
    pub fn set_header_value(&mut self, path: &[&str], value: &str) {
        let Some((&name, inner)) = path.split_first() else {
            return;
        };
        let key = Key::from_name(name);
        let is_plain_path = !inner.is_empty() && inner.iter().all(|key| !key.contains('.'));
        if key == Some(Key::MachineFunctionInfo) && is_plain_path {
            let info = Info::from_word(value);
            if info.to_string() == value {
                return self.set_target_info(inner, info);
            }
        }
        if let Some(flag) = key.and_then(|key| property(&mut self.header, key)) {
            *flag = value == "true";
        }
        let mut section = key.map_or_else(|| self.unknown_section(name), |key| self.section(key));
        section.set_at(inner.iter().copied(), value);
        let text = self.add_text(&section.to_entry(name));
        match (key, self.unknown_index(name)) {
            (Some(key), _) => self.replace_section(key, text),
            (None, Some(index)) => self.header.unknown[index].1 = text,
            (None, None) => {
                let name = self.add_text(name);
                self.header.unknown.push((name, text));
            }
        }
        if key == Some(Key::JumpTable) {
            self.header.jump_tables.kind = jump_tables::kind(&section);
        }
    }

    /// Adds an LLVM IR constant such as `<2 x i32> <i32 1, i32 2>` to the pool, unless it is there, and returns its
    /// operand: `%const.N`.
    #[deprecated = "use `add_pool_constant`, which takes bits"]
    pub fn add_constant(&mut self, value: &str, align: u64) -> Operand {
        let new = constants::read(value, align);
        let found = self.find_in_pool(align, |entry| {
            !new.ty.is_none() && entry.constant.ty == new.ty && entry.constant.words == new.words
        });
        found.unwrap_or_else(|| {
            let spelling = self.add_text(value);
            self.push_pool_entry(new, spelling)
        })
    }

    /// The constant that a name such as `%const.0` stands for, in LLVM IR. Prefer
    /// [`pool_constant`](Self::pool_constant), which gives bits.
    pub fn constant(&self, operand: &str) -> Option<String> {
        let SymbolKind::Constant(id) = Symbol::from_spelling(operand)?.kind() else {
            return None;
        };
        let section = self.section(Key::Constants);
        let mut entries = section.items().iter();
        let entry = entries.find(|entry| entry.number("id") == Some(id.into()))?;
        entry.scalar_at(&["value"])
    }

    fn unknown_index(&self, key: &str) -> Option<usize> {
        let mut unknown = self.header.unknown.iter();
        unknown.position(|&(name, _)| self.text(name) == key)
    }

    fn unknown_section(&self, key: &str) -> Node {
        let index = self.unknown_index(key);
        let text = index.map_or("", |index| self.text(self.header.unknown[index].1));
        Node::parse_entry(text).unwrap_or_default()
    }
}
