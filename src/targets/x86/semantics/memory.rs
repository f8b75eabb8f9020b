//! Addresses, thread-local variables, locked instructions and indirect jumps.

use super::calls::KEPT;
use crate::mir::{MemFlags, Opcode, Operand, Ordering, Predicate, SymbolKind, Ty};
use crate::semantics::{Step, Value};
use crate::targets::x86::general::POINTER;

const PAIR: Ty = Ty::scalar(128);
/// An address takes this many operands: base, scale, index, displacement and segment.
pub(super) const ADDRESS_OPERANDS: usize = 5;

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let name = step.name();
    let thread_offset = || step.thread_offset(step.symbol(3), Ty::S64);
    let result = match name {
        "llvm.threadlocal.address" => step.arg(0),
        "llvm.thread.pointer" => step.thread_pointer(POINTER),
        "MOV64rm" if step.has_target_flag(3, "x86-gotpcrel") => {
            step.symbol_address(step.symbol(3), POINTER)
        }
        "MOV64rm" if step.has_target_flag(3, "x86-gottpoff") => thread_offset(),
        "MOV64rm" if reads_thread_pointer(step) => step.thread_pointer(POINTER),
        "LEA64r" if step.has_target_flag(3, "x86-tpoff") => sum(step, step.arg(0), thread_offset()),
        "LEA64r" => address(step, 0),
        "LEA64_32r" => sum_of_terms(step, 0, Ty::S32),
        "MOV32ri64" | "MOV64ri" if step.symbol(0).is_some() => {
            step.symbol_address(step.symbol(0), POINTER)
        }
        "VMOVDQArm" => step.load(address(step, 0), PAIR),
        "MOVAPSrm" | "MOVUPSrm" | "VMOVUPSrm" | "VMOVUPSYrm" | "VMOVUPSZrm" => {
            step.load(address(step, 0), step.result_ty(0))
        }
        "PINSRBrmi" | "VPINSRBrmi" => load_lane(step, Ty::S8),
        "PINSRWrmi" | "VPINSRWrmi" => load_lane(step, Ty::S16),
        "FsFLD0SS" | "FsFLD0SD" => step.constant(Ty::S64, 0),
        "MOVZX32rm8" | "MOVZX32rm16" => load_extended(step, Opcode::Zext),
        "MOVSX32rm8" | "MOVSX32rm16" | "MOVSX64rm8" | "MOVSX64rm16" | "MOVSX64rm32" => {
            load_extended(step, Opcode::Sext)
        }
        "llvm.masked.load" => load_masked(step, step.arg(0), step.arg(1), step.arg(2)),
        "VMASKMOVPSrm" | "VMASKMOVPDrm" | "VMASKMOVPSYrm" | "VMASKMOVPDYrm" => {
            let ty = masked_type(name);
            let truths = step.test(Predicate::Slt, step.arg(0).cast(ty), 0);
            load_masked(step, address(step, 1), truths, step.constant(ty, 0))
        }
        "MOVSSrm_alt" | "VMOVSSrm_alt" => step.load(address(step, 0), Ty::S32),
        "MOVSDrm_alt" | "VMOVSDrm_alt" => step.load(address(step, 0), Ty::S64),
        "MOV8rm" | "MOV16rm" | "MOV32rm" | "MOV64rm" => step.load(address(step, 0), size_in(name)),
        "XCHG8rm" | "XCHG16rm" | "XCHG32rm" | "XCHG64rm" => exchange(step),
        "LXADD8" | "LXADD16" | "LXADD32" | "LXADD64" => fetch_and_add(step),
        _ => return without_result(step),
    };
    step.set_result(0, result);
    true
}

/// LLVM's selector takes these generic forms without complaint, and writes wrong code for them.
pub(super) fn reject_what_selects_wrongly(step: &Step) {
    let is_thread_local = || {
        let symbol = step.symbol(0);
        let global = symbol.and_then(|symbol| symbol.global_in(step.module()));
        global.is_some_and(|global| global.thread_local.is_some())
    };
    match step.opcode() {
        Opcode::Store if is_ordered(step) => {
            step.reject("is a plain move, which a later load may pass")
        }
        Opcode::GlobalValue if is_thread_local() => {
            step.reject("gives the plain symbol of a thread-local variable");
        }
        _ => {}
    }
}

fn is_ordered(step: &Step) -> bool {
    step.mem()
        .is_some_and(|mem| mem.ordering == Ordering::SeqCst)
}

