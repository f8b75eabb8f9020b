//! Runs a program on one set of inputs, and records all that the world could see.
//!
//! A run has one lane or several. They move through the program together, and each action is done by every running lane,
//! lowest first, before the next action starts. Each lane has its own values and registers; memory is shared.

mod memory;
mod wave;

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::{HashMap, HashSet};
use rustc_apfloat::Float;
use smallvec::SmallVec;

use super::Value;
use super::float::wide;
use super::inputs::{Address, Inputs};
use super::machine::Machine;
use super::number::Number;
use super::program::{Access, Action, Move, Program, Variable};
use super::sampling::Sampler;
use super::term::{Term, Words, mix, word_count};
use crate::mir::{Block, Inst, Reg};

/// A wave with no lane that goes round loops more often is taken never to end. No lowering has such a loop.
const MAX_IDLE_TRIPS: u64 = 2000;

/// A byte's bits, those that are undefined, and those that are poison.
pub(super) type Byte = [u8; 3];

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Returned,
    Trapped,
    Undefined {
        inst: Option<Inst>,
        reason: &'static str,
    },
    OutOfTime,
    /// A piece of a function went on to this block, at which another piece starts.
    Left(Block),
}

/// When a run is given up. All are looked at where a loop goes round.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub back_edges: u64,
    /// A value of [`Machine::work`].
    pub work: u64,
    /// How many calls and other effects one lane may have.
    pub effects: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub byte: Byte,
    /// See [`Touch::is_own`].
    pub is_own: bool,
}

/// Something opaque that happened, or the end of the run.
pub(super) struct Event<'p> {
    pub name: &'p str,
    pub operands: Vec<Number>,
    /// The variables that are state, such as modes, with their indices.
    pub state: Vec<(usize, Number)>,
    /// The bytes stored since the event before. They are kept only if the run has one lane.
    pub stored: BTreeMap<Address, Stored>,
}

#[derive(Clone, Copy)]
pub(super) struct Touch<'p, 'g> {
    pub access: &'p Access<'g>,
    pub address: Address,
    pub bytes: u64,
    pub is_store: bool,
    /// It reaches a stack object that a pass added, or the arguments of a call.
    pub is_own: bool,
    /// How many of its lane's events came before it.
    pub epoch: usize,
    /// How many of the whole wave's events came before it.
    pub wave_epoch: usize,
}

impl Touch<'_, '_> {
    /// Those of its bytes.
    pub fn addresses(&self) -> impl Iterator<Item = Address> + use<> {
        let (space, start) = self.address;
        (0..self.bytes).map(move |offset| (space, start.wrapping_add(offset)))
    }
}

/// A strict float operation that was done.
pub(super) struct StrictOperation {
    pub inst: Option<Inst>,
    /// A hash of its epoch, its operands' magnitudes and the state.
    pub key: u64,
}

/// What one lane did.
#[derive(Default)]
pub(super) struct LaneRun<'p, 'g> {
    pub index: u32,
    /// The last one is the end of the run.
    pub events: Vec<Event<'p>>,
    pub touches: Vec<Touch<'p, 'g>>,
    pub strict: Vec<StrictOperation>,
    /// Each variable's value, and whether it is a result.
    pub variables: Vec<(Number, bool)>,
    /// Where it was last switched off.
    left_at: Position,
}

/// One visit to a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Position {
    block: usize,
    /// How many jumps came before.
    jumps: u64,
}

pub(super) struct Traced {
    pub inst: Inst,
    pub mask: u64,
    /// Each result, in each running lane.
    pub results: Vec<(Reg, Vec<Number>)>,
}

