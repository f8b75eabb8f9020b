//! Matching without an automaton.
//!
//! A run such as the digits of `%[0-9]+:` leaves no choice when what follows cannot begin with one of its bytes: it
//! must take them all. A pattern of such runs and plain text has at most one match at each start, which is the longest.

use memchr::memmem;

use super::{Assertion, ByteSet, Case, Groups, Node, Search};

/// How many bytes a failed attempt may read: this many in all, and so many more for each byte passed.
const FREE_WASTE: usize = 4096;
const WASTE_PER_BYTE: usize = 16;
/// Most matches are close by, where a slice this short spares the set-up of a vectorized search.
const NEARBY: usize = 63;

pub(super) enum Answer {
    Found,
    Absent,
    /// No match starts before this offset, and the rest needs an automaton.
    NotBefore(usize),
}

enum Attempt {
    Matched,
    /// Holds the number of bytes read.
    Failed(usize),
    HasChoice,
}

pub(super) fn find(search: &Search, text: &[u8], groups: &mut Groups) -> Answer {
    let lead = leading_text(search);
    let mut start = 0;
    let mut wasted = 0;
    while start <= text.len() {
        let Some(skipped) = find_lead(&text[start..], lead) else {
            break;
        };
        start += skipped;
        match attempt(search, text, start, groups) {
            Attempt::Matched => return Answer::Found,
            Attempt::Failed(read) => wasted += read,
            Attempt::HasChoice => return Answer::NotBefore(start),
        }
        // Failing late at each start would take quadratic time.
        if wasted > FREE_WASTE + WASTE_PER_BYTE * start {
            return Answer::NotBefore(start);
        }
        start += 1;
    }
    Answer::Absent
}

/// The bytes that every match starts with; none where that is not known.
fn leading_text<'a>(search: &'a Search) -> &'a [u8] {
    let mut nodes = search.nodes.iter();
    match nodes.find(|node| !matches!(node, Node::Open(_))) {
        Some(first) if search.case == Case::Exact => search.text_of(first).unwrap_or_default(),
        _ => &[],
    }
}

fn find_lead(text: &[u8], lead: &[u8]) -> Option<usize> {
    match lead {
        [] => Some(0),
        [byte] => memchr::memchr(*byte, text),
        _ => {
            memmem::find(&text[..text.len().min(NEARBY)], lead).or_else(|| memmem::find(text, lead))
        }
    }
}

fn attempt(search: &Search, text: &[u8], start: usize, groups: &mut Groups) -> Attempt {
    let mut at = start;
    for (index, node) in search.nodes.iter().enumerate() {
        match node {
            Node::Text(_) | Node::Hole(_) => {
                let expected = search.text_of(node).unwrap_or_default();
                if !search.case.is_prefix(expected, &text[at..]) {
                    return Attempt::Failed(at - start);
                }
                at += expected.len();
            }
            Node::Run(set, count) => {
                let most = count.max.unwrap_or(usize::MAX);
                let length = text[at..]
                    .iter()
                    .take(most)
                    .take_while(|&&byte| set.contains(byte))
                    .count();
                at += length;
                if length < count.min {
                    return Attempt::Failed(at - start);
                }
                if length > count.min && may_give_back(search, set, &search.nodes[index + 1..]) {
                    return Attempt::HasChoice;
                }
            }
            Node::Assert(assertion) if assertion.holds(text, at) => {}
            Node::Assert(_) => return Attempt::Failed(at - start),
            Node::Open(group) => groups[*group].start = at,
            Node::Close(group) => groups[*group].end = at,
            Node::BackReference(_) | Node::Choice(_) | Node::Repeat(..) => {
                return Attempt::HasChoice;
            }
        }
    }
    groups[0] = start..at;
    Attempt::Matched
}

/// Whether a run of `set` that stops early could help `following` to match, or to match more.
fn may_give_back(search: &Search, set: &ByteSet, following: &[Node]) -> bool {
    for node in following {
        match node {
            Node::Text(_) | Node::Hole(_) => {
                if let Some([first, ..]) = search.text_of(node) {
                    return set.contains(*first);
                }
            }
            Node::Run(next, count) if count.min > 0 || set.meets(next) => return set.meets(next),
            Node::Run(..) | Node::Open(_) | Node::Close(_) => {}
            Node::Assert(Assertion::LineEnd) => return set.contains(b'\n'),
            _ => return true,
        }
    }
    false
}
