//! Counting and mirroring bits.

use crate::legalize::view::Regs;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Reg, Ty, low_mask};

pub(super) fn narrow_mirror(b: &mut Builder, op: &Op, part: Ty) {
    let parts = b.parts(op.arg(0), part, Fill::Any);
    let mirror = |&part: &Reg| b.unary(op.opcode, part);
    let mirrored: Regs = parts.iter().rev().map(mirror).collect();
    let whole = b.join(b.ty(op.def(0)), &mirrored);
    b.finish(op, whole);
}

pub(super) fn narrow_count(b: &mut Builder, op: &Op, part: Ty) {
    let mut parts = b.parts(op.arg(0), part, Fill::Any);
    let total_type = b.type_to_hold(b.ty(op.arg(0)).bits());
    let count_of = |b: &mut Builder, opcode: Opcode, value: Reg| {
        let count = b.op(opcode, b.type_to_hold(part.bits()), &[value]);
        b.zext(count, total_type)
    };
    if op.opcode == Ctpop {
        let counts: Regs = parts.iter().map(|&it| count_of(b, Ctpop, it)).collect();
        let total = counts[1..]
            .iter()
            .fold(counts[0], |sum, &count| b.add(sum, count));
        return finish_count(b, op, total);
    }
    if is_leading(op.opcode) {
        parts.reverse();
    }
    let zeros_before = |index: usize| index as i64 * i64::from(part.bits());
    let last = parts.len() - 1;
    let farthest = count_of(b, op.opcode, parts[last]);
    let mut total = b.add_imm(farthest, zeros_before(last));
    // From the far end, each part that is not zero overrides what lies beyond it.
    for index in (0..last).rev() {
        let own = count_of(b, undefined_at_zero(op.opcode), parts[index]);
        let own = b.add_imm(own, zeros_before(index));
        let is_zero = b.compare_imm(Predicate::Eq, parts[index], 0);
        total = b.select(is_zero, total, own);
    }
    finish_count(b, op, total);
}

/// The factor is a de Bruijn sequence: each shift to the left brings another number into its top five or six bits.
pub(super) fn count_zeros_by_table(b: &mut Builder, op: &Op) {
    let x = op.arg(0);
    let ty = b.ty(x);
    let factor: u64 = match ty {
        Ty::S32 => 0x077c_b531,
        Ty::S64 => 0x0218_a392_cd3d_5dbf,
        _ => return b.refuse("this lowering is for 32 or 64 bits"),
    };
    let below_index = ty.bits() - ty.bits().ilog2();
    let mut table = vec![0; ty.bits() as usize];
    for count in 0..ty.bits() {
        let index = (factor << count & low_mask(ty.bits())) >> below_index;
        table[index as usize] = count as u8;
    }
    let negated = b.neg(x);
    let lowest_one = b.and(x, negated);
    let shifted = b.mul_imm(lowest_one, factor as i64);
    let index = b.lshr_imm(shifted, below_index);
    let count = b.look_up_byte(&table, index);
    finish_count(b, op, count);
}

pub(super) fn is_leading(opcode: Opcode) -> bool {
    matches!(opcode, Ctlz | CtlzZeroUndef)
}

pub(super) fn undefined_at_zero(opcode: Opcode) -> Opcode {
    if is_leading(opcode) {
        CtlzZeroUndef
    } else {
        CttzZeroUndef
    }
}

fn finish_count(b: &mut Builder, op: &Op, count: Reg) {
    let count = b.zext(count, b.ty(op.def(0)));
    b.finish(op, count);
}

pub(super) fn define_zero_count(_: &mut Builder, op: &Op) -> Op {
    let count = if is_leading(op.opcode) { Ctlz } else { Cttz };
    Op::new(count, op.defs(), op.args())
}

pub(super) fn count_zeros_by_select(b: &mut Builder, op: &Op) -> Reg {
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let count = b.op(undefined_at_zero(op.opcode), ty, &[x]);
    let width = b.constant(ty, b.ty(x).lane_bits().into());
    let is_zero = b.compare_imm(Predicate::Eq, x, 0);
    b.select(is_zero, width, count)
}

/// Turns the zeros to be counted into the only ones.
pub(super) fn count_zeros_by_ones(b: &mut Builder, op: &Op) -> Reg {
    let x = op.arg(0);
    let zeros = if undefined_at_zero(op.opcode) == CttzZeroUndef {
        let below = b.add_imm(x, -1);
        let inverse = b.not(x);
        b.and(below, inverse)
    } else {
        let steps = 0..b.ty(x).lane_bits().next_power_of_two().ilog2();
        let smeared = steps.fold(x, |smeared, step| {
            let shifted = b.lshr_imm(smeared, 1 << step);
            b.or(smeared, shifted)
        });
        b.not(smeared)
    };
    b.op(Ctpop, b.ty(op.def(0)), &[zeros])
}

/// In each lane, `run` ones and `run` zeros in turn, ones lowest. `run` is at most 32.
fn stripes(b: &mut Builder, ty: Ty, run: u32) -> Reg {
    let word = u64::MAX / ((1 << run) + 1);
    b.wide_constant(ty, &vec![word; ty.lane_bits().div_ceil(64) as usize])
}

/// Sums neighbouring fields of 1, 2 and 4 bits in place; then the bytes, whose sum fits in one.
pub(super) fn count_ones_by_halves(b: &mut Builder, op: &Op) {
    let mut sums = op.arg(0);
    let ty = b.ty(op.arg(0));
    if !matches!(ty.lane_bits(), 8 | 16 | 32 | 64 | 128) {
        return b.refuse("this lowering is for 8, 16, 32, 64 or 128 bits");
    }
    for run in [1, 2, 4] {
        let mask = stripes(b, ty, run);
        let shifted = b.lshr_imm(sums, run);
        let low = b.and(sums, mask);
        let high = b.and(shifted, mask);
        sums = b.add(low, high);
    }
    for step in 3..ty.lane_bits().ilog2() {
        let shifted = b.lshr_imm(sums, 1 << step);
        sums = b.add(sums, shifted);
    }
    let count = b.field(sums, 0, 8, ty, Fill::Zero);
    finish_count(b, op, count);
}

pub(super) fn swap_by_bytes(b: &mut Builder, op: &Op) -> Reg {
    let mut bytes = b.parts(op.arg(0), Ty::S8, Fill::Any);
    let ty = b.ty(op.def(0));
    bytes
        .chunks_mut(ty.lane_bits().div_ceil(8) as usize)
        .for_each(<[Reg]>::reverse);
    b.join(ty, &bytes)
}

/// Swaps the bytes, and then within them the nibbles, the pairs and the bits.
pub(super) fn reverse_by_swaps(b: &mut Builder, op: &Op) -> Option<Reg> {
    let x = op.arg(0);
    let ty = b.ty(op.def(0));
    let mut reversed = match ty.lane_bits() {
        8 => x,
        bits if bits.is_multiple_of(16) => b.unary(Bswap, x),
        _ => return b.decline("this lowering is for 8 bits, or a multiple of 16"),
    };
    for run in [4, 2, 1] {
        let mask = stripes(b, ty, run);
        let shifted = b.lshr_imm(reversed, run);
        let low = b.and(reversed, mask);
        let high = b.and(shifted, mask);
        let raised = b.shl_imm(low, run);
        reversed = b.or(raised, high);
    }
    Some(reversed)
}
