//! Blocks and groups, and the rules in them.

use hashbrown::HashMap;

use super::expressions::Sort;
use super::{Lazy, Loader, MAX_NESTING};
use crate::mir::Opcode;
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleError;
use crate::rules::error::RuleErrorKind::{Conflict, Limit};
use crate::rules::lexer::Kind;
use crate::rules::query::{Action, Name, TableId};
use crate::rules::rule::{Effect, Rule};
use crate::rules::source::{Side, Span};
use crate::rules::{ActionKind, ActionName};

/// With every group written out.
const MAX_TABLE_RULES: usize = 4096;

const ACTIONS: [&str; 14] = [
    "legal",
    "host",
    "widen",
    "narrow",
    "clamp",
    "more",
    "fewer",
    "scalarize",
    "bitcast",
    "lower",
    "custom",
    "libcall",
    "refuse",
    "use",
];

/// A compiled `{ }`, with its size and depth when the groups that it uses are written out.
#[derive(Clone, Copy)]
pub(super) struct Group {
    table: TableId,
    rules: usize,
    depth: u32,
    /// It has a `use default`, so what it does depends on the opcode.
    uses_default: bool,
}

/// One name before a block's `{`.
#[derive(Clone, Copy)]
pub(super) struct Heading<'a> {
    /// Without its `*`.
    pub name: &'a str,
    pub is_prefix: bool,
    pub span: Span,
}

