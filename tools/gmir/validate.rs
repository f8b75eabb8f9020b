//! `gmir validate`: a verdict on each function, a count of them, and the exit status.

mod exceptions;
mod files;

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use gmir::internal::semantics::{
    GenericSemantics, Report, Semantics, Solver, Tally, Validator, Verdict,
};
use gmir::mir::{Function, Module};
use gmir::pipeline::{Error, Pipeline, Worker};
use rayon::prelude::*;

use self::exceptions::{Exception, Exceptions, Shortfall};
use self::files::Files;
use crate::console::{self, Failure};
use crate::input::InputFlags;

const EXAMPLES: &str = "\
Examples:
  gmir validate -mtriple=amdgcn -mcpu=fiji add.mir
  gmir validate -mtriple=amdgcn -mcpu=fiji add.mir --prove
  gmir validate -mcpu=gfx1100 kernel.ll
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
    /// Check the functions of this file against those of FILE, and run no pass. Any triple will do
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
    /// Spend on each function only what the plugin does, which is in step with its size
    #[arg(long)]
    quick: bool,
    /// Chooses the inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Exit with 0 though functions are unknown or refused. Without this, each needs a line `# UNKNOWN: NAME: REASON` or
    /// `# REFUSED: NAME: REASON` in the file
    #[arg(long, conflicts_with_all = ["strict", "must_prove"])]
    allow_unknown: bool,
    /// Also exit with 1 if such a line is not needed, or if a function is only partly checked and has none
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

pub fn run(args: &Args) -> Result<u8, Failure> {
    let files = Files::read(&args.input, args.against.as_deref())?;
    let file = &files.before;
    let pipeline = files.pipeline.as_ref();
    let checker = Checker {
        validator: args.validator(pipeline.map_or(&GenericSemantics, Pipeline::semantics))?,
        module: &file.module,
        outputs: files.after.as_ref().map(|other| by_name(&other.functions)),
    };
    let mut summary = Summary::new(args, &files)?;
    let bar = console::progress_bar(file.functions.len());
    // Rewrites are counted through the whole file, so under a limit one worker does all.
    let mut lone = args
        .input
        .target
        .limit
        .map(|_| pipeline.map(Pipeline::worker));
    for chunk in file.functions.chunks(CHUNK) {
        let check = |worker: &mut Option<Worker>, before| {
            bar.inc(1);
            checker.check(worker.as_mut(), before)
        };
        let reports: Result<Vec<Report>, Error> = match &mut lone {
            Some(worker) => chunk.iter().map(|it| check(worker, it)).collect(),
            None => chunk
                .par_iter()
                .map_init(|| pipeline.map(Pipeline::worker), check)
                .collect(),
        };
        let reports = reports.map_err(|error| args.input.failure(error))?;
        for (function, report) in chunk.iter().zip(reports) {
            bar.suspend(|| summary.add(function.name(), &report))?;
        }
    }
    bar.finish_and_clear();
    Ok(summary.finish())
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.0..=1e6) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("expected a number of seconds, from 0 to 1000000"),
    }
}

fn by_name(functions: &[Function]) -> HashMap<&str, &Function> {
    functions
        .iter()
        .map(|function| (function.name(), function))
        .collect()
}

