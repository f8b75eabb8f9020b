//! How refusals speak of queries and decisions.

use crate::mir::Opcode;
use crate::rules::{Action, Decision, Query, Rules};

/// One step from an input instruction toward legal ones.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub opcode: Opcode,
    pub query: Query,
    pub decision: Decision,
}

/// The types, and the access if there is one.
pub(crate) fn describe(query: &Query) -> String {
    let types: Vec<String> = query
        .types
        .iter()
        .filter(|ty| !ty.is_none())
        .map(|ty| format!("`{ty}`"))
        .collect();
    let mut text = if types.is_empty() {
        "no type".to_owned()
    } else {
        types.join(", ")
    };
    if !query.mem_type.is_none() {
        let kind = if query.atomic {
            "atomic access"
        } else {
            "access"
        };
        text += &format!(
            " ({kind} of `{}`, align {})",
            query.mem_type, query.mem_align
        );
    }
    text
}

impl Link {
    /// Where the rule stands, and what it does.
    pub fn describe(&self, rules: &Rules) -> String {
        let subject = format!("`{}` at {}", self.opcode.name(), describe(&self.query));
        let deed = match self.decision.action {
            Action::Widen { to, .. } => format!("widens {subject} to `{to}`"),
            Action::Narrow { to, .. } => format!("narrows {subject} to `{to}`"),
            Action::More { lanes, .. } => format!("pads {subject} to {lanes} lanes"),
            Action::Fewer { lanes: 1, .. } => format!("scalarizes {subject}"),
            Action::Fewer { lanes, .. } => format!("splits {subject} into {lanes} lanes"),
            Action::Bitcast { to, .. } => format!("bitcasts {subject} to `{to}`"),
            Action::Lower(name) | Action::Custom(name) => {
                format!(
                    "lowers {subject} by `{}`",
                    rules.action_names()[name.index()].text
                )
            }
            Action::Libcall => format!("makes a library call of {subject}"),
            Action::Rewrite => format!("rewrites {subject}"),
            Action::Legal => format!("keeps {subject}"),
            Action::Refuse => format!("refuses {subject}"),
        };
        format!("{} {deed}", rules.location(self.decision.rule))
    }
}
