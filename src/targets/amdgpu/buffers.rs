//! Buffer intrinsics, as the target's own opcodes with a resource in four words and the offset in two parts.

use super::Supports;
use super::actions::operands;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Base, Flags, Mem, MemData, Operand, Reg, Ty};

const RESOURCE: Ty = Ty::vector(4, Ty::S32);
const SIZES: &str = "a buffer resource has 128 bits, and an offset 32";

/// The operands that follow the data.
struct Address {
    resource: Reg,
    /// Only the `struct` forms have one.
    index: Option<Reg>,
    offset: Reg,
    scalar_offset: Reg,
    /// The format, if it is typed, and the cache policy.
    immediates: Vec<Operand>,
}

impl Address {
    /// Also returns the data operands, of which there are `data`.
    fn of(b: &mut Builder, op: &Op, data: usize) -> Option<(Vec<Reg>, Address)> {
        let regs: Vec<Reg> = op.arg_regs().collect();
        let (resource, index, offset, scalar_offset) = match regs.get(data..) {
            Some(&[resource, offset, scalar_offset]) => (resource, None, offset, scalar_offset),
            Some(&[resource, index, offset, scalar_offset]) => {
                (resource, Some(index), offset, scalar_offset)
            }
            _ => {
                return b.decline("a buffer access takes a resource, an index if it is structured, and two offsets",
                );
            }
        };
        let has_words = [offset, scalar_offset].map(|reg| b.ty(reg)) == [Ty::S32; 2];
        b.require(b.ty(resource).bits() == 128 && has_words, SIZES)?;
        let value = op.defs().first().or(regs[..data].first());
        let bytes = value.map_or(0, |&reg| b.ty(reg).bits().div_ceil(8));
        let differs = |mem| b.function().mem(mem).bytes() != bytes;
        if b.parameters().is_empty() && op.mem.is_some_and(differs) {
            return b.decline(
                "the memory operand of an unformatted buffer access has the size of its data",
            );
        }
        let immediates = op.args().iter().filter(|arg| arg.imm().is_some());
        let address = Address {
            resource: b.cast(resource, RESOURCE),
            index,
            offset,
            scalar_offset,
            immediates: immediates.copied().collect(),
        };
        Some((regs[..data].to_vec(), address))
    }

    /// Emits the opcode `G_AMDGPU_{name}`, for the data `skip` bytes past the address.
    fn emit(
        &self,
        b: &mut Builder,
        name: &str,
        results: &[Reg],
        data: &[Reg],
        skip: u32,
        mem: Option<Mem>,
    ) {
        let (base, constant) = base_and_constant(b, self.offset);
        let constant = constant.wrapping_add(skip);
        // The register's part is rounded, so that neighbours share it; but it may not be negative.
        let immediate = if (constant as i32) < 0 {
            0
        } else {
            constant & largest_immediate(b)
        };
        let offset = b.add_imm(base, (constant - immediate).into());
        let index = self.index.unwrap_or_else(|| b.constant(Ty::S32, 0));
        let address = [self.resource, index, offset, self.scalar_offset];
        let mut args: Vec<Operand> = data.iter().chain(&address).map(|&it| it.into()).collect();
        args.push(Operand::Imm(immediate.into()));
        args.extend(&self.immediates);
        args.push(Operand::Imm(-i64::from(self.index.is_some())));
        let inst = b.access(&format!("G_AMDGPU_{name}"), results, &args, mem);
        if data.is_empty() && mem.is_some_and(|mem| !b.function().mem(mem).is_volatile()) {
            b.mark_pure(inst);
        }
    }
}

/// The largest offset that an instruction can hold. It is one less than a power of two.
fn largest_immediate(b: &Builder) -> u32 {
    if b.subtarget().supports("gfx12") {
        (1 << 23) - 1
    } else {
        (1 << 12) - 1
    }
}

/// `offset` as the sum of a register and a constant.
fn base_and_constant(b: &mut Builder, offset: Reg) -> (Reg, u32) {
    if let Some(constant) = b.constant_value(offset) {
        return (b.constant(Ty::S32, 0), constant as u32);
    }
    let terms = || {
        let sum = b.definition(offset)?;
        let data = b.function().inst(sum);
        // gfx1250 adds the parts in 45 bits, so a sum that wraps around must stay whole.
        let may_split = data.flags.contains(Flags::NUW) || !b.subtarget().supports("gfx1250_insts");
        match *b.function().args(sum) {
            [base, constant] if data.opcode == Add && may_split => {
                Some((base.reg()?, b.constant_value(constant.reg()?)? as u32))
            }
            _ => None,
        }
    };
    terms().unwrap_or((offset, 0))
}

fn words(bits: u32) -> Ty {
    Ty::vector(bits.div_ceil(32), Ty::S32)
}

