//! The spaces of types at which the tables are listed and checked.

use itertools::Itertools;

use super::subtargets::{Layout, address_spaces};
use crate::mir::Ty;
use crate::rules::{Rules, Subtarget};

/// In bytes.
pub(super) const ALIGNMENTS: [u32; 5] = [1, 2, 4, 8, 16];

/// Types, by the kinds that opcodes take.
#[derive(Clone)]
pub(crate) struct Space {
    /// Scalars, pointers, and vectors of either.
    pub types: Vec<Ty>,
    pub word: Ty,
    pub float_widths: Vec<u32>,
    /// Lane widths for a second type, such as a shift's amount or an extension's source.
    pub partner_widths: &'static [u32],
}

/// The sizes that a space is made of.
struct Sizes {
    scalars: &'static [u32],
    /// Each lane width, with its numbers of lanes.
    vectors: &'static [(u32, &'static [u32])],
    /// 1 stands for a plain pointer.
    pointer_lanes: &'static [u32],
    partner_widths: &'static [u32],
}

const COMMON: Sizes = Sizes {
    scalars: &[1, 8, 16, 24, 32, 48, 64, 96, 128, 256],
    vectors: &[
        (1, &[2]),
        (8, &[2, 4, 16]),
        (16, &[2, 3, 4, 8]),
        (32, &[2, 3, 4, 8]),
        (64, &[2, 4]),
    ],
    pointer_lanes: &[1],
    partner_widths: &[1, 8, 16, 32, 64],
};

const THOROUGH: Sizes = Sizes {
    scalars: &[
        1, 2, 7, 8, 9, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 96, 128, 129, 160, 256,
    ],
    vectors: &[
        (1, &[2, 3, 8]),
        (4, &[2]),
        (8, &[2, 3, 4, 8, 16]),
        (16, &[2, 3, 4, 5, 8, 16]),
        (24, &[3]),
        (32, &[2, 3, 4, 5, 8, 16, 33]),
        (64, &[2, 3, 4, 17]),
        (128, &[2]),
    ],
    pointer_lanes: &[1, 2],
    partner_widths: &[1, 8, 16, 24, 32, 64, 128],
};

impl Space {
    /// Few enough types to read.
    pub fn common(rules: &Rules, subtarget: &Subtarget) -> Space {
        Space::new(&COMMON, rules, subtarget)
    }

    /// Each side of the usual boundaries, and odd sizes between them.
    pub fn thorough(rules: &Rules, subtarget: &Subtarget) -> Space {
        Space::new(&THOROUGH, rules, subtarget)
    }

    fn new(sizes: &Sizes, rules: &Rules, subtarget: &Subtarget) -> Space {
        let layout = Layout::of(subtarget, &address_spaces(rules));
        let mut types: Vec<Ty> = sizes.scalars.iter().map(|&it| Ty::scalar(it)).collect();
        for &(bits, counts) in sizes.vectors {
            types.extend(counts.iter().map(|&it| Ty::vector(it, Ty::scalar(bits))));
        }
        for &pointer in &layout.pointers {
            types.extend(
                sizes
                    .pointer_lanes
                    .iter()
                    .map(|&it| Ty::vector(it, pointer)),
            );
        }
        sort(&mut types);
        Space {
            types,
            word: layout.word,
            float_widths: layout.float_widths,
            partner_widths: sizes.partner_widths,
        }
    }

    /// With those of `types` that it lacks, but for pointers of a size that they have only on other subtargets.
    pub fn and(&self, types: &[Ty]) -> Space {
        let is_possible = |ty: &&Ty| !ty.lane().is_pointer() || self.types.contains(&ty.lane());
        let mut space = self.clone();
        space.types.extend(types.iter().filter(is_possible));
        sort(&mut space.types);
        space
    }

    pub fn describe(&self) -> String {
        format!(
            "{}; second types with lanes of {} bits; floats of {} bits; alignments {}",
            self.types.iter().join(", "),
            self.partner_widths.iter().join(", "),
            self.float_widths.iter().join(", "),
            ALIGNMENTS.iter().join(", "),
        )
    }
}

/// Into the order in which people list types, with each once.
fn sort(types: &mut Vec<Ty>) {
    types.sort_by_key(|ty| {
        let kind = (ty.is_vector(), ty.lane().is_pointer());
        (kind, ty.space(), ty.lane_bits(), ty.lanes())
    });
    types.dedup();
}
