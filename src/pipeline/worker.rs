//! One thread's run of a pipeline, function by function.

use std::time::{Duration, Instant};

use super::subtargets::Subtargets;
use super::{Error, Pass, Pipeline, arguments};
use crate::combine;
use crate::legalize::{Refusal, Workspace, box_narrow_floats};
use crate::mir::{Function, Module};
use crate::rules::Subtarget;
use crate::text::Diagnostic;

/// Holds the storage that is reused from one function to the next.
pub struct Worker<'p> {
    pipeline: &'p Pipeline,
    pub(crate) workspace: Workspace,
    pub(crate) combining: combine::Workspace,
    subtargets: Subtargets,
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
            subtargets: Subtargets::default(),
            times: None,
        }
    }

    /// Runs every pass on `function`. One that is marked `failedISel` is left alone, and one with the attribute
    /// `optnone` is not combined.
    pub fn run(&mut self, module: &Module, function: &mut Function) -> Result<(), Error> {
        if function.header().failed_isel {
            return Ok(());
        }
        let pipeline = self.pipeline;
        let subtarget = self.subtargets.of(pipeline, module, function)?;
        let declaration = module.function(function.name());
        let is_optimized = declaration.is_none_or(|it| it.attribute("optnone").is_none());
        if !function.header().legalized {
            box_narrow_floats(pipeline.rules(), function);
            arguments::extend_asserted_loads(function);
        }
        for (index, pass) in pipeline.passes.iter().enumerate() {
            let start = self.times.is_some().then(Instant::now);
            let outcome = match pass {
                Pass::Legalizer => {
                    pipeline
                        .legalizer
                        .legalize(&mut self.workspace, subtarget, module, function)
                }
                Pass::Combiner(_) if !is_optimized => continue,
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
            if outcome.is_ok() {
                for &(_, step) in pipeline
                    .backend
                    .steps
                    .iter()
                    .filter(|step| step.0 == pass.name())
                {
                    step(function, subtarget, module);
                }
            }
            if let Some((times, start)) = self.times.as_mut().zip(start) {
                times[index] += start.elapsed();
            }
            outcome.map_err(|refusal| refused(function, refusal))?;
            function.header_mut().legalized |= matches!(pass, Pass::Legalizer);
        }
        let is_legal = function.header().legalized && !pipeline.passes.is_empty();
        if let Some(step) = pipeline.backend.last_step.filter(|_| is_legal) {
            let start = self.times.is_some().then(Instant::now);
            let outcome = step(function, subtarget, module);
            let last_time = self.times.as_mut().and_then(|times| times.last_mut());
            if let Some((time, start)) = last_time.zip(start) {
                *time += start.elapsed();
            }
            outcome.map_err(|refusal| refused(function, refusal))?;
        }
        Ok(())
    }

    /// Checks a legalized function against the tables. An instruction that they reject is an error. Each that they do
    /// not vouch for, such as one that a Rust action kept, gives a warning.
    pub fn check_legal(
        &mut self,
        module: &Module,
        function: &Function,
    ) -> Result<Vec<Diagnostic>, Error> {
        let subtarget = self.subtargets.of(self.pipeline, module, function)?;
        let mut warnings = Vec::new();
        for doubt in self.pipeline.legalizer.check(subtarget, module, function) {
            let diagnostic = Diagnostic::at_inst(function, doubt.inst, doubt.message);
            if doubt.is_error {
                return Err(Error::Refused(diagnostic));
            }
            warnings.push(diagnostic);
        }
        Ok(warnings)
    }

    /// The pipeline's subtarget, as changed by the function's attributes.
    pub fn subtarget(&mut self, module: &Module, function: &Function) -> Result<&Subtarget, Error> {
        self.subtargets.of(self.pipeline, module, function)
    }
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
