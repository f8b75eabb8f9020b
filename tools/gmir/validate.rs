//! `gmir validate`: a verdict on each function, a count of them, and the exit status.

mod exceptions;

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use gmir::driver::Input;
use gmir::mir::{Function, Module};
use gmir::pipeline::{Error, Worker};
use gmir::rules::Subtarget;
use gmir::semantics::{Semantics, Solver, Tally, Validator, Verdict};
use rayon::prelude::*;

use self::exceptions::{Exception, Exceptions, Shortfall};
use crate::console::{self, Failure};
use crate::input::{self, InputFlags};

const EXAMPLES: &str = "\
Examples:
  gmir validate -mtriple=amdgcn -mcpu=fiji add.mir
  gmir validate -mtriple=amdgcn -mcpu=fiji add.mir --prove
  llc-22 -mtriple=amdgcn -mcpu=fiji -run-pass=legalizer add.mir -o - | gmir validate -mtriple=amdgcn add.mir --against -";

/// Functions that are checked together, and then printed in order.
const CHUNK: usize = 256;
/// What `--must-prove` allows for each proof: a few tenths of a second.
const PROOF_STEPS: u64 = 3_000_000;
/// How the reason starts where a pass gave no output.
const REFUSED: &str = "refused: ";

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
    /// Also exit with 1 if a function is unknown or refused, unless the file has `# UNKNOWN: NAME: REASON` or
    /// `# REFUSED: NAME: REASON`; or if such a line is not needed
    #[arg(long)]
    strict: bool,
    /// As --strict --prove, and a function that is only tested needs `# UNPROVED: NAME: REASON`. Proofs are limited by
    /// steps, not by time
    #[arg(long, conflicts_with_all = ["solver", "timeout"])]
    must_prove: bool,
    /// Also heed lines such as `# UNKNOWN(LABEL): ...`; the processor and the architecture are labels already
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    label: Vec<String>,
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
        .map(|path| input::read(&target, path));
    let against = against.transpose()?;
    let checker = Checker {
        validator: args.validator(pipeline.semantics())?,
        module: &file.module,
        outputs: against.as_ref().map(|other| by_name(&other.file.functions)),
    };
    let mut report = Report::new(args, pipeline.subtarget())?;
    let bar = console::progress_bar(file.functions.len());
    for chunk in file.functions.chunks(CHUNK) {
        let check = |worker: &mut Worker, before| {
            bar.inc(1);
            checker.check(worker, before)
        };
        let verdicts: Vec<Verdict> = chunk
            .par_iter()
            .map_init(|| pipeline.worker(), check)
            .collect::<Result<_, Error>>()
            .map_err(|error| Failure::in_file(&error, &args.input.path))?;
        for (function, verdict) in chunk.iter().zip(verdicts) {
            bar.suspend(|| report.add(function.name(), &verdict))?;
        }
    }
    bar.finish_and_clear();
    Ok(report.finish())
}

fn by_name(functions: &[Function]) -> HashMap<&str, &Function> {
    functions
        .iter()
        .map(|function| (function.name(), function))
        .collect()
}

impl Args {
    fn validator<'a>(&self, target: &'a dyn Semantics) -> Result<Validator<'a>, String> {
        let validator = Validator::new(target)
            .with_seed(self.seed)
            .with_trials(self.trials);
        Ok(if let Some(program) = &self.solver {
            std::process::Command::new(program)
                .arg("--version")
                .output()
                .map_err(|error| format!("cannot run `{program}`: {error}"))?;
            validator.with_proofs(Solver::Program(program.clone()), self.timeout)
        } else if self.must_prove {
            let an_hour = Duration::from_secs(3600);
            validator
                .with_proofs(Solver::Embedded, an_hour)
                .with_proof_steps(PROOF_STEPS)
        } else if self.prove {
            validator.with_proofs(Solver::Embedded, self.timeout)
        } else {
            validator
        })
    }

    fn is_strict(&self) -> bool {
        self.strict || self.must_prove
    }
}

struct Checker<'a> {
    validator: Validator<'a>,
    module: &'a Module,
    /// The functions of `--against`.
    outputs: Option<HashMap<&'a str, &'a Function>>,
}

