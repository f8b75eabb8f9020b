//! `bank` and `own_opcode` declarations, and `banks` blocks.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use hashbrown::HashMap;

use super::Loader;
use super::added::replace_tables;
use super::blocks::{Heading, opcode_names};
use super::expressions::Sort;
use crate::mir::{Name, Opcode, is_listed};
use crate::rules::banks::{
    Bank, BankData, BankKind, BankRule, BankRuleId, BankStep, Banks, Files, Placement, Want,
};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind;
use crate::rules::query::{Action, TableId};
use crate::rules::rule::Effect;
use crate::rules::source::Span;

const KINDS: [(&str, BankKind); 6] = [
    ("shared", BankKind::Shared),
    ("per_lane", BankKind::PerLane),
    ("masks", BankKind::Masks),
    ("general", BankKind::General),
    ("floats", BankKind::Floats),
    ("long_doubles", BankKind::LongDoubles),
];

const WANTS_WITHOUT_LANES: [(&str, Want); 2] = [("either", Want::Same), ("any", Want::Any)];

const WANTS: [(&str, Want); 5] = [
    ("same", Want::Same),
    ("any", Want::Any),
    ("first_lane", Want::FirstLane),
    ("each_distinct", Want::EachDistinct),
    ("fresh", Want::Fresh),
];

const ACTIONS: [&str; 5] = ["widen", "split", "read", "selects", "refuse"];

