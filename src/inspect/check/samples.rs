//! Legalizes one small function for each opcode at each type, and validates what comes out.
//!
//! Few subtargets need to run a sample. One run shows which questions the sample puts to the tables, and each subtarget
//! that answers all of those in the same way would get the same code. Only Rust can tell such subtargets apart, so
//! after a custom action each CPU gets a run, and the first subtarget to be tried changes from sample to sample.
//!
//! A case at a large type costs most and says least, as its pieces are cases of their own. So it runs once for each
//! answer to its own query, and one at a vector is validated only if it takes a new way through the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::FindingKind;
use super::blame::{Fault, Trail};
use crate::inspect::cases::{Case, cases, sampled_opcodes};
use crate::inspect::outcome::Outcome;
use crate::inspect::sample::{self, Ports};
use crate::inspect::space::Space;
use crate::inspect::subtargets::{Family, Variant};
use crate::inspect::variations::{self, Variation};
use crate::legalize::{Cause, Step, Workspace};
use crate::mir::{Function, Opcode, Ty};
use crate::pipeline::Pipeline;
use crate::rules::{Action, Features, Query, RuleId, Rules, TableId};
use crate::semantics::{Validator, Verdict};
use crate::text::{File, Style, parse, print_function};

const TRIALS: u32 = 16;
const TRIALS_WHEN_LARGE: u32 = 4;

/// How many of its forms a large vector case is tried in. The next case takes others.
const FORMS_OF_A_VECTOR: usize = 2;

#[derive(Default)]
pub(super) struct Tally {
    /// The first case for each way of going wrong.
    pub faults: BTreeMap<Trail, Fault>,
    cases: usize,
    refused: usize,
    tested: usize,
    unknown: usize,
}

impl Tally {
    pub fn plus(mut self, other: Tally) -> Tally {
        self.cases += other.cases;
        self.refused += other.refused;
        self.tested += other.tested;
        self.unknown += other.unknown;
        for (trail, fault) in other.faults {
            self.note(trail, fault);
        }
        self
    }

    fn note(&mut self, trail: Trail, fault: Fault) {
        match self.faults.get_mut(&trail) {
            Some(known) => known.cases += fault.cases,
            None => _ = self.faults.insert(trail, fault),
        }
    }

    pub fn summary(&self) -> String {
        format!(
            "lowerings: {} cases; {} distinct outputs tested on {TRIALS} inputs each ({TRIALS_WHEN_LARGE} at large types); {} with no defined result; {} cases refused with a reason",
            self.cases, self.tested, self.unknown, self.refused,
        )
    }
}

pub(super) fn check(pipeline: &Pipeline, space: &Space, family: &Family) -> Tally {
    let opcodes = sampled_opcodes().into_par_iter().with_max_len(1);
    let tallies = opcodes.map(|opcode| check_opcode(pipeline, space, family, opcode));
    tallies.reduce(Tally::default, Tally::plus)
}

fn check_opcode(pipeline: &Pipeline, space: &Space, family: &Family, opcode: Opcode) -> Tally {
    let rules = pipeline.rules();
    let mentions = rules.mentions(rules.table(opcode));
    let relevant = |variant: &Variant| variant.subtarget.features().intersection(mentions.features);
    let mut seen: HashSet<Features> = family.cpus.iter().map(relevant).collect();
    let switched = family
        .switched
        .iter()
        .filter(|it| seen.insert(relevant(it)));
    let mut checker = Checker {
        pipeline,
        space,
        variants: family.cpus.iter().chain(switched).collect(),
        cpus: family.cpus.len(),
        answers: Answers {
            rules,
            cpus: &family.cpus,
            features_read: HashMap::new(),
            known: HashMap::new(),
        },
        workspaces: HashMap::new(),
        ways: HashSet::new(),
        samples: 0,
        tally: Tally::default(),
    };
    for case in cases(rules, opcode, &space.and(&mentions.types)) {
        checker.case(&case);
    }
    checker.tally
}

/// Which CPUs answer a query alike.
struct Answers<'a> {
    rules: &'a Rules,
    cpus: &'a [Variant],
    features_read: HashMap<TableId, Features>,
    known: HashMap<Query, Rc<[usize]>>,
}

