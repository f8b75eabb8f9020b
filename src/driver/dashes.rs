//! LLVM's tools take long flags with one dash; clap wants two.

use std::ffi::OsString;

/// Rewrites `-mcpu=x` to `--mcpu=x` for each long flag of `command` and its subcommands, up to a bare `--`.
pub fn accept_single_dashes(
    command: &clap::Command,
    args: impl IntoIterator<Item = OsString>,
) -> Vec<OsString> {
    let mut past_flags = false;
    let rewrite = |arg: OsString| {
        past_flags |= arg == "--";
        let Some(flag) = arg
            .to_str()
            .and_then(|text| text.strip_prefix('-'))
            .filter(|_| !past_flags)
        else {
            return arg;
        };
        let name = flag.split('=').next().unwrap_or(flag);
        // A word that no short flag starts is a misspelt long one, and clap then suggests the nearest.
        let is_word = name.len() > 2
            && name.starts_with(|first: char| {
                first.is_alphabetic() && !has_flag(command, &|arg| arg.get_short() == Some(first))
            });
        let is_named = |arg: &clap::Arg| {
            arg.get_long() == Some(name)
                || arg.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        let is_long = is_word || matches!(name, "help" | "version") || has_flag(command, &is_named);
        if is_long {
            format!("--{flag}").into()
        } else {
            arg
        }
    };
    args.into_iter().map(rewrite).collect()
}

fn has_flag(command: &clap::Command, is_it: &dyn Fn(&clap::Arg) -> bool) -> bool {
    command.get_arguments().any(is_it) || command.get_subcommands().any(|sub| has_flag(sub, is_it))
}
