//! Traps, the stack pointer, named registers, and the hardware's mode and status registers.

use hashbrown::HashSet;

use super::{abi, has};
use crate::mir::Opcode::*;
use crate::mir::{Block, Inst, Operand, Ty};
use crate::semantics::{Operation, Step, Value};
use crate::targets::amdgpu::environment::ENVIRONMENT;
use crate::targets::amdgpu::mode::{Denormals, MODE_REGISTER, field};
use crate::targets::amdgpu::stack::scaling;

const WHOLE_MODE: i64 = field(MODE_REGISTER, 0, 32);
const ROUNDING: i64 = field(MODE_REGISTER, 0, 4);
const DENORMALS: i64 = field(MODE_REGISTER, 4, 4);
const DEBUG_TRAP: i64 = 3;

/// AMDGPUUsage's table of `FLT_ROUNDS`. The row is the mode of doubles and the column that of singles.
const FLT_ROUNDS: [[u64; 4]; 4] = [
    [1, 11, 14, 17],
    [8, 2, 15, 18],
    [9, 12, 3, 19],
    [10, 13, 16, 0],
];

pub(super) fn define(step: &Step, name: &str) -> bool {
    let mut blocks = step.operands().iter().filter_map(|it| it.block());
    match name {
        "G_DEBUGTRAP" => {}
        "S_TRAP" if step.immediate(0) == DEBUG_TRAP => {}
        "G_TRAP" | "G_UBSANTRAP" | "S_TRAP" => trap(step),
        "S_CBRANCH_EXECNZ" if blocks.any(|it| is_trap(step, it)) => step.abort(),

        "S_GETREG_B32" | "S_GETREG_B32_const" | "s.getreg" => {
            step.set_result(0, read_field(step, step.immediate(0)))
        }
        "S_SETREG_B32" | "S_SETREG_IMM32_B32" => write_field(step, step.immediate(1), step.arg(0)),
        "s.setreg" => write_field(step, step.immediate(0), step.arg(1)),
        "COPY" if writes_mode(step) => write_field(step, WHOLE_MODE, step.arg(0)),
        "S_DENORM_MODE" => write_field(step, DENORMALS, step.arg(0)),
        "G_GET_FPENV" => {
            let words = ENVIRONMENT.map(|field| read_field(step, field));
            step.set_result(0, step.concat(Ty::S64, &words));
        }
        "G_SET_FPENV" => {
            write_field(step, ENVIRONMENT[0], step.arg(0).slice(0, Ty::S32));
            write_field(step, ENVIRONMENT[1], step.arg(0).slice(32, Ty::S32));
        }
        "G_GET_FPMODE" => step.set_result(0, step.with(And, mode(step), float_bits(step))),
        "G_SET_FPMODE" => {
            let others = step.with(And, mode(step), !float_bits(step));
            let given = step.with(And, step.arg(0), float_bits(step));
            write_field(step, WHOLE_MODE, step.op(Or, &[others, given]));
        }
        "G_GET_ROUNDING" => {
            let rows = (0..).zip(FLT_ROUNDS.into_iter().flatten());
            step.set_result(0, step.look_up(read_field(step, ROUNDING), Ty::S32, rows))
        }
        "G_SET_ROUNDING" => set_rounding(step),

        "G_STACKSAVE" => {
            step.set_result(0, stack_pointer(step, step.subtarget().map_or(6, scaling)))
        }
        "G_AMDGPU_WAVE_ADDRESS" => {
            let lanes = super::lanes(step);
            step.set_result(0, stack_pointer(step, lanes.ilog2()));
        }
        "G_DYN_STACKALLOC" if step.wave_size().is_some() => allocate(step),
        "G_STACKRESTORE" => {
            let shift = step.subtarget().map_or(6, scaling);
            let pointer = step.in_first_lane(step.arg(0));
            let scaled = step.with(Shl, pointer, shift.into());
            step.write_register(&abi(step).stack_pointer(), scaled);
        }

        "G_READ_REGISTER" => step.set_result(
            0,
            step.read_register(&named_register(step), step.result_ty(0)),
        ),
        "G_WRITE_REGISTER" => step.write_register(&named_register(step), step.arg(1)),
        _ => return false,
    }
    true
}

fn writes_mode(step: &Step) -> bool {
    let function = step.function();
    let written = step.inst().map(|inst| function.defs(inst));
    matches!(written, Some(&[Operand::Physical(name, _)]) if name.as_str() == "mode")
}

fn named_register(step: &Step) -> String {
    let name = step.metadata_string(0).unwrap_or("");
    name.replace("scratch", "scr")
}

