use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use gmir::driver::Input;
use gmir::mir::Function;
use gmir::pipeline::Error;
use gmir::semantics::{Solver, Validator, Verdict};
use rayon::prelude::*;

use crate::console::{self, Failure};
use crate::input::{self, InputFlags};

const EXAMPLES: &str = "\
Examples:
  gmir validate -mtriple=amdgcn -mcpu=fiji add.mir
  gmir validate -mtriple=amdgcn -mcpu=fiji add.mir --prove
  llc-22 -mtriple=amdgcn -mcpu=fiji -run-pass=legalizer add.mir -o - | gmir validate -mtriple=amdgcn add.mir --against -";

/// Functions that are checked together, and then printed in order.
const CHUNK: usize = 256;

/// Check that passes keep the meaning of each function.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check the functions of this file against those of FILE, and run no pass
    #[arg(long, value_name = "AFTER")]
    against: Option<PathBuf>,
    /// Also prove loop-free functions
    #[arg(long)]
    prove: bool,
    /// Prove with an installed z3 or cvc5, in place of the built-in solver
    #[arg(long, value_name = "PROGRAM")]
    solver: Option<String>,
    /// The time limit for each proof
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = parse_seconds)]
    timeout: Duration,
    /// Inputs to try on each function
    #[arg(long, value_name = "N", default_value_t = Validator::DEFAULT_TRIALS, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// Chooses the inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also exit with 1 if a function is unknown
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    input: InputFlags,
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .filter(|seconds| (0.0..=1e6).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected a number of seconds, from 0 to 1000000".to_owned())
}

pub fn run(args: Args) -> ExitCode {
    console::exit_code(validate(&args))
}

fn validate(args: &Args) -> Result<u8, Failure> {
    let Input { pipeline, file, .. } = args.input.read()?;
    let mut target = args.input.target.clone();
    target.mtriple = Some(pipeline.subtarget().triple().to_owned());
    let against = args
        .against
        .as_deref()
        .map(|path| input::read(&target, path))
        .transpose()?;
    let outputs: Option<HashMap<&str, &Function>> = against
        .as_ref()
        .map(|it| it.file.functions.iter().map(|f| (f.name(), f)).collect());

    let mut validator = Validator::new(pipeline.semantics())
        .with_seed(args.seed)
        .with_trials(args.trials);
    if let Some(program) = &args.solver {
        std::process::Command::new(program)
            .arg("--version")
            .output()
            .map_err(|error| format!("cannot run `{program}`: {error}"))?;
    }
    if args.prove || args.solver.is_some() {
        validator = validator.with_proofs(
            args.solver
                .clone()
                .map_or(Solver::Embedded, Solver::Program),
            args.timeout,
        );
    }
    let bar = console::progress_bar(file.functions.len());
    let check = |worker: &mut gmir::pipeline::Worker, before: &Function| {
        bar.inc(1);
        let mut made = before.clone();
        let after = match &outputs {
            Some(outputs) => outputs
                .get(before.name())
                .copied()
                .ok_or("the other file lacks it".to_owned()),
            None => match worker.run(&file.module, &mut made) {
                Err(Error::Refused(refusal)) => Err(format!("refused: {}", refusal.message)),
                outcome => outcome.map(|()| Ok(&made))?,
            },
        };
        Ok(match after {
            Ok(after) if after.header().failed_isel => {
                Verdict::Unknown("refused: it is marked `failedISel`".to_owned())
            }
            Ok(after) => validator.check(&file.module, before, after),
            Err(reason) => Verdict::Unknown(reason),
        })
    };
    let mut found = false;
    for chunk in file.functions.chunks(CHUNK) {
        let verdicts: Result<Vec<Verdict>, Error> = chunk
            .par_iter()
            .map_init(|| pipeline.worker(), check)
            .collect();
        for (function, verdict) in chunk
            .iter()
            .zip(verdicts.map_err(|error| Failure::in_file(&error, &args.input.path))?)
        {
            found |= matches!(verdict, Verdict::Differs(_)) || args.strict && !verdict.holds();
            bar.suspend(|| console::print(&format!("{}: {verdict}\n", function.name())))?;
        }
    }
    bar.finish_and_clear();
    Ok(found.into())
}