/// The register in which 16-bit lanes travel: one to a word before GFX8.1, and later two.
pub(super) fn d16_register(b: &Builder, ty: Ty) -> Ty {
    if !ty.is_vector() || b.subtarget().supports("unpacked_d16_vmem") {
        ty.with_lane(Ty::S32)
    } else {
        ty.with_lanes(ty.lanes().next_multiple_of(2))
    }
}

/// The lanes of `value` as a `ty`, which has wider, narrower, more or fewer of them.
pub(super) fn relayout(b: &mut Builder, value: Reg, ty: Ty) -> Reg {
    let resized = b.anyext(value, b.ty(value).with_lane(ty.lane()));
    b.cast(resized, ty)
}

/// The offsets and sizes, in bytes, of the accesses that move unformatted data.
fn pieces(b: &Builder, ty: Ty) -> Vec<(u32, u32)> {
    let total = ty.bits().div_ceil(8);
    let mut done = 0;
    let mut pieces = Vec::new();
    let exists = |&size: &u32| size != 12 || b.subtarget().supports("has_dwordx3");
    while let Some(size) = [16, 12, 8, 4, 2, 1]
        .into_iter()
        .filter(exists)
        .find(|size| done + size <= total)
    {
        pieces.push((done, size));
        done += size;
    }
    pieces
}

fn part_of_mem(b: &mut Builder, op: &Op, offset: u32, bytes: u32) -> Option<Mem> {
    let mem = *b.function().mem(op.mem?);
    let ty = if bytes < 4 {
        Ty::scalar(8 * bytes)
    } else {
        words(8 * bytes)
    };
    if offset == 0 && mem.bytes() == bytes {
        op.mem
    } else {
        Some(b.add_mem(mem.part(offset, ty)))
    }
}

/// A second result is the word that says whether the fetch failed.
pub(super) fn load(b: &mut Builder, op: &Op) -> Option<Reg> {
    let (_, address) = Address::of(b, op, 0)?;
    load_from(b, op, &address)
}

fn load_from(b: &mut Builder, op: &Op, address: &Address) -> Option<Reg> {
    let (&[def] | &[def, _]) = op.defs() else {
        return b.decline("a buffer load has a value, and may have a status");
    };
    let ty = b.ty(def);
    let status = op.defs().get(1).copied();
    let fetch = |b: &mut Builder, name: &str, register: Ty, skip: u32, mem: Option<Mem>| {
        let (whole, suffix) = match status {
            Some(_) => (words(register.bits() + 32), "_TFE"),
            None => (register, ""),
        };
        let result = b.reg(whole);
        address.emit(b, &format!("{name}{suffix}"), &[result], &[], skip, mem);
        if let Some(status) = status {
            let word = b.bits(result, register.bits(), Ty::S32);
            b.define(status, word);
        }
        b.cast(result, register)
    };
    let value = match (b.parameters().first(), ty.lane_bits()) {
        (Some(name), 16) if status.is_none() => {
            let fetched = fetch(b, &format!("{name}_D16"), d16_register(b, ty), 0, op.mem);
            relayout(b, fetched, ty)
        }
        (Some(name), 32) if status.is_none() || !name.starts_with('T') => {
            fetch(b, name, words(ty.bits()), 0, op.mem)
        }
        (Some(_), _) => {
            return b.decline("a formatted load has lanes of 16 or 32 bits; only an untyped one of 32 has a status");
        }
        (None, _) if status.is_some() => {
            let bits = ty.bits();
            let is_whole = bits <= 128 && (bits < 24 || bits.is_multiple_of(32));
            b.require(is_whole, "a load with a status cannot be split")?;
            fetch(b, plain_load(bits.div_ceil(8)), words(bits), 0, op.mem)
        }
        (None, _) => {
            let pieces = pieces(b, ty);
            let piece = |(offset, bytes): (u32, u32)| {
                let mem = part_of_mem(b, op, offset, bytes);
                let register = fetch(b, plain_load(bytes), words(8 * bytes), offset, mem);
                if bytes < 4 {
                    b.assume_active_bits(register, 8 * bytes);
                }
                b.cast(register, Ty::scalar(8 * bytes))
            };
            let parts: Vec<Reg> = pieces.into_iter().map(piece).collect();
            b.join(ty, &parts)
        }
    };
    Some(b.cast(value, ty))
}

fn plain_load(bytes: u32) -> &'static str {
    ["BUFFER_LOAD_UBYTE", "BUFFER_LOAD_USHORT", "BUFFER_LOAD"][bytes.min(3) as usize - 1]
}

