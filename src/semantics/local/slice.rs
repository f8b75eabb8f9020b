//! The instructions that some claims depend on, and the twins at which those are cut from the rest.

use cranelift_entity::EntitySet;

use super::changes::{Changes, Claim};
use super::side::Kind;
use crate::mir::{Block, Effects, Inst, Reg};

/// How far behind a claim the twins get their definitions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// For so many twins in a row.
    Twins(u32),
    /// Only the [sources](Changes::is_source) are cut, as they are at the depths above. That leaves formulas that the
    /// solver can read.
    ToSources,
    /// Only the counters of loops are cut. A few trips give them few values, and a pass knows only their low zeros.
    ToCounters,
    /// Nothing is cut.
    Whole,
}

impl Depth {
    pub const FIRST: Depth = Depth::Twins(0);
    pub const ALL: [Depth; 7] = [
        Depth::FIRST,
        Depth::Twins(1),
        Depth::Twins(3),
        Depth::Twins(9),
        Depth::ToSources,
        Depth::ToCounters,
        Depth::Whole,
    ];
}

pub(super) struct Slice {
    pub depth: Depth,
    /// By side.
    insts: [EntitySet<Inst>; 2],
    /// How many instructions the two sides have together.
    pub size: usize,
    cut: EntitySet<Reg>,
    /// The blocks of the input that have all their effects.
    whole_blocks: EntitySet<Block>,
    given_blocks: usize,
}

/// One side of a [`Slice`].
#[derive(Clone, Copy)]
pub(in crate::semantics) struct Part<'a> {
    slice: &'a Slice,
    changes: &'a Changes<'a>,
    side: usize,
}

impl Part<'_> {
    pub fn has(self, inst: Inst) -> bool {
        self.slice.insts[self.side].contains(inst)
    }

    pub fn is_pure(self, inst: Inst) -> bool {
        self.changes.sides[self.side].kind(inst) == Kind::Pure
    }

    /// The twins that are free inputs to their users.
    pub fn cut_twins(self) -> impl Iterator<Item = Reg> {
        let cut = &self.slice.cut;
        cut.keys().filter(|&reg| cut.contains(reg))
    }

    pub fn is_cut(self, reg: Reg) -> bool {
        self.slice.is_cut(reg)
    }

    /// How many low bits stay zero in a twin that is cut.
    pub fn low_zeros(self, twin: Reg) -> u32 {
        self.changes.sides[0].low_zeros_of_counter(twin)
    }

    /// See [`Changes::is_settled`].
    pub fn is_settled(self, inst: Inst) -> bool {
        self.side == 0 && self.changes.is_settled(inst)
    }

    /// What the input calls `twin`.
    pub fn name(self, twin: Reg) -> String {
        self.changes.sides[0].function.reg_name(twin)
    }

    /// Whether `block` is one of the input's, at which a piece starts.
    pub fn is_head(self, block: Block) -> bool {
        (block.as_u32() as usize) < self.slice.given_blocks
    }

    pub fn head(self, block: Block) -> Option<Block> {
        self.changes.sides[self.side].head(block)
    }

    /// Whether `block` has all its effects, its branches too.
    pub fn is_whole(self, block: Block) -> bool {
        (self.head(block)).is_some_and(|head| self.slice.whole_blocks.contains(head))
    }
}

impl Slice {
    pub fn new(changes: &Changes, claims: &[Claim], depth: Depth) -> Slice {
        let mut walk = Walk {
            changes,
            slice: Slice {
                depth,
                insts: Default::default(),
                size: 0,
                cut: EntitySet::new(),
                whole_blocks: EntitySet::new(),
                given_blocks: changes.sides[0].function.block_count(),
            },
            waiting: Vec::new(),
            opened: EntitySet::new(),
            frontier: Vec::new(),
        };
        for &claim in claims {
            match claim {
                Claim::Twin(twin) => walk.add_definitions(twin),
                Claim::Operand { regs, .. } => (0..2).for_each(|side| walk.read(side, regs[side])),
                Claim::Block(block) => walk.add_block(block),
            }
        }
        walk.finish_layer();
        let layers = match depth {
            Depth::Twins(count) => count,
            _ => u32::MAX,
        };
        for _ in 0..layers {
            if walk.frontier.is_empty() {
                break;
            }
            walk.open_frontier();
            walk.finish_layer();
        }
        walk.slice
    }

