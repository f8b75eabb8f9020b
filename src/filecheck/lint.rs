//! Warnings for text that was meant as a directive, and checks nothing.

use super::diagnostic::Diagnostic;
use super::directive::{Meaning, Mention, SUFFIXES, is_word_byte};
use super::source::{Source, is_blank, trim_blanks_start};

const MAX_WARNINGS: usize = 20;
/// How much of a line is read on either side of a prefix.
const NEARBY: usize = 200;

pub(super) fn warnings(
    source: &Source,
    mentions: &[Mention],
    prefixes: &[&str],
) -> Vec<Diagnostic> {
    let text = &source.text;
    // A word on a RUN line is another run's prefix, however much it looks like a misspelt directive.
    let commented: hashbrown::HashSet<&[u8]> = mentions
        .iter()
        .filter_map(|mention| {
            if let Meaning::Comment { rest } = &mention.meaning {
                Some(rest.clone())
            } else {
                None
            }
        })
        .flat_map(|rest| text[rest].split(|byte| !is_word_byte(byte)))
        .collect();
    let warn = |mention: &Mention| {
        let prefix = prefixes[mention.prefix];
        let word = String::from_utf8_lossy(&text[mention.word.clone()]);
        let before = &text[..mention.word.start];
        let after = &text[mention.word.end..];
        let suffix = word[prefix.len()..].strip_prefix('-');
        let message = if after.starts_with(b":") {
            let nearest =
                nearest_suffix(suffix?).filter(|_| !commented.contains(word.as_bytes()))?;
            format!("`{word}:` is not a directive; did you mean `{prefix}-{nearest}:`?")
        } else {
            let is_directive = match suffix {
                Some(suffix) => SUFFIXES.iter().any(|(name, _)| *name == suffix),
                None => word == prefix && (prefix == "CHECK" || looks_like_a_pattern(after)),
            };
            let is_apart = after
                .first()
                .is_none_or(|byte| is_blank(byte) || b"\n;".contains(byte));
            (is_directive && is_apart && opens_line(before))
                .then(|| format!("`{word}` lacks its colon"))?
        };
        Some(Diagnostic::warning(message).at(
            source,
            mention.word.clone(),
            "this line checks nothing",
        ))
    };
    let prose = mentions
        .iter()
        .filter(|mention| matches!(mention.meaning, Meaning::Prose));
    prose.filter_map(warn).take(MAX_WARNINGS).collect()
}

fn nearest_suffix(suffix: &str) -> Option<String> {
    let upper = suffix.to_ascii_uppercase();
    let word = upper
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
        .trim_start_matches('-');
    let is_near =
        |name: &&str| word.len() <= name.len() + 1 && strsim::osa_distance(word, name) <= 1;
    let nearest = SUFFIXES
        .iter()
        .map(|(name, _)| *name)
        .chain(["COUNT"])
        .find(is_near)?;
    Some(if nearest == "COUNT" {
        "COUNT-n".into()
    } else {
        nearest.into()
    })
}

/// Tells `; VI %0 = COPY $vgpr0` from `; VI has 16-bit adds`.
fn looks_like_a_pattern(after: &[u8]) -> bool {
    let mut line = trim_blanks_start(after)
        .iter()
        .take(NEARBY)
        .take_while(|&&byte| byte != b'\n')
        .peekable();
    line.peek() == Some(&&b':') || line.any(|byte| b"[{=$%_".contains(byte))
}

/// Whether only a comment's mark comes before on the line.
fn opens_line(before: &[u8]) -> bool {
    before
        .iter()
        .rev()
        .take(NEARBY)
        .take_while(|&&byte| byte != b'\n')
        .all(|byte| b" \t;#/*!@".contains(byte))
}
