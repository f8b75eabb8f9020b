//! A check file or an input, in the form that is matched.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};

use super::Options;

#[derive(Default)]
pub(super) struct Source {
    pub name: String,
    pub text: Vec<u8>,
}

impl Source {
    /// Turns CRLF into LF and, unless whitespace is strict, each run of blanks into one space.
    pub fn new(name: &str, raw: &[u8], options: &Options) -> Self {
        let mut text = Vec::with_capacity(raw.len());
        let mut copied = 0;
        for at in memchr_iter(b'\r', raw).filter(|at| raw.get(at + 1) == Some(&b'\n')) {
            text.extend_from_slice(&raw[copied..at]);
            copied = at + 1;
        }
        text.extend_from_slice(&raw[copied..]);
        if !options.strict_whitespace {
            squeeze_blanks(&mut text);
        }
        Self {
            name: name.to_string(),
            text,
        }
    }

    /// Counted from 1.
    pub fn line_number(&self, at: usize) -> usize {
        1 + memchr_iter(b'\n', &self.text[..at]).count()
    }

    /// The line that holds `at`, without its newline.
    pub fn line_around(&self, at: usize) -> Range<usize> {
        let start = memrchr(b'\n', &self.text[..at]).map_or(0, |newline| newline + 1);
        let end = memchr(b'\n', &self.text[at..]).map_or(self.text.len(), |length| at + length);
        start..end
    }

    /// The lines of `span`, cut at its ends and without their newlines.
    pub fn lines(&self, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut next = span.start;
        let lines = self.text[span].split_inclusive(|&byte| byte == b'\n');
        lines.map(move |line| {
            let start = next;
            next += line.len();
            start..start + line.strip_suffix(b"\n").unwrap_or(line).len()
        })
    }
}

/// Has no branch on the data: blanks are too frequent to predict.
fn squeeze_blanks(text: &mut Vec<u8>) {
    let mut kept = 0;
    let mut after_blank = false;
    for at in 0..text.len() {
        let byte = if text[at] == b'\t' { b' ' } else { text[at] };
        text[kept] = byte;
        kept += usize::from(!(after_blank & (byte == b' ')));
        after_blank = byte == b' ';
    }
    text.truncate(kept);
}

pub(super) fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The bytes at the start of `text` that pass `test`, and the rest.
pub(super) fn split_while(text: &[u8], test: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
    let length = text.iter().take_while(|byte| test(byte)).count();
    text.split_at(length)
}

pub(super) fn trim_blanks_start(text: &[u8]) -> &[u8] {
    split_while(text, is_blank).1
}

pub(super) fn trim_blanks_end(text: &[u8]) -> &[u8] {
    let blanks = text.iter().rev().take_while(|byte| is_blank(byte)).count();
    &text[..text.len() - blanks]
}
