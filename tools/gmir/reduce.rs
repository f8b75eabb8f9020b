//! `gmir reduce`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use gmir::internal::driver::Input;
use gmir::internal::text::Style;
use gmir::mir::Function;
use gmir::pipeline::{Error, Pipeline};
use gmir::semantics::Validator;

use crate::child;
use crate::console::{self, Failure};
use crate::input::InputFlags;
use crate::interrupt::Interrupt;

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

pub fn run(args: &Args) -> Result<u8, Failure> {
    if let (Ok(output), Ok(input)) = (args.output.canonicalize(), args.input.path.canonicalize())
        && output == input
    {
        let message = "the output would replace the input; name another file";
        return Err(message.to_owned().into());
    }
    let input = args.input.read()?;
    let interrupt = Interrupt::catch()?;
    let reduced = smallest(args, &input, &interrupt)?;
    let cause = if args.command.is_empty() {
        "no function is refused or differs"
    } else {
        "the command does not fail"
    };
    let text = reduced.ok_or(format!("there is nothing to reduce: {cause}"))?;
    console::write_file(&args.output, &text)?;
    Ok(0)
}

/// The smallest text found that has the fault of the input; `None` if that has none.
fn smallest(args: &Args, input: &Input, interrupt: &Interrupt) -> Result<Option<String>, String> {
    let Input { pipeline, file, .. } = input;
    let fault_of = |text: &str| {
        let Some(program) = args.command.first() else {
            interrupt.obey();
            return Ok(own_fault(pipeline, text));
        };
        let fault = command_fault(args, text, interrupt);
        // The command has ended, and its file is gone.
        interrupt.obey();
        fault.map_err(|error| format!("cannot run `{}`: {error}", program.display()))
    };
    let Some(wanted) = fault_of(&file.print(Style::Simplified))? else {
        return Ok(None);
    };
    let bar = indicatif::ProgressBar::new_spinner();
    let reduced = gmir::internal::inspect::reduce(pipeline, file, |text| {
        bar.set_message(format!("trying {} lines", text.lines().count()));
        fault_of(text).is_ok_and(|fault| fault.as_ref() == Some(&wanted))
    });
    bar.finish_and_clear();
    Ok(reduced)
}

/// What is wrong with the first faulty function, in words that do not change as it shrinks.
fn own_fault(pipeline: &Pipeline, text: &str) -> Option<String> {
    let file = pipeline.parse(text).ok()?;
    let mut worker = pipeline.worker();
    for before in &file.functions {
        let validator = Validator::new(pipeline.semantics());
        let unwatched = &mut |_, _: &Function| {};
        match worker.run_validated(&validator, &file.module, &mut before.clone(), unwatched) {
            Ok(conclusion) if conclusion.culprit.is_some() => return Some("differs".to_owned()),
            Err(Error::Refused(refusal)) => return Some(refusal.message),
            _ => {}
        }
    }
    None
}

/// How the user's command fails on `text`, if it does.
fn command_fault(
    args: &Args,
    text: &str,
    interrupt: &Interrupt,
) -> std::io::Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("reduced.mir");
    std::fs::write(&path, text)?;
    let mut command = Command::new(&args.command[0]);
    for word in &args.command[1..] {
        command.arg(if word == "{}" { path.as_os_str() } else { word });
    }
    if args.command.iter().all(|word| word != "{}") {
        command.arg(&path);
    }
    let limit = Duration::from_secs(args.timeout.into());
    let ended = child::run(&mut command, limit, child::Heard::StandardError, interrupt)?;
    Ok(match ended.status {
        None => Some("hangs".to_owned()),
        Some(status) if status.success() => None,
        Some(status) => Some(format!("{status}: {}", wording_of(&ended.messages))),
    })
}

/// The plain words of the first error up to its first opcode, without the numbers, registers and paths that
/// shrinking changes.
fn wording_of(messages: &str) -> String {
    let is_error = |line: &&str| line.to_lowercase().contains("error") || line.contains("***");
    let line = messages.lines().find(is_error).unwrap_or("");
    let mut words = Vec::new();
    for word in line.split_whitespace() {
        if word.starts_with("G_") {
            words.push(word);
            break;
        }
        if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            words.push(word);
        }
    }
    words.join(" ")
}
