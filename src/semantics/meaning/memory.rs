//! Loads, stores, atomics and block copies. The lanes of a vector are packed, as in its bitcast to a scalar.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::mir::{Base, MemData, MemFlags, Opcode, Predicate, Ty};
use crate::semantics::program::{Access, Action, Hint};
use crate::semantics::term::Term;
use crate::semantics::{Step, Value};

/// Block copies of a constant length up to this are a load and a store, which the prover can read.
const LONGEST_INLINE_COPY: u64 = 1024;

/// False for an opcode that is not modelled.
pub(super) fn define(step: &Step) -> bool {
    use Opcode::*;
    let opcode = step.opcode();
    match opcode {
        Load | Sextload | Zextload => step.set_result(0, load(step, opcode)),
        Store => store(step),
        AtomicCmpxchg | AtomicCmpxchgWithSuccess => {
            let (old, same) = step.compare_and_swap(step.arg(0), step.arg(1), step.arg(2));
            step.set_result(0, old);
            if opcode == AtomicCmpxchgWithSuccess {
                step.set_result(1, same.zext(step.result_ty(1).bits()));
            }
        }
        Memcpy | MemcpyInline | Memmove => {
            let [to, from, length] = step.first_args();
            if opcode != Memmove {
                step.require_apart(to, from, length);
            }
            step.copy_memory(to, from, length);
        }
        Memset => step.fill_memory(step.arg(0), step.arg(1), step.arg(2)),
        Bzero => step.fill_memory(step.arg(0), step.constant(Ty::S8, 0), step.arg(1)),
        IndexedLoad | IndexedSextload | IndexedZextload | IndexedStore => return false,
        _ => {
            let change = |old, value| combine(step, opcode, old, value);
            step.set_result(0, step.update_memory(step.arg(0), step.arg(1), change))
        }
    }
    true
}

fn load<'g>(step: &Step<'g>, opcode: Opcode) -> Value<'g> {
    let ty = step.result_ty(0);
    let mem = step.memory_operand(MemFlags::LOAD);
    let kept = if mem.ty.bits() == 0 || mem.ty.bits() >= ty.bits() {
        ty
    } else {
        mem.ty
    };
    let bytes = step.read_memory(step.arg(0), mem, kept.bits().div_ceil(8), false);
    let mut value = step.in_byte_order(bytes);
    if kept.bits() < value.width() {
        // A value that does not fill its bytes must have been stored as such, with zeros above it.
        let padding = value.map(|bits| bits.above(kept.bits()));
        step.hint(padding, Hint::AtMost(0));
        value = step.unspecified_if(value.low(kept.bits()), padding.bits.any(), &[]);
    }
    let extend = match opcode {
        Opcode::Sextload => Opcode::Sext,
        Opcode::Zextload => Opcode::Zext,
        _ => Opcode::Anyext,
    };
    match kept.bits() == ty.bits() {
        true => step.in_lane_order(value.cast(ty)),
        false if kept.lanes() == ty.lanes() => {
            step.apply(extend, ty, &[step.in_lane_order(value.cast(kept))])
        }
        false => step.apply(extend, ty.as_scalar(), &[value]).cast(ty),
    }
}

fn store(step: &Step) {
    let value = step.arg(0);
    let mem = step.memory_operand(MemFlags::STORE);
    let kept = match mem.ty.bits() {
        bits if bits == 0 || bits >= value.width() => value,
        _ if mem.ty.lanes() == value.ty.lanes() => step.apply(Opcode::Trunc, mem.ty, &[value]),
        bits => value.low(bits),
    };
    if mem.base == Base::CallStack {
        step.state.borrow_mut().outgoing.insert(mem.offset, kept);
    }
    // The zeros that fill a scalar's last byte are poison if the scalar is.
    let padded = match kept.width().next_multiple_of(8) {
        bits if bits > kept.width() && kept.ty.is_scalar() => {
            step.apply(Opcode::Zext, Ty::scalar(bits), &[kept])
        }
        _ => kept,
    };
    step.write_memory(step.arg(1), mem, step.in_memory_order(padded), false);
}

