//! Arithmetic in the general registers. A name such as `ADD64mi32` has a stem, a size, and a letter for each operand.

use super::flags::Flags;
use super::memory::{ADDRESS_OPERANDS, address};
use crate::mir::Opcode::{self, *};
use crate::mir::{Operand, Predicate, Ty, name};
use crate::semantics::{Step, Value, named};

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    if matches!(step.name(), "llvm.x86.bmi.bzhi.32" | "llvm.x86.bmi.bzhi.64") {
        step.set_result(0, low_bits(step, step.arg(0), step.arg(1)));
        return true;
    }
    step.opcode() == Target && (without_size(step) || with_size(step).is_some())
}

fn without_size(step: &Step) -> bool {
    let spread_sign = |low, high, ty: Ty| {
        let sign = step.with(Ashr, step.read_register(low, ty), u64::from(ty.bits()) - 1);
        step.write_register(high, sign);
    };
    match step.name() {
        "CDQ" => spread_sign("eax", "edx", Ty::S32),
        "CQO" => spread_sign("rax", "rdx", Ty::S64),
        "MOV32r0" => {
            step.set_result(0, step.constant(Ty::S32, 0));
            Flags::undefined(step).write(step);
        }
        "MOV32ri64" => step.set_result(0, step.apply(Zext, Ty::S64, &[step.arg(0).low(32)])),
        "SUBREG_TO_REG"
            if step.operands().get(2) == Some(&Operand::Subregister(name!("sub_32bit"))) =>
        {
            step.set_result(0, step.apply(Zext, Ty::S64, &[step.arg(1).low(32)]));
        }
        _ => return false,
    }
    true
}

fn with_size(step: &Step) -> Option<()> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (stem, rest) = step.name().split_at(step.name().find(is_digit)?);
    let (size, form) = rest.split_at(rest.find(|letter| !is_digit(letter))?);
    let ty = Ty::scalar(
        size.parse()
            .ok()
            .filter(|it| matches!(it, 8 | 16 | 32 | 64))?,
    );
    let arg = |index: usize| step.arg(index).slice(0, ty);
    match form.trim_end_matches(is_digit) {
        "rCL" => {
            let opcode = named(&[("ROL", Rotl), ("ROR", Rotr)], stem)?;
            let amount = step.read_register("cl", Ty::S8);
            step.set_result(0, step.apply(opcode, ty, &[arg(0), amount]));
        }
        "rri" | "rrCL" => {
            let amount = if form == "rrCL" {
                step.read_register("cl", Ty::S8)
            } else {
                let is_inside = (1..i64::from(ty.bits())).contains(&step.immediate(2));
                step.require(
                    step.constant(Ty::S1, is_inside.into()),
                    "has a count that LLVM cannot reverse",
                );
                step.arg(2).low(8)
            };
            let result = match stem {
                "SHLD" => step.apply(Fshl, ty, &[arg(0), arg(1), amount]),
                "SHRD" => step.apply(Fshr, ty, &[arg(1), arg(0), amount]),
                _ => return None,
            };
            step.set_result(0, result);
            Flags::undefined(step).write(step);
        }
        "r" if matches!(stem, "MUL" | "IMUL" | "DIV" | "IDIV") && ty.bits() >= 32 => {
            on_accumulator(step, stem, arg(0));
        }
        "r" | "rr" | "ri" => {
            let result = compute(step, stem, arg(0), || arg(1))?;
            if !matches!(stem, "CMP" | "TEST" | "BT") {
                step.set_result(0, result);
            }
        }
        "m" | "mr" | "mi"
            if matches!(stem, "ADD" | "SUB" | "AND" | "OR" | "XOR" | "INC" | "DEC") =>
        {
            let place = address(step, 0);
            let result = compute(step, stem, step.load(place, ty), || arg(ADDRESS_OPERANDS))?;
            step.store(place, result);
        }
        _ => return None,
    }
    Some(())
}

