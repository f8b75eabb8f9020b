use std::process::ExitCode;

use gmir::driver::Input;
use gmir::inspect::Explanation;
use gmir::pipeline::Pipeline;

use crate::console::{self, Failure};
use crate::input::InputFlags;

const EXAMPLES: &str = "\
Examples:
  gmir explain -mtriple=amdgcn -mcpu=bonaire load.mir
  gmir explain -mtriple=amdgcn -mcpu=bonaire load.mir --line 12 --json
  gmir explain -mtriple=amdgcn -mcpu=bonaire -mcpu=gfx900 load.mir";

/// Show the decisions behind each instruction that changes. With two -mcpu values, show where they part.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only the instruction on this line of the file
    #[arg(long, value_name = "N")]
    line: Option<usize>,
    /// Print one JSON object for each function and CPU
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputFlags,
}

pub fn run(args: Args) -> ExitCode {
    console::exit_code(explain(args))
}

fn explain(mut args: Args) -> Result<u8, Failure> {
    let cpus = &mut args.input.target.mcpu;
    *cpus = cpus
        .iter()
        .flat_map(|list| list.split(','))
        .map(str::to_owned)
        .collect();
    if cpus.len() > 2 {
        return Err("at most two CPUs can be compared".to_owned().into());
    }
    let Input { pipeline, file, .. } = args.input.read()?;
    let mut first = args.input.target.clone();
    first.mcpu.pop();
    let other = first
        .mcpu
        .first()
        .map(|_| first.pipeline(&gmir::targets::all(), file.module.triple()))
        .transpose()?;
    let mut is_refused = false;
    let mut is_shown = false;
    for function in &file.functions {
        let explain = |pipeline: &Pipeline| Explanation::new(pipeline, &file.module, function);
        let all: Result<Vec<_>, _> = other.iter().chain([&pipeline]).map(explain).collect();
        let all = all
            .map_err(|error| Failure::in_file(&error, &args.input.path))?
            .into_iter();
        let all: Vec<Explanation> = all
            .filter_map(|it| {
                if let Some(line) = args.line {
                    it.at_line(line)
                } else {
                    Some(it)
                }
            })
            .collect();
        is_refused = is_refused || all.iter().any(Explanation::is_refused);
        is_shown = is_shown || !all.is_empty();
        console::print(&match &all[..] {
            _ if args.json => all.iter().map(|it| it.to_json() + "\n").collect(),
            [first, second] => first.parting_from(second),
            _ => all.iter().map(Explanation::to_string).collect(),
        })?;
    }
    match args.line.filter(|_| !is_shown) {
        Some(line) => Err(format!("the legalizer decides nothing on line {line}").into()),
        None => Ok(is_refused.into()),
    }
}
