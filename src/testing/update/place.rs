//! Where a function's checks go, and how a block of them looks.

use super::outline::{Function, Language, indentation};
use super::printed::Printed;

pub(super) struct Place<'a> {
    /// The index of the line before which they stand.
    pub line: usize,
    margin: &'a str,
    /// They stand inside the only block of a machine function, and so leave out its header.
    is_inside_block: bool,
}

impl<'a> Place<'a> {
    /// `is_check` marks the old checks. `None` if the function's body has no room.
    pub fn find(
        language: Language,
        lines: &[&'a str],
        is_check: &[bool],
        function: &Function,
    ) -> Option<Self> {
        match language {
            Language::Mir => Place::in_machine_function(lines, is_check, function),
            Language::Ir if function.body.is_empty() => None,
            Language::Ir => Some(Place {
                line: function.body.start,
                margin: "",
                is_inside_block: false,
            }),
        }
    }

    /// Where the old checks were, if that is before the code. Otherwise before the first instruction or, in a
    /// function of several blocks, before the first block.
    fn in_machine_function(
        lines: &[&'a str],
        is_check: &[bool],
        function: &Function,
    ) -> Option<Self> {
        let starts_with = |index: usize, start: &str| lines[index].trim_start().starts_with(start);
        let is_code = |&index: &usize| !lines[index].trim().is_empty() && !starts_with(index, ";");
        let is_header = |index: usize| {
            let starts = ["bb.", "liveins:", "successors:"];
            starts.iter().any(|start| starts_with(index, start))
        };
        let code: Vec<usize> = function.body.clone().filter(is_code).collect();
        let (&first, rest) = code.split_first()?;
        let blocks = code.iter().filter(|&&it| starts_with(it, "bb.")).count();
        let instruction = rest.iter().copied().find(|&index| !is_header(index));

        let mut before_code = function.body.start..instruction.unwrap_or(first);
        let line = match (before_code.find(|&index| is_check[index]), instruction) {
            (Some(old), _) => old,
            (None, Some(instruction)) if blocks == 1 => instruction,
            (None, _) => first,
        };
        Some(Place {
            line,
            margin: indentation(lines[line]),
            is_inside_block: blocks == 1,
        })
    }

    /// The line that stands between two blocks of checks.
    pub fn separator(&self) -> String {
        format!("{};\n", self.margin)
    }

    pub fn block(&self, prefix: &str, printed: &Printed) -> String {
        let start = format!("{}; {prefix}", self.margin);
        let blocks = printed.body.iter().filter(|it| it.starts_with("bb."));
        let is_bare = self.is_inside_block
            && !printed.is_assembly
            && printed.has_code()
            && blocks.count() == 1;
        let mut patterns: Vec<&str> = printed.body.iter().map(String::as_str).collect();
        if is_bare {
            patterns = patterns[1..].iter().map(|it| it.trim_start()).collect();
        }

        let mut checks = format!("{start}-LABEL: {}\n", printed.label);
        let mut patterns = patterns.into_iter();
        if let Some(first) = patterns.find(|pattern| !pattern.is_empty()) {
            checks += &format!("{start}: {first}\n");
        }
        for pattern in patterns {
            checks += &match pattern {
                "" => format!("{start}-EMPTY:\n"),
                _ => format!("{start}-NEXT: {pattern}\n"),
            };
        }
        checks
    }
}
