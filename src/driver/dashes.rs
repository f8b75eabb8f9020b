//! LLVM's tools take long flags with one dash; clap wants two.

use std::ffi::OsString;

/// Rewrites `-mcpu=x` to `--mcpu=x` for each long flag of `command` and its subcommands, up to a bare `--`.
pub fn accept_single_dashes(
    command: &clap::Command,
    args: impl IntoIterator<Item = OsString>,
) -> Vec<OsString> {
    let mut args: Vec<OsString> = args.into_iter().collect();
    for arg in args.iter_mut().take_while(|arg| *arg != "--") {
        if let Some(flag) = arg.to_str().and_then(|text| text.strip_prefix('-'))
            && is_long(command, flag)
        {
            *arg = format!("--{flag}").into();
        }
    }
    args
}

/// `flag` is what follows the first dash.
fn is_long(command: &clap::Command, flag: &str) -> bool {
    let name = flag.split('=').next().unwrap_or(flag);
    let is_named = |arg: &clap::Arg| {
        let aliases = arg.get_all_aliases().unwrap_or_default();
        arg.get_long() == Some(name) || aliases.contains(&name)
    };
    if matches!(name, "help" | "version") || has_flag(command, &is_named) {
        return true;
    }
    // A word that no short flag starts is a misspelt long one, and clap then suggests the nearest.
    let is_short = |letter: char| has_flag(command, &|arg| arg.get_short() == Some(letter));
    name.len() > 2 && name.starts_with(|first: char| first.is_alphabetic() && !is_short(first))
}

fn has_flag(command: &clap::Command, is_it: &dyn Fn(&clap::Arg) -> bool) -> bool {
    command.get_arguments().any(is_it) || command.get_subcommands().any(|sub| has_flag(sub, is_it))
}
