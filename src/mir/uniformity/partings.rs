//! Where the lanes that part at a branch meet again, and which loops they leave one by one.
//!
//! A branch's *region* is what may run while its lanes are apart. A block of the region that dominates the meeting place
//! can run again after some lanes have last seen it, so what it defines is out of date for them from there on. No other
//! value of the region gets out except through a PHI. This needs no tree of loops, and so holds for irreducible ones, and
//! for two that share their head.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Mutex, PoisonError};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::LaneFacts;
use crate::mir::{Block, Cfg, Function};

/// Where lanes meet that have left a loop on different trips.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Rejoin {
    /// The uses that this block dominates are late, and no others.
    At(Block),
    /// The loop has no structure that tells, so each use in another block counts as late.
    Anywhere,
}

/// A loop that ends in a masked branch.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    /// The first block of the region that dominates the latch.
    pub head: Block,
    pub exit: Block,
}

/// A masked branch skips the regions that nest in its own, so that a block is visited once, and once more for each loop
/// around it. A plain branch visits all of its region.
#[derive(Clone)]
pub(super) struct Partings {
    pub cfg: Arc<Cfg>,
    /// Blocks where lanes meet from different predecessors, as they were found.
    pub found_joins: Vec<Block>,
    /// A block for each change of its [`rejoin`](Self::rejoin).
    pub found_loop_blocks: Vec<Block>,
    joins: EntitySet<Block>,
    parted: EntitySet<Block>,
    rejoins: SecondaryMap<Block, Option<Rejoin>>,
    /// By latch.
    loops: SecondaryMap<Block, Option<Loop>>,
    /// The branch whose region each block was last found in.
    visitors: SecondaryMap<Block, PackedOption<Block>>,
    /// Empty until a branch parts lanes, as is `ranks`.
    predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Places in the reverse post-order.
    ranks: SecondaryMap<Block, u32>,
    /// For the current plain branch, the last block or edge that all ways to a block of its region pass.
    origins: SecondaryMap<Block, PackedOption<Block>>,
}

/// A block that ends in a masked branch, and the block where its lanes wait.
type MaskedBranch = [Block; 2];

/// The partings that a function was last asked for, with the masked branches that it had then.
#[derive(Default)]
pub(in crate::mir) struct LastPartings(Mutex<Option<(Vec<MaskedBranch>, Arc<Partings>)>>);

impl Clone for LastPartings {
    fn clone(&self) -> LastPartings {
        LastPartings::default()
    }
}

impl std::fmt::Debug for LastPartings {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("LastPartings")
    }
}

fn successors(function: &Function, block: Block) -> impl Iterator<Item = Block> {
    function.block(block).successors.iter().map(|it| it.block)
}

