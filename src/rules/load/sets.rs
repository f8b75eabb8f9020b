//! Sets of types, and the patterns that are made of them.

use super::{Lazy, Loader, Symbol};
use crate::mir::Ty;
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind;
use crate::rules::expr::Set;
use crate::rules::rule::{Pattern, Wanted};
use crate::rules::source::Span;

const MAX_SET_TYPES: usize = 1024;

impl<'a> Loader<'a> {
    /// Takes a type or `word` if one comes next.
    pub(super) fn type_literal(&self, cursor: &mut Cursor<'a>) -> Parsed<Option<Ty>> {
        if cursor.eat("word") {
            Ok(Some(self.description.word))
        } else {
            cursor.ty(|space| self.description.pointer_bits(space))
        }
    }

    pub(super) fn pattern(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Pattern> {
        let mut pattern = [Wanted::Any; 3];
        if !cursor.eat("(") {
            pattern[0] = self.wanted(cursor)?;
            return Ok(pattern);
        }
        let mut places = pattern.iter_mut();
        cursor.each(|cursor| {
            let too_long = || {
                cursor.error(
                    RuleErrorKind::Syntax,
                    cursor.span(),
                    "a tuple has at most three types",
                )
            };
            let place = places.next().ok_or_else(too_long)?;
            *place = self.wanted(cursor)?;
            Ok(())
        })?;
        cursor.expect(")")?;
        Ok(pattern)
    }

    fn wanted(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Wanted> {
        if cursor.eat("_") {
            return Ok(Wanted::Any);
        }
        if let Some(ty) = self.type_literal(cursor)? {
            return Ok(Wanted::Exactly(ty));
        }
        let (name, span) = cursor.word("a type or a set")?;
        self.set_named(name, span).map(Wanted::OneOf)
    }

    /// What follows `in`: a set's name, or members in parentheses.
    pub(super) fn set_operand(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Set> {
        if !cursor.eat("(") {
            let (name, span) = cursor.word("a set, or types in parentheses")?;
            return self.set_named(name, span);
        }
        let set = self.members(cursor)?;
        cursor.expect(")")?;
        Ok(set)
    }

    pub(super) fn set_named(&mut self, name: &'a str, span: Span) -> Parsed<Set> {
        let mut cursor = match self.symbols.get(name) {
            Some(&(Symbol::Set(Lazy::Done(set)), _)) => return Ok(set),
            Some(&(Symbol::Set(Lazy::Waiting(cursor)), _)) => cursor,
            Some((Symbol::Set(Lazy::Compiling), _)) => return Err(self.recursive(span)),
            Some(_) => {
                let error = self.error(
                    RuleErrorKind::Type,
                    span,
                    format!("`{name}` is not a type or a set"),
                );
                return Err(error.with_help("a condition follows `if`"));
            }
            None => {
                let sets = self
                    .symbols
                    .iter()
                    .filter(|(_, (symbol, _))| matches!(symbol, Symbol::Set(_)));
                return Err(self.unknown("type or set", span, sets.map(|(name, _)| *name)));
            }
        };
        self.advance(name, Symbol::Set(Lazy::Compiling));
        cursor.expect("=")?;
        let set = self.nested(span, |loader| loader.members(&mut cursor))?;
        cursor.end_line()?;
        self.advance(name, Symbol::Set(Lazy::Done(set)));
        Ok(set)
    }

    pub(super) fn advance(&mut self, name: &str, state: Symbol<'a>) {
        if let Some((symbol, _)) = self.symbols.get_mut(name) {
            *symbol = state;
        }
    }

    fn members(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Set> {
        let mut types = Vec::new();
        cursor.each(|cursor| {
            let start = *cursor;
            match self.wanted(cursor)? {
                Wanted::Any => return Err(start.expected("a type or a set")),
                Wanted::Exactly(ty) => types.push(ty),
                Wanted::OneOf(set) => types.extend(&self.exprs.sets[set]),
            }
            if types.len() > MAX_SET_TYPES || !cursor.sees(",") {
                types.sort_unstable();
                types.dedup();
            }
            if types.len() > MAX_SET_TYPES {
                let message = format!("a set has at most {MAX_SET_TYPES} types");
                return Err(cursor.error(RuleErrorKind::Limit, start.span(), message));
            }
            Ok(())
        })?;
        Ok(self.exprs.sets.push(types))
    }
}
