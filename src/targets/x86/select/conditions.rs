//! Branches, selects, sums and truth values that read a comparison from the flags.
//!
//! LLVM's selector puts each comparison in a byte register and tests that again.

use super::comparisons::{
    Condition, NO_PARITY, NOT_EQUAL, PARITY, compare, needs_two_flags, set_carry, test,
};
use super::{
    dead_flags, flags, general, general_class, in_class, is_in_sse, own_maker, pair, replace,
    sized, walk_back,
};
use crate::mir::Opcode::*;
use crate::mir::{Block, Editor, Inst, InstData, Marks, Operand, Reg, Ty, name};
use crate::passes::Context;
use crate::targets::x86::emit::has_vex;
use crate::targets::x86::general::is_general;

/// How many operations that keep or invert a truth value may lie between a comparison and its reader.
pub(super) const MOST_STEPS: usize = 8;
/// How many levels of logic and PHIs are searched for comparisons, and how many operands of each.
const DEEPEST_LOGIC: usize = 3;
const WIDEST_PHI: usize = 12;

pub(in crate::targets::x86) fn fuse_conditions(editor: &mut Editor, context: &Context) {
    let has_vex = has_vex(context.subtarget);
    for place in 0..editor.layout().len() {
        let next = editor.layout().get(place + 1).copied();
        end_block(editor, editor.layout()[place], next, has_vex);
    }
    editor.drop_orphans();
    walk_back(editor, |editor, inst, _| match editor.opcode(inst) {
        Select => select(editor, inst, has_vex),
        Add | Sub => add_carry(editor, inst),
        Icmp | Fcmp => truth_value(editor, inst, has_vex),
        _ => None,
    });
}

/// The comparison, or the maker of a 0 or 1, whose result is the lowest bit of `value`; and whether that is inverted on the way.
fn source_of_truth(editor: &Editor, mut value: Reg) -> Option<(Inst, bool)> {
    let mut is_inverted = false;
    for _ in 0..MOST_STEPS {
        let maker = editor.definition(value)?;
        let is_odd = || Some(editor.constant(editor.arg(maker, 1)?)? & 1 == 1);
        match editor.opcode(maker) {
            Icmp | Fcmp => return Some((maker, is_inverted)),
            Target if editor.inst(maker).name == name!("SETCCr") => {
                return Some((maker, is_inverted));
            }
            Or | And | Phi if is_truth(editor, value, DEEPEST_LOGIC) => {
                return Some((maker, is_inverted));
            }
            Trunc | Zext | Anyext | Copy => {}
            And if is_odd()? => {}
            Xor => is_inverted ^= is_odd()?,
            _ => return None,
        }
        value = editor.arg(maker, 0)?;
    }
    None
}

/// Whether `value` is a byte that comparisons make 0 or 1.
fn is_truth(editor: &Editor, value: Reg, depth: usize) -> bool {
    let Some(maker) = editor
        .definition(value)
        .filter(|_| editor.ty(value) == Ty::S8)
    else {
        return false;
    };
    let is_narrow = editor.args(maker).len() <= WIDEST_PHI;
    match editor.opcode(maker) {
        Icmp | Fcmp => true,
        Constant => matches!(editor.constant(value), Some(0 | 1)),
        // A mask of one bit needs no instruction of its own.
        And if editor.sources(maker).any(|it| editor.is_constant(it)) => false,
        And | Or | Phi if depth > 0 && is_narrow => editor
            .sources(maker)
            .all(|it| is_truth(editor, it, depth - 1)),
        _ => editor.inst(maker).name == name!("SETCCr"),
    }
}

/// Sets the flags just before `reader`, from what gives it its first argument. With `None`, nothing that counts was changed.
fn condition_for(editor: &mut Editor, reader: Inst, has_vex: bool) -> Option<Condition> {
    let (source, is_inverted) = source_of_truth(editor, editor.arg(reader, 0)?)?;
    let condition = match editor.opcode(source) {
        Icmp | Fcmp => compare(editor, reader, source, has_vex)?,
        _ => test(editor, reader, editor.result(source)?),
    };
    Some(condition.inverted_if(is_inverted))
}