/// What an atomic read and write stores.
pub(super) fn combine<'g>(
    step: &Step<'g>,
    opcode: Opcode,
    old: Value<'g>,
    value: Value<'g>,
) -> Value<'g> {
    use Opcode::*;
    let ty = value.ty;
    let with = |opcode: Opcode| step.apply(opcode, ty, &[old, value]);
    let holds = |predicate: Predicate| step.apply(predicate, ty.with_lane(Ty::S1), &[old, value]);
    let stepped = |opcode: Opcode| step.with(opcode, old, 1);
    match opcode {
        AtomicrmwAdd => with(Add),
        AtomicrmwSub => with(Sub),
        AtomicrmwAnd => with(And),
        AtomicrmwNand => with(And).with_bits(!with(And).bits),
        AtomicrmwOr => with(Or),
        AtomicrmwXor => with(Xor),
        AtomicrmwMax => with(Smax),
        AtomicrmwMin => with(Smin),
        AtomicrmwUmax => with(Umax),
        AtomicrmwUmin => with(Umin),
        AtomicrmwFadd => with(Fadd),
        AtomicrmwFsub => with(Fsub),
        AtomicrmwFmax => with(Fmaxnum),
        AtomicrmwFmin => with(Fminnum),
        AtomicrmwFmaximum => with(Fmaximum),
        AtomicrmwFminimum => with(Fminimum),
        AtomicrmwUincWrap => step.constant_if(holds(Predicate::Uge), 0, stepped(Add)),
        // Zero less one is above any bound but the greatest, which it then equals.
        AtomicrmwUdecWrap => {
            let less = step.op(Umin, &[stepped(Sub), value]);
            step.choose_by(holds(Predicate::Ugt), value, less)
        }
        AtomicrmwUsubCond => step.choose_by(holds(Predicate::Uge), with(Sub), old),
        AtomicrmwUsubSat => with(Usubsat),
        _ => value,
    }
}

