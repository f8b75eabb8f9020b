//! The float environment, as fields of the hardware's mode and status registers.

use super::Supports;
use super::mode::{MODE_REGISTER, field};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Operand, Predicate, Reg, Ty, name};

const TRAP_STATUS_REGISTER: i64 = 3;

/// The two words of the environment: the mode, and the exceptions raised.
pub(super) const ENVIRONMENT: [i64; 2] = [
    field(MODE_REGISTER, 0, 23),
    field(TRAP_STATUS_REGISTER, 0, 5),
];

/// Where the mode register speaks of floats, as offsets and sizes: rounding, denormals, clamping and IEEE mode; the
/// exceptions that trap; and, from GFX9 on, whether halves overflow.
const FLOAT_FIELDS: [(u32, u32); 3] = [(0, 10), (12, 7), (23, 1)];

/// Two bits for singles, then two for halves and doubles.
const ROUNDING: i64 = field(MODE_REGISTER, 0, 4);

/// `FLT_ROUNDS` for each value of that field, after AMDGPUUsage. None is between 4 and 7.
const FLT_ROUNDS: [u64; 16] = [1, 11, 14, 17, 8, 2, 15, 18, 9, 12, 3, 19, 10, 13, 16, 0];
const FLT_ROUNDS_GAP: i64 = 4;

/// `G_GET_FPENV`, `G_GET_FPMODE` and `G_GET_ROUNDING`, and those that set them.
pub(super) fn access(b: &mut Builder, op: &Op) {
    let value = match op.opcode {
        SetFpenv => return set_environment(b, op.arg(0)),
        SetFpmode => return set_mode(b, op.arg(0)),
        SetRounding => return set_rounding(b, op.arg(0)),
        GetFpenv => {
            let words = ENVIRONMENT.map(|field| read(b, field));
            b.join(Ty::S64, &words)
        }
        GetFpmode => get_mode(b),
        _ => get_rounding(b),
    };
    let value = b.zext(value, b.ty(op.def(0)));
    b.finish(op, value);
}

fn read(b: &mut Builder, field: i64) -> Reg {
    let name = name!("llvm.amdgcn.s.getreg");
    b.call_for_word(IntrinsicWSideEffects, name, &[Operand::Imm(field)])
}

/// Writes the low bits of `value`. LLVM selects this intrinsic only with the field as a signed 16-bit number.
fn write(b: &mut Builder, field: i64, value: Reg) {
    let name = name!("llvm.amdgcn.s.setreg");
    let field = Operand::Imm((field as i16).into());
    b.call(IntrinsicWSideEffects, name, &[], &[field, value.into()]);
}

fn set_environment(b: &mut Builder, environment: Reg) {
    for (field, at) in ENVIRONMENT.into_iter().zip([0, 32]) {
        let word = b.bits(environment, at, Ty::S32);
        write(b, field, word);
    }
}

fn float_fields(b: &Builder) -> &'static [(u32, u32)] {
    if b.subtarget().supports("gfx9") {
        &FLOAT_FIELDS
    } else {
        &FLOAT_FIELDS[..2]
    }
}

fn get_mode(b: &mut Builder) -> Reg {
    let mut mask: u32 = 0;
    for (at, bits) in float_fields(b) {
        mask |= ((1 << bits) - 1) << at;
    }
    let mode = read(b, field(MODE_REGISTER, 0, (mask.ilog2() + 1).into()));
    b.and_imm(mode, mask.into())
}

/// Field by field, so that the bits between them stay as they are.
fn set_mode(b: &mut Builder, mode: Reg) {
    for &(at, bits) in float_fields(b) {
        let value = b.field(mode, at, bits, Ty::S32, Fill::Any);
        write(b, field(MODE_REGISTER, at.into(), bits.into()), value);
    }
}

/// With the gap closed, a value of `FLT_ROUNDS` fits four bits, and a table of sixteen fits one constant.
fn without_gap(flt_rounds: u64) -> u64 {
    if flt_rounds < 4 {
        flt_rounds
    } else {
        flt_rounds - FLT_ROUNDS_GAP as u64
    }
}

/// Entry `index` of a table of four-bit entries, in the low bits of the result.
fn look_up(b: &mut Builder, table: u64, index: Reg) -> Reg {
    let table = b.constant(Ty::S64, table as i64);
    let distance = b.shl_imm(index, 2);
    let entries = b.binary(Lshr, table, distance);
    b.trunc(entries, Ty::S32)
}

fn get_rounding(b: &mut Builder) -> Reg {
    let entries = (0..).zip(FLT_ROUNDS);
    let table = entries
        .map(|(mode, value)| without_gap(value) << (4 * mode))
        .sum();
    let mode = read(b, ROUNDING);
    let entry = look_up(b, table, mode);
    let entry = b.and_imm(entry, 15);
    let is_standard = b.compare_imm(Predicate::Ult, entry, 4);
    let extended = b.add_imm(entry, FLT_ROUNDS_GAP);
    b.select(is_standard, entry, extended)
}

fn set_rounding(b: &mut Builder, flt_rounds: Reg) {
    let entries = (0u64..).zip(FLT_ROUNDS);
    let table = entries
        .map(|(mode, value)| mode << (4 * without_gap(value)))
        .sum();
    let value = b.zext(flt_rounds, Ty::S32);
    // Below the gap, the difference wraps around and is not the minimum.
    let lowered = b.sub_imm(value, FLT_ROUNDS_GAP);
    let index = b.binary(Umin, value, lowered);
    let mode = look_up(b, table, index);
    write(b, ROUNDING, mode);
}
