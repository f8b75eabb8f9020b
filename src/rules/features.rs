//! Sets of features, and declarations that hold only for some of them.

use serde::{Deserialize, Serialize};

use super::source::Side;

/// The most features that one target may declare.
pub(super) const MAX_FEATURES: usize = 256;

/// The features that are on. Two subtargets of one target with equal features get equal decisions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct Features([u64; MAX_FEATURES / 64]);

impl Features {
    /// The set with only the feature at `index`.
    pub(super) fn of(index: u8) -> Features {
        Features::default().with(index)
    }

    #[inline]
    pub(crate) fn contains(self, index: u8) -> bool {
        self.0[usize::from(index / 64)] >> (index % 64) & 1 != 0
    }

    pub(super) fn with(mut self, index: u8) -> Features {
        self.0[usize::from(index / 64)] |= 1 << (index % 64);
        self
    }

    pub(crate) fn without(mut self, index: u8) -> Features {
        self.0[usize::from(index / 64)] &= !(1 << (index % 64));
        self
    }

    pub(crate) fn intersection(self, other: Features) -> Features {
        Features(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }

    pub(crate) fn union(self, other: Features) -> Features {
        Features(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }
}

/// The condition of a declaration, such as `a && !b || c`. With no alternatives it always holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FeatureTest {
    pub alternatives: Vec<Conjunction>,
}

/// Features that must all be on, and others that must all be off.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Conjunction {
    pub on: Features,
    pub off: Features,
}

impl FeatureTest {
    pub fn is_unconditional(&self) -> bool {
        self.alternatives.is_empty()
    }

    pub fn holds(&self, features: Features) -> bool {
        let is_met = |wanted: &Conjunction| {
            features.intersection(wanted.on) == wanted.on
                && features.intersection(wanted.off) == Features::default()
        };
        self.is_unconditional() || self.alternatives.iter().any(is_met)
    }

    /// Every feature that the condition reads.
    pub fn features(&self) -> Features {
        let add = |all: Features, one: &Conjunction| all.union(one.on).union(one.off);
        self.alternatives.iter().fold(Features::default(), add)
    }
}

/// A declared value that may differ between subtargets.
///
/// The first declaration whose condition holds gives the value. One with no condition comes last, wherever it stands.
/// Those of added files come before all others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PerSubtarget<T> {
    entries: Vec<(FeatureTest, T)>,
    /// So many of them are added.
    added: usize,
}

impl<T> Default for PerSubtarget<T> {
    fn default() -> Self {
        PerSubtarget {
            entries: Vec::new(),
            added: 0,
        }
    }
}

impl<T> PerSubtarget<T> {
    pub fn declare(&mut self, side: Side, condition: FeatureTest, value: T) {
        let peers = match side {
            Side::Added => 0..self.added,
            Side::Shared | Side::Own => self.added..self.entries.len(),
        };
        let is_conditional = |(test, _): &(FeatureTest, T)| !test.is_unconditional();
        let place = peers.start + self.entries[peers].partition_point(is_conditional);
        self.entries.insert(place, (condition, value));
        self.added += usize::from(side == Side::Added);
    }

    pub fn get(&self, features: Features) -> Option<&T> {
        self.all(features).next()
    }

    /// Every value whose condition holds, in order of precedence.
    pub fn all(&self, features: Features) -> impl Iterator<Item = &T> {
        let holding = self
            .entries
            .iter()
            .filter(move |(test, _)| test.holds(features));
        holding.map(|(_, value)| value)
    }

    /// Every value, whatever its condition.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(_, value)| value)
    }

    /// The features on which the value depends.
    pub fn features(&self) -> Features {
        let add = |all: Features, (test, _): &(FeatureTest, T)| all.union(test.features());
        self.entries.iter().fold(Features::default(), add)
    }

    pub fn varies(&self) -> bool {
        self.features() != Features::default()
    }
}
