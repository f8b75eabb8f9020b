//! The output's blocks: splitting one, adding edges, and taking over a block's branch.
//!
//! One block of the input becomes a chain of *parts*, whose indices rise along it:
//!
//! ```text
//! first ──> part ──> part ──> last (+ tail) ──> the input block's successors
//!   │        └─ skipped ─┘ ^
//!   │   └──────────────────┘ rejoins
//!   └──> side block
//! ```
//!
//! So a part dominates those with higher indices in its chain, unless it may be skipped.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;

use crate::legalize::workspace::State;
use crate::legalize::{Builder, Op, Workspace};
use crate::mir::{Block, Inst, Opcode, Operand, Predicate, Reg, Successor, Ty};

#[derive(Default)]
pub(crate) struct OutputBlock {
    pub phis: Vec<Inst>,
    pub body: Vec<Inst>,
    /// Kept apart, so that a view can be materialized at the end of a finished block.
    pub terminators: Vec<Inst>,
    /// The input block that this is a part of. Parts form a chain, each dominating the next.
    pub input: PackedOption<Block>,
    pub next_part: PackedOption<Block>,
    /// For an input block: the next one in the input's layout.
    pub follower: PackedOption<Block>,
    /// For an input block: the last of its parts, which takes over its successors.
    pub last_part: PackedOption<Block>,
    /// For an input block: blocks that its parts branch to, outside the chain.
    pub side_blocks: Vec<Block>,
    pub is_side_block: bool,
    /// For a part that ends in a call which may unwind: where that call and all after it are kept until the end.
    /// So what is appended to the part itself comes before the call, and reaches the landing pad too.
    pub tail: PackedOption<Block>,
    pub is_tail: bool,
    /// For a part that control may skip: the first part after it that it does not dominate.
    pub rejoins: PackedOption<Block>,
    /// Successors other than the next part and those of the input block.
    pub added_successors: Vec<Block>,
}

impl OutputBlock {
    #[inline]
    pub fn append(&mut self, inst: Inst, is_terminator: bool) {
        match is_terminator {
            true => self.terminators.push(inst),
            false => self.body.push(inst),
        }
    }
}

impl Workspace {
    pub(crate) fn start_block(&mut self, block: Block, input: Block) {
        if self.blocks.len() <= block.index() {
            self.blocks
                .resize_with(block.index() + 1, OutputBlock::default);
        }
        let output = &mut self.blocks[block.index()];
        output.phis.clear();
        output.body.clear();
        output.terminators.clear();
        output.side_blocks.clear();
        output.added_successors.clear();
        output.input = input.into();
        output.last_part = block.into();
        output.next_part = None.into();
        output.is_side_block = false;
        output.tail = None.into();
        output.is_tail = false;
        output.rejoins = None.into();
    }
}

