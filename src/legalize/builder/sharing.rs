//! The one table of common subexpressions, for the legalizer and the combiners.

use std::hash::{Hash, Hasher};

use cranelift_entity::packed_option::PackedOption;

use crate::mir::{Flags, Function, Inst, Name, Opcode, Operand, Ty};

const FEWEST_SLOTS: usize = 64;
/// A larger table would miss the processor's cache at each look-up. So one of this size starts afresh when it is full.
const MOST_SLOTS: usize = 1 << 16;

/// What makes two pure instructions the same.
pub(crate) struct Operation<'a> {
    pub opcode: Opcode,
    /// That of a target's opcode.
    pub name: Name,
    pub flags: Flags,
    /// The type of the first result.
    pub result: Ty,
    pub args: &'a [Operand],
}

impl<'a> Operation<'a> {
    #[inline(always)]
    pub fn generic(opcode: Opcode, flags: Flags, result: Ty, args: &'a [Operand]) -> Self {
        Operation {
            opcode,
            name: Name::NONE,
            flags,
            result,
            args,
        }
    }

    /// `None` if the first result is no virtual register.
    #[inline(always)]
    pub fn of(function: &'a Function, inst: Inst) -> Option<Operation<'a>> {
        let data = function.inst(inst);
        let result = function.ty(function.result(inst)?);
        let mut operation =
            Operation::generic(data.opcode, data.flags, result, function.args(inst));
        operation.name = data.name;
        Some(operation)
    }

    /// A name counts by its spelling, as its number may differ from one run to the next.
    #[inline(always)]
    pub fn hash(&self, function: &Function) -> u32 {
        let mut hasher = Mixer(self.result.packed() ^ ((self.opcode as u64) << 48));
        for arg in self.args {
            match *arg {
                Operand::Reg(reg, _) => hasher.write_u64(reg.as_u32().into()),
                Operand::Int { value, .. } | Operand::Imm(value) => hasher.write_u64(value as u64),
                Operand::Float { bits, .. } => hasher.write_u64(bits),
                Operand::Predicate(predicate) => hasher.write_u64(predicate as u64),
                other => hasher.write_rare(function, other),
            }
        }
        hasher.finish() as u32
    }

    #[inline]
    pub fn is_computed_by(&self, function: &Function, inst: Inst) -> bool {
        let is_same = |(a, b): (&Operand, &Operand)| function.are_equal(*a, *b);
        Operation::of(function, inst).is_some_and(|other| {
            (other.opcode, other.flags, other.result) == (self.opcode, self.flags, self.result)
                && other.name == self.name
                && other.args.len() == self.args.len()
                && other.args.iter().zip(self.args).all(is_same)
        })
    }
}

/// The latest pure instruction with each hash. The caller checks that it is still there, and dominates the use.
///
/// The hashes are well mixed and nothing is ever removed, so plain linear probing takes half the steps of a general table.
pub(crate) struct SharedInstructions {
    /// A power of two of them, at most half in use.
    slots: Vec<Slot>,
    used: usize,
    /// The slots before the table last grew, kept for their capacity.
    spare: Vec<Slot>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u32,
    inst: PackedOption<Inst>,
}

impl Default for SharedInstructions {
    fn default() -> SharedInstructions {
        SharedInstructions {
            slots: vec![Slot::default(); FEWEST_SLOTS],
            used: 0,
            spare: Vec::new(),
        }
    }
}

impl SharedInstructions {
    /// Clearing costs as much as the table is large, so it is sized for so many instructions.
    pub fn clear(&mut self, expected: usize) {
        let count = (2 * expected)
            .next_power_of_two()
            .clamp(FEWEST_SLOTS, MOST_SLOTS);
        self.slots.clear();
        self.slots.resize(count, Slot::default());
        self.used = 0;
    }

    /// The slot that has `hash`, or else the free one that would get it.
    #[inline(always)]
    fn place_of(&self, hash: u32) -> usize {
        let mask = self.slots.len() - 1;
        let mut place = hash as usize & mask;
        while self.slots[place].inst.is_some() && self.slots[place].hash != hash {
            place = (place + 1) & mask;
        }
        place
    }

    #[inline(always)]
    pub fn find(&self, function: &Function, operation: &Operation, hash: u32) -> Option<Inst> {
        self.latest(hash)
            .filter(|&inst| operation.is_computed_by(function, inst))
    }

    /// It may compute something else, whose hash is the same.
    #[inline(always)]
    pub fn latest(&self, hash: u32) -> Option<Inst> {
        self.slots[self.place_of(hash)].inst.expand()
    }

    /// Displaces any earlier instruction with this hash, which the caller could not use.
    #[inline(always)]
    pub fn insert(&mut self, hash: u32, inst: Inst) {
        self.fill(self.place_of(hash), hash, inst);
    }

    /// The latest instruction with this hash, if it `is_usable`. Else `inst` displaces it.
    #[inline(always)]
    pub fn find_or_insert(
        &mut self,
        hash: u32,
        inst: Inst,
        is_usable: impl FnOnce(Inst) -> bool,
    ) -> Option<Inst> {
        let place = self.place_of(hash);
        let earlier = self.slots[place].inst.expand().filter(|&it| is_usable(it));
        if earlier.is_none() {
            self.fill(place, hash, inst);
        }
        earlier
    }

    #[inline(always)]
    fn fill(&mut self, place: usize, hash: u32, inst: Inst) {
        self.used += usize::from(self.slots[place].inst.is_none());
        self.slots[place] = Slot {
            hash,
            inst: inst.into(),
        };
        if 2 * self.used > self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        if self.slots.len() == MOST_SLOTS {
            return self.clear(MOST_SLOTS);
        }
        std::mem::swap(&mut self.slots, &mut self.spare);
        self.slots.clear();
        self.slots
            .resize(MOST_SLOTS.min(4 * self.spare.len()), Slot::default());
        for &slot in self.spare.iter().filter(|slot| slot.inst.is_some()) {
            let place = self.place_of(slot.hash);
            self.slots[place] = slot;
        }
    }
}

/// Unseeded, unlike the library's hashers, and as cheap as the few words that it is given.
struct Mixer(u64);

#[inline(always)]
pub(crate) fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state.rotate_left(29) ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl Mixer {
    #[inline(never)]
    fn write_rare(&mut self, function: &Function, operand: Operand) {
        match operand {
            Operand::Intrinsic(name) => name.as_str().hash(self),
            Operand::Symbol(symbol) => {
                let symbol = function.symbols[symbol];
                (symbol.kind, symbol.name.as_str(), symbol.offset).hash(self)
            }
            Operand::WideFloat(_, value) => function.float_words(value).hash(self),
            other => other.hash(self),
        }
    }
}

impl Hasher for Mixer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        for &word in words {
            self.write_u64(u64::from_le_bytes(word));
        }
        if !rest.is_empty() {
            self.write_u64(rest.iter().fold(0, |word, &it| word << 8 | u64::from(it)));
        }
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
