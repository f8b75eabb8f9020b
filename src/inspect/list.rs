//! What is legal on a subtarget and what happens to the rest, as text.

use std::fmt::Write;

use super::banks;
use super::cases::{Case, all_cases, opcodes, subjects};
use super::outcome::{self, Outcome};
use super::space::Space;
use super::wording;
use crate::grouped::grouped;
use crate::mir::Opcode;
use crate::rules::banks::BankRuleId;
use crate::rules::{Action, RuleError, RuleId, Rules, Subtarget};

/// Lists `names`, which are opcodes or intrinsics; or all, if there are none.
///
/// An opcode is shown at the common types and at those that its rules name. An intrinsic's types are not known, so
/// its rules are shown as they are written. The bank rules come last.
pub fn list(rules: &Rules, subtarget: &Subtarget, names: &[String]) -> Result<String, RuleError> {
    let space = Space::common(rules, subtarget);
    let all = Vec::from_iter(subjects(rules).into_iter().map(|it| it.name));
    let mut sections: Vec<Section> = Vec::new();
    for name in if names.is_empty() { &all } else { names } {
        let named_banks = || bank_lines(rules, banks::of_name(rules, name));
        let opcode = find_opcode(name);
        let body = match opcode {
            Some(opcode) => {
                opcode_section(rules, subtarget, opcode, &space)
                    + &bank_lines(rules, banks::of_opcode(rules, subtarget, opcode, &space))
            }
            None if name.contains('.') => intrinsic_section(rules, name) + &named_banks(),
            None if !named_banks().is_empty() => named_banks(),
            None => {
                return Err(RuleError::unknown(
                    "opcode",
                    name,
                    all.iter().map(String::as_str),
                ));
            }
        };
        let heading = opcode.map_or(name.clone(), |it| it.name().to_owned());
        // Neighbours with the same text share a heading.
        match sections.last_mut() {
            Some(last) if last.body == body => last.heading.extend([", ", &heading]),
            _ => sections.push(Section { heading, body }),
        }
    }
    let text = |section: &Section| format!("{}\n{}", section.heading, section.body);
    Ok(sections.iter().map(text).collect::<Vec<_>>().join("\n"))
}

struct Section {
    heading: String,
    body: String,
}

/// `G_ADD`, by that name or as `add`.
fn find_opcode(name: &str) -> Option<Opcode> {
    let name = name.to_uppercase();
    let bare = name.strip_prefix("G_").unwrap_or(&name);
    opcodes().find(|opcode| opcode.name().strip_prefix("G_") == Some(bare))
}

fn opcode_section(rules: &Rules, subtarget: &Subtarget, opcode: Opcode, space: &Space) -> String {
    let table = rules.table(opcode);
    // An exception holds only for some instructions of its case's types.
    let mut answers = Vec::new();
    for case in all_cases(rules, opcode, space) {
        for decision in outcome::exceptions(rules, subtarget, &case) {
            answers.push((Outcome::Decided(decision), (case, true)));
        }
        answers.push((Outcome::of(rules, subtarget, &case), (case, false)));
    }
    let mut groups = grouped(answers);

    // What is legal comes first, then the other rules in the order in which they are tried, then what has no rule.
    let order = rules.flattened(table);
    groups.sort_by_key(|(outcome, _)| match outcome.decision() {
        Some(decision) if decision.action == Action::Legal => (0, place(&order, decision.rule)),
        Some(decision) => (1, place(&order, decision.rule)),
        None => (2, None),
    });
    let mut text = String::new();
    for (outcome, answers) in groups {
        let (_, is_exception) = answers[0];
        text += &match outcome.decision() {
            // Its condition is part of the answer.
            Some(it) if is_exception => cited(rules, &rules.rule_text(it.rule), it.rule),
            Some(it) => cited(rules, &wording::action(rules, it), it.rule),
            None => format!("  {}\n", outcome.keyword()),
        };
        let cases = answers.iter().map(|(case, _)| case);
        for line in products(cases).iter().filter(|it| !it.is_empty()) {
            _ = writeln!(text, "      {line}");
        }
    }
    text
}

fn place<T>(order: &[(RuleId, T)], rule: RuleId) -> Option<usize> {
    order.iter().position(|(other, _)| *other == rule)
}

fn cited(rules: &Rules, text: &str, rule: RuleId) -> String {
    format!("  {text:<38} {}\n", rules.location(rule))
}

fn bank_lines(rules: &Rules, ids: Vec<BankRuleId>) -> String {
    let line = |rule| {
        let text = rules.bank_text(rule);
        format!("  banks: {text:<31} {}\n", rules.bank_location(rule))
    };
    ids.into_iter().map(line).collect()
}

fn intrinsic_section(rules: &Rules, name: &str) -> String {
    let Some(table) = rules.intrinsic_table(name.into()) else {
        return "  legal, as no block names it\n".into();
    };
    let line = |&(rule, _)| cited(rules, &rules.rule_text(rule), rule);
    rules.flattened(table).iter().map(line).collect()
}

/// A case's three types, the size of its access and its alignment. Each is empty where it does not apply.
type Row = [String; 5];

const LABELS: [&str; 5] = ["", "", "", "memory ", "align "];

/// The cases in few lines, each of which stands for every choice of one entry from each of its parts.
fn products<'a>(cases: impl Iterator<Item = &'a Case>) -> Vec<String> {
    let mut rows: Vec<Row> = cases.map(row).collect();
    for column in (0..LABELS.len()).rev() {
        rows = merge_along(rows, column);
    }
    let line = |row: &Row| {
        let parts = row.iter().zip(LABELS).filter(|(part, _)| !part.is_empty());
        let labelled = parts.map(|(part, label)| match part.as_str() {
            "atomic" => part.clone(),
            _ => format!("{label}{part}"),
        });
        labelled.collect::<Vec<_>>().join("  |  ")
    };
    rows.iter().map(line).collect()
}

fn row(case: &Case) -> Row {
    let query = case.query;
    let [t0, t1, t2] = query.types.map(|ty| wording::types(&[ty]));
    let mut size = String::new();
    let mut align = String::new();
    if !query.mem_type.is_none() {
        if query.mem_type != query.types[0] {
            size = query.mem_type.to_string();
        }
        align = if query.atomic {
            "atomic".to_owned()
        } else {
            query.mem_align.to_string()
        };
    }
    [t0, t1, t2, size, align]
}

/// Joins the rows that differ only in `column`.
fn merge_along(rows: Vec<Row>, column: usize) -> Vec<Row> {
    let apart = rows.into_iter().map(|mut rest| {
        let cell = std::mem::take(&mut rest[column]);
        ((rest, cell.is_empty()), cell)
    });
    let joined = |((mut row, _), cells): ((Row, bool), Vec<String>)| {
        row[column] = cells.join(", ");
        row
    };
    grouped(apart).into_iter().map(joined).collect()
}
