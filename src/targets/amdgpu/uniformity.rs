//! Which values are sure to be the same in every lane of a wave.
//!
//! A value may differ between lanes if it comes from a source of divergence, is computed from a value that may differ,
//! or is a PHI where lanes meet that took different ways. The structurizer has run, so lanes part only at `SI_IF`,
//! `SI_ELSE` and `SI_LOOP`, and meet in the block that those skip to or leave for.

use cranelift_entity::{EntityRef, EntitySet};

use super::abi::{FLAT, PRIVATE};
use crate::mir::{Block, Function, Inst, MemFlags, Opcode, Operand, Reg, Users};

/// Intrinsics that give one value to the whole wave, whatever they read. Names follow `llvm.amdgcn.`.
const UNIFORM: &[&str] = &[
    "readfirstlane",
    "readlane",
    "ballot",
    "icmp",
    "fcmp",
    "if.break",
    "s.getreg",
];

/// The beginnings of the names of intrinsics that have no effects, yet give each lane a value of its own.
const PER_LANE: &[&str] = &[
    "workitem.",
    "mbcnt.",
    "interp.",
    "lds.param.",
    "ps.live",
    "inverse.ballot",
    "dead",
];

pub(super) struct Uniformity {
    /// By register. One that is made later may differ.
    may_differ: Vec<bool>,
}

impl Uniformity {
    /// `function` is legalized.
    pub fn of(function: &Function) -> Uniformity {
        let mut users = Users::new(function);
        let mut worklist = Vec::new();
        for inst in function.insts() {
            let intrinsic = function
                .intrinsic(inst)
                .and_then(|name| name.strip_prefix("llvm.amdgcn."));
            if intrinsic.is_some_and(|name| UNIFORM.contains(&name)) {
                continue;
            }
            let is_per_lane = |name: &str| PER_LANE.iter().any(|start| name.starts_with(start));
            if intrinsic.is_some_and(is_per_lane) || is_source(function, inst) {
                worklist.push(inst);
            }
            users.add(function, inst);
        }
        for &block in function.layout() {
            for meeting in meeting_places(function, block) {
                let insts = function.block(meeting).insts.iter();
                worklist
                    .extend(insts.take_while(|&&inst| function.inst(inst).opcode == Opcode::Phi));
            }
        }

        let mut may_differ = vec![false; function.reg_count()];
        // An instruction is listed once for each operand that may differ.
        let mut seen = EntitySet::new();
        while let Some(inst) = worklist.pop() {
            if !seen.insert(inst) {
                continue;
            }
            for reg in function.results(inst) {
                if !std::mem::replace(&mut may_differ[reg.index()], true) {
                    users.move_to(reg, &mut worklist);
                }
            }
        }
        Uniformity { may_differ }
    }

    pub fn is_uniform(&self, reg: Reg) -> bool {
        self.may_differ.get(reg.index()) == Some(&false)
    }
}

/// Whether the results may differ although the operands do not.
fn is_source(function: &Function, inst: Inst) -> bool {
    let data = function.inst(inst);
    let is_per_lane = |mem| {
        let mem = function.mem(mem);
        matches!(mem.space, FLAT | PRIVATE) || mem.flags.contains(MemFlags::STORE)
    };
    match data.opcode {
        Opcode::Copy => match *function.args(inst) {
            [Operand::Physical(name, _)] => !["sgpr", "ttmp", "src_"]
                .iter()
                .any(|bank| function.text(name).starts_with(bank)),
            _ => false,
        },
        Opcode::IntrinsicConvergent
        | Opcode::IntrinsicWSideEffects
        | Opcode::IntrinsicConvergentWSideEffects => true,
        Opcode::Target => {
            let name = function.opcode_name(inst);
            let is_known = ["G_AMDGPU_", "S_", "V_", "SI_PC_"]
                .iter()
                .any(|start| name.starts_with(start));
            let is_scalar_load = name.starts_with("G_AMDGPU_S_");
            !is_known || !is_scalar_load && data.mems().any(is_per_lane)
        }
        _ => data.mems().any(is_per_lane),
    }
}

/// The successors of `block` in which lanes meet again.
fn meeting_places(function: &Function, block: Block) -> Vec<Block> {
    let data = function.block(block);
    // At most a `G_BR` follows the branch.
    for &inst in data.insts.iter().rev().take(2) {
        let target = function.args(inst).iter().find_map(|arg| arg.block());
        match function.opcode_name(inst) {
            "SI_IF" | "SI_ELSE" => return target.into_iter().collect(),
            "SI_LOOP" => {
                let successors = data.successors.iter().map(|successor| successor.block);
                return successors
                    .filter(|&successor| Some(successor) != target)
                    .collect();
            }
            _ => {}
        }
    }
    Vec::new()
}
