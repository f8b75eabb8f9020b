//! Buffer and image operations are opaque. An intrinsic and the opcode that it becomes are stated as one effect, with
//! the same operands and results, however these lie in registers.

use super::Formulas;
use crate::mir::Opcode::*;
use crate::mir::{Operand, Ty};
use crate::semantics::{Step, Value};

pub(super) fn define(step: &Step, name: &str) -> bool {
    match name.strip_prefix("G_AMDGPU_") {
        _ if name == "s.buffer.load" && step.result_ty(0).bits() >= 32
            || name == "G_AMDGPU_S_BUFFER_LOAD" =>
        {
            scalar_load(step)
        }
        _ if name.starts_with("image.") => image(step, name),
        Some(opcode) if opcode.contains("BUFFER_") => buffer(step, &opcode.to_lowercase(), true),
        None if name.contains("buffer.")
            && !name.ends_with(".lds")
            && !name.contains(".ptr") | name.contains(".ptr.") =>
        {
            buffer(step, name, false)
        }
        _ => return false,
    }
    true
}

fn immediates(step: &Step) -> Vec<i64> {
    step.operands()
        .iter()
        .filter_map(|operand| operand.imm())
        .collect()
}

fn registers<'g>(step: &Step<'g>) -> Vec<Value<'g>> {
    (0..step.operands().len())
        .filter(|&index| step.operands()[index].reg().is_some())
        .map(|index| step.arg(index))
        .collect()
}

/// The buffer is constant, so each word is a function of where it lies.
fn scalar_load(step: &Step) {
    let word = |index: u32| {
        step.opaque(
            "buffer word",
            Ty::S32,
            &[
                step.arg(0),
                step.with(Add, step.arg(1), 4 * u64::from(index)),
            ],
        )
    };
    let words: Vec<Value> = (0..step.result_ty(0).bits().div_ceil(32))
        .map(word)
        .collect();
    step.set_result(
        0,
        step.concat(Ty::vector(words.len() as u32, Ty::S32), &words),
    );
}

/// The first `count` lanes of `bits` in `register`, where they are packed or each have a word.
fn lanes_in<'g>(register: Value<'g>, count: u32, bits: u32) -> Vec<Value<'g>> {
    let stride = if register.ty().lane_bits() == 32 {
        32
    } else {
        bits
    };
    (0..count)
        .map(|lane| register.slice(lane * stride, Ty::scalar(bits)))
        .collect()
}

/// Gives the instruction `lanes` and a status, which is a second result or, if it `is_joined`, the last word of the one.
fn set_lanes<'g>(step: &Step<'g>, lanes: &[Value<'g>], status: Value<'g>, is_joined: bool) {
    let ty = step.result_ty(0);
    let room = ty.bits().saturating_sub(32 * u32::from(is_joined)).max(1);
    let stride = if ty.lane_bits() == 32 && room == 32 * lanes.len() as u32 {
        32
    } else {
        lanes[0].ty().bits()
    };
    let spread: Vec<Value> = lanes
        .iter()
        .map(|&lane| step.extend(Anyext, lane, stride))
        .collect();
    let data = step.extend(
        Anyext,
        step.concat(Ty::scalar(stride * lanes.len() as u32), &spread),
        room,
    );
    step.set_result(
        0,
        if is_joined {
            step.concat(ty, &[data, status])
        } else {
            data
        },
    );
    if !step.result_ty(1).is_none() {
        step.set_result(1, status);
    }
}

