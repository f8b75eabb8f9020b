//! LLVM's strength reduction often leaves a counter that a loop reads only with a fixed term added. Counting from the
//! sum saves that addition in every trip.

use crate::mir::{Block, Cfg, Editor, Flags, Inst, Opcode, Reg, Uniformity};
use crate::pipeline::Context;

/// `counter = phi(start, next)`, which is read only by `next = counter + step` and by `sum = counter + term`.
struct Induction {
    phi: Inst,
    /// Which argument of `phi` the start is, and the block that it comes from.
    start: (usize, Block),
    increment: Inst,
    addition: Inst,
    term: Reg,
}

pub(super) fn count_from_sums(editor: &mut Editor, _: &Context) {
    let cfg = Cfg::of(editor);
    let mut inductions = Vec::new();
    for &block in editor.layout().iter().filter(|&&it| cfg.is_reachable(it)) {
        let phis = editor.phis(block);
        inductions.extend(phis.filter_map(|phi| recognize(editor, &cfg, block, phi)));
    }
    if inductions.is_empty() {
        return;
    }
    // An access takes a scalar base with each lane's offset for free, so a scalar counter stays one.
    let uniformity = Uniformity::of(editor);
    inductions
        .retain(|it| uniformity.is_uniform(it.term) || uniformity.gives_divergent(editor, it.phi));
    for induction in inductions {
        fold_term(editor, &induction);
    }
}

/// The other operand, if `inst` adds it to `counter`.
fn added_to(editor: &Editor, inst: Inst, counter: Reg) -> Option<Reg> {
    let (first, second) = (editor.arg(inst, 0)?, editor.arg(inst, 1)?);
    match editor.opcode(inst) {
        Opcode::Add | Opcode::PtrAdd if first == counter => Some(second),
        Opcode::Add => Some(first),
        _ => None,
    }
}

fn recognize(editor: &Editor, cfg: &Cfg, header: Block, phi: Inst) -> Option<Induction> {
    let counter = editor.result(phi).filter(|&it| editor.use_count(it) == 2)?;
    if editor.incoming(phi).count() != 2 {
        return None;
    }
    let is_entry = |(_, from): (Reg, Block)| !cfg.dominates(header, from);
    let entry = editor.incoming(phi).position(is_entry)?;
    let (_, preheader) = editor.incoming(phi).nth(entry)?;
    let (next, _) = editor.incoming(phi).nth(1 - entry)?;
    let increment = editor.definition(next)?;
    let is_stepped = editor.sources(increment).any(|it| it == counter)
        && added_to(editor, increment, counter).is_some()
        && editor.use_count(next) == 1;
    if !is_stepped {
        return None;
    }
    let addition = editor.users(counter).find(|&it| it != increment)?;
    let term = added_to(editor, addition, counter)?;
    let is_fixed = cfg.dominates(editor.home(editor.definition(term)?)?, preheader);
    // An access takes a constant for free.
    let pays = !editor.is_constant(term);
    (is_fixed && pays).then_some(Induction {
        phi,
        start: (2 * entry, preheader),
        increment,
        addition,
        term,
    })
}

fn fold_term(editor: &mut Editor, induction: &Induction) -> Option<()> {
    let (index, preheader) = induction.start;
    let counter = editor.result(induction.phi)?;
    let sum = editor.result(induction.addition)?;
    let args = [
        editor.arg(induction.phi, index)?.into(),
        editor.current(induction.term).into(),
    ];
    let opcode = editor.opcode(induction.addition);
    let start = editor.compute(editor.end_of(preheader), opcode, editor.ty(sum), &args);
    editor.set_arg(induction.phi, index, start);
    // The new counter may wrap where the old one did not.
    editor.inst_mut(induction.increment).flags = Flags::default();
    editor.replace_uses(sum, counter);
    Some(())
}
