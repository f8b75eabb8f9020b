use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> ExitCode {
    eprintln!("error: this subcommand is not built yet");
    ExitCode::from(2)
}
