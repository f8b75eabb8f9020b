//! The instruction that sets the flags for a comparison.

use super::accesses::load_byte;
use super::conditions::MOST_STEPS;
use super::{
    flags, general, general_class, immediate, in_class, local_maker, move_before, own_maker, pair,
    resized, sized,
};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Flags, Inst, InstData, Marks, Name, Operand, Predicate, Reg, Ty, name};
use crate::targets::x86::general::is_general;

/// So many users of an operand are searched for a difference.
const MOST_USERS: usize = 16;

// x86's condition codes. Flipping the low bit of one gives its opposite.
pub(super) const BELOW: i64 = 2;
const EQUAL: i64 = 4;
pub(super) const NOT_EQUAL: i64 = 5;
const ABOVE: i64 = 7;
const SIGN: i64 = 8;
pub(super) const NO_SIGN: i64 = 9;
pub(super) const PARITY: i64 = 10;
pub(super) const NO_PARITY: i64 = 11;
const LESS: i64 = 12;
const GREATER: i64 = 15;

/// What the flags must say.
#[derive(Clone, Copy)]
pub(super) enum Condition {
    Code(i64),
    /// That two floats are equal, or that they are not. The zero flag is also set for a NaN, and then so is parity.
    FloatsEqual(bool),
}

impl Condition {
    pub fn inverted_if(self, is_inverted: bool) -> Condition {
        match self {
            Condition::Code(code) => Condition::Code(code ^ i64::from(is_inverted)),
            Condition::FloatsEqual(are_equal) => Condition::FloatsEqual(are_equal != is_inverted),
        }
    }
}

/// Whether [`compare`] gives [`Condition::FloatsEqual`].
pub(super) fn needs_two_flags(editor: &Editor, comparison: Inst) -> bool {
    let predicate = editor.args(comparison).first();
    matches!(
        predicate,
        Some(Operand::Predicate(Predicate::Oeq | Predicate::FloatUne))
    )
}

fn set_flags(editor: &mut Editor, reader: Inst, name: Name, [x, y]: [Operand; 2]) {
    let args = [x, y, flags(Marks::IMPLICIT_DEF)];
    editor.insert(reader, InstData::target(name), &[], &args);
}

/// That `value` is not zero.
pub(super) fn test(editor: &mut Editor, reader: Inst, value: Reg) -> Condition {
    test_common_bits(editor, reader, [value; 2]);
    Condition::Code(NOT_EQUAL)
}

fn test_common_bits(editor: &mut Editor, reader: Inst, values: [Reg; 2]) {
    let ty = editor.ty(values[0]);
    let name = sized!(ty, 8: "TEST8rr", 16: "TEST16rr", 32: "TEST32rr", 64: "TEST64rr");
    let args = values.map(|value| general(editor, reader, value));
    set_flags(editor, reader, name, args);
}

/// The predicate and the operands of `comparison`, if they have the size of a general register.
fn compared(editor: &Editor, comparison: Inst) -> Option<(Predicate, [Reg; 2])> {
    let &[
        Operand::Predicate(predicate),
        Operand::Reg(x, _),
        Operand::Reg(y, _),
    ] = editor.args(comparison)
    else {
        return None;
    };
    is_general(editor.ty(x), 8).then_some((predicate, [x, y]))
}

/// Does `comparison` just before `reader`. With `None`, nothing was changed.
pub(super) fn compare(
    editor: &mut Editor,
    reader: Inst,
    comparison: Inst,
    has_vex: bool,
) -> Option<Condition> {
    let (predicate, [x, y]) = compared(editor, comparison)?;
    match editor.opcode(comparison) {
        Fcmp => compare_floats(editor, reader, predicate, [x, y], has_vex),
        _ if editor.constant(x).is_some() => {
            compare_integers(editor, reader, predicate.swapped(), [y, x])
        }
        _ => compare_integers(editor, reader, predicate, [x, y]),
    }
}

fn compare_integers(
    editor: &mut Editor,
    reader: Inst,
    predicate: Predicate,
    [x, y]: [Reg; 2],
) -> Option<Condition> {
    use Predicate::*;
    let code = match predicate {
        Eq => EQUAL,
        Ne => NOT_EQUAL,
        Ult => BELOW,
        Uge => BELOW ^ 1,
        Ugt => ABOVE,
        Ule => ABOVE ^ 1,
        Slt => LESS,
        Sge => LESS ^ 1,
        Sgt => GREATER,
        Sle => GREATER ^ 1,
        _ => return None,
    };
    let ty = editor.ty(x);
    // LLVM drops a test of what arithmetic has just made, if the reader needs only zero or the sign.
    let of_itself = match (predicate, editor.constant(y)) {
        (Eq | Ne, Some(0)) => match test_mask(editor, reader, x) {
            Some(any_is_set) => return Some(any_is_set.inverted_if(predicate == Eq)),
            None => Some(code),
        },
        (Slt, Some(0)) | (Sle, Some(-1)) => Some(SIGN),
        (Sge, Some(0)) | (Sgt, Some(-1)) => Some(NO_SIGN),
        (Slt, Some(1)) => Some(GREATER ^ 1),
        (_, Some(0)) => Some(code),
        _ => None,
    };
    if let Some(code) = of_itself {
        bring_near(editor, reader, x);
        test(editor, reader, x);
        return Some(Condition::Code(code));
    }
    if is_subtracted(editor, [x, y]) {
        // LLVM shares one with an equal difference, or else makes a `CMP` of it.
        let name = sized!(ty, 8: "SUB8rr", 16: "SUB16rr", 32: "SUB32rr", 64: "SUB64rr");
        let [x, y] = [x, y].map(|it| general(editor, reader, it));
        let difference = editor.reg_in_class(ty, general_class(ty));
        editor.insert(
            reader,
            InstData::target(name),
            &[difference],
            &[x, y, flags(Marks::IMPLICIT_DEF)],
        );
        return Some(Condition::Code(code));
    }
    compare_with(
        editor,
        reader,
        x,
        immediate(editor, y).map_or(y.into(), Operand::Imm),
    );
    Some(Condition::Code(code))
}

