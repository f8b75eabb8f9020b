//! The `calls` declaration, on one line or as a block.

use super::Loader;
use super::expressions::Sort;
use crate::mir::Name;
use crate::rules::convention::{Convention, FramePseudo, Registers, StackArguments};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind;
use crate::rules::expr::Expr;

const LINES: [&str; 14] = [
    "symbol",
    "keeps",
    "keeps_with_first",
    "before",
    "after",
    "integers",
    "floats",
    "stack",
    "in_memory",
    "by_address",
    "sign_extend",
    "even_pairs",
    "nan_boxed",
    "stack_guard",
];
/// No machine passes arguments in more.
const MAX_REGISTER_RANGE: u32 = 256;

impl<'a> Loader<'a> {
    /// Each cursor stands after the keyword.
    pub(super) fn conventions(&mut self, declarations: &[Cursor<'a>]) -> Parsed<()> {
        if let [first, second, ..] = declarations {
            return Err(self.twice(second.span(), first.span(), "`calls` is declared"));
        }
        let Some(mut cursor) = declarations.first().copied() else {
            return Ok(());
        };
        let opcode = cursor.word("the opcode of a call")?.0.into();
        let mut convention = Convention {
            opcode,
            ..Convention::default()
        };
        if cursor.eat("arguments") {
            // The short form passes everything in words.
            convention.registers.push(register_lists(&mut cursor)?);
            convention.is_short_form = true;
        } else {
            cursor.open_block("`arguments` or `{`")?;
            while !cursor.eat("}") {
                self.convention_line(&mut cursor, &mut convention)?;
                cursor.end_line_in_block()?;
            }
        }
        self.convention = Some(convention);
        cursor.end_line()
    }

    fn convention_line(
        &mut self,
        cursor: &mut Cursor<'a>,
        convention: &mut Convention,
    ) -> Parsed<()> {
        let (keyword, span) = cursor.word("a part of the calling convention, or `}`")?;
        match keyword {
            "symbol" => {
                let flag = cursor.dashed_name("a target flag")?.0.into();
                convention
                    .symbol_flag
                    .declare(self.feature_test(cursor)?, flag);
            }
            "keeps" => {
                let mask = cursor.word("the name of a register mask")?.0.into();
                convention.kept.declare(self.feature_test(cursor)?, mask);
            }
            "keeps_with_first" => {
                let mask = cursor.word("the name of a register mask")?.0.into();
                let condition = self.feature_test(cursor)?;
                convention.kept_with_first.declare(condition, mask);
            }
            "before" => convention.before = Some(frame_pseudo(cursor)?),
            "after" => convention.after = Some(frame_pseudo(cursor)?),
            "integers" | "floats" => {
                let line = self.register_line(cursor, keyword == "floats")?;
                convention.registers.push(line);
            }
            "stack" => {
                cursor.expect("slot")?;
                let slot = cursor.power_of_two()?;
                let splits = cursor.eat("splits");
                convention.stack = Some(StackArguments { slot, splits });
            }
            "in_memory" => convention.in_memory = Some(self.condition(cursor)?),
            "by_address" => convention.by_address = Some(self.condition(cursor)?),
            "sign_extend" => convention.sign_extended = Some(self.condition(cursor)?),
            "even_pairs" => convention.has_even_pairs = true,
            "nan_boxed" => convention.nan_boxed.extend(registers(cursor)?),
            "stack_guard" => {
                let variable = cursor.string("the name of a variable")?;
                convention.stack_guard = Some(variable.to_owned());
            }
            _ => return Err(cursor.unknown("part of a calling convention", span, LINES)),
        }
        Ok(())
    }

    fn condition(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Expr> {
        cursor.expect("if")?;
        self.expression(cursor, Sort::Bool)
    }

    /// `REGISTERS results REGISTERS as TYPE if CONDITION`
    fn register_line(
        &mut self,
        cursor: &mut Cursor<'a>,
        are_for_floats: bool,
    ) -> Parsed<Registers> {
        let mut line = register_lists(cursor)?;
        line.are_for_floats = are_for_floats;
        if are_for_floats && cursor.eat("as") {
            line.carrier = Some(self.expression(cursor, Sort::Type)?);
        }
        line.condition = self.condition_if_any(cursor)?;
        Ok(line)
    }
}

/// `REGISTERS results REGISTERS`, for integers.
fn register_lists(cursor: &mut Cursor) -> Parsed<Registers> {
    let mut line = Registers::default();
    if !cursor.sees("results") {
        line.arguments = registers(cursor)?;
    }
    cursor.expect("results")?;
    line.results = registers(cursor)?;
    Ok(line)
}

/// `OPCODE size, 0`
fn frame_pseudo(cursor: &mut Cursor) -> Parsed<FramePseudo> {
    let opcode = cursor.word("an opcode")?.0.into();
    let operands = cursor.list(|it| (!it.eat("size")).then(|| it.number()).transpose())?;
    Ok(FramePseudo { opcode, operands })
}

/// Names and ranges such as `x10 .. x17`.
fn registers(cursor: &mut Cursor) -> Parsed<Vec<Name>> {
    let mut names = Vec::new();
    cursor.each(|cursor| {
        let (first, span) = cursor.word("a register")?;
        if !cursor.eat(".") {
            names.push(first.into());
            return Ok(());
        }
        cursor.expect(".")?;
        let (last, _) = cursor.word("the last register of the range")?;
        let message = "the ends of a range differ only in a rising number";
        let range = register_range(first, last);
        names.extend(
            range
                .ok_or_else(|| cursor.error(RuleErrorKind::Syntax, cursor.since(span), message))?,
        );
        Ok(())
    })?;
    Ok(names)
}

fn register_range(first: &str, last: &str) -> Option<Vec<Name>> {
    let (stem, from, suffix) = around_number(first)?;
    let (last_stem, to, last_suffix) = around_number(last)?;
    let is_range =
        stem == last_stem && suffix == last_suffix && to.checked_sub(from)? < MAX_REGISTER_RANGE;
    is_range.then(|| {
        (from..=to)
            .map(|number| Name::new(&format!("{stem}{number}{suffix}")))
            .collect()
    })
}

/// `f10_d` as `f`, 10 and `_d`.
fn around_number(name: &str) -> Option<(&str, u32, &str)> {
    let (stem, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let suffix = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((
        stem,
        rest[..rest.len() - suffix.len()].parse().ok()?,
        suffix,
    ))
}
