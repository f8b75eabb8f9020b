//! Library calls, read by the System V ABI and not by the rules' `calls`, so that a mistake there shows.

use crate::mir::{SymbolKind, Ty};
use crate::semantics::{Passed, Step, Value};

const INTEGER_ARGUMENTS: [&str; 6] = ["rdi", "rsi", "rdx", "rcx", "r8", "r9"];
const INTEGER_RESULTS: [&str; 2] = ["rax", "rdx"];
const FLOAT_ARGUMENTS: [&str; 3] = ["xmm0", "xmm1", "xmm2"];

/// The registers that a callee keeps.
pub(super) const KEPT: [&str; 8] = ["rbx", "rbp", "rsp", "ssp", "r12", "r13", "r14", "r15"];

/// False unless the instruction calls a known function, with every argument in a register.
pub(super) fn define(step: &Step) -> bool {
    step.name() == "CALL64pcrel32" && library_call(step).is_some()
}

fn library_call(step: &Step) -> Option<()> {
    let callee = step.function().symbol(*step.operands().first()?)?;
    let signature = step.library_signature(&callee.plain_name())?;
    let is_x87 = |passed: &Passed| passed.ty.bits() == 80;
    let mut all = signature.arguments.iter().chain(&signature.result);
    if callee.kind != SymbolKind::External || all.any(is_x87) {
        return None;
    }
    let arguments = read_arguments(step, &signature.arguments)?;
    let result = step.call_library(&callee.plain_name(), &arguments);
    step.clobber_registers_except(&KEPT);
    match result.zip(signature.result) {
        Some((value, passed)) if passed.is_float => step.write_register("xmm0", value),
        Some((value, _)) => {
            let bits = value.ty().bits();
            for (at, name) in (0..bits).step_by(64).zip(INTEGER_RESULTS) {
                let word = Ty::scalar((bits - at).min(64));
                step.write_register(name, value.slice(at, word));
            }
        }
        None => {}
    }
    Some(())
}

fn read_arguments<'g>(step: &Step<'g>, arguments: &[Passed]) -> Option<Vec<Value<'g>>> {
    let mut integers = INTEGER_ARGUMENTS.into_iter();
    let mut floats = FLOAT_ARGUMENTS.into_iter();
    let mut values = Vec::new();
    for passed in arguments {
        let value = if passed.is_float {
            step.read_register(floats.next()?, Ty::NONE)
        } else {
            let count = passed.ty.bits().div_ceil(64);
            let next_word = |_| Some(step.read_register(integers.next()?, Ty::S64));
            let words: Vec<Value> = (0..count).map(next_word).collect::<Option<_>>()?;
            step.concat(Ty::scalar(64 * count), &words)
        };
        values.push(value.slice(0, passed.ty));
    }
    Some(values)
}