pub(super) struct Execution<'p, 'g> {
    pub ending: Ending,
    /// In the order of [`Inputs::lanes`].
    pub lanes: Vec<LaneRun<'p, 'g>>,
    /// The execution mask.
    pub mask: u64,
    /// Every byte that was stored.
    pub memory: HashMap<Address, Stored>,
    /// The positions of blocks in the program.
    pub reached: BTreeSet<usize>,
    /// In a piece of a function, the requirements that were not met, each with its reason. The run goes on past them.
    pub breaches: Vec<(Option<Inst>, &'static str)>,
    pub trace: Vec<Traced>,
}

pub(super) struct Executor<'a, 's, 'p, 'g> {
    machine: &'a mut Machine,
    inputs: &'a mut Inputs,
    /// Makes up what the inputs lack, as the run asks for it. Without one, that is zero.
    sampler: Option<&'a mut Sampler<'s, 'g>>,
    program: &'p Program<'g>,
    /// The indices of the variables that are state.
    state: Vec<usize>,
    variables: &'a [Variable<'g>],
    /// The positions in `run.lanes` of the lanes that the mask switches on.
    running: Lanes,
    /// The first running lane, or else the last that was. It speaks for the wave.
    leader: usize,
    /// The mask of the lanes that have been killed.
    killed: u64,
    /// The lane whose values the machine shows.
    lane: usize,
    position: Position,
    wave_epoch: usize,
    stored: BTreeMap<Address, Stored>,
    outgoing: HashSet<Address>,
    run: Execution<'p, 'g>,
}

type Lanes = SmallVec<[u8; 16]>;

enum Exit {
    Jump(usize),
    End(Ending),
}

impl Exit {
    fn undefined(inst: Option<Inst>, reason: &'static str) -> Exit {
        Exit::End(Ending::Undefined { inst, reason })
    }
}

