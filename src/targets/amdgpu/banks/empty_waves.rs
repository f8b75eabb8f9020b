//! Uniform branches that may run with no lane switched on.
//!
//! A kill, or the end of whole-quad mode, can switch off the last lane of a divergent branch, and the wave then runs on to
//! the end of that branch. The vector unit writes nothing meanwhile, and its comparisons are false. So a loop that is
//! counted in vector registers would never end, unless a false comparison leaves it.
//!
//! A call may come meanwhile, so this goes for every branch of a function that a pixel shader may call.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::legalize::Refusal;
use crate::mir::{
    Block, Editor, Function, Inst, LaneFacts, Module, NameSet, Opcode, Operand, Reg, Ty, name,
};
use crate::pipeline::Context;
use crate::rules::Subtarget;
use crate::targets::amdgpu::abi::Abi;
use crate::targets::amdgpu::uniformity::{Uniformity, Waves};

/// Runs on a function that has banks.
pub(super) fn check(editor: &mut Editor, context: &Context) -> Result<(), Refusal> {
    let ends = editor.layout().iter().flat_map(|&block| {
        let last_two = editor.block(block).insts.iter().rev().take(2);
        last_two.map(move |&inst| (block, inst))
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
    let cycles = plain_cycles(editor, uniformity.block_order());
    let mut seen = EntitySet::new();
    for (block, branch, condition) in branches {
        if !starts_empty && !uniformity.is_parted(block) {
            continue;
        }
        let if_true = editor.args(branch).iter().find_map(|arg| arg.block());
        let mut successors = editor.block(block).successors.iter().map(|it| it.block);
        let if_false = successors.find(|&it| Some(it) != if_true);
        let Some((if_true, if_false)) = if_true.zip(if_false) else {
            continue;
        };
        if cycles[if_false] != cycles[block] {
            continue;
        } else if cycles[if_true] != cycles[block] {
            invert(editor, block, branch, [if_true, if_false]);
        } else if is_counted(editor, &uniformity, condition, &mut seen) {
            let reason = "this branch may run with no lane switched on, and its loop is counted in vector registers";
            return Err(Refusal::stated(branch, reason));
        }
    }
    Ok(())
}

/// Gives the blocks that an empty wave can go round the same one of them. It never repeats at an `SI_LOOP`.
fn plain_cycles(editor: &Editor, order: &[Block]) -> SecondaryMap<Block, Option<Block>> {
    let mut predecessors = editor.predecessors();
    for &block in order {
        let mut ends = editor.block(block).insts.iter().rev().take(2);
        let is_latch = ends.any(|&it| editor.inst(it).name == name!("SI_LOOP"));
        let exit = Waves.waiting_place(editor, block).filter(|_| is_latch);
        for edge in &editor.block(block).successors {
            if exit.is_some_and(|exit| exit != edge.block) {
                predecessors[edge.block].retain(|from| *from != block);
            }
        }
    }
    // Kosaraju's second search, as `order` is a reverse post-order.
    let mut cycles = SecondaryMap::new();
    for &first in order {
        let mut pending = vec![first];
        while let Some(block) = pending.pop() {
            if Option::is_none(&cycles[block]) {
                cycles[block] = Some(first);
                pending.extend(&predecessors[block]);
            }
        }
    }
    cycles
}

/// Swaps the ways of a branch on a mask, so that an empty wave takes the other.
fn invert(editor: &mut Editor, block: Block, branch: Inst, [if_true, if_false]: [Block; 2]) {
    let condition = editor.args(branch)[0];
    let [ones, inverse] = [(); 2].map(|()| editor.reg_in_class(Ty::S1, name!("vcc")));
    editor.insert(branch, Opcode::Constant, &[ones], &[Operand::int(1, 1)]);
    editor.insert(branch, Opcode::Xor, &[inverse], &[condition, ones.into()]);
    editor.insert(
        branch,
        Opcode::Brcond,
        &[],
        &[inverse.into(), if_false.into()],
    );
    editor.insert(branch, Opcode::Br, &[], &[if_true.into()]);
    editor.remove(branch);
    if let Some(&jump) = editor.block(block).insts.last() {
        editor.remove(jump);
    }
}

/// Whether an instruction that reads the first lane may find none. Elsewhere, LLVM skips its block.
pub(in crate::targets::amdgpu) fn may_run_empty(
    function: &Function,
    module: &Module,
    subtarget: &Subtarget,
) -> bool {
    static SETS_LANES: NameSet = NameSet::after("llvm.amdgcn.", &["init.*"]);
    let sets_lanes = |inst| SETS_LANES.contains(function.intrinsic_name(inst));
    Abi { module, function }.may_start_without_lanes(subtarget)
        || may_lose_lanes(function, module)
        || function.insts().any(sets_lanes)
}

fn may_lose_lanes(function: &Function, module: &Module) -> bool {
    static KILLS: NameSet = NameSet::after("llvm.amdgcn.", &["kill", "wqm.demote"]);
    let kills = |inst| KILLS.contains(function.intrinsic_name(inst));
    Abi { module, function }.is_pixel_shader() || function.insts().any(kills)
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
