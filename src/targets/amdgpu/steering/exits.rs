//! Takes each value out of a loop that lanes leave one by one through a PHI at its exit.
//!
//! The PHI is divergent, so each trip copies the value into a vector register for the lanes that still run. That is done
//! for divergent values too: a lane mask is overwritten for all lanes, and what the analysis doubts may yet be scalar.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::masks::takes_mask;
use super::{phis, vector_class};
use crate::legalize::Refusal;
use crate::mir::{
    Block, Function, Inst, InstData, LaneFacts, Marks, Opcode, Operand, Reg, Rejoin, Ty, name,
};
use crate::rules::Subtarget;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::{Uniformity, Waves};

pub(super) fn close_loops(function: &mut Function, uniformity: &Uniformity) -> Result<(), Refusal> {
    let uses = late_uses(function, uniformity);
    if uses.is_empty() {
        return Ok(());
    }
    let mut predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>> = SecondaryMap::new();
    for &block in function.layout() {
        for edge in &function.block(block).successors {
            predecessors[edge.block].push(block);
        }
    }
    let mut outer: HashMap<Reg, Reg> = HashMap::new();
    for late in uses {
        let mut value = late.value;
        let mut rejoin = uniformity.late_after(value, late.block);
        // One PHI for each loop that the value leaves.
        while let Some(place) = rejoin {
            let exit = match place {
                Rejoin::At(exit) if function.ty(value) != Ty::NONE => exit,
                _ => {
                    let reason =
                        "lanes leave a loop one by one, and no PHI can take this operand out of it";
                    return Err(Refusal::stated(late.user, reason));
                }
            };
            let inner = value;
            value = *outer
                .entry(inner)
                .or_insert_with(|| add_phi(function, uniformity, inner, exit, &predecessors[exit]));
            rejoin = uniformity.rejoin_between(exit, late.block);
        }
        if let Operand::Reg(reg, _) = &mut function.operands_mut(late.user)[late.operand] {
            *reg = value;
        }
    }
    Ok(())
}

/// Copies what each divergent PHI takes out of a loop, at the loop's end. The PHI alone would not do: LLVM makes one with a
/// single input a copy after the loop. The copy names `exec`, so that LLVM neither moves it nor folds it into its users.
pub(super) fn copy_in_loops(
    function: &mut Function,
    subtarget: &Subtarget,
    uniformity: &Uniformity,
) {
    let mut inputs = Vec::new();
    for (block, phi) in phis(function) {
        let is_uniform = |def| uniformity.is_uniform(def) || Waves.is_shared(function, def);
        for (index, (value, from)) in function.incoming(phi).enumerate() {
            if uniformity.leaves_loop(from, block) && !function.results(phi).all(is_uniform) {
                inputs.push((phi, 2 * index, value, from));
            }
        }
    }
    if inputs.is_empty() {
        return;
    }
    let exec = Operand::Physical(name!("exec"), Marks::IMPLICIT);
    let mut editor = Editor::new(function);
    for (phi, index, value, latch) in inputs {
        let is_undefined = editor.defined_by(value, Opcode::ImplicitDef).is_some();
        let ty = editor.function.ty(value);
        if is_undefined || ty == Ty::NONE {
            continue;
        }
        // With only a bank, and a source that has a class, LLVM's combiner would replace the copy by itself for ever.
        let copy = editor.reg_in_class(ty, &vector_class(subtarget, ty));
        let args = [value.into(), exec];
        editor.append(latch, InstData::new(Opcode::Copy), &[copy], &args);
        editor.set_arg(phi, index, copy);
    }
    editor.finish();
}

struct LateUse {
    user: Inst,
    operand: usize,
    value: Reg,
    /// For a PHI, the block that the value comes from.
    block: Block,
}

fn late_uses(function: &Function, uniformity: &Uniformity) -> Vec<LateUse> {
    let mut uses = Vec::new();
    for &home in function.layout() {
        for &user in &function.block(home).insts {
            let operands = function.operands(user);
            for operand in function.defs(user).len()..operands.len() {
                let Some(value) = operands[operand].reg() else {
                    continue;
                };
                let block = match function.is_phi(user) {
                    true => operands.get(operand + 1).and_then(|from| from.block()),
                    false => Some(home),
                };
                let is_late = |&block: &Block| uniformity.late_after(value, block).is_some();
                if let Some(block) = block.filter(is_late)
                    && reads_by_lane(function, user, value)
                {
                    uses.push(LateUse {
                        user,
                        operand,
                        value,
                        block,
                    });
                }
            }
        }
    }
    uses
}

/// Whether each lane wants its own `value`, and not the wave's latest.
fn reads_by_lane(function: &Function, user: Inst, value: Reg) -> bool {
    let is_shared = |def: Reg| Waves.is_shared(function, def);
    let carries_mask = function.is_phi(user) && function.results(user).any(is_shared);
    let is_mask = function.ty(value) != Ty::S1 && (takes_mask(function, user) || carries_mask);
    !is_mask && !function.is_debug(user)
}

/// The definition of `value` dominates `exit`, and so each of its predecessors.
fn add_phi(
    function: &mut Function,
    uniformity: &Uniformity,
    value: Reg,
    exit: Block,
    predecessors: &[Block],
) -> Reg {
    let result = function.add_reg(function.ty(value));
    let mut args: Vec<Operand> = Vec::new();
    for &from in predecessors {
        let is_back_edge = uniformity.dominates(exit, from);
        let input = if is_back_edge { result } else { value };
        args.extend([input.into(), Operand::Block(from)]);
    }
    let mut data = InstData::new(Opcode::Phi);
    if let Some(&first) = function.block(exit).insts.first() {
        data.origin = function.inst(first).origin;
    }
    let phi = function.make_inst(data, &[result.into()], &args);
    function.block_mut(exit).insts.insert(0, phi);
    result
}
