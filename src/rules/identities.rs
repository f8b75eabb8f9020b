//! The combiner's rules that the legalizer applies too. They are always the built-in ones.

use serde::{Deserialize, Serialize};

use super::rewrite::{Node, Rewrites};
use super::{RuleError, RuleFile, Rules};
use crate::mir::Opcode;

const PATH: &str = "legalize-rules/generic/combine/identities.rules";
const TEXT: &str = include_str!("../../legalize-rules/generic/combine/identities.rules");

/// A rule such as `(G_ADD x, 0) => x`, in a form that takes no matcher.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub opcode: Opcode,
    /// Which operand is the constant, and its value.
    pub place: usize,
    pub constant: i64,
    /// `None` for the other operand.
    pub result: Option<i64>,
}

impl Rules {
    pub(crate) fn identities(&self) -> Result<&[Identity], RuleError> {
        let identities = self.identities.get_or_init(read);
        identities.as_deref().map_err(RuleError::clone)
    }
}

fn read() -> Result<Vec<Identity>, RuleError> {
    let target = RuleFile::new("any.rules", "format 1\ntarget any");
    let tables = Rules::parse(&[target, RuleFile::new(PATH, TEXT)])?;
    let mut identities = Vec::new();
    for rule in Rewrites::parse(&tables)?.rules() {
        let result = match rule.replacement.results[..] {
            [Node::Integer(number)] => Some(number),
            _ => None,
        };
        let pattern = &rule.pattern;
        let (written, constant) = match *pattern.args() {
            [Node::Integer(constant), Node::Value(_)] => (0, constant),
            [Node::Value(_), Node::Integer(constant)] => (1, constant),
            _ => continue,
        };
        let exchanged = pattern.exchangeable().map(|_| 1 - written);
        for place in [written].into_iter().chain(exchanged) {
            identities.push(Identity {
                opcode: rule.root,
                place,
                constant,
                result,
            });
        }
    }
    Ok(identities)
}
