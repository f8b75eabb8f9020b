use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use gmir::driver::{TargetFlags, accept_single_dashes};
use gmir::inspect::{self, Coverage};
use gmir::pipeline::Pipeline;
use gmir::testing::{Script, discover};

use crate::console::{self, Failure};
use crate::input;

const EXAMPLES: &str = "\
Examples:
  gmir rules list G_ADD -mtriple=amdgcn -mcpu=fiji
  gmir rules map -o map.html
  gmir rules check --rules my-rules/
  gmir rules check --coverage test/";

/// List, map and check the rule tables.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    task: Task,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Print what is legal on a subtarget, and what happens to the rest
    List {
        /// Opcodes or intrinsics [default: all]
        #[arg(value_name = "OPCODE")]
        names: Vec<String>,
        #[command(flatten)]
        target: TargetFlags,
    },
    /// Write a web page of opcodes against types, coloured by action
    Map {
        /// Where to write, or - for standard output
        #[arg(short = 'o', value_name = "FILE.html", default_value = "-")]
        output: PathBuf,
        #[command(flatten)]
        target: TargetFlags,
    },
    /// Print MIR on which each rewrite rule fires, and on which each of its guards stops it
    Examples {
        /// Only the rules of files whose path holds this
        #[arg(value_name = "FILE", default_value = "", hide_default_value = true)]
        file: String,
        #[command(flatten)]
        target: TargetFlags,
    },
    /// Find gaps, cycles, dead rules and wrong lowerings, on every subtarget
    Check {
        /// List the rules that the RUN lines of these tests do not reach, and check nothing else
        #[arg(long, value_name = "PATH", num_args = 1..)]
        coverage: Vec<PathBuf>,
        /// With --coverage, exit with 1 if a smaller share of the rules is reached
        #[arg(
            long,
            value_name = "PERCENT",
            default_value_t = 0.0,
            requires = "coverage"
        )]
        at_least: f64,
        #[command(flatten)]
        target: TargetFlags,
    },
}

pub fn run(args: Args) -> ExitCode {
    console::exit_code(match args.task {
        Task::List { names, target } => list(&names, &target),
        Task::Examples { file, target } => examples(&file, &target),
        Task::Map { output, target } => map(&output, &target),
        Task::Check {
            coverage, target, ..
        } if coverage.is_empty() => check(&target),
        Task::Check {
            coverage,
            at_least,
            target,
        } => cover(&coverage, at_least, &target),
    })
}

/// The one that the flags choose; or, where they name no triple, one for each back end that knows their CPU.
fn pipelines(target: &TargetFlags) -> Result<Vec<Pipeline>, Failure> {
    let all = gmir::targets::all();
    let triples: Vec<Option<String>> = match target.triple(None) {
        None => target
            .backends(&all)?
            .iter()
            .map(|backend| backend.architectures().first().map(|&name| name.to_owned()))
            .collect(),
        triple => vec![triple],
    };
    let mut made: Vec<_> = triples
        .iter()
        .map(|triple| target.pipeline(&all, triple.as_deref()))
        .collect();
    if !target.mcpu.is_empty() && made.iter().any(Result::is_ok) {
        made.retain(Result::is_ok);
    }
    Ok(made.into_iter().collect::<Result<_, _>>()?)
}

fn list(names: &[String], target: &TargetFlags) -> Result<u8, Failure> {
    for pipeline in pipelines(target)? {
        let rules = pipeline.rules();
        let subtarget = pipeline.subtarget();
        let text = inspect::list(rules, subtarget, names).map_err(gmir::pipeline::Error::from)?;
        console::print(&format!(
            "# {}, {}\n{text}",
            subtarget.triple(),
            subtarget.cpu()
        ))?;
    }
    Ok(0)
}

fn map(output: &Path, target: &TargetFlags) -> Result<u8, Failure> {
    let pipelines = pipelines(target)?;
    let rules: Vec<_> = pipelines.iter().map(Pipeline::rules).collect();
    let first = pipelines
        .first()
        .filter(|_| target.triple(None).is_some() || !target.mcpu.is_empty())
        .map(Pipeline::subtarget);
    console::write_file(
        output,
        &inspect::map(&rules, first, &target.mattr.join(",")),
    )?;
    Ok(0)
}

fn examples(file: &str, target: &TargetFlags) -> Result<u8, Failure> {
    console::print(&inspect::examples(
        &target.pipeline(&gmir::targets::all(), None)?,
        file,
    )?)?;
    Ok(0)
}

fn check(target: &TargetFlags) -> Result<u8, Failure> {
    let mut found = false;
    for pipeline in pipelines(target)? {
        let report = inspect::check(&pipeline)?;
        found |= !report.findings.is_empty();
        console::print(&report.to_string())?;
    }
    Ok(found.into())
}

/// The part of a RUN line's command that chooses a pipeline.
#[derive(Parser)]
struct RunLine {
    #[command(flatten)]
    target: TargetFlags,
}

fn cover(paths: &[PathBuf], at_least: f64, target: &TargetFlags) -> Result<u8, Failure> {
    let mut coverage = Coverage::default();
    let pipelines = pipelines(target)?;
    pipelines
        .iter()
        .for_each(|pipeline| coverage.expect(pipeline));
    for test in discover(paths).map_err(|error| error.to_string())? {
        let Ok(script) = Script::read(&test) else {
            continue;
        };
        for command in script
            .commands()
            .filter(|command| matches!(command.program(), "llc" | "gmir-llc"))
        {
            let chooses = |word: &&String| {
                ["mtriple=", "march=", "mcpu=", "mattr=", "run-pass="]
                    .iter()
                    .any(|flag| word.trim_start_matches('-').starts_with(flag))
            };
            let words = [command.program()].into_iter().chain(
                command
                    .arguments()
                    .iter()
                    .filter(chooses)
                    .map(String::as_str),
            );
            let words = accept_single_dashes(
                &<RunLine as clap::CommandFactory>::command(),
                words.map(Into::into),
            );
            let Ok(RunLine { target: mut flags }) = RunLine::try_parse_from(words) else {
                continue;
            };
            flags.rules.clone_from(&target.rules);
            // A test of an error message need not be readable.
            if let Ok(input) = input::read(&flags, &test) {
                coverage.add(&input.pipeline, &input.file);
            }
        }
    }
    console::print(&coverage.to_string())?;
    Ok((100.0 * coverage.share() < at_least).into())
}
