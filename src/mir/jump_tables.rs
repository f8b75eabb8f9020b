//! A function's jump tables.

use super::{Block, Function, Operand, SymbolKind};
use crate::named::named_enum;

named_enum! {
    /// How the entries of a function's jump tables are encoded.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    #[non_exhaustive]
    pub enum JumpTableKind {
        /// A pointer to the block.
        #[default]
        BlockAddress = "block-address",
        /// 64 bits, relative to the global pointer.
        GpRel64 = "gp-rel64-block-address",
        /// 32 bits, relative to the global pointer.
        GpRel32 = "gp-rel32-block-address",
        /// The block's address less the table's, in 32 bits.
        LabelDifference32 = "label-difference32",
        /// The block's address less the table's, in 64 bits.
        LabelDifference64 = "label-difference64",
        /// The target puts the table among the instructions.
        Inline = "inline",
        /// 32 bits that the target defines.
        Custom32 = "custom32",
    }
}

#[derive(Clone, PartialEq, Debug, Default)]
pub(crate) struct JumpTables {
    pub kind: JumpTableKind,
    /// Each table's id and entries, in order of id.
    pub tables: Vec<(u32, Vec<Block>)>,
    /// They differ from what the front end gave.
    pub is_edited: bool,
}

#[doc(hidden)]
impl Function {
    /// Every jump table, with its id.
    pub fn jump_tables(&self) -> impl Iterator<Item = (u32, &[Block])> {
        let tables = self.header.jump_tables.tables.iter();
        tables.map(|(id, blocks)| (*id, blocks.as_slice()))
    }

    /// Adds a jump table, and returns its operand.
    pub fn add_jump_table(&mut self, entries: &[Block]) -> Operand {
        let all = &mut self.header.jump_tables;
        let id = all.tables.last().map_or(0, |last| last.0.saturating_add(1));
        all.tables.push((id, entries.to_vec()));
        all.is_edited = true;
        self.add_symbol(SymbolKind::JumpTable(id))
    }

    /// The encoding that all of the function's jump tables share.
    pub fn jump_table_kind(&self) -> JumpTableKind {
        self.header.jump_tables.kind
    }

    /// Changes the encoding of all of the function's jump tables.
    pub fn set_jump_table_kind(&mut self, kind: JumpTableKind) {
        let all = &mut self.header.jump_tables;
        all.is_edited |= all.kind != kind;
        all.kind = kind;
    }
}
