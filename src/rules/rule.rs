//! One rule, and whether it matches a query.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::description::VaryingType;
use super::expr::{Expr, Scope, Set, Value};
use super::facts::Question;
use super::query::{Action, TableId};
use super::source::Span;
use crate::mir::Ty;

#[derive(Serialize, Deserialize)]
pub(crate) struct Rule {
    /// In `Rules::patterns`. One of them must fit, unless there are none.
    pub patterns: Range<usize>,
    pub condition: Option<Expr>,
    pub effect: Effect,
    pub parameters: Vec<String>,
    pub span: Span,
}

/// What each type index must be.
pub(crate) type Pattern = [Wanted; 3];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Wanted {
    Any,
    Exactly(Ty),
    Varying(VaryingType),
    OneOf(Set),
}

/// An action whose types are still expressions. The `u8` is a type index.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Effect {
    Fixed(Action),
    Widen(u8, Expr),
    Narrow(u8, Expr),
    Clamp(u8, Expr, Expr),
    More(u8, Expr),
    Fewer(u8, Expr),
    Scalarize(u8),
    Bitcast(u8, Expr),
    /// Try the rules of a group.
    Use(TableId),
    /// Try the rules of the opcode's `default` block.
    UseDefault,
    /// By its index among the rewrites.
    Rewrite(usize),
}

/// Why a rule does not match, in the order in which that is found out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Miss {
    Pattern,
    /// The operands do not fit the patterns of its rewrite.
    Operands,
    Condition,
    /// An expression has no value.
    Undefined,
    /// The action cannot change this type, or would not change it in its own direction.
    Action,
}

impl Rule {
    /// Checks the `for` and `if` parts.
    pub fn admits(&self, scope: &Scope) -> Result<(), Miss> {
        let patterns = &scope.rules.patterns[self.patterns.clone()];
        let fits = |pattern: &Pattern| {
            pattern
                .iter()
                .zip(scope.query.types)
                .all(|(wanted, ty)| wanted.fits(ty, scope))
        };
        if !patterns.is_empty() && !patterns.iter().any(fits) {
            return Err(Miss::Pattern);
        }
        if let Effect::Rewrite(index) = self.effect {
            // Plain names are bound without asking, so that the decision can still be remembered.
            if !scope.rules.rewrites[index].is_selective() {
                Question::Name(index).put(scope.rules, scope.facts);
            } else if Question::Bind(index).put(scope.rules, scope.facts) != Some(Value::Bool(true))
            {
                return Err(Miss::Operands);
            }
        }
        match self
            .condition
            .map_or(Some(true), |condition| scope.truth(condition))
        {
            Some(true) => Ok(()),
            Some(false) => Err(Miss::Condition),
            None => Err(Miss::Undefined),
        }
    }
}

impl Wanted {
    pub fn fits(self, ty: Ty, scope: &Scope) -> bool {
        match self {
            Wanted::Any => true,
            Wanted::Exactly(wanted) => wanted == ty,
            Wanted::Varying(wanted) => scope.resolve(wanted) == ty,
            Wanted::OneOf(set) => scope.contains(set, ty),
        }
    }
}

impl Effect {
    pub fn expressions(self) -> Vec<Expr> {
        match self {
            Effect::Fixed(_)
            | Effect::Scalarize(_)
            | Effect::Use(_)
            | Effect::UseDefault
            | Effect::Rewrite(_) => Vec::new(),
            Effect::Widen(_, to) | Effect::Narrow(_, to) | Effect::Bitcast(_, to) => vec![to],
            Effect::More(_, lanes) | Effect::Fewer(_, lanes) => vec![lanes],
            Effect::Clamp(_, least, most) => vec![least, most],
        }
    }

    pub fn action(self, scope: &Scope) -> Result<Action, Miss> {
        let at = |index: u8| scope.query.types[usize::from(index)];
        let require = |holds: bool| if holds { Ok(()) } else { Err(Miss::Action) };
        let ty = |expr| scope.ty(expr).ok_or(Miss::Undefined);
        let lanes = |index, expr| {
            require(at(index).is_vector())?;
            scope
                .lane_count(expr, at(index).lane())
                .ok_or(Miss::Undefined)
        };
        match self {
            Effect::Fixed(action) => Ok(action),
            Effect::Widen(index, to) => {
                require(at(index).lane().is_scalar())?;
                let to = ty(to)?;
                require(to.is_scalar() && to.bits() > at(index).lane_bits())
                    .and(Ok(Action::Widen { index, to }))
            }
            Effect::Narrow(index, to) => {
                require(at(index).is_scalar())?;
                let to = ty(to)?;
                require(to.is_scalar() && to.bits() < at(index).bits())
                    .and(Ok(Action::Narrow { index, to }))
            }
            Effect::Clamp(index, least, most) => {
                require(at(index).is_scalar())?;
                Effect::Widen(index, least)
                    .action(scope)
                    .or_else(|_| Effect::Narrow(index, most).action(scope))
            }
            Effect::More(index, count) => {
                let lanes = lanes(index, count)?;
                require(lanes > at(index).lanes()).and(Ok(Action::More { index, lanes }))
            }
            Effect::Fewer(index, count) => {
                let lanes = lanes(index, count)?;
                require(lanes < at(index).lanes()).and(Ok(Action::Fewer { index, lanes }))
            }
            Effect::Scalarize(index) => {
                require(at(index).is_vector()).and(Ok(Action::Fewer { index, lanes: 1 }))
            }
            Effect::Bitcast(index, to) => {
                let to = ty(to)?;
                require(to != at(index) && to.bits() == at(index).bits())
                    .and(Ok(Action::Bitcast { index, to }))
            }
            Effect::Rewrite(_) => Ok(Action::Rewrite),
            Effect::Use(_) | Effect::UseDefault => Err(Miss::Action),
        }
    }
}
