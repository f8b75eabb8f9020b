//! Reads, runs and prints a file batch by batch, on all threads.

use std::io::{Read, Write};
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::time::Instant;

use super::in_order;
use super::llc::{Llc, Stop};
use super::report::Report;
use super::stage::{Done, Stage};
use crate::pipeline::{Backend, Error, Pipeline};
use crate::text::{AnyTarget, Batch, Batches, Diagnostic, Dialect, ModuleText, Names};

/// What a thread is given to do.
enum Job<'a> {
    /// The module's text borrows from the first batch, so that one outlives the threads.
    First(&'a Batch),
    Later(Result<Batch, Diagnostic>),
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
    let threads = match flags.threads {
        // Rewrites are counted through the whole file, in its order.
        _ if flags.target.limit.is_some() => 1,
        Some(threads) => threads.into(),
        None => std::thread::available_parallelism().map_or(1, usize::from),
    };
    let Some(first) = batches.next().transpose().map_err(Error::Input)? else {
        return Ok(());
    };
    let threads = if batches.is_finished() { 1 } else { threads };
    let (head, pipeline) = read_head(flags, backends, &first, threads)?;
    let pipeline = match pipeline {
        Ok(pipeline) => Some(pipeline),
        Err(_) if flags.target.runs_nothing() && !flags.target.has_own_rules() => None,
        Err(error) => return Err(error.into()),
    };
    let mut dialect: &dyn Dialect = &AnyTarget;
    if let Some(pipeline) = &pipeline {
        dialect = pipeline;
        for warning in pipeline.subtarget().warnings() {
            _ = writeln!(errors, "{}", Diagnostic::new(warning).render_warning(""));
        }
    }
    let (mut module, module_text) = head.into_parts(dialect);
    flags.target.apply_to(&mut module);

    let buffers = Buffers::default();
    let mut delivery = Delivery {
        output,
        errors,
        module_text: &module_text,
        buffers: &buffers,
        names: Names::default(),
        report: Report::default(),
    };
    delivery.report.reading = started.elapsed();
    let passes = || pipeline.iter().flat_map(Pipeline::pass_names);
    let is_idle = |name: &&String| !passes().any(|path| super::llc::names_pass(name, path));
    if let Some(name) = flags.print_after.iter().find(is_idle) {
        let error = Diagnostic::new(format!("`-print-after` names `{name}`, which does not run"));
        let note = format!("these do: {}", passes().collect::<Vec<_>>().join(", "));
        return Err(Error::Setup(error.with_note(note)).into());
    }
    let start_thread = || {
        let mut stage = Stage::new(flags, pipeline.as_ref(), &module, dialect);
        let buffers = &buffers;
        move |job: Job| match job {
            Job::First(batch) => stage.batch(batch, buffers.take()),
            Job::Later(Ok(batch)) => stage.batch(&batch, buffers.take()),
            Job::Later(Err(error)) => Done {
                error: Some(Error::Input(error)),
                ..Done::default()
            },
        }
    };
    let jobs = std::iter::once(Job::First(&first)).chain(batches.map(Job::Later));
    in_order::run(threads, jobs, start_thread, |done| delivery.deliver(done))?;

    let report = delivery.report;
    if flags.stats {
        _ = errors.write_all(report.statistics().as_bytes());
    }
    if flags.time_passes {
        _ = errors.write_all(report.times(passes(), started.elapsed()).as_bytes());
    }
    Ok(())
}

/// The module, and the pipeline for its triple. Where a flag gives the triple, the two are made side by side.
fn read_head<'a>(
    flags: &Llc,
    backends: &[Backend],
    first: &'a Batch,
    threads: usize,
) -> Result<(ModuleText<'a>, Result<Pipeline, Error>), Error> {
    std::thread::scope(|scope| {
        let load = || flags.target.pipeline(backends, None);
        let loader = (threads > 1 && flags.target.mtriple.is_some())
            .then(|| std::thread::Builder::new().spawn_scoped(scope, load).ok())
            .flatten();
        let head = ModuleText::read(first).map_err(Error::Input)?;
        let pipeline = match loader {
            Some(loader) => loader.join().unwrap_or_else(|panic| resume_unwind(panic)),
            None => flags.target.pipeline(backends, head.triple()),
        };
        Ok((head, pipeline))
    })
}

/// Output buffers go round, as fresh memory costs a page fault for every few lines.
#[derive(Default)]
struct Buffers(Mutex<Vec<Vec<u8>>>);

impl Buffers {
    fn take(&self) -> Vec<u8> {
        let spare = self.0.lock().ok().and_then(|mut spare| spare.pop());
        spare.unwrap_or_default()
    }

    fn give_back(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        if let Ok(mut spare) = self.0.lock() {
            spare.push(buffer);
        }
    }
}

/// Takes finished batches, in the order of the file.
struct Delivery<'a> {
    output: &'a mut (dyn Write + Send),
    errors: &'a mut (dyn Write + Send),
    /// Held back until the first batch has succeeded, so that a small file that fails prints nothing; then empty.
    module_text: &'a str,
    buffers: &'a Buffers,
    names: Names,
    report: Report,
}

impl Delivery<'_> {
    fn deliver(&mut self, done: Done) -> Result<(), Stop> {
        _ = self.errors.write_all(done.messages.as_bytes());
        if let Some(error) = done.error {
            return Err(error.into());
        }
        for (name, line) in done.names {
            self.names.insert(&name, line).map_err(Error::Input)?;
        }
        self.report.add(done.report);
        let module_text = std::mem::take(&mut self.module_text);
        for text in [module_text.as_bytes(), &done.text] {
            self.output.write_all(text).map_err(Stop::Write)?;
        }
        self.buffers.give_back(done.text);
        Ok(())
    }
}
