//! The `calls` declaration, on one line or as a block.

use super::Loader;
use super::expressions::Sort;
use crate::mir::{Name, Operand};
use crate::rules::convention::{Convention, FramePseudo, Registers, StackArguments};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind;
use crate::rules::expr::Expr;
use crate::rules::source::Span;

const LINES: [&str; 17] = [
    "operands",
    "soft_floats",
    "symbol",
    "keeps",
    "keeps_with_first",
    "before",
    "after",
    "tail",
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
        let mut unconditional: Option<Span> = None;
        for mut cursor in declarations.iter().copied() {
            let span = cursor.span();
            let opcode = cursor.word("the opcode of a call")?.0.into();
            let condition = self.feature_test(&mut cursor)?;
            if condition.is_unconditional()
                && let Some(first) = unconditional.replace(span)
                && self.is_added(first) == self.is_added(span)
            {
                return Err(self.twice(span, first, "`calls` is declared"));
            }
            let convention = Convention {
                span,
                ..self.convention(&mut cursor, opcode)?
            };
            (self.conventions).declare(self.side(span), condition, convention);
        }
        Ok(())
    }

    fn convention(&mut self, cursor: &mut Cursor<'a>, opcode: Name) -> Parsed<Convention> {
        let mut convention = Convention {
            opcode,
            ..Convention::default()
        };
        if cursor.eat("arguments") {
            // The short form passes everything in words.
            convention.registers.push(register_lists(cursor)?);
            convention.is_short_form = true;
        } else {
            cursor.open_block("`arguments` or `{`")?;
            while !cursor.eat("}") {
                self.convention_line(cursor, &mut convention)?;
                cursor.end_line_in_block()?;
            }
        }
        cursor.end_line()?;
        Ok(convention)
    }

    fn convention_line(
        &mut self,
        cursor: &mut Cursor<'a>,
        convention: &mut Convention,
    ) -> Parsed<()> {
        let (keyword, span) = cursor.word("a part of the calling convention, or `}`")?;
        let side = self.side(span);
        match keyword {
            "symbol" => {
                let flag = cursor.dashed_name("a target flag")?.0.into();
                convention
                    .symbol_flag
                    .declare(side, self.feature_test(cursor)?, flag);
            }
            "keeps" => {
                let mask = cursor.word("the name of a register mask")?.0.into();
                convention
                    .kept
                    .declare(side, self.feature_test(cursor)?, mask);
            }
            "keeps_with_first" => {
                let mask = cursor.word("the name of a register mask")?.0.into();
                let condition = self.feature_test(cursor)?;
                convention.kept_with_first.declare(side, condition, mask);
            }
            "operands" => convention.operands = call_operands(cursor)?,
            "soft_floats" => {
                let names = cursor.list(|it| it.string("a function's name in quotes"))?;
                convention
                    .soft_floats
                    .extend(names.into_iter().map(Into::into));
            }
            "before" => convention.before = Some(frame_pseudo(cursor)?),
            "tail" => {
                let opcode = cursor.word("the opcode of a jump")?.0.into();
                let operands = match cursor.sees("for") {
                    true => Vec::new(),
                    false => cursor.list(|cursor| stated_operand(cursor, "size"))?,
                };
                convention.tail = Some(FramePseudo { opcode, operands });
                cursor.expect("for")?;
                convention.return_opcode = Some(cursor.word("the opcode of a return")?.0.into());
            }
            "after" => convention.after = Some(frame_pseudo(cursor)?),
            "integers" | "floats" => {
                let line = self.register_line(cursor, keyword == "floats")?;
                convention.registers.push(line);
            }
            "stack" => {
                cursor.expect("slot")?;
                let slot = cursor.power_of_two()?;
                let start = cursor.after("from", Cursor::power_of_two)?.unwrap_or(0);
                let splits = cursor.eat("splits");
                convention.stack = Some(StackArguments {
                    slot,
                    start,
                    splits,
                });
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

    /// `REGISTERS results REGISTERS as TYPE leading if CONDITION`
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
        line.are_leading = are_for_floats && cursor.eat("leading");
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
    let operands = cursor.list(|cursor| stated_operand(cursor, "size"))?;
    Ok(FramePseudo { opcode, operands })
}

/// `14, $noreg, callee`
fn call_operands(cursor: &mut Cursor) -> Parsed<Vec<Option<Operand>>> {
    let start = cursor.span();
    let operands = cursor.list(|cursor| stated_operand(cursor, "callee"))?;
    if operands.iter().filter(|it| it.is_none()).count() != 1 {
        let message = "one of a call's operands is `callee`";
        return Err(cursor.error(RuleErrorKind::Syntax, cursor.since(start), message));
    }
    Ok(operands)
}

/// A number or a register; or `None` for the word `variable`.
fn stated_operand(cursor: &mut Cursor, variable: &str) -> Parsed<Option<Operand>> {
    Ok(if cursor.eat(variable) {
        None
    } else if cursor.eat("$") {
        Some(Operand::register(cursor.word("a register")?.0))
    } else if cursor.eat("-") {
        Some(Operand::Imm(-cursor.number()?))
    } else {
        Some(Operand::Imm(cursor.number()?))
    })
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
