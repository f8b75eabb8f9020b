//! Integer instructions and operations across lanes.

use super::has;
use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value};

pub(super) fn define(step: &Step, name: &str) -> bool {
    let ty = step.result_ty(0);
    let result = match name {
        "G_AMDGPU_MAD_U64_U32" | "G_AMDGPU_MAD_I64_I32" => {
            let (extension, sum) = if name.ends_with("U32") {
                (Zext, Uaddo)
            } else {
                (Sext, Saddo)
            };
            let factors = [0, 1].map(|index| step.extend(extension, step.arg(index), 64));
            let terms = [step.op(Mul, &factors), step.arg(2)];
            let [total, carry] = step.apply_to_two(sum, [Ty::S64, Ty::S1], &terms);
            step.set_result(1, carry);
            total
        }
        "G_AMDGPU_FFBH_U32" => find_bit(step, Ctlz, step.arg(0)),
        "G_AMDGPU_FFBL_B32" => find_bit(step, Cttz, step.arg(0)),
        "sffbh" => {
            let sign = step.with(Ashr, step.arg(0), 31);
            find_bit(step, Ctlz, step.op(Xor, &[step.arg(0), sign]))
        }
        "G_AMDGPU_SMED3" => median(step, [Smin, Smax], step.first_args()),
        "perm" => match permute_bytes(step, step.first_args()) {
            Some(word) => word,
            None => return false,
        },
        "G_AMDGPU_ATOMIC_CMPXCHG" => {
            step.compare_and_swap(step.arg(0), step.arg(1).lane(1), step.arg(1).lane(0))
                .0
        }
        "make.buffer.rsrc" if ty.bits() == 128 => resource(step, ty),
        "mul.u24" | "mul.i24" => product_of_24_bits(step, name).slice(0, ty),
        "mulhi.u24" | "mulhi.i24" => product_of_24_bits(step, name).slice(32, Ty::S32),
        "mbcnt.lo" | "mbcnt.hi" => {
            let bit = step.apply(Shl, Ty::S64, &[step.constant(Ty::S64, 1), lane(step)]);
            let below = step
                .with(Sub, bit, 1)
                .slice(if name == "mbcnt.lo" { 0 } else { 32 }, Ty::S32);
            let count = step.op(Ctpop, &[step.op(And, &[step.arg(0), below])]);
            step.op(Add, &[count, step.arg(1)])
        }
        "llvm.arithmetic.fence" => step.arg(0),
        "ubfe" | "sbfe" if ty == Ty::S32 || ty == Ty::S64 => {
            let [start, width] = [1, 2].map(|index| step.extend(Zext, step.arg(index), ty.bits()));
            // Only the scalar unit has an instruction for 64 bits, so nothing says what the lanes give past the end.
            if ty == Ty::S64 {
                let is_inside = step.test(Predicate::Ult, step.op(Add, &[start, width]), 64);
                step.require(is_inside, "takes a field that reaches the end of its value");
            }
            let [start, width] =
                [start, width].map(|it| step.with(And, it, (ty.bits() - 1).into()));
            let limit = step.op(Shl, &[step.constant(ty, 1), width]);
            let (shift, sign) = match name {
                "ubfe" => (Lshr, step.constant(ty, 0)),
                _ => (Ashr, step.with(Lshr, limit, 1)),
            };
            let shifted = step.op(shift, &[step.arg(0), start]);
            let field = step.op(And, &[shifted, step.with(Sub, limit, 1)]);
            step.op(Sub, &[step.op(Xor, &[field, sign]), sign])
        }
        "S_BFE_U32" | "S_BFE_I32" => scalar_field(step, Ty::S32, name.contains('I')),
        "S_BFE_U64" | "S_BFE_I64" => scalar_field(step, Ty::S64, name.contains('I')),
        "V_MOV_B32_e32" => step.arg(0),
        "alignbyte" => {
            let both = step.concat(Ty::S64, &[step.arg(1), step.arg(0)]);
            let distance = step.with(Shl, step.with(And, step.arg(2), 3), 3);
            step.apply(Lshr, Ty::S64, &[both, distance])
                .slice(0, Ty::S32)
        }
        "bitop3" => truth_table(step, step.first_args(), step.immediate(3)),
        "sdot2" | "sdot4" | "sdot8" => dot_product(step, name, [(0, Sext), (1, Sext)], Sext),
        "udot2" | "udot4" | "udot8" => dot_product(step, name, [(0, Zext), (1, Zext)], Zext),
        "sudot4" | "sudot8" => {
            let after_sign =
                |at: usize| (at + 1, if step.immediate(at) == 0 { Zext } else { Sext });
            dot_product(step, name, [0, 2].map(after_sign), Sext)
        }
        _ if name.starts_with("swmmac.") => sparse_product(step, name),
        "dead" => step.undefined(ty),
        "set.inactive" | "set.inactive.chain.arg" => across_lanes(step, name, [0, 1]),
        _ => return false,
    };
    step.set_result(0, result);
    true
}

