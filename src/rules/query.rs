//! What the engine asks of the tables, and what they answer.

use cranelift_entity::entity_impl;
use serde::{Deserialize, Serialize};

use crate::mir::Ty;

/// The rules of one block, which its opcodes or intrinsics share.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct TableId(u32);
entity_impl!(TableId);

/// One line of a block or a group.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct RuleId(u32);
entity_impl!(RuleId);

/// The name of a lowering or a custom action.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub struct Name(u32);
entity_impl!(Name);

impl TableId {
    /// The table of every opcode that no block names.
    pub(crate) const EMPTY: TableId = TableId(0);

    /// Dense, from 0 to [`Rules::table_count`](super::Rules::table_count).
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Name {
    /// Its place in [`Rules::action_names`](super::Rules::action_names).
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// All that a rule may know of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Query {
    /// That of the opcode or intrinsic.
    pub table: TableId,
    /// By type index; [`Ty::NONE`] past the opcode's last.
    pub types: [Ty; 3],
    /// [`Ty::NONE`] without a memory operand.
    pub mem_type: Ty,
    /// In bytes.
    pub mem_align: u32,
    /// Whether the access is atomic.
    pub atomic: bool,
    /// Whether the access is volatile.
    pub volatile: bool,
}

impl Query {
    /// A query with no memory access, about the first three of `types`.
    pub fn new(table: TableId, types: &[Ty]) -> Query {
        let types = std::array::from_fn(|index| types.get(index).copied().unwrap_or(Ty::NONE));
        Query {
            table,
            types,
            mem_type: Ty::NONE,
            mem_align: 0,
            atomic: false,
            volatile: false,
        }
    }
}

/// The first rule that matched, and what it asks for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Decision {
    /// The rule that matched.
    pub rule: RuleId,
    /// Its action, with the types worked out.
    pub action: Action,
}

impl Decision {
    #[inline]
    pub(crate) fn is_legal(self) -> bool {
        self.action == Action::Legal
    }
}

/// What a rule asks the legalizer to do.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Action {
    /// Keep the instruction.
    Legal,
    /// Do it in wider lanes.
    Widen {
        /// The type index that changes.
        index: u8,
        /// The new lane type.
        to: Ty,
    },
    /// Do it in pieces of a scalar.
    Narrow {
        /// The type index that changes.
        index: u8,
        /// The type of a piece.
        to: Ty,
    },
    /// Pad its vectors.
    More {
        /// The type index that changes.
        index: u8,
        /// The new number of lanes.
        lanes: u32,
    },
    /// Split its vectors.
    Fewer {
        /// The type index that changes.
        index: u8,
        /// The lanes of a piece.
        lanes: u32,
    },
    /// Do it at another type of the same size.
    Bitcast {
        /// The type index that changes.
        index: u8,
        /// The new type.
        to: Ty,
    },
    /// Run one of gmir's lowerings.
    Lower(Name),
    /// Run one of the target's actions.
    Custom(Name),
    /// The symbol is the rule's one parameter.
    Libcall,
    /// The reason is the rule's one parameter.
    Refuse,
    /// Build what the rule has after its `=>`.
    Rewrite,
}

impl Action {
    /// Its keyword in a rule file.
    pub(crate) fn keyword(self) -> &'static str {
        match self {
            Action::Legal => "legal",
            Action::Widen { .. } => "widen",
            Action::Narrow { .. } => "narrow",
            Action::More { .. } => "more",
            Action::Fewer { lanes: 1, .. } => "scalarize",
            Action::Fewer { .. } => "fewer",
            Action::Bitcast { .. } => "bitcast",
            Action::Lower(_) => "lower",
            Action::Custom(_) => "custom",
            Action::Libcall => "libcall",
            Action::Refuse => "refuse",
            Action::Rewrite => "rewrite",
        }
    }

    /// The type index that it changes, and what the type there becomes.
    pub(crate) fn new_type(self, types: &[Ty; 3]) -> Option<(usize, Ty)> {
        let old = |index: u8| types[usize::from(index)];
        match self {
            Action::Widen { index, to } => Some((index.into(), old(index).with_lane(to))),
            Action::Narrow { index, to } | Action::Bitcast { index, to } => {
                Some((index.into(), to))
            }
            Action::More { index, lanes } | Action::Fewer { index, lanes } => {
                Some((index.into(), old(index).with_lanes(lanes)))
            }
            _ => None,
        }
    }
}
