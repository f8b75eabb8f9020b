//! Rules that decide nothing: those that never match, and those that earlier rules always beat.
//!
//! A rule is alive once one query reaches it. The well-typed cases are tried first. For a rule that none of them
//! reaches, a seeded search tries types and features drawn from what the rule and its table name.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Finding, FindingKind};
use crate::inspect::cases::{cases, opcodes};
use crate::inspect::space::Space;
use crate::inspect::subtargets::Variant;
use crate::inspect::wording;
use crate::mir::{Effects, Opcode, Ty};
use crate::rules::{Features, Mentions, Query, RuleId, Rules, TableId};

pub(super) const TRIES_PER_RULE: usize = 200_000;

/// A table, with an opcode or intrinsic that it serves.
struct Subject {
    name: String,
    table: TableId,
    opcode: Option<Opcode>,
}

/// A query that a rule matches, and the earlier rule that takes it.
struct Beaten {
    operation: String,
    by: RuleId,
}

pub(super) fn find(rules: &Rules, space: &Space, variants: &[Variant]) -> Vec<Finding> {
    let of_opcodes = opcodes().map(|it| Subject {
        name: it.name().into(),
        table: rules.table(it),
        opcode: Some(it),
    });
    let of_intrinsics = rules
        .intrinsic_blocks()
        .into_iter()
        .map(|(name, table)| Subject {
            name,
            table,
            opcode: None,
        });
    let subjects: Vec<Subject> = of_opcodes.chain(of_intrinsics).collect();
    let alive: Vec<HashSet<RuleId>> = subjects
        .par_iter()
        .map(|it| reached(rules, it, space, variants))
        .collect();
    let alive: HashSet<RuleId> = alive.into_iter().flatten().collect();

    let mut doubtful: HashMap<RuleId, Vec<(&Subject, TableId)>> = HashMap::new();
    for subject in &subjects {
        for (rule, group) in rules
            .flattened(subject.table)
            .into_iter()
            .filter(|(rule, _)| !alive.contains(rule))
        {
            // Other targets may use a shared group where nothing comes before it.
            let table = if is_shared(rules.location(rule).path) {
                group
            } else {
                subject.table
            };
            doubtful.entry(rule).or_default().push((subject, table));
        }
    }
    let doubtful: Vec<_> = doubtful.into_iter().collect();
    let mut findings: Vec<Finding> = doubtful
        .par_iter()
        .filter_map(|(rule, uses)| judge(rules, *rule, uses, space))
        .collect();
    for unused in rules.unused() {
        let name = unused.span.text(rules.files());
        let location = unused.span.location(rules.files());
        if !is_shared(location.path) {
            let message = format!("no block uses the {} `{name}`", unused.keyword);
            findings.push(Finding::new(FindingKind::Unused, Some(location), message));
        }
    }
    findings
}

fn is_shared(path: &str) -> bool {
    std::path::Path::new(path)
        .parent()
        .is_some_and(|folder| folder.ends_with("generic"))
}

fn reached(
    rules: &Rules,
    subject: &Subject,
    space: &Space,
    variants: &[Variant],
) -> HashSet<RuleId> {
    let mentions = rules.mentions(subject.table);
    let features: HashSet<Features> = variants
        .iter()
        .map(|it| it.subtarget.features().intersection(mentions.features))
        .collect();
    let cases = subject
        .opcode
        .map(|opcode| cases(rules, opcode, &space.and(&mentions.types)))
        .unwrap_or_default();
    let decisions = cases.iter().flat_map(|case| {
        features
            .iter()
            .filter_map(|&on| rules.decide_with(on, &case.query))
    });
    decisions.map(|decision| decision.rule).collect()
}

