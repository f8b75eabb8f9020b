//! The structurizer's masks, which say which lanes are waiting. They are the wave's, and change while a lane is off.

use cranelift_entity::EntitySet;

use crate::mir::{Editor, Function, Inst, NameSet, Opcode, Reg, Ty, name};
use crate::pipeline::Context;

/// Pins each PHI and copy that brings a mask to the scalar bank.
pub(super) fn share(editor: &mut Editor, _: &Context) {
    if editor.layout().len() == 1 {
        return;
    }
    let takers = editor.find_all(|editor, inst| takes_mask(editor, inst));
    let mut masks: Vec<Reg> = takers.iter().flat_map(|&it| editor.sources(it)).collect();
    let mut seen = EntitySet::new();
    while let Some(mask) = masks.pop() {
        // An `s1` is the condition beside the mask.
        let is_new = editor.ty(mask) != Ty::S1 && seen.insert(mask);
        let carries = |&it: &Inst| editor.is_phi(it) || editor.opcode(it) == Opcode::Copy;
        let Some(carrier) = editor.definition(mask).filter(|it| is_new && carries(it)) else {
            continue;
        };
        masks.extend(editor.sources(carrier));
        if editor.reg(mask).class.is_none() {
            editor.set_class(mask, name!("sgpr"));
        }
    }
}

/// Whether `inst` needs the latest value of the wave's mask, not the one that some lane last saw.
pub(super) fn takes_mask(editor: &Function, inst: Inst) -> bool {
    static OPCODES: NameSet = NameSet::new(&["SI_ELSE", "SI_LOOP"]);
    static INTRINSICS: NameSet = NameSet::after("llvm.amdgcn.", &["if.break", "end.cf"]);
    match editor.opcode(inst) {
        Opcode::Target => OPCODES.contains(editor.inst(inst).name),
        opcode if opcode.is_intrinsic() => INTRINSICS.contains(editor.intrinsic_name(inst)),
        _ => false,
    }
}

/// Moves each `end.cf` up to the PHIs of its block. What stood before it would run without the lanes that are waiting,
/// and so would the copies that LLVM makes of the PHIs.
pub(super) fn rejoin_first(editor: &mut Editor, _: &Context) {
    static VECTOR_OPCODES: NameSet = NameSet::new(&["V_*", "S_BFE_*", "G_AMDGPU_COPY_*"]);
    for block in editor.layout().to_vec() {
        let insts = &editor.block(block).insts;
        let start = insts.iter().take_while(|&&it| editor.is_phi(it)).count();
        let computes = |inst: Inst| {
            let opcode = editor.opcode(inst);
            opcode.is_pure() && opcode != Opcode::IntrinsicConvergent
                || editor.is_debug(inst)
                || VECTOR_OPCODES.contains(editor.inst(inst).name)
        };
        let end = start
            + insts[start..]
                .iter()
                .take_while(|&&it| computes(it))
                .count();
        let is_rejoin = |&&inst: &&Inst| editor.intrinsic_name(inst) == name!("llvm.amdgcn.end.cf");
        let Some(&rejoin) = insts.get(end).filter(is_rejoin) else {
            continue;
        };
        let mask = editor.sources(rejoin).next();
        let makes_mask = |&inst: &Inst| editor.results(inst).any(|def| Some(def) == mask);
        let maker = insts[start..end].iter().position(makes_mask);
        let place = maker.map_or(start, |index| start + index + 1);
        editor.order_mut(block)[place..=end].rotate_right(1);
    }
}
