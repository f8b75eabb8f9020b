//! The addresses of globals, and casts between address spaces.

use super::abi::{CONSTANT_32_BIT, FLAT, LOCAL, PRIVATE, Provided, REGION, symbol_of};
use super::inputs::{self, CONSTANT_POINTER, abi};
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Global, Marks, MemData, MemFlags, Operand, Predicate, Reg, Ty};

pub(super) fn global_address(b: &mut Builder, op: &Op) {
    let Operand::Text(text) = op.args()[0] else {
        return b.refuse("the operand is not a global");
    };
    let operand = b.function().text(text).to_owned();
    let ty = b.ty(op.def(0));
    if operand.starts_with("target-flags") {
        return b.keep(op);
    }
    let (symbol, name, offset) = symbol_of(&operand);
    let Some(global) = b.module().global(name) else {
        return b.refuse("the module has no such global");
    };
    let base = match (ty.space(), ty.bits()) {
        (LOCAL | REGION, _) => shared_address(b, ty, symbol, global),
        (_, 32 | 64) => relocated_address(b, ty, symbol, global),
        _ => return b.refuse("a global cannot lie in this address space"),
    };
    let step = b.constant(ty.as_scalar(), offset);
    let address = if offset == 0 {
        base
    } else {
        b.binary(PtrAdd, base, step)
    };
    b.finish(op, address);
}

fn flagged(b: &mut Builder, flag: &str, symbol: &str) -> Operand {
    b.text_operand(&format!("target-flags(amdgpu-{flag}) {symbol}"))
}

fn shared_address(b: &mut Builder, ty: Ty, symbol: &str, global: &Global) -> Reg {
    if let Some(address) = global.absolute_address {
        return b.constant(ty, address as i64);
    }
    if !abi(b).owns_lds() && symbol != "@llvm.amdgcn.module.lds" {
        // Only a kernel can place it, so this code must be dead. llc traps here too.
        b.emit(&Op::new(Trap, &[], &[]));
        return b.undefined(ty);
    }
    let is_external = global.linkage == "external" && ty.space() == LOCAL;
    if is_external && !b.subtarget().has("hsa") && !b.subtarget().has("pal") {
        let address = b.reg(ty);
        let operand = flagged(b, "abs32-lo", symbol);
        b.keep(&Op::new(GlobalValue, &[address], &[operand]));
        return address;
    }
    let set = |b: &mut Builder, key: &str, value: u64| {
        b.edit_header(|it| it.set_header_value(&["machineFunctionInfo", key], &value.to_string()))
    };
    if is_external && global.size == 0 {
        // Dynamic LDS starts where the static part ends.
        let align = abi(b)
            .number("dynLDSAlign")
            .unwrap_or(1)
            .clamp(1, 1 << 16)
            .max(global.align);
        let size = abi(b).number("ldsSize").unwrap_or(0).min(1 << 32);
        set(b, "dynLDSAlign", align);
        set(b, "ldsSize", size.next_multiple_of(align));
        let [end] = b.intrinsic(
            "llvm.amdgcn.groupstaticsize",
            Flags::NONE,
            [Ty::S32],
            &[] as &[Reg],
        );
        return b.cast(end, ty);
    }
    let address = b.remembered(symbol, |b| {
        let key = if ty.space() == LOCAL {
            "ldsSize"
        } else {
            "gdsSize"
        };
        let start = abi(b)
            .number(key)
            .unwrap_or(0)
            .min(1 << 32)
            .next_multiple_of(global.align.max(1));
        let tail_align = abi(b)
            .number("dynLDSAlign")
            .filter(|_| ty.space() == LOCAL)
            .unwrap_or(1)
            .clamp(1, 1 << 16);
        set(
            b,
            key,
            (start + global.size.min(1 << 32)).next_multiple_of(tail_align),
        );
        start
    });
    b.constant(ty, address as i64)
}

