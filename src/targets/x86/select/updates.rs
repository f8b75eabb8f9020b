//! A load, an operation and a store to the same place become one instruction.

use super::accesses::{Access, accessing, unchanged_since};
use super::comparisons::{NO_SIGN, NOT_EQUAL};
use super::flags::{code_of, reads_flags};
use super::{dead_flags, flags, general, immediate, local_maker, own_maker, pair, sized};
use crate::mir::Opcode::{self, *};
use crate::mir::{Editor, Inst, Marks, Name, NameSet, Operand, Reg, Ty, low_mask};
use crate::targets::x86::general::is_general;

/// How many instructions may lie between the load and the store.
const FARTHEST: usize = 16;

/// `store` has place `at` in its block. With `None`, nothing was changed.
pub(super) fn update_in_place(editor: &mut Editor, store: Access, at: usize) -> Option<()> {
    if store.mem.is_volatile() {
        return None;
    }
    update(editor, store, at)
        .or_else(|| count_down(editor, store, at))
        .or_else(|| step_and_test(editor, store, at))
}

/// A store of what an operation makes of a load from the same place.
fn update(editor: &mut Editor, store: Access, at: usize) -> Option<()> {
    let operation = own_maker(editor, store.inst, store.value)?;
    let opcode = editor.opcode(operation);
    let is_fit = matches!(opcode, Add | PtrAdd | Sub | And | Or | Xor)
        && is_general(editor.ty(store.value), 8);
    let [x, y] = pair(editor, operation).filter(|_| is_fit)?;
    let reads_place =
        |value| load_of_place(editor, store, at, own_maker(editor, store.inst, value)?);
    let (load, other) = match reads_place(x) {
        Some(load) => (load, y),
        None => (reads_place(y).filter(|_| opcode != Sub)?, x),
    };
    if update_byte(editor, opcode, [store, load], other).is_some() {
        return Some(());
    }
    let ty = editor.ty(other);
    let mut args = store.operands(editor);
    let constant = immediate(editor, other);
    let step = constant.filter(|_| matches!(opcode, Add | PtrAdd));
    let name = match (step.and_then(|it| by_one(ty, it)), constant) {
        (Some(name), _) => name,
        (None, Some(constant)) => {
            args.push(Operand::Imm(constant));
            with_immediate(opcode, ty)
        }
        (None, None) => {
            args.push(general(editor, store.inst, other));
            with_register(opcode, ty)
        }
    };
    args.push(dead_flags());
    let data = accessing(editor, name, &[store.mem, load.mem]);
    editor.replace(store.inst, data, &args);
    Some(())
}

/// Logic with a constant that changes only one byte needs only that of its number.
fn update_byte(
    editor: &mut Editor,
    opcode: Opcode,
    [store, load]: [Access; 2],
    mask: Reg,
) -> Option<()> {
    let number = editor.constant(mask)?;
    let changed = match opcode {
        And => !number,
        Or | Xor => number,
        _ => return None,
    };
    let changed = changed as u64 & low_mask(editor.ty(mask).bits());
    let place = changed.checked_ilog2()? / 8;
    let is_one_byte = changed.trailing_zeros() / 8 == place;
    let address = store
        .address
        .displaced(place.into())
        .filter(|_| is_one_byte)?;
    let mut args = Access { address, ..store }.operands(editor);
    let byte = (number >> (8 * place)) as i8;
    args.extend([Operand::Imm(byte.into()), dead_flags()]);
    let parts = [store, load].map(|it| it.mem.part(place, Ty::S8));
    let data = accessing(editor, with_immediate(opcode, Ty::S8), &parts);
    editor.replace(store.inst, data, &args);
    Some(())
}

/// A store of `x - n` to where `x` was loaded from, directly before a comparison of `x` with `n`. One `SUB` does all three.
fn count_down(editor: &mut Editor, store: Access, at: usize) -> Option<()> {
    static COMPARISONS: NameSet = NameSet::new(&["CMP8ri", "CMP16ri", "CMP32ri", "CMP64ri32"]);
    let sum = own_maker(editor, store.inst, store.value).filter(|&it| editor.opcode(it) == Add)?;
    let [x, addend] = pair(editor, sum).filter(|it| editor.use_count(it[0]) == 2)?;
    let step = Operand::Imm(editor.constant(addend)?.checked_neg()?);
    let comparison = following(editor, store.inst, at).next()?;
    let is_fit = COMPARISONS.contains(editor.inst(comparison).name)
        && editor.arg(comparison, 0) == Some(x)
        && editor.args(comparison)[1] == step;
    let maker = editor.definition(x).filter(|_| is_fit)?;
    let load = load_of_place(editor, store, at, maker)?;
    let mut args = store.operands(editor);
    args.extend([step, flags(Marks::IMPLICIT_DEF)]);
    let data = accessing(
        editor,
        with_immediate(Sub, editor.ty(x)),
        &[store.mem, load.mem],
    );
    editor.replace(store.inst, data, &args);
    editor.remove(comparison);
    Some(())
}

