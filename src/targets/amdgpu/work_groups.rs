//! Where a wave stands in the grid, on GFX12, whose hardware leaves that in the trap handler's registers.
//!
//! gfx1250 may gather work-groups into clusters. The registers that held a work-group's id then hold the cluster's.

use super::Supports;
use super::inputs::{abi, live_in, result_of};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::{Operand, Predicate, Reg, Ty};

/// Some bits of a register.
#[derive(Clone, Copy)]
struct Field {
    register: &'static str,
    at: u32,
    bits: u32,
}

const fn field(register: &'static str, at: u32, bits: u32) -> Field {
    Field { register, at, bits }
}

/// By axis: the id of the cluster or, where there is none, of the work-group.
const ID_IN_GRID: [Field; 3] = [
    field("ttmp9", 0, 32),
    field("ttmp7", 0, 16),
    field("ttmp7", 16, 16),
];
const ID_IN_CLUSTER: [Field; 3] = [
    field("ttmp6", 0, 4),
    field("ttmp6", 4, 4),
    field("ttmp6", 8, 4),
];
const LAST_IN_CLUSTER: [Field; 3] = [
    field("ttmp6", 12, 4),
    field("ttmp6", 16, 4),
    field("ttmp6", 20, 4),
];
const LAST_FLAT_ID: Field = field("ttmp6", 24, 4);
const WAVE_ID: Field = field("ttmp8", 25, 5);

/// The hardware register `IB_STS2`.
const STATUS: i64 = 28;
/// Zero if the dispatch has no clusters.
const CLUSTER_SLOT: i64 = super::mode::field(STATUS, 6, 4);
const FLAT_ID_IN_CLUSTER: i64 = super::mode::field(STATUS, 21, 4);

/// What the attribute `amdgpu-cluster-dims` promises.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clusters {
    Unknown,
    Unused,
    OfAnySize,
    OfSize([u32; 3]),
}

impl Clusters {
    pub fn from_attribute(attribute: Option<&str>) -> Clusters {
        let sizes = attribute.unwrap_or("").split(',');
        let sizes: Option<Vec<u32>> = sizes.map(|size| size.trim().parse().ok()).collect();
        match sizes.as_deref() {
            Some([0, 0, 0]) => Clusters::Unused,
            Some([1024, 1024, 1024]) => Clusters::OfAnySize,
            Some(&[x, y, z]) => Clusters::OfSize([x, y, z]),
            _ => Clusters::Unknown,
        }
    }

    /// The number of work-groups along `axis`, if that is known.
    pub fn size(self, axis: usize) -> Option<u32> {
        match self {
            Clusters::OfSize(sizes) => Some(sizes[axis]),
            _ => None,
        }
    }
}

/// `grid_position(WHAT, AXIS)`, where an axis is 0, 1 or 2.
pub(super) fn grid_position(b: &mut Builder, op: &Op) -> Option<Reg> {
    result_of(b, op, &[32])?;
    let what = b.parameter(0);
    let axis: usize = b.number(1).unwrap_or(0).min(2);
    let value = match what {
        "wave" => read(b, WAVE_ID),
        // The stages of the graphics pipeline are in no grid.
        _ if abi(b).is_graphics_stage() => b.undefined(Ty::S32),
        "group" => group_in_grid(b, axis),
        "cluster" => read(b, ID_IN_GRID[axis]),
        "group_in_cluster" => group_in_cluster(b, axis),
        "last_in_cluster" => last_in_cluster(b, axis),
        "flat_in_cluster" => read_status(b, FLAT_ID_IN_CLUSTER),
        "last_flat_in_cluster" => read(b, LAST_FLAT_ID),
        _ => return b.decline("the rule names no position that the hardware gives"),
    };
    Some(value)
}

/// `cluster * size + id`, if there are clusters.
fn group_in_grid(b: &mut Builder, axis: usize) -> Reg {
    let outer = read(b, ID_IN_GRID[axis]);
    let clusters = abi(b).clusters();
    if !b.subtarget().supports("clusters") || clusters == Clusters::Unused {
        return outer;
    }
    let last = last_in_cluster(b, axis);
    let size = b.add_imm(last, 1);
    let first = b.mul(outer, size);
    let inner = group_in_cluster(b, axis);
    let id = b.add(first, inner);
    if clusters != Clusters::Unknown {
        return id;
    }
    let slot = read_status(b, CLUSTER_SLOT);
    let has_none = b.compare_imm(Predicate::Eq, slot, 0);
    b.select(has_none, outer, id)
}

fn group_in_cluster(b: &mut Builder, axis: usize) -> Reg {
    match abi(b).clusters().size(axis) {
        Some(1) => b.constant(Ty::S32, 0),
        _ => read(b, ID_IN_CLUSTER[axis]),
    }
}

fn last_in_cluster(b: &mut Builder, axis: usize) -> Reg {
    match abi(b).clusters().size(axis) {
        Some(size) => b.constant(Ty::S32, i64::from(size) - 1),
        None => read(b, LAST_IN_CLUSTER[axis]),
    }
}

fn read(b: &mut Builder, field: Field) -> Reg {
    let word = live_in(b, field.register.into(), Ty::S32);
    b.field(word, field.at, field.bits, Ty::S32, Fill::Zero)
}

fn read_status(b: &mut Builder, field: i64) -> Reg {
    let field = [Operand::Imm(field)];
    b.pure("S_GETREG_B32_const", Ty::S32, "sreg_32", &field)
}
