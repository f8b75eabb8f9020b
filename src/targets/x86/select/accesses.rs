//! Loads and stores that compute their addresses themselves, and stores of constants.

use smallvec::SmallVec;

use super::addresses::{Address, Finder, low_global};
use super::lane_loads::{load_lane, load_narrow_lanes};
use super::updates::update_in_place;
use super::{
    as_extended, general_class, in_class, is_in_sse, own_maker, replace, sized, walk_back,
    zero_word,
};
use crate::mir::Opcode::*;
use crate::mir::{
    Base, Editor, Inst, InstData, MemData, MemFlags, Name, NameSet, Operand, Ordering, Reg, Ty,
    name,
};
use crate::passes::Context;
use crate::targets::x86::emit::has_vex;
use crate::targets::x86::general::{POINTER, is_general};

/// How many instructions may lie between two stores of zero.
const FARTHEST_ZERO: usize = 32;
/// So many users of a load are searched for comparisons.
const MOST_USERS: usize = 4;

pub(super) type Operands = SmallVec<[Operand; 7]>;

/// A generic load or store of a whole register.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub inst: Inst,
    pub value: Reg,
    pub mem: MemData,
    pub address: Address,
}

pub(in crate::targets::x86) fn fold_indices(editor: &mut Editor, context: &Context) {
    let has_vex = has_vex(context.subtarget);
    walk_back(editor, |editor, inst, at| match editor.opcode(inst) {
        Load | Store if is_atomic(editor, inst) => move_atomically(editor, inst),
        Load => load(editor, Access::of(editor, inst)?, has_vex),
        Store => {
            let access = Access::of(editor, inst)?;
            store_zeros(editor, access, at)
                .or_else(|| store_constant(editor, access))
                .or_else(|| update_in_place(editor, access, at))
                .or_else(|| store(editor, access, has_vex))
        }
        Zext | Sext => load_extended(editor, inst),
        Fconstant => load_float(editor, inst, has_vex),
        Target => prefetch(editor, inst)
            .or_else(|| load_lane(editor, inst, at))
            .or_else(|| load_narrow_lanes(editor, inst, at)),
        _ => None,
    });
}

impl Access {
    /// One that is not atomic.
    pub fn of(editor: &Editor, inst: Inst) -> Option<Access> {
        Access::of_any(editor, inst).filter(|it| !it.mem.is_atomic())
    }

    fn of_any(editor: &Editor, inst: Inst) -> Option<Access> {
        if !matches!(editor.opcode(inst), Load | Store) {
            return None;
        }
        let &[Operand::Reg(value, _), Operand::Reg(pointer, _)] = editor.operands(inst) else {
            return None;
        };
        let mem = *editor.mem(editor.inst(inst).mem()?);
        let is_plain = mem.ty.bits() == editor.ty(value).bits()
            && !mem.flags.contains(MemFlags::STORE | MemFlags::NON_TEMPORAL);
        // The selector reaches the pool by itself.
        let is_pool = editor.defined_by(pointer, ConstantPool).is_some();
        (is_plain && !is_pool && editor.ty(pointer) == POINTER).then(|| Access {
            inst,
            value,
            mem,
            address: Finder::for_access(editor, inst).address(pointer),
        })
    }

    pub fn operands(self, editor: &mut Editor) -> Operands {
        Operands::from_slice(&self.address.operands(editor, self.inst))
    }
}

/// The instruction `name`, with these memory operands.
pub(super) fn accessing(editor: &mut Editor, name: Name, mems: &[MemData]) -> InstData {
    let mut data = InstData::target(name);
    let first = editor.add_mem(mems[0]);
    for &mem in &mems[1..] {
        editor.add_mem(mem);
    }
    data.set_mems(first, mems.len() as u8);
    data
}

/// Without banks, a scalar of 32 or 64 bits may yet go to either kind of register.
fn is_integer(editor: &Editor, value: Reg) -> bool {
    let ty = editor.ty(value);
    let is_settled = !editor.reg(value).class.is_none() || ty == POINTER || ty.bits() < 32;
    is_general(ty, 8) && is_settled && !is_in_sse(editor, value)
}

