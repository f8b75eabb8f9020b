//! Keeps constants out of vector registers.
//!
//! Before GFX10, an instruction in the long encoding holds no literal, and LLVM then loads one into a vector register,
//! often for the whole of a loop. But one source may be a scalar register, and those are less scarce.

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, Operand, Reg};
use crate::rules::Subtarget;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::editor::Editor;

/// The singles that an instruction can name without a literal, apart from their negatives.
const INLINE_SINGLES: [f32; 4] = [0.5, 1.0, 2.0, 4.0];

pub(super) fn use_scalar_registers(function: &mut Function, subtarget: &Subtarget) {
    if subtarget.supports("gfx10") {
        return;
    }
    let is_vector_instruction = |&inst: &Inst| function.opcode_name(inst).starts_with("V_");
    let insts: Vec<Inst> = function.insts().filter(is_vector_instruction).collect();
    if insts.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for inst in insts {
        move_one_source(&mut editor, inst);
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
