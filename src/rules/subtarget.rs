//! A target's features and CPUs, and the subtarget that a triple, a CPU and `-mattr` choose from them.

use std::sync::Arc;

use super::error::{RuleError, RuleErrorKind, nearest};
use crate::mir::Ty;

pub(super) const MAX_FEATURES: usize = 128;

/// The features that are on. Two subtargets of one target with equal features get equal decisions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Features(u128);

impl Features {
    pub(crate) fn contains(self, index: u8) -> bool {
        self.0 >> index & 1 != 0
    }

    pub(super) fn with(self, index: u8) -> Features {
        Features(self.0 | 1 << index)
    }

    pub(crate) fn intersection(self, other: Features) -> Features {
        Features(self.0 & other.0)
    }

    pub(super) fn union(self, other: Features) -> Features {
        Features(self.0 | other.0)
    }
}

/// What the declarations of a set of rule files say.
#[derive(Debug, Default)]
pub(crate) struct Description {
    pub name: String,
    pub architectures: Vec<String>,
    pub word: Ty,
    pub default_pointer_bits: u32,
    /// Address space and size.
    pub pointers: Vec<(u32, u32)>,
    /// Each with itself and all that it implies.
    pub features: Vec<(String, Features)>,
    pub ignored_features: Vec<String>,
    pub cpus: Vec<(String, Features)>,
    pub default_cpu: String,
    pub systems: Vec<(String, Features)>,
    /// Opcodes; a trailing `*` makes a prefix.
    pub barriers: Vec<String>,
    pub terminators: Vec<String>,
    pub calls: Option<Arc<Calls>>,
}

/// The `calls` line: how a target with no action of its own calls a library.
#[derive(Debug)]
pub(crate) struct Calls {
    pub opcode: String,
    pub arguments: Vec<String>,
    pub results: Vec<String>,
}

impl Description {
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointers
            .iter()
            .find(|entry| entry.0 == space)
            .map_or(self.default_pointer_bits, |entry| entry.1)
    }

    pub fn feature(&self, name: &str) -> Option<u8> {
        self.features
            .iter()
            .position(|(known, _)| same_feature(known, name))
            .map(|index| index as u8)
    }

    pub fn serves(&self, triple: &str) -> bool {
        self.architectures.iter().any(|known| {
            triple
                .strip_prefix(known.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        })
    }

    /// `features` and all that they imply.
    pub(super) fn closure(&self, features: Features) -> Features {
        let on = self
            .features
            .iter()
            .enumerate()
            .filter(|&(index, _)| features.contains(index as u8));
        on.fold(features, |all, (_, (_, implied))| all.union(*implied))
    }

    fn cpu_features(&self, cpu: &str) -> Result<(&str, Features), RuleError> {
        let find = |name: &str| {
            self.cpus
                .iter()
                .find(|(known, _)| known == name)
                .map(|(name, on)| (name.as_str(), *on))
        };
        let default = || find(&self.default_cpu).unwrap_or(("generic", Features::default()));
        find(cpu)
            .or_else(|| matches!(cpu, "" | "generic").then(default))
            .ok_or_else(|| {
                let known: Vec<&str> = self.cpus.iter().map(|(name, _)| name.as_str()).collect();
                let list = if known.is_empty() {
                    "generic".into()
                } else {
                    known.join(", ")
                };
                let message = format!(
                    "unknown CPU `{cpu}` for {}; the known CPUs are {list}",
                    self.name
                );
                RuleError::new(RuleErrorKind::UnknownSubtarget, message).suggesting(cpu, known)
            })
    }

    fn system_features(&self, triple: &str) -> Features {
        let named = |system: &str| {
            let version = |part| str::strip_prefix(part, system);
            triple
                .split('-')
                .skip(1)
                .filter_map(version)
                .any(|rest| rest.bytes().all(|c| c.is_ascii_digit() || c == b'.'))
        };
        self.systems
            .iter()
            .filter(|(system, _)| named(system))
            .fold(Features::default(), |all, (_, on)| all.union(*on))
    }
}

