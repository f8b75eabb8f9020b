//! Target instructions on copies in the SSE register classes, which LLVM's selector passes through.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::legalize::Builder;
use crate::mir::{Base, Flags, MemData, MemFlags, NameSet, Opcode, Operand, Reg, Ty, name};
use crate::rules::Subtarget;

pub(super) const BYTES: Ty = Ty::vector(16, Ty::S8);
pub(super) const WORDS: Ty = Ty::vector(4, Ty::S32);
pub(super) const QUADS: Ty = Ty::vector(2, Ty::S64);
/// The size of AVX's registers, whose halves are SSE's.
pub(super) const WIDE_BITS: u32 = 256;

/// A copy may not change a vector's type, and x86 has no `G_BITCAST`. This drops the type, and becomes no machine code.
const FENCE: &str = "ARITH_FENCE";

pub(super) fn has_feature(subtarget: &Subtarget, feature: &str) -> bool {
    subtarget.feature(feature).is_ok_and(|is_on| is_on)
}

pub(super) fn supports(b: &Builder, feature: &str) -> bool {
    has_feature(b.subtarget(), feature)
}

/// Whether SSE instructions take their VEX forms.
pub(super) fn has_vex(subtarget: &Subtarget) -> bool {
    has_feature(subtarget, "avx")
}

/// The class of the registers that hold a vector of this type.
pub(super) fn class_of(ty: Ty) -> &'static str {
    match ty.bits() {
        WIDE_BITS => "vr256",
        _ => "vr128",
    }
}

/// The form of the SSE instruction `name` for the subtarget and for registers of `bits`, as the rules' choices give it.
fn form_of<'n>(b: &Builder, name: &'n str, bits: u32) -> Cow<'n, str> {
    if name.starts_with('V') || !has_vex(b.subtarget()) {
        return Cow::Borrowed(name);
    }
    let (stem, operands) = name.split_at(name.trim_end_matches(char::is_lowercase).len());
    let size = if bits == WIDE_BITS { "Y" } else { "" };
    Cow::Owned(format!("V{stem}{size}{operands}"))
}

/// Emits an SSE instruction that has no effects, and gives its result the vector type `ty`. Each register among `args`
/// is an integer for a general register, or a vector.
pub(super) fn sse(b: &mut Builder, name: &str, ty: Ty, args: &[Operand]) -> Reg {
    let name = form_of(b, name, ty.bits());
    as_named(b, &name, ty, args)
}

/// The same, for an instruction that has one form.
fn as_named(b: &mut Builder, name: &str, ty: Ty, args: &[Operand]) -> Reg {
    let args: SmallVec<[Operand; 4]> = args.iter().map(|&arg| in_class(b, arg)).collect();
    let result = b.pure(name, Ty::NONE, class_of(ty), &args);
    b.copy_out(result, ty)
}

/// As [`sse`], where the operands are in their classes already. The result stays in its own, and has no type.
pub(super) fn sse_in_class(b: &mut Builder, name: &str, ty: Ty, args: &[Operand]) -> Reg {
    let name = form_of(b, name, ty.bits());
    b.pure(&name, Ty::NONE, class_of(ty), args)
}

/// An SSE instruction that makes 32 bits in a general register of one vector.
pub(super) fn to_general(b: &mut Builder, name: &str, vector: Reg) -> Reg {
    let name = form_of(b, name, b.ty(vector).bits());
    let vector = in_class(b, vector.into());
    let result = b.pure(&name, Ty::NONE, "gr32", &[vector]);
    b.copy_out(result, Ty::S32)
}

fn in_class(b: &mut Builder, arg: Operand) -> Operand {
    let Some(reg) = arg.reg() else { return arg };
    let class = match b.ty(reg) {
        ty if ty.bits() > 64 => class_of(ty),
        ty => super::general::class_of(ty),
    };
    b.enter_class(reg, class).into()
}

/// The bits of `value`, which fills a register, at another type.
pub(super) fn recast(b: &mut Builder, value: Reg, ty: Ty) -> Reg {
    let register = b.enter_class(value, class_of(ty));
    leave_class(b, register, ty)
}

