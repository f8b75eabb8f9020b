//! One thread's run of a pipeline, function by function.

use super::passes::Work;
use super::schedule::{BANKS, FIRST, LAST, LEGALIZER, Stage, Step};
use super::subtargets::Subtargets;
use super::{Agent, Error, Firing, Ledger, Pipeline};
use crate::legalize::{Hosted, Refusal, Workspace};
use crate::mir::limits::MAX_SIZE;
use crate::mir::{Editor, Function, Module};
use crate::passes::Context;
use crate::rules::Subtarget;
use crate::text::Diagnostic;
use crate::{banks, combine};

/// Holds the storage that is reused from one function to the next.
pub struct Worker<'p> {
    pub(super) pipeline: &'p Pipeline,
    pub(crate) workspace: Workspace,
    pub(crate) combining: combine::Workspace,
    pub(crate) banking: banks::Workspace,
    subtargets: Subtargets,
}

/// One pass of a pipeline, as a [`Watcher`] sees it.
#[derive(Clone, Copy)]
pub struct PassRun<'a> {
    /// Among [`Pipeline::pass_names`].
    pub place: usize,
    /// `STAGE/PASS`
    pub path: &'a str,
}

/// Follows the passes on one function.
pub trait Watcher {
    /// Whether a pass that right code does not need may run.
    fn allows(&mut self, _pass: PassRun) -> bool {
        true
    }

    /// Called after each pass that has run.
    fn after(&mut self, pass: PassRun, function: &Function);
}

impl<F: FnMut(usize, &Function)> Watcher for F {
    fn after(&mut self, pass: PassRun, function: &Function) {
        self(pass.place, function);
    }
}

impl<'p> Worker<'p> {
    pub(super) fn new(pipeline: &'p Pipeline) -> Worker<'p> {
        let mut combining = combine::Workspace::default();
        combining.ledger.limit = pipeline.limit;
        Worker {
            pipeline,
            workspace: Workspace::default(),
            combining,
            banking: banks::Workspace::default(),
            subtargets: Subtargets::default(),
        }
    }

    /// A new worker, whose count of rewrites goes on from this one's.
    #[doc(hidden)]
    pub fn twin(&self) -> Worker<'p> {
        let mut twin = Worker::new(self.pipeline);
        twin.combining.ledger.limit = self.combining.ledger.limit;
        twin.combining.ledger.made = self.combining.ledger.made;
        twin
    }

    /// Frees what has grown with the functions so far. Decisions and counts stay.
    #[doc(hidden)]
    pub fn free_storage(&mut self) {
        self.workspace.free_storage();
        self.combining.free_storage();
        self.banking.free_storage();
    }

