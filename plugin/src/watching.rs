//! LLVM's flags that look at each pass: `-print-after-all`, `-opt-bisect-limit`, `-stats` and remarks of analysis.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gmir::internal::text::{Style, print_function};
use gmir::mir::{Function, Inst, Module};
use gmir::pipeline::{Firing, PassRun, Watcher, Worker};

use crate::bridge::{Host, Severity};
use crate::validation::without_handles;

/// How often each rule has fired, in all compiles of this process.
static COUNTS: Mutex<BTreeMap<String, u64>> = Mutex::new(BTreeMap::new());

impl Watcher for &Host {
    fn allows(&mut self, pass: PassRun) -> bool {
        self.allows_pass(pass.path)
    }

    fn after(&mut self, pass: PassRun, function: &Function) {
        if self.prints_after(pass.path) {
            let text = print_function(&without_handles(function), Style::Simplified);
            let heading = format!("# *** IR Dump After gmir: {} ***:", pass.path);
            crate::print_to_stderr(&format!("{heading}\n{text}"));
        }
    }
}

/// Gives a remark for each, at the source location of its instruction.
pub fn tell<'p>(firings: impl Iterator<Item = Firing<'p>>, host: &Host) {
    for firing in firings {
        // `gmir bisect` reads these forms.
        let message = match firing.number() {
            Some(number) => format!("rewrite {number}: {firing}"),
            None => format!("table: {firing}"),
        };
        let inst = firing.origin().map(Inst::as_u32);
        host.report(Severity::Firing, &message, inst);
    }
}

/// Gives a remark for each instruction that the rules leave to LLVM's legalizer.
pub fn tell_hosted(worker: &mut Worker, module: &Module, function: &Function, host: &Host) {
    for hosted in worker.hosted(module, function).into_iter().flatten() {
        let origin = function.inst(hosted.inst).origin.expand();
        host.report(
            Severity::Hosted,
            &hosted.to_string(),
            origin.map(Inst::as_u32),
        );
    }
}

pub fn count<'p>(firings: impl Iterator<Item = Firing<'p>>) {
    let mut counts = locked_counts();
    for firing in firings {
        *counts.entry(firing.to_string()).or_default() += 1;
    }
}

/// The most frequent first.
pub fn statistics() -> String {
    let counts = locked_counts();
    let mut rows: Vec<_> = counts.iter().collect();
    rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut text = String::new();
    for (rule, count) in rows {
        _ = writeln!(text, "{count:>9} gmir - {rule}");
    }
    text
}

fn locked_counts() -> MutexGuard<'static, BTreeMap<String, u64>> {
    COUNTS.lock().unwrap_or_else(PoisonError::into_inner)
}
