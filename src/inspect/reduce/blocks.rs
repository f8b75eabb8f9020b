//! Edits that simplify a function's control flow.

use hashbrown::HashMap;

use super::instructions::{define_missing, set_args};
use crate::mir::{
    Block, Cfg, Effects, Function, Inst, InstData, Opcode, Operand, Reg, Successor, Text,
};

/// How many instructions come before the block's terminators.
///
/// The target may be unknown, so a terminator is whatever names a block, or is the target's own and ends an exit.
pub(super) fn body_length(function: &Function, block: Block) -> usize {
    let data = function.block(block);
    let branches = |&inst: &Inst| match function.inst(inst).opcode {
        Opcode::Target => function.args(inst).iter().any(|arg| arg.block().is_some()),
        opcode => opcode.effects() == Effects::Branch,
    };
    let returns = |&inst: &Inst| {
        let is_own = function.inst(inst).opcode == Opcode::Target
            && !super::instructions::is_scaffolding(function, inst);
        data.successors.is_empty() && is_own && function.defs(inst).is_empty()
    };
    data.insts
        .iter()
        .position(branches)
        .unwrap_or(data.insts.len() - usize::from(data.insts.last().is_some_and(returns)))
}

/// The blocks that can go on in more than one way.
pub(super) fn forks(function: &Function) -> Vec<Block> {
    function
        .layout()
        .iter()
        .copied()
        .filter(|&block| function.block(block).successors.len() > 1)
        .collect()
}

/// Makes each of `forks` go to its successor number `way` alone.
pub(super) fn choose_way(function: &mut Function, forks: &[Block], way: usize) {
    for &block in forks {
        let next = function.block(block).successors[way].block;
        let length = body_length(function, block);
        function.block_mut(block).insts.truncate(length);
        function.block_mut(block).successors = vec![Successor::new(next, None)];
        function.append(block, InstData::new(Opcode::Br), &[], &[next.into()]);
    }
    let cfg = Cfg::new(function);
    function.layout.retain(|&block| cfg.is_reachable(block));
    for block in function.layout().to_vec() {
        for phi in phis(function, block) {
            let leads_here = |from: Block| {
                cfg.is_reachable(from)
                    && function
                        .block(from)
                        .successors
                        .iter()
                        .any(|it| it.block == block)
            };
            let inputs = function
                .args(phi)
                .chunks_exact(2)
                .filter(|input| input[1].block().is_some_and(leads_here));
            let args: Vec<Operand> = inputs.flatten().copied().collect();
            set_args(function, phi, &args);
        }
    }
    define_missing(function);
}

/// Strings all blocks together in reverse post-order. A PHI takes its first input that is defined by then.
pub(super) fn flatten(function: &mut Function) {
    let order = Cfg::new(function).order;
    let entry = function.layout()[0];
    let mut insts = Vec::new();
    let mut ending = Vec::new();
    let mut forwarded = HashMap::new();
    let place: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    for &block in &order {
        let (body, terminators) = function
            .block(block)
            .insts
            .split_at(body_length(function, block));
        if function.block(block).successors.is_empty() && !terminators.is_empty() {
            ending = terminators.to_vec();
        }
        insts.extend(
            body.iter()
                .filter(|&&inst| function.inst(inst).opcode != Opcode::Phi),
        );
        for phi in phis(function, block) {
            let is_earlier = |input: &&[Operand]| {
                input[1]
                    .block()
                    .and_then(|from| place.get(&from))
                    .is_some_and(|&at| at < place[&block])
            };
            let input = function
                .args(phi)
                .chunks_exact(2)
                .find(is_earlier)
                .and_then(|input| input[0].reg());
            forwarded.extend(
                function
                    .defs(phi)
                    .first()
                    .and_then(|def| def.reg())
                    .zip(input),
            );
        }
    }
    function.layout = vec![entry];
    let block = function.block_mut(entry);
    block.insts = [insts, ending].concat();
    block.successors = Vec::new();
    replace_uses(function, &forwarded);
    define_missing(function);
}