pub(super) fn median<'g>(
    step: &Step<'g>,
    [min, max]: [Opcode; 2],
    [x, y, z]: [Value<'g>; 3],
) -> Value<'g> {
    let upper = step.op(min, &[step.op(max, &[x, y]), z]);
    step.op(max, &[step.op(min, &[x, y]), upper])
}

/// The second operand has the field's start in its low bits, and its width in bits 16 to 22.
fn scalar_field<'g>(step: &Step<'g>, ty: Ty, is_signed: bool) -> Value<'g> {
    let bits = u64::from(ty.bits());
    let place = step.extend(Zext, step.arg(1), ty.bits());
    let start = step.with(And, place, bits - 1);
    let width = step.with(Umin, step.with(And, step.with(Lshr, place, 16), 127), bits);
    let rest = step.op(Sub, &[step.constant(ty, bits), width]);
    let rest = step.with(And, rest, bits - 1);
    let down = if is_signed { Ashr } else { Lshr };
    let shifted = step.op(down, &[step.arg(0).cast(ty), start]);
    let field = step.op(down, &[step.op(Shl, &[shifted, rest]), rest]);
    step.constant_if(step.test(Predicate::Eq, width, 0), 0, field)
}

/// The number of this lane in its wave.
pub(super) fn lane<'g>(step: &Step<'g>) -> Value<'g> {
    step.with(And, step.lane_index(), u64::from(super::lanes(step) - 1))
}

fn resource<'g>(step: &Step<'g>, ty: Ty) -> Value<'g> {
    let [pointer, stride, records, flags] = step.first_args();
    let fields = if has(step, "gfx1250_insts") {
        vec![
            (pointer, 57),
            (records, 45),
            (step.constant(Ty::S32, 0), 6),
            (stride, 16),
            (flags, 4),
        ]
    } else {
        vec![(pointer, 48), (stride, 16), (records, 32), (flags, 32)]
    };
    let cut = |(value, bits)| step.extend(Zext, value, bits);
    step.concat(ty, &fields.into_iter().map(cut).collect::<Vec<_>>())
}

fn product_of_24_bits<'g>(step: &Step<'g>, name: &str) -> Value<'g> {
    let extension = if name.ends_with("u24") { Zext } else { Sext };
    let factor = |index| step.extend(extension, step.arg(index).slice(0, Ty::scalar(24)), 64);
    step.op(Mul, &[factor(0), factor(1)])
}

/// Each byte of the selector, which must be constant, picks a byte of `high:low`, the sign of an odd one, 0 or 255.
pub(super) fn permute_bytes<'g>(
    step: &Step<'g>,
    [high, low, selector]: [Value<'g>; 3],
) -> Option<Value<'g>> {
    let bytes = step.concat(Ty::vector(8, Ty::S8), &[low, high]);
    let selectors = (selector.as_constant()? as u32).to_le_bytes();
    let byte = |selector: u8| match u32::from(selector) {
        index @ ..8 => bytes.lane(index),
        index @ 8..12 => step.with(Ashr, bytes.lane(2 * (index - 8) + 1), 7),
        12 => step.constant(Ty::S8, 0),
        _ => step.constant(Ty::S8, 0xff),
    };
    Some(step.concat(Ty::S32, &selectors.map(byte)))
}

