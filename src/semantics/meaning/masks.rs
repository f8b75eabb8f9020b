//! How undefined bits and poison pass from operands to results.

use crate::mir::Ty;
use crate::semantics::program::Role;
use crate::semantics::term::Term;
use crate::semantics::{Step, Value};

impl<'g> Step<'g> {
    fn any_of(&self, inputs: &[Value<'g>], mask: impl Fn(&Value<'g>) -> Term<'g>) -> Term<'g> {
        let masks = inputs.iter().map(mask).filter(|mask| !mask.is_zero());
        masks
            .map(Term::any)
            .reduce(|a, b| a | b)
            .unwrap_or_else(|| self.graph.bool(false))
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

impl<'g> Value<'g> {
    pub(crate) fn poisoned(self, condition: Term<'g>) -> Value<'g> {
        if condition.is_zero() {
            self
        } else {
            Value {
                poison: self.poison | condition.sext(self.width()),
                ..self
            }
        }
    }
}
