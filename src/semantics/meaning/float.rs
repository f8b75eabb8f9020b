//! Float operations, one lane at a time. Signs are bit logic, which the prover can read; the rest call the functions in
//! [`functions`](f).

use smallvec::{SmallVec, smallvec};

use super::classes::{
    Fields, INFINITE, NAN, NORMAL, SIGNALING, ZERO, compare, forbid, is_in, magnitude,
};
use super::{Operation, Results};
use crate::mir::{DenormalMode, Effects, Flags, Opcode, Ty};
use crate::semantics::float::{
    FLUSH_INPUT, FLUSH_OUTPUT, FLUSH_TO_POSITIVE, FloatCall, FloatFunction, Format, functions as f,
    wide,
};
use crate::semantics::program::{Action, Hint, Role};
use crate::semantics::step::AS_WRITTEN;
use crate::semantics::term::{Callee, Term};
use crate::semantics::{Step, Value};

pub(super) fn lane<'g>(
    step: &Step<'g>,
    op: Operation,
    widths: [u32; 2],
    args: &[Value<'g>],
) -> Option<Results<'g>> {
    use Opcode::*;
    let flags = op.flags;
    let width = widths[0];
    let call = |function, args: &[Value<'g>]| step.float(function, flags, width, args);
    let with_sign =
        |x: Value<'g>, sign: Value<'g>| relax(step, flags, x.insert(x.width() - 1, sign), args);
    let sign_of = |x: Value<'g>| x.slice(x.width() - 1, Ty::S1);
    if op.opcode.effects() == Effects::Strict
        && (step.role == Role::After || !flags.contains(Flags::NOFPEXCEPT))
    {
        let is_scaling = op.opcode == StrictFldexp;
        step.strict_effect(if is_scaling { args.get(..1)? } else { args });
    }
    let result = match (op.opcode, args) {
        (Fneg, &[x]) => with_sign(x, sign_of(x).with_bits(!x.bits.sign())),
        (Fabs, &[x]) => with_sign(x, step.constant(Ty::S1, 0)),
        (Fcopysign, &[x, y]) => with_sign(x, sign_of(relax_choice(step, flags & Flags::NSZ, y))),
        (Fmad, &[x, y, z]) => {
            let product = step.float(&f::MUL, flags.without(Flags::NSZ), width, &[x, y]);
            call(&f::ADD, &[product, z])
        }
        (Fmodf, &[x]) => return Some(smallvec![call(&f::FRACTION, &[x]), call(&f::TRUNC, &[x])]),
        (Fsincos, &[x]) => return Some(smallvec![call(&f::SIN, &[x]), call(&f::COS, &[x])]),
        (Ffrexp, &[x]) => {
            // Sixteen bits hold every exponent. Fewer get its low bits.
            let as_double = step.float(&f::EXPONENT, Flags::NONE, 64, &[x]);
            let (whole, _) = step.to_integer(as_double, widths[1].max(16), true);
            let exponent = whole.low(widths[1]);
            let has_none = step.float_class(x, NAN | INFINITE).bits.sext(widths[1]);
            let exponent = step.undefined_where(exponent, has_none);
            return Some(smallvec![call(&f::MANTISSA, &[x]), exponent]);
        }
        (Fldexp | StrictFldexp, &[x, by]) => call(&f::LDEXP, &[x, step.exponent(by)]),
        // A double cannot hold the parity of every wide exponent.
        (Fpowi, &[x, by]) if by.width() > 32 => {
            let magnitude = with_sign(x, step.constant(Ty::S1, 0));
            let power = call(&f::POW, &[magnitude, step.of_integer(by, 64, true)]);
            let is_negative = step.apply(And, Ty::S1, &[sign_of(x), by.slice(0, Ty::S1)]);
            with_sign(power, is_negative)
        }
        (Fpowi, &[x, by]) => call(&f::POW, &[x, step.exponent(by)]),
        (IntrinsicFptruncRound, &[x]) => call(
            &f::CONVERT_ROUNDING,
            &[x, step.constant(Ty::S64, (op.immediate as f64).to_bits())],
        ),
        (Sitofp | Uitofp, &[x]) => {
            let exact = step.of_integer(x, width, op.opcode == Sitofp);
            let result = relax_choice(step, flags, exact);
            if flags.contains(Flags::NNEG) {
                step.poison_if(result, x.bits.sign(), args)
            } else {
                result
            }
        }
        (FptosiSat | FptouiSat, &[x]) => step.to_integer(x, width, op.opcode == FptosiSat).0,
        (Fptosi | Fptoui | Lround | Llround | IntrinsicLrint | IntrinsicLlrint, &[x]) => {
            let whole = match op.opcode {
                Fptosi | Fptoui => x,
                Lround | Llround => step.float(&f::ROUND, Flags::NONE, x.width(), args),
                _ => step.float(&f::ROUND_EVEN, Flags::NONE, x.width(), args),
            };
            let (result, misfit) = step.to_integer(whole, width, op.opcode != Fptoui);
            match op.opcode {
                Fptosi | Fptoui => result.poisoned(misfit),
                _ => step.undefined_where(result, misfit.sext(width)),
            }
        }
        (IsFpclass, &[x]) => step.float_class(x, op.immediate as u32).zext(width),
        (Fcmp, &[x, y]) => compare(step, op, x, y).zext(width),
        _ => match function(op.opcode)? {
            (function, count) if count == args.len() => call(function, args),
            _ => return None,
        },
    };
    Some(smallvec![result])
}

