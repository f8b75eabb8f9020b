//! LLVM selects a scalar load only if its own analysis has marked the address as uniform, or if the memory operand names
//! no address. It marks each address of which it also says `amdgpu-noclobber`. The other scalar loads forget theirs.

use crate::mir::{Base, Editor, Opcode, name};
use crate::pipeline::Context;

/// Runs on a function that has banks.
pub(super) fn forget_addresses(editor: &mut Editor, _: &Context) {
    let loads = editor.find_all(|editor, inst| {
        matches!(
            editor.opcode(inst),
            Opcode::Load | Opcode::Sextload | Opcode::Zextload
        ) && editor.result(inst).is_some_and(|it| {
            let class = editor.reg(it).class;
            class == name!("sgpr") || super::super::uniformity::SCALAR_CLASSES.contains(class)
        })
    });
    for load in loads {
        let Some(mut mem) = editor.inst(load).mem().map(|mem| *editor.mem(mem)) else {
            continue;
        };
        if matches!(mem.base, Base::Value(_)) && !mem.has_target_flag("amdgpu-noclobber") {
            mem.base_align = mem.align();
            mem.base = Base::Unknown;
            mem.offset = 0;
            let forgotten = editor.add_mem(mem);
            editor.inst_mut(load).set_mems(forgotten, 1);
        }
    }
}
