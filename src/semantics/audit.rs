//! Checks all that a pipeline does to one function: each pass where it changed something, and then the whole.

use super::local::{self, Findings, Promise, Prover};
use super::{Report, Validator, Verdict, routes};
use crate::mir::{Function, Inst, Module};

/// It is shown the function after each pass.
pub struct Audit<'a> {
    validator: Validator<'a>,
    module: &'a Module,
    prover: Prover,
    input: Function,
    /// The passes that changed something, in order.
    stages: Vec<Stage>,
    changed: usize,
    checked: usize,
    /// Why not all were checked, for the first pass that fell short.
    gap: Option<String>,
    /// The last stage is wrong.
    fault: Option<local::Fault>,
}

struct Stage {
    pass: String,
    output: Function,
}

/// What an [`Audit`] comes to.
#[non_exhaustive]
pub struct Conclusion {
    /// The verdict on all passes together.
    pub report: Report,
    /// For a difference, the first pass that shows it.
    pub culprit: Option<Culprit>,
}

/// A pass that changed the meaning of a function.
#[non_exhaustive]
pub struct Culprit {
    /// As it was given to [`Audit::check_pass`].
    pub pass: String,
    /// The function before that pass; or the first of all, if the pass alone shows no difference.
    pub before: Function,
    /// The function after that pass.
    pub after: Function,
    /// The [origins](crate::mir::InstData::origin) of the instructions that were changed where the difference starts,
    /// nearest first. Empty if it was seen only in a run of the whole function.
    pub suspects: Vec<Inst>,
}

impl<'a> Audit<'a> {
    /// `input` is the function before the first pass.
    pub fn new(validator: Validator<'a>, module: &'a Module, input: &Function) -> Audit<'a> {
        Audit {
            prover: validator.prover(input),
            validator,
            module,
            input: input.clone(),
            stages: Vec::new(),
            changed: 0,
            checked: 0,
            gap: None,
            fault: None,
        }
    }

    /// Checks what the pass named `pass` has made of the function that was last seen.
    pub fn check_pass(&mut self, pass: &str, promise: Promise, output: &Function) {
        let input = self.stages.last().map_or(&self.input, |it| &it.output);
        // Some instructions are wrong only once they count as legal.
        let is_as_legal = input.header().legalized == output.header().legalized;
        if self.fault.is_some() || is_as_legal && have_one_body(input, output) {
            return;
        }
        let functions = [input, output];
        let findings = match Validator::excess(functions) {
            Some(reason) => Findings::lacking(reason),
            None if promise == Promise::Bodies => routes::check(functions),
            None if promise == Promise::AllButLastCalls => super::tail_calls::check(functions),
            None if promise == Promise::Computations => super::flattening::check(functions),
            None => local::check(
                &self.validator,
                self.module,
                functions,
                promise,
                &mut self.prover,
            ),
        };
        self.changed += findings.changed;
        self.checked += findings.checked;
        self.fault = findings.fault;
        if self.gap.is_none() {
            self.gap = findings.gap.map(|gap| format!("in `{pass}`, {gap}"));
        }
        // The trials of the whole function run it with its calls.
        if promise == Promise::AllButLastCalls && self.fault.is_none() {
            return;
        }
        self.stages.push(Stage {
            pass: pass.to_owned(),
            output: output.clone(),
        });
    }

    /// Runs the first function and the last from their entries, and gives the verdict.
    pub fn finish(mut self) -> Conclusion {
        if let Some(fault) = self.fault.take() {
            let last = self.stages.len() - 1;
            return self.blame(last.checked_sub(1), last, fault.details, fault.suspects);
        }
        let output = self.stages.last().map_or(&self.input, |it| &it.output);
        if self.gap.is_none() && self.checked > 0 {
            self.validator = self.validator.backed();
        }
        let mut report = self.validator.run_whole(self.module, &self.input, output);
        if let Verdict::Differs(details) = &report.verdict
            && !self.stages.is_empty()
        {
            return self.find_culprit(details.clone());
        }
        report.verdict = report
            .verdict
            .with_changes(self.checked, self.changed, self.gap);
        Conclusion {
            report,
            culprit: None,
        }
    }

    /// `details` are those of the difference between the first function and the last.
    fn find_culprit(self, details: String) -> Conclusion {
        let difference = |from: Option<usize>, to: usize| {
            let (before, after) = (self.function_at(from), &self.stages[to].output);
            match self.validator.run_whole(self.module, before, after).verdict {
                Verdict::Differs(details) => Some(details),
                _ => None,
            }
        };
        let last = self.stages.len() - 1;
        let first_wrong = (0..last).find_map(|stage| Some((stage, difference(None, stage)?)));
        let (stage, details) = first_wrong.unwrap_or((last, details));
        let previous = stage.checked_sub(1);
        match previous.and_then(|_| difference(previous, stage)) {
            Some(details) => self.blame(previous, stage, details, Vec::new()),
            None => self.blame(None, stage, details, Vec::new()),
        }
    }

    /// With no stage, the input.
    fn function_at(&self, stage: Option<usize>) -> &Function {
        stage.map_or(&self.input, |stage| &self.stages[stage].output)
    }

    fn blame(
        mut self,
        from: Option<usize>,
        stage: usize,
        details: String,
        suspects: Vec<Inst>,
    ) -> Conclusion {
        let before = self.function_at(from).clone();
        let Stage { pass, output } = self.stages.swap_remove(stage);
        Conclusion {
            report: Verdict::Differs(details).into(),
            culprit: Some(Culprit {
                pass,
                before,
                after: output,
                suspects,
            }),
        }
    }
}

/// `output` is what a pass made of `input`, so the two have their pools in common.
fn have_one_body(input: &Function, output: &Function) -> bool {
    let is_same = |inst| {
        let [was, is] = [input, output].map(|function| function.inst(inst));
        let regs = || input.operands(inst).iter().filter_map(|it| it.reg());
        let kind = |function: &Function, reg| (function.ty(reg), function.reg(reg).class);
        (was.opcode, was.flags, was.name) == (is.opcode, is.flags, is.name)
            && input.operands(inst) == output.operands(inst)
            && (was.mems().map(|it| input.mem(it))).eq(is.mems().map(|it| output.mem(it)))
            && regs().all(|reg| kind(input, reg) == kind(output, reg))
    };
    let has_same_list = |&block| input.block(block).insts == output.block(block).insts;
    input.layout() == output.layout()
        && input.layout().iter().all(has_same_list)
        && input.insts().all(is_same)
}
