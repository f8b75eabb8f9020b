//! The blocks of added files, whose rules go before those that an opcode or intrinsic has already.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;

use super::Loader;
use super::blocks::{Heading, generic_opcode};
use crate::mir::Name;
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::query::{Action, RuleId, TableId};
use crate::rules::rule::{Effect, Rule};
use crate::rules::source::Span;

impl<'a> Loader<'a> {
    /// `defaults` has the `default` block of each opcode, unless these blocks are themselves such.
    pub(super) fn added_blocks(
        &mut self,
        blocks: &[Cursor<'a>],
        defaults: Option<&[TableId]>,
    ) -> Parsed<()> {
        // The last to be read is tried first, so a target's own come after those for every target.
        for are_shared in [true, false] {
            let mut named = HashMap::new();
            for &cursor in blocks {
                if self.files[cursor.span().file as usize].is_shared() == are_shared {
                    self.added_block(cursor, defaults, &mut named)?;
                }
            }
        }
        Ok(())
    }

    fn added_block(
        &mut self,
        mut cursor: Cursor<'a>,
        defaults: Option<&[TableId]>,
        named: &mut HashMap<&'a str, Span>,
    ) -> Parsed<()> {
        let start = cursor.span();
        let headings = cursor.list(Heading::read)?;
        let table = self.tables.push(Vec::new());
        self.block_body(&mut cursor, start, table, defaults.is_none())?;
        let added = self.tables[table].clone();
        for heading in headings {
            if let Some(first) = named.insert(cursor.slice(heading.span), heading.span) {
                return Err(self.second_block(heading.span, first));
            }
            if heading.is_of_intrinsics() {
                self.put_before_intrinsics(heading, &added);
                continue;
            }
            let opcode = generic_opcode(&cursor, heading.name, heading.span)? as usize;
            let earlier = &self.tables[self.opcode_tables[opcode]];
            let joined = self.tables.push([&added, &earlier[..]].concat());
            self.opcode_tables[opcode] = joined;
            if let Some(defaults) = defaults {
                self.default_tables.insert(joined, defaults[opcode]);
            }
        }
        Ok(())
    }

    fn put_before_intrinsics(&mut self, heading: Heading, added: &[RuleId]) {
        let decides_all = added.iter().any(|&rule| self.matches_all(rule));
        let join = |earlier: Option<TableId>| {
            let mut joined = added.to_vec();
            match earlier {
                Some(earlier) => joined.extend(&self.tables[earlier]),
                None if decides_all => {}
                // An intrinsic with no block is legal, and stays so where no added rule matches.
                None => joined.push(self.rules.push(Rule {
                    patterns: 0..0,
                    condition: None,
                    effect: Effect::Fixed(Action::Legal),
                    parameters: Vec::new(),
                    span: heading.span,
                })),
            }
            self.tables.push(joined)
        };
        let intrinsics = &mut self.intrinsics;
        replace_tables(
            heading,
            &mut intrinsics.exact,
            &mut intrinsics.prefixes,
            join,
        );
    }

    fn matches_all(&self, rule: RuleId) -> bool {
        let rule = &self.rules[rule];
        let takes_any = match rule.effect {
            Effect::Fixed(_) => true,
            Effect::Rewrite(index) => !self.rewrites[index].is_selective(),
            _ => false,
        };
        takes_any && rule.patterns.is_empty() && rule.condition.is_none()
    }
}

/// Gives each name that `heading` covers what `replace` makes of the table that it has, by its own name or by a prefix.
pub(super) fn replace_tables(
    heading: Heading,
    exact: &mut SecondaryMap<Name, Option<TableId>>,
    prefixes: &mut Vec<(String, TableId)>,
    mut replace: impl FnMut(Option<TableId>) -> TableId,
) {
    let covering = prefixes.iter().filter(|it| heading.name.starts_with(&it.0));
    let inherited = covering.max_by_key(|it| it.0.len()).map(|it| it.1);
    if !heading.is_prefix {
        let name = Name::new(heading.name);
        exact[name] = Some(replace(exact[name].or(inherited)));
        return;
    }
    for (name, table) in exact.iter_mut() {
        if table.is_some() && name.as_str().starts_with(heading.name) {
            *table = Some(replace(*table));
        }
    }
    prefixes.retain(|it| it.0 != heading.name);
    for (prefix, table) in prefixes.iter_mut() {
        if prefix.starts_with(heading.name) {
            *table = replace(Some(*table));
        }
    }
    prefixes.push((heading.name.to_owned(), replace(inherited)));
}
