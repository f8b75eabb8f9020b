//! The successors that llc infers for a block that lists none, and the probabilities that it gives them.

use super::source::{Ending, Source};
use crate::mir::{Block, Function, Inst, Opcode, Successor};

pub(super) const CERTAIN: u64 = 1 << 31;

/// The instruction that decides whether `block` falls through.
pub(super) fn last_inst(function: &Function, block: Block) -> Option<Inst> {
    function
        .block(block)
        .insts
        .iter()
        .rev()
        .copied()
        .find(|&inst| !function.is_debug(inst))
}

/// The blocks that `block` names outside PHIs, then `next` if it falls through. `None` if that is not known.
pub(super) fn infer(
    function: &Function,
    source: &Source,
    block: Block,
    next: Option<Block>,
) -> Option<Vec<Block>> {
    let mut found = Vec::new();
    for &inst in &function.block(block).insts {
        if matches!(
            function.opcode(inst),
            Opcode::Br | Opcode::Brcond | Opcode::Target
        ) && !function.is_phi(inst)
        {
            found.extend(
                function
                    .args(inst)
                    .iter()
                    .filter_map(|operand| operand.block()),
            );
        }
    }
    let ending = last_inst(function, block).map_or(Ending::FallsThrough, |inst| {
        match function.opcode(inst) {
            Opcode::Br | Opcode::Brindirect | Opcode::Brjt => Ending::Barrier,
            Opcode::Target => {
                let origin = function.origin(inst);
                let read = origin.filter(|_| function.is_from_input(inst));
                read.and_then(|it| source.line(it))
                    .map_or(Ending::Unknown, |line| line.ending)
            }
            _ => Ending::FallsThrough,
        }
    });
    match ending {
        Ending::Unknown if next.is_some() => return None,
        Ending::FallsThrough => found.extend(next),
        _ => {}
    }
    if found.len() > 2 {
        let mut seen = hashbrown::HashSet::new();
        found.retain(|&block| seen.insert(block));
    }
    found.dedup();
    Some(found)
}

/// Scales the stated weights so that they add up to certainty, as llc does when it reads them.
pub(super) fn normalize(successors: &mut [Successor]) {
    let sum: u64 = stated(successors).sum();
    for successor in successors {
        let weight = u64::from(successor.probability.unwrap_or(0));
        successor.probability = (weight * CERTAIN + sum / 2)
            .checked_div(sum)
            .map(|share| share as u32);
    }
}

/// The probability of each successor that has none: an equal share of what the others leave.
pub(super) fn remaining_share(successors: &[Successor]) -> u64 {
    let left = CERTAIN.saturating_sub(stated(successors).sum());
    let count = (successors.len() - stated(successors).count()) as u64;
    (left + count / 2).checked_div(count).unwrap_or(0)
}

/// Whether leaving the probabilities out loses nothing.
pub(super) fn are_even(successors: &[Successor]) -> bool {
    let even = CERTAIN / successors.len().max(1) as u64;
    successors.len() == 1 || stated(successors).all(|share| share == even)
}

fn stated(successors: &[Successor]) -> impl Iterator<Item = u64> {
    successors
        .iter()
        .filter_map(|it| it.probability.map(u64::from))
}
