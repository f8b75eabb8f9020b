//! Addresses. Every address space but GDS is a window of the flat one.

use hashbrown::HashMap;

use super::inputs::{argument, implicit_arguments};
use super::{abi, has, registers};
use crate::mir::Opcode::*;
use crate::mir::{Base, Global, MemFlags, Name, Operand, Predicate, Symbol, SymbolKind, Ty};
use crate::semantics::{Step, Value};
use crate::targets::amdgpu::abi::{CONSTANT_32_BIT, FLAT, LOCAL, PRIVATE, Provided, REGION};
use crate::targets::amdgpu::globals::MODULE_LDS;

const FLAT_POINTER: Ty = Ty::pointer(FLAT, 64);

/// The upper word of the flat addresses that reach a space. No other address that is tried has it.
fn aperture<'g>(step: &Step<'g>, space: u32) -> Value<'g> {
    let high = match space {
        LOCAL => 0x0100_0000,
        _ if has(step, "globally_addressable_scratch") => 0x0400_0000,
        _ => 0x0200_0000,
    };
    step.constant(Ty::S32, high)
}

/// The first flat address of a space.
fn base<'g>(step: &Step<'g>, space: u32) -> Value<'g> {
    step.concat(Ty::S64, &[step.constant(Ty::S32, 0), aperture(step, space)])
}

pub(super) fn flat<'g>(step: &Step<'g>, pointer: Value<'g>) -> Value<'g> {
    let high = match pointer.ty().space() {
        // On gfx1250 each lane's stack has flat addresses of its own.
        PRIVATE if has(step, "globally_addressable_scratch") => {
            let lane = step.with(Shl, super::integer::lane(step), 20);
            step.op(Add, &[aperture(step, PRIVATE), lane])
        }
        space @ (LOCAL | PRIVATE) => aperture(step, space),
        CONSTANT_32_BIT => {
            let high = abi(step).number("highBitsOf32BitAddress").unwrap_or(0);
            step.constant(Ty::S32, high)
        }
        _ if pointer.ty().bits() == 64 => return pointer.cast(FLAT_POINTER),
        _ => return pointer,
    };
    step.concat(FLAT_POINTER, &[pointer, high])
}

pub(super) fn define(step: &Step, name: &str) -> bool {
    let ty = step.result_ty(0);
    let result = match name {
        "G_ADDRSPACE_CAST" | "addrspacecast.nonnull" => {
            let cast_lane = |lane| cast(step, step.arg(0).lane(lane), ty.lane());
            Some(step.join_each(ty.lanes(), cast_lane).cast(ty))
        }
        "is.shared" => Some(is_in(step, step.arg(0), LOCAL)),
        "is.private" => Some(is_in(step, step.arg(0), PRIVATE)),
        "COPY" | "S_MOV_B32" | "S_MOV_B64" => match step.operands() {
            &[Operand::Physical(register, _)] => base_register(step, register.as_str()),
            _ => symbol_address(step),
        },
        // For a symbol of the offset table, the load that follows is then the address itself.
        "G_GLOBAL_VALUE" | "SI_PC_ADD_REL_OFFSET" | "SI_PC_ADD_REL_OFFSET64" => {
            symbol_address(step)
        }
        "groupstaticsize" => Some(end_of_static_lds(step)),
        "G_LOAD" => runtime_load(step),
        _ if name.starts_with("cooperative.atomic.load") => Some(step.load(step.arg(0), ty)),
        _ if name.starts_with("cooperative.atomic.store") => {
            step.store(step.arg(0), step.arg(1));
            return true;
        }
        _ => None,
    };
    step.give(result)
}

fn base_register<'g>(step: &Step<'g>, register: &str) -> Option<Value<'g>> {
    match register {
        "src_shared_base" => Some(base(step, LOCAL)),
        "src_private_base" | "src_flat_scratch_base" | "src_flat_scratch_base_lo" => {
            Some(base(step, PRIVATE))
        }
        "src_flat_scratch_base_hi" => Some(aperture(step, PRIVATE)),
        _ => None,
    }
}

fn is_in<'g>(step: &Step<'g>, pointer: Value<'g>, space: u32) -> Value<'g> {
    if apertures_are_unknown(step) {
        return step.undefined(Ty::S1);
    }
    let spans_lanes = space == PRIVATE && has(step, "globally_addressable_scratch");
    let at = if spans_lanes { 58 } else { 32 };
    let tops = [pointer, base(step, space)].map(|address| address.slice(at, Ty::scalar(64 - at)));
    step.apply(Predicate::Eq, Ty::S1, &tops)
}

fn cast<'g>(step: &Step<'g>, pointer: Value<'g>, to: Ty) -> Value<'g> {
    let or_null = |cast: Value<'g>, old_null: u64, new_null: u64| {
        if step.opcode() != AddrspaceCast {
            return cast;
        }
        let is_null = step.test(Predicate::Eq, pointer, old_null);
        step.constant_if(is_null, new_null, cast.cast(to))
    };
    let from = pointer.ty();
    match (from.space(), to.space(), from.bits(), to.bits()) {
        (FLAT, LOCAL | PRIVATE, ..) => or_null(pointer.slice(0, to), 0, u64::MAX),
        (LOCAL | PRIVATE, FLAT, ..) if apertures_are_unknown(step) => step.undefined(to),
        (LOCAL | PRIVATE, FLAT, ..) => or_null(flat(step, pointer), u64::MAX, 0),
        (_, _, 64, 64) | (CONSTANT_32_BIT, _, _, 64) => flat(step, pointer),
        (_, CONSTANT_32_BIT, 64, _) => pointer.slice(0, to),
        _ => step.undefined(to),
    }
}

