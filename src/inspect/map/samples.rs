//! What lowerings and custom actions make of samples. Two subtargets may give one name to very different code.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::inspect::cases::{Case, is_target_specific};
use crate::inspect::sample::{self, Ports};
use crate::inspect::subtargets::Variant;
use crate::inspect::variations;
use crate::legalize::{Step, Workspace};
use crate::mir::{Function, Opcode, Ty};
use crate::pipeline::Pipeline;
use crate::rules::{Action, Answer, Features, Query, Subtarget, TableId};

/// What came of one sample.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Product {
    /// How many there are of each legal operation, such as `G_LOAD s32`.
    Code(BTreeMap<String, usize>),
    Refusal(String),
}

/// Runs the samples of one row, on one subtarget after another. Most subtargets would repeat an earlier run.
pub(super) struct Sampler<'a> {
    pipeline: &'a Pipeline,
    cases: &'a [Case],
    word: Ty,
    /// For each case.
    runs: Vec<Vec<Run>>,
    features_of_tables: HashMap<TableId, Features>,
    all_features: Features,
}

/// A product, and all that the legalizer learned of the subtarget on its way there.
struct Run {
    product: Option<Arc<Product>>,
    answers: Vec<(Query, Answer)>,
    features_read: Features,
    /// Of those that were read.
    features_on: Features,
}

impl<'a> Sampler<'a> {
    pub fn new(pipeline: &'a Pipeline, cases: &'a [Case], word: Ty) -> Self {
        Sampler {
            pipeline,
            cases,
            word,
            runs: cases.iter().map(|_| Vec::new()).collect(),
            features_of_tables: HashMap::new(),
            all_features: pipeline.rules().features_from_bits(u128::MAX),
        }
    }

    /// The product of each of the `wanted` cases; `None` where no sample can be written.
    pub fn products(&mut self, variant: &Variant, wanted: &[usize]) -> Vec<Option<Arc<Product>>> {
        let (rules, subtarget) = (self.pipeline.rules(), &variant.subtarget);
        let watched = subtarget.watched();
        let mut answers = HashMap::new();
        let mut would_repeat = |run: &&Run| {
            subtarget.features().intersection(run.features_read) == run.features_on
                && run.answers.iter().all(|(query, answer)| {
                    answer
                        == answers
                            .entry(*query)
                            .or_insert_with(|| rules.answer(subtarget, query))
                })
        };
        let mut products = Vec::new();
        for &index in wanted {
            if let Some(run) = self.runs[index].iter().rfind(&mut would_repeat) {
                products.push(run.product.clone());
                continue;
            }
            let run = self.run(&watched, &self.cases[index]);
            products.push(run.product.clone());
            self.runs[index].push(run);
        }
        products
    }

    fn run(&mut self, watched: &Subtarget, case: &Case) -> Run {
        let rules = self.pipeline.rules();
        let mut workspace = Workspace::tracing();
        let (product, may_call) = self.legalize(watched, &mut workspace, case);
        let answers = workspace.answers().to_vec();
        let mut features_read = watched
            .take_features_asked()
            .union(rules.features_of_declarations());
        for (query, answer) in &answers {
            // Conditions on the instruction, and those within a rewrite, are not part of the answer.
            let is_rewrite = answer
                .decision
                .is_some_and(|it| it.action == Action::Rewrite);
            if answer.depends_on_instruction || is_rewrite {
                let known = self.features_of_tables.entry(query.table);
                features_read = features_read
                    .union(*known.or_insert_with(|| rules.mentions(query.table).features));
            }
        }
        if may_call {
            features_read = self.all_features;
        }
        Run {
            product: product.map(Arc::new),
            answers,
            features_read,
            features_on: watched.features().intersection(features_read),
        }
    }

    /// Also tells whether the calling convention may have had a say, as that may read any feature.
    fn legalize(
        &self,
        subtarget: &Subtarget,
        workspace: &mut Workspace,
        case: &Case,
    ) -> (Option<Product>, bool) {
        let rules = self.pipeline.rules();
        let legalized = self
            .sample(case)
            .and_then(|text| sample::legalize(self.pipeline, subtarget, workspace, &text));
        let Some((function, outcome)) = legalized else {
            return (None, false);
        };
        if let Err(refusal) = outcome {
            let reason = refusal.notes.last().cloned();
            return (
                reason.map(Product::Refusal),
                rules.convention(subtarget).is_some(),
            );
        }
        let steps = workspace.trace.as_deref().unwrap_or_default();
        let has_call = function
            .insts()
            .any(|inst| rules.is_frame_pseudo(function.inst(inst)));
        (code(case, steps, &function), has_call)
    }

    fn sample(&self, case: &Case) -> Option<String> {
        if case.opcode.is_intrinsic() || (is_target_specific(case.opcode) && !case.main.is_none()) {
            return None;
        }
        let variation = variations::plain(case).pop()?;
        Some(sample::function(
            case,
            &variation,
            self.word,
            Ports::Registers,
        ))
    }
}

/// What the case's own instruction became. The trace tells that from the code that brings the sample's values.
fn code(case: &Case, steps: &[Step], function: &Function) -> Option<Product> {
    let is_own = |step: &Step| step.opcode == case.opcode && step.query == case.query;
    let own = steps.iter().position(is_own)?;
    let is_below = |step: &&Step| step.depth > steps[own].depth;
    let length = steps[own + 1..].iter().take_while(is_below).count();
    let steps = &steps[own..=own + length];

    let mut operations = BTreeMap::new();
    let mut left = HashSet::new();
    for inst in function.insts() {
        let opcode = function.opcode(inst);
        // The trace has no names for these.
        let own_name = (opcode == Opcode::Target).then(|| function.opcode_name(inst));
        match function.intrinsic(inst).or(own_name) {
            Some(name) => *operations.entry(name.to_owned()).or_default() += 1,
            None => _ = left.insert(opcode),
        }
    }
    for (index, step) in steps.iter().enumerate() {
        let is_legal = step.decision.is_some_and(|it| it.is_legal());
        let leads_on = steps
            .get(index + 1)
            .is_some_and(|next| next.depth > step.depth);
        // A custom action may keep its instruction.
        if !step.folded && (is_legal || !leads_on) && left.contains(&step.opcode) {
            *operations.entry(operation(step)).or_default() += 1;
        }
    }
    Some(Product::Code(operations))
}

/// `G_ADD s32`, or `G_LOAD s32 (s8)` for an access that is narrower than its value.
fn operation(step: &Step) -> String {
    let (name, ty, accessed) = (step.opcode.name(), step.query.types[0], step.query.mem_type);
    if ty.is_none() {
        name.to_owned()
    } else if accessed.is_none() || accessed == ty {
        format!("{name} {ty}")
    } else {
        format!("{name} {ty} ({accessed})")
    }
}
