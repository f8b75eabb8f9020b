//! What the tables are made of, for the tools that list and check them.

use super::banks::Banks;
use super::description::names_in;
use super::expr::{Expr, Members, Node, Value};
use super::facts::Facts;
use super::rule::Wanted;
use super::{Decision, Features, Location, Query, RuleId, Rules, Span, TableId, Unused};
use crate::mir::Ty;

/// What the rules of a table name, through every set, `def` and group.
#[derive(Default)]
pub(crate) struct Mentions {
    pub features: Features,
    /// Sorted, like `numbers`.
    pub types: Vec<Ty>,
    pub numbers: Vec<i64>,
}

impl Rules {
    /// The rule as written, on one line and without comments.
    pub(crate) fn rule_text(&self, rule: RuleId) -> String {
        one_line(self.rules[rule].span.text(&self.files))
    }

    /// Takes the rules at such a place out of their tables. Tells whether there were any.
    pub(crate) fn remove_rules(&mut self, is_at: impl Fn(Location) -> bool) -> bool {
        let removed: Vec<RuleId> = self
            .rules
            .keys()
            .filter(|&it| is_at(self.location(it)))
            .collect();
        for table in self.tables.values_mut() {
            table.retain(|rule| !removed.contains(rule));
        }
        self.remove_bank_rules(is_at) || !removed.is_empty()
    }

    /// The rules of `table` in the order in which they are tried, each with the group that it stands in.
    pub(crate) fn flattened(&self, table: TableId) -> Vec<(RuleId, TableId)> {
        self.flattened_from(table, table)
    }

    fn flattened_from(&self, root: TableId, table: TableId) -> Vec<(RuleId, TableId)> {
        let expand = |&rule: &RuleId| match self.used_table(self.rules[rule].effect, root) {
            Some(used) => self.flattened_from(root, used),
            None => vec![(rule, table)],
        };
        self.tables[table].iter().flat_map(expand).collect()
    }

    /// The `use` lines through which `root` comes to `rule`.
    pub(crate) fn uses_leading_to(&self, rule: RuleId, root: TableId) -> Vec<RuleId> {
        let mut leading = Vec::new();
        let mut tables = vec![root];
        while let Some(table) = tables.pop() {
            for &line in &self.tables[table] {
                if let Some(used) = self.used_table(self.rules[line].effect, root)
                    && self
                        .flattened_from(root, used)
                        .iter()
                        .any(|it| it.0 == rule)
                {
                    leading.push(line);
                    tables.push(used);
                }
            }
        }
        leading
    }

    /// Where a rule stands in its file.
    pub(crate) fn span(&self, rule: RuleId) -> Span {
        self.rules[rule].span
    }

    pub(super) fn asks_instruction(&self, expr: Expr) -> bool {
        self.exprs
            .reach([expr])
            .any(|node| matches!(node, Node::Fact(_)))
    }

    /// Every intrinsic's name, or prefix with its `*`, that has a block; sorted.
    pub(crate) fn intrinsic_blocks(&self) -> Vec<(String, TableId)> {
        let exact = self
            .intrinsics
            .exact
            .iter()
            .filter_map(|(name, &table)| Some((name.to_string(), table?)));
        let prefixes = self
            .intrinsics
            .prefixes
            .iter()
            .map(|(prefix, table)| (format!("{prefix}*"), *table));
        let mut blocks: Vec<_> = exact.chain(prefixes).collect();
        blocks.sort();
        blocks
    }

    pub(crate) fn unused(&self) -> &[Unused] {
        &self.unused
    }

    pub(crate) fn cpus(&self) -> impl Iterator<Item = &str> {
        names_in(&self.description.cpus)
    }

    pub(crate) fn systems(&self) -> impl Iterator<Item = &str> {
        names_in(&self.description.systems)
    }

    pub(crate) fn feature_names(&self) -> impl Iterator<Item = &str> {
        names_in(&self.description.features)
    }

    /// Those that decide the size of a word, a pointer or a lane mask, or the formats of floats.
    pub(crate) fn layout_feature_names(&self) -> impl Iterator<Item = &str> {
        let layout = self.description.layout_features();
        let numbered = self.feature_names().enumerate();
        numbered.filter_map(move |(index, name)| layout.contains(index as u8).then_some(name))
    }

    /// Those that the declarations read, other than those of the calling convention.
    pub(crate) fn features_of_declarations(&self) -> Features {
        let declared = &self.description;
        let others = [
            declared.is_big_endian.features(),
            declared.data_layout.features(),
            declared.long_double.features(),
            declared.stack.features(),
            declared.preferences.features(),
            declared.renamed_functions.features(),
        ];
        others
            .into_iter()
            .fold(declared.layout_features(), Features::union)
    }

    /// The features of `bits`, by their order of declaration, and all that they imply.
    pub(crate) fn features_from_bits(&self, bits: u128) -> Features {
        // Past the 128th, the bits are used again in the other order.
        let halves = [bits, bits.reverse_bits()];
        let declared = 0..self.description.features.len();
        let chosen = declared.filter(|index| halves[index / 128] >> (index % 128) & 1 != 0);
        self.description
            .closure(chosen.fold(Features::default(), |all, index| all.with(index as u8)))
    }

