//! `gmir plugin`, and the flags that each host needs.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use crate::{console, flag_file};

const EXAMPLES: &str = "\
Examples:
  clang-22 $(gmir plugin) -O2 -flto=thin -fuse-ld=lld a.c b.s -o program
  clang-22 $(gmir plugin -- -gmir-validate) -O2 -c k.c
  llc-22 $(gmir plugin llc) k.ll";

/// Print the flags that make clang, llc or lld use gmir's plugin.
///
/// clang takes the same ones to compile, to assemble and to link.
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
    /// For link-time optimization without clang
    Lld,
}

pub fn run(args: &Args) -> Result<u8, String> {
    console::print(&(words(args)? + "\n"))?;
    Ok(0)
}

/// What a shell can split at blanks.
fn words(args: &Args) -> Result<String, String> {
    let loading = loading(&library(None)?, &args.flags);
    let flags = match args.host {
        Host::Clang => return for_clang(&args.flags, Steps::All),
        Host::Llc => loading,
        Host::Lld => each_after("-mllvm", loading),
    };
    if flags.iter().all(|flag| flag_file::is_one_word(flag)) {
        return Ok(flags.join(" "));
    }
    Ok(format!("@{}", flag_file::save(&flags, &[])?))
}

/// Those of clang's steps that get flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Steps {
    All,
    /// Given flags for a linker, clang would run one after it has precompiled a header.
    AllButLink,
}

/// One flag, which names a configuration file. clang does not warn of an unused flag in such a file, and gives one
/// that begins with `$` to the link alone.
pub fn for_clang(flags: &[String], steps: Steps) -> Result<String, String> {
    let library = library(None)?;
    let path = library.display();
    let loading = loading(&library, flags);
    let mut all = vec![format!("-fplugin={path}"), format!("-fpass-plugin={path}")];
    // The compiler has no `-load`. A bare `-mllvm` would also reach the assembler, which has no plugins.
    all.extend(each_after(
        "-Xclang",
        each_after("-mllvm", loading[1..].to_vec()),
    ));

    let options: Vec<String> = loading
        .iter()
        .map(|it| format!("-plugin-opt={it}"))
        .collect();
    all.extend(each_after(
        "-Xoffload-linker-amdgcn-amd-amdhsa",
        options.clone(),
    ));
    if steps == Steps::All {
        // GNU's linkers give such options to the plugin that stands before them. lld passes over that.
        let for_linker = [vec!["-plugin".to_owned(), path.to_string()], options].concat();
        all.extend(
            each_after("-Xlinker", for_linker)
                .iter()
                .map(|flag| format!("${flag}")),
        );
    }

    let mut inputs = vec![library];
    inputs.extend(flags.iter().filter_map(|flag| rule_folder(flag)));
    Ok(format!("--config={}", flag_file::save(&all, &inputs)?))
}

/// llc and lld know the plugin's flags once `-load` has come. Unlike `-fglobal-isel`, these leave `-global-isel-abort`
/// alone.
fn loading(library: &Path, flags: &[String]) -> Vec<String> {
    let mut all = vec![
        format!("-load={}", library.display()),
        "-global-isel".to_owned(),
    ];
    all.extend_from_slice(flags);
    all
}

fn each_after(lead: &str, flags: Vec<String>) -> Vec<String> {
    let pairs = flags.into_iter().map(|flag| [lead.to_owned(), flag]);
    pairs.flatten().collect()
}

fn rule_folder(flag: &str) -> Option<PathBuf> {
    let (name, value) = flag.split_once('=')?;
    name.ends_with("-rules").then(|| value.into())
}

/// `given`, or else the one that `cargo build` and `plugin/install` put beside this program. LLVM only warns of a
/// library that it cannot load.
pub fn library(given: Option<&Path>) -> Result<PathBuf, String> {
    let program = std::env::current_exe().map_err(|error| format!("cannot find gmir: {error}"))?;
    let beside = program.with_file_name(format!("{DLL_PREFIX}gmir_llvm{DLL_SUFFIX}"));
    let library = given.map_or(beside, Path::to_owned);
    if !library.is_file() {
        return Err(format!(
            "no plugin is at `{}`; in gmir's source folder, run `plugin/install`",
            library.display()
        ));
    }
    Ok(library)
}
