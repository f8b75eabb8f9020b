//! The four families of minimum and maximum, which differ in what they make of NaNs and of zeros.

use crate::legalize::{Builder, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::Predicate::{Oeq, Ogt, Olt, Uno};
use crate::mir::{Flags, Reg};

pub(super) const ALL: &[Opcode] = &[
    Fminnum,
    Fmaxnum,
    Fminimumnum,
    Fmaximumnum,
    Fminimum,
    Fmaximum,
    FminnumIeee,
    FmaxnumIeee,
];

const SIGNALLING: i64 = 1;

fn is_minimum(opcode: Opcode) -> bool {
    matches!(opcode, Fminnum | Fminimumnum | Fminimum | FminnumIeee)
}

/// `chosen`, or a NaN where `is_nan`.
pub(super) fn or_nan(b: &mut Builder, chosen: Reg, is_nan: Reg) -> Reg {
    let nan = b.float(b.ty(chosen), f64::NAN);
    b.select(is_nan, nan, chosen)
}

/// The IEEE forms skip a quiet NaN and put -0 below +0, but hand on a signalling NaN.
pub(super) fn by_ieee(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.ty(op.def(0));
    let has_nans = !op.flags.contains(Flags::NNAN);
    let spreads_nans = matches!(op.opcode, Fminimum | Fmaximum);
    let args = op.regs::<2>().map(|x| {
        if has_nans && !spreads_nans && !b.is_quiet(x) {
            b.unary(Fcanonicalize, x)
        } else {
            x
        }
    });
    let is_least = is_minimum(op.opcode);
    let ieee = if is_least { FminnumIeee } else { FmaxnumIeee };
    let mut result = b.op_with(ieee, op.flags, ty, &args);
    if has_nans && spreads_nans {
        let is_nan = b.compare(Uno, args[0], args[1]);
        result = or_nan(b, result, is_nan);
    }
    result
}

pub(super) fn by_compare(b: &mut Builder, op: &Op) -> Reg {
    let [x, y] = op.regs();
    let is_least = is_minimum(op.opcode);
    let is_better = b.compare(if is_least { Olt } else { Ogt }, x, y);
    let mut result = b.select(is_better, x, y);
    if !op.flags.contains(Flags::NSZ) && !matches!(op.opcode, Fminnum | Fmaxnum) {
        // Equal numbers differ at most in the sign of a zero.
        let is_equal = b.compare(Oeq, x, y);
        let merged = b.binary(if is_least { Or } else { And }, x, y);
        result = b.select(is_equal, merged, result);
    }
    if !op.flags.contains(Flags::NNAN) {
        let lacks_y = b.compare(Uno, y, y);
        result = match op.opcode {
            Fminimum | Fmaximum => {
                let is_nan = b.compare(Uno, x, y);
                or_nan(b, result, is_nan)
            }
            _ => b.select(lacks_y, x, result),
        };
        if matches!(op.opcode, FminnumIeee | FmaxnumIeee) {
            let [first, second] = [x, y].map(|reg| b.is_in_class(reg, SIGNALLING));
            let signals = b.or(first, second);
            result = or_nan(b, result, signals);
        }
    }
    result
}
