//! The translator and an intrinsic may each copy the same input register, as they do the address of a kernel's
//! arguments. LLVM keeps both copies, and joins no loads that have different bases.

use smallvec::SmallVec;

use crate::mir::{Editor, Name, Opcode, Operand, Reg};
use crate::pipeline::Context;

pub(super) fn share_copies(editor: &mut Editor, _: &Context) {
    let Some(&entry) = editor.layout().first() else {
        return;
    };
    let mut copies = SmallVec::<[(Name, Reg); 8]>::new();
    for index in 0..editor.block(entry).insts.len() {
        let inst = editor.block(entry).insts[index];
        // Any other instruction may write a physical register.
        let (Opcode::Copy | Opcode::Constant, Some(copy)) =
            (editor.opcode(inst), editor.result(inst))
        else {
            return;
        };
        let &[Operand::Physical(input, _)] = editor.args(inst) else {
            continue;
        };
        if !editor.ty(copy).is_pointer() || !editor.reg(copy).class.is_none() {
            continue;
        }
        match copies
            .iter()
            .find(|&&(other, first)| other == input && editor.ty(first) == editor.ty(copy))
        {
            Some(&(_, first)) => editor.replace_uses(copy, first),
            None => copies.push((input, copy)),
        }
    }
}
