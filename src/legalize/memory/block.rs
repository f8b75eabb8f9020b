//! Copying and filling blocks of memory without a library: straight code if they are short, and otherwise a loop.

use crate::legalize::{Branching, Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{MemData, MemFlags, Predicate, Reg, Text, Ty};

/// Longer blocks take a loop.
const STRAIGHT_BYTES: u64 = 256;
/// What one trip of a loop moves at most.
const CHUNK_BYTES: u64 = 16;

struct Block {
    to: Reg,
    store: MemData,
    /// A pointer with its access, or the byte to repeat.
    from: Result<(Reg, MemData), Reg>,
}

impl Block {
    /// Moves `bytes` at a constant `offset`, or at `offset` past a `position` that is a multiple of `bytes`.
    fn move_part(&self, b: &mut Builder, position: Option<Reg>, offset: u64, bytes: u64) {
        let ty = if bytes.is_multiple_of(4) {
            Ty::vector(bytes as u32 / 4, Ty::S32)
        } else {
            Ty::scalar(8 * bytes as u32)
        };
        let place = |b: &mut Builder, pointer: Reg, mem: MemData| match position {
            None if offset < 1 << 31 => (
                b.offset(pointer, offset as i64),
                mem.part(offset as u32, ty),
            ),
            _ => {
                let index = b.ty(pointer).as_scalar();
                let step = position
                    .map(|position| b.zext(position, index))
                    .unwrap_or_else(|| b.constant(index, offset as i64));
                let base_align = mem
                    .align()
                    .min(1 << if position.is_some() { bytes } else { offset }.trailing_zeros());
                (
                    b.binary(PtrAdd, pointer, step),
                    MemData {
                        base: Text::EMPTY,
                        offset: 0,
                        base_align,
                        ..mem.part(0, ty)
                    },
                )
            }
        };
        let value = match self.from {
            Ok((pointer, mem)) => {
                let (pointer, mem) = place(b, pointer, mem);
                b.load(Load, ty, pointer, mem)
            }
            Err(byte) => {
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
    pub fn expand_block(&mut self, op: &Op, branching: &dyn Branching) {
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
            Bzero => Err(self.constant(Ty::S8, 0)),
            Memset => Err(op.arg(1)),
            _ => Ok((op.arg(1), access(self, MemFlags::LOAD, op.arg(1)))),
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
        // A move goes backward if it would otherwise overwrite what it has yet to read.
        let is_backward = (op.opcode == Memmove).then(|| self.lies_above(to, op.arg(1)));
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

    /// Pointers into different address spaces are compared in space 0, which reaches all that they can share.
    fn lies_above(&mut self, upper: Reg, lower: Reg) -> Reg {
        let generic = Ty::pointer(0, self.subtarget().pointer_bits(0));
        let is_mixed = self.ty(upper) != self.ty(lower);
        let [upper, lower] = [upper, lower].map(|it| {
            if is_mixed && self.ty(it) != generic {
                self.op(AddrspaceCast, generic, &[it])
            } else {
                it
            }
        });
        self.compare(Predicate::Ugt, upper, lower)
    }
}
