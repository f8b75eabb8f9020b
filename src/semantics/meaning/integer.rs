//! Integer arithmetic and comparison, one lane at a time.

use smallvec::smallvec;

use super::{Operation, Results};
use crate::mir::{Flags, Opcode, Predicate};
use crate::semantics::program::{Hint, Role};
use crate::semantics::term::Term;
use crate::semantics::{Step, Value};

/// The bits of a sum or product that poison in its operands can change. Lanes that share a register rely on two facts:
/// terms with no bit in common make no carry, and a product ends in as many zeros as either factor.
fn reach_of_poison<'g>(step: &Step<'g>, opcode: Opcode, x: Value<'g>, y: Value<'g>) -> Term<'g> {
    let everything = step.graph.ones(x.ty.bits());
    let [x_ones, y_ones] = [x, y].map(|operand| operand.bits | operand.poison);
    let from_lowest = |ones: Term<'g>| ones | -ones;
    match opcode {
        Opcode::Add => (x_ones & y_ones)
            .none()
            .ite(x.poison | y.poison, everything),
        Opcode::Mul => from_lowest(x_ones) & from_lowest(y_ones),
        _ => everything,
    }
}

/// `widths` are those of the first result and of the second.
pub(super) fn lane<'g>(
    step: &Step<'g>,
    op: Operation,
    widths: [u32; 2],
    args: &[Value<'g>],
) -> Option<Results<'g>> {
    use Opcode::*;
    let opcode = op.opcode;
    let width = widths[0];
    let signed = is_signed(opcode);
    args.iter().for_each(|&arg| step.hint(arg, Hint::Integer));
    let flag = |bit: Term<'g>| step.derived(bit, args).zext(widths[1]);
    let result = match (opcode, args) {
        (Add | Sub | Mul, &[x, y]) => {
            let exact = |signed| overflowing(opcode, signed, x.bits, y.bits, None);
            let mut result = step.carrying(wrapping(opcode, x.bits, y.bits), args);
            if step.role == Role::After && !result.poison.is_zero() {
                result.poison = result.poison & reach_of_poison(step, opcode, x, y);
            }
            for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
                if op.flags.contains(flag) {
                    result = step.poison_if(result, exact(signed).1, args);
                }
            }
            result
        }
        (PtrAdd, &[base, offset]) => pointer_add(step, op.flags, base, offset),
        (Uaddo | Saddo | Usubo | Ssubo | Umulo | Smulo, &[x, y]) => {
            let (result, overflow) = overflowing(opcode, signed, x.bits, y.bits, None);
            return Some(smallvec![step.carrying(result, args), flag(overflow)]);
        }
        (Uadde | Sadde | Usube | Ssube, &[x, y, carry]) => {
            let carry = carry.low(1);
            let (result, overflow) = overflowing(opcode, signed, x.bits, y.bits, Some(carry.bits));
            let overflow = step.derived(overflow, &[x, y, carry]).zext(widths[1]);
            let result = step.depending(step.carrying(result, &[x, y]), &[carry]);
            return Some(smallvec![result, overflow]);
        }
        (Udiv | Sdiv | Urem | Srem | Udivrem | Sdivrem, &[x, y]) => {
            return Some(divide(step, op, signed, x, y));
        }
        (
            Smulfix | Umulfix | Smulfixsat | Umulfixsat | Sdivfix | Udivfix | Sdivfixsat
            | Udivfixsat,
            &[x, y],
        ) => fixed_point(step, op, signed, x, y),
        (Icmp, &[x, y]) => {
            step.hint_near(x, y);
            let result = step
                .derived(compare(op.predicate, x.bits, y.bits), args)
                .zext(width);
            match op.flags.contains(Flags::SAMESIGN) {
                true => step.poison_if(result, x.bits.sign() ^ y.bits.sign(), args),
                false => result,
            }
        }
        (Ctlz | Cttz | CtlzZeroUndef | CttzZeroUndef, &[x]) => {
            let scanned = if matches!(opcode, Ctlz | CtlzZeroUndef) {
                x.bits
            } else {
                x.bits.reverse()
            };
            let count = step.derived(scanned.ctlz().zext(width), args);
            match opcode {
                Ctlz | Cttz => count,
                _ => step.unspecified_if(count, x.bits.none(), args),
            }
        }
        (Ushlsat | Sshlsat, &[x, amount]) => {
            step.hint(amount, Hint::Below(width.into()));
            let x = x.bits;
            let by = amount.bits.zext(width);
            let back = x.shl(by).shr(by, signed);
            let result = step.derived(back.eq(x).ite(x.shl(by), limit_toward(x, signed)), args);
            step.poison_if(result, !amount.bits.below(width.into()), &[amount])
        }
        (_, &[x]) => step.derived(unary(opcode, x.bits, width)?, args),
        (_, &[x, y]) => step.derived(binary(opcode, signed, x.bits, y.bits, width)?, args),
        _ => return None,
    };
    Some(smallvec![result])
}

