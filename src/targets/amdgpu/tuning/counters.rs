//! Keeps a loop's uniform counters in scalar registers.
//!
//! LLVM picks the bank of a PHI before it has seen the back edge, and so takes the vector bank for every value that a
//! loop carries, and for all that is computed from one. It takes the scalar bank if each input is already in it. So the
//! inputs go through `readfirstlane`, which LLVM drops again where its operand turns out to be scalar.
//!
//! That is right only if the first lane has computed the input. So the function must be one in which branches alone
//! switch lanes off: LLVM then skips each block with a `readfirstlane` that has no lane left.

use crate::mir::Opcode::*;
use crate::mir::{Block, Function, Inst, InstData, Module, Operand, Reg, Ty, name};
use crate::targets::amdgpu::abi::Abi;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;

/// How far the search for a counter's step goes.
const MOST_STEPS: u32 = 4;

pub(super) fn keep_scalar(function: &mut Function, module: &Module, uniformity: &Uniformity) {
    let blocks = function.layout().iter();
    let mut phis: Vec<Inst> = blocks.flat_map(|&block| function.phis(block)).collect();
    let is_uniform_number =
        |reg: Reg| matches!(function.ty(reg), Ty::S32 | Ty::S64) && uniformity.is_uniform(reg);
    phis.retain(|&phi| function.defs(phi)[0].reg().is_some_and(is_uniform_number));
    if phis.is_empty() || !only_branches_change_exec(function, module) {
        return;
    }
    let mut editor = Editor::new(function);
    for phi in phis {
        let Some(counter) = editor.result(phi) else {
            continue;
        };
        let mut inputs = editor.function.args(phi).iter().filter_map(|arg| arg.reg());
        let counts = inputs.any(|input| steps_from(&editor, input, counter, MOST_STEPS));
        if counts {
            read_inputs_as_scalars(&mut editor, phi);
        }
    }
    editor.finish();
}

/// A pixel shader has helper lanes, which LLVM switches on and off as it sees fit.
fn only_branches_change_exec(function: &Function, module: &Module) -> bool {
    /// The beginnings of the names, after `llvm.amdgcn.`.
    const CHANGE_EXEC: [&str; 9] = [
        "kill",
        "wqm",
        "softwqm",
        "wwm",
        "strict.",
        "set.inactive",
        "init.",
        "lds.param.",
        "lds.direct.",
    ];
    let changes_exec = |inst: Inst| {
        let intrinsic = function.intrinsic(inst);
        if let Some(name) = intrinsic.and_then(|name| name.strip_prefix("llvm.amdgcn.")) {
            return CHANGE_EXEC.iter().any(|start| name.starts_with(start));
        }
        let is_exec = |def: &Operand| match *def {
            Operand::Physical(name, _) => name.as_str().starts_with("exec"),
            _ => false,
        };
        function.defs(inst).iter().any(is_exec)
            || function.opcode_name(inst).starts_with("INLINEASM")
    };
    !Abi { module, function }.is_pixel_shader() && !function.insts().any(changes_exec)
}

/// Whether `value` comes from `counter` by a few operations that the scalar unit has.
fn steps_from(editor: &Editor, value: Reg, counter: Reg, steps: u32) -> bool {
    let Some(inst) = editor.definition(value).filter(|_| steps > 0) else {
        return false;
    };
    let is_scalar = matches!(
        editor.function.inst(inst).opcode,
        Add | Sub | Mul | Shl | Lshr | Ashr | And | Or | Xor
    );
    let mut operands = editor
        .function
        .args(inst)
        .iter()
        .filter_map(|arg| arg.reg());
    is_scalar
        && operands
            .any(|operand| operand == counter || steps_from(editor, operand, counter, steps - 1))
}

fn read_inputs_as_scalars(editor: &mut Editor, phi: Inst) {
    for index in (1..editor.function.operands(phi).len()).step_by(2) {
        let &[Operand::Reg(input, _), Operand::Block(from), ..] =
            &editor.function.operands(phi)[index..]
        else {
            continue;
        };
        let scalar = match editor.function.ty(input) {
            Ty::S32 => read_word(editor, from, input),
            _ => read_two_words(editor, from, input),
        };
        editor.function.operands_mut(phi)[index] = scalar.into();
    }
}

/// At the end of `block`.
fn read_word(editor: &mut Editor, block: Block, word: Reg) -> Reg {
    let intrinsic = Operand::Intrinsic(name!("llvm.amdgcn.readfirstlane"));
    let scalar = editor.reg_in_class(Ty::S32, "sreg_32");
    let read = InstData::new(IntrinsicConvergent);
    editor.append(block, read, &[scalar], &[intrinsic, word.into()]);
    scalar
}

fn read_two_words(editor: &mut Editor, block: Block, value: Reg) -> Reg {
    let words = [Ty::S32; 2].map(|ty| editor.function.add_reg(ty));
    editor.append(block, InstData::new(UnmergeValues), &words, &[value.into()]);
    let scalars = words.map(|word| read_word(editor, block, word).into());
    let whole = editor.reg_in_class(Ty::S64, "sreg_64");
    editor.append(block, InstData::new(MergeValues), &[whole], &scalars);
    whole
}
