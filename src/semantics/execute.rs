//! Runs a program on one set of inputs, and records all that the world could see.

use std::collections::BTreeMap;

use fastrand::Rng;
use hashbrown::HashMap;

use super::Value;
use super::inputs::{Address, Inputs};
use super::machine::Machine;
use super::number::Number;
use super::program::{Access, Action, Program, Variable};
use super::term::{Id, Words, read_bits, word_count};
use crate::mir::{Inst, Reg, Ty};

/// The longest block copy that is carried out.
const LONGEST_TRANSFER: u64 = 1 << 20;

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
}

/// Something opaque that happened, or the end of the run.
pub(super) struct Event<'p> {
    pub name: &'p str,
    pub operands: Vec<Number>,
    /// The bytes stored since the event before.
    pub stored: BTreeMap<Address, Byte>,
}

pub(super) struct Touch<'p, 'g> {
    pub access: &'p Access<'g>,
    pub address: Address,
    pub bytes: u64,
    pub is_store: bool,
    /// How many events came before it.
    pub epoch: usize,
}

pub(super) struct Execution<'p, 'g> {
    pub ending: Ending,
    /// The last one is the end of the run.
    pub events: Vec<Event<'p>>,
    pub touches: Vec<Touch<'p, 'g>>,
    /// Each variable's value, and whether it is a result.
    pub variables: Vec<(Number, bool)>,
    pub trace: Vec<(Inst, Vec<(Reg, Number)>)>,
}

/// Makes up what a trial's inputs lack, as the run asks for it.
pub(super) struct Improviser<'a> {
    pub wished: HashMap<Id, Words>,
    pub random: &'a mut Rng,
}

pub(super) struct Executor<'a, 'p, 'g> {
    machine: &'a mut Machine,
    inputs: &'a mut Inputs,
    improviser: Option<Improviser<'a>>,
    memory: HashMap<Address, Byte>,
    stored: BTreeMap<Address, Byte>,
    run: Execution<'p, 'g>,
}

impl<'a, 'p, 'g> Executor<'a, 'p, 'g> {
    /// The machine must already hold `inputs`.
    pub fn new(
        machine: &'a mut Machine,
        inputs: &'a mut Inputs,
        improviser: Option<Improviser<'a>>,
    ) -> Self {
        let (events, touches, variables, trace) = Default::default();
        let run = Execution {
            ending: Ending::Returned,
            events,
            touches,
            variables,
            trace,
        };
        Executor {
            machine,
            inputs,
            improviser,
            memory: HashMap::new(),
            stored: BTreeMap::new(),
            run,
        }
    }

