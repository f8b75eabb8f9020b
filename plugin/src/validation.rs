//! `-gmir-validate` and `-gmir-validate-llvm`.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gmir::internal::mir::{Base, Function, Handle, Module};
use gmir::internal::semantics::{Conclusion, GenericSemantics, Tally, Validator, Verdict};
use gmir::internal::text::{Style, print_function};
use gmir::pipeline::{Pipeline, Worker};

use crate::bridge::{Host, Severity};

/// The verdicts of all compiles in this process, on any thread.
static TALLY: Mutex<Option<Tally>> = Mutex::new(None);

/// What one pass did to one function.
pub struct Change<'a> {
    pub pass: &'a str,
    pub module: &'a Module,
    pub before: &'a Function,
    pub after: &'a Function,
}

pub fn tally() -> Tally {
    locked_tally().unwrap_or_default()
}

fn locked_tally() -> MutexGuard<'static, Option<Tally>> {
    TALLY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn count(verdict: &Verdict) {
    locked_tally().get_or_insert_default().add(verdict);
}

pub fn count_unknown(reason: &str) {
    count(&Verdict::Unknown(reason.to_owned()));
}

/// Validates one of LLVM's passes. Where gmir lacks the target or the CPU, only generic instructions have a meaning.
pub fn check(change: &Change, target: Option<(&Pipeline, &mut Worker)>, host: &Host) {
    let for_subtarget = target.and_then(|(pipeline, worker)| {
        let subtarget = worker.subtarget(change.module, change.before).ok()?;
        Some(Validator::new(pipeline.semantics()).with_subtarget(subtarget))
    });
    let validator = for_subtarget.unwrap_or_else(|| Validator::new(&GenericSemantics));
    let verdict = validator
        .for_compile()
        .check(change.module, change.before, change.after);
    tell(&verdict, change.before.name(), host);
    if let Verdict::Differs(details) = &verdict {
        report_difference(change.pass, [change.before, change.after], details, host);
    }
}

/// Reports on all that gmir's own passes did to a function.
pub fn conclude(conclusion: &Conclusion, function: &str, host: &Host) {
    let verdict = &conclusion.report.verdict;
    tell(verdict, function, host);
    if let (Verdict::Differs(details), Some(culprit)) = (verdict, &conclusion.culprit) {
        report_difference(
            &culprit.pass,
            [&culprit.before, &culprit.after],
            details,
            host,
        );
    }
}

/// Counts the verdict. A function that was not fully checked gets a remark.
fn tell(verdict: &Verdict, function: &str, host: &Host) {
    count(verdict);
    if let Verdict::Partial(reason) | Verdict::Unknown(reason) = verdict {
        let (word, reason) = (verdict.word(), reason.replace('\n', "; "));
        let message = format!("gmir: the verdict on function `{function}` is `{word}`: {reason}");
        host.report(Severity::Unchecked, &message, None);
    }
}

/// It is an error, and both functions are saved.
fn report_difference(pass: &str, functions: [&Function; 2], details: &str, host: &Host) {
    let saved = save(functions, &host.print_module())
        .unwrap_or_else(|error| format!("the functions could not be saved: {error}"));
    let message = format!(
        "gmir: pass `{pass}` changed the meaning of function `{}`\n{}\n{saved}",
        functions[0].name(),
        details.trim_end(),
    );
    host.report(Severity::Error, &message, None);
}

/// Writes the two functions to a new temporary folder, and says how to use them.
fn save(functions: [&Function; 2], module_ir: &str) -> io::Result<String> {
    let mut head = String::from("--- |\n");
    for line in module_ir.lines() {
        head.extend(["  ", line, "\n"]);
    }
    head.push_str("...\n");

    let folder = tempfile::Builder::new().prefix("gmir-").tempdir()?.keep();
    let before = folder.join("before.mir");
    let after = folder.join("after.mir");
    for (path, function) in [&before, &after].into_iter().zip(functions) {
        let body = print_function(&without_handles(function), Style::Simplified);
        std::fs::write(path, format!("{head}{body}"))?;
    }
    Ok(format!(
        "to see it again: gmir validate {} --against {}",
        before.display(),
        after.display()
    ))
}

/// Handles mean nothing in a file. Debug instructions and hints about memory are made of them, so those go.
pub fn without_handles(function: &Function) -> Function {
    let mut plain = function.clone();
    for &block in function.layout() {
        let insts = &mut plain.block_mut(block).insts;
        insts.retain(|&inst| !function.opcode_name(inst).starts_with("DBG_"));
    }
    for inst in function.insts() {
        let mut copies = Vec::new();
        for mem in function.inst(inst).mems() {
            let mut mem = *function.mem(mem);
            if matches!(mem.base, Base::Value(_)) {
                mem.base = Base::Unknown;
            }
            mem.aliasing = Handle::NONE;
            mem.range = Handle::NONE;
            copies.push(plain.add_mem(mem));
        }
        if let Some(&first) = copies.first() {
            plain.inst_mut(inst).set_mems(first, copies.len() as u8);
        }
    }
    plain
}
