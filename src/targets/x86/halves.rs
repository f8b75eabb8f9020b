//! Values of 16 bits, which LLVM's selector moves wrongly in two ways.

use crate::mir::Opcode::{Anyext, Copy, Trunc};
use crate::mir::{Editor, Inst, NameSet, Operand, Ty, name};
use crate::pipeline::Context;

/// LLVM gives the `G_ANYEXT` of an `s16` to an `s32` a class that has `$rip` too. If no user narrows that class and the
/// value is spilled, an SSE register is stored in its place. So the result gets its class here.
pub(super) fn classify_extensions(editor: &mut Editor, _: &Context) {
    for extension in editor.find_all(|editor, inst| editor.opcode(inst) == Anyext) {
        if let &[Operand::Reg(word, _), Operand::Reg(half, _)] = editor.operands(extension)
            && (editor.ty(word), editor.ty(half)) == (Ty::S32, Ty::S16)
            && editor.reg(word).class.is_none()
        {
            editor.set_class(word, name!("gr32"));
        }
    }
}

/// LLVM passes a half in an SSE register with a `COPY` of an `s16`, which it then cannot make. So each such copy moves
/// 32 bits, with a truncation after it or an extension before it.
pub(super) fn widen_copies(editor: &mut Editor, _: &Context) {
    editor.edit_each(is_half_copy, |editor, copy| {
        let [first, second] = match editor.result(copy) {
            Some(_) => [Copy, Trunc],
            None => [Anyext, Copy],
        };
        let single = editor.compute(copy, first, Ty::S32, &[editor.args(copy)[0]]);
        editor.replace(copy, second, &[single.into()]);
    });
}

fn is_half_copy(editor: &Editor, inst: Inst) -> bool {
    static SSE_REGISTERS: NameSet = NameSet::new(&["xmm*"]);
    if editor.opcode(inst) != Copy {
        return false;
    }
    match *editor.operands(inst) {
        [Operand::Reg(reg, _), Operand::Physical(name, _)]
        | [Operand::Physical(name, _), Operand::Reg(reg, _)] => {
            editor.ty(reg) == Ty::S16 && SSE_REGISTERS.contains(name)
        }
        _ => false,
    }
}
