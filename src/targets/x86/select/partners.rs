//! One instruction for both results of a division or a product.

use super::{dead_flags, general, general_class, pair, sized};
use crate::mir::Opcode::{self, *};
use crate::mir::{Editor, Inst, InstData, Marks, Name, Operand, Ty};

/// The search for an operation's partner looks at so many instructions before it.
const FARTHEST_PARTNER: usize = 32;

fn partner(opcode: Opcode) -> Opcode {
    match opcode {
        Sdiv => Srem,
        Srem => Sdiv,
        Udiv => Urem,
        Mul => Umulh,
        Umulh => Mul,
        _ => Udiv,
    }
}

/// A quotient and its remainder, or both halves of a product.
pub(super) fn compute_both(editor: &mut Editor, later: Inst, at: usize) -> Option<()> {
    let ty = Some(editor.result_ty(later)).filter(|&it| it == Ty::S32 || it == Ty::S64)?;
    let opcode = Some(editor.opcode(later)).filter(|&it| editor.may_have(partner(it)))?;
    let [x, y] = pair(editor, later)?;
    let earlier = editor.block(editor.home(later)?).insts[..at].iter().rev();
    let mut real = earlier
        .copied()
        .filter(|&it| !editor.is_debug(it))
        .take(FARTHEST_PARTNER);
    let first = real.find(|&it| {
        editor.opcode(it) == partner(opcode)
            && !editor.is_removed(it)
            && pair(editor, it) == Some([x, y])
    })?;
    let (low, high) = (
        sized!(ty, 32: "eax", 64: "rax"),
        sized!(ty, 32: "edx", 64: "rdx"),
    );
    let read = |register: Name| Operand::Physical(register, Marks::IMPLICIT);
    let written = |register: Name| Operand::Physical(register, Marks::IMPLICIT_DEF);
    let [x, y] = [x, y].map(|it| general(editor, first, it));
    editor.insert_operands(first, Copy, &[Operand::register(low)], &[x]);
    let is_product = matches!(opcode, Mul | Umulh);
    let name = if is_product {
        sized!(ty, 32: "MUL32r", 64: "MUL64r")
    } else if matches!(opcode, Sdiv | Srem) {
        let spreading = InstData::target(sized!(ty, 32: "CDQ", 64: "CQO"));
        editor.insert(
            first,
            spreading,
            &[],
            &[written(low), written(high), read(low)],
        );
        sized!(ty, 32: "IDIV32r", 64: "IDIV64r")
    } else {
        let zero = editor.int(first, ty, 0);
        editor.set_class(zero, general_class(ty));
        editor.insert_operands(first, Copy, &[Operand::register(high)], &[zero.into()]);
        sized!(ty, 32: "DIV32r", 64: "DIV64r")
    };
    let args = [
        y,
        written(low),
        written(high),
        dead_flags(),
        read(low),
        read(high),
    ];
    let used = args.len() - usize::from(is_product);
    editor.insert(first, InstData::target(name), &[], &args[..used]);
    for inst in [later, first] {
        let register = match editor.opcode(inst) {
            Sdiv | Udiv | Mul => low,
            _ => high,
        };
        let result = editor.result(inst)?;
        editor.insert(first, Copy, &[result], &[Operand::register(register)]);
        editor.remove(inst);
    }
    Some(())
}
