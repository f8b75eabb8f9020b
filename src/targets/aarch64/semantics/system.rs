//! Addresses, pairs of words in memory, strict floats, and the system's registers.

use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value, named};

const POINTER: Ty = Ty::pointer(0, 64);
const PAIR: Ty = Ty::scalar(128);

/// The bits of an address that give its place in a page of 4 KiB.
const PAGE_OFFSET: u64 = 0xfff;

/// AAPCS64's `va_list` has three pointers and two offsets.
const ARGUMENT_LIST_BYTES: u64 = 32;
const ARGUMENT_LIST_ALIGN: u64 = 8;

/// The encoding of CNTVCT_EL0.
const VIRTUAL_COUNTER: i64 = 0xdf02;

/// Where FPCR has its two bits for the rounding mode.
const ROUNDING_AT: u32 = 22;
const ROUNDING: Ty = Ty::scalar(2);
/// The bits of FPCR that a reset of the mode leaves as they are.
const RESERVED_CONTROLS: u64 = 0xffff_ffff_f800_40f8;

/// By the name before the format's letter.
const STRICT_ARITHMETIC: [(&str, Opcode); 6] = [
    ("FADD", StrictFadd),
    ("FSUB", StrictFsub),
    ("FMUL", StrictFmul),
    ("FDIV", StrictFdiv),
    ("FSQRT", StrictFsqrt),
    ("FMADD", StrictFma),
];

/// The result of an instruction that has one.
pub(super) fn result<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let has_flag = |index: usize, flag: &str| step.has_target_flag(index, flag);
    let is_thread_local = |index: usize| has_flag(index, "aarch64-tls");
    let address = |index: usize| {
        step.symbol_address(step.symbol(index), POINTER)
            .cast(Ty::S64)
    };
    let thread_offset = |index: usize| step.thread_offset(step.symbol(index), Ty::S64);
    let page = |value| step.with(And, value, !PAGE_OFFSET);
    let in_page = |value| step.with(And, value, PAGE_OFFSET);
    let added = |value| step.apply(Add, Ty::S64, &[step.arg(0).cast(Ty::S64), value]);
    let word = match step.name() {
        "ADRP" if !has_flag(0, "aarch64-got") => page(address(0)),
        "G_ADD_LOW" => added(in_page(address(1))),
        "MOVbaseTLS" => step.thread_pointer(POINTER).cast(Ty::S64),
        "LOADgot" if is_thread_local(0) => thread_offset(0),
        "ADDXri" if has_flag(1, "aarch64-hi12") && is_thread_local(1) => {
            added(page(thread_offset(1)))
        }
        "ADDXri" if has_flag(1, "aarch64-nc") && is_thread_local(1) => {
            added(in_page(thread_offset(1)))
        }
        "llvm.threadlocal.address" => return Some(step.arg(0)),
        "llvm.get.dynamic.area.offset" => step.constant(Ty::S64, 0),
        "G_READCYCLECOUNTER" | "G_READSTEADYCOUNTER" => counter(step),
        "MRS" if step.immediate(0) == VIRTUAL_COUNTER => counter(step),
        "MRS_FPCR" | "G_GET_FPMODE" => controls(step),
        "G_GET_ROUNDING" => {
            let in_c = step.with(Add, controls(step).slice(ROUNDING_AT, ROUNDING), 1);
            step.apply(Zext, Ty::S64, &[in_c])
        }
        name => return strict_arithmetic(step, name),
    };
    Some(match step.result_ty(0) {
        ty if ty.is_pointer() => word.cast(ty),
        _ => word,
    })
}

