//! The subtargets that a target's declarations allow.

use hashbrown::HashSet;
use itertools::Itertools;

use crate::grouped::grouped;
use crate::mir::Ty;
use crate::rules::{Rules, Subtarget};
use crate::text::Dialect;

/// A subtarget that stands for all with its features.
#[derive(Clone)]
pub(super) struct Variant {
    pub subtarget: Subtarget,
    /// As for `-mattr`.
    pub attrs: String,
}

impl Variant {
    /// The flags that choose it.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = vec![
            format!("-mtriple={}", self.subtarget.triple()),
            format!("-mcpu={}", self.subtarget.cpu()),
        ];
        if !self.attrs.is_empty() {
            flags.push(format!("-mattr={}", self.attrs));
        }
        flags
    }
}

/// A sample's pointers have the sizes of its subtarget.
impl Dialect for Subtarget {
    fn pointer_bits(&self, space: u32) -> Option<u32> {
        Some(self.pointer_bits(space))
    }

    fn data_layout(&self) -> Option<&str> {
        self.data_layout()
    }
}

/// For each architecture, its plain triple and one for each operating system that turns features on.
/// Other names of an architecture are left out.
pub(super) fn triples(rules: &Rules) -> Vec<String> {
    let features = |name: &&str| Some(rules.subtarget(name, "", "").ok()?.features());
    let architectures = rules.architectures().unique_by(features);
    architectures.flat_map(|it| triples_of(rules, it)).collect()
}

/// The plain triple of one architecture, and then those with a system.
pub(super) fn triples_of(rules: &Rules, architecture: &str) -> Vec<String> {
    let systems = std::iter::once("").chain(rules.systems());
    systems.map(|it| format!("{architecture}--{it}")).collect()
}

/// The name of every CPU; `generic` if the rules name none.
pub(super) fn cpu_names(rules: &Rules) -> Vec<&str> {
    let mut names: Vec<&str> = rules.cpus().collect();
    if !names.contains(&"generic") {
        names.push("generic");
    }
    names
}

/// Each CPU on each of `triples`, without those that repeat an earlier one's features.
pub(super) fn cpus(rules: &Rules, triples: &[String], attrs: &str) -> Vec<Variant> {
    named_cpus(rules, triples, &cpu_names(rules), attrs)
}

/// As [`cpus`], for these names only.
pub(super) fn named_cpus(
    rules: &Rules,
    triples: &[String],
    names: &[&str],
    attrs: &str,
) -> Vec<Variant> {
    let pairs = triples.iter().cartesian_product(names);
    let subtargets = pairs.filter_map(|(triple, cpu)| rules.subtarget(triple, cpu, attrs).ok());
    let variant = |subtarget| Variant {
        subtarget,
        attrs: attrs.to_owned(),
    };
    subtargets
        .unique_by(Subtarget::features)
        .map(variant)
        .collect()
}

/// Each CPU on the first of its systems only.
pub(super) fn distinct_cpus<'a>(
    variants: impl IntoIterator<Item = &'a Variant>,
) -> Vec<&'a Variant> {
    let variants = variants.into_iter();
    variants.unique_by(|&it| it.subtarget.cpu()).collect()
}

/// Subtargets with the same word, pointers and floats, so that one set of cases suits them all.
pub(super) struct Family {
    /// Never empty.
    pub cpus: Vec<Variant>,
    /// Each of those with any one feature switched.
    pub switched: Vec<Variant>,
}

/// What decides which types are well formed on a subtarget.
#[derive(PartialEq)]
pub(super) struct Layout {
    pub word: Ty,
    pub pointers: Vec<Ty>,
    pub float_widths: Vec<u32>,
}

impl Layout {
    /// `spaces` are those of [`address_spaces`].
    pub fn of(subtarget: &Subtarget, spaces: &[u32]) -> Layout {
        let pointer = |&space: &u32| Ty::pointer(space, subtarget.pointer_bits(space));
        let has_format = |&bits: &u32| subtarget.float_format(bits).is_some();
        Layout {
            word: subtarget.word(),
            pointers: spaces.iter().map(pointer).collect(),
            float_widths: [16, 32, 64, 80, 128]
                .into_iter()
                .filter(has_format)
                .collect(),
        }
    }
}

/// Those that the rules name, in order.
pub(super) fn address_spaces(rules: &Rules) -> Vec<u32> {
    rules.pointer_types().into_iter().map(Ty::space).collect()
}

/// Sorts `cpus` into families, with nothing switched.
pub(super) fn families(rules: &Rules, cpus: Vec<Variant>) -> Vec<Family> {
    let spaces = address_spaces(rules);
    let with_layout = |variant: Variant| (Layout::of(&variant.subtarget, &spaces), variant);
    let groups = grouped(cpus.into_iter().map(with_layout));
    groups
        .into_iter()
        .map(|(_, cpus)| Family {
            cpus,
            switched: Vec::new(),
        })
        .collect()
}

impl Family {
    /// Any member, for what they have in common.
    pub fn first(&self) -> &Variant {
        &self.cpus[0]
    }

    pub fn add_switches(&mut self, rules: &Rules) {
        let spaces = address_spaces(rules);
        let layout = Layout::of(&self.first().subtarget, &spaces);
        let mut seen: HashSet<_> = self.cpus.iter().map(|it| it.subtarget.features()).collect();
        for base in &self.cpus {
            let on: HashSet<&str> = base.subtarget.feature_names().collect();
            for feature in rules.feature_names() {
                let sign = if on.contains(feature) { '-' } else { '+' };
                let attrs = format!("{},{sign}{}", base.attrs, feature.replace('_', "-"));
                let attrs = attrs.trim_start_matches(',').to_owned();
                let triple = base.subtarget.triple();
                if let Ok(subtarget) = rules.subtarget(triple, base.subtarget.cpu(), &attrs)
                    && seen.insert(subtarget.features())
                    && Layout::of(&subtarget, &spaces) == layout
                {
                    self.switched.push(Variant { subtarget, attrs });
                }
            }
        }
    }
}
