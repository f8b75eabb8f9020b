//! The small YAML values of a function's header: read by a library, written in llc's layout.

use saphyr_parser::{Event, Parser, ScalarStyle};

const MAX_DEPTH: usize = 32;
/// llc starts a new line in a flow collection once it is past this column.
const WRAP_COLUMN: usize = 70;
/// llc pads a key and its colon to this width.
const KEY_WIDTH: usize = 17;

#[derive(Clone, Debug, PartialEq, Default)]
pub(crate) enum Node {
    #[default]
    Null,
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// A fault at a byte offset of the text that was parsed.
pub(crate) struct YamlError {
    pub offset: usize,
    pub message: String,
}

impl Node {
    pub fn parse(text: &str) -> Result<Node, YamlError> {
        let error = |marker: &saphyr_parser::Marker, message: &str| {
            let line: usize = text
                .split_inclusive('\n')
                .take(marker.line().saturating_sub(1))
                .map(str::len)
                .sum();
            let column: usize = text[line..]
                .chars()
                .take(marker.col())
                .map(char::len_utf8)
                .sum();
            YamlError {
                offset: line + column,
                message: message.to_owned(),
            }
        };
        // Each open collection, with the key that waits for its value.
        let mut open: Vec<(Node, Option<String>)> = Vec::new();
        let mut root = Node::Null;
        for event in Parser::new_from_str(text) {
            let (event, span) = event
                .map_err(|fault| error(fault.marker(), &format!("bad YAML: {}", fault.info())))?;
            let fail = |message: &str| Err(error(&span.start, message));
            let node = match event {
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_DEPTH => {
                    return fail(&format!(
                        "YAML is nested deeper than the limit of {MAX_DEPTH}"
                    ));
                }
                Event::SequenceStart(..) => {
                    open.push((Node::List(Vec::new()), None));
                    continue;
                }
                Event::MappingStart(..) => {
                    open.push((Node::Map(Vec::new()), None));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => open.pop().unwrap_or_default().0,
                Event::Scalar(value, ScalarStyle::Plain, ..)
                    if value == "~" || value.is_empty() =>
                {
                    Node::Null
                }
                Event::Scalar(value, ..) => Node::Scalar(value.into_owned()),
                Event::Alias(_) => return fail("MIR has no YAML aliases; write the value out"),
                _ => continue,
            };
            match (open.last_mut(), node) {
                (None, node) => root = node,
                (Some((Node::List(items), _)), node) => items.push(node),
                (Some((_, key @ None)), Node::Scalar(name)) => *key = Some(name),
                (Some((_, key @ Some(_))), Node::Null) => *key = None,
                (Some((Node::Map(entries), key @ Some(_))), node) => {
                    entries.extend(key.take().zip(Some(node)))
                }
                _ => return fail("expected a key"),
            }
        }
        Ok(root)
    }

    /// The value of the one key that `text` holds.
    pub fn parse_entry(text: &str) -> Result<Node, YamlError> {
        let Node::Map(entries) = Node::parse(text)? else {
            return Ok(Node::Null);
        };
        Ok(entries.into_iter().next().unwrap_or_default().1)
    }

    pub fn of_scalars(entries: &[(&str, &str)]) -> Node {
        let mut map = Node::Null;
        entries.iter().for_each(|(key, value)| map.set(key, value));
        map
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let Node::Map(entries) = self else {
            return None;
        };
        entries
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    /// The value of `key`, which is added if it is absent.
    pub fn entry(&mut self, key: &str) -> &mut Node {
        if !matches!(self, Node::Map(_)) {
            *self = Node::Map(Vec::new());
        }
        let Node::Map(entries) = self else {
            unreachable!()
        };
        let index = entries
            .iter()
            .position(|(name, _)| name == key)
            .unwrap_or_else(|| {
                entries.push((key.to_owned(), Node::Null));
                entries.len() - 1
            });
        &mut entries[index].1
    }

    pub fn set(&mut self, key: &str, value: impl ToString) {
        self.set_at([key], value);
    }

    /// Sets the scalar at a path of keys, and adds those that are absent.
    pub fn set_at<'k>(&mut self, path: impl IntoIterator<Item = &'k str>, value: impl ToString) {
        *path.into_iter().fold(self, Node::entry) = Node::Scalar(value.to_string());
    }

    pub fn scalar_at(&self, path: &[&str]) -> Option<String> {
        let node = path.iter().try_fold(self, |node, key| node.get(key))?;
        node.scalar().map(str::to_owned)
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Node::Scalar(value) = self {
            Some(value)
        } else {
            None
        }
    }

    pub fn word(&self, key: &str) -> Option<&str> {
        self.get(key)?.scalar()
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        decimal_or_hex(self.word(key)?)
    }

    /// Empty if there is no list under `key`.
    pub fn list(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::items)
    }

