//! `gmir completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::console;

const EXAMPLES: &str = "\
Examples:
  gmir completions bash > ~/.local/share/bash-completion/completions/gmir
  gmir completions zsh gmir-filecheck > ~/.zfunc/_gmir-filecheck";

/// Print a script that completes a gmir program's flags in a shell.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
    #[arg(default_value = "gmir")]
    program: Program,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Program {
    Gmir,
    #[value(name = "gmir-filecheck")]
    FileCheck,
    #[value(name = "gmir-llc")]
    Llc,
}

pub fn run(args: Args) -> Result<u8, String> {
    let mut command = match args.program {
        Program::Gmir => crate::Command::command(),
        Program::Llc => gmir::driver::Llc::command(),
        Program::FileCheck => gmir::internal::filecheck::Flags::command(),
    };
    let name = command.get_name().to_string();
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    console::print(&String::from_utf8_lossy(&script)).map(|()| 0)
}
