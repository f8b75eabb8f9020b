//! `gmir cc` and `gmir c++`: clang with the plugin, for `CC` and `CXX`.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::plugin::{self, Steps};

/// Only `gmir help` comes here. The arguments are clang's, so [`recognize`] takes them before clap can.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Those of clang, and the plugin's own, such as -gmir-validate
    #[arg(allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
}

const EXAMPLES: &str = "\
Examples:
  make CC='gmir cc' CXX='gmir c++'
  cmake -DCMAKE_C_COMPILER=gmir-cc -DCMAKE_CXX_COMPILER=gmir-c++ -B build

GMIR_CLANG names the compiler [default: clang-22]. A link to gmir that is named gmir-cc or gmir-c++ does the same.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

/// The language and clang's arguments, if the command line, which starts with the program, is that of a compiler.
pub fn recognize(words: &[OsString]) -> Option<(Language, &[OsString])> {
    let language = |name: &str| match name {
        "cc" => Some(Language::C),
        "c++" => Some(Language::Cxx),
        _ => None,
    };
    let (program, rest) = words.split_first()?;
    let program = Path::new(program).file_name().and_then(OsStr::to_str);
    if let Some(language) = program.and_then(|name| language(name.strip_prefix("gmir-")?)) {
        return Some((language, rest));
    }
    let (subcommand, rest) = rest.split_first()?;
    Some((language(subcommand.to_str()?)?, rest))
}

pub fn run(language: Language, arguments: &[OsString]) -> Result<u8, String> {
    let (for_plugin, for_clang) = split(arguments);
    let clang = std::env::var_os("GMIR_CLANG").unwrap_or_else(|| "clang-22".into());
    let mut command = Command::new(&clang);
    if language == Language::Cxx {
        command.arg("--driver-mode=g++");
    }
    let steps = match precompiles_header(arguments) {
        true => Steps::AllButLink,
        false => Steps::All,
    };
    command
        .arg(plugin::for_clang(&for_plugin, steps)?)
        .args(for_clang);
    // clang takes this process's place, so signals and make's job server reach it.
    let error = command.exec();
    let clang = clang.display();
    Err(format!(
        "cannot run `{clang}`: {error}; install it, or set GMIR_CLANG"
    ))
}

fn precompiles_header(arguments: &[OsString]) -> bool {
    const ENDINGS: [&str; 6] = ["c-header", "c++-header", ".h", ".hh", ".hpp", ".hxx"];
    // As `-include`, `-MT`, `-Xclang` and `-o` do, these may take a header's name for their value.
    const TAKERS: [&str; 5] = ["-i", "--i", "-M", "-X", "-o"];
    let words: Vec<_> = arguments.iter().map(|it| it.to_string_lossy()).collect();
    words.iter().enumerate().any(|(place, word)| {
        let is_value = |before: &Cow<str>| TAKERS.iter().any(|it| before.starts_with(it));
        ENDINGS.iter().any(|it| word.ends_with(it))
            && (!word.starts_with('-') || word.starts_with("-x"))
            && !words[..place].last().is_some_and(is_value)
    })
}

/// Takes out `-gmir-…` and `-global-isel-abort`, with or without `-mllvm` before them, so that they reach each step of the build.
fn split(arguments: &[OsString]) -> (Vec<String>, Vec<&OsString>) {
    const OWN: [&str; 2] = ["-gmir-", "-global-isel-abort="];
    let mut for_plugin = Vec::new();
    let mut for_clang: Vec<&OsString> = Vec::new();
    for argument in arguments {
        let is_for_a_tool =
            (for_clang.last()).is_some_and(|it| it.as_encoded_bytes().starts_with(b"-X"));
        match argument.to_str() {
            Some(flag) if OWN.iter().any(|it| flag.starts_with(it)) && !is_for_a_tool => {
                for_clang.pop_if(|last| *last == "-mllvm");
                for_plugin.push(flag.to_owned());
            }
            _ => for_clang.push(argument),
        }
    }
    (for_plugin, for_clang)
}