    /// `p0`, and a pointer into each address space that the files name; sorted.
    pub(crate) fn pointer_types(&self) -> Vec<Ty> {
        let named = self
            .tables
            .keys()
            .flat_map(|table| self.mentions(table).types)
            .filter(|ty| ty.lane().is_pointer());
        let mut spaces: Vec<u32> = named
            .map(Ty::space)
            .chain(
                self.description
                    .pointers
                    .values()
                    .filter_map(|size| size.space),
            )
            .collect();
        // Those between them, as a condition may name one by its number alone.
        spaces.extend(
            0..=spaces
                .iter()
                .copied()
                .filter(|&space| space < 16)
                .max()
                .unwrap_or(0),
        );
        spaces.sort_unstable();
        spaces.dedup();
        spaces
            .into_iter()
            .map(|space| Ty::pointer(space, self.pointer_bits(space)))
            .collect()
    }

    /// As [`decide`](Self::decide), for features that need not be any CPU's.
    pub(crate) fn decide_with(
        &self,
        features: Features,
        query: &Query,
        facts: &dyn Facts,
    ) -> Option<Decision> {
        self.first_match(query.table, &self.scope(features, query).asking(facts))
    }

    /// Whether `rule` would match if it stood alone.
    pub(crate) fn matches_alone(
        &self,
        rule: RuleId,
        features: Features,
        query: &Query,
        facts: &dyn Facts,
    ) -> bool {
        let rule = &self.rules[rule];
        let scope = self.scope(features, query).asking(facts);
        rule.admits(&scope).is_ok() && rule.effect.action(&scope).is_ok()
    }

    /// The members of a set, on any subtarget.
    fn possible_members(&self, members: &Members) -> Vec<Ty> {
        let varying = members
            .varying
            .iter()
            .flat_map(|&ty| self.description.possible_types(ty));
        members.fixed.iter().copied().chain(varying).collect()
    }

    /// For each of the rule's patterns, the types that it allows at each index; none where it allows any.
    pub(crate) fn pattern_types(&self, rule: RuleId) -> Vec<[Vec<Ty>; 3]> {
        let types = |wanted| match wanted {
            Wanted::Any => Vec::new(),
            Wanted::Exactly(ty) => vec![ty],
            Wanted::Varying(ty) => self.description.possible_types(ty),
            Wanted::OneOf(set) => self.possible_members(&self.exprs.sets[set]),
        };
        self.patterns[self.rules[rule].patterns.clone()]
            .iter()
            .map(|pattern| pattern.map(types))
            .collect()
    }

    /// The numbers that these expressions name, through every `def`.
    #[cfg(feature = "cli")]
    pub(crate) fn numbers_in(&self, exprs: impl IntoIterator<Item = Expr>) -> Vec<i64> {
        let number = |node: &Node| match *node {
            Node::Constant(Value::Int(number)) => Some(number),
            _ => None,
        };
        self.exprs.reach(exprs).filter_map(number).collect()
    }

    pub(crate) fn mentions(&self, root: TableId) -> Mentions {
        let mut mentions = Mentions {
            features: self.description.layout_features(),
            ..Mentions::default()
        };
        let mut tables = vec![root];
        let mut exprs: Vec<Expr> = Vec::new();
        while let Some(table) = tables.pop() {
            for &id in &self.tables[table] {
                mentions
                    .types
                    .extend(self.pattern_types(id).into_iter().flatten().flatten());
                exprs.extend(self.rules[id].condition);
                exprs.extend(self.rules[id].effect.expressions());
                let ways = self.rewrite(id).into_iter().flat_map(|it| &it.ways);
                exprs.extend(ways.flat_map(|(conditions, _)| conditions));
                tables.extend(self.used_table(self.rules[id].effect, root));
            }
        }
        self.add_mentions(exprs, &mut mentions);
        mentions
    }

    /// Those on which it depends which rules of this table of banks match.
    pub(crate) fn features_of_bank_table(&self, banks: &Banks, table: TableId) -> Features {
        let mut mentions = Mentions::default();
        let rules = banks.rules_of(table).map(|id| &banks.rules[id].rule);
        self.add_mentions(rules.filter_map(|it| it.condition).collect(), &mut mentions);
        mentions.features.union(self.description.layout_features())
    }

    fn add_mentions(&self, exprs: Vec<Expr>, mentions: &mut Mentions) {
        for node in self.exprs.reach(exprs) {
            match *node {
                Node::Constant(Value::Type(ty)) => mentions.types.push(ty),
                Node::Constant(Value::Int(number)) => mentions.numbers.push(number),
                Node::Varying(ty) => mentions.types.extend(self.description.possible_types(ty)),
                Node::Feature(index) => mentions.features = mentions.features.with(index),
                // The other table may read any feature.
                Node::IsLegal(..) => mentions.features = self.features_from_bits(u128::MAX),
                Node::In(_, set) => mentions
                    .types
                    .extend(self.possible_members(&self.exprs.sets[set])),
                _ => {}
            }
        }
        mentions.types.sort_unstable();
        mentions.types.dedup();
        mentions.numbers.sort_unstable();
        mentions.numbers.dedup();
    }
}

/// Source text without its comments, and with one blank wherever it had any.
pub(super) fn one_line(text: &str) -> String {
    let code = text.lines().map(|line| split_comment(line).0);
    Vec::from_iter(code.flat_map(str::split_whitespace)).join(" ")
}

/// A line's code and its comment.
pub(crate) fn split_comment(line: &str) -> (&str, &str) {
    let is_outside_strings = |&at: &usize| line[..at].matches('"').count().is_multiple_of(2);
    let comment = memchr::memchr_iter(b'#', line.as_bytes()).find(is_outside_strings);
    line.split_at(comment.unwrap_or(line.len()))
}
