//! Vector instructions that load less than a register by themselves.

use super::accesses::{Access, Operands, accessing, unchanged_since};
use super::{move_before, own_maker};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Name, NameSet, Reg, Ty, name};
use crate::targets::x86::lanes::bits_read;

/// How many instructions may lie between a load and its user. All lanes are often loaded before the first is inserted.
const FARTHEST_LANE: usize = 512;
/// How many instructions compute the index of such a load.
const LONGEST_INDEX: usize = 4;

/// An insertion loads its byte or half itself. LLVM folds only a load of the operand's own size.
pub(super) fn load_lane(editor: &mut Editor, inst: Inst, at: usize) -> Option<()> {
    let forms = [
        (name!("PINSRBrri"), name!("PINSRBrmi"), Ty::S8),
        (name!("PINSRWrri"), name!("PINSRWrmi"), Ty::S16),
        (name!("VPINSRBrri"), name!("VPINSRBrmi"), Ty::S8),
        (name!("VPINSRWrri"), name!("VPINSRWrmi"), Ty::S16),
    ];
    let &(_, name, lane) = forms.iter().find(|it| it.0 == editor.inst(inst).name)?;
    let load = own_load(editor, inst, at, editor.arg(inst, 1)?)?;
    if editor.ty(load.value) != lane {
        return None;
    }
    let mut args = Operands::from_slice(&editor.args(inst)[..1]);
    args.extend(load.operands(editor));
    args.push(editor.args(inst)[2]);
    let data = accessing(editor, name, &[load.mem]);
    let vector = editor.result(inst)?;
    editor.replace(inst, data, &args);
    // Only once the load and its sum are gone does a count of uses show that nothing else needs a term.
    editor.drop_orphans();
    let insertion = editor.definition(vector)?;
    for term in load.address.registers() {
        bring_down(editor, insertion, term, LONGEST_INDEX);
    }
    Some(())
}

/// What makes `value` of one register and constants moves down to `place`, if that is its only user, directly or not. The
/// indices of all lanes would otherwise need registers at once.
fn bring_down(editor: &mut Editor, place: Inst, value: Reg, steps: usize) -> Option<()> {
    let maker = own_maker(editor, place, value)?;
    let has_one_variable = editor
        .sources(maker)
        .skip(1)
        .all(|it| editor.is_constant(it));
    if !has_one_variable || !matches!(editor.opcode(maker), Add | Or | Shl | Zext) {
        return None;
    }
    bring_down(editor, place, editor.arg(maker, 0)?, steps.checked_sub(1)?);
    move_before(editor, maker, place)
}

/// As [`load_lane`], for an extension of lanes that fill less than a register, and for a broadcast.
pub(super) fn load_narrow_lanes(editor: &mut Editor, inst: Inst, at: usize) -> Option<()> {
    static EXTENSIONS: NameSet =
        NameSet::new(&["PMOVSX*", "PMOVZX*", "VPMOVSX*", "VPMOVZX*", "VPBROADCAST*"]);
    let name = Some(editor.inst(inst).name).filter(|&it| EXTENSIONS.contains(it))?;
    let stem = name.as_str().strip_suffix("rr")?;
    let load = own_load(editor, inst, at, editor.arg(inst, 0)?)?;
    if Some(load.mem.ty.bits()) != bits_read(stem) {
        return None;
    }
    let args = load.operands(editor);
    let data = accessing(editor, Name::new(&format!("{stem}rm")), &[load.mem]);
    editor.replace(inst, data, &args);
    Some(())
}

/// The load that gives the low bits of `value` to `user` alone, and may move down to it.
fn own_load(editor: &Editor, user: Inst, at: usize, value: Reg) -> Option<Access> {
    let mut maker = own_maker(editor, user, value)?;
    while matches!(editor.opcode(maker), Copy | Anyext) {
        maker = own_maker(editor, user, editor.arg(maker, 0)?)?;
    }
    let load = Access::of(editor, maker)?;
    unchanged_since(editor, user, at, FARTHEST_LANE).find(|&it| it == maker)?;
    Some(load)
}