impl Args {
    fn validator<'a>(&self, target: &'a dyn Semantics) -> Result<Validator<'a>, String> {
        let mut validator = Validator::new(target)
            .with_seed(self.seed)
            .with_trials(self.trials);
        if self.quick {
            validator = validator.for_compile();
        }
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
    /// There is no worker for a triple that no back end serves.
    fn check(&self, mut worker: Option<&mut Worker>, before: &Function) -> Result<Report, Error> {
        let after = match (&self.outputs, &mut worker) {
            (None, Some(worker)) if !before.header().failed_isel => {
                return self.run_passes(worker, before);
            }
            (None, _) => before,
            (Some(outputs), _) => match outputs.get(before.name()) {
                Some(&after) => after,
                None => return Ok(Verdict::Unknown("the other file lacks it".to_owned()).into()),
            },
        };
        if after.header().failed_isel {
            return Ok(refused("it is marked `failedISel`"));
        }
        let mut validator = self.validator.clone();
        match worker.map(|worker| worker.subtarget(self.module, before)) {
            Some(Ok(subtarget)) => validator = validator.with_subtarget(subtarget),
            Some(Err(error)) => return Ok(Verdict::Unknown(error.to_string()).into()),
            None => {}
        }
        Ok(validator.examine(self.module, before, after))
    }

    fn run_passes(&self, worker: &mut Worker, function: &Function) -> Result<Report, Error> {
        let unwatched = &mut |_, _: &Function| {};
        match worker.run_validated(
            &self.validator,
            self.module,
            &mut function.clone(),
            unwatched,
        ) {
            Ok(conclusion) => Ok(conclusion.report),
            Err(Error::Refused(refusal)) => Ok(refused(&refusal.message)),
            Err(Error::Setup(error)) => Ok(Verdict::Unknown(error.to_string()).into()),
            Err(error) => Err(error),
        }
    }
}

fn refused(reason: &str) -> Report {
    Verdict::Unknown(format!("{REFUSED}{reason}")).into()
}

/// Prints the verdicts, and weighs them against the flags and the file's exceptions.
struct Summary<'a> {
    args: &'a Args,
    exceptions: Exceptions,
    tally: Tally,
    refused: usize,
    errors: Vec<String>,
}

impl<'a> Summary<'a> {
    fn new(args: &'a Args, files: &Files) -> Result<Summary<'a>, String> {
        let path = &args.input.path;
        let mut exceptions = Exceptions::default();
        if !args.allow_unknown {
            let mut labels: Vec<&str> = args.label.iter().map(String::as_str).collect();
            labels.extend(files.pipeline.as_ref().map(|it| it.subtarget().cpu()));
            labels.extend(files.triple.split('-').next());
            exceptions = Exceptions::read(&files.source, &labels)
                .map_err(|(line, message)| format!("{}:{line}: {message}", path.display()))?;
        }
        Ok(Summary {
            args,
            exceptions,
            tally: Tally::default(),
            refused: 0,
            errors: Vec::new(),
        })
    }

    fn add(&mut self, name: &str, report: &Report) -> Result<(), String> {
        let verdict = &report.verdict;
        self.tally.add(verdict);
        let shortfall = match verdict {
            Verdict::Unknown(reason) if reason.starts_with(REFUSED) => Some(Shortfall::Refused),
            Verdict::Unknown(_) => Some(Shortfall::Unknown),
            Verdict::Partial(_) if self.args.is_strict() => Some(Shortfall::Unknown),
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
            Shortfall::Refused | Shortfall::Unknown => !self.args.allow_unknown,
        }
    }

    /// Prints the errors and the count, and returns the exit status.
    fn finish(self) -> u8 {
        let path = self.args.input.path.display();
        let minds_stale = self.args.is_strict() && self.args.input.function.is_none();
        let mut errors = self.errors.clone();
        for Exception {
            line,
            names,
            shortfall,
            ..
        } in self.exceptions.unused()
        {
            if minds_stale && self.minds(*shortfall) {
                errors.push(format!(
                    "{path}:{line}: no function `{names}` is {shortfall}; remove the exception"
                ));
            }
        }
        let has_checked_nothing = self.tally == Tally::default();
        if has_checked_nothing && !self.args.allow_unknown {
            errors.push(format!("{path} has no function to check"));
        }
        errors.iter().for_each(|error| console::print_error(error));
        let refused = match self.refused {
            0 => String::new(),
            count => format!("; {count} of the unknown refused"),
        };
        _ = writeln!(anstream::stderr(), "gmir: {}{refused}", self.tally);
        u8::from(self.tally.differ > 0 || !errors.is_empty())
    }
}