impl<'a, 's, 'p, 'g> Executor<'a, 's, 'p, 'g> {
    /// The machine must already hold `inputs`.
    pub fn new(
        machine: &'a mut Machine,
        inputs: &'a mut Inputs,
        sampler: Option<&'a mut Sampler<'s, 'g>>,
        program: &'p Program<'g>,
        variables: &'a [Variable<'g>],
    ) -> Self {
        let mut start_lane = |(position, index)| {
            machine.select(position);
            machine.work += 20 + 4 * variables.len() as u64;
            let initial =
                |variable: &Variable| (Number::of(variable.initial, machine), variable.is_state);
            LaneRun {
                index,
                variables: variables.iter().map(initial).collect(),
                ..LaneRun::default()
            }
        };
        let lanes: Vec<LaneRun> = inputs
            .lane_indices()
            .enumerate()
            .map(&mut start_lane)
            .collect();
        Executor {
            state: (0..variables.len())
                .filter(|&index| variables[index].is_state)
                .collect(),
            variables,
            running: (0..lanes.len() as u8).collect(),
            run: Execution {
                ending: Ending::Returned,
                lanes,
                mask: inputs.mask(),
                memory: HashMap::new(),
                reached: BTreeSet::new(),
                breaches: Vec::new(),
                trace: Vec::new(),
            },
            machine,
            inputs,
            sampler,
            program,
            leader: 0,
            killed: 0,
            lane: 0,
            position: Position::default(),
            wave_epoch: 0,
            stored: BTreeMap::new(),
            outgoing: HashSet::new(),
        }
    }

    pub fn run(self, patience: Patience) -> Execution<'p, 'g> {
        self.machine.go_round();
        self.go(patience)
    }

    /// Runs the piece that starts at `head`. What the pieces before it have computed stays.
    pub fn run_from(mut self, head: Block, patience: Patience) -> Execution<'p, 'g> {
        self.position.block = self.program.pieces.heads[&head];
        self.go(patience)
    }

    fn go(mut self, patience: Patience) -> Execution<'p, 'g> {
        let mut back_edges = 0;
        let mut idle_trips = 0;
        self.run.ending = loop {
            let to = match self.block() {
                Err(Exit::Jump(to)) => to,
                Err(Exit::End(ending)) => break ending,
                Ok(()) => break Ending::Returned,
            };
            if to <= self.position.block {
                if self.running.is_empty() && !self.is_idling() {
                    break Ending::Undefined {
                        inst: None,
                        reason: "goes round a loop with every lane switched off",
                    };
                }
                back_edges += 1;
                idle_trips += u64::from(self.is_idling());
                let effects = self.run.lanes[self.leader].events.len();
                if back_edges > patience.back_edges
                    || idle_trips > MAX_IDLE_TRIPS
                    || self.machine.work > patience.work
                    || effects > patience.effects
                {
                    break Ending::OutOfTime;
                }
                self.machine.go_round();
            }
            self.position = Position {
                block: to,
                jumps: self.position.jumps + 1,
            };
        };
        for lane in 0..self.run.lanes.len() {
            self.select(lane);
            self.record("the end", Vec::new());
        }
        self.run
    }

    fn block(&mut self) -> Result<(), Exit> {
        let mut actions = &self.program.blocks[self.position.block].1[..];
        self.run.reached.insert(self.position.block);
        self.machine.work += (actions.len() * self.running.len().max(1)) as u64;
        while let [action, ..] = actions {
            let (together, rest) = actions.split_at(indivisible_length(actions));
            match action {
                Action::Jump {
                    inst,
                    condition,
                    to,
                    moves,
                } => {
                    if self.is_taken(*inst, *condition)? {
                        let block = self.program.blocks[*to].0;
                        if self.program.pieces.heads.contains_key(&block) {
                            return Err(Exit::End(Ending::Left(block)));
                        }
                        self.take_edge(moves);
                        return Err(Exit::Jump(*to));
                    }
                }
                Action::Stop { returns: true } => return Err(Exit::End(Ending::Returned)),
                Action::Stop { returns: false } => return Err(Exit::End(Ending::Trapped)),
                Action::Event {
                    name,
                    operands,
                    results,
                } => self.event(name, operands, results),
                Action::Lanes(action) => self.across_lanes(action)?,
                Action::Trace { inst, results } => self.trace(*inst, results),
                Action::Load { .. } | Action::Get { .. } if self.is_idling() => {
                    self.idle(action)?
                }
                _ => {
                    for position in 0..self.running.len() {
                        self.select(self.running[position].into());
                        together.iter().try_for_each(|action| self.act(action))?;
                    }
                }
            }
            actions = rest;
        }
        Ok(())
    }

    fn select(&mut self, lane: usize) {
        self.lane = lane;
        self.machine.select(lane);
    }

    fn number(&mut self, value: Value<'g>) -> Number {
        Number::of(value, self.machine)
    }

    /// What one lane does by itself.
    fn act(&mut self, action: &'p Action<'g>) -> Result<(), Exit> {
        match action {
            Action::Require {
                holds,
                inst,
                reason,
            } if !self.machine.is_set(holds.id) => {
                if !self.program.is_in_pieces() {
                    return Err(Exit::undefined(*inst, reason));
                }
                self.run.breaches.push((*inst, reason));
            }
            Action::Load { access, into } => self.load(access, *into),
            Action::Store { access, value } => self.store(access, *value),
            Action::Transfer {
                to,
                from,
                byte,
                length,
            } => self.transfer(to, from.as_deref(), *byte, *length)?,
            Action::Get { variable, into } => self.run.lanes[self.lane].variables[*variable]
                .0
                .assign(*into, self.machine),
            Action::Set {
                variable,
                value,
                is_result,
            } => self.set_variable(*variable, *value, *is_result),
            Action::Release { variable } => {
                self.run.lanes[self.lane].variables[*variable].1 = false
            }
            Action::Strict {
                inst,
                counts,
                operands,
            } if self.machine.is_set(counts.id) => self.strict_operation(*inst, operands),
            _ => {}
        }
        Ok(())
    }

    fn set_variable(&mut self, variable: usize, value: Value<'g>, is_result: bool) {
        let number = self.number(value);
        if self.variables[variable].is_shared && self.lane == self.leader {
            for (position, lane) in (0..).zip(&mut self.run.lanes) {
                if !self.running.contains(&position) {
                    lane.variables[variable].0 = number.clone();
                }
            }
        }
        self.run.lanes[self.lane].variables[variable] = (number, is_result);
    }

    /// A branch is one instruction for the whole wave, so its lanes must agree.
    fn is_taken(&mut self, inst: Option<Inst>, condition: Term<'g>) -> Result<bool, Exit> {
        self.select(self.leader);
        let is_taken = self.machine.is_set(condition.id);
        for position in 1..self.running.len() {
            self.select(self.running[position].into());
            if self.machine.is_set(condition.id) != is_taken {
                return Err(Exit::undefined(
                    inst,
                    "branches on a condition that differs between lanes",
                ));
            }
        }
        Ok(is_taken)
    }

    fn take_edge(&mut self, moves: &[Move<'g>]) {
        for lane in (0..self.run.lanes.len()).filter(|_| !moves.is_empty()) {
            let stands_in = lane == self.leader && self.is_idling() && !self.program.has_banks;
            let is_running = stands_in || self.run.mask >> self.run.lanes[lane].index & 1 != 0;
            self.select(lane);
            self.move_all(
                moves
                    .iter()
                    .filter(|it| is_running || it.reaches_every_lane),
            );
        }
    }

    /// The PHIs of a block take their values all at once.
    fn move_all<'m>(&mut self, moves: impl Iterator<Item = &'m Move<'g>>)
    where
        'g: 'm,
    {
        let values: SmallVec<[_; 4]> = moves.map(|it| (it.into, self.number(it.value))).collect();
        self.machine.work += 4 * values.len() as u64;
        for (into, value) in values {
            value.assign(into, self.machine);
        }
    }

    /// The results are the same in every lane, since nothing says that they may differ.
    fn event(&mut self, name: &'p str, operands: &[Value<'g>], results: &[Term<'g>]) {
        let made_up: Vec<Words> = results.iter().map(|&slot| self.make_up(slot)).collect();
        for position in 0..self.running.len() {
            self.select(self.running[position].into());
            let operands = operands
                .iter()
                .map(|&operand| self.number(operand))
                .collect();
            let lane = &self.run.lanes[self.lane];
            for (index, (slot, value)) in results.iter().zip(&made_up).enumerate() {
                let key = (lane.index, lane.events.len(), index);
                let value = self
                    .inputs
                    .returned
                    .entry(key)
                    .or_insert_with(|| value.clone());
                self.machine.set(slot.id, value);
            }
            self.record(name, operands);
        }
        self.wave_epoch += 1;
    }

    fn record(&mut self, name: &'p str, operands: Vec<Number>) {
        self.machine.work += 10 + 4 * operands.len() as u64;
        let lane = &mut self.run.lanes[self.lane];
        let state = self
            .state
            .iter()
            .map(|&index| (index, lane.variables[index].0.clone()));
        lane.events.push(Event {
            name,
            operands,
            state: state.collect(),
            stored: std::mem::take(&mut self.stored),
        });
    }

    /// A sum of hashes, so that the order of the operands does not count.
    fn strict_operation(&mut self, inst: Option<Inst>, operands: &[Term<'g>]) {
        let lane = &mut self.run.lanes[self.lane];
        let state = self
            .state
            .iter()
            .flat_map(|&index| &lane.variables[index].0.parts[0]);
        let mut key = state.fold(lane.events.len() as u64, |key, &word| mix(key, word));
        for operand in operands {
            let magnitude = wide::decode(self.machine.get(operand.id), operand.width)
                .abs()
                .to_bits();
            key = key.wrapping_add(mix(magnitude as u64, (magnitude >> 64) as u64));
        }
        lane.strict.push(StrictOperation { inst, key });
    }

    fn trace(&mut self, inst: Inst, results: &[(Reg, Value<'g>)]) {
        let results = results
            .iter()
            .map(|&(reg, value)| (reg, self.in_running_lanes(value)));
        let results = results.collect();
        self.run.trace.push(Traced {
            inst,
            mask: self.run.mask,
            results,
        });
    }

    fn in_running_lanes(&mut self, value: Value<'g>) -> Vec<Number> {
        let number = |lane: u8| {
            let lane = usize::from(lane);
            self.machine.select(lane);
            Number::of(value, self.machine)
        };
        self.running.iter().copied().map(number).collect()
    }

    fn make_up(&mut self, slot: Term<'g>) -> Words {
        match &mut self.sampler {
            Some(sampler) => {
                self.machine.work += 30;
                sampler.draw(slot.id, slot.width)
            }
            None => Words::from_elem(0, word_count(slot.width)),
        }
    }
}

/// How many of `actions` a lane does before the next lane starts on them: those of an atomic update, or else one.
fn indivisible_length(actions: &[Action]) -> usize {
    match &actions[0] {
        Action::Load { access, .. } if access.is_update => {
            let store = actions
                .iter()
                .position(|action| matches!(action, Action::Store { .. }));
            store.map_or(1, |store| store + 1)
        }
        _ => 1,
    }
}
