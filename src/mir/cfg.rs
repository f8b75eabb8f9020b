//! Predecessors, block order and dominance.

use std::sync::{Arc, Mutex, PoisonError};

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// For each block, where each edge into it comes from, in the order of the layout.
pub(crate) type Predecessors = SecondaryMap<Block, SmallVec<[Block; 2]>>;

impl Function {
    pub(crate) fn predecessors(&self) -> Predecessors {
        let mut predecessors = Predecessors::new();
        predecessors.resize(self.blocks.len());
        for &block in &self.layout {
            for edge in &self.blocks[block].successors {
                predecessors[edge.block].push(block);
            }
        }
        predecessors
    }
}

/// The reverse post-order and dominator tree of a function's blocks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cfg {
    /// Reachable blocks in reverse post-order, then the unreachable ones, each after those that lead to it.
    pub order: Vec<Block>,
    /// How many of `order` the entry reaches.
    pub reachable: usize,
    /// A block's subtree of the dominator tree, as a range of preorder numbers.
    subtree: SecondaryMap<Block, (u32, u32)>,
}

type Edge = (Block, Block);

/// The graph that a function was last asked for, with the edges that it had then.
#[derive(Debug, Default)]
pub(super) struct LastCfg(Mutex<(Vec<Edge>, Option<Arc<Cfg>>)>);

impl Clone for LastCfg {
    fn clone(&self) -> LastCfg {
        LastCfg::default()
    }
}

/// In the order of the layout. Each block starts with an edge to itself, so that one with no successor shows too.
fn edges(function: &Function) -> impl Iterator<Item = Edge> {
    function.layout.iter().flat_map(|&from| {
        let targets = function.blocks[from].successors.iter().map(|it| it.block);
        [from].into_iter().chain(targets).map(move |to| (from, to))
    })
}

impl Cfg {
    /// Few passes change an edge, and to see that none has costs a tenth of a new graph.
    pub fn of(function: &Function) -> Arc<Cfg> {
        let last = function.last_cfg.0.lock();
        let (known_edges, known) = &mut *last.unwrap_or_else(PoisonError::into_inner);
        let mut rest = known_edges.iter();
        if !edges(function).all(|edge| rest.next() == Some(&edge)) || rest.next().is_some() {
            known_edges.clear();
            edges(function).for_each(|edge| known_edges.push(edge));
            *known = None;
        }
        Arc::clone(known.get_or_insert_with(|| Arc::new(Cfg::build(function, true))))
    }

    /// With no dominator tree, so only `order` and `reachable` tell anything.
    pub fn of_order_alone(function: &Function) -> Cfg {
        Cfg::build(function, false)
    }

    fn build(function: &Function, finds_dominators: bool) -> Cfg {
        let mut cfg = Cfg {
            subtree: SecondaryMap::with_default((UNREACHED, UNREACHED)),
            ..Cfg::default()
        };
        let Some(&entry) = function.layout.first() else {
            return cfg;
        };
        if function.layout.len() == 1 {
            cfg.order.push(entry);
            cfg.reachable = 1;
            cfg.subtree[entry] = (0, 1);
            return cfg;
        }
        cfg.order.reserve(function.layout.len());
        let mut search = Search::new(function);
        search.run(function, entry, &mut cfg.order);
        cfg.order.reverse();
        cfg.reachable = cfg.order.len();
        if finds_dominators {
            cfg.subtree.resize(function.blocks.len());
            cfg.number_subtrees(&search.preorder, &search.immediate_dominators(function));
        }
        if cfg.reachable == function.layout.len() {
            return cfg;
        }
        for &block in function.layout.iter().rev() {
            search.run(function, block, &mut cfg.order);
        }
        cfg.order[cfg.reachable..].reverse();
        cfg
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.subtree[block].0 != UNREACHED
    }

    /// A block dominates itself. An unreachable one dominates, and is dominated by, no other.
    pub fn dominates(&self, upper: Block, lower: Block) -> bool {
        let (start, end) = self.subtree[upper];
        upper == lower || (start..end).contains(&self.subtree[lower].0)
    }

    /// A dominator precedes what it dominates in `preorder`, so two sweeps size and place the subtrees.
    fn number_subtrees(&mut self, preorder: &[Block], dominator: &[u32]) {
        let mut size = vec![1; preorder.len()];
        for node in (1..preorder.len()).rev() {
            size[dominator[node] as usize] += size[node];
        }
        let mut next_free = vec![0; preorder.len()];
        for (node, &block) in preorder.iter().enumerate() {
            let parent = dominator[node] as usize;
            let start = next_free[parent];
            next_free[parent] += size[node];
            next_free[node] = start + 1;
            self.subtree[block] = (start, start + size[node]);
        }
    }
}

/// A depth-first search, with no recursion, as a chain of blocks may be long.
struct Search {
    number: SecondaryMap<Block, u32>,
    preorder: Vec<Block>,
    parent: Vec<u32>,
}

impl Search {
    fn new(function: &Function) -> Search {
        let blocks = function.layout.len();
        let mut number = SecondaryMap::with_default(UNREACHED);
        number.resize(function.blocks.len());
        Search {
            number,
            preorder: Vec::with_capacity(blocks),
            parent: Vec::with_capacity(blocks),
        }
    }

    fn run(&mut self, function: &Function, root: Block, postorder: &mut Vec<Block>) {
        let mut stack = SmallVec::<[_; 32]>::new();
        let mut found = Some((root, 0));
        loop {
            if let Some((block, parent)) = found
                .take()
                .filter(|&(block, _)| self.number[block] == UNREACHED)
            {
                self.number[block] = self.preorder.len() as u32;
                self.preorder.push(block);
                self.parent.push(parent);
                stack.push((block, function.blocks[block].successors.iter().rev()));
            }
            let Some((block, successors)) = stack.last_mut() else {
                return;
            };
            match successors.next() {
                Some(successor) => found = Some((successor.block, self.number[*block])),
                None => postorder.extend(stack.pop().map(|(block, _)| block)),
            }
        }
    }

    /// Semi-NCA, on preorder numbers.
    fn immediate_dominators(&self, function: &Function) -> Vec<u32> {
        let count = self.preorder.len();
        let mut edges: Vec<(u32, u32)> = Vec::with_capacity(2 * count);
        for (from, &block) in self.preorder.iter().enumerate() {
            edges.extend(
                function.blocks[block]
                    .successors
                    .iter()
                    .map(|to| (self.number[to.block], from as u32)),
            );
        }
        edges.sort_unstable();
        let mut semi: Vec<u32> = (0..count as u32).collect();
        let mut least = semi.clone();
        let mut ancestor = self.parent.clone();
        let mut path = Vec::new();
        for &(to, from) in edges.iter().rev().take_while(|edge| edge.0 != 0) {
            let mut node = from as usize;
            while node > to as usize && ancestor[node] > to {
                path.push(node);
                node = ancestor[node] as usize;
            }
            while let Some(child) = path.pop() {
                least[child] = least[child].min(least[node]);
                ancestor[child] = ancestor[node];
                node = child;
            }
            semi[to as usize] = semi[to as usize].min(least[from as usize]);
            least[to as usize] = semi[to as usize];
        }
        let mut dominator = self.parent.clone();
        for node in 1..count {
            while dominator[node] > semi[node] {
                dominator[node] = dominator[dominator[node] as usize];
            }
        }
        dominator
    }
}
