//! The names that rule files define.
//!
//! The shipped files gain names from one release to the next. So where a target's files, or added ones, define the same
//! name, each side keeps its own.

use hashbrown::HashMap;

use crate::rules::source::{Side, Span};

pub(super) struct Namespace<'a, T> {
    entries: HashMap<(&'a str, Side), (T, Span)>,
}

impl<T> Default for Namespace<'_, T> {
    fn default() -> Self {
        let entries = HashMap::with_capacity(256);
        Namespace { entries }
    }
}

/// Where a file of `side` looks for a name, in order.
fn searched_from(side: Side) -> &'static [Side] {
    match side {
        Side::Shared => &[Side::Shared, Side::Own],
        Side::Own => &[Side::Own, Side::Shared],
        Side::Added => &[Side::Added, Side::Own, Side::Shared],
    }
}

impl<'a, T: Copy> Namespace<'a, T> {
    /// Fails with the place of an earlier definition on the same side.
    pub fn define(&mut self, name: &'a str, side: Side, span: Span, value: T) -> Result<(), Span> {
        match self.entries.insert((name, side), (value, span)) {
            Some((_, first)) => Err(first),
            None => Ok(()),
        }
    }

    /// What `name` means in a file of `side`.
    pub fn get(&self, name: &'a str, side: Side) -> Option<T> {
        let mut sides = searched_from(side).iter();
        sides.find_map(|&side| Some(self.entries.get(&(name, side))?.0))
    }

    /// Replaces what [`get`](Self::get) finds.
    pub fn set(&mut self, name: &'a str, side: Side, value: T) {
        for &side in searched_from(side) {
            if let Some(entry) = self.entries.get_mut(&(name, side)) {
                entry.0 = value;
                return;
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a str, T)> {
        self.entries
            .iter()
            .map(|(&(name, _), &(value, _))| (name, value))
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.iter().map(|(name, _)| name)
    }
}
