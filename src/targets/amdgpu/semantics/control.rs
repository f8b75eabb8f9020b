//! The execution mask: the structurizer's intrinsics, their `SI_` forms, and scalar instructions on masks. And returns.

use crate::mir::Opcode::*;
use crate::mir::{Function, Marks, Operand, Predicate, Ty};
use crate::semantics::{Operation, Step, Value};

pub(super) fn is_structured(name: &str) -> bool {
    matches!(
        name,
        "if" | "else" | "if.break" | "loop" | "end.cf" | "SI_IF" | "SI_ELSE" | "SI_LOOP"
    )
}

pub(super) fn define(step: &Step, name: &str) -> bool {
    match name {
        // It only guides LLVM's scheduler.
        "SCHED_BARRIER" => {}
        // It only warms a cache.
        "s.prefetch.data" => {}
        "S_BRANCH" => branch_if(step, step.constant(Ty::S1, 1)),
        "S_ENDPGM" | "SI_RETURN" | "SI_RETURN_TO_EPILOG" | "S_SETPC_B64_return" => {
            let is_register =
                |operand: &Operand| matches!(operand, Operand::Reg(..) | Operand::Physical(..));
            if step.operands().iter().any(is_register) {
                step.observe_operands();
            }
            step.finish();
        }
        _ if step.wave_size().is_none() => return false,
        _ if is_structured(name) => structured(step, name),
        "SI_WATERFALL_LOOP" => branch_if(step, step.test(Predicate::Ne, step.active_lanes(), 0)),
        "G_READ_REGISTER" | "G_WRITE_REGISTER" => return named_register(step),
        _ => return scalar(step, name).is_some(),
    }
    true
}

/// To the block among the operands.
fn branch_if<'g>(step: &Step<'g>, condition: Value<'g>) {
    if let Some(block) = step.operands().iter().find_map(|operand| operand.block()) {
        step.branch_if(condition, block);
    }
}

/// An intrinsic's first result feeds a plain branch, which all lanes take alike. The `SI_` forms branch by themselves.
fn structured(step: &Step, name: &str) {
    check_mask_sizes(step);
    let is_intrinsic = step.opcode().is_intrinsic();
    let mask = |index| step.extend(Zext, step.arg(index), 64);
    let without = |all, lanes| step.op(And, &[all, step.with(Xor, lanes, u64::MAX)]);
    // The lanes that go on into the region, and those that wait for its end.
    let (going, waiting) = match name {
        "end.cf" => {
            step.rejoin_lanes(step.arg(0));
            return;
        }
        "if.break" => return step.set_result(0, step.op(Or, &[voters(step), mask(1)])),
        "if" | "SI_IF" => {
            let going = voters(step);
            (going, Some(without(step.active_lanes(), going)))
        }
        "else" | "SI_ELSE" => {
            let done = step.rejoin_lanes(step.arg(0));
            (without(mask(0), done), Some(done))
        }
        _ => (without(step.active_lanes(), mask(0)), None),
    };
    let is_empty = step.test(Predicate::Eq, going, 0);
    let has_lanes = step.with(Xor, is_empty, 1);
    if let Some(waiting) = waiting {
        step.set_result(is_intrinsic.into(), waiting);
    }
    step.switch_lanes_at_branch(going);
    match name {
        "if" | "else" => step.set_result(0, has_lanes),
        "loop" => step.set_result(0, is_empty),
        "SI_LOOP" => branch_if(step, has_lanes),
        _ => branch_if(step, is_empty),
    }
}

/// The running lanes in which the first operand is true. A class of 32 bits has no room for the upper lanes.
fn voters<'g>(step: &Step<'g>) -> Value<'g> {
    let mask = step.in_first_lane(step.ballot(step.arg(0)));
    match step.operands().first().and_then(|operand| operand.reg()) {
        Some(reg) if class_bits(step.function(), reg) == Some(32) => {
            step.with(And, mask, u32::MAX.into())
        }
        _ => mask,
    }
}

fn class_bits(function: &Function, reg: crate::mir::Reg) -> Option<u32> {
    let class = function.reg(reg).class.as_str();
    class.strip_prefix("sreg_")?.split('_').next()?.parse().ok()
}

