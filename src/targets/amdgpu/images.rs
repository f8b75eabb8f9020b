//! Image intrinsics, as the target's own opcodes with the address in words and only the enabled channels.
//!
//! The operands are the data, the channel mask, the address, the resource, the sampler and some immediates. An address
//! is an offset, a bias and a depth to compare with, then gradients, then coordinates; the name says which are there.

use smallvec::SmallVec;

use super::Supports;
use super::buffers::{d16_register, relayout};
use crate::legalize::{Builder, Op};
use crate::mir::{Operand, Reg, Ty};
use crate::rules::Subtarget;

/// Bits of the opcodes' last operand: the coordinates have 16 bits, and the gradients do.
pub(super) const SHORT_COORDINATES: i64 = 1;
const SHORT_GRADIENTS: i64 = 2;

const PAIR: Ty = Ty::vector(2, Ty::S16);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Load,
    /// A load of one channel from each of four texels or samples.
    Gather,
    Store,
    Atomic,
}

/// An address, word by word.
struct Address {
    words: Vec<Reg>,
    /// Which of its parts have 16 bits.
    flags: i64,
}

/// `image(KIND)`, where the kind is `load`, `gather`, `store` or `atomic`.
pub(super) fn access(b: &mut Builder, op: &Op) -> Option<Reg> {
    let kind = match b.parameter(0) {
        "gather" => Kind::Gather,
        "store" => Kind::Store,
        "atomic" => Kind::Atomic,
        _ => Kind::Load,
    };
    let mut args = op.args().to_vec();
    let Operand::Intrinsic(name) = args[0] else {
        return None;
    };
    let name = name.as_str();
    let data_count = match kind {
        Kind::Load | Kind::Gather => 0,
        Kind::Atomic if name.contains("cmpswap") => 2,
        Kind::Store | Kind::Atomic => 1,
    };
    let has_mask = kind != Kind::Atomic;
    let start = 1 + data_count + usize::from(has_mask);
    let registers = |from: usize| args.iter().skip(from).map_while(|arg| arg.reg());
    let is_descriptor = |reg: &Reg| b.ty(*reg).bits() >= 128;
    let data: Vec<Reg> = registers(1).take(data_count).collect();
    let parts: Vec<Reg> = registers(start)
        .take_while(|reg| !is_descriptor(reg))
        .collect();
    let descriptor_count = registers(start + parts.len()).count();
    if data.len() != data_count || parts.is_empty() || descriptor_count == 0 {
        return b
            .decline("an image access takes its data, a channel mask, an address and a resource");
    }
    let has_sampler = name
        .split('.')
        .any(|word| matches!(word, "sample" | "gather4" | "getlod"));
    if descriptor_count != 1 + usize::from(has_sampler) {
        return b
            .decline("an image access takes one resource, and a sampler exactly if it samples");
    }
    if let (&[def], Kind::Load, Some(0)) = (op.defs(), kind, args[1].imm()) {
        return Some(b.undefined(b.ty(def)));
    }
    let has_type_of_data = |def: Reg| data.iter().all(|&reg| b.ty(reg) == b.ty(def));
    if kind == Kind::Atomic && !matches!(op.defs(), &[def] if has_type_of_data(def)) {
        return b.decline("the data of an image atomic have the type of its result");
    }

    let address = pack_address(b, name, &parts)?;

    let operands = address_operands(b, &address, has_sampler);
    let absent = Operand::NO_REGISTER;
    args[start..start + parts.len()].fill(absent);
    for (place, operand) in args[start..].iter_mut().zip(operands) {
        *place = operand.into();
    }
    args.push(Operand::Imm(address.flags));

    let opcode = match (kind, &data[..]) {
        (Kind::Atomic, &[new, expected]) => {
            let both = b.ty(new).with_lanes(2);
            args[1] = b.join(both, &[new, expected]).into();
            args[2] = absent;
            "G_AMDGPU_INTRIN_IMAGE_LOAD"
        }
        (Kind::Atomic, _) => "G_AMDGPU_INTRIN_IMAGE_LOAD",
        (Kind::Store, &[halves]) if b.ty(halves).lane_bits() == 16 => {
            args[1] = stored_halves(b, halves).into();
            "G_AMDGPU_INTRIN_IMAGE_STORE_D16"
        }
        (Kind::Store, _) => "G_AMDGPU_INTRIN_IMAGE_STORE",
        // A sample that only warms the cache.
        _ if op.defs().is_empty() => "G_AMDGPU_INTRIN_IMAGE_LOAD_NORET",
        _ => return fetch(b, op, kind, &mut args),
    };
    b.access(opcode, op.defs(), &args, op.mem);
    None
}

fn stored_halves(b: &mut Builder, halves: Reg) -> Reg {
    let ty = b.ty(halves);
    if !ty.is_vector() {
        halves
    } else if b.subtarget().supports("image_store_d16_bug") {
        // GFX8.1 counts the registers of a store as if its halves were not packed.
        b.cast(halves, ty.with_lane(Ty::S32))
    } else {
        relayout(b, halves, d16_register(b, ty))
    }
}

