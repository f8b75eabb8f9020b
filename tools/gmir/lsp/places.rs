//! Paths and offsets beside the protocol's URIs and positions. It counts columns in UTF-16.

use std::path::{Path, PathBuf};

use lsp_types::{Position, Range, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Outcome;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn path(uri: &Uri) -> Outcome<PathBuf> {
    let encoded = uri.as_str().strip_prefix("file://").ok_or("not a file")?;
    Ok(percent_decode_str(encoded)
        .decode_utf8()?
        .into_owned()
        .into())
}

pub fn uri(path: &Path) -> Outcome<Uri> {
    let encoded = utf8_percent_encode(&path.to_string_lossy(), ESCAPED).to_string();
    Ok(format!("file://{encoded}")
        .parse::<Uri>()
        .map_err(|error| error.to_string())?)
}

/// A position past the end of its line stands for that end.
pub fn offset(text: &str, position: Position) -> usize {
    let earlier = text.split_inclusive('\n').take(position.line as usize);
    let start: usize = earlier.map(str::len).sum();
    let mut units = 0;
    let is_before = |it: &char| {
        units += it.len_utf16();
        *it != '\n' && units <= position.character as usize
    };
    start
        + text[start..]
            .chars()
            .take_while(is_before)
            .map(char::len_utf8)
            .sum::<usize>()
}

pub fn range(text: &str, span: std::ops::Range<usize>) -> Range {
    let position = |offset: usize| {
        let before = &text[..offset];
        let line = before.rsplit('\n').next().unwrap_or("");
        Position::new(
            before.matches('\n').count() as u32,
            line.encode_utf16().count() as u32,
        )
    };
    Range::new(position(span.start), position(span.end))
}
