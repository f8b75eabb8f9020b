//! The operands of one instruction against its row in the opcode table.

use super::types;
use crate::mir::{Function, Inst, Marks, Opcode, Operand, Reg, Slot, Ty};

pub(super) fn check(function: &Function, inst: Inst) -> Result<(), String> {
    let opcode = function.inst(inst).opcode;
    let defs = function.defs(inst);
    let mut args = function.args(inst);
    if matches!(opcode, Opcode::DbgValue | Opcode::DbgValueList)
        && (!defs.is_empty() || matches!(args.first(), Some(Operand::Intrinsic(_))))
    {
        return Err(format!(
            "`{}` has no result and names no intrinsic",
            opcode.name()
        ));
    }
    if !opcode.is_generic() {
        return if opcode == Opcode::Copy {
            check_copy(function, defs, args)
        } else {
            Ok(())
        };
    }
    let (min_defs, min_args) = opcode.min_operands();
    // Implicit physical registers may follow the operands of any instruction.
    if args.len() > min_args
        && opcode.arg_slot(min_args).is_none()
        && args[min_args..].iter().all(is_implicit)
    {
        args = &args[..min_args];
    }
    if defs.len() < min_defs || args.len() < min_args {
        return Err(wrong_count(opcode, defs.len(), args.len()));
    }
    let mut types = [Ty::NONE; 3];
    for (index, operand) in defs.iter().chain(args).enumerate() {
        let slot = if index < defs.len() {
            opcode.def_slot(index)
        } else {
            opcode.arg_slot(index - defs.len())
        };
        let Some(slot) = slot else {
            return Err(wrong_count(opcode, defs.len(), args.len()));
        };
        match (slot, *operand) {
            (Slot::Reg(type_index), Operand::Reg(reg, marks)) => {
                let ty = function.ty(reg);
                let shared = &mut types[type_index as usize];
                if ty.is_none() || !(shared.is_none() || *shared == ty) {
                    return Err(wrong_type(function, opcode, reg, *shared));
                }
                *shared = ty;
                if marks != Marks::NONE {
                    check_marks(function, reg, marks)?;
                }
            }
            (Slot::Any, Operand::Reg(reg, marks))
                if function.ty(reg).is_none() && !marks.intersects(IMPLICIT) =>
            {
                return Err(wrong_type(function, opcode, reg, Ty::NONE));
            }
            (Slot::Any, Operand::Physical(..)) if index < defs.len() => {
                return Err(wrong_kind(opcode, Slot::Reg(0), index));
            }
            (Slot::Any, _)
            | (Slot::Imm, Operand::Imm(_))
            | (Slot::Int, Operand::Int { .. } | Operand::WideInt { .. })
            | (Slot::Float, Operand::Float { .. } | Operand::WideFloat(..))
            | (Slot::Predicate, Operand::Predicate(_))
            | (Slot::Block, Operand::Block(_))
            | (Slot::Mask, Operand::Mask(_))
            | (Slot::Symbol, Operand::Symbol(_) | Operand::Metadata(_) | Operand::Opaque(_)) => {}
            _ => return Err(wrong_kind(opcode, slot, index)),
        }
    }
    types::check(function, inst, types, args)
        .map_err(|fault| format!("`{}` {fault}", opcode.name()))
}

const IMPLICIT: Marks = Marks::IMPLICIT.with(Marks::IMPLICIT_DEF);

fn is_implicit(operand: &Operand) -> bool {
    matches!(operand, Operand::Physical(_, marks) if marks.intersects(IMPLICIT))
}

fn check_copy(function: &Function, defs: &[Operand], args: &[Operand]) -> Result<(), String> {
    let is_register =
        |operand: &Operand| matches!(operand, Operand::Reg(..) | Operand::Physical(..));
    let is_extra = |operand: &Operand| match operand {
        Operand::Reg(_, marks) | Operand::Physical(_, marks) => marks.intersects(IMPLICIT),
        _ => false,
    };
    let type_of = |operand: &Operand| operand.reg().map_or(Ty::NONE, |reg| function.ty(reg));
    match (defs, args) {
        ([to], [from, extra @ ..]) if is_register(from) && extra.iter().all(is_extra) => {
            let to = type_of(to);
            let from = type_of(from);
            if to.is_none() || from.is_none() || to == from {
                return Ok(());
            }
            Err(format!(
                "`COPY` cannot change a type, here from `{from}` to `{to}`"
            ))
        }
        _ => Err("`COPY` takes one result and one register".to_owned()),
    }
}

#[cold]
fn check_marks(function: &Function, reg: Reg, marks: Marks) -> Result<(), String> {
    let fault = if marks.subregister().is_some() {
        "have a subregister index"
    } else if marks.contains(Marks::UNDEF) {
        "be `undef`; define it with `G_IMPLICIT_DEF`"
    } else if marks.intersects(IMPLICIT.with(Marks::DEF)) {
        "be implicit or marked `def`"
    } else {
        return Ok(());
    };
    Err(format!(
        "`{}` is an operand of a generic instruction, so it cannot {fault}",
        function.reg_name(reg)
    ))
}

#[cold]
fn wrong_count(opcode: Opcode, defs: usize, args: usize) -> String {
    let (min_defs, min_args) = opcode.min_operands();
    let defs_fit = defs >= min_defs && (defs == 0 || opcode.def_slot(defs - 1).is_some());
    let complaint = |noun: &str, least: usize, next_slot: Option<Slot>, found: usize| {
        let bound = if next_slot.is_some() { "at least " } else { "" };
        let plural = if least == 1 { "" } else { "s" };
        let opcode = opcode.name();
        format!("`{opcode}` takes {bound}{least} {noun}{plural}, not {found}")
    };
    if defs_fit {
        complaint("operand", min_args, opcode.arg_slot(min_args), args)
    } else {
        complaint("result", min_defs, opcode.def_slot(min_defs), defs)
    }
}

#[cold]
fn wrong_type(function: &Function, opcode: Opcode, reg: Reg, expected: Ty) -> String {
    let name = function.reg_name(reg);
    let opcode = opcode.name();
    match function.ty(reg) {
        Ty::NONE if !is_defined(function, reg) => format!("`{name}` is used but never defined"),
        Ty::NONE => {
            format!("`{name}` has no type, which `{opcode}` needs; define it as in `{name}:_(s32)`")
        }
        ty => format!("type mismatch: `{name}` is `{ty}`, but `{opcode}` needs `{expected}` there"),
    }
}

fn is_defined(function: &Function, reg: Reg) -> bool {
    function
        .insts()
        .any(|inst| function.defs(inst).iter().any(|def| def.reg() == Some(reg)))
}

#[cold]
fn wrong_kind(opcode: Opcode, slot: Slot, index: usize) -> String {
    let kind = match slot {
        Slot::Reg(_) | Slot::Any => "a virtual register",
        Slot::Imm => "a bare integer",
        Slot::Int => "a typed integer, such as `i32 1`",
        Slot::Float => "a typed float, such as `float 1.0`",
        Slot::Predicate => "a predicate, such as `intpred(eq)`",
        Slot::Block => "a block, such as `%bb.1`",
        Slot::Mask => "a mask, such as `shufflemask(0, 1)`",
        Slot::Symbol => "a symbol, such as `@name` or `%stack.0`",
    };
    format!(
        "operand {index} of `{}`, counting from its first result as 0, must be {kind}",
        opcode.name()
    )
}
