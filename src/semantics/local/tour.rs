//! One trial of a slice. It visits each block of the input in reverse post-order, whatever the branches say, and runs it
//! on both sides, each time from the same memory and registers.
//!
//! The PHIs of a block take their values from an edge that is drawn for the trial. Followed backward from any block,
//! those edges make a path from the entry, and each value that the block reads is what that path gives it. A loop is
//! gone round a few times at most.

use cranelift_entity::{EntitySet, SecondaryMap};
use fastrand::Rng;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::changes::Changes;
use super::steering::Course;
use crate::mir::{Block, Cfg, Inst};
use crate::semantics::compare::{self, Side};
use crate::semantics::execute::{Ending, Execution, Executor, Patience, Touch};
use crate::semantics::inputs::Inputs;
use crate::semantics::machine::Machine;
use crate::semantics::number::Number;
use crate::semantics::program::{Program, Variable};
use crate::semantics::sampling::Sampler;
use crate::semantics::term::mix;

/// For the loops that a pass makes within one block of its input.
const PATIENCE: Patience = Patience {
    back_edges: 100_000,
    work: u64::MAX,
    effects: 10_000,
};
/// How often a trial goes back, over all loops, for each loop that there is.
const TRIPS_PER_LOOP: usize = 2;
/// No trial visits more than so many times the blocks that there are.
const MAX_VISITS_PER_BLOCK: usize = 4;

/// A block at which there is something to do.
struct Stop {
    block: Block,
    /// The blocks before it that give its PHIs values.
    sources: Vec<Block>,
    /// The heads of the loops that it closes, if they have PHIs.
    loops: SmallVec<[Block; 1]>,
    has_actions: bool,
}

pub(super) struct Route {
    stops: Vec<Stop>,
    places: HashMap<Block, usize>,
}

/// What happened in one trial.
#[derive(Default)]
pub(super) struct Log {
    /// For a block with PHIs, the blocks that it was entered from.
    pub edges: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// The output's new blocks that ran.
    pub reached: EntitySet<Block>,
    /// The input's instructions whose behaviour was undefined.
    pub breaches: EntitySet<Inst>,
    /// The blocks whose sides differed where the input left room for that.
    pub excused: EntitySet<Block>,
    /// The blocks whose effects cannot be relied on for their results.
    pub spoilt: EntitySet<Block>,
    /// For each block whose sides differed, how.
    pub differences: HashMap<Block, String>,
}

impl Log {
    fn add_difference(&mut self, block: Block, details: String, is_excused: bool) {
        self.spoilt.insert(block);
        if is_excused {
            self.excused.insert(block);
        }
        self.differences.entry(block).or_insert(details);
    }
}

impl Route {
    pub fn new(changes: &Changes, programs: [&Program; 2]) -> Route {
        let blocks: Vec<Block> = changes.shared_blocks().collect();
        let rank: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let stop = |&block: &Block| Stop {
            block,
            sources: Vec::new(),
            loops: SmallVec::new(),
            has_actions: programs.iter().any(|it| !it.actions_of(block).is_empty()),
        };
        let mut stops: Vec<Stop> = blocks.iter().map(stop).collect();
        let edges = programs.iter().flat_map(|it| it.pieces.edges.keys());
        let mut edges: Vec<(Block, Block)> = edges.copied().collect();
        edges.sort_unstable();
        edges.dedup();
        // A pass may take an edge away. Then it is in no path.
        let is_on_both_sides = |edge: &(Block, Block)| {
            (programs.iter()).all(|it| it.pieces.edges.contains_key(edge) || !it.has_phis(edge.1))
        };
        for (from, to) in edges.into_iter().filter(is_on_both_sides) {
            match rank.get(&from).zip(rank.get(&to)) {
                Some((start, &end)) if *start < end => stops[end].sources.push(from),
                Some((&start, _)) if changes.sides[0].cfg.dominates(to, from) => {
                    stops[start].loops.push(to)
                }
                _ => {}
            }
        }
        stops.retain(|it| it.has_actions || !it.sources.is_empty() || !it.loops.is_empty());
        let places = stops.iter().map(|stop| stop.block).zip(0..).collect();
        Route { stops, places }
    }

    /// How many trials it takes to enter each block by each edge.
    pub fn widest_join(&self) -> usize {
        let joins = self.stops.iter().map(|stop| stop.sources.len());
        joins.max().unwrap_or(0)
    }
}

pub(super) struct Tour<'a, 's, 'g> {
    pub programs: [&'a Program<'g>; 2],
    pub variables: &'a [Variable<'g>],
    pub machine: &'a mut Machine,
    pub inputs: &'a mut Inputs,
    pub sampler: &'a mut Sampler<'s, 'g>,
    /// That of the input.
    pub cfg: &'a Cfg,
    /// What the input has read of invariant memory so far, and in which block.
    pub invariant_reads: Vec<(Block, Touch<'a, 'g>)>,
    pub log: Log,
}