fn is_modelled(width: u32) -> bool {
    Format::of_width(width).is_some() || wide::is_wide(width)
}

/// With its number of operands.
fn function(opcode: Opcode) -> Option<(&'static FloatFunction, usize)> {
    use Opcode::*;
    Some(match opcode {
        Fadd | StrictFadd => (&f::ADD, 2),
        Fsub | StrictFsub => (&f::SUB, 2),
        Fmul | StrictFmul => (&f::MUL, 2),
        Fdiv | StrictFdiv => (&f::DIV, 2),
        Frem | StrictFrem => (&f::REM, 2),
        Fma | StrictFma => (&f::FMA, 3),
        Fsqrt | StrictFsqrt => (&f::SQRT, 1),
        Fminnum => (&f::MIN_NUM, 2),
        Fmaxnum => (&f::MAX_NUM, 2),
        FminnumIeee => (&f::MIN_IEEE, 2),
        FmaxnumIeee => (&f::MAX_IEEE, 2),
        Fminimum => (&f::MINIMUM, 2),
        Fmaximum => (&f::MAXIMUM, 2),
        Fminimumnum => (&f::MINIMUM_NUMBER, 2),
        Fmaximumnum => (&f::MAXIMUM_NUMBER, 2),
        Fcanonicalize => (&f::CANONICALIZE, 1),
        Fpext | Fptrunc => (&f::CONVERT, 1),
        Fceil => (&f::CEIL, 1),
        Ffloor => (&f::FLOOR, 1),
        Frint | Fnearbyint | IntrinsicRoundeven => (&f::ROUND_EVEN, 1),
        IntrinsicTrunc => (&f::TRUNC, 1),
        IntrinsicRound => (&f::ROUND, 1),
        Fpow => (&f::POW, 2),
        Fatan2 => (&f::ATAN2, 2),
        Fexp => (&f::EXP, 1),
        Fexp2 => (&f::EXP2, 1),
        Fexp10 => (&f::EXP10, 1),
        Flog => (&f::LOG, 1),
        Flog2 => (&f::LOG2, 1),
        Flog10 => (&f::LOG10, 1),
        Fsin => (&f::SIN, 1),
        Fcos => (&f::COS, 1),
        Ftan => (&f::TAN, 1),
        Fasin => (&f::ASIN, 1),
        Facos => (&f::ACOS, 1),
        Fatan => (&f::ATAN, 1),
        Fsinh => (&f::SINH, 1),
        Fcosh => (&f::COSH, 1),
        Ftanh => (&f::TANH, 1),
        _ => return None,
    })
}

impl<'g> Step<'g> {
    /// A float of `width` bits, in the function's denormal mode. Formats that are not modelled are opaque.
    pub(crate) fn float(
        &self,
        function: &'static FloatFunction,
        flags: Flags,
        width: u32,
        args: &[Value<'g>],
    ) -> Value<'g> {
        let input = self.denormal_mode(args[0].width());
        let output = self.denormal_mode(width);
        let mode = output.ite_bits(FLUSH_OUTPUT, input);
        self.float_in_mode(function, flags, mode, width, args)
    }

