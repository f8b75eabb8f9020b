//! Target instructions on copies in the SSE register classes, which LLVM's selector passes through.

use std::borrow::Cow;

use crate::legalize::{Builder, Op};
use crate::mir::{Base, Flags, Marks, MemData, MemFlags, Opcode, Operand, Reg, Ty, name};

pub(super) const BYTES: Ty = Ty::vector(16, Ty::S8);
pub(super) const WORDS: Ty = Ty::vector(4, Ty::S32);
pub(super) const QUADS: Ty = Ty::vector(2, Ty::S64);

/// A copy may not change a vector's type, and x86 has no `G_BITCAST`. This drops the type, and becomes no machine code.
const FENCE: &str = "ARITH_FENCE";

/// These are written alike with and without AVX.
const WITHOUT_VEX_FORM: [&str; 4] = [FENCE, "V_SET0", "V_SETALLONES", "MOV64rm"];

/// With AVX, LLVM writes only VEX forms, and its later passes break on an SSE form among them.
pub(super) fn has_vex(b: &Builder) -> bool {
    b.subtarget().feature_or("avx", false)
}

/// The subtarget's form of the SSE instruction `name`.
fn form_of<'n>(b: &Builder, name: &'n str) -> Cow<'n, str> {
    let is_vex_already = name.starts_with('V');
    if has_vex(b) && !is_vex_already && !WITHOUT_VEX_FORM.contains(&name) {
        Cow::Owned(format!("V{name}"))
    } else {
        Cow::Borrowed(name)
    }
}

/// Emits an instruction that has no effects, with its result in `class`. The result has no type.
pub(super) fn raw(b: &mut Builder, name: &str, class: &str, args: &[Operand]) -> Reg {
    let is_float = ["MIN", "MAX", "CMPP", "SQRT", "ROUND", "VFMADD"]
        .iter()
        .any(|stem| name.starts_with(stem));
    let mut args = args.to_vec();
    let mut flags = Flags::NONE;
    if is_float {
        args.push(Operand::Physical(name!("mxcsr"), Marks::IMPLICIT));
        flags = Flags::NOFPEXCEPT;
    }
    let result = b.reg_in_class(Ty::NONE, class);
    let inst = b.instruction(&form_of(b, name), flags, &[result.into()], &args, None);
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
        function.ty(source).is_none() && function.reg(source).class.as_str() == class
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

fn class_of(ty: Ty) -> &'static str {
    match ty.bits() {
        _ if ty.is_vector() => "vr128",
        32 => "fr32",
        _ => "fr64",
    }
}

/// An instruction on vectors, or on scalar floats, whose result has the type of its first operand.
pub(super) fn sse(b: &mut Builder, name: &str, args: &[Reg], immediate: Option<i64>) -> Reg {
    let ty = b.ty(args[0]);
    let class = class_of(ty);
    let operands: Vec<Operand> = args
        .iter()
        .map(|&arg| enter(b, arg, class).into())
        .chain(immediate.map(Operand::Imm))
        .collect();
    let result = raw(b, name, class, &operands);
    leave(b, result, ty)
}

/// The instruction that the rule names, if `op` has one result, of the type of its first operand.
fn named<'a>(b: &mut Builder<'a>, op: &Op) -> Option<&'a str> {
    match (op.defs(), op.arg_regs().next(), b.parameters()) {
        (&[def], Some(first), [name]) if b.ty(def) == b.ty(first) => Some(name),
        _ => {
            b.refuse("the instruction has one result, of the type of its first operand");
            None
        }
    }
}

/// `instruction(NAME)`
pub(super) fn named_instruction(b: &mut Builder, op: &Op) {
    let Some(name) = named(b, op) else { return };
    let args: Vec<Reg> = op.arg_regs().collect();
    let result = sse(b, name, &args, None);
    b.finish(op, result);
}

/// `round(MODE)`, where the mode is the instruction's immediate.
pub(super) fn round(b: &mut Builder, op: &Op) {
    let Some(mode) = b.parameters().first().and_then(|mode| mode.parse().ok()) else {
        return b.refuse("`round` takes one number");
    };
    let x = op.arg(0);
    let ty = b.ty(x);
    let name = match (ty.is_vector(), ty.lane_bits()) {
        (false, 32) => "ROUNDSSri",
        (false, _) => "ROUNDSDri",
        (true, 32) => "ROUNDPSri",
        (true, _) => "ROUNDPDri",
    };
    // The VEX form for a scalar takes the upper lanes from a register of its own.
    let args: &[Reg] = match has_vex(b) && !ty.is_vector() {
        true => &[x, x],
        false => &[x],
    };
    let result = sse(b, name, args, Some(mode));
    b.finish(op, result);
}

/// `strict(NAME)`. The instruction never says `nofpexcept`: LLVM would then share it across a call that changes the mode.
pub(super) fn strict_instruction(b: &mut Builder, op: &Op) {
    let Some(name) = named(b, op) else { return };
    let ty = b.ty(op.def(0));
    let class = class_of(ty);
    let mut args: Vec<Operand> = op
        .arg_regs()
        .map(|arg| enter(b, arg, class).into())
        .collect();
    // The VEX form of a scalar root takes the upper lanes from a register of its own.
    if has_vex(b) && name.starts_with("SQRTS") {
        args.push(args[0]);
    }
    args.push(Operand::Physical(name!("mxcsr"), Marks::IMPLICIT));
    let result = b.reg_in_class(Ty::NONE, class);
    b.instruction(
        &form_of(b, name),
        Flags::NONE,
        &[result.into()],
        &args,
        None,
    );
    let result = leave(b, result, ty);
    b.finish(op, result);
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
    enter(b, loaded, "vr128")
}
