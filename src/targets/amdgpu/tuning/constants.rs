//! Keeps constants out of vector registers.
//!
//! Before GFX10, an instruction in the long encoding holds no literal, and LLVM then loads one into a vector register,
//! often for the whole of a loop. But one source may be a scalar register, and those are less scarce.

use super::order::VECTOR_ARITHMETIC;
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, NameSet, Operand, Reg, Ty, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::uniformity::Uniformity;

/// The singles that an instruction can name without a literal, apart from their negatives.
const INLINE_SINGLES: [f32; 4] = [0.5, 1.0, 2.0, 4.0];

static VECTOR_CLASSES: NameSet = NameSet::new(&["v*"]);

pub(super) fn use_scalar_registers(editor: &mut Editor, context: &Context) {
    if !context.subtarget.supports("gfx10") {
        let is_arithmetic =
            |editor: &Editor, inst| VECTOR_ARITHMETIC.contains(editor.inst(inst).name);
        editor.edit_each(is_arithmetic, move_one_source);
    }
}

/// Before GFX10, an addition with a carry reads no literal or scalar register. LLVM keeps each such constant in a
/// vector register, for a whole loop. Adding it in an instruction of its own takes as much code, and no register.
pub(super) fn add_after_carries(editor: &mut Editor, context: &Context) {
    /// So few registers cost less than an instruction in each trip of a loop.
    const MOST_KEPT: usize = 8;
    if context.subtarget.supports("gfx10") {
        return;
    }
    let uniformity = Uniformity::shared(editor, context);
    let sums = editor.find_all(|editor, sum| {
        let is_unused = |carry: Reg| editor.use_count(carry) == 0;
        editor.opcode(sum) == Uadde
            && uniformity.gives_divergent(editor, sum)
            && editor.results(sum).nth(1).is_some_and(is_unused)
            && editor.arg(sum, 1).is_some_and(|it| is_literal(editor, it))
    });
    if sums.len() > MOST_KEPT {
        for sum in sums {
            add_after_carry(editor, sum);
        }
    }
}

fn add_after_carry(editor: &mut Editor, sum: Inst) -> Option<()> {
    let result = editor.result(sum)?;
    let &[word, literal, carry] = editor.args(sum) else {
        return None;
    };
    let zero = editor.int(sum, Ty::S32, 0);
    let [carried, unused] = [Ty::S32, Ty::S1].map(|ty| editor.add_reg(ty));
    editor.insert(sum, Uadde, &[carried, unused], &[word, zero.into(), carry]);
    editor.insert(sum, Add, &[result], &[carried.into(), literal]);
    editor.remove(sum);
    Some(())
}

/// Whether `reg` is a constant of one or two words that an instruction cannot name for free.
fn is_literal(editor: &Editor, reg: Reg) -> bool {
    let Some(maker) = editor.definition(reg).filter(|_| editor.is_constant(reg)) else {
        return false;
    };
    let is_small = |value: i64| (-16..=64).contains(&value);
    let is_inline_word = |bits: u32| {
        is_small((bits as i32).into()) || INLINE_SINGLES.contains(&f32::from_bits(bits).abs())
    };
    match (editor.ty(reg).bits(), editor.args(maker)[0]) {
        (32, Operand::Float { bits, .. }) => !is_inline_word(bits as u32),
        (32, Operand::Int { value, .. }) => !is_inline_word(value as u32),
        (64, Operand::Int { value, .. }) => !is_small(value),
        _ => false,
    }
}

/// The combiner gives a vector instruction every source as a copy in a vector register.
fn move_one_source(editor: &mut Editor, inst: Inst) -> Option<()> {
    let args = editor.args(inst);
    let is_vector = |reg: Reg| VECTOR_CLASSES.contains(editor.reg(reg).class);
    if !editor.sources(inst).all(is_vector) {
        return None;
    }
    let copied_literal = |(index, arg): (usize, &Operand)| {
        let source = editor.arg(editor.defined_by(arg.reg()?, Copy)?, 0)?;
        is_literal(editor, source).then_some((index, source))
    };
    let (index, literal) = args.iter().enumerate().find_map(copied_literal)?;
    let class = if editor.ty(literal).bits() == 64 {
        name!("sreg_64")
    } else {
        name!("sreg_32")
    };
    let scalar = editor.copy_into(inst, class, literal);
    editor.set_arg(inst, index, scalar);
    Some(())
}
