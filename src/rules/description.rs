//! What the declarations of a set of rule files say about the target.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::features::{FeatureTest, Features, PerSubtarget};
use super::formats::Format;
use crate::mir::Ty;
use crate::named::named_enum;

const DEFAULT_POINTER_BITS: u32 = 64;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Description {
    pub name: String,
    /// Each with the features that it turns on, as for `cpus` and `systems`.
    pub architectures: Vec<(String, Features)>,
    pub cpus: Vec<(String, Features)>,
    pub default_cpu: String,
    pub systems: Vec<(String, Features)>,
    /// The words that may follow the architecture in a triple; empty where any may.
    pub triple_words: Vec<String>,
    /// Each with itself and all that it implies.
    pub features: Vec<(String, Features)>,
    /// By the [plain](plain_feature) name.
    pub feature_indices: hashbrown::HashMap<String, u8>,
    /// Features that are on wherever their condition holds, in order of declaration.
    pub derived_features: Vec<(u8, FeatureTest)>,
    /// Sorted [plain](plain_feature) names.
    pub ignored_features: Vec<String>,
    /// The starts of more such names.
    pub ignored_families: Vec<String>,
    pub attributes: Vec<AttributeFeatures>,
    /// Why a subtarget is not supported.
    pub refusals: PerSubtarget<String>,
    pub word: PerSubtarget<Ty>,
    pub lane_mask: PerSubtarget<Ty>,
    pub pointers: PerSubtarget<PointerSize>,
    /// What people call each address space.
    pub space_names: Vec<(u32, String)>,
    pub is_big_endian: PerSubtarget<bool>,
    pub data_layout: PerSubtarget<String>,
    pub floats: PerSubtarget<Vec<Format>>,
    pub long_double: PerSubtarget<Format>,
    pub stack: PerSubtarget<Stack>,
    pub preferences: PerSubtarget<Vec<Preference>>,
    /// A library function's usual name, and the one that it has here.
    pub renamed_functions: PerSubtarget<(String, String)>,
    /// Opcodes; a trailing `*` makes a prefix.
    pub barriers: Vec<String>,
    pub terminators: Vec<String>,
    /// The registers that are never allocated, and whose writes may have effects. A trailing `*` makes a prefix.
    pub reserved_registers: Vec<String>,
    /// By opcode, or empty: what `localize` makes again, besides constants.
    pub remade: Vec<bool>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PointerSize {
    /// `None` for every space that is not named.
    pub space: Option<u32>,
    pub bits: u32,
}

/// The features that a function has because of one of its attributes.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct AttributeFeatures {
    pub key: String,
    /// `None` for any value.
    pub value: Option<String>,
    pub features: Features,
}

/// A stack that grows down.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stack {
    pub pointer: String,
    /// In bytes. The stack pointer is always a multiple of it.
    pub align: u64,
}

named_enum! {
    /// A choice between two legal forms, of which the shorter depends on the target.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
    pub(crate) enum Preference {
        /// A narrow constant is sign-extended where the bits above it do not matter.
        SignedConstants = "signed_constants",
        /// Logic on narrow values is done in the words that hold them, though their own type is legal too.
        LogicInWords = "logic_in_words",
        /// Of a pair of words that agree in one, only the other is selected.
        SelectOneWord = "select_one_word",
        /// A shifted or masked truth value is a select of two constants.
        SelectForTruth = "select_for_truth",
        /// A bit that steers more than two selects is made by a comparison, not a truncation.
        CompareForConditions = "compare_for_conditions",
        /// Two half words are joined by building a vector of them.
        PackByVector = "pack_by_vector",
        /// An equal instruction of an earlier block is used again, though its result then lives longer.
        ShareAcrossBlocks = "share_across_blocks",
        /// A constant of several instructions is made again in each block that uses it.
        RemakeConstants = "remake_constants",
        /// A load and an extension of its value become one extending load.
        ExtendInLoads = "extend_in_loads",
        /// The value of a volatile or atomic load goes through another instruction, so that no selector folds the load.
        ShieldOrderedLoads = "shield_ordered_loads",
        /// No combiner uses an equal instruction of an earlier block again.
        RepeatInEachBlock = "repeat_in_each_block",
    }
}

impl Preference {
    /// Those of a target with no `prefer` line.
    pub const USUAL: [Preference; 6] = [
        Preference::LogicInWords,
        Preference::SelectOneWord,
        Preference::SelectForTruth,
        Preference::CompareForConditions,
        Preference::PackByVector,
        Preference::ShareAcrossBlocks,
    ];
}

/// A type that a rule names, and whose size depends on the subtarget.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum VaryingType {
    Word,
    LaneMask,
    Pointer { space: u32, lanes: u32 },
}

impl Description {
    pub fn word(&self, features: Features) -> Ty {
        self.word.get(features).copied().unwrap_or(Ty::S32)
    }

    /// Without a declaration, a mask has the one bit of the one lane.
    pub fn lane_mask(&self, features: Features) -> Ty {
        self.lane_mask.get(features).copied().unwrap_or(Ty::S1)
    }

