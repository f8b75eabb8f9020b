//! The spaces of types at which the tables are listed and checked.

use crate::mir::Ty;
use crate::rules::Rules;

/// Types, by the kinds that opcodes take.
#[derive(Clone)]
pub(super) struct Space {
    /// Scalars, pointers, and vectors of either.
    pub types: Vec<Ty>,
    /// Lane widths for a second type, such as a shift's amount or an extension's source.
    pub partner_widths: &'static [u32],
    /// In bytes.
    pub alignments: &'static [u32],
}

pub(super) const FLOAT_WIDTHS: [u32; 4] = [16, 32, 64, 128];

impl Space {
    /// Few enough types to read.
    pub fn common(rules: &Rules) -> Space {
        let vectors: &[(u32, &[u32])] = &[
            (1, &[2]),
            (8, &[2, 4, 16]),
            (16, &[2, 3, 4, 8]),
            (32, &[2, 3, 4, 8]),
            (64, &[2, 4]),
        ];
        let types = types(
            rules,
            &[1, 8, 16, 24, 32, 48, 64, 96, 128, 256],
            vectors,
            &[],
        );
        Space {
            types,
            partner_widths: &[1, 8, 16, 32, 64],
            alignments: &[1, 2, 4, 8, 16],
        }
    }

    /// Each side of the usual boundaries, and odd sizes between them.
    pub fn thorough(rules: &Rules) -> Space {
        let scalars = [
            1, 2, 7, 8, 9, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 96, 128, 129, 160, 256,
        ];
        let vectors: &[(u32, &[u32])] = &[
            (1, &[2, 3, 8]),
            (4, &[2]),
            (8, &[2, 3, 4, 8, 16]),
            (16, &[2, 3, 4, 5, 8, 16]),
            (24, &[3]),
            (32, &[2, 3, 4, 5, 8, 16, 33]),
            (64, &[2, 3, 4, 17]),
            (128, &[2]),
        ];
        let types = types(rules, &scalars, vectors, &[2]);
        Space {
            types,
            partner_widths: &[1, 8, 16, 24, 32, 64, 128],
            alignments: &[1, 2, 4, 8, 16],
        }
    }

    /// With those of `types` that it lacks.
    pub fn and(&self, types: &[Ty]) -> Space {
        let mut all = [&self.types, types].concat();
        sort(&mut all);
        Space {
            types: all,
            ..*self
        }
    }

    pub fn describe(&self) -> String {
        let list = |items: Vec<String>| items.join(", ");
        format!(
            "{}; second types with lanes of {} bits; floats of {} bits; alignments {}",
            list(self.types.iter().map(Ty::to_string).collect()),
            list(self.partner_widths.iter().map(u32::to_string).collect()),
            list(FLOAT_WIDTHS.iter().map(u32::to_string).collect()),
            list(self.alignments.iter().map(u32::to_string).collect()),
        )
    }
}

fn types(
    rules: &Rules,
    scalars: &[u32],
    vectors: &[(u32, &[u32])],
    pointer_lanes: &[u32],
) -> Vec<Ty> {
    let mut types: Vec<Ty> = scalars.iter().map(|&bits| Ty::scalar(bits)).collect();
    for &(bits, counts) in vectors {
        types.extend(
            counts
                .iter()
                .map(|&lanes| Ty::vector(lanes, Ty::scalar(bits))),
        );
    }
    for pointer in rules.pointer_types() {
        types.extend(
            [1].iter()
                .chain(pointer_lanes)
                .map(|&lanes| Ty::vector(lanes, pointer)),
        );
    }
    sort(&mut types);
    types
}

/// Into the order in which people list types, with each once.
fn sort(types: &mut Vec<Ty>) {
    types.sort_by_key(|ty| {
        (
            ty.is_vector(),
            ty.lane().is_pointer(),
            ty.space(),
            ty.lane_bits(),
            ty.lanes(),
        )
    });
    types.dedup();
}
