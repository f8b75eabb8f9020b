//! The addresses of globals: places in LDS, which a kernel hands out, and relocations for the rest.

use super::Supports;
use super::abi::{LOCAL, REGION};
use super::inputs::{CONSTANT_POINTER, abi};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Base, Global, Info, Marks, MemData, Operand, Reg, Symbol, Ty, name};

/// The variable that LLVM gathers all shared LDS into, at address 0 of every kernel.
pub(super) const MODULE_LDS: &str = "llvm.amdgcn.module.lds";

pub(super) fn global_address(b: &mut Builder, op: &Op) -> Option<Reg> {
    let Some(symbol) = b.function().symbol(op.args()[0]) else {
        return b.decline("the operand is not a global");
    };
    let Some(global) = symbol.global_in(b.module()) else {
        return b.decline("the module has no such global");
    };
    let ty = b.ty(op.def(0));
    let offset = symbol.offset;
    let is_for_loader = symbol.has_flag("amdgpu-abs32-lo");
    let symbol = symbol.with_offset(0);
    let base = match (ty.space(), ty.bits()) {
        (_, 32) if is_for_loader => absolute_address(b, ty, &symbol),
        (LOCAL | REGION, _) => shared_address(b, ty, &symbol, global),
        // Mesa and PAL patch absolute addresses into the code. Elsewhere it is position-independent.
        (_, 32 | 64) if b.subtarget().supports("mesa") || b.subtarget().supports("pal") => {
            absolute_address(b, ty, &symbol)
        }
        (_, 32 | 64) => relative_address(b, ty, &symbol, global),
        _ => return b.decline("a global cannot lie in this address space"),
    };
    if offset == 0 {
        return Some(base);
    }
    let step = b.constant(ty.as_scalar(), offset);
    Some(b.binary(PtrAdd, base, step))
}

fn shared_address(b: &mut Builder, ty: Ty, symbol: &Symbol, global: &Global) -> Reg {
    if global.ty.contains("amdgcn.named.barrier") {
        b.refuse("the kernel's descriptor must count its named barriers, and machine IR has no field for that");
    }
    if let Some(address) = global.absolute_address {
        return b.constant(ty, address as i64);
    }
    if !abi(b).owns_lds() && symbol.plain_name() != MODULE_LDS {
        // Only a kernel can place it, so this code must be dead. llc traps here too.
        b.emit(&Op::new(Trap, &[], &[]));
        return b.undefined(ty);
    }
    let is_external = global.linkage == "external" && ty.space() == LOCAL;
    if is_external && !b.subtarget().supports("hsa") && !b.subtarget().supports("pal") {
        return absolute_address(b, ty, symbol);
    }
    if is_external && global.size == 0 {
        return dynamic_lds(b, ty, global);
    }
    let address = b.remembered("address", symbol.name, |b| allocate(b, ty.space(), global));
    b.constant(ty, address as i64)
}

/// The bytes of LDS or GDS that are handed out so far.
fn used_bytes(b: &Builder, key: &str) -> u64 {
    abi(b).number(key).unwrap_or(0).min(1 << 32)
}

fn dynamic_alignment(b: &Builder) -> u64 {
    abi(b).number("dynLDSAlign").unwrap_or(1).clamp(1, 1 << 16)
}

fn set_number(b: &mut Builder, key: &str, value: u64) {
    b.edit_header(|function| function.set_target_info(&[key], Info::Int(value as i64)));
}

/// Dynamic LDS starts where the static part ends, so that end is kept aligned for it.
fn dynamic_lds(b: &mut Builder, ty: Ty, global: &Global) -> Reg {
    let align = dynamic_alignment(b).max(global.align);
    let size = used_bytes(b, "ldsSize").next_multiple_of(align);
    set_number(b, "dynLDSAlign", align);
    set_number(b, "ldsSize", size);
    let no_args: &[Reg] = &[];
    let [end] = b.intrinsic(name!("llvm.amdgcn.groupstaticsize"), [Ty::S32], no_args);
    b.cast(end, ty)
}

/// Places `global` after all that is placed, and returns its address.
fn allocate(b: &mut Builder, space: u32, global: &Global) -> u64 {
    let key = if space == LOCAL { "ldsSize" } else { "gdsSize" };
    let end_align = if space == LOCAL {
        dynamic_alignment(b)
    } else {
        1
    };
    let start = used_bytes(b, key).next_multiple_of(global.align.max(1));
    let end = start + global.size.min(1 << 32);
    set_number(b, key, end.next_multiple_of(end_align));
    start
}

fn relocation(b: &mut Builder, symbol: &Symbol, kind: &str) -> Operand {
    let flagged = symbol.with_flags(&format!("amdgpu-{kind}"));
    b.edit_header(|function| function.add_symbol(flagged))
}

/// An instruction of the scalar unit that has one result and no effects.
fn scalar_instruction(b: &mut Builder, opcode: &str, ty: Ty, args: &[Operand]) -> Reg {
    let class = if ty.bits() == 64 {
        "sreg_64"
    } else {
        "sreg_32"
    };
    b.pure(opcode, ty, class, args)
}

fn has_64_bit_literals(b: &Builder) -> bool {
    b.subtarget().supports("gfx1250_insts")
}

fn absolute_address(b: &mut Builder, ty: Ty, symbol: &Symbol) -> Reg {
    if ty.bits() == 32 {
        let low = relocation(b, symbol, "abs32-lo");
        return scalar_instruction(b, "S_MOV_B32", ty, &[low]);
    }
    if has_64_bit_literals(b) {
        let whole = relocation(b, symbol, "abs64");
        return scalar_instruction(b, "S_MOV_B64", ty, &[whole]);
    }
    let halves = ["abs32-lo", "abs32-hi"].map(|kind| {
        let half = relocation(b, symbol, kind);
        scalar_instruction(b, "S_MOV_B32", Ty::S32, &[half])
    });
    b.join(ty, &halves)
}

/// A global of this code object lies at a fixed distance from the code. For any other, its entry in the table does.
fn relative_address(b: &mut Builder, ty: Ty, symbol: &Symbol, global: &Global) -> Reg {
    let full = if ty.bits() == 64 {
        ty
    } else {
        CONSTANT_POINTER
    };
    let address = if global.is_dso_local {
        add_to_counter(b, full, symbol, "rel")
    } else {
        let entry = add_to_counter(b, CONSTANT_POINTER, symbol, "gotprel");
        let mem = MemData::constant(Base::Got, full, 8, CONSTANT_POINTER.space());
        b.load(Load, full, entry, mem)
    };
    b.cast(address, ty)
}

/// The program counter plus a distance that the linker fills in.
fn add_to_counter(b: &mut Builder, ty: Ty, symbol: &Symbol, kind: &str) -> Reg {
    if has_64_bit_literals(b) {
        let distance = relocation(b, symbol, &format!("{kind}64"));
        return scalar_instruction(b, "SI_PC_ADD_REL_OFFSET64", ty, &[distance]);
    }
    let low = relocation(b, symbol, &format!("{kind}32-lo"));
    let high = relocation(b, symbol, &format!("{kind}32-hi"));
    let carry = Operand::Physical(name!("scc"), Marks::IMPLICIT_DEF);
    scalar_instruction(b, "SI_PC_ADD_REL_OFFSET", ty, &[low, high, carry])
}
