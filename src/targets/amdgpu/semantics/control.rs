//! Lane masks, traps, returns and the mode register. A mask holds this lane's bit and no other.

use super::Formulas;
use crate::mir::Opcode::*;
use crate::mir::{Operand, Predicate, Ty};
use crate::semantics::{Step, Value};
use crate::targets::amdgpu::mode::{Denormals, ENVIRONMENT, MODE_REGISTER};

pub(super) fn define(step: &Step, name: &str) -> bool {
    let is_set = |index| step.test(Predicate::Ne, step.arg(index), 0);
    let not = |bit| step.with(Xor, bit, 1);
    let mask = |bit| step.extend(Zext, bit, 64);
    let target = || step.operands().iter().find_map(|operand| operand.block());
    match name {
        "if" | "else" => {
            step.set_result(0, is_set(0));
            step.set_result(1, mask(not(is_set(0))));
        }
        "loop" => step.set_result(0, is_set(0)),
        "if.break" => step.set_result(
            0,
            step.op(Or, &[mask(is_set(0)), step.extend(Zext, step.arg(1), 64)]),
        ),
        "SI_IF" | "SI_ELSE" | "SI_LOOP" => {
            if name != "SI_LOOP" {
                step.set_result(0, mask(not(is_set(0))));
            }
            target()
                .into_iter()
                .for_each(|block| step.branch_if(not(is_set(0)), block));
        }
        "S_BRANCH" => target()
            .into_iter()
            .for_each(|block| step.branch_if(step.constant(Ty::S1, 1), block)),
        "S_CBRANCH_EXECNZ" if target().is_some_and(|block| is_only_an_end(step, block)) => {
            step.abort()
        }
        "end.cf" | "G_DEBUGTRAP" => {}
        "S_TRAP" if step.immediate(0) == 3 => {}
        "G_TRAP" | "G_UBSANTRAP" | "S_TRAP" => trap(step),
        "S_ENDPGM" | "SI_RETURN" | "SI_RETURN_TO_EPILOG" | "S_SETPC_B64_return" => {
            if step
                .operands()
                .iter()
                .any(|operand| matches!(operand, Operand::Reg(..) | Operand::Physical(..)))
            {
                step.observe_operands();
            }
            step.finish();
        }
        "S_GETREG_B32" | "s.getreg" => step.set_result(0, read_field(step, step.immediate(0))),
        "S_SETREG_B32" | "S_SETREG_IMM32_B32" => write_field(step, step.immediate(1), step.arg(0)),
        "s.setreg" => write_field(step, step.immediate(0), step.arg(1)),
        "G_GET_FPENV" => step.set_result(
            0,
            step.concat(Ty::S64, &ENVIRONMENT.map(|field| read_field(step, field))),
        ),
        "G_GET_FPMODE" => step.set_result(0, read_field(step, ENVIRONMENT[0])),
        "G_SET_FPENV" | "G_SET_FPMODE" => {
            let words = (0..step.arg(0).ty().bits() / 32)
                .map(|index| step.arg(0).slice(32 * index, Ty::S32));
            ENVIRONMENT
                .into_iter()
                .zip(words)
                .for_each(|(field, word)| write_field(step, field, word));
        }
        "G_STACKSAVE" | "G_AMDGPU_WAVE_ADDRESS" => step.set_result(
            0,
            step.observe("the stack pointer", &[], &[step.result_ty(0)])[0],
        ),
        "G_READ_REGISTER" | "G_WRITE_REGISTER" => {
            let name = step
                .module()
                .metadata_string(step.text(0))
                .unwrap_or("")
                .replace("scratch", "scr");
            match step.opcode() {
                ReadRegister => step.set_result(0, step.read_register(&name, step.result_ty(0))),
                _ => step.write_register(&name, step.arg(1)),
            }
        }
        _ => return false,
    }
    true
}

fn is_only_an_end(step: &Step, block: crate::mir::Block) -> bool {
    matches!(step.function().block(block).insts[..], [only] if step.function().opcode_name(only) == "S_ENDPGM")
}

/// With no handler a trap only ends the wave, so one that is last cannot be told from the end.
pub(super) fn trap(step: &Step) {
    let function = step.function();
    let is_last = function
        .layout()
        .iter()
        .map(|&block| function.block(block))
        .any(|it| it.successors.is_empty() && it.insts.last().copied() == step.inst());
    if is_last { step.finish() } else { step.abort() }
}

/// The mode register.
pub(super) fn mode<'g>(step: &Step<'g>) -> Value<'g> {
    step.state("mode", || {
        let [single, other] =
            [32, 64].map(
                |bits| match Denormals::of(step.module(), step.function(), bits) {
                    Denormals {
                        is_dynamic: true, ..
                    } => step.input(
                        if bits == 32 {
                            "single denormals"
                        } else {
                            "other denormals"
                        },
                        Ty::scalar(2),
                    ),
                    Denormals { kept, .. } => step.constant(Ty::scalar(2), kept.into()),
                },
            );
        step.concat(
            Ty::S32,
            &[
                step.constant(Ty::scalar(4), 0),
                single,
                other,
                step.constant(Ty::scalar(24), 0),
            ],
        )
    })
}

/// The register's name and value, and the field's offset and size.
fn locate<'g>(step: &Step<'g>, field: i64) -> (String, Value<'g>, u32, u32) {
    let number = field & 63;
    let offset = (field >> 6 & 31) as u32;
    let name = if number == MODE_REGISTER {
        "mode".to_owned()
    } else {
        format!("hardware register {number}")
    };
    let value = if number == MODE_REGISTER {
        mode(step)
    } else {
        step.state(&name, || step.input(&name, Ty::S32))
    };
    (
        name,
        value,
        offset,
        ((field >> 11 & 31) as u32 + 1).min(32 - offset),
    )
}

fn read_field<'g>(step: &Step<'g>, field: i64) -> Value<'g> {
    let (_, value, offset, size) = locate(step, field);
    step.extend(Zext, value.slice(offset, Ty::scalar(size)), 32)
}

fn write_field<'g>(step: &Step<'g>, field: i64, new: Value<'g>) {
    let (name, old, offset, size) = locate(step, field);
    step.set_state(
        &name,
        step.apply(
            crate::semantics::Operation::from(Insert).with_immediate(offset.into()),
            Ty::S32,
            &[old, new.slice(0, Ty::scalar(size))],
        ),
    );
}
