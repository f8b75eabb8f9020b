//! The flags, and the instructions that read them.

use crate::mir::Opcode::{self, *};
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value};

/// The register is kept as these bits, lowest first.
#[derive(Clone, Copy)]
pub(super) struct Flags<'g> {
    pub carry: Value<'g>,
    pub zero: Value<'g>,
    pub sign: Value<'g>,
    pub overflow: Value<'g>,
    pub parity: Value<'g>,
}

const REGISTER: Ty = Ty::scalar(5);

impl<'g> Flags<'g> {
    pub fn undefined(step: &Step<'g>) -> Flags<'g> {
        Flags::from_bits(step.undefined(REGISTER))
    }

    /// Only the zero and the sign are defined.
    pub fn of_result(step: &Step<'g>, result: Value<'g>) -> Flags<'g> {
        let ty = result.ty();
        Flags {
            zero: step.test(Predicate::Eq, result, 0),
            sign: result.slice(ty.bits() - 1, Ty::S1),
            ..Flags::undefined(step)
        }
    }

    pub fn read(step: &Step<'g>) -> Flags<'g> {
        Flags::from_bits(step.read_register("eflags", REGISTER))
    }

    fn from_bits(all: Value<'g>) -> Flags<'g> {
        let [carry, zero, sign, overflow, parity] = [0, 1, 2, 3, 4].map(|at| all.slice(at, Ty::S1));
        Flags {
            carry,
            zero,
            sign,
            overflow,
            parity,
        }
    }

    pub fn write(self, step: &Step<'g>) {
        let bits = [self.carry, self.zero, self.sign, self.overflow, self.parity];
        step.write_scratch("eflags", step.concat(REGISTER, &bits));
    }

    /// Flipping the low bit of a condition code gives its opposite.
    fn holds(self, step: &Step<'g>, code: i64) -> Value<'g> {
        let of = |opcode: Opcode, x, y| step.apply(opcode, Ty::S1, &[x, y]);
        let less = || of(Xor, self.sign, self.overflow);
        let plain = match code >> 1 & 7 {
            0 => self.overflow,
            1 => self.carry,
            2 => self.zero,
            3 => of(Or, self.carry, self.zero),
            4 => self.sign,
            5 => self.parity,
            6 => less(),
            _ => of(Or, less(), self.zero),
        };
        of(Xor, plain, step.constant(Ty::S1, code as u64 & 1))
    }
}

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let holds = |index| Flags::read(step).holds(step, step.immediate(index));
    match step.name() {
        "JCC_1" => match step.operands().first().and_then(|it| it.block()) {
            Some(target) => step.branch_if(holds(1), target),
            None => return false,
        },
        "SETCCr" => step.set_result(0, step.apply(Zext, Ty::S8, &[holds(0)])),
        "CMOV16rr" | "CMOV32rr" | "CMOV64rr" | "CMOV_FR32" | "CMOV_FR64" => {
            let ty = super::memory::size_in(step.name());
            let [if_false, if_true] = [0, 1].map(|index| step.arg(index).slice(0, ty));
            step.set_result(0, step.apply(Select, ty, &[holds(2), if_true, if_false]));
        }
        "UCOMISSrr" | "VUCOMISSrr" => compare_floats(step, Ty::S32),
        "UCOMISDrr" | "VUCOMISDrr" => compare_floats(step, Ty::S64),
        _ => return false,
    }
    true
}

fn compare_floats(step: &Step, ty: Ty) {
    let both = [0, 1].map(|index| step.arg(index).slice(0, ty));
    let holds = |predicate: Predicate| step.apply(predicate, Ty::S1, &both);
    let clear = step.constant(Ty::S1, 0);
    let flags = Flags {
        carry: holds(Predicate::FloatUlt),
        zero: holds(Predicate::FloatUeq),
        sign: clear,
        overflow: clear,
        parity: holds(Predicate::Uno),
    };
    flags.write(step);
}
