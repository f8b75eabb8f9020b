//! Printing that survives a closed pipe and notices a full disk.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use gmir::internal::driver::OutputFile;
use indicatif::{ProgressBar, ProgressStyle};

pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Why a subcommand could not run, ready to print.
pub struct Failure(String);

impl Failure {
    pub fn in_file(error: &gmir::pipeline::Error, path: &Path) -> Failure {
        Failure(error.render(&path.to_string_lossy()))
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure(format!("{RED}error{RED:#}: {message}"))
    }
}

impl From<gmir::pipeline::Error> for Failure {
    fn from(error: gmir::pipeline::Error) -> Failure {
        Failure(error.render(""))
    }
}

/// Writes to standard output, in colour only on a terminal.
pub fn print(text: &str) -> Result<(), String> {
    let mut output = anstream::stdout().lock();
    let written = output.write_all(text.as_bytes());
    match written.and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}"))
        }
        _ => Ok(()),
    }
}

/// Writes the whole file or leaves it as it was; `-` is standard output.
pub fn write_file(path: &Path, text: &str) -> Result<(), String> {
    if path.as_os_str() == "-" {
        return print(text);
    }
    let written = OutputFile::create(path)
        .and_then(|mut file| file.write_all(text.as_bytes()).and_then(|()| file.finish()));
    written.map_err(|error| format!("cannot write `{}`: {error}", path.display()))
}

pub fn print_error(message: &str) {
    let _ = writeln!(anstream::stderr(), "{RED}error{RED:#}: {message}");
}

pub fn print_warning(message: &str) {
    let _ = writeln!(anstream::stderr(), "{YELLOW}warning{YELLOW:#}: {message}");
}

pub fn print_progress(message: &str) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

/// Drawn only on a terminal.
pub fn progress_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(length as u64).with_style(style)
}

/// Reports an error as "could not run".
pub fn exit_code(result: Result<u8, impl Into<Failure>>) -> ExitCode {
    ExitCode::from(result.unwrap_or_else(|failure| {
        let _ = writeln!(anstream::stderr(), "{}", failure.into().0);
        2
    }))
}