    pub fn items(&self) -> &[Node] {
        if let Node::List(items) = self {
            items
        } else {
            &[]
        }
    }

    pub fn push(&mut self, item: Node) {
        match self {
            Node::List(items) => items.push(item),
            _ => *self = Node::List(vec![item]),
        }
    }

    /// `key: self` as a top-level entry, with its last newline.
    pub fn to_entry(&self, key: &str) -> String {
        let mut out = String::new();
        self.write_entry(key, 0, &mut out);
        out
    }

    /// `self` as a line of a top-level list.
    pub fn to_item(&self) -> String {
        let mut out = String::from("  - ");
        self.write_flow(&mut out);
        out + "\n"
    }

    fn write_entry(&self, key: &str, indent: usize, out: &mut String) {
        write_scalar(key, out);
        out.push(':');
        match self {
            Node::Map(entries) if !entries.is_empty() && !self.is_flow_map() => {
                out.push('\n');
                for (key, value) in entries {
                    pad(indent + 2, out);
                    value.write_entry(key, indent + 2, out);
                }
            }
            Node::List(items) if is_block_list(key, items) => {
                out.push('\n');
                items
                    .iter()
                    .for_each(|item| item.write_item(indent + 2, out));
            }
            _ => {
                pad(KEY_WIDTH.saturating_sub(key.len() + 1).max(1), out);
                match self {
                    Node::List(items) if items.is_empty() && key != "blocks" => out.push_str("[]"),
                    _ => self.write_flow(out),
                }
                out.push('\n');
            }
        }
    }

    fn write_item(&self, indent: usize, out: &mut String) {
        pad(indent, out);
        out.push_str("- ");
        match self {
            // Only constants and jump tables are lists of block maps.
            Node::Map(entries) if self.get("value").or(self.get("blocks")).is_some() => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    pad(if index == 0 { 0 } else { indent + 2 }, out);
                    value.write_entry(key, indent + 2, out);
                }
            }
            _ => {
                self.write_flow(out);
                out.push('\n');
            }
        }
    }

    /// Where an argument arrives: `{ reg: '$r0' }` or `{ offset: 4 }`.
    fn is_flow_map(&self) -> bool {
        self.get("reg").or(self.get("offset")).is_some()
    }

    fn write_flow(&self, out: &mut String) {
        let column = |out: &str| out.len() - out.rfind('\n').map_or(0, |at| at + 1);
        let separate = |index: usize, start: usize, out: &mut String| {
            out.push_str(if index == 0 { " " } else { ", " });
            if column(out) > WRAP_COLUMN {
                out.push('\n');
                pad(start.min(2 * WRAP_COLUMN) + 2, out);
            }
        };
        let start = column(out);
        match self {
            Node::Null => out.push('~'),
            Node::Scalar(value) => write_scalar(value, out),
            Node::List(items) if items.is_empty() => out.push_str("[  ]"),
            Node::Map(entries) if entries.is_empty() => out.push_str("{}"),
            Node::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    separate(index, start, out);
                    item.write_flow(out);
                }
                out.push_str(" ]");
            }
            Node::Map(entries) => {
                out.push('{');
                for (index, (key, value)) in entries.iter().enumerate() {
                    separate(index, start, out);
                    write_scalar(key, out);
                    out.push_str(": ");
                    value.write_flow(out);
                }
                out.push_str(" }");
            }
        }
    }
}

pub(super) fn decimal_or_hex(word: &str) -> Option<u64> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

/// What stands between a key and its value.
pub(super) fn colon_after(key: &str) -> &'static str {
    &":                "[..KEY_WIDTH.saturating_sub(key.len()).max(2)]
}

fn is_block_list(key: &str, items: &[Node]) -> bool {
    let is_flow = matches!(key, "blocks" | "calleeSavedRegisters" | "flags");
    !items.is_empty() && !is_flow
}

fn pad(count: usize, out: &mut String) {
    out.extend(std::iter::repeat_n(' ', count));
}

pub(crate) fn is_plain(value: &[u8]) -> bool {
    let safe = |&byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'^' | b'.' | b' ')
    };
    !matches!(
        value,
        [] | [b' ', ..] | [.., b' '] | [b'-'] | [b'-', b' ', ..]
    ) && value.iter().all(safe)
}

fn write_scalar(value: &str, out: &mut String) {
    if is_plain(value.as_bytes()) {
        out.push_str(value);
    } else if value.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        out.extend(["'", &value.replace('\'', "''"), "'"]);
    } else {
        out.push('"');
        for letter in value.chars() {
            match letter {
                '"' | '\\' => out.extend(['\\', letter]),
                _ if letter.is_control() => out.push_str(&format!("\\x{:02X}", u32::from(letter))),
                _ => out.push(letter),
            }
        }
        out.push('"');
    }
}
