//! LLVM's tools take long flags with one dash; clap wants two.

use std::ffi::OsString;

/// Rewrites `-mcpu=x` to `--mcpu=x` for each long flag of `command` and its subcommands, up to a bare `--`.
pub fn accept_single_dashes(command: &clap::Command, args: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut past_flags = false;
    let rewrite = |arg: OsString| {
        past_flags |= arg == "--";
        let Some(flag) = arg.to_str().and_then(|text| text.strip_prefix('-')).filter(|_| !past_flags) else {
            return arg;
        };
        let name = flag.split('=').next().unwrap_or(flag);
        let is_long = matches!(name, "help" | "version") || has_long_flag(command, name);
        if is_long { format!("--{flag}").into() } else { arg }
    };
    args.into_iter().map(rewrite).collect()
}

fn has_long_flag(command: &clap::Command, name: &str) -> bool {
    let names =
        |arg: &clap::Arg| arg.get_long() == Some(name) || arg.get_all_aliases().is_some_and(|all| all.contains(&name));
    command.get_arguments().any(names) || command.get_subcommands().any(|sub| has_long_flag(sub, name))
}
