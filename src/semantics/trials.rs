//! Runs two programs on the same inputs, many times, and shrinks the inputs on which they differ.

use fastrand::Rng;
use hashbrown::HashSet;

use super::compare::{Side, difference, has_defined_result};
use super::drawing::Leaves;
use super::execute::{Ending, Executor, Patience};
use super::inputs::Inputs;
use super::machine::Machine;
use super::program::{Action, Program, Variable};
use super::sampling::{Demands, Mutation, Sample, Sampler, Style};
use super::term::{Graph, low_mask};
use super::{Verdict, Wave};

/// A trial whose input goes round loops more often is dropped, at first.
const BACK_EDGES: u64 = 600;
/// An output that goes round loops more often, summed over its lanes, is taken never to end.
const OUTPUT_BACK_EDGES: u64 = 2_000_000;
/// Each effect is kept, so an output that has this many more than the input is not run to that limit.
const SURPLUS_EFFECTS: usize = 1000;
/// So many trials are started for each that was asked for, since some show nothing.
const ATTEMPTS_PER_TRIAL: u32 = 4;
/// The work that may go into making a counterexample small.
const SHRINKING_WORK: u64 = 20_000_000;
/// Each lane holds a value for each term. This bounds their product, and so the memory.
const MAX_LANE_TERMS: usize = 16_000_000;

/// How many of a trial's branches are remembered as places to go on from.
const MAX_FRONTIER: usize = 64;

/// How much testing a pair gets.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub trials: u32,
    /// In the units of [`Machine::work`].
    pub work: u64,
    /// Until a trial has shown a result, so many times the work is allowed.
    pub persistence: u64,
    /// Whole waves are worth their cost.
    pub wants_many_lanes: bool,
}

pub(super) struct Trials<'a, 'g> {
    graph: &'g Graph,
    programs: [&'a Program<'g>; 2],
    variables: &'a [Variable<'g>],
    wave: Option<&'a Wave>,
    machine: Machine,
    leaves: Leaves<'g>,
    /// What the input is allowed.
    patience: Patience,
    /// See [`Program::is_idle`].
    is_idle: bool,
    /// The input's blocks that some trial reached, and those that one reached and then compared.
    entered: HashSet<usize>,
    pub compared: HashSet<usize>,
    /// The blocks that the last trial reached.
    last_path: Vec<usize>,
}

enum Trial {
    /// The input's behaviour is undefined; with the reason.
    Void(String),
    TooLong,
    Agrees {
        has_result: bool,
    },
    Differs(String),
}

/// A trial that reached a new block, and that later ones start from.
struct Parent {
    sample: Sample,
    mask: u64,
    /// Some blocks that it reached and that had a successor that no trial had been compared in.
    frontier: Vec<usize>,
}

