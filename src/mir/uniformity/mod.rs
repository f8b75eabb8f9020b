//! Which values are the same in all lanes of a wave that runs in lockstep.
//!
//! A value is *uniform* if the lanes that compute it together all get the same result. It is *divergent*, and so may
//! differ, for one of these reasons:
//!
//! - **Source.** The target says so of its instruction.
//! - **Data.** It is computed from a divergent value.
//! - **Control.** It is a PHI of different values, in a block where lanes meet that took different ways.
//! - **Time.** It is computed from a value of a loop that lanes have left one by one, each with the value of its own last
//!   trip. That value itself may well be uniform: only its *late* uses are not.
//!
//! Every doubt counts as divergence. So does an undefined input of a PHI where lanes meet: a uniform value can be read
//! from any running lane.
//!
//! Each use is followed once. [`Partings`] says what finding the blocks costs.

mod partings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Block, Effects, Function, Inst, Operand, Reg, Users};
pub(super) use partings::LastPartings;
use partings::Partings;
use partings::Rejoin;

/// How the results of an instruction, or the way that a branch takes, vary between lanes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Variance {
    /// Not at all, whatever the operands are.
    Uniform,
    /// Only if an operand does.
    ByOperands,
    /// Even if no operand does.
    Divergent,
}

/// What the analysis must be told of a target.
pub(crate) trait LaneFacts {
    /// Never asked of a PHI, nor of a lanewise operation that is known to read a divergent value.
    fn variance(&self, function: &Function, inst: Inst) -> Variance;

    /// Whether `inst` can leave its results in registers that the wave shares. Asked only if they may be uniform.
    fn can_share_results(&self, _inst: Inst) -> bool {
        true
    }

    /// Whether the class or bank of `reg`, which has one, has room for just one value for the whole wave.
    fn is_shared(&self, function: &Function, reg: Reg) -> bool;

    /// If `block` ends in a branch that switches some lanes off: the successor at which they wait for the others.
    fn waiting_place(&self, function: &Function, block: Block) -> Option<Block>;
}

/// The answers for one function. They hold while its blocks and edges stay. A register that is made later is divergent.
pub(crate) struct Uniformity {
    /// By register.
    is_uniform: Vec<bool>,
    /// The block that defines each register. A constant has none, as it is the same on every trip. Empty unless lanes
    /// leave some loop one by one.
    homes: SecondaryMap<Reg, PackedOption<Block>>,
    partings: Arc<Partings>,
}

impl Uniformity {
    pub fn new(function: &Function, facts: &(impl LaneFacts + ?Sized)) -> Uniformity {
        let mut solver = Solver {
            function,
            facts,
            users: Users::new(function),
            places: vec![None.into(); function.insts.len()],
            followed_joins: 0,
            followed_loop_blocks: 0,
            worklist: Vec::new(),
            is_found: vec![false; function.insts.len()],
            answers: Uniformity {
                is_uniform: vec![true; function.reg_count()],
                homes: SecondaryMap::new(),
                partings: Partings::of_masked(function, facts),
            },
        };
        // What is found before the walk spares its users a place on the lists.
        solver.follow_joins();
        solver.spread();
        solver.find_sources();
        solver.find_homes();
        solver.find_gathering_phis();
        solver.follow_loops();
        solver.spread();
        solver.answers
    }

    /// Whether `reg` is uniform where it is defined.
    pub fn is_uniform(&self, reg: Reg) -> bool {
        self.is_uniform.get(reg.index()) == Some(&true)
    }

    /// Whether the first result of `inst` is a divergent virtual register.
    pub fn gives_divergent(&self, function: &Function, inst: Inst) -> bool {
        function.result(inst).is_some_and(|it| !self.is_uniform(it))
    }

    /// Whether a use of `reg` in `block` is late. A PHI uses an input in the block that this comes from.
    pub fn is_late(&self, reg: Reg, block: Block) -> bool {
        let Some(home) = self.homes[reg].expand() else {
            return false;
        };
        match self.partings.rejoin(home) {
            None => false,
            Some(Rejoin::At(exit)) => self.dominates(exit, block),
            Some(Rejoin::Anywhere) => block != home,
        }
    }

