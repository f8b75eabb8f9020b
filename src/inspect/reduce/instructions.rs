//! Edits that take instructions and their details out of a function, and leave it in SSA form.

use hashbrown::{HashMap, HashSet};

use super::blocks::{body_length, replace_uses};
use crate::mir::{Flags, Function, Inst, InstData, Marks, Opcode, Operand, Reg, Text, Ty};

/// The target-independent opcode that does nothing but keep its operands alive.
const SINK: &str = "FAKE_USE";

/// What takes the place of a removed instruction's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StandIn {
    /// One of its operands.
    Operand,
    /// A physical register that the function reads anyway, so that the value stays unknown but defined.
    Input,
    Undefined,
}

/// What becomes of a value that only removed instructions used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Orphans {
    Unused,
    KeptAlive,
}

/// Whether `inst` only brings a value in or takes one out.
pub(super) fn is_scaffolding(function: &Function, inst: Inst) -> bool {
    match function.inst(inst).opcode {
        Opcode::ImplicitDef => true,
        Opcode::Copy => function
            .operands(inst)
            .iter()
            .any(|operand| matches!(operand, Operand::Physical(..))),
        _ => function.opcode_name(inst) == SINK,
    }
}

/// Every instruction but the terminators.
pub(super) fn removable(function: &Function) -> Vec<Inst> {
    let body = |&block| &function.block(block).insts[..body_length(function, block)];
    function.layout().iter().flat_map(body).copied().collect()
}

pub(super) fn remove(
    function: &mut Function,
    doomed: &[Inst],
    stand_in: StandIn,
    orphans: Orphans,
) {
    let inputs = physical_inputs(function);
    let removed: HashSet<Inst> = doomed.iter().copied().collect();
    let mut needed = HashSet::new();
    let mut orphaned = HashSet::new();
    for inst in function.insts() {
        (if removed.contains(&inst) {
            &mut orphaned
        } else {
            &mut needed
        })
        .extend(uses(function, inst));
    }
    let mut forwarded = HashMap::new();
    for block in function.layout().to_vec() {
        let mut insts = Vec::new();
        for inst in function.block(block).insts.clone() {
            let defs: Vec<Reg> = function
                .defs(inst)
                .iter()
                .filter_map(|def| def.reg())
                .collect();
            if !removed.contains(&inst) {
                insts.push(inst);
                let is_orphan = |def: &Reg| {
                    orphans == Orphans::KeptAlive && orphaned.contains(def) && !needed.contains(def)
                };
                insts.extend(
                    defs.into_iter()
                        .filter(is_orphan)
                        .map(|def| sink(function, def)),
                );
                continue;
            }
            for def in defs.into_iter().filter(|def| needed.contains(def)) {
                let ty = function.ty(def);
                // A PHI's operand need not dominate its uses.
                let forwards =
                    stand_in == StandIn::Operand && function.inst(inst).opcode != Opcode::Phi;
                if let Some(operand) =
                    uses(function, inst).find(|&reg| forwards && function.ty(reg) == ty)
                {
                    forwarded.insert(def, operand);
                    continue;
                }
                let choices: Vec<Operand> = inputs
                    .iter()
                    .filter(|it| it.0 == ty.bits())
                    .map(|it| it.1)
                    .collect();
                insts.push(match choices.len() {
                    count @ 1.. if stand_in == StandIn::Input => {
                        let input = choices[def.as_u32() as usize % count];
                        function.make_inst(InstData::new(Opcode::Copy), &[def.into()], &[input])
                    }
                    _ => undefined(function, def),
                });
            }
        }
        insts.sort_by_key(|&inst| function.inst(inst).opcode != Opcode::Phi);
        function.block_mut(block).insts = insts;
    }
    replace_uses(function, &forwarded);
    define_missing(function);
}

