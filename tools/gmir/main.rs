//! `gmir`: the test runner, the validator and the tools that look into rules.

mod bisect;
mod child;
mod completions;
mod console;
mod explain;
mod flag_file;
mod import;
mod input;
mod interrupt;
mod launcher;
mod lsp;
mod plugin;
mod records;
mod reduce;
mod rules;
mod run;
mod suite_flags;
mod summary;
mod test;
mod update_checks;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use console::exit_code;
use launcher::Language;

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
    /// Run clang with the plugin.
    Cc(launcher::Args),
    /// Run clang++ with the plugin.
    #[command(name = "c++")]
    Cxx(launcher::Args),
    Summary(summary::Args),
    Bisect(bisect::Args),
    Lsp(lsp::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    if let Some((language, arguments)) = launcher::recognize(&words) {
        return exit_code(launcher::run(language, arguments));
    }
    let words = gmir::internal::driver::accept_single_dashes(&Command::command(), words);
    match Command::parse_from(suite_flags::attach_library(words)) {
        Command::Test(args) => exit_code(test::run(&args)),
        Command::UpdateChecks(args) => exit_code(update_checks::run(&args)),
        Command::Run(args) => exit_code(run::run(&args)),
        Command::Validate(args) => exit_code(validate::run(&args)),
        Command::Explain(args) => exit_code(explain::run(args)),
        Command::Rules(args) => exit_code(rules::run(args)),
        Command::Reduce(args) => exit_code(reduce::run(&args)),
        Command::Plugin(args) => exit_code(plugin::run(&args)),
        Command::Cc(args) => exit_code(launcher::run(Language::C, &args.arguments)),
        Command::Cxx(args) => exit_code(launcher::run(Language::Cxx, &args.arguments)),
        Command::Summary(args) => exit_code(summary::run(args)),
        Command::Bisect(args) => exit_code(bisect::run(&args)),
        Command::Lsp(args) => lsp::run(args),
        Command::Completions(args) => exit_code(completions::run(args)),
    }
}
