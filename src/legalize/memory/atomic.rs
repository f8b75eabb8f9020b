//! Atomic updates that the hardware lacks: by compare-and-swap, or as plain accesses where no other thread can look.

use super::memory_of;
use crate::legalize::{Branching, Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Base, Handle, MemData, MemFlags, Name, Ordering, Predicate, Reg, Ty};
use crate::rules::Action;

/// What `op` stores in place of `old`.
fn updated(b: &mut Builder, op: &Op, old: Reg) -> Reg {
    let value = op.arg(1);
    let plain = match op.opcode {
        AtomicrmwAdd => Add,
        AtomicrmwSub => Sub,
        AtomicrmwAnd => And,
        AtomicrmwOr => Or,
        AtomicrmwXor => Xor,
        AtomicrmwMax => Smax,
        AtomicrmwMin => Smin,
        AtomicrmwUmax => Umax,
        AtomicrmwUmin => Umin,
        AtomicrmwFadd => Fadd,
        AtomicrmwFsub => Fsub,
        AtomicrmwFmax => Fmaxnum,
        AtomicrmwFmin => Fminnum,
        AtomicrmwFmaximum => Fmaximum,
        AtomicrmwFminimum => Fminimum,
        AtomicrmwUsubSat => Usubsat,
        AtomicrmwXchg => return value,
        AtomicrmwNand => {
            let both = b.and(old, value);
            return b.not(both);
        }
        opcode => {
            let (holds, then, otherwise) = match opcode {
                AtomicCmpxchg => (b.compare(Predicate::Eq, old, value), op.arg(2), old),
                AtomicrmwUincWrap => (
                    b.compare(Predicate::Ult, old, value),
                    b.add_imm(old, 1),
                    b.constant(b.ty(old), 0),
                ),
                AtomicrmwUsubCond => (
                    b.compare(Predicate::Uge, old, value),
                    b.sub(old, value),
                    old,
                ),
                _ => {
                    // Zero less one is above every bound but the greatest, which it then equals.
                    let less = b.sub_imm(old, 1);
                    return b.binary(Umin, less, value);
                }
            };
            return b.select(holds, then, otherwise);
        }
    };
    b.binary(plain, old, value)
}

fn plain(mem: MemData, kind: MemFlags) -> MemData {
    let flags = mem.flags.without(MemFlags::LOAD | MemFlags::STORE) | kind;
    MemData {
        flags,
        ordering: Ordering::NotAtomic,
        failure_ordering: Ordering::NotAtomic,
        scope: Name::NONE,
        ..mem
    }
}

pub(super) fn by_plain_accesses(b: &mut Builder, op: &Op) -> Option<Reg> {
    let mem = memory_of(b, op)?;
    let old = b.load(Load, b.ty(op.def(0)), op.arg(0), plain(mem, MemFlags::LOAD));
    let new = updated(b, op, old);
    b.store(new, op.arg(0), plain(mem, MemFlags::STORE));
    Some(old)
}

pub(super) fn drop_ordering(b: &mut Builder, op: &Op) -> Option<Reg> {
    let mem = memory_of(b, op)?;
    if op.opcode == Store {
        b.store(op.arg(0), op.arg(1), plain(mem, MemFlags::STORE));
        return None;
    }
    Some(b.load(
        op.opcode,
        b.ty(op.def(0)),
        op.arg(0),
        plain(mem, MemFlags::LOAD),
    ))
}

pub(super) fn success_by_compare(b: &mut Builder, op: &Op) -> [Reg; 2] {
    let mut swap = op.with_opcode(AtomicCmpxchg);
    swap.defs = [b.reg(b.ty(op.def(0)))].into_iter().collect();
    b.emit(&swap);
    let is_same = b.compare(Predicate::Eq, swap.def(0), op.arg(1));
    [swap.def(0), b.zext(is_same, b.ty(op.def(1)))]
}

impl Builder<'_> {
    /// The scalar on which an update of `bits` is made: its own size if the tables can swap that, or else one of at
    /// least 32 bits, or a word where that is less.
    fn swapped_type(&mut self, bits: u32, pointer: Ty, mem: &MemData) -> Ty {
        let own = Ty::scalar(bits);
        match self.action(AtomicCmpxchg, &[own, pointer], Some(&mem.part(0, own))) {
            Some(Action::Legal | Action::Rewrite) => own,
            _ => Ty::scalar(bits.max(self.subtarget.word().bits().min(32))),
        }
    }

    /// Does an atomic update by swapping in the new value until no other thread came between. One of a size that the
    /// tables cannot swap is made on the aligned word around it.
    pub(crate) fn update_by_swapping(&mut self, op: &Op, branching: &dyn Branching) -> Option<Reg> {
        let mut mem = memory_of(self, op)?;
        let ty = self.ty(op.def(0));
        let mut pointer = op.arg(0);
        if !ty.bits().is_power_of_two() || ty.bits() < 8 || mem.align() * 8 < ty.bits().into() {
            return self
                .decline("an atomic access must be a power of two of bytes, aligned to its size");
        }
        let word = self.swapped_type(ty.bits(), self.ty(pointer), &mem);
        let word_bytes = word.bits() / 8;
        let amount_type = Ty::scalar(word.bits().min(32));
        let mut shift = self.constant(amount_type, 0);
        if mem.align() < word_bytes.into() {
            let byte = self.field(pointer, 0, word_bytes.ilog2(), amount_type, Fill::Zero);
            let mask = self.constant(self.ty(pointer).as_scalar(), -i64::from(word_bytes));
            shift = self.shl_imm(byte, 3);
            pointer = self.binary(Ptrmask, pointer, mask);
            mem.base = Base::Unknown;
            mem.offset = 0;
            mem.base_align = word_bytes.into();
        }
        if self.is_big_endian {
            // The first byte is the highest.
            shift = self.xor_imm(shift, (word.bits() - ty.bits()).into());
        }
        if word != ty.as_scalar() {
            mem.aliasing = Handle::NONE;
        }
        mem = mem.part(0, word);
        if mem.failure_ordering == Ordering::NotAtomic {
            mem.failure_ordering = match mem.ordering {
                Ordering::Release | Ordering::Unordered => Ordering::Monotonic,
                Ordering::AcqRel => Ordering::Acquire,
                ordering => ordering,
            };
        }
        let field_of = |b: &mut Builder, whole: Reg| {
            let moved = b.binary(Lshr, whole, shift);
            let field = b.cast(moved, ty.as_scalar());
            b.bitcast(field, ty)
        };
        let first = self.load(Load, word, pointer, plain(mem, MemFlags::LOAD));
        let mem = self.add_mem(mem);
        let last = branching.repeat_until(self, first, &mut |b, expected| {
            let old = field_of(b, expected);
            let new = updated(b, op, old);
            let mut desired = b.bitcast(new, ty.as_scalar());
            if word != ty.as_scalar() {
                let mask = b.bit_run(word, 0..ty.bits());
                let bits = b.zext(desired, word);
                let mask = b.binary(Shl, mask, shift);
                let bits = b.binary(Shl, bits, shift);
                let others = b.not(mask);
                let kept = b.and(expected, others);
                desired = b.or(kept, bits);
            }
            let found = b.reg(word);
            let args = [pointer, expected, desired].map(Into::into);
            b.emit(&Op::new(AtomicCmpxchg, &[found], &args).with_mem(mem));
            (found, b.compare(Predicate::Eq, found, expected))
        });
        Some(field_of(self, last))
    }
}
