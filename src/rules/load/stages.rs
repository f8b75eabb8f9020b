//! The `passes` block.

use super::Loader;
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind::{Conflict, Syntax};
use crate::rules::stages::{Listed, Stage};

impl<'a> Loader<'a> {
    /// Each cursor stands after the word `passes`. A target's own block hides that of `generic/`, and an added one both.
    pub(super) fn stages(&mut self, blocks: &[Cursor<'a>]) -> Parsed<()> {
        let side = blocks.iter().map(|it| self.side(it.span())).max();
        let mut blocks = blocks.to_vec();
        blocks.retain(|it| Some(self.side(it.span())) == side);
        let mut cursor = match blocks[..] {
            [] => return Ok(()),
            [only] => only,
            [first, second, ..] => {
                return Err(self.twice(second.span(), first.span(), "`passes` is declared"));
            }
        };
        cursor.open_block("`{`")?;
        while !cursor.eat("}") {
            let (mut name, mut span) = cursor.dashed_name("a stage or a pass")?;
            if cursor.eat(":") {
                if self.stages.iter().any(|stage| stage.name == name) {
                    let message = format!("the stage `{name}` is listed twice");
                    return cursor.fail(Conflict, span, message);
                }
                self.stages.push(Stage {
                    name: name.to_owned(),
                    passes: Vec::new(),
                });
                continue;
            }
            let is_peepholes = name == "peepholes";
            if is_peepholes {
                (name, span) = cursor.dashed_name("the name of the peepholes")?;
            }
            let condition = self.feature_test(&mut cursor)?;
            let Some(stage) = self.stages.last_mut() else {
                let message = "a stage, such as `legalizer:`, must come before the first pass";
                return cursor.fail(Syntax, span, message);
            };
            stage.passes.push(Listed {
                name: name.to_owned(),
                is_peepholes,
                condition,
                span,
            });
            cursor.end_line_in_block()?;
        }
        cursor.end_line()
    }
}