    /// Whether lanes leave any loop one by one.
    pub fn has_late_uses(&self) -> bool {
        self.partings.has_rejoins()
    }

    /// The reachable blocks in reverse post-order, and then the others.
    pub fn block_order(&self) -> &[Block] {
        &self.partings.cfg.order
    }

    /// Whether lanes take this edge out of a loop on different trips, and that loop defines `reg`.
    pub fn leaves_loop(&self, reg: Reg, from: Block, to: Block) -> bool {
        let left = self.partings.loop_of(from).filter(|it| it.exit == to);
        let both = left.zip(self.homes[reg].expand());
        both.is_some_and(|(left, home)| self.dominates(left.head, home))
    }

    /// Whether some lanes may be waiting elsewhere while `block` runs.
    pub fn is_parted(&self, block: Block) -> bool {
        self.partings.is_parted(block)
    }

    /// A block dominates itself.
    pub fn dominates(&self, upper: Block, lower: Block) -> bool {
        self.partings.cfg.dominates(upper, lower)
    }
}

struct Solver<'a, F: ?Sized> {
    function: &'a Function,
    facts: &'a F,
    /// Without the instructions that are uniform whatever they read, or were seen to be divergent at once.
    users: Users,
    /// By instruction: the block of each of those users, and of each divergent branch.
    places: Vec<PackedOption<Block>>,
    /// How much of the lists of [`Partings`] has been seen.
    followed_joins: usize,
    followed_loop_blocks: usize,
    /// Divergent instructions whose users are still to be visited.
    worklist: Vec<Inst>,
    /// By instruction: whether it is known to be divergent.
    is_found: Vec<bool>,
    answers: Uniformity,
}

