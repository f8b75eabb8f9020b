//! `gmir-filecheck`: FileCheck's flags and exit codes.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anstream::ColorChoice;
use gmir::filecheck::flags::{Dump, Flags};
use gmir::filecheck::{Checks, DumpFilter, Report};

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
    let flags = match Flags::from_args(
        preset
            .into_iter()
            .map(OsString::from)
            .chain(std::env::args_os().skip(1)),
    ) {
        Ok(flags) => flags,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    if let Some(color) = flags.color {
        if color {
            ColorChoice::Always
        } else {
            ColorChoice::Never
        }
        .write_global();
    }
    ExitCode::from(run(&flags).unwrap_or_else(|message| {
        say(&format!("error: {message}\n"));
        2
    }))
}

fn run(flags: &Flags) -> Result<u8, String> {
    if flags.dump_input.contains(&Dump::Help) {
        let _ = io::stdout().write_all(DUMP_HELP.as_bytes());
        return Ok(0);
    }
    let (name, text) = read(
        flags
            .check_file
            .as_deref()
            .ok_or("no check file is given; see --help")?,
    )?;
    let checks = match Checks::parse(&name, &text, &flags.options()) {
        Ok(checks) => checks,
        Err(error) => {
            say(&format!("{error:#}\n"));
            return Ok(error.exit_status());
        }
    };
    drop(text);
    checks
        .warnings()
        .iter()
        .for_each(|warning| say(&format!("{warning:#}\n")));
    let (name, input) = read(&flags.input_file)?;
    if input.is_empty() && !flags.allow_empty {
        return Err(format!("{name} is empty; if it may be, pass --allow-empty"));
    }
    let report = checks.run(&name, &input);
    show(&report, flags);
    Ok(u8::from(!report.passed()))
}

fn show(report: &Report, flags: &Flags) {
    let default_filter = match flags.dump_input.iter().max() {
        Some(Dump::Always) => Some(DumpFilter::All),
        Some(Dump::Fail) if !report.passed() => Some(DumpFilter::Error),
        // Asking how to dump is asking for a dump.
        None if !report.passed()
            && flags.dump_input_filter.len() + flags.dump_input_context.len() > 0 =>
        {
            Some(DumpFilter::Error)
        }
        _ => None,
    };
    if default_filter.is_none() {
        report
            .remarks()
            .iter()
            .for_each(|remark| say(&format!("{remark}\n")));
    }
    report
        .failures()
        .iter()
        .for_each(|failure| say(&format!("{failure:#}\n\n")));
    if report.failure_count() > report.failures().len() {
        say(&format!(
            "{} checks failed; the first {} are shown\n",
            report.failure_count(),
            report.failures().len()
        ));
    }
    if let Some(default_filter) = default_filter {
        let filter = flags
            .dump_input_filter
            .iter()
            .copied()
            .max()
            .unwrap_or(default_filter);
        say(&report.dump(
            filter,
            flags
                .dump_input_context
                .iter()
                .max()
                .map_or(5, |&lines| lines as usize),
        ));
    }
}

/// Returns the name to show, and the contents.
fn read(path: &Path) -> Result<(String, Vec<u8>), String> {
    let (name, contents) = if path == "-" {
        let mut contents = Vec::new();
        (
            "<stdin>".to_string(),
            io::stdin().read_to_end(&mut contents).map(|_| contents),
        )
    } else {
        (path.display().to_string(), std::fs::read(path))
    };
    contents
        .map_err(|error| format!("cannot read {name}: {error}"))
        .map(|contents| (name, contents))
}

/// The exit status carries the verdict, even where nobody reads the explanation.
fn say(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