fn without_result(step: &Step) -> bool {
    match step.name() {
        "TLS_addr64" if step.has_target_flag(3, "x86-tlsgd") => {
            let offset = step.call_for_thread_offset(step.symbol(3), Ty::S64);
            step.clobber_registers_except(&KEPT);
            step.write_register("rax", sum(step, step.thread_pointer(POINTER), offset));
        }
        "VMOVDQAmr" if is_ordered(step) => {
            step.refuse("a store that a later fence orders is not modelled");
        }
        "MOV8mr" | "MOV16mr" | "MOV32mr" | "MOV64mr" | "VMOVDQAmr" | "MOVUPSmr" | "VMOVUPSmr"
        | "VMOVUPSYmr" | "VMOVUPSZmr" | "MOVAPSmr" | "MOVSSmr" | "VMOVSSmr" | "MOVSDmr"
        | "VMOVSDmr" => {
            step.store(address(step, 0), step.arg(ADDRESS_OPERANDS));
        }
        "MOV8mi" | "MOV16mi" | "MOV32mi" | "MOV64mi32" => {
            let ty = size_in(step.name().trim_end_matches("i32"));
            let value = match step.symbol(ADDRESS_OPERANDS) {
                None => step.arg(ADDRESS_OPERANDS).slice(0, ty),
                global => step.symbol_address(global, POINTER),
            };
            step.store(address(step, 0), value);
        }
        "llvm.masked.store" => store_masked(step, step.arg(1), step.arg(2), step.arg(0)),
        name @ ("VMASKMOVPSmr" | "VMASKMOVPDmr" | "VMASKMOVPSYmr" | "VMASKMOVPDYmr") => {
            let ty = masked_type(name);
            let truths = step.test(Predicate::Slt, step.arg(ADDRESS_OPERANDS).cast(ty), 0);
            store_masked(
                step,
                address(step, 0),
                truths,
                step.arg(ADDRESS_OPERANDS + 1).cast(ty),
            );
        }

        "PREFETCHT0" | "PREFETCHT1" | "PREFETCHT2" | "PREFETCHNTA" => {}
        "LCMPXCHG8" => swap(step, "al", Ty::S8),
        "LCMPXCHG16" => swap(step, "ax", Ty::S16),
        "LCMPXCHG32" => swap(step, "eax", Ty::S32),
        "LCMPXCHG64" => swap(step, "rax", Ty::S64),
        "LCMPXCHG16B_NO_RBX" => swap_pair(step),
        "JMP64r" | "JMP64r_NT" => step.branch_to(step.arg(0)),
        "JMP64m" | "JMP64m_NT" => step.branch_to(jump_destination(step)),
        _ => return false,
    }
    true
}

/// The scalar whose size is the number in an opcode such as `MOV32rm`.
pub(super) fn size_in(name: &str) -> Ty {
    let digits = name.trim_matches(|letter: char| !letter.is_ascii_digit());
    let bits = digits
        .parse()
        .ok()
        .filter(|bits| matches!(bits, 8 | 16 | 32));
    Ty::scalar(bits.unwrap_or(64))
}

/// The name has the size of the register, and then that of the memory.
fn load_extended<'g>(step: &Step<'g>, extension: Opcode) -> Value<'g> {
    let (register, memory) = step.name().split_once("rm").unwrap_or_default();
    step.apply(
        extension,
        size_in(register),
        &[step.load(address(step, 0), size_in(memory))],
    )
}

fn load_lane<'g>(step: &Step<'g>, lane: Ty) -> Value<'g> {
    let place = step.immediate(1 + ADDRESS_OPERANDS) as u32 % (PAIR.bits() / lane.bits());
    let loaded = step.load(address(step, 1), lane);
    step.arg(0)
        .slice(0, PAIR)
        .insert(place * lane.bits(), loaded)
}

fn masked_type(name: &str) -> Ty {
    let lane = if name.contains("PS") {
        Ty::S32
    } else {
        Ty::S64
    };
    let bits = if name.contains('Y') { 256 } else { 128 };
    lane.with_lanes(bits / lane.bits())
}

/// Which bytes it touches depends on the mask, so it is an effect that both functions must have alike.
fn load_masked<'g>(
    step: &Step<'g>,
    from: Value<'g>,
    truths: Value<'g>,
    others: Value<'g>,
) -> Value<'g> {
    let ty = others.ty();
    let loaded = step.observe("a masked load", &[from, truths], &[ty])[0];
    step.apply(Opcode::Select, ty, &[truths, loaded, others])
}

