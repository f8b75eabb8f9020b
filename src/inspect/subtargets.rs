//! The subtargets that a target's declarations allow.

use hashbrown::HashSet;

use crate::rules::{Rules, Subtarget};

/// A subtarget that stands for all with its features.
pub(super) struct Variant {
    pub subtarget: Subtarget,
    /// As for `-mattr`.
    pub attrs: String,
}

impl Variant {
    /// The flags that choose it.
    pub fn flags(&self) -> String {
        let attrs = if self.attrs.is_empty() {
            String::new()
        } else {
            format!(" -mattr={}", self.attrs)
        };
        format!(
            "-mtriple={} -mcpu={}{attrs}",
            self.subtarget.triple(),
            self.subtarget.cpu()
        )
    }
}

/// The plain triple, and one for each operating system that turns features on.
pub(super) fn triples(rules: &Rules) -> Vec<String> {
    let architecture = rules.architectures().next().unwrap_or_default();
    [""].into_iter()
        .chain(rules.systems())
        .map(|system| format!("{architecture}--{system}"))
        .collect()
}

/// Each CPU on each of `triples`, without those that repeat an earlier one's features.
pub(super) fn cpus(rules: &Rules, triples: &[String], attrs: &str) -> Vec<Variant> {
    let on = |triple| {
        rules
            .cpus()
            .chain([""])
            .filter_map(move |cpu| rules.subtarget(triple, cpu, attrs).ok())
    };
    let all = triples
        .iter()
        .flat_map(|triple| on(triple))
        .map(|subtarget| Variant {
            subtarget,
            attrs: attrs.into(),
        });
    distinct(all)
}

/// `plain`, and after them each with any one feature switched.
pub(super) fn with_switches(rules: &Rules, plain: Vec<Variant>) -> Vec<Variant> {
    let switch = |base: &Subtarget, feature: &str| {
        let attrs = format!(
            "{}{}",
            if base.has(feature) { '-' } else { '+' },
            feature.replace('_', "-")
        );
        Some(Variant {
            subtarget: rules.subtarget(base.triple(), base.cpu(), &attrs).ok()?,
            attrs,
        })
    };
    let switched = plain.iter().flat_map(|base| {
        rules
            .feature_names()
            .filter_map(|name| switch(&base.subtarget, name))
    });
    let switched: Vec<Variant> = switched.collect();
    distinct(plain.into_iter().chain(switched))
}

fn distinct(variants: impl Iterator<Item = Variant>) -> Vec<Variant> {
    let mut seen = HashSet::new();
    variants
        .filter(|variant| seen.insert(variant.subtarget.features()))
        .collect()
}
