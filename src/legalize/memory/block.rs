//! Copying and filling blocks of memory without a library: straight code if they are short, and otherwise a loop.

use crate::legalize::{Branching, Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Base, MemData, MemFlags, Predicate, Reg, Ty};

/// Longer blocks take a loop.
pub(super) const STRAIGHT_BYTES: u64 = 256;
/// Among a call's arguments there can be no loop, so straight code goes up to this.
const ARGUMENT_BYTES: u64 = 1 << 16;
/// What one trip of a loop moves at most.
const CHUNK_BYTES: u64 = 16;

struct Block {
    to: Reg,
    store: MemData,
    from: Origin,
}

#[derive(Clone, Copy)]
enum Origin {
    /// A pointer, with its access.
    Memory(Reg, MemData),
    RepeatedByte(Reg),
}

impl Block {
    /// Moves `bytes` at a constant `offset`, or at `offset` past a `position` that is a multiple of `bytes`.
    fn move_part(&self, b: &mut Builder, position: Option<Reg>, offset: u64, bytes: u64) {
        // A machine without vectors moves one lane at a time.
        let mut lanes = [b.subtarget().word(), Ty::S32].into_iter();
        let ty = match lanes
            .find(|it| it.bits() >= 32 && (8 * bytes).is_multiple_of(it.bits().into()))
        {
            Some(lane) => Ty::vector(8 * bytes as u32 / lane.bits(), lane),
            None => Ty::scalar(8 * bytes as u32),
        };
        let place = |b: &mut Builder, pointer: Reg, mem: MemData| {
            if position.is_none() && offset < 1 << 31 {
                return (
                    b.offset(pointer, offset as i64),
                    mem.part(offset as u32, ty),
                );
            }
            let index = b.ty(pointer).as_scalar();
            let (step, multiple) = match position {
                Some(position) => (b.zext(position, index), bytes),
                None => (b.constant(index, offset as i64), offset),
            };
            let mem = MemData {
                base: Base::Unknown,
                offset: 0,
                base_align: mem.align().min(1 << multiple.trailing_zeros()),
                ..mem.part(0, ty)
            };
            (b.binary(PtrAdd, pointer, step), mem)
        };
        let value = match self.from {
            Origin::Memory(pointer, mem) => {
                let (pointer, mem) = place(b, pointer, mem);
                b.load(Load, ty, pointer, mem)
            }
            Origin::RepeatedByte(byte) => {
                let byte = b.field(byte, 0, 8, Ty::S32, crate::legalize::Fill::Zero);
                let word = if bytes == 1 {
                    byte
                } else {
                    b.mul_imm(byte, 0x0101_0101)
                };
                let words = b.splat(word, Ty::vector(bytes.div_ceil(4) as u32, Ty::S32));
                b.cast(words, ty)
            }
        };
        let (pointer, mem) = place(b, self.to, self.store);
        b.store(value, pointer, mem);
    }
}

impl Builder<'_> {
    /// Expands a `G_MEMCPY`, `G_MEMMOVE` or `G_MEMSET` of any length.
    pub(crate) fn expand_block(&mut self, op: &Op, branching: &dyn Branching) {
        let to = op.arg(0);
        let length = op.arg(if op.opcode == Bzero { 1 } else { 2 });
        let access = |b: &Self, kind: MemFlags, pointer: Reg| {
            let mut mems = [op.mem, op.second_mem()]
                .into_iter()
                .flatten()
                .map(|mem| *b.function.mem(mem));
            mems.find(|mem| mem.flags.contains(kind))
                .unwrap_or(MemData::new(kind, Ty::S8, 1, b.ty(pointer).space()))
        };
        let from = match op.opcode {
            Bzero => Origin::RepeatedByte(self.constant(Ty::S8, 0)),
            Memset => Origin::RepeatedByte(op.arg(1)),
            _ => Origin::Memory(op.arg(1), access(self, MemFlags::LOAD, op.arg(1))),
        };
        let block = Block {
            to,
            store: access(self, MemFlags::STORE, to),
            from,
        };
        let known = self.constant_value(length);
        if let Some(bytes) = known.filter(|&bytes| bytes <= STRAIGHT_BYTES) {
            if bytes > 0 {
                block.move_part(self, None, 0, bytes);
            }
            return;
        }
        if self.is_in_call {
            let Some(bytes) =
                known.filter(|&bytes| bytes <= ARGUMENT_BYTES && op.opcode != Memmove)
            else {
                return self.refuse(&format!("a copy among a call's arguments must have a constant length of at most {ARGUMENT_BYTES} bytes"));
            };
            for offset in (0..bytes).step_by(CHUNK_BYTES as usize) {
                block.move_part(self, None, offset, CHUNK_BYTES.min(bytes - offset));
            }
            return;
        }
        // A move goes backward if it would otherwise overwrite what it has yet to read.
        let is_backward = (op.opcode == Memmove).then(|| branching.lies_above(self, to, op.arg(1)));
        let at = |b: &mut Builder, done: Reg, last: Reg| match is_backward {
            Some(is_backward) => {
                let mirrored = b.sub(last, done);
                b.select(is_backward, mirrored, done)
            }
            None => done,
        };
        if let Some(bytes) = known.filter(|&bytes| bytes < 1 << 31) {
            let chunk = if is_backward.is_some() {
                CHUNK_BYTES.min(1 << bytes.trailing_zeros())
            } else {
                CHUNK_BYTES
            };
            let last = self.constant(Ty::S32, (bytes - chunk) as i64);
            self.counted_loop((bytes / chunk) as u32, &[], |b, trip, _| {
                let done = b.mul_imm(trip, chunk as i64);
                let position = at(b, done, last);
                block.move_part(b, Some(position), 0, chunk);
                Vec::new()
            });
            if bytes % chunk > 0 {
                block.move_part(self, None, bytes - bytes % chunk, bytes % chunk);
            }
            return;
        }
        let is_needed = self.compare_imm(Predicate::Ne, length, 0);
        let zero = self.constant(self.ty(length), 0);
        let last = self.sub_imm(length, 1);
        branching.only_if(self, is_needed, &mut |b| {
            branching.repeat_until(b, zero, &mut |b, done| {
                let position = at(b, done, last);
                block.move_part(b, Some(position), 0, 1);
                (b.add_imm(done, 1), b.compare(Predicate::Eq, done, last))
            });
        });
    }
}
