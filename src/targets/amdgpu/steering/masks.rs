//! The structurizer's masks, which say which lanes are waiting. They are the wave's, and change while a lane is off.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{phis, scalar_class, select_phi};
use crate::mir::{Function, Inst, Opcode, Reg, Ty};
use crate::targets::amdgpu::uniformity::intrinsic_name;
use crate::targets::amdgpu::wave::Wave;

/// Puts each PHI that brings a mask in scalar registers.
pub(super) fn keep_scalar(function: &mut Function, wave: Wave) {
    let mut masks: Vec<Reg> = Vec::new();
    let mut carriers: SecondaryMap<Reg, Option<Inst>> = SecondaryMap::new();
    for inst in function.insts() {
        if takes_mask(function, inst) {
            masks.extend(function.args(inst).iter().filter_map(|arg| arg.reg()));
        } else if function.inst(inst).opcode == Opcode::Copy {
            function
                .results(inst)
                .for_each(|def| carriers[def] = Some(inst));
        }
    }
    if masks.is_empty() {
        return;
    }
    for (_, phi) in phis(function) {
        function
            .results(phi)
            .for_each(|def| carriers[def] = Some(phi));
    }
    let mut seen = EntitySet::new();
    while let Some(mask) = masks.pop() {
        // An `s1` is the condition beside the mask.
        let is_new = function.ty(mask) != Ty::S1 && seen.insert(mask);
        let Some(carrier) = carriers[mask].filter(|_| is_new) else {
            continue;
        };
        masks.extend(function.args(carrier).iter().filter_map(|arg| arg.reg()));
        match function.ty(mask) {
            _ if !function.is_phi(carrier) => {}
            ty if ty == wave.mask_type() => select_phi(function, carrier, wave.mask_class()),
            ty => select_phi(function, carrier, &scalar_class(ty)),
        }
    }
}

/// Whether `inst` needs the latest value of the wave's mask, not the one that some lane last saw.
pub(super) fn takes_mask(function: &Function, inst: Inst) -> bool {
    match function.inst(inst).opcode {
        Opcode::Target => matches!(function.opcode_name(inst), "SI_ELSE" | "SI_LOOP"),
        opcode if opcode.is_intrinsic() => {
            matches!(intrinsic_name(function, inst), Some("if.break" | "end.cf"))
        }
        _ => false,
    }
}

/// Moves each `end.cf` up to the PHIs of its block. What stood before it would run without the lanes that are waiting,
/// and so would the copies that LLVM makes of the PHIs.
pub(super) fn rejoin_first(function: &mut Function) {
    for block in function.layout().to_vec() {
        let insts = &function.block(block).insts;
        let start = insts.iter().take_while(|&&it| function.is_phi(it)).count();
        let computes = |inst: Inst| {
            let opcode = function.inst(inst).opcode;
            opcode.is_pure() && opcode != Opcode::IntrinsicConvergent
                || function.is_debug(inst)
                || function.opcode_name(inst).starts_with("V_")
        };
        let end = start
            + insts[start..]
                .iter()
                .take_while(|&&it| computes(it))
                .count();
        let is_rejoin = |&&inst: &&Inst| intrinsic_name(function, inst) == Some("end.cf");
        let Some(&rejoin) = insts.get(end).filter(is_rejoin) else {
            continue;
        };
        let mask = function.args(rejoin).iter().find_map(|arg| arg.reg());
        let makes_mask = |&inst: &Inst| function.results(inst).any(|def| Some(def) == mask);
        let maker = insts[start..end].iter().position(makes_mask);
        let place = maker.map_or(start, |index| start + index + 1);
        function.block_mut(block).insts[place..=end].rotate_right(1);
    }
}
