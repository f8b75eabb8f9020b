//! The key `jumpTable`, to and from its typed form.

use crate::mir::{Block, Function, JumpTableKind, JumpTables};
use crate::text::yaml::Node;

/// `numbered` finds the block `bb.N`. A table that names a block which the body lacks is left out.
pub(super) fn read(section: &Node, numbered: impl Fn(u32) -> Option<Block>) -> JumpTables {
    let block = |entry: &Node| {
        let number = entry.scalar()?.strip_prefix("%bb.")?.split('.').next()?;
        numbered(number.parse().ok()?)
    };
    let table = |table: &Node| {
        let id = u32::try_from(table.number("id")?).ok()?;
        let blocks = table.list("blocks").iter().map(block);
        Some((id, blocks.collect::<Option<_>>()?))
    };
    let entries = section.list("entries");
    let mut tables: Vec<(u32, Vec<Block>)> = entries.iter().filter_map(table).collect();
    tables.sort_by_key(|table| table.0);
    let kind = section.word("kind").and_then(JumpTableKind::from_name);
    JumpTables {
        kind: kind.unwrap_or_default(),
        tables,
        is_edited: false,
    }
}

pub(super) fn write(function: &Function) -> Node {
    let mut entries = Vec::new();
    for (id, blocks) in function.jump_tables() {
        let name = |&block| Node::Scalar(format!("%bb.{}", function.block_number(block)));
        let mut entry = Node::of_scalars(&[("id", &id.to_string())]);
        *entry.entry("blocks") = Node::List(blocks.iter().map(name).collect());
        entries.push(entry);
    }
    let mut section = Node::of_scalars(&[("kind", function.jump_table_kind().name())]);
    *section.entry("entries") = Node::List(entries);
    section
}
