//! Queries and decisions in words, the same in every tool.

use crate::mir::Ty;
use crate::rules::{Action, Decision, Query, Rules};

/// `s32, p1`
pub(super) fn types(types: &[Ty]) -> String {
    let present = types.iter().filter(|ty| !ty.is_none());
    present.map(Ty::to_string).collect::<Vec<_>>().join(", ")
}

/// `s32, p1 (s16, align 2)`; the access's type is left out where it is the value's.
pub(super) fn query(query: &Query) -> String {
    let types = types(&query.types);
    if query.mem_type.is_none() {
        return types;
    }
    let mut access = Vec::new();
    if query.mem_type != query.types[0] {
        access.push(query.mem_type.to_string());
    }
    access.push(format!("align {}", query.mem_align));
    if query.atomic {
        access.push("atomic".to_owned());
    }
    if query.volatile {
        access.push("volatile".to_owned());
    }
    format!("{types} ({})", access.join(", "))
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
        | Action::Bitcast { index, to } => format!("{keyword} {index} to {to}"),
        Action::More { index, lanes } | Action::Fewer { index, lanes } => {
            format!("{keyword} {index} to {lanes}")
        }
        Action::Lower(name) | Action::Custom(name) => {
            let name = &rules.action_names()[name.index()].text;
            if parameters.is_empty() {
                format!("{keyword} {name}")
            } else {
                format!("{keyword} {name}({parameters})")
            }
        }
        Action::Libcall | Action::Refuse if !parameters.is_empty() => {
            format!("{keyword} \"{parameters}\"")
        }
        Action::Rewrite => {
            let rule = rules.rule_text(decision.rule);
            let ends = [" for ", " if "].map(|word| rule.find(word).unwrap_or(rule.len()));
            format!("{keyword} {}", &rule[..ends[0].min(ends[1])])
        }
        Action::Legal if rules.leaves_to_host(decision.rule) => "host".to_owned(),
        Action::Legal | Action::Libcall | Action::Refuse => keyword.to_owned(),
    }
}

/// `1 rule`, `2 rules`
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
