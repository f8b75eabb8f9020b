//! The legalizer's trace as trees: each decision, and below it those that it led to.

use serde::Serialize;

use super::wording;
use crate::legalize::{Step, may_dissolve};
use crate::mir::Function;
use crate::rules::{Action, Location, Rules};

/// A decision, which may have been made several times in the same way.
#[derive(PartialEq, Serialize)]
pub(super) struct Tree {
    #[serde(flatten)]
    node: Node,
    count: usize,
}

#[derive(Default, PartialEq, Serialize)]
struct Node {
    /// `G_ADD s64`
    operation: String,
    action: String,
    types_before: String,
    types_after: Option<String>,
    rule: Option<String>,
    #[serde(rename = "then")]
    children: Vec<Tree>,
}

/// Each distinct tree, in order of first appearance.
pub(super) fn forest(rules: &Rules, function: &Function, mut steps: &[Step]) -> Vec<Tree> {
    let mut trees: Vec<Tree> = Vec::new();
    while let Some((step, rest)) = steps.split_first() {
        let descendants = rest.iter().take_while(|it| it.depth > step.depth).count();
        let children = forest(rules, function, &rest[..descendants]);
        add(&mut trees, node(rules, function, step, children));
        steps = &rest[descendants..];
    }
    trees
}

/// What a pass other than the legalizer did, by the rule or line at `place`.
pub(super) fn add_step(trees: &mut Vec<Tree>, pass: &str, action: String, place: Option<Location>) {
    let node = Node {
        operation: pass.to_owned(),
        action,
        rule: place.map(|it| it.to_string()),
        ..Node::default()
    };
    add(trees, node);
}

fn add(trees: &mut Vec<Tree>, node: Node) {
    match trees.iter_mut().find(|known| known.node == node) {
        Some(known) => known.count += 1,
        None => trees.push(Tree { node, count: 1 }),
    }
}

fn node(rules: &Rules, function: &Function, step: &Step, children: Vec<Tree>) -> Node {
    let types_after = || {
        let mut types = step.query.types;
        let (index, ty) = step.decision?.action.new_type(&types)?;
        types[index] = ty;
        Some(wording::types(&types))
    };
    Node {
        operation: operation(function, step),
        action: match step.decision {
            Some(decision) => wording::action(rules, decision),
            None if !step.folded => "no rule".to_owned(),
            None if may_dissolve(step.opcode) => "dissolved".to_owned(),
            None => "simplified".to_owned(),
        },
        types_before: wording::types(&step.query.types),
        types_after: types_after(),
        rule: step.decision.map(|it| rules.location(it.rule).to_string()),
        children,
    }
}

/// What the tables were asked about, such as `G_ADD s64`.
pub(super) fn operation(function: &Function, step: &Step) -> String {
    let name = match function.intrinsic(step.input) {
        Some(intrinsic) if step.opcode.is_intrinsic() => intrinsic,
        _ => step.opcode.name(),
    };
    wording::operation(name, &step.query)
}

/// Whether the instruction that these steps are for stayed as it was.
pub(super) fn is_kept(steps: &[Step]) -> bool {
    steps.first().is_some_and(is_legal)
}

/// Whether the tables were asked, and left something to do.
pub(super) fn is_open(step: &Step) -> bool {
    !step.folded && !is_legal(step)
}

fn is_legal(step: &Step) -> bool {
    step.decision.is_some_and(|it| it.action == Action::Legal)
}

/// One line for each decision, indented by its depth.
pub(super) fn lines(forest: &[Tree], indent: usize) -> Vec<String> {
    let mut all = Vec::new();
    for Tree { node, count } in forest {
        let mut line = " ".repeat(indent);
        if *count > 1 {
            line += &format!("{count} × ");
        }
        line += &format!("{}: {}", node.operation, node.action);
        if let Some(types) = &node.types_after {
            line += &format!(" -> {types}");
        }
        if let Some(rule) = &node.rule {
            line += &format!("  [{rule}]");
        }
        all.push(line);
        all.extend(lines(&node.children, indent + 2));
    }
    all
}