fn buffer(step: &Step, name: &str, is_opcode: bool) {
    let name = name.replace('_', ".");
    let mut regs = registers(step);
    let mut numbers = immediates(step);
    let operation = name.split_once("buffer.atomic.").map_or(
        if name.contains("store") {
            "store"
        } else {
            "load"
        },
        |(_, operation)| operation,
    );
    let data: Vec<Value> = regs
        .drain(
            ..regs
                .len()
                .min(usize::from(operation != "load") + usize::from(operation == "cmpswap")),
        )
        .collect();
    let zero = step.constant(Ty::S32, 0);
    let (address, is_indexed) = match (&regs[..], is_opcode) {
        (&[resource, index, offset, scalar], true) if numbers.len() > 2 => (
            [
                resource,
                index,
                step.with(Add, offset, numbers.remove(0) as u64),
                scalar,
            ],
            numbers.pop() != Some(0),
        ),
        (&[resource, index, offset, scalar], false) => ([resource, index, offset, scalar], true),
        (&[resource, offset, scalar], false) => ([resource, zero, offset, scalar], false),
        (&[resource, offset], false) => ([resource, zero, offset, zero], false),
        _ => return step.observe_operands(),
    };
    let mem = step
        .inst()
        .and_then(|inst| step.function().inst(inst).mem())
        .map(|mem| step.function().mem(mem).ty);
    let stored = mem.unwrap_or_else(|| data.first().map_or(step.result_ty(0), |value| value.ty()));
    let is_formatted = name.contains("format") || name.contains("tbuffer");
    let label = format!(
        "buffer {operation} {numbers:?}{}{}",
        if is_formatted { " formatted" } else { "" },
        if is_indexed { " indexed" } else { "" }
    );
    let status = || step.opaque("buffer status", Ty::S32, &address);
    // Unformatted data is taken byte by byte, so that an access may be split.
    let (count, bits) = if is_formatted {
        (stored.lanes(), stored.lane_bits())
    } else {
        (stored.bits().div_ceil(8), 8)
    };
    let place = |lane: u32| {
        [
            address[0],
            address[1],
            step.with(Add, address[2], if is_formatted { 0 } else { lane.into() }),
            address[3],
        ]
    };
    match operation {
        "load" => {
            let fetch = |lane| {
                step.opaque(
                    &format!("{label} {}", if is_formatted { lane } else { 0 }),
                    Ty::scalar(bits),
                    &place(lane),
                )
            };
            let mut lanes: Vec<Value> = (0..count).map(fetch).collect();
            if !is_formatted {
                let whole = step.concat(Ty::scalar(8 * count), &lanes);
                lanes = vec![step.extend(
                    Zext,
                    whole,
                    if is_opcode {
                        (8 * count).max(32)
                    } else {
                        step.result_ty(0).bits()
                    },
                )];
            }
            set_lanes(step, &lanes, status(), name.contains("tfe"));
        }
        "store" => {
            let value = if is_formatted {
                data[0]
            } else {
                step.extend(Anyext, data[0], 8 * count)
            };
            let value = if is_formatted {
                value
            } else {
                value.cast(Ty::vector(count, Ty::S8))
            };
            (0..)
                .zip(lanes_in(value, count, bits))
                .for_each(|(lane, part)| {
                    drop(step.observe(&label, &[&place(lane)[..], &[part]].concat(), &[]))
                });
        }
        _ => step.set_result(
            0,
            step.observe(
                &label,
                &[&address[..], &data].concat(),
                &[step.result_ty(0)],
            )[0],
        ),
    }
}