fn is_signed(opcode: Opcode) -> bool {
    opcode == Opcode::Abds || opcode.name().starts_with("G_S")
}

fn unary(opcode: Opcode, x: Term<'_>, width: u32) -> Option<Term<'_>> {
    Some(match opcode {
        Opcode::Abs => magnitude(x),
        Opcode::Ctpop => x.ctpop().zext(width),
        Opcode::TruncSsatS => saturate(x, width, true),
        Opcode::TruncUsatU => saturate(x, width, false),
        Opcode::TruncSsatU => x.sign().ite(x.graph.zero(width), saturate(x, width, false)),
        _ => return None,
    })
}

fn binary<'g>(
    opcode: Opcode,
    signed: bool,
    x: Term<'g>,
    y: Term<'g>,
    width: u32,
) -> Option<Term<'g>> {
    use Opcode::*;
    let less = |a: Term<'g>, b: Term<'g>| if signed { a.slt(b) } else { a.ult(b) };
    let widened = |extra: u32| [x, y].map(|it| it.extend(x.width + extra, signed));
    Some(match opcode {
        Smin | Umin => less(x, y).ite(x, y),
        Smax | Umax => less(x, y).ite(y, x),
        Abds | Abdu => less(x, y).ite(y - x, x - y),
        Scmp | Ucmp => less(x, y).ite(x.graph.ones(width), less(y, x).zext(width)),
        Smulh | Umulh => {
            let [x, y] = widened(width);
            (x * y).above(width)
        }
        Savgfloor | Uavgfloor | Savgceil | Uavgceil => {
            let [x, y] = widened(1);
            (x + y + x.like(matches!(opcode, Savgceil | Uavgceil).into())).above(1)
        }
        Saddsat | Uaddsat | Ssubsat | Usubsat => {
            let (result, overflow) = overflowing(opcode, signed, x, y, None);
            let limit = match opcode {
                Usubsat => x.like(0),
                _ => limit_toward(x, signed),
            };
            overflow.ite(limit, result)
        }
        _ => return None,
    })
}

pub(super) fn compare<'g>(predicate: Predicate, x: Term<'g>, y: Term<'g>) -> Term<'g> {
    match predicate {
        Predicate::Eq => x.eq(y),
        Predicate::Ult => x.ult(y),
        Predicate::Slt => x.slt(y),
        Predicate::Ugt | Predicate::Sgt => compare(predicate.swapped(), y, x),
        _ if predicate.is_float() => x.graph.mistyped(x.none()),
        _ => !compare(predicate.inverse(), x, y),
    }
}

fn wrapping<'g>(opcode: Opcode, x: Term<'g>, y: Term<'g>) -> Term<'g> {
    match opcode {
        Opcode::Add => x + y,
        Opcode::Sub => x - y,
        _ => x * y,
    }
}

/// The wrapped result of any form of add, subtract or multiply, and whether it differs from the true one.
fn overflowing<'g>(
    opcode: Opcode,
    signed: bool,
    x: Term<'g>,
    y: Term<'g>,
    carry: Option<Term<'g>>,
) -> (Term<'g>, Term<'g>) {
    use Opcode::*;
    let carry = carry.unwrap_or_else(|| x.graph.bool(false));
    match opcode {
        Mul | Umulo | Smulo => {
            let product = x.extend(x.width * 2, signed) * y.extend(x.width * 2, signed);
            (x * y, !fits(product, x.width, signed))
        }
        Add | Uaddo | Saddo | Uadde | Sadde | Uaddsat | Saddsat => {
            let sum = x + y + carry.zext(x.width);
            let carries = match signed {
                true => (x ^ sum) & (y ^ sum),
                false => (x & y) | ((x | y) & !sum),
            };
            (sum, carries.sign())
        }
        _ => {
            let rest = x - y - carry.zext(x.width);
            let borrows = match signed {
                true => (x ^ y) & (x ^ rest),
                false => (!x & y) | ((!x | y) & rest),
            };
            (rest, borrows.sign())
        }
    }
}

