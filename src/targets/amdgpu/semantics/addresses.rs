//! Addresses and a kernel's inputs. Every address space but GDS is a window of the flat one.

use super::{Formulas, abi, control};
use crate::mir::Opcode::*;
use crate::mir::{Flags, MemFlags, Operand, Predicate, Ty};
use crate::semantics::{Operation, Step, Value};
use crate::targets::amdgpu::abi::{
    CONSTANT_32_BIT, FLAT, LOCAL, PRIVATE, Provided, REGION, symbol_of,
};

const FLAT_POINTER: Ty = Ty::pointer(FLAT, 64);
const CONSTANT_POINTER: Ty = Ty::pointer(4, 64);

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

/// The upper word of the flat addresses that reach a space. No other address that is tried has it.
fn aperture<'g>(step: &Step<'g>, space: u32) -> Value<'g> {
    step.constant(
        Ty::S32,
        if space == LOCAL {
            0x0100_0000
        } else {
            0x0200_0000
        },
    )
}

pub(super) fn flat<'g>(step: &Step<'g>, pointer: Value<'g>) -> Value<'g> {
    let high = match pointer.ty().space() {
        space @ (LOCAL | PRIVATE) => aperture(step, space),
        CONSTANT_32_BIT => step.constant(
            Ty::S32,
            abi(step).number("highBitsOf32BitAddress").unwrap_or(0),
        ),
        _ if pointer.ty().bits() == 64 => return pointer.cast(FLAT_POINTER),
        _ => return pointer,
    };
    step.concat(FLAT_POINTER, &[pointer, high])
}

pub(super) fn define(step: &Step, name: &str) -> bool {
    let ty = step.result_ty(0);
    let result = match name {
        "G_ADDRSPACE_CAST" | "addrspacecast.nonnull" => {
            let lanes: Vec<Value> = (0..ty.lanes())
                .map(|lane| {
                    cast(
                        step,
                        step.arg(0).lane(lane),
                        ty.lane(),
                        name == "G_ADDRSPACE_CAST",
                    )
                })
                .collect();
            step.concat(ty, &lanes)
        }
        "is.shared" | "is.private" => {
            let aperture = aperture(step, if name == "is.shared" { LOCAL } else { PRIVATE });
            step.apply(
                Predicate::Eq,
                Ty::S1,
                &[step.arg(0).slice(32, Ty::S32), aperture],
            )
        }
        "COPY" => match step.operands() {
            &[Operand::Physical(register, _)] => match step.function().text(register) {
                "src_shared_base" => {
                    step.concat(Ty::S64, &[step.constant(Ty::S32, 0), aperture(step, LOCAL)])
                }
                "src_private_base" => step.concat(
                    Ty::S64,
                    &[step.constant(Ty::S32, 0), aperture(step, PRIVATE)],
                ),
                _ => return false,
            },
            _ => return false,
        },
        "G_LOAD" => match runtime_load(step) {
            Some(value) => value,
            None => return false,
        },
        "G_GLOBAL_VALUE" if matches!(ty.space(), LOCAL | REGION) => shared_address(step, ty),
        "G_GLOBAL_VALUE" => step.symbol_address(step.text(0), FLAT_POINTER),
        "groupstaticsize" => step.symbol_address("the end of static LDS", Ty::S32),
        "S_MOV_B32" if step.text(0).contains("abs32") => {
            step.symbol_address(step.text(0), FLAT_POINTER).slice(
                if step.text(0).contains("abs32-hi") {
                    32
                } else {
                    0
                },
                Ty::S32,
            )
        }
        // The load from the table is then the address itself.
        "SI_PC_ADD_REL_OFFSET" => step.symbol_address(step.text(0), FLAT_POINTER),
        "workitem.id.x" | "workitem.id.y" | "workitem.id.z" => {
            let axis = ["x", "y", "z"]
                .iter()
                .position(|axis| name.ends_with(axis))
                .unwrap_or(0);
            match abi(step).last_work_item(axis) {
                0 => step.constant(ty, 0),
                last => {
                    let id = argument(
                        step,
                        ["workItemIDX", "workItemIDY", "workItemIDZ"][axis],
                        ty,
                    );
                    step.op(
                        Operation::from(AssertZext).with_immediate((last.ilog2() + 1).into()),
                        &[id],
                    )
                }
            }
        }
        "kernarg.segment.ptr" if !abi(step).is_kernel() => step.constant(ty, 0),
        "kernarg.segment.ptr" => argument(step, "kernargSegmentPtr", ty),
        "implicitarg.ptr" => implicit_arguments(step, step.choose(3)),
        "wavefrontsize" => step.constant(ty, 64),
        _ if name.starts_with("llvm.r600.read.") => {
            let field = ["ngroups", "global.size", "local.size"]
                .iter()
                .position(|field| name.contains(field))
                .unwrap_or(0);
            let offset = 12 * field
                + 4 * ["x", "y", "z"]
                    .iter()
                    .position(|axis| name.ends_with(axis))
                    .unwrap_or(0);
            let address = within_segment(
                step,
                argument(step, "kernargSegmentPtr", Ty::S64),
                offset as u64,
            );
            step.load(
                step.op(Operation::from(AssertAlign).with_immediate(4), &[address]),
                ty,
            )
        }
        _ => match PRELOADED.iter().find(|row| row.0 == name) {
            Some((_, key)) => argument(step, key, ty),
            None => return false,
        },
    };
    step.set_result(0, result);
    true
}

