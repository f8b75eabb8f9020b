//! Checks what one pass changed, each change by itself, so that it does not matter whether a trial from the entry gets
//! there.
//!
//! A *twin* is a register that both functions define, at the same size. The output refines the input if each twin does,
//! if each operand that an effect or a PHI got in place of another does, and if each block whose effects changed does
//! what it did. Those are the [claims](Claim), and each may assume the others. So a claim is first tried with every twin
//! that it reads *cut* from its definition: it is a free input, the same in both functions.
//!
//! That is too much freedom where the pass knew something of a twin. A claim that fails is tried again at the next
//! [`Depth`], with more definitions behind it. At the last, every value is what some path through the blocks gives it.
//! No pass of gmir's learns anything from the conditions of branches, so any path will do.
//!
//! A twin may really differ, in bits that no user reads. It then stops being a twin, and its users make new claims.
//! So only an effect that differs is a fault, unless the pass [promises](Promise) to keep each value.
//!
//! One lane is run. What lanes do to each other is left to the trials of the whole function.

mod changes;
mod cuts;
mod describe;
mod proofs;
mod round;
mod side;
mod slice;
mod steering;
mod tour;

use cranelift_entity::EntitySet;

use self::changes::{Changes, Claim, User};
pub(super) use self::proofs::Prover;
use self::round::{Outcome, Round};
pub(super) use self::slice::Part;
use self::slice::{Depth, Slice};
use super::{Validator, Wave};
use crate::mir::{Function, Inst, Module};

/// How many twins past one that differs are given up with it. Each entry is for what the one before did not settle.
const SPREADS: [u32; 3] = [2, 12, u32::MAX];

/// What a pass keeps, beside the meaning of the function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Promise {
    /// Nothing: its output was read from a file of its own.
    Nothing,
    /// The numbers of the blocks and registers that stay.
    Numbers,
    /// Those, and the value of each register, however far its loops have counted. A rewrite rule does.
    Values,
    /// Every instruction but PHIs and branches.
    Bodies,
    /// Every instruction up to a block's last call, which may become a jump.
    AllButLastCalls,
    /// Every instruction but branches, and the PHIs that become selects. Others may move.
    Computations,
}

/// What came of checking one pass.
#[derive(Default)]
pub(super) struct Findings {
    /// How many of the output's instructions are new or changed.
    pub changed: usize,
    /// How many of those ran, and had their results compared.
    pub checked: usize,
    /// Why some did not.
    pub gap: Option<String>,
    pub fault: Option<Fault>,
    /// See [`Step::choose`](super::Step::choose).
    choices: u32,
}

pub(super) struct Fault {
    pub details: String,
    /// The [origins](crate::mir::InstData::origin) of the instructions that the pass changed there, nearest first.
    pub suspects: Vec<Inst>,
}

impl Findings {
    /// For a pass that cannot be checked at all.
    pub fn lacking(reason: String) -> Findings {
        Findings {
            gap: Some(reason),
            ..Findings::default()
        }
    }

    pub fn is_clean(&self) -> bool {
        self.fault.is_none() && self.gap.is_none()
    }
}

/// The blocks of `before` must have the same numbers in `after`.
pub(super) fn check(
    validator: &Validator,
    module: &Module,
    functions: [&Function; 2],
    promise: Promise,
    prover: &mut Prover,
) -> Findings {
    let mut check_choice = |choice| {
        let changes = Changes::new(functions, promise);
        let claims = changes.claims();
        if claims.is_empty() {
            return Findings::default();
        }
        let wave = validator.lone_lane(functions);
        let bench = Bench {
            validator,
            module,
            wave: wave.as_ref(),
            choice,
        };
        Inquiry::new(bench, changes, promise, prover).run(claims)
    };
    let first = check_choice(0);
    if first.is_clean() {
        return first;
    }
    let mut others: Vec<Findings> = (1..first.choices).map(check_choice).collect();
    others.insert(0, first);
    let badness = |it: &Findings| (it.fault.is_some(), it.gap.is_some());
    others.into_iter().min_by_key(badness).unwrap_or_default()
}

/// What claims are tried with.
#[derive(Clone, Copy)]
struct Bench<'a> {
    validator: &'a Validator<'a>,
    module: &'a Module,
    wave: Option<&'a Wave>,
    choice: u32,
}

/// A claim, with the one whose failure led to it. The first claims are their own causes.
#[derive(Clone, Copy)]
struct Task {
    claim: Claim,
    cause: Claim,
}

struct Inquiry<'a> {
    bench: Bench<'a>,
    changes: Changes<'a>,
    promise: Promise,
    prover: &'a mut Prover,
    /// The output's changed instructions whose results have not been compared yet.
    unchecked: EntitySet<Inst>,
    /// The causes of the claims that were neither upheld nor refuted, each with the reason.
    open: Vec<(Claim, String)>,
    findings: Findings,
}

impl<'a> Inquiry<'a> {
    fn new(
        bench: Bench<'a>,
        changes: Changes<'a>,
        promise: Promise,
        prover: &'a mut Prover,
    ) -> Self {
        Inquiry {
            bench,
            changes,
            promise,
            prover,
            unchecked: EntitySet::new(),
            open: Vec::new(),
            findings: Findings::default(),
        }
    }

