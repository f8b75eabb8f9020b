//! Sets of types, and the patterns that are made of them.

use super::{Lazy, Loader, Symbol};
use crate::mir::Ty;
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::description::VaryingType;
use crate::rules::error::RuleErrorKind::{Limit, Syntax, Type};
use crate::rules::expr::{Members, Set};
use crate::rules::features::Features;
use crate::rules::rule::{Pattern, Wanted};
use crate::rules::source::Span;

const MAX_SET_TYPES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum TypeLiteral {
    Fixed(Ty),
    Varying(VaryingType),
}

impl<'a> Loader<'a> {
    /// Takes a type, `word` or `lane_mask` if one comes next.
    pub(super) fn type_literal(&self, cursor: &mut Cursor<'a>) -> Parsed<Option<TypeLiteral>> {
        let target = &self.description;
        if cursor.eat("word") {
            return Ok(Some(match target.word.varies() {
                true => TypeLiteral::Varying(VaryingType::Word),
                false => TypeLiteral::Fixed(target.word(Features::default())),
            }));
        }
        if cursor.sees("lane_mask") && self.symbol("lane_mask", cursor.span()).is_none() {
            cursor.take();
            return Ok(Some(TypeLiteral::Varying(VaryingType::LaneMask)));
        }
        let ty = cursor.ty(|space| target.pointer_bits(Features::default(), space))?;
        Ok(ty.map(
            |ty| match ty.lane().is_pointer() && target.pointers.varies() {
                true => TypeLiteral::Varying(VaryingType::Pointer {
                    space: ty.space(),
                    lanes: ty.lanes(),
                }),
                false => TypeLiteral::Fixed(ty),
            },
        ))
    }

    pub(super) fn possible_types(&self, literal: TypeLiteral) -> Vec<Ty> {
        match literal {
            TypeLiteral::Fixed(ty) => vec![ty],
            TypeLiteral::Varying(ty) => self.description.possible_types(ty),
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
            let Some(place) = places.next() else {
                return cursor.fail(Syntax, cursor.span(), "a tuple has at most three types");
            };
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
        match self.type_literal(cursor)? {
            Some(TypeLiteral::Fixed(ty)) => Ok(Wanted::Exactly(ty)),
            Some(TypeLiteral::Varying(ty)) => Ok(Wanted::Varying(ty)),
            None => {
                let (name, span) = cursor.word("a type or a set")?;
                self.set_named(name, span).map(Wanted::OneOf)
            }
        }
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
        let mut cursor = match self.symbol(name, span) {
            Some(Symbol::Set(Lazy::Done(set))) => return Ok(set),
            Some(Symbol::Set(Lazy::Waiting(cursor))) => cursor,
            Some(Symbol::Set(Lazy::Compiling)) => return Err(self.recursive(span)),
            Some(_) => {
                let error = self.error(Type, span, format!("`{name}` is not a type or a set"));
                return Err(error.with_help("a condition follows `if`"));
            }
            None => {
                let sets = self
                    .symbols
                    .iter()
                    .filter(|(_, symbol)| matches!(symbol, Symbol::Set(_)));
                return Err(self.unknown("type or set", span, sets.map(|(name, _)| name)));
            }
        };
        self.advance(name, span, Symbol::Set(Lazy::Compiling));
        cursor.expect("=")?;
        let set = self.nested(span, |loader| loader.members(&mut cursor))?;
        cursor.end_line()?;
        self.advance(name, span, Symbol::Set(Lazy::Done(set)));
        Ok(set)
    }

    fn members(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Set> {
        let mut members = Members::default();
        cursor.each(|cursor| {
            let start = *cursor;
            let mut varying = Vec::new();
            match self.wanted(cursor)? {
                Wanted::Any => return Err(start.expected("a type or a set")),
                Wanted::Exactly(ty) => members.fixed.push(ty),
                Wanted::Varying(ty) => varying.push(ty),
                Wanted::OneOf(set) => {
                    members.fixed.extend(&self.exprs.sets[set].fixed);
                    varying.extend(&self.exprs.sets[set].varying);
                }
            }
            varying.retain(|ty| !members.varying.contains(ty));
            members.varying.append(&mut varying);
            if members.fixed.len() > MAX_SET_TYPES || !cursor.sees(",") {
                members.fixed.sort_unstable();
                members.fixed.dedup();
            }
            if members.fixed.len().max(members.varying.len()) > MAX_SET_TYPES {
                let message = format!("a set has at most {MAX_SET_TYPES} types");
                return cursor.fail(Limit, start.span(), message);
            }
            Ok(())
        })?;
        Ok(self.exprs.sets.push(members))
    }
}