pub(super) fn store(b: &mut Builder, op: &Op) {
    let Some((data, address)) = Address::of(b, op, 1) else {
        return;
    };
    let value = data[0];
    let ty = b.ty(data[0]);
    match (b.parameters().first(), ty.lane_bits()) {
        (Some(name), 16) => {
            let register = relayout(b, value, d16_register(b, ty));
            address.emit(b, &format!("{name}_D16"), &[], &[register], 0, op.mem);
        }
        (Some(name), bits) if bits == 32 || bits < 32 && !ty.is_vector() => {
            let register = b.cast(value, words(ty.bits()));
            address.emit(b, name, &[], &[register], 0, op.mem);
        }
        (Some(_), _) => b.refuse("a formatted store has lanes of 16 or 32 bits"),
        (None, _) => {
            for (offset, bytes) in pieces(b, ty) {
                let part = b.bits(value, 8 * offset, Ty::scalar(8 * bytes));
                let register = b.cast(part, words(8 * bytes));
                let mem = part_of_mem(b, op, offset, bytes);
                let name = ["BUFFER_STORE_BYTE", "BUFFER_STORE_SHORT", "BUFFER_STORE"]
                    [bytes.min(3) as usize - 1];
                address.emit(b, name, &[], &[register], offset, mem);
            }
        }
    }
}

/// `buffer_atomic(OPERATION)`
pub(super) fn atomic(b: &mut Builder, op: &Op) -> Option<()> {
    let operation = b.parameter(0);
    let (data, address) = Address::of(b, op, 1 + usize::from(operation == "CMPSWAP"))?;
    let name = format!("BUFFER_ATOMIC_{operation}");
    address.emit(b, &name, op.defs(), &data, 0, op.mem);
    Some(())
}

/// The scalar unit loads a power of two of words. GFX12's also loads three words, two bytes or one; before that,
/// anything less than a word goes through the vector unit.
pub(super) fn scalar_load(b: &mut Builder, op: &Op) -> Option<Reg> {
    let (&[def], &[Operand::Reg(resource, _), Operand::Reg(offset, _), policy]) =
        (op.defs(), &op.args()[1..])
    else {
        return b.decline("this intrinsic takes a resource, an offset and a cache policy");
    };
    if b.ty(resource).bits() != 128 || b.ty(offset) != Ty::S32 {
        return b.decline(SIZES);
    }
    let ty = b.ty(def);
    let resource = b.cast(resource, RESOURCE);
    let bytes = ty.bits().div_ceil(8);
    let align = bytes.next_power_of_two().into();
    let mem = MemData::constant(Base::Unknown, Ty::scalar(8 * bytes), align, 0);
    let mem = b.add_mem(mem);
    let (suffix, register) = match bytes {
        1 if b.subtarget().supports("gfx12") => ("_UBYTE", Ty::S32),
        2 if b.subtarget().supports("gfx12") => ("_USHORT", Ty::S32),
        ..4 => {
            let address = Address {
                resource,
                index: None,
                offset,
                scalar_offset: b.constant(Ty::S32, 0),
                immediates: vec![policy],
            };
            return load_from(b, &op.clone().with_mem(mem), &address);
        }
        8 if ty == Ty::S64 => ("", ty),
        12 if b.subtarget().supports("scalar_dwordx3_loads") => ("", words(96)),
        _ => ("", words(ty.bits().next_power_of_two())),
    };
    let loaded = b.reg(register);
    let args = [resource.into(), offset.into(), policy];
    let opcode = format!("G_AMDGPU_S_BUFFER_LOAD{suffix}");
    let inst = b.access(&opcode, &[loaded], &args, Some(mem));
    b.mark_pure(inst);
    if bytes < 4 {
        b.assume_active_bits(loaded, 8 * bytes);
    }
    Some(b.cast(loaded, ty))
}

/// `llvm.amdgcn.s.buffer.prefetch.data`
pub(super) fn scalar_prefetch(b: &mut Builder, op: &Op) {
    let &[_, Operand::Reg(resource, _), offset, length] = op.args() else {
        return b.refuse("this intrinsic takes a resource, an offset and a length");
    };
    let args = [b.cast(resource, RESOURCE).into(), offset, length];
    b.access("G_AMDGPU_S_BUFFER_PREFETCH", &[], &args, op.mem);
}

/// A resource is the address, the stride, the number of records and the flags. gfx1250 has longer fields for the
/// address and the number, and another order.
pub(super) fn make_resource(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [pointer, stride, records, flags] = operands(b, op, &[Ty::pointer(8, 128)])?;
    let fields = if b.subtarget().supports("gfx1250_insts") {
        let reserved = b.constant(Ty::S32, 0);
        vec![
            (pointer, 57),
            (records, 45),
            (reserved, 6),
            (stride, 16),
            (flags, 4),
        ]
    } else {
        vec![(pointer, 48), (stride, 16), (records, 32), (flags, 32)]
    };
    let mut parts = Vec::new();
    for (value, bits) in fields {
        let value = b.cast(value, b.ty(value).as_scalar());
        parts.push(b.zext(value, Ty::scalar(bits)));
    }
    Some(b.join(b.ty(op.def(0)), &parts))
}
