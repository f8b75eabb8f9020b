//! Runs each file under `test/` that has RUN lines as a test of its own.

use std::path::Path;
use std::process::ExitCode;

use gmir::testing::{Error, Runner, Script, discover};
use libtest_mimic::{Arguments, Trial};

fn main() -> Result<ExitCode, Error> {
    let binaries = Path::new(env!("CARGO_BIN_EXE_gmir"))
        .parent()
        .expect("a binary is in a folder");
    let runner = Runner::new().gmir_tools(binaries);
    let trial = |test: std::path::PathBuf| {
        let runner = runner.clone();
        let skipped = Script::read(&test)
            .ok()
            .and_then(|script| runner.reason_to_skip(&script));
        let trial = Trial::test(test.display().to_string(), move || {
            let outcome = runner.run(&test);
            if outcome.is_failure() {
                Err(outcome.into())
            } else {
                Ok(())
            }
        });
        match skipped {
            Some(reason) => trial
                .with_kind(format!("skipped: {reason}"))
                .with_ignored_flag(true),
            None => trial,
        }
    };
    let trials = discover(&["test"])?.into_iter().map(trial).collect();
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