fn cast<'g>(step: &Step<'g>, pointer: Value<'g>, to: Ty, may_be_null: bool) -> Value<'g> {
    let or_null = |cast: Value<'g>, old: u64, new: u64| match may_be_null {
        true => step.choose_by(
            step.test(Predicate::Eq, pointer, old),
            step.constant(to, new),
            cast.cast(to),
        ),
        false => cast,
    };
    match (
        pointer.ty().space(),
        to.space(),
        pointer.ty().bits(),
        to.bits(),
    ) {
        (FLAT, LOCAL | PRIVATE, ..) => or_null(pointer.slice(0, to), 0, u64::MAX),
        (LOCAL | PRIVATE, FLAT, ..) if apertures_are_unknown(step) => step.undefined(to),
        (LOCAL | PRIVATE, FLAT, ..) => or_null(flat(step, pointer), u64::MAX, 0),
        (_, _, 64, 64) | (CONSTANT_32_BIT, _, _, 64) => flat(step, pointer),
        (_, CONSTANT_32_BIT, 64, _) => pointer.slice(0, to),
        _ => step.undefined(to),
    }
}

/// A function that has declared that it needs none of the inputs that lead to them.
fn apertures_are_unknown(step: &Step) -> bool {
    let key = if abi(step).has_them_in_arguments() {
        abi(step).implicit_arguments(true, true).0
    } else {
        "queuePtr"
    };
    abi(step).argument(key).is_none()
}

fn argument<'g>(step: &Step<'g>, key: &str, ty: Ty) -> Value<'g> {
    match abi(step).argument(key) {
        Some((register, u32::MAX)) => step.initial_register(&register, ty),
        Some((register, mask)) => {
            let field = step
                .initial_register(&register, Ty::S32)
                .slice(mask.trailing_zeros(), Ty::scalar(mask.count_ones()));
            step.extend(Zext, field, ty.bits()).cast(ty)
        }
        None if key == "kernargSegmentPtr" => step.constant(ty, 0),
        None => step.undefined(ty),
    }
}

/// Their place depends on the triple's system, which `layout` stands for: HSA, another, or none.
fn implicit_arguments<'g>(step: &Step<'g>, layout: u32) -> Value<'g> {
    let (key, offset) = abi(step).implicit_arguments(layout == 0, layout < 2);
    within_segment(step, argument(step, key, Ty::S64), offset)
}

