//! Target instructions on copies in the SSE register classes, which LLVM's selector passes through.

use std::borrow::Cow;

use crate::legalize::Builder;
use crate::mir::{Base, Flags, MemData, MemFlags, Opcode, Operand, Reg, Ty};

pub(super) const BYTES: Ty = Ty::vector(16, Ty::S8);
pub(super) const WORDS: Ty = Ty::vector(4, Ty::S32);
pub(super) const QUADS: Ty = Ty::vector(2, Ty::S64);

/// A copy may not change a vector's type, and x86 has no `G_BITCAST`. This drops the type, and becomes no machine code.
const FENCE: &str = "ARITH_FENCE";

pub(super) fn supports(b: &Builder, feature: &str) -> bool {
    debug_assert!(
        super::FEATURES.contains(&feature),
        "{feature} is not listed"
    );
    b.subtarget().feature(feature).is_ok_and(|is_on| is_on)
}

/// The subtarget's form of the SSE instruction `name`, as the rules' `{v}` gives it.
fn form_of<'n>(b: &Builder, name: &'n str) -> Cow<'n, str> {
    let is_vex_already = name.starts_with('V');
    if supports(b, "avx") && !is_vex_already && name != FENCE {
        Cow::Owned(format!("V{name}"))
    } else {
        Cow::Borrowed(name)
    }
}

/// Emits an instruction that has no effects, with its result in `class`. The result has no type.
pub(super) fn raw(b: &mut Builder, name: &str, class: &str, args: &[Operand]) -> Reg {
    b.pure(&form_of(b, name), Ty::NONE, class, args)
}

/// A generic register with the bits of one that is in a class.
pub(super) fn leave(b: &mut Builder, register: Reg, ty: Ty) -> Reg {
    let is_retyped = ![Ty::NONE, ty].contains(&b.ty(register));
    let register = if is_retyped {
        raw(b, FENCE, "vr128", &[register.into()])
    } else {
        register
    };
    b.copy_out(register, ty)
}

/// 128 constant bits in `vr128`.
pub(super) fn constant(b: &mut Builder, bits: u128) -> Reg {
    match bits {
        0 => return raw(b, "V_SET0", "vr128", &[]),
        u128::MAX => return raw(b, "V_SETALLONES", "vr128", &[]),
        _ => {}
    }
    let words = [bits as u64, (bits >> 64) as u64];
    let entry = b.edit_header(|function| function.add_pool_constant(QUADS, &words, 16));
    let address = b.op_with(
        Opcode::ConstantPool,
        Flags::NONE,
        Ty::pointer(0, 64),
        &[entry],
    );
    let mut mem = MemData::new(MemFlags::LOAD, QUADS, 16, 0);
    mem.base = Base::ConstantPool;
    let loaded = b.load(Opcode::Load, QUADS, address, mem);
    b.enter_class(loaded, "vr128")
}
