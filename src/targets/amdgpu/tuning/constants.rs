//! Keeps constants out of vector registers, and selects of constants in one instruction.
//!
//! Before GFX10, an instruction in the long encoding holds no literal, and LLVM then loads one into a vector register,
//! often for the whole of a loop. But one source may be a scalar register, and those are less scarce.

use hashbrown::HashMap;

use super::purity;
use crate::mir::Opcode::*;
use crate::mir::{FloatFormat, Function, Inst, InstData, Operand, Reg, Ty, Users, low_mask};
use crate::rules::Subtarget;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;

/// The singles that an instruction can name without a literal, apart from their negatives.
const INLINE_SINGLES: [f32; 4] = [0.5, 1.0, 2.0, 4.0];

pub(super) fn use_scalar_registers(function: &mut Function, subtarget: &Subtarget) {
    if subtarget.supports("gfx10") {
        return;
    }
    let is_vector_instruction =
        |&inst: &Inst| purity::is_vector_arithmetic(function.opcode_name(inst));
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

/// LLVM's combiner turns a select of two integer constants into up to three operations, where the vector unit needs one
/// instruction. It leaves the select alone if one constant is written as a float.
pub(super) fn keep_selects(function: &mut Function, uniformity: &Uniformity) {
    let is_vector_select = |&inst: &Inst| {
        let is_divergent = |def: Reg| function.ty(def).is_scalar() && !uniformity.is_uniform(def);
        function.inst(inst).opcode == Select
            && function.defs(inst)[0].reg().is_some_and(is_divergent)
    };
    let selects: Vec<Inst> = function.insts().filter(is_vector_select).collect();
    if selects.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for select in selects {
        write_as_float(&mut editor, select);
    }
    editor.finish();
}

fn write_as_float(editor: &mut Editor, select: Inst) -> Option<()> {
    let ty = editor.function.ty(editor.result(select)?);
    let format = FloatFormat::of_width(ty.bits()).filter(|_| ty.bits() <= 32)?;
    let if_true = editor.constant(editor.arg(select, 1)?)?;
    let if_false = editor.constant(editor.arg(select, 2)?)?;
    // These become extensions, which are one instruction too, and may fold into their users.
    if matches!((if_true, if_false), (1 | -1, 0)) {
        return None;
    }
    let bits = if_true as u64 & low_mask(ty.bits());
    let float = editor.compute(select, Fconstant, ty, &[Operand::Float { format, bits }]);
    editor.set_arg(select, 1, float);
    Some(())
}

/// Before GFX10, an addition with a carry reads no literal or scalar register. LLVM keeps each such constant in a
/// vector register, for a whole loop. Adding it in an instruction of its own takes as much code, and no register.
pub(super) fn add_after_carries(
    function: &mut Function,
    subtarget: &Subtarget,
    uniformity: &Uniformity,
) {
    /// So few registers cost less than an instruction in each trip of a loop.
    const MOST_KEPT: usize = 8;
    if subtarget.supports("gfx10") {
        return;
    }
    let has_carry = |&inst: &Inst| function.inst(inst).opcode == Uadde;
    let mut sums: Vec<Inst> = function.insts().filter(has_carry).collect();
    if sums.len() <= MOST_KEPT {
        return;
    }
    let users = Users::of(function);
    let mut editor = Editor::new(function);
    sums.retain(|&sum| match *editor.function.operands(sum) {
        [
            Operand::Reg(result, _),
            Operand::Reg(carry, _),
            _,
            Operand::Reg(addend, _),
            _,
        ] => {
            !uniformity.is_uniform(result)
                && users.iter(carry).next().is_none()
                && is_literal(&editor, addend)
        }
        _ => false,
    });
    if sums.len() <= MOST_KEPT {
        return;
    }
    for sum in sums {
        add_after_carry(&mut editor, sum);
    }
    editor.finish();
}

fn add_after_carry(editor: &mut Editor, sum: Inst) -> Option<()> {
    let result = editor.result(sum)?;
    let &[word, literal, carry] = editor.function.args(sum) else {
        return None;
    };
    let zero = editor.compute(sum, Constant, Ty::S32, &[Operand::int(32, 0)]);
    let [carried, unused] = [Ty::S32, Ty::S1].map(|ty| editor.function.add_reg(ty));
    editor.insert(
        sum,
        InstData::new(Uadde),
        &[carried, unused],
        &[word, zero.into(), carry],
    );
    editor.insert(
        sum,
        InstData::new(Add),
        &[result],
        &[carried.into(), literal],
    );
    editor.remove(sum);
    Some(())
}

/// LLVM builds a constant vector in scalar registers, and then copies it word by word to where a store can read it.
pub(super) fn store_from_vector_registers(function: &mut Function, subtarget: &Subtarget) {
    let stores_words = |&inst: &Inst| {
        let is_words = |value: Reg| {
            let ty = function.ty(value);
            ty.is_vector() && ty.lane() == Ty::S32
        };
        function.inst(inst).opcode == Store && function.args(inst)[0].reg().is_some_and(is_words)
    };
    let mut stores: Vec<Inst> = function.insts().filter(stores_words).collect();
    if stores.is_empty() {
        return;
    }
    // Any other user may need the vector in scalar registers, as a buffer's descriptor does.
    let users = Users::of(function);
    let mut is_only_stored = HashMap::new();
    stores.retain(|&store| {
        let is_store = |user: Inst| function.inst(user).opcode == Store;
        function.args(store)[0].reg().is_some_and(|value| {
            let answer = is_only_stored.entry(value);
            *answer.or_insert_with(|| users.iter(value).all(is_store))
        })
    });
    let mut editor = Editor::new(function);
    // The processors that add two words at once also move two.
    let moves_pairs = subtarget.supports("lshl_add_u64_inst");
    for store in stores {
        if !moves_pairs || clear_in_pairs(&mut editor, store).is_none() {
            build_in_vector_registers(&mut editor, store);
        }
    }
    editor.finish();
}

/// For a store of four zeros.
fn clear_in_pairs(editor: &mut Editor, store: Inst) -> Option<()> {
    let value = editor.arg(store, 0)?;
    let is_zero = |lane: &Operand| {
        let maker = lane.reg().and_then(|lane| editor.definition(lane));
        matches!(
            maker.map(|it| (editor.function.inst(it).opcode, editor.function.args(it))),
            Some((Constant, [Operand::Int { value: 0, .. }]))
                | Some((Fconstant, [Operand::Float { bits: 0, .. }]))
        )
    };
    let build = editor.defined_by(value, BuildVector)?;
    let lanes = editor.function.args(build);
    if lanes.len() != 4 || !lanes.iter().all(is_zero) {
        return None;
    }
    let zero = editor.compute(build, Constant, Ty::S64, &[Operand::int(64, 0)]);
    let pairs = [zero; 2].map(|it| editor.copy_into(build, "vreg_64_align2", it).into());
    let whole = editor.compute(build, BuildVector, Ty::vector(2, Ty::S64), &pairs);
    editor.insert(build, InstData::new(Bitcast), &[value], &[whole.into()]);
    editor.remove(build);
    Some(())
}

fn build_in_vector_registers(editor: &mut Editor, store: Inst) -> Option<()> {
    let build = editor.defined_by(editor.arg(store, 0)?, BuildVector)?;
    let constant_lane = |lane: &Operand| lane.reg().filter(|&reg| editor.is_constant(reg));
    let lanes = editor.function.args(build).iter().map(constant_lane);
    let lanes: Vec<Reg> = lanes.collect::<Option<_>>()?;
    // A second store of the vector finds copies, and so leaves it alone.
    for (place, lane) in lanes.into_iter().enumerate() {
        let copy = editor.copy_into(build, "vgpr_32", lane);
        editor.set_arg(build, place, copy);
    }
    Some(())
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
    let is_vector = |reg: Reg| editor.function.reg(reg).class.as_str().starts_with('v');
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
    editor.set_arg(inst, index, scalar);
    Some(())
}
