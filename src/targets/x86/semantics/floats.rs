//! x87 instructions, and the two registers that hold the rounding mode.

use super::memory::{ADDRESS_OPERANDS, address};
use super::vectors::strict;
use crate::mir::Opcode::*;
use crate::mir::{Predicate, Ty};
use crate::semantics::{Step, Value};

const X87: Ty = Ty::scalar(80);
const MODE: Ty = Ty::scalar(2);

/// A register with a rounding mode in it.
#[derive(Clone, Copy)]
struct Control {
    name: &'static str,
    ty: Ty,
    /// The place of the mode's two bits.
    mode_at: u32,
}

const CONTROL_WORD: Control = Control {
    name: "x87's control word",
    ty: Ty::S16,
    mode_at: 10,
};
const MXCSR: Control = Control {
    name: "MXCSR",
    ty: Ty::S32,
    mode_at: 13,
};

/// LLVM's number and the processor's, for toward zero, to nearest, upward and downward.
const MODES: [(u64, u64); 4] = [(0, 3), (1, 0), (2, 2), (3, 1)];

impl Control {
    fn read<'g>(self, step: &Step<'g>) -> Value<'g> {
        step.given_state(self.name, self.ty)
    }

    fn write<'g>(self, step: &Step<'g>, value: Value<'g>) {
        self.read(step);
        step.set_state(self.name, value);
    }

    fn set_mode<'g>(self, step: &Step<'g>, mode: Value<'g>) {
        self.write(step, self.read(step).insert(self.mode_at, mode));
    }
}

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let load = |ty| step.load(address(step, 0), ty);
    let store = |value| step.store(address(step, 0), value);
    let store_as = |opcode, ty| store(step.apply(opcode, ty, &[step.arg(ADDRESS_OPERANDS)]));
    let give = |opcode, args: &[_]| step.set_result(0, step.apply(opcode, X87, args));
    match step.name() {
        "LD_Fp080" => step.set_result(0, step.constant(X87, 0)),
        "CHS_Fp80" => give(Fneg, &[step.arg(0)]),
        "ABS_Fp80" => give(Fabs, &[step.arg(0)]),
        "SQRT_Fp80" => give(StrictFsqrt, &[step.arg(0)]),
        "LD_Fp32m80" => give(Fpext, &[load(Ty::S32)]),
        "LD_Fp64m80" => give(Fpext, &[load(Ty::S64)]),
        "ILD_Fp64m80" => give(Sitofp, &[load(Ty::S64)]),
        "ST_Fp80m32" => store_as(Fptrunc, Ty::S32),
        "ST_Fp80m64" => store_as(Fptrunc, Ty::S64),
        "FP80_TO_INT64_IN_MEM" => store_as(Fptosi, Ty::S64),
        "IST_Fp64m80" => store_as(IntrinsicLrint, Ty::S64),
        "FNSTCW16m" => store(CONTROL_WORD.read(step)),
        "STMXCSR" => store(MXCSR.read(step)),
        "FLDCW16m" => CONTROL_WORD.write(step, load(CONTROL_WORD.ty)),
        "LDMXCSR" => MXCSR.write(step, load(MXCSR.ty)),
        "G_GET_ROUNDING" => {
            let mode = CONTROL_WORD.read(step).slice(CONTROL_WORD.mode_at, MODE);
            let mode = step.look_up(mode, MODE, MODES.map(|(llvm, own)| (own, llvm)));
            step.set_result(0, step.apply(Zext, step.result_ty(0), &[mode]));
        }
        "G_SET_ROUNDING" => set_rounding(step),
        name => match strict(name).filter(|_| name.ends_with("_Fp80")) {
            Some(opcode) => give(opcode, &[step.arg(0), step.arg(1)]),
            None => return false,
        },
    }
    true
}

fn set_rounding(step: &Step) {
    let given = step.arg(0);
    let is_known = step.test(Predicate::Ult, given, MODES.len() as u64);
    step.require(is_known, "sets a rounding mode that x86 does not have");
    let mode = step.look_up(given.slice(0, MODE), MODE, MODES);
    CONTROL_WORD.set_mode(step, mode);
    MXCSR.set_mode(step, mode);
}