/// Gives each register that is used but no longer defined an undefined value.
pub(super) fn define_missing(function: &mut Function) {
    let operands = function.insts().flat_map(|inst| {
        function
            .defs(inst)
            .iter()
            .chain(function.args(inst).iter().filter(is_written))
    });
    let mut defined: HashSet<Reg> = operands.filter_map(|def| def.reg()).collect();
    let missing: Vec<Reg> = function
        .insts()
        .flat_map(|inst| uses(function, inst))
        .filter(|&reg| defined.insert(reg))
        .collect();
    let insts: Vec<Inst> = missing
        .into_iter()
        .map(|reg| undefined(function, reg))
        .collect();
    let entry = function.layout()[0];
    function.block_mut(entry).insts.splice(..0, insts);
}

fn is_written(operand: &&Operand) -> bool {
    matches!(operand, Operand::Reg(_, marks) if marks.defines())
}

fn uses(function: &Function, inst: Inst) -> impl Iterator<Item = Reg> {
    function
        .args(inst)
        .iter()
        .filter(|arg| !is_written(arg))
        .filter_map(|arg| arg.reg())
}

/// The physical registers that the entry block copies from, with their sizes.
fn physical_inputs(function: &Function) -> Vec<(u32, Operand)> {
    let input = |&inst: &Inst| match (function.inst(inst).opcode, function.operands(inst)) {
        (Opcode::Copy, &[Operand::Reg(to, _), Operand::Physical(name, _)])
            if function.ty(to) != Ty::NONE =>
        {
            Some((function.ty(to).bits(), Operand::Physical(name, Marks::NONE)))
        }
        _ => None,
    };
    function
        .block(function.layout()[0])
        .insts
        .iter()
        .filter_map(input)
        .collect()
}

fn undefined(function: &mut Function, reg: Reg) -> Inst {
    let data = if function.ty(reg) == Ty::NONE {
        named(function, "IMPLICIT_DEF")
    } else {
        InstData::new(Opcode::ImplicitDef)
    };
    function.make_inst(data, &[reg.into()], &[])
}

fn sink(function: &mut Function, reg: Reg) -> Inst {
    let data = named(function, SINK);
    function.make_inst(data, &[], &[reg.into()])
}

fn named(function: &mut Function, name: &str) -> InstData {
    InstData {
        name: function.add_text(name),
        ..InstData::new(Opcode::Target)
    }
}

/// Drops the flags and the debug location, and what a memory operand says of the IR.
pub(super) fn strip(function: &mut Function, inst: Inst) {
    let data = function.inst_mut(inst);
    data.flags = Flags::NONE;
    data.trailer = Text::EMPTY;
    for mem in data.mems() {
        let mem = &mut function.mems[mem];
        mem.base_align = mem.align();
        mem.offset = 0;
        [mem.base, mem.aliasing, mem.range, mem.target_flags] = [Text::EMPTY; 4];
    }
}

/// Each implicit operand, as its instruction and its place among the arguments.
pub(super) fn implicit_operands(function: &Function) -> Vec<(Inst, usize)> {
    let is_implicit = |arg: &Operand| matches!(arg, Operand::Reg(_, marks) | Operand::Physical(_, marks) if marks.contains(Marks::IMPLICIT));
    let of = |inst| {
        function
            .args(inst)
            .iter()
            .enumerate()
            .filter(move |(_, arg)| is_implicit(arg))
            .map(move |(at, _)| (inst, at))
    };
    function.insts().flat_map(of).collect()
}

/// `operands` are in the order of [`implicit_operands`].
pub(super) fn remove_operands(function: &mut Function, operands: &[(Inst, usize)]) {
    for &(inst, at) in operands.iter().rev() {
        let mut args = function.args(inst).to_vec();
        args.remove(at);
        set_args(function, inst, &args);
    }
}

pub(super) fn set_args(function: &mut Function, inst: Inst, args: &[Operand]) {
    let defs = function.defs(inst).to_vec();
    let new = function.make_inst(*function.inst(inst), &defs, args);
    *function.inst_mut(inst) = *function.inst(new);
}