fn magnitude(x: Term<'_>) -> Term<'_> {
    x.sign().ite(-x, x)
}

fn fits(x: Term<'_>, width: u32, signed: bool) -> Term<'_> {
    x.slice(0, width).extend(x.width, signed).eq(x)
}

/// The end of the range on the side of `x`.
fn limit_toward(x: Term<'_>, signed: bool) -> Term<'_> {
    if signed {
        x.sign().ite(x.least_signed(), !x.least_signed())
    } else {
        x.graph.ones(x.width)
    }
}

pub(super) fn saturate(x: Term<'_>, width: u32, signed: bool) -> Term<'_> {
    let limit = limit_toward(x.sign().sext(width), signed);
    fits(x, width, signed).ite(x.slice(0, width), limit)
}

fn pointer_add<'g>(step: &Step<'g>, flags: Flags, base: Value<'g>, offset: Value<'g>) -> Value<'g> {
    if base.width() > 64 && offset.width() < base.width() {
        let address = pointer_add(step, flags, base.low(offset.width()), offset);
        return base.insert(0, address);
    }
    let offset = offset.sext(base.width());
    let args = [base, offset];
    let sum = base.bits + offset.bits;
    let mut result = step.carrying(sum, &args);
    if flags.contains(Flags::NUW) {
        result = step.poison_if(result, sum.ult(base.bits), &args);
    }
    if flags.intersects(Flags::NUSW | Flags::INBOUNDS) {
        result = step.poison_if(result, sum.ult(base.bits) ^ offset.bits.sign(), &args);
    }
    result
}

fn require_divisor<'g>(step: &Step<'g>, y: Value<'g>) {
    step.hint(y, Hint::Divisor);
    let is_sound = (y.bits & !y.undef).any() & y.poison.none();
    step.require_term(is_sound, "divides by zero or by poison");
}

/// The quotient rounded toward zero, and the remainder.
fn truncating<'g>(signed: bool, x: Term<'g>, y: Term<'g>) -> (Term<'g>, Term<'g>) {
    if !signed {
        return (x.udiv(y), x.urem(y));
    }
    let (quotient, remainder) = truncating(false, magnitude(x), magnitude(y));
    let quotient = (x.sign() ^ y.sign()).ite(-quotient, quotient);
    (quotient, x.sign().ite(-remainder, remainder))
}

fn divide<'g>(
    step: &Step<'g>,
    op: Operation,
    signed: bool,
    x: Value<'g>,
    y: Value<'g>,
) -> Results<'g> {
    require_divisor(step, y);
    if signed {
        let may_be =
            |value: Value<'g>, number: Term<'g>| ((value.bits ^ number) & !value.unknown()).none();
        let overflows = may_be(x, x.bits.least_signed()) & may_be(y, step.graph.ones(y.width()));
        step.require_term(!overflows, "divides the least integer by -1");
    }
    let (quotient, remainder) = truncating(signed, x.bits, y.bits);
    let quotient = step.derived(quotient, &[x, y]);
    let remainder = step.derived(remainder, &[x, y]);
    match op.opcode {
        Opcode::Udivrem | Opcode::Sdivrem => smallvec![quotient, remainder],
        Opcode::Urem | Opcode::Srem => smallvec![remainder],
        _ if op.flags.contains(Flags::EXACT) => {
            smallvec![step.poison_if(quotient, remainder.bits.any(), &[x, y])]
        }
        _ => smallvec![quotient],
    }
}

/// An inexact result may be rounded either way.
fn fixed_point<'g>(
    step: &Step<'g>,
    op: Operation,
    signed: bool,
    x: Value<'g>,
    y: Value<'g>,
) -> Value<'g> {
    use Opcode::*;
    let width = x.width();
    let a = x.bits.extend(2 * width + 2, signed);
    let b = y.bits.extend(2 * width + 2, signed);
    let scale = a.like(op.count().min(width).into());
    let (floor, inexact) = if matches!(op.opcode, Smulfix | Umulfix | Smulfixsat | Umulfixsat) {
        let floor = (a * b).ashr(scale);
        (floor, !floor.shl(scale).eq(a * b))
    } else {
        require_divisor(step, y);
        let (quotient, remainder) = truncating(signed, a.shl(scale), b);
        let is_above = remainder.any() & (a.sign() ^ b.sign());
        (quotient - is_above.zext(a.width), remainder.any())
    };
    let ceiling = floor + inexact.zext(a.width);
    let low = saturate(floor, width, signed);
    let high = saturate(ceiling, width, signed);
    let mut result = step.derived(low, &[x, y]);
    if step.role == Role::Before {
        result.undef = result.undef | (low ^ high);
    }
    if matches!(op.opcode, Smulfixsat | Umulfixsat | Sdivfixsat | Udivfixsat) {
        return result;
    }
    let both_fit = fits(floor, width, signed) & fits(ceiling, width, signed);
    step.unspecified_if(result, !both_fit, &[x, y])
}
