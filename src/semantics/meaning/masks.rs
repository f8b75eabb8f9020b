//! How undefined bits and poison pass from operands to results.

use crate::mir::Ty;
use crate::semantics::program::Role;
use crate::semantics::term::{Op, Term};
use crate::semantics::{Step, Value};

/// How far into a mask's formula padding is looked for.
const PADDING_DEPTH: u32 = 10;

impl<'g> Step<'g> {
    fn any_of(&self, inputs: &[Value<'g>], mask: impl Fn(&Value<'g>) -> Term<'g>) -> Term<'g> {
        let masks = inputs.iter().map(mask).filter(|mask| !mask.is_zero());
        self.graph.any(masks.map(Term::any))
    }

    /// A result of which every bit may depend on every bit of `inputs`.
    pub(crate) fn derived(&self, bits: Term<'g>, inputs: &[Value<'g>]) -> Value<'g> {
        self.depending(Value::defined(bits), inputs)
    }

    /// `value`, where every bit may also depend on every bit of `inputs`.
    pub(crate) fn depending(&self, value: Value<'g>, inputs: &[Value<'g>]) -> Value<'g> {
        if inputs.iter().all(|input| input.is_defined()) {
            return value;
        }
        let undef = value.undef | self.any_of(inputs, |input| input.undef).sext(value.width());
        Value { undef, ..value }.poisoned(self.any_of(inputs, |input| input.poison))
    }

    /// A result of which each bit depends only on that bit of `inputs` and those below.
    pub(crate) fn carrying(&self, bits: Term<'g>, inputs: &[Value<'g>]) -> Value<'g> {
        let mut result = Value::defined(bits);
        for input in inputs.iter().filter(|input| !input.is_defined()) {
            result.undef = result.undef | input.undef | -input.undef;
            result.poison = result.poison | input.poison | -input.poison;
        }
        self.spreading(result, inputs)
    }

    /// In a pass's input, poison anywhere in an operand makes all of a computed result poison.
    pub(crate) fn spreading(&self, value: Value<'g>, inputs: &[Value<'g>]) -> Value<'g> {
        if self.role == Role::Before {
            value.poisoned(self.any_of(inputs, |input| input.poison))
        } else {
            value
        }
    }

    /// Poison if `broken`, a test of `inputs`, holds or could.
    pub(crate) fn poison_if(
        &self,
        value: Value<'g>,
        broken: Term<'g>,
        inputs: &[Value<'g>],
    ) -> Value<'g> {
        value.poisoned(broken | self.any_of(inputs, |input| input.undef))
    }

    /// Poison in a pass's input, but only arbitrary in its output: every machine gives some number here, and LLVM's
    /// own expansions rely on that.
    pub(crate) fn unspecified_if(
        &self,
        value: Value<'g>,
        broken: Term<'g>,
        inputs: &[Value<'g>],
    ) -> Value<'g> {
        match self.role {
            Role::After => self.undefined_where(value, broken.sext(value.width())),
            _ => self.poison_if(value, broken, inputs),
        }
    }

    pub(crate) fn undefined_where(&self, value: Value<'g>, mask: Term<'g>) -> Value<'g> {
        match self.role {
            _ if mask.is_zero() => value,
            Role::After => {
                value.with_bits(value.bits ^ (self.undefined(Ty::scalar(mask.width)).bits & mask))
            }
            _ => Value {
                undef: value.undef | mask,
                ..value
            },
        }
    }

    /// `value`, as the world sees it. Bits that are undefined on every input, beside others that are not, are padding: the
    /// top of an extension, or a spare lane. An output may leave anything there, even a neighbouring lane's poison.
    pub(crate) fn with_padding_open(&self, value: Value<'g>) -> Value<'g> {
        match self.role {
            Role::Before => value.with_padding_open(),
            _ => value,
        }
    }

    /// Chooses by the low bit of `condition`.
    pub(crate) fn select(
        &self,
        condition: Value<'g>,
        then: Value<'g>,
        otherwise: Value<'g>,
    ) -> Value<'g> {
        let condition = condition.low(1);
        let mut result = then.zip(otherwise, |then, otherwise| {
            condition.bits.ite(then, otherwise)
        });
        if !condition.undef.is_zero() {
            let either = (then.bits ^ otherwise.bits) | then.undef | otherwise.undef;
            result.undef = condition.undef.ite(either, result.undef);
            result.poison = condition
                .undef
                .ite(then.poison | otherwise.poison, result.poison);
        }
        result.poisoned(condition.poison).cast(then.ty)
    }
}

/// Some of the bits that are set in `mask` on every input.
fn always_set(mask: Term<'_>, depth: u32) -> Term<'_> {
    let of_arg = |index| always_set(mask.arg(index), depth - 1);
    match mask.op {
        op if op.is_constant() => mask,
        _ if depth == 0 => mask.like(0),
        Op::Concat => of_arg(0).concat(of_arg(1)),
        Op::Or => of_arg(0) | of_arg(1),
        Op::Extract(offset) => of_arg(0).slice(offset, mask.width),
        _ => mask.like(0),
    }
}

impl<'g> Value<'g> {
    /// How many of its bits are not undefined on every input.
    pub(crate) fn useful_bits(self) -> u32 {
        let padding = always_set(self.undef, PADDING_DEPTH)
            .words()
            .unwrap_or_default();
        self.width() - padding.iter().map(|word| word.count_ones()).sum::<u32>()
    }

    /// See [`Step::with_padding_open`].
    pub(crate) fn with_padding_open(self) -> Value<'g> {
        let padding = always_set(self.undef, PADDING_DEPTH);
        if padding.is_ones() {
            return self;
        }
        let poison = self.poison | padding;
        Value { poison, ..self }
    }

    pub(crate) fn poisoned(self, condition: Term<'g>) -> Value<'g> {
        if condition.is_zero() {
            return self;
        }
        let poison = self.poison | condition.sext(self.width());
        Value { poison, ..self }
    }
}
