//! Lets a call's arguments on the stack share one copy of the stack pointer.
//!
//! LLVM's translator makes a copy for each. Only stores from one copy are later turned into pushes, which are far shorter.

use crate::mir::{Editor, Inst, Opcode, Operand, Reg, name};
use crate::passes::Context;

pub(in crate::targets::x86) fn share_stack_pointer(editor: &mut Editor, _: &Context) {
    for place in 0..editor.layout().len() {
        let block = editor.layout()[place];
        // `Some` from the start of a call's sequence, in which nothing moves the stack pointer, to the call.
        let mut first_copy: Option<Option<Reg>> = None;
        for at in 0..editor.block(block).insts.len() {
            let inst = editor.block(block).insts[at];
            if editor.inst(inst).name == name!("ADJCALLSTACKDOWN64") {
                first_copy = Some(None);
            } else if ends_arguments(editor, inst) {
                first_copy = None;
            } else if let Some(first) = &mut first_copy
                && let Some(copy) = copy_of_stack_pointer(editor, inst)
            {
                editor.replace_uses(copy, *first.get_or_insert(copy));
            }
        }
    }
}

/// A call, or the end of its sequence.
fn ends_arguments(editor: &Editor, inst: Inst) -> bool {
    let is_mask = |operand: &Operand| matches!(operand, Operand::RegisterMask(_));
    editor.inst(inst).name == name!("ADJCALLSTACKUP64")
        || editor.opcode(inst) == Opcode::Target && editor.args(inst).iter().any(is_mask)
}

fn copy_of_stack_pointer(editor: &Editor, inst: Inst) -> Option<Reg> {
    let reads_it = editor.args(inst) == [Operand::register(name!("rsp"))];
    let is_plain = |&it: &Reg| editor.ty(it).is_pointer() && editor.reg(it).class.is_none();
    let copy = editor.result(inst).filter(is_plain);
    copy.filter(|_| editor.opcode(inst) == Opcode::Copy && reads_it)
}
