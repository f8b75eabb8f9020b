//! The processes of one pipeline: waiting for them, and ending them with all that they started.
//!
//! What a command writes outside a pipe goes to a file, so nothing blocks on a reader, and a process that a command
//! leaves behind cannot hold the test up.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Seek};
use std::process::{self, Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const MAX_OUTPUT: u64 = 1 << 30;
const MAX_SHOWN: u64 = 1 << 14;

/// Where a stream goes.
pub(crate) enum Sink {
    File(File),
    Pipe(PipeWriter),
}

impl Sink {
    pub fn try_clone(&self) -> io::Result<Self> {
        match self {
            Self::File(file) => file.try_clone().map(Self::File),
            Self::Pipe(pipe) => pipe.try_clone().map(Self::Pipe),
        }
    }
}

impl From<Sink> for Stdio {
    fn from(sink: Sink) -> Self {
        match sink {
            Sink::File(file) => file.into(),
            Sink::Pipe(pipe) => pipe.into(),
        }
    }
}

/// Dropped before all of them have ended, it ends the process group of each.
#[derive(Default)]
pub(crate) struct Processes {
    children: Vec<Child>,
    /// What each wrote to standard error, unless that was redirected.
    errors: Vec<File>,
}

impl Processes {
    pub fn start(&mut self, command: &mut process::Command, errors: File) -> io::Result<()> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        self.children.push(command.spawn()?);
        self.errors.push(errors);
        Ok(())
    }

    /// Returns how each process ended. `may_go_on` is asked again and again, and its error ends the wait.
    pub fn wait(
        &mut self,
        output: &File,
        may_go_on: impl Fn() -> io::Result<()>,
    ) -> io::Result<Vec<ExitStatus>> {
        let statuses = wait_for(&mut self.children, || {
            may_go_on()?;
            let mut written = output.metadata()?.len();
            for file in &self.errors {
                written += file.metadata()?.len();
            }
            if written > MAX_OUTPUT {
                return Err(io::Error::other("the output grew past the limit of 1 GiB"));
            }
            Ok(())
        })?;
        self.children.clear();
        Ok(statuses)
    }

    /// The start of each process's errors, and then of `output`.
    pub fn printed(&self, output: &File) -> io::Result<String> {
        self.errors.iter().chain([output]).map(excerpt).collect()
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.children.iter_mut().for_each(end);
    }
}

fn wait_for(
    children: &mut [Child],
    may_go_on: impl Fn() -> io::Result<()>,
) -> io::Result<Vec<ExitStatus>> {
    let since = Instant::now();
    loop {
        let statuses = children.iter_mut().map(Child::try_wait);
        if let Some(statuses) = statuses.collect::<io::Result<_>>()? {
            return Ok(statuses);
        }
        may_go_on()?;
        // The standard library cannot wait with a time limit. This oversleeps by a tenth at most.
        let pause = since.elapsed() / 10;
        std::thread::sleep(pause.clamp(Duration::from_micros(200), Duration::from_millis(50)));
    }
}

/// With its process group, if it leads one. Each step fails only if there is nothing left to end.
fn end(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    _ = child.kill();
    _ = child.wait();
}

/// Runs `command` until it ends; or, with `None`, until it `must_stop`.
pub fn run_until(
    command: &mut process::Command,
    must_stop: impl Fn() -> bool,
) -> io::Result<Option<ExitStatus>> {
    let mut children = [command.spawn()?];
    let may_go_on = || match must_stop() {
        true => Err(io::ErrorKind::TimedOut.into()),
        false => Ok(()),
    };
    let waited = wait_for(&mut children, may_go_on).inspect_err(|_| end(&mut children[0]));
    Ok(waited.ok().map(|statuses| statuses[0]))
}

/// Up to `most` bytes of what a process wrote to `file`.
pub fn text_of(mut file: &File, most: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn excerpt(file: &File) -> io::Result<String> {
    let mut text = text_of(file, MAX_SHOWN)?.trim_end().to_owned();
    let left_out = file.metadata()?.len().saturating_sub(MAX_SHOWN);
    if left_out > 0 {
        text += &format!("\n… and {left_out} more bytes");
    }
    if !text.is_empty() {
        text.push('\n');
    }
    Ok(text)
}