/// Two halves share a word, but each extra, each direction's gradients and the coordinates start a new one.
fn pack_address(b: &mut Builder, name: &str, parts: &[Reg]) -> Option<Address> {
    let modifiers: SmallVec<[&str; 10]> = name.split('.').collect();
    let has = |modifier: &str| modifiers.contains(&modifier);
    let extra_count = ["o", "b", "c"].iter().filter(|it| has(it)).count();
    let axes = if has("3d") {
        3
    } else if has("1d") || has("1darray") {
        1
    } else {
        2
    };
    let gradient_count = if has("d") || has("cd") { 2 * axes } else { 0 };
    if parts.len() <= extra_count + gradient_count {
        return b.decline("the address lacks a part that the intrinsic's name promises");
    }
    let (extras, rest) = parts.split_at(extra_count);
    let (gradients, coordinates) = rest.split_at(gradient_count);
    let runs: Vec<&[Reg]> = extras
        .chunks(1)
        .chain(gradients.chunks(axes))
        .chain([coordinates])
        .collect();

    let all_are = |run: &[Reg], ty: Ty| run.iter().all(|&part| b.ty(part) == ty);
    let is_even = |run: &[Reg]| all_are(run, Ty::S16) || all_are(run, Ty::S32);
    if !runs.iter().all(|run| is_even(run)) || !is_even(gradients) {
        return b
            .decline("the gradients must all have 16 bits or all 32, and so must the coordinates");
    }
    let has_short_coordinates = all_are(coordinates, Ty::S16);
    let has_short_gradients = match gradients {
        // Before GFX10 one bit of the instruction stands for both.
        [] => has_short_coordinates && !b.subtarget().supports("g16"),
        _ => all_are(gradients, Ty::S16),
    };
    if has_short_coordinates && !b.subtarget().supports("gfx9") {
        return b.decline("16-bit coordinates need GFX9");
    }
    if has_short_coordinates != has_short_gradients && !b.subtarget().supports("g16") {
        return b.decline("before GFX10, the gradients must have as many bits as the coordinates");
    }

    let mut words = Vec::new();
    for run in runs {
        match b.ty(run[0]) {
            Ty::S32 => words.extend(run),
            _ => words.extend(run.chunks(2).map(|pair| b.join(PAIR, pair))),
        }
    }
    let flags = SHORT_COORDINATES * i64::from(has_short_coordinates)
        + SHORT_GRADIENTS * i64::from(has_short_gradients);
    Some(Address { words, flags })
}

/// How many registers an instruction can name for its address, where these need not be neighbours.
pub(super) fn most_address_operands(subtarget: &Subtarget, has_sampler: bool) -> usize {
    if !subtarget.supports("nsa_encoding") {
        1
    } else if subtarget.supports("gfx12") && has_sampler {
        4
    } else if subtarget.supports("gfx10_3_insts") && !subtarget.supports("gfx11") {
        13
    } else {
        5
    }
}

/// A register for each word where the encoding has room. From GFX11 on, the last register takes all the words that are
/// left over; before that, one register then takes the whole address.
fn address_operands(b: &mut Builder, address: &Address, has_sampler: bool) -> Vec<Reg> {
    let most = most_address_operands(b.subtarget(), has_sampler);
    if address.words.len() <= most {
        return address.words.clone();
    }
    let separate = if b.subtarget().supports("partial_nsa_encoding") {
        most - 1
    } else {
        0
    };
    let (first, rest) = address.words.split_at(separate);
    let count = rest.len() as u32;
    // LLVM has no register for more than twelve halves.
    let ty = if address.flags == 0 || count > 6 {
        Ty::vector(count, Ty::S32)
    } else {
        PAIR.with_lanes(2 * count)
    };
    let mut operands = first.to_vec();
    operands.push(b.join(ty, rest));
    operands
}

/// The hardware writes one register for each enabled channel, or half of one, and then the status if it is asked for.
fn fetch(b: &mut Builder, op: &Op, kind: Kind, args: &mut [Operand]) -> Option<Reg> {
    let (&[def] | &[def, _], Some(mut mask)) = (op.defs(), args[1].imm()) else {
        return b.decline("an image load has a channel mask and a value, and may have a status");
    };
    let ty = b.ty(def);
    let status = op.defs().get(1).copied();
    if mask == 0 && status.is_some() {
        // The hardware gives a status only with a channel.
        mask = 1;
        args[1] = Operand::Imm(1);
    }
    let channels = if kind == Kind::Gather {
        4
    } else {
        mask.count_ones()
    };
    let has_room = (1..=ty.lanes()).contains(&channels) && ty.lanes() <= 4;
    if !has_room || !matches!(ty.lane_bits(), 16 | 32) {
        return b.decline("the result needs a lane of 16 or 32 bits for each enabled channel, and has at most four");
    }
    let used = ty.with_lanes(channels);
    let data = match ty.lane_bits() {
        16 if !ty.is_vector() && status.is_none() => ty,
        16 if channels == 1 && !b.subtarget().supports("unpacked_d16_vmem") => PAIR,
        16 => d16_register(b, used),
        _ => used,
    };
    let written = match status {
        Some(_) => Ty::vector(data.bits() / 32 + 1, Ty::S32),
        None => data,
    };
    let opcode = match ty.lane_bits() {
        16 => "G_AMDGPU_INTRIN_IMAGE_LOAD_D16",
        _ => "G_AMDGPU_INTRIN_IMAGE_LOAD",
    };
    let is_volatile = op
        .mem
        .is_some_and(|mem| b.function().mem(mem).is_volatile());
    let result = b.reg(written);
    let inst = b.access(opcode, &[result], args, op.mem);
    if !is_volatile {
        b.mark_pure(inst);
    }
    let fetched = b.cast(result, data);
    let value = relayout(b, fetched, used);
    let value = b.cast(value, ty);
    b.finish(op, value);
    if let Some(status) = status {
        let word = b.bits(result, data.bits(), Ty::S32);
        b.define(status, word);
    }
    None
}