fn stack_pointer<'g>(step: &Step<'g>, shift: u32) -> Value<'g> {
    let register = step.read_register(&abi(step).stack_pointer(), Ty::S32);
    step.with(Lshr, register, shift.into())
}

/// The stack grows upwards, and by the most that any lane asks for.
fn allocate(step: &Step) {
    let shift = step.subtarget().map_or(6, scaling);
    let below = step.immediate(1).max(1) as u64 - 1;
    let top = step.with(Add, stack_pointer(step, shift), below);
    let start = step.with(And, top, !below);
    let asked = step.in_first_lane(step.extend(Zext, step.arg(0), 32));
    let most = step.opaque("wave.reduce.umax", Ty::S32, &[asked]);
    let end = step.with(Shl, step.op(Add, &[start, most]), shift.into());
    step.write_register(&abi(step).stack_pointer(), end);
    step.set_result(0, start.cast(step.result_ty(0)));
}

/// Whether `block` at once ends the wave or calls the handler.
fn is_trap(step: &Step, block: Block) -> bool {
    let first = step.function().block(block).insts.first();
    first.is_some_and(|&inst| matches!(step.function().opcode_name(inst), "S_ENDPGM" | "S_TRAP"))
}

/// With no handler a trap only ends the wave, so one that is last cannot be told from the end.
pub(super) fn trap(step: &Step) {
    /// The last instructions of the blocks that have no successor.
    struct Ends(HashSet<Inst>);

    let ends = step.remembered(|| {
        let function = step.function();
        let blocks = function.layout().iter().map(|&block| function.block(block));
        let exits = blocks.filter(|block| block.successors.is_empty());
        let lasts = exits.filter_map(|block| block.insts.last().copied());
        Ends(lasts.collect())
    });
    let is_last = step.inst().is_some_and(|inst| ends.0.contains(&inst));
    let has_handler = has(step, "hsa") && has(step, "trap_handler");
    if is_last && !has_handler {
        step.finish()
    } else {
        step.abort()
    }
}

/// The bits of the mode register that `llvm.get.fpmode` gives: 0 to 9, 12 to 18 and, from GFX9 on, 23.
fn float_bits(step: &Step) -> u64 {
    if has(step, "gfx9") {
        0x87_f3ff
    } else {
        0x07_f3ff
    }
}

fn set_rounding(step: &Step) {
    let values = || FLT_ROUNDS.into_iter().flatten();
    let is_valid = step.look_up(step.arg(0), Ty::S1, values().map(|it| (it, 1)));
    step.require(is_valid, "sets a rounding mode that does not exist");
    let mode = step.look_up(step.arg(0), Ty::S32, values().zip(0..));
    write_field(step, ROUNDING, mode);
}

/// The mode register. A function starts out rounding to the nearest, with the denormals that it states.
pub(super) fn mode<'g>(step: &Step<'g>) -> Value<'g> {
    let denormals =
        |bits: u32, name: &str| match Denormals::of(step.module(), step.function(), bits) {
            Denormals {
                is_dynamic: true, ..
            } => step.input(name, Ty::scalar(2)),
            Denormals { kept, .. } => step.constant(Ty::scalar(2), kept.into()),
        };
    step.state("mode", || {
        let fields = [
            step.constant(Ty::scalar(4), 0),
            denormals(32, "single denormals"),
            denormals(64, "other denormals"),
            step.input("the rest of the mode", Ty::scalar(24)),
        ];
        step.concat(Ty::S32, &fields)
    })
}

/// The name and value of the hardware register that has `field`, and the offset and type of that.
fn locate<'g>(step: &Step<'g>, field: i64) -> (String, Value<'g>, u32, Ty) {
    let (register, whole) = match field & 63 {
        MODE_REGISTER => ("mode".to_owned(), mode(step)),
        number => {
            let name = format!("hardware register {number}");
            let value = step.given_state(&name, Ty::S32);
            (name, value)
        }
    };
    let offset = (field >> 6 & 31) as u32;
    let bits = (field >> 11 & 31) as u32 + 1;
    (register, whole, offset, Ty::scalar(bits.min(32 - offset)))
}

pub(super) fn read_field<'g>(step: &Step<'g>, field: i64) -> Value<'g> {
    let (_, whole, offset, ty) = locate(step, field);
    step.extend(Zext, whole.slice(offset, ty), 32)
}

fn write_field<'g>(step: &Step<'g>, field: i64, new: Value<'g>) {
    let (register, whole, offset, ty) = locate(step, field);
    let insert = Operation::from(Insert).with_immediate(offset.into());
    let whole = step.apply(insert, Ty::S32, &[whole, new.slice(0, ty)]);
    step.set_state(&register, whole);
}
