//! Keeps a loop's uniform counters in scalar registers.
//!
//! LLVM picks the bank of a PHI before it has seen the back edge, and so takes the vector bank for every value that a
//! loop carries, and for all that is computed from one. It takes the scalar bank if each input is already in it. So the
//! inputs go through `readfirstlane`, which LLVM drops again where its operand turns out to be scalar.
//!
//! That is right only if the first lane has computed the input. So the function must be one in which branches alone
//! switch lanes off: LLVM then skips each block with a `readfirstlane` that has no lane left.

use crate::mir::Opcode::*;
use crate::mir::{Block, Editor, Inst, NameSet, Operand, Reg, Ty, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::abi::Abi;
use crate::targets::amdgpu::uniformity::Uniformity;

/// How far the search for a counter's step goes.
const MOST_STEPS: u32 = 4;

pub(super) fn keep_scalar(editor: &mut Editor, context: &Context) {
    let uniformity = Uniformity::shared(editor, context);
    let blocks = editor.layout().iter();
    let mut phis: Vec<Inst> = blocks.flat_map(|&block| editor.phis(block)).collect();
    let is_uniform_number =
        |reg: Reg| matches!(editor.ty(reg), Ty::S32 | Ty::S64) && uniformity.is_uniform(reg);
    phis.retain(|&phi| editor.result(phi).is_some_and(is_uniform_number));
    if phis.is_empty() || !only_branches_change_exec(editor, context) {
        return;
    }
    for phi in phis {
        let Some(counter) = editor.result(phi) else {
            continue;
        };
        let steps = |input: Reg| steps_from(editor, input, counter, MOST_STEPS);
        if editor.sources(phi).any(steps) {
            read_inputs_as_scalars(editor, phi);
        }
    }
}

/// A pixel shader has helper lanes, which LLVM switches on and off as it sees fit.
fn only_branches_change_exec(editor: &Editor, context: &Context) -> bool {
    #[rustfmt::skip]
    static CHANGE_EXEC: NameSet = NameSet::after("llvm.amdgcn.", &[
        "kill*", "wqm*", "softwqm*", "wwm*", "strict.*", "set.inactive*", "init.*", "lds.param.*", "lds.direct.*",
    ]);
    static EXEC: NameSet = NameSet::new(&["exec*"]);
    static ASSEMBLY: NameSet = NameSet::new(&["INLINEASM*"]);
    let is_exec = |def: &Operand| matches!(*def, Operand::Physical(name, _) if EXEC.contains(name));
    let changes_exec = |inst: Inst| {
        CHANGE_EXEC.contains(editor.intrinsic_name(inst))
            || ASSEMBLY.contains(editor.inst(inst).name)
            || editor.defs(inst).iter().any(is_exec)
    };
    let abi = Abi {
        module: context.module,
        function: editor,
    };
    !abi.is_pixel_shader()
        && !abi.may_start_without_lanes(context.subtarget)
        && !editor.insts().any(changes_exec)
}

/// Whether `value` comes from `counter` by a few operations that the scalar unit has.
fn steps_from(editor: &Editor, value: Reg, counter: Reg, steps: u32) -> bool {
    let Some(inst) = editor.definition(value).filter(|_| steps > 0) else {
        return false;
    };
    let is_scalar = matches!(
        editor.opcode(inst),
        Add | Sub | Mul | Shl | Lshr | Ashr | And | Or | Xor
    );
    let mut operands = editor.sources(inst);
    is_scalar
        && operands
            .any(|operand| operand == counter || steps_from(editor, operand, counter, steps - 1))
}

fn read_inputs_as_scalars(editor: &mut Editor, phi: Inst) {
    let inputs: Vec<(Reg, Block)> = editor.incoming(phi).collect();
    for (index, (input, from)) in inputs.into_iter().enumerate() {
        let scalar = match editor.ty(input) {
            Ty::S32 => read_word(editor, from, input),
            _ => read_two_words(editor, from, input),
        };
        editor.set_arg(phi, 2 * index, scalar);
    }
}

/// At the end of `block`.
fn read_word(editor: &mut Editor, block: Block, word: Reg) -> Reg {
    let intrinsic = Operand::Intrinsic(name!("llvm.amdgcn.readfirstlane"));
    let scalar = editor.reg_in_class(Ty::S32, name!("sreg_32"));
    let args = [intrinsic, word.into()];
    editor.insert(editor.end_of(block), IntrinsicConvergent, &[scalar], &args);
    scalar
}

fn read_two_words(editor: &mut Editor, block: Block, value: Reg) -> Reg {
    let words = editor.words_of(editor.end_of(block), value);
    let scalars = words.map(|word| read_word(editor, block, word).into());
    let whole = editor.reg_in_class(Ty::S64, name!("sreg_64"));
    editor.insert(editor.end_of(block), MergeValues, &[whole], &scalars);
    whole
}
