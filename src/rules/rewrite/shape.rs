//! Whether an operation that a rule file built has the operands that its lowerings rely on.

use super::Made;
use crate::mir::Opcode::*;
use crate::mir::{Effects, Function, Operand, Slot, Ty};

/// Fails with what is wrong.
pub(super) fn check_shape(function: &Function, op: Made) -> Result<(), &'static str> {
    let mut types: [Option<Ty>; 3] = [None; 3];
    let defs = op
        .defs
        .iter()
        .enumerate()
        .map(|(place, &def)| (op.opcode.def_slot(place), Operand::from(def)));
    let args = op
        .args
        .iter()
        .enumerate()
        .map(|(place, &arg)| (op.opcode.arg_slot(place), arg));
    for (slot, operand) in defs.chain(args) {
        match (slot, operand) {
            (Some(Slot::Reg(index)), Operand::Reg(reg, _)) => {
                let ty = function.ty(reg);
                if ty.is_none() || *types[usize::from(index)].get_or_insert(ty) != ty {
                    return Err("operands that must have one type differ, or have none");
                }
            }
            (Some(Slot::Imm), Operand::Imm(0..=0xffff_ffff))
            | (Some(Slot::Predicate), Operand::Predicate(_))
            | (Some(Slot::Block), Operand::Block(_))
            | (Some(Slot::Mask), Operand::Mask(_))
            | (
                Some(Slot::Symbol),
                Operand::Symbol(_) | Operand::Metadata(_) | Operand::Opaque(_),
            ) => {}
            _ => return Err("an operand is of the wrong kind"),
        }
    }
    if matches!(op.opcode.effects(), Effects::Load | Effects::Store) && op.mem.is_none() {
        return Err("it needs `same_access`");
    }
    let [first, second, _] = types.map(Option::unwrap_or_default);
    let imm = |place: usize| op.args[place].imm().unwrap_or_default();
    let total = |count: usize, ty: Ty| count as u64 * u64::from(ty.bits());
    let fits = match op.opcode {
        Select => !second.is_vector() || second.lanes() == first.lanes(),
        Fpowi => true,
        Anyext | Sext | Zext | Trunc | Ptrtoint | Inttoptr => first.lanes() == second.lanes(),
        TruncSsatS | TruncSsatU | TruncUsatU => {
            first.lanes() == second.lanes() && first.lane_bits() < second.lane_bits()
        }
        Bitcast => first.bits() == second.bits(),
        MergeValues | BuildVector | ConcatVectors => {
            total(op.args.len(), second) == total(1, first)
        }
        UnmergeValues => total(op.defs.len(), first) == total(1, second),
        SextInreg => (1..=i64::from(first.lane_bits())).contains(&imm(1)),
        Extract => imm(1) + i64::from(first.bits()) <= second.bits().into(),
        Insert => imm(2) + i64::from(second.bits()) <= first.bits().into(),
        ExtractSubvector => imm(1) + i64::from(first.lanes()) <= second.lanes().into(),
        InsertSubvector => imm(2) + i64::from(second.lanes()) <= first.lanes().into(),
        opcode => !opcode.is_lanewise() || second.is_none() || first.lanes() == second.lanes(),
    };
    if fits {
        Ok(())
    } else {
        Err("its types do not fit each other")
    }
}
