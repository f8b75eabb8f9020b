//! `gmir`: the test runner, the validator and the tools that look into rules.

mod explain;
mod reduce;
mod rules;
mod run;
mod test;
mod update_checks;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Test, run, validate and explain generic machine IR.
///
/// Exit status: 0 if all is well, 1 if something was found, 2 if the command could not run.
#[derive(Parser)]
#[command(name = "gmir", version)]
enum Command {
    Test(test::Args),
    UpdateChecks(update_checks::Args),
    Run(run::Args),
    Validate(validate::Args),
    Explain(explain::Args),
    Rules(rules::Args),
    Reduce(reduce::Args),
}

fn main() -> ExitCode {
    match Command::parse_from(gmir::driver::accept_single_dashes(&Command::command(), std::env::args_os())) {
        Command::Test(args) => test::run(args),
        Command::UpdateChecks(args) => update_checks::run(args),
        Command::Run(args) => run::run(args),
        Command::Validate(args) => validate::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Reduce(args) => reduce::run(args),
    }
}