    /// Gives up after `back_edges` of them.
    pub fn run(
        mut self,
        program: &'p Program<'g>,
        variables: &[Variable<'g>],
        back_edges: u64,
    ) -> Execution<'p, 'g> {
        self.machine.go_round();
        self.run.variables = variables
            .iter()
            .map(|it| (Number::of(it.initial, self.machine), it.is_state))
            .collect();
        let mut block = 0;
        let mut fuel = back_edges;
        self.run.ending = loop {
            match program.blocks[block]
                .1
                .iter()
                .find_map(|action| self.act(action).err())
            {
                Some(Exit::Jump(to)) if to > block => block = to,
                Some(Exit::Jump(_)) if fuel == 0 => break Ending::OutOfTime,
                Some(Exit::Jump(to)) => {
                    block = to;
                    fuel = fuel - 1;
                    self.machine.go_round();
                }
                Some(Exit::End(ending)) => break ending,
                None => break Ending::Returned,
            }
        };
        self.run.events.push(Event {
            name: "the end",
            operands: Vec::new(),
            stored: self.stored,
        });
        self.run
    }

    fn act(&mut self, action: &'p Action<'g>) -> Result<(), Exit> {
        match action {
            &Action::Require {
                holds,
                inst,
                reason,
            } if !self.machine.is_set(holds.id) => {
                return Err(Exit::End(Ending::Undefined { inst, reason }));
            }
            Action::Require { .. } => {}
            Action::Load { access, into } => self.load(access, *into),
            Action::Store { access, value } => {
                let number = Number::of(*value, self.machine);
                let byte = |index: u32| {
                    number
                        .parts
                        .each_ref()
                        .map(|part| read_bits(part, 8 * index, 8) as u8)
                };
                self.store(access, (0..value.width() / 8).map(byte).collect());
            }
            Action::Transfer {
                to,
                from,
                byte,
                length,
            } => {
                let length = self.machine.get(length.id)[0];
                if length > LONGEST_TRANSFER {
                    return Err(Exit::End(Ending::OutOfTime));
                }
                let bytes = match from {
                    Some(from) => self.read(from, length, &[]),
                    None => vec![
                        Number::of(*byte, self.machine)
                            .parts
                            .map(|part| part[0] as u8);
                        length as usize
                    ],
                };
                self.store(to, bytes);
            }
            Action::Get { variable, into } => {
                self.run.variables[*variable].0.assign(*into, self.machine)
            }
            &Action::Set {
                variable,
                value,
                is_result,
            } => self.run.variables[variable] = (Number::of(value, self.machine), is_result),
            Action::Release { variable } => self.run.variables[*variable].1 = false,
            Action::Event {
                name,
                operands,
                results,
            } => {
                let operands = operands
                    .iter()
                    .map(|&operand| Number::of(operand, self.machine))
                    .collect();
                for (index, result) in results.iter().enumerate() {
                    let key = (self.run.events.len(), index);
                    let made_up = self.improvise(result.id, result.width);
                    self.machine.set(
                        result.id,
                        self.inputs.returned.entry(key).or_insert(made_up),
                    );
                }
                self.run.events.push(Event {
                    name,
                    operands,
                    stored: std::mem::take(&mut self.stored),
                });
            }
            Action::Jump {
                condition,
                to,
                moves,
            } if self.machine.is_set(condition.id) => {
                let values: Vec<Number> = moves
                    .iter()
                    .map(|&(_, value)| Number::of(value, self.machine))
                    .collect();
                moves
                    .iter()
                    .zip(values)
                    .for_each(|(&(into, _), value)| value.assign(into, self.machine));
                return Err(Exit::Jump(*to));
            }
            Action::Jump { .. } => {}
            Action::Stop { returns } => {
                return Err(Exit::End(if *returns {
                    Ending::Returned
                } else {
                    Ending::Trapped
                }));
            }
            Action::Trace { inst, results } => {
                let results = results
                    .iter()
                    .map(|&(reg, value)| (reg, Number::of(value, self.machine)));
                self.run.trace.push((*inst, results.collect()));
            }
        }
        Ok(())
    }

    /// What was wished for `slot`; but a loop soon gets other values too.
    fn improvise(&mut self, slot: Id, width: u32) -> Words {
        let Some(Improviser { wished, random }) = &mut self.improviser else {
            return Words::from_elem(0, word_count(width));
        };
        let value = if random.u8(..4) == 0 {
            wished.remove(&slot)
        } else {
            wished.get(&slot).cloned()
        };
        value.unwrap_or_else(|| (0..word_count(width)).map(|_| random.u64(..)).collect())
    }

    fn load(&mut self, access: &'p Access<'g>, into: Value<'g>) {
        let wished = self.improvise(into.bits.id, into.width());
        let mut number =
            Number::defined(Ty::scalar(into.width()), Words::from_elem(0, wished.len()));
        for (index, byte) in self
            .read(access, u64::from(into.width() / 8), &wished)
            .into_iter()
            .enumerate()
        {
            number
                .parts
                .iter_mut()
                .zip(byte)
                .for_each(|(part, bits)| part[index / 8] |= u64::from(bits) << (index % 8 * 8));
        }
        number.assign(into, self.machine);
    }

    fn touch(
        &mut self,
        access: &'p Access<'g>,
        bytes: u64,
        is_store: bool,
    ) -> impl Iterator<Item = Address> + use<> {
        let space = access.space;
        let start = self.machine.get(access.address.id)[0];
        self.machine.work += 8 * bytes;
        if bytes > 0 {
            self.run.touches.push(Touch {
                access,
                address: (space, start),
                bytes,
                is_store,
                epoch: self.run.events.len(),
            });
        }
        (0..bytes).map(move |offset| (space, start.wrapping_add(offset)))
    }

    /// Bytes that nothing has touched yet take their value from `wished`.
    fn read(&mut self, access: &'p Access<'g>, bytes: u64, wished: &[u64]) -> Vec<Byte> {
        let addresses = self.touch(access, bytes, false);
        let byte = |(index, address): (usize, Address)| match (
            self.memory.get(&address),
            &mut self.improviser,
        ) {
            (Some(&stored), _) => stored,
            (None, None) => [self.inputs.memory.get(&address).copied().unwrap_or(0), 0, 0],
            (None, Some(improviser)) => {
                let made_up = || {
                    wished.get(index / 8).map_or_else(
                        || improviser.random.u8(..),
                        |word| (word >> (index % 8 * 8)) as u8,
                    )
                };
                [
                    *self.inputs.memory.entry(address).or_insert_with(made_up),
                    0,
                    0,
                ]
            }
        };
        addresses.enumerate().map(byte).collect()
    }

    fn store(&mut self, access: &'p Access<'g>, bytes: Vec<Byte>) {
        for (address, byte) in self.touch(access, bytes.len() as u64, true).zip(bytes) {
            self.memory.insert(address, byte);
            self.stored.insert(address, byte);
        }
    }
}

enum Exit {
    Jump(usize),
    End(Ending),
}
