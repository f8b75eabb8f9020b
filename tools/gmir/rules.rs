//! `gmir rules`

use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use gmir::internal::driver::{TargetFlags, accept_single_dashes};
use gmir::internal::inspect::{self, CheckOptions, Coverage};
use gmir::internal::testing::{Command, Script, discover};
use gmir::pipeline::Pipeline;

use crate::console::{self, Failure};

const EXAMPLES: &str = "\
Examples:
  gmir rules list G_ADD -mtriple=amdgcn -mcpu=fiji
  gmir rules lowerings
  gmir rules map -o map.html
  gmir rules check --rules my-rules/
  gmir rules check -mtriple=amdgcn -mcpu=gfx900 --llc
  gmir rules check --coverage test/
  gmir rules import -mtriple=arm-linux-gnueabihf -o arm/
  gmir rules upgrade my-rules/";

/// List, map, check, import and upgrade the rule tables.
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
    /// Print the reference of all that `lower NAME` can name
    Lowerings,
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
    /// Find gaps, cycles, dead rules and wrong lowerings, on every subtarget or those that the flags name
    Check(CheckArgs),
    /// Write a back end from the tables of the installed LLVM
    Import(crate::import::Args),
    /// Bring a rule folder of an earlier release up to date, in place, keeping its comments and edits
    Upgrade {
        #[arg(value_name = "DIR")]
        dir: PathBuf,
    },
}

#[derive(clap::Args)]
struct CheckArgs {
    /// Also ask this llc whether what the rules call legal is legal and can be selected, and whether the target's
    /// instructions that they make are as it describes them
    #[arg(long, value_name = "PROGRAM", conflicts_with = "coverage")]
    #[arg(num_args = 0..=1, default_missing_value = "llc-22")]
    llc: Option<PathBuf>,
    /// With --llc, check only those instructions
    #[arg(long, requires = "llc")]
    instructions: bool,
    /// Check only the combiners' rules whose name or file's path holds one of these texts
    #[arg(long, value_name = "TEXT", value_delimiter = ',', conflicts_with_all = ["llc", "coverage"])]
    rewrites: Vec<String>,
    /// List the rules that the RUN lines of these tests do not reach, and check nothing else
    #[arg(long, value_name = "PATH", num_args = 1..)]
    coverage: Vec<PathBuf>,
    /// With --coverage, exit with 1 if a smaller share of the rules is reached
    #[arg(long, value_name = "PERCENT", requires = "coverage")]
    #[arg(default_value_t = 0.0)]
    at_least: f64,
    #[command(flatten)]
    target: TargetFlags,
}

pub fn run(args: Args) -> Result<u8, Failure> {
    match args.task {
        Task::List { names, target } => list(&names, &target),
        Task::Lowerings => lowerings(),
        Task::Examples { file, target } => examples(&file, &target),
        Task::Map { output, target } => map(&output, &target),
        Task::Check(args) if args.coverage.is_empty() => check(&args),
        Task::Check(args) => cover(&args),
        Task::Import(args) => crate::import::run(&args),
        Task::Upgrade { dir } => upgrade(&dir),
    }
}

/// The one that the flags choose; or, where they name no triple, one for each back end that knows their CPU.
fn pipelines(target: &TargetFlags) -> Result<Vec<Pipeline>, Failure> {
    let all = gmir::targets::all();
    if target.triple(None).is_some() {
        return Ok(vec![target.pipeline(&all, None)?]);
    }
    let mut pipelines = Vec::new();
    let mut errors = Vec::new();
    for backend in target.backends(&all)? {
        let architecture = backend.architectures().first().copied();
        match target.pipeline(&all, architecture) {
            Ok(pipeline) => pipelines.push(pipeline),
            Err(error) => errors.push(error),
        }
    }
    let is_cpu_found = !target.mcpu.is_empty() && !pipelines.is_empty();
    match errors.into_iter().next() {
        Some(error) if !is_cpu_found => Err(error.into()),
        _ => Ok(pipelines),
    }
}