impl Builder<'_> {
    /// The block that instructions go to.
    pub(crate) fn current_block(&self) -> Block {
        self.block
    }

    /// Ends the current block, which falls through to a new one, and goes on in that.
    pub(crate) fn split_block(&mut self) -> Block {
        if self.is_in_call || self.workspace.blocks[self.block.index()].is_tail {
            self.refuse(
                "a loop or a branch cannot be made among the arguments or results of a call",
            );
        }
        self.free_physical_registers();
        let earlier = self.block;
        let later = self.new_block();
        self.workspace.blocks[earlier.index()].next_part = later.into();
        self.workspace.blocks[self.input_block.index()].last_part = later.into();
        self.block = later;
        later
    }

    /// Goes on in the current block's [tail](OutputBlock::tail).
    pub(crate) fn start_tail(&mut self) {
        let tail = self.new_block();
        self.workspace.blocks[tail.index()].is_tail = true;
        self.workspace.blocks[self.block.index()].tail = tail.into();
        self.block = tail;
    }

    /// A new block at the end of the function, filled by `fill`, that the current block may branch to.
    pub(crate) fn side_block(&mut self, fill: impl FnOnce(&mut Self)) -> Block {
        let from = self.block;
        let side = self.new_block();
        self.workspace.blocks[side.index()].is_side_block = true;
        self.workspace.blocks[self.input_block.index()]
            .side_blocks
            .push(side);
        self.add_successor(side);
        self.block = side;
        fill(self);
        self.block = from;
        side
    }

    /// Records that the current block branches to `block`: back to the head of a loop, or out of a side block.
    pub(crate) fn add_successor(&mut self, block: Block) {
        self.workspace.blocks[self.block.index()]
            .added_successors
            .push(block);
    }

    pub(crate) fn branch_if(&mut self, condition: Reg, to: Block) {
        let args = [condition.into(), to.into()];
        self.emit(&Op::new(Opcode::Brcond, &[], &args));
    }

    pub(crate) fn jump(&mut self, to: Block) {
        self.keep(&Op::new(Opcode::Br, &[], &[to.into()]));
    }

    /// Emits `body` into blocks of its own, which define nothing that is used later. `branch` then ends the block before
    /// them, and is given the first of them and the one after.
    pub(crate) fn skippable(
        &mut self,
        body: &mut dyn FnMut(&mut Builder),
        branch: impl FnOnce(&mut Self, Block, Block),
    ) {
        let before = self.block;
        let first = self.split_block();
        body(self);
        let after = self.split_block();
        for inside in &mut self.workspace.blocks[first.index()..after.index()] {
            inside.rejoins = inside.rejoins.expand().or(Some(after)).into();
        }
        self.in_block(before, |b| {
            branch(b, first, after);
            b.add_successor(after);
        });
    }

    /// Whether the instruction in hand is the last of a block that has no successor.
    pub(crate) fn ends_function(&self) -> bool {
        let block = &self.function.blocks[self.input_block];
        block.successors.is_empty() && self.input_index + 1 == block.insts.len()
    }

    /// Runs `emit` at the end of what an earlier block has so far.
    pub(crate) fn in_block<T>(&mut self, block: Block, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.block, block);
        let result = emit(self);
        self.block = outer;
        result
    }

    /// Runs `emit` at the very start of the function, where physical registers still hold its arguments.
    pub(crate) fn at_function_start<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let entry = self.function.layout[0].index();
        let rest = std::mem::take(&mut self.workspace.blocks[entry].body);
        let outer = std::mem::replace(&mut self.is_at_function_start, true);
        let result = self.in_block(self.function.layout[0], emit);
        self.workspace.blocks[entry].body.extend(rest);
        self.is_at_function_start = outer;
        result
    }

    fn new_block(&mut self) -> Block {
        let block = self.function.make_block();
        self.workspace.start_block(block, self.input_block);
        block
    }

    pub(crate) fn dominates(&self, upper: Block, lower: Block) -> bool {
        let above = &self.workspace.blocks[upper.index()];
        let below = &self.workspace.blocks[lower.index()];
        if upper == lower || above.is_side_block || above.is_tail {
            return upper == lower;
        }
        if let Some(end) = above.rejoins.expand() {
            return above.input == below.input && (upper..end).contains(&lower) && !below.is_tail;
        }
        if above.input == below.input {
            upper < lower
        } else {
            self.workspace
                .cfg
                .dominates(above.input.unwrap(), below.input.unwrap())
        }
    }

    /// A loop that runs `trips` times, at least once. Every lane of a GPU takes the same branches in it.
    ///
    /// `step` gets the trip's number, an `s32`, and the state, and gives the next state. The last one is returned.
    pub fn counted_loop(
        &mut self,
        trips: u32,
        state: &[Reg],
        step: impl FnOnce(&mut Self, Reg, &[Reg]) -> Vec<Reg>,
    ) -> Vec<Reg> {
        let zero = self.constant(Ty::S32, 0);
        let before = self.block;
        let head = self.split_block();
        let initial: Vec<Reg> = state.iter().copied().chain([zero]).collect();
        let phis: Vec<_> = initial
            .iter()
            .map(|&value| self.phi(self.ty(value)))
            .collect();
        let current: Vec<Reg> = phis.iter().map(|phi| phi.value()).collect();
        let trip = current[state.len()];
        let mut next = step(self, trip, &current[..state.len()]);
        next.push(self.add_imm(trip, 1));
        for ((phi, first), &later) in phis.into_iter().zip(initial).zip(&next) {
            self.add_incoming(phi, first, before);
            self.add_incoming(phi, later, self.block);
        }
        let goes_on = self.compare_imm(Predicate::Ult, next[state.len()], trips.into());
        self.branch_if(goes_on, head);
        self.add_successor(head);
        let latch = self.block;
        let exit = self.split_block();
        self.in_block(latch, |b| b.jump(exit));
        next.truncate(state.len());
        next
    }

    /// Takes over the branch that ends this block, if it tests `condition` or its negation. The caller emits the
    /// terminators that replace it. `condition` is never defined, and any other use of it is refused.
    ///
    /// Returns where it went if the condition was set, and where otherwise.
    pub(crate) fn take_branch(&mut self, condition: Reg) -> Option<[Block; 2]> {
        let rest = &self.function.blocks[self.input_block].insts[self.input_index + 1..];
        let find = |opcode: Opcode, first: Reg| {
            let reads = |inst: Inst| {
                self.function.insts[inst].opcode == opcode
                    && self.function.args(inst)[0].reg() == Some(first)
            };
            rest.iter().position(|&inst| reads(inst))
        };
        let negation = find(Opcode::Xor, condition)
            .map(|at| rest[at])
            .filter(|&xor| self.is_negation(xor));
        let tested = negation
            .and_then(|xor| self.function.defs(xor)[0].reg())
            .unwrap_or(condition);
        let ending = &rest[find(Opcode::Brcond, tested)?..];
        let other = match *ending {
            [_] => self.workspace.blocks[self.input_block.index()]
                .follower
                .expand()?,
            [_, jump] if self.function.insts[jump].opcode == Opcode::Br => {
                self.function.args(jump)[0].block()?
            }
            _ => return None,
        };
        let taken = self.function.args(ending[0])[1].block()?;
        ending
            .iter()
            .chain(&negation)
            .for_each(|&inst| self.workspace.marks[inst].skipped = true);
        [condition, tested]
            .into_iter()
            .for_each(|reg| self.workspace.values[reg].state = State::Consumed);
        Some(match negation {
            Some(_) => [other, taken],
            None => [taken, other],
        })
    }

    /// Whether an input `G_XOR` that is still to come has the constant true as its second operand.
    fn is_negation(&self, xor: Inst) -> bool {
        let operand = self.function.args(xor)[1];
        let is_true = |&inst: &Inst| {
            self.function.insts[inst].opcode == Opcode::Constant
                && matches!(*self.function.operands(inst), [def, Operand::Int { value: -1, .. }] if def.reg() == operand.reg())
        };
        operand
            .reg()
            .is_some_and(|reg| self.constant_value(reg) == Some(1))
            || self.function.blocks[self.input_block]
                .insts
                .iter()
                .any(is_true)
    }

    /// Gives the function its new layout and edges.
    pub(crate) fn commit_layout(&mut self) {
        let is_changed = |block: &Block| {
            let output = &self.workspace.blocks[block.index()];
            output.next_part.is_some() || !output.added_successors.is_empty()
        };
        if !self.function.layout.iter().any(is_changed) {
            return;
        }
        let mut side_blocks = Vec::new();
        for input in std::mem::take(&mut self.function.layout) {
            let mut successors = std::mem::take(&mut self.function.blocks[input].successors);
            let outputs = &self.workspace.blocks;
            let unweighted = |&block: &Block| Successor::new(block, None);
            let chain =
                std::iter::successors(Some(input), |part| outputs[part.index()].next_part.expand());
            for part in chain.chain(outputs[input.index()].side_blocks.iter().copied()) {
                let output = &outputs[part.index()];
                let mut edges: Vec<Successor> = output
                    .added_successors
                    .iter()
                    .chain(&output.next_part.expand())
                    .map(unweighted)
                    .collect();
                if outputs[input.index()].last_part == part.into() {
                    successors
                        .iter_mut()
                        .filter(|_| !edges.is_empty())
                        .for_each(|edge| edge.probability = None);
                    edges.append(&mut successors);
                }
                self.function.blocks[part].successors = edges;
                match output.is_side_block {
                    true => side_blocks.push(part),
                    false => self.function.layout.push(part),
                }
            }
        }
        self.function.layout.append(&mut side_blocks);
    }
}