    pub fn is_cut(&self, reg: Reg) -> bool {
        self.cut.contains(reg)
    }

    pub fn has(&self, side: usize, inst: Inst) -> bool {
        self.insts[side].contains(inst)
    }

    pub fn part<'a>(&'a self, changes: &'a Changes<'a>, side: usize) -> Part<'a> {
        Part {
            slice: self,
            changes,
            side,
        }
    }
}

struct Walk<'a> {
    changes: &'a Changes<'a>,
    slice: Slice,
    /// Instructions of the slice whose operands are not in it yet, each with its side.
    waiting: Vec<(usize, Inst)>,
    /// The twins that have got their definitions.
    opened: EntitySet<Reg>,
    /// The twins that were cut in this layer.
    frontier: Vec<Reg>,
}

impl Walk<'_> {
    fn add(&mut self, side: usize, inst: Inst) {
        if self.slice.insts[side].insert(inst) {
            self.slice.size += 1;
            self.waiting.push((side, inst));
        }
    }

    fn add_definitions(&mut self, twin: Reg) {
        for (side, inst) in (self.changes.definitions([twin; 2]).into_iter().flatten()).enumerate()
        {
            self.add(side, inst);
        }
    }

    fn add_block(&mut self, head: Block) {
        if !self.slice.whole_blocks.insert(head) {
            return;
        }
        for (index, side) in self.changes.sides.iter().enumerate() {
            side.effects(head)
                .iter()
                .for_each(|&it| self.add(index, it));
        }
        // What stands for a strict operation may look like plain arithmetic, and need have no user.
        let [input, output] = &self.changes.sides;
        let is_strict = |&inst: &Inst| input.function.opcode(inst).effects() == Effects::Strict;
        if input.effects(head).iter().any(is_strict) {
            let insts = output.function.block(head).insts.iter().copied();
            let pure = insts.filter(|&inst| output.kind(inst) == Kind::Pure);
            pure.for_each(|inst| self.add(1, inst));
        }
    }

    fn read(&mut self, side: usize, reg: Reg) {
        if self.changes.may_cut(reg) && !self.opened.contains(reg) {
            if self.slice.cut.insert(reg) {
                self.frontier.push(reg);
            }
        } else if let Some(inst) = self.changes.sides[side].definition(reg) {
            self.add(side, inst);
        }
    }

    fn finish_layer(&mut self) {
        while let Some((index, inst)) = self.waiting.pop() {
            let side = &self.changes.sides[index];
            for source in side.function.sources(inst) {
                self.read(index, source);
            }
            let Some(head) = side.head_of(inst) else {
                continue;
            };
            let is_load = side.function.opcode(inst).effects() == Effects::Load;
            match (side.kind(inst), self.changes.partner(index, inst)) {
                // The stores around it are the same on both sides, and memory may hold anything.
                (Kind::Effect, Some(partner)) if is_load => self.add(1 - index, partner),
                (Kind::Effect, _) => self.add_block(head),
                // The branches that the pass made choose its input.
                (Kind::Phi, _) if side.block_of(inst) != Some(head) => self.add_block(head),
                _ => {}
            }
        }
    }

    fn open_frontier(&mut self) {
        let input = &self.changes.sides[0];
        for twin in std::mem::take(&mut self.frontier) {
            let stays_cut = match self.slice.depth {
                Depth::Whole => false,
                Depth::ToCounters => input.is_counter(twin),
                _ => self.changes.is_source(twin),
            };
            if stays_cut {
                continue;
            }
            self.slice.cut.remove(twin);
            self.opened.insert(twin);
            self.add_definitions(twin);
        }
    }
}
