//! One thread's run of a pipeline, function by function.

use std::time::{Duration, Instant};

use super::{Error, Pass, Pipeline};
use crate::combine;
use crate::legalize::{Refusal, Workspace};
use crate::mir::{Function, Module};
use crate::rules::Subtarget;
use crate::text::Diagnostic;

/// Holds the storage that is reused from one function to the next.
pub struct Worker<'p> {
    pipeline: &'p Pipeline,
    pub(crate) workspace: Workspace,
    pub(crate) combining: combine::Workspace,
    /// The last subtarget that a function's attributes asked for, with its CPU and features.
    own_subtarget: Option<(String, String, Subtarget)>,
    /// By pass, if it is to be measured.
    pub(crate) times: Option<Vec<Duration>>,
}

impl<'p> Worker<'p> {
    pub(super) fn new(pipeline: &'p Pipeline) -> Worker<'p> {
        let (workspace, combining) = Default::default();
        Worker {
            pipeline,
            workspace,
            combining,
            own_subtarget: None,
            times: None,
        }
    }

    /// Runs every pass on `function`. One that is marked `failedISel` is left alone.
    pub fn run(&mut self, module: &Module, function: &mut Function) -> Result<(), Error> {
        if function.header().failed_isel {
            return Ok(());
        }
        let pipeline = self.pipeline;
        for (index, pass) in pipeline.passes.iter().enumerate() {
            let start = self.times.is_some().then(Instant::now);
            let subtarget = subtarget_of(pipeline, &mut self.own_subtarget, module, function)?;
            let outcome = match pass {
                Pass::Legalizer => {
                    pipeline
                        .legalizer
                        .legalize(&mut self.workspace, subtarget, module, function)
                }
                Pass::Combiner(combiner) => {
                    let context = combine::Context {
                        legalizer: &pipeline.legalizer,
                        subtarget,
                        module,
                        semantics: pipeline.semantics(),
                    };
                    combiner.run(&mut self.combining, context, function);
                    Ok(())
                }
            };
            if let Some((times, start)) = self.times.as_mut().zip(start) {
                times[index] += start.elapsed();
            }
            outcome.map_err(|refusal| refused(function, refusal))?;
            function.header_mut().legalized |= matches!(pass, Pass::Legalizer);
        }
        Ok(())
    }

    /// The pipeline's subtarget, as changed by the function's `target-cpu` and `target-features`.
    pub fn subtarget(&mut self, module: &Module, function: &Function) -> Result<&Subtarget, Error> {
        subtarget_of(self.pipeline, &mut self.own_subtarget, module, function)
    }
}

fn subtarget_of<'s>(
    pipeline: &'s Pipeline,
    last: &'s mut Option<(String, String, Subtarget)>,
    module: &Module,
    function: &Function,
) -> Result<&'s Subtarget, Error> {
    let ir = module.function(function.name());
    let [cpu, features] = ["target-cpu", "target-features"]
        .map(|key| ir.and_then(|ir| ir.attribute(key)).unwrap_or(""));
    let cpu = if cpu.is_empty() {
        pipeline.subtarget.cpu()
    } else {
        cpu
    };
    if cpu == pipeline.subtarget.cpu() && features.is_empty() {
        return Ok(&pipeline.subtarget);
    }
    let known = match last
        .take()
        .filter(|last| last.0 == cpu && last.1 == features)
    {
        Some(known) => known,
        None => {
            let all = format!("{},{features}", pipeline.attributes);
            let subtarget = pipeline
                .rules()
                .subtarget(pipeline.subtarget.triple(), cpu, &all)
                .map_err(|error| {
                    let error = Diagnostic::at_function(function, error.to_string());
                    Error::Input(error.with_note("the function's `target-cpu` attribute names it"))
                })?;
            (cpu.to_owned(), features.to_owned(), subtarget)
        }
    };
    Ok(&last.insert(known).2)
}

fn refused(function: &Function, refusal: Refusal) -> Error {
    let diagnostic = Diagnostic::at_inst(function, refusal.inst, refusal.message);
    let in_function = format!("in function `{}`", function.name());
    Error::Refused(
        refusal
            .notes
            .into_iter()
            .chain([in_function])
            .fold(diagnostic, Diagnostic::with_note),
    )
}
