//! Edits that take instructions and their details out of a function, and leave it in SSA form.

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use crate::mir::{
    Base, Block, DataFlow, Effects, Flags, Function, Handle, Inst, InstData, Marks, Name, Opcode,
    Operand, Reg, Ty,
};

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
    match function.opcode(inst) {
        Opcode::ImplicitDef => true,
        Opcode::Copy => function
            .operands(inst)
            .iter()
            .any(|operand| matches!(operand, Operand::Physical(..))),
        _ => function.opcode_name(inst) == SINK,
    }
}

/// How many instructions come before the block's terminators.
///
/// The target may be unknown, so a terminator is whatever names a block, or is the target's own and ends an exit.
pub(super) fn body_length(function: &Function, block: Block) -> usize {
    let data = function.block(block);
    let branches = |&inst: &Inst| match function.opcode(inst) {
        Opcode::Target if function.is_phi(inst) => false,
        Opcode::Target => function.args(inst).iter().any(|arg| arg.block().is_some()),
        opcode => opcode.effects() == Effects::Branch,
    };
    let returns = |&inst: &Inst| {
        let is_own = function.opcode(inst) == Opcode::Target && !is_scaffolding(function, inst);
        data.successors.is_empty() && is_own && function.defs(inst).is_empty()
    };
    match data.insts.iter().position(branches) {
        Some(first_branch) => first_branch,
        None if data.insts.last().is_some_and(returns) => data.insts.len() - 1,
        None => data.insts.len(),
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
    let mut used_by_removed = HashSet::new();
    let mut needed = HashSet::new();
    for inst in function.insts() {
        if removed.contains(&inst) {
            used_by_removed.extend(function.sources(inst));
        } else {
            needed.extend(function.sources(inst));
        }
    }
    let needs_sink = |reg: &Reg| {
        orphans == Orphans::KeptAlive && used_by_removed.contains(reg) && !needed.contains(reg)
    };
    let mut forwarded = HashMap::new();
    for block in function.layout().to_vec() {
        let mut insts = Vec::new();
        for inst in function.block(block).insts.clone() {
            let defs: Vec<Reg> = function.results(inst).collect();
            if !removed.contains(&inst) {
                insts.push(inst);
                for def in defs.into_iter().filter(needs_sink) {
                    insts.push(sink(function, def));
                }
                continue;
            }
            for def in defs.into_iter().filter(|def| needed.contains(def)) {
                if stand_in == StandIn::Operand
                    && let Some(operand) = operand_like(function, inst, def)
                {
                    forwarded.insert(def, operand);
                } else if stand_in == StandIn::Input
                    && let Some(copy) = copy_of_input(function, &inputs, def)
                {
                    insts.push(copy);
                } else {
                    insts.push(undefined(function, def));
                }
            }
        }
        // The sort is stable, and puts the PHIs back in front of what now stands among them.
        insts.sort_by_key(|&inst| function.opcode(inst) != Opcode::Phi);
        function.block_mut(block).insts = insts;
    }
    replace_uses(function, &forwarded);
    define_missing(function);
}

/// An operand of `inst` that can take the place of its result `def`.
fn operand_like(function: &Function, inst: Inst, def: Reg) -> Option<Reg> {
    // A PHI's operand need not dominate its uses.
    if function.opcode(inst) == Opcode::Phi {
        return None;
    }
    function
        .sources(inst)
        .find(|&reg| function.ty(reg) == function.ty(def))
}

/// Defines `def` as one of the `inputs` of its size. Different registers tend to get different ones.
fn copy_of_input(function: &mut Function, inputs: &[PhysicalInput], def: Reg) -> Option<Inst> {
    let bits = function.ty(def).bits();
    let choices: Vec<&PhysicalInput> = inputs.iter().filter(|it| it.bits == bits).collect();
    let choice = (def.as_u32() as usize).checked_rem(choices.len())?;
    let source = Operand::Physical(choices[choice].name, Marks::NONE);
    Some(function.make_inst(InstData::new(Opcode::Copy), &[def.into()], &[source]))
}

/// Gives each register that is used but no longer defined an undefined value.
pub(super) fn define_missing(function: &mut Function) {
    let flow = DataFlow::of(function);
    let used = function
        .insts()
        .flat_map(|it| function.sources(it))
        .unique();
    let missing: Vec<Reg> = used.filter(|&reg| flow.definition(reg).is_none()).collect();
    let definitions: Vec<Inst> = missing.iter().map(|&it| undefined(function, it)).collect();
    let entry = function.layout()[0];
    function.block_mut(entry).insts.splice(..0, definitions);
}

/// Follows chains of replacements to their end.
pub(super) fn replace_uses(function: &mut Function, replacements: &HashMap<Reg, Reg>) {
    for inst in function.insts().collect::<Vec<_>>() {
        for operand in function.operands_mut(inst) {
            if let Operand::Reg(reg, _) = operand {
                let chain = std::iter::successors(Some(*reg), |reg| replacements.get(reg).copied());
                // PHIs that feed each other make a chain with no end.
                *reg = chain.take(replacements.len() + 1).last().unwrap_or(*reg);
            }
        }
    }
}

/// A physical register that the entry block copies from.
struct PhysicalInput {
    name: Name,
    bits: u32,
}

fn physical_inputs(function: &Function) -> Vec<PhysicalInput> {
    let mut inputs = Vec::new();
    for &inst in &function.block(function.layout()[0]).insts {
        if function.opcode(inst) == Opcode::Copy
            && let &[Operand::Reg(to, _), Operand::Physical(name, _)] = function.operands(inst)
            && function.ty(to) != Ty::NONE
        {
            let bits = function.ty(to).bits();
            inputs.push(PhysicalInput { name, bits });
        }
    }
    inputs
}

fn undefined(function: &mut Function, reg: Reg) -> Inst {
    let data = if function.ty(reg) == Ty::NONE {
        InstData::target("IMPLICIT_DEF")
    } else {
        InstData::new(Opcode::ImplicitDef)
    };
    function.make_inst(data, &[reg.into()], &[])
}

fn sink(function: &mut Function, reg: Reg) -> Inst {
    let data = InstData::target(SINK);
    function.make_inst(data, &[], &[reg.into()])
}

/// Drops the flags and the debug location, and what a memory operand says of the IR.
pub(super) fn strip(function: &mut Function, inst: Inst) {
    let data = function.inst_mut(inst);
    data.flags = Flags::NONE;
    data.origin = None.into();
    for mem in data.mems() {
        let mem = &mut function.mems[mem];
        mem.base_align = mem.align();
        mem.offset = 0;
        mem.base = Base::Unknown;
        mem.aliasing = Handle::NONE;
        mem.range = Handle::NONE;
        mem.target_flags = Name::NONE;
    }
}

/// Each implicit operand, as its instruction and its place among the arguments.
pub(super) fn implicit_operands(function: &Function) -> Vec<(Inst, usize)> {
    let mut found = Vec::new();
    for inst in function.insts() {
        for (index, arg) in function.args(inst).iter().enumerate() {
            if let Operand::Reg(_, marks) | Operand::Physical(_, marks) = arg
                && marks.contains(Marks::IMPLICIT)
            {
                found.push((inst, index));
            }
        }
    }
    found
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
    let new = function.with_args(inst, args);
    *function.inst_mut(inst) = *function.inst(new);
}