fn jump_target(editor: &Editor, inst: Inst) -> Option<Block> {
    match (editor.opcode(inst), editor.args(inst)) {
        (Br, &[Operand::Block(target)]) => Some(target),
        _ => None,
    }
}

/// Fuses the branch that ends `block`, and drops a jump to the `next`.
fn end_block(editor: &mut Editor, block: Block, next: Option<Block>, has_vex: bool) -> Option<()> {
    let insts = &editor.block(block).insts;
    let (&last, rest) = insts.split_last()?;
    let (jump, otherwise) = match jump_target(editor, last) {
        Some(target) => (Some(last), target),
        None => (None, next?),
    };
    let (&before, rest) = jump.map_or(Some((&last, rest)), |_| rest.split_last())?;
    // A comparison must not come to stand between two branches.
    let follows_branch = rest.last().is_some_and(|&it| editor.opcode(it) == Brcond);
    let is_fused = editor.opcode(before) == Brcond
        && !follows_branch
        && branch(editor, before, otherwise, next, has_vex).is_some();
    // A jump that is all of its block did not get here, and so keeps its source line for debuggers.
    let is_needless = is_fused || Some(otherwise) == next;
    jump.filter(|_| is_needless).map(|jump| editor.remove(jump))
}

/// Puts jumps to both successors, but for one to the `next` block, in the place of a `G_BRCOND`.
fn branch(
    editor: &mut Editor,
    inst: Inst,
    mut otherwise: Block,
    next: Option<Block>,
    has_vex: bool,
) -> Option<()> {
    let mut taken = editor.args(inst).get(1)?.block()?;
    let mut condition = condition_for(editor, inst, has_vex)?;
    // Two jumps can say only that either of two flags is set.
    let must_invert = match condition {
        Condition::Code(_) => Some(taken) == next,
        Condition::FloatsEqual(are_equal) => are_equal,
    };
    if must_invert {
        condition = condition.inverted_if(true);
        std::mem::swap(&mut taken, &mut otherwise);
    }
    let codes: &[i64] = match &condition {
        Condition::Code(code) => std::slice::from_ref(code),
        Condition::FloatsEqual(_) => &[NOT_EQUAL, PARITY],
    };
    for &code in codes {
        let args = [taken.into(), Operand::Imm(code), flags(Marks::IMPLICIT)];
        editor.insert(inst, InstData::target(name!("JCC_1")), &[], &args);
    }
    if Some(otherwise) != next {
        editor.insert(inst, Br, &[], &[otherwise.into()]);
    }
    editor.remove(inst);
    Some(())
}

fn select(editor: &mut Editor, inst: Inst, has_vex: bool) -> Option<()> {
    let ty = Some(editor.result_ty(inst)).filter(|&ty| is_general(ty, 16))?;
    let arms = [editor.arg(inst, 2)?, editor.arg(inst, 1)?];
    // Floats have been copied to general registers, as LLVM selects among no others.
    let float = |arm: Reg| {
        let source = editor.arg(editor.defined_by(arm, Copy)?, 0)?;
        // A vector's lane is more often an integer.
        let is_lane = editor.defined_by(source, Trunc).is_some();
        (is_in_sse(editor, source) && editor.ty(source) == ty && !is_lane).then_some(source)
    };
    let floats = arms.map(float);
    let (name, class) = match floats {
        [None, None] => {
            let name = sized!(ty, 16: "CMOV16rr", 32: "CMOV32rr", 64: "CMOV64rr");
            (name, general_class(ty))
        }
        _ if ty == Ty::S32 => (name!("CMOV_FR32"), name!("fr32")),
        _ => (name!("CMOV_FR64"), name!("fr64")),
    };
    let [if_false, if_true] =
        [0, 1].map(|arm| in_class(editor, inst, floats[arm].unwrap_or(arms[arm]), class));
    let truth = editor.arg(inst, 0)?;
    let byte = editor
        .defined_by(truth, Zext)
        .and_then(|it| editor.arg(it, 0));
    let truth = byte.filter(|&it| editor.ty(it) == Ty::S8).unwrap_or(truth);
    let source = source_of_truth(editor, truth).map(|it| it.0);
    let is_one_flag = source.is_some_and(|it| !needs_two_flags(editor, it));
    let fused = is_one_flag.then(|| condition_for(editor, inst, has_vex));
    let Condition::Code(code) = fused
        .flatten()
        .or_else(|| is_general(editor.ty(truth), 8).then(|| test(editor, inst, truth)))?
    else {
        return None;
    };
    let args = [
        if_false,
        if_true,
        Operand::Imm(code),
        flags(Marks::IMPLICIT),
    ];
    replace(editor, inst, InstData::target(name), class, &args);
    Some(())
}

