//! Reads, runs and prints a file batch by batch, on all threads.

use std::io::{Read, Write};
use std::sync::Mutex;
use std::time::Instant;

use super::in_order;
use super::llc::{Llc, Stop};
use super::report::Report;
use crate::inspect::explain;
use crate::mir::{Function, Module};
use crate::pipeline::{Backend, Error, Pipeline, Worker};
use crate::text::{
    AnyTarget, Batch, Batches, Diagnostic, Dialect, ModuleText, Names, Printer, Reader, Style,
};

/// What came of one batch.
#[derive(Default)]
struct Done {
    text: Vec<u8>,
    /// Each function's name and line.
    names: Vec<(String, usize)>,
    messages: String,
    report: Report,
    error: Option<Error>,
}

pub(super) fn run(
    flags: &Llc,
    backends: &[Backend],
    input: impl Read + Send,
    output: &mut (dyn Write + Send),
    errors: &mut (dyn Write + Send),
) -> Result<(), Stop> {
    let started = Instant::now();
    let mut batches = Batches::new(input);
    let Some(first) = batches.next().transpose().map_err(Error::Input)? else {
        return Ok(());
    };
    let head = ModuleText::read(&first).map_err(Error::Input)?;
    let pipeline = match flags.target.pipeline(backends, head.triple()) {
        Err(_) if flags.target.runs_nothing() && flags.target.rules.is_none() => None,
        pipeline => Some(pipeline?),
    };
    for warning in pipeline
        .iter()
        .flat_map(|pipeline| pipeline.subtarget().warnings())
    {
        _ = writeln!(errors, "{}", Diagnostic::new(warning).render_warning(""));
    }
    let dialect: &dyn Dialect = pipeline.as_ref().map_or(&AnyTarget, |pipeline| pipeline);
    let (module, module_text) = head.into_parts(dialect);
    let mut report = Report::default();
    report.reading = started.elapsed();

    let all_cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = if batches.is_finished() {
        1
    } else {
        flags.threads.map_or_else(all_cores, usize::from)
    };
    // Output buffers go round, as fresh memory costs a page fault for every few lines.
    let buffers = Mutex::new(Vec::<Vec<u8>>::new());
    let buffer = || {
        buffers
            .lock()
            .ok()
            .and_then(|mut buffers| buffers.pop())
            .unwrap_or_default()
    };
    let start = || {
        let mut stage = Stage::new(flags, pipeline.as_ref(), &module, dialect);
        let first = &first;
        move |batch: Option<Result<Batch, Diagnostic>>| match batch {
            None => stage.batch(first, buffer()),
            Some(Ok(batch)) => stage.batch(&batch, buffer()),
            Some(Err(error)) => Done {
                error: Some(Error::Input(error)),
                ..Done::default()
            },
        }
    };
    let mut names = Names::default();
    let mut module_text = Some(&module_text);
    let deliver = |mut done: Done| {
        _ = errors.write_all(done.messages.as_bytes());
        done.error.map_or(Ok(()), Err)?;
        done.names
            .into_iter()
            .try_for_each(|(name, line)| names.insert(&name, line))
            .map_err(Error::Input)?;
        report.add(done.report);
        module_text
            .take()
            .map_or(Ok(()), |text| output.write_all(text.as_bytes()))
            .map_err(Stop::Write)?;
        output.write_all(&done.text).map_err(Stop::Write)?;
        done.text.clear();
        _ = buffers.lock().map(|mut buffers| buffers.push(done.text));
        Ok::<(), Stop>(())
    };
    in_order::run(
        threads,
        [None].into_iter().chain(batches.map(Some)),
        start,
        deliver,
    )?;
    if flags.stats {
        _ = errors.write_all(report.statistics().as_bytes());
    }
    if flags.time_passes {
        _ = errors.write_all(
            report
                .times(
                    pipeline.iter().flat_map(Pipeline::pass_names),
                    started.elapsed(),
                )
                .as_bytes(),
        );
    }
    Ok(())
}

