//! Where the functions of a `.mir` or `.ll` file are, line by line. The text is not parsed further, so that everything
//! but the checks is written back as it came, and so that it need not be MIR that gmir can read.

use std::ops::Range;
use std::path::Path;

use crate::mir::ir_tokens;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Mir,
    Ir,
}

/// Each number is the index of a line.
pub(super) struct Function {
    /// Without quotes and escapes.
    pub name: String,
    /// The line with `name:` or `define`.
    pub name_line: usize,
    /// The lines after `body: |`, or between the braces. Empty if the body is not a block of lines.
    pub body: Range<usize>,
    /// All of its lines: in MIR, its YAML document.
    pub whole: Range<usize>,
}

impl Language {
    pub fn of(test: &Path) -> Language {
        match test.extension() {
            Some(extension) if extension == "ll" => Language::Ir,
            _ => Language::Mir,
        }
    }

    /// What starts a comment outside a function's body.
    pub fn comment(self) -> &'static str {
        match self {
            Language::Mir => "#",
            Language::Ir => ";",
        }
    }

    pub fn functions(self, lines: &[&str]) -> Vec<Function> {
        match self {
            Language::Mir => machine_functions(lines),
            Language::Ir => (0..lines.len())
                .filter_map(|index| ir_function(lines, index))
                .collect(),
        }
    }
}

pub(super) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The function whose `define` is on this line.
fn ir_function(lines: &[&str], name_line: usize) -> Option<Function> {
    let (_, symbol) = lines[name_line]
        .trim_start()
        .strip_prefix("define ")?
        .split_once('@')?;
    let name = match symbol.strip_prefix('"') {
        Some(quoted) => &symbol[..quoted.find('"')? + 2],
        None => symbol.split('(').next()?.trim(),
    };
    let code = |index: usize| without_comment(lines[index]).trim();
    let opens_or_closes = |&index: &usize| code(index).ends_with(['{', '}']);
    // The parameters may take several lines.
    let brace = (name_line..lines.len()).find(opens_or_closes)?;
    let mut body = 0..0;
    let mut end = brace;
    if code(brace).ends_with('{') {
        let closes =
            |&index: &usize| code(index).starts_with('}') || code(index).starts_with("define ");
        end = (brace + 1..lines.len()).find(closes)?;
        body = brace + 1..end;
    }
    Some(Function {
        name: ir_tokens::unquote(name),
        name_line,
        body,
        whole: name_line..end + 1,
    })
}

/// A line of IR up to its comment. A string may hold `;`, but never a quote.
fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let starts_comment = |c: char| {
        is_quoted ^= c == '"';
        c == ';' && !is_quoted
    };
    &line[..line.find(starts_comment).unwrap_or(line.len())]
}

fn machine_functions(lines: &[&str]) -> Vec<Function> {
    let is_marker = |line: &str| line.starts_with("---") || line.starts_with("...");
    let starts = (0..lines.len()).filter(|&index| index == 0 || is_marker(lines[index]));
    let ends = starts.clone().skip(1).chain([lines.len()]);
    starts
        .zip(ends)
        .filter_map(|(start, end)| machine_function(lines, start..end))
        .collect()
}

fn machine_function(lines: &[&str], document: Range<usize>) -> Option<Function> {
    let mut content = document.clone();
    if let Some(rest) = lines[document.start].strip_prefix("---") {
        // A document that is one block of text holds the LLVM IR.
        if rest.trim_start().starts_with('|') {
            return None;
        }
        content.start += 1;
    }
    let is_blank = |index: usize| lines[index].trim().is_empty();
    let is_comment = |index: usize| lines[index].trim_start().starts_with('#');
    let depth = |index: usize| indentation(lines[index]).len();
    let content: Vec<usize> = content
        .filter(|&index| !is_blank(index) && !is_comment(index))
        .collect();
    let margin = depth(*content.first()?);
    let value_of = |key: &str| {
        let mut top_level = content.iter().filter(|&&index| depth(index) <= margin);
        top_level.find_map(|&index| {
            let (found, value) = lines[index].split_once(':')?;
            let is_key = found.trim().trim_matches(['\'', '"']) == key;
            is_key.then(|| (index, value.trim()))
        })
    };

    let (name_line, name) = value_of("name")?;
    let mut body = 0..0;
    if let Some((key, value)) = value_of("body")
        && value.starts_with('|')
    {
        let is_outside = |&index: &usize| !is_blank(index) && depth(index) <= margin;
        let end = (key + 1..document.end).find(is_outside);
        body = key + 1..end.unwrap_or(document.end);
    }
    Some(Function {
        name: unquote(name),
        name_line,
        body,
        whole: document,
    })
}

fn unquote(scalar: &str) -> String {
    let mut events = saphyr_parser::Parser::new_from_str(scalar).map_while(Result::ok);
    let value = events.find_map(|(event, _)| match event {
        saphyr_parser::Event::Scalar(value, ..) => Some(value.into_owned()),
        _ => None,
    });
    value.unwrap_or_else(|| scalar.into())
}
