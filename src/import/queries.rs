//! The operations about which LLVM's tables are asked.

use crate::inspect::cases::{Case, cases, opcodes};
use crate::inspect::space::Space;
use crate::llvm::TableQuery;
use crate::mir::{Opcode, Ty};
use crate::rules::Rules;

/// Odd sizes are left out, and so always go to gmir's own splitting and widening.
const SCALARS: [u32; 6] = [1, 8, 16, 32, 64, 128];
const LANES: [u32; 4] = [8, 16, 32, 64];
const VECTOR_BITS: [u32; 5] = [32, 64, 128, 256, 512];

/// Each well-typed operation on the usual types and on `pointers`.
pub(super) fn all(rules: &Rules, word: Ty, pointers: &[Ty]) -> Vec<Case> {
    let mut types = SCALARS.map(Ty::scalar).to_vec();
    types.extend(pointers);
    for bits in VECTOR_BITS {
        let lanes = LANES.into_iter().filter(|&lane| lane < bits);
        types.extend(lanes.map(|lane| Ty::vector(bits / lane, Ty::scalar(lane))));
    }
    let space = Space {
        types,
        word,
        float_widths: vec![16, 32, 64],
        partner_widths: &[1, 8, 16, 32, 64],
    };
    let mut all: Vec<Case> = Vec::new();
    for opcode in opcodes().filter(|&it| is_asked(it)) {
        let first = all.len();
        for case in cases(rules, opcode, &space)
            .into_iter()
            .flat_map(with_other_widths)
        {
            if !all[first..].iter().any(|known| known.query == case.query) {
                all.push(case);
            }
        }
    }
    all
}

/// Not those that only a target's own combiner makes, nor those that are about scalable vectors.
fn is_asked(opcode: Opcode) -> bool {
    use Opcode::*;
    !(IndexedLoad..=IndexedStore).contains(&opcode)
        && !matches!(
            opcode,
            PtrauthGlobalValue | SplatVector | StepVector | Vscale
        )
}

/// A target may want a truth value, an amount or a count at any width.
fn with_other_widths(case: Case) -> Vec<Case> {
    use Opcode::*;
    let free_index = match case.opcode {
        Icmp | Fcmp | Brcond => 0,
        opcode if (Cttz..=Ctpop).contains(&opcode) => 0,
        opcode if opcode == Select || (Shl..=Ssube).contains(&opcode) => 1,
        _ => return vec![case],
    };
    let free = case.query.types[free_index];
    let others = match free.is_vector() {
        true => vec![free.with_lane_bits(case.main.lane_bits())],
        false => vec![Ty::S8, Ty::S32, Ty::S64],
    };
    let with_type = |ty| {
        let mut other = case;
        other.query.types[free_index] = ty;
        other
    };
    std::iter::once(case)
        .chain(others.into_iter().map(with_type))
        .collect()
}

pub(super) fn for_llvm(case: &Case) -> TableQuery {
    let query = case.query;
    let types = &query.types[..case.opcode.type_count()];
    TableQuery {
        opcode: case.opcode.name(),
        types: types.iter().map(|&ty| ty.into()).collect(),
        access: (!query.mem_type.is_none()).then(|| query.mem_type.into()),
        align: query.mem_align,
        atomic: query.atomic.into(),
    }
}
