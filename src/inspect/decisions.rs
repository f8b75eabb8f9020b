//! The legalizer's trace as trees: each decision, and below it those that it led to.

use std::iter::Peekable;

use serde_json::{Value, json};

use super::wording;
use crate::legalize::{Step, may_dissolve};
use crate::mir::Function;
use crate::rules::{Action, Rules};

#[derive(PartialEq)]
pub(super) struct Tree {
    /// `G_ADD s64`
    operation: String,
    action: String,
    types_before: String,
    types_after: Option<String>,
    rule: Option<String>,
    children: Vec<(Tree, usize)>,
}

/// Each distinct tree, in order of first appearance, with how often it occurs.
pub(super) fn forest(rules: &Rules, function: &Function, steps: &[Step]) -> Vec<(Tree, usize)> {
    grow(rules, function, &mut steps.iter().peekable(), 0)
}

fn grow<'s>(
    rules: &Rules,
    function: &Function,
    steps: &mut Peekable<impl Iterator<Item = &'s Step>>,
    depth: usize,
) -> Vec<(Tree, usize)> {
    let mut trees: Vec<(Tree, usize)> = Vec::new();
    while let Some(step) = steps.next_if(|step| step.depth >= depth) {
        let mut types = step.query.types;
        let changed = step
            .decision
            .and_then(|decision| decision.action.new_type(&types));
        changed
            .into_iter()
            .for_each(|(index, ty)| types[index] = ty);
        let name = function
            .intrinsic(step.input)
            .filter(|_| step.opcode.is_intrinsic())
            .unwrap_or(step.opcode.name());
        let tree = Tree {
            operation: wording::operation(name, &step.query),
            action: match step.decision {
                Some(decision) => wording::action(rules, decision),
                None if !step.folded => "no rule".to_owned(),
                None if may_dissolve(step.opcode) => "dissolved".to_owned(),
                None => "simplified".to_owned(),
            },
            types_before: wording::types(&step.query.types),
            types_after: changed.map(|_| wording::types(&types)),
            rule: step
                .decision
                .map(|decision| rules.location(decision.rule).to_string()),
            children: grow(rules, function, steps, step.depth + 1),
        };
        match trees.iter_mut().find(|known| known.0 == tree) {
            Some(known) => known.1 += 1,
            None => trees.push((tree, 1)),
        }
    }
    trees
}

/// Whether the instruction that these steps are for stayed as it was.
pub(super) fn is_kept(steps: &[Step]) -> bool {
    steps
        .first()
        .and_then(|step| step.decision)
        .is_some_and(|decision| decision.action == Action::Legal)
}

/// One line for each decision, indented by its depth.
pub(super) fn lines(forest: &[(Tree, usize)], indent: usize) -> Vec<String> {
    let of_tree = |(tree, count): &(Tree, usize)| {
        let times = if *count > 1 {
            format!("{count} × ")
        } else {
            String::new()
        };
        let after = tree
            .types_after
            .as_ref()
            .map(|types| format!(" -> {types}"))
            .unwrap_or_default();
        let rule = tree
            .rule
            .as_ref()
            .map(|rule| format!("  [{rule}]"))
            .unwrap_or_default();
        let line = format!(
            "{:indent$}{times}{}: {}{after}{rule}",
            "", tree.operation, tree.action
        );
        [line].into_iter().chain(lines(&tree.children, indent + 2))
    };
    forest.iter().flat_map(of_tree).collect()
}

pub(super) fn to_json(forest: &[(Tree, usize)]) -> Value {
    let of_tree = |(tree, count): &(Tree, usize)| {
        json!({
            "operation": tree.operation,
            "action": tree.action,
            "types_before": tree.types_before,
            "types_after": tree.types_after,
            "rule": tree.rule,
            "count": count,
            "then": to_json(&tree.children),
        })
    };
    forest.iter().map(of_tree).collect()
}