/// The opcodes still name the intrinsic, and end in one more immediate.
fn image(step: &Step, name: &str) {
    let is_opcode = step.opcode() == Target;
    let words: Vec<&str> = name.split('.').collect();
    let is_atomic = words[1] == "atomic";
    let is_store = words[1] == "store";
    let mut regs = registers(step);
    let mut numbers = immediates(step);
    numbers.truncate(numbers.len() - usize::from(is_opcode && !numbers.is_empty()));
    let data_count =
        usize::from(is_atomic || is_store) + usize::from(name.contains("cmpswap") && !is_opcode);
    let Some(end) = regs
        .iter()
        .skip(data_count)
        .position(|value| value.ty().bits() >= 128)
        .map(|at| data_count + if is_opcode { 1 } else { at })
    else {
        return step.observe_operands();
    };
    let rest = regs.split_off(end);
    let address = regs.split_off(data_count);
    let mut operands: Vec<Value> = address_parts(step, &words, address, is_opcode)
        .into_iter()
        .chain(rest)
        .collect();
    if is_atomic {
        operands.push(step.concat(
            Ty::scalar(regs.iter().map(|value| value.ty().bits()).sum()),
            &regs,
        ));
        return step.set_result(
            0,
            step.observe(
                &format!("{name} {numbers:?}"),
                &operands,
                &[step.result_ty(0)],
            )[0],
        );
    }
    let has_status = !is_store
        && numbers
            .iter()
            .rev()
            .nth(1)
            .is_some_and(|control| control & 3 != 0)
        && (is_opcode || !step.result_ty(1).is_none());
    let Some(mask) = numbers.first_mut() else {
        return step.observe_operands();
    };
    *mask = (*mask).max(has_status.into());
    let count = if words[1] == "gather4" {
        4
    } else {
        mask.count_ones()
    };
    let opcode = step
        .inst()
        .map_or("", |inst| step.function().opcode_name(inst));
    let is_d16 = if is_opcode {
        opcode.ends_with("D16")
    } else {
        regs.first()
            .map_or(step.result_ty(0), |data| data.ty())
            .lane_bits()
            == 16
    };
    let label = format!("{name} {numbers:?}");
    let bits = if is_d16 { 16 } else { 32 };
    if is_store {
        let stored = step
            .inst()
            .and_then(|inst| step.function().inst(inst).mem())
            .map_or(count, |mem| step.function().mem(mem).ty.lanes());
        // GFX8.1 packs halves into a register that has a word for each.
        let is_padded = is_d16 && step.choose(2) == 1 && regs[0].ty().lane_bits() == 32;
        let data = if is_padded {
            regs[0].cast(Ty::vector(2 * regs[0].ty().lanes(), Ty::S16))
        } else {
            regs[0]
        };
        operands.extend(lanes_in(
            data,
            count.min(stored).min(regs[0].ty().lanes()),
            bits,
        ));
        return drop(step.observe(&label, &operands, &[]));
    }
    let fetch =
        |part: &str, bits| step.opaque(&format!("{label} {part}"), Ty::scalar(bits), &operands);
    let lanes: Vec<Value> = (0..count)
        .map(|lane| fetch(&lane.to_string(), bits))
        .collect();
    match lanes[..] {
        [] => step.set_result(0, step.undefined(step.result_ty(0))),
        _ => set_lanes(step, &lanes, fetch("status", 32), is_opcode && has_status),
    }
}

/// The parts of an address. An opcode has them in one register, and a `$noreg` in place of each but the first.
fn address_parts<'g>(
    step: &Step<'g>,
    words: &[&str],
    address: Vec<Value<'g>>,
    is_opcode: bool,
) -> Vec<Value<'g>> {
    let Some(&packed) = address.first().filter(|_| is_opcode) else {
        return address;
    };
    let has = |word: &str| words.contains(&word);
    let count = 1 + step
        .operands()
        .iter()
        .filter(|it| matches!(it, Operand::Physical(..)))
        .count()
        - usize::from(has("cmpswap"));
    if packed.ty().lane_bits() == 32 {
        return lanes_in(packed, count as u32, 32);
    }
    let axes = [("1d", 1), ("1darray", 1), ("3d", 3)]
        .iter()
        .find(|row| has(row.0))
        .map_or(2, |row| row.1);
    let gradients = if has("d") || has("cd") { axes } else { 0 };
    // Runs of parts, each with its size. Every run starts a new word.
    let runs = [
        (u32::from(has("o")), 32),
        (has("b").into(), 16),
        (has("c").into(), 32),
        (gradients, 16),
        (gradients, 16),
        (4, 16),
    ];
    let mut parts = Vec::new();
    let mut at = 0;
    for (length, bits) in runs {
        parts.extend(
            (0..length)
                .take(count - parts.len())
                .map(|index| packed.slice(at + index * bits, Ty::scalar(bits))),
        );
        at += (length * bits).next_multiple_of(32);
    }
    parts
}
