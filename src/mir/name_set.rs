//! Families of names, asked about without comparing text.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Name;

const SLOTS: usize = 256;

/// The names that fit a list of patterns. A pattern that ends in `*` is the start of a name.
///
/// It remembers its answers, so make it a `static`.
pub(crate) struct NameSet {
    prefix: &'static str,
    patterns: &'static [&'static str],
    answers: NameMemo,
}

impl NameSet {
    pub const fn new(patterns: &'static [&'static str]) -> NameSet {
        NameSet::after("", patterns)
    }

    /// Each name is `prefix`, and then fits a pattern.
    pub const fn after(prefix: &'static str, patterns: &'static [&'static str]) -> NameSet {
        NameSet {
            prefix,
            patterns,
            answers: NameMemo::new(),
        }
    }

    #[inline]
    pub fn contains(&self, name: Name) -> bool {
        self.answers.get(name, |spelling| {
            let rest = spelling.strip_prefix(self.prefix);
            rest.is_some_and(|rest| is_listed(self.patterns, rest))
        })
    }
}

/// Whether `spelling` fits one of the patterns, which are as for a [`NameSet`].
pub(crate) fn is_listed(patterns: &[impl AsRef<str>], spelling: &str) -> bool {
    let fits = |pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => spelling.starts_with(start),
        None => spelling == pattern,
    };
    patterns.iter().map(AsRef::as_ref).any(fits)
}

/// The answers to one question about names, for all threads. It is false of [`Name::NONE`].
///
/// A slot holds twice the number of the latest name that was asked for there, and 1 more if the answer is yes.
pub(crate) struct NameMemo([AtomicU32; SLOTS]);

impl NameMemo {
    pub const fn new() -> NameMemo {
        NameMemo([const { AtomicU32::new(0) }; SLOTS])
    }

    #[inline(always)]
    pub fn get(&self, name: Name, question: impl FnOnce(&str) -> bool) -> bool {
        let slot = &self.0[name.number() as usize % SLOTS];
        match slot.load(Relaxed) {
            answer if answer >> 1 == name.number() => answer & 1 == 1,
            _ => NameMemo::fill(slot, name, question),
        }
    }

    #[cold]
    fn fill(slot: &AtomicU32, name: Name, question: impl FnOnce(&str) -> bool) -> bool {
        let holds = !name.is_none() && question(name.as_str());
        slot.store(name.number() << 1 | u32::from(holds), Relaxed);
        holds
    }
}

#[test]
fn names_that_share_a_slot_get_their_own_answers() {
    static SET: NameSet = NameSet::after("set.", &["even*", "one"]);
    for _ in 0..2 {
        for index in 0..3 * SLOTS {
            let is_even = index % 3 == 0;
            let name = format!("set.{}{index}", if is_even { "even" } else { "one" });
            assert_eq!(SET.contains(Name::new(&name)), is_even, "{name}");
        }
    }
    assert!(SET.contains(Name::new("set.one")));
    assert!(!SET.contains(Name::new("one")));
    assert!(!SET.contains(Name::NONE));
}
