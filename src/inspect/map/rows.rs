//! The rows of the map: for each opcode and intrinsic, its cases and what each subtarget does with them.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::inspect::cases::{Case, cases, is_target_specific, opcodes};
use crate::inspect::outcome::{self, Outcome};
use crate::inspect::sample::{self, Ports};
use crate::inspect::space::Space;
use crate::inspect::subtargets::{Family, Variant};
use crate::inspect::{banks, variations, wording};
use crate::legalize::{Step, Workspace};
use crate::mir::{Opcode, Ty};
use crate::pipeline::Pipeline;
use crate::rules::banks::BankRuleId;
use crate::rules::{Decision, Query, Rules, TableId};

struct Row {
    name: String,
    table: TableId,
    cases: Vec<Case>,
}

/// All that the page tells of one case on one subtarget.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Answer {
    outcome: Outcome,
    exceptions: Vec<Decision>,
    /// For a custom action, what it made of a sample.
    makes: Option<String>,
    /// For what is legal, the bank rules that may decide it if it is uniform, and if it is not.
    banks: [Vec<BankRuleId>; 2],
}

/// The rows, and the outcomes into which their answers are numbers.
pub(super) fn all(
    pipeline: &Pipeline,
    family: &Family,
    space: &Space,
    columns: &[Ty],
) -> (Vec<Value>, Vec<Value>) {
    let rules = pipeline.rules();
    let mut rows: Vec<Row> = opcodes().map(|it| opcode_row(rules, it, space)).collect();
    for (name, table) in rules.intrinsic_blocks() {
        rows.push(intrinsic_row(rules, family, space, name, table));
    }
    let answers: Vec<Answers> = rows
        .par_iter()
        .map(|row| answers(pipeline, family, space, row))
        .collect();

    let mut outcomes = Vec::new();
    let mut numbers: HashMap<&Answer, usize> = HashMap::new();
    let mut described = Vec::new();
    for (row, answers) in rows.iter().zip(&answers) {
        let mut lists = Vec::new();
        for list in &answers.lists {
            let numbered = list.iter().map(|answer| {
                *numbers.entry(answer).or_insert_with(|| {
                    outcomes.push(describe(rules, answer));
                    outcomes.len() - 1
                })
            });
            lists.push(numbered.collect::<Value>());
        }
        let column_of = |case: &Case| columns.iter().position(|&ty| ty == case.main);
        described.push(json!({
            "name": row.name,
            "columns": row.cases.iter().map(column_of).collect::<Value>(),
            "cases": row.cases.iter().map(label).collect::<Value>(),
            "answers": lists,
            "picks": answers.picks,
        }));
    }
    (described, outcomes)
}

fn opcode_row(rules: &Rules, opcode: Opcode, space: &Space) -> Row {
    Row {
        name: opcode.name().to_owned(),
        table: rules.table(opcode),
        cases: cases(rules, opcode, space),
    }
}

/// An intrinsic's signature is not known. If its rules read types, it is shown with each type in all its places.
fn intrinsic_row(
    rules: &Rules,
    family: &Family,
    space: &Space,
    name: String,
    table: TableId,
) -> Row {
    let case_at = |main: Ty| Case {
        opcode: Opcode::Intrinsic,
        query: Query::new(table, &[main; 3]),
        main,
    };
    let untyped = case_at(Ty::NONE);
    let mut cases: Vec<Case> = space.types.iter().map(|&ty| case_at(ty)).collect();
    let ignores_types = |variant: &Variant| {
        let outcome = |case| Outcome::of(rules, &variant.subtarget, case);
        cases.iter().all(|case| outcome(case) == outcome(&untyped))
    };
    if family.cpus.iter().all(ignores_types) {
        cases = vec![untyped];
    }
    Row { name, table, cases }
}

fn label(case: &Case) -> String {
    match case.opcode {
        Opcode::Intrinsic if !case.main.is_none() => format!("all of type {}", case.main),
        _ => wording::query(&case.query),
    }
}

struct Answers {
    /// Each has an answer for each case, and no two are equal.
    lists: Vec<Vec<Answer>>,
    /// For each subtarget, the index of its list.
    picks: Vec<usize>,
}

