//! Finds a short test of features that tells some subtargets from the others.
//!
//! It builds one alternative at a time, each from the features that best part the wanted subtargets from the rest. The
//! test holds on no sample that is not wanted. It misses a wanted one only if no feature tells that from an unwanted one.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::survey::Sample;
use crate::rules::{RuleFile, Rules};

/// Some of the samples, by their places.
type Samples = FixedBitSet;

/// Knows the features that its tests have named.
#[derive(Default)]
pub(super) struct Guards {
    /// As LLVM spells them.
    pub used: BTreeSet<String>,
}

/// That a feature is on, or that it is off.
struct Literal<'a> {
    feature: &'a str,
    is_on: bool,
    holds_on: Samples,
}

/// Samples among which tests are sought.
pub(super) struct Population<'a> {
    count: usize,
    literals: Vec<Literal<'a>>,
}

impl<'a> Population<'a> {
    pub fn new(samples: impl IntoIterator<Item = &'a Sample>) -> Population<'a> {
        let samples = Vec::from_iter(samples);
        let count = samples.len();
        let mut having: BTreeMap<&str, Samples> = BTreeMap::new();
        for (place, sample) in samples.into_iter().enumerate() {
            for feature in &sample.features {
                having
                    .entry(feature)
                    .or_insert_with(|| Samples::with_capacity(count))
                    .insert(place);
            }
        }
        let mut literals = Vec::new();
        for (feature, on) in having.into_iter().filter(|it| can_be_declared(it.0)) {
            let mut off = on.clone();
            off.toggle_range(..);
            literals.extend([(true, on), (false, off)].map(|(is_on, holds_on)| Literal {
                feature,
                is_on,
                holds_on,
            }));
        }
        Population { count, literals }
    }

    fn meeting(&self, literals: &[&Literal]) -> Samples {
        let mut all = Samples::with_capacity(self.count);
        all.insert_range(..);
        literals
            .iter()
            .for_each(|it| all.intersect_with(&it.holds_on));
        all
    }

    /// One that some of `wanted` meet, and if possible none of `others`.
    fn conjunction(&self, wanted: &Samples, others: &Samples) -> Vec<&Literal<'a>> {
        let mut literals = Vec::new();
        let (mut kept, mut intruders) = (wanted.clone(), others.clone());
        while !intruders.is_clear() {
            let Some(best) = self.best_literal(&kept, &intruders) else {
                return literals;
            };
            literals.push(best);
            kept.intersect_with(&best.holds_on);
            intruders.intersect_with(&best.holds_on);
        }
        drop_needless(&mut literals, |rest| self.meeting(rest).is_disjoint(others));
        literals.sort_by_key(|it| (!it.is_on, it.feature));
        literals
    }

    /// The one that gains most: it raises the share of the wanted, for as many of them as it can.
    fn best_literal(&self, wanted: &Samples, others: &Samples) -> Option<&Literal<'a>> {
        let purity = |good: usize, bad: usize| (good as f64 / (good + bad) as f64).ln();
        let other_count = others.count_ones(..);
        let before = purity(wanted.count_ones(..), other_count);
        let mut best: Option<(f64, &Literal)> = None;
        for literal in &self.literals {
            let [good, bad] = [wanted, others].map(|it| it.intersection_count(&literal.holds_on));
            let gain = good as f64 * (purity(good, bad) - before);
            if good > 0 && bad < other_count && best.is_none_or(|it| gain > it.0) {
                best = Some((gain, literal));
            }
        }
        best.map(|it| it.1)
    }
}

/// A later item may have made an earlier one needless.
fn drop_needless<T: Clone>(items: &mut Vec<T>, is_enough: impl Fn(&[T]) -> bool) {
    let mut place = 0;
    while place < items.len() {
        let rest = [&items[..place], &items[place + 1..]].concat();
        match is_enough(&rest) {
            true => *items = rest,
            false => place += 1,
        }
    }
}

impl Guards {
    /// The test for the samples at whose places `is_wanted` holds. Empty if all are wanted, and `None` if none can be told.
    pub fn test(
        &mut self,
        population: &Population,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Option<String> {
        let mut wanted = Samples::with_capacity(population.count);
        wanted.extend((0..population.count).filter(|&place| is_wanted(place)));
        let mut others = wanted.clone();
        others.toggle_range(..);
        let mut left = wanted.clone();
        let mut alternatives = Vec::new();
        while !left.is_clear() {
            let literals = population.conjunction(&left, &others);
            let met = population.meeting(&literals);
            left.difference_with(&met);
            if met.is_disjoint(&others) {
                alternatives.push((literals, met));
            }
        }
        drop_needless(&mut alternatives, |rest| {
            wanted
                .ones()
                .all(|place| rest.iter().any(|it| it.1.contains(place)))
        });
        let spelled = Vec::from_iter(alternatives.iter().map(|it| self.spell(&it.0)));
        (!spelled.is_empty()).then(|| spelled.join(" || "))
    }

    fn spell(&mut self, literals: &[&Literal]) -> String {
        self.used
            .extend(literals.iter().map(|it| it.feature.to_owned()));
        let spell = |it: &&Literal| {
            format!(
                "{}{}",
                if it.is_on { "" } else { "!" },
                rule_name(it.feature)
            )
        };
        Vec::from_iter(literals.iter().map(spell)).join(" && ")
    }
}

/// What rules call a feature of LLVM's.
pub(super) fn rule_name(feature: &str) -> String {
    feature.replace(['-', '.'], "_").to_ascii_lowercase()
}

/// Not if a condition would read its name as a number, a type or one of the language's words.
pub(super) fn can_be_declared(feature: &str) -> bool {
    let name = rule_name(feature);
    let text = format!("format 1\ntarget bare\nfeature {name}\nG_ADD {{ legal if {name} }}");
    name.starts_with(char::is_alphabetic) && Rules::parse(&[RuleFile::new("", text)]).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The test for `is_wanted`, among subtargets with each choice of three features.
    fn test_for(is_wanted: fn(bool, bool, bool) -> bool) -> Option<String> {
        let has = |bits: usize, place: usize| bits >> place & 1 != 0;
        let sample = |bits| {
            let names = ["a", "b-c", "d"].into_iter().enumerate();
            Sample {
                cpu: String::new(),
                switch: String::new(),
                features: names
                    .filter(|it| has(bits, it.0))
                    .map(|it| it.1.into())
                    .collect(),
                kind: 0,
                convention: None,
            }
        };
        let samples = Vec::from_iter((0..8).map(sample));
        Guards::default().test(&Population::new(&samples), |bits| {
            is_wanted(has(bits, 0), has(bits, 1), has(bits, 2))
        })
    }

    #[test]
    fn a_test_names_only_the_features_that_matter() {
        assert_eq!(test_for(|_, _, _| true).unwrap(), "");
        assert_eq!(test_for(|_, _, _| false), None);
        assert_eq!(test_for(|a, b, _| a && !b).unwrap(), "a && !b_c");
        assert_eq!(test_for(|a, b, d| d || a && b).unwrap(), "d || a && b_c");
        assert_eq!(
            test_for(|a, b, _| a != b).unwrap(),
            "a && !b_c || b_c && !a"
        );
    }
}
