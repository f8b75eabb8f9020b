//! Halves in SSE registers. LLVM passes them there with a `COPY` of an `s16`, which it then cannot make.

use crate::mir::{Function, Inst, InstData, Module, Opcode, Operand, Ty};
use crate::rules::Subtarget;

/// Makes each such copy move 32 bits, with a truncation after it or an extension before it.
pub(super) fn widen_copies(function: &mut Function, _: &Subtarget, _: &Module) {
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
            function.ty(reg) == Ty::S16 && function.text(name).starts_with("xmm")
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
        trailer: original.trailer,
        position: original.position,
        ..InstData::new(opcode)
    };
    [
        function.make_inst(like_copy(first), &[single], &[from]),
        function.make_inst(like_copy(second), &[to], &[single]),
    ]
}
