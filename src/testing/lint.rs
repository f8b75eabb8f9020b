//! What a test's author should hear of its check lines.

use hashbrown::HashSet;

use super::script::{is_directive, with_line_feeds};
use super::{Failure, Script};
use crate::filecheck::SUFFIXES;

/// Words in capitals that open a comment, and are not meant as prefixes.
const REMARKS: [&str; 16] = [
    "NOTE",
    "NB",
    "TODO",
    "FIXME",
    "XXX",
    "BUG",
    "HACK",
    "COM",
    "XUN",
    "NORUN",
    "UTC_ARGS",
    "ALLOW_RETRIES",
    "SPDX",
    // Those that `gmir validate --strict` reads.
    "REFUSED",
    "UNKNOWN",
    "UNPROVED",
];

/// Pieces of LLVM's own diagnostics.
const LLVM_WORDING: [&str; 8] = [
    "LLVM ERROR",
    "remark:",
    "<unknown>:0:0",
    "unable to legalize",
    "cannot select",
    "Instruction selection used fallback path",
    "Bad machine code",
    "instruction is not legal",
];

/// A comment line that has the form of a check.
struct CheckLine<'a> {
    line: usize,
    prefix: &'a str,
    pattern: &'a str,
}

/// One warning for each prefix that check lines have and no RUN line uses, with the line of the first.
pub(super) fn unused_prefixes(script: &Script, text: &str) -> Vec<(usize, String)> {
    let text = with_line_feeds(text);
    let mut known: HashSet<&str> = script.command_text.split(|c| !is_word_char(c)).collect();
    let names_prefix = |word: &String| word.contains("check-prefix");
    let mut checkers = script.commands().filter(|command| command.is_filecheck());
    // A branch that `%if` left out may have a FileCheck with the default prefix.
    if checkers.any(|command| !command.words.iter().any(names_prefix)) || known.contains("if") {
        known.insert("CHECK");
    }
    let mut warnings = Vec::new();
    for CheckLine { line, prefix, .. } in check_lines(&text) {
        if known.insert(prefix) {
            let message =
                format!("no RUN line uses the prefix `{prefix}`, so its lines check nothing");
            warnings.push((line, message));
        }
    }
    warnings
}

/// The line of a check, under the prefixes of `failure`, that quotes one of LLVM's own diagnostics.
pub(super) fn check_of_llvm_wording(failure: &Failure, text: &str) -> Option<usize> {
    let prefixes: Vec<&str> = failure
        .prefixes
        .iter()
        .flat_map(|it| it.split(','))
        .collect();
    let quotes_llvm = |check: &CheckLine| {
        prefixes.contains(&check.prefix) && LLVM_WORDING.iter().any(|it| check.pattern.contains(it))
    };
    let text = with_line_feeds(text);
    check_lines(&text).find(quotes_llvm).map(|check| check.line)
}

fn check_lines(text: &str) -> impl Iterator<Item = CheckLine<'_>> {
    (1..).zip(text.lines()).filter_map(|(line, content)| {
        let comment = content.trim_start_matches([' ', '\t', ';', '#', '/']);
        let (word, pattern) = comment.split_once(':')?;
        let word = word.strip_suffix("{LITERAL}").unwrap_or(word);
        if !word.starts_with(char::is_alphabetic) || !word.chars().all(is_word_char) {
            return None;
        }
        let counted = word.split_once("-COUNT-").map(|(prefix, _)| prefix);
        let suffixed = SUFFIXES
            .iter()
            .find_map(|(suffix, _)| word.strip_suffix(suffix)?.strip_suffix('-'));
        let prefix = match counted.or(suffixed) {
            Some(prefix) => prefix,
            // With no suffix to go by, only a comment's word in capitals is taken for a prefix.
            None if content.trim_start() == comment && word != "CHECK" => return None,
            None if word.contains(char::is_lowercase) || word.len() < 2 => return None,
            None => word,
        };
        // `FIXME-CHECK:` and `xUN:` are how people put a line out of use.
        let is_remark = prefix.split('-').any(|part| REMARKS.contains(&part));
        (!is_remark && !is_directive(content)).then_some(CheckLine {
            line,
            prefix,
            pattern,
        })
    })
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}
