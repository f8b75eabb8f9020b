//! The pass `split-pairs`. Two words that only pass through a Q register on their way from or to memory are loaded or
//! stored one by one, and LLVM makes an `ldp` or `stp` of that.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, InstData, Reg, Ty};
use crate::passes::Context;

const WORD_BYTES: u32 = 8;

pub(super) fn split_pairs(editor: &mut Editor, _: &Context) {
    if !editor.regs.values().any(|reg| reg.ty.bits() == 128) {
        return;
    }
    let may_split = |editor: &Editor, inst| matches!(editor.opcode(inst), UnmergeValues | Store);
    editor.edit_each(may_split, |editor, inst| match editor.opcode(inst) {
        Store => split_store(editor, inst),
        _ => split_load(editor, inst),
    });
}

fn split_load(editor: &mut Editor, parting: Inst) -> Option<()> {
    let &[low, high, pair] = editor.operands(parting) else {
        return None;
    };
    let words = [low.reg()?, high.reg()?];
    let load = editor.defined_by(pair.reg()?, Load)?;
    let pointer = editor.arg(load, 0)?;
    // A float is better off where it is.
    let is_for_floats = |word| {
        editor
            .users(word)
            .any(|it| editor.opcode(it).takes_float(0))
    };
    if !is_plain_pair(editor, load, pair.reg()?, words) || words.into_iter().any(is_for_floats) {
        return None;
    }
    for (place, word) in (0..).zip(words) {
        let (data, address) = word_access(editor, load, pointer, place)?;
        editor.insert(load, data, &[word], &[address.into()]);
    }
    editor.remove(parting);
    Some(())
}

fn split_store(editor: &mut Editor, store: Inst) -> Option<()> {
    let (pair, pointer) = (editor.arg(store, 0)?, editor.arg(store, 1)?);
    let joining = (editor.defined_by(pair, MergeValues)).or(editor.defined_by(pair, BuildVector))?;
    let &[low, high] = editor.args(joining) else {
        return None;
    };
    let words = [low.reg()?, high.reg()?];
    // Other constants take longer to make than to load.
    let is_costly = |&word: &Reg| editor.is_constant(word) && editor.constant(word) != Some(0);
    if !is_plain_pair(editor, store, pair, words) || words.iter().all(is_costly) {
        return None;
    }
    for (place, word) in (0..).zip(words) {
        let (data, address) = word_access(editor, store, pointer, place)?;
        editor.insert(store, data, &[], &[word.into(), address.into()]);
    }
    editor.remove(store);
    Some(())
}

fn is_plain_pair(editor: &Editor, access: Inst, pair: Reg, words: [Reg; 2]) -> bool {
    let mem = editor.inst(access).mem().map(|it| editor.mem(it));
    mem.is_some_and(|it| it.bytes() == 2 * WORD_BYTES && !it.is_volatile() && !it.is_atomic())
        && editor.use_count(pair) == 1
        && editor.ty(pair).bits() == 128
        && !editor.ty(words[0]).is_vector()
}

/// The instruction and the address for one word of `access`.
fn word_access(
    editor: &mut Editor,
    access: Inst,
    pointer: Reg,
    place: u32,
) -> Option<(InstData, Reg)> {
    let mut data = *editor.inst(access);
    let mem = editor.mem(data.mem()?).part(place * WORD_BYTES, Ty::S64);
    data.set_mems(editor.add_mem(mem), 1);
    if place == 0 {
        return Some((data, pointer));
    }
    let (base, offset) = editor.base_and_offset(pointer);
    let offset = editor.int(access, Ty::S64, offset.wrapping_add(WORD_BYTES.into()));
    let args = [base.into(), offset.into()];
    Some((
        data,
        editor.compute(access, PtrAdd, editor.ty(pointer), &args),
    ))
}
