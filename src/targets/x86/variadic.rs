//! A call of a variadic function says in `al` how many SSE registers hold arguments.
//!
//! LLVM's translator leaves that out where every argument is a fixed one, as in `printf("text")` and in each call
//! without a prototype.

use std::cell::OnceCell;

use crate::mir::{Editor, Function, Inst, InstData, Marks, Module, Name, NameSet, Operand, name};
use crate::pipeline::Context;

static DIRECT_CALLS: NameSet = NameSet::new(&["CALL64pcrel32", "TCRETURNdi64"]);
static INDIRECT_CALLS: NameSet = NameSet::new(&["CALL64r", "TCRETURNri64"]);

/// Sets `al` before each call that may need it and lacks it.
pub(super) fn count_sse_arguments(editor: &mut Editor, context: &Context) {
    let may_call_variadic = OnceCell::new();
    let lacks_count = |function: &Function, call: Inst| {
        let needs_count = if INDIRECT_CALLS.contains(function.inst(call).name) {
            // Nothing tells which of the calls it is, and other callees take no harm from the count.
            *may_call_variadic.get_or_init(|| may_call_variadic_pointer(function, context.module))
        } else {
            is_direct_call(function, call) && names_variadic(function, context.module, call)
        };
        needs_count && registers_read(function, call).all(|name| name != name!("al"))
    };
    editor.edit_each(|editor, it| lacks_count(editor, it), add_count);
}

/// Only the IR has the type of a pointer that is called, so the plugin gives such a function the metadata
/// `calls.variadic`. A `nonlazybind` callee is no pointer in the IR, yet its address is loaded into a register.
fn may_call_variadic_pointer(function: &Function, module: &Module) -> bool {
    let described = module.function(function.name());
    let takes_address =
        |inst| !is_direct_call(function, inst) && names_variadic(function, module, inst);
    described.is_some_and(|it| module.function_metadata(it, "calls.variadic").is_some())
        || function.insts().any(takes_address)
}

fn is_direct_call(function: &Function, inst: Inst) -> bool {
    DIRECT_CALLS.contains(function.inst(inst).name)
}

fn names_variadic(function: &Function, module: &Module, inst: Inst) -> bool {
    let global = |&arg: &Operand| function.symbol(arg)?.global_in(module);
    function
        .args(inst)
        .iter()
        .filter_map(global)
        .any(|it| it.is_variadic)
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
