//! Float negations that LLVM 22's selector would fold wrongly into a packed instruction.
//!
//! For each source of a packed instruction, the selector looks back through whatever moves halves, and turns a `G_FNEG`
//! that it meets into `neg_lo` or `neg_hi`. An integer instruction ignores those. And of two negations of a lower lane,
//! one on each side of a `G_BUILD_VECTOR`, it keeps one. Such a negation becomes a `G_XOR`, which the selector leaves.

use cranelift_entity::EntitySet;

use super::editor::Editor;
use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, Operand, Reg, Ty};

const PAIR: Ty = Ty::vector(2, Ty::S16);

pub(super) fn keep_from_folding(function: &mut Function) {
    let is_negation = |inst: Inst| function.inst(inst).opcode == Fneg;
    if !function.insts().any(is_negation) {
        return;
    }
    let mut editor = Editor::new(function);
    let insts = editor.function.insts();
    let mut worklist: Vec<Inst> = insts.filter(|&it| cannot_fold(&editor, it)).collect();
    let mut seen = EntitySet::new();
    let mut negations = Vec::new();
    // The search passes more than the selector does, as LLVM's combiner may yet take away what lies between.
    while let Some(user) = worklist.pop() {
        let args = editor.function.args(user).iter();
        for maker in args.filter_map(|arg| editor.definition(arg.reg()?)) {
            if !may_hand_on_bits(editor.function, maker) || !seen.insert(maker) {
                continue;
            }
            if editor.function.inst(maker).opcode == Fneg {
                negations.push(maker);
            } else {
                worklist.push(maker);
            }
        }
    }
    for negation in negations {
        flip_signs(&mut editor, negation);
    }
    editor.finish();
}

/// Whether no negation behind the operands of `inst` may be folded through it.
fn cannot_fold(editor: &Editor, inst: Inst) -> bool {
    let function = &*editor.function;
    let is_pair = |arg: &Operand| arg.reg().is_some_and(|reg| function.ty(reg) == PAIR);
    let reads_pair = || function.args(inst).iter().any(is_pair);
    let is_cast = |reg: Reg| editor.defined_by(reg, Bitcast).is_some();
    match function.inst(inst).opcode {
        Add | Sub | Mul | Abs | Shl | Lshr | Ashr => reads_pair(),
        Smin | Smax | Umin | Umax | Saddsat | Ssubsat | Uaddsat | Usubsat => reads_pair(),
        Intrinsic => {
            let is_on_floats = |name: &str| name.starts_with("llvm.amdgcn.fdot2");
            reads_pair() && !function.intrinsic(inst).is_some_and(is_on_floats)
        }
        Fneg => reads_pair() || editor.arg(inst, 0).is_some_and(is_cast),
        _ => false,
    }
}

fn may_hand_on_bits(function: &Function, inst: Inst) -> bool {
    let opcode = function.inst(inst).opcode;
    opcode == Fneg || opcode.is_pure() && opcode != Intrinsic && !opcode.gives_float()
}

fn flip_signs(editor: &mut Editor, negation: Inst) -> Option<()> {
    let result = editor.result(negation)?;
    let value = editor.arg(negation, 0)?;
    let signs = match editor.function.ty(result) {
        PAIR => {
            let both = Operand::int(32, (0x8000_8000_u32 as i32).into());
            let word = editor.compute(negation, Constant, Ty::S32, &[both]);
            editor.compute(negation, Bitcast, PAIR, &[word.into()])
        }
        ty @ (Ty::S16 | Ty::S32 | Ty::S64) => {
            let sign = Operand::int(ty.bits(), -1 << (ty.bits() - 1));
            editor.compute(negation, Constant, ty, &[sign])
        }
        _ => return None,
    };
    let args = [value.into(), signs.into()];
    editor.insert(negation, InstData::new(Xor), &[result], &args);
    editor.remove(negation);
    Some(())
}