fn judge(
    rules: &Rules,
    rule: RuleId,
    uses: &[(&Subject, TableId)],
    space: &Space,
) -> Option<Finding> {
    let mut random = fastrand::Rng::with_seed(1);
    let patterns = rules.pattern_types(rule);
    let mut beaten: Vec<Beaten> = Vec::new();
    for &(subject, table) in uses {
        let pool = Pool::new(rules.mentions(table), space);
        for _ in 0..TRIES_PER_RULE.div_ceil(uses.len()) {
            let pattern = random.choice(&patterns);
            let query = pool.query(&mut random, subject.opcode, table, pattern);
            // Few or many features, so that a long conjunction of either sign is met.
            let bits = [random.u128(..), random.u128(..), random.u128(..)];
            let features =
                rules.features_from_bits([bits[0], bits[0] & bits[1] & bits[2]][random.usize(..2)]);
            if !rules.matches_alone(rule, features, &query) {
                continue;
            }
            match rules
                .decide_with(features, &query)
                .map(|decision| decision.rule)
            {
                Some(by) if by == rule => return None,
                Some(by) if beaten.iter().all(|known| known.by != by) => {
                    beaten.push(Beaten {
                        operation: wording::operation(&subject.name, &query),
                        by,
                    });
                }
                _ => {}
            }
        }
    }
    let text = rules.rule_text(rule);
    let location = Some(rules.location(rule));
    if beaten.is_empty() {
        return Some(Finding::new(
            FindingKind::NeverMatches,
            location,
            format!("`{text}` never matches"),
        ));
    }
    let mut finding = Finding::new(
        FindingKind::Shadowed,
        location,
        format!("`{text}` is shadowed: other rules take all that it matches"),
    );
    beaten.sort_by_key(|it| it.by);
    let note = |it: &Beaten| {
        format!(
            "{} (`{}`) takes `{}`",
            rules.location(it.by),
            rules.rule_text(it.by),
            it.operation
        )
    };
    finding.notes.extend(beaten.iter().map(note));
    Some(finding)
}

/// What random queries are made of.
struct Pool {
    types: Vec<Ty>,
    /// The table's numbers and their neighbours.
    sizes: Vec<u32>,
}

impl Pool {
    fn new(mentions: Mentions, space: &Space) -> Pool {
        let named = mentions
            .numbers
            .iter()
            .filter_map(|&number| u32::try_from(number).ok());
        let named = named
            .chain(
                mentions
                    .types
                    .iter()
                    .flat_map(|ty| [ty.lane_bits(), ty.lanes()]),
            )
            .chain([2, 8, 32]);
        let near = named.flat_map(|size| {
            [
                size.saturating_sub(1),
                size,
                size.saturating_add(1),
                size.saturating_mul(2),
            ]
        });
        let sizes = near
            .filter(|size| (1..=Ty::MAX_BITS).contains(size))
            .collect();
        Pool {
            types: space.and(&mentions.types).types,
            sizes,
        }
    }

    fn ty(&self, random: &mut fastrand::Rng) -> Ty {
        let known = self.types[random.usize(..self.types.len())];
        let size = self.sizes[random.usize(..self.sizes.len())];
        let ty = match random.u8(..6) {
            0 => Ty::scalar(size),
            1 => known.with_lanes(size),
            2 => known.with_lanes(size.div_ceil(known.lane_bits())),
            3 => known.with_lane_bits(size),
            _ => known,
        };
        if ty.bits() > Ty::MAX_BITS { known } else { ty }
    }

    fn query(
        &self,
        random: &mut fastrand::Rng,
        opcode: Option<Opcode>,
        table: TableId,
        pattern: Option<&[Vec<Ty>; 3]>,
    ) -> Query {
        let mut query = Query::new(table, &[]);
        for index in 0..opcode.map_or_else(|| random.usize(..=3), Opcode::type_count) {
            let wanted = pattern
                .and_then(|pattern| random.choice(&pattern[index]))
                .copied();
            query.types[index] = match (wanted, random.u8(..4)) {
                (Some(ty), _) => ty,
                (None, 0) if index > 0 => query.types[0].lane(),
                (None, 1) if index > 0 => query.types[0].with_lane(self.ty(random)),
                _ => self.ty(random),
            };
        }
        if opcode.is_none_or(|opcode| matches!(opcode.effects(), Effects::Load | Effects::Store)) {
            query.mem_type = if random.bool() {
                query.types[0]
            } else {
                self.ty(random)
            };
            query.mem_align = 1 << random.u32(..8);
            query.atomic = random.bool();
            query.volatile = random.bool();
        }
        query
    }
}
