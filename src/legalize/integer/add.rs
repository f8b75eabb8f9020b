//! Sums and differences: carry chains, overflow, absolute values, averages.

use super::{adds, is_signed, require_bits};
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Reg, Ty};

pub(super) fn narrow(b: &mut Builder, op: &Op, part: Ty) {
    let [xs, ys] = op.regs().map(|reg| b.parts(reg, part, Fill::Any));
    let step = if adds(op.opcode) { Uadde } else { Usube };
    let mut carry = carry_in(b, op);
    // What would be made between two steps may change the flag that holds their carry.
    for &operand in xs.iter().chain(&ys) {
        b.materialize(operand);
    }
    let mut sums = Regs::new();
    for (&x, &y) in xs.iter().zip(&ys) {
        let is_last_alone = sums.len() + 1 == xs.len()
            && op.defs().len() == 1
            && b.constant_value(carry) == Some(0);
        let [sum, out] = if is_last_alone {
            [b.binary(op.opcode, x, y), carry]
        } else {
            b.with_carry(step, &[x, y, carry])
        };
        sums.push(sum);
        carry = out;
    }
    let sum = b.join(b.ty(op.def(0)), &sums);
    if op.defs().len() == 1 {
        b.finish(op, sum)
    } else {
        b.finish_with_flag(op, sum, carry)
    }
}

/// One bit for each lane; zero where the opcode takes no carry.
fn carry_in(b: &mut Builder, op: &Op) -> Reg {
    let flag = b.ty(op.def(0)).with_lane(Ty::S1);
    match op.arg_regs().nth(2) {
        Some(carry) => b.trunc(carry, flag),
        None => b.constant(flag, 0),
    }
}

/// A sum wraps exactly when it comes out below an operand, and a difference when the second operand is larger.
pub(super) fn carry_by_compare(b: &mut Builder, op: &Op) {
    let adds = adds(op.opcode);
    let step = |b: &mut Builder, x: Reg, y: Reg| {
        let result = b.binary(if adds { Add } else { Sub }, x, y);
        let (low, high) = if adds { (result, x) } else { (x, y) };
        (result, b.compare(Predicate::Ult, low, high))
    };
    let (mut result, mut carry) = step(b, op.arg(0), op.arg(1));
    if matches!(op.opcode, Uadde | Usube) {
        let one = carry_in(b, op);
        let one = b.zext(one, b.ty(result));
        let (total, second) = step(b, result, one);
        result = total;
        carry = b.or(carry, second);
    }
    b.finish_with_flag(op, result, carry);
}

pub(super) fn overflow_by_signs(b: &mut Builder, op: &Op) {
    let [x, y] = op.regs();
    let adds = adds(op.opcode);
    let ty = b.ty(x);
    let has_carry = matches!(op.opcode, Sadde | Ssube);
    let result = if has_carry {
        let carry = carry_in(b, op);
        b.with_carry(if adds { Uadde } else { Usube }, &[x, y, carry])[0]
    } else {
        b.binary(if adds { Add } else { Sub }, x, y)
    };
    let overflow = if !has_carry && b.is_legal(Icmp, &[ty.with_lane(Ty::S1), ty]) {
        // The result moves away from `x` in the direction that the sign of `y` gives, unless it wrapped.
        let away = if adds { Predicate::Slt } else { Predicate::Sgt };
        let moved = b.compare(away, result, x);
        let negative = b.compare_imm(Predicate::Slt, y, 0);
        b.xor(moved, negative)
    } else {
        // Only the signs matter, and they are in the top word.
        let top = if ty.is_vector() {
            ty
        } else {
            Ty::scalar(ty.bits().min(b.subtarget().word().bits()))
        };
        let [x, y, result] = [x, y, result].map(|reg| b.bits(reg, ty.bits() - top.bits(), top));
        let changed = b.xor(x, result);
        let opposed = b.xor(y, if adds { result } else { x });
        let both = b.and(changed, opposed);
        b.sign_bit(both)
    };
    b.finish_with_flag(op, result, overflow);
}

/// `abs(x) = (x ^ sign) - sign`, where `sign` is 0 or -1. The minimum value maps to itself.
pub(super) fn abs_by_xor(b: &mut Builder, op: &Op) -> Reg {
    let sign = b.sign_mask(op.arg(0));
    b.negate_if(op.arg(0), sign)
}

impl Builder<'_> {
    /// -1 in each negative lane, and 0 in the others.
    pub(crate) fn sign_mask(&mut self, x: Reg) -> Reg {
        self.ashr_imm(x, self.ty(x).lane_bits() - 1)
    }

    /// `-x` where `mask` is -1, and `x` where it is 0.
    pub(crate) fn negate_if(&mut self, x: Reg, mask: Reg) -> Reg {
        let flipped = self.xor(x, mask);
        self.sub(flipped, mask)
    }
}

pub(super) fn difference_by_min_max(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    let [larger, smaller] = if op.opcode == Abds {
        [Smax, Smin]
    } else {
        [Umax, Umin]
    }
    .map(|pick| b.binary(pick, x, y));
    b.sub(larger, smaller)
}

pub(super) fn difference_by_select(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    let [forward, is_less] = match op.opcode {
        Abdu => b.with_carry(Usubo, &[x, y]),
        _ => [b.sub(x, y), b.compare(Predicate::Slt, x, y)],
    };
    let backward = b.sub(y, x);
    b.select(is_less, backward, forward)
}

/// `x + y = 2 (x & y) + (x ^ y) = 2 (x | y) - (x ^ y)`, which can be halved without a wider sum.
pub(super) fn average_by_halves(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    let differing = b.xor(x, y);
    let half = b.shift_imm(if is_signed(op.opcode) { Ashr } else { Lshr }, differing, 1);
    let (common, step) = if matches!(op.opcode, Uavgfloor | Savgfloor) {
        (And, Add)
    } else {
        (Or, Sub)
    };
    let common = b.binary(common, x, y);
    b.binary(step, common, half)
}

/// As a signed number, one bit is 0 or -1.
pub(super) fn one_bit_by_logic(b: &mut Builder, op: &Op) -> Option<Reg> {
    require_bits(b, op.def(0))?;
    let logic = match op.opcode {
        Add | Sub | Abdu | Abds => Xor,
        Mul | Umin | Smax => And,
        _ => Or,
    };
    Some(b.binary(logic, op.arg(0), op.arg(1)))
}

/// A pointer of more than 64 bits is not all address, and a narrower offset or mask leaves the rest of it alone.
pub(super) fn pointer_by_integer(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [pointer, operand] = op.regs();
    let ty = b.ty(pointer);
    b.require(!ty.is_vector(), "this lowering is for single pointers")?;
    let low = Ty::scalar(if ty.bits() > 64 {
        ty.bits().min(b.ty(operand).bits())
    } else {
        ty.bits()
    });
    let address = b.bits(pointer, 0, low);
    let is_sum = op.opcode == PtrAdd;
    let operand = b.resize(operand, low, Fill::of_sign(is_sum));
    let address = b.binary(if is_sum { Add } else { And }, address, operand);
    Some(b.overwrite(pointer, 0, address))
}