/// The argument segment does not wrap around the end of memory.
fn within_segment<'g>(step: &Step<'g>, base: Value<'g>, offset: u64) -> Value<'g> {
    step.op(
        Operation::from(Add).with_flags(Flags::NUW),
        &[base, step.constant(Ty::S64, offset)],
    )
    .cast(CONSTANT_POINTER)
}

/// The value of a load from the offset table, or of one that a legalizer added to fetch what the runtime provides.
fn runtime_load<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let function = step.function();
    let ty = step.result_ty(0);
    let mem = function.mem(function.inst(step.inst()?).mem()?);
    if function.text(mem.base) == "got" {
        return Some(step.arg(0));
    }
    if !mem.flags.contains(MemFlags::INVARIANT)
        || mem.space != 4
        || function.text(mem.base).starts_with('%')
    {
        return None;
    }
    let is_at = |base: Value<'g>, offset: u64| {
        step.arg(0)
            .is_same(step.with(Add, base.cast(Ty::S64), offset))
    };
    let queue = argument(step, "queuePtr", Ty::S64);
    let implicit = [0, 1, 2].map(|layout| implicit_arguments(step, layout));
    let is_provided = |what: Provided| {
        implicit
            .iter()
            .any(|&base| is_at(base, what.offset_in_arguments()))
    };
    if ty.bits() == 64 && is_provided(Provided::QueuePointer) {
        return Some(step.input("the queue", ty));
    }
    let holds = |&space: &u32| {
        is_provided(Provided::Aperture(space)) || is_at(queue, Provided::offset_in_queue(space))
    };
    [LOCAL, PRIVATE]
        .into_iter()
        .find(holds)
        .filter(|_| ty == Ty::S32)
        .map(|space| aperture(step, space))
}

/// Variables that are still to be placed may go in the order of their first use, or in its reverse.
fn shared_address<'g>(step: &Step<'g>, ty: Ty) -> Value<'g> {
    let function = step.function();
    let (_, name, offset) = symbol_of(step.text(0));
    let Some(global) = step
        .module()
        .global(name)
        .filter(|it| it.absolute_address.is_none())
    else {
        return step.symbol_address(step.text(0), ty);
    };
    if !abi(step).owns_lds() && name != "llvm.amdgcn.module.lds" {
        control::trap(step);
        return step.undefined(ty);
    }
    // The loader may place external ones, on some systems.
    let choice = step.choose(6);
    let is_external =
        |global: &crate::mir::Global| global.linkage == "external" && ty.space() == LOCAL;
    let is_reversed = choice % 2 == 1;
    let is_loaders = choice >= 4 || choice / 2 == 1;
    if step.text(0).starts_with("target-flags") || is_loaders && is_external(global) {
        return step.symbol_address(step.text(0), ty);
    }
    if is_external(global) && global.size == 0 {
        return step.with(
            Add,
            step.symbol_address("the end of static LDS", Ty::S32),
            offset as u64,
        );
    }
    let named = |inst| match function.args(inst) {
        &[Operand::Text(text)] if function.inst(inst).opcode == GlobalValue => {
            Some(symbol_of(function.text(text)).1)
        }
        _ => None,
    };
    let mut names: Vec<&str> = function.insts().filter_map(named).collect();
    if is_reversed {
        names.reverse();
    }
    let mut end = abi(step)
        .number(if ty.space() == LOCAL {
            "ldsSize"
        } else {
            "gdsSize"
        })
        .unwrap_or(0);
    let mut placed = Vec::new();
    for (other, global) in names
        .into_iter()
        .filter_map(|name| Some((name, step.module().global(name)?)))
    {
        let is_elsewhere = global.absolute_address.is_some()
            || is_external(global) && (is_loaders || global.size == 0);
        if global.space != ty.space() || is_elsewhere || placed.contains(&other) {
            continue;
        }
        end = end.min(1 << 32).next_multiple_of(global.align.max(1));
        if other == name {
            break;
        }
        placed.push(other);
        end += global.size.min(1 << 32);
    }
    step.constant(ty, end.wrapping_add(offset as u64))
}