/// One thread's reader, passes and printer.
struct Stage<'a> {
    flags: &'a Llc,
    module: &'a Module,
    reader: Reader<'a>,
    passes: Option<(&'a Pipeline, Worker<'a>)>,
    printer: Printer,
}

impl<'a> Stage<'a> {
    fn new(
        flags: &'a Llc,
        pipeline: Option<&'a Pipeline>,
        module: &'a Module,
        dialect: &'a dyn Dialect,
    ) -> Stage<'a> {
        let mut passes = pipeline.map(|pipeline| (pipeline, pipeline.worker()));
        if let Some((pipeline, worker)) = &mut passes {
            worker.workspace.trace = (flags.stats || flags.debug_only.is_some()).then(Vec::new);
            worker.combining.fired = flags.stats.then(Default::default);
            worker.times = flags
                .time_passes
                .then(|| pipeline.pass_names().map(|_| Default::default()).collect());
        }
        let printer = Printer::new(if flags.simplify_mir {
            Style::Simplified
        } else {
            Style::Full
        });
        Stage {
            flags,
            module,
            reader: Reader::new(module, dialect),
            passes,
            printer,
        }
    }

    fn batch(&mut self, batch: &Batch, text: Vec<u8>) -> Done {
        let mut done = Done {
            text,
            ..Done::default()
        };
        let is_timed = self.flags.time_passes;
        let now = || is_timed.then(Instant::now);
        for document in batch.functions() {
            let start = now();
            let function = self.reader.function(document).map_err(Error::Input);
            done.report.reading += start.map(|start| start.elapsed()).unwrap_or_default();
            match function.and_then(|mut function| {
                self.transform(&mut function, &mut done).map(|()| function)
            }) {
                Ok(mut function) => {
                    let start = now();
                    self.printer.function(&function, &mut done.text);
                    done.report.printing += start.map(|start| start.elapsed()).unwrap_or_default();
                    done.names
                        .push((std::mem::take(&mut function.name), function.first_line));
                    self.reader.recycle(function);
                }
                Err(error) => {
                    return Done {
                        error: Some(error),
                        ..done
                    };
                }
            }
        }
        if let Some((_, worker)) = &mut self.passes {
            done.report.passes = worker
                .times
                .iter_mut()
                .flatten()
                .map(std::mem::take)
                .collect();
            done.report.count_rewrites(
                worker
                    .combining
                    .fired
                    .iter_mut()
                    .flat_map(|fired| fired.drain()),
            );
        }
        done
    }

    fn transform(&mut self, function: &mut Function, done: &mut Done) -> Result<(), Error> {
        let flags = self.flags;
        let verify = |function: &Function| match flags.verify_machineinstrs {
            true => function
                .verify()
                .map_err(|error| Diagnostic::of_verifier(function, error)),
            false => Ok(()),
        };
        verify(function).map_err(Error::Input)?;
        let Some((pipeline, worker)) = &mut self.passes else {
            return Ok(());
        };
        // A refused function is written as it came, though a combiner may have run on it.
        let original = (flags.global_isel_abort != 1 && pipeline.pass_names().count() > 1)
            .then(|| function.clone());
        let outcome = worker.run(self.module, function);
        if let Some(steps) = &mut worker.workspace.trace {
            if flags.debug_only.is_some() {
                done.messages += &explain::describe_steps(pipeline.rules(), function, steps);
            }
            done.report.count_steps(steps, outcome.is_err());
            steps.clear();
        }
        match outcome {
            Err(Error::Refused(refusal)) if flags.global_isel_abort != 1 => {
                if flags.global_isel_abort == 2 {
                    done.messages += &(refusal.render_warning(&flags.input_name()) + "\n");
                }
                if let Some(original) = original {
                    *function = original;
                }
                function.header_mut().failed_isel = true;
                Ok(())
            }
            Err(error) => Err(error),
            Ok(()) => verify(function).map_err(|error| {
                Error::Input(error.with_note("a pass made this, which is a bug in it"))
            }),
        }
    }
}