/// The load, the store and the class for `value`.
fn moves(editor: &Editor, value: Reg, mem: MemData, has_vex: bool) -> Option<[Name; 3]> {
    macro_rules! names {
        ($($name:literal),+) => { [$(name!($name)),+] };
    }
    let ty = editor.ty(value);
    if is_integer(editor, value) {
        let load = sized!(ty, 8: "MOV8rm", 16: "MOV16rm", 32: "MOV32rm", 64: "MOV64rm");
        let store = sized!(ty, 8: "MOV8mr", 16: "MOV16mr", 32: "MOV32mr", 64: "MOV64mr");
        return Some([load, store, general_class(ty)]);
    }
    let is_aligned = mem.align() >= mem.bytes().into();
    Some(match (ty.bits(), has_vex) {
        _ if !is_in_sse(editor, value) => return None,
        (32, false) => names!("MOVSSrm_alt", "MOVSSmr", "fr32"),
        (32, true) => names!("VMOVSSrm_alt", "VMOVSSmr", "fr32"),
        (64, false) => names!("MOVSDrm_alt", "MOVSDmr", "fr64"),
        (64, true) => names!("VMOVSDrm_alt", "VMOVSDmr", "fr64"),
        (128, false) if is_aligned => names!("MOVAPSrm", "MOVAPSmr", "vr128"),
        (128, false) => names!("MOVUPSrm", "MOVUPSmr", "vr128"),
        (128, true) => names!("VMOVUPSrm", "VMOVUPSmr", "vr128"),
        (256, true) => names!("VMOVUPSYrm", "VMOVUPSYmr", "vr256"),
        _ => return None,
    })
}

fn load(editor: &mut Editor, access: Access, has_vex: bool) -> Option<()> {
    let [name, _, class] = moves(editor, access.value, access.mem, has_vex)?;
    let args = access.operands(editor);
    let data = accessing(editor, name, &[access.mem]);
    replace(editor, access.inst, data, class, &args);
    Some(())
}

fn is_atomic(editor: &Editor, inst: Inst) -> bool {
    let mem = editor.inst(inst).mem();
    mem.is_some_and(|it| editor.mem(it).is_atomic())
}

/// A plain move of an integer is atomic, and keeps every order but that of a store before a later load.
fn move_atomically(editor: &mut Editor, inst: Inst) -> Option<()> {
    let access = Access::of_any(editor, inst).filter(|it| is_integer(editor, it.value))?;
    match editor.opcode(inst) {
        Load => load(editor, access, false),
        _ if access.mem.ordering == Ordering::SeqCst => None,
        _ => store_constant(editor, access).or_else(|| store(editor, access, false)),
    }
}

/// A byte of the plain load that gives `user` its `value` and serves nothing else. It is loaded just before that.
pub(super) fn load_byte(editor: &mut Editor, user: Inst, value: Reg, offset: u32) -> Option<Reg> {
    let load = Access::of(editor, own_maker(editor, user, value)?)?;
    let is_fit = !load.mem.is_volatile() && is_integer(editor, value);
    let address = load.address.displaced(offset.into()).filter(|_| is_fit)?;
    let args = address.operands(editor, load.inst);
    let data = accessing(editor, name!("MOV8rm"), &[load.mem.part(offset, Ty::S8)]);
    let byte = editor.reg_in_class(Ty::S8, name!("gr8"));
    editor.insert(load.inst, data, &[byte], &args);
    Some(byte)
}