fn answers(pipeline: &Pipeline, family: &Family, space: &Space, row: &Row) -> Answers {
    let rules = pipeline.rules();
    let features_read = rules.mentions(row.table).features;
    let mut by_features = HashMap::new();
    let mut lists = Vec::new();
    let mut picks = Vec::new();
    for variant in &family.cpus {
        let subtarget = &variant.subtarget;
        let of_tables = |case: &Case| Answer {
            outcome: Outcome::of(rules, subtarget, case),
            exceptions: outcome::exceptions(rules, subtarget, case),
            makes: None,
            banks: Default::default(),
        };
        let mut list: Vec<Answer> = by_features
            .entry(subtarget.features().intersection(features_read))
            .or_insert_with(|| row.cases.iter().map(of_tables).collect::<Vec<_>>())
            .clone();
        let mut workspace = Workspace::tracing();
        for (answer, case) in list.iter_mut().zip(&row.cases) {
            if answer.outcome.decision().is_some_and(|it| it.is_legal()) {
                answer.banks = [true, false].map(|is_uniform| {
                    banks::of_case(rules, subtarget, &row.name, case, is_uniform)
                });
            }
            if answer.outcome.keyword() == "custom" {
                answer.makes = made_of_sample(pipeline, variant, &mut workspace, case, space);
            }
        }
        let known = lists.iter().position(|known| *known == list);
        picks.push(known.unwrap_or(lists.len()));
        if known.is_none() {
            lists.push(list);
        }
    }
    Answers { lists, picks }
}

/// The opcodes that the case's custom action asks for, or why it refuses. `None` where no sample can be written.
fn made_of_sample(
    pipeline: &Pipeline,
    variant: &Variant,
    workspace: &mut Workspace,
    case: &Case,
    space: &Space,
) -> Option<String> {
    if case.opcode.is_intrinsic() || (is_target_specific(case.opcode) && !case.main.is_none()) {
        return None;
    }
    let variation = variations::plain(case).pop()?;
    let text = sample::function(case, &variation, space.word, Ports::Registers);
    let mut file = variant.parse(&text).ok()?;
    let function = file.functions.first_mut()?;
    let legalizer = pipeline.legalizer();
    if let Err(refusal) = legalizer.legalize(workspace, &variant.subtarget, &file.module, function)
    {
        return Some(format!("refuses a sample: {}", refusal.notes.last()?));
    }
    let steps = workspace.trace.as_deref()?;
    let is_own = |step: &Step| step.opcode == case.opcode && step.query == case.query;
    let own = steps.iter().position(is_own)?;
    let depth = steps[own].depth;
    let below = steps[own + 1..].iter().take_while(|it| it.depth > depth);
    let asked = below.filter(|step| step.depth == depth + 1 && !step.folded);
    let mut names: BTreeSet<&str> = asked.map(|step| step.opcode.name()).collect();
    // The target's own instructions never come before the tables.
    for inst in function.insts() {
        match function.intrinsic(inst) {
            Some(name) => _ = names.insert(name),
            None if function.inst(inst).opcode == Opcode::Target => {
                names.insert(function.opcode_name(inst));
            }
            None => {}
        }
    }
    let names: Vec<&str> = names.into_iter().collect();
    Some(match names.join(", ") {
        none if none.is_empty() => "makes no new instruction".to_owned(),
        list => format!("makes {list}"),
    })
}

fn describe(rules: &Rules, answer: &Answer) -> Value {
    let rule = answer.outcome.decision().map(|decision| decision.rule);
    let describe_exception = |decision: &Decision| {
        json!({
            "kind": decision.action.keyword(),
            "rule": rules.rule_text(decision.rule),
            "location": rules.location(decision.rule).to_string(),
        })
    };
    let describe_bank_rule = |&id: &BankRuleId| {
        let rule = rules.bank_rule(id);
        json!({ "rule": rules.bank_text(rule), "location": rules.bank_location(rule).to_string() })
    };
    let banks = answer.banks.iter();
    json!({
        "banks": banks.map(|it| it.iter().map(describe_bank_rule).collect::<Value>()).collect::<Value>(),
        "kind": answer.outcome.keyword(),
        "action": answer.outcome.describe(rules),
        "makes": answer.makes,
        "location": rule.map(|rule| rules.location(rule).to_string()),
        "rule": rule.map(|rule| rules.rule_text(rule)),
        "exceptions": answer.exceptions.iter().map(describe_exception).collect::<Value>(),
    })
}