    pub fn pointer_bits(&self, features: Features, space: u32) -> u32 {
        let declared = |space: Option<u32>| {
            let mut sizes = self.pointers.all(features);
            sizes.find(|size| size.space == space).map(|size| size.bits)
        };
        declared(Some(space))
            .or_else(|| declared(None))
            .unwrap_or(DEFAULT_POINTER_BITS)
    }

    /// The format of the floats that have `bits`.
    pub fn format(&self, features: Features, bits: u32) -> Option<Format> {
        let formats = self
            .floats
            .get(features)
            .map_or(&Format::USUAL[..], Vec::as_slice);
        formats.iter().copied().find(|format| format.bits() == bits)
    }

    pub fn resolve(&self, features: Features, ty: VaryingType) -> Ty {
        match ty {
            VaryingType::Word => self.word(features),
            VaryingType::LaneMask => self.lane_mask(features),
            VaryingType::Pointer { space, lanes } => Ty::vector(
                lanes,
                Ty::pointer(space, self.pointer_bits(features, space)),
            ),
        }
    }

    /// Each type that `ty` is on some subtarget.
    pub fn possible_types(&self, ty: VaryingType) -> Vec<Ty> {
        let mut types: Vec<Ty> = match ty {
            VaryingType::Word => self.word.values().copied().collect(),
            VaryingType::LaneMask => self.lane_mask.values().copied().collect(),
            VaryingType::Pointer { space, lanes } => {
                let sizes = self
                    .pointers
                    .values()
                    .filter(|size| size.space.is_none_or(|it| it == space));
                sizes
                    .map(|size| Ty::vector(lanes, Ty::pointer(space, size.bits)))
                    .collect()
            }
        };
        types.push(self.resolve(Features::default(), ty));
        types.sort_unstable();
        types.dedup();
        types
    }

    /// The features on which the sizes of types and the float formats depend.
    pub fn layout_features(&self) -> Features {
        let sizes = self.word.features().union(self.pointers.features());
        sizes
            .union(self.lane_mask.features())
            .union(self.floats.features())
    }

    pub fn feature(&self, name: &str) -> Option<u8> {
        self.feature_indices.get(&*plain_feature(name)).copied()
    }

    /// Whether a `feature` or an `ignore_feature` line names it.
    pub fn knows_feature(&self, name: &str) -> bool {
        self.feature(name).is_some() || self.ignores_feature(name)
    }

    pub fn ignores_feature(&self, name: &str) -> bool {
        let name = plain_feature(name);
        let found = self
            .ignored_features
            .binary_search_by(|it| it.as_str().cmp(&name));
        found.is_ok() || self.ignored_families.iter().any(|it| name.starts_with(it))
    }

    /// A trailing `*` makes `pattern` the start of a name.
    pub fn ignore_feature(&mut self, pattern: &str) {
        let name = plain_feature(pattern).into_owned();
        match name.strip_suffix('*') {
            Some(start) => self.ignored_families.push(start.to_owned()),
            None => {
                let place = self.ignored_features.partition_point(|it| *it < name);
                self.ignored_features.insert(place, name);
            }
        }
    }

    /// The features that the triple's architecture turns on; `None` if the rules are for another.
    pub fn architecture_features(&self, triple: &str) -> Option<Features> {
        let mut served = self.architectures.iter();
        Some(served.find(|it| has_architecture(triple, &it.0))?.1)
    }

    /// `features` and all that they imply.
    pub fn closure(&self, features: Features) -> Features {
        let mut all = features;
        for (index, (_, implied)) in self.features.iter().enumerate() {
            if features.contains(index as u8) {
                all = all.union(*implied);
            }
        }
        all
    }

    /// `features` and those that follow from them by a condition.
    pub fn with_derived(&self, mut features: Features) -> Features {
        for (index, condition) in &self.derived_features {
            if condition.holds(features) {
                features = features.union(self.features[usize::from(*index)].1);
            }
        }
        features
    }
}

pub(super) fn names_in(list: &[(String, Features)]) -> impl Iterator<Item = &str> {
    list.iter().map(|(name, _)| name.as_str())
}

/// Whether `triple` starts with `architecture`, in which a trailing `*` makes a prefix.
pub(crate) fn has_architecture(triple: &str, architecture: &str) -> bool {
    if let Some(prefix) = architecture.strip_suffix('*') {
        return triple.starts_with(prefix);
    }
    let rest = triple.strip_prefix(architecture);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// In a feature's name, `-`, `.` and `_` count as one character, and case does not count.
pub(super) fn plain_feature(name: &str) -> Cow<'_, str> {
    let is_plain = |byte| !matches!(byte, b'-' | b'.' | b'A'..=b'Z');
    let plain = |letter: char| match letter {
        '-' | '.' => '_',
        _ => letter.to_ascii_lowercase(),
    };
    match name.bytes().all(is_plain) {
        true => name.into(),
        false => name.chars().map(plain).collect(),
    }
}
