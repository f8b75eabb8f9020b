//! Runs one program of the user's, with a time limit.

use std::io::{self};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use gmir::internal::{run_until, text_of};

use crate::interrupt::Interrupt;

pub struct Ended {
    /// `None` if it was stopped, for its time or by an interrupt.
    pub status: Option<ExitStatus>,
    /// The start of what was heard.
    pub messages: String,
}

/// Which of a program's output is kept.
#[derive(Clone, Copy)]
pub enum Heard {
    StandardError,
    All,
}

/// Its standard input is empty. Stopping it stops all that it started.
pub fn run(
    command: &mut Command,
    limit: Duration,
    heard: Heard,
    interrupt: &Interrupt,
) -> io::Result<Ended> {
    const MAX_BYTES: u64 = 1 << 20;
    let file = tempfile::tempfile()?;
    let output = match heard {
        Heard::StandardError => Stdio::null(),
        Heard::All => file.try_clone()?.into(),
    };
    command.process_group(0).stdin(Stdio::null());
    command.stdout(output).stderr(file.try_clone()?);
    let started = Instant::now();
    let status = run_until(command, || {
        started.elapsed() > limit || interrupt.has_come()
    })?;
    let messages = text_of(&file, MAX_BYTES)?;
    Ok(Ended { status, messages })
}
