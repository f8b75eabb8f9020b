//! The one table of common subexpressions, for the legalizer and the combiners.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;

use crate::mir::{Flags, Function, Inst, Opcode, Operand, Text, Ty};

/// Clearing costs as much as the table is large, which one large function must not make every other pay.
const KEPT_CAPACITY: usize = 4096;

/// What makes two pure instructions the same.
pub(crate) struct Operation<'a> {
    pub opcode: Opcode,
    /// That of a target's opcode.
    pub name: Text,
    pub flags: Flags,
    /// The type of the first result.
    pub result: Ty,
    pub args: &'a [Operand],
}

impl<'a> Operation<'a> {
    /// `None` if the first result is no virtual register.
    #[inline]
    pub fn of(function: &'a Function, inst: Inst) -> Option<Operation<'a>> {
        let data = function.inst(inst);
        let result = function.ty(function.defs(inst).first()?.reg()?);
        Some(Operation {
            opcode: data.opcode,
            name: data.name,
            flags: data.flags,
            result,
            args: function.args(inst),
        })
    }

    /// Equal text may stand in different places, so text counts by its content.
    #[inline]
    pub fn hash(&self, function: &Function) -> u32 {
        let mut hasher = Mixer(self.result.packed() ^ ((self.opcode as u64) << 48));
        for arg in self.args {
            match *arg {
                Operand::Reg(reg, _) => hasher.write_u64(reg.as_u32().into()),
                Operand::Int { value, .. } | Operand::Imm(value) => hasher.write_u64(value as u64),
                Operand::Float { bits, .. } => hasher.write_u64(bits),
                Operand::Intrinsic(text) | Operand::Text(text) => {
                    hasher.write(function.text(text).as_bytes())
                }
                other => other.hash(&mut hasher),
            }
        }
        hasher.finish() as u32
    }

    #[inline]
    fn is_computed_by(&self, function: &Function, inst: Inst) -> bool {
        let is_same_text = |a: Text, b: Text| a == b || function.text(a) == function.text(b);
        let is_same = |(a, b): (&Operand, &Operand)| match (*a, *b) {
            (Operand::Reg(a, a_marks), Operand::Reg(b, b_marks)) => a == b && a_marks == b_marks,
            (Operand::Intrinsic(a), Operand::Intrinsic(b))
            | (Operand::Text(a), Operand::Text(b)) => is_same_text(a, b),
            (a, b) => a == b,
        };
        Operation::of(function, inst).is_some_and(|other| {
            (other.opcode, other.flags, other.result) == (self.opcode, self.flags, self.result)
                && is_same_text(other.name, self.name)
                && other.args.len() == self.args.len()
                && other.args.iter().zip(self.args).all(is_same)
        })
    }
}

/// The latest pure instruction with each hash. The caller checks that it is still there, and dominates the use.
#[derive(Default)]
pub(crate) struct SharedInstructions(HashTable<(u32, Inst)>);

/// The table takes its tags from the top bits of a hash and its places from the bottom ones.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl SharedInstructions {
    pub fn clear(&mut self) {
        if self.0.capacity() > KEPT_CAPACITY {
            self.0 = HashTable::with_capacity(KEPT_CAPACITY / 2);
        }
        self.0.clear();
    }

    #[inline]
    pub fn find(&self, function: &Function, operation: &Operation, hash: u32) -> Option<Inst> {
        let &(_, inst) = self.0.find(spread(hash), |entry| entry.0 == hash)?;
        operation.is_computed_by(function, inst).then_some(inst)
    }

    /// Displaces any earlier instruction with this hash, which the caller could not use.
    #[inline]
    pub fn insert(&mut self, hash: u32, inst: Inst) {
        let entry = self.0.entry(
            spread(hash),
            |entry| entry.0 == hash,
            |entry| spread(entry.0),
        );
        entry.insert((hash, inst));
    }
}

/// Unseeded, unlike the library's hashers, and as cheap as the few words that it is given.
struct Mixer(u64);

#[inline(always)]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state.rotate_left(29) ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.write_u64(u64::from_le_bytes(word));
        }
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
