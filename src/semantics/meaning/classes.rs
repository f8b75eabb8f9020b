//! The classes and the order of floats, as bit logic that the prover can read.

use super::Operation;
use crate::mir::{Flags, Predicate, Ty};
use crate::semantics::float::{Format, functions, wide};
use crate::semantics::program::{Hint, Role};
use crate::semantics::term::{Graph, Term};
use crate::semantics::{Step, Value};

/// Bits of a `G_IS_FPCLASS` mask.
pub(crate) const SIGNALING: u32 = 0x1;
pub(crate) const NAN: u32 = 0x3;
pub(crate) const INFINITE: u32 = 0x204;
pub(crate) const ZERO: u32 = 0x60;
pub(crate) const DENORMAL: u32 = 0x90;
pub(crate) const NORMAL: u32 = 0x108;

/// The parts of a float of a known format.
#[derive(Clone, Copy)]
pub(super) struct Fields<'g> {
    sign: Term<'g>,
    exponent: Term<'g>,
    /// Without x87's integer bit.
    pub fraction: Term<'g>,
}

impl<'g> Fields<'g> {
    pub fn of(bits: Term<'g>) -> Option<Fields<'g>> {
        let (fraction_bits, exponent_at) = match bits.width {
            80 => (63, 64),
            128 => (112, 112),
            width => Format::of_width(width).map(|format| (format.fraction, format.fraction))?,
        };
        Some(Fields {
            sign: bits.sign(),
            exponent: bits.slice(exponent_at, bits.width - 1 - exponent_at),
            fraction: bits.slice(0, fraction_bits),
        })
    }

    /// In the order of the bits of a class mask.
    fn class_tests(self) -> [Term<'g>; 10] {
        let is_tiny = self.exponent.none();
        let is_huge = (!self.exponent).none();
        let nan = is_huge & self.fraction.any();
        let quiet = is_huge & self.fraction.sign();
        let infinite = is_huge & self.fraction.none();
        let normal = !is_huge & !is_tiny;
        let denormal = is_tiny & self.fraction.any();
        let zero = is_tiny & self.fraction.none();
        let [a, b, c, d] = [infinite, normal, denormal, zero].map(|class| class & self.sign);
        let [e, f, g, h] = [zero, denormal, normal, infinite].map(|class| class & !self.sign);
        [nan & !quiet, quiet, a, b, c, d, e, f, g, h]
    }
}

/// Whether `bits` are a float of one of `classes`; false for an unknown format.
pub(super) fn is_in(bits: Term<'_>, classes: u32) -> Term<'_> {
    let tests = Fields::of(bits).into_iter().flat_map(Fields::class_tests);
    any_chosen(bits.graph, classes, tests)
}

/// Whether one of the `tests` holds whose bit is set in `mask`.
fn any_chosen<'g>(graph: &'g Graph, mask: u32, tests: impl Iterator<Item = Term<'g>>) -> Term<'g> {
    let chosen = tests.enumerate().filter(|(bit, _)| mask >> bit & 1 != 0);
    graph.any(chosen.map(|(_, test)| test))
}

pub(super) fn magnitude(bits: Term<'_>) -> Term<'_> {
    bits & !bits.least_signed()
}

impl<'g> Step<'g> {
    /// Asks for inputs that make `x` an interesting float.
    pub(super) fn hint_float(&self, x: Value<'g>) {
        match Format::of_width(x.width()) {
            Some(format) => self.hint(x, Hint::Float(format)),
            None if wide::is_wide(x.width()) => self.hint(x, Hint::WideFloat),
            None => {}
        }
    }

    /// `result`, but undefined in a pass's input if an operand is an x87 pattern whose integer bit belies its exponent.
    pub(super) fn if_well_formed(&self, result: Value<'g>, operands: &[Value<'g>]) -> Value<'g> {
        let extended = operands
            .iter()
            .filter(|x| x.width() == 80 && self.role == Role::Before);
        extended.fold(result, |result, x| {
            let is_malformed = x.bits.bit(63) ^ x.bits.slice(64, 15).any();
            self.undefined_where(result, is_malformed.sext(result.width()))
        })
    }

    /// Whether `x` is in one of the classes of `G_IS_FPCLASS`.
    pub(crate) fn float_class(&self, x: Value<'g>, classes: u32) -> Value<'g> {
        // Classes are ranges of the magnitude, so the ends of the possible range tell whether the class is certain.
        let least = x.bits & !x.undef;
        let most = x.bits | x.undef;
        let (Some(low), Some(high)) = (Fields::of(magnitude(least)), Fields::of(magnitude(most)))
        else {
            return self.opaque(&format!("class {classes}"), Ty::S1, &[x]);
        };
        self.hint_float(x);
        let mut result = Value::defined(is_in(x.bits, classes)).poisoned(x.poison.any());
        if !x.undef.is_zero() {
            let pairs = low.class_tests().into_iter().zip(high.class_tests());
            let other_class = self.graph.any(pairs.map(|(a, b)| a ^ b));
            result.undef = other_class | (is_in(least, classes) ^ is_in(most, classes));
        }
        self.if_well_formed(result, &[x])
    }
}

pub(super) fn compare<'g>(step: &Step<'g>, op: Operation, x: Value<'g>, y: Value<'g>) -> Value<'g> {
    let (Some(first), Some(second)) = (Fields::of(x.bits), Fields::of(y.bits)) else {
        return match op.predicate {
            Predicate::False => step.constant(Ty::S1, 0),
            Predicate::True => step.constant(Ty::S1, 1),
            predicate => step.opaque(predicate.name(), Ty::S1, &[x, y]),
        };
    };
    let flushes = step.denormal_mode(x.width()).bit(0);
    // Signed integers in the same order, with both zeros at zero.
    let key = |bits: Term<'g>, fields: Fields<'g>| {
        let size = (flushes & fields.exponent.none()).ite(bits.like(0), magnitude(bits));
        fields.sign.ite(-size, size)
    };
    let a = key(x.bits, first);
    let b = key(y.bits, second);
    let unordered = is_in(x.bits, NAN) | is_in(y.bits, NAN);
    // In the order of the bits of a predicate.
    let outcomes = [
        a.eq(b) & !unordered,
        b.slt(a) & !unordered,
        a.slt(b) & !unordered,
        unordered,
    ];
    let holds = any_chosen(step.graph, op.predicate as u32, outcomes.into_iter());
    let mut result = step.derived(holds, &[x, y]);
    if step.role == Role::Before && !result.undef.is_zero() {
        let order = step.float(&functions::ORDER, Flags::NONE, 32, &[x, y]);
        result.undef = result.undef & order.undef.any();
    }
    let result = step.if_well_formed(result, &[x, y]);
    let result = forbid(step, op.flags, result, &[x, y]);
    step.hint_near(x, y);
    result
}

/// Poison where `nnan` or `ninf` is broken by one of `floats`.
pub(super) fn forbid<'g>(
    step: &Step<'g>,
    flags: Flags,
    mut result: Value<'g>,
    floats: &[Value<'g>],
) -> Value<'g> {
    let classes_if = |flag, classes| if flags.contains(flag) { classes } else { 0 };
    let classes = classes_if(Flags::NNAN, NAN) | classes_if(Flags::NINF, INFINITE);
    for &float in floats {
        step.hint_float(float);
        if classes != 0 && Fields::of(float.bits).is_some() {
            let broken = step.float_class(float, classes);
            result = result.poisoned(broken.bits | broken.undef);
        }
    }
    result
}
