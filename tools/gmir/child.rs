//! Runs one program of the user's, with a time limit.

use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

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
    let mut file = tempfile::tempfile()?;
    let output = match heard {
        Heard::StandardError => Stdio::null(),
        Heard::All => file.try_clone()?.into(),
    };
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(output)
        .stderr(file.try_clone()?)
        .spawn()?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break Some(status);
        }
        if started.elapsed() > limit || interrupt.has_come() {
            stop(&mut child)?;
            break None;
        }
        std::thread::sleep(Duration::from_millis(1));
    };
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    let messages = String::from_utf8_lossy(&bytes).into_owned();
    Ok(Ended { status, messages })
}

fn stop(child: &mut Child) -> io::Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        // This fails only if the group is gone already.
        _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    child.kill()?;
    child.wait().map(drop)
}