/// Sets the flags too. `None`, with nothing changed, for another stem.
fn compute<'g>(
    step: &Step<'g>,
    stem: &str,
    x: Value<'g>,
    second: impl Fn() -> Value<'g>,
) -> Option<Value<'g>> {
    let ty = x.ty();
    let number = |value: u64| step.constant(ty, value);
    let of = |opcode: Opcode, y| step.apply(opcode, ty, &[x, y]);
    let clear = step.constant(Ty::S1, 0);
    let with_flag = |opcode: Opcode, args: &[_]| step.apply_to_two(opcode, [ty, Ty::S1], args);
    let sum = |[unsigned, signed]: [Opcode; 2], carry_in: Option<Value<'g>>| {
        let args: Vec<Value> = [x, second()].into_iter().chain(carry_in).collect();
        let [result, carry] = with_flag(unsigned, &args);
        let overflow = with_flag(signed, &args)[1];
        let rest = Flags::of_result(step, result);
        (
            result,
            Flags {
                carry,
                overflow,
                ..rest
            },
        )
    };
    let logic = |opcode| {
        let result = of(opcode, second());
        let rest = Flags::of_result(step, result);
        (
            result,
            Flags {
                carry: clear,
                overflow: clear,
                ..rest
            },
        )
    };
    let stepped = |result| (result, Flags::of_result(step, result));
    let unmodelled = |result| (result, Flags::undefined(step));
    // The processor reads only these bits of an amount.
    let amount = || step.apply(Zext, ty, &[second().low(ty.bits().max(32).ilog2())]);
    let (result, flags) = match stem {
        "ADD" => sum([Uaddo, Saddo], None),
        "ADC" => sum([Uadde, Sadde], Some(Flags::read(step).carry)),
        "SUB" | "CMP" => sum([Usubo, Ssubo], None),
        "SBB" => sum([Usube, Ssube], Some(Flags::read(step).carry)),
        "AND" | "TEST" => logic(And),
        "OR" => logic(Or),
        "XOR" => logic(Xor),
        "INC" => stepped(of(Add, number(1))),
        "DEC" => stepped(of(Sub, number(1))),
        "ROL" => unmodelled(of(Rotl, second())),
        "ROR" => unmodelled(of(Rotr, second())),
        "BSR" => unmodelled(highest_one(step, second(), x)),
        "IMUL" => {
            let [product, overflow] = with_flag(Smulo, &[x, second()]);
            (
                product,
                Flags {
                    carry: overflow,
                    overflow,
                    ..Flags::undefined(step)
                },
            )
        }
        "BT" => {
            let carry = of(Lshr, amount()).slice(0, Ty::S1);
            (
                x,
                Flags {
                    carry,
                    ..Flags::undefined(step)
                },
            )
        }
        "BLSR" => unmodelled(of(And, of(Sub, number(1)))),
        "BLSI" => unmodelled(of(And, step.apply(Sub, ty, &[number(0), x]))),
        "BZHI" => unmodelled(low_bits(step, x, second())),
        // These leave the flags alone.
        "RORX" => return Some(of(Rotr, second())),
        "SHLX" => return Some(of(Shl, amount())),
        "SHRX" => return Some(of(Lshr, amount())),
        "SARX" => return Some(of(Ashr, amount())),
        _ => return None,
    };
    flags.write(step);
    Some(result)
}

/// As many bits of `x` as the low byte of `count` says.
fn low_bits<'g>(step: &Step<'g>, x: Value<'g>, count: Value<'g>) -> Value<'g> {
    let ty = x.ty();
    let low = |bits| step.apply(Zext, ty, &[count.low(bits)]);
    let is_short = step.test(Predicate::Ult, low(8), ty.bits().into());
    let bit = step.op(Shl, &[step.constant(ty, 1), low(ty.bits().ilog2())]);
    step.choose_by(is_short, step.op(And, &[x, step.with(Sub, bit, 1)]), x)
}

/// A long product, or a division whose dividend is an extension of its lower half.
fn on_accumulator<'g>(step: &Step<'g>, stem: &str, y: Value<'g>) {
    let ty = y.ty();
    let [low, high] = if ty == Ty::S32 {
        ["eax", "edx"]
    } else {
        ["rax", "rdx"]
    };
    let both = [step.read_register(low, ty), y];
    let (opcodes, extension) = match stem {
        "MUL" => ([Mul, Umulh], None),
        "IMUL" => ([Mul, Smulh], None),
        "DIV" => ([Udiv, Urem], Some(Zext)),
        _ => ([Sdiv, Srem], Some(Sext)),
    };
    let mut flags = Flags::undefined(step);
    if let Some(extension) = extension {
        let whole = step.apply(extension, Ty::scalar(2 * ty.bits()), &both[..1]);
        let upper = [whole.slice(ty.bits(), ty), step.read_register(high, ty)];
        let is_short = step.apply(Predicate::Eq, Ty::S1, &upper);
        step.require(is_short, "divides a number of two words");
    } else {
        let checked = if stem == "MUL" { Umulo } else { Smulo };
        flags.overflow = step.apply_to_two(checked, [ty, Ty::S1], &both)[1];
        flags.carry = flags.overflow;
    }
    for (register, opcode) in [low, high].into_iter().zip(opcodes) {
        step.write_register(register, step.apply(opcode, ty, &both));
    }
    flags.write(step);
}

/// The place of the highest one in `x`, or `if_zero`.
fn highest_one<'g>(step: &Step<'g>, x: Value<'g>, if_zero: Value<'g>) -> Value<'g> {
    let ty = x.ty();
    let top = step.constant(ty, u64::from(ty.bits()) - 1);
    let place = step.apply(Sub, ty, &[top, step.apply(Ctlz, ty, &[x])]);
    step.choose_by(step.test(Predicate::Eq, x, 0), if_zero, place)
}
