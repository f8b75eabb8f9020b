//! Target instructions on copies in the SSE register classes, which LLVM's selector passes through.

use crate::legalize::{Builder, Op};
use crate::mir::{Flags, Marks, MemData, MemFlags, Opcode, Operand, Reg, Ty};

pub(super) const BYTES: Ty = Ty::vector(16, Ty::S8);
pub(super) const WORDS: Ty = Ty::vector(4, Ty::S32);
pub(super) const QUADS: Ty = Ty::vector(2, Ty::S64);

/// A copy may not change a vector's type, and x86 has no `G_BITCAST`. This drops the type, and becomes no machine code.
const FENCE: &str = "ARITH_FENCE";

/// Emits an instruction that has no effects, with its result in `class`. The result has no type.
pub(super) fn raw(b: &mut Builder, name: &str, class: &str, args: &[Operand]) -> Reg {
    let is_float = ["MIN", "MAX", "CMPP", "SQRT"]
        .iter()
        .any(|stem| name.starts_with(stem));
    let result = b.reg_in_class(Ty::NONE, class);
    let status = is_float.then(|| Operand::Physical(b.name("mxcsr"), Marks::IMPLICIT));
    let args: Vec<Operand> = args.iter().copied().chain(status).collect();
    let inst = b.instruction(
        name,
        if is_float {
            Flags::NOFPEXCEPT
        } else {
            Flags::NONE
        },
        &[result.into()],
        &args,
        None,
    );
    b.mark_pure(inst);
    result
}

/// A copy of `value` in `class`. A value that came from there is used as it came.
pub(super) fn enter(b: &mut Builder, value: Reg, class: &str) -> Reg {
    let value = b.materialize(value);
    let function = b.function();
    let source = |reg: Reg, name: &str| {
        let def = b
            .definition(reg)
            .filter(|&def| function.opcode_name(def) == name)?;
        function.args(def)[0].reg()
    };
    let is_ours = |&source: &Reg| {
        function.ty(source).is_none() && function.text(function.reg(source).class) == class
    };
    let copied = source(value, "COPY").filter(is_ours);
    copied
        .map(|raw| source(raw, FENCE).unwrap_or(raw))
        .unwrap_or_else(|| {
            // The selector finds the class of a copy from its type.
            let copy = b.reg_in_class(b.ty(value), class);
            b.copy(copy, value);
            copy
        })
}

/// A generic register with the bits of one that is in a class.
pub(super) fn leave(b: &mut Builder, register: Reg, ty: Ty) -> Reg {
    let is_retyped = ![Ty::NONE, ty].contains(&b.ty(register));
    let register = if is_retyped {
        raw(b, FENCE, "vr128", &[register.into()])
    } else {
        register
    };
    let value = b.reg(ty);
    b.copy(value, register);
    value
}

/// An instruction on vectors, or on scalar floats, whose result has the type of its first operand.
pub(super) fn sse(b: &mut Builder, name: &str, args: &[Reg], immediate: Option<i64>) -> Reg {
    let ty = b.ty(args[0]);
    let class = if ty.is_vector() {
        "vr128"
    } else if ty.bits() == 32 {
        "fr32"
    } else {
        "fr64"
    };
    let operands: Vec<Operand> = args
        .iter()
        .map(|&arg| enter(b, arg, class).into())
        .chain(immediate.map(Operand::Imm))
        .collect();
    let result = raw(b, name, class, &operands);
    leave(b, result, ty)
}

/// `instruction(NAME)`
pub(super) fn named_instruction(b: &mut Builder, op: &Op) {
    let args: Vec<Reg> = op.arg_regs().collect();
    let (&[def], [name], true) = (
        op.defs(),
        b.parameters(),
        op.defs()
            .iter()
            .all(|&def| args.first().is_some_and(|&it| b.ty(it) == b.ty(def))),
    ) else {
        return b.refuse("the instruction has one result, of the type of its first operand");
    };
    let result = sse(b, name, &args, None);
    b.define(def, result);
}

/// 128 constant bits in `vr128`.
pub(super) fn constant(b: &mut Builder, bits: u128) -> Reg {
    match bits {
        0 => return raw(b, "V_SET0", "vr128", &[]),
        u128::MAX => return raw(b, "V_SETALLONES", "vr128", &[]),
        _ => {}
    }
    let text = format!(
        "<2 x i64> <i64 {}, i64 {}>",
        bits as i64,
        (bits >> 64) as i64
    );
    let entry = b.edit_header(|function| function.add_constant(&text, 16));
    let address = b.op_with(
        Opcode::ConstantPool,
        Flags::NONE,
        Ty::pointer(0, 64),
        &[entry],
    );
    let mut mem = MemData::new(MemFlags::LOAD, QUADS, 16, 0);
    mem.base = b.name("constant-pool");
    let loaded = b.load(Opcode::Load, QUADS, address, mem);
    enter(b, loaded, "vr128")
}
