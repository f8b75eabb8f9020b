use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::process::ExitCode;

use crate::console;

const EXAMPLES: &str = "\
Examples:
  clang-22 $(gmir plugin) -O2 -c k.c
  clang-22 $(gmir plugin -- -gmir-validate) -O2 -c k.c
  llc-22 $(gmir plugin llc) k.ll";

/// Print the flags that make clang, llc or lld use gmir's plugin.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The program that will be given the flags
    #[arg(default_value = "clang")]
    host: Host,
    /// Flags for the plugin or for LLVM, to be printed as that program takes them
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Host {
    Clang,
    Llc,
    /// For link-time optimization
    Lld,
}

pub fn run(args: Args) -> ExitCode {
    let printed = flags(&args).and_then(|flags| console::print(&(flags.join(" ") + "\n")));
    console::exit_code(printed.map(|()| 0))
}

fn flags(args: &Args) -> Result<Vec<String>, String> {
    let library = library()?;
    let (loader, others, before_each): (&str, &[&str], Option<&str>) = match args.host {
        Host::Clang => (
            "-fplugin",
            &["-fglobal-isel", "-Wno-global-isel"],
            Some("-mllvm"),
        ),
        Host::Llc => ("-load", &["-global-isel"], None),
        Host::Lld => (
            "--load-pass-plugin",
            &["-mllvm", "-global-isel"],
            Some("-mllvm"),
        ),
    };
    let mut flags = vec![format!("{loader}={library}")];
    flags.extend(others.iter().map(|&flag| flag.to_owned()));
    for flag in &args.flags {
        flags.extend(before_each.map(str::to_owned));
        flags.push(flag.clone());
    }
    if let Some(flag) = flags.iter().find(|flag| flag.contains(char::is_whitespace)) {
        return Err(format!(
            "`{flag}` has a blank, at which a shell would split it; pass it by hand, in quotes"
        ));
    }
    Ok(flags)
}

/// Both `cargo build` and `plugin/install` put the library beside this program.
fn library() -> Result<String, String> {
    let program = std::env::current_exe().map_err(|error| format!("cannot find gmir: {error}"))?;
    let library = program.with_file_name(format!("{DLL_PREFIX}gmir_llvm{DLL_SUFFIX}"));
    if !library.exists() {
        return Err(format!(
            "there is no `{}`; in gmir's source folder, run `plugin/install`",
            library.display()
        ));
    }
    Ok(library.display().to_string())
}
