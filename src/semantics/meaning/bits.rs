//! Operations that move, mask or choose bits, and so keep track of each one.

use smallvec::smallvec;

use super::{Operation, Results};
use crate::mir::{Flags, Opcode, Ty};
use crate::semantics::program::{Hint, Role};
use crate::semantics::term::{Term, low_mask};
use crate::semantics::{Step, Value};

/// Those that take no notice of lanes.
pub(super) fn whole<'g>(
    step: &Step<'g>,
    op: Operation,
    types: &[Ty],
    args: &[Value<'g>],
) -> Option<Results<'g>> {
    use Opcode::*;
    let ty = types[0];
    let result = match (op.opcode, args) {
        (ImplicitDef, []) => step.undefined(ty),
        (Copy | ConstantFoldBarrier, &[x]) => x,
        (Bitcast, &[x]) => step.in_lane_order(step.in_lane_order(x).cast(ty)),
        (Freeze, &[x]) => {
            let poison = x.bits.like(0);
            step.undefined_where(Value { poison, ..x }, x.poison)
        }
        (Extract, &[x]) => x.slice(op.count(), ty),
        (Insert, &[x, part]) => x.insert(op.count(), part),
        (UnmergeValues, &[x]) => {
            let part = |(index, &ty): (u32, &Ty)| x.slice(ty.bits().saturating_mul(index), ty);
            return Some((0..).zip(types).map(part).collect());
        }
        (MergeValues | ConcatVectors, _) => step.join(args),
        (BuildVector | BuildVectorTrunc, _) => step.join_each(args.len() as u32, |at| {
            args[at as usize].low(ty.lane_bits())
        }),
        (Select, &[condition, x, y])
            if !condition.ty.is_vector() && !op.flags.intersects(Flags::FAST_MATH) =>
        {
            step.select(condition, x, y)
        }
        _ => return None,
    };
    Some(smallvec![result.cast(ty)])
}

/// One lane of `width` bits.
pub(super) fn lane<'g>(
    step: &Step<'g>,
    op: Operation,
    width: u32,
    args: &[Value<'g>],
) -> Option<Value<'g>> {
    use Opcode::*;
    let flagged = |value, flag, broken: &dyn Fn() -> Term<'g>| match op.flags.contains(flag) {
        true => step.poison_if(value, broken(), args),
        false => value,
    };
    Some(match (op.opcode, args) {
        (Anyext, &[x]) => step.spreading(step.resize(x, Ty::scalar(width)), args),
        (Zext | Ptrtoint | Inttoptr, &[x]) if width > x.width() => {
            let extended = step.spreading(x.zext(width), args);
            flagged(extended, Flags::NNEG, &|| x.bits.sign())
        }
        (Sext, &[x]) => step.spreading(x.sext(width), args),
        (Trunc | Ptrtoint | Inttoptr, &[x]) => {
            let low = x.low(width);
            let result = flagged(low, Flags::NUW, &|| !low.bits.zext(x.width()).eq(x.bits));
            flagged(result, Flags::NSW, &|| !low.bits.sext(x.width()).eq(x.bits))
        }
        (SextInreg, &[x]) => x.low(op.count()).sext(width),
        (AssertZext, &[x]) => {
            step.hint(x, Hint::AtMost(low_mask(op.count())));
            step.poison_if(x, !x.bits.slice(0, op.count()).zext(width).eq(x.bits), args)
        }
        (AssertSext, &[x]) => {
            step.hint(x, Hint::SignExtended(op.count()));
            step.poison_if(x, !x.bits.slice(0, op.count()).sext(width).eq(x.bits), args)
        }
        (AssertAlign, &[x]) => {
            let align = 1 << (op.immediate as u64).max(1).ilog2();
            step.hint_address(x, align);
            step.poison_if(x, (x.bits & x.bits.like(align - 1)).any(), args)
        }
        (Select, &[condition, x, y]) => {
            super::float::relax_choice(step, op.flags, step.select(condition, x, y))
        }
        (And | Or | Xor, &[x, y]) => {
            flagged(bitwise(step, op.opcode, x, y), Flags::DISJOINT, &|| {
                (x.bits & y.bits).any()
            })
        }
        // A pointer of more than 64 bits is not all address.
        (Ptrmask, &[x, mask]) if width > 64 && mask.width() < width => {
            x.insert(0, bitwise(step, And, x.low(mask.width()), mask))
        }
        (Ptrmask, &[x, mask]) => bitwise(step, And, x, mask.zext(width)),
        (Bswap, &[x]) => {
            let byte = |index| x.slice((width / 8 - 1 - index) * 8, Ty::S8);
            step.spreading(step.join_each(width / 8, byte), args)
        }
        (Bitreverse, &[x]) => step.spreading(x.map(Term::reverse), args),
        (Shl | Lshr | Ashr, &[x, amount]) => {
            step.hint(x, Hint::Integer);
            step.hint(amount, Hint::Below(width.into()));
            let by = amount.bits.zext(width);
            let shift = [Term::shl, Term::lshr, Term::ashr]
                [usize::from(op.opcode != Shl) + usize::from(op.opcode == Ashr)];
            let shifted = step.depending(x.map(|bits| shift(bits, by)), &[amount]);
            let shifted = step.spreading(shifted, args);
            let result = step.poison_if(shifted, !amount.bits.below(width.into()), &[amount]);
            // MIR accepts any flag on any shift, but each means something in one direction only.
            if op.opcode == Shl {
                let result = flagged(result, Flags::NUW, &|| !shifted.bits.lshr(by).eq(x.bits));
                flagged(result, Flags::NSW, &|| !shifted.bits.ashr(by).eq(x.bits))
            } else {
                flagged(result, Flags::EXACT, &|| !shifted.bits.shl(by).eq(x.bits))
            }
        }
        (Rotl | Rotr, &[x, amount]) => funnel(step, op.opcode == Rotl, x, x, amount),
        (Fshl | Fshr, &[high, low, amount]) => funnel(step, op.opcode == Fshl, high, low, amount),
        (Ubfx | Sbfx, &[x, offset, count]) => field(step, op.opcode == Sbfx, x, offset, count),
        _ => return None,
    })
}

