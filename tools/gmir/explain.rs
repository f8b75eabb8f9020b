//! `gmir explain`

use gmir::internal::driver::Input;
use gmir::internal::inspect::{Explanation, why_not};

use crate::console::{self, Failure};
use crate::input::InputFlags;

const EXAMPLES: &str = "\
Examples:
  gmir explain -mtriple=amdgcn -mcpu=bonaire load.mir
  gmir explain -mtriple=amdgcn -mcpu=bonaire load.mir --line 12 --json
  gmir explain -mtriple=aarch64 -run-pass=prelegalizer-combiner,legalizer add.mir
  gmir explain -mtriple=aarch64 --why-not sub_of_add add.mir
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
    /// Say what kept this combiner's rule from firing, at the instructions that came closest. All passes run, unless
    /// -run-pass chooses some.
    #[arg(long, value_name = "RULE", conflicts_with = "json")]
    why_not: Option<String>,
    #[command(flatten)]
    input: InputFlags,
}

pub fn run(mut args: Args) -> Result<u8, Failure> {
    let lists = args.input.target.mcpu.iter();
    let cpus: Vec<String> = lists.flat_map(|it| it.split(',')).map(Into::into).collect();
    if cpus.len() > 2 {
        return Err("at most two CPUs can be compared".to_owned().into());
    }
    // The last CPU counts for reading, and the first gets a pipeline of its own.
    args.input.target.mcpu.clone_from(&cpus);
    let Input { pipeline, file, .. } = args.input.read()?;
    if let Some(rule) = &args.why_not {
        let pipeline = match args.input.target.run_pass.is_empty() {
            true => pipeline.with_all_passes()?,
            false => pipeline,
        };
        console::print(&why_not(
            &pipeline,
            &file.module,
            &file.functions,
            rule,
            args.line,
        )?)?;
        return Ok(0);
    }
    let mut pipelines = vec![pipeline];
    if let [first, _] = &cpus[..] {
        let mut flags = args.input.target.clone();
        flags.mcpu = vec![first.clone()];
        pipelines.insert(
            0,
            flags.pipeline(&gmir::targets::all(), file.module.triple())?,
        );
    }

    let mut workers: Vec<_> = pipelines.iter().map(|it| it.worker()).collect();
    let mut is_refused = false;
    let mut is_shown = false;
    for function in &file.functions {
        let mut explanations = Vec::new();
        for worker in &mut workers {
            let explanation = Explanation::new(worker, &file.module, function)
                .map_err(|error| args.input.failure(error))?;
            match args.line {
                Some(line) => explanations.extend(explanation.at_line(line)),
                None => explanations.push(explanation),
            }
        }
        is_refused |= explanations.iter().any(Explanation::is_refused);
        is_shown |= !explanations.is_empty();
        console::print(&match &explanations[..] {
            all if args.json => all.iter().map(|it| it.to_json() + "\n").collect(),
            [first, second] => first.parting_from(second),
            all => all.iter().map(Explanation::to_string).collect(),
        })?;
    }
    match args.line {
        Some(line) if !is_shown => Err(format!("no pass decides anything on line {line}").into()),
        _ => Ok(is_refused.into()),
    }
}