/// A `CMP` with a register or an immediate.
fn compare_with(editor: &mut Editor, reader: Inst, x: Reg, y: Operand) {
    let ty = editor.ty(x);
    let (name, right) = match y.reg() {
        None => (
            sized!(ty, 8: "CMP8ri", 16: "CMP16ri", 32: "CMP32ri", 64: "CMP64ri32"),
            y,
        ),
        Some(y) => (
            sized!(ty, 8: "CMP8rr", 16: "CMP16rr", 32: "CMP32rr", 64: "CMP64rr"),
            general(editor, reader, y),
        ),
    };
    let left = general(editor, reader, x);
    set_flags(editor, reader, name, [left, right]);
}

/// Does `comparison` just before `reader`, so that the carry is its result (`true`) or the opposite. With `None`, nothing
/// was changed.
pub(super) fn set_carry(editor: &mut Editor, reader: Inst, comparison: Inst) -> Option<bool> {
    use Predicate::*;
    let (predicate, [x, y]) = compared(editor, comparison)?;
    if editor.is_constant(x) {
        return None;
    }
    let bits = editor.ty(x).bits();
    let (x, y) = match (predicate, immediate(editor, y)) {
        (Ult | Uge, constant) => (x, constant.map_or(y.into(), Operand::Imm)),
        (Ugt | Ule, None) => (y, x.into()),
        (Ugt | Ule, Some(bound)) | (Ne | Eq, Some(bound @ 0)) if bound != -1 => {
            let next = i32::try_from(Operand::int(bits, bound + 1).imm()?).ok()?;
            (x, Operand::Imm(next.into()))
        }
        _ => return None,
    };
    let is_carry = match y.reg() {
        Some(_) => matches!(predicate, Ult | Ugt),
        None => matches!(predicate, Ult | Ule | Eq),
    };
    compare_with(editor, reader, x, y);
    Some(is_carry)
}

fn is_subtracted(editor: &Editor, [x, y]: [Reg; 2]) -> bool {
    let subtracts = |it| editor.opcode(it) == Sub && pair(editor, it) == Some([x, y]);
    !editor.is_constant(y) && editor.users(y).take(MOST_USERS).any(subtracts)
}

/// Moves the sum that steps a loop's counter down to its test, so that no other sum changes the flags between them.
fn bring_near(editor: &mut Editor, reader: Inst, counter: Reg) -> Option<()> {
    let sum = local_maker(editor, reader, counter).filter(|&it| editor.opcode(it) == Add)?;
    let is_stepped = editor.opcode(reader) == Brcond && editor.use_count(counter) == 2;
    if !is_stepped || !editor.users(counter).any(|it| editor.is_phi(it)) {
        return None;
    }
    // The comparison is the other user, and must go with this branch.
    let only_branches = |user: Inst| {
        let result = editor.result(user).filter(|_| editor.opcode(user) == Icmp);
        editor.is_phi(user) || result.is_some_and(|it| leads_only_to(editor, it, reader))
    };
    if !editor.users(counter).all(only_branches) {
        return None;
    }
    move_before(editor, sum, reader)
}

/// Whether `value` has one user, and so on down to `reader`.
fn leads_only_to(editor: &Editor, value: Reg, reader: Inst) -> bool {
    let only_user = |reg: Reg| {
        editor
            .users(reg)
            .next()
            .filter(|_| editor.use_count(reg) == 1)
    };
    let chain = std::iter::successors(only_user(value), |&it| only_user(editor.result(it)?));
    chain.take(MOST_STEPS + 1).any(|it| it == reader)
}