/// In each place, the three bits are the number of the table's bit that is the result.
pub(super) fn truth_table<'g>(step: &Step<'g>, inputs: [Value<'g>; 3], table: i64) -> Value<'g> {
    let mut result = step.constant(inputs[0].ty(), 0);
    for row in (0..8).filter(|row| table >> row & 1 != 0) {
        let matches = |(input, weight): (Value<'g>, i32)| match row & weight {
            0 => step.with(Xor, input, u64::MAX),
            _ => input,
        };
        let [x, y, z] = [(inputs[0], 4), (inputs[1], 2), (inputs[2], 1)].map(matches);
        let all = step.op(And, &[step.op(And, &[x, y]), z]);
        result = step.op(Or, &[result, all]);
    }
    result
}

/// `factors` gives each word's place and how its parts extend. After them come the sum so far and whether to saturate.
fn dot_product<'g>(
    step: &Step<'g>,
    name: &str,
    factors: [(usize, Opcode); 2],
    extension: Opcode,
) -> Value<'g> {
    let bits = match name.as_bytes().last() {
        Some(b'2') => 16,
        Some(b'4') => 8,
        _ => 4,
    };
    let rest = factors[1].0 + 1;
    let mut sum = step.extend(extension, step.arg(rest), 64);
    for at in (0..32).step_by(bits as usize) {
        let part = |(place, extension): (usize, Opcode)| {
            step.extend(extension, step.arg(place).slice(at, Ty::scalar(bits)), 64)
        };
        sum = step.op(Add, &[sum, step.op(Mul, &factors.map(part))]);
    }
    let narrowing = match (step.immediate(rest + 1), extension) {
        (0, _) => Trunc,
        (_, Sext) => TruncSsatS,
        _ => TruncUsatU,
    };
    step.apply(narrowing, Ty::S32, &[sum])
}

/// Opaque, but for how much of its index it reads: two bits for every second of the 16 × K entries, over all lanes.
fn sparse_product<'g>(step: &Step<'g>, name: &str) -> Value<'g> {
    let depth = name
        .split('.')
        .find_map(|word| word.strip_prefix("16x16x")?.parse().ok());
    let lanes = super::lanes(step);
    let mut args = step.args();
    if let Some(place) = step.operands().iter().rposition(|arg| arg.reg().is_some()) {
        args[place] = step.extend(Anyext, args[place], 16 * depth.unwrap_or(32u32) / lanes);
    }
    step.opaque(name, step.result_ty(0), &args)
}

/// -1 if there is none.
fn find_bit<'g>(step: &Step<'g>, count: crate::mir::Opcode, x: Value<'g>) -> Value<'g> {
    let found = step.apply(count, Ty::S32, &[x]);
    step.constant_if(step.test(Predicate::Eq, x, 0), u64::MAX, found)
}

/// Each bit of the result comes from the same bit of one of two data operands, here or in another lane. That is stood
/// in for by a pattern of choices and flips, which depends on the other operands and is the same in each word.
fn across_lanes<'g>(step: &Step<'g>, name: &str, data: [usize; 2]) -> Value<'g> {
    let controls: Vec<Value> = (0..step.operands().len())
        .filter(|index| !data.contains(index))
        .map(|index| step.arg(index))
        .collect();
    let bits = step.arg(0).ty().as_scalar();
    let [choice, flip] = ["choice", "flip"].map(|part| {
        let word = step.opaque(&format!("{name} {part}"), Ty::S32, &controls);
        step.join_each(bits.bits().div_ceil(32), |_| word)
            .slice(0, bits)
    });
    let [first, second] = data.map(|index| step.arg(index).cast(bits));
    let ones = step.apply(Sext, bits, &[step.constant(Ty::S1, 1)]);
    let other = step.op(Xor, &[choice, ones]);
    let parts = [[first, choice], [second, other]].map(|pair| step.op(And, &pair));
    step.op(Xor, &[step.op(Or, &parts), flip])
}