/// The same, of a `register` that is in its class already. That may have any type, or none.
pub(super) fn leave_class(b: &mut Builder, mut register: Reg, ty: Ty) -> Reg {
    if ![Ty::NONE, ty].contains(&b.ty(register)) {
        register = b.pure(FENCE, Ty::NONE, class_of(ty), &[register.into()]);
    }
    b.copy_out(register, ty)
}

/// A generic instruction that no view is to see through. It is dropped if nothing uses it.
pub(super) fn opaque(b: &mut Builder, opcode: Opcode, ty: Ty, source: Reg) -> Reg {
    let result = b.reg(ty);
    let inst = b.instruction(
        opcode.name(),
        Flags::NONE,
        &[result.into()],
        &[source.into()],
        None,
    );
    b.mark_pure(inst);
    result
}

/// A `ty` of 256 bits, of which only the lower half is defined.
pub(super) fn widen(b: &mut Builder, low: Reg, ty: Ty) -> Reg {
    let nothing = b.pure("IMPLICIT_DEF", Ty::NONE, "vr256", &[]);
    let low = b.enter_class(low, "vr128");
    let args = [
        nothing.into(),
        low.into(),
        Operand::Subregister(name!("sub_xmm")),
    ];
    let result = b.pure("INSERT_SUBREG", Ty::NONE, "vr256", &args);
    b.copy_out(result, ty)
}

/// A `ty` of 256 bits whose upper half is zero. AVX's move of a half clears that.
pub(super) fn widen_with_zeros(b: &mut Builder, low: Reg, ty: Ty) -> Reg {
    static CLEARING: NameSet = NameSet::new(&["VMOVDI2PDIrr", "VMOV64toPQIrr"]);
    let low = b.enter_class(low, "vr128");
    let moved = match b.definition(low) {
        Some(maker) if CLEARING.contains(b.function().inst(maker).name) => low,
        _ => b.pure("VMOVAPSrr", Ty::NONE, "vr128", &[low.into()]),
    };
    let args = [
        Operand::Imm(0),
        moved.into(),
        Operand::Subregister(name!("sub_xmm")),
    ];
    let result = b.pure("SUBREG_TO_REG", Ty::NONE, "vr256", &args);
    b.copy_out(result, ty)
}

/// The lower half of `wide`. Of what [`widen`] made, that is the register that it was given, which LLVM can share.
pub(super) fn lower_half(b: &mut Builder, wide: Reg) -> Reg {
    let register = b.enter_class(wide, "vr256");
    let function = b.function();
    let widening = b
        .definition(register)
        .filter(|&it| function.inst(it).name == name!("INSERT_SUBREG"));
    match widening.and_then(|it| function.arg(it, 1)) {
        Some(low) if b.ty(low).is_none() => b.copy_out(low, BYTES),
        Some(low) => low,
        None => b.bits(wide, 0, BYTES),
    }
}

/// A vector of these bytes, which fill a register.
pub(super) fn constant(b: &mut Builder, ty: Ty, bytes: &[u8]) -> Reg {
    let is_wide = ty.bits() == WIDE_BITS;
    let is_all = |byte: u8| bytes.iter().all(|&it| it == byte);
    if is_all(0) {
        return as_named(b, if is_wide { "AVX_SET0" } else { "V_SET0" }, ty, &[]);
    }
    if is_all(0xff) && (!is_wide || supports(b, "avx2")) {
        return as_named(
            b,
            if is_wide {
                "AVX2_SETALLONES"
            } else {
                "V_SETALLONES"
            },
            ty,
            &[],
        );
    }
    let words: Vec<u64> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&it| u64::from_le_bytes(it))
        .collect();
    let stored = Ty::vector(words.len() as u32, Ty::S64);
    let align = bytes.len() as u64;
    let entry = b.edit_header(|function| function.add_pool_constant(stored, &words, align));
    let address = b.op_with(
        Opcode::ConstantPool,
        Flags::NONE,
        Ty::pointer(0, 64),
        &[entry],
    );
    let mut mem = MemData::new(MemFlags::LOAD, ty, align, 0);
    mem.base = Base::ConstantPool;
    b.load(Opcode::Load, ty, address, mem)
}
