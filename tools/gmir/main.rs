//! `gmir`: the test runner, the validator and the tools that look into rules.

mod child;
mod completions;
mod console;
mod explain;
mod input;
mod interrupt;
mod plugin;
mod reduce;
mod rules;
mod run;
mod suite_flags;
mod test;
mod update_checks;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  gmir test test/
  gmir update-checks test/amdgpu/add.mir
  gmir validate -mtriple=amdgcn -mcpu=fiji add.mir
  gmir help validate";

/// Test, run, validate and explain generic machine IR.
///
/// Exit status: 0 if all is well, 1 if something was found, 2 if the command could not run.
#[derive(Parser)]
#[command(name = "gmir", version, propagate_version = true, after_help = EXAMPLES)]
enum Command {
    Test(test::Args),
    UpdateChecks(update_checks::Args),
    Run(run::Args),
    Validate(validate::Args),
    Explain(explain::Args),
    Rules(rules::Args),
    Reduce(reduce::Args),
    Plugin(plugin::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    match Command::parse_from(gmir::internal::driver::accept_single_dashes(
        &Command::command(),
        std::env::args_os(),
    )) {
        Command::Test(args) => test::run(args),
        Command::UpdateChecks(args) => update_checks::run(args),
        Command::Run(args) => run::run(args),
        Command::Validate(args) => validate::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Reduce(args) => reduce::run(args),
        Command::Plugin(args) => plugin::run(args),
        Command::Completions(args) => completions::run(args),
    }
}
