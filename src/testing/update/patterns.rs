//! Turns the lines of a printed function into patterns, with a variable for each virtual register.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

const REGISTER: &str = "%[0-9]+";

/// FileCheck can refer back to this many captures of one line.
const MAX_BACK_REFERENCES: usize = 9;

/// One pattern for each line. A line with nothing on it gets an empty one.
pub(super) fn patterns(lines: &[&str]) -> Vec<String> {
    let variables = name_registers(lines);
    let margin = super::outline::indentation(lines.first().unwrap_or(&""));
    let mut captured = HashSet::new();
    let mut patterns = Vec::new();
    for line in lines {
        patterns.push(if line.is_empty() {
            String::new()
        } else if line.trim().is_empty() {
            format!("{{{{{line}$}}}}")
        } else {
            let code = line.strip_prefix(margin).unwrap_or(line).trim_end();
            pattern(code, &variables, &mut captured)
        });
    }
    patterns
}

/// A register is captured where it first shows, which for a PHI's input is before its definition.
fn pattern<'v>(
    line: &str,
    variables: &'v HashMap<&str, String>,
    captured: &mut HashSet<&'v str>,
) -> String {
    let mut pattern = String::new();
    let mut copied = 0;
    let mut captures_here = 0;
    let mut out_of_reach = HashSet::new();
    for span in registers(line) {
        let Some(variable) = variables.get(&line[span.clone()]) else {
            continue;
        };
        pattern += &escape(&line[copied..span.start]);
        copied = span.end;
        if captured.insert(variable) {
            captures_here += 1;
            if captures_here > MAX_BACK_REFERENCES {
                out_of_reach.insert(variable);
            }
            pattern += &format!("[[{variable}:{REGISTER}]]");
        } else if out_of_reach.contains(variable) {
            pattern += &format!("{{{{{REGISTER}}}}}");
        } else {
            pattern += &format!("[[{variable}]]");
        }
    }
    pattern + &escape(&line[copied..])
}

/// Makes `text` match itself. Addresses, which differ from run to run, match any address.
pub(super) fn escape(mut text: &str) -> String {
    let mut escaped = String::new();
    while let Some(c) = text.chars().next() {
        let address = text
            .strip_prefix("<0x")
            .map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_hexdigit()));
        if let Some(rest) = address.and_then(|rest| rest.strip_prefix('>')) {
            escaped += "<0x{{[0-9a-f]+}}>";
            text = rest;
            continue;
        }
        text = &text[c.len_utf8()..];
        match c {
            '{' if text.starts_with('{') || text.starts_with("[[") => escaped += r"{{\{}}",
            '[' if text.starts_with('[') => escaped += r"{{\[}}",
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Names each register after the opcode that defines it: `ADD`, `ADD1`, `ADD2`.
fn name_registers<'a>(lines: &[&'a str]) -> HashMap<&'a str, String> {
    let mut variables = HashMap::new();
    let mut counts = HashMap::<String, usize>::new();
    for line in lines {
        let (results, operation) = match line.split_once(" = ") {
            Some((results, operation)) if !results.contains('"') => (results, operation),
            _ => continue,
        };
        // Flags are in lower case, and come first.
        let is_opcode = |word: &&str| word.contains(|c: char| c.is_ascii_uppercase());
        let stem = stem(operation.split(' ').find(is_opcode).unwrap_or_default());
        for span in registers(results) {
            variables.entry(&results[span]).or_insert_with(|| {
                let count = counts.entry_ref(&stem).or_default();
                *count += 1;
                if *count == 1 {
                    stem.clone()
                } else {
                    format!("{stem}{}", *count - 1)
                }
            });
        }
    }
    variables
}

/// Never ends in a digit, so that a count can follow.
fn stem(opcode: &str) -> String {
    let name = opcode
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default();
    let short = match name.strip_prefix("G_").unwrap_or(name) {
        "CONSTANT" | "FCONSTANT" => "C",
        "IMPLICIT_DEF" => "DEF",
        "GLOBAL_VALUE" => "GV",
        "MERGE_VALUES" => "MV",
        "UNMERGE_VALUES" => "UV",
        "INTRINSIC" | "INTRINSIC_W_SIDE_EFFECTS" => "INT",
        "INSERT_VECTOR_ELT" => "IVEC",
        "EXTRACT_VECTOR_ELT" => "EVEC",
        "SHUFFLE_VECTOR" => "SHUF",
        other if other.starts_with(|c: char| c.is_ascii_alphabetic()) => other,
        _ => "REG",
    };
    if short.ends_with(|c: char| c.is_ascii_digit()) {
        format!("{short}_")
    } else {
        short.into()
    }
}

/// The numbered virtual registers of a line, outside its strings.
fn registers(line: &str) -> impl Iterator<Item = Range<usize>> {
    let mut is_quoted = false;
    line.match_indices(['%', '"'])
        .filter_map(move |(at, mark)| {
            if mark == "\"" {
                is_quoted = !is_quoted;
                return None;
            }
            let after = line[at + 1..].bytes();
            let digits = after.take_while(u8::is_ascii_digit).count();
            (!is_quoted && digits > 0).then_some(at..at + 1 + digits)
        })
}