impl Partings {
    /// Those of the branches that name the place where their lanes wait. Few passes change these or the graph, so the
    /// analyses of one function share them.
    pub fn of_masked(function: &Function, facts: &(impl LaneFacts + ?Sized)) -> Arc<Partings> {
        let cfg = Cfg::of(function);
        let masked = |&block: &Block| Some([block, facts.waiting_place(function, block)?]);
        // Inner branches come first.
        let blocks = cfg.order[..cfg.reachable].iter().rev();
        let branches: Vec<MaskedBranch> = blocks.filter_map(masked).collect();
        let last = function.last_partings.0.lock();
        let last = &mut *last.unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(known, partings)| *known != branches || !Arc::ptr_eq(&partings.cfg, &cfg));
        let (_, partings) = last.get_or_insert_with(|| {
            let mut partings = Partings::new(cfg);
            partings.add_masked(function, &branches);
            (branches, Arc::new(partings))
        });
        Arc::clone(partings)
    }

    fn new(cfg: Arc<Cfg>) -> Partings {
        Partings {
            cfg,
            found_joins: Vec::new(),
            found_loop_blocks: Vec::new(),
            joins: EntitySet::new(),
            parted: EntitySet::new(),
            rejoins: SecondaryMap::new(),
            loops: SecondaryMap::new(),
            visitors: SecondaryMap::new(),
            predecessors: SecondaryMap::new(),
            ranks: SecondaryMap::new(),
            origins: SecondaryMap::new(),
        }
    }

    /// Of the innermost loop around `block` that lanes leave one by one, and that values of `block` can get out of.
    pub fn rejoin(&self, block: Block) -> Option<Rejoin> {
        self.rejoins[block]
    }

    pub fn has_rejoins(&self) -> bool {
        !self.rejoins.is_empty() || !self.loops.is_empty()
    }

    pub fn loop_of(&self, latch: Block) -> Option<Loop> {
        self.loops[latch]
    }

    pub fn is_parted(&self, block: Block) -> bool {
        self.parted.contains(block)
    }

    fn add_masked(&mut self, function: &Function, branches: &[MaskedBranch]) {
        // The meeting place of each branch that dominates all of its region.
        let mut shortcuts: SecondaryMap<Block, PackedOption<Block>> = SecondaryMap::new();
        let mut region = Vec::new();
        for &[branch, meeting] in branches {
            self.index_blocks(function);
            self.visit_masked(function, [branch, meeting], &shortcuts, &mut region);
            let is_below = |&block: &Block| block != branch && self.cfg.dominates(branch, block);
            if region.iter().all(is_below) {
                shortcuts[branch] = meeting.into();
            } else {
                self.add_loop(&region, branch, meeting);
            }
        }
    }

    /// Lists the region. Only one group of lanes runs in it, so the only join is at its end.
    fn visit_masked(
        &mut self,
        function: &Function,
        [branch, meeting]: MaskedBranch,
        shortcuts: &SecondaryMap<Block, PackedOption<Block>>,
        region: &mut Vec<Block>,
    ) {
        region.clear();
        let mut pending: SmallVec<[Block; 8]> = successors(function, branch)
            .filter(|&block| block != meeting)
            .collect();
        while let Some(block) = pending.pop() {
            if block == meeting {
                self.add_join(meeting);
                continue;
            }
            if !self.enter(branch, block) {
                continue;
            }
            region.push(block);
            match shortcuts[block].expand() {
                _ if block == branch => {}
                Some(end) if !self.cfg.dominates(block, meeting) => pending.push(end),
                _ => pending.extend(successors(function, block)),
            }
        }
    }

    fn add_loop(&mut self, region: &[Block], latch: Block, exit: Block) {
        let cfg = &self.cfg;
        let mut spine: SmallVec<[Block; 8]> = region.iter().copied().collect();
        spine.retain(|block| cfg.dominates(*block, latch));
        let Some(&head) = spine.iter().min_by_key(|&&block| self.ranks[block]) else {
            return;
        };
        self.loops[latch] = Some(Loop { head, exit });
        // Where an edge bypasses the loop, values get out through PHIs alone.
        spine.retain(|block| cfg.dominates(*block, exit));
        // Through such an edge, lanes get from the exit to a use in the loop, and not past the definition.
        let is_entered_from_exit = |&block: &Block| {
            let mut predecessors = self.predecessors[block].iter();
            block != head && predecessors.any(|&from| cfg.dominates(exit, from))
        };
        let rejoin = match region.iter().any(is_entered_from_exit) {
            true => Rejoin::Anywhere,
            false => Rejoin::At(exit),
        };
        for block in spine {
            self.add_rejoin(block, rejoin);
        }
    }

    /// Adds an ordinary branch whose condition is divergent. Its lanes meet as early as the graph lets them.
    ///
    /// Each edge of the branch is an origin, which the blocks hand on in reverse post-order. A block that gets two
    /// is a join, and an origin of its own from then on. The region ends when all lanes are bound for one block.
    pub fn add_plain(&mut self, function: &Function, branch: Block) {
        self.index_blocks(function);
        let mut region: SmallVec<[Block; 16]> = SmallVec::new();
        let mut pending = BinaryHeap::new();
        let mut reached = Vec::new();
        for block in successors(function, branch) {
            if self.origins[block].is_none() {
                self.origins[block] = block.into();
                reached.push(block);
                pending.push(Reverse((self.ranks[block], block)));
            }
        }
        while let Some(Reverse((_, block))) = pending.pop() {
            match pending.peek() {
                None => break,
                Some(&Reverse((_, next))) if next == block => continue,
                Some(_) => {}
            }
            self.parted.insert(block);
            region.push(block);
            if block == branch {
                continue;
            }
            let origin = self.origins[block];
            for next in successors(function, block) {
                match self.origins[next].expand() {
                    None => {
                        self.origins[next] = origin;
                        reached.push(next);
                    }
                    Some(known) if origin == known.into() => continue,
                    Some(known) => {
                        self.add_join(next);
                        if known == next {
                            continue;
                        }
                        self.origins[next] = next.into();
                    }
                }
                pending.push(Reverse((self.ranks[next], next)));
            }
        }
        // Nothing says on which trip lanes meet that can come round to the branch again while they are apart.
        let has_loop = region
            .iter()
            .any(|&it| self.ranks[it] <= self.ranks[branch]);
        if has_loop {
            for block in region {
                self.add_join(block);
                self.add_rejoin(block, Rejoin::Anywhere);
            }
        }
        for block in reached {
            self.origins[block] = None.into();
        }
    }

    /// Whether `block` is new to the region of `branch`.
    fn enter(&mut self, branch: Block, block: Block) -> bool {
        self.parted.insert(block);
        std::mem::replace(&mut self.visitors[block], branch.into()) != branch.into()
    }

    fn add_join(&mut self, block: Block) {
        if self.joins.insert(block) {
            self.found_joins.push(block);
        }
    }

    /// Of two exits, the one that dominates the other has all of its late uses too.
    fn add_rejoin(&mut self, block: Block, new: Rejoin) {
        let rejoin = match (self.rejoins[block], new) {
            (None, _) => new,
            (Some(Rejoin::At(old)), Rejoin::At(exit)) if self.cfg.dominates(old, exit) => return,
            (Some(Rejoin::At(old)), Rejoin::At(exit)) if self.cfg.dominates(exit, old) => new,
            (Some(Rejoin::At(_)), _) => Rejoin::Anywhere,
            (Some(Rejoin::Anywhere), _) => return,
        };
        self.rejoins[block] = Some(rejoin);
        self.found_loop_blocks.push(block);
    }

    fn index_blocks(&mut self, function: &Function) {
        if !self.ranks.is_empty() {
            return;
        }
        self.ranks.resize(function.block_count());
        self.predecessors.resize(function.block_count());
        self.visitors.resize(function.block_count());
        for (rank, &block) in self.cfg.order.iter().enumerate() {
            self.ranks[block] = rank as u32;
            for successor in successors(function, block) {
                self.predecessors[successor].push(block);
            }
        }
    }
}