/// The load extends its value itself, and its other users take the low part of that.
fn load_extended(editor: &mut Editor, extension: Inst) -> Option<()> {
    let narrow = editor.arg(extension, 0)?;
    let load = Access::of(editor, editor.definition(narrow)?)?;
    let (from, to) = (editor.ty(narrow), editor.result_ty(extension));
    if !is_integer(editor, narrow) || !is_general(to, 32) {
        return None;
    }
    let (name, ty) = match (editor.opcode(extension), to) {
        (Zext, _) if from == Ty::S32 => return None,
        (Zext, _) => (sized!(from, 8: "MOVZX32rm8", 16: "MOVZX32rm16"), Ty::S32),
        (_, Ty::S32) => (sized!(from, 8: "MOVSX32rm8", 16: "MOVSX32rm16"), to),
        _ => (
            sized!(from, 8: "MOVSX64rm8", 16: "MOVSX64rm16", 32: "MOVSX64rm32"),
            to,
        ),
    };
    let args = load.operands(editor);
    let data = accessing(editor, name, &[load.mem]);
    let wide = editor.reg_in_class(ty, general_class(ty));
    editor.insert(load.inst, data, &[wide], &args);
    editor.replace(load.inst, Trunc, &[wide.into()]);
    cut_at_comparisons(editor, narrow, wide);
    editor.replace(
        extension,
        if ty == to { Copy } else { Zext },
        &[wide.into()],
    );
    Some(())
}

/// With `narrow` cut from it earlier, `wide` would look dead to LLVM, which then overwrites it and has to keep a copy.
fn cut_at_comparisons(editor: &mut Editor, narrow: Reg, wide: Reg) {
    static COMPARISONS: NameSet = NameSet::new(&["TEST*", "CMP*"]);
    let users = editor.users(narrow).take(MOST_USERS);
    let comparisons: SmallVec<[Inst; MOST_USERS]> = users
        .filter(|&it| COMPARISONS.contains(editor.inst(it).name))
        .collect();
    for comparison in comparisons {
        let ty = editor.ty(narrow);
        let own = editor.compute(comparison, Trunc, ty, &[wide.into()]);
        editor.set_class(own, general_class(ty));
        for index in 0..2 {
            if editor.arg(comparison, index) == Some(narrow) {
                editor.set_arg(comparison, index, own);
            }
        }
    }
}

/// LLVM's own load of a float has no memory operand, and so is never folded or made again.
fn load_float(editor: &mut Editor, inst: Inst, has_vex: bool) -> Option<()> {
    let value = editor.result(inst).filter(|&it| is_in_sse(editor, it))?;
    let ty = editor.ty(value);
    let Operand::Float { bits, .. } = editor.args(inst)[0] else {
        return None;
    };
    let align = u64::from(ty.bits() / 8);
    let mem = MemData::constant(Base::ConstantPool, ty, align, 0);
    let [name, _, class] = moves(editor, value, mem, has_vex)?;
    if bits == 0 {
        let zero = InstData::target(sized!(ty, 32: "FsFLD0SS", 64: "FsFLD0SD"));
        replace(editor, inst, zero, class, &[]);
    } else {
        let entry = editor.add_pool_constant(ty, &[bits], align);
        let none = Operand::NO_REGISTER;
        let args = [
            Operand::register(name!("rip")),
            Operand::Imm(1),
            none,
            entry,
            none,
        ];
        let data = accessing(editor, name, &[mem]);
        replace(editor, inst, data, class, &args);
    }
    Some(())
}

/// The tables give it a plain register.
fn prefetch(editor: &mut Editor, inst: Inst) -> Option<()> {
    static PREFETCHES: NameSet = NameSet::new(&["PREFETCH*"]);
    let data = Some(*editor.inst(inst)).filter(|it| PREFETCHES.contains(it.name))?;
    let none = Operand::NO_REGISTER;
    let copy = editor.defined_by(editor.arg(inst, 0)?, Copy)?;
    let pointer = editor
        .arg(copy, 0)
        .filter(|_| editor.args(inst)[2..] == [none, Operand::Imm(0), none])?;
    let args = Finder::for_access(editor, inst)
        .address(pointer)
        .operands(editor, inst);
    editor.replace(inst, data, &args);
    Some(())
}