/// The blocks whose one successor has no other predecessor.
pub(super) fn joinable(function: &Function) -> Vec<Block> {
    let mut predecessors: HashMap<Block, usize> = HashMap::from([(function.layout()[0], 1)]);
    for successor in function
        .layout()
        .iter()
        .flat_map(|&block| &function.block(block).successors)
    {
        *predecessors.entry(successor.block).or_default() += 1;
    }
    let is_joinable = |&block: &Block| matches!(function.block(block).successors[..], [next] if predecessors[&next.block] == 1 && next.block != block);
    function
        .layout()
        .iter()
        .copied()
        .filter(is_joinable)
        .collect()
}

/// Moves the successor of each of `blocks` into it.
pub(super) fn join(function: &mut Function, blocks: &[Block]) {
    let mut forwarded = HashMap::new();
    for &block in blocks.iter().rev() {
        let [Successor { block: next, .. }] = function.block(block).successors[..] else {
            continue;
        };
        let Some(at) = function
            .layout()
            .iter()
            .position(|&it| it == next && it != block)
        else {
            continue;
        };
        let length = body_length(function, block);
        let phis = phis(function, next);
        forwarded.extend(phis.iter().filter_map(|&phi| {
            function
                .operands(phi)
                .first()?
                .reg()
                .zip(function.args(phi).first()?.reg())
        }));
        let moved = std::mem::take(function.block_mut(next));
        let falls_into = function
            .layout()
            .get(at + 1)
            .copied()
            .filter(|&it| moved.successors.iter().any(|to| to.block == it));
        let ends_in_jump = moved
            .insts
            .last()
            .is_some_and(|&last| function.inst(last).opcode == Opcode::Br);
        function.layout.remove(at);
        for phi in moved
            .successors
            .iter()
            .flat_map(|to| self::phis(function, to.block))
            .collect::<Vec<_>>()
        {
            function
                .operands_mut(phi)
                .iter_mut()
                .filter(|it| it.block() == Some(next))
                .for_each(|it| *it = block.into());
        }
        let data = function.block_mut(block);
        data.insts
            .splice(length.., moved.insts.into_iter().skip(phis.len()));
        data.successors = moved.successors;
        if let Some(following) = falls_into.filter(|_| !ends_in_jump) {
            function.append(block, InstData::new(Opcode::Br), &[], &[following.into()]);
        }
    }
    replace_uses(function, &forwarded);
}

/// Drops the names of blocks and registers, and the odds of branches.
pub(super) fn forget_names(function: &mut Function) {
    for block in function.blocks.values_mut() {
        block.label = Text::EMPTY;
        block
            .successors
            .iter_mut()
            .for_each(|successor| successor.probability = None);
    }
    function
        .regs
        .values_mut()
        .for_each(|reg| reg.name = Text::EMPTY);
}

/// Drops the entry block's live-in registers that nothing names.
pub(super) fn prune_live_ins(function: &mut Function) {
    let name = |operand: &Operand| {
        if let Operand::Physical(name, _) = *operand {
            Some(function.text(name))
        } else {
            None
        }
    };
    let named: Vec<&str> = function
        .insts()
        .flat_map(|inst| function.args(inst))
        .filter_map(name)
        .collect();
    // `$vgpr0_vgpr1` needs `$vgpr0`, and the other way round.
    let overlaps = |live: &&str| {
        live.trim_start_matches('$')
            .split('_')
            .any(|part| named.iter().any(|it| it.split('_').any(|own| own == part)))
    };
    let entry = function.layout()[0];
    let kept: Vec<&str> = function
        .text(function.block(entry).live_ins)
        .split(',')
        .map(str::trim)
        .filter(overlaps)
        .collect();
    function.block_mut(entry).live_ins = function.add_text(&kept.join(", "));
}

fn phis(function: &Function, block: Block) -> Vec<Inst> {
    function
        .block(block)
        .insts
        .iter()
        .copied()
        .take_while(|&inst| function.inst(inst).opcode == Opcode::Phi)
        .collect()
}

/// Follows chains of replacements to their end.
pub(super) fn replace_uses(function: &mut Function, replacements: &HashMap<Reg, Reg>) {
    for inst in function.insts().collect::<Vec<_>>() {
        for operand in function.operands_mut(inst) {
            if let Operand::Reg(reg, _) = operand {
                let chain = std::iter::successors(Some(*reg), |reg| replacements.get(reg).copied());
                *reg = chain.take(replacements.len() + 1).last().unwrap_or(*reg);
            }
        }
    }
}
