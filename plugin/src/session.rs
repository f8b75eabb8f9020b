//! gmir's work on one module, function by function.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use gmir::internal::inspect::Explanation;
use gmir::internal::pipeline::OwnFiles;
use gmir::mir::{Function, Inst, Module, Opcode};
use gmir::pipeline::{Error, Pipeline, Watcher, Worker};
use gmir::semantics::Validator;

use crate::admission::Door;
use crate::blame::{self, Fault};
use crate::bridge::{Answer, Host, Input, Options, Outcome, Question, Severity};
use crate::export::{Edit, Records};
use crate::import::{SeenModule, import};
use crate::setup::{Failure, Plan};
use crate::target_info;
use crate::validation::{self, Change};
use crate::watching;

/// A pipeline with the worker that borrows it. Invariant: `pipeline` is a leaked box, and is freed only after `worker`.
struct Engine {
    pipeline: NonNull<Pipeline>,
    worker: ManuallyDrop<Worker<'static>>,
}

impl Engine {
    fn new(pipeline: Pipeline) -> Engine {
        let pipeline = NonNull::from(Box::leak(Box::new(pipeline)));
        // SAFETY: by the invariant, the pipeline outlives the worker.
        let worker = ManuallyDrop::new(unsafe { pipeline.as_ref() }.worker());
        Engine { pipeline, worker }
    }

    fn parts(&mut self) -> (&Pipeline, &mut Worker<'static>) {
        // SAFETY: the pipeline lives as long as `self`, and nothing changes it.
        (unsafe { self.pipeline.as_ref() }, &mut self.worker)
    }

    fn renew_worker(&mut self) {
        // SAFETY: by the invariant, the pipeline outlives the worker.
        *self.worker = unsafe { self.pipeline.as_ref() }.worker();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // SAFETY: neither field is used again, and the worker, the pipeline's only borrower, goes first.
        unsafe {
            ManuallyDrop::drop(&mut self.worker);
            drop(Box::from_raw(self.pipeline.as_ptr()));
        }
    }
}

/// The state of one of LLVM's pipelines.
pub struct Session {
    /// `None` for a target that gmir lacks, where LLVM's passes can still be validated.
    engine: Option<Engine>,
    door: Door,
    /// The user's own, if there are any. LLVM checks the instructions that their rules make.
    own_files: Option<OwnFiles>,
    seen: SeenModule,
    records: Records,
    /// The function in hand.
    function: Function,
    /// A function as it was before one of LLVM's passes.
    observed: Option<Function>,
    validates: bool,
    explains: bool,
    is_watched: bool,
    tells_firings: bool,
    counts_firings: bool,
    tells_hosted: bool,
}

impl Session {
    /// `None`, after an error, if a flag or a rule file is wrong.
    pub fn open(plan: Plan, options: &Options, host: &Host) -> Option<Session> {
        let mut own_files = None;
        let (engine, door) = match plan.for_module(options) {
            Ok(pipeline) => {
                if let Some(doubt) = pipeline.doubt_of_passes() {
                    let message =
                        format!("gmir: this choice of passes may give wrong code: {doubt}");
                    host.report(Severity::Warning, &message, None);
                }
                own_files = OwnFiles::of(&pipeline);
                (Some(Engine::new(pipeline)), Door::default())
            }
            Err(Failure::Unsupported(_)) if options.passes.text() == "none" => {
                (None, Door::default())
            }
            Err(Failure::Unsupported(error)) => (None, Door::shut(&error)),
            Err(Failure::Faulty(error)) => {
                host.report(Severity::Error, &format!("gmir: {error}"), None);
                return None;
            }
        };
        let mut module = Module::new(&options.triple.text(), &options.data_layout.text());
        for flag in options.flags.iter() {
            module.set_default_flag(&flag.name.text(), flag.value);
        }
        Some(Session {
            engine,
            door,
            own_files,
            seen: SeenModule::new(module),
            records: Records::default(),
            function: Function::default(),
            observed: None,
            validates: options.validates,
            explains: options.explains,
            is_watched: options.is_watched,
            tells_firings: options.tells_firings,
            counts_firings: options.counts_firings,
            tells_hosted: options.tells_hosted,
        })
    }

    /// Drops whatever a panic may have left half changed.
    pub fn recover(&mut self) {
        if let Some(engine) = &mut self.engine {
            engine.renew_worker();
        }
        self.observed = None;
    }

    /// Frees what has grown with the functions so far.
    pub fn free_storage(&mut self) {
        self.function = Function::default();
        self.records = Records::default();
        if let Some(engine) = &mut self.engine {
            engine.worker.free_storage();
        }
    }

