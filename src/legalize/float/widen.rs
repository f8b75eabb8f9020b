//! Doing a float operation in a wider format, and changing the width of its integer operand or result.
//!
//! Twice the digits and two more are enough for a second rounding to change no sum, product, quotient or root. A fused
//! multiply-add on halves needs doubles.

use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Slot, Ty};

/// False where `op` is not of this family.
pub(in crate::legalize) fn widen(b: &mut Builder, op: &Op, index: u8, to: Ty) -> bool {
    match (op.opcode, index) {
        (Fptosi | Fptoui | Lround | Llround | IntrinsicLrint | IntrinsicLlrint, 0)
        | (Fcmp | IsFpclass, 0)
        | (Ffrexp, 1) => b.retype(op, index, to, Fill::Any),
        (Sitofp | Fldexp | StrictFldexp | Fpowi, 1) => b.retype(op, index, to, Fill::Sign),
        (Uitofp, 1) => b.retype(op, index, to, Fill::Zero),
        (Fneg | Fabs | Fcopysign | Fmad | IsFpclass | Fconstant, _) => return false,
        (Fpext | Fptrunc | IntrinsicFptruncRound, _) => return false,
        (FptosiSat | FptouiSat, 0) => return false,
        (Fma | StrictFma, 0) if to.bits() < 4 * b.ty(op.def(0)).lane_bits() => return false,
        (opcode, _) if (Fadd..=StrictFldexp).contains(&opcode) => in_wider_format(b, op, index, to),
        _ => return false,
    }
    true
}

/// False where `op` is not of this family.
pub(in crate::legalize) fn narrow(b: &mut Builder, op: &Op, index: u8, to: Ty) -> bool {
    match (op.opcode, index) {
        (Fldexp | StrictFldexp, 1) if to.bits() >= 16 => {
            let clamped = b.op(TruncSsatS, to, &[op.arg(1)]);
            b.emit(&op.with_arg(1, clamped));
        }
        (Ffrexp, 1) if to.bits() >= 16 => b.retype(op, index, to, Fill::Sign),
        (Fcmp | IsFpclass, 0) => b.retype(op, index, to, Fill::Zero),
        // Every finite half fits 17 bits.
        (Fptosi | Fptoui, 0) if b.ty(op.arg(0)) == Ty::S16 && to.bits() > 16 => {
            b.retype(op, index, to, Fill::of_sign(op.opcode == Fptosi));
        }
        _ => return false,
    }
    true
}

pub(super) fn in_wider_format(b: &mut Builder, op: &Op, index: u8, to: Ty) {
    let changes = |slot| slot == Some(Slot::Reg(index));
    let result = |b: &Builder, slot, def| b.ty_with_lane_if(changes(slot), def, to);
    let mut wide = b.remake(op, result, |b, slot, arg| {
        if !changes(slot) {
            return arg;
        }
        // A denormal is none in the wider format.
        let arg = match op.opcode {
            Fcanonicalize => super::canonical::flush_as_stated(b, arg),
            _ => arg,
        };
        b.op(Fpext, b.ty(arg).with_lane(to), &[arg])
    });
    // A conversion has no signalling NaN left to quiet.
    if op.opcode == Fcanonicalize {
        b.finish(&wide, wide.arg(0));
    } else {
        wide.flags = wide.flags.without(Flags::CONTRACT);
        b.emit(&wide);
    }
    for (at, (&def, &value)) in op.defs().iter().zip(wide.defs()).enumerate() {
        let value = if changes(op.opcode.def_slot(at)) {
            b.op(Fptrunc, b.ty(def), &[value])
        } else {
            value
        };
        b.define(def, value);
    }
}
