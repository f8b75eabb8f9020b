//! POSIX extended regular expressions over bytes: the leftmost match wins, then the longest, and each part of a
//! pattern takes as much as the parts after it allow. The `regex` crate has neither that order nor back-references.
//!
//! Nothing is compiled ahead of a search. `direct` matches patterns that leave no choice, which is nearly all of them.
//! The rest become a `program`, which `simulate` runs in linear time or, given back-references, `backtrack` runs.

mod backtrack;
mod direct;
mod parse;
mod program;
mod simulate;

use std::ops::Range;

use memchr::memmem;
pub(super) use parse::parse;

/// One step of a pattern. A pattern is a sequence of them; groups only mark positions in it.
#[derive(Clone, Debug)]
pub(super) enum Node {
    Text(Vec<u8>),
    /// Text that is known only at the time of the search: an index into [`Search::holes`].
    Hole(usize),
    /// A repetition of single bytes, such as `[0-9]+`.
    Run(ByteSet, Count),
    Assert(Assertion),
    Open(usize),
    Close(usize),
    BackReference(usize),
    Choice(Vec<Vec<Node>>),
    Repeat(Vec<Node>, Count),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Count {
    pub min: usize,
    pub max: Option<usize>,
}

impl Count {
    pub const ONCE: Self = Self::between(1, 1);
    pub const ANY: Self = Self { min: 0, max: None };

    const fn between(min: usize, max: usize) -> Self {
        let max = Some(max);
        Self { min, max }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Assertion {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
}

impl Assertion {
    fn holds(self, text: &[u8], at: usize) -> bool {
        let before = text[..at].last();
        let after = text.get(at);
        let in_word = |byte: Option<&u8>| {
            byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        match self {
            Self::LineStart => before.is_none_or(|&byte| byte == b'\n'),
            Self::LineEnd => after.is_none_or(|&byte| byte == b'\n'),
            Self::WordStart => !in_word(before) && in_word(after),
            Self::WordEnd => in_word(before) && !in_word(after),
        }
    }
}

/// One bit for each byte.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub fn of(byte: u8) -> Self {
        let mut set = Self::default();
        set.insert(byte);
        set
    }

    fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(a, b)| a & b != 0)
    }

    /// All other bytes, but never a newline.
    fn complement(mut self) -> Self {
        self.insert(b'\n');
        Self(self.0.map(|word| !word))
    }

    fn in_case(mut self, case: Case) -> Self {
        if case == Case::Ignored {
            // Both alphabets lie in the second word: `A` to `Z` at bits 1 to 26, and `a` to `z` 32 bits higher.
            const CAPITALS: u64 = ((1 << 26) - 1) << 1;
            let letters = (self.0[1] | self.0[1] >> 32) & CAPITALS;
            self.0[1] |= letters | letters << 32;
        }
        self
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Case {
    #[default]
    Exact,
    Ignored,
}

impl Case {
    fn is_prefix(self, prefix: &[u8], text: &[u8]) -> bool {
        match self {
            Self::Exact => text.starts_with(prefix),
            Self::Ignored => text
                .get(..prefix.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
        }
    }
}

/// The span of each group. Group 0 is the whole match.
pub(super) type Groups = Vec<Range<usize>>;

/// The search ran out of steps.
#[derive(Debug)]
pub(super) struct TooCostly;

/// The steps that a search may still take.
struct Fuel(usize);

impl Fuel {
    fn for_text(text: &[u8]) -> Self {
        Self(50_000_000 + 200 * text.len())
    }

    fn burn(&mut self, steps: usize) -> Result<(), TooCostly> {
        self.0 = self.0.checked_sub(steps).ok_or(TooCostly)?;
        Ok(())
    }
}

pub(super) struct Search<'a> {
    pub nodes: &'a [Node],
    pub holes: &'a [Vec<u8>],
    /// The highest group number.
    pub groups: usize,
    pub case: Case,
}

impl Search<'_> {
    /// Finds the first match. `^` and `$` also hold at the two ends of `text`.
    pub fn find(&self, text: &[u8]) -> Result<Option<Groups>, TooCostly> {
        let mut groups = vec![0..0; self.groups + 1];
        let from = match direct::find(self, text, &mut groups) {
            direct::Answer::Found => return Ok(Some(groups)),
            direct::Answer::Absent => return Ok(None),
            direct::Answer::NotBefore(from) => from,
        };
        // Looking for each piece of plain text is far cheaper than running an automaton in vain.
        let is_missing = |needed: &[u8]| memmem::find(&text[from..], needed).is_none();
        let mut pieces = self.nodes.iter().filter_map(|node| self.text_of(node));
        if self.case == Case::Exact && pieces.any(is_missing) {
            return Ok(None);
        }
        let fuel = &mut Fuel::for_text(text);
        if has_back_reference(self.nodes) {
            backtrack::find(self, text, from, fuel)
        } else {
            simulate::find(self, text, from, fuel)
        }
    }

    fn text_of<'a>(&'a self, node: &'a Node) -> Option<&'a [u8]> {
        match node {
            Node::Text(text) => Some(text),
            Node::Hole(index) => Some(&self.holes[*index]),
            _ => None,
        }
    }
}

fn has_back_reference(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| match node {
        Node::BackReference(_) => true,
        Node::Choice(branches) => branches.iter().any(|branch| has_back_reference(branch)),
        Node::Repeat(body, _) => has_back_reference(body),
        _ => false,
    })
}
