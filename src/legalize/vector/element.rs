//! Reading and writing a lane whose index is known only at run time. Out of range, the result is poison.

use crate::legalize::view::Regs;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::*;
use crate::mir::{Block, MemData, MemFlags, Predicate, Reg, Ty};

/// A vector cut into the units that an index chooses between: lanes, or words of packed lanes.
struct Units {
    values: Regs,
    /// The vector's type with each lane as wide as its place in a unit.
    spread: Ty,
    /// The low bits of an index that choose within a unit.
    inner_bits: u32,
}

fn units(b: &mut Builder, vector: Reg) -> Units {
    let ty = b.ty(vector);
    let word = b.subtarget().word();
    // Packing four words' worth of lanes costs no more than choosing among them, and later accesses share it.
    let is_worth_packing = ty.lane_bits() >= 8 && ty.bits() >= 4 * word.bits() && ty.lanes() >= 16;
    let stride = b
        .lane_stride(&[vector])
        .or(is_worth_packing.then_some(ty.lane_bits()));
    match stride.filter(|&stride| stride.is_power_of_two() && stride < word.bits()) {
        Some(stride) => {
            let spread = b.anyext(vector, ty.with_lane_bits(stride));
            Units {
                values: b.parts(spread, word, Fill::Any),
                spread: b.ty(spread),
                inner_bits: (word.bits() / stride).ilog2(),
            }
        }
        None => Units {
            values: b.parts(vector, ty.lane(), Fill::Any),
            spread: ty,
            inner_bits: 0,
        },
    }
}

/// The words as one vector, if there are many and the target can index them.
fn indexable_words(b: &mut Builder, units: &Units) -> Option<Reg> {
    let word = b.subtarget().word();
    let words = Ty::vector(units.values.len() as u32, word);
    let is_indexable = units.inner_bits > 0
        && units.values.len() > 4
        && b.is_legal(ExtractVectorElt, &[word, words, word])
        && b.is_legal(InsertVectorElt, &[words, word, word]);
    is_indexable.then(|| b.join(words, &units.values))
}

/// The index, in as many words as can tell all the lanes apart.
fn index_operand(b: &mut Builder, op: &Op) -> Reg {
    let ty = b.type_to_hold(b.ty(op.arg(0)).lanes() - 1);
    b.zext(op.arg(op.args().len() - 1), ty)
}

/// Where in its word the lane starts.
fn bit_position(b: &mut Builder, units: &Units, index: Reg) -> Reg {
    let inner = if units.values.len() == 1 {
        index
    } else {
        b.field(index, 0, units.inner_bits, b.ty(index), Fill::Zero)
    };
    b.shl_imm(inner, units.spread.lane_bits().ilog2())
}

/// A tree of selects, with one level for each bit of the index.
pub(super) fn extract_by_selects(b: &mut Builder, op: &Op) -> Reg {
    let units = units(b, op.arg(0));
    let index = index_operand(b, op);
    let mut level = units.values.clone();
    let mut bit = units.inner_bits;
    if let Some(words) = indexable_words(b, &units) {
        let chosen = b.lshr_imm(index, bit);
        level = smallvec::smallvec![b.op(ExtractVectorElt, b.ty(words).lane(), &[words, chosen])];
    }
    while level.len() > 1 {
        let is_odd = b.bits(index, bit, Ty::S1);
        let is_odd = b.condition_for(is_odd, level.len() / 2);
        level = level
            .chunks(2)
            .map(|pair| b.select(is_odd, pair[pair.len() - 1], pair[0]))
            .collect();
        bit += 1;
    }
    let mut lane = level[0];
    if units.inner_bits > 0 {
        let position = bit_position(b, &units, index);
        lane = b.binary(Lshr, lane, position);
    }
    b.cast(lane, b.ty(op.def(0)))
}

pub(super) fn insert_by_selects(b: &mut Builder, op: &Op) -> Reg {
    let word = b.subtarget().word();
    let ty = b.ty(op.def(0));
    let units = units(b, op.arg(0));
    let index = index_operand(b, op);
    let placed = (units.inner_bits > 0).then(|| {
        let position = bit_position(b, &units, index);
        let mask = b.bit_run(word, 0..ty.lane_bits());
        let lane = b.zext(op.arg(1), word);
        let mask = b.binary(Shl, mask, position);
        (b.not(mask), b.binary(Shl, lane, position))
    });
    let chosen = b.lshr_imm(index, units.inner_bits);
    let with_lane = |b: &mut Builder, old: Reg| {
        placed.map_or(op.arg(1), |(others, lane)| {
            let cleared = b.and(old, others);
            b.or(cleared, lane)
        })
    };
    let words = indexable_words(b, &units);
    let update = |b: &mut Builder, number: i64, old: Reg| {
        let new = with_lane(b, old);
        if units.values.len() == 1 {
            return new;
        }
        let is_chosen = b.compare_imm(Predicate::Eq, chosen, number);
        b.select(is_chosen, new, old)
    };
    let updated: Regs = match words {
        Some(words) => {
            let old = b.op(ExtractVectorElt, word, &[words, chosen]);
            let new = with_lane(b, old);
            smallvec::smallvec![b.op(InsertVectorElt, b.ty(words), &[words, new, chosen])]
        }
        None => (0..)
            .zip(&units.values)
            .map(|(number, &old)| update(b, number, old))
            .collect(),
    };
    let spread = b.join(units.spread, &updated);
    b.trunc(spread, ty)
}

