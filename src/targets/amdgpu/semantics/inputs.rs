//! A kernel's inputs: where it stands in the grid, and the pointers that the runtime gives it.

use super::registers::read_field;
use super::{abi, has};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Ty};
use crate::semantics::{Operation, Step, Value};
use crate::targets::amdgpu::inputs::CONSTANT_POINTER;
use crate::targets::amdgpu::mode::field;
use crate::targets::amdgpu::wave::Wave;
use crate::targets::amdgpu::work_groups::Clusters;

/// Intrinsics that give an input as it arrives, with its key in `argumentInfo`.
const PRELOADED: [(&str, &str); 8] = [
    ("workgroup.id.x", "workGroupIDX"),
    ("workgroup.id.y", "workGroupIDY"),
    ("workgroup.id.z", "workGroupIDZ"),
    ("dispatch.ptr", "dispatchPtr"),
    ("dispatch.id", "dispatchID"),
    ("queue.ptr", "queuePtr"),
    ("lds.kernel.id", "LDSKernelId"),
    ("implicit.buffer.ptr", "implicitBufferPtr"),
];

/// The hardware register `IB_STS2`.
const STATUS: i64 = 28;

pub(super) fn define(step: &Step, name: &str) -> bool {
    let ty = step.result_ty(0);
    let (family, axis) = match name.rsplit_once('.') {
        Some((family, "x")) => (family, 0),
        Some((family, "y")) => (family, 1),
        Some((family, "z")) => (family, 2),
        _ => (name, 0),
    };
    let is_in_grid = has(step, "architected_sgprs");
    let result = match family {
        "workitem.id" => work_item(step, axis, ty),
        "workgroup.id" | "cluster.id" if is_in_grid && abi(step).is_graphics_stage() => {
            step.undefined(ty)
        }
        "workgroup.id" if is_in_grid => work_group(step, axis),
        "cluster.id" => outermost_id(step, axis),
        "cluster.workgroup.id" => id_in_cluster(step, axis),
        "cluster.workgroup.max.id" => last_in_cluster(step, axis),
        "cluster.workgroup.flat.id" => read_field(step, field(STATUS, 21, 4)),
        "cluster.workgroup.max.flat.id" => initial_bits(step, "ttmp6", 24, 4),
        "wave.id" => initial_bits(step, "ttmp8", 25, 5),
        "wavefrontsize" => match step.subtarget() {
            Some(subtarget) => step.constant(ty, Wave::of(subtarget).lanes().into()),
            None => return false,
        },
        "kernarg.segment.ptr" if !abi(step).is_kernel() => step.constant(ty, 0),
        "kernarg.segment.ptr" => argument(step, "kernargSegmentPtr", ty),
        "implicitarg.ptr" => implicit_arguments(step),
        "llvm.r600.read.ngroups" => grid_size(step, axis, ty),
        "llvm.r600.read.global.size" => grid_size(step, 3 + axis, ty),
        "llvm.r600.read.local.size" => grid_size(step, 6 + axis, ty),
        _ => match PRELOADED.iter().find(|row| row.0 == name) {
            Some((_, key)) => argument(step, key, ty),
            None => return false,
        },
    };
    step.set_result(0, result);
    true
}

fn work_item<'g>(step: &Step<'g>, axis: usize, ty: Ty) -> Value<'g> {
    let last = abi(step).last_work_item(axis);
    if last == 0 {
        return step.constant(ty, 0);
    }
    let key = ["workItemIDX", "workItemIDY", "workItemIDZ"][axis];
    let bounded = Operation::from(AssertZext).with_immediate((last.ilog2() + 1).into());
    step.op(bounded, &[argument(step, key, ty)])
}

fn initial_bits<'g>(step: &Step<'g>, register: &str, at: u32, bits: u32) -> Value<'g> {
    let word = step.initial_register(register, Ty::S32);
    step.extend(Zext, word.slice(at, Ty::scalar(bits)), 32)
}

/// The id of the cluster or, where there is none, of the work-group.
fn outermost_id<'g>(step: &Step<'g>, axis: usize) -> Value<'g> {
    match axis {
        0 => initial_bits(step, "ttmp9", 0, 32),
        1 => initial_bits(step, "ttmp7", 0, 16),
        _ => initial_bits(step, "ttmp7", 16, 16),
    }
}

fn id_in_cluster<'g>(step: &Step<'g>, axis: usize) -> Value<'g> {
    match abi(step).clusters().size(axis) {
        Some(1) => step.constant(Ty::S32, 0),
        _ => initial_bits(step, "ttmp6", 4 * axis as u32, 4),
    }
}

fn last_in_cluster<'g>(step: &Step<'g>, axis: usize) -> Value<'g> {
    match abi(step).clusters().size(axis) {
        Some(size) => step.constant(Ty::S32, u64::from(size).wrapping_sub(1)),
        None => initial_bits(step, "ttmp6", 12 + 4 * axis as u32, 4),
    }
}

fn work_group<'g>(step: &Step<'g>, axis: usize) -> Value<'g> {
    let outer = outermost_id(step, axis);
    let clusters = abi(step).clusters();
    if !has(step, "clusters") || clusters == Clusters::Unused {
        return outer;
    }
    let size = step.with(Add, last_in_cluster(step, axis), 1);
    let first = step.op(Mul, &[outer, size]);
    let id = step.op(Add, &[first, id_in_cluster(step, axis)]);
    if clusters != Clusters::Unknown {
        return id;
    }
    let has_none = step.test(Predicate::Eq, read_field(step, field(STATUS, 6, 4)), 0);
    step.choose_by(has_none, outer, id)
}

/// Word `index` of the kernel's arguments.
fn grid_size<'g>(step: &Step<'g>, index: usize, ty: Ty) -> Value<'g> {
    let segment = argument(step, "kernargSegmentPtr", Ty::S64);
    let address = within_segment(step, segment, 4 * index as u64);
    let aligned = step.op(Operation::from(AssertAlign).with_immediate(4), &[address]);
    step.load(aligned, ty)
}

pub(super) fn argument<'g>(step: &Step<'g>, key: &str, ty: Ty) -> Value<'g> {
    match abi(step).argument(key) {
        Some((register, u32::MAX)) => step.initial_register(&register, ty),
        Some((register, mask)) => {
            let bits = initial_bits(step, &register, mask.trailing_zeros(), mask.count_ones());
            step.extend(Zext, bits, ty.bits()).cast(ty)
        }
        None if key == "kernargSegmentPtr" => step.constant(ty, 0),
        None => step.undefined(ty),
    }
}

pub(super) fn implicit_arguments<'g>(step: &Step<'g>) -> Value<'g> {
    match abi(step).implicit_arguments(step.subtarget()) {
        Some((key, offset)) => within_segment(step, argument(step, key, Ty::S64), offset),
        None => step.undefined(CONSTANT_POINTER),
    }
}

/// The argument segment does not wrap around the end of memory.
fn within_segment<'g>(step: &Step<'g>, base: Value<'g>, offset: u64) -> Value<'g> {
    let add = Operation::from(Add).with_flags(Flags::NUW);
    step.op(add, &[base, step.constant(Ty::S64, offset)])
        .cast(CONSTANT_POINTER)
}
