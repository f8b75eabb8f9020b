//! Shifts, rotations, funnel shifts and bit fields by variable amounts.

use crate::legalize::builder::arithmetic::bits_to_hold;
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Ty};

/// A barrel shifter: each high bit of the amount moves whole parts or not, and funnel shifts do the rest.
pub(super) fn narrow(b: &mut Builder, op: &Op, part: Ty) {
    if !part.bits().is_power_of_two() {
        return b.refuse("a shift is narrowed only to a power of two");
    }
    let mut parts = b.parts(op.arg(0), part, Fill::Any);
    let amount_bits = bits_to_hold(b.ty(op.def(0)).bits() - 1).max(part.bits());
    let amount = b.zext(op.arg(1), Ty::scalar(amount_bits));
    let fill = if op.opcode == Ashr {
        b.sign_mask(parts[parts.len() - 1])
    } else {
        b.constant(part, 0)
    };
    // From here on, bits move toward part 0.
    if op.opcode == Shl {
        parts.reverse();
    }
    let first_bit = part.bits().ilog2();
    let stages = parts
        .len()
        .next_power_of_two()
        .ilog2()
        .min(b.active_bits(amount).saturating_sub(first_bit));
    let at = |parts: &Regs, index: usize| parts.get(index).copied().unwrap_or(fill);
    for stage in (0..stages).rev() {
        let moves = b.bits(amount, first_bit + stage, Ty::S1);
        parts = (0..parts.len())
            .map(|index| b.select(moves, at(&parts, index + (1 << stage)), parts[index]))
            .collect();
    }
    // A funnel shift takes its amount modulo the part's width.
    let amount = b.trunc(amount, part);
    let funnel = |index: usize| match (parts[index], at(&parts, index + 1)) {
        (own, next) if op.opcode == Shl => b.op(Fshl, part, &[own, next, amount]),
        (own, next) => b.op(Fshr, part, &[next, own, amount]),
    };
    let mut shifted: Regs = (0..parts.len()).map(funnel).collect();
    if op.opcode == Shl {
        shifted.reverse();
    }
    let whole = b.join(b.ty(op.def(0)), &shifted);
    b.finish(op, whole);
}

/// The high and low operands and the amount; a rotation has one value as both.
fn funnel_operands(op: &Op) -> [Reg; 3] {
    if matches!(op.opcode, Rotl | Rotr) {
        [op.arg(0), op.arg(0), op.arg(1)]
    } else {
        op.regs()
    }
}

/// `amount` modulo `width`, in lanes of type `lane`.
fn modulo(b: &mut Builder, amount: Reg, width: u32, lane: Ty) -> Reg {
    let ty = b.ty(amount);
    let word = b.type_to_hold(width).bits();
    let result = ty.with_lane(lane);
    let needed = width.next_power_of_two().ilog2();
    let reduced = if width.is_power_of_two() || ty.lane_bits() < needed {
        amount
    } else {
        let amount = b.zext(amount, ty.with_lane_bits(ty.lane_bits().max(word)));
        let remainder = b.binary_imm(Urem, amount, width.into());
        if lane.bits() <= word {
            return b.zext(remainder, result);
        }
        remainder
    };
    b.field(reduced, 0, needed.min(ty.lane_bits()), result, Fill::Zero)
}

pub(super) fn narrow_rotation_amount(b: &mut Builder, op: &Op, to: Ty) -> bool {
    let width = b.ty(op.def(0)).lane_bits();
    let [.., amount] = funnel_operands(op);
    if to.bits() <= width.ilog2() {
        return false;
    }
    let amount = if width.is_power_of_two() {
        b.trunc(amount, to)
    } else {
        modulo(b, amount, width, to)
    };
    b.emit(&op.with_arg(op.args().len() - 1, amount));
    true
}