fn list(names: &[String], target: &TargetFlags) -> Result<u8, Failure> {
    for pipeline in pipelines(target)? {
        let subtarget = pipeline.subtarget();
        let text = inspect::list(pipeline.rules(), subtarget, names);
        let text = text.map_err(gmir::pipeline::Error::from)?;
        let heading = format!("# {}, {}", subtarget.triple(), subtarget.cpu());
        console::print(&format!("{heading}\n{text}"))?;
    }
    Ok(0)
}

fn upgrade(dir: &Path) -> Result<u8, Failure> {
    let upgrade = gmir::internal::upgrade::upgrade(dir, &gmir::targets::all())?;
    for path in &upgrade.written {
        console::print(&format!("wrote {}\n", path.display()))?;
    }
    if upgrade.written.is_empty() {
        console::print(&format!("{} is up to date\n", dir.display()))?;
    }
    for warning in &upgrade.warnings {
        console::print_warning(warning);
    }
    Ok(0)
}

fn lowerings() -> Result<u8, Failure> {
    console::print(gmir::internal::lowering_reference().trim_start())?;
    Ok(0)
}

fn map(output: &Path, target: &TargetFlags) -> Result<u8, Failure> {
    let pipelines = pipelines(target)?;
    let is_chosen = target.triple(None).is_some() || !target.mcpu.is_empty();
    let first = pipelines.first().filter(|_| is_chosen);
    let attrs = target.mattr.join(",");
    let page = inspect::map(&pipelines, first.map(Pipeline::subtarget), &attrs);
    console::write_file(output, &page)?;
    Ok(0)
}

fn examples(file: &str, target: &TargetFlags) -> Result<u8, Failure> {
    let pipeline = target.pipeline(&gmir::targets::all(), None)?;
    console::print(&inspect::examples(&pipeline, file)?)?;
    Ok(0)
}

fn check(args: &CheckArgs) -> Result<u8, Failure> {
    let options = CheckOptions {
        triple: args.target.triple(None),
        cpus: args.target.mcpu.clone(),
        attributes: args.target.mattr.join(","),
        rewrites: args.rewrites.clone(),
        llc: args.llc.clone(),
        plugin: match args.instructions {
            true => Some(crate::plugin::library(None)?),
            false => crate::plugin::library(None).ok(),
        },
        is_of_instructions: args.instructions,
    };
    let mut has_findings = false;
    for pipeline in pipelines(&args.target)? {
        let report = inspect::check(&pipeline, &options)?;
        has_findings |= !report.findings.is_empty();
        console::print(&report.to_string())?;
    }
    Ok(has_findings.into())
}

fn cover(args: &CheckArgs) -> Result<u8, Failure> {
    let mut coverage = Coverage::default();
    for pipeline in pipelines(&args.target)? {
        coverage.expect(&pipeline);
    }
    for test in discover(&args.coverage).map_err(|error| error.to_string())? {
        let Ok(script) = Script::read(&test) else {
            continue;
        };
        for mut flags in script.commands().filter_map(target_flags) {
            flags.rules.clone_from(&args.target.rules);
            flags.add_rules.clone_from(&args.target.add_rules);
            // A test of an error message need not be readable.
            if let Ok(input) = flags.read(&gmir::targets::all(), &test) {
                coverage.add(&input.pipeline, &input.file);
            }
        }
    }
    console::print(&coverage.to_string())?;
    Ok((100.0 * coverage.share() < args.at_least).into())
}

/// The part of a RUN line's command that chooses a pipeline.
#[derive(Parser)]
struct RunLine {
    #[command(flatten)]
    target: TargetFlags,
}

/// `None` for a command that is not gmir-llc.
fn target_flags(command: &Command) -> Option<TargetFlags> {
    if !matches!(command.program(), "llc" | "gmir-llc") {
        return None;
    }
    let known = RunLine::command();
    let is_target_flag = |word: &&String| {
        let name = word.trim_start_matches('-').split_once('=');
        let is_named = |flag: &clap::Arg| name.is_some_and(|it| flag.get_long() == Some(it.0));
        word.starts_with("-O") || known.get_arguments().any(is_named)
    };
    let flags = command.arguments().iter().filter(is_target_flag);
    let words = std::iter::once(command.program()).chain(flags.map(String::as_str));
    let words = accept_single_dashes(&known, words.map(Into::into));
    RunLine::try_parse_from(words).ok().map(|line| line.target)
}
