//! Runs each file under `test/` that has RUN lines as a test of its own.
//!
//! It is stricter than `gmir test`: a warning fails a test, and so does a RUN line that is skipped, unless all that it
//! lacks is LLVM.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use gmir::internal::testing::{Outcome, Runner, Script, discover};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let binaries = Path::new(env!("CARGO_BIN_EXE_gmir"))
        .parent()
        .expect("a binary is in a folder");
    let interrupt = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, interrupt.clone())?;
    let runner = Runner::new().gmir_tools(binaries).interrupted_by(interrupt);
    let tests = discover(&["test"])?.into_iter();
    let trials = tests.map(|test| trial(runner.clone(), test)).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn trial(runner: Runner, test: PathBuf) -> Trial {
    let script = Script::read(&test).ok();
    let reason_to_skip = script.and_then(|script| runner.reason_to_skip(&script));
    let trial = Trial::test(test.display().to_string(), move || run(&runner, &test));
    match reason_to_skip {
        Some(reason) if !are_tools_required() => trial
            .with_kind(format!("skipped: {reason}"))
            .with_ignored_flag(true),
        _ => trial,
    }
}

fn run(runner: &Runner, test: &Path) -> Result<(), Failed> {
    let result = runner.run_with_details(test);
    if result.outcome.is_failure() {
        return Err(result.outcome.into());
    }
    let mut reasons: Vec<String> = result
        .skipped_lines
        .into_iter()
        .map(|it| it.reason)
        .collect();
    if let Outcome::Skipped(reason) = result.outcome {
        reasons.push(reason);
    }
    let mut faults = result.warnings;
    for reason in reasons {
        if reason.ends_with("is not installed") && !are_tools_required() {
            eprintln!("skipped a line of {}: {reason}", test.display());
        } else {
            faults.push(format!("skipped: {reason}"));
        }
    }
    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults.join("\n").into())
    }
}

fn are_tools_required() -> bool {
    std::env::var_os("GMIR_REQUIRE_TOOLS").is_some()
}
