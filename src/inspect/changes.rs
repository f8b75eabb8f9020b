//! What a pass changed, found by comparing the function before it with the function after.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use crate::mir::{Function, Inst, Operand};

/// What became of one instruction of the input, or of what earlier passes made of it.
#[derive(Default)]
pub(super) struct Change {
    /// In the function before the pass.
    pub old: Vec<Inst>,
    /// In the function after it.
    pub new: Vec<Inst>,
}

/// By origin. An instruction that only reads the replacement of a value has not changed.
pub(super) fn changes(before: &Function, after: &Function) -> BTreeMap<Option<Inst>, Change> {
    let present: HashSet<Inst> = after.insts().collect();
    let defined = after.insts().flat_map(|inst| after.results(inst));
    let defined: HashSet<_> = defined.collect();
    let is_same_operand = |(old, new): (&Operand, &Operand)| match (old.reg(), new.reg()) {
        (Some(old), Some(new)) => old == new || !defined.contains(&old),
        _ => old == new,
    };
    let is_same = |inst: Inst| {
        let (old, new) = (before.operands(inst), after.operands(inst));
        before.opcode_name(inst) == after.opcode_name(inst)
            && before.inst(inst).flags == after.inst(inst).flags
            && before.inst(inst).mem() == after.inst(inst).mem()
            && old.len() == new.len()
            && old.iter().zip(new).all(is_same_operand)
    };
    let stays = |&inst: &Inst| present.contains(&inst) && is_same(inst);
    let kept: HashSet<Inst> = before.insts().filter(stays).collect();

    let mut changes: BTreeMap<Option<Inst>, Change> = BTreeMap::new();
    let differs = |function: &Function, inst| !kept.contains(&inst) && !function.is_debug(inst);
    for inst in before.insts().filter(|&it| differs(before, it)) {
        let origin = before.origin(inst);
        changes.entry(origin).or_default().old.push(inst);
    }
    for inst in after.insts().filter(|&it| differs(after, it)) {
        let origin = after.origin(inst);
        changes.entry(origin).or_default().new.push(inst);
    }
    changes
}

/// The instructions that both functions have, and that now stand before one which they followed.
pub(super) fn moved(before: &Function, after: &Function) -> Vec<Inst> {
    let places: HashMap<Inst, usize> = before.insts().zip(0..).collect();
    let mut moved = Vec::new();
    let mut least_behind = usize::MAX;
    for inst in after.insts().collect::<Vec<_>>().into_iter().rev() {
        match places.get(&inst).copied() {
            _ if after.is_debug(inst) => {}
            Some(place) if place > least_behind => moved.push(inst),
            Some(place) => least_behind = place,
            None => {}
        }
    }
    moved.reverse();
    moved
}