impl<F: LaneFacts + ?Sized> Solver<'_, F> {
    fn find_sources(&mut self) {
        let function = self.function;
        for &block in function.layout() {
            for &inst in &function.block(block).insts {
                self.classify(block, inst);
            }
        }
    }

    #[inline(always)]
    fn classify(&mut self, block: Block, inst: Inst) {
        let function = self.function;
        let opcode = function.opcode(inst);
        let is_uniform = |reg: Reg| self.answers.is_uniform[reg.index()];
        let reads_uniform = function.sources(inst).all(is_uniform);
        let is_phi = function.is_phi(inst);
        let variance = match is_phi || !reads_uniform && opcode.is_lanewise() {
            true => Variance::ByOperands,
            false => self.facts.variance(function, inst),
        };
        let can_share = || is_phi || self.facts.can_share_results(inst);
        match variance {
            Variance::Uniform if can_share() => {}
            Variance::ByOperands if reads_uniform && can_share() => {
                self.places[inst.index()] = block.into();
                self.users.add(function, inst)
            }
            // Most divergence follows the layout. Marking it now spares its users a place on the lists.
            _ if opcode.effects() != Effects::Branch => self.mark_results(inst),
            _ => {
                self.places[inst.index()] = block.into();
                enlist(&mut self.is_found, &mut self.worklist, inst);
            }
        }
    }

    /// Does nothing until they are needed.
    fn find_homes(&mut self) {
        let (function, answers) = (self.function, &mut self.answers);
        if !answers.has_late_uses() || !answers.homes.is_empty() {
            return;
        }
        answers.homes.resize(function.reg_count());
        let homes = answers.homes.values_mut().into_slice();
        for &block in function.layout() {
            for &inst in &function.block(block).insts {
                if is_constant(function, inst) {
                    continue;
                }
                match only_result(function, inst) {
                    Some(only) => homes[only.index()] = block.into(),
                    None => {
                        (function.results(inst)).for_each(|it| homes[it.index()] = block.into())
                    }
                }
            }
        }
    }

    /// A PHI at a loop's exit reads in time, but gathers what the lanes have read on different trips.
    fn find_gathering_phis(&mut self) {
        let function = self.function;
        let answers = &self.answers;
        for &latch in function.layout() {
            let Some(left) = answers.partings.loop_of(latch) else {
                continue;
            };
            let comes_from_loop =
                |(value, from)| from == latch && answers.leaves_loop(value, latch, left.exit);
            for phi in function.phis(left.exit) {
                if function.incoming(phi).any(comes_from_loop) {
                    enlist(&mut self.is_found, &mut self.worklist, phi);
                }
            }
        }
    }

    #[inline(always)]
    fn mark_results(&mut self, inst: Inst) {
        let function = self.function;
        match only_result(function, inst) {
            Some(only) => self.mark(only),
            None => function.results(inst).for_each(|reg| self.mark(reg)),
        }
    }

    #[inline(always)]
    fn mark(&mut self, reg: Reg) {
        if !self.function.reg(reg).class.is_none() && self.facts.is_shared(self.function, reg) {
            return;
        }
        self.answers.is_uniform[reg.index()] = false;
        for user in self.users.iter(reg) {
            enlist(&mut self.is_found, &mut self.worklist, user);
        }
    }

    fn spread(&mut self) {
        let function = self.function;
        while let Some(inst) = self.worklist.pop() {
            self.mark_results(inst);
            if function.inst(inst).opcode.effects() == Effects::Branch
                && let Some(block) = self.places[inst.index()].expand()
            {
                Arc::make_mut(&mut self.answers.partings).add_plain(function, block);
                self.find_homes();
                self.follow_joins();
                self.follow_loops();
            }
        }
    }

    /// Finds the PHIs that the latest partings make divergent.
    fn follow_joins(&mut self) {
        let function = self.function;
        while let Some(&block) = self.answers.partings.found_joins.get(self.followed_joins) {
            self.followed_joins += 1;
            for phi in function.phis(block) {
                if has_different_inputs(function, phi) {
                    enlist(&mut self.is_found, &mut self.worklist, phi);
                }
            }
        }
    }

    /// Finds the uses that the latest partings make late.
    fn follow_loops(&mut self) {
        let function = self.function;
        let found = &self.answers.partings.found_loop_blocks;
        let followed = std::mem::replace(&mut self.followed_loop_blocks, found.len());
        for &block in &found[followed..] {
            let insts = function.block(block).insts.iter();
            for reg in insts.flat_map(|&inst| function.results(inst)) {
                for user in self.users.iter(reg) {
                    if !self.is_found[user.index()] && self.reads_late(user, reg) {
                        enlist(&mut self.is_found, &mut self.worklist, user);
                    }
                }
            }
        }
    }

    fn reads_late(&self, user: Inst, reg: Reg) -> bool {
        let is_late = |block: Block| self.answers.is_late(reg, block);
        let is_late_input = |(value, from): (Reg, Block)| value == reg && is_late(from);
        self.places[user.index()].expand().is_some_and(is_late)
            || self.function.is_phi(user) && self.function.incoming(user).any(is_late_input)
    }
}

/// Notes that `inst` is divergent, unless that is known.
#[inline]
fn enlist(is_found: &mut [bool], worklist: &mut Vec<Inst>, inst: Inst) {
    if !std::mem::replace(&mut is_found[inst.index()], true) {
        worklist.push(inst);
    }
}

/// Most instructions are generic and have one, which takes no search.
#[inline(always)]
fn only_result(function: &Function, inst: Inst) -> Option<Reg> {
    match function.defs(inst) {
        &[Operand::Reg(only, _)] if function.opcode(inst).is_generic() => Some(only),
        _ => None,
    }
}

#[inline(always)]
fn is_constant(function: &Function, inst: Inst) -> bool {
    let opcode = function.inst(inst).opcode;
    let is_register = |arg: &Operand| matches!(arg, Operand::Reg(..) | Operand::Physical(..));
    opcode.is_pure() && !opcode.is_intrinsic() && !function.args(inst).iter().any(is_register)
}

fn has_different_inputs(function: &Function, phi: Inst) -> bool {
    let mut inputs = function.sources(phi);
    let first = inputs.next();
    inputs.any(|input| Some(input) != first)
}