/// Mesa and PAL patch absolute addresses into the code. Elsewhere it is position-independent.
fn relocated_address(b: &mut Builder, ty: Ty, symbol: &str, global: &Global) -> Reg {
    let emit = |b: &mut Builder, name: &str, ty: Ty, class: &str, args: &[Operand]| {
        let result = b.reg_in_class(ty, class);
        let inst = b.instruction(name, Flags::NONE, &[result.into()], args, None);
        b.mark_pure(inst);
        result
    };
    if b.subtarget().has("mesa") || b.subtarget().has("pal") {
        let half = |flag: &&str| {
            let operand = flagged(b, flag, symbol);
            emit(b, "S_MOV_B32", Ty::S32, "sreg_32", &[operand])
        };
        let halves: Vec<Reg> = ["abs32-lo", "abs32-hi"][..ty.bits() as usize / 32]
            .iter()
            .map(half)
            .collect();
        return b.join(ty, &halves);
    }
    let flags = if global.is_dso_local {
        ["rel32-lo", "rel32-hi"]
    } else {
        ["gotprel32-lo", "gotprel32-hi"]
    };
    let [low, high] = flags.map(|flag| flagged(b, flag, symbol));
    let scc = Operand::Physical(b.name("scc"), Marks::IMPLICIT_DEF);
    let full = if ty.bits() == 64 {
        ty
    } else {
        CONSTANT_POINTER
    };
    let mut address = emit(
        b,
        "SI_PC_ADD_REL_OFFSET",
        if global.is_dso_local {
            full
        } else {
            CONSTANT_POINTER
        },
        "sreg_64",
        &[low, high, scc],
    );
    if !global.is_dso_local {
        let mut mem = MemData::new(
            MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT | MemFlags::LOAD,
            full,
            8,
            4,
        );
        mem.base = b.name("got");
        address = b.load(Load, full, address, mem);
    }
    b.cast(address, ty)
}

/// Null is 0 for a flat pointer, but -1 in LDS and on the stack. A cast that means nothing gives an undefined pointer.
pub(super) fn cast_address(b: &mut Builder, op: &Op) {
    let (&[def], Some(pointer)) = (op.defs(), op.arg_regs().next()) else {
        return b.refuse("a cast has one operand and one result");
    };
    let from = b.ty(pointer);
    let to = b.ty(def);
    if from.is_vector() || to.is_vector() {
        return b.refuse("this action is for single pointers");
    }
    let is_object = b
        .definition(pointer)
        .is_some_and(|def| matches!(b.function().inst(def).opcode, FrameIndex | GlobalValue));
    let or_null = |b: &mut Builder, cast: Reg, old_null: i64, new_null: i64| {
        if is_object || op.opcode != AddrspaceCast {
            return cast;
        }
        let is_null = b.compare_imm(Predicate::Eq, pointer, old_null);
        let null = b.constant(to, new_null);
        b.select(is_null, null, cast)
    };
    let result = match (from.space(), to.space()) {
        _ if from.bits() == 64 && to.bits() == 64 => {
            return b.keep(&Op::new(Bitcast, &[def], &[pointer.into()]));
        }
        (FLAT, LOCAL | PRIVATE) => {
            let low = b.cast(pointer, to);
            or_null(b, low, 0, -1)
        }
        (LOCAL | PRIVATE, FLAT) => {
            let aperture = inputs::provided(b, Provided::Aperture(from.space()));
            let flat = b.join(to, &[pointer, aperture]);
            or_null(b, flat, -1, 0)
        }
        (_, CONSTANT_32_BIT) if from.bits() == 64 => b.cast(pointer, to),
        (CONSTANT_32_BIT, _) if to.bits() == 64 => {
            let high = b.remembered("high bits", |b| {
                abi(b).number("highBitsOf32BitAddress").unwrap_or(0)
            });
            let high = b.constant(Ty::S32, high as i64);
            b.join(to, &[pointer, high])
        }
        _ => b.undefined(to),
    };
    b.finish(op, result);
}

/// Memory is reached only through full pointers.
pub(super) fn through_64_bit_pointer(b: &mut Builder, op: &Op) {
    let mut access = op.clone();
    let index = op.args().len() - 1;
    access.args_mut()[index] = b
        .op(AddrspaceCast, CONSTANT_POINTER, &[op.arg(index)])
        .into();
    b.emit(&access);
}
