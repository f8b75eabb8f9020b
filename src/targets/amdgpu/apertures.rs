//! Casts between address spaces. LDS and the stack are windows, or apertures, of the flat space.
//!
//! An aperture is 4 GiB long, so a flat address is its upper word and the offset. The exception is gfx1250's stack,
//! which other lanes can reach too: there `flat = base + (lane << (57 - log2 lanes)) + offset`.

use super::Supports;
use super::abi::{CONSTANT_32_BIT, FLAT, LOCAL, PRIVATE, Provided, REGION};
use super::actions::operands;
use super::inputs::{self, CONSTANT_POINTER, abi};
use super::wave::Wave;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Operand, Predicate, Reg, Ty};

/// The lane's number ends below this bit of the upper word.
const LANE_FIELD_END: u32 = 25;

/// Null is 0 for a flat pointer, but -1 in LDS and on the stack. A cast that means nothing gives an undefined pointer.
pub(super) fn cast_address(b: &mut Builder, op: &Op) {
    let (&[def], Some(pointer)) = (op.defs(), op.arg_regs().next()) else {
        return b.refuse("a cast has one operand and one result");
    };
    let from = b.ty(pointer);
    let to = b.ty(def);
    if from.is_vector() || to.is_vector() {
        return b.refuse("this action is for single pointers");
    }
    let maker = b.maker(pointer);
    let may_be_null =
        op.opcode == AddrspaceCast && !matches!(maker, Some(FrameIndex | GlobalValue));
    let or_null = |b: &mut Builder, cast: Reg, old_null: i64, new_null: i64| {
        if !may_be_null {
            return cast;
        }
        let is_null = b.compare_imm(Predicate::Eq, pointer, old_null);
        let null = b.constant(to, new_null);
        b.select(is_null, null, cast)
    };
    let result = match (from.space(), to.space()) {
        // As a view, this would go by way of an integer.
        _ if from.bits() == 64 && to.bits() == 64 && b.is_legal(Bitcast, &[to, from]) => {
            return b.keep(&Op::new(Bitcast, &[def], &[pointer.into()]));
        }
        _ if from.bits() == 64 && to.bits() == 64 => b.cast(pointer, to),
        (FLAT, LOCAL | PRIVATE) => {
            let offset = offset_in_aperture(b, pointer, to);
            or_null(b, offset, 0, -1)
        }
        (LOCAL | PRIVATE, FLAT) => {
            let flat = flat_address(b, pointer, to);
            or_null(b, flat, -1, 0)
        }
        (_, CONSTANT_32_BIT) if from.bits() == 64 => b.cast(pointer, to),
        (CONSTANT_32_BIT, _) if to.bits() == 64 => {
            let high = abi(b).number("highBitsOf32BitAddress").unwrap_or(0);
            let high = b.constant(Ty::S32, high as i64);
            b.join(to, &[pointer, high])
        }
        _ => b.undefined(to),
    };
    b.finish(op, result);
}

fn is_shared_stack(b: &Builder, space: u32) -> bool {
    space == PRIVATE && b.subtarget().supports("globally_addressable_scratch")
}

/// Whether `upper` has the higher address. The answer matters only where the two reach the same memory, so a flat
/// pointer is taken to lie in the other's aperture. That needs no aperture, which the function may not be given.
pub(super) fn lies_above(b: &mut Builder, upper: Reg, lower: Reg) -> Reg {
    let types = [upper, lower].map(|pointer| b.ty(pointer));
    let has_own_memory = |ty: &Ty| matches!(ty.space(), LOCAL | PRIVATE | REGION);
    let common = types
        .into_iter()
        .find(has_own_memory)
        .unwrap_or(CONSTANT_POINTER);
    let mut addresses = Vec::new();
    for pointer in [upper, lower] {
        addresses.push(match b.ty(pointer) {
            _ if types[0] == types[1] => pointer,
            ty if ty == common => pointer,
            _ if common == CONSTANT_POINTER => b.op(AddrspaceCast, common, &[pointer]),
            ty if ty.space() == FLAT => offset_in_aperture(b, pointer, common),
            _ => return b.constant(Ty::S1, 0),
        });
    }
    b.compare(Predicate::Ugt, addresses[0], addresses[1])
}

/// `flat` as a pointer of type `to`, if it lies in that aperture.
fn offset_in_aperture(b: &mut Builder, flat: Reg, to: Ty) -> Reg {
    let mut offset = b.cast(flat, Ty::S32);
    if is_shared_stack(b, to.space()) {
        let base = stack_base(b, "src_flat_scratch_base_lo", Ty::S32);
        offset = b.sub(offset, base);
    }
    b.cast(offset, to)
}

fn flat_address(b: &mut Builder, pointer: Reg, to: Ty) -> Reg {
    let space = b.ty(pointer).space();
    if !is_shared_stack(b, space) {
        let aperture = inputs::provided(b, Provided::Aperture(space));
        return b.join(to, &[pointer, aperture]);
    }
    let wave = Wave::of(b.subtarget());
    let lane = wave.lane_number(b);
    let high = b.shl_imm(lane, LANE_FIELD_END - wave.lanes().ilog2());
    let relative = b.join(to, &[pointer, high]);
    let base = stack_base(b, "src_flat_scratch_base", Ty::S64);
    b.binary(PtrAdd, relative, base)
}

fn stack_base(b: &mut Builder, register: &str, ty: Ty) -> Reg {
    let bits = ty.bits();
    let (opcode, class) = (format!("S_MOV_B{bits}"), format!("sreg_{bits}"));
    b.pure(&opcode, ty, &class, &[Operand::register(register)])
}

/// `is_in_space(SPACE)`: whether a flat pointer lies in that aperture.
pub(super) fn is_in_space(b: &mut Builder, op: &Op) -> Option<Reg> {
    let [pointer] = operands(b, op, &[Ty::S1])?;
    let space = b.number(0).unwrap_or(LOCAL);
    let high = b.bits(pointer, 32, Ty::S32);
    let is_inside = if is_shared_stack(b, space) {
        // The six top bits are the base's.
        let base = stack_base(b, "src_flat_scratch_base_hi", Ty::S32);
        let difference = b.xor(high, base);
        b.compare_imm(Predicate::Ult, difference, 1 << 26)
    } else {
        let aperture = inputs::provided(b, Provided::Aperture(space));
        b.compare(Predicate::Eq, high, aperture)
    };
    Some(is_inside)
}

/// Memory is reached only through full pointers.
pub(super) fn through_64_bit_pointer(b: &mut Builder, op: &Op) -> Op {
    let index = op.args().len() - 1;
    let pointer = b.op(AddrspaceCast, CONSTANT_POINTER, &[op.arg(index)]);
    op.with_arg(index, pointer)
}
