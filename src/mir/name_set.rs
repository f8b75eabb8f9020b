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
    /// Twice the number of the latest name that was asked for here, and 1 more if that is in the set.
    answers: [AtomicU32; SLOTS],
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
            answers: [const { AtomicU32::new(0) }; SLOTS],
        }
    }

    /// [`Name::NONE`] is in no set.
    #[inline]
    pub fn contains(&self, name: Name) -> bool {
        let slot = &self.answers[name.number() as usize % SLOTS];
        let mut answer = slot.load(Relaxed);
        if answer >> 1 != name.number() {
            answer = name.number() << 1 | u32::from(self.fits(name.as_str()));
            slot.store(answer, Relaxed);
        }
        answer & 1 == 1
    }

    #[cold]
    fn fits(&self, spelling: &str) -> bool {
        let Some(rest) = spelling.strip_prefix(self.prefix) else {
            return false;
        };
        let fits = |pattern: &&str| match pattern.strip_suffix('*') {
            Some(start) => rest.starts_with(start),
            None => rest == *pattern,
        };
        self.patterns.iter().any(fits)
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
