//! All that one trial is given: registers, memory, and what opaque instructions return.

use std::collections::BTreeMap;
use std::fmt::Write;

use hashbrown::HashMap;
use itertools::Itertools;

use super::execute::Byte;
use super::machine::Machine;
use super::number::Number;
use super::step::{AS_WRITTEN, NOISE};
use super::term::{Graph, Id, Words, big, word_count};
use crate::mir::Ty;

/// A canonical address space, and an address in it.
pub(super) type Address = (u32, u64);

/// A lane's private memory is an address space of its own, whose number has the lane's from this bit up.
const LANE_SHIFT: u32 = 24;

pub(super) fn private_space(space: u32, lane: u32) -> u32 {
    space | lane << LANE_SHIFT
}

/// What is absent is zero.
#[derive(Clone, Default)]
pub(super) struct Inputs {
    /// Those that are the same in every lane.
    pub terms: BTreeMap<Id, Words>,
    /// The lanes that run at the start, in order. Where there is no wave, there are none.
    pub lanes: Vec<LaneInputs>,
    pub memory: HashMap<Address, u8>,
    /// By the lane, the number of its event, and that of the result.
    pub returned: BTreeMap<(u32, usize, usize), Words>,
}

#[derive(Clone)]
pub(super) struct LaneInputs {
    pub index: u32,
    /// The input that stands for the index, if the programs read it.
    pub index_input: Option<Id>,
    pub terms: BTreeMap<Id, Words>,
}

impl LaneInputs {
    pub fn new(index: u32, index_input: Option<Id>) -> LaneInputs {
        LaneInputs {
            index,
            index_input,
            terms: BTreeMap::new(),
        }
    }
}

impl Inputs {
    /// A lone lane is lane 0.
    pub fn lane_indices(&self) -> impl Iterator<Item = u32> {
        let lone = self.lanes.is_empty().then_some(0);
        self.lanes.iter().map(|lane| lane.index).chain(lone)
    }

    pub fn mask(&self) -> u64 {
        self.lane_indices().fold(0, |mask, index| mask | 1 << index)
    }

    pub fn load(&self, machine: &mut Machine) {
        for position in 0..self.lanes.len().max(1) {
            machine.select(position);
            machine.work += self.terms.len() as u64;
            let lane = self.lanes.get(position);
            for (&id, value) in self
                .terms
                .iter()
                .chain(lane.into_iter().flat_map(|lane| &lane.terms))
            {
                machine.set(id, value);
            }
            if let Some(&LaneInputs {
                index,
                index_input: Some(id),
                ..
            }) = lane
            {
                machine.set(id, &[index.into()]);
            }
        }
        machine.restart();
    }

    /// The shared terms, or those of the lane at `position`.
    fn terms_of(&mut self, position: Option<usize>) -> &mut BTreeMap<Id, Words> {
        match position {
            Some(position) => &mut self.lanes[position].terms,
            None => &mut self.terms,
        }
    }

    /// Makes the lanes few and the numbers small for as long as `still_fails`, which is asked a bounded number of times.
    pub fn shrink(&mut self, mut still_fails: impl FnMut(&Inputs) -> bool) {
        let mut tries = 0..500;
        let mut attempt = |inputs: &mut Inputs, edit: &dyn Fn(&mut Inputs)| {
            if tries.next().is_none() {
                return false;
            }
            let mut smaller = inputs.clone();
            edit(&mut smaller);
            let is_kept = still_fails(&smaller);
            if is_kept {
                *inputs = smaller;
            }
            is_kept
        };
        for position in (0..self.lanes.len()).rev() {
            if self.lanes.len() > 1 {
                attempt(self, &|inputs| drop(inputs.lanes.remove(position)));
            }
        }
        attempt(self, &|inputs| inputs.memory.clear());
        for position in (0..self.lanes.len()).map(Some).chain([None]) {
            for (id, value) in self.terms_of(position).clone() {
                for kept in [0, 1, 0xff, 0xffff] {
                    let value: Words = [value[0] & kept].into_iter().collect();
                    if attempt(self, &|inputs| {
                        drop(inputs.terms_of(position).insert(id, value.clone()))
                    }) {
                        break;
                    }
                }
            }
        }
        let mut addresses: Vec<Address> = self.memory.keys().copied().collect();
        addresses.sort_unstable();
        for chunk in addresses.chunks(addresses.len().div_ceil(64).max(1)) {
            attempt(self, &|inputs| {
                chunk
                    .iter()
                    .for_each(|address| _ = inputs.memory.remove(address))
            });
        }
    }

    /// One line for each named input and each run of bytes. An input that lanes do not share has a value for each.
    pub fn describe(&self, graph: &Graph) -> String {
        let mut text = String::new();
        let name = |id| {
            graph
                .term(id)
                .input_name()
                .filter(|name| name != NOISE && name != AS_WRITTEN)
        };
        let number = |id, value: &Words| {
            let width = graph.term(id).width;
            let mut value = value.clone();
            value.resize(word_count(width), 0);
            Number::defined(Ty::scalar(width), value).to_string()
        };
        if self.mask() != 1 {
            _ = writeln!(text, "lanes = {:#x}", self.mask());
        }
        for &id in self.lanes.iter().take(1).flat_map(|lane| lane.terms.keys()) {
            let mut values = self.lanes.iter().map(|lane| number(id, &lane.terms[&id]));
            _ = writeln!(
                text,
                "{} = {}",
                name(id).unwrap_or_default(),
                values.join(", ")
            );
        }
        for (&id, value) in &self.terms {
            if let Some(name) = name(id) {
                _ = writeln!(text, "{name} = {}", number(id, value));
            }
        }
        let first_lane = self.mask().trailing_zeros();
        for (&(lane, event, index), value) in &self.returned {
            if lane == first_lane && value.iter().any(|&word| word != 0) {
                _ = writeln!(text, "result {index} of effect {event} = {:#x}", big(value));
            }
        }
        text + &describe_bytes(
            self.memory
                .iter()
                .map(|(&address, &byte)| (address, [byte, 0, 0])),
        )
    }
}

pub(super) fn describe_address((space, address): Address) -> String {
    let place = format!("memory[{}:{address:#x}]", space % (1 << LANE_SHIFT));
    match space >> LANE_SHIFT {
        0 => place,
        lane => format!("{place} of lane {lane}"),
    }
}

/// `memory[SPACE:ADDRESS] = BYTES` for each run of `bytes`.
pub(super) fn describe_bytes(bytes: impl Iterator<Item = (Address, Byte)>) -> String {
    let sorted: BTreeMap<Address, Byte> = bytes.collect();
    let mut lines: Vec<String> = Vec::new();
    let mut next = None;
    for ((space, address), byte) in sorted {
        if next != Some((space, address)) {
            lines.push(format!("{} =", describe_address((space, address))));
        }
        if let Some(line) = lines.last_mut() {
            let number = Number::of_byte(byte).to_string();
            line.extend([" ", number.trim_start_matches("0x")]);
        }
        next = Some((space, address.wrapping_add(1)));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
