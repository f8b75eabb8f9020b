//! `gmir-filecheck`: FileCheck's flags and exit codes.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anstream::ColorChoice;
use gmir::internal::filecheck::{Checks, Dump, DumpFilter, Flags, Report};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DUMP_HELP: &str = "\
--dump-input=fail and --dump-input=always print the input as it is matched, with marks under its lines:

    12: text    line 12 of the input
        !~~~    a check failed here
        ^~~~    a check matched here (-v), or searched from here (-vv)
     …          lines left out; see --dump-input-filter and --dump-input-context
";

fn main() -> ExitCode {
    let preset = std::env::var("FILECHECK_OPTS").unwrap_or_default();
    let Some(preset) = shlex::split(&preset) else {
        say("error: FILECHECK_OPTS has an unclosed quote\n");
        return ExitCode::FAILURE;
    };
    let preset = preset.into_iter().map(OsString::from);
    let flags = match Flags::from_args(preset.chain(std::env::args_os().skip(1))) {
        Ok(flags) => flags,
        Err(usage) => {
            _ = usage.print();
            // `--help` comes this way too, and is no error.
            return u8::from(usage.use_stderr()).into();
        }
    };
    match flags.color {
        Some(true) => ColorChoice::Always.write_global(),
        Some(false) => ColorChoice::Never.write_global(),
        None => {}
    }
    match run(&flags) {
        Ok(status) => status.into(),
        Err(message) => {
            say(&format!("error: {message}\n"));
            2.into()
        }
    }
}

fn run(flags: &Flags) -> Result<u8, String> {
    if flags.dump_input.contains(&Dump::Help) {
        let _ = io::stdout().write_all(DUMP_HELP.as_bytes());
        return Ok(0);
    }
    let Some(check_file) = &flags.check_file else {
        return Err("no check file is given; see --help".into());
    };
    let (name, text) = read(check_file)?;
    let checks = match Checks::parse(&name, &text, &flags.options) {
        Ok(checks) => checks,
        Err(error) => {
            say(&format!("{error:#}\n"));
            return Ok(error.exit_status);
        }
    };
    drop(text);
    for warning in &checks.warnings {
        say(&format!("{warning:#}\n"));
    }
    let (name, input) = read(&flags.input_file)?;
    if input.is_empty() && !flags.allow_empty {
        return Err(format!("{name} is empty; if it may be, pass --allow-empty"));
    }
    let report = checks.run(&name, &input);
    show(&report, flags);
    Ok(u8::from(!report.passed()))
}

fn show(report: &Report, flags: &Flags) {
    let dump_filter = dump_filter(report, flags);
    // A dump has the remarks in it.
    if dump_filter.is_none() {
        for remark in report.remarks() {
            say(&format!("{remark}\n"));
        }
    }
    for failure in &report.failures {
        say(&format!("{failure:#}\n\n"));
    }
    let failed = report.failure_count;
    let shown = report.failures.len();
    if failed > shown {
        say(&format!(
            "{failed} checks failed; the first {shown} are shown\n"
        ));
    }
    if let Some(filter) = dump_filter {
        let context = flags.dump_input_context.iter().max();
        say(&report.dump(filter, context.map_or(5, |&lines| lines as usize)));
    }
}

/// Which lines to dump; `None` for no dump. Of several values for a flag, the one that shows the most holds.
fn dump_filter(report: &Report, flags: &Flags) -> Option<DumpFilter> {
    let asks_how = !flags.dump_input_filter.is_empty() || !flags.dump_input_context.is_empty();
    let default = match flags.dump_input.iter().max() {
        Some(Dump::Always) => DumpFilter::All,
        Some(Dump::Fail) if !report.passed() => DumpFilter::Error,
        // Asking how to dump is asking for a dump.
        None if !report.passed() && asks_how => DumpFilter::Error,
        _ => return None,
    };
    Some(*flags.dump_input_filter.iter().max().unwrap_or(&default))
}

/// Returns the name to show, and the contents.
fn read(path: &Path) -> Result<(String, Vec<u8>), String> {
    let mut name = path.display().to_string();
    let contents = if path == "-" {
        name = "<stdin>".to_owned();
        let mut contents = Vec::new();
        io::stdin().read_to_end(&mut contents).map(|_| contents)
    } else {
        std::fs::read(path)
    };
    match contents {
        Ok(contents) => Ok((name, contents)),
        Err(error) => Err(format!("cannot read {name}: {error}")),
    }
}

/// The exit status carries the verdict, even where nobody reads the explanation.
fn say(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