/// Before GFX9, a function may have declared that it needs none of the inputs that lead to them.
fn apertures_are_unknown(step: &Step) -> bool {
    let abi = abi(step);
    if has(step, "gfx9") {
        false
    } else if abi.has_them_in_arguments() {
        let arguments = abi.implicit_arguments(step.subtarget());
        arguments.is_none_or(|(key, _)| abi.argument(key).is_none())
    } else {
        abi.argument("queuePtr").is_none()
    }
}

/// The value of a load from the offset table, or of one that a legalizer added to fetch what the runtime provides.
fn runtime_load<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let ty = step.result_ty(0);
    let mem = step.mem()?;
    if mem.base == Base::Got {
        return Some(step.arg(0));
    }
    let is_from_ir = matches!(
        mem.base,
        Base::Value(_) | Base::Stack(..) | Base::FixedStack(_)
    );
    if !mem.flags.contains(MemFlags::INVARIANT)
        || mem.space != 4
        || is_from_ir
        || apertures_are_unknown(step)
    {
        return None;
    }
    let is_at = |base: Value<'g>, offset: u64| {
        step.arg(0)
            .is_same(step.with(Add, base.cast(Ty::S64), offset))
    };
    let is_in_arguments =
        |what: Provided| is_at(implicit_arguments(step), what.offset_in_arguments());
    if ty.bits() == 64 && is_in_arguments(Provided::QueuePointer) {
        return Some(step.input("the queue", ty));
    }
    let queue = argument(step, "queuePtr", Ty::S64);
    let is_read = |&space: &u32| {
        is_in_arguments(Provided::Aperture(space)) || is_at(queue, Provided::offset_in_queue(space))
    };
    let space = [LOCAL, PRIVATE].into_iter().find(is_read)?;
    (ty == Ty::S32).then(|| aperture(step, space))
}

/// The address of the first operand, if that is a global; or the half of it that its flags name.
fn symbol_address<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let symbol = step.function().symbol(*step.operands().first()?)?;
    let ty = step.result_ty(0);
    if matches!(ty.space(), LOCAL | REGION) {
        return Some(shared_address(step, &symbol, ty));
    }
    let address = step.symbol_address(step.symbol(0), FLAT_POINTER);
    if symbol.has_flag("amdgpu-abs32-hi") {
        return Some(address.slice(32, Ty::S32));
    }
    Some(address)
}

fn shared_address<'g>(step: &Step<'g>, symbol: &Symbol, ty: Ty) -> Value<'g> {
    let unplaced = symbol
        .global_in(step.module())
        .filter(|it| it.absolute_address.is_none());
    let Some(global) = unplaced.filter(|_| symbol.flags.is_none()) else {
        return step.symbol_address(step.symbol(0), ty);
    };
    if !abi(step).owns_lds() && symbol.plain_name() != MODULE_LDS {
        registers::trap(step);
        return step.undefined(ty);
    }
    if is_placed_by_loader(step, global) {
        return step.symbol_address(step.symbol(0), ty);
    }
    let start = if is_dynamic(global) {
        end_of_static_lds(step)
    } else {
        step.constant(Ty::S32, static_address(step, symbol))
    };
    step.with(Add, start, symbol.offset as u64)
}

/// Only the end of the compile settles it, so it is unknown here, as a linker's symbol is.
fn end_of_static_lds<'g>(step: &Step<'g>) -> Value<'g> {
    let end = Symbol::new(SymbolKind::Label, "the end of static LDS".into());
    step.symbol_address(Some(end), Ty::S32)
}

fn is_external_lds(global: &Global) -> bool {
    global.linkage == "external" && global.space == LOCAL
}

fn is_placed_by_loader(step: &Step, global: &Global) -> bool {
    is_external_lds(global) && !has(step, "hsa") && !has(step, "pal")
}

fn is_dynamic(global: &Global) -> bool {
    is_external_lds(global) && global.size == 0
}

/// The addresses of the variables that are still to be placed: in the order of their first use, and in its reverse.
struct Layouts([HashMap<Name, u64>; 2]);

/// A legalizer may choose either order.
fn static_address(step: &Step, wanted: &Symbol) -> u64 {
    let layouts = step.remembered(|| {
        let function = step.function();
        let uses = function
            .insts()
            .filter(|&it| function.opcode(it) == GlobalValue);
        let symbol = |inst| function.symbol(*function.args(inst).first()?);
        let symbols: Vec<Symbol> = uses.filter_map(symbol).collect();
        Layouts([
            lay_out(step, symbols.iter()),
            lay_out(step, symbols.iter().rev()),
        ])
    });
    let layout = &layouts.0[step.choose(2) as usize];
    layout.get(&wanted.name).copied().unwrap_or(0)
}

fn lay_out<'s>(step: &Step, symbols: impl Iterator<Item = &'s Symbol>) -> HashMap<Name, u64> {
    let mut local_end = abi(step).number("ldsSize").unwrap_or(0);
    let mut region_end = abi(step).number("gdsSize").unwrap_or(0);
    let mut addresses = HashMap::new();
    for symbol in symbols {
        let Some(global) = symbol.global_in(step.module()) else {
            continue;
        };
        let is_elsewhere = global.absolute_address.is_some()
            || is_placed_by_loader(step, global)
            || is_dynamic(global);
        let end = match global.space {
            _ if is_elsewhere || addresses.contains_key(&symbol.name) => continue,
            LOCAL => &mut local_end,
            REGION => &mut region_end,
            _ => continue,
        };
        let address = (*end).min(1 << 32).next_multiple_of(global.align.max(1));
        addresses.insert(symbol.name, address);
        *end = address + global.size.min(1 << 32);
    }
    addresses
}
