//! What the x86 instructions that gmir emits mean, and how registers overlap.

mod calls;
mod flags;
mod floats;
mod integers;
mod memory;
mod rounding;
mod shuffles;
mod vectors;

use crate::mir::Ty;
use crate::semantics::{Semantics, Step};

pub(super) struct X86;

/// LLVM's number for `seq_cst`.
const SEQUENTIALLY_CONSISTENT: i64 = 7;
/// LLVM's number for the scope of all threads.
const SYSTEM_SCOPE: i64 = 1;

/// The starts of the names of operations that only the tests on the processor check.
const UNMODELLED: [&str; 11] = [
    "FNCLEX",
    "G_VAARG",
    "G_GET_FP",
    "G_SET_FP",
    "G_RESET_FP",
    "llvm.va_copy",
    "llvm.frameaddress",
    "llvm.returnaddress",
    "llvm.addressofreturnaddress",
    "llvm.x86.atomic.",
    "LOCK_",
];

impl Semantics for X86 {
    fn define(&self, step: &Step<'_>) -> bool {
        if step.function().header().legalized {
            memory::reject_what_selects_wrongly(step);
        }
        step.give(vectors::result(step))
            || control(step)
            || calls::define(step)
            || memory::define(step)
            || floats::define(step)
            || flags::define(step)
            || integers::define(step)
    }

    fn register_units(&self, name: &str) -> Option<Vec<(String, u32)>> {
        vector_units(name).or_else(|| general_units(name))
    }

    fn input_register(&self, words: u32, ty: Ty, _: bool) -> String {
        let prefix = if ty.bits() > 128 { "ymm" } else { "xmm" };
        format!("{prefix}{}", words / 2 % 16)
    }

    fn stack_pointer(&self) -> Option<&str> {
        Some("rsp")
    }
}

/// Returns, traps, fences and counters. False for any other instruction.
fn control(step: &Step) -> bool {
    let effect = |what: &str| drop(step.observe(what, &[], &[]));
    let cycles = || step.observe("a read of the cycle counter", &[], &[Ty::S64])[0];
    let is_full_fence =
        || step.immediate(0) == SEQUENTIALLY_CONSISTENT && step.immediate(1) == SYSTEM_SCOPE;
    match step.name() {
        "RET" | "RET64" => {
            let mut operands = step.operands().iter();
            if operands.any(|operand| operand.imm().is_none()) {
                step.observe_operands();
            }
            step.finish();
        }
        "G_TRAP" | "TRAP" => {
            effect("a trap");
            step.abort();
        }
        "G_UBSANTRAP" | "UBSAN_UD1" => {
            effect(&format!("a sanitizer's trap of kind {}", step.immediate(0)));
            step.abort();
        }
        "G_DEBUGTRAP" | "INT3" => effect("a breakpoint"),
        "MFENCE" => effect("a full fence"),
        "G_FENCE" if is_full_fence() => effect("a full fence"),
        "G_FENCE" | "MEMBARRIER" => effect("a fence for the compiler"),
        "G_READCYCLECOUNTER" => step.set_result(0, cycles()),
        "G_READSTEADYCOUNTER" => step.set_result(0, step.constant(step.result_ty(0), 0)),
        "RDTSC" => {
            let count = cycles();
            for (name, at) in [("rax", 0), ("rdx", 32)] {
                let half = [count.slice(at, Ty::S32), step.constant(Ty::S32, 0)];
                step.write_register(name, step.concat(Ty::S64, &half));
            }
        }
        name if UNMODELLED.iter().any(|start| name.starts_with(start)) => {
            step.refuse(&format!("`{name}` is not modelled on x86"));
            step.observe_operands();
        }
        _ => return false,
    }
    true
}

/// `zmm3` extends `ymm3`, which extends `xmm3`.
fn vector_units(name: &str) -> Option<Vec<(String, u32)>> {
    let (prefix, number) = name.split_at_checked(3)?;
    let size = ["xmm", "ymm", "zmm"].iter().position(|&it| it == prefix)?;
    let units = [("", 128), (".1", 128), (".2", 256)];
    let named = |&(suffix, bits): &(&str, u32)| (format!("xmm{number}{suffix}"), bits);
    Some(units[..=size].iter().map(named).collect())
}

/// `rax` extends `eax`, which extends `ax`, which extends `al`.
fn general_units(name: &str) -> Option<Vec<(String, u32)>> {
    let legacy = ["ax", "bx", "cx", "dx", "si", "di", "bp", "sp"].map(|stem| {
        let byte = format!("{}l", stem.trim_end_matches('x'));
        [
            byte,
            stem.to_owned(),
            format!("e{stem}"),
            format!("r{stem}"),
        ]
    });
    let numbered =
        (8..16).map(|number| ["b", "w", "d", ""].map(|suffix| format!("r{number}{suffix}")));
    legacy.into_iter().chain(numbered).find_map(|names| {
        let size = names.iter().position(|it| it == name)?;
        let mut units = vec![(names[0].clone(), 8)];
        for (wider, added_bits) in names[1..=size].iter().zip([8, 16, 32]) {
            units.push((format!("{wider}.high"), added_bits));
        }
        Some(units)
    })
}
