//! Float operations, one lane at a time. Signs, classes and comparisons are bit logic, which the prover can read;
//! the rest call the functions in [`functions`].

use smallvec::{SmallVec, smallvec};

use super::{Operation, Results};
use crate::mir::{DenormalMode, Flags, Opcode, Ty};
use crate::semantics::float::{
    FLUSH_INPUT, FLUSH_OUTPUT, FLUSH_TO_POSITIVE, FloatCall, FloatFunction, Format, functions as f,
};
use crate::semantics::program::{Hint, Role};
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
            let exponent = step
                .to_integer(
                    step.float(&f::EXPONENT, Flags::NONE, 64, &[x]),
                    widths[1],
                    true,
                )
                .0;
            let has_none = step.float_class(x, NAN | INFINITE).bits.sext(widths[1]);
            return Some(smallvec![
                call(&f::MANTISSA, &[x]),
                step.undefined_where(exponent, has_none)
            ]);
        }
        (Fldexp | StrictFldexp, &[x, by]) => call(&f::LDEXP, &[x, step.exponent(by)]),
        (Fpowi, &[x, by]) => call(&f::POW, &[x, step.exponent(by)]),
        (IntrinsicFptruncRound, &[x]) => call(
            &f::CONVERT_ROUNDING,
            &[x, step.constant(Ty::S64, (op.immediate as f64).to_bits())],
        ),
        (Sitofp | Uitofp, &[x]) => {
            let result = step.of_integer(x, width, op.opcode == Sitofp);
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
            step.unspecified_if(result, misfit, &[])
        }
        (IsFpclass, &[x]) => step
            .float_class(x, op.immediate as u32)
            .map(|bit| bit.zext(width)),
        (Fcmp, &[x, y]) => compare(step, op, x, y).map(|bit| bit.zext(width)),
        _ => match function(op.opcode)? {
            (function, count) if count == args.len() => call(function, args),
            _ => return None,
        },
    };
    Some(smallvec![result])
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

