//! The rows of the map: for each opcode and intrinsic, its cases and what each subtarget does with them.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use indexmap::IndexSet;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::outcomes::{self, Answer, Ruling};
use super::samples::Sampler;
use crate::inspect::cases::{Case, Subject, cases, subjects};
use crate::inspect::outcome::{self, Outcome};
use crate::inspect::space::Space;
use crate::inspect::subtargets::{Family, Variant};
use crate::inspect::{banks, wording};
use crate::mir::{Opcode, Ty};
use crate::pipeline::Pipeline;
use crate::rules::{Query, Rules, Subtarget, TableId};

struct Row {
    name: String,
    table: TableId,
    cases: Vec<Case>,
}

/// Gives `target` its `rows`, and the outcomes into which their answers are numbers.
pub(super) fn describe(
    pipeline: &Pipeline,
    family: &Family,
    space: &Space,
    columns: &[Ty],
    target: &mut Value,
) {
    let rules = pipeline.rules();
    let row = |Subject {
                   name,
                   table,
                   opcode,
               }| {
        let cases = match opcode {
            Some(opcode) => cases(rules, opcode, space),
            None => intrinsic_cases(rules, family, space, table),
        };
        Row { name, table, cases }
    };
    let rows: Vec<Row> = subjects(rules).into_iter().map(row).collect();
    let answers: Vec<Answers> = rows
        .par_iter()
        .map(|row| answers(pipeline, family, space, row))
        .collect();

    let mut distinct = IndexSet::new();
    let mut labels = IndexSet::new();
    let mut described = Vec::new();
    for (row, answers) in rows.iter().zip(&answers) {
        // A case's course is its answer in each of the lists. Many cases have the same.
        let mut courses = IndexSet::new();
        let mut course_of = Vec::new();
        for index in 0..row.cases.len() {
            let course = answers
                .lists
                .iter()
                .map(|list| distinct.insert_full(&list[index]).0);
            course_of.push(courses.insert_full(Vec::from_iter(course)).0);
        }
        let column_of = |case: &Case| columns.iter().position(|&ty| ty == case.main);
        let number_case = |case| labels.insert_full((label(case), column_of(case))).0;
        described.push(json!({
            "name": row.name,
            "cases": row.cases.iter().map(number_case).collect::<Value>(),
            "courseOf": course_of,
            "courses": Vec::from_iter(courses),
            "picks": answers.picks,
        }));
    }
    target["cases"] = json!(Vec::from_iter(labels));
    target["rows"] = described.into();
    outcomes::describe(rules, &Vec::from_iter(distinct), target);
}

/// An intrinsic's signature is not known. If its rules read types, it is shown with each type in all its places.
fn intrinsic_cases(rules: &Rules, family: &Family, space: &Space, table: TableId) -> Vec<Case> {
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
    cases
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
    let of_banks = |case: &Case| banks::features_read(rules, &row.name, case.opcode);
    let read_by_banks = row.cases.first().map(of_banks).unwrap_or_default();
    let features_read = rules.mentions(row.table).features.union(read_by_banks);
    let mut by_features = HashMap::new();
    let mut sampler = Sampler::new(pipeline, &row.cases, space.word);
    // Equal rulings are one, so that they compare by their addresses.
    let mut rulings = HashSet::new();
    let mut lists = Vec::new();
    let mut picks = Vec::new();
    for variant in &family.cpus {
        let subtarget = &variant.subtarget;
        let of_tables = |case| Answer {
            ruling: Arc::clone(rulings.get_or_insert(ruling(rules, subtarget, row, case).into())),
            product: None,
        };
        let mut list: Vec<Answer> = by_features
            .entry(subtarget.features().intersection(features_read))
            .or_insert_with(|| row.cases.iter().map(of_tables).collect::<Vec<_>>())
            .clone();
        let is_sampled =
            |&it: &usize| matches!(list[it].ruling.outcome.keyword(), "lower" | "custom");
        let sampled: Vec<usize> = (0..list.len()).filter(is_sampled).collect();
        for (&index, product) in sampled.iter().zip(sampler.products(variant, &sampled)) {
            list[index].product = product;
        }
        let known = lists.iter().position(|known| *known == list);
        picks.push(known.unwrap_or(lists.len()));
        if known.is_none() {
            lists.push(list);
        }
    }
    Answers { lists, picks }
}

fn ruling(rules: &Rules, subtarget: &Subtarget, row: &Row, case: &Case) -> Ruling {
    let outcome = Outcome::of(rules, subtarget, case);
    let of_banks = |is_uniform| banks::of_case(rules, subtarget, &row.name, case, is_uniform);
    Ruling {
        outcome,
        exceptions: outcome::exceptions(rules, subtarget, case),
        banks: match outcome.decision().is_some_and(|it| it.is_legal()) {
            true => [true, false].map(of_banks),
            false => Default::default(),
        },
    }
}
