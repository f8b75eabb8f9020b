//! Uniform branches that may run with no lane switched on.
//!
//! A kill, or the end of whole-quad mode, can switch off the last lane of a divergent branch, and the wave then runs on to
//! the end of that branch. The vector unit writes nothing meanwhile, and its comparisons are false. So a loop that is
//! counted in vector registers would never end.
//!
//! A call may come meanwhile, so this goes for every branch of a function that a pixel shader may call.

use cranelift_entity::EntitySet;

use crate::legalize::Refusal;
use crate::mir::{Block, Editor, Inst, Module, NameSet, Opcode, Reg, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::abi::Abi;
use crate::targets::amdgpu::uniformity::Uniformity;

/// Runs on a function that has banks.
pub(super) fn check(editor: &mut Editor, context: &Context) -> Result<(), Refusal> {
    let ends = editor.layout().iter().flat_map(|&block| {
        let last_two = editor.block(block).insts.iter().rev().take(2);
        last_two.filter_map(move |&inst| Some((block, inst)))
    });
    let on_masks = ends.filter_map(|(block, branch)| {
        let condition = editor
            .arg(branch, 0)
            .filter(|_| editor.opcode(branch) == Opcode::Brcond)?;
        (editor.reg(condition).class != name!("sgpr")).then_some((block, branch, condition))
    });
    let branches: Vec<(Block, Inst, Reg)> = on_masks.collect();
    if branches.is_empty() {
        return Ok(());
    }
    let (module, function) = (context.module, &**editor);
    let starts_empty = Abi { module, function }.may_start_without_lanes(context.subtarget);
    if !starts_empty && !may_lose_lanes(editor, module) {
        return Ok(());
    }
    let uniformity = Uniformity::of(editor);
    let mut seen = EntitySet::new();
    for (block, branch, condition) in branches {
        if (starts_empty || uniformity.is_parted(block))
            && is_counted(editor, &uniformity, condition, &mut seen)
        {
            let reason = "this branch may run with no lane switched on, and its loop is counted in vector registers";
            return Err(Refusal::stated(branch, reason));
        }
    }
    Ok(())
}

fn may_lose_lanes(editor: &Editor, module: &Module) -> bool {
    static KILLS: NameSet = NameSet::after("llvm.amdgcn.", &["kill", "wqm.demote"]);
    let kills = |inst| KILLS.contains(editor.intrinsic_name(inst));
    let function = &**editor;
    Abi { module, function }.is_pixel_shader() || editor.insts().any(kills)
}

/// Whether `value` is computed from something that a loop carries. What lies behind a register in `seen` is not.
fn is_counted(
    editor: &Editor,
    uniformity: &Uniformity,
    value: Reg,
    seen: &mut EntitySet<Reg>,
) -> bool {
    let mut pending = vec![value];
    while let Some(reg) = pending.pop() {
        let Some(inst) = editor.definition(reg).filter(|_| seen.insert(reg)) else {
            continue;
        };
        let is_back_edge = |(_, from)| {
            editor
                .home(inst)
                .is_some_and(|it| uniformity.dominates(it, from))
        };
        if editor.is_phi(inst) && editor.incoming(inst).any(is_back_edge) {
            return true;
        }
        pending.extend(editor.sources(inst));
    }
    false
}
