//! Printing that survives a closed pipe and notices a full disk.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};

pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Writes to standard output, in colour only on a terminal.
pub fn print(text: &str) -> Result<(), String> {
    let mut output = anstream::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write the output: {error}")),
        _ => Ok(()),
    }
}

pub fn print_error(message: &str) {
    let _ = writeln!(anstream::stderr(), "{RED}error{RED:#}: {message}");
}

/// Reports an error as "could not run".
pub fn exit_code(result: Result<u8, String>) -> ExitCode {
    ExitCode::from(result.inspect_err(|message| print_error(message)).unwrap_or(2))
}