/// For an instruction that has no result, or several. False for one that is not known.
pub(super) fn define_effects<'g>(step: &Step<'g>) -> bool {
    let pair = |low: usize| step.concat(PAIR, &[step.arg(low), step.arg(low + 1)]);
    let give_pair = |value: Value<'g>| {
        step.set_result(0, value.slice(0, Ty::S64));
        step.set_result(1, value.slice(64, Ty::S64));
    };
    match step.name() {
        "G_AARCH64_PREFETCH" | "llvm.aarch64.prefetch" => {}
        "G_VAARG" => {
            step.refuse("AAPCS64's list of arguments is not modelled");
            step.observe_operands();
        }
        "llvm.va_copy" => copy_argument_list(step),
        "TLSDESC_CALLSEQ" => {
            step.write_register("x0", step.call_for_thread_offset(step.symbol(0), Ty::S64))
        }
        "PROBED_STACKALLOC_DYN" => step.write_register("sp", step.arg(0)),
        "LDPXi" if step.immediate(1) == 0 => give_pair(step.load(step.arg(0), PAIR)),
        "LDIAPPX" => give_pair(step.load(step.arg(0), PAIR)),
        "STPXi" if step.immediate(3) == 0 => step.store(step.arg(2), pair(0)),
        "STLRB" => step.store(step.arg(1), step.arg(0).slice(0, Ty::S8)),
        "STLRH" => step.store(step.arg(1), step.arg(0).slice(0, Ty::S16)),
        "STLRW" => step.store(step.arg(1), step.arg(0)),
        "STILPX" => step.store(step.arg(2), pair(0)),
        name if name.starts_with("CMP_SWAP_128") => {
            let (old, _) = step.compare_and_swap(step.arg(0), pair(1), pair(3));
            give_pair(old);
            step.set_result(2, step.undefined(Ty::S32));
        }
        name => return set_controls(step, name),
    }
    true
}

fn copy_argument_list(step: &Step) {
    for list in [step.arg(0), step.arg(1)] {
        let low_bits = list.slice(0, Ty::scalar(ARGUMENT_LIST_ALIGN.ilog2()));
        let is_aligned = step.test(Predicate::Eq, low_bits, 0);
        step.require(is_aligned, "copies a `va_list` that is not aligned");
    }
    let length = step.constant(Ty::S64, ARGUMENT_LIST_BYTES);
    step.copy_memory(step.arg(0), step.arg(1), length);
}

/// Reading the counter is an effect, whose result is arbitrary.
fn counter<'g>(step: &Step<'g>) -> Value<'g> {
    step.observe("a read of the counter", &[], &[Ty::S64])[0]
}

/// The value of FPCR.
fn controls<'g>(step: &Step<'g>) -> Value<'g> {
    step.given_state("fpcr", Ty::S64)
}

/// False for an instruction that does not write FPCR.
fn set_controls(step: &Step, name: &str) -> bool {
    let old = || controls(step);
    let new = match name {
        "MSR_FPCR" => step.arg(0),
        "G_SET_FPMODE" => step.apply(Zext, Ty::S64, &[step.arg(0)]),
        "G_RESET_FPMODE" => step.with(And, old(), RESERVED_CONTROLS),
        "G_SET_ROUNDING" => old().insert(
            ROUNDING_AT,
            step.with(Sub, step.arg(0).slice(0, ROUNDING), 1),
        ),
        _ => return false,
    };
    // The state must have its first value before it gets another.
    old();
    step.set_state("fpcr", new);
    true
}

/// `FADDSrr`, `FADDv4f32` and their kin.
fn strict_arithmetic<'g>(step: &Step<'g>, name: &str) -> Option<Value<'g>> {
    let stem = match name.split_once('v') {
        Some((stem, _)) => stem,
        None => name.trim_end_matches('r').strip_suffix(['H', 'S', 'D'])?,
    };
    if stem == "FMLA" {
        let args = [1, 2, 0].map(|at| step.arg(at));
        return Some(step.apply(StrictFma, args[0].ty(), &args));
    }
    let opcode = named(&STRICT_ARITHMETIC, stem)?;
    let args: Vec<Value> = (0..opcode.min_operands().1)
        .map(|at| step.arg(at))
        .collect();
    Some(step.apply(opcode, args[0].ty(), &args))
}
