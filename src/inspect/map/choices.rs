//! The triples and the switches of features among which the page lets its reader choose.

use hashbrown::HashSet;

use crate::inspect::subtargets::{self, Family, Layout, Variant};
use crate::rules::{Rules, Subtarget};

/// That of `first`, and its architecture on each other system.
pub(super) fn triples_beside(rules: &Rules, first: &Subtarget) -> Vec<String> {
    let features = |triple: &str| Some(rules.subtarget(triple, first.cpu(), "").ok()?.features());
    let architecture = first.triple().split('-').next().unwrap_or_default();
    let mut triples = subtargets::triples_of(rules, architecture);
    triples.retain(|triple| features(triple) != features(first.triple()));
    triples.insert(0, first.triple().to_owned());
    triples
}

/// Entries of `-mattr`, of which one at a time may follow `attrs`: the opposite of each there, and each feature that
/// sets a size and that no CPU has. Every switch costs another run of the samples, so not all features get one.
pub(super) fn switches(rules: &Rules, family: &Family, attrs: &str) -> Vec<String> {
    let named = attrs.split(',').map(str::trim).filter(|it| !it.is_empty());
    let opposite = |entry: &str| match entry.strip_prefix('-') {
        Some(name) => format!("+{name}"),
        None => format!("-{}", entry.trim_start_matches('+')),
    };
    let mut switches: Vec<String> = named.map(opposite).collect();
    let of_cpus = family
        .cpus
        .iter()
        .flat_map(|it| it.subtarget.feature_names());
    let of_cpus: HashSet<&str> = of_cpus.collect();
    for name in rules.layout_feature_names() {
        let switch = format!("+{}", name.replace('_', "-"));
        if !of_cpus.contains(name) && !switches.contains(&switch) {
            switches.push(switch);
        }
    }
    switches
}

/// Adds to `family` each CPU on each triple under `attrs` and `switch`. Tells whether any is not what it was without.
pub(super) fn add_switched(
    rules: &Rules,
    family: &mut Family,
    triples: &[String],
    attrs: &str,
    switch: &str,
) -> bool {
    let spaces = subtargets::address_spaces(rules);
    let layout = Layout::of(&family.first().subtarget, &spaces);
    let mut variants = subtargets::cpus(rules, triples, &format!("{attrs},{switch}"));
    variants.retain(|it| Layout::of(&it.subtarget, &spaces) == layout);
    let is_changed = |Variant { subtarget, .. }: &Variant| {
        let usual = rules.subtarget(subtarget.triple(), subtarget.cpu(), attrs);
        usual.ok().map(|it| it.features()) != Some(subtarget.features())
    };
    let has_effect = variants.iter().any(is_changed);
    let known: HashSet<_> = family
        .cpus
        .iter()
        .map(|it| it.subtarget.features())
        .collect();
    variants.retain(|it| !known.contains(&it.subtarget.features()));
    family.cpus.extend(variants);
    has_effect
}
