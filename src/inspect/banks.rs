//! The bank rules, as the list, the map and an explanation show them.

use super::cases::{Case, all_cases};
use super::space::Space;
use crate::banks::Decided;
use crate::mir::{Name, Opcode};
use crate::rules::banks::{BankQuery, BankRuleId, Banks};
use crate::rules::{Features, Query, Rules, Subtarget, TableId};

/// Those that may decide `case`, in order. `name` is that of its intrinsic, if it has one.
pub(super) fn of_case(
    rules: &Rules,
    subtarget: &Subtarget,
    name: &str,
    case: &Case,
    is_uniform: bool,
) -> Vec<BankRuleId> {
    let Some(banks) = rules.banks() else {
        return Vec::new();
    };
    let table = table_of(banks, name, case.opcode);
    let asking = |table| BankQuery {
        rules,
        banks,
        subtarget,
        query: Query {
            table,
            ..case.query
        },
        is_uniform,
    };
    table.map_or(Vec::new(), |table| asking(table).candidates())
}

/// The features on which [`of_case`] depends.
pub(super) fn features_read(rules: &Rules, name: &str, opcode: Opcode) -> Features {
    let of_banks =
        |banks| Some(rules.features_of_bank_table(banks, table_of(banks, name, opcode)?));
    rules.banks().and_then(of_banks).unwrap_or_default()
}

fn table_of(banks: &Banks, name: &str, opcode: Opcode) -> Option<TableId> {
    match opcode.is_intrinsic() {
        true => banks.named_table(Name::new(name)),
        false => banks.opcode_table(opcode),
    }
}

/// Those that may decide some legal form of `opcode`.
pub(super) fn of_opcode(
    rules: &Rules,
    subtarget: &Subtarget,
    opcode: Opcode,
    space: &Space,
) -> Vec<BankRuleId> {
    let mut found = Vec::new();
    for case in legal_cases(rules, subtarget, opcode, space) {
        for is_uniform in [true, false] {
            found.extend(of_case(rules, subtarget, "", &case, is_uniform));
        }
    }
    found.sort();
    found.dedup();
    found
}

/// All those of an intrinsic or of a target's opcode.
pub(super) fn of_name(rules: &Rules, name: &str) -> Vec<BankRuleId> {
    let of_banks = |banks: &Banks| Some(banks.rules_of(banks.named_table(name.into())?).collect());
    rules.banks().and_then(of_banks).unwrap_or_default()
}

/// The cases of an opcode with a `banks` block that the legalizer keeps, at least for some instructions.
pub(super) fn legal_cases(
    rules: &Rules,
    subtarget: &Subtarget,
    opcode: Opcode,
    space: &Space,
) -> Vec<Case> {
    if rules
        .banks()
        .is_none_or(|it| it.opcode_table(opcode).is_none())
    {
        return Vec::new();
    }
    let mut found = all_cases(rules, opcode, space);
    found.retain(|case| {
        let answer = rules.answer(subtarget, &case.query);
        answer.depends_on_instruction || answer.decision.is_some_and(|it| it.is_legal())
    });
    found
}

/// `OPCODE, uniform: RULE  [FILE:LINE]`, indented by how many rules led to it.
pub(super) fn describe(rules: &Rules, decided: &Decided) -> String {
    let rule = decided.rule;
    let name = match decided.name {
        Name::NONE => decided.opcode.name(),
        name => name.as_str(),
    };
    let indent = "  ".repeat(decided.depth as usize);
    let operands = match decided.is_uniform {
        _ if rules.banks().is_some_and(|it| it.files.is_some()) => "",
        true => ", uniform",
        false => ", divergent",
    };
    let (text, location) = (rules.bank_text(rule), rules.bank_location(rule));
    format!("{indent}{name}{operands}: {text}  [{location}]")
}