    pub(crate) fn pipeline(&self) -> &'p Pipeline {
        self.pipeline
    }

    /// From here on, makes only `limit` more optional rewrites, and numbers them from 1.
    #[doc(hidden)]
    pub fn set_limit(&mut self, limit: Option<u64>) {
        self.combining.ledger.limit = limit;
        self.combining.ledger.made = 0;
    }

    /// From here on, keeps the [`firings`](Self::firings) of each run.
    #[doc(hidden)]
    pub fn record_firings(&mut self) {
        self.combining.ledger.entries = Some(Vec::new());
        self.workspace.applied = Some(Vec::new());
        self.banking.trace = Some(Vec::new());
    }

    /// The rules and optional passes that worked on the last function, in order.
    #[doc(hidden)]
    pub fn firings(&self) -> impl Iterator<Item = Firing<'p>> {
        let pipeline = self.pipeline;
        let entries = self.combining.ledger.entries.iter().flatten();
        entries.map(move |&entry| Firing { pipeline, entry })
    }

    /// Runs every pass on `function`. One that is marked `failedISel` is left alone, and one with the attribute
    /// `optnone` is only legalized.
    pub fn run(&mut self, module: &Module, function: &mut Function) -> Result<(), Error> {
        self.run_watched(module, function, &mut |_, _: &Function| {})
    }

    /// As [`run`](Self::run), and tells `watcher` of each pass.
    #[doc(hidden)]
    pub fn run_watched(
        &mut self,
        module: &Module,
        function: &mut Function,
        watcher: &mut dyn Watcher,
    ) -> Result<(), Error> {
        if let Some(entries) = &mut self.combining.ledger.entries {
            entries.clear();
        }
        if let Some(trace) = &mut self.banking.trace {
            trace.clear();
        }
        if function.header().failed_isel {
            return Ok(());
        }
        let pipeline = self.pipeline;
        if !pipeline.stages.is_empty() {
            require_moderate_size(function)?;
        }
        let subtarget = self.subtargets.of(pipeline, module, function)?;
        // Passes that follow each other share its tables.
        let mut editor = Editor::new(function);
        let declaration = module.function(editor.name());
        let is_optimized = declaration.is_none_or(|it| it.attribute("optnone").is_none());
        let mut next_place = 0;
        for stage in &pipeline.stages {
            let places = next_place..;
            next_place += stage.steps.len();
            if !is_due(stage, &editor, is_optimized) {
                continue;
            }
            let context = Context {
                rules: pipeline.rules(),
                subtarget,
                module,
                uniformity: Default::default(),
            };
            let checked_step = stage.first_that_needs_legal();
            for (place, step) in places.zip(&stage.steps) {
                if checked_step.is_some_and(|it| std::ptr::eq(it, step)) {
                    require_legal(pipeline, &editor, &context)?;
                }
                let path = &step.path;
                let pass = PassRun { place, path };
                let applies = (step.listed.as_ref()).is_none_or(|it| it.applies_to(subtarget));
                if !applies || !may_start(step, pass, &mut self.combining.ledger, watcher) {
                    continue;
                }
                let outcome = match step.pass.work {
                    Work::Legalize => editor.lend(|function| {
                        let legalizer = &pipeline.legalizer;
                        legalizer.legalize(&mut self.workspace, subtarget, module, function)?;
                        function.header_mut().legalized = true;
                        Ok(())
                    }),
                    Work::AssignBanks => {
                        let ledger = &mut self.combining.ledger;
                        assign_banks(pipeline, &mut self.banking, ledger, &mut editor, &context)
                    }
                    Work::Combine | Work::Peepholes => {
                        apply_rules(pipeline, &mut self.combining, step, &mut editor, &context);
                        Ok(())
                    }
                    Work::Change(run) | Work::Jump(run) => {
                        run(&mut editor, &context);
                        Ok(())
                    }
                    Work::Reroute(run) | Work::Flatten(run) => {
                        run(&mut editor);
                        Ok(())
                    }
                    Work::ChangeOrRefuse(run) => run(&mut editor, &context),
                };
                editor.commit();
                for (origin, rule) in self.workspace.applied.iter_mut().flat_map(std::mem::take) {
                    (self.combining.ledger).record(Agent::Table(rule), origin, None);
                }
                outcome.map_err(|refusal| refused(&editor, refusal))?;
                watcher.after(pass, &editor);
            }
        }
        editor.finish();
        // So the host's legalizer runs next.
        let is_unfinished = function.header().legalized
            && (pipeline
                .legalizer
                .hosted(subtarget, module, function)
                .next())
            .is_some();
        if is_unfinished && pipeline.legalizes() {
            function.header_mut().legalized = false;
        }
        Ok(())
    }

    /// The instructions of a function that the rules have left to the host's legalizer.
    #[doc(hidden)]
    pub fn hosted<'a>(
        &'a mut self,
        module: &'a Module,
        function: &'a Function,
    ) -> Result<impl Iterator<Item = Hosted<'a>>, Error> {
        let subtarget = self.subtargets.of(self.pipeline, module, function)?;
        Ok(self.pipeline.legalizer.hosted(subtarget, module, function))
    }

    /// Checks a legalized function against the tables. An instruction that they do not accept is an error. An
    /// intrinsic that no rule names gives a warning.
    #[doc(hidden)]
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
    #[doc(hidden)]
    pub fn subtarget(&mut self, module: &Module, function: &Function) -> Result<&Subtarget, Error> {
        self.subtargets.of(self.pipeline, module, function)
    }
}