impl<'g> Step<'g> {
    /// Reads whole bytes, as the instruction's memory operand describes if it has one.
    pub fn load(&self, pointer: Value<'g>, ty: Ty) -> Value<'g> {
        let mem = self.memory_operand(MemFlags::LOAD);
        let bytes = self.read_memory(pointer, mem, ty.bits() / 8, false);
        self.in_lane_order(self.in_byte_order(bytes).cast(ty))
    }

    /// Writes whole bytes, as the instruction's memory operand describes if it has one.
    pub fn store(&self, pointer: Value<'g>, value: Value<'g>) {
        let mem = self.memory_operand(MemFlags::STORE);
        self.write_memory(pointer, mem, self.in_memory_order(value), false);
    }

    /// What `G_FENCE` does, with its two operands.
    pub(crate) fn fence(&self, ordering: i64, scope: i64) {
        self.observe(&format!("G_FENCE {ordering} {scope}"), &[], &[]);
    }

    /// Converts between a vector and the scalar of its bitcast, either way. With big-endian order, lane 0 is the most
    /// significant part of that scalar.
    pub(super) fn in_lane_order(&self, value: Value<'g>) -> Value<'g> {
        if !self.is_big_endian() {
            return value;
        }
        let count = value.ty.lanes();
        let mirrored = self.join_each(count, |index| value.lane(count - 1 - index));
        mirrored.cast(value.ty)
    }

    /// Converts between a scalar and its bytes, either way. The byte at the lowest address has the lowest bits.
    fn in_byte_order(&self, value: Value<'g>) -> Value<'g> {
        if !self.is_big_endian() || value.width() <= 8 {
            return value;
        }
        let bytes = value.cast(Ty::vector(value.width() / 8, Ty::S8));
        self.in_lane_order(bytes).cast(value.ty)
    }

    /// The bytes that a store of `value` writes.
    pub(super) fn in_memory_order(&self, value: Value<'g>) -> Value<'g> {
        let whole = Ty::scalar(value.width().next_multiple_of(8));
        let padded = match value.ty.is_vector() {
            true => self.resize(self.in_lane_order(value), whole),
            false => value.zext(whole.bits()),
        };
        self.in_byte_order(padded)
    }

    /// What `memcpy` asks: that the two blocks are the same, or do not overlap.
    pub(super) fn require_apart(&self, to: Value<'g>, from: Value<'g>, length: Value<'g>) {
        if to.ty == from.ty {
            let gap = to.bits - from.bits;
            let length = length.bits.zext(to.width());
            let overlaps = gap.any() & (gap.ult(length) | (-gap).ult(length));
            self.require_term(!overlaps, "copies between overlapping ranges");
        }
    }

    /// What `memmove` does.
    pub(crate) fn copy_memory(&self, to: Value<'g>, from: Value<'g>, length: Value<'g>) {
        let load = self.memory_operand(MemFlags::LOAD);
        let store = self.memory_operand(MemFlags::STORE);
        match length.as_constant() {
            Some(0) => {}
            Some(bytes @ ..=LONGEST_INLINE_COPY) => {
                let value = self.read_memory(from, load, bytes as u32, false);
                self.write_memory(to, store, value, false);
            }
            _ => self.transfer(to, Some(from), self.constant(Ty::S8, 0), length),
        }
    }

    /// What `memset` does.
    pub(crate) fn fill_memory(&self, to: Value<'g>, byte: Value<'g>, length: Value<'g>) {
        match length.as_constant() {
            Some(0) => {}
            Some(bytes @ ..=LONGEST_INLINE_COPY) => {
                self.store(to, self.join(&vec![byte.low(8); bytes as usize]))
            }
            _ => self.transfer(to, None, byte.low(8), length),
        }
    }

    /// Returns the old value, and whether it was `expected`.
    pub(crate) fn compare_and_swap(
        &self,
        pointer: Value<'g>,
        expected: Value<'g>,
        new: Value<'g>,
    ) -> (Value<'g>, Value<'g>) {
        let is_expected = |old: Value<'g>| {
            let expected = expected.low(old.width());
            self.apply(Predicate::Eq, Ty::S1, &[old.low(old.width()), expected])
        };
        let old = self.update_memory(pointer, new, |old, new| {
            self.select(is_expected(old), new, old)
        });
        (old, is_expected(old))
    }

    /// Atomically stores `change(old, operand)`, at the size of the memory operand. Returns the old value.
    pub(crate) fn update_memory(
        &self,
        pointer: Value<'g>,
        operand: Value<'g>,
        change: impl FnOnce(Value<'g>, Value<'g>) -> Value<'g>,
    ) -> Value<'g> {
        let mem = self.memory_operand(MemFlags::STORE);
        let operand = if (1..operand.width()).contains(&mem.ty.bits()) {
            operand.slice(0, mem.ty)
        } else {
            operand
        };
        let bytes = self.read_memory(pointer, mem, operand.width().div_ceil(8), true);
        let whole = self.in_byte_order(bytes);
        let old = self.in_lane_order(whole.slice(0, operand.ty));
        let new = whole.insert(0, self.in_lane_order(change(old, operand)));
        self.write_memory(pointer, mem, self.in_byte_order(new), true);
        old
    }

    fn memory_operand(&self, kind: MemFlags) -> MemData {
        let plain = MemData::new(kind, Ty::NONE, 1, 0);
        if let Some(ordering) = self.state.borrow().library_ordering {
            return MemData { ordering, ..plain };
        }
        let mems = self.inst().map(|inst| self.function.inst(inst).mems());
        let mut mems = mems.into_iter().flatten().map(|it| *self.function.mem(it));
        mems.find(|mem| mem.flags.contains(kind)).unwrap_or(plain)
    }

    /// Nothing is required of a pointer through which no byte is reached.
    fn access(
        &self,
        pointer: Value<'g>,
        mut mem: MemData,
        length: Term<'g>,
        is_update: bool,
    ) -> Box<Access<'g>> {
        if self.target.is_thread_private(pointer.ty.space()) {
            mem.ordering = Default::default();
        }
        let align = mem.align();
        let is_outgoing = mem.base == Base::CallStack;
        let hint = Hint::Address { align, residue: 0 };
        if is_outgoing {
            // The input may have no use for the stack pointer, so the output has a say.
            self.program().hints.push((pointer.bits, hint));
        } else {
            self.hint(pointer, hint);
        }
        let given = pointer.bits.zext(pointer.width().min(64));
        let unused = length.none();
        let length = length.zext(given.width);
        let require = |holds, reason| self.require_term(unused | holds, reason);
        let is_known = pointer.unknown().none();
        require(is_known, "uses an undefined or poison address");
        // The calling convention keeps the stack pointer aligned, with room above it. No instruction shows that.
        // An access that a part of a function has without its block is unchanged, and asks the same of both sides.
        let block = self.state.borrow().block;
        let is_alone = self
            .part
            .zip(block)
            .is_some_and(|(part, block)| !part.is_whole(block));
        if !is_outgoing && !is_alone {
            let is_aligned = (given & given.like(align - 1)).none();
            require(is_aligned, "is less aligned than it states");
            require(!(-length).ult(given), "wraps around the address space");
        }
        let canonical = self.target.canonical_pointer(self, pointer);
        let space = canonical.ty.space();
        let address = canonical.bits.zext(canonical.width().min(64));
        Box::new(Access {
            inst: self.inst(),
            space,
            address,
            pointer_space: pointer.ty.space(),
            pointer: given,
            mem,
            is_update,
            is_outgoing,
            is_library: self.state.borrow().library_ordering.is_some(),
            description: self.description(&mem, pointer.ty.space()),
        })
    }

    /// A hash of all that `mem` says of an access, which is the same in both functions if they say the same.
    fn description(&self, mem: &MemData, pointer_space: u32) -> u64 {
        let texts = (
            self.function.quote_base(mem.base),
            mem.scope.as_str(),
            [mem.aliasing, mem.range].map(|handle| self.function.spell(handle)),
        );
        let numbers = (
            mem.offset,
            mem.space,
            pointer_space,
            mem.ordering,
            mem.is_volatile(),
        );
        BuildHasherDefault::<DefaultHasher>::default().hash_one((texts, numbers))
    }

    fn read_memory(
        &self,
        pointer: Value<'g>,
        mem: MemData,
        bytes: u32,
        is_update: bool,
    ) -> Value<'g> {
        let ty = Ty::scalar(bytes * 8);
        let (base, offset) = pointer.bits.base_and_offset();
        if base.is_zero()
            && let Some(known) = self.program().table_bytes(offset, bytes.into())
        {
            return self.join_each(bytes, |at| self.constant(Ty::S8, known[at as usize].into()));
        }
        let access = self.access(pointer, mem, self.graph.int(64, bytes.into()), is_update);
        // In a wave, an update may read what the same update stored in an earlier lane.
        let follows_itself = is_update && self.wave_size().is_some();
        let is_clean = self.state.borrow().memory_is_clean;
        let into = self.slots(ty, is_clean.map(|is_clean| follows_itself || !is_clean));
        self.emit(Action::Load { access, into });
        into
    }

