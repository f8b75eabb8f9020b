//! The flags of llc that cannot matter to gmir's passes, as `llc-flags.txt` lists them.

use std::ffi::OsString;

const TABLE: &str = include_str!("llc-flags.txt");

/// One line of the table.
struct IdleFlag {
    takes_value: bool,
    /// The values that cannot matter; any, if there are none.
    values: Vec<&'static str>,
}

/// `args` without the idle flags. The error is the message for one whose value would change the meaning of the code.
pub(super) fn remove(
    command: &clap::Command,
    args: impl IntoIterator<Item = OsString>,
) -> Result<Vec<OsString>, String> {
    let mut kept = Vec::new();
    let mut args = args.into_iter();
    while let Some(arg) = args.next() {
        if arg == "--" {
            kept.push(arg);
            break;
        }
        let foreign = arg
            .to_str()
            .and_then(split_flag)
            .filter(|it| !is_own(command, it.0));
        let Some(((name, value), flag)) = foreign.zip(foreign.and_then(|it| find(it.0))) else {
            kept.push(arg);
            continue;
        };
        let value = match value {
            Some(value) => value.to_owned(),
            None if flag.takes_value => {
                let value = args.next().ok_or(format!("`-{name}` needs a value"))?;
                value.to_string_lossy().into_owned()
            }
            None => "true".to_owned(),
        };
        if !flag.values.is_empty() && !flag.values.contains(&value.as_str()) {
            let allowed = flag.values.join("` or `");
            return Err(format!(
                "gmir does not support `-{name}={value}`, only `{allowed}`"
            ));
        }
    }
    kept.extend(args);
    Ok(kept)
}

/// The name and the value of `-name=value`, `--name=value` or `-name`.
pub(crate) fn split_flag(arg: &str) -> Option<(&str, Option<&str>)> {
    let flag = arg.strip_prefix("--").or(arg.strip_prefix('-'))?;
    Some(match flag.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (flag, None),
    })
}

pub(super) fn is_own(command: &clap::Command, name: &str) -> bool {
    let mut flags = command.get_arguments();
    flags.any(|flag| flag.get_long() == Some(name))
}

pub(super) fn is_listed(name: &str) -> bool {
    find(name).is_some()
}

fn find(name: &str) -> Option<IdleFlag> {
    let mut entries = TABLE.lines().filter(|line| !line.starts_with('#'));
    entries.find_map(|line| {
        let mut words = line.split(' ');
        let kind = words.next()?;
        let pattern = words.next()?;
        let is_match = match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == pattern,
        };
        is_match.then(|| IdleFlag {
            takes_value: kind == "option",
            values: words.collect(),
        })
    })
}