/// An optional pass that is written in Rust counts as one rewrite from its start.
fn may_start(step: &Step, pass: PassRun, ledger: &mut Ledger, watcher: &mut dyn Watcher) -> bool {
    ledger.place = pass.place;
    match step.pass.work {
        _ if step.pass.is_needed => true,
        _ if !watcher.allows(pass) => false,
        Work::Combine | Work::Peepholes => !ledger.is_spent(),
        _ => ledger.admit(Agent::Pass, None),
    }
}

fn apply_rules(
    pipeline: &Pipeline,
    workspace: &mut combine::Workspace,
    step: &Step,
    editor: &mut Editor,
    context: &Context,
) {
    let Some(combiner) = &step.combiner else {
        return;
    };
    let own;
    let find = pipeline.backend.uniformity;
    let uniformity = match (find.filter(|_| combiner.asks_uniformity()), step.pass.work) {
        (None, _) => None,
        (Some(find), Work::Peepholes) => Some(context.uniformity.get_or_init(|| find(editor))),
        // A combiner changes too much for the passes after it to use what held before.
        (Some(find), _) => {
            own = find(editor);
            Some(&own)
        }
    };
    let context = combine::Context {
        legalizer: &pipeline.legalizer,
        subtarget: context.subtarget,
        module: context.module,
        uniformity,
    };
    combiner.run(workspace, context, editor);
}

/// Rules that declare no bank leave that to the host.
fn assign_banks(
    pipeline: &Pipeline,
    workspace: &mut banks::Workspace,
    ledger: &mut Ledger,
    editor: &mut Editor,
    context: &Context,
) -> Result<(), Refusal> {
    if let Some(files) = context.rules.banks().and_then(|it| Some((it, it.files?))) {
        return banks::cpu::assign(workspace, &pipeline.legalizer, files, context, editor);
    }
    let Some((banks, lanes)) = context.rules.banks().zip(pipeline.backend.lanes) else {
        return Ok(());
    };
    let context = banks::Context {
        rules: context.rules,
        legalizer: &pipeline.legalizer,
        banks,
        lanes,
        subtarget: context.subtarget,
        module: context.module,
    };
    let outcome = banks::assign(workspace, context, editor);
    for decided in workspace.trace.iter().flatten() {
        if !banks.rules[decided.rule].is_placement() {
            ledger.record(Agent::Bank(decided.rule), decided.origin, None);
        }
    }
    outcome
}

/// The bank rules say nothing of types that the legalizer never leaves, and would place them wrongly.
fn require_legal(pipeline: &Pipeline, function: &Function, context: &Context) -> Result<(), Error> {
    let fault = if !function.header().legalized {
        let message = format!("`{}` is not marked `legalized: true`", function.name());
        Some(Diagnostic::at_function(function, message))
    } else if let Some(left) = (pipeline.legalizer)
        .hosted(context.subtarget, context.module, function)
        .next()
    {
        let message = format!("{left} is left to the host, whose legalizer comes too late");
        Some(Diagnostic::at_inst(function, left.inst, message))
    } else if pipeline.legalizes() {
        None
    } else {
        let doubts = (pipeline.legalizer).check(context.subtarget, context.module, function);
        let first = doubts.into_iter().find(|doubt| doubt.is_error);
        first.map(|doubt| Diagnostic::at_inst(function, doubt.inst, doubt.message))
    };
    let note = "only a legal function can be given banks: run `legalizer` before `regbankselect`";
    fault.map_or(Ok(()), |it| Err(Error::Refused(it.with_note(note))))
}

fn require_moderate_size(function: &Function) -> Result<(), Error> {
    if function.size() <= MAX_SIZE {
        return Ok(());
    }
    let name = function.name();
    let message = format!("`{name}` has more than {MAX_SIZE} instructions and blocks");
    Err(Error::Refused(Diagnostic::at_function(function, message)))
}

fn is_due(stage: &Stage, function: &Function, is_optimized: bool) -> bool {
    match stage.name.as_str() {
        FIRST => !function.header().legalized,
        LEGALIZER => true,
        BANKS => !function.header().has_banks,
        LAST => function.header().legalized,
        _ => is_optimized,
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
