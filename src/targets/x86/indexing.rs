//! Loads and stores that add an index to their base themselves.
//!
//! LLVM's selector folds only a constant offset into an access. A combiner's rule cannot do more, as it rewrites only
//! pure operations. So this runs on the finished function.

use super::general::{POINTER, by_size, class_of, is_general};
use crate::mir::Opcode::{self, *};
use crate::mir::{Editor, Inst, InstData, Operand, Reg, Ty, name};
use crate::pipeline::Context;

/// The operations that only the general registers do on a scalar.
const ON_INTEGERS: &[Opcode] = &[
    Add, Sub, Mul, And, Or, Xor, Shl, Lshr, Ashr, Icmp, Zext, Sext, PtrAdd, Bswap,
];

pub(super) fn fold_indices(editor: &mut Editor, _: &Context) {
    editor.edit_each(|editor, it| matches!(editor.opcode(it), Load | Store), fold);
}

/// `base + scale * index + displacement`
struct Address {
    base: Reg,
    scale: i64,
    index: Reg,
    displacement: i64,
}

/// Replaces `inst` if it is an access with an index.
fn fold(editor: &mut Editor, inst: Inst) -> Option<()> {
    let &[Operand::Reg(value, _), Operand::Reg(pointer, _)] = editor.operands(inst) else {
        return None;
    };
    let address = address(editor, inst, pointer)?;
    let mem = editor.inst(inst).mem()?;
    let ty = editor.ty(value);
    let is_plain = editor.mem(mem).ty.bits() == ty.bits() && !editor.mem(mem).is_atomic();
    if !is_plain || editor.ty(pointer) != POINTER || !is_in_general_register(editor, inst, value) {
        return None;
    }
    let mut args = vec![
        editor.copy_into(inst, name!("gr64"), address.base).into(),
        Operand::Imm(address.scale),
        editor
            .copy_into(inst, name!("gr64_nosp"), address.index)
            .into(),
        Operand::Imm(address.displacement),
        Operand::NO_REGISTER,
    ];
    let access = |names| {
        let mut data = InstData::target(by_size(ty, names));
        data.set_mems(mem, 1);
        data
    };
    if editor.opcode(inst) == Store {
        args.push(editor.copy_into(inst, class_of(ty).into(), value).into());
        let store = access(["MOV8mr", "MOV16mr", "MOV32mr", "MOV64mr"]);
        editor.replace(inst, store, &args);
    } else {
        let loaded = editor.reg_in_class(ty, class_of(ty).into());
        let load = access(["MOV8rm", "MOV16rm", "MOV32rm", "MOV64rm"]);
        editor.insert(inst, load, &[loaded], &args);
        editor.replace(inst, Copy, &[loaded.into()]);
    }
    Some(())
}

/// Whether the `value` of this load or store is sure to be.
fn is_in_general_register(editor: &Editor, access: Inst, value: Reg) -> bool {
    let ty = editor.ty(value);
    let is_on_integers = |it: Inst| ON_INTEGERS.contains(&editor.opcode(it));
    // Anything else of 16 bits or more may be a float.
    let is_integer = ty == POINTER || ty == Ty::S8;
    let suits = || match editor.opcode(access) {
        Load => is_integer || editor.users(value).any(is_on_integers),
        // LLVM stores a constant with no register.
        _ => editor.definition(value).is_some_and(|maker| {
            is_on_integers(maker) || is_integer && editor.opcode(maker) != Constant
        }),
    };
    is_general(ty, 8) && suits()
}

fn address(editor: &Editor, access: Inst, pointer: Reg) -> Option<Address> {
    let (sum, displacement) = displaced(editor, pointer).unwrap_or((pointer, 0));
    // Otherwise the sum stays or comes from afar, and two more registers would live as long.
    let maker = editor.definition(sum)?;
    if editor.home(maker) != editor.home(access) || !is_only_accessed(editor, sum) {
        return None;
    }
    let (base, scale, index) = match (editor.opcode(maker), editor.args(maker)) {
        (PtrAdd, &[Operand::Reg(base, _), Operand::Reg(index, _)]) => (base, 1, index),
        (Copy, &[Operand::Reg(scaled, _)]) => terms_of_lea(editor, editor.definition(scaled)?)?,
        _ => return None,
    };
    editor.constant(index).is_none().then_some(Address {
        base,
        scale,
        index,
        displacement,
    })
}

/// The base, scale and index of an address that the combiner has made.
fn terms_of_lea(editor: &Editor, inst: Inst) -> Option<(Reg, i64, Reg)> {
    let is_lea = editor.inst(inst).name == name!("LEA64r");
    match *editor.args(inst) {
        [
            Operand::Reg(base, _),
            Operand::Imm(scale),
            Operand::Reg(index, _),
            Operand::Imm(0),
            _,
        ] if is_lea => Some((base, scale, index)),
        _ => None,
    }
}

/// The pointer and the constant of which `pointer` is the sum, if an instruction can hold that constant.
fn displaced(editor: &Editor, pointer: Reg) -> Option<(Reg, i64)> {
    let maker = editor.definition(pointer)?;
    let &[Operand::Reg(base, _), Operand::Reg(offset, _)] = editor.args(maker) else {
        return None;
    };
    let offset = editor.constant(offset)?;
    let is_short_sum = editor.opcode(maker) == PtrAdd && i32::try_from(offset).is_ok();
    is_short_sum.then_some((base, offset))
}

/// Whether `sum` has few users, each of which accesses it or adds a constant to it.
fn is_only_accessed(editor: &Editor, sum: Reg) -> bool {
    const MOST_USERS: u32 = 3;
    let accesses = |user: Inst| match editor.opcode(user) {
        PtrAdd => editor
            .result(user)
            .and_then(|it| displaced(editor, it))
            .is_some(),
        Load | Store => editor.operands(user)[1].reg() == Some(sum),
        _ => false,
    };
    editor.use_count(sum) <= MOST_USERS && editor.users(sum).all(accesses)
}
