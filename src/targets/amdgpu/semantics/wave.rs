//! Which functions need a whole wave to be run, and which of their registers the lanes share.

use super::{control, lanes, partings};
use crate::mir::{DataFlow, Function, Inst, Opcode, Operand, Reg, Ty};
use crate::rules::Subtarget;
use crate::semantics::{Storage, Wave};
use crate::targets::amdgpu::wave::Wave as WaveSize;

/// The flat addresses of the stack, as [`addresses::flat`](super::addresses::flat) gives them. On gfx1250 each lane has
/// other addresses, which lie elsewhere.
const PRIVATE_MEMORY: std::ops::Range<u64> = 0x0200_0000 << 32..0x0200_0001 << 32;

pub(super) fn describe(function: &Function, subtarget: Option<&Subtarget>) -> Wave {
    let has_banks = (0..function.reg_count() as u32)
        .any(|index| class(function, Reg::from_u32(index)) == "sgpr");
    let mut wave = Wave::new(subtarget.map_or(64, |subtarget| WaveSize::of(subtarget).lanes()));
    wave.is_needed = has_banks || function.insts().any(|inst| sees_lanes(function, inst));
    wave.has_banks = has_banks;
    let (storage, is_mask) = storage(function);
    wave.storage = storage;
    if has_banks {
        let is_common = |reg: Reg| {
            matches!(class(function, reg), "sgpr" | "vcc") && !is_mask[reg.as_u32() as usize]
        };
        wave.doubtful = partings::doubtful(function, is_common);
        note_overwritten_truths(function, &mut wave);
    }
    wave.is_per_lane = |unit| unit.starts_with("vgpr") || unit.starts_with("agpr");
    wave.private_memory = PRIVATE_MEMORY;
    wave
}

/// As [`define`](crate::semantics::Semantics::define) sees it: an intrinsic's without its prefix, or else the opcode's.
fn name(function: &Function, inst: Inst) -> &str {
    let name = function.operation_name(inst);
    name.strip_prefix("llvm.amdgcn.").unwrap_or(name)
}

fn class(function: &Function, reg: Reg) -> &str {
    function.reg(reg).class.as_str()
}

fn sees_lanes(function: &Function, inst: Inst) -> bool {
    let names_mask = |operand: &Operand| control::part_of_exec(*operand).is_some();
    match function.inst(inst).opcode {
        // Only the module knows which register is meant.
        Opcode::ReadRegister | Opcode::WriteRegister => true,
        Opcode::Copy => function.operands(inst).iter().any(names_mask),
        opcode if opcode.is_generic() && !opcode.is_intrinsic() => false,
        _ => {
            let name = name(function, inst);
            control::is_structured(name)
                || lanes::NAMES.contains(&name)
                || function.operands(inst).iter().any(names_mask)
        }
    }
}

/// A truth value in the `vcc` bank is a bit of a mask, and each trip round a loop writes all the bits. That shows only
/// in one that is read late. LLVM merges the inputs of a PHI of them afterwards, so such a PHI is in no doubt.
fn note_overwritten_truths(function: &Function, wave: &mut Wave) {
    if wave.doubtful.is_empty() {
        return;
    }
    let flow = DataFlow::of(function);
    let is_truth = |reg: Reg| class(function, reg) == "vcc";
    let is_phi = |reg: Reg| flow.definition(reg).is_some_and(|it| function.is_phi(it));
    wave.doubtful.retain(|&reg| !(is_truth(reg) && is_phi(reg)));
    for reg in wave.doubtful.iter().filter(|&&reg| is_truth(reg)) {
        wave.storage[reg.as_u32() as usize] = Storage::Overwritten;
    }
}

/// With whether each register is one of the structurizer's masks.
fn storage(function: &Function) -> (Vec<Storage>, Vec<bool>) {
    let mut storage = vec![Storage::PerLane; function.reg_count()];
    let flow = DataFlow::of(function);
    let mut masks = Vec::new();
    for inst in function.insts() {
        let opcode = function.inst(inst).opcode;
        for reg in function.defs(inst).iter().filter_map(|def| def.reg()) {
            storage[reg.as_u32() as usize] =
                by_class(class(function, reg), function.ty(reg), opcode);
        }
        if control::is_structured(name(function, inst)) {
            let regs = function.operands(inst).iter().filter_map(|it| it.reg());
            masks.extend(regs.filter(|&reg| function.ty(reg) != Ty::S1));
        }
    }
    // The masks of the structurizer are the wave's, and so are the PHIs and copies that bring them.
    let mut is_mask = vec![false; function.reg_count()];
    while let Some(reg) = masks.pop() {
        let index = reg.as_u32() as usize;
        if std::mem::replace(&mut is_mask[index], true) {
            continue;
        }
        storage[index] = Storage::Shared;
        let forwards =
            |&inst: &Inst| matches!(function.opcode_name(inst), "G_PHI" | "PHI" | "COPY");
        if let Some(inst) = flow.definition(reg).filter(forwards) {
            masks.extend(function.args(inst).iter().filter_map(|arg| arg.reg()));
        }
    }
    (storage, is_mask)
}

/// A generic instruction gives each running lane its bit of an `s1`, whatever the class. Once lane masks have been
/// lowered, scalar instructions work on all the bits.
fn by_class(class: &str, ty: Ty, defined_by: Opcode) -> Storage {
    let is_scalar_class = class.starts_with("sreg_") || class.starts_with("sgpr_");
    match (is_scalar_class, ty == Ty::S1) {
        (true, true) if !defined_by.is_generic() => Storage::LaneMask,
        (true, false) => Storage::Shared,
        _ if class == "sgpr" => Storage::Shared,
        _ => Storage::PerLane,
    }
}
