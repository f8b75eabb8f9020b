//! Values of 16 bits, which LLVM's selector moves wrongly in two ways.

use crate::mir::{Function, Inst, InstData, Opcode, Operand, Ty, name};

/// LLVM gives the `G_ANYEXT` of an `s16` to an `s32` a class that has `$rip` too. If no user narrows that class and the
/// value is spilled, an SSE register is stored in its place. So the result gets its class here.
pub(super) fn classify_extensions(function: &mut Function) {
    let result_of = |inst: Inst| match (function.inst(inst).opcode, function.operands(inst)) {
        (Opcode::Anyext, &[Operand::Reg(word, _), Operand::Reg(half, _)]) => {
            let is_affected = function.ty(word) == Ty::S32 && function.ty(half) == Ty::S16;
            (is_affected && function.reg(word).class.is_none()).then_some(word)
        }
        _ => None,
    };
    let words: Vec<_> = function.insts().filter_map(result_of).collect();
    for word in words {
        function.reg_mut(word).class = name!("gr32");
    }
}

/// LLVM passes a half in an SSE register with a `COPY` of an `s16`, which it then cannot make. So each such copy moves
/// 32 bits, with a truncation after it or an extension before it.
pub(super) fn widen_copies(function: &mut Function) {
    for place in 0..function.layout().len() {
        let block = function.layout()[place];
        let is_affected = |&inst: &Inst| is_half_copy(function, inst);
        if !function.block(block).insts.iter().any(is_affected) {
            continue;
        }
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.block_mut(block).insts) {
            match is_half_copy(function, inst) {
                true => insts.extend(widened(function, inst)),
                false => insts.push(inst),
            }
        }
        function.block_mut(block).insts = insts;
    }
}

fn is_half_copy(function: &Function, inst: Inst) -> bool {
    if function.inst(inst).opcode != Opcode::Copy {
        return false;
    }
    match *function.operands(inst) {
        [Operand::Reg(reg, _), Operand::Physical(name, _)]
        | [Operand::Physical(name, _), Operand::Reg(reg, _)] => {
            function.ty(reg) == Ty::S16 && name.as_str().starts_with("xmm")
        }
        _ => false,
    }
}

fn widened(function: &mut Function, copy: Inst) -> [Inst; 2] {
    let to = function.defs(copy)[0];
    let from = function.args(copy)[0];
    let single = function.add_reg(Ty::S32).into();
    let [first, second] = match to {
        Operand::Physical(..) => [Opcode::Anyext, Opcode::Copy],
        _ => [Opcode::Copy, Opcode::Trunc],
    };
    let original = *function.inst(copy);
    let like_copy = |opcode| InstData {
        origin: original.origin,
        ..InstData::new(opcode)
    };
    [
        function.make_inst(like_copy(first), &[single], &[from]),
        function.make_inst(like_copy(second), &[to], &[single]),
    ]
}