    pub(crate) fn float_in_mode(
        &self,
        function: &'static FloatFunction,
        flags: Flags,
        mode: Term<'g>,
        width: u32,
        args: &[Value<'g>],
    ) -> Value<'g> {
        let formats: Option<SmallVec<[Format; 3]>> = args
            .iter()
            .map(|arg| Format::of_width(arg.width()))
            .collect();
        let (Some(formats), Some(result)) = (formats, Format::of_width(width)) else {
            return relax(self, flags, self.wide_float(function, width, args), args);
        };
        let operands = std::array::from_fn(|index| formats.get(index).copied().unwrap_or(result));
        let call = FloatCall {
            function,
            operands,
            result,
        };
        for (&arg, format) in args.iter().zip(operands).filter(|_| function.quiets) {
            self.hint(arg, Hint::NotCanonical(format));
        }
        let mut terms: SmallVec<[Term<'g>; 8]> = smallvec![self.noise(), mode];
        terms.extend(args.iter().map(|arg| arg.bits));
        let value = Value::defined(self.graph.call(Callee::Float(call), width, &terms));
        let value = if self.role == Role::Before {
            terms.extend(args.iter().map(|arg| arg.undef));
            let slack = |flags| {
                self.graph
                    .call(Callee::Slack(call, flags & Flags::FAST_MATH), width, &terms)
            };
            let mut undef = slack(flags);
            if flags.contains(Flags::REASSOC) {
                let as_written = slack(flags.without(Flags::REASSOC | Flags::CONTRACT));
                undef = self.graph.input(AS_WRITTEN, 1).ite(as_written, undef);
            }
            self.spreading(Value { undef, ..value }, args)
        } else {
            self.depending(value, args)
        };
        let mut value = relax(self, flags, value, args);
        if flags.contains(Flags::NSZ) && [&f::DIV, &f::POW, &f::ATAN2].contains(&function) {
            // Here the sign of a zero operand decides that of a result that is not zero.
            let zeros = args.iter().map(|&arg| self.float_class(arg, ZERO).bits);
            value = with_open_sign(self, value, self.graph.any(zeros));
        }
        value
    }

    /// An operation with an x87 or quad operand or result.
    fn wide_float(
        &self,
        function: &'static FloatFunction,
        width: u32,
        args: &[Value<'g>],
    ) -> Value<'g> {
        let are_known = is_modelled(width) && args.iter().all(|arg| is_modelled(arg.width()));
        if !wide::is_exact(function) || !are_known {
            return self.opaque(function.name, Ty::scalar(width), args);
        }
        let operands: SmallVec<[Term<'g>; 3]> = args.iter().map(|arg| arg.bits).collect();
        let bits = self
            .graph
            .call(Callee::WideFloat(function), width, &operands);
        let mut value = self.derived(bits, args);
        if let Some(fields) = Fields::of(bits).filter(|_| self.role == Role::Before) {
            let signals = self
                .graph
                .any(operands.iter().map(|&x| is_in(x, SIGNALING)));
            let nothing = bits.like(0);
            let sign = bits.least_signed();
            let payload = self.graph.ones(fields.fraction.width - 1).zext(width);
            let mut open = is_in(bits, NAN).ite(sign | payload, nothing);
            if [&f::MIN_NUM, &f::MAX_NUM].contains(&function) {
                open = open | is_in(bits, ZERO).ite(sign, nothing);
            }
            value.undef = value.undef | open | signals.sext(width);
        }
        self.if_well_formed(value, args)
    }

    /// Says that the instruction reads the rounding mode and may raise exceptions, as a `G_STRICT_` operation on the
    /// floats `operands` does. [`apply`](Self::apply) says so by itself, given a strict opcode.
    ///
    /// For each strict operation of the input, the output must do one on operands of the same magnitudes, between the same
    /// two effects and with the same [`state`](Self::state).
    pub(crate) fn strict_effect(&self, operands: &[Value<'g>]) {
        let mut counts = self.graph.bool(true);
        match self.before {
            Some(before) if !before.has_strict_floats => return,
            Some(_) => {}
            // Other operands may change when they are widened.
            None => operands
                .iter()
                .for_each(|x| counts = counts & x.unknown().none() & is_in(x.bits, NORMAL)),
        }
        self.program().has_strict_floats = true;
        self.emit(Action::Strict {
            inst: self.inst(),
            counts,
            operands: operands.iter().map(|x| x.bits).collect(),
        });
    }

    /// The three bits from [`FLUSH_INPUT`] up.
    pub(crate) fn denormal_mode(&self, width: u32) -> Term<'g> {
        if wide::is_wide(width) {
            return self.graph.zero(3);
        }
        if let Some(flushing) = self.target.denormal_flushing(self, width) {
            return flushing.low(2).bits.zext(3);
        }
        let (input, output) = DenormalMode::of(self.module.function(self.function.name()), width);
        let bits = |mode, side| match mode {
            DenormalMode::Ieee => self.graph.zero(3),
            DenormalMode::PreserveSign => self.graph.int(3, side),
            DenormalMode::PositiveZero => self.graph.int(3, side | FLUSH_TO_POSITIVE),
            DenormalMode::Dynamic => self.graph.input("denormal mode", 3) & self.graph.int(3, side),
        };
        bits(input, FLUSH_INPUT) | bits(output, FLUSH_OUTPUT)
    }

    /// A signed exponent as a double.
    pub(crate) fn exponent(&self, by: Value<'g>) -> Value<'g> {
        self.hint(by, Hint::Exponent);
        let bits = if by.width() > 32 {
            super::integer::saturate(by.bits, 32, true)
        } else {
            by.bits.sext(32)
        };
        let callee = Callee::FromInteger { signed: true };
        self.derived(self.graph.call(callee, 64, &[bits]), &[by])
    }

    pub(crate) fn of_integer(&self, x: Value<'g>, width: u32, signed: bool) -> Value<'g> {
        self.hint(x, Hint::Integer);
        if !is_modelled(width) {
            let name = if signed { "sitofp" } else { "uitofp" };
            return self.opaque(name, Ty::scalar(width), &[x]);
        }
        let callee = Callee::FromInteger { signed };
        self.derived(self.graph.call(callee, width, &[x.bits]), &[x])
    }

    /// The saturated integer, and whether `x` might not fit.
    pub(crate) fn to_integer(
        &self,
        x: Value<'g>,
        width: u32,
        signed: bool,
    ) -> (Value<'g>, Term<'g>) {
        if !is_modelled(x.width()) {
            let name = if signed { "fptosi" } else { "fptoui" };
            let value = self.opaque(name, Ty::scalar(width), &[x]);
            return (value, self.graph.bool(false));
        }
        let callee = Callee::ToInteger { signed };
        self.hint_float(x);
        let convert = |bits| self.graph.call(callee, width + 1, &[bits]);
        let result = convert(x.bits);
        let least = convert(x.bits & !x.undef);
        let most = convert(x.bits | x.undef);
        let varies =
            !least.eq(most) | (x.undef.sign() & !is_in(x.bits & !x.undef, NAN) & least.any());
        let value = Value {
            undef: varies.sext(width),
            ..Value::defined(result.slice(0, width))
        };
        let value = self.if_well_formed(value.poisoned(x.poison.any()), &[x]);
        // Where the sign is open, the greatest magnitude may have either.
        let other_sign = convert((x.bits | x.undef) ^ (x.undef & x.bits.least_signed()));
        (value, least.sign() | most.sign() | other_sign.sign())
    }
}

impl<'g> Term<'g> {
    /// The bits of `self` that `mask` names, and the others from `rest`.
    fn ite_bits(self, mask: u64, rest: Term<'g>) -> Term<'g> {
        if self.id == rest.id {
            self
        } else {
            (self & self.like(mask)) | (rest & self.like(!mask))
        }
    }
}

/// What the fast-math flags of a select, or of another operation that reads no float, make of its result.
pub(super) fn relax_choice<'g>(step: &Step<'g>, flags: Flags, chosen: Value<'g>) -> Value<'g> {
    if flags.intersects(Flags::FAST_MATH) {
        relax(step, flags, chosen, &[])
    } else {
        chosen
    }
}

fn relax<'g>(step: &Step<'g>, flags: Flags, result: Value<'g>, args: &[Value<'g>]) -> Value<'g> {
    let mut relaxed = forbid(step, flags, result, args);
    if flags.intersects(Flags::NNAN | Flags::NINF) {
        relaxed = forbid(step, flags, relaxed, &[result]);
    }
    if flags.contains(Flags::NSZ) && step.role != Role::Alone && result.width() > 1 {
        let may_be_zero = magnitude(result.bits & !result.undef).none();
        relaxed = with_open_sign(step, relaxed, may_be_zero);
    }
    relaxed
}

fn with_open_sign<'g>(step: &Step<'g>, x: Value<'g>, condition: Term<'g>) -> Value<'g> {
    step.undefined_where(x, step.graph.zero(x.width() - 1).concat(condition))
}
