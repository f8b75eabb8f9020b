//! Image intrinsics, as the target's own opcodes with the address in one register and only the enabled channels.
//!
//! The operands are the data, the channel mask, the address, the resource, the sampler and some immediates. An address
//! is an offset, a bias and a depth to compare with, then gradients, then coordinates; the name says which are there.

use super::buffers::{d16_register, relayout};
use crate::legalize::{Builder, Op};
use crate::mir::{Flags, Marks, Operand, Reg, Ty};

/// The last operand of the opcodes: the coordinates, and the gradients, have 16 bits.
const SHORT_ADDRESS: i64 = 3;
const PAIR: Ty = Ty::vector(2, Ty::S16);

/// `image(KIND)`, where the kind is `load`, `gather`, `store` or `atomic`.
pub(super) fn access(b: &mut Builder, op: &Op) {
    let kind = b.parameters().first().map_or("", String::as_str);
    let mut args = op.args().to_vec();
    let Operand::Intrinsic(name) = args[0] else {
        return;
    };
    let name = b.function().text(name).to_owned();
    let data =
        usize::from(matches!(kind, "store" | "atomic")) + usize::from(name.contains("cmpswap"));
    let start = 1 + data + usize::from(kind != "atomic");
    let is_resource = |arg: &Operand| arg.reg().is_some_and(|reg| b.ty(reg).bits() >= 128);
    let end = args
        .iter()
        .skip(start)
        .position(is_resource)
        .map(|count| start + count);
    let regs = |range: std::ops::Range<usize>| {
        args.get(range)?
            .iter()
            .map(|arg| arg.reg())
            .collect::<Option<Vec<Reg>>>()
    };
    let (Some(address), Some(data)) = (
        end.and_then(|end| regs(start..end))
            .filter(|it| !it.is_empty()),
        regs(1..1 + data),
    ) else {
        return b
            .refuse("an image access takes its data, a channel mask, an address and a resource");
    };
    if let (&[def], "load", Some(0)) = (op.defs(), kind, args[1].imm()) {
        let nothing = b.undefined(b.ty(def));
        return b.finish(op, nothing);
    }
    if kind == "atomic"
        && !matches!(op.defs(), &[def] if data.iter().all(|&reg| b.ty(reg) == b.ty(def)))
    {
        return b.refuse("the data of an image atomic have the type of its result");
    }
    let Some((packed, short)) = pack_address(b, &name, &address) else {
        return;
    };
    let absent = Operand::Physical(b.name("noreg"), Marks::NONE);
    args[start..start + address.len()].fill(absent);
    args[start] = packed.into();
    args.push(Operand::Imm(short));

    let value = op
        .defs()
        .first()
        .or(data.first())
        .map_or(Ty::S32, |&reg| b.ty(reg));
    let d16 = if value.lane_bits() == 16 && kind != "atomic" {
        "_D16"
    } else {
        ""
    };
    let opcode = format!(
        "G_AMDGPU_INTRIN_IMAGE_{}{d16}",
        if kind == "store" { "STORE" } else { "LOAD" }
    );
    match data[..] {
        [] => return fetch(b, op, &opcode, kind, &mut args),
        [new, expected] => {
            (args[1], args[2]) = (b.join(value.with_lanes(2), &[new, expected]).into(), absent)
        }
        [halves] if !d16.is_empty() && value.is_vector() => {
            // GFX8.1 counts the registers of a store as if its halves were not packed.
            let register = match b.subtarget().has("image_store_d16_bug") {
                true => b.cast(halves, value.with_lane(Ty::S32)),
                false => relayout(b, halves, d16_register(b, value)),
            };
            args[1] = register.into();
        }
        _ => {}
    }
    let defs: Vec<Operand> = op.defs().iter().map(|&def| def.into()).collect();
    b.instruction(&opcode, Flags::NONE, &defs, &args, op.mem);
}

/// The address in one register, and the flags that say how it is packed.
fn pack_address(b: &mut Builder, name: &str, address: &[Reg]) -> Option<(Reg, i64)> {
    let has = |modifier: &str| name.split('.').any(|word| word == modifier);
    let extras = ["o", "b", "c"]
        .into_iter()
        .filter(|modifier| has(modifier))
        .count()
        .min(address.len() - 1);
    let axes = if has("3d") {
        3
    } else {
        2 - usize::from(has("1d") || has("1darray"))
    };
    let gradients = if has("d") || has("cd") { 2 * axes } else { 0 };
    let is_short = |reg: &Reg| b.ty(*reg) == Ty::S16;
    if address.iter().all(|&reg| b.ty(reg) == Ty::S32) {
        return Some((
            b.join(Ty::vector(address.len() as u32, Ty::S32), address),
            0,
        ));
    }
    if !b.subtarget().has("gfx9")
        || !address[extras..].iter().all(is_short)
        || address.len() <= extras + gradients
    {
        b.refuse("the gradients and coordinates must all have 32 bits or, on GFX9, all 16");
        return None;
    }
    // Each extra, each direction's gradients and the coordinates start a new word.
    let (extras, rest) = address.split_at(extras);
    let (gradients, coordinates) = rest.split_at(gradients);
    let groups = extras
        .chunks(1)
        .chain(gradients.chunks(axes))
        .chain([coordinates]);
    let pairs: Vec<Reg> = groups
        .flat_map(|group| group.chunks(2))
        .map(|pair| b.join(PAIR, pair))
        .collect();
    Some((
        b.join(PAIR.with_lanes(2 * pairs.len() as u32), &pairs),
        SHORT_ADDRESS,
    ))
}

/// The hardware writes one register for each enabled channel, or half of one, and then the status if it is asked for.
fn fetch(b: &mut Builder, op: &Op, opcode: &str, kind: &str, args: &mut [Operand]) {
    let (&[def] | &[def, _], Some(mut mask)) = (op.defs(), args[1].imm()) else {
        return b.refuse("an image load has a channel mask and a value, and may have a status");
    };
    let ty = b.ty(def);
    let status = op.defs().get(1).copied();
    if mask == 0 && status.is_some() {
        mask = 1;
        args[1] = Operand::Imm(1);
    }
    let channels = if kind == "gather" {
        4
    } else {
        mask.count_ones()
    };
    if channels == 0
        || channels > ty.lanes()
        || ty.lanes() > 4
        || !matches!(ty.lane_bits(), 16 | 32)
    {
        return b.refuse("the result needs a lane of 16 or 32 bits for each enabled channel, and has at most four");
    }
    let used = ty.with_lanes(channels);
    let data = match ty.lane_bits() {
        16 if !ty.is_vector() && status.is_none() => ty,
        16 if channels == 1 && !b.subtarget().has("unpacked_d16_vmem") => PAIR,
        16 => d16_register(b, used),
        _ => used,
    };
    let result = b.reg(if status.is_some() {
        Ty::vector(data.bits() / 32 + 1, Ty::S32)
    } else {
        data
    });
    let inst = b.instruction(opcode, Flags::NONE, &[result.into()], args, op.mem);
    if op
        .mem
        .is_none_or(|mem| !b.function().mem(mem).is_volatile())
    {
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
}
