//! Legal forms that set off faults in LLVM 22's combiners, turned into forms that do not.

use super::editor::Editor;
use super::{Supports, negations};
use crate::mir::Opcode::{self, *};
use crate::mir::{Function, Inst, InstData, KnownBits, Operand, Reg, Ty, Users, float_bits};
use crate::rules::Subtarget;

/// How many operations with a constant may lie between a truncation and the shift that it reaches.
const DEEPEST_SHIFT: u32 = 4;

pub(super) fn avoid(function: &mut Function, subtarget: &Subtarget) {
    if subtarget.supports("has_packed_16bit") {
        negations::keep_from_folding(function);
    }
    let mut bounds = Vec::new();
    let mut truncations = Vec::new();
    let mut has_shift = false;
    let is_half = |def: &Operand| def.reg().is_some_and(|def| function.ty(def) == Ty::S16);
    for inst in function.insts() {
        match function.inst(inst).opcode {
            Trunc if is_half(&function.defs(inst)[0]) => truncations.push(inst),
            Shl => has_shift = true,
            opcode if is_bound(opcode) => bounds.push(inst),
            _ => {}
        }
    }
    if !has_shift || !subtarget.supports("has_16bit") {
        truncations.clear();
    }
    if bounds.len() < 2 && truncations.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for bound in bounds {
        give_clamp_its_constants(&mut editor, bound);
    }
    shift_halves(&mut editor, truncations);
    editor.finish();
}

fn is_bound(opcode: Opcode) -> bool {
    let is_on_floats = matches!(opcode, Fminnum | Fmaxnum | FminnumIeee | FmaxnumIeee);
    is_on_floats || matches!(opcode, Smin | Smax | Umin | Umax)
}

/// LLVM makes one median of a minimum and a maximum with constants. For each constant it takes any copy in a vector
/// register that it finds, even one in a block that has not run. So these constants get no other user.
fn give_clamp_its_constants(editor: &mut Editor, outer: Inst) -> Option<()> {
    let outer_place = place_of_constant(editor, outer)?;
    let inner = editor.definition(editor.arg(outer, 1 - outer_place)?)?;
    if !is_bound(editor.function.inst(inner).opcode) {
        return None;
    }
    let inner_place = place_of_constant(editor, inner)?;
    for (bound, place) in [(inner, inner_place), (outer, outer_place)] {
        let shared = editor.arg(bound, place)?;
        let maker = editor.definition(shared)?;
        let opcode = editor.function.inst(maker).opcode;
        let value = editor.function.args(maker)[0];
        let own = editor.compute(bound, opcode, editor.function.ty(shared), &[value]);
        editor.set_arg(bound, place, own);
    }
    let value = editor.arg(inner, 1 - inner_place)?;
    if editor.function.inst(outer).opcode == FminnumIeee && !llvm_knows_quiet(editor, value) {
        hide_one(editor, outer, outer_place);
    }
    Some(())
}

/// LLVM crashes on the median of 0, 1 and a value that it does not know to be quiet. It makes none if the 1 is written
/// as an integer.
fn hide_one(editor: &mut Editor, bound: Inst, place: usize) -> Option<()> {
    let constant = editor.defined_by(editor.arg(bound, place)?, Fconstant)?;
    let Operand::Float { format, bits } = editor.function.args(constant)[0] else {
        return None;
    };
    float_bits(format.bits(), 1.0).filter(|&one| one == bits)?;
    let integer = Operand::int(format.bits(), bits as i64);
    let hidden = editor.compute(bound, Constant, Ty::scalar(format.bits()), &[integer]);
    editor.set_arg(bound, place, hidden);
    Some(())
}

fn llvm_knows_quiet(editor: &Editor, value: Reg) -> bool {
    let opcode_of = |reg: Reg| Some(editor.function.inst(editor.definition(reg)?).opcode);
    // LLVM drops a `G_FCANONICALIZE` of most results of float instructions, and then knows nothing.
    let stays = |inst: Inst| {
        let source = editor.arg(inst, 0).and_then(|it| editor.definition(it));
        source.is_some_and(|source| match editor.function.inst(source).opcode {
            Copy => editor.arg(source, 0).is_none(),
            opcode => matches!(opcode, Load | Phi | Trunc | Bitcast | UnmergeValues),
        })
    };
    matches!(
        opcode_of(value),
        Some(Fadd | Fsub | Fmul | Fma | Fmad | Fpext | Fptrunc)
    ) || editor.defined_by(value, Fcanonicalize).is_some_and(stays)
}

fn place_of_constant(editor: &Editor, bound: Inst) -> Option<usize> {
    let is_constant = |reg: Reg| editor.is_constant(reg);
    (0..2).rfind(|&place| editor.arg(bound, place).is_some_and(is_constant))
}

/// LLVM moves a truncation to 16 bits before operations with a constant, and before a short left shift. It leaves the
/// shift's amount at 32 bits, which it then cannot select. So that is done here, with the amount.
fn shift_halves(editor: &mut Editor, truncations: Vec<Inst>) {
    let mut known = KnownBits::default();
    let with_chain = |truncation: Inst| {
        let chain = chain_to_shift(editor, &mut known, editor.arg(truncation, 0)?)?;
        Some((truncation, chain))
    };
    let chains: Vec<_> = truncations.into_iter().filter_map(with_chain).collect();
    if chains.is_empty() {
        return;
    }
    let users = Users::of(editor.function);
    for (truncation, chain) in chains {
        let has_one_user = |&inst: &Inst| editor.result(inst).is_some_and(|it| users.has_one(it));
        if chain.iter().all(has_one_user) {
            repeat_on_halves(editor, truncation, &chain);
        }
    }
}

/// The instructions that make `word`, from the last back to a left shift by less than 16.
fn chain_to_shift(editor: &Editor, known: &mut KnownBits, mut word: Reg) -> Option<Vec<Inst>> {
    if editor.function.ty(word) != Ty::S32 {
        return None;
    }
    let definition = |reg: Reg| editor.definition(reg);
    let mut chain = smallvec::SmallVec::<[Inst; 4]>::new();
    for _ in 0..DEEPEST_SHIFT {
        let inst = editor.definition(word)?;
        chain.push(inst);
        match editor.function.inst(inst).opcode {
            Shl => {
                let amount = known.of(editor.function, &definition, editor.arg(inst, 1)?);
                return (amount.ones < 16).then(|| chain.into_vec());
            }
            And | Or | Xor | Add | Sub | Mul => editor.constant(editor.arg(inst, 1)?)?,
            _ => return None,
        };
        word = editor.arg(inst, 0)?;
    }
    None
}

fn repeat_on_halves(editor: &mut Editor, truncation: Inst, chain: &[Inst]) -> Option<()> {
    let result = editor.result(truncation)?;
    let mut half = low_half(editor, truncation, editor.arg(*chain.last()?, 0)?);
    for (depth, &inst) in chain.iter().enumerate().rev() {
        let operand = low_half(editor, truncation, editor.arg(inst, 1)?);
        let next = match depth {
            0 => result,
            _ => editor.function.add_reg(Ty::S16),
        };
        let data = InstData::new(editor.function.inst(inst).opcode);
        editor.insert(truncation, data, &[next], &[half.into(), operand.into()]);
        half = next;
    }
    editor.remove(truncation);
    Some(())
}

fn low_half(editor: &mut Editor, place: Inst, word: Reg) -> Reg {
    match editor.constant(word) {
        Some(value) => editor.compute(place, Constant, Ty::S16, &[Operand::int(16, value)]),
        None => editor.compute(place, Trunc, Ty::S16, &[word.into()]),
    }
}
