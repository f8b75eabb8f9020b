//! Loads, stores and block copies, in one lane.

use smallvec::SmallVec;

use super::{Byte, Ending, Executor, Exit, Stored, Touch};
use crate::mir::Ty;
use crate::semantics::Value;
use crate::semantics::inputs::{Address, private_space};
use crate::semantics::number::Number;
use crate::semantics::program::Access;
use crate::semantics::term::{Term, Words, read_bits, word_count};

/// The longest block copy that is carried out.
const LONGEST_TRANSFER: u64 = 1 << 20;
/// The same, where a trial has drawn the length. Another trial will draw a shorter one.
const LONGEST_DRAWN_TRANSFER: u64 = 1 << 11;
/// What reaching a byte costs, in the units of the machine's work.
const WORK_PER_BYTE: u64 = 10;

type Bytes = SmallVec<[Byte; 16]>;

impl<'p, 'g> Executor<'_, '_, 'p, 'g> {
    pub(super) fn load(&mut self, access: &'p Access<'g>, into: Value<'g>) {
        let bytes = self.read(access, u64::from(into.width() / 8), Some(into.bits));
        let zero = Words::from_elem(0, word_count(into.width()));
        let mut number = Number::defined(Ty::scalar(into.width()), zero);
        for (index, byte) in bytes.into_iter().enumerate() {
            for (part, bits) in number.parts.iter_mut().zip(byte) {
                part[index / 8] |= u64::from(bits) << (index % 8 * 8);
            }
        }
        number.assign(into, self.machine);
    }

    pub(super) fn store(&mut self, access: &'p Access<'g>, value: Value<'g>) {
        let number = self.number(value);
        let byte = |index: u32| {
            number
                .parts
                .each_ref()
                .map(|part| read_bits(part, 8 * index, 8) as u8)
        };
        self.write(access, (0..value.width() / 8).map(byte).collect());
    }

    pub(super) fn transfer(
        &mut self,
        to: &'p Access<'g>,
        from: Option<&'p Access<'g>>,
        byte: Value<'g>,
        length: Term<'g>,
    ) -> Result<(), Exit> {
        let is_drawn = self.sampler.is_some() && self.program.is_input && !length.op.is_constant();
        let longest = match is_drawn {
            true => LONGEST_DRAWN_TRANSFER,
            false => LONGEST_TRANSFER / self.run.lanes.len() as u64,
        };
        let length = self.machine.get(length.id)[0];
        if length > longest {
            return Err(Exit::End(Ending::OutOfTime));
        }
        let bytes = match from {
            Some(from) => self.read(from, length, None),
            None => Bytes::from_elem(
                self.number(byte).parts.map(|part| part[0] as u8),
                length as usize,
            ),
        };
        self.write(to, bytes);
        Ok(())
    }

    fn address(&mut self, access: &Access<'g>) -> Address {
        let start = self.machine.get(access.address.id)[0];
        if self.program.private_memory.contains(&start) {
            (
                private_space(access.space, self.run.lanes[self.lane].index),
                start,
            )
        } else {
            (access.space, start)
        }
    }

    /// Returns whether the access is the function's own business.
    fn touch(
        &mut self,
        access: &'p Access<'g>,
        address: Address,
        bytes: u64,
        is_store: bool,
    ) -> bool {
        self.machine.work += WORK_PER_BYTE * bytes;
        let is_own = access.is_outgoing
            || self.program.is_added_stack(address.1)
            || self.outgoing.contains(&address);
        let lane = &mut self.run.lanes[self.lane];
        if bytes > 0 {
            lane.touches.push(Touch {
                access,
                address,
                bytes,
                is_store,
                is_own,
                epoch: lane.events.len(),
                wave_epoch: self.wave_epoch,
            });
        }
        is_own
    }

    /// Bytes that nothing has reached yet are made up to suit `slot`.
    fn read(&mut self, access: &'p Access<'g>, count: u64, slot: Option<Term<'g>>) -> Bytes {
        let start = self.address(access);
        if let Some(bytes) = self.program.table_bytes(start.1, count) {
            return bytes.iter().map(|&byte| [byte, 0, 0]).collect();
        }
        self.touch(access, start, count, false);
        let mut made_up = None;
        let mut byte = |offset: u64| {
            let address = (start.0, start.1.wrapping_add(offset));
            if let Some(stored) = self.run.memory.get(&address) {
                return stored.byte;
            }
            let initial = match (self.inputs.memory.get(&address), slot, &mut self.sampler) {
                (Some(&given), ..) => return [given, 0, 0],
                (None, _, None) => return [0; 3],
                (None, None, Some(sampler)) => sampler.byte(),
                (None, Some(slot), Some(_)) => {
                    let words = made_up.get_or_insert_with(|| self.make_up(slot));
                    read_bits(words, 8 * offset as u32, 8) as u8
                }
            };
            self.inputs.memory.insert(address, initial);
            [initial, 0, 0]
        };
        (0..count).map(&mut byte).collect()
    }

    fn write(&mut self, access: &'p Access<'g>, bytes: Bytes) {
        let start = self.address(access);
        let is_own = self.touch(access, start, bytes.len() as u64, true);
        for (offset, byte) in (0..).zip(bytes) {
            let address = (start.0, start.1.wrapping_add(offset));
            self.run.memory.insert(address, Stored { byte, is_own });
            if self.run.lanes.len() == 1 {
                self.stored.insert(address, Stored { byte, is_own });
            }
            if access.is_outgoing {
                self.outgoing.insert(address);
            }
        }
    }
}
