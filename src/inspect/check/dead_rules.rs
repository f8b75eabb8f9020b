//! Rules that decide nothing: those that never match, and those that earlier rules always beat.
//!
//! A rule is alive once one query reaches it. The well-typed cases are tried first. For a rule that none of them
//! reaches, a seeded search tries them again with other features and imagined instructions, and also types drawn from
//! what the rule and its table name.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{Finding, FindingKind};
use crate::inspect::cases::{Subject, cases, subjects};
use crate::inspect::guesses::Guesses;
use crate::inspect::space::Space;
use crate::inspect::subtargets::Family;
use crate::inspect::wording;
use crate::mir::{Effects, Opcode, Ty};
use crate::rules::{Features, Mentions, Query, RuleFile, RuleId, Rules, Span, TableId};

pub(super) const TRIES_PER_RULE: usize = 200_000;
/// How many other instructions are imagined for a query that the rule matches.
const RETRIES_PER_QUERY: usize = 64;
const RETRIES_PER_RULE: usize = 1024;

/// A query that a rule matches, and the earlier rule that takes it.
struct Beaten {
    operation: String,
    by: RuleId,
}

pub(super) fn find(rules: &Rules, families: &[Family]) -> Vec<Finding> {
    let subjects = subjects(rules);
    let mut alive: HashSet<RuleId> = HashSet::new();
    let mut spaces = Vec::new();
    for family in families {
        let space = Space::thorough(rules, &family.first().subtarget);
        let reach = |subject| reached(rules, subject, &space, family);
        let found: Vec<HashSet<RuleId>> = subjects.par_iter().map(reach).collect();
        alive.extend(found.into_iter().flatten());
        spaces.push(space);
    }

    // A shared rule may be for what only other targets have, such as calls; and added rules are meant to shadow others.
    let last_side = rules.files().iter().map(RuleFile::side).max();
    let is_judged = |span: Span| {
        let file = &rules.files()[span.file as usize];
        !file.is_shared() && Some(file.side()) == last_side
    };
    // Each rule that is left, with the places where it is tried.
    let mut doubtful: HashMap<RuleId, Vec<&Subject>> = HashMap::new();
    for subject in &subjects {
        for (rule, _) in rules.flattened(subject.table) {
            if !alive.contains(&rule) && is_judged(rules.span(rule)) {
                doubtful.entry(rule).or_default().push(subject);
            }
        }
    }
    let doubtful: Vec<_> = doubtful.into_iter().collect();
    let mut findings: Vec<Finding> = doubtful
        .par_iter()
        .filter_map(|(rule, uses)| judge(rules, *rule, uses, &spaces))
        .collect();
    for unused in rules.unused() {
        let name = unused.span.text(rules.files());
        let location = unused.span.location(rules.files());
        if is_judged(unused.span) {
            let message = format!("no block uses the {} `{name}`", unused.keyword);
            findings.push(Finding::new(FindingKind::Unused, Some(location), message));
        }
    }
    findings
}

/// The rules that decide some well-typed case.
fn reached(rules: &Rules, subject: &Subject, space: &Space, family: &Family) -> HashSet<RuleId> {
    let mut reached = HashSet::new();
    let Some(opcode) = subject.opcode else {
        return reached;
    };
    let mentions = rules.mentions(subject.table);
    let mut seen: HashSet<Features> = HashSet::new();
    let cases = cases(rules, opcode, &space.and(&mentions.types));
    for variant in &family.cpus {
        let subtarget = &variant.subtarget;
        if seen.insert(subtarget.features().intersection(mentions.features)) {
            let decisions = cases
                .iter()
                .filter_map(|it| rules.decide(subtarget, &it.query));
            reached.extend(decisions.map(|decision| decision.rule));
        }
    }
    reached
}

