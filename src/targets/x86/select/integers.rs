//! Sums as addresses, and extensions that the processor has already done.

use super::addresses::{Base, Finder};
use super::lanes::{Extractions, leave_vectors_once};
use super::partners::compute_both;
use super::{
    as_extended, dead_flags, general, general_class, own_negated, replace, sized, walk_back,
    zero_word,
};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, InstData, NameSet, Operand, Reg, Ty, name};
use crate::passes::Context;
use crate::targets::x86::general::POINTER;

pub(in crate::targets::x86) fn shorten_integers(editor: &mut Editor, context: &Context) {
    let extractions = Extractions::of(context.subtarget);
    leave_vectors_once(editor);
    walk_back(editor, |editor, inst, at| match editor.opcode(inst) {
        Mul => compute_both(editor, inst, at).or_else(|| sum(editor, inst)),
        PtrAdd | Add | Or => sum(editor, inst),
        Copy | Trunc | And | Lshr => extractions.extract(editor, inst),
        Zext => extend(editor, inst).or_else(|| extend_again(editor, inst)),
        Anyext => undo_truncation(editor, inst),
        Constant => pointer_constant(editor, inst),
        Sdiv | Udiv | Srem | Urem | Umulh => compute_both(editor, inst, at),
        _ => None,
    });
}

/// A pointer's sum, which LLVM always makes of two registers; and any sum that one `LEA` does in place of two instructions.
fn sum(editor: &mut Editor, inst: Inst) -> Option<()> {
    let ty = editor.result_ty(inst);
    if ![POINTER, Ty::S64, Ty::S32].contains(&ty) {
        return None;
    }
    let address = Finder::for_arithmetic(editor, inst).terms_of(inst)?;
    let has_symbol = address.symbol.is_some();
    let (name, args) = match (address.base, address.index, address.displacement) {
        (Base::None, None, _)
            if has_symbol && address.is_absolute() && address.displacement >= 0 =>
        {
            (name!("MOV32ri64"), vec![address.offset(editor)])
        }
        (Base::Register(base), None, offset) if !has_symbol => {
            return (ty == POINTER).then(|| add_constant(editor, inst, base, offset));
        }
        (Base::Register(base), Some((index, 1)), 0) if !has_symbol => {
            return (ty == POINTER).then(|| add_registers(editor, inst, [index, base]));
        }
        (Base::None, _, _) if !has_symbol && address.displacement == 0 => return None,
        _ => {
            let name = sized!(ty, 32: "LEA64_32r", 64: "LEA64r");
            (name, address.operands(editor, inst).to_vec())
        }
    };
    replace(
        editor,
        inst,
        InstData::target(name),
        general_class(ty),
        &args,
    );
    Some(())
}

fn add_constant(editor: &mut Editor, inst: Inst, base: Reg, offset: i64) {
    let base = general(editor, inst, base);
    let (name, args): (_, &[_]) = match offset {
        1 => (name!("INC64r"), &[base, dead_flags()]),
        -1 => (name!("DEC64r"), &[base, dead_flags()]),
        // This fits in a byte.
        128 => (
            name!("SUB64ri32"),
            &[base, Operand::Imm(-128), dead_flags()],
        ),
        _ => (
            name!("ADD64ri32"),
            &[base, Operand::Imm(offset), dead_flags()],
        ),
    };
    replace(editor, inst, InstData::target(name), name!("gr64"), args);
}

fn add_registers(editor: &mut Editor, inst: Inst, [x, y]: [Reg; 2]) {
    let (name, y) = match own_negated(editor, inst, y) {
        Some(negated) => (name!("SUB64rr"), negated),
        None => (name!("ADD64rr"), y),
    };
    let [x, y] = [x, y].map(|it| general(editor, inst, it));
    let args = [x, y, dead_flags()];
    replace(editor, inst, InstData::target(name), name!("gr64"), &args);
}