impl Answers<'_> {
    /// For each CPU, the index of the first that gives its answer.
    fn classes(&mut self, query: &Query) -> Rc<[usize]> {
        if let Some(classes) = self.known.get(query) {
            return classes.clone();
        }
        let entry = self.features_read.entry(query.table);
        let read = *entry.or_insert_with(|| self.rules.mentions(query.table).features);
        let mut by_features = HashMap::new();
        let mut by_decision = HashMap::new();
        let mut class_of = |index: usize| {
            let subtarget = &self.cpus[index].subtarget;
            let features = subtarget.features().intersection(read);
            *by_features.entry(features).or_insert_with(|| {
                let answer = self.rules.answer(subtarget, query);
                if answer.depends_on_instruction {
                    return index;
                }
                *by_decision.entry(answer.decision).or_insert(index)
            })
        };
        let classes: Rc<[usize]> = (0..self.cpus.len()).map(&mut class_of).collect();
        self.known.insert(*query, classes.clone());
        classes
    }
}

/// Checks the cases of one opcode.
struct Checker<'a> {
    pipeline: &'a Pipeline,
    space: &'a Space,
    /// The CPUs, and after them the switched subtargets that the opcode's table can tell from those.
    variants: Vec<&'a Variant>,
    cpus: usize,
    answers: Answers<'a>,
    /// By variant, as each remembers its decisions.
    workspaces: HashMap<usize, Workspace>,
    ways: HashSet<Way>,
    /// How many have been tried.
    samples: usize,
    tally: Tally,
}

/// What the runs of a vector case at different numbers of lanes have in common.
#[derive(PartialEq, Eq, Hash)]
struct Way {
    lanes: [Ty; 3],
    rules: BTreeSet<RuleId>,
}

impl Way {
    fn of(case: &Case, steps: &[Step]) -> Way {
        let decisions = steps.iter().filter_map(|step| step.decision);
        Way {
            lanes: case.query.types.map(Ty::lane),
            rules: decisions.map(|decision| decision.rule).collect(),
        }
    }
}

/// One form of one case, and what has come of it so far.
struct Sample<'a> {
    case: &'a Case,
    variation: &'a Variation,
    size: Size,
    text: String,
    file: File,
    outputs: HashSet<String>,
    is_refused: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    /// Scalars of up to two words, and pairs that fit one.
    Small,
    LargeScalar,
    LargeVector,
}

impl Size {
    fn of(case: &Case, word: Ty) -> Size {
        let types = || case.query.types.iter().filter(|ty| !ty.is_none());
        if types().any(|ty| ty.is_vector() && (ty.lanes() > 2 || ty.bits() > word.bits())) {
            Size::LargeVector
        } else if types().any(|ty| ty.bits() > 2 * word.bits()) {
            Size::LargeScalar
        } else {
            Size::Small
        }
    }
}

