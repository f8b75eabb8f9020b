//! One thread's reader, passes and printer.

use std::fmt::Write;
use std::time::{Duration, Instant};

use super::llc::Llc;
use super::report::Report;
use crate::inspect::explain;
use crate::mir::{Function, Module};
use crate::pipeline::{Error, Pipeline, Worker};
use crate::text::{
    Batch, Diagnostic, Dialect, Document, Printer, Reader, Source, Style, print_function,
};

/// What came of one batch.
#[derive(Default)]
pub(super) struct Done {
    pub text: Vec<u8>,
    /// Each function's name and line.
    pub names: Vec<(String, usize)>,
    /// For standard error.
    pub messages: String,
    pub report: Report,
    pub error: Option<Error>,
}

pub(super) struct Stage<'a> {
    flags: &'a Llc,
    reader: Reader<'a>,
    /// `None` where no pass runs and no back end serves the triple.
    passes: Option<Passes<'a>>,
    printer: Printer,
}

struct Passes<'a> {
    flags: &'a Llc,
    module: &'a Module,
    pipeline: &'a Pipeline,
    /// Of the passes, in order.
    paths: Vec<&'a str>,
    worker: Worker<'a>,
}

/// How well a function stood up to the verifier before any pass ran.
#[derive(Clone, Copy, PartialEq)]
enum Soundness {
    Unchecked,
    Sound,
    /// It has a fault that llc does not see, and that the output may inherit.
    AcceptedByLlc,
}

impl<'a> Stage<'a> {
    pub fn new(
        flags: &'a Llc,
        pipeline: Option<&'a Pipeline>,
        module: &'a Module,
        dialect: &'a dyn Dialect,
    ) -> Stage<'a> {
        let style = if flags.simplify_mir {
            Style::Simplified
        } else {
            Style::Full
        };
        Stage {
            flags,
            reader: Reader::new(module, dialect),
            passes: pipeline.map(|pipeline| Passes::new(flags, module, pipeline)),
            printer: Printer::new(style),
        }
    }

    /// Prints into `text`, and stops at the first error.
    pub fn batch(&mut self, batch: &Batch, text: Vec<u8>) -> Done {
        let mut done = Done {
            text,
            ..Done::default()
        };
        for document in batch.functions() {
            if let Err(error) = self.function(document, &mut done) {
                done.error = Some(error);
                break;
            }
        }
        done
    }

    fn function(&mut self, document: Document, done: &mut Done) -> Result<(), Error> {
        let watch = Stopwatch::start(self.flags);
        let mut function = self.reader.function(document).map_err(Error::Input)?;
        done.report.reading += watch.elapsed();

        let soundness = self.verify_input(&function, done)?;
        if let Some(passes) = &mut self.passes {
            passes.run(&mut function, soundness, done)?;
        }

        let watch = Stopwatch::start(self.flags);
        let start = done.text.len();
        self.printer.function(&function, &mut done.text);
        if self.passes.is_some() && !self.flags.target.runs_nothing() {
            self.name_labels(&function, start, done);
        }
        done.report.printing += watch.elapsed();

        let name = function.name().to_owned();
        done.names.push((name, Source::of(&function).first_line));
        self.reader.recycle(function);
        Ok(())
    }

    /// llc prints the labels around an `invoke` with no name, and cannot read two such labels back. This names those of
    /// the function that was printed at `start`.
    fn name_labels(&self, function: &Function, start: usize, done: &mut Done) {
        const NAMELESS: &str = "<mcsymbol >";
        let mut blocks = function.layout().iter();
        if !blocks.any(|&block| function.is_landing_pad(block)) {
            return;
        }
        let printed = String::from_utf8_lossy(&done.text[start..]).into_owned();
        let Some((head, rest)) = printed.split_once(NAMELESS) else {
            return;
        };
        done.text.truncate(start + head.len());
        for (index, piece) in rest.split(NAMELESS).enumerate() {
            // No two functions of a file start on one line.
            let line = Source::of(function).first_line;
            let named = format!("<mcsymbol .Lgmir_label_{line}_{index}>{piece}");
            done.text.extend_from_slice(named.as_bytes());
        }
        let message =
            "MIR does not hold the exception table, so llc will write none for this function";
        let warning = Diagnostic::at_function(function, message);
        done.warn(
            self.flags,
            &warning.with_note("use the plugin for code that throws"),
        );
    }

    fn verify_input(&self, function: &Function, done: &mut Done) -> Result<Soundness, Error> {
        if !self.flags.verify_machineinstrs {
            return Ok(Soundness::Unchecked);
        }
        let Err(fault) = function.verify() else {
            return Ok(Soundness::Sound);
        };
        if let Err(error) = function.verify_as_llc() {
            return Err(Error::Input(Diagnostic::of_verifier(function, error)));
        }
        let warning = Diagnostic::of_verifier(function, fault)
            .with_note("llc's verifier does not see this, so the function is accepted");
        done.warn(self.flags, &warning);
        Ok(Soundness::AcceptedByLlc)
    }
}

