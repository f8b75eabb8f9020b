//! Operations that pass values between the lanes of a wave.

use super::has;
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value};

/// Those that [`define`] knows. Each makes a function need a wave.
pub(super) const NAMES: [&str; 20] = [
    "ballot",
    "inverse.ballot",
    "icmp",
    "fcmp",
    "readfirstlane",
    "readlane",
    "writelane",
    "ds.bpermute",
    "ds.permute",
    "permlane64",
    "permlane16",
    "permlanex16",
    "update.dpp",
    "mov.dpp",
    "mov.dpp8",
    "V_READFIRSTLANE_B32",
    "G_AMDGPU_READANYLANE",
    "G_AMDGPU_COPY_SCC_VCC",
    "G_AMDGPU_COPY_VCC_SCC",
    "wave.shuffle",
];

/// In a table of sources, a lane that does not exist.
const NO_LANE: u32 = 0xff;

pub(super) fn define(step: &Step, name: &str) -> bool {
    step.give(step.wave_size().and_then(|lanes| result(step, name, lanes)))
}

fn result<'g>(step: &Step<'g>, name: &str, lanes: u32) -> Option<Value<'g>> {
    let lane = || step.lane_index();
    let within_wave = |index| step.with(And, step.extend(Zext, index, 32), u64::from(lanes - 1));
    // An operand that must be in a scalar register is read from the first lane.
    let scalar = |index| step.in_first_lane(step.arg(index));
    let read = |source| step.gather(step.arg(0), source, step.undefined(step.arg(0).ty()));
    Some(match name {
        "ballot" => step.ballot(step.arg(0)),
        "inverse.ballot" => step
            .apply(Lshr, Ty::S64, &[step.extend(Zext, scalar(0), 64), lane()])
            .slice(0, Ty::S1),
        "icmp" | "fcmp" => {
            // LLVM numbers the float predicates from 0, and the integer ones from 32.
            let number = step.immediate(2) as usize;
            let predicate = match name {
                "fcmp" => Predicate::FLOAT.get(number),
                _ => Predicate::INTEGER.get(number.wrapping_sub(32)),
            };
            match predicate {
                Some(&predicate) => step.ballot(step.compare(predicate, step.arg(0), step.arg(1))),
                None => step.undefined(Ty::S64),
            }
        }
        "G_AMDGPU_COPY_SCC_VCC" => {
            let is_any = step.test(Predicate::Ne, step.ballot(step.arg(0)), 0);
            step.extend(Zext, is_any, 32)
        }
        "G_AMDGPU_COPY_VCC_SCC" => step.test(Predicate::Ne, step.arg(0), 0),
        "readfirstlane" | "V_READFIRSTLANE_B32" | "G_AMDGPU_READANYLANE" => scalar(0),
        "readlane" => read(within_wave(scalar(1))),
        "wave.shuffle" => read(within_wave(step.arg(1))),
        "writelane" => {
            let is_chosen = step.apply(Predicate::Eq, Ty::S1, &[lane(), within_wave(scalar(1))]);
            step.choose_by(is_chosen, scalar(0), step.arg(2))
        }
        "ds.bpermute" => {
            let zero = step.constant(step.arg(1).ty(), 0);
            step.gather(step.arg(1), addressed_lane(step, lanes), zero)
        }
        "ds.permute" => step.scatter(step.arg(1), addressed_lane(step, lanes)),
        "permlane64" => read(within_wave(step.with(Xor, lane(), 32))),
        "permlane16" | "permlanex16" => permute_rows(step, name == "permlanex16"),
        "mov.dpp8" => {
            let selectors = step.immediate(1) as u32;
            read(from_table(step, |lane| {
                Some(lane & !7 | selectors >> (3 * (lane & 7)) & 7)
            }))
        }
        "mov.dpp" => data_parallel(step, step.undefined(step.arg(0).ty()), 0),
        "update.dpp" => data_parallel(step, step.arg(0), 1),
        _ if name.starts_with("wave.reduce.") => step.opaque(name, step.result_ty(0), &[scalar(0)]),
        _ => return None,
    })
}

/// The first operand counts four for each lane. On GFX10 and GFX11, the halves of a wave of 64 keep to themselves.
fn addressed_lane<'g>(step: &Step<'g>, lanes: u32) -> Value<'g> {
    let reach = if has(step, "gfx10") && !has(step, "gfx12") {
        32
    } else {
        lanes
    };
    let near = step.with(And, step.with(Lshr, step.arg(0), 2), u64::from(reach - 1));
    let far = step.with(And, step.lane_index(), !u64::from(reach - 1));
    step.op(Or, &[near, far])
}

/// `source` of this lane's number.
fn from_table<'g>(step: &Step<'g>, source: impl Fn(u32) -> Option<u32>) -> Value<'g> {
    let entry = |lane| step.constant(Ty::S8, source(lane).unwrap_or(NO_LANE).into());
    let table = step.join_each(64, entry).cast(Ty::vector(64, Ty::S8));
    step.apply(ExtractVectorElt, Ty::S8, &[table, step.lane_index()])
}

/// `old, value, low selectors, high selectors, fetch inactive, bound control`: each lane reads the one that its four bits
/// of the selectors name, in its own row of 16 or in the neighbouring row.
fn permute_rows<'g>(step: &Step<'g>, crosses: bool) -> Value<'g> {
    let lane = step.lane_index();
    let nibble = Ty::scalar(4);
    let halves = [2, 3].map(|index| step.in_first_lane(step.arg(index)));
    let selectors = step.concat(Ty::vector(16, nibble), &halves);
    let place = step.with(And, lane, 15);
    let column = step.apply(ExtractVectorElt, nibble, &[selectors, place]);
    let row = step.with(Xor, step.with(And, lane, !15), if crosses { 16 } else { 0 });
    let ty = step.arg(1).ty();
    let otherwise = match (step.immediate(4), step.immediate(5)) {
        (0, 0) => step.arg(0),
        (0, _) => step.constant(ty, 0),
        _ => step.undefined(ty),
    };
    let source = step.op(Or, &[row, step.extend(Zext, column, 32)]);
    step.gather(step.arg(1), source, otherwise)
}

/// From `first` on, the operands are `value, control, row mask, bank mask, bound control`.
fn data_parallel<'g>(step: &Step<'g>, old: Value<'g>, first: usize) -> Value<'g> {
    let [control, rows, banks, is_bound] =
        [1, 2, 3, 4].map(|index| step.immediate(first + index) as u32);
    let value = step.arg(first);
    let otherwise = if is_bound != 0 {
        step.constant(value.ty(), 0)
    } else {
        old
    };
    let source = from_table(step, |lane| source_of(control, lane));
    let moved = step.gather(value, source, otherwise);
    let is_written = from_table(step, |lane| {
        Some(rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1)
    });
    step.choose_by(is_written.slice(0, Ty::S1), moved, old)
}

/// The lane that `lane` reads under a `dpp_ctrl`.
fn source_of(control: u32, lane: u32) -> Option<u32> {
    let row = lane & !15;
    let column = lane & 15;
    let amount = control & 15;
    match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => Some(row + column.checked_sub(amount)?),
        0x121..=0x12f => Some(row + (column + 16 - amount) % 16),
        0x130 => Some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => None,
    }
}
