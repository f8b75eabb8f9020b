//! Choices: the parts of a name that depend on a type, an ordering or a feature.
//!
//! What names a choice is read once for each of its rows, and so becomes plain declarations or plain rewrites.

use super::Loader;
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind::Limit;
use crate::rules::expr::Expr;
use crate::rules::lexer::Kind;
use crate::rules::source::Span;

/// How often one declaration or rewrite is read.
const MAX_READINGS: usize = 256;

pub(super) struct Choice<'a> {
    names: Vec<(&'a str, Span)>,
    /// Never empty. Each has a text for each name, and may have a condition.
    rows: Vec<(Vec<&'a str>, Option<Expr>)>,
}

/// The choices that the text in hand has named so far, each with the row that it takes in this reading.
pub(super) type Taken = Vec<(usize, usize)>;

impl<'a> Loader<'a> {
    /// `NAMES { "TEXT", … if CONDITION … }`
    pub(super) fn choice(&mut self, mut cursor: Cursor<'a>) -> Parsed<()> {
        let names = cursor.list(|cursor| cursor.word("a name"))?;
        for (place, &(name, span)) in names.iter().enumerate() {
            let others = self.choices.iter().flat_map(|other| &other.names);
            if let Some(&(_, first)) = others.chain(&names[..place]).find(|it| it.0 == name) {
                return Err(self.twice(span, first, &format!("the choice `{name}` is defined")));
            }
        }
        cursor.open_block("`,` or `{`")?;
        let mut rows = Vec::new();
        while rows.is_empty() || !cursor.eat("}") {
            let mut texts = vec![cursor.string("a text in quotes")?];
            for _ in 1..names.len() {
                cursor.expect(",")?;
                texts.push(cursor.string("a text in quotes")?);
            }
            rows.push((texts, self.condition_if_any(&mut cursor)?));
            cursor.end_line_in_block()?;
        }
        self.choices.push(Choice { names, rows });
        cursor.end_line()
    }

    /// Calls `read` at `cursor` for each way to take a row of every choice that it names, and gives each result with
    /// the conditions of its rows. The first result whose conditions hold has the first row that holds of each choice.
    pub(super) fn for_each_choice<T>(
        &mut self,
        cursor: &mut Cursor<'a>,
        mut read: impl FnMut(&mut Self, &mut Cursor<'a>) -> Parsed<T>,
    ) -> Parsed<Vec<(Vec<Expr>, T)>> {
        let start = *cursor;
        let mut readings = Vec::new();
        let mut taken = Taken::new();
        while readings.len() < MAX_READINGS {
            *cursor = start;
            self.taken = Some(taken);
            let reading = read(self, cursor)?;
            taken = self.taken.take().unwrap_or_default();
            let rows = |choice: usize| &self.choices[choice].rows;
            let conditions = taken.iter().filter_map(|&(it, row)| rows(it)[row].1);
            readings.push((conditions.collect(), reading));
            let has_next = |&(choice, row): &(usize, usize)| row + 1 < rows(choice).len();
            let Some(last) = taken.iter().rposition(has_next) else {
                return Ok(readings);
            };
            // Later choices start again at their first rows.
            taken.truncate(last + 1);
            taken[last].1 += 1;
        }
        let message = format!("these choices make more than {MAX_READINGS} combinations");
        cursor.fail(Limit, cursor.since(start.span()), message)
    }

    /// What the choice `name` stands for in this reading.
    pub(super) fn chosen(&mut self, name: &str) -> Option<&'a str> {
        let place_in = |choice: &Choice| choice.names.iter().position(|it| it.0 == name);
        let mut choices = self.choices.iter().enumerate();
        let (index, place) = choices.find_map(|(index, it)| Some((index, place_in(it)?)))?;
        let taken = self.taken.as_mut()?;
        let row = taken.iter().find(|it| it.0 == index).map(|it| it.1);
        if row.is_none() {
            taken.push((index, 0));
        }
        Some(self.choices[index].rows[row.unwrap_or(0)].0[place])
    }

    /// A name such as `ADD{size}rr`, as it is spelled in this reading.
    pub(super) fn spelled(&mut self, cursor: &mut Cursor<'a>, what: &str) -> Parsed<String> {
        let start = cursor.span();
        let mut spelled = String::new();
        while cursor.span().start == cursor.since(start).end {
            if self.taken.is_some()
                && let Some((name, span)) = cursor.eat_placeholder()
            {
                spelled += self.chosen(name).ok_or_else(|| {
                    let known = self.choices.iter().flat_map(|choice| &choice.names);
                    cursor.unknown("choice", span, known.map(|it| it.0))
                })?;
            } else if matches!(cursor.kind(), Kind::Word | Kind::Number) {
                spelled += self.stood_in(cursor.take());
            } else {
                break;
            }
        }
        if spelled.is_empty() {
            return Err(cursor.expected(what));
        }
        Ok(spelled)
    }
}
