//! `gmir rules import`

use std::path::PathBuf;

use gmir::internal::import::{Llvm, Request, import};

use crate::console::{self, Failure};
use crate::plugin;

#[derive(clap::Args)]
pub struct Args {
    /// The target triple, with the system and the environment that you compile for
    #[arg(long, value_name = "TRIPLE")]
    mtriple: String,
    /// The processor on which each feature is tried. The rules are for all of them. [default: the triple's]
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// The calling convention, such as lp64d [default: the triple's]
    #[arg(long, value_name = "ABI")]
    target_abi: Option<String>,
    /// The folder to write
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
    /// Replace files of the same names in it
    #[arg(long)]
    force: bool,
    /// The llc to ask
    #[arg(long, value_name = "PROGRAM", default_value = "llc-22")]
    llc: PathBuf,
    /// The plugin through which it is asked [default: the one beside this program]
    #[arg(long, value_name = "LIBRARY")]
    plugin: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<u8, Failure> {
    let llvm = Llvm {
        llc: args.llc.clone(),
        plugin: plugin::library(args.plugin.as_deref())?,
    };
    let request = Request {
        triple: args.mtriple.clone(),
        cpu: args.mcpu.clone().unwrap_or_default(),
        abi: args.target_abi.clone().unwrap_or_default(),
    };
    let imported = import(&llvm, &request)?;
    let files = Vec::from_iter(
        imported
            .files
            .iter()
            .map(|(name, text)| (args.output.join(name), text)),
    );
    for (path, text) in files.iter().filter(|_| !args.force) {
        if std::fs::read(path).is_ok_and(|found| found != text.as_bytes()) {
            let path = path.display();
            return Err(format!(
                "`{path}` is there already, and differs; pass `--force` to replace it"
            )
            .into());
        }
    }
    std::fs::create_dir_all(&args.output)
        .map_err(|error| format!("cannot make `{}`: {error}", args.output.display()))?;
    for (path, text) in files {
        console::write_file(&path, text)?;
        console::print(&format!("wrote {}\n", path.display()))?;
    }
    for warning in &imported.warnings {
        console::print_warning(warning);
    }
    Ok(0)
}
