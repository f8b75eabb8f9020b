//! The `admit` blocks.

use super::Loader;
use crate::rules::admission::{Line, Need};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::lexer::Kind;
use crate::rules::source::Side;

const VERDICTS: [&str; 3] = ["take", "harmless", "refuse"];

impl<'a> Loader<'a> {
    /// Each cursor stands after the word `admit`.
    pub(super) fn admission(&mut self, blocks: &[Cursor<'a>]) -> Parsed<()> {
        let mut blocks = blocks.to_vec();
        blocks.sort_by_key(|cursor| std::cmp::Reverse(self.side(cursor.span())));
        for mut cursor in blocks {
            self.admission.are_closed |= self.side(cursor.span()) == Side::Own;
            let needs = cursor.list(|cursor| cursor.one_of("need", &Need::NAMED))?;
            cursor.open_block("`{`")?;
            while !cursor.eat("}") {
                let start = cursor;
                for &need in &needs {
                    cursor = start;
                    let line = self.admission_line(need, &mut cursor)?;
                    self.admission.lines.push(line);
                }
                cursor.end_line_in_block()?;
            }
            cursor.end_line()?;
        }
        Ok(())
    }

    /// `take NAMES without PASSES`, `harmless NAMES` or `refuse "REASON" for NAMES`, and then a test of features.
    fn admission_line(&self, need: Need, cursor: &mut Cursor<'a>) -> Parsed<Line> {
        let (verdict, span) = cursor.word("`take`, `harmless` or `refuse`")?;
        if !VERDICTS.contains(&verdict) {
            return Err(cursor.unknown("verdict", span, VERDICTS));
        }
        let mut refusal = None;
        if verdict == "refuse" {
            refusal = Some(cursor.string("the reason in quotes")?.to_owned());
            cursor.expect("for")?;
        }
        let listed = cursor.list(need_name)?.into_iter();
        let (patterns, names) = listed.partition(|name| name.contains('*'));
        let mut without = Vec::new();
        if verdict == "take" && cursor.eat("without") {
            without = cursor.names("one of the host's passes")?;
        }
        Ok(Line {
            need,
            names,
            patterns,
            condition: self.feature_test(cursor)?,
            refusal,
            without,
        })
    }
}

/// A name that holds more than letters, digits, `_`, `.` and `-` stands in quotes.
fn need_name(cursor: &mut Cursor) -> Parsed<String> {
    if cursor.kind() == Kind::String {
        return Ok(cursor.string("a name")?.to_owned());
    }
    cursor.name_or_prefix()
}
