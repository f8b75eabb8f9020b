//! The pass `fold-offsets`. An access to a part of a global names that part in its `ADRP`, and so needs no sum.
//!
//! What is accessed lies within the global, and so is as near as the code model promises.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Operand, Reg, name};
use crate::passes::Context;

/// SelectionDAG's limit, which suits every object format.
const FARTHEST: i64 = 1 << 20;

/// Each part takes an `ADRP` of its own, where two instructions make an address for all.
const MOST_PARTS: u32 = 2;

pub(super) fn fold_offsets(editor: &mut Editor, _: &Context) {
    let is_foldable = |editor: &Editor, inst| {
        let address = part_of_global(editor, inst).and_then(|(_, sum, _)| editor.result(sum));
        address.is_some_and(|it| editor.use_count(it) <= MOST_PARTS)
    };
    editor.edit_each(is_foldable, |editor, access| {
        let (place, sum, offset) = part_of_global(editor, access)?;
        let page = editor.definition(editor.arg(sum, 0)?)?;
        let [high, low] = [(page, 0), (sum, 1)].map(|(inst, at)| editor.args(inst)[at]);
        let (high, low) = (moved(editor, high, offset)?, moved(editor, low, offset)?);
        let ty = editor.result_ty(sum);
        let new_page = editor.compute(access, *editor.inst(page), ty, &[high]);
        editor.set_class(new_page, name!("gpr64"));
        let address = editor.compute(access, *editor.inst(sum), ty, &[new_page.into(), low]);
        editor.set_arg(access, place, address);
        Some(())
    });
}

/// Which argument of `access` is its address, the `G_ADD_LOW` that it counts from, and by how many bytes.
fn part_of_global(editor: &Editor, access: Inst) -> Option<(usize, Inst, i64)> {
    let place = match editor.opcode(access) {
        Load | Sextload | Zextload => 0,
        Store => 1,
        _ => return None,
    };
    let (base, offset) = editor.base_and_offset(editor.arg(access, place)?);
    let sum = made_by_low_sum(editor, base)?;
    (1..FARTHEST)
        .contains(&offset)
        .then_some((place, sum, offset))
}

fn made_by_low_sum(editor: &Editor, address: Reg) -> Option<Inst> {
    let is_named = |inst: &Inst, name| editor.inst(*inst).name == name;
    let sum = editor
        .definition(address)
        .filter(|it| is_named(it, name!("G_ADD_LOW")))?;
    let page = editor.definition(editor.arg(sum, 0)?)?;
    is_named(&page, name!("ADRP")).then_some(sum)
}

fn moved(editor: &mut Editor, operand: Operand, offset: i64) -> Option<Operand> {
    let symbol = editor.symbol(operand).filter(|it| it.offset == 0)?;
    Some(editor.add_symbol(symbol.with_offset(offset)))
}
