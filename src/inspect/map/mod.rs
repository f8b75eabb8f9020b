//! The tables as one self-contained web page: opcodes against types, coloured by action.

use hashbrown::HashMap;
use serde_json::{Value, json};

use super::cases::{cases, opcodes};
use super::outcome::Outcome;
use super::space::Space;
use super::subtargets::{self, Variant};
use super::wording;
use crate::mir::Ty;
use crate::rules::{Rules, Subtarget};

/// The page for `targets`, with each distinct CPU under `attrs`. It opens at `first`, if that is given, and then
/// keeps to that one's triple.
pub fn map(targets: &[&Rules], first: Option<&Subtarget>, attrs: &str) -> String {
    let data: Vec<Value> = targets
        .iter()
        .map(|rules| target(rules, first, attrs))
        .collect();
    // `<` occurs only in strings, where its escape means the same and cannot end the script element.
    let data = Value::from(data).to_string().replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        data = data
    )
}

fn target(rules: &Rules, first: Option<&Subtarget>, attrs: &str) -> Value {
    let triples = first.map_or_else(
        || subtargets::triples(rules),
        |first| vec![first.triple().to_owned()],
    );
    let variants = subtargets::cpus(rules, &triples, attrs);
    let space = Space::common(rules);
    let columns = [&space.types[..], &[Ty::NONE]].concat();
    let mut outcomes = Vec::new();
    let mut numbers = HashMap::new();
    let mut rows = Vec::new();
    for opcode in opcodes() {
        let cases = cases(rules, opcode, &space);
        let mut number = |outcome: Outcome| {
            *numbers.entry(outcome).or_insert_with(|| {
                outcomes.push(describe_outcome(rules, outcome));
                outcomes.len() - 1
            })
        };
        let answers = |variant: &Variant| {
            cases
                .iter()
                .map(|case| number(Outcome::of(rules, &variant.subtarget, case)))
                .collect()
        };
        let answers: Vec<Vec<usize>> = variants.iter().map(answers).collect();
        rows.push(json!({
            "opcode": opcode.name(),
            "columns": cases.iter().map(|case| columns.iter().position(|&ty| ty == case.main)).collect::<Vec<_>>(),
            "cases": cases.iter().map(|case| wording::query(&case.query)).collect::<Vec<_>>(),
            "answers": answers,
        }));
    }
    json!({
        "name": rules.target(),
        "columns": columns.iter().map(|ty| if ty.is_none() { "no type".into() } else { ty.to_string() }).collect::<Vec<_>>(),
        "subtargets": variants.iter().map(|variant| describe_variant(rules, variant)).collect::<Vec<_>>(),
        "first": first.and_then(|first| variants.iter().position(|it| it.subtarget.features() == first.features())),
        "outcomes": outcomes,
        "rows": rows,
    })
}

fn describe_outcome(rules: &Rules, outcome: Outcome) -> Value {
    let rule = outcome.decision().map(|decision| decision.rule);
    json!({
        "kind": outcome.keyword(),
        "action": outcome.describe(rules),
        "location": rule.map(|rule| rules.location(rule).to_string()),
        "rule": rule.map(|rule| rules.rule_text(rule)),
    })
}

fn describe_variant(rules: &Rules, Variant { subtarget, attrs }: &Variant) -> Value {
    let is_same = |cpu: &&str| {
        rules
            .subtarget(subtarget.triple(), cpu, attrs)
            .is_ok_and(|it| it.features() == subtarget.features())
    };
    json!({
        "name": format!("{} ({})", subtarget.cpu(), subtarget.triple()),
        "cpus": rules.cpus().filter(is_same).collect::<Vec<_>>(),
        "features": subtarget.feature_names().collect::<Vec<_>>(),
    })
}