impl<'a, 'g> Tour<'a, '_, 'g> {
    /// The machine must already hold the inputs. It is left with the values of the last visit to each block.
    pub fn run(mut self, route: &Route, mut course: Course, trial: usize, random: &mut Rng) -> Log {
        let loops = route.stops.iter().map(|stop| stop.loops.len());
        let mut trips_left = TRIPS_PER_LOOP * loops.sum::<usize>();
        let mut visits_left = (MAX_VISITS_PER_BLOCK - 1) * route.stops.len();
        let mut came_round_from = None;
        let mut place = 0;
        while let Some(stop) = route.stops.get(place) {
            match came_round_from.take() {
                Some(latch) => {
                    self.enter(latch, stop.block);
                    self.machine.go_round();
                }
                None if stop.sources.is_empty() => {}
                None => self.enter(stop.source(&course, trial), stop.block),
            }
            if stop.has_actions {
                self.run_block(stop.block);
            }
            let is_wanted = |head: &&Block| course.backward.get(*head) == Some(&stop.block);
            let head = match stop.loops.iter().find(is_wanted) {
                Some(head) => course.backward.remove(head).map(|_| head),
                // The visits are saved for the loops that are wanted.
                None if trips_left == 0 || !course.backward.is_empty() => None,
                None => random.choice(&stop.loops).filter(|_| random.bool()),
            };
            let start = head.and_then(|head| route.places.get(head));
            match start.filter(|&&start| place - start < visits_left) {
                Some(&start) => {
                    trips_left = trips_left.saturating_sub(1);
                    visits_left -= place - start + 1;
                    came_round_from = Some(stop.block);
                    place = start;
                }
                None => place += 1,
            }
        }
        self.log
    }

    fn enter(&mut self, from: Block, to: Block) {
        self.log.edges[to].push(from);
        for program in self.programs {
            let moves = program.pieces.edges.get(&(from, to)).into_iter().flatten();
            let values: Vec<_> = moves
                .map(|it| (it.into, Number::of(it.value, self.machine)))
                .collect();
            self.machine.work += 10 + 4 * values.len() as u64;
            for (into, value) in values {
                value.assign(into, self.machine);
            }
        }
    }

    fn run_block(&mut self, block: Block) {
        self.inputs.returned.clear();
        let [before, after] = self.programs;
        let mut run = |program, patience| {
            let sampler = Some(&mut *self.sampler);
            let executor =
                Executor::new(self.machine, self.inputs, sampler, program, self.variables);
            executor.run_from(block, patience)
        };
        let mut old = run(before, PATIENCE);
        if let Ending::OutOfTime = old.ending {
            return self
                .log
                .add_difference(block, "the input runs for too long".to_owned(), true);
        }
        // A copy of memory may become a loop over its bytes.
        let bytes: u64 = old.lanes[0].touches.iter().map(|touch| touch.bytes).sum();
        let back_edges = PATIENCE.back_edges + bytes;
        let new = run(
            after,
            Patience {
                back_edges,
                ..PATIENCE
            },
        );
        let reached = new.reached.iter().map(|&place| after.blocks[place].0);
        self.log.reached.extend(reached);
        self.log
            .breaches
            .extend(old.breaches.iter().filter_map(|breach| breach.0));
        let is_cut_short = match old.ending {
            Ending::Left(to) => before.function.is_entered_early(to),
            Ending::Returned => false,
            _ => true,
        };
        if is_cut_short {
            self.log.spoilt.insert(block);
        }
        let touches = old.lanes.iter().flat_map(|lane| &lane.touches);
        let reads = touches.filter(|touch| touch.access.is_invariant() && !touch.is_store);
        self.invariant_reads.extend(reads.map(|&it| (block, it)));
        let mut difference = self.difference(&old, &new);
        if difference.is_some() && self.add_earlier_reads(block, &mut old) {
            difference = self.difference(&old, &new);
        }
        if let Some((details, is_excused)) = difference {
            self.log.add_difference(block, details, is_excused);
        }
    }

    /// The output may read again what the input has read of invariant memory on every way to `block`. Tells whether
    /// there is any such.
    fn add_earlier_reads(&self, block: Block, run: &mut Execution<'a, 'g>) -> bool {
        let is_earlier = |home: Block| home != block && self.cfg.dominates(home, block);
        let earlier = self.invariant_reads.iter().filter(|it| is_earlier(it.0));
        let touches = &mut run.lanes[0].touches;
        let count = touches.len();
        touches.extend(earlier.map(|it| it.1));
        touches.len() > count
    }

    /// With whether the input left room for it.
    fn difference(
        &self,
        old: &Execution<'_, 'g>,
        new: &Execution<'_, 'g>,
    ) -> Option<(String, bool)> {
        let [before, after] = self.programs;
        let side = |program: &Program<'g>, run| Side {
            function: program.function,
            run,
        };
        let (old, new) = (side(before, old), side(after, new));
        match (
            old.run.ending,
            old.run.breaches.first(),
            new.run.breaches.first(),
        ) {
            (Ending::Undefined { reason, .. }, ..) => return Some((reason.to_owned(), true)),
            (_, None, Some(&(inst, reason))) => {
                return Some((
                    format!("in the output, {} {reason}", new.quote(inst)),
                    false,
                ));
            }
            _ => {}
        }
        let found = compare::difference(old, new, self.variables, self.inputs)?;
        let mut touches = old.run.lanes.iter().flat_map(|lane| &lane.touches);
        let is_excused = !old.run.breaches.is_empty()
            || touches.any(|touch| after.is_added_stack(touch.address.1))
            || found.excuse(old).is_some();
        Some((found.details, is_excused))
    }
}

impl Stop {
    /// Where `course` says nothing, each edge comes once in each run of as many trials as there are edges, but in
    /// another order for each block.
    fn source(&self, course: &Course, trial: usize) -> Block {
        let wanted = course.forward.get(&self.block);
        if let Some(&from) = wanted.filter(|from| self.sources.contains(from)) {
            return from;
        }
        let count = self.sources.len();
        let shift = mix(self.block.as_u32().into(), (trial / count) as u64) as usize % count;
        self.sources[(trial + shift) % count]
    }
}
