use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use gmir::driver::Input;
use gmir::pipeline::{Error, Pipeline};
use gmir::semantics::{Validator, Verdict};
use gmir::text::Style;

use crate::console::{self, Failure};
use crate::input::InputFlags;

const EXAMPLES: &str = "\
With no command, the fault to keep is gmir's own: a refusal, or a difference that the validator finds.
With one, it is that command's way of failing: its exit status and the wording of its first error.
In the command, {} stands for the file; without it, the file is the last argument.

Examples:
  gmir reduce -mtriple=amdgcn -mcpu=fiji big.mir -o small.mir
  gmir reduce -mtriple=amdgcn big.mir -- llc-22 -mtriple=amdgcn -run-pass=legalizer -o /dev/null";

/// Shrink a file that is refused, validates wrongly or makes a command fail.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write the result, or - for standard output
    #[arg(short = 'o', value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// After this long, the command counts as hanging
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    timeout: u32,
    #[command(flatten)]
    input: InputFlags,
    /// The command that fails
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> ExitCode {
    console::exit_code(reduce(&args))
}

fn reduce(args: &Args) -> Result<u8, Failure> {
    if args.output.canonicalize().is_ok_and(|output| {
        args.input
            .path
            .canonicalize()
            .is_ok_and(|input| input == output)
    }) {
        return Err("the output would replace the input; name another file"
            .to_owned()
            .into());
    }
    let Input { pipeline, file, .. } = args.input.read()?;
    let folder =
        tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let fault = |text: &str| match &args.command[..] {
        [] => Ok(own_fault(&pipeline, text)),
        [program, ..] => command_fault(args, folder.path(), text)
            .map_err(|error| format!("cannot run `{}`: {error}", program.display())),
    };
    let bar = indicatif::ProgressBar::new_spinner();
    let reduced = fault(&file.print(Style::Simplified))?.and_then(|first| {
        gmir::inspect::reduce(&pipeline, &file, |text| {
            bar.set_message(format!("trying {} lines", text.lines().count()));
            fault(text).is_ok_and(|fault| fault.as_ref() == Some(&first))
        })
    });
    bar.finish_and_clear();
    let cause = if args.command.is_empty() {
        "no function is refused or differs"
    } else {
        "the command does not fail"
    };
    console::write_file(
        &args.output,
        &reduced.ok_or(format!("there is nothing to reduce: {cause}"))?,
    )?;
    Ok(0)
}

/// What is wrong with the first faulty function, in words that do not change as it shrinks.
fn own_fault(pipeline: &Pipeline, text: &str) -> Option<String> {
    let file = pipeline.parse(text).ok()?;
    let mut worker = pipeline.worker();
    file.functions.iter().find_map(|before| {
        let mut after = before.clone();
        match worker.run(&file.module, &mut after) {
            Err(Error::Refused(refusal)) => Some(refusal.message),
            Err(_) => None,
            Ok(()) => matches!(
                Validator::new(pipeline.semantics()).check(&file.module, before, &after),
                Verdict::Differs(_)
            )
            .then(|| "differs".to_owned()),
        }
    })
}

fn command_fault(args: &Args, folder: &Path, text: &str) -> std::io::Result<Option<String>> {
    let path = folder.join("reduced.mir");
    let mut errors = tempfile::tempfile_in(folder)?;
    std::fs::write(&path, text)?;
    let words = args.command[1..]
        .iter()
        .map(|word| if word == "{}" { path.as_os_str() } else { word });
    let last = args
        .command
        .iter()
        .all(|word| word != "{}")
        .then_some(path.as_os_str());
    let mut command = Command::new(&args.command[0]);
    let mut child = command
        .args(words.chain(last))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(errors.try_clone()?)
        .spawn()?;
    let deadline = Instant::now() + Duration::from_secs(args.timeout.into());
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if Instant::now() > deadline => {
                return child
                    .kill()
                    .and_then(|()| child.wait())
                    .map(|_| Some("hangs".to_owned()));
            }
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    let mut message = Vec::new();
    errors
        .rewind()
        .and_then(|()| errors.take(1 << 16).read_to_end(&mut message))?;
    Ok((!status.success()).then(|| {
        format!(
            "{status}: {}",
            wording_of(&String::from_utf8_lossy(&message))
        )
    }))
}

/// The plain words and opcodes of the first error, without the numbers, registers and paths that shrinking changes.
fn wording_of(messages: &str) -> String {
    let line = messages
        .lines()
        .find(|line| line.to_lowercase().contains("error") || line.contains("***"))
        .unwrap_or("");
    let is_stable =
        |word: &&str| word.starts_with("G_") || word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let words: Vec<&str> = line.split_whitespace().filter(is_stable).collect();
    words[..words
        .iter()
        .position(|word| word.starts_with("G_"))
        .map_or(words.len(), |at| at + 1)]
        .join(" ")
}
