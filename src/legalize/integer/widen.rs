//! Doing an integer operation in wider lanes.
//!
//! Where the new upper bits are arbitrary, no flag survives: `nuw`, `nsw` and `disjoint` would speak of those bits.

use super::bits::{is_leading, undefined_at_zero};
use super::{adds, extended_operands, is_signed};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Predicate, Reg, Slot, Ty};

/// False where `op` is not of this family, or cannot be widened at that type index.
pub(in crate::legalize) fn widen(b: &mut Builder, op: &Op, index: u8, to: Ty) -> bool {
    let by_sign = Fill::of_sign(is_signed(op.opcode));
    let fill = match (op.opcode, index) {
        (
            Add | Sub | Mul | And | Or | Xor | Shl | Select | Freeze | ConstantFoldBarrier | Sbfx
            | Ubfx,
            0,
        ) => Fill::Any,
        (Icmp | Scmp | Ucmp | Ctpop | Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef, 0) => Fill::Any,
        (
            Sdiv | Udiv | Srem | Urem | Sdivrem | Udivrem | Smin | Smax | Umin | Umax | Abs | Abds
            | Abdu,
            0,
        ) => by_sign,
        (Lshr | Ashr | Usubsat, 0) | (Scmp | Ucmp, 1) => by_sign,
        (Icmp, 1) => compare_fill(b, op),
        (
            Shl | Lshr | Ashr | Ushlsat | Sshlsat | Rotl | Rotr | Fshl | Fshr | Sbfx | Ubfx
            | Select | Ctpop,
            1,
        ) => Fill::Zero,
        (Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube, 1) => Fill::Zero,
        (Brcond, 0) => {
            // A branch needs its condition in a register anyway, and then a rule can see what made that.
            let condition = b.zext(op.arg(0), to);
            let condition = b.materialize(condition);
            b.emit(&Op::new(Brcond, &[], &[condition.into(), op.args()[1]]).with_flags(op.flags));
            return true;
        }
        (Umulo | Smulo | Ptrmask | DynStackalloc | Brjt, 1) => Fill::Zero,
        (ExtractVectorElt | InsertVectorElt, 2) => Fill::Zero,
        (PtrAdd, 1) => Fill::Sign,
        (Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube, 0) => {
            return add_with_carry(b, op, to);
        }
        (Umulo | Smulo, 0) => return multiply_with_overflow(b, op, to),
        _ => {
            return widen_by_formula(b, op, index, to)
                .inspect(|&value| b.finish(op, value))
                .is_some();
        }
    };
    let flags = if fill == Fill::Any || op.opcode == Icmp {
        Flags::NONE
    } else {
        op.flags
    };
    b.retype(&op.clone().with_flags(flags), index, to, fill);
    true
}

impl Builder<'_> {
    /// The type of `reg`, with `lane` as its lane if it `changes`.
    pub(crate) fn ty_with_lane_if(&self, changes: bool, reg: Reg, lane: Ty) -> Ty {
        let ty = self.ty(reg);
        if changes { ty.with_lane(lane) } else { ty }
    }

    /// Emits `op` with `lane` as the lane of type index `index`. Arguments and results are cut or filled to fit.
    pub(crate) fn retype(&mut self, op: &Op, index: u8, lane: Ty, fill: Fill) {
        let changed =
            |b: &Self, slot, reg| b.ty_with_lane_if(slot == Some(Slot::Reg(index)), reg, lane);
        let retyped = self.remake(op, changed, |b, slot, arg| {
            b.resize(arg, changed(b, slot, arg), fill)
        });
        self.emit(&retyped);
        self.define_by(op, &retyped, |b, value, ty| b.resize(value, ty, fill));
    }
}

/// Sign extension keeps the unsigned order too, so it serves wherever it is already done.
fn compare_fill(b: &mut Builder, op: &Op) -> Fill {
    let is_extended = |reg: Reg| b.constant_value(reg).is_none() && b.lies_sign_extended(reg);
    let are_extended = op.regs::<2>().into_iter().all(is_extended);
    Fill::of_sign(op.predicate().is_signed() || are_extended)
}