    fn run(mut self, claims: Vec<Claim>) -> Findings {
        let changed = self.changes.changed_instructions(&claims);
        self.findings.changed = changed.len();
        self.unchecked.extend(changed.iter().copied());
        let first_task = |claim| Task {
            claim,
            cause: claim,
        };
        let mut tasks: Vec<Task> = claims.into_iter().map(first_task).collect();
        let mut spreads = SPREADS.into_iter();
        while !tasks.is_empty() {
            match self.refuted_among(tasks) {
                Ok(refuted) => tasks = self.followers(refuted, spreads.next().unwrap_or(u32::MAX)),
                Err(fault) => {
                    self.findings.fault = Some(fault);
                    return self.findings;
                }
            }
        }
        self.count(&changed)
    }

    /// Those that fail at every depth, and yet are no fault.
    fn refuted_among(&mut self, mut tasks: Vec<Task>) -> Result<Vec<Task>, Fault> {
        let mut refuted = Vec::new();
        // For each task, whether it failed at the depth before.
        let mut has_failed = vec![false; tasks.len()];
        for depth in Depth::ALL {
            if tasks.is_empty() {
                break;
            }
            let outcomes = self.try_at(depth, &tasks);
            let tried = std::mem::take(&mut tasks).into_iter();
            let tried = tried.zip(std::mem::take(&mut has_failed));
            for ((task, had_failed), outcome) in tried.zip(outcomes) {
                match outcome {
                    Outcome::Fails(details) if self.is_fault(task.claim, depth) => {
                        let suspects = self.changes.suspects(task.cause);
                        return Err(Fault { details, suspects });
                    }
                    Outcome::Fails(_) if depth == Depth::Whole => refuted.push(task),
                    // Trials go round a loop only a few times, so the others cannot speak for it. Its users may.
                    Outcome::Holds if depth == Depth::Whole && had_failed => match task.claim {
                        Claim::Block(_) => self.leave_open(task, COUNTER_DOUBT.to_owned()),
                        _ => refuted.push(task),
                    },
                    Outcome::Holds => {}
                    Outcome::Open(reason) if depth == Depth::Whole => self.leave_open(task, reason),
                    outcome => {
                        tasks.push(task);
                        has_failed.push(matches!(outcome, Outcome::Fails(_)));
                    }
                }
            }
        }
        Ok(refuted)
    }

    fn try_at(&mut self, depth: Depth, tasks: &[Task]) -> Vec<Outcome> {
        let claims: Vec<Claim> = tasks.iter().map(|task| task.claim).collect();
        let slice = Slice::new(&self.changes, &claims, depth);
        let round = Round {
            bench: self.bench,
            changes: &self.changes,
            slice: &slice,
            claims: &claims,
        };
        let result = round.run(&mut self.unchecked, self.prover);
        match result {
            Ok((outcomes, choices)) => {
                self.findings.choices = self.findings.choices.max(choices);
                outcomes
            }
            Err(reason) => vec![Outcome::Open(reason); claims.len()],
        }
    }

    fn is_fault(&self, claim: Claim, depth: Depth) -> bool {
        let is_promised = self.promise == Promise::Values
            && depth >= Depth::ToSources
            && !matches!(claim, Claim::Operand { user, .. } if !user.is_kept());
        is_promised || depth == Depth::Whole && matches!(claim, Claim::Block(_))
    }

    fn leave_open(&mut self, task: Task, reason: String) {
        self.open.push((task.cause, reason));
    }

    /// The claims that can make up for those that were refuted.
    fn followers(&mut self, refuted: Vec<Task>, spread: u32) -> Vec<Task> {
        let mut tasks = Vec::new();
        for Task { claim, cause } in refuted {
            let claims = match claim {
                Claim::Twin(twin)
                | Claim::Operand {
                    user: User::Phi { twin, .. },
                    ..
                } => self.changes.give_up(twin, spread),
                Claim::Operand {
                    user: User::Effect { block, .. },
                    ..
                } => self.changes.claims_of_block(block),
                Claim::Block(_) => Vec::new(),
            };
            tasks.extend(claims.into_iter().map(|claim| Task { claim, cause }));
        }
        let mut seen = hashbrown::HashSet::new();
        tasks.retain(|task| self.changes.stands(task.claim) && seen.insert(task.claim));
        tasks
    }

    fn count(mut self, changed: &[Inst]) -> Findings {
        let causes: Vec<Claim> = self.open.iter().map(|open| open.0).collect();
        self.unchecked
            .extend(self.changes.changed_instructions(&causes));
        let mut unchecked = (changed.iter()).filter(|&&inst| self.unchecked.contains(inst));
        let first = unchecked.next();
        self.findings.checked = changed.len() - first.map_or(0, |_| 1 + unchecked.count());
        let output = self.changes.sides[1].function;
        self.findings.gap = match self.open.first() {
            Some((cause, reason)) => Some(format!("{}: {reason}", self.changes.quote(*cause))),
            None => first.map(|&inst| {
                format!(
                    "`{}`: no trial ran it and saw its result",
                    output.quote(inst)
                )
            }),
        };
        self.findings
    }
}

const COUNTER_DOUBT: &str = "it is right only if a loop does not count far";