/// A mask that is too small loses lanes, which shows by itself. One that is too large has no instruction.
fn check_mask_sizes(step: &Step) {
    let function = step.function();
    let operands = step.inst().map_or(&[][..], |inst| function.operands(inst));
    let bits = |reg| {
        class_bits(function, reg)
            .unwrap_or(0)
            .max(function.ty(reg).bits())
    };
    let mut regs = operands.iter().filter_map(|operand| operand.reg());
    if regs.any(|reg| Some(bits(reg)) > step.wave_size()) {
        step.reject("has a mask with more bits than the wave has lanes");
    }
}

/// Some bits of the execution mask.
#[derive(Clone, Copy)]
pub(super) struct Part {
    offset: u32,
    ty: Ty,
}

impl Part {
    fn named(register: &str) -> Option<Part> {
        let (offset, ty) = match register {
            "exec" => (0, Ty::S64),
            "exec_lo" => (0, Ty::S32),
            "exec_hi" => (32, Ty::S32),
            _ => return None,
        };
        Some(Part { offset, ty })
    }

    fn read<'g>(self, step: &Step<'g>) -> Value<'g> {
        step.active_lanes().slice(self.offset, self.ty)
    }

    fn write<'g>(self, step: &Step<'g>, value: Value<'g>) {
        let insert = Operation::from(Insert).with_immediate(self.offset.into());
        let value = step.in_first_lane(step.extend(Zext, value, self.ty.bits()));
        step.switch_lanes(step.apply(insert, Ty::S64, &[step.active_lanes(), value]));
    }
}

/// The part that an explicit operand names.
pub(super) fn part_of_exec(operand: Operand) -> Option<Part> {
    match operand {
        Operand::Physical(name, marks)
            if !marks.intersects(Marks::IMPLICIT | Marks::IMPLICIT_DEF) =>
        {
            Part::named(name.as_str())
        }
        _ => None,
    }
}

fn named_register(step: &Step) -> bool {
    let Some(part) = step.metadata_string(0).and_then(Part::named) else {
        return false;
    };
    match step.opcode() {
        ReadRegister => step.set_result(0, part.read(step)),
        _ => part.write(step, step.arg(1)),
    }
    true
}

/// Copies of the execution mask, and bitwise scalar instructions. With an `s1` result, each lane works out its own bit.
fn scalar(step: &Step, name: &str) -> Option<()> {
    let function = step.function();
    let destination = part_of_exec(*function.defs(step.inst()?).first()?);
    let source = |index| part_of_exec(*step.operands().get(index)?);
    let (operation, size) = match name {
        "COPY" => ("S_MOV", destination.or(source(0))?.ty.bits()),
        _ => {
            let (operation, size) = name.trim_end_matches("_term").rsplit_once("_B")?;
            let size = size.parse().ok().filter(|size| matches!(size, 32 | 64))?;
            (operation, size)
        }
    };
    let is_boolean = step.result_ty(0) == Ty::S1;
    let operand = |index| match source(index) {
        Some(_) if is_boolean => {
            let lane = step.extend(Zext, step.lane_index(), 64);
            Some(step.op(Lshr, &[step.active_lanes(), lane]).low(1))
        }
        Some(part) => Some(step.extend(Zext, part.read(step), size)),
        None => {
            let operand = step.operands().get(index)?;
            let is_plain = operand.reg().is_some() || operand.imm().is_some();
            is_plain.then(|| step.extend(Zext, step.arg(index), if is_boolean { 1 } else { size }))
        }
    };
    let not = |x| step.with(Xor, x, u64::MAX);
    // What a lane that is off has in the other operand does not matter, even if it is poison.
    let and = |x, y| match is_boolean {
        true => step.choose_by(y, x, step.constant(Ty::S1, 0)),
        false => step.op(And, &[x, y]),
    };
    let result = match operation {
        "S_MOV" => operand(0)?,
        "S_AND" if source(0).is_some() => and(operand(1)?, operand(0)?),
        "S_AND" => and(operand(0)?, operand(1)?),
        "S_ANDN2" => and(operand(0)?, not(operand(1)?)),
        "S_OR" => step.op(Or, &[operand(0)?, operand(1)?]),
        "S_ORN2" => step.op(Or, &[operand(0)?, not(operand(1)?)]),
        "S_XOR" => step.op(Xor, &[operand(0)?, operand(1)?]),
        "S_AND_SAVEEXEC" if !is_boolean => {
            let part = Part {
                offset: 0,
                ty: Ty::scalar(size),
            };
            let saved = part.read(step);
            part.write(step, step.op(And, &[saved, operand(0)?]));
            saved
        }
        _ => return None,
    };
    match destination {
        Some(part) => part.write(step, result),
        None => step.set_result(0, result),
    }
    Some(())
}
