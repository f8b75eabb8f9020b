//! Checks a pass that only gives branches other targets, so as to skip blocks whose outcome is known.
//!
//! From each way out of a block, both functions are followed through the blocks that have no effect and whose branch is
//! settled by the way that led there. They must arrive at the same block, with the same values in all PHIs that both
//! have passed. That is a proof, so nothing is run.

use cranelift_entity::EntitySet;
use hashbrown::HashMap;

use super::Findings;
use super::side::have_one_shape;
use crate::mir::{Block, DataFlow, Function, Inst, Opcode, Reg};

/// How many blocks in a row are looked through.
const MAX_SKIPPED: usize = 64;

/// Whether the output has the input's blocks, and other edges between them.
pub(super) fn are_rewired([old, new]: [&Function; 2]) -> bool {
    let targets = |function: &Function, block| {
        let successors = function.block(block).successors.iter();
        let mut targets: Vec<Block> = successors.map(|successor| successor.block).collect();
        targets.sort_unstable();
        targets
    };
    let differs = |&block: &Block| targets(old, block) != targets(new, block);
    old.block_count() == new.block_count() && new.layout().iter().any(differs)
}

pub(super) fn check(functions: [&Function; 2]) -> Findings {
    let sides = functions.map(Paths::new);
    let mut seen = EntitySet::new();
    let mut waiting: Vec<Block> = functions[0].layout().iter().copied().take(1).collect();
    let mut ways = 0;
    while let Some(block) = waiting.pop() {
        if !seen.insert(block) {
            continue;
        }
        let Some(ends) = common_ends(&sides, block) else {
            let block = functions[0].quote_operand(block.into());
            return Findings::lacking(format!(
                "`{block}`: it is not plain that it goes where it did"
            ));
        };
        ways += ends.len();
        waiting.extend(ends);
    }
    Findings {
        changed: ways,
        checked: ways,
        ..Findings::default()
    }
}

/// Where each way out of `block` ends; `None` unless it does the same on both sides.
fn common_ends(sides: &[Paths; 2], block: Block) -> Option<Vec<Block>> {
    let [old, new] = sides.each_ref().map(|side| side.body(block));
    let [old_exits, new_exits] = sides.each_ref().map(|side| side.exits(block));
    let functions = [sides[0].function, sides[1].function];
    let is_kept = |(&was, &is): (&Inst, &Inst)| {
        let are_branches =
            [functions[0].opcode(was), functions[1].opcode(is)] == [Opcode::Brcond; 2];
        let regs = |side: usize, inst| functions[side].operands(inst).iter().map(|it| it.reg());
        (are_branches || have_one_shape(functions, [was, is])) && regs(0, was).eq(regs(1, is))
    };
    if old.len() != new.len()
        || old_exits.len() != new_exits.len()
        || !old.iter().zip(&new).all(is_kept)
    {
        return None;
    }
    let common_end = |(was, is)| {
        let (old_end, old_values) = sides[0].follow(block, was)?;
        let (new_end, new_values) = sides[1].follow(block, is)?;
        let agrees = |(phi, value)| old_values.get(phi) == Some(value);
        (old_end == new_end && new_values.iter().all(agrees)).then_some(old_end)
    };
    old_exits
        .into_iter()
        .zip(new_exits)
        .map(common_end)
        .collect()
}

/// For each PHI that a way has passed, the register whose value it has got.
type Values = HashMap<Reg, Reg>;

struct Paths<'f> {
    function: &'f Function,
    flow: DataFlow,
    /// By block, the one after it in the layout.
    next: HashMap<Block, Block>,
}

impl<'f> Paths<'f> {
    fn new(function: &'f Function) -> Paths<'f> {
        let pairs = function.layout().windows(2);
        Paths {
            function,
            flow: DataFlow::of(function),
            next: pairs.map(|pair| (pair[0], pair[1])).collect(),
        }
    }

    /// All but PHIs, plain jumps and debug instructions.
    fn body(&self, block: Block) -> Vec<Inst> {
        let function = self.function;
        let counts = |&inst: &Inst| {
            !function.is_phi(inst)
                && !function.is_debug(inst)
                && function.opcode(inst) != Opcode::Br
        };
        function
            .block(block)
            .insts
            .iter()
            .copied()
            .filter(counts)
            .collect()
    }

    /// The blocks that its branches name, in order; then the one that it falls into; then its other successors.
    fn exits(&self, block: Block) -> Vec<Block> {
        let function = self.function;
        let data = function.block(block);
        let insts = data.insts.iter().filter(|&&inst| !function.is_phi(inst));
        let operands = insts.flat_map(|&inst| function.args(inst));
        let mut exits: Vec<Block> = operands.filter_map(|operand| operand.block()).collect();
        let successors = || data.successors.iter().map(|successor| successor.block);
        let jumps = data
            .insts
            .iter()
            .any(|&it| function.opcode(it) == Opcode::Br);
        exits.extend(successors().find(|to| !jumps && self.next.get(&block) == Some(to)));
        let others: Vec<Block> = successors().filter(|to| !exits.contains(to)).collect();
        exits.extend(others);
        exits
    }

    /// The first block on the way from `from` by `to` that does something, or whose branch is not settled.
    fn follow(&self, mut from: Block, mut to: Block) -> Option<(Block, Values)> {
        let function = self.function;
        let mut values = Values::new();
        for _ in 0..MAX_SKIPPED {
            let take = |phi| {
                let (input, _) = function.incoming(phi).find(|input| input.1 == from)?;
                Some((function.result(phi)?, *values.get(&input).unwrap_or(&input)))
            };
            let taken: Vec<(Reg, Reg)> = function.phis(to).map(take).collect::<Option<_>>()?;
            values.extend(taken);
            match self.settled_exit(to, &values) {
                Some(next) => (from, to) = (to, next),
                None => return Some((to, values)),
            }
        }
        None
    }

    /// Where `block` leads, if it only has constants and a branch that `values` decide.
    fn settled_exit(&self, block: Block, values: &Values) -> Option<Block> {
        let function = self.function;
        let mut is_taken = None;
        for inst in self.body(block) {
            match function.opcode(inst) {
                Opcode::Constant => {}
                Opcode::Xor => _ = self.truth(function.result(inst)?, values, 1)?,
                Opcode::Brcond if is_taken.is_none() => {
                    is_taken = Some(self.truth(function.arg(inst, 0)?, values, 1)?)
                }
                _ => return None,
            }
        }
        let exits = self.exits(block);
        exits.get(usize::from(is_taken == Some(false))).copied()
    }

    /// The low bit of `reg`, if it is a constant or at most `depth` exclusive ors of them.
    fn truth(&self, reg: Reg, values: &Values, depth: u32) -> Option<bool> {
        let function = self.function;
        let given = values.get(&reg);
        let inst = self.flow.definition(*given.unwrap_or(&reg))?;
        match function.opcode(inst) {
            Opcode::Constant => Some(function.args(inst).first()?.imm()? & 1 != 0),
            // What a PHI has got was computed from the values of an earlier time.
            Opcode::Xor if given.is_none() => {
                let operand =
                    |index| self.truth(function.arg(inst, index)?, values, depth.checked_sub(1)?);
                Some(operand(0)? != operand(1)?)
            }
            _ => None,
        }
    }
}
