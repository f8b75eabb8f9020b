//! Where the functions of a `.mir` file are, line by line. The text is not parsed further, so that everything but
//! the checks is written back as it came, and so that it need not be MIR that gmir can read.

use std::ops::Range;

pub(super) struct Function {
    /// Without quotes.
    pub name: String,
    /// The index of the `name:` line.
    pub name_line: usize,
    /// The lines after `body: |`. Empty if the body is not a block of lines.
    pub body: Range<usize>,
    /// All lines of its YAML document.
    pub document: Range<usize>,
}

pub(super) fn functions(lines: &[&str]) -> Vec<Function> {
    let is_marker = |line: &str| line.starts_with("---") || line.starts_with("...");
    let starts = (0..lines.len()).filter(|&index| index == 0 || is_marker(lines[index]));
    let ends = starts.clone().skip(1).chain([lines.len()]);
    starts
        .zip(ends)
        .filter_map(|(start, end)| function(lines, start..end))
        .collect()
}

pub(super) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn function(lines: &[&str], document: Range<usize>) -> Option<Function> {
    let is_content =
        |index: &usize| !matches!(lines[*index].trim_start().chars().next(), None | Some('#'));
    let marker = lines[document.start].strip_prefix("---");
    let mut content = document
        .clone()
        .skip(usize::from(marker.is_some()))
        .filter(is_content)
        .peekable();
    let margin = indentation(lines[*content.peek()?]).len();
    let keys: Vec<_> = content
        .filter(|&index| indentation(lines[index]).len() <= margin)
        .collect();
    let value_of = |key: &str| {
        keys.iter().find_map(|&index| {
            let (found, value) = lines[index].split_once(':')?;
            (found.trim().trim_matches(['\'', '"']) == key).then(|| (index, value.trim()))
        })
    };
    // A document that is one block of text holds the LLVM IR.
    let (name_line, name) = value_of("name")
        .filter(|_| !marker.is_some_and(|rest| rest.trim_start().starts_with('|')))?;
    let body = value_of("body")
        .filter(|(_, value)| value.starts_with('|'))
        .map_or(0..0, |(key, _)| {
            let is_outside = |&index: &usize| {
                !lines[index].trim().is_empty() && indentation(lines[index]).len() <= margin
            };
            key + 1
                ..(key + 1..document.end)
                    .find(is_outside)
                    .unwrap_or(document.end)
        });
    Some(Function {
        name: unquote(name),
        name_line,
        body,
        document,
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
