//! A position in a file's tokens, with the small steps that every parser of rule files takes.

use super::error::RuleError;
use super::error::RuleErrorKind::{self, Limit, Syntax};
use super::lexer::{Kind, Token};
use super::source::{RuleFile, Span};
use crate::mir::Ty;

const FORMAT: &str = "1";

pub(crate) type Parsed<T> = Result<T, RuleError>;

/// Copy it to remember a position.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    file: &'a RuleFile,
    file_index: u32,
    text: &'a str,
    /// Ends with [`Kind::End`], which `at` never passes.
    tokens: &'a [Token],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// Starts after the file's `format` line, which it checks. Spans carry `file_index`.
    pub fn open(file: &'a RuleFile, file_index: usize, tokens: &'a [Token]) -> Parsed<Cursor<'a>> {
        let mut cursor = Cursor {
            file,
            file_index: file_index as u32,
            text: file.text(),
            tokens,
            at: 0,
        };
        if !cursor.eat("format") {
            return Err(cursor.expected(&format!("`format {FORMAT}` at the start of the file")));
        }
        if cursor.kind() != Kind::Number {
            return Err(cursor.expected("the format's number"));
        }
        if !cursor.eat(FORMAT) {
            let message = format!(
                "this file has format {}, and this gmir reads format {FORMAT}",
                cursor.peek()
            );
            return cursor.fail(Syntax, cursor.span(), message);
        }
        cursor.end_line()?;
        Ok(cursor)
    }

    pub fn kind(&self) -> Kind {
        self.tokens[self.at].kind
    }

    /// The next token's text.
    pub fn peek(&self) -> &'a str {
        self.slice(self.span())
    }

    pub fn slice(&self, span: Span) -> &'a str {
        &self.text[span.start as usize..span.end as usize]
    }

    /// The next token's span.
    pub fn span(&self) -> Span {
        let token = self.tokens[self.at];
        Span {
            file: self.file_index,
            start: token.start,
            end: token.end,
        }
    }

    /// From the start of `first` to the end of the last token taken.
    pub fn since(&self, first: Span) -> Span {
        Span {
            end: self.tokens[self.at.saturating_sub(1)].end.max(first.start),
            ..first
        }
    }

    /// Takes the next token and returns its text.
    pub fn take(&mut self) -> &'a str {
        let text = self.peek();
        self.at += usize::from(self.kind() != Kind::End);
        text
    }

    #[inline]
    pub fn sees(&self, text: &str) -> bool {
        let token = self.tokens[self.at];
        self.text.as_bytes()[token.start as usize..token.end as usize] == *text.as_bytes()
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        self.at += usize::from(seen);
        seen
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if self.kind() != Kind::Newline {
            return Err(self.expected("the end of the line"));
        }
        self.take();
        Ok(())
    }

    /// Takes a `{` that stands here or starts the next line, and the end of its line.
    pub fn open_block(&mut self, expected: &str) -> Parsed<()> {
        let mut next_line = *self;
        if next_line.eat("\n") && next_line.sees("{") {
            *self = next_line;
        }
        if !self.eat("{") {
            return Err(self.expected(expected));
        }
        self.eat("\n");
        Ok(())
    }

    /// Takes a `{name}` if one comes next.
    pub fn eat_placeholder(&mut self) -> Option<(&'a str, Span)> {
        let mut ahead = *self;
        if !ahead.eat("{") || ahead.kind() != Kind::Word {
            return None;
        }
        let span = ahead.span();
        let name = ahead.take();
        ahead.eat("}").then(|| {
            *self = ahead;
            (name, span)
        })
    }

    /// The last line of a block may end with its `}`.
    pub fn end_line_in_block(&mut self) -> Parsed<()> {
        if self.sees("}") {
            Ok(())
        } else {
            self.end_line()
        }
    }

    /// The value of the word that comes next. `what` is its kind, as in "float format".
    pub fn one_of<T: Copy>(&mut self, what: &str, words: &[(&str, T)]) -> Parsed<T> {
        let (word, span) = self.word(&format!("a {what}"))?;
        let found = words.iter().find(|row| row.0 == word).map(|row| row.1);
        found.ok_or_else(|| self.unknown(what, span, words.iter().map(|row| row.0)))
    }

    /// One or more [dashed names](Self::dashed_name), with commas between them.
    pub fn names(&mut self, what: &str) -> Parsed<Vec<String>> {
        self.list(|cursor| Ok(cursor.dashed_name(what)?.0.to_owned()))
    }

    /// A size or an alignment in bytes.
    pub fn power_of_two(&mut self) -> Parsed<u32> {
        let start = *self;
        match u16::try_from(self.number()?) {
            Ok(bytes) if bytes.is_power_of_two() => Ok(bytes.into()),
            _ => Err(start.expected("a power of two below 65536")),
        }
    }

    /// `what` describes the word for the error, as in "a set's name".
    pub fn word(&mut self, what: &str) -> Parsed<(&'a str, Span)> {
        let span = self.span();
        if self.kind() == Kind::Word {
            Ok((self.take(), span))
        } else {
            Err(self.expected(what))
        }
    }

    /// A name that may start with a digit and hold `-`, such as `x86-64-v2`.
    pub fn dashed_name(&mut self, what: &str) -> Parsed<(&'a str, Span)> {
        let first = self.span();
        let in_name = |cursor: &Cursor| {
            matches!(cursor.kind(), Kind::Word | Kind::Number) || cursor.sees("-")
        };
        if !in_name(self) {
            return Err(self.expected(what));
        }
        while in_name(self) && self.span().start == self.since(first).end {
            self.take();
        }
        let span = self.since(first);
        Ok((self.slice(span), span))
    }

    /// The text between the quotes.
    pub fn string(&mut self, what: &str) -> Parsed<&'a str> {
        if self.kind() == Kind::String {
            Ok(self.take().trim_matches('"'))
        } else {
            Err(self.expected(what))
        }
    }

    /// Decimal, or hexadecimal after `0x`.
    pub fn number(&mut self) -> Parsed<i64> {
        if self.kind() != Kind::Number {
            return Err(self.expected("a number"));
        }
        let span = self.span();
        let text = self.take();
        let value = text
            .strip_prefix("0x")
            .map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16));
        let message = || format!("`{text}` is not a whole number below 2^63");
        value.or_else(|_| self.fail(Syntax, span, message()))
    }

    /// Takes `s32`, `p3` or `<2 x s16>` if one comes next.
    pub fn ty(&mut self, pointer_bits: impl Fn(u32) -> u32) -> Parsed<Option<Ty>> {
        let text = self.peek();
        let (count, lane) = match self.kind() {
            Kind::Word if is_type_name(text) => ("1", text),
            Kind::VectorType => text[1..text.len() - 1].split_once('x').unwrap_or_default(),
            _ => return Ok(None),
        };
        let lane = lane.trim();
        let span = self.span();
        if !is_type_name(lane) {
            return self.fail(
                Syntax,
                span,
                format!("`{lane}` is not a lane type such as `s32` or `p1`"),
            );
        }
        let number = |digits: &str| digits.trim().parse().unwrap_or(u32::MAX);
        let lanes = number(count);
        let size = number(&lane[1..]);
        let is_pointer = lane.starts_with('p');
        if is_pointer && size > MAX_SPACE {
            return self.fail(
                Limit,
                span,
                format!("the last address space is {MAX_SPACE}"),
            );
        }
        let lane_bits = if is_pointer { pointer_bits(size) } else { size };
        if !(1..=Ty::MAX_BITS).contains(&lanes.saturating_mul(lane_bits)) {
            return self.fail(
                Limit,
                span,
                format!("a type has 1 to {} bits", Ty::MAX_BITS),
            );
        }
        self.take();
        let lane = match is_pointer {
            true => Ty::pointer(size, lane_bits),
            false => Ty::scalar(size),
        };
        Ok(Some(Ty::vector(lanes, lane)))
    }

    /// Calls `item` for each of one or more things with commas between them.
    pub fn each(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        loop {
            item(self)?;
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    /// What `item` reads of each of one or more things with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.each(|cursor| item(cursor).map(|it| items.push(it)))?;
        Ok(items)
    }

    /// What `item` reads after `keyword`, if that comes next.
    pub fn after<T>(
        &mut self,
        keyword: &str,
        item: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| item(self)).transpose()
    }

    /// A [dashed name](Self::dashed_name), with its `*` if it is a prefix.
    pub fn name_or_prefix(&mut self) -> Parsed<String> {
        let (name, _) = self.dashed_name("a name")?;
        let star = if self.eat("*") { "*" } else { "" };
        Ok([name, star].concat())
    }

    #[cold]
    pub fn fail<T>(&self, kind: RuleErrorKind, span: Span, why: impl Into<String>) -> Parsed<T> {
        Err(self.error(kind, span, why))
    }

    #[cold]
    pub fn error(&self, kind: RuleErrorKind, span: Span, message: impl Into<String>) -> RuleError {
        RuleError::new(kind, message).at(self.file, span)
    }

    /// "expected `what`, found" the next token.
    #[cold]
    pub fn expected(&self, what: &str) -> RuleError {
        let found = match self.kind() {
            Kind::Newline => "the end of the line".into(),
            Kind::End => "the end of the file".into(),
            _ => format!("`{}`", self.peek()),
        };
        let message = format!("expected {what}, found {found}");
        self.error(Syntax, self.span(), message)
    }

    /// "unknown `what`", with the nearest of `known`.
    #[cold]
    pub fn unknown<'k>(
        &self,
        what: &str,
        span: Span,
        known: impl IntoIterator<Item = &'k str>,
    ) -> RuleError {
        RuleError::unknown(what, self.slice(span), known).at(self.file, span)
    }
}

pub(super) const MAX_SPACE: u32 = 0xff_ffff;

pub(super) fn is_type_name(word: &str) -> bool {
    matches!(word.as_bytes(), [b's' | b'p', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}
