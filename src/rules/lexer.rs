//! Splits a rule file into tokens, and decides where its lines end.
//!
//! A line goes on inside parentheses, after a comma or an operator, and before `&&`, `||`, `=>`, `if` or `for`.

use super::error::{RuleError, RuleErrorKind};
use super::source::{MAX_FILE_BYTES, RuleFile, Span};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    /// A letter or `_`, then letters, digits, `_` and `.`.
    Word,
    /// As a word, but it starts with a digit.
    Number,
    /// In double quotes, on one line, with no escapes.
    String,
    /// `<2 x s16>`
    VectorType,
    Punctuation,
    /// The end of a line that holds something and does not go on. One comes before [`Kind::End`].
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || matches!(byte as u8, b'_' | b'.');
        byte += 1;
    }
    table
};

pub(crate) fn tokenize(file: &RuleFile) -> Result<Vec<Token>, RuleError> {
    let text = file.text();
    let bytes = text.as_bytes();
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!(
            "`{}` is longer than {} MiB",
            file.path(),
            MAX_FILE_BYTES >> 20
        );
        return Err(RuleError::new(RuleErrorKind::Limit, message));
    }
    let fail = |start: usize, end: usize, message: String| {
        Err(RuleError::new(RuleErrorKind::Syntax, message).at(
            file,
            Span {
                file: 0,
                start: start as u32,
                end: end as u32,
            },
        ))
    };
    let mut tokens: Vec<Token> = Vec::with_capacity(bytes.len() / 6);
    let mut open_parens = Vec::new();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        let kind = match byte {
            b' ' | b'\t' => continue,
            b'#' => {
                at = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length);
                continue;
            }
            b'\n' if !open_parens.is_empty() || !line_is_complete(&tokens, bytes) => continue,
            b'\n' => Kind::Newline,
            b'"' => match memchr::memchr2(b'"', b'\n', &bytes[at..]) {
                Some(length) if bytes[at + length] == b'"' => {
                    at += length + 1;
                    Kind::String
                }
                _ => return fail(start, at, "this string is not closed on its line".into()),
            },
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'0'..=b'9' => {
                at += bytes[at..]
                    .iter()
                    .take_while(|&&byte| IN_WORD[byte as usize])
                    .count();
                if byte.is_ascii_digit() {
                    Kind::Number
                } else {
                    Kind::Word
                }
            }
            b'<' if let Some(length) = vector_type_length(&bytes[at..]) => {
                at += length;
                Kind::VectorType
            }
            b'(' => {
                open_parens.push(start);
                Kind::Punctuation
            }
            b')' => {
                open_parens.pop();
                Kind::Punctuation
            }
            _ if byte.is_ascii_punctuation() => {
                let pair = bytes.get(start..start + 2);
                at += usize::from(matches!(
                    pair,
                    Some(b"&&" | b"||" | b"==" | b"!=" | b"<=" | b">=" | b"=>" | b"<<" | b">>")
                ));
                Kind::Punctuation
            }
            _ => {
                let character = text[start..].chars().next().unwrap_or_default();
                at = start + character.len_utf8();
                if character.is_whitespace() {
                    continue;
                }
                return fail(start, at, format!("unexpected character {character:?}"));
            }
        };
        if tokens.last().is_some_and(|last| last.kind == Kind::Newline)
            && matches!(&bytes[start..at], b"&&" | b"||" | b"=>" | b"if" | b"for")
        {
            tokens.pop();
        }
        let (start, end) = (start as u32, at as u32);
        tokens.push(Token { kind, start, end });
    }
    if let Some(&start) = open_parens.last() {
        return fail(start, start + 1, "this `(` is never closed".into());
    }
    let is_open = tokens.last().is_some_and(|last| last.kind != Kind::Newline);
    let last = tokens.last();
    let end = last.map_or(0, |last| if is_open { last.end } else { last.start });
    let start = end;
    let endings = [Kind::Newline, Kind::End].map(|kind| Token { kind, start, end });
    tokens.extend(&endings[usize::from(!is_open)..]);
    Ok(tokens)
}

/// False for an empty line too, so that no two line ends follow each other.
fn line_is_complete(tokens: &[Token], bytes: &[u8]) -> bool {
    match tokens {
        [] => false,
        [.., last] if last.kind == Kind::Newline => false,
        // `SI_*` and `xray-*` are prefixes, not halves of products.
        [.., word, star] if bytes[star.start as usize] == b'*' => {
            let ends_name = word.kind == Kind::Word || bytes[word.start as usize] == b'-';
            ends_name && word.end == star.start
        }
        [.., last] => {
            last.kind != Kind::Punctuation
                || matches!(bytes[last.start as usize], b')' | b'{' | b'}' | b']')
        }
    }
}

/// The length of `2 x s16>` at the start of `rest`.
fn vector_type_length(rest: &[u8]) -> Option<usize> {
    let run = |from: usize, test: fn(&u8) -> bool| {
        from + rest[from..].iter().take_while(|byte| test(byte)).count()
    };
    let blanks = |from: usize| run(from, |byte| matches!(byte, b' ' | b'\t'));
    let after = |at: usize, byte: u8| (rest.get(at) == Some(&byte)).then_some(at + 1);
    let count = blanks(0);
    rest.get(count).filter(|byte| byte.is_ascii_digit())?;
    let lane = blanks(after(blanks(run(count, u8::is_ascii_digit)), b'x')?);
    after(blanks(run(lane, u8::is_ascii_alphanumeric)), b'>')
}
