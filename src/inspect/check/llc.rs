//! Runs an installed llc on many small functions at once, though some of them make it crash or hang.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::inspect::subtargets::Variant;
use crate::pipeline::Error;
use crate::process::{run_until, text_of};

const FUNCTIONS_AT_ONCE: usize = 400;
/// Far more than so many small functions take.
const TIME_LIMIT: Duration = Duration::from_secs(20);

/// What llc made of one function.
pub(super) enum Reply {
    /// Its document in llc's output.
    Done(String),
    /// llc gave the function up, with this remark.
    Failed(String),
    /// llc crashed, hung or rejected it.
    Stopped(String),
}

pub(super) struct Llc<'a> {
    pub program: &'a Path,
    pub variant: &'a Variant,
    pub passes: &'a [&'a str],
}

impl Llc<'_> {
    /// `documents` each hold a function named `sample`. Fails if llc does not take the flags.
    pub fn run(&self, documents: &[&str]) -> Result<Vec<Reply>, Error> {
        self.try_run(documents).map_err(|error| {
            let (program, flags) = (self.program.display(), self.variant.flags().join(" "));
            Error::setup(format!("cannot run `{program} {flags}`: {error}"))
        })
    }

    fn try_run(&self, documents: &[&str]) -> io::Result<Vec<Reply>> {
        match self.run_once(&[])? {
            Ok(printed) if printed.errors.is_empty() => {}
            Ok(Printed { errors, .. }) | Err(errors) => {
                return Err(io::Error::other(errors.trim_end().to_owned()));
            }
        }
        let mut replies = Vec::new();
        for chunk in documents.chunks(FUNCTIONS_AT_ONCE) {
            self.run_apart(chunk, &mut replies)?;
        }
        Ok(replies)
    }

    /// Where llc stops, cuts the list at the function that it names, or else in half.
    fn run_apart(&self, documents: &[&str], replies: &mut Vec<Reply>) -> io::Result<()> {
        if documents.is_empty() {
            return Ok(());
        }
        let errors = match self.run_once(documents)? {
            Ok(printed) => {
                replies.extend(printed.replies(documents.len()));
                return Ok(());
            }
            Err(errors) => errors,
        };
        let reply = Reply::Stopped(reason_for_stop(&errors));
        let (before, after) = match crashed_function(&errors) {
            Some(index) if index < documents.len() => {
                (&documents[..index], &documents[index + 1..])
            }
            _ if documents.len() == 1 => (&documents[..0], &documents[..0]),
            _ => {
                let (first, second) = documents.split_at(documents.len() / 2);
                self.run_apart(first, replies)?;
                return self.run_apart(second, replies);
            }
        };
        self.run_apart(before, replies)?;
        replies.push(reply);
        self.run_apart(after, replies)
    }

    /// The inner error is what llc said when it did not finish.
    fn run_once(&self, documents: &[&str]) -> io::Result<Result<Printed, String>> {
        let mut input = tempfile::tempfile()?;
        for (index, document) in documents.iter().enumerate() {
            let renamed = document.replacen(" sample\n", &format!(" f{index}\n"), 1);
            input.write_all(renamed.as_bytes())?;
        }
        input.rewind()?;
        let output = tempfile::tempfile()?;
        let errors = tempfile::tempfile()?;
        let mut llc = Command::new(self.program);
        llc.args(self.variant.flags())
            .args(self.passes)
            .args(["-global-isel-abort=2", "-pass-remarks-missed=gisel*"])
            .args(["-simplify-mir", "-x=mir", "-o=-"])
            // Naming the frames of a crash takes longer than all the rest.
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(input)
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?);
        let started = Instant::now();
        let Some(status) = run_until(&mut llc, || started.elapsed() > TIME_LIMIT)? else {
            return Ok(Err("error: it does not finish".to_owned()));
        };
        let errors = text_of(&errors, u64::MAX)?;
        if !status.success() {
            return Ok(Err(errors));
        }
        let output = text_of(&output, u64::MAX)?;
        Ok(Ok(Printed { output, errors }))
    }
}

struct Printed {
    output: String,
    errors: String,
}

impl Printed {
    fn replies(&self, count: usize) -> Vec<Reply> {
        let silent = || Reply::Stopped("it printed nothing for the function".to_owned());
        let mut replies: Vec<Reply> = std::iter::repeat_with(silent).take(count).collect();
        let mut set = |name: &str, reply: Reply| {
            if let Some(slot) = index_of(name).and_then(|index| replies.get_mut(index)) {
                *slot = reply;
            }
        };
        for document in self.output.split("\n---\n") {
            if let Some(rest) = document.strip_prefix("name:") {
                set(rest.trim_start(), Reply::Done(format!("---\n{document}\n")));
            }
        }
        // The first remark on a function is the one that counts.
        for line in self.errors.lines().rev() {
            if let Some((remark, name)) = line.split_once(" (in function: ") {
                let remark = remark.trim_start_matches("remark: <unknown>:0:0: ");
                set(name, Reply::Failed(remark.to_owned()));
            }
        }
        replies
    }
}

/// 12, for text that starts with `f12`.
fn index_of(text: &str) -> Option<usize> {
    let mut numbers = text.strip_prefix('f')?.split(|c: char| !c.is_ascii_digit());
    numbers.next()?.parse().ok()
}

/// From the line `Running pass 'Legalizer' on function '@f12'`.
fn crashed_function(errors: &str) -> Option<usize> {
    index_of(errors.rsplit_once("on function '@")?.1)
}

fn reason_for_stop(errors: &str) -> String {
    let is_error = |line: &&str| line.contains("error:") || line.contains("ERROR:");
    let line = errors.lines().rfind(is_error);
    line.unwrap_or("it crashes").to_owned()
}
