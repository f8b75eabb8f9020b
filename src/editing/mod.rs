//! What an editor asks about a rule file: its errors, where a name is defined, and what a word means.

mod manual;
mod project;

use std::ops::Range;

use crate::rules::{RuleFile, Side};
pub use project::{Project, Unsaved};

/// The keywords of the items that define names.
const DEFINING: [&str; 8] = [
    "def",
    "set",
    "feature",
    "instruction",
    "form",
    "choice",
    "bank",
    "group",
];

/// Some bytes of a file's [text](RuleFile::text).
pub struct Place<'a> {
    /// It may be one that is built into gmir.
    pub file: &'a RuleFile,
    /// The bytes.
    pub span: Range<usize>,
}

impl Project {
    /// Where the name at `offset` in the project's own file is defined.
    pub fn definition(&self, offset: usize) -> Option<Place<'_>> {
        let (before, word) = word_at(self.file().text(), offset)?;
        // Groups have names of their own.
        let keywords = if before == "use" {
            &["group"][..]
        } else {
            &DEFINING
        };
        let own_side = self.file().side();
        let mut files: Vec<&RuleFile> = self.files().iter().collect();
        files.retain(|file| file.side() != Side::Added || own_side == Side::Added);
        files.sort_by_key(|file| {
            let is_other = file.path() != self.file().path();
            (
                is_other,
                file.side() != own_side,
                std::cmp::Reverse(file.side()),
            )
        });
        keywords.iter().find_map(|keyword| {
            files.iter().find_map(|&file| {
                let span = file.definition_of(keyword, word)?;
                Some(Place { file, span })
            })
        })
    }

    /// What the word at `offset` means, in Markdown.
    pub fn meaning(&self, offset: usize) -> Option<String> {
        let (before, word) = word_at(self.file().text(), offset)?;
        if before == "lower" {
            return manual::lowering(word);
        }
        match self.definition(offset) {
            Some(place) => Some(format!(
                "```rules\n{}\n```",
                place.file.item_around(place.span.start)
            )),
            None => manual::entries(word),
        }
    }
}

/// The word that `offset` is in or at the end of, after the one before it. Nothing in a comment.
fn word_at(text: &str, offset: usize) -> Option<(&str, &str)> {
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let (head, tail) = text.split_at_checked(offset)?;
    let line = head.rsplit('\n').next()?;
    if !crate::rules::split_comment(line).1.is_empty() {
        return None;
    }
    let start = head.trim_end_matches(is_in_word).len();
    let end = text.len() - tail.trim_start_matches(is_in_word).len();
    let before = line.trim_end_matches(is_in_word).trim_end();
    let before = &before[before.trim_end_matches(is_in_word).len()..];
    (start < end).then(|| (before, &text[start..end]))
}
