//! Queries and decisions in words, the same in every tool.

use crate::mir::Ty;
use crate::rules::{Action, Decision, Query, Rules};

/// `s32, p1`
pub(super) fn types(types: &[Ty]) -> String {
    types
        .iter()
        .filter(|ty| !ty.is_none())
        .map(Ty::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

/// `s32, p1 (s16, align 2)`; the access's type is left out where it is the value's.
pub(super) fn query(query: &Query) -> String {
    if query.mem_type.is_none() {
        return types(&query.types);
    }
    let size = if query.mem_type == query.types[0] {
        String::new()
    } else {
        format!("{}, ", query.mem_type)
    };
    let [atomic, volatile] = [(query.atomic, ", atomic"), (query.volatile, ", volatile")]
        .map(|(on, word)| if on { word } else { "" });
    format!(
        "{} ({size}align {}{atomic}{volatile})",
        types(&query.types),
        query.mem_align
    )
}

/// `G_ADD s32`
pub(super) fn operation(name: &str, at: &Query) -> String {
    format!("{name} {}", query(at)).trim_end().to_owned()
}

/// The action as a rule would spell it with its expressions worked out: `widen 0 to s32`.
pub(super) fn action(rules: &Rules, decision: Decision) -> String {
    let keyword = decision.action.keyword();
    let parameters = rules.parameters(decision.rule).join(", ");
    match decision.action {
        Action::Fewer { index, lanes: 1 } => format!("{keyword} {index}"),
        Action::Widen { index, to }
        | Action::Narrow { index, to }
        | Action::Bitcast { index, to } => {
            format!("{keyword} {index} to {to}")
        }
        Action::More { index, lanes } | Action::Fewer { index, lanes } => {
            format!("{keyword} {index} to {lanes}")
        }
        Action::Lower(name) | Action::Custom(name) => {
            let parameters = if parameters.is_empty() {
                parameters
            } else {
                format!("({parameters})")
            };
            format!(
                "{keyword} {}{parameters}",
                rules.action_names()[name.index()].text
            )
        }
        Action::Libcall | Action::Refuse => format!("{keyword} \"{parameters}\""),
        Action::Legal | Action::Rewrite => keyword.to_owned(),
    }
}

/// `1 rule`, `2 rules`
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
