//! A function's constant pool.

use super::{Function, Operand, SymbolKind, Ty};

/// How many of the latest entries are searched for an equal one. It keeps a function with many constants linear.
const SEARCHED: usize = 256;

/// A constant in memory.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct PoolConstant {
    /// [`Ty::NONE`] where the bits are not known, as for an address or a structure.
    pub ty: Ty,
    /// The bits, lowest word first, with lane 0 lowest whatever the byte order. Bits past the type are zero.
    pub words: Vec<u64>,
    /// In bytes.
    pub align: u64,
}

impl PoolConstant {
    /// Missing words are zero, and bits past the type are dropped.
    pub fn new(ty: Ty, words: &[u64], align: u64) -> PoolConstant {
        let mut words = words.to_vec();
        words.resize(ty.bits().div_ceil(64) as usize, 0);
        let unused = words.len() as u32 * 64 - ty.bits();
        if let Some(top) = words.last_mut() {
            *top &= u64::MAX >> unused;
        }
        PoolConstant { ty, words, align }
    }
}

/// A constant with its id.
#[derive(Clone, Debug)]
pub struct PoolEntry {
    pub(crate) id: u32,
    pub(crate) constant: PoolConstant,
}

#[doc(hidden)]
impl Function {
    /// The constant that `operand` names, if its bits are known.
    pub(crate) fn pool_constant(&self, operand: Operand) -> Option<&PoolConstant> {
        let SymbolKind::Constant(id) = self.symbol(operand)?.kind else {
            return None;
        };
        let constant = &self.pool_entry(id)?.constant;
        Some(constant).filter(|constant| !constant.ty.is_none())
    }

    /// Every constant of the pool, with its id.
    pub fn pool_constants(&self) -> impl Iterator<Item = (u32, &PoolConstant)> {
        self.pool().iter().map(|entry| (entry.id, &entry.constant))
    }

    /// Adds a constant unless it is there, and returns its operand: `%const.N`. See [`PoolConstant::new`].
    pub fn add_pool_constant(&mut self, ty: Ty, words: &[u64], align: u64) -> Operand {
        let new = PoolConstant::new(ty, words, align);
        let is_equal = |old: &PoolConstant| old.ty == ty && old.words == new.words;
        let mut latest = self.pool().iter().rev().take(SEARCHED);
        match latest.find(|entry| entry.constant.align >= align && is_equal(&entry.constant)) {
            Some(found) => self.add_symbol(SymbolKind::Constant(found.id)),
            None => self.push_pool_constant(new),
        }
    }

    /// Adds a constant under the next id, even if the pool has its equal.
    pub fn push_pool_constant(&mut self, constant: PoolConstant) -> Operand {
        let last = self.pool().last();
        let id = last.map_or(0, |last| last.id.saturating_add(1));
        self.header
            .constants
            .edit()
            .push(PoolEntry { id, constant });
        self.add_symbol(SymbolKind::Constant(id))
    }

    pub(crate) fn pool_entry(&self, id: u32) -> Option<&PoolEntry> {
        let pool = self.pool();
        let index = pool.binary_search_by_key(&id, |entry| entry.id).ok()?;
        Some(&pool[index])
    }

    /// In order of id.
    pub(crate) fn pool(&self) -> &[PoolEntry] {
        self.header.constants.get(|| self.front_end().constants())
    }
}
