//! The rules of the files in `combine/` folders.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Node, Replacement, Sieve};
use crate::mir::{Name, Opcode};
use crate::rules::compiled::Deferred;
use crate::rules::expr::Expr;
use crate::rules::facts::Test;
use crate::rules::{Query, RuleError, Rules, Scope, Span, Subtarget, TableId, load};

/// All of a target's combiner rules, in the order in which they are tried.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Rewrites {
    /// What the table files declare, and the expressions of these rules. It has no tables.
    pub declared: Rules,
    pub passes: Vec<String>,
    /// The passes that only apply their rules, once to each instruction.
    pub peepholes: Vec<String>,
    pub rules: Vec<CombinerRule>,
    pub forms: Deferred<Vec<Form>>,
}

/// What it takes to find a rule. It reads as its [`Body`] too.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct CombinerRule {
    pub passes: SmallVec<[Name; 4]>,
    pub root: Opcode,
    pub sieves: SmallVec<[Sieve; 2]>,
    pub reads_uniformity: bool,
    /// The conditions of the guards that read only features. A rule that fails one is never decoded.
    pub of_subtarget: SmallVec<[Expr; 2]>,
    pub body: Deferred<Body>,
}

/// Most rules that are tried do not fire, and only a report needs their texts.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Body {
    pub name: String,
    pub span: Span,
    pub pattern: Node,
    /// Those that the pattern binds, by their index.
    pub names: Deferred<Vec<String>>,
    pub replacement: Deferred<Replacement>,
    pub guards: Vec<Guard>,
    /// Some expression in it reads `t0` or another part of the root's query.
    pub reads_query: bool,
}

impl std::ops::Deref for CombinerRule {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        &self.body
    }
}

/// One of the conditions that `&&` joins after a rule's `if`.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Guard {
    pub condition: Expr,
    pub text: Deferred<String>,
    /// Where the condition is one test or its negation: the test, and whether it must hold.
    pub test: Option<(Test, bool)>,
    /// The condition reads nothing but features.
    pub is_of_subtarget: bool,
}

/// Ways to write a value as several operands of a target instruction. The first that matches is used.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub(crate) struct Form {
    pub name: String,
    pub ways: Deferred<Vec<Spelling>>,
}

/// One way of a form.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spelling {
    pub pattern: Node,
    /// If the pattern is an operation: what the instruction that makes the value must be, and pass.
    pub maker: Option<(Opcode, Sieve)>,
    pub operands: Vec<Node>,
    pub condition: Option<Expr>,
}

impl Rewrites {
    /// Whether the guards of `rule` hold that read nothing but features, and whether `tables` have calls.
    pub fn suits_subtarget(
        &self,
        tables: &Rules,
        rule: &CombinerRule,
        subtarget: &Subtarget,
    ) -> bool {
        let no_query = Query::new(TableId::EMPTY, &[]);
        let scope = self.scope(tables, subtarget, &no_query);
        (rule.of_subtarget.iter()).all(|&condition| scope.truth(condition) == Some(true))
    }

    /// For evaluating guards, with no instruction to ask. `tables` say what is legal.
    pub fn scope<'a>(
        &'a self,
        tables: &'a Rules,
        subtarget: &Subtarget,
        query: &'a Query,
    ) -> Scope<'a> {
        Scope {
            tables,
            ..self.declared.scope(subtarget.features(), query)
        }
    }

    /// Reads the combiner files that `rules` kept. The shared rules come before a target's own.
    pub fn parse(rules: &Rules) -> Result<Rewrites, RuleError> {
        load::load_with_combiners(rules.files())
    }

    pub fn pass_names(&self) -> impl Iterator<Item = &str> {
        self.passes.iter().map(String::as_str)
    }

    pub fn rules(&self) -> &[CombinerRule] {
        &self.rules
    }
}