impl<'a> Heading<'a> {
    pub fn read(cursor: &mut Cursor<'a>) -> Parsed<Heading<'a>> {
        let (name, span) = cursor.word("an opcode or an intrinsic")?;
        Ok(Heading {
            name,
            is_prefix: name.contains('.') && cursor.eat("*"),
            span: cursor.since(span),
        })
    }

    pub fn is_of_intrinsics(self) -> bool {
        self.name.contains('.')
    }
}

pub(super) fn opcode_names<'a>() -> impl Iterator<Item = &'a str> {
    Opcode::ALL
        .iter()
        .filter(|opcode| opcode.is_generic())
        .map(|opcode| opcode.name())
}

/// The one called `name`, which was read at `span`.
pub(super) fn generic_opcode(cursor: &Cursor, name: &str, span: Span) -> Parsed<Opcode> {
    let opcode = Opcode::from_name(name).filter(|opcode| opcode.is_generic());
    opcode.ok_or_else(|| cursor.unknown("generic opcode", span, opcode_names()))
}

impl<'a> Loader<'a> {
    pub(super) fn blocks(
        &mut self,
        ordinary: &[Cursor<'a>],
        defaults: &[Cursor<'a>],
    ) -> Parsed<()> {
        // Ordinary blocks come last, and so replace the defaults.
        self.blocks_of_one_sort(defaults, None)?;
        let default_tables = self.opcode_tables.clone();
        self.blocks_of_one_sort(ordinary, Some(&default_tables))
    }

    /// `defaults` has the `default` block of each opcode, unless these blocks are themselves such.
    fn blocks_of_one_sort(
        &mut self,
        blocks: &[Cursor<'a>],
        defaults: Option<&[TableId]>,
    ) -> Parsed<()> {
        let (added, others): (Vec<Cursor>, Vec<Cursor>) =
            blocks.iter().partition(|it| self.is_added(it.span()));
        let mut named = HashMap::with_capacity(2 * blocks.len());
        for cursor in others {
            self.block(cursor, defaults.is_none(), &mut named)?;
        }
        self.added_blocks(&added, defaults)
    }

    fn block(
        &mut self,
        mut cursor: Cursor<'a>,
        is_default: bool,
        named: &mut HashMap<&'a str, Span>,
    ) -> Parsed<()> {
        let table = self.tables.push(Vec::new());
        let start = cursor.span();
        let mut opcodes = Vec::new();
        cursor.each(|cursor| {
            let Heading {
                name,
                is_prefix,
                span,
            } = Heading::read(cursor)?;
            // A target's own `default` block replaces a shared one.
            if let Some(first) = named.insert(cursor.slice(span), span) {
                if !is_default || self.side(first) == self.side(span) {
                    return Err(self.second_block(span, first));
                }
                if self.side(span) == Side::Shared {
                    return Ok(());
                }
            }
            if is_prefix {
                self.intrinsics
                    .prefixes
                    .retain(|(prefix, _)| prefix != name);
                self.intrinsics.prefixes.push((name.into(), table));
            } else if name.contains('.') {
                self.intrinsics.exact[name.into()] = Some(table);
            } else {
                opcodes.push(generic_opcode(cursor, name, span)?);
            }
            Ok(())
        })?;
        let uses_default = self.block_body(&mut cursor, start, table, is_default)?;
        for opcode in opcodes {
            let mut own = table;
            if uses_default {
                // Each opcode falls through to another block, and so needs a table of its own.
                own = self.tables.push(self.tables[table].clone());
                self.default_tables
                    .insert(own, self.opcode_tables[opcode as usize]);
            }
            self.opcode_tables[opcode as usize] = own;
        }
        Ok(())
    }

    #[cold]
    pub(super) fn second_block(&self, second: Span, first: Span) -> RuleError {
        let what = format!("`{}` is given a block", second.text(self.files));
        self.twice(second, first, &what)
    }

    /// Tells whether it has a `use default`.
    pub(super) fn block_body(
        &mut self,
        cursor: &mut Cursor<'a>,
        start: Span,
        table: TableId,
        is_default: bool,
    ) -> Parsed<bool> {
        let uses_default = self.body(cursor, table)?.uses_default;
        if uses_default && is_default {
            let message = "a `default` block cannot `use default`";
            return self.fail(Conflict, start, message);
        }
        Ok(uses_default)
    }

    pub(super) fn group_named(&mut self, name: &'a str, span: Span) -> Parsed<Group> {
        let side = self.side(span);
        let mut cursor = match self.groups.get(name, side) {
            Some(Lazy::Done(group)) => return Ok(group),
            Some(Lazy::Waiting(cursor)) => cursor,
            Some(Lazy::Compiling) => return Err(self.recursive(span)),
            None => {
                return Err(self.unknown("group", span, self.groups.names().chain(["default"])));
            }
        };
        self.groups.set(name, side, Lazy::Compiling);
        let table = self.tables.push(Vec::new());
        let group = self.nested(span, |loader| loader.body(&mut cursor, table))?;
        self.groups.set(name, side, Lazy::Done(group));
        Ok(group)
    }

    fn body(&mut self, cursor: &mut Cursor<'a>, table: TableId) -> Parsed<Group> {
        let mut group = Group {
            table,
            rules: 0,
            depth: 0,
            uses_default: false,
        };
        cursor.open_block("`,` or `{`")?;
        while !cursor.eat("}") {
            let is_hosted = cursor.sees("host");
            let rule = self.rule(cursor, &mut group)?;
            if group.rules > MAX_TABLE_RULES || group.depth > MAX_NESTING {
                let message = format!(
                    "written out, this is more than {MAX_TABLE_RULES} rules or {MAX_NESTING} groups deep"
                );
                return cursor.fail(Limit, rule.span, message);
            }
            let rule = self.rules.push(rule);
            self.tables[table].push(rule);
            if is_hosted {
                self.hosted.push(rule);
            }
            cursor.end_line_in_block()?;
        }
        cursor.end_line()?;
        Ok(group)
    }

    fn rule(&mut self, cursor: &mut Cursor<'a>, within: &mut Group) -> Parsed<Rule> {
        let start = cursor.span();
        let mut parameters = Vec::new();
        within.rules += 1;
        let effect = self.effect(cursor, &mut parameters, within)?;
        let ended = cursor.kind() == Kind::Newline || cursor.sees("}") || cursor.sees("if");
        let has_types =
            cursor.eat("for") || matches!(effect, Effect::Fixed(Action::Legal)) && !ended;
        let rule = self.guarded(cursor, start, effect, has_types)?;
        Ok(Rule { parameters, ..rule })
    }

    /// Reads what follows a rule's action: its patterns, if it `has_types`, and its condition.
    pub(super) fn guarded(
        &mut self,
        cursor: &mut Cursor<'a>,
        start: Span,
        effect: Effect,
        has_types: bool,
    ) -> Parsed<Rule> {
        let first_pattern = self.patterns.len();
        if has_types {
            let patterns = cursor.list(|cursor| self.pattern(cursor))?;
            self.patterns.extend(patterns);
        }
        let patterns = first_pattern..self.patterns.len();
        let condition = self.condition_if_any(cursor)?;
        self.bound.clear();
        Ok(Rule {
            patterns,
            condition,
            effect,
            parameters: Vec::new(),
            span: cursor.since(start),
        })
    }

    fn effect(
        &mut self,
        cursor: &mut Cursor<'a>,
        parameters: &mut Vec<String>,
        within: &mut Group,
    ) -> Parsed<Effect> {
        if cursor.sees("(") {
            let rewrite = self.table_rewrite(cursor)?;
            self.rewrites.push(rewrite);
            return Ok(Effect::Rewrite(self.rewrites.len() - 1));
        }
        let (keyword, span) = cursor.word("an action or `}`")?;
        let mut resize = |make: fn(_, _) -> Effect, sort| {
            let index = type_index(cursor)?;
            cursor.expect("to")?;
            Ok(make(index, self.expression(cursor, sort)?))
        };
        Ok(match keyword {
            // gmir does the same for both: it keeps the instruction.
            "legal" | "host" => Effect::Fixed(Action::Legal),
            "widen" => resize(Effect::Widen, Sort::Type)?,
            "narrow" => resize(Effect::Narrow, Sort::Type)?,
            "bitcast" => resize(Effect::Bitcast, Sort::Type)?,
            "more" => resize(Effect::More, Sort::Int)?,
            "fewer" => resize(Effect::Fewer, Sort::Int)?,
            "scalarize" => Effect::Scalarize(type_index(cursor)?),
            "clamp" => Effect::Clamp(
                type_index(cursor)?,
                self.operand(cursor, Sort::Type)?,
                self.operand(cursor, Sort::Type)?,
            ),
            "lower" => self.call(cursor, ActionKind::Lower, parameters)?,
            "custom" => self.call(cursor, ActionKind::Custom, parameters)?,
            "libcall" => {
                parameters.push(self.library_name(cursor)?);
                Effect::Fixed(Action::Libcall)
            }
            "refuse" => {
                parameters.push(cursor.string("the reason in quotes")?.into());
                Effect::Fixed(Action::Refuse)
            }
            "use" => {
                let (name, span) = cursor.word("a group's name")?;
                if name == "default" && self.groups.get(name, self.side(span)).is_none() {
                    within.uses_default = true;
                    return Ok(Effect::UseDefault);
                }
                let used = self.group_named(name, span)?;
                within.uses_default |= used.uses_default;
                within.rules += used.rules;
                within.depth = within.depth.max(used.depth + 1);
                Effect::Use(used.table)
            }
            _ => return Err(cursor.unknown("action", span, ACTIONS)),
        })
    }

    fn call(
        &mut self,
        cursor: &mut Cursor<'a>,
        kind: ActionKind,
        parameters: &mut Vec<String>,
    ) -> Parsed<Effect> {
        if cursor.sees("if") || cursor.sees("for") {
            return Err(cursor.expected("the action's name"));
        }
        let (text, span) = cursor.word("the action's name")?;
        if cursor.eat("(") && !cursor.eat(")") {
            cursor.each(|cursor| {
                let sign = if cursor.eat("-") { "-" } else { "" };
                let parameter = match cursor.kind() {
                    Kind::String => cursor.string("a string")?,
                    Kind::VectorType => cursor.take(),
                    _ => cursor.dashed_name("a word, a number or a string")?.0,
                };
                parameters.push(format!("{sign}{parameter}"));
                Ok(())
            })?;
            cursor.expect(")")?;
        }
        let name = *self.action_ids.entry((kind, text)).or_insert_with(|| {
            self.action_names.push(ActionName {
                text: text.into(),
                kind,
                span,
            });
            Name::from_u32(self.action_names.len() as u32 - 1)
        });
        Ok(Effect::Fixed(match kind {
            ActionKind::Lower => Action::Lower(name),
            ActionKind::Custom => Action::Custom(name),
        }))
    }
}

fn type_index(cursor: &mut Cursor) -> Parsed<u8> {
    let index = ["0", "1", "2"].iter().position(|digit| cursor.eat(digit));
    index
        .map(|index| index as u8)
        .ok_or_else(|| cursor.expected("a type index: 0, 1 or 2"))
}
