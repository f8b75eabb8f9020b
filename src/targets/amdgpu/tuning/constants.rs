//! Keeps constants out of vector registers.
//!
//! Before GFX10, an instruction in the long encoding holds no literal, and LLVM then loads one into a vector register,
//! often for the whole of a loop. But one source may be a scalar register, and those are less scarce.

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, Operand, Reg, Ty};
use crate::rules::Subtarget;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;
use crate::targets::amdgpu::wave::Wave;

/// The singles that an instruction can name without a literal, apart from their negatives.
const INLINE_SINGLES: [f32; 4] = [0.5, 1.0, 2.0, 4.0];

pub(super) fn use_scalar_registers(
    function: &mut Function,
    subtarget: &Subtarget,
    uniformity: &Uniformity,
) {
    if subtarget.supports("gfx10") {
        return;
    }
    let may_gain = |&inst: &Inst| {
        function.inst(inst).opcode == Uaddo || function.opcode_name(inst).starts_with("V_")
    };
    let insts: Vec<Inst> = function.insts().filter(may_gain).collect();
    if insts.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for inst in insts {
        if editor.function.inst(inst).opcode != Uaddo {
            move_one_source(&mut editor, inst);
        } else if editor
            .result(inst)
            .is_some_and(|sum| !uniformity.is_uniform(sum))
        {
            select_sum(&mut editor, inst);
        }
    }
    editor.finish();
}

/// Whether `reg` is a constant of one or two words that an instruction cannot name for free.
fn is_literal(editor: &Editor, reg: Reg) -> bool {
    let Some(maker) = editor
        .defined_by(reg, Constant)
        .or(editor.defined_by(reg, Fconstant))
    else {
        return false;
    };
    let is_small = |value: i64| (-16..=64).contains(&value);
    let is_inline_word = |bits: u32| {
        is_small((bits as i32).into()) || INLINE_SINGLES.contains(&f32::from_bits(bits).abs())
    };
    match (
        editor.function.ty(reg).bits(),
        editor.function.args(maker)[0],
    ) {
        (32, Operand::Float { bits, .. }) => !is_inline_word(bits as u32),
        (32, Operand::Int { value, .. }) => !is_inline_word(value as u32),
        (64, Operand::Int { value, .. }) => !is_small(value),
        _ => false,
    }
}

/// The combiner gives a vector instruction every source as a copy in a vector register.
fn move_one_source(editor: &mut Editor, inst: Inst) -> Option<()> {
    let args = editor.function.args(inst);
    let is_vector = |reg: Reg| {
        editor
            .function
            .text(editor.function.reg(reg).class)
            .starts_with('v')
    };
    if !args.iter().filter_map(|arg| arg.reg()).all(is_vector) {
        return None;
    }
    let copied_literal = |(index, arg): (usize, &Operand)| {
        let source = editor.arg(editor.defined_by(arg.reg()?, Copy)?, 0)?;
        is_literal(editor, source).then_some((index, source))
    };
    let (index, literal) = args.iter().enumerate().find_map(copied_literal)?;
    let class = if editor.function.ty(literal).bits() == 64 {
        "sreg_64"
    } else {
        "sreg_32"
    };
    let scalar = editor.copy_into(inst, class, literal);
    let place = editor.function.defs(inst).len() + index;
    editor.function.operands_mut(inst)[place] = scalar.into();
    Some(())
}

/// The lower half of a wide sum. The upper half cannot follow: its carry is its one scalar source.
fn select_sum(editor: &mut Editor, inst: Inst) -> Option<()> {
    let &[
        Operand::Reg(sum, _),
        Operand::Reg(carry, _),
        Operand::Reg(x, _),
        Operand::Reg(y, _),
    ] = editor.function.operands(inst)
    else {
        return None;
    };
    if editor.function.ty(sum) != Ty::S32 || !is_literal(editor, y) {
        return None;
    }
    let no_clamp = Operand::Imm(0);
    let args = [
        editor.copy_into(inst, "vgpr_32", x).into(),
        editor.copy_into(inst, "sreg_32", y).into(),
        no_clamp,
    ];
    let results = [(sum, "vgpr_32"), (carry, Wave::Of64.mask_class())];
    editor.replace_by_vector_instruction(inst, "V_ADD_CO_U32_e64", &results, &args);
    Some(())
}
