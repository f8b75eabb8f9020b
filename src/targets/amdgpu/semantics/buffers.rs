//! Buffer operations are opaque. An intrinsic and the opcode that it becomes are stated as one effect, with
//! the same operands and results, however these lie in registers.

use crate::mir::Opcode::*;
use crate::mir::Ty;
use crate::semantics::{Step, Value};

pub(super) fn define(step: &Step, name: &str) -> bool {
    match name.strip_prefix("G_AMDGPU_") {
        _ if name == "s.buffer.load" && step.result_ty(0).bits().div_ceil(8) >= 4
            || name == "G_AMDGPU_S_BUFFER_LOAD" =>
        {
            let offset = |bytes| step.with(Add, step.arg(1), bytes);
            load_words(step, offset)
        }
        _ if name == "s.buffer.prefetch.data" || name == "G_AMDGPU_S_BUFFER_PREFETCH" => {
            step.observe("buffer prefetch", &step.first_args::<3>(), &[]);
        }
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

pub(super) fn immediates(step: &Step) -> Vec<i64> {
    step.operands().iter().filter_map(|it| it.imm()).collect()
}

pub(super) fn registers<'g>(step: &Step<'g>) -> Vec<Value<'g>> {
    (0..step.operands().len())
        .filter(|&index| step.operands()[index].reg().is_some())
        .map(|index| step.arg(index))
        .collect()
}

/// The buffer is constant, so each word is a function of where it lies. `offset` gives that from its place in the result.
pub(super) fn load_words<'g>(step: &Step<'g>, offset: impl Fn(u64) -> Value<'g>) {
    let word = |index: u32| {
        let place = [step.arg(0), offset(4 * u64::from(index))];
        step.opaque("buffer word", Ty::S32, &place)
    };
    let count = step.result_ty(0).bits().div_ceil(32);
    step.set_result(0, step.join_each(count, word));
}

/// The first `count` lanes of `bits` in `register`, where they are packed or each have a word.
pub(super) fn lanes_in<'g>(register: Value<'g>, count: u32, bits: u32) -> Vec<Value<'g>> {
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
pub(super) fn set_lanes<'g>(
    step: &Step<'g>,
    lanes: &[Value<'g>],
    status: Value<'g>,
    is_joined: bool,
) {
    let ty = step.result_ty(0);
    let room = ty.bits().saturating_sub(32 * u32::from(is_joined)).max(1);
    let stride = if ty.lane_bits() == 32 && room == 32 * lanes.len() as u32 {
        32
    } else {
        lanes[0].ty().bits()
    };
    let spread = |at: u32| step.extend(Anyext, lanes[at as usize], stride);
    let mut data = step.extend(Anyext, step.join_each(lanes.len() as u32, spread), room);
    if is_joined {
        data = step.concat(ty, &[data, status]);
    }
    step.set_result(0, data);
    if !step.result_ty(1).is_none() {
        step.set_result(1, status);
    }
}

fn buffer(step: &Step, name: &str, is_opcode: bool) {
    let name = name.replace('_', ".");
    let mut regs = registers(step);
    let mut numbers = immediates(step);
    let operation = match name.split_once("buffer.atomic.") {
        Some((_, operation)) => operation,
        None if name.contains("store") => "store",
        None => "load",
    };
    let data_count = usize::from(operation != "load") + usize::from(operation == "cmpswap");
    let data: Vec<Value> = regs.drain(..regs.len().min(data_count)).collect();
    let zero = step.constant(Ty::S32, 0);
    let (address, is_indexed) = match (&regs[..], is_opcode) {
        (&[resource, index, offset, scalar], true) if numbers.len() > 2 => {
            let offset = step.with(Add, offset, numbers.remove(0) as u64);
            ([resource, index, offset, scalar], numbers.pop() != Some(0))
        }
        (&[resource, offset], true) => ([resource, zero, offset, zero], false),
        (&[resource, index, offset, scalar], false) => ([resource, index, offset, scalar], true),
        (&[resource, offset, scalar], false) => ([resource, zero, offset, scalar], false),
        (&[resource, offset], false) => ([resource, zero, offset, zero], false),
        _ => return step.observe_operands(),
    };
    let mem = step.mem().map(|mem| mem.ty);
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
        let mut place = address;
        place[2] = step.with(Add, place[2], if is_formatted { 0 } else { lane.into() });
        place
    };
    match operation {
        "load" => {
            let fetch = |lane| {
                let part = format!("{label} {}", if is_formatted { lane } else { 0 });
                step.opaque(&part, Ty::scalar(bits), &place(lane))
            };
            let mut lanes: Vec<Value> = (0..count).map(fetch).collect();
            if !is_formatted {
                let whole = step.concat(Ty::scalar(8 * count), &lanes);
                let is_signed = name.contains("sbyte") || name.contains("sshort");
                let bits = match is_opcode {
                    true => (8 * count).max(32),
                    false => step.result_ty(0).bits(),
                };
                lanes = vec![step.extend(if is_signed { Sext } else { Zext }, whole, bits)];
            }
            set_lanes(step, &lanes, status(), name.contains("tfe"));
        }
        "store" => {
            let mut value = data[0];
            if !is_formatted {
                let bytes = Ty::vector(count, Ty::S8);
                value = step.extend(Anyext, value, 8 * count).cast(bytes);
            }
            for (lane, part) in (0..).zip(lanes_in(value, count, bits)) {
                step.observe(&label, &[&place(lane)[..], &[part]].concat(), &[]);
            }
        }
        _ => {
            let operands = [&address[..], &data].concat();
            step.set_result(0, step.observe(&label, &operands, &[step.result_ty(0)])[0])
        }
    }
}