impl<'a> Passes<'a> {
    fn new(flags: &'a Llc, module: &'a Module, pipeline: &'a Pipeline) -> Self {
        let mut worker = pipeline.worker();
        if flags.stats || flags.debug_only.is_some() {
            worker.workspace.trace = Some(Vec::new());
        }
        if flags.stats {
            worker.record_firings();
        }
        Passes {
            flags,
            module,
            pipeline,
            paths: pipeline.pass_names().collect(),
            worker,
        }
    }

    fn run(
        &mut self,
        function: &mut Function,
        soundness: Soundness,
        done: &mut Done,
    ) -> Result<(), Error> {
        let survives_refusal = self.flags.global_isel_abort != 1;
        // A refused function is written as it came, though other passes than the one that refuses may have changed it.
        let changes = |path: &&str| path.ends_with("/combine") || path.ends_with("/assign-banks");
        let may_have_changed = self.paths.iter().any(changes);
        let original = (survives_refusal && may_have_changed).then(|| function.clone());

        let outcome = self.run_passes(function, done);
        done.report.count_rewrites(self.worker.firings());
        if let Some(steps) = &mut self.worker.workspace.trace {
            if self.flags.debug_only.is_some() {
                done.messages += &explain::describe_steps(self.pipeline.rules(), function, steps);
            }
            let fate = match outcome {
                Ok(()) => "legalized",
                Err(_) => "refused",
            };
            done.report.count_function(fate);
            done.report.count_steps(steps);
            steps.clear();
        }
        match outcome {
            Ok(()) => self.verify_output(function, soundness, done),
            Err(Error::Refused(refusal)) if survives_refusal => {
                if self.flags.global_isel_abort == 2 {
                    done.warn(self.flags, &refusal);
                }
                if let Some(original) = original {
                    *function = original;
                }
                function.header_mut().failed_isel = true;
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// Times each pass, and prints what it made, as far as the flags ask.
    fn run_passes(&mut self, function: &mut Function, done: &mut Done) -> Result<(), Error> {
        let flags = self.flags;
        let paths = &self.paths;
        let report = &mut done.report;
        report.passes.resize(paths.len(), Duration::ZERO);
        let whole = Stopwatch::start(flags);
        let mut since_last = Stopwatch::start(flags);
        let mut watch = |place: usize, function: &Function| {
            report.passes[place] += since_last.elapsed();
            if flags.prints_after(paths[place]) {
                let text = print_function(function, Style::Simplified);
                _ = write!(done.messages, "# After {}\n{text}", paths[place]);
            }
            since_last = Stopwatch::start(flags);
        };
        let outcome = self.worker.run_watched(self.module, function, &mut watch);
        report.all_passes += whole.elapsed();
        outcome
    }

    /// The output must be as sound as the input was, and legal if the legalizer has run.
    fn verify_output(
        &mut self,
        function: &Function,
        soundness: Soundness,
        done: &mut Done,
    ) -> Result<(), Error> {
        const BUG: &str = "a pass made this, which is a bug in it";
        let verdict = match soundness {
            Soundness::Unchecked => return Ok(()),
            Soundness::Sound => function.verify(),
            Soundness::AcceptedByLlc => function.verify_as_llc(),
        };
        if let Err(error) = verdict {
            let error = Diagnostic::of_verifier(function, error);
            return Err(Error::Input(error.with_note(BUG)));
        }
        // Banks bring forms that the legalizer's tables do not know, such as a comparison that gives a word.
        let header = function.header();
        if self.pipeline.legalizes() && !header.failed_isel && !header.has_banks {
            for warning in self.worker.check_legal(self.module, function)? {
                done.warn(self.flags, &warning);
            }
        }
        Ok(())
    }
}

impl Done {
    fn warn(&mut self, flags: &Llc, warning: &Diagnostic) {
        let text = warning.render_warning(&flags.input_name());
        _ = writeln!(self.messages, "{text}");
    }
}

/// Reads the clock only under `-time-passes`.
struct Stopwatch(Option<Instant>);

impl Stopwatch {
    fn start(flags: &Llc) -> Stopwatch {
        Stopwatch(flags.time_passes.then(Instant::now))
    }

    fn elapsed(&self) -> Duration {
        self.0.map_or(Duration::ZERO, |start| start.elapsed())
    }
}
