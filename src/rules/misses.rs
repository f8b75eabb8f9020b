//! Why the rules of a table did not match a query.

use super::anatomy::one_line;
use super::expr::{Binary, Expr, Node, Scope, Unary, Value};
use super::rule::{Effect, Miss, Rule, Wanted};
use super::{Query, RuleId, Rules, Subtarget, TableId};

/// A rule that was tried and did not match.
pub(crate) struct Missed {
    pub rule: RuleId,
    /// One feature, one part of the condition or one type of a tuple is all that stood in the way.
    pub is_near: bool,
    pub reason: String,
}

impl Rules {
    /// Each rule that is tried before one matches, in order.
    pub(crate) fn misses(&self, subtarget: &Subtarget, query: &Query) -> Vec<Missed> {
        let mut misses = Vec::new();
        self.collect_misses(
            query.table,
            &self.scope(subtarget.features(), query),
            &mut misses,
        );
        misses
    }

    /// True once a rule matches.
    fn collect_misses(&self, table: TableId, scope: &Scope, misses: &mut Vec<Missed>) -> bool {
        self.tables[table].iter().any(|&id| {
            let rule = &self.rules[id];
            let miss = match (
                rule.admits(scope),
                self.used_table(rule.effect, scope.query.table),
            ) {
                (Ok(()), Some(used)) => return self.collect_misses(used, scope, misses),
                (Ok(()), None) => rule.effect.action(scope).err(),
                (Err(miss), _) => Some(miss),
            };
            misses.extend(miss.map(|miss| {
                let (is_near, reason) = self.reason(rule, miss, scope);
                Missed {
                    rule: id,
                    is_near,
                    reason,
                }
            }));
            miss.is_none()
        })
    }

    fn reason(&self, rule: &Rule, miss: Miss, scope: &Scope) -> (bool, String) {
        let would_act = matches!(rule.effect, Effect::Use(_) | Effect::UseDefault)
            || rule.effect.action(scope).is_ok();
        match (miss, rule.condition) {
            (Miss::Pattern, condition) => {
                let (wrong, reason) = self.pattern_reason(rule, scope);
                (
                    wrong == 1
                        && would_act
                        && condition.is_none_or(|expr| scope.truth(expr) == Some(true)),
                    reason,
                )
            }
            (Miss::Condition, Some(condition)) => {
                let mut causes = Vec::new();
                self.causes(condition, scope, &mut causes);
                (
                    would_act && false_conjuncts(condition, scope) == 1,
                    causes.join(", and "),
                )
            }
            (Miss::Operands, _) => (false, "it is only for some operands".into()),
            (Miss::Undefined, Some(condition)) if self.asks_instruction(condition) => (
                false,
                "it depends on the instruction's operands, flags or symbol".into(),
            ),
            (Miss::Action, _) => (false, action_reason(rule.effect, scope)),
            _ => (
                false,
                "an expression divides by zero, overflows or makes an impossible type".into(),
            ),
        }
    }

    /// For the pattern that is wrong at the fewest indices: how many those are, and what stands there.
    fn pattern_reason(&self, rule: &Rule, scope: &Scope) -> (usize, String) {
        let types = scope.query.types;
        let wrong = |pattern: &[Wanted; 3]| {
            (0..3)
                .filter(|&at| !pattern[at].fits(types[at], scope))
                .collect::<Vec<_>>()
        };
        let nearest = self.patterns[rule.patterns.clone()]
            .iter()
            .map(wrong)
            .min_by_key(Vec::len)
            .unwrap_or_default();
        let found: Vec<String> = nearest
            .iter()
            .map(|&at| format!("t{at} is `{}`", types[at]))
            .collect();
        (
            nearest.len(),
            format!("no pattern fits: {}", found.join(" and ")),
        )
    }

    /// The smallest parts of a condition that give it its value.
    pub(crate) fn causes(&self, expr: Expr, scope: &Scope, causes: &mut Vec<String>) {
        let (node, span) = (&self.exprs.nodes[expr], self.spans[expr]);
        let (Some(truth), text) = (scope.truth(expr), one_line(span.text(&self.files))) else {
            return;
        };
        let shown = |operand: Expr| {
            let (node, span) = (&self.exprs.nodes[operand], self.spans[operand]);
            let value = scope.value(operand).filter(|value| {
                !matches!((node, value), (Node::Constant(_), _) | (_, Value::Bool(_)))
            });
            value.map(|value| format!("`{}` is {value}", one_line(span.text(&self.files))))
        };
        match *node {
            Node::Unary(Unary::Not, operand) => self.causes(operand, scope, causes),
            Node::Binary(Binary::And | Binary::Or, left, right) => {
                let deciding = [left, right]
                    .into_iter()
                    .filter(|&side| scope.truth(side) == Some(truth));
                deciding.for_each(|side| self.causes(side, scope, causes));
            }
            Node::Choice(condition, yes, no) => {
                self.causes(condition, scope, causes);
                self.causes(
                    if scope.truth(condition) == Some(true) {
                        yes
                    } else {
                        no
                    },
                    scope,
                    causes,
                );
            }
            Node::Call(body, ref arguments) => {
                let mut inner = Vec::new();
                self.causes(
                    body,
                    &Scope {
                        arguments: &Vec::from_iter(
                            arguments.iter().map_while(|&it| scope.value(it)),
                        ),
                        ..*scope
                    },
                    &mut inner,
                );
                causes.push(format!("`{text}` is {truth}, as {}", inner.join(", and ")));
            }
            Node::Feature(_) => causes.push(format!(
                "the feature `{text}` is {}",
                if truth { "on" } else { "off" }
            )),
            _ => {
                let values: Vec<String> = node.operands().into_iter().filter_map(shown).collect();
                let values = if values.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", values.join(", "))
                };
                causes.push(format!("`{text}` is {truth}{values}"));
            }
        }
    }
}

fn false_conjuncts(expr: Expr, scope: &Scope) -> usize {
    match scope.rules.exprs.nodes[expr] {
        Node::Binary(Binary::And, left, right) => {
            false_conjuncts(left, scope) + false_conjuncts(right, scope)
        }
        _ => usize::from(scope.truth(expr) != Some(true)),
    }
}

fn action_reason(effect: Effect, scope: &Scope) -> String {
    let value = |expr| {
        scope
            .value(expr)
            .map_or("its argument".into(), |value| value.to_string())
    };
    let (index, needs) = match effect {
        Effect::Widen(index, to) => (index, format!("integer lanes narrower than {}", value(to))),
        Effect::Narrow(index, to) => (index, format!("a scalar wider than {}", value(to))),
        Effect::Clamp(index, least, most) => (
            index,
            format!("a scalar outside {} to {}", value(least), value(most)),
        ),
        Effect::More(index, lanes) => (
            index,
            format!("a vector of fewer than {} lanes", value(lanes)),
        ),
        Effect::Fewer(index, lanes) => (
            index,
            format!("a vector of more than {} lanes", value(lanes)),
        ),
        Effect::Scalarize(index) => (index, "a vector".into()),
        Effect::Bitcast(index, to) => (index, format!("another type of the size of {}", value(to))),
        Effect::Fixed(_) | Effect::Use(_) | Effect::UseDefault | Effect::Rewrite(_) => {
            return String::new();
        }
    };
    format!(
        "it needs {needs}, and t{index} is `{}`",
        scope.query.types[usize::from(index)]
    )
}
