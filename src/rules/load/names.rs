//! The names that rule files define.
//!
//! The shared files gain names from one release to the next. So where a target's files define the same name, each side
//! keeps its own.

use hashbrown::HashMap;

use crate::rules::source::Span;

pub(super) struct Namespace<'a, T> {
    /// By the name, and by whether a shared file defines it.
    entries: HashMap<(&'a str, bool), (T, Span)>,
}

impl<T> Default for Namespace<'_, T> {
    fn default() -> Self {
        let entries = HashMap::with_capacity(256);
        Namespace { entries }
    }
}

impl<'a, T: Copy> Namespace<'a, T> {
    /// Fails with the place of an earlier definition on the same side.
    pub fn define(
        &mut self,
        name: &'a str,
        is_shared: bool,
        span: Span,
        value: T,
    ) -> Result<(), Span> {
        match self.entries.insert((name, is_shared), (value, span)) {
            Some((_, first)) => Err(first),
            None => Ok(()),
        }
    }

    /// What `name` means in a shared file, or in one of the target's.
    pub fn get(&self, name: &'a str, is_shared: bool) -> Option<T> {
        let own = self.entries.get(&(name, is_shared));
        own.or_else(|| self.entries.get(&(name, !is_shared)))
            .map(|entry| entry.0)
    }

    /// Replaces what [`get`](Self::get) finds.
    pub fn set(&mut self, name: &'a str, is_shared: bool, value: T) {
        let side = if self.entries.contains_key(&(name, is_shared)) {
            is_shared
        } else {
            !is_shared
        };
        if let Some(entry) = self.entries.get_mut(&(name, side)) {
            entry.0 = value;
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
