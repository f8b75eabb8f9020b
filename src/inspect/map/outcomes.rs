//! The answers of a target's rows, each written once, and made of parts that are each written once.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::samples::Product;
use crate::inspect::outcome::Outcome;
use crate::rules::banks::BankRuleId;
use crate::rules::{Decision, Rules};

/// All that the page tells of one case on one subtarget.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Answer {
    pub ruling: Arc<Ruling>,
    /// For a lowering or a custom action.
    pub product: Option<Arc<Product>>,
}

/// What the rules say.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Ruling {
    pub outcome: Outcome,
    pub exceptions: Vec<Decision>,
    /// For what is legal, the bank rules that may decide it if it is uniform, and if it is not.
    pub banks: [Vec<BankRuleId>; 2],
}

/// Gives `target` its `outcomes`. Each is a number into its `rulings`, and then, where a sample was run, either the
/// reason for a refusal or a list of numbers into its `operations`.
pub(super) fn describe(rules: &Rules, answers: &[&Answer], target: &mut Value) {
    let mut rulings = IndexSet::new();
    let mut operations = IndexSet::new();
    let mut outcomes = Vec::new();
    for answer in answers {
        let ruling = rulings.insert_full(&answer.ruling).0;
        outcomes.push(match answer.product.as_deref() {
            None => json!([ruling]),
            Some(Product::Refusal(reason)) => json!([ruling, reason]),
            Some(Product::Code(code)) => {
                let numbers = code.iter().map(|counted| operations.insert_full(counted).0);
                json!([ruling, numbers.collect::<Value>()])
            }
        });
    }

    target["outcomes"] = outcomes.into();
    target["rulings"] = rulings
        .iter()
        .map(|it| describe_ruling(rules, it))
        .collect();
    target["operations"] = operations
        .iter()
        .map(|(name, count)| format!("{count} × {name}"))
        .collect();
}

fn describe_ruling(rules: &Rules, ruling: &Ruling) -> Value {
    let rule = ruling.outcome.decision().map(|decision| decision.rule);
    let describe_exception = |decision: &Decision| {
        json!({
            "kind": decision.action.keyword(),
            "rule": rules.rule_text(decision.rule),
            "location": rules.location(decision.rule).to_string(),
        })
    };
    let describe_bank_rule = |&rule: &BankRuleId| json!({ "rule": rules.bank_text(rule), "location": rules.bank_location(rule).to_string() });
    let banks = ruling.banks.iter();
    json!({
        "banks": banks.map(|it| it.iter().map(describe_bank_rule).collect::<Value>()).collect::<Value>(),
        "kind": ruling.outcome.keyword(),
        "action": ruling.outcome.describe(rules),
        "location": rule.map(|rule| rules.location(rule).to_string()),
        "rule": rule.map(|rule| rules.rule_text(rule)),
        "exceptions": ruling.exceptions.iter().map(describe_exception).collect::<Value>(),
    })
}
