//! Shorthands, so that the meaning of a target's instruction reads like its formula.

use super::{Operation, Step, Value};
use crate::mir::{Flags, MemData, Opcode, Predicate, Ty};

/// What the row of `table` with this name says.
pub(crate) fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1)
}

impl<'g> Step<'g> {
    /// The values of all the operands.
    pub(crate) fn args(&self) -> Vec<Value<'g>> {
        (0..self.operands().len()).map(|at| self.arg(at)).collect()
    }

    /// Those of the first `N`.
    pub(crate) fn first_args<const N: usize>(&self) -> [Value<'g>; N] {
        std::array::from_fn(|at| self.arg(at))
    }

    pub(crate) fn flags(&self) -> Option<Flags> {
        Some(self.function().inst(self.inst()?).flags)
    }

    /// The instruction's first memory operand.
    pub(crate) fn mem(&self) -> Option<&'g MemData> {
        let function = self.function();
        Some(function.mem(function.inst(self.inst()?).mem()?))
    }

    /// Sets the first result, if there is a value for it.
    pub(crate) fn give(&self, value: Option<Value<'g>>) -> bool {
        value.map(|value| self.set_result(0, value)).is_some()
    }

    /// A register of the processor's state, which starts out as an input.
    pub(crate) fn given_state(&self, name: &str, ty: Ty) -> Value<'g> {
        self.state(name, || self.input(name, ty))
    }

    /// An operation whose result has the type of its last operand.
    pub(crate) fn op(&self, operation: impl Into<Operation>, args: &[Value<'g>]) -> Value<'g> {
        self.apply(operation, args[args.len() - 1].ty(), args)
    }

    pub(crate) fn with(&self, opcode: Opcode, x: Value<'g>, constant: u64) -> Value<'g> {
        self.op(opcode, &[x, self.constant(x.ty(), constant)])
    }

    /// One bit for each lane.
    pub(crate) fn compare(&self, predicate: Predicate, x: Value<'g>, y: Value<'g>) -> Value<'g> {
        self.apply(predicate, x.ty().with_lane(Ty::S1), &[x, y])
    }

    pub(crate) fn test(&self, predicate: Predicate, x: Value<'g>, constant: u64) -> Value<'g> {
        self.compare(predicate, x, self.constant(x.ty(), constant))
    }

    pub(crate) fn choose_by(&self, bit: Value<'g>, then: Value<'g>, other: Value<'g>) -> Value<'g> {
        self.op(Opcode::Select, &[bit, then, other])
    }

    /// `constant` where `bit` is set, and otherwise `other`.
    pub(crate) fn constant_if(&self, bit: Value<'g>, constant: u64, other: Value<'g>) -> Value<'g> {
        self.choose_by(bit, self.constant(other.ty(), constant), other)
    }

    /// The second number of the row whose first is `key`, or else zero.
    pub(crate) fn look_up(
        &self,
        key: Value<'g>,
        ty: Ty,
        rows: impl IntoIterator<Item = (u64, u64)>,
    ) -> Value<'g> {
        let row =
            |rest, (from, to)| self.constant_if(self.test(Predicate::Eq, key, from), to, rest);
        rows.into_iter().fold(self.constant(ty, 0), row)
    }

    /// The low `bits` of `x`, extended by `opcode` if it has fewer.
    pub(crate) fn extend(&self, opcode: Opcode, x: Value<'g>, bits: u32) -> Value<'g> {
        if x.ty().bits() >= bits {
            x.low(bits)
        } else {
            self.apply(opcode, Ty::scalar(bits), &[x.cast(x.ty().as_scalar())])
        }
    }

    /// `count` values end to end, as a scalar.
    pub(crate) fn join_each(&self, count: u32, part: impl Fn(u32) -> Value<'g>) -> Value<'g> {
        let all = self.join(&(0..count).map(part).collect::<Vec<_>>());
        all.cast(Ty::scalar(all.width()))
    }
}