/// A store of `x + n` to where `x` was loaded from, directly before a test of that sum for zero or its sign.
fn step_and_test(editor: &mut Editor, store: Access, at: usize) -> Option<()> {
    static TESTS: NameSet = NameSet::new(&["TEST8rr", "TEST16rr", "TEST32rr", "TEST64rr"]);
    let sum =
        local_maker(editor, store.inst, store.value).filter(|&it| editor.opcode(it) == Add)?;
    let [x, addend] = pair(editor, sum)?;
    let step = immediate(editor, addend)?;
    let mut later = following(editor, store.inst, at);
    let (test, reader) = (later.next()?, later.next()?);
    let is_fit = TESTS.contains(editor.inst(test).name)
        && pair(editor, test) == Some([store.value; 2])
        && editor.use_count(store.value) == 3
        && matches!(code_of(editor, reader)? | 1, NOT_EQUAL | NO_SIGN)
        && later.next().is_none_or(|it| !reads_flags(editor, it));
    drop(later);
    let load = own_maker(editor, store.inst, x).filter(|_| is_fit)?;
    let load = load_of_place(editor, store, at, load)?;
    let ty = editor.ty(x);
    let mut args = store.operands(editor);
    let name = by_one(ty, step).unwrap_or_else(|| {
        args.push(Operand::Imm(step));
        with_immediate(Add, ty)
    });
    args.push(flags(Marks::IMPLICIT_DEF));
    let data = accessing(editor, name, &[store.mem, load.mem]);
    editor.remove(test);
    editor.replace(store.inst, data, &args);
    Some(())
}

/// `maker`, if it loads from where `store` stores, and nothing between them may change that place.
fn load_of_place(editor: &Editor, store: Access, at: usize, maker: Inst) -> Option<Access> {
    let load = unchanged_since(editor, store.inst, at, FARTHEST).find(|&it| it == maker)?;
    Access::of(editor, load).filter(|it| it.address == store.address)
}

/// The instructions after `inst`, which has place `at` in its block.
fn following(editor: &Editor, inst: Inst, at: usize) -> impl Iterator<Item = Inst> {
    let insts = editor
        .home(inst)
        .map(|it| &editor.block(it).insts[at + 1..]);
    let later = insts.into_iter().flatten().copied();
    later.filter(|&it| !editor.is_debug(it) && !editor.is_removed(it))
}

fn by_one(ty: Ty, step: i64) -> Option<Name> {
    match step {
        1 => Some(sized!(ty, 8: "INC8m", 16: "INC16m", 32: "INC32m", 64: "INC64m")),
        -1 => Some(sized!(ty, 8: "DEC8m", 16: "DEC16m", 32: "DEC32m", 64: "DEC64m")),
        _ => None,
    }
}

fn with_immediate(opcode: Opcode, ty: Ty) -> Name {
    match opcode {
        Sub => sized!(ty, 8: "SUB8mi", 16: "SUB16mi", 32: "SUB32mi", 64: "SUB64mi32"),
        And => sized!(ty, 8: "AND8mi", 16: "AND16mi", 32: "AND32mi", 64: "AND64mi32"),
        Or => sized!(ty, 8: "OR8mi", 16: "OR16mi", 32: "OR32mi", 64: "OR64mi32"),
        Xor => sized!(ty, 8: "XOR8mi", 16: "XOR16mi", 32: "XOR32mi", 64: "XOR64mi32"),
        _ => sized!(ty, 8: "ADD8mi", 16: "ADD16mi", 32: "ADD32mi", 64: "ADD64mi32"),
    }
}

fn with_register(opcode: Opcode, ty: Ty) -> Name {
    match opcode {
        Sub => sized!(ty, 8: "SUB8mr", 16: "SUB16mr", 32: "SUB32mr", 64: "SUB64mr"),
        And => sized!(ty, 8: "AND8mr", 16: "AND16mr", 32: "AND32mr", 64: "AND64mr"),
        Or => sized!(ty, 8: "OR8mr", 16: "OR16mr", 32: "OR32mr", 64: "OR64mr"),
        Xor => sized!(ty, 8: "XOR8mr", 16: "XOR16mr", 32: "XOR32mr", 64: "XOR64mr"),
        _ => sized!(ty, 8: "ADD8mr", 16: "ADD16mr", 32: "ADD32mr", 64: "ADD64mr"),
    }
}
