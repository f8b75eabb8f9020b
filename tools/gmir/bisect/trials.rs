//! Runs of the user's command, each with other flags for the plugin.

use std::collections::HashMap;
use std::ffi::OsString;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::child::{self, Heard};
use crate::console;
use crate::interrupt::Interrupt;
use crate::records::{self, Remark};

pub struct Trials<'a> {
    command: &'a [OsString],
    /// `None` until the first run has shown how long one takes.
    timeout: Option<Duration>,
    interrupt: Interrupt,
    /// By their flags.
    done: HashMap<Vec<String>, Rc<Trial>>,
}

pub struct Trial {
    pub has_failed: bool,
    pub remarks: Vec<Remark>,
    pub output: String,
}

impl<'a> Trials<'a> {
    pub fn new(command: &'a [OsString], timeout: Option<Duration>) -> Result<Self, String> {
        Ok(Trials {
            command,
            timeout,
            interrupt: Interrupt::catch()?,
            done: HashMap::new(),
        })
    }

    pub fn fails(&mut self, title: &str, flags: &[String]) -> Result<bool, String> {
        Ok(self.run(title, flags)?.has_failed)
    }

    pub fn run(&mut self, title: &str, flags: &[String]) -> Result<Rc<Trial>, String> {
        if let Some(known) = self.done.get(flags) {
            return Ok(Rc::clone(known));
        }
        let trial = self.run_anew(title, flags);
        self.interrupt.obey();
        let trial = Rc::new(trial?);
        self.done.insert(flags.to_vec(), Rc::clone(&trial));
        Ok(trial)
    }

    fn run_anew(&mut self, title: &str, flags: &[String]) -> Result<Trial, String> {
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        // The functions that are left out must be free to fall back, and in silence, for `-Werror`.
        let flags = [flags, &["-global-isel-abort=0".to_owned()]].concat();
        let mut command = records::recording(self.command, &flags, folder.path());
        let started = Instant::now();
        let limit = self.timeout.unwrap_or(Duration::MAX);
        let ended = child::run(&mut command, limit, Heard::All, &self.interrupt)
            .map_err(|error| format!("cannot run `{}`: {error}", self.command[0].display()))?;
        (self.timeout).get_or_insert(10 * started.elapsed() + Duration::from_secs(10));
        let verdict = match ended.status {
            Some(status) if status.success() => "passes",
            Some(_) => "fails",
            None => "does not end",
        };
        console::print_progress(&format!("run {}: {title}: {verdict}", self.done.len() + 1));

        let trial = Trial {
            has_failed: verdict != "passes",
            remarks: records::read(folder.path())?,
            output: ended.messages,
        };
        // A compiler that crashes leaves a record, though it may be empty.
        if std::fs::read_dir(&folder).is_ok_and(|mut files| files.next().is_none())
            || trial.remarks.is_empty() && !trial.has_failed
        {
            return Err(format!(
                "the command compiled nothing through the plugin; it must use `gmir cc` or the flags of `gmir plugin`, \
                 and compile anew each time, as `make -B` does\n{}",
                trial.last_lines()
            ));
        }
        Ok(trial)
    }
}

impl Trial {
    /// The end of what the command printed, indented.
    pub fn last_lines(&self) -> String {
        let lines: Vec<&str> = self.output.lines().collect();
        let last = &lines[lines.len().saturating_sub(10)..];
        last.iter().map(|line| format!("  {line}\n")).collect()
    }
}