fn bitwise<'g>(step: &Step<'g>, opcode: Opcode, x: Value<'g>, y: Value<'g>) -> Value<'g> {
    step.hint(x, Hint::Integer);
    step.hint(y, Hint::Integer);
    let result = Value::defined(match opcode {
        Opcode::And => x.bits & y.bits,
        Opcode::Or => x.bits | y.bits,
        _ => x.bits ^ y.bits,
    });
    if x.is_defined() && y.is_defined() {
        return result;
    }
    // The bits that neither operand settles alone.
    let open = match opcode {
        Opcode::And => (x.bits | x.unknown()) & (y.bits | y.unknown()),
        Opcode::Or => (!x.bits | x.unknown()) & (!y.bits | y.unknown()),
        _ => step.graph.ones(x.width()),
    };
    let poison = x.poison | y.poison;
    let poison = if step.role == Role::Before {
        poison
    } else {
        poison & open
    };
    Value {
        undef: (x.undef | y.undef) & open,
        poison,
        ..result
    }
}

fn funnel<'g>(
    step: &Step<'g>,
    leftward: bool,
    high: Value<'g>,
    low: Value<'g>,
    amount: Value<'g>,
) -> Value<'g> {
    let width = high.width();
    step.hint(amount, Hint::Below(u64::from(width) * 2 + 1));
    let used = if width.is_power_of_two() {
        amount.low(width.ilog2().clamp(1, amount.width()))
    } else {
        amount
    };
    let by = match width.is_power_of_two() {
        true => used.bits.zext(width) & high.bits.like(u64::from(width) - 1),
        false => {
            let roomy = used.bits.zext(used.width().max(width.ilog2() + 1));
            roomy.urem(roomy.like(width.into())).zext(width)
        }
    };
    let rest = by.like(width.into()) - by;
    let (up, down) = if leftward { (by, rest) } else { (rest, by) };
    let result = high.zip(low, |high, low| high.shl(up) | low.lshr(down));
    step.spreading(step.depending(result, &[used]), &[high, low, amount])
}

/// The field must have at least one bit, and lie within `x`.
fn field<'g>(
    step: &Step<'g>,
    signed: bool,
    x: Value<'g>,
    offset: Value<'g>,
    count: Value<'g>,
) -> Value<'g> {
    let width = u64::from(x.width());
    step.hint(offset, Hint::Below(width / 2 + 1));
    step.hint(count, Hint::Below(width / 2 + 2));
    let start = offset.bits.zext(32);
    let length = count.bits.zext(32);
    let fits =
        offset.bits.below(width) & count.bits.below(width + 1) & (start + length).below(width + 1);
    let up = (start.like(width) - start - length).zext(x.width());
    let down = (start.like(width) - length).zext(x.width());
    let result = x.map(|bits| bits.shl(up).shr(down, signed));
    let result = step.spreading(step.depending(result, &[offset, count]), &[x]);
    step.unspecified_if(result, !(fits & length.any()), &[offset, count])
}