/// `-`, `.` and `_` count as one character, and case does not count.
fn same_feature(a: &str, b: &str) -> bool {
    let plain = |byte: u8| {
        if matches!(byte, b'-' | b'.') {
            b'_'
        } else {
            byte.to_ascii_lowercase()
        }
    };
    a.len() == b.len() && a.bytes().map(plain).eq(b.bytes().map(plain))
}

/// A target with its features settled.
#[derive(Clone, Debug)]
pub struct Subtarget {
    description: Arc<Description>,
    triple: String,
    cpu: String,
    features: Features,
    unknown_features: Vec<String>,
}

impl Subtarget {
    pub(super) fn new(
        target: &Arc<Description>,
        triple: &str,
        cpu: &str,
        attrs: &str,
    ) -> Result<Subtarget, RuleError> {
        if !target.serves(triple) {
            let served = target.architectures.join(", ");
            let message = format!(
                "the rules for {} serve {served}, not the triple `{triple}`",
                target.name
            );
            return Err(RuleError::new(RuleErrorKind::UnknownSubtarget, message));
        }
        let (cpu, features) = target.cpu_features(cpu)?;
        let mut subtarget = Subtarget {
            description: target.clone(),
            triple: triple.into(),
            cpu: cpu.into(),
            features: target.closure(features.union(target.system_features(triple))),
            unknown_features: Vec::new(),
        };
        attrs
            .split(',')
            .map(str::trim)
            .filter(|attr| !attr.is_empty())
            .for_each(|attr| subtarget.apply(attr));
        Ok(subtarget)
    }

    /// As in LLVM, `+` also turns on what the feature implies, and `-` also turns off what implies it.
    fn apply(&mut self, attr: &str) {
        let name = attr.strip_prefix(['+', '-']).unwrap_or(attr);
        let target = &self.description;
        match target.feature(name) {
            Some(index) if attr.starts_with('-') => {
                let implying = target
                    .features
                    .iter()
                    .enumerate()
                    .filter(|(_, (_, implied))| implied.contains(index));
                implying.for_each(|(other, _)| self.features.0 &= !(1 << other));
            }
            Some(index) => {
                self.features = self.features.union(target.features[usize::from(index)].1)
            }
            None if target
                .ignored_features
                .iter()
                .any(|known| same_feature(known, name)) => {}
            None => self.unknown_features.push(name.into()),
        }
    }

    pub fn features(&self) -> Features {
        self.features
    }

    /// False for a feature that the rules do not declare.
    pub fn has(&self, feature: &str) -> bool {
        self.description
            .feature(feature)
            .is_some_and(|index| self.features.contains(index))
    }

    /// The names of the features that are on.
    pub fn feature_names(&self) -> impl Iterator<Item = &str> {
        let all = self.description.features.iter().enumerate();
        all.filter(|&(index, _)| self.features.contains(index as u8))
            .map(|(_, (name, _))| name.as_str())
    }

    /// One message for each attribute that was ignored because the rules do not know it.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.unknown_features.iter().map(|name| {
            let target = &self.description;
            let known = target
                .features
                .iter()
                .map(|(name, _)| name)
                .chain(&target.ignored_features);
            let near = nearest(&name.replace(['-', '.'], "_"), known.map(String::as_str));
            let hint = near
                .map(|near| format!("; did you mean `{}`?", near.replace('_', "-")))
                .unwrap_or_default();
            format!(
                "ignoring `{name}`, which is not a known feature of {}{hint}",
                target.name
            )
        })
    }

    /// The scalar type in which bits are shifted and masked.
    pub fn word(&self) -> Ty {
        self.description.word
    }

    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.description.pointer_bits(space)
    }

    pub(crate) fn calls(&self) -> Option<&Arc<Calls>> {
        self.description.calls.as_ref()
    }

    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The default CPU's name where none was given.
    pub fn cpu(&self) -> &str {
        &self.cpu
    }
}
