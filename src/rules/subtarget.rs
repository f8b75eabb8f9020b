//! The subtarget that a triple, a CPU and `-mattr` choose from a target's description.

use std::sync::{Arc, Mutex};

use super::description::{Description, Preference, Stack, names_in};
use super::error::{RuleError, RuleErrorKind, nearest};
use super::features::Features;
use super::formats::Format;
use crate::mir::{IrFunction, Ty};

/// A target with its features settled.
#[derive(Clone, Debug)]
pub struct Subtarget {
    description: Arc<Description>,
    triple: String,
    cpu: String,
    features: Features,
    /// As they were requested. A host may list hundreds, so only a warning looks for the unknown among them.
    attributes: String,
    /// The engine asks for these two all the time.
    word: Ty,
    /// One bit for each [`Preference`].
    preferences: u16,
    /// Only in a [watched](Self::watched) one.
    features_asked: Option<Arc<Mutex<Features>>>,
}

/// What chooses a subtarget.
#[derive(Clone, Copy, Default)]
pub(crate) struct Request<'a> {
    pub triple: &'a str,
    /// Empty for the default.
    pub cpu: &'a str,
    /// As in `-mattr`, where later entries win.
    pub attributes: &'a str,
    /// Those that come from the host's settings and from a function's attributes.
    pub added: Features,
}

impl Subtarget {
    pub(super) fn new(target: &Arc<Description>, request: Request) -> Result<Subtarget, RuleError> {
        let of_triple = triple_features(target, request.triple)?;
        let (cpu, of_cpu) = cpu_features(target, request.cpu)?;
        let mut features = target.closure(of_triple.union(of_cpu).union(request.added));
        for (name, is_on) in switches(request.attributes) {
            match target.feature(name) {
                Some(index) if is_on => {
                    features = features.union(target.features[usize::from(index)].1)
                }
                Some(index) if features.contains(index) => {
                    features = turned_off(target, features, index)
                }
                _ => {}
            }
        }
        let features = target.with_derived(features);
        if let Some(reason) = target.refusals.get(features) {
            return Err(RuleError::new(RuleErrorKind::Unsupported, reason));
        }
        let stated = target.preferences.get(features);
        let preferred = stated.map_or(&Preference::USUAL[..], Vec::as_slice);
        let preferences = preferred.iter().fold(0, |bits, &one| bits | 1 << one as u8);
        Ok(Subtarget {
            description: Arc::clone(target),
            triple: request.triple.to_owned(),
            cpu: cpu.to_owned(),
            features,
            attributes: request.attributes.to_owned(),
            word: target.word(features),
            preferences,
            features_asked: None,
        })
    }

    /// The features that are on, as a key for what was decided.
    pub(crate) fn features(&self) -> Features {
        self.features
    }

    /// Whether a feature is on. A name that the rules do not declare is an error, which suggests the nearest.
    pub fn feature(&self, name: &str) -> Result<bool, RuleError> {
        match self.description.feature(name) {
            Some(index) => {
                if let Some(Ok(mut asked)) = self.features_asked.as_deref().map(Mutex::lock) {
                    *asked = asked.with(index);
                }
                Ok(self.features.contains(index))
            }
            None => {
                let message = format!(
                    "the rules for {} declare no feature `{name}`",
                    self.description.name
                );
                let known = names_in(&self.description.features);
                Err(RuleError::new(RuleErrorKind::UnknownName, message).suggesting(name, known))
            }
        }
    }

    /// A copy that notes which features a back end asks for by name.
    pub(crate) fn watched(&self) -> Subtarget {
        Subtarget {
            features_asked: Some(Arc::default()),
            ..self.clone()
        }
    }

    /// Those that were noted since the last call.
    pub(crate) fn take_features_asked(&self) -> Features {
        let asked = self.features_asked.as_ref().and_then(|it| it.lock().ok());
        asked
            .map(|mut it| std::mem::take(&mut *it))
            .unwrap_or_default()
    }

    /// The names of the features that are on.
    #[doc(hidden)]
    pub fn feature_names(&self) -> impl Iterator<Item = &str> {
        let all = self.description.features.iter().enumerate();
        all.filter(|&(index, _)| self.features.contains(index as u8))
            .map(|(_, (name, _))| name.as_str())
    }

