//! The pass `fold-offsets`. The address of a part of a global names that part in its `ADRP`, and so needs no sum.
//!
//! Only a part that is accessed, or that the global's size covers, is named. It lies within the global, and so is as
//! near as the code model promises.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Operand, Reg, name};
use crate::passes::Context;

/// SelectionDAG's limit, which suits every object format.
const FARTHEST: i64 = 1 << 20;

/// Each part takes an `ADRP` of its own, where two instructions make an address for all.
const MOST_PARTS: u32 = 2;

pub(super) fn fold_offsets(editor: &mut Editor, context: &Context) {
    let is_rare = |editor: &Editor, sum| {
        let address = editor.result(sum);
        address.is_some_and(|it| editor.use_count(it) <= MOST_PARTS)
    };
    let is_foldable = |editor: &Editor, inst| {
        let accessed = part_of_global(editor, inst).map(|(_, sum, _)| sum);
        let sum = accessed.or_else(|| Some(place_in_global(editor, context, inst)?.0));
        sum.is_some_and(|it| is_rare(editor, it))
    };
    editor.edit_each(is_foldable, |editor, inst| {
        if let Some((place, sum, offset)) = part_of_global(editor, inst) {
            let address = moved_address(editor, inst, sum, offset)?;
            editor.set_arg(inst, place, address);
        } else {
            let (sum, offset) = place_in_global(editor, context, inst)?;
            let address = moved_address(editor, inst, sum, offset)?;
            editor.replace(inst, Copy, &[address.into()]);
        }
        Some(())
    });
}

/// The address that lies `offset` bytes past that of `sum`, which is a `G_ADD_LOW`.
fn moved_address(editor: &mut Editor, before: Inst, sum: Inst, offset: i64) -> Option<Reg> {
    let page = editor.definition(editor.arg(sum, 0)?)?;
    let [high, low] = [(page, 0), (sum, 1)].map(|(inst, at)| editor.args(inst)[at]);
    let (high, low) = (moved(editor, high, offset)?, moved(editor, low, offset)?);
    let ty = editor.result_ty(sum);
    let new_page = editor.compute(before, *editor.inst(page), ty, &[high]);
    editor.set_class(new_page, name!("gpr64"));
    Some(editor.compute(before, *editor.inst(sum), ty, &[new_page.into(), low]))
}

/// The `G_ADD_LOW` and the offset, if `inst` points into a global for users that do not all access it.
fn place_in_global(editor: &Editor, context: &Context, inst: Inst) -> Option<(Inst, i64)> {
    let pointer = editor
        .result(inst)
        .filter(|_| editor.opcode(inst) == PtrAdd)?;
    let sum = made_by_low_sum(editor, editor.arg(inst, 0)?)?;
    let offset = editor.constant(editor.arg(inst, 1)?)?;
    let symbol = editor.symbol(editor.args(sum)[1])?;
    let size = i64::try_from(symbol.global_in(context.module)?.size).ok()?;
    let is_accessed = |user| part_of_global(editor, user).is_some();
    let is_inside = (1..size.min(FARTHEST)).contains(&offset);
    (is_inside && !editor.users(pointer).all(is_accessed)).then_some((sum, offset))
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