impl Checker<'_> {
    fn check(&self, worker: &mut Worker, before: &Function) -> Result<Verdict, Error> {
        let mut made;
        let after = match &self.outputs {
            Some(outputs) => match outputs.get(before.name()) {
                Some(&after) => after,
                None => return Ok(Verdict::Unknown("the other file lacks it".to_owned())),
            },
            None => {
                made = before.clone();
                match worker.run(self.module, &mut made) {
                    Err(Error::Refused(refusal)) => return Ok(refused(&refusal.message)),
                    outcome => outcome?,
                }
                &made
            }
        };
        if after.header().failed_isel {
            return Ok(refused("it is marked `failedISel`"));
        }
        let subtarget = worker.subtarget(self.module, before)?;
        let validator = self.validator.clone().with_subtarget(subtarget);
        Ok(validator.check(self.module, before, after))
    }
}

fn refused(reason: &str) -> Verdict {
    Verdict::Unknown(format!("{REFUSED}{reason}"))
}

/// Prints the verdicts, and weighs them against the flags and the file's exceptions.
struct Report<'a> {
    args: &'a Args,
    exceptions: Exceptions,
    tally: Tally,
    refused: usize,
    errors: Vec<String>,
}

impl<'a> Report<'a> {
    fn new(args: &'a Args, subtarget: &Subtarget) -> Result<Report<'a>, String> {
        let path = &args.input.path;
        let mut exceptions = Exceptions::default();
        // A stream has been used up by now, and so has no exceptions.
        if args.is_strict() && path.is_file() {
            let source = std::fs::read(path)
                .map_err(|error| format!("cannot read `{}`: {error}", path.display()))?;
            let mut labels = vec![subtarget.cpu()];
            labels.extend(subtarget.triple().split('-').next());
            labels.extend(args.label.iter().map(String::as_str));
            exceptions = Exceptions::read(&String::from_utf8_lossy(&source), &labels)
                .map_err(|(line, message)| format!("{}:{line}: {message}", path.display()))?;
        }
        Ok(Report {
            args,
            exceptions,
            tally: Tally::default(),
            refused: 0,
            errors: Vec::new(),
        })
    }

    fn add(&mut self, name: &str, verdict: &Verdict) -> Result<(), String> {
        self.tally.add(verdict);
        let shortfall = match verdict {
            Verdict::Unknown(reason) if reason.starts_with(REFUSED) => Some(Shortfall::Refused),
            Verdict::Unknown(_) => Some(Shortfall::Unknown),
            Verdict::Tested { .. } => Some(Shortfall::Unproved),
            _ => None,
        };
        self.refused += usize::from(shortfall == Some(Shortfall::Refused));
        if let Some(shortfall) = shortfall
            && self.minds(shortfall)
            && !self.exceptions.excuse(name, shortfall)
        {
            let keyword = shortfall.keyword();
            self.errors.push(format!(
                "`{name}` is {shortfall}; if that is right, add `# {keyword}: {name}: REASON`"
            ));
        }
        console::print(&format!("{name}: {verdict}\n"))
    }

    fn minds(&self, shortfall: Shortfall) -> bool {
        match shortfall {
            Shortfall::Unproved => self.args.must_prove,
            Shortfall::Refused | Shortfall::Unknown => self.args.is_strict(),
        }
    }

    /// Prints the errors and the count, and returns the exit status.
    fn finish(self) -> u8 {
        let path = self.args.input.path.display();
        let saw_all = self.args.input.function.is_none();
        let stale = self
            .exceptions
            .unused()
            .filter(|exception| saw_all && self.minds(exception.shortfall))
            .map(|exception| {
                let Exception {
                    line,
                    names,
                    shortfall,
                    ..
                } = exception;
                format!("{path}:{line}: no function `{names}` is {shortfall}; remove the exception")
            });
        let errors: Vec<String> = self.errors.iter().cloned().chain(stale).collect();
        errors.iter().for_each(|error| console::print_error(error));
        let refused = match self.refused {
            0 => String::new(),
            count => format!("; {count} of the unknown refused"),
        };
        _ = writeln!(anstream::stderr(), "gmir: {}{refused}", self.tally);
        u8::from(self.tally.differ > 0 || !errors.is_empty())
    }
}
