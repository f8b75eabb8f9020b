//! What is legal on a subtarget and what happens to the rest, as text.

use std::fmt::Write;

use super::cases::{Case, cases, opcodes};
use super::outcome::Outcome;
use super::space::Space;
use super::wording;
use crate::mir::Opcode;
use crate::rules::{Action, RuleError, RuleErrorKind, Rules, Subtarget, TableId};

/// Lists `names`, which are opcodes or intrinsics; or all, if there are none.
///
/// An opcode is shown at the common types and at those that its rules name. An intrinsic's types are not known, so
/// its rules are shown as they are written.
pub fn list(rules: &Rules, subtarget: &Subtarget, names: &[String]) -> Result<String, RuleError> {
    let space = Space::common(rules);
    let intrinsics = rules.intrinsic_blocks();
    let all = || {
        opcodes()
            .map(|opcode| -> &str { opcode.name() })
            .chain(intrinsics.iter().map(|(name, _)| name.as_str()))
    };
    let names: Vec<&str> = if names.is_empty() {
        all().collect()
    } else {
        names.iter().map(String::as_str).collect()
    };
    // Neighbours with the same text share a heading.
    let mut sections: Vec<(Vec<&str>, String)> = Vec::new();
    for name in names {
        let plain = name.to_uppercase();
        let opcode =
            opcodes().find(|opcode| [opcode.name(), &opcode.name()[2..]].contains(&plain.as_str()));
        let (name, body) = match opcode {
            Some(opcode) => (
                opcode.name(),
                opcode_section(rules, subtarget, opcode, &space),
            ),
            None if name.contains('.') => {
                (name, intrinsic_section(rules, rules.intrinsic_table(name)))
            }
            None => {
                let error = RuleError::new(
                    RuleErrorKind::UnknownName,
                    format!("unknown opcode `{name}`"),
                );
                return Err(error.suggesting(name, all()));
            }
        };
        match sections.last_mut() {
            Some((heading, last)) if *last == body => heading.push(name),
            _ => sections.push((vec![name], body)),
        }
    }
    Ok(sections
        .iter()
        .map(|(heading, body)| format!("{}\n{body}", heading.join(", ")))
        .collect::<Vec<_>>()
        .join("\n"))
}

fn opcode_section(rules: &Rules, subtarget: &Subtarget, opcode: Opcode, space: &Space) -> String {
    let mut groups: Vec<(Outcome, Vec<Case>)> = Vec::new();
    for case in cases(
        rules,
        opcode,
        &space.and(&rules.mentions(rules.table(opcode)).types),
    ) {
        let outcome = Outcome::of(rules, subtarget, &case);
        match groups.iter_mut().find(|group| group.0 == outcome) {
            Some(group) => group.1.push(case),
            None => groups.push((outcome, vec![case])),
        }
    }
    let order = rules.flattened(rules.table(opcode));
    groups.sort_by_key(|(outcome, _)| {
        let place = outcome.decision().map(|it| {
            (
                it.action != Action::Legal,
                order.iter().position(|row| row.0 == it.rule),
            )
        });
        (place.is_none(), place)
    });
    let mut text = String::new();
    for (outcome, cases) in groups {
        let place = outcome
            .decision()
            .map(|it| rules.location(it.rule).to_string())
            .unwrap_or_default();
        let _ = writeln!(
            text,
            "{}",
            format!("  {:<38} {place}", outcome.describe(rules)).trim_end()
        );
        for line in products(&cases).iter().filter(|line| !line.is_empty()) {
            let _ = writeln!(text, "      {line}");
        }
    }
    text
}

fn intrinsic_section(rules: &Rules, table: Option<TableId>) -> String {
    let Some(table) = table else {
        return "  legal, as no block names it\n".into();
    };
    let line = |&(rule, _)| format!("  {:<38} {}\n", rules.rule_text(rule), rules.location(rule));
    rules.flattened(table).iter().map(line).collect()
}

/// The cases in few lines, each of which stands for every choice of one entry from each of its parts.
fn products(cases: &[Case]) -> Vec<String> {
    let parts = |case: &Case| {
        let query = case.query;
        let types = query.types.map(|ty| wording::types(&[ty]));
        let size = if query.mem_type == query.types[0] {
            String::new()
        } else {
            wording::types(&[query.mem_type])
        };
        let align = if query.atomic {
            "atomic".into()
        } else {
            query.mem_align.to_string()
        };
        let align = if query.mem_type.is_none() {
            String::new()
        } else {
            align
        };
        types
            .into_iter()
            .chain([size, align])
            .collect::<Vec<String>>()
    };
    let mut rows: Vec<Vec<String>> = cases.iter().map(parts).collect();
    for merged in [4, 3, 2, 1, 0] {
        let mut fewer: Vec<Vec<String>> = Vec::new();
        for row in rows {
            let same_elsewhere = |other: &&mut Vec<String>| {
                other[merged].is_empty() == row[merged].is_empty()
                    && (0..row.len()).all(|at| at == merged || other[at] == row[at])
            };
            match fewer.iter_mut().find(same_elsewhere) {
                Some(other) => other[merged] += &format!(", {}", row[merged]),
                None => fewer.push(row),
            }
        }
        rows = fewer;
    }
    let line = |row: &Vec<String>| {
        let labelled = row
            .iter()
            .zip(["", "", "", "memory ", "align "])
            .filter(|(part, _)| !part.is_empty());
        let label = |(part, label): (&String, &str)| {
            if part == "atomic" {
                part.clone()
            } else {
                format!("{label}{part}")
            }
        };
        labelled.map(label).collect::<Vec<_>>().join("  |  ")
    };
    rows.iter().map(line).collect()
}
