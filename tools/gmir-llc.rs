//! `gmir-llc`: the legalizer and the combiners, behind llc's flags.

use std::process::ExitCode;

use gmir::driver::Llc;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let llc = Llc::from_args(std::env::args_os()).unwrap_or_else(|usage| usage.exit());
    llc.run(
        &gmir::targets::all(),
        std::io::stdin(),
        std::io::stdout(),
        anstream::stderr(),
    )
}
