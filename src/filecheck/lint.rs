//! Warnings for text that was meant as a directive, and checks nothing.

use super::diagnostic::Diagnostic;
use super::directive::{Meaning, Mention, SUFFIXES, is_word_byte};
use super::source::{Source, trim_blanks_start};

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
    let mut commented = hashbrown::HashSet::new();
    for mention in mentions {
        if let Meaning::Comment { rest } = &mention.meaning {
            commented.extend(text[rest.clone()].split(|byte| !is_word_byte(byte)));
        }
    }
    let warn = |mention: &Mention| {
        let prefix = prefixes[mention.prefix];
        let word = &text[mention.word.clone()];
        let message = match &text[mention.word.end..] {
            [b':', ..] if commented.contains(word) => return None,
            [b':', ..] => misspelt_suffix(prefix, &String::from_utf8_lossy(word))?,
            _ => missing_colon(prefix, text, mention.word.clone())?,
        };
        let label = "this line checks nothing";
        Some(Diagnostic::warning(message).at(source, mention.word.clone(), label))
    };
    let is_prose = |mention: &&Mention| matches!(mention.meaning, Meaning::Prose);
    let prose = mentions.iter().filter(is_prose);
    prose.filter_map(warn).take(MAX_WARNINGS).collect()
}

/// `CHECK-NXET:`
fn misspelt_suffix(prefix: &str, word: &str) -> Option<String> {
    let nearest = nearest_suffix(word[prefix.len()..].strip_prefix('-')?)?;
    Some(format!(
        "`{word}:` is not a directive; did you mean `{prefix}-{nearest}:`?"
    ))
}

/// `; CHECK-NEXT add`
fn missing_colon(prefix: &str, text: &[u8], span: std::ops::Range<usize>) -> Option<String> {
    let before = &text[..span.start];
    let after = &text[span.end..];
    let word = String::from_utf8_lossy(&text[span]);
    let is_directive = match word[prefix.len()..].strip_prefix('-') {
        Some(suffix) => SUFFIXES.iter().any(|(name, _)| *name == suffix),
        None => word == prefix && (prefix == "CHECK" || looks_like_a_pattern(after)),
    };
    let is_apart = matches!(after, [] | [b' ' | b'\t' | b'\n' | b';', ..]);
    let is_meant = is_directive && is_apart && opens_line(before);
    is_meant.then(|| format!("`{word}` lacks its colon"))
}

fn nearest_suffix(suffix: &str) -> Option<&'static str> {
    let upper = suffix.to_ascii_uppercase();
    let word = upper
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
        .trim_start_matches('-');
    let is_near =
        |name: &&str| word.len() <= name.len() + 1 && strsim::osa_distance(word, name) <= 1;
    let nearest = SUFFIXES.iter().map(|(name, _)| *name).find(is_near);
    nearest.or(is_near(&"COUNT").then_some("COUNT-n"))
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