impl<'a> Loader<'a> {
    /// Each cursor stands after its keyword.
    pub(super) fn banks(
        &mut self,
        banks: &[Cursor<'a>],
        blocks: &[Cursor<'a>],
        own_opcodes: &[Cursor<'a>],
    ) -> Parsed<()> {
        let mut own = Vec::new();
        for mut cursor in own_opcodes.iter().copied() {
            own.extend(cursor.list(Cursor::name_or_prefix)?);
            cursor.end_line()?;
        }
        let Some(first) = banks.first().or(blocks.first()) else {
            return Ok(());
        };
        let all = self.declared_banks(banks)?;
        let of_kind = |(word, kind): (&str, BankKind)| {
            let found = all.keys().find(|&bank| all[bank].kind == kind);
            let message = || format!("a target with banks needs one that is `{word}`");
            found.ok_or_else(|| first.error(RuleErrorKind::UnknownName, first.span(), message()))
        };
        let is_file = |it: &BankData| matches!(it.kind, BankKind::General | BankKind::Floats);
        let files = match all.values().any(is_file) {
            true => Some(Files {
                general: of_kind(KINDS[3])?,
                floats: of_kind(KINDS[4])?,
                long_doubles: of_kind(KINDS[5]).or_else(|_| of_kind(KINDS[4]))?,
            }),
            false => None,
        };
        let of_lanes = |kind| files.map_or_else(|| of_kind(kind), |it| Ok(it.general));
        let mut banks = Banks {
            files,
            shared: of_lanes(KINDS[0])?,
            lanes: of_lanes(KINDS[1])?,
            masks: of_lanes(KINDS[2])?,
            all,
            rules: PrimaryMap::new(),
            tables: PrimaryMap::new(),
            by_opcode: vec![None; Opcode::ALL.len()],
            by_name: SecondaryMap::new(),
            by_prefix: Vec::new(),
        };
        let mut named = HashMap::new();
        self.in_banks = true;
        // Added files come after the others.
        for &cursor in blocks {
            self.bank_block(cursor, &mut banks, &mut named, &own)?;
        }
        self.in_banks = false;
        let prefixes = &mut banks.by_prefix;
        prefixes.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        self.banks = Some(banks);
        Ok(())
    }

    /// `NAME KIND: MEMBERS`
    fn declared_banks(&self, cursors: &[Cursor<'a>]) -> Parsed<PrimaryMap<Bank, BankData>> {
        let mut all = PrimaryMap::new();
        let mut named = HashMap::new();
        for mut cursor in cursors.iter().copied() {
            let (name, span) = cursor.word("the bank's name")?;
            if let Some(first) = named.insert(name, span) {
                return Err(self.twice(span, first, &format!("the bank `{name}` is declared")));
            }
            let kind = cursor.one_of("kind of bank", &KINDS)?;
            let members = cursor.after(":", |it| it.list(Cursor::name_or_prefix))?;
            cursor.end_line()?;
            all.push(BankData {
                name: Name::new(name),
                kind,
                members: members.unwrap_or_default(),
            });
        }
        Ok(all)
    }

    fn bank_block(
        &mut self,
        mut cursor: Cursor<'a>,
        banks: &mut Banks,
        named: &mut HashMap<&'a str, Span>,
        own_opcodes: &[String],
    ) -> Parsed<()> {
        let mut headings = Vec::new();
        cursor.each(|cursor| {
            let (name, span) = cursor.word("an opcode or an intrinsic")?;
            let is_prefix = cursor.eat("*");
            let span = cursor.since(span);
            let first = named.insert(cursor.slice(span), span);
            if let Some(first) = first.filter(|&it| self.is_added(it) == self.is_added(span)) {
                let what = format!("`{}` is given banks", cursor.slice(span));
                return Err(self.twice(span, first, &what));
            }
            let generic = Opcode::from_name(name).filter(|_| !is_prefix);
            if generic.is_none() && name.starts_with("G_") && !is_listed(own_opcodes, name) {
                return Err(cursor.unknown("generic opcode", span, opcode_names()));
            }
            let heading = Heading {
                name,
                is_prefix,
                span,
            };
            headings.push((heading, generic));
            Ok(())
        })?;
        let mut rules = Vec::new();
        cursor.open_block("`,` or `{`")?;
        while !cursor.eat("}") {
            let start = cursor.span();
            let (effect, step) = self.bank_step(&mut cursor, banks)?;
            let has_types = cursor.eat("for");
            let rule = self.guarded(&mut cursor, start, effect, has_types)?;
            rules.push(banks.rules.push(BankRule { rule, step }));
            cursor.end_line_in_block()?;
        }
        if self.is_added(cursor.span()) {
            put_first(banks, &headings, &rules);
            return cursor.end_line();
        }
        let table = banks.tables.push(rules);
        for (heading, generic) in headings {
            match generic {
                Some(opcode) => banks.by_opcode[opcode as usize] = Some(table),
                None if heading.is_prefix => banks.by_prefix.push((heading.name.into(), table)),
                None => banks.by_name[Name::new(heading.name)] = Some(table),
            }
        }
        cursor.end_line()
    }

    fn bank_step(&mut self, cursor: &mut Cursor<'a>, banks: &Banks) -> Parsed<(Effect, BankStep)> {
        if banks.files.is_some() && !cursor.sees("refuse") {
            let step = BankStep::Place(placement(cursor, banks)?);
            return Ok((Effect::Fixed(Action::Legal), step));
        }
        if cursor.sees("(") {
            let rewrite = self.table_rewrite(cursor)?;
            self.rewrites.push(rewrite);
            return Ok((Effect::Rewrite(self.rewrites.len() - 1), BankStep::Rewrite));
        }
        let step = if cursor.eat("widen") {
            BankStep::Widen(self.expression(cursor, Sort::Type)?)
        } else if cursor.eat("split") {
            BankStep::Split(self.expression(cursor, Sort::Int)?)
        } else if cursor.eat("read") {
            BankStep::Read(self.expression(cursor, Sort::Int)?)
        } else if cursor.eat("selects") {
            BankStep::Selects
        } else if cursor.eat("refuse") {
            BankStep::Refuse(cursor.string("the reason in quotes")?.into())
        } else {
            BankStep::Place(placement(cursor, banks)?)
        };
        Ok((Effect::Fixed(Action::Legal), step))
    }
}

fn placement(cursor: &mut Cursor, banks: &Banks) -> Parsed<Placement> {
    let mut wants = Vec::new();
    let mut repeated = None;
    let (words, actions): (&[_], &[_]) = match banks.files {
        Some(_) => (&WANTS_WITHOUT_LANES, &["refuse"]),
        None => (&WANTS, &ACTIONS),
    };
    cursor.each(|cursor| {
        let (word, span) = cursor.word("a bank, an action or `}`")?;
        let names = || banks.all.values().map(|it| it.name.as_str());
        let bank = names().position(|name| name == word);
        let bank = bank.map(|index| Want::In(Bank::from_u32(index as u32)));
        let want = bank.or(words.iter().find(|row| row.0 == word).map(|row| row.1));
        let others = || words.iter().map(|row| row.0).chain(actions.iter().copied());
        let known = || names().chain(others());
        wants.push(want.ok_or_else(|| cursor.unknown("bank or action", span, known()))?);
        if cursor.eat("*") && repeated.replace(wants.len() - 1).is_some() {
            let message = "only one bank of a list can stand for several registers";
            return Err(cursor.error(RuleErrorKind::Syntax, span, message));
        }
        Ok(())
    })?;
    Ok(Placement {
        repeated: repeated.unwrap_or(wants.len() - 1),
        wants,
    })
}

/// Puts the rules of an added block before those that each of its headings has.
fn put_first(banks: &mut Banks, headings: &[(Heading, Option<Opcode>)], added: &[BankRuleId]) {
    let mut join = |earlier: Option<TableId>| {
        let earlier = earlier.map_or(&[][..], |table| &banks.tables[table]);
        banks.tables.push([added, earlier].concat())
    };
    for &(heading, generic) in headings {
        match generic.map(|opcode| &mut banks.by_opcode[opcode as usize]) {
            Some(table) => *table = Some(join(*table)),
            None => replace_tables(heading, &mut banks.by_name, &mut banks.by_prefix, &mut join),
        }
    }
}
