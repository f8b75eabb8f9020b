//! A call of a variadic function says in `al` how many SSE registers hold arguments.
//!
//! LLVM's translator leaves that out where every argument is a fixed one, as in `printf("text")` and in each call
//! without a prototype.

use crate::mir::{Editor, Function, Inst, InstData, Marks, Module, Name, NameSet, Operand, name};
use crate::pipeline::Context;

/// Sets `al` before each direct call that needs it and lacks it.
pub(super) fn count_sse_arguments(editor: &mut Editor, context: &Context) {
    editor.edit_each(
        |editor, it| lacks_count(editor, context.module, it),
        add_count,
    );
}

fn lacks_count(function: &Function, module: &Module, call: Inst) -> bool {
    if function.inst(call).name != name!("CALL64pcrel32")
        || registers_read(function, call).any(|name| name == name!("al"))
    {
        return false;
    }
    let callee = function.args(call).first();
    let symbol = callee.and_then(|&callee| function.symbol(callee));
    let global = symbol.and_then(|symbol| symbol.global_in(module));
    global.is_some_and(|global| global.is_variadic)
}

fn registers_read(function: &Function, call: Inst) -> impl Iterator<Item = Name> {
    function
        .args(call)
        .iter()
        .filter_map(|operand| match *operand {
            Operand::Physical(name, marks) if !marks.contains(Marks::DEF) => Some(name),
            _ => None,
        })
}

fn add_count(editor: &mut Editor, call: Inst) {
    static SSE_REGISTERS: NameSet = NameSet::new(&["xmm*", "ymm*", "zmm*"]);
    let arguments = registers_read(editor, call).filter(|&it| SSE_REGISTERS.contains(it));
    let count = Operand::Imm(arguments.count() as i64);
    let al = |marks| Operand::Physical(name!("al"), marks);
    let setting = InstData::target(name!("MOV8ri"));
    editor.insert_operands(call, setting, &[al(Marks::NONE)], &[count]);
    let mut args = editor.args(call).to_vec();
    args.push(al(Marks::IMPLICIT));
    editor.replace(call, *editor.inst(call), &args);
}
