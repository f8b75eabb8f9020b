//! Cuts a command's output into functions, and turns their lines into patterns.

use hashbrown::{HashMap, HashSet};

use super::outline::Language;
use super::patterns::{escape, patterns};

/// What one run printed for one function.
#[derive(PartialEq)]
pub(super) struct Printed {
    /// The pattern that finds its start.
    pub label: String,
    /// A pattern for each line; empty for an empty line.
    pub body: Vec<String>,
    pub is_assembly: bool,
}

impl Printed {
    /// Whether there is more than the header of one block.
    pub fn has_code(&self) -> bool {
        self.body.len() > 1
    }
}

/// The functions of `output` by name, or `None` if it is neither MIR nor the assembly of any of `names`.
pub(super) fn functions(output: &str, names: &HashSet<&str>) -> Option<HashMap<String, Printed>> {
    let lines: Vec<&str> = output.lines().collect();
    if lines.iter().any(|line| line.starts_with("body:")) {
        return Some(machine_functions(&lines));
    }
    let functions = assembled_functions(&lines, names);
    (!functions.is_empty()).then_some(functions)
}

fn machine_functions(lines: &[&str]) -> HashMap<String, Printed> {
    // Stack objects have names too, and a label must not stop at one.
    let mut inner_names: Vec<&str> = lines
        .iter()
        .filter(|line| !line.starts_with("name:"))
        .filter_map(|line| Some(line.split_once("name:")?.1.trim_start()))
        .collect();
    inner_names.sort_unstable();
    let starts_an_inner_name = |name: &str| {
        let next = inner_names.get(inner_names.partition_point(|inner| *inner < name));
        next.is_some_and(|inner| inner.starts_with(name))
    };

    let mut functions = HashMap::new();
    for function in Language::Mir.functions(lines) {
        let (_, name) = lines[function.name_line]
            .split_once(':')
            .unwrap_or_default();
        let name = name.trim();
        let anchor = anchor_if(starts_an_inner_name(name));
        let printed = Printed {
            label: format!("{anchor}name: {}", escape(name)),
            body: patterns(without_blank_end(&lines[function.body])),
            is_assembly: false,
        };
        functions.insert(function.name, printed);
    }
    functions
}

fn assembled_functions(lines: &[&str], names: &HashSet<&str>) -> HashMap<String, Printed> {
    // The label `f:` must not stop at `half:`, nor at a comment such as `; %f:`. Written backwards, those start with it.
    let backwards = |word: &str| word.chars().rev().collect::<String>();
    let words = lines.iter().flat_map(|line| line.split_whitespace());
    let mut endings: Vec<String> = words
        .filter_map(|word| Some(backwards(&word[..=word.rfind(':')?])))
        .collect();
    endings.sort_unstable();
    let ends_another_word = |label: &str| {
        let label = backwards(label);
        let first = endings.partition_point(|ending| *ending < label);
        let second = endings.get(first + 1);
        second.is_some_and(|ending| ending.starts_with(&label))
    };

    let mut functions = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((label, name)) = function_label(line, names) else {
            continue;
        };
        let rest = &lines[index + 1..];
        let length = rest.iter().position(|line| ends_function(line));
        let body = without_blank_end(&rest[..length.unwrap_or(rest.len())]);
        let printed = Printed {
            label: format!("{}{}", anchor_if(ends_another_word(label)), escape(label)),
            body: body.iter().map(|line| assembly_pattern(line)).collect(),
            is_assembly: true,
        };
        functions.insert(name.to_owned(), printed);
    }
    functions
}

/// The label with its colon and the function's name, if `line` starts one of `names`.
fn function_label<'a, 'n>(line: &'a str, names: &HashSet<&'n str>) -> Option<(&'a str, &'n str)> {
    let (symbol, rest) = leading_symbol(line)?;
    let after = rest.strip_prefix(':')?;
    // A diagnostic such as `f: error` has the same start.
    let is_comment = after.trim_start().starts_with([';', '#', '/', '@']);
    if !is_comment && !after.trim().is_empty() {
        return None;
    }
    // Mach-O puts an underscore before each name, and ELF `.L` before a private one. `\01` in IR asks for neither.
    let verbatim = format!("\u{1}{symbol}");
    let spellings = [
        Some(symbol.as_str()),
        Some(verbatim.as_str()),
        symbol.strip_prefix('_'),
        symbol.strip_prefix(".L"),
    ];
    let name = spellings
        .into_iter()
        .flatten()
        .find_map(|it| names.get(it))?;
    Some((&line[..line.len() - after.len()], name))
}

/// The symbol that a line of assembly starts with, without quotes and escapes, and what follows it.
fn leading_symbol(line: &str) -> Option<(String, &str)> {
    let Some(quoted) = line.strip_prefix('"') else {
        let (symbol, rest) = line.split_at(line.find(':')?);
        return Some((symbol.to_owned(), rest));
    };
    let mut symbol = String::new();
    let mut chars = quoted.chars();
    loop {
        match chars.next()? {
            '"' => return Some((symbol, chars.as_str())),
            '\\' => symbol.push(match chars.next()? {
                'n' => '\n',
                escaped => escaped,
            }),
            plain => symbol.push(plain),
        }
    }
}

fn ends_function(line: &str) -> bool {
    let line = line.trim();
    let directives = [".Lfunc_end", "Lfunc_end", ".section", ".cfi_endproc"];
    directives.iter().any(|start| line.starts_with(start)) || line.ends_with("-- End function")
}

/// With single blanks, and instructions set in from labels.
fn assembly_pattern(line: &str) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    let is_set_in = line.starts_with(char::is_whitespace) && !words.is_empty();
    let margin = if is_set_in { "  " } else { "" };
    format!("{margin}{}", escape(&words.join(" ")))
}

fn anchor_if(is_needed: bool) -> &'static str {
    if is_needed { "{{^}}" } else { "" }
}

fn without_blank_end<'a, 'b>(lines: &'a [&'b str]) -> &'a [&'b str] {
    let last = lines.iter().rposition(|line| !line.trim().is_empty());
    &lines[..last.map_or(0, |last| last + 1)]
}
