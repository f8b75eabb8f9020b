//! A call of a variadic function says in `al` how many SSE registers hold arguments.
//!
//! LLVM's translator leaves that out where every argument is a fixed one, as in `printf("text")` and in each call
//! without a prototype.

use crate::mir::{Function, Inst, InstData, Marks, Module, Opcode, Operand, name};

/// Sets `al` before each direct call that needs it and lacks it.
pub(super) fn count_sse_arguments(function: &mut Function, module: &Module) {
    for place in 0..function.layout().len() {
        let block = function.layout()[place];
        let is_affected = |&inst: &Inst| lacks_count(function, module, inst);
        if !function.block(block).insts.iter().any(is_affected) {
            continue;
        }
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.block_mut(block).insts) {
            match lacks_count(function, module, inst) {
                true => insts.extend(with_count(function, inst)),
                false => insts.push(inst),
            }
        }
        function.block_mut(block).insts = insts;
    }
}

fn lacks_count(function: &Function, module: &Module, call: Inst) -> bool {
    if function.inst(call).opcode != Opcode::Target
        || function.opcode_name(call) != "CALL64pcrel32"
        || registers_read(function, call).any(|name| name == "al")
    {
        return false;
    }
    let callee = function.args(call).first();
    let symbol = callee.and_then(|&callee| function.symbol(callee));
    let global = symbol.and_then(|symbol| symbol.global_in(module));
    global.is_some_and(|global| global.is_variadic)
}

fn registers_read(function: &Function, call: Inst) -> impl Iterator<Item = &str> {
    function
        .args(call)
        .iter()
        .filter_map(|operand| match *operand {
            Operand::Physical(name, marks) if !marks.contains(Marks::DEF) => Some(name.as_str()),
            _ => None,
        })
}

fn with_count(function: &mut Function, call: Inst) -> [Inst; 2] {
    let is_sse = |name: &&str| matches!(name.get(..3), Some("xmm" | "ymm" | "zmm"));
    let count = registers_read(function, call).filter(is_sse).count();
    let al = name!("al");
    let original = *function.inst(call);
    let setting = InstData {
        name: name!("MOV8ri"),
        origin: original.origin,
        ..InstData::new(Opcode::Target)
    };
    let result = [Operand::Physical(al, Marks::NONE)];
    let mut args = function.args(call).to_vec();
    args.push(Operand::Physical(al, Marks::IMPLICIT));
    [
        function.make_inst(setting, &result, &[Operand::Imm(count as i64)]),
        function.make_inst(original, &[], &args),
    ]
}