fn widen_by_formula(b: &mut Builder, op: &Op, index: u8, to: Ty) -> Option<Reg> {
    let x = op.arg_regs().next()?;
    let result = b.ty(*op.defs().first()?);
    let bits = b.ty(x).lane_bits();
    let wide = b.ty(x).with_lane(to);
    let extra = to.bits().checked_sub(bits)?;
    let signed = is_signed(op.opcode);
    let top = |b: &mut Builder, value: Reg| b.field(value, extra, bits, result, Fill::Any);
    Some(match (op.opcode, index) {
        (Umulh | Smulh, 0) if extra >= bits => {
            let [x, y] = extended_operands(b, op, wide);
            let product = b.mul(x, y);
            b.field(product, bits, bits, result, Fill::Any)
        }
        (Umulh | Smulh, 0) => {
            let x = b.top_aligned(x, wide);
            let [_, y] = extended_operands(b, op, wide);
            let high = b.binary(op.opcode, x, y);
            b.trunc(high, result)
        }
        (Uavgfloor | Uavgceil | Savgfloor | Savgceil, 0) => {
            let [x, y] = extended_operands(b, op, wide);
            let sum = b.add(x, y);
            let sum = b.add_imm(sum, matches!(op.opcode, Uavgceil | Savgceil).into());
            b.field(sum, 1, bits, result, Fill::Any)
        }
        (Uaddsat | Saddsat | Ssubsat, 0) if to.bits() <= b.subtarget().word().bits() => {
            let [x, y] = extended_operands(b, op, wide);
            let exact = b.binary(if op.opcode == Ssubsat { Sub } else { Add }, x, y);
            let narrowing = if signed { TruncSsatS } else { TruncUsatU };
            b.op(narrowing, result, &[exact])
        }
        (Uaddsat | Saddsat | Ssubsat | Ushlsat | Sshlsat, 0) => {
            let is_shift = matches!(op.opcode, Ushlsat | Sshlsat);
            let x = b.top_aligned(x, wide);
            let y = if is_shift {
                op.arg(1)
            } else {
                b.top_aligned(op.arg(1), wide)
            };
            let saturated = b.binary(op.opcode, x, y);
            top(b, saturated)
        }
        (Bswap | Bitreverse, 0) => {
            let x = b.anyext(x, wide);
            let mirrored = b.unary(op.opcode, x);
            top(b, mirrored)
        }
        // A one just past the value's end makes the count right for zero too.
        (Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef, 1) => {
            let x = if is_leading(op.opcode) {
                b.top_aligned(x, wide)
            } else {
                b.anyext(x, wide)
            };
            let stop = match op.opcode {
                Ctlz => b.bit_run(wide, 0..extra),
                Cttz => b.bit_run(wide, bits..to.bits()),
                _ => b.constant(wide, 0),
            };
            let stopped = b.or(x, stop);
            b.op(undefined_at_zero(op.opcode), result, &[stopped])
        }
        _ => return None,
    })
}

/// The wider sum is exact, so the carry is one of its bits.
fn add_with_carry(b: &mut Builder, op: &Op, to: Ty) -> bool {
    let ty = b.ty(op.def(0));
    let flag = b.ty(op.def(1));
    let signed = is_signed(op.opcode);
    let wide = ty.with_lane(to);
    let adds = adds(op.opcode);
    let [x, y] = extended_operands(b, op, wide);
    let (step, plain) = if adds { (Uadde, Add) } else { (Usube, Sub) };
    let exact = match op.arg_regs().nth(2) {
        Some(carry) => b.op_many(step, Flags::NONE, [wide, flag], &[x, y, carry])[0],
        None => b.binary(plain, x, y),
    };
    let carry = match (signed, adds) {
        (true, _) => b.overflows(exact, ty.lane_bits(), Fill::Sign),
        (false, true) => b.field(exact, ty.lane_bits(), 1, ty.with_lane(Ty::S1), Fill::Any),
        (false, false) => b.sign_bit(exact),
    };
    b.finish_with_flag(op, exact, carry);
    true
}

fn multiply_with_overflow(b: &mut Builder, op: &Op, to: Ty) -> bool {
    let ty = b.ty(op.def(0));
    let fill = Fill::of_sign(is_signed(op.opcode));
    let bits = ty.lane_bits();
    let wide = ty.with_lane(to);
    let [x, y] = extended_operands(b, op, wide);
    if to.bits() >= 2 * bits {
        let exact = b.mul(x, y);
        let overflow = b.overflows(exact, bits, fill);
        b.finish_with_flag(op, exact, overflow);
    } else {
        let x = b.top_aligned(op.arg(0), wide);
        let [product, overflow] = b.with_carry(op.opcode, &[x, y]);
        let product = b.field(product, to.bits() - bits, bits, ty, Fill::Any);
        b.finish_with_flag(op, product, overflow);
    }
    true
}

impl Builder<'_> {
    /// Whether each lane of `x` is other than the extension of its low `bits`.
    pub(super) fn overflows(&mut self, x: Reg, bits: u32, fill: Fill) -> Reg {
        let ty = self.ty(x);
        let word = self.subtarget().word().bits();
        let skipped = if ty.lane_bits() > 2 * word {
            (bits - 1) / word * word
        } else {
            0
        };
        let rest = ty.with_lane_bits(ty.lane_bits() - skipped);
        let x = self.field(x, skipped, rest.lane_bits(), rest, Fill::Any);
        let bits = bits - skipped;
        if fill == Fill::Zero && rest.lane_bits() <= 2 * word {
            let largest = self.bit_run(rest, 0..bits);
            return self.compare(Predicate::Ugt, x, largest);
        }
        let extended = self.field(x, 0, bits, rest, fill);
        self.compare(Predicate::Ne, x, extended)
    }

    /// The top bit of each lane.
    pub(crate) fn sign_bit(&mut self, x: Reg) -> Reg {
        let ty = self.ty(x);
        self.field(x, ty.lane_bits() - 1, 1, ty.with_lane(Ty::S1), Fill::Any)
    }

    /// Defines the two results of `op`, from values that may be wider or narrower.
    pub(super) fn finish_with_flag(&mut self, op: &Op, value: Reg, flag: Reg) {
        let value = self.trunc(value, self.ty(op.def(0)));
        let flag = self.zext(flag, self.ty(op.def(1)));
        self.finish_all(op, [value, flag]);
    }
}
