//! Intrinsics whose operands the lanes of a wave hand to each other: moves across lanes, and matrix products.

use super::actions::operands;
use super::wave::Wave;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::IntrinsicConvergent;
use crate::mir::{Name, Operand, Predicate, Reg, Ty, name};

/// `word_by_word(OPERANDS…)`: a lane operation moves one word, so the operands at these places are cut into words.
pub(super) fn word_by_word(b: &mut Builder, op: &Op) -> Option<Reg> {
    // The intrinsic's name is its first argument.
    let numbers = b.parameters().iter().filter_map(|place| place.parse().ok());
    let places: Vec<usize> = numbers.map(|place: usize| place + 1).collect();
    let &[def] = op.defs() else {
        return b.decline("a lane operation has one result");
    };
    let ty = b.ty(def);
    let data_at = |&place: &usize| op.args().get(place)?.reg().filter(|&reg| b.ty(reg) == ty);
    let data: Option<Vec<Reg>> = places.iter().map(data_at).collect();
    let Some(data) = data.filter(|data| !data.is_empty()) else {
        return b.decline("the data of a lane operation has the type of its one result");
    };
    let words: Vec<Vec<Reg>> = data
        .iter()
        .map(|&reg| b.split(reg, Ty::S32, Fill::Any))
        .collect();
    let mut results = Vec::new();
    for index in 0..words[0].len() {
        let mut piece = op.clone();
        piece.defs_mut()[0] = b.reg(Ty::S32);
        for (&place, words) in places.iter().zip(&words) {
            piece.args_mut()[place] = words[index].into();
        }
        b.emit(&piece);
        results.push(piece.def(0));
    }
    Some(b.join(ty, &results))
}

/// `llvm.amdgcn.wave.shuffle`, where `ds.bpermute` reaches only the 32 lanes of its own half of the wave.
pub(super) fn shuffle_by_halves(b: &mut Builder, op: &Op) -> Option<Reg> {
    const HALF: i64 = 32;
    let [value, index] = operands(b, op, &[Ty::S32])?;
    if [value, index].map(|reg| b.ty(reg)) != [Ty::S32; 2] {
        return b.decline("a shuffle takes a word and the number of a lane");
    }
    let address = b.shl_imm(index, 2);
    let from_own_half = across_lanes(b, name!("llvm.amdgcn.ds.bpermute"), &[address, value]);

    // A word from the other half passes through its twin in this one, which may be off. So the whole wave runs.
    let anything = b.undefined(Ty::S32);
    let [address, value] = [address, value]
        .map(|it| across_lanes(b, name!("llvm.amdgcn.set.inactive"), &[it, anything]));
    let swapped = across_lanes(b, name!("llvm.amdgcn.permlane64"), &[value]);
    let fetched = across_lanes(b, name!("llvm.amdgcn.ds.bpermute"), &[address, swapped]);
    let from_other_half = across_lanes(b, name!("llvm.amdgcn.strict.wwm"), &[fetched]);

    let lane = Wave::Of64.lane_number(b);
    let difference = b.xor(lane, index);
    let other_half = b.and_imm(difference, HALF);
    let is_own_half = b.compare_imm(Predicate::Eq, other_half, 0);
    Some(b.select(is_own_half, from_own_half, from_other_half))
}

/// A convergent intrinsic that gives a word.
fn across_lanes(b: &mut Builder, name: Name, words: &[Reg]) -> Reg {
    let args: Vec<Operand> = words.iter().map(|&word| word.into()).collect();
    b.call_for_word(IntrinsicConvergent, name, &args)
}

/// `widen_sparse_index(BITS)`: the last register of a sparse matrix product says where the values that are not zero lie.
pub(super) fn widen_sparse_index(b: &mut Builder, op: &Op) {
    let bits = b.number(0);
    let place = op.args().iter().rposition(|arg| arg.reg().is_some());
    let (Some(bits @ (32 | 64)), Some(place)) = (bits, place) else {
        return b.refuse(
            "a sparse matrix product has an index, which its rule widens to 32 or 64 bits",
        );
    };
    let index = b.cast(op.arg(place), Ty::scalar(bits));
    b.emit(&op.with_arg(place, index));
}
