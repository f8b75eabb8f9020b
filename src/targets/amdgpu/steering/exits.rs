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
    Block, Editor, Inst, LaneFacts, Marks, Opcode, Operand, Place, Reg, Rejoin, Ty, name,
};
use crate::rules::Subtarget;
use crate::targets::amdgpu::uniformity::{Uniformity, Waves};

pub(super) fn close_loops(editor: &mut Editor, uniformity: &Uniformity) -> Result<(), Refusal> {
    let uses = late_uses(editor, uniformity);
    if uses.is_empty() {
        return Ok(());
    }
    let mut predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>> = SecondaryMap::new();
    for &block in editor.layout() {
        for edge in &editor.block(block).successors {
            predecessors[edge.block].push(block);
        }
    }
    let mut outer: HashMap<Reg, Reg> = HashMap::new();
    // Each new PHI goes first in its block.
    let mut newest: HashMap<Block, Inst> = HashMap::new();
    for late in uses {
        let mut value = late.value;
        let mut rejoin = uniformity.late_after(value, late.block);
        // One PHI for each loop that the value leaves.
        while let Some(place) = rejoin {
            let exit = match place {
                Rejoin::At(exit) if editor.ty(value) != Ty::NONE => exit,
                _ => {
                    let reason =
                        "lanes leave a loop one by one, and no PHI can take this operand out of it";
                    return Err(Refusal::stated(late.user, reason));
                }
            };
            let inner = value;
            value = *outer.entry(inner).or_insert_with(|| {
                let result = editor.add_reg(editor.ty(inner));
                let mut args: Vec<Operand> = Vec::new();
                // The definition of `inner` dominates `exit`, and so each of its predecessors.
                for &from in &predecessors[exit] {
                    let is_back_edge = uniformity.dominates(exit, from);
                    let input = if is_back_edge { result } else { inner };
                    args.extend([input.into(), Operand::Block(from)]);
                }
                let first = newest.get(&exit).or(editor.block(exit).insts.first());
                let place = first.map_or(Place::End(exit), |&first| first.into());
                newest.insert(exit, editor.insert(place, Opcode::Phi, &[result], &args));
                result
            });
            rejoin = uniformity.rejoin_between(exit, late.block);
        }
        editor.set_arg(late.user, late.index, value);
    }
    editor.commit();
    Ok(())
}

/// Copies what each divergent PHI takes out of a loop, at the loop's end. The PHI alone would not do: LLVM makes one with a
/// single input a copy after the loop. The copy names `exec`, so that LLVM neither moves it nor folds it into its users.
pub(super) fn copy_in_loops(editor: &mut Editor, subtarget: &Subtarget, uniformity: &Uniformity) {
    let mut inputs = Vec::new();
    for (block, phi) in phis(editor) {
        let is_uniform = |def| uniformity.is_uniform(def) || Waves.is_shared(editor, def);
        for (index, (value, from)) in editor.incoming(phi).enumerate() {
            if uniformity.leaves_loop(from, block) && !editor.results(phi).all(is_uniform) {
                inputs.push((phi, 2 * index, value, from));
            }
        }
    }
    let exec = Operand::Physical(name!("exec"), Marks::IMPLICIT);
    for (phi, index, value, latch) in inputs {
        let is_undefined = editor.defined_by(value, Opcode::ImplicitDef).is_some();
        let ty = editor.ty(value);
        if is_undefined || ty == Ty::NONE {
            continue;
        }
        // With only a bank, and a source that has a class, LLVM's combiner would replace the copy by itself for ever.
        let copy = editor.reg_in_class(ty, vector_class(subtarget, ty));
        let args = [value.into(), exec];
        editor.insert(editor.end_of(latch), Opcode::Copy, &[copy], &args);
        editor.set_arg(phi, index, copy);
    }
    editor.commit();
}

struct LateUse {
    user: Inst,
    /// Which argument it is.
    index: usize,
    value: Reg,
    /// For a PHI, the block that the value comes from.
    block: Block,
}

fn late_uses(editor: &Editor, uniformity: &Uniformity) -> Vec<LateUse> {
    let mut uses = Vec::new();
    for &home in editor.layout() {
        for &user in &editor.block(home).insts {
            let args = editor.args(user);
            for (index, arg) in args.iter().enumerate() {
                let Some(value) = arg.reg() else {
                    continue;
                };
                let block = match editor.is_phi(user) {
                    true => args.get(index + 1).and_then(|from| from.block()),
                    false => Some(home),
                };
                let is_late = |&block: &Block| uniformity.late_after(value, block).is_some();
                if let Some(block) = block.filter(is_late)
                    && reads_by_lane(editor, user, value)
                {
                    uses.push(LateUse {
                        user,
                        index,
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
fn reads_by_lane(editor: &Editor, user: Inst, value: Reg) -> bool {
    let is_shared = |def: Reg| Waves.is_shared(editor, def);
    let carries_mask = editor.is_phi(user) && editor.results(user).any(is_shared);
    let is_mask = editor.ty(value) != Ty::S1 && (takes_mask(editor, user) || carries_mask);
    !is_mask && !editor.is_debug(user)
}