impl<'a, 'g> Trials<'a, 'g> {
    pub fn new(
        graph: &'g Graph,
        programs: [&'a Program<'g>; 2],
        variables: &'a [Variable<'g>],
        wave: Option<&'a Wave>,
    ) -> Self {
        Trials {
            graph,
            programs,
            variables,
            wave,
            machine: Machine::new(graph, &programs),
            leaves: Leaves::new(graph, wave),
            patience: Patience {
                back_edges: BACK_EDGES,
                work: u64::MAX,
                effects: usize::MAX,
            },
            is_idle: programs[0].is_idle(),
            last_path: Vec::new(),
            entered: HashSet::new(),
            compared: HashSet::new(),
        }
    }

    pub fn test(&mut self, seed: u64, budget: Budget) -> Verdict {
        let demands = Demands::new(self.programs, self.variables);
        let mut random = Rng::with_seed(seed);
        let mut parents: Vec<Parent> = Vec::new();
        let mut counted = 0;
        let mut too_long = 0;
        let mut reason = None;
        for attempt in 0..budget.trials.max(50).saturating_mul(ATTEMPTS_PER_TRIAL) {
            let allowed =
                budget
                    .work
                    .saturating_mul(if counted == 0 { budget.persistence } else { 1 });
            if counted == budget.trials || self.machine.work > allowed {
                break;
            }
            // No one trial may use up the budget, though it gets more of it if none has ended yet.
            let share = if self.patience.back_edges > BACK_EDGES {
                4
            } else {
                32
            };
            self.patience.work = self.machine.work + budget.work.saturating_mul(8) / share;
            let lacks_blocks = self.compared.len() < self.programs[0].blocks.len();
            let is_struggling = 2 * counted < attempt || attempt > 0 && lacks_blocks;
            let parent = (is_struggling && !parents.is_empty() && random.bool()).then(|| {
                &parents[random
                    .usize(..parents.len())
                    .max(random.usize(..parents.len()))]
            });
            let (style, mask) = match parent {
                Some(parent) => (parent.sample.style, parent.mask),
                None => (
                    Style::draw(&mut random, is_struggling),
                    self.draw_mask(&mut random, attempt, budget),
                ),
            };
            let mutation = parent.map(|parent| self.mutation(parent, &demands, &mut random));
            let mut sampler = Sampler::new(&demands, &mut random, style, mutation);
            let mut inputs = self.leaves.draw(&mut sampler, mask, &mut self.machine);
            let progress = self.entered.len() + self.compared.len();
            match self.first_trial(&mut inputs, &mut sampler) {
                Trial::Differs(details) => {
                    return self.confirm(inputs).unwrap_or(Verdict::Differs(details));
                }
                Trial::Agrees { has_result } => counted += u32::from(has_result),
                Trial::Void(why) => reason = Some(why),
                Trial::TooLong => {
                    reason = Some("the input ran for too long".to_owned());
                    too_long += 1;
                    // Its loops may all be long.
                    if counted == 0 && too_long % 12 == 0 {
                        self.patience.back_edges =
                            (self.patience.back_edges * 8).min(OUTPUT_BACK_EDGES / 16);
                    }
                }
            }
            let sample = sampler.finish();
            if self.entered.len() + self.compared.len() > progress {
                let frontier = (self.last_path.iter().copied())
                    .filter(|&block| self.leads_on(block))
                    .take(MAX_FRONTIER)
                    .collect();
                parents.push(Parent {
                    sample,
                    mask,
                    frontier,
                });
            }
        }
        match (counted, reason) {
            (0, Some(reason)) => {
                Verdict::Unknown(format!("no trial saw a defined result; in one, {reason}"))
            }
            (0, None) => Verdict::Unknown("no trial saw a defined result".to_owned()),
            (trials, _) => Verdict::Tested {
                trials,
                unproved: None,
            },
        }
    }

    /// Whether `block` has a successor that no trial has been compared in.
    fn leads_on(&self, block: usize) -> bool {
        let is_new = |action: &Action| matches!(action, Action::Jump { to, .. } if !self.compared.contains(to));
        self.programs[0].blocks[block].1.iter().any(is_new)
    }

    /// Mostly one that aims at a branch that has gone only one way.
    fn mutation<'m>(
        &self,
        parent: &'m Parent,
        demands: &Demands<'g>,
        random: &mut Rng,
    ) -> Mutation<'m> {
        let open: Vec<usize> = parent
            .frontier
            .iter()
            .copied()
            .filter(|&block| self.leads_on(block))
            .collect();
        let aim = random.choice(open).filter(|_| random.u8(..4) > 0);
        let focus = aim.map(|block| demands.deciding_leaves(&self.programs[0].blocks[block].1));
        Mutation {
            sample: &parent.sample,
            focus: focus.unwrap_or_default(),
        }
    }

    /// The lanes that a trial starts with. A few show most faults, and cost far less than a whole wave.
    fn draw_mask(&self, random: &mut Rng, attempt: u32, budget: Budget) -> u64 {
        let Some(wave) = self.wave else { return 1 };
        let all = low_mask(wave.lanes);
        let most = (MAX_LANE_TERMS / self.graph.len().max(1)).max(2) as u32;
        let reads_other_lanes = self
            .programs
            .iter()
            .any(|program| program.reads_other_lanes);
        let mut mask = match random.u8(..32) {
            0 if attempt > 16 => all,
            0..8 if reads_other_lanes || budget.wants_many_lanes => all,
            8..12 if reads_other_lanes => (random.u64(..) | 1) & all,
            choice => {
                let count = [1, 2, 2, 4][usize::from(choice % 4)];
                let first = u64::from(count > 1 && random.bool());
                (0..count - first).fold(first, |mask, _| mask | 1 << random.u32(..wave.lanes))
            }
        };
        while mask.count_ones() > most {
            mask &= mask - 1;
        }
        mask
    }

    /// Tries floats as they are written, and only if that fails with the freedom to regroup them.
    fn first_trial(&mut self, inputs: &mut Inputs, sampler: &mut Sampler<'_, 'g>) -> Trial {
        if self.leaves.may_regroup() {
            match self.compare(inputs, Some(sampler), true) {
                Trial::Differs(_) => {}
                outcome => return outcome,
            }
        }
        self.compare(inputs, Some(sampler), false)
    }

    fn repeat_trial(&mut self, inputs: &Inputs) -> Trial {
        self.compare(&mut inputs.clone(), None, false)
    }

    fn compare(
        &mut self,
        inputs: &mut Inputs,
        mut sampler: Option<&mut Sampler<'_, 'g>>,
        is_as_written: bool,
    ) -> Trial {
        self.leaves.set_as_written(inputs, is_as_written);
        inputs.load(&mut self.machine);
        let [before, after] = self.programs;
        let executor = Executor::new(
            &mut self.machine,
            inputs,
            sampler.as_deref_mut(),
            before,
            self.variables,
        );
        let old = executor.run(self.patience);
        let old = Side {
            function: before.function,
            run: &old,
        };
        if !matches!(old.run.ending, Ending::OutOfTime) {
            self.entered.extend(&old.run.reached);
            self.last_path = old.run.reached.iter().copied().collect();
        }
        match old.run.ending {
            Ending::Undefined { inst, reason } => {
                return Trial::Void(format!("{} {reason}", old.quote(inst)));
            }
            Ending::OutOfTime => return Trial::TooLong,
            Ending::Returned | Ending::Trapped | Ending::Left(_) => {}
        }
        let mut touches = old.run.lanes.iter().flat_map(|lane| &lane.touches);
        if touches.any(|touch| after.is_added_stack(touch.address.1)) {
            return Trial::Void("the input reached the output's own stack".to_owned());
        }
        let effects = old.run.lanes.iter().map(|lane| lane.events.len()).max();
        let patience = Patience {
            back_edges: OUTPUT_BACK_EDGES / old.run.lanes.len() as u64
                + 2 * self.patience.back_edges,
            work: u64::MAX,
            effects: effects.unwrap_or(0) + SURPLUS_EFFECTS,
        };
        let new =
            Executor::new(&mut self.machine, inputs, sampler, after, self.variables).run(patience);
        let new = Side {
            function: after.function,
            run: &new,
        };
        match difference(old, new, self.variables, inputs) {
            Some(found) => match found.excuse(old) {
                Some(excuse) => Trial::Void(excuse.to_owned()),
                None => Trial::Differs(found.details),
            },
            None => {
                self.compared.extend(&old.run.reached);
                Trial::Agrees {
                    has_result: before.sets_state
                        || self.is_idle
                        || has_defined_result(old.run, self.variables),
                }
            }
        }
    }

    /// The verdict, with small inputs, if the two differ on `inputs`.
    pub fn confirm(&mut self, mut inputs: Inputs) -> Option<Verdict> {
        let allowed = self.machine.work + SHRINKING_WORK;
        self.patience.work = u64::MAX;
        let Trial::Differs(mut details) = self.repeat_trial(&inputs) else {
            return None;
        };
        inputs.shrink(|smaller| {
            if self.machine.work > allowed {
                return false;
            }
            let Trial::Differs(found) = self.repeat_trial(smaller) else {
                return false;
            };
            details = found;
            true
        });
        let given = inputs.describe(self.graph);
        if !given.is_empty() {
            details.push_str("\ngiven:");
            given
                .lines()
                .for_each(|line| details.extend(["\n  ", line]));
        }
        Some(Verdict::Differs(details))
    }
}