    /// What the rules say to one need of a function.
    pub fn admit(&mut self, question: &Question) -> Answer<'_> {
        let pipeline = self.engine.as_mut().map(|engine| engine.parts().0);
        self.door.answer(pipeline, question)
    }

    /// Runs the passes on `input`, and has LLVM apply the result.
    pub fn run(&mut self, input: &Input, host: &Host, may_hand_over: bool) -> Outcome {
        self.try_run(input, host, may_hand_over)
            .unwrap_or_else(|refusal| {
                let message = format!("gmir: {}", refusal.message);
                host.report(Severity::Refusal, &message, refusal.inst);
                Outcome::Refused
            })
    }

    fn try_run(
        &mut self,
        input: &Input,
        host: &Host,
        may_hand_over: bool,
    ) -> Result<Outcome, Refusal> {
        // LLVM tells some things only once, so they are noted even if this function is left to it.
        self.seen.add(input);
        let Some((pipeline, worker)) = self.engine.as_mut().map(Engine::parts) else {
            return Ok(Outcome::LeftToLlvm);
        };
        if pipeline.pass_names().next().is_none() {
            return Ok(Outcome::LeftToLlvm);
        }
        let module = &self.seen.module;
        let function = &mut self.function;
        import(input, function)?;
        if self.validates {
            target_info::copy(host, function);
        } else {
            // SAFETY: the function and its copies are used only in this call; `import` resets it before the next use.
            unsafe { target_info::lend(host, function) };
        }

        if may_hand_over && !input.globals.is_empty() && hand_over(module, function, host) {
            return Ok(Outcome::Again);
        }
        if self.explains
            && let Ok(explanation) = Explanation::new(&mut worker.twin(), module, function)
        {
            crate::print_to_stderr(&explanation.to_string());
        }
        if self.tells_firings || self.counts_firings || self.own_files.is_some() {
            worker.record_firings();
        }
        let watcher: &mut dyn Watcher = match self.is_watched {
            true => &mut { host },
            false => &mut |_, _: &Function| {},
        };
        let outcome = if self.validates {
            let validator = Validator::new(pipeline.semantics()).for_compile();
            (worker.run_validated(&validator, module, function, watcher)).map(Some)
        } else {
            worker.run_watched(module, function, watcher).map(|()| None)
        };
        let conclusion = outcome.map_err(|error| Refusal::of(&error, function))?;
        if self.tells_firings {
            watching::tell(worker.firings(), host);
        }
        if self.counts_firings {
            watching::count(worker.firings());
        }
        if self.tells_hosted && !function.header().legalized {
            watching::tell_hosted(worker, module, function, host);
        }

        let edit = Edit::new(input, function, &mut self.records);
        if edit.changes_anything() {
            if let Some(conclusion) = &conclusion {
                validation::conclude(conclusion, function.name(), host);
            }
            let Some(own) = &self.own_files else {
                edit.apply(host)?;
                return Ok(outcome_of(function));
            };
            let suspects = own.suspects(worker, module, function);
            match blame::apply_checked(edit, &suspects, own, pipeline, host) {
                Ok(()) => {}
                Err(Fault::Other(message)) => return Err(message.into()),
                Err(Fault::WrongRule(message)) => {
                    let message = format!("gmir: {message}; in function `{}`", function.name());
                    host.report(Severity::WrongRule, &message, None);
                    return Ok(Outcome::Refused);
                }
            }
        }
        Ok(outcome_of(function))
    }

    /// With no `finished_pass`, remembers the function. With one, validates what that pass made of it.
    pub fn observe(&mut self, input: &Input, host: &Host, finished_pass: &str) {
        let before = self.observed.take();
        self.seen.add(input);
        let imported = import(input, &mut self.function);
        target_info::copy(host, &mut self.function);
        if finished_pass.is_empty() {
            self.observed = imported.is_ok().then(|| self.function.clone());
            return;
        }
        let Some(before) = before.filter(|_| imported.is_ok()) else {
            return validation::count_unknown("the function is past gmir's limits");
        };
        let change = Change {
            pass: finished_pass,
            module: &self.seen.module,
            before: &before,
            after: &self.function,
        };
        validation::check(&change, self.engine.as_mut().map(Engine::parts), host);
    }
}

fn outcome_of(function: &Function) -> Outcome {
    let header = function.header();
    match (header.legalized, header.has_banks) {
        (true, true) => Outcome::Selectable,
        (true, false) => Outcome::Legal,
        (false, _) => Outcome::LeftToLlvm,
    }
}

/// Why a function fails, and at which instruction of the input.
struct Refusal {
    message: String,
    inst: Option<u32>,
}

impl From<String> for Refusal {
    fn from(message: String) -> Refusal {
        Refusal {
            message,
            inst: None,
        }
    }
}

impl Refusal {
    fn of(error: &Error, function: &Function) -> Refusal {
        let inst = match error {
            Error::Refused(diagnostic) => diagnostic.inst,
            _ => None,
        };
        Refusal {
            message: error.to_string(),
            inst: inst
                .and_then(|inst| function.inst(inst).origin.expand())
                .map(Inst::as_u32),
        }
    }
}

/// Has LLVM legalize the instructions that must change the target's function information, which a plugin cannot write.
/// Tells whether there were any.
fn hand_over(module: &Module, function: &Function, host: &Host) -> bool {
    if !module.triple().is_some_and(|it| it.starts_with("amdgcn")) {
        return false;
    }
    let mut has_any = false;
    for inst in function.insts() {
        if places_shared_variable(module, function, inst) {
            host.hand_over(inst.as_u32());
            has_any = true;
        }
    }
    has_any
}

/// Whether `inst` takes the address of a variable in AMDGPU's GDS or LDS that has no place yet.
fn places_shared_variable(module: &Module, function: &Function, inst: Inst) -> bool {
    const SHARED_SPACES: [u32; 2] = [2, 3];
    if function.inst(inst).opcode != Opcode::GlobalValue {
        return false;
    }
    let symbol = function.symbol(function.args(inst)[0]);
    let global = symbol.and_then(|symbol| symbol.global_in(module));
    global.is_some_and(|it| SHARED_SPACES.contains(&it.space) && it.absolute_address.is_none())
}