/// That `masked` is not zero, if it is a `G_AND` that nothing else needs.
fn test_mask(editor: &mut Editor, reader: Inst, masked: Reg) -> Option<Condition> {
    let and = own_maker(editor, reader, masked).filter(|&it| editor.opcode(it) == And)?;
    let [x, y] = pair(editor, and)?;
    if test_one_bit(editor, reader, [x, y])
        .or_else(|| test_one_bit(editor, reader, [y, x]))
        .is_some()
    {
        return Some(Condition::Code(BELOW));
    }
    let ty = editor.ty(x);
    let mask = editor
        .constant(y)
        .map(|it| it as u64 & u64::MAX >> (64 - ty.bits()));
    let loaded_byte = mask.and_then(|mask| load_masked_byte(editor, reader, x, mask));
    let (x, size, mask) = match (loaded_byte, mask) {
        (Some((byte, mask)), _) => (byte, Ty::S8, mask),
        (_, Some(mask @ ..=0xff)) => (x, Ty::S8, mask),
        (_, Some(mask @ ..=0xffff_ffff)) => (x, Ty::scalar(ty.bits().min(32)), mask),
        (_, Some(mask)) if immediate(editor, y).is_some() => (x, ty, mask),
        _ => {
            test_common_bits(editor, reader, [x, y]);
            return Some(Condition::Code(NOT_EQUAL));
        }
    };
    let name = sized!(size, 8: "TEST8ri", 16: "TEST16ri", 32: "TEST32ri", 64: "TEST64ri32");
    let x = resized(editor, reader, x, size, general_class(size));
    let mask = Operand::int(size.bits(), mask as i64).imm()?;
    set_flags(editor, reader, name, [x, Operand::Imm(mask)]);
    Some(Condition::Code(NOT_EQUAL))
}

/// `x & 1 << n` and `x >> n & 1` put that bit in the carry.
fn test_one_bit(editor: &mut Editor, reader: Inst, [shifted, other]: [Reg; 2]) -> Option<()> {
    let shift = own_maker(editor, reader, shifted)?;
    let [moved, place] = pair(editor, shift)?;
    let value = match editor.opcode(shift) {
        Shl if editor.constant(moved) == Some(1) => other,
        Lshr if editor.constant(other) == Some(1) => moved,
        _ => return None,
    };
    let ty = editor.ty(value);
    if ty.bits() < 32 || editor.constant(place).is_some() {
        return None;
    }
    // The instruction reads only the low bits of the place.
    let masked = editor
        .defined_by(place, And)
        .and_then(|it| pair(editor, it));
    let place = match masked {
        Some([whole, mask]) if editor.constant(mask) == Some(i64::from(ty.bits()) - 1) => whole,
        _ => place,
    };
    let value = general(editor, reader, value);
    let place = resized(editor, reader, place, ty, general_class(ty));
    set_flags(
        editor,
        reader,
        sized!(ty, 32: "BT32rr", 64: "BT64rr"),
        [value, place],
    );
    Some(())
}

/// Where `mask` picks from one byte of what is loaded only for it: a load of that byte, and its mask.
fn load_masked_byte(
    editor: &mut Editor,
    reader: Inst,
    value: Reg,
    mask: u64,
) -> Option<(Reg, u64)> {
    let truncation = own_maker(editor, reader, value).filter(|&it| editor.opcode(it) == Trunc);
    let whole = truncation.and_then(|it| editor.arg(it, 0)).unwrap_or(value);
    let place = Some(mask).filter(|&it| it != 0)?.trailing_zeros() / 8;
    let mask = Some(mask >> (8 * place)).filter(|&it| it <= 0xff)?;
    Some((load_byte(editor, reader, whole, place)?, mask))
}

/// The instruction sets the flags as for unsigned numbers, and for a NaN it says both equal and below.
fn compare_floats(
    editor: &mut Editor,
    reader: Inst,
    predicate: Predicate,
    [x, y]: [Reg; 2],
    has_vex: bool,
) -> Option<Condition> {
    use Predicate::*;
    let condition = match predicate {
        Olt | Ole | FloatUgt | FloatUge => {
            return compare_floats(editor, reader, predicate.swapped(), [y, x], has_vex);
        }
        Oeq | FloatUne => Condition::FloatsEqual(predicate == Oeq),
        Ogt => Condition::Code(ABOVE),
        Oge => Condition::Code(BELOW ^ 1),
        One => Condition::Code(NOT_EQUAL),
        Ord => Condition::Code(NO_PARITY),
        Uno => Condition::Code(PARITY),
        FloatUeq => Condition::Code(EQUAL),
        FloatUlt => Condition::Code(BELOW),
        FloatUle => Condition::Code(ABOVE ^ 1),
        _ => return None,
    };
    let (name, class) = match (editor.ty(x), has_vex) {
        (Ty::S32, false) => (name!("UCOMISSrr"), name!("fr32")),
        (Ty::S32, true) => (name!("VUCOMISSrr"), name!("fr32")),
        (Ty::S64, false) => (name!("UCOMISDrr"), name!("fr64")),
        (Ty::S64, true) => (name!("VUCOMISDrr"), name!("fr64")),
        _ => return None,
    };
    let [x, y] = [x, y].map(|it| in_class(editor, reader, it, class));
    let mode = Operand::Physical(name!("mxcsr"), Marks::IMPLICIT);
    let mut data = InstData::target(name);
    data.flags = Flags::NOFPEXCEPT;
    editor.insert(reader, data, &[], &[x, y, flags(Marks::IMPLICIT_DEF), mode]);
    Some(condition)
}