    /// One message for each attribute that was ignored because the rules do not know it.
    #[doc(hidden)]
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let target = &self.description;
        let names = switches(&self.attributes).map(|(name, _)| name);
        names
            .filter(|name| !target.knows_feature(name))
            .map(|name| {
                let declared = target.features.iter().map(|(name, _)| name);
                let known = declared.chain(&target.ignored_features).map(String::as_str);
                let hint = match nearest(&name.replace(['-', '.'], "_"), known) {
                    Some(near) => format!("; did you mean `{}`?", near.replace('_', "-")),
                    None => String::new(),
                };
                format!(
                    "ignoring `{name}`, which is not a known feature of {}{hint}",
                    target.name
                )
            })
    }

    /// The scalar type in which bits are shifted and masked.
    #[doc(hidden)]
    pub fn word(&self) -> Ty {
        self.word
    }

    /// The scalar with one bit for each lane that runs in lockstep; `s1` on a target that has no such lanes.
    pub(crate) fn lane_mask(&self) -> Ty {
        self.description.lane_mask(self.features)
    }

    /// The size of a pointer into an address space.
    #[doc(hidden)]
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.description.pointer_bits(self.features, space)
    }

    /// Whether the rules say that the most significant byte has the lowest address.
    pub(crate) fn is_big_endian(&self) -> bool {
        self.description.is_big_endian.get(self.features) == Some(&true)
    }

    /// The triple, as it was given.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The default CPU's name where none was given.
    pub fn cpu(&self) -> &str {
        &self.cpu
    }

    pub(crate) fn data_layout(&self) -> Option<&str> {
        self.description
            .data_layout
            .get(self.features)
            .map(String::as_str)
    }

    /// The format of the floats that have `bits`.
    pub(crate) fn float_format(&self, bits: u32) -> Option<Format> {
        self.description.format(self.features, bits)
    }

    /// The format of C's `long double`.
    pub(crate) fn long_double(&self) -> Option<Format> {
        self.description.long_double.get(self.features).copied()
    }

    pub(crate) fn stack(&self) -> Option<&Stack> {
        self.description.stack.get(self.features)
    }

    pub(crate) fn prefers(&self, preference: Preference) -> bool {
        self.preferences >> preference as u8 & 1 != 0
    }

    /// Each library function that has another name here, with that name.
    pub(crate) fn renamed_functions(&self) -> impl Iterator<Item = &(String, String)> {
        self.description.renamed_functions.all(self.features)
    }

    /// The features that the rules give to a function because of its attributes.
    pub(crate) fn attribute_features(&self, function: &IrFunction) -> Features {
        let mut features = Features::default();
        for declared in &self.description.attributes {
            let Some(value) = function.attribute(&declared.key) else {
                continue;
            };
            if declared.value.as_ref().is_none_or(|wanted| wanted == value) {
                features = features.union(declared.features);
            }
        }
        features
    }
}

/// The features that a list such as `+a,-b` names, and whether it turns each on.
fn switches(attributes: &str) -> impl Iterator<Item = (&str, bool)> {
    let entries = attributes.split(',').map(str::trim);
    entries.filter(|it| !it.is_empty()).map(|entry| {
        let name = entry.strip_prefix(['+', '-']).unwrap_or(entry);
        (name, !entry.starts_with('-'))
    })
}

/// As in LLVM, whatever implies the feature goes off with it.
fn turned_off(target: &Description, mut features: Features, index: u8) -> Features {
    for (other, (_, implied)) in target.features.iter().enumerate() {
        if implied.contains(index) {
            features = features.without(other as u8);
        }
    }
    features
}

fn cpu_features<'d>(target: &'d Description, cpu: &str) -> Result<(&'d str, Features), RuleError> {
    let find = |name: &str| {
        let found = target.cpus.iter().find(|(known, _)| known == name);
        found.map(|(name, features)| (name.as_str(), *features))
    };
    if let Some(found) = find(cpu) {
        return Ok(found);
    }
    if matches!(cpu, "" | "generic") {
        return Ok(find(&target.default_cpu).unwrap_or(("generic", Features::default())));
    }
    let known: Vec<&str> = names_in(&target.cpus).collect();
    let list = if known.is_empty() {
        "generic".to_owned()
    } else {
        known.join(", ")
    };
    let message = format!(
        "unknown CPU `{cpu}` for {}; the known CPUs are {list}",
        target.name
    );
    Err(RuleError::new(RuleErrorKind::UnknownSubtarget, message).suggesting(cpu, known))
}

/// Those of the architecture and of the operating system.
fn triple_features(target: &Description, triple: &str) -> Result<Features, RuleError> {
    let Some(mut features) = target.architecture_features(triple) else {
        let served: Vec<&str> = names_in(&target.architectures).collect();
        let message = format!(
            "the rules for {} serve {}, not the triple `{triple}`",
            target.name,
            served.join(", ")
        );
        return Err(RuleError::new(RuleErrorKind::UnknownSubtarget, message));
    };
    for word in triple.split('-').skip(1).filter(|word| !word.is_empty()) {
        let system = target
            .systems
            .iter()
            .find(|(system, _)| is_version_of(word, system));
        let is_allowed = target.triple_words.is_empty()
            || target
                .triple_words
                .iter()
                .any(|allowed| is_version_of(word, allowed));
        match system {
            Some(&(_, of_system)) => features = features.union(of_system),
            None if is_allowed => {}
            None => {
                let message = format!(
                    "the rules for {} do not support `{word}`, in the triple `{triple}`",
                    target.name
                );
                let help = format!("a triple may name {}", target.triple_words.join(", "));
                return Err(RuleError::new(RuleErrorKind::Unsupported, message).with_help(help));
            }
        }
    }
    Ok(features)
}

/// Whether `word` is `name`, or `name` and a version such as `13.1`.
fn is_version_of(word: &str, name: &str) -> bool {
    let is_version = |rest: &str| {
        rest.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.')
    };
    word.strip_prefix(name).is_some_and(is_version)
}