/// A sum or difference with the 0 or 1 of a comparison that can leave its result in the carry.
fn add_carry(editor: &mut Editor, inst: Inst) -> Option<()> {
    let ty = Some(editor.result_ty(inst)).filter(|&it| it == Ty::S32 || it == Ty::S64)?;
    let adds = editor.opcode(inst) == Add;
    let [x, y] = pair(editor, inst)?;
    let comparison_in = |term: Reg| {
        let extension = own_maker(editor, inst, term).filter(|&it| editor.opcode(it) == Zext)?;
        own_maker(editor, inst, editor.arg(extension, 0)?).filter(|&it| editor.opcode(it) == Icmp)
    };
    let (comparison, other) = match comparison_in(y) {
        Some(comparison) => (comparison, x),
        None => (comparison_in(x).filter(|_| adds)?, y),
    };
    // A constant would need a register, and clearing one changes the flags.
    let other = Some(other)
        .filter(|&it| !editor.is_constant(it) && editor.result_ty(comparison) == Ty::S8)?;
    let is_carry = set_carry(editor, inst, comparison)?;
    // `x + !carry` is `x + 1 - carry`.
    let name = match adds == is_carry {
        true => sized!(ty, 32: "ADC32ri", 64: "ADC64ri32"),
        false => sized!(ty, 32: "SBB32ri", 64: "SBB64ri32"),
    };
    let constant = Operand::Imm(if is_carry { 0 } else { -1 });
    let args = [
        general(editor, inst, other),
        constant,
        dead_flags(),
        flags(Marks::IMPLICIT),
    ];
    replace(
        editor,
        inst,
        InstData::target(name),
        general_class(ty),
        &args,
    );
    Some(())
}

/// A comparison whose result is still wanted in a register.
fn truth_value(editor: &mut Editor, inst: Inst, has_vex: bool) -> Option<()> {
    if editor.result_ty(inst) != Ty::S8 {
        return None;
    }
    let setting = InstData::target(name!("SETCCr"));
    let reading = |code| [Operand::Imm(code), flags(Marks::IMPLICIT)];
    let (codes, name) = match compare(editor, inst, inst, has_vex)? {
        Condition::Code(code) => {
            replace(editor, inst, setting, name!("gr8"), &reading(code));
            return Some(());
        }
        Condition::FloatsEqual(true) => ([NOT_EQUAL ^ 1, NO_PARITY], name!("AND8rr")),
        Condition::FloatsEqual(false) => ([NOT_EQUAL, PARITY], name!("OR8rr")),
    };
    let [first, second] = codes.map(|code| {
        let flag = editor.reg_in_class(Ty::S8, name!("gr8"));
        editor.insert(inst, setting, &[flag], &reading(code));
        flag.into()
    });
    let args = [first, second, dead_flags()];
    replace(editor, inst, InstData::target(name), name!("gr8"), &args);
    Some(())
}
