//! The pass `forget-signed-wraps`, which takes `nsw` from sums and differences.
//!
//! After the selector, LLVM merges equal instructions and keeps the first one's flags. If that has `nsw`, it then reads a
//! comparison of the other with zero from the overflow flag, which is wrong where that other one wraps.

use crate::mir::Opcode::{Add, Sub};
use crate::mir::{Editor, Flags};
use crate::passes::Context;

pub(super) fn forget_signed_wraps(editor: &mut Editor, _: &Context) {
    let promises = |editor: &Editor, inst| {
        matches!(editor.opcode(inst), Add | Sub) && editor.inst(inst).flags.contains(Flags::NSW)
    };
    editor.edit_each(promises, |editor, inst| {
        let data = editor.inst_mut(inst);
        data.flags = data.flags.without(Flags::NSW);
    });
}
