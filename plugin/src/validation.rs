//! `-gmir-validate` and `-gmir-validate-llvm`.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gmir::internal::mir::{Base, Function, Handle, Module};
use gmir::internal::semantics::{GenericSemantics, Tally, Validator, Verdict};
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

/// Counts the verdict. A difference is an error, and both functions are saved.
/// Where gmir lacks the target or the CPU, only generic instructions have a meaning.
pub fn check(change: &Change, target: Option<(&Pipeline, &mut Worker)>, host: &Host) {
    let for_subtarget = target.and_then(|(pipeline, worker)| {
        let subtarget = worker.subtarget(change.module, change.before).ok()?;
        Some(Validator::new(pipeline.semantics()).with_subtarget(subtarget))
    });
    let validator = for_subtarget.unwrap_or_else(|| Validator::new(&GenericSemantics));
    let verdict = validator
        .for_compile()
        .check(change.module, change.before, change.after);
    count(&verdict);
    let Verdict::Differs(details) = verdict else {
        return;
    };
    let saved = save(change, &host.print_module())
        .unwrap_or_else(|error| format!("the functions could not be saved: {error}"));
    let message = format!(
        "gmir: pass `{}` changed the meaning of function `{}`\n{}\n{saved}",
        change.pass,
        change.before.name(),
        details.trim_end(),
    );
    host.report(Severity::Error, &message, None);
}

/// Writes the two functions to a new temporary folder, and says how to use them.
fn save(change: &Change, module_ir: &str) -> io::Result<String> {
    let mut head = String::from("--- |\n");
    for line in module_ir.lines() {
        head.extend(["  ", line, "\n"]);
    }
    head.push_str("...\n");

    let folder = tempfile::Builder::new().prefix("gmir-").tempdir()?.keep();
    let before = folder.join("before.mir");
    let after = folder.join("after.mir");
    for (path, function) in [(&before, change.before), (&after, change.after)] {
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