fn store(editor: &mut Editor, access: Access, has_vex: bool) -> Option<()> {
    let [_, name, class] = moves(editor, access.value, access.mem, has_vex)?;
    let mut args = access.operands(editor);
    args.push(in_class(editor, access.inst, access.value, class));
    let data = accessing(editor, name, &[access.mem]);
    editor.replace(access.inst, data, &args);
    Some(())
}

/// Up to `most` instructions before place `at` in the block of `inst`, nearest first, as far as a load may move.
pub(super) fn unchanged_since(
    editor: &Editor,
    inst: Inst,
    at: usize,
    most: usize,
) -> impl Iterator<Item = Inst> {
    static ON_LANES: NameSet = NameSet::new(&[
        "VP*",
        "PINSR*",
        "VINSERT*",
        "INSERT_SUBREG",
        "IMPLICIT_DEF",
        "ARITH_FENCE",
    ]);
    let works_on_lanes =
        |it: Inst| ON_LANES.contains(editor.inst(it).name) && editor.result(it).is_some();
    let insts = editor.home(inst).map(|it| &editor.block(it).insts[..at]);
    let earlier = insts.into_iter().flatten().rev().copied();
    earlier
        .filter(|&it| !editor.is_debug(it) && !editor.is_removed(it))
        .take(most)
        .take_while(move |&it| editor.only_gives_results(it) || works_on_lanes(it))
}

/// The bits of a constant of either kind, extended with their sign.
fn stored_bits(editor: &Editor, value: Reg) -> Option<i64> {
    let float = || match editor.args(editor.defined_by(value, Fconstant)?)[0] {
        Operand::Float { format, bits } => Operand::int(format.bits(), bits as i64).imm(),
        _ => None,
    };
    let is_whole = is_general(editor.ty(value), 8);
    editor.constant(value).or_else(float).filter(|_| is_whole)
}

/// Neighboring stores of zero share a register, which spares each the four bytes of the number.
fn store_zeros(editor: &mut Editor, last: Access, at: usize) -> Option<()> {
    let clears = |editor: &Editor, value: Reg| {
        editor.ty(value).bits() >= 32 && stored_bits(editor, value) == Some(0)
    };
    if !clears(editor, last.value) {
        return None;
    }
    // A target's instruction may leave something in the flags, which clearing a register changes.
    let earlier = editor.block(editor.home(last.inst)?).insts[..at]
        .iter()
        .rev()
        .copied();
    let others: SmallVec<[Access; 4]> = earlier
        .filter(|&it| !editor.is_debug(it) && !editor.is_removed(it))
        .take(FARTHEST_ZERO)
        .take_while(|&it| editor.opcode(it) != Target)
        .filter(|&it| {
            editor.opcode(it) == Store && editor.arg(it, 0).is_some_and(|it| clears(editor, it))
        })
        .filter_map(|it| Access::of(editor, it))
        .collect();
    let first = others.last()?.inst;
    let word = zero_word(editor, first);
    let long = editor.reg_in_class(Ty::S64, name!("gr64"));
    editor.insert(
        first,
        InstData::target(name!("SUBREG_TO_REG")),
        &[long],
        &as_extended(word.into()),
    );
    for access in others.into_iter().chain([last]) {
        let value = if access.mem.bytes() == 4 { word } else { long };
        store(editor, Access { value, ..access }, false);
    }
    Some(())
}

/// A store of a number or of a global's address that fits the instruction.
fn store_constant(editor: &mut Editor, access: Access) -> Option<()> {
    let constant = match low_global(editor, access.value) {
        Some(global) => editor.add_symbol(global),
        None => Operand::Imm(
            i32::try_from(stored_bits(editor, access.value)?)
                .ok()?
                .into(),
        ),
    };
    let mut args = access.operands(editor);
    args.push(constant);
    let name = sized!(access.mem.ty, 8: "MOV8mi", 16: "MOV16mi", 32: "MOV32mi", 64: "MOV64mi32");
    let data = accessing(editor, name, &[access.mem]);
    editor.replace(access.inst, data, &args);
    Some(())
}
