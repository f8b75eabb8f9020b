//! Just enough of LLVM IR's lexical rules to read the heads of globals and functions.

use std::borrow::Cow;

/// Words, names with their sigil, strings with their quotes, and single signs. Comments are skipped.
#[derive(Clone)]
pub(crate) struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        Tokens { rest: text }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let mut after = self.clone();
        let found = after.next() == Some(token);
        if found {
            *self = after;
        }
        found
    }

    /// The next `N` tokens.
    pub fn take_array<const N: usize>(&mut self) -> [Option<&'a str>; N] {
        std::array::from_fn(|_| self.next())
    }

    pub fn number(&mut self) -> Option<u64> {
        let number = self.peek()?.parse().ok()?;
        self.next();
        Some(number)
    }

    /// If a parenthesis comes next, what stands between it and its partner.
    pub fn group(&mut self) -> Option<&'a str> {
        let inside = self.rest.trim_ascii_start().strip_prefix('(')?;
        let mut depth = 1usize;
        let mut quoted = false;
        for at in memchr::memchr3_iter(b'(', b')', b'"', inside.as_bytes()) {
            match inside.as_bytes()[at] {
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b'(' => depth += 1,
                _ if depth > 1 => depth -= 1,
                _ => {
                    self.rest = &inside[at + 1..];
                    return Some(&inside[..at]);
                }
            }
        }
        self.rest = "";
        None
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let mut text = self.rest.trim_ascii_start();
        while text.starts_with(';') {
            text = text
                .split_once('\n')
                .map_or("", |(_, rest)| rest.trim_ascii_start());
        }
        let bytes = text.as_bytes();
        let sigil = usize::from(matches!(bytes.first()?, b'@' | b'%' | b'!' | b'#'));
        let is_word = |byte: u8| {
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$' | 0x80..)
        };
        let len = match bytes.get(sigil) {
            Some(b'"') => {
                memchr::memchr(b'"', &bytes[sigil + 1..]).map_or(bytes.len(), |end| sigil + end + 2)
            }
            _ => (sigil
                + bytes[sigil..]
                    .iter()
                    .take_while(|&&byte| is_word(byte))
                    .count())
            .max(1),
        };
        let (token, rest) = text.split_at(len);
        self.rest = rest;
        Some(token)
    }
}

/// A name or string without its sigil, quotes and `\XX` escapes.
pub(crate) fn unquote(token: &str) -> String {
    let bare = token.strip_prefix(['@', '%']).unwrap_or(token);
    let Some(mut rest) = bare
        .strip_prefix('"')
        .map(|inner| inner.strip_suffix('"').unwrap_or(inner))
    else {
        return bare.to_owned();
    };
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend_from_slice(before.as_bytes());
        let escaped = after
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(escaped.unwrap_or(b'\\'));
        rest = if escaped.is_some() {
            &after[2..]
        } else {
            after.strip_prefix('\\').unwrap_or(after)
        };
    }
    bytes.extend_from_slice(rest.as_bytes());
    name_of_bytes(&bytes)
}

/// Bytes that are not UTF-8 stay as `\XX`, so that names which differ only in them stay apart.
fn name_of_bytes(bytes: &[u8]) -> String {
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:02X}")));
    }
    name
}

/// `name` as it follows a sigil: bare if it can be, or else quoted and escaped.
pub(crate) fn quote(name: &str) -> Cow<'_, str> {
    let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.bytes().all(is_bare) {
        return name.into();
    }
    let mut quoted = String::from('"');
    for byte in name.bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => quoted.push(byte.into()),
            _ => quoted.push_str(&format!("\\{byte:02X}")),
        }
    }
    quoted.push('"');
    quoted.into()
}
