//! Edits that simplify a function's control flow.

use hashbrown::{HashMap, HashSet};

use super::instructions::{body_length, define_missing, replace_uses, set_args};
use crate::mir::{Block, Cfg, Function, Handle, Inst, InstData, Opcode, Operand, Reg, Successor};

/// The blocks that can go on in more than one way.
pub(super) fn forks(function: &Function) -> Vec<Block> {
    let is_fork = |&block: &Block| function.block(block).successors.len() > 1;
    function.layout().iter().copied().filter(is_fork).collect()
}

/// Makes each of `forks` go to its successor number `way` alone, and drops what can then not be reached.
pub(super) fn choose_way(function: &mut Function, forks: &[Block], way: usize) {
    for &block in forks {
        let next = function.block(block).successors[way].block;
        let length = body_length(function, block);
        function.block_mut(block).insts.truncate(length);
        function.block_mut(block).successors = vec![Successor::new(next, None)];
        function.append(block, InstData::new(Opcode::Br), &[], &[next.into()]);
    }
    let cfg = Cfg::of(function);
    function.layout.retain(|&block| cfg.is_reachable(block));
    for block in function.layout().to_vec() {
        for phi in function.phis(block).collect::<Vec<_>>() {
            let mut args: Vec<Operand> = Vec::new();
            for (value, from) in function.incoming(phi) {
                if cfg.is_reachable(from) && leads_to(function, from, block) {
                    args.extend([Operand::from(value), from.into()]);
                }
            }
            set_args(function, phi, &args);
        }
    }
    define_missing(function);
}

/// Strings all blocks together in reverse post-order. A PHI takes its first input that is defined by then.
pub(super) fn flatten(function: &mut Function) {
    let order = Cfg::of_order_alone(function).order;
    let entry = function.layout()[0];
    let mut insts = Vec::new();
    let mut ending = Vec::new();
    let mut forwarded = HashMap::new();
    let place: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    for &block in &order {
        let data = function.block(block);
        let (body, terminators) = data.insts.split_at(body_length(function, block));
        if data.successors.is_empty() && !terminators.is_empty() {
            ending = terminators.to_vec();
        }
        insts.extend(body.iter().skip(function.phis(block).count()));
        let is_earlier = |from: Block| place.get(&from).is_some_and(|&at| at < place[&block]);
        for phi in function.phis(block) {
            let input = function.incoming(phi).find(|&(_, from)| is_earlier(from));
            if let (Some(result), Some((value, _))) = (function.result(phi), input) {
                forwarded.insert(result, value);
            }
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
    let predecessors = function.predecessors();
    // The caller leads to the entry too.
    let has_one_way_in = |block| predecessors[block].len() == 1 && block != function.layout()[0];
    let is_joinable = |&block: &Block| match function.block(block).successors[..] {
        [next] => next.block != block && has_one_way_in(next.block),
        _ => false,
    };
    let blocks = function.layout().iter().copied();
    blocks.filter(is_joinable).collect()
}

/// Moves the successor of each of `blocks` into it.
pub(super) fn join(function: &mut Function, blocks: &[Block]) {
    let mut forwarded = HashMap::new();
    for &block in blocks.iter().rev() {
        // An earlier join may have closed a loop.
        if let [Successor { block: next, .. }] = function.block(block).successors[..]
            && next != block
        {
            absorb(function, block, next, &mut forwarded);
        }
    }
    replace_uses(function, &forwarded);
}

/// Moves `next` to the end of `block`. Its PHIs have one input each, which `forwarded` puts in their place.
fn absorb(function: &mut Function, block: Block, next: Block, forwarded: &mut HashMap<Reg, Reg>) {
    let Some(position) = function.layout().iter().position(|&it| it == next) else {
        return;
    };
    let own_phis: Vec<Inst> = function.phis(next).collect();
    for &phi in &own_phis {
        let input = function.incoming(phi).next();
        if let (Some(result), Some((value, _))) = (function.result(phi), input) {
            forwarded.insert(result, value);
        }
    }
    let following = function.layout().get(position + 1).copied();
    let last = function.block(next).insts.last();
    let ends_in_jump = last.is_some_and(|&last| function.opcode(last) == Opcode::Br);
    let falls_into = following.filter(|&it| !ends_in_jump && leads_to(function, next, it));

    let length = body_length(function, block);
    let moved = std::mem::take(function.block_mut(next));
    function.layout.remove(position);
    for successor in &moved.successors {
        for phi in function.phis(successor.block).collect::<Vec<_>>() {
            for operand in function.operands_mut(phi) {
                if operand.block() == Some(next) {
                    *operand = block.into();
                }
            }
        }
    }
    let data = function.block_mut(block);
    data.insts.truncate(length);
    data.insts.extend(&moved.insts[own_phis.len()..]);
    data.successors = moved.successors;
    if let Some(target) = falls_into {
        function.append(block, InstData::new(Opcode::Br), &[], &[target.into()]);
    }
}

/// Drops the names and marks of blocks, the names of registers, and the odds of branches.
pub(super) fn forget_names(function: &mut Function) {
    function.remove_labels();
    for block in function.blocks.values_mut() {
        block.is_landing_pad = false;
        block.is_inline_asm_target = false;
        for successor in &mut block.successors {
            successor.probability = None;
        }
    }
    for reg in function.regs.values_mut() {
        reg.name = Handle::NONE;
    }
}

/// Drops the entry block's live-in registers that nothing names.
pub(super) fn prune_live_ins(function: &mut Function) {
    // `$vgpr0_vgpr1` needs `$vgpr0`, and the other way round.
    let mut named_parts = HashSet::new();
    for operand in function.insts().flat_map(|inst| function.args(inst)) {
        if let Operand::Physical(name, _) = *operand {
            named_parts.extend(name.as_str().split('_'));
        }
    }
    let entry = function.layout()[0];
    function.block_mut(entry).live_ins.retain(|live_in| {
        let mut parts = live_in.physical.as_str().split('_');
        parts.any(|part| named_parts.contains(part))
    });
}

fn leads_to(function: &Function, from: Block, to: Block) -> bool {
    let successors = &function.block(from).successors;
    successors.iter().any(|successor| successor.block == to)
}