/// Shifts the two operands side by side, as one scalar.
pub(super) fn funnel_by_double_shift(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [high, low, amount] = funnel_operands(op);
    let ty = b.ty(op.def(0));
    b.require(!ty.is_vector(), "this lowering is for scalars")?;
    let word = b.subtarget().word();
    let is_left = matches!(op.opcode, Fshl | Rotl);
    let amount = modulo(b, amount, ty.bits(), b.type_to_hold(ty.bits()));
    let known = b.constant_value(amount).map(|amount| amount as u32);
    let result = if let Some(amount) = known {
        let both = b.join(Ty::scalar(2 * ty.bits()), &[low, high]);
        b.bits(both, if is_left { ty.bits() - amount } else { amount }, ty)
    } else if is_left && b.constant_value(low) == Some(0) {
        b.binary(Shl, high, amount)
    } else {
        // Padding goes where no bit of it can reach the result, and keeps the operands in their own words.
        let is_short = 2 * ty.bits() <= word.bits();
        let below = if is_short {
            0
        } else {
            ty.bits().next_multiple_of(word.bits()) - ty.bits()
        };
        let wide = Ty::scalar((below + 2 * ty.bits()).next_multiple_of(word.bits()));
        let low = b.top_aligned(low, Ty::scalar(below + ty.bits()));
        let both = b.join(wide, &[low, high]);
        let shifted = b.binary(if is_left { Shl } else { Lshr }, both, amount);
        b.bits(shifted, if is_left { below + ty.bits() } else { below }, ty)
    };
    Some(result)
}

/// The far operand is shifted in two steps, so that neither is by the whole width.
pub(super) fn funnel_by_two_shifts(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [high, low, amount] = funnel_operands(op);
    let ty = b.ty(op.def(0));
    let width = ty.lane_bits();
    if ty.is_scalar() && (width == 1 || b.constant_value(amount).is_some()) {
        return funnel_by_double_shift(b, op);
    }
    let lane = if ty.is_vector() {
        ty.lane()
    } else {
        Ty::scalar(b.type_to_hold(width).bits().min(width))
    };
    let amount = modulo(b, amount, width, lane);
    let last = b.constant(b.ty(amount), i64::from(width) - 1);
    let rest = if width.is_power_of_two() {
        b.xor(amount, last)
    } else {
        b.sub(last, amount)
    };
    let [(near, toward), (far, back)] = if matches!(op.opcode, Fshl | Rotl) {
        [(high, Shl), (low, Lshr)]
    } else {
        [(low, Lshr), (high, Shl)]
    };
    let near = b.binary(toward, near, amount);
    let far = b.shift_imm(back, far, 1);
    let far = b.binary(back, far, rest);
    Some(b.op_with(Or, Flags::DISJOINT, ty, &[near, far]))
}

pub(super) fn rotate_by_funnel_right(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [x, amount] = op.regs();
    let ty = b.ty(op.def(0));
    if !ty.lane_bits().is_power_of_two() {
        return b.decline("this lowering is for widths that are powers of two");
    }
    let mut amount = b.zext(amount, ty);
    if op.opcode == Rotl {
        amount = b.neg(amount);
    }
    Some(b.op(Fshr, ty, &[x, x, amount]))
}

/// Moves the field to the top and back down. An empty field would need a shift by the whole width.
pub(super) fn field_by_shifts(b: &mut Builder, op: &Op) -> Reg {
    let [x, at, width] = op.regs();
    let ty = b.ty(op.def(0));
    let amount_type = b.ty(at).with_lane(b.type_to_hold(ty.lane_bits()));
    let at = b.zext(at, amount_type);
    let width = b.zext(width, amount_type);
    let size = b.constant(amount_type, ty.lane_bits().into());
    let down = b.sub(size, width);
    let up = b.sub(down, at);
    let at_top = b.binary(Shl, x, up);
    let field = b.binary(if op.opcode == Sbfx { Ashr } else { Lshr }, at_top, down);
    let is_empty = b.compare_imm(Predicate::Eq, width, 0);
    let zero = b.constant(ty, 0);
    b.select(is_empty, zero, field)
}

/// For a target whose field instruction needs a constant width.
pub(super) fn variable_field_by_shifts(b: &mut Builder, op: &Op) {
    if b.constant_value(op.arg(2)).is_some() {
        b.keep(op)
    } else {
        let field = field_by_shifts(b, op);
        b.finish(op, field)
    }
}