/// Bits of a `G_IS_FPCLASS` mask.
const NAN: u32 = 0x3;
const INFINITE: u32 = 0x204;
const ZERO: u32 = 0x60;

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
            return self.opaque(function.name, Ty::scalar(width), args);
        };
        let operands = std::array::from_fn(|index| formats.get(index).copied().unwrap_or(result));
        let call = FloatCall {
            function,
            operands,
            result,
        };
        let mut terms: SmallVec<[Term<'g>; 8]> = smallvec![self.noise(), mode];
        terms.extend(args.iter().map(|arg| arg.bits));
        let value = Value::defined(self.graph.call(Callee::Float(call), width, &terms));
        let value = if self.role == Role::Before {
            terms.extend(args.iter().map(|arg| arg.undef));
            let undef =
                self.graph
                    .call(Callee::Slack(call, flags & Flags::FAST_MATH), width, &terms);
            self.spreading(Value { undef, ..value }, args)
        } else {
            self.depending(value, args)
        };
        let mut value = relax(self, flags, value, args);
        if flags.contains(Flags::NSZ) && [&f::DIV, &f::POW, &f::ATAN2].contains(&function) {
            // Here the sign of a zero operand decides that of a result that is not zero.
            let zero = args
                .iter()
                .map(|&arg| self.float_class(arg, ZERO).bits)
                .fold(mode.graph.bool(false), |a, b| a | b);
            value = self.undefined_where(value, self.graph.zero(width - 1).concat(zero));
        }
        value
    }

    /// The three bits from [`FLUSH_INPUT`] up.
    pub(crate) fn denormal_mode(&self, width: u32) -> Term<'g> {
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
        self.derived(
            self.graph.call(
                Callee::FromInteger {
                    to: Format::DOUBLE,
                    signed: true,
                },
                64,
                &[bits],
            ),
            &[by],
        )
    }

    pub(crate) fn of_integer(&self, x: Value<'g>, width: u32, signed: bool) -> Value<'g> {
        self.hint(x, Hint::Integer);
        match Format::of_width(width) {
            Some(to) => self.derived(
                self.graph
                    .call(Callee::FromInteger { to, signed }, width, &[x.bits]),
                &[x],
            ),
            None => self.opaque(
                if signed { "sitofp" } else { "uitofp" },
                Ty::scalar(width),
                &[x],
            ),
        }
    }

    /// The saturated integer, and whether `x` might not fit.
    pub(crate) fn to_integer(
        &self,
        x: Value<'g>,
        width: u32,
        signed: bool,
    ) -> (Value<'g>, Term<'g>) {
        let Some(from) = Format::of_width(x.width()) else {
            let name = if signed { "fptosi" } else { "fptoui" };
            return (
                self.opaque(name, Ty::scalar(width), &[x]),
                self.graph.bool(false),
            );
        };
        self.hint(x, Hint::Float(from));
        let convert = |bits| {
            self.graph
                .call(Callee::ToInteger { from, signed }, width + 1, &[bits])
        };
        let result = convert(x.bits);
        let least = convert(x.bits & !x.undef);
        let most = convert(x.bits | x.undef);
        let varies =
            !least.eq(most) | (x.undef.sign() & !is_nan(from, x.bits & !x.undef) & least.any());
        let value = Value {
            undef: varies.sext(width),
            ..Value::defined(result.slice(0, width))
        };
        (value.poisoned(x.poison.any()), least.sign() | most.sign())
    }

    /// Whether `x` is in one of the classes of `G_IS_FPCLASS`.
    pub(crate) fn float_class(&self, x: Value<'g>, classes: u32) -> Value<'g> {
        let Some(format) = Format::of_width(x.width()) else {
            return self.opaque(&format!("class {classes}"), Ty::S1, &[x]);
        };
        self.hint(x, Hint::Float(format));
        let is_in = |bits: Term<'g>| {
            let members = class_tests(format, bits)
                .into_iter()
                .enumerate()
                .filter(|(bit, _)| classes >> bit & 1 != 0);
            members.fold(self.graph.bool(false), |any, (_, test)| any | test)
        };
        let mut result = Value::defined(is_in(x.bits)).poisoned(x.poison.any());
        if !x.undef.is_zero() {
            // Classes are ranges of the magnitude, so the ends of the possible range tell.
            let least = x.bits & !x.undef;
            let most = x.bits | x.undef;
            let sign = x.bits.least_signed();
            let pairs = class_tests(format, least & !sign)
                .into_iter()
                .zip(class_tests(format, most & !sign));
            let other_class = pairs.fold(self.graph.bool(false), |any, (a, b)| any | (a ^ b));
            result.undef = other_class | (is_in(least) ^ is_in(most));
        }
        result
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

fn magnitude(bits: Term<'_>) -> Term<'_> {
    bits & !bits.least_signed()
}

fn is_nan(format: Format, bits: Term<'_>) -> Term<'_> {
    !magnitude(bits).below(format.infinity() + 1)
}

/// In the order of the bits of a class mask.
fn class_tests(format: Format, bits: Term<'_>) -> [Term<'_>; 10] {
    let below = |bound| magnitude(bits).below(bound);
    let zero = below(1);
    let tiny = below(1 << format.fraction);
    let finite = below(format.infinity());
    let nan = is_nan(format, bits);
    let quiet = !below(format.quiet_nan());
    let minus = bits.sign();
    let [infinite, normal, denormal] = [!finite & !nan, finite & !tiny, tiny & !zero];
    let [a, b, c, d] = [infinite, normal, denormal, zero].map(|class| class & minus);
    let [e, f, g, h] = [zero, denormal, normal, infinite].map(|class| class & !minus);
    [nan & !quiet, quiet, a, b, c, d, e, f, g, h]
}

fn compare<'g>(step: &Step<'g>, op: Operation, x: Value<'g>, y: Value<'g>) -> Value<'g> {
    let Some(format) = Format::of_width(x.width()) else {
        return step.opaque(op.predicate.name(), Ty::S1, &[x, y]);
    };
    let mode = step.denormal_mode(format.bits);
    // Signed integers in the same order, with both zeros at zero.
    let key = |bits: Term<'g>| {
        let size = (mode.bit(0) & magnitude(bits).below(1 << format.fraction))
            .ite(bits.like(0), magnitude(bits));
        bits.sign().ite(-size, size)
    };
    let a = key(x.bits);
    let b = key(y.bits);
    let unordered = is_nan(format, x.bits) | is_nan(format, y.bits);
    let outcomes = [
        a.eq(b) & !unordered,
        b.slt(a) & !unordered,
        a.slt(b) & !unordered,
        unordered,
    ];
    let chosen = outcomes
        .into_iter()
        .enumerate()
        .filter(|(bit, _)| op.predicate as u8 >> bit & 1 != 0);
    let holds = chosen.fold(step.graph.bool(false), |any, (_, outcome)| any | outcome);
    let mut result = step.derived(holds, &[x, y]);
    if step.role == Role::Before && !result.undef.is_zero() {
        result.undef = result.undef & step.float(&f::ORDER, Flags::NONE, 32, &[x, y]).undef.any();
    }
    forbid(step, op.flags, result, &[x, y])
}

/// Poison where `nnan` or `ninf` is broken by one of `floats`.
fn forbid<'g>(
    step: &Step<'g>,
    flags: Flags,
    mut result: Value<'g>,
    floats: &[Value<'g>],
) -> Value<'g> {
    let classes = [(Flags::NNAN, NAN), (Flags::NINF, INFINITE)]
        .map(|(flag, mask)| mask * u32::from(flags.contains(flag)));
    for &float in floats {
        let Some(format) = Format::of_width(float.width()) else {
            continue;
        };
        step.hint(float, Hint::Float(format));
        if classes != [0, 0] {
            let broken = step.float_class(float, classes[0] | classes[1]);
            result = result.poisoned(broken.bits | broken.undef);
        }
    }
    result
}

/// What the fast-math flags of a select make of the value that it chose.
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
        relaxed = step.undefined_where(
            relaxed,
            step.graph.zero(result.width() - 1).concat(may_be_zero),
        );
    }
    relaxed
}
