//! Library calls by the System V convention, and the addresses of globals.

use super::emit::{QUADS, leave, raw};
use crate::legalize::{Builder, Fill, Op};
use crate::mir::{Flags, Marks, Operand, Reg, Ty};

pub(super) const INTEGER_ARGUMENTS: [&str; 6] = ["rdi", "rsi", "rdx", "rcx", "r8", "r9"];
pub(super) const INTEGER_RESULTS: [&str; 2] = ["rax", "rdx"];
pub(super) const FLOAT_ARGUMENTS: [&str; 3] = ["xmm0", "xmm1", "xmm2"];

/// The type in which a float lies in its SSE register.
fn in_register(ty: Ty) -> Ty {
    if ty.bits() == 128 {
        QUADS
    } else {
        Ty::scalar(ty.bits().max(32))
    }
}

pub(super) fn library_call(b: &mut Builder, op: &Op) {
    let symbol = b.parameters().first().map_or("", String::as_str);
    let mut passed = Vec::new();
    let mut integers = INTEGER_ARGUMENTS.into_iter();
    let mut floats = FLOAT_ARGUMENTS.into_iter();
    for (index, arg) in op.arg_regs().enumerate() {
        match op.opcode.takes_float(index) {
            true => passed.push((floats.next(), b.cast(arg, in_register(b.ty(arg))))),
            false => passed.extend(
                b.split(arg, Ty::S64, Fill::Sign)
                    .into_iter()
                    .map(|word| (integers.next(), word)),
            ),
        }
    }
    let (&[def], Some(passed)) = (
        op.defs(),
        passed
            .into_iter()
            .map(|(name, value)| Some((name?, b.materialize(value))))
            .collect::<Option<Vec<_>>>(),
    ) else {
        return b.refuse("a library function has one result, and all its arguments in registers");
    };
    let ty = b.ty(def);
    let returned: Vec<(&str, Reg)> = match op.opcode.gives_float() {
        true => vec![("xmm0", b.reg(in_register(ty)))],
        false => INTEGER_RESULTS
            .into_iter()
            .take(ty.bits().div_ceil(64) as usize)
            .map(|name| (name, b.reg(Ty::S64)))
            .collect(),
    };
    let physical =
        |b: &mut Builder, name: &str, marks: Marks| Operand::Physical(b.name(name), marks);
    let stack = [("rsp", Marks::IMPLICIT), ("ssp", Marks::IMPLICIT)]
        .map(|(name, marks)| physical(b, name, marks));
    let changed = ["rsp", "eflags", "ssp"].map(|name| physical(b, name, Marks::IMPLICIT_DEF));
    let adjust = |b: &mut Builder, name: &str, zeros: usize| {
        b.instruction(
            name,
            Flags::NONE,
            &[],
            &[&vec![Operand::Imm(0); zeros][..], &changed, &stack].concat(),
            None,
        )
    };

    adjust(b, "ADJCALLSTACKDOWN64", 3);
    let mut args = vec![
        b.text_operand(&format!("target-flags(x86-plt) &{symbol}")),
        b.text_operand("csr_64"),
        stack[0],
        stack[1],
    ];
    for (name, value) in passed {
        let register = physical(b, name, Marks::NONE);
        b.copy(register, value);
        args.push(physical(b, name, Marks::IMPLICIT));
    }
    args.extend(
        returned
            .iter()
            .map(|&(name, _)| physical(b, name, Marks::IMPLICIT_DEF)),
    );
    b.instruction("CALL64pcrel32", Flags::NONE, &[], &args, None);
    for &(name, value) in &returned {
        let register = physical(b, name, Marks::NONE);
        b.copy(value, register);
    }
    adjust(b, "ADJCALLSTACKUP64", 2);
    b.remembered("has calls", |b| {
        b.edit_header(|function| {
            ["adjustsStack", "hasCalls"]
                .map(|key| function.set_header_value(&["frameInfo", key], "true"))
        });
        0
    });
    let result = b.join(ty, &returned.iter().map(|part| part.1).collect::<Vec<_>>());
    b.finish(op, result);
}

/// One that another library may define is read from the global offset table.
pub(super) fn global_address(b: &mut Builder, op: &Op) {
    let Operand::Text(text) = op.args()[0] else {
        return b.keep(op);
    };
    let symbol = b.function().text(text).to_owned();
    if b.module()
        .global(symbol.trim_start_matches('@').trim_matches('"'))
        .is_none_or(|global| global.is_dso_local)
    {
        return b.keep(op);
    }
    let [base, none] = ["rip", "noreg"].map(|name| Operand::Physical(b.name(name), Marks::NONE));
    let entry = b.text_operand(&format!("target-flags(x86-gotpcrel) {symbol}"));
    let address = raw(
        b,
        "MOV64rm",
        "gr64",
        &[base, Operand::Imm(1), none, entry, none],
    );
    let address = leave(b, address, b.ty(op.def(0)));
    b.finish(op, address);
}