/// An instruction that writes 32 bits of a general register clears the rest.
fn extend(editor: &mut Editor, inst: Inst) -> Option<()> {
    static CLEARING: NameSet = NameSet::new(&[
        "MOV32rm",
        "MOVZX32*",
        "MOVSX32*",
        "CMOV32rr",
        "ADD32rr",
        "SUB32rr",
        "IMUL32rr",
        "ROL32*",
        "ROR32*",
        "RORX32ri",
        "SHLX32rr",
        "SHRX32rr",
        "SARX32rr",
        "BZHI32rr",
        "BLSR32rr",
        "BLSI32rr",
        "PMOVMSKBrr",
        "VPMOVMSKB*",
        "PEXTR*",
        "VPEXTR*",
    ]);
    let word = editor.arg(inst, 0).filter(|&it| editor.ty(it) == Ty::S32)?;
    let maker = editor.definition(word)?;
    // A rule's result is copied out of its class.
    let source = editor
        .arg(maker, 0)
        .filter(|_| editor.opcode(maker) == Copy);
    let maker = source.and_then(|it| editor.definition(it)).unwrap_or(maker);
    let clears = match editor.opcode(maker) {
        Add | Sub | Mul | And | Or | Xor | Shl | Lshr | Ashr | Zext | Sext | Bswap | Ctpop
        | Ctlz | Cttz => true,
        Udiv | Urem | Sdiv | Srem => true,
        Target => CLEARING.contains(editor.inst(maker).name),
        _ => false,
    };
    (clears && editor.result_ty(inst) == Ty::S64).then(|| {
        let word = general(editor, inst, word);
        take_as_extended(editor, inst, word);
    })
}

/// Of a byte or half whose load has extended it already.
fn extend_again(editor: &mut Editor, inst: Inst) -> Option<()> {
    let narrow = editor.arg(inst, 0)?;
    let word = editor.arg(editor.defined_by(narrow, Trunc)?, 0)?;
    let load = match editor.ty(narrow) {
        Ty::S8 => name!("MOVZX32rm8"),
        Ty::S16 => name!("MOVZX32rm16"),
        _ => return None,
    };
    editor
        .definition(word)
        .filter(|&it| editor.inst(it).name == load)?;
    match editor.result_ty(inst) {
        Ty::S32 => editor.replace(inst, Copy, &[word.into()]),
        Ty::S64 => take_as_extended(editor, inst, word.into()),
        _ => return None,
    }
    Some(())
}

/// LLVM extends a byte with `MOVZX`, though the register that it was cut from would do.
fn undo_truncation(editor: &mut Editor, inst: Inst) -> Option<()> {
    let narrow = editor.arg(inst, 0)?;
    let whole = editor.arg(editor.defined_by(narrow, Trunc)?, 0)?;
    let (from, to) = (editor.ty(whole), editor.result_ty(inst));
    let opcode = match (from, to) {
        (Ty::S32, Ty::S32) | (Ty::S64, Ty::S64) => Copy,
        (Ty::S32, Ty::S64) => Anyext,
        (Ty::S64, Ty::S32) => Trunc,
        _ => return None,
    };
    editor.replace(inst, opcode, &[whole.into()]);
    Some(())
}

fn take_as_extended(editor: &mut Editor, inst: Inst, word: Operand) {
    let data = InstData::target(name!("SUBREG_TO_REG"));
    replace(editor, inst, data, name!("gr64"), &as_extended(word));
}

/// LLVM's short moves are only for integers.
fn pointer_constant(editor: &mut Editor, inst: Inst) -> Option<()> {
    let pointer = editor.result(inst).filter(|&it| editor.ty(it) == POINTER)?;
    match u32::try_from(editor.constant(pointer)?).ok()? {
        0 => {
            let zero = zero_word(editor, inst);
            take_as_extended(editor, inst, zero.into());
        }
        value => {
            let data = InstData::target(name!("MOV32ri64"));
            replace(
                editor,
                inst,
                data,
                name!("gr64"),
                &[Operand::Imm(value.into())],
            );
        }
    }
    Some(())
}