impl Checker<'_> {
    fn case(&mut self, case: &Case) {
        let rules = self.pipeline.rules();
        let classes = self.answers.classes(&case.query);
        let mut outcomes = HashSet::new();
        let mut asks_more = false;
        let mut newly_switched = Vec::new();
        for (index, variant) in self.variants.iter().enumerate() {
            if classes.get(index).is_some_and(|&class| class != index) {
                continue;
            }
            let is_new = outcomes.insert(Outcome::of(rules, &variant.subtarget, case));
            if index < self.cpus {
                asks_more |= rules
                    .answer(&variant.subtarget, &case.query)
                    .depends_on_instruction;
            } else if is_new {
                newly_switched.push(index);
            }
        }
        let mut variations = match asks_more {
            true => variations::all(case),
            false => variations::plain(case),
        };

        let size = Size::of(case, self.space.word);
        if size == Size::LargeVector {
            let first = self.tally.cases * FORMS_OF_A_VECTOR % variations.len();
            variations.rotate_left(first);
            variations.truncate(FORMS_OF_A_VECTOR);
        }

        let mut is_refused = false;
        for variation in &variations {
            let text = sample::function(case, variation, self.space.word, Ports::Registers);
            let Ok(file) = parse(&text, &self.variants[0].subtarget) else {
                continue;
            };
            let mut sample = Sample {
                case,
                variation,
                size,
                text,
                file,
                outputs: HashSet::new(),
                is_refused: false,
            };
            self.run_on_cpus(&mut sample);
            for &index in &newly_switched {
                self.run(&mut sample, index);
            }
            is_refused |= sample.is_refused;
        }
        self.tally.cases += 1;
        self.tally.refused += usize::from(is_refused);
    }

    fn run_on_cpus(&mut self, sample: &mut Sample) {
        let mut waiting: Vec<usize> = (0..self.cpus).collect();
        waiting.rotate_left(self.samples % self.cpus);
        self.samples += 1;
        while let Some(&index) = waiting.first() {
            self.run(sample, index);
            if sample.size != Size::Small {
                let classes = self.answers.classes(&sample.case.query);
                waiting.retain(|&other| classes[other] != classes[index]);
                continue;
            }
            let steps = self.workspaces[&index].trace.as_deref().unwrap_or_default();
            let mut alike = waiting.clone();
            let mut asked = HashSet::new();
            for step in steps.iter().filter(|step| !step.folded) {
                if alike.len() > 1 && asked.insert(step.query) {
                    let classes = self.answers.classes(&step.query);
                    alike.retain(|&other| classes[other] == classes[index]);
                }
            }
            if steps.iter().any(is_custom) {
                let cpu = |index: usize| self.variants[index].subtarget.cpu();
                alike.retain(|&other| cpu(other) == cpu(index));
            }
            waiting.retain(|other| !alike.contains(other));
        }
    }

    fn run(&mut self, sample: &mut Sample, index: usize) {
        let variant = self.variants[index];
        let workspace = self
            .workspaces
            .entry(index)
            .or_insert_with(Workspace::tracing);
        let mut output = sample.file.functions[0].clone();
        let legalizer = self.pipeline.legalizer();
        let module = &sample.file.module;
        let outcome = legalizer.legalize(workspace, &variant.subtarget, module, &mut output);
        let steps = workspace.trace.as_deref().unwrap_or_default();
        let (trail, notes) = match outcome {
            Err(refusal) => {
                sample.is_refused = true;
                let kind = match refusal.cause {
                    Cause::Stated => return,
                    Cause::NoRule => FindingKind::Gap,
                    Cause::Loop => FindingKind::Cycle,
                    Cause::Inapplicable => FindingKind::Inapplicable,
                };
                (Trail::of_refusal(kind, sample.case, steps), refusal.notes)
            }
            Ok(()) => {
                let is_known_way = sample.size == Size::LargeVector
                    && !self.ways.insert(Way::of(sample.case, steps));
                if is_known_way || !sample.outputs.insert(body_of(&output)) {
                    return;
                }
                let seed = self.tally.tested as u64;
                let details = match judge(self.pipeline, variant, sample, &output, seed) {
                    Verdict::Differs(details) => details,
                    Verdict::Unknown(_) => return self.tally.unknown += 1,
                    _ => return self.tally.tested += 1,
                };
                let notes = vec![details, body_of(&sample.file.functions[0])];
                (Trail::of_wrong_code(sample.case, steps), notes)
            }
        };
        let operation = sample.case.describe();
        let form = sample.variation.describe();
        let fault = Fault {
            witness: format!("`{operation}{form}` with {}", variant.flags().join(" ")),
            sample: sample.text.clone(),
            variant: variant.clone(),
            notes,
            cases: 1,
        };
        self.tally.note(trail, fault);
    }
}

fn is_custom(step: &Step) -> bool {
    matches!(step.decision.map(|it| it.action), Some(Action::Custom(_)))
}

/// Whether `output` is well formed, is legal, and means what the sample does.
fn judge(
    pipeline: &Pipeline,
    variant: &Variant,
    sample: &Sample,
    output: &Function,
    seed: u64,
) -> Verdict {
    let file = &sample.file;
    let trials = match sample.size {
        Size::Small => TRIALS,
        Size::LargeScalar | Size::LargeVector => TRIALS_WHEN_LARGE,
    };
    if let Err(error) = output.verify() {
        return Verdict::Differs(format!("the output does not verify: {error}"));
    }
    let subtarget = &variant.subtarget;
    let doubts = pipeline.legalizer().check(subtarget, &file.module, output);
    if let Some(doubt) = doubts.into_iter().find(|doubt| doubt.is_error) {
        return Verdict::Differs(format!("the output is not legal: {}", doubt.message));
    }
    Validator::new(pipeline.semantics())
        .with_subtarget(subtarget)
        .with_trials(trials)
        .with_seed(seed)
        .check(&file.module, &file.functions[0], output)
}

fn body_of(function: &Function) -> String {
    let text = print_function(function, Style::Simplified);
    let (_, body) = text.split_once("body:").unwrap_or_default();
    body.trim_matches([' ', '|', '\n', '.']).to_owned()
}