    fn write_memory(&self, pointer: Value<'g>, mem: MemData, value: Value<'g>, is_update: bool) {
        if !value.width().is_multiple_of(8) {
            return self.graph.mistyped(());
        }
        let length = self.graph.int(64, u64::from(value.width() / 8));
        let access = self.access(pointer, mem, length, is_update);
        self.note_stored(value);
        // Padding that the function reads back stays merely undefined, unless memory may hold poison anyway.
        let value = self.with_padding_open(value);
        self.emit(Action::Store { access, value });
    }

    fn transfer(&self, to: Value<'g>, from: Option<Value<'g>>, byte: Value<'g>, length: Value<'g>) {
        self.hint(length, Hint::AtMost(200));
        self.require_term(length.unknown().none(), "has an undefined or poison length");
        let length = length.bits.zext(64);
        let access = |pointer, kind| self.access(pointer, self.memory_operand(kind), length, false);
        let to = access(to, MemFlags::STORE);
        let from = from.map(|from| access(from, MemFlags::LOAD));
        self.note_stored(byte);
        self.emit(Action::Transfer {
            to,
            from,
            byte,
            length,
        });
    }

    fn note_stored(&self, value: Value<'g>) {
        let clean = &mut self.state.borrow_mut().memory_is_clean;
        clean[0] &= value.undef.is_zero();
        clean[1] &= value.poison.is_zero();
    }
}
