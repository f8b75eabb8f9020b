//! Operations across the lanes of a vector.

use super::Operation;
use crate::mir::{Flags, Opcode, Operand, Ty};
use crate::semantics::program::Hint;
use crate::semantics::{Step, Value};

pub(super) fn whole<'g>(
    step: &Step<'g>,
    op: Operation,
    ty: Ty,
    args: &[Value<'g>],
) -> Option<Value<'g>> {
    use Opcode::*;
    let is_at = |index: Value<'g>, lane: u32| {
        index.bits.below(u64::from(lane) + 1) & !index.bits.below(lane.into())
    };
    let indexed = |result: Value<'g>, vector: Value<'g>, index: Value<'g>| {
        let lanes = u64::from(vector.ty.lanes());
        step.hint(index, Hint::Below(lanes));
        let result = step.depending(result, &[index]);
        step.unspecified_if(result, !index.bits.below(lanes), &[index])
    };
    let clamped = |at: u64, ty: Ty| at.min(u64::from(ty.lanes()) - 1) as u32;
    Some(match (op.opcode, args) {
        (ExtractVectorElt, &[vector, index]) => {
            let lane = match index.as_constant() {
                Some(at) => vector.lane(clamped(at, vector.ty)),
                None => step.choose_among(vector.lanes().collect(), index),
            };
            step.resize(indexed(lane, vector, index), ty)
        }
        (InsertVectorElt, &[vector, lane, index]) => {
            let lane = lane.low(ty.lane_bits());
            let result = match index.as_constant() {
                Some(at) => vector.insert(clamped(at, ty) * ty.lane_bits(), lane),
                None => {
                    let choose =
                        |(at, old)| step.select(Value::defined(is_at(index, at)), lane, old);
                    step.join(&(0..).zip(vector.lanes()).map(choose).collect::<Vec<_>>())
                }
            };
            indexed(result, vector, index)
        }
        (ExtractSubvector, &[vector]) => {
            vector.slice(op.count().saturating_mul(ty.lane_bits()), ty)
        }
        (InsertSubvector, &[vector, part]) => {
            vector.insert(op.count().saturating_mul(ty.lane_bits()), part)
        }
        (SplatVector, &[lane]) => step.join(&vec![lane.low(ty.lane_bits()); ty.lanes() as usize]),
        (VectorCompress, &[vector, mask, rest]) => {
            // From the last lane down, each chosen lane pushes those chosen so far up by one.
            let lane_bits = ty.lane_bits();
            let mut packed = step.constant(ty, 0);
            let mut filled = step.constant(ty, 0);
            for index in (0..ty.lanes()).rev() {
                let push = |all: Value<'g>, lane| step.resize(step.join(&[lane, all]), ty);
                let ones = Value::defined(step.graph.ones(lane_bits));
                packed = step.select(mask.lane(index), push(packed, vector.lane(index)), packed);
                filled = step.select(mask.lane(index), push(filled, ones), filled);
            }
            let result = packed.zip(rest, |packed, rest| packed | (rest & !filled.bits));
            step.depending(result, &[mask])
        }
        (VecreduceSeqFadd | VecreduceSeqFmul, &[start, vector]) => {
            let is_sum = op.opcode == VecreduceSeqFadd;
            let combine = Operation::from(if is_sum { Fadd } else { Fmul }).with_flags(op.flags);
            let add = |sum, lane| step.apply(combine, ty, &[sum, lane]);
            vector.lanes().fold(start, add)
        }
        (_, &[vector]) => {
            let (opcode, flags) = reduction(op.opcode)?;
            let combine = Operation::from(opcode).with_flags(op.flags | flags);
            let reduced = vector
                .lanes()
                .reduce(|sum, lane| step.apply(combine, lane.ty, &[sum, lane]))?;
            if ty.bits() > reduced.width() {
                step.apply(Anyext, ty, &[reduced])
            } else {
                step.resize(reduced, ty)
            }
        }
        _ => return None,
    })
}

impl<'g> Step<'g> {
    /// `values[index]`, as a tree of choices on the bits of the index. Past the end, it is any one of them.
    pub(crate) fn choose_among(&self, mut values: Vec<Value<'g>>, index: Value<'g>) -> Value<'g> {
        for bit in 0..index.width().min(values.len().next_power_of_two().ilog2()) {
            let is_odd = Value::defined(index.bits.bit(bit));
            let choose = |pair: &[Value<'g>]| self.select(is_odd, pair[pair.len() - 1], pair[0]);
            values = values.chunks(2).map(choose).collect();
        }
        values[0]
    }
}

fn reduction(opcode: Opcode) -> Option<(Opcode, Flags)> {
    use Opcode::*;
    let combine = match opcode {
        VecreduceFadd => return Some((Fadd, Flags::REASSOC)),
        VecreduceFmul => return Some((Fmul, Flags::REASSOC)),
        VecreduceFmax => Fmaxnum,
        VecreduceFmin => Fminnum,
        VecreduceFmaximum => Fmaximum,
        VecreduceFminimum => Fminimum,
        VecreduceAdd => Add,
        VecreduceMul => Mul,
        VecreduceAnd => And,
        VecreduceOr => Or,
        VecreduceXor => Xor,
        VecreduceSmax => Smax,
        VecreduceSmin => Smin,
        VecreduceUmax => Umax,
        VecreduceUmin => Umin,
        _ => return None,
    };
    Some((combine, Flags::NONE))
}

pub(super) fn shuffle(step: &Step) {
    let Some(&Operand::Mask(mask)) = step.operands().get(2) else {
        return step.graph.mistyped(());
    };
    let first = step.arg(0);
    let second = step.arg(1);
    let lane = |&index: &i32| match u32::try_from(index) {
        Ok(index) if index < first.ty.lanes() => first.lane(index),
        Ok(index) => second.lane(index - first.ty.lanes()),
        Err(_) => step.undefined(first.ty.lane()),
    };
    let lanes: Vec<Value> = step.function.mask(mask).iter().map(lane).collect();
    step.set_result(0, step.concat(step.result_ty(0), &lanes));
}