/// Searches for a query that `rule` decides. `None` if there is one.
fn judge(rules: &Rules, rule: RuleId, uses: &[&Subject], spaces: &[Space]) -> Option<Finding> {
    let types: Vec<Ty> = spaces.iter().flat_map(|it| &it.types).copied().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut beaten: Vec<Beaten> = Vec::new();
    let mut retries_left = RETRIES_PER_RULE;
    for subject in uses {
        let table = subject.table;
        let patterns = likely_patterns(rules, rule, table);
        let mentions = rules.mentions(table);
        let pool = Pool::new(&mentions, &types);
        let mut well_typed = Vec::new();
        if let Some(opcode) = subject.opcode {
            well_typed.extend(spaces.iter().flat_map(|space| cases(rules, opcode, space)));
        }
        for _ in 0..TRIES_PER_RULE.div_ceil(uses.len()) {
            let pattern = random.choice(&patterns);
            let query = match random.choice(&well_typed) {
                Some(case) if random.bool() => case.query,
                _ => pool.query(&mut random, subject.opcode, table, pattern),
            };
            let features = random_features(rules, &mut random);
            let facts = Guesses::new(random.u64(..), &query, &mentions.numbers);
            if !rules.matches_alone(rule, features, &query, &facts) {
                continue;
            }
            // Such a query may be rare, so it is not given up for the sake of one imagined instruction.
            let retries = RETRIES_PER_QUERY.min(retries_left);
            retries_left -= retries;
            let decides_another = |_| {
                let facts = Guesses::new(random.u64(..), &query, &mentions.numbers);
                let decision = rules.decide_with(features, &query, &facts);
                decision.is_some_and(|it| it.rule == rule)
            };
            if (0..retries).any(decides_another) {
                return None;
            }
            match rules
                .decide_with(features, &query, &facts)
                .map(|it| it.rule)
            {
                Some(by) if by == rule => return None,
                Some(by) if beaten.iter().all(|known| known.by != by) => {
                    let operation = wording::operation(&subject.name, &query);
                    beaten.push(Beaten { operation, by });
                }
                _ => {}
            }
        }
    }
    let text = rules.rule_text(rule);
    let location = Some(rules.location(rule));
    if beaten.is_empty() {
        let message = format!("`{text}` never matches");
        return Some(Finding::new(FindingKind::NeverMatches, location, message));
    }
    let mut finding = Finding::new(
        FindingKind::Shadowed,
        location,
        format!("`{text}` is shadowed: other rules take all that it matches"),
    );
    beaten.sort_by_key(|it| it.by);
    let note = |Beaten { operation, by }: &Beaten| {
        let (location, text) = (rules.location(*by), rules.rule_text(*by));
        format!("{location} (`{text}`) takes `{operation}`")
    };
    finding.notes.extend(beaten.iter().map(note));
    Some(finding)
}

/// The rule's own patterns or, if it takes any type, those of the `use` lines that lead to it.
fn likely_patterns(rules: &Rules, rule: RuleId, table: TableId) -> Vec<[Vec<Ty>; 3]> {
    let own = rules.pattern_types(rule);
    if !own.is_empty() {
        return own;
    }
    let uses = rules.uses_leading_to(rule, table).into_iter();
    uses.flat_map(|line| rules.pattern_types(line)).collect()
}

/// Each feature is on with a chance of a half, an eighth, or less still. With what they imply, many are then on or
/// few, so that a long conjunction of either sign is met.
fn random_features(rules: &Rules, random: &mut fastrand::Rng) -> Features {
    let halvings = [1, 3, 5][random.usize(..3)];
    let bits = (0..halvings).fold(u128::MAX, |bits, _| bits & random.u128(..));
    rules.features_from_bits(bits)
}

/// What random queries are made of.
struct Pool {
    types: Vec<Ty>,
    /// The table's numbers and their neighbours.
    sizes: Vec<u32>,
}

impl Pool {
    fn new(mentions: &Mentions, types: &[Ty]) -> Pool {
        let numbers = mentions.numbers.iter();
        let mut named: Vec<u32> = numbers.filter_map(|&it| u32::try_from(it).ok()).collect();
        for ty in &mentions.types {
            named.extend([ty.lane_bits(), ty.lanes()]);
        }
        named.extend([2, 8, 32]);
        let mut sizes = Vec::new();
        for size in named.into_iter().filter(|&size| size <= Ty::MAX_BITS) {
            sizes.extend([size.saturating_sub(1), size, size + 1, size * 2]);
        }
        sizes.retain(|size| (1..=Ty::MAX_BITS).contains(size));
        Pool {
            types: [types, &mentions.types].concat(),
            sizes,
        }
    }

    /// A known type, or one that differs from it in one of the table's numbers.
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
                // Later types are often related to the first.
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
