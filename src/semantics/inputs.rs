//! All that one trial is given: registers, memory, and what opaque instructions return.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::machine::Machine;
use super::number::Number;
use super::term::{Graph, Id, Words};
use crate::mir::Ty;

/// A canonical address space, and an address in it.
pub(super) type Address = (u32, u64);

/// What is absent is zero.
#[derive(Clone, Default)]
pub(super) struct Inputs {
    pub terms: BTreeMap<Id, Words>,
    pub memory: BTreeMap<Address, u8>,
    /// By the number of the event, and of its result.
    pub returned: BTreeMap<(usize, usize), Words>,
}

impl Inputs {
    pub fn load(&self, machine: &mut Machine) {
        self.terms
            .iter()
            .for_each(|(&id, value)| machine.set(id, value));
        machine.restart();
    }

    /// Makes the numbers small for as long as `still_fails`, which is asked a bounded number of times.
    pub fn shrink(&mut self, mut still_fails: impl FnMut(&Inputs) -> bool) {
        let mut tries = 0..400;
        let mut attempt = |inputs: &mut Inputs, edit: &dyn Fn(&mut Inputs)| {
            let Some(_) = tries.next() else { return false };
            let mut smaller = inputs.clone();
            edit(&mut smaller);
            still_fails(&smaller).then(|| *inputs = smaller).is_some()
        };
        attempt(self, &|inputs| inputs.memory.clear());
        for id in self.terms.keys().copied().collect::<Vec<_>>() {
            for kept in [0, 1, 0xff, 0xffff] {
                let value: Words = [self.terms[&id][0] & kept].into_iter().collect();
                if attempt(self, &|inputs| drop(inputs.terms.insert(id, value.clone()))) {
                    break;
                }
            }
        }
        let addresses: Vec<Address> = self.memory.keys().copied().collect();
        for chunk in addresses.chunks(addresses.len().div_ceil(64).max(1)) {
            attempt(self, &|inputs| {
                chunk
                    .iter()
                    .for_each(|address| _ = inputs.memory.remove(address))
            });
        }
    }

    /// One line for each named input and each run of bytes.
    pub fn describe(&self, graph: &Graph) -> String {
        let mut text = String::new();
        for (&id, value) in &self.terms {
            let term = graph.term(id);
            let mut value = value.clone();
            value.resize(super::term::word_count(term.width), 0);
            if let Some(name) = term.input_name().filter(|name| name != super::step::NOISE) {
                _ = writeln!(
                    text,
                    "{name} = {}",
                    Number::defined(Ty::scalar(term.width), value)
                );
            }
        }
        for ((event, index), value) in self
            .returned
            .iter()
            .filter(|(_, value)| value.iter().any(|&word| word != 0))
        {
            _ = writeln!(
                text,
                "result {index} of effect {event} = {:#x}",
                super::term::big(value)
            );
        }
        text + &describe_bytes(
            self.memory
                .iter()
                .map(|(&address, byte)| (address, format!("{byte:02x}"))),
        )
    }
}

/// `memory[SPACE:ADDRESS] = BYTES` for each run of `bytes`, which come in order.
pub(super) fn describe_bytes(bytes: impl Iterator<Item = (Address, String)>) -> String {
    let mut text = String::new();
    let mut next = None;
    for ((space, address), byte) in bytes {
        if next != Some((space, address)) {
            _ = write!(
                text,
                "{}memory[{space}:{address:#x}] =",
                if next.is_some() { "\n" } else { "" }
            );
        }
        _ = write!(text, " {byte}");
        next = Some((space, address.wrapping_add(1)));
    }
    if next.is_some() { text + "\n" } else { text }
}
