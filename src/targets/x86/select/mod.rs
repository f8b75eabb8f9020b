//! The choices of instructions that LLVM's selector misses, and that no rule can make.
//!
//! An address is a sum of any shape, and a comparison must stand directly before the reader of its flags. So these passes
//! run on the finished function. Each goes backward, and so sees an instruction's operands while they are still generic.
//! LLVM's peephole pass later folds a load into its one user.

mod accesses;
mod addresses;
mod arguments;
mod comparisons;
mod conditions;
mod flags;
mod integers;
mod lane_loads;
mod lanes;
mod partners;
mod updates;

pub(super) use accesses::fold_indices;
pub(super) use arguments::{fence_ordered_arguments, prepare_pushes};
pub(super) use conditions::fuse_conditions;
pub(super) use flags::reuse_flags;
pub(super) use integers::shorten_integers;

use crate::mir::{Editor, Inst, InstData, Marks, Name, NameSet, Opcode, Operand, Reg, Ty, name};

/// One name for each size of a general register.
macro_rules! sized {
    ($ty:expr, $($bits:literal: $name:literal),+) => {
        match $ty.bits() {
            $($bits => $crate::mir::name!($name),)+
            bits => unreachable!("no such instruction has {bits} bits"),
        }
    };
}
use sized;

/// Gives `visit` each instruction that is still there, last first, with its place in its block.
fn walk_back<T>(editor: &mut Editor, mut visit: impl FnMut(&mut Editor, Inst, usize) -> T) {
    for place in (0..editor.layout().len()).rev() {
        let block = editor.layout()[place];
        for at in (0..editor.block(block).insts.len()).rev() {
            let inst = editor.block(block).insts[at];
            if !editor.is_removed(inst) {
                visit(editor, inst, at);
                editor.drop_orphans();
            }
        }
    }
}

/// Whether the bank or the class of `reg` says that it lies in an SSE register.
fn is_in_sse(editor: &Editor, reg: Reg) -> bool {
    static SSE: NameSet = NameSet::new(&["vecr", "fr*", "vr*"]);
    SSE.contains(editor.reg(reg).class)
}

fn general_class(ty: Ty) -> Name {
    sized!(ty, 8: "gr8", 16: "gr16", 32: "gr32", 64: "gr64")
}

/// Gives `reg` a class, as the selector would, unless it is tied to another.
fn constrain(editor: &mut Editor, reg: Reg, class: Name) -> bool {
    static GENERAL: NameSet = NameSet::new(&["gr*"]);
    let own = editor.reg(reg).class;
    if own == class || (own, class) == (name!("gr64_nosp"), name!("gr64")) {
        return true;
    }
    let bank = match GENERAL.contains(class) {
        true => name!("gpr"),
        false => name!("vecr"),
    };
    let is_wider = own == bank || (own, class) == (name!("gr64"), name!("gr64_nosp"));
    if is_wider {
        editor.set_class(reg, class);
    }
    is_wider
}

/// `value` as an operand in `class`, by a copy before `user` if need be.
fn in_class(editor: &mut Editor, user: Inst, value: Reg, class: Name) -> Operand {
    match constrain(editor, value, class) {
        true => value.into(),
        false => editor.copy_into(user, class, value).into(),
    }
}

/// The same, in the general register of its size.
fn general(editor: &mut Editor, user: Inst, value: Reg) -> Operand {
    in_class(editor, user, value, general_class(editor.ty(value)))
}

/// The low bits of `value`, or `value` with anything above it, as an operand in `class`.
fn resized(editor: &mut Editor, user: Inst, value: Reg, ty: Ty, class: Name) -> Operand {
    let opcode = match ty.bits().cmp(&editor.ty(value).bits()) {
        std::cmp::Ordering::Equal => return in_class(editor, user, value, class),
        std::cmp::Ordering::Less => Opcode::Trunc,
        std::cmp::Ordering::Greater => Opcode::Anyext,
    };
    let source = general(editor, user, value);
    let result = editor.compute(user, opcode, ty, &[source]);
    editor.set_class(result, class);
    result.into()
}

/// Puts the target's instruction, whose result lies in `class`, in the place of `inst`.
fn replace(editor: &mut Editor, inst: Inst, data: InstData, class: Name, args: &[Operand]) {
    let result = editor.result(inst);
    if result.is_some_and(|result| constrain(editor, result, class)) {
        return editor.replace(inst, data, args);
    }
    let own = editor.reg_in_class(editor.result_ty(inst), class);
    editor.insert(inst, data, &[own], args);
    editor.replace(inst, Opcode::Copy, &[own.into()]);
}

/// Moves `inst`, which has one result, to just before `place`.
fn move_before(editor: &mut Editor, inst: Inst, place: Inst) -> Option<()> {
    let result = editor.result(inst)?;
    let args = accesses::Operands::from_slice(editor.args(inst));
    editor.insert(place, *editor.inst(inst), &[result], &args);
    editor.remove(inst);
    Some(())
}

/// The instruction that defines `reg`, if it stands in the block of `user`. LLVM has repeated there what is worth folding.
fn local_maker(editor: &Editor, user: Inst, reg: Reg) -> Option<Inst> {
    let maker = editor.definition(reg)?;
    (editor.home(maker) == editor.home(user)).then_some(maker)
}

/// The same, if nothing else uses `reg`.
fn own_maker(editor: &Editor, user: Inst, reg: Reg) -> Option<Inst> {
    local_maker(editor, user, reg).filter(|_| editor.use_count(reg) == 1)
}

/// The two registers that a binary operation reads.
fn pair(editor: &Editor, inst: Inst) -> Option<[Reg; 2]> {
    Some([editor.arg(inst, 0)?, editor.arg(inst, 1)?])
}

/// What `reg` is the negation of, if that is made in the block of `user` and for nothing else.
fn own_negated(editor: &Editor, user: Inst, reg: Reg) -> Option<Reg> {
    let difference = own_maker(editor, user, reg).filter(|&it| editor.opcode(it) == Opcode::Sub)?;
    let [zero, negated] = pair(editor, difference)?;
    (editor.constant(zero) == Some(0)).then_some(negated)
}

/// A constant that an instruction can hold: at most 32 bits, with a sign.
fn immediate(editor: &Editor, reg: Reg) -> Option<i64> {
    editor.constant(reg).filter(|&it| i32::try_from(it).is_ok())
}

/// A register of 32 bits that is cleared before `user`.
fn zero_word(editor: &mut Editor, user: Inst) -> Reg {
    let zero = editor.reg_in_class(Ty::S32, name!("gr32"));
    editor.insert(
        user,
        InstData::target(name!("MOV32r0")),
        &[zero],
        &[dead_flags()],
    );
    zero
}

/// The operands of a `SUBREG_TO_REG`, which says that there are zeros above `word`.
fn as_extended(word: Operand) -> [Operand; 3] {
    [
        Operand::Imm(0),
        word,
        Operand::Subregister(name!("sub_32bit")),
    ]
}

fn flags(marks: Marks) -> Operand {
    Operand::Physical(name!("eflags"), marks)
}

/// For an instruction whose flags nothing reads. LLVM moves only such a one.
fn dead_flags() -> Operand {
    flags(Marks::IMPLICIT_DEF.with(Marks::DEAD))
}