/// Each chosen lane goes to the place that the count of chosen lanes before it gives.
pub(super) fn compress_by_inserts(b: &mut Builder, op: &Op) -> Reg {
    let [vector, mask, rest] = op.regs();
    let ty = b.ty(op.def(0));
    let count_type = b.type_to_hold(ty.lanes());
    let mut lanes = b.parts(rest, ty.lane(), Fill::Any);
    let mut count = b.constant(count_type, 0);
    for from in 0..ty.lanes() {
        let lane = b.lane(vector, from);
        let is_chosen = b.bits(mask, from * b.ty(mask).lane_bits(), Ty::S1);
        for (to, slot) in lanes.iter_mut().enumerate().take(from as usize + 1) {
            let is_next = b.compare_imm(Predicate::Eq, count, to as i64);
            let goes_here = b.and(is_next, is_chosen);
            *slot = b.select(goes_here, lane, *slot);
        }
        let step = b.zext(is_chosen, count_type);
        count = b.add(count, step);
    }
    b.join(ty, &lanes)
}

/// Works on a vector of `lanes`: the given one padded, or each piece of it, of which the index then chooses one.
pub(in crate::legalize) fn with_lanes(b: &mut Builder, op: &Op, lanes: u32) -> bool {
    let vector = op.arg(0);
    let pieces = b.parts(vector, b.ty(vector).with_lanes(lanes), Fill::Any);
    if pieces.len() > 1 && !lanes.is_power_of_two() {
        return false;
    }
    let index = index_operand(b, op);
    let inner = if pieces.len() > 1 {
        b.and_imm(index, i64::from(lanes) - 1)
    } else {
        index
    };
    let outer = b.lshr_imm(index, lanes.ilog2());
    let one_piece = |(number, &piece): (i64, &Reg)| {
        let is_chosen = if pieces.len() > 1 {
            b.compare_imm(Predicate::Eq, outer, number)
        } else {
            b.constant(Ty::S1, 1)
        };
        if op.opcode == ExtractVectorElt {
            return (is_chosen, b.op(op.opcode, b.ty(op.def(0)), &[piece, inner]));
        }
        // Choosing the one lane costs less than choosing the whole piece.
        let old = b.op(ExtractVectorElt, b.ty(op.arg(1)), &[piece, inner]);
        let lane = b.select(is_chosen, op.arg(1), old);
        (
            is_chosen,
            b.op(op.opcode, b.ty(piece), &[piece, lane, inner]),
        )
    };
    let results: Vec<(Reg, Reg)> = (0..).zip(&pieces).map(one_piece).collect();
    let result = match op.opcode {
        ExtractVectorElt => results[1..]
            .iter()
            .fold(results[0].1, |other, &(is_chosen, lane)| {
                b.select(is_chosen, lane, other)
            }),
        _ => b.join(
            b.ty(vector),
            &results.iter().map(|result| result.1).collect::<Regs>(),
        ),
    };
    b.finish(op, result);
    true
}

/// The copy of a vector on the stack that the last extraction made. Nothing writes to it again.
#[derive(Clone, Copy)]
pub(in crate::legalize) struct ReadCopy {
    vector: Reg,
    block: Block,
    place: (Reg, MemData),
}

/// The address of a new copy of `vector` on the stack, and an access of all of it.
fn stored(b: &mut Builder, vector: Reg) -> (Reg, MemData) {
    let (start, whole) = b.stack_temporary_for(b.ty(vector));
    b.store(vector, start, whole.with_flags(MemFlags::STORE));
    (start, whole)
}

/// The same, but a run of extractions in one block shares the copy.
fn stored_for_reading(b: &mut Builder, vector: Reg) -> (Reg, MemData) {
    let block = b.current_block();
    let is_usable = |it: &ReadCopy| (it.vector, it.block) == (vector, block);
    if let Some(earlier) = b.workspace.read_copy.filter(is_usable) {
        return earlier.place;
    }
    let place = stored(b, vector);
    b.workspace.read_copy = Some(ReadCopy {
        vector,
        block,
        place,
    });
    place
}

/// The index is kept within the object, as one that is poison or out of range must give poison and not reach other memory.
pub(super) fn access_through_stack(b: &mut Builder, op: &Op) -> Option<Reg> {
    let vector = op.arg(0);
    let ty = b.ty(vector);
    if !ty.lane_bits().is_power_of_two() || ty.lane_bits() < 8 {
        return b.decline("this lowering is for lanes of a power of two of bytes");
    }
    let lane_bytes = ty.lane_bits() / 8;
    let (start, whole) = match op.opcode {
        ExtractVectorElt => stored_for_reading(b, vector),
        _ => stored(b, vector),
    };
    let offset_type = b.ty(start).as_scalar();
    let index = b.zext(op.arg(op.args().len() - 1), offset_type);
    // A mask would leave poison as it is.
    let index = b.op(Freeze, offset_type, &[index]);
    let index = b.and_imm(index, i64::from(ty.lanes().next_power_of_two()) - 1);
    let offset = b.mul_imm(index, lane_bytes.into());
    let address = b.binary(PtrAdd, start, offset);
    let lane_access = |kind| MemData::new(kind, ty.lane(), whole.align().min(lane_bytes.into()), 0);
    let result = if op.opcode == ExtractVectorElt {
        b.load(Load, ty.lane(), address, lane_access(MemFlags::LOAD))
    } else {
        b.store(op.arg(1), address, lane_access(MemFlags::STORE));
        b.load(Load, ty, start, whole.with_flags(MemFlags::LOAD))
    };
    Some(result)
}
