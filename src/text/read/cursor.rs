//! Moving through the bytes of a line.

use std::ops::Range;

use super::{Diagnostic, MAX_NUMBER, Parser, Result};
use crate::text::source::Span;

/// A byte of a register's name.
const NAME: u8 = 1;
/// A byte of any other word, which may hold dots.
const WORD: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'$' | 0x80.. => NAME | WORD,
            b'.' => WORD,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

impl<'r> Parser<'r, '_> {
    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline(always)]
    pub(super) fn sees(&self, text: &str) -> bool {
        self.bytes.get(self.at..self.at + text.len()) == Some(text.as_bytes())
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Eats `word` if the whole of it is next, and the blanks after it.
    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.sees(word) && !self.is_word_byte(self.at + word.len());
        if found {
            self.at += word.len();
            self.gap();
        }
        found
    }

    #[inline(always)]
    pub(super) fn is_word_byte(&self, at: usize) -> bool {
        CLASSES[self.byte(at) as usize] & WORD != 0
    }

    #[inline(always)]
    fn run(&mut self, class: u8) -> Range<usize> {
        let start = self.at;
        let mut end = self.at;
        while CLASSES[self.byte(end) as usize] & class != 0 {
            end += 1;
        }
        self.at = end;
        start..end
    }

    #[inline(always)]
    pub(super) fn word(&mut self) -> &'r str {
        let source = self.text;
        let span = self.run(WORD);
        source.get(span).unwrap_or("")
    }

    #[inline(always)]
    pub(super) fn name(&mut self) -> &'r str {
        let source = self.text;
        let span = self.run(NAME);
        source.get(span).unwrap_or("")
    }

    #[inline(always)]
    pub(super) fn span_from(&self, start: usize) -> Span {
        Span {
            start: start as u32,
            len: (self.at - start) as u32,
        }
    }

    /// Skips blanks and `/* comments */` where the printer writes none.
    #[inline(always)]
    pub(super) fn blanks(&mut self) {
        if matches!(self.peek(), b' ' | b'\t' | b'/') {
            self.skip_blanks();
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        self.tidy = false;
        loop {
            while matches!(self.peek(), b' ' | b'\t') {
                self.at += 1;
            }
            let Some(end) = self.comment_end() else {
                return;
            };
            self.at = end;
        }
    }

    /// Where the `/* comment */` that starts here ends.
    pub(super) fn comment_end(&self) -> Option<usize> {
        let mut rest = self
            .bytes
            .get(self.at..)?
            .strip_prefix(b"/*")?
            .windows(2)
            .take_while(|pair| pair[0] != b'\n');
        rest.position(|pair| pair == b"*/")
            .map(|at| self.at + at + 4)
    }

    /// Skips blanks where the printer writes one.
    #[inline(always)]
    pub(super) fn gap(&mut self) {
        self.tidy &= self.eat(" ");
        self.blanks();
    }

    /// Eats a sign with any blanks around it. `spaced` is how the printer writes it.
    #[inline(always)]
    pub(super) fn eat_sign(&mut self, spaced: &str) -> bool {
        if !self.eat(spaced) {
            if self.peek() == b'\n' {
                return false;
            }
            self.blanks();
            if !self.eat(spaced.trim_ascii()) {
                return false;
            }
            self.tidy = false;
        }
        self.blanks();
        true
    }

    #[inline(always)]
    pub(super) fn expect_sign(&mut self, spaced: &str) -> Result<()> {
        if self.eat_sign(spaced) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", spaced.trim_ascii())))
        }
    }

    /// Eats a closing bracket, and leaves the blanks after it.
    #[inline(always)]
    pub(super) fn close(&mut self, bracket: &str) -> Result<()> {
        self.blanks();
        if self.eat(bracket) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{bracket}`")))
        }
    }

    /// Decimal digits, if there are any. A number past 64 bits comes out as the largest that fits.
    #[inline(always)]
    pub(super) fn digits(&mut self) -> Option<u64> {
        let start = self.at;
        let mut end = self.at;
        let mut value = 0u64;
        while let digit @ 0..=9 = self.byte(end).wrapping_sub(b'0') {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
            end += 1;
        }
        self.at = end;
        if end - start > 19 || end - start > 1 && self.byte(start) == b'0' {
            self.tidy = false;
            value = self.text[start..end].parse().unwrap_or(u64::MAX);
        }
        (end > start).then_some(value)
    }

    /// A number of at most `limit`, which a message calls `what`.
    #[inline(always)]
    pub(super) fn number(&mut self, what: &str, limit: u64) -> Result<u64> {
        let start = self.at;
        match self.digits() {
            Some(value) if value <= limit => Ok(value),
            Some(_) => Err(self.too_large(start, what, limit)),
            None => Err(self.expected(what)),
        }
    }

    #[cold]
    fn too_large(&self, start: usize, what: &str, limit: u64) -> Box<Diagnostic> {
        let message = format!("{what} is above the limit of {limit}");
        self.error(start..self.at, message)
    }

    #[inline(always)]
    pub(super) fn id(&mut self, what: &str) -> Result<u32> {
        self.number(what, MAX_NUMBER.into())
            .map(|number| number as u32)
    }

    /// Skips text that gmir does not read, up to one of `stops` outside brackets and quotes, and gives it trimmed.
    pub(super) fn opaque(&mut self, stops: &[u8]) -> Result<Span> {
        let start = self.at;
        let mut depth = 0usize;
        loop {
            match self.peek() {
                quote @ (b'"' | b'`') => {
                    let rest = &self.bytes[self.at + 1..];
                    match memchr::memchr2(quote, b'\n', rest).filter(|&end| rest[end] == quote) {
                        Some(end) => self.at += end + 1,
                        None => {
                            return self.reject_rest("this quote is never closed");
                        }
                    }
                }
                b'\n' if depth > 0 => {
                    return self.reject(start, "a bracket here is never closed");
                }
                b'\n' => break,
                b'/' if self.sees("/*") => match self.comment_end() {
                    Some(end) => self.at = end - 1,
                    None => {
                        return self.reject_rest("this comment is never closed");
                    }
                },
                byte if depth == 0
                    && (byte == b';' || stops.contains(&byte) || self.sees("::")) =>
                {
                    break;
                }
                b'{' if depth == 0 && self.at > start && self.byte(self.at - 1) == b' ' => break,
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' if depth == 0 => break,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        self.at = start + self.bytes[start..self.at].trim_ascii_end().len();
        Ok(self.span_from(start))
    }

    #[inline]
    pub(super) fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', self.bytes.get(from..).unwrap_or(&[]))
            .map_or(self.bytes.len(), |end| from + end)
    }

    /// Goes to the next line, past nothing but a comment.
    #[inline(always)]
    pub(super) fn end_line(&mut self, expected: &str) -> Result<()> {
        if self.peek() != b'\n' {
            self.blanks();
            if !matches!(self.peek(), b';' | b'\n') {
                return Err(self.expected(expected));
            }
            self.at = self.line_end(self.at);
        }
        self.at += 1;
        Ok(())
    }

    #[cold]
    pub(super) fn error(&self, span: Range<usize>, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::at(self.text, self.source.first_line, span, message).into()
    }

    /// Marks what has been read since `start`.
    #[cold]
    pub(super) fn reject<T>(&self, start: usize, message: impl Into<String>) -> Result<T> {
        Err(self.error(start..self.at, message))
    }

    /// Marks the rest of the line.
    #[cold]
    pub(super) fn reject_rest<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(self.error(self.at..usize::MAX, message))
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Box<Diagnostic> {
        let mut end = self.at + 1;
        while self.is_word_byte(end) && !matches!(self.peek(), b',' | b'(' | b')' | b'\n') {
            end += 1;
        }
        let found = match self.text.get(self.at..end).filter(|_| self.peek() != b'\n') {
            Some(token) if token.starts_with(char::is_whitespace) && !token.is_ascii() => {
                "a blank that is not ASCII".to_owned()
            }
            Some(token) => format!("`{}`", &token[..token.floor_char_boundary(40)]),
            None => "the end of the line".to_owned(),
        };
        self.error(self.at..end, format!("expected {what}, found {found}"))
    }

    /// The error for the word just read, which is none of `known`.
    #[cold]
    pub(super) fn unknown<'k>(
        &self,
        what: &str,
        word: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) -> Box<Diagnostic> {
        let shown = &word[..word.floor_char_boundary(80)];
        let span = self.at - word.len()..self.at;
        let error = self.error(span, format!("unknown {what} `{shown}`"));
        error.suggesting(word, known).into()
    }
}