fn store_masked<'g>(step: &Step<'g>, to: Value<'g>, truths: Value<'g>, value: Value<'g>) {
    let stored = step.choose_by(truths, value, step.constant(value.ty(), 0));
    step.observe("a masked store", &[to, truths, stored], &[]);
}

/// Empty unless the operand is a physical register.
fn register_name<'g>(step: &Step<'g>, index: usize) -> &'g str {
    match step.operands().get(index) {
        Some(&Operand::Physical(name, _)) => name.as_str(),
        _ => "",
    }
}

fn reads_thread_pointer(step: &Step) -> bool {
    let registers = [0, 2, 4].map(|index| register_name(step, index));
    registers == ["noreg", "noreg", "fs"] && step.operands()[3].imm() == Some(0)
}

fn sum<'g>(step: &Step<'g>, x: Value<'g>, y: Value<'g>) -> Value<'g> {
    step.apply(Opcode::Add, Ty::S64, &[x.cast(Ty::S64), y.cast(Ty::S64)])
}

/// `base + scale * index + displacement`, from operand `first` on. A segment is an address space of its own.
pub(super) fn address<'g>(step: &Step<'g>, first: usize) -> Value<'g> {
    let space = match register_name(step, first + 4) {
        "gs" => 256,
        "fs" => 257,
        _ => 0,
    };
    sum_of_terms(step, first, Ty::S64).cast(Ty::pointer(space, 64))
}

/// The low bits of that sum.
fn sum_of_terms<'g>(step: &Step<'g>, first: usize, ty: Ty) -> Value<'g> {
    // The assembler counts a symbol from `rip`, so that their sum is its address.
    let is_present = |index| !matches!(register_name(step, index), "noreg" | "rip");
    let term = |index| match step.symbol(index) {
        None => step.arg(index).slice(0, ty),
        symbol => step.symbol_address(symbol, POINTER).slice(0, ty),
    };
    let mut terms = Vec::new();
    if is_present(first) {
        terms.push(term(first));
    }
    if is_present(first + 2) {
        terms.push(step.apply(Opcode::Mul, ty, &[term(first + 1), term(first + 2)]));
    }
    if step.symbol(first + 3).is_some() || step.immediate(first + 3) != 0 {
        terms.push(term(first + 3));
    }
    let total = terms
        .into_iter()
        .reduce(|x, y| step.apply(Opcode::Add, ty, &[x, y]));
    total.unwrap_or_else(|| step.constant(ty, 0))
}

fn jump_destination<'g>(step: &Step<'g>) -> Value<'g> {
    let kind = step.symbol(3).map(|it| it.kind);
    let is_entry = matches!(kind, Some(SymbolKind::JumpTable(_)))
        && register_name(step, 0) == "noreg"
        && step.immediate(1) == 8;
    match is_entry {
        true => step.jump_table_target(step.symbol(3), step.arg(2), Ty::S64),
        false => step.load(address(step, 0), POINTER),
    }
}

/// One whose memory operand says only `store` stands for a store, and its result is never read.
fn exchange<'g>(step: &Step<'g>) -> Value<'g> {
    let value = step.arg(0);
    if step
        .mem()
        .is_some_and(|mem| !mem.flags.contains(MemFlags::LOAD))
    {
        step.store(address(step, 1), value);
        return step.undefined(value.ty());
    }
    step.update_memory(address(step, 1), value, |_, new| new)
}

fn fetch_and_add<'g>(step: &Step<'g>) -> Value<'g> {
    let ty = size_in(step.name());
    step.update_memory(address(step, 1), step.arg(0), |old, added| {
        step.apply(Opcode::Add, ty, &[old, added])
    })
}

/// The accumulator brings the expected value, and takes the one that was found.
fn swap(step: &Step, accumulator: &str, ty: Ty) {
    let expected = step.read_register(accumulator, ty);
    let desired = step.arg(ADDRESS_OPERANDS).cast(ty);
    let (found, _) = step.compare_and_swap(address(step, 0), expected, desired);
    step.write_register(accumulator, found);
}

fn swap_pair(step: &Step) {
    let word = |name| step.read_register(name, Ty::S64);
    let expected = step.concat(PAIR, &[word("rax"), word("rdx")]);
    let desired = step.concat(PAIR, &[step.arg(ADDRESS_OPERANDS), word("rcx")]);
    let (found, _) = step.compare_and_swap(address(step, 0), expected, desired);
    step.write_register("rax", found.slice(0, Ty::S64));
    step.write_register("rdx", found.slice(64, Ty::S64));
}
