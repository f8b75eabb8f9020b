//! Finds the directives in a check file: a prefix at the start of a word, a suffix and a colon.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::{memchr2, memmem};

use super::source::split_while;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// With the number of matches that `-COUNT-n` asks for.
    Plain(u32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

pub(crate) const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
];

/// A prefix that starts a word.
pub(super) struct Mention {
    /// An index into the check prefixes, followed by the comment prefixes.
    pub prefix: usize,
    /// The word that it starts.
    pub word: Range<usize>,
    pub meaning: Meaning,
}

pub(super) enum Meaning {
    /// `rest` runs from the colon to the end of the line.
    Directive {
        kind: Kind,
        is_literal: bool,
        rest: Range<usize>,
    },
    Comment {
        rest: Range<usize>,
    },
    Invalid(&'static str),
    /// A check prefix in plain text, which may be a typing error.
    Prose,
}

pub(super) fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

pub(super) fn scan(
    text: &[u8],
    check_prefixes: &[&str],
    comment_prefixes: &[&str],
) -> Vec<Mention> {
    let prefixes = [check_prefixes, comment_prefixes].concat();
    let mut starts = Vec::new();
    for (prefix, name) in prefixes.iter().enumerate() {
        let starts_word = |&at: &usize| !text[..at].last().is_some_and(is_word_byte);
        let found = memmem::find_iter(text, name).filter(starts_word);
        starts.extend(found.map(|at| (at, prefix)));
    }
    // Of two prefixes at one place, the longer counts.
    starts.sort_by_key(|&(at, prefix)| (at, Reverse(prefixes[prefix].len())));

    let mut mentions = Vec::new();
    let mut scanned = 0;
    for (at, prefix) in starts {
        if at < scanned {
            continue;
        }
        let word = at..at + split_while(&text[at..], is_word_byte).0.len();
        let after = &text[at + prefixes[prefix].len()..];
        let rest_of_line = |rest: &[u8]| {
            let start = text.len() - rest.len();
            start..start + memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
        };
        scanned = word.end;
        let meaning = if prefix >= check_prefixes.len() {
            let Some(rest) = after.strip_prefix(b":") else {
                continue;
            };
            Meaning::Comment {
                rest: rest_of_line(rest),
            }
        } else {
            match parse_suffix(after) {
                Ok(Some(suffix)) => Meaning::Directive {
                    kind: suffix.kind,
                    is_literal: suffix.is_literal,
                    rest: rest_of_line(suffix.rest),
                },
                Ok(None) => Meaning::Prose,
                Err(why) => Meaning::Invalid(why),
            }
        };
        if let Meaning::Directive { rest, .. } | Meaning::Comment { rest } = &meaning {
            scanned = rest.end;
        }
        mentions.push(Mention {
            prefix,
            word,
            meaning,
        });
    }
    mentions
}

/// What follows the prefix of a directive.
struct Suffix<'a> {
    kind: Kind,
    /// It has `{LITERAL}`.
    is_literal: bool,
    /// The text after the colon.
    rest: &'a [u8],
}

/// `None` for text that is no directive, and an error for text that can only be a faulty one.
fn parse_suffix(text: &[u8]) -> Result<Option<Suffix<'_>>, &'static str> {
    match text {
        [b'-', rest @ ..] => parse_named_suffix(rest),
        [b'_', rest @ ..] if !matches!(parse_named_suffix(rest), Ok(None)) => {
            Err("misspelled directive: a `-`, not a `_`, comes before the suffix")
        }
        _ => Ok(parse_modifiers(Kind::Plain(1), text)),
    }
}

fn parse_named_suffix(text: &[u8]) -> Result<Option<Suffix<'_>>, &'static str> {
    if let Some(text) = text.strip_prefix(b"COUNT-") {
        let (digits, rest) = split_while(text, u8::is_ascii_digit);
        return match (String::from_utf8_lossy(digits).parse::<i32>(), rest) {
            (Ok(count @ 1..), [b':' | b'{', ..]) => {
                Ok(parse_modifiers(Kind::Plain(count.unsigned_abs()), rest))
            }
            _ => Err("`-COUNT-` needs a number from 1 to 2147483647 and a colon"),
        };
    }
    let Some((kind, rest)) = take_suffix(text) else {
        return Ok(None);
    };
    if let Some((second, [b':', ..])) = rest.strip_prefix(b"-").and_then(take_suffix)
        && (kind == Kind::Not) != (second == Kind::Not)
        && ![kind, second].contains(&Kind::Label)
    {
        return Err("`-NOT` cannot be combined with another suffix");
    }
    Ok(parse_modifiers(kind, rest))
}

fn take_suffix(text: &[u8]) -> Option<(Kind, &[u8])> {
    SUFFIXES
        .iter()
        .find_map(|(name, kind)| Some((*kind, text.strip_prefix(name.as_bytes())?)))
}

fn parse_modifiers(kind: Kind, text: &[u8]) -> Option<Suffix<'_>> {
    let suffix = |is_literal, rest| Suffix {
        kind,
        is_literal,
        rest,
    };
    if let Some(rest) = text.strip_prefix(b":") {
        return Some(suffix(false, rest));
    }
    let mut rest = text.strip_prefix(b"{")?;
    loop {
        rest = rest
            .trim_ascii_start()
            .strip_prefix(b"LITERAL")?
            .trim_ascii_start();
        match rest.strip_prefix(b",") {
            Some(more) => rest = more,
            None => return Some(suffix(true, rest.strip_prefix(b"}:")?)),
        }
    }
}

pub(crate) fn starts_with_directive(text: &str, prefix: &str) -> bool {
    text.strip_prefix(prefix)
        .is_some_and(|rest| matches!(parse_suffix(rest.as_bytes()), Ok(Some(_))))
}
