//! Conditions that are tested for the whole wave at once, so that a stray bit of one lane decides for all.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::legalize::Refusal;
use crate::mir::{Block, Editor, Inst, NameSet, Opcode, Reg, name};
use crate::pipeline::Context;

/// They read each bit of a mask, also those of lanes that are switched off.
static WHOLE_MASK_READERS: NameSet =
    NameSet::after("llvm.amdgcn.", &["ballot", "kill", "wqm.demote"]);
/// They switch lanes on or off in the middle of a block.
static LANE_SWITCHES: NameSet =
    NameSet::after("llvm.amdgcn.", &["kill", "wqm.demote", "init.*", "end.cf"]);

/// A comparison gives 0 in the lanes that are off. So LLVM's selector does not clear those lanes of a mask that is made
/// of comparisons, even if more lanes ran then. A `G_FREEZE` hides how the mask was made.
pub(super) fn hide_stale_masks(editor: &mut Editor, _: &Context) {
    let reads_whole_mask = |inst: Inst| match editor.opcode(inst) {
        Opcode::Brcond => true,
        opcode => opcode.is_intrinsic() && WHOLE_MASK_READERS.contains(editor.intrinsic_name(inst)),
    };
    let may_be_stale =
        |&mask: &Reg| editor.reg(mask).class != name!("sgpr") && !editor.is_constant(mask);
    let first_mask = |inst: Inst| editor.sources(inst).next().filter(may_be_stale);
    let mut stale = Vec::new();
    // The masks that are 0 in each lane that is off now.
    let mut clean = hashbrown::HashSet::new();
    for &block in editor.layout() {
        let insts = &editor.block(block).insts;
        let is_reader = |&inst: &Inst| reads_whole_mask(inst) && first_mask(inst).is_some();
        let Some(last) = insts.iter().rposition(is_reader) else {
            continue;
        };
        clean.clear();
        for &inst in &insts[..=last] {
            let opcode = editor.opcode(inst);
            let is_in = |set: &NameSet| set.contains(editor.intrinsic_name(inst));
            if reads_whole_mask(inst)
                && let Some(mask) = first_mask(inst).filter(|mask| !clean.contains(mask))
            {
                stale.push((block, inst, mask));
            }
            let is_clean = match opcode {
                Opcode::Icmp | Opcode::Fcmp => true,
                Opcode::And => editor.sources(inst).any(|it| clean.contains(&it)),
                Opcode::Or | Opcode::Xor => editor.sources(inst).all(|it| clean.contains(&it)),
                _ => editor.intrinsic_name(inst) == name!("llvm.amdgcn.class"),
            };
            if is_clean {
                clean.extend(editor.result(inst));
            } else if is_in(&LANE_SWITCHES) || editor.inst(inst).name == name!("INLINEASM") {
                clean.clear();
            }
        }
    }
    for (block, reader, mask) in stale {
        let (place, index) = match editor.opcode(reader) {
            Opcode::Brcond => (editor.end_of(block), 0),
            _ => (reader.into(), 1),
        };
        let hidden = editor.compute(place, Opcode::Freeze, editor.ty(mask), &[mask.into()]);
        editor.set_class(hidden, name!("vcc"));
        editor.set_arg(reader, index, hidden);
    }
}

/// Where lanes meet, LLVM takes a PHI of one uniform value and an undefined one for uniform, and leaves a plain branch on
/// it. Here the lanes of the undefined input hold anything. That is as good while they must not branch on it, but once it is
/// frozen they may, and would decide for the others.
pub(super) fn check_frozen_branches(editor: &mut Editor, _: &Context) -> Result<(), Refusal> {
    if !editor.may_have(Opcode::Freeze) {
        return Ok(());
    }
    let mut seen = [EntitySet::new(), EntitySet::new()];
    // Each instruction comes with whether a `G_FREEZE` lies between it and the branch.
    let mut waiting: Vec<(Inst, bool)> = Vec::new();
    let mut joins = SecondaryMap::<Block, Option<bool>>::new();
    for branch in editor.find_all(|editor, it| editor.opcode(it) == Opcode::Brcond) {
        waiting.push((branch, false));
        while let Some((inst, is_frozen)) = waiting.pop() {
            let opcode = editor.opcode(inst);
            // These make a branch divergent, or ask each lane.
            let ends_doubt = opcode.is_intrinsic() && opcode != Opcode::Intrinsic;
            let is_frozen = is_frozen || opcode == Opcode::Freeze;
            if ends_doubt || !seen[usize::from(is_frozen)].insert(inst) {
                continue;
            }
            let is_undefined = |input| editor.defined_by(input, Opcode::ImplicitDef).is_some();
            if is_frozen
                && editor.is_phi(inst)
                && editor.sources(inst).any(is_undefined)
                && let Some(home) = editor.home(inst)
                && *joins[home].get_or_insert_with(|| is_join(editor, home))
            {
                let reason =
                    "the whole wave branches on a frozen value that is undefined in some lanes";
                return Err(Refusal::stated(branch, reason));
            }
            let makers = editor.sources(inst).filter_map(|it| editor.definition(it));
            waiting.extend(makers.map(|maker| (maker, is_frozen)));
        }
    }
    Ok(())
}

/// Whether lanes meet in `block`.
fn is_join(editor: &Editor, block: Block) -> bool {
    static JOINS: NameSet = NameSet::after("llvm.amdgcn.", &["end.cf", "else"]);
    let joins = |&inst: &Inst| JOINS.contains(editor.intrinsic_name(inst));
    editor.block(block).insts.iter().any(joins)
}
