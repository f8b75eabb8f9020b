//! Evaluates the terms of a finished graph, each at most once between two back edges, for one lane at a time.

use smallvec::SmallVec;

use super::program::Program;
use super::term::{
    Args, Callee, Graph, Id, Node, Op, Words, big, copy_bits, low_mask, narrow, wide, word_count,
    write_big,
};

/// The stamp of a constant, an input or a slot, whose value is never worked out.
const GIVEN: u32 = u32::MAX;

struct Cell {
    node: Node,
    /// Its first word.
    at: u32,
    /// It depends on a slot that a loop writes.
    varies: bool,
    /// It and its arguments each fit in a word.
    is_narrow: bool,
}

/// The values that one lane has.
#[derive(Clone, Default)]
struct Lane {
    words: Vec<u64>,
    /// By term, the time of its last evaluation.
    stamps: Vec<u32>,
}

pub(super) struct Machine {
    cells: Vec<Cell>,
    calls: hashbrown::HashMap<Id, (Callee, Args)>,
    /// That of the selected lane, whose place in `lanes` is empty meanwhile.
    lane: Lane,
    selected: usize,
    lanes: Vec<Lane>,
    /// When the inputs were last changed, and when the slots were.
    trial_start: u32,
    now: u32,
    stack: Vec<Id>,
    /// Roughly, the words computed so far.
    pub work: u64,
}

impl Machine {
    pub fn new(graph: &Graph, programs: &[&Program]) -> Machine {
        let mut machine = Machine {
            cells: Vec::with_capacity(graph.len()),
            calls: hashbrown::HashMap::new(),
            lane: Lane::default(),
            selected: 0,
            lanes: vec![Lane::default()],
            trial_start: 1,
            now: 1,
            stack: Vec::new(),
            work: 0,
        };
        let mut is_in_loop = vec![false; graph.len()];
        for range in programs.iter().flat_map(|program| &program.loop_terms) {
            is_in_loop[range.start as usize..range.end as usize].fill(true);
        }
        for id in 0..graph.len() as Id {
            let node = graph.node(id);
            let args = graph.args(id);
            let at = machine.lane.words.len();
            let of_args = || args.iter().map(|&arg| &machine.cells[arg as usize]);
            let is_rewritten = matches!(node.op, Op::Slot(_)) && is_in_loop[id as usize];
            let varies = is_rewritten || of_args().any(|arg| arg.varies);
            let is_narrow = node.width <= 64
                && node.op.arity() > 0
                && of_args().all(|arg| arg.node.width <= 64);
            machine
                .lane
                .stamps
                .push(if args.is_empty() { GIVEN } else { 0 });
            machine.cells.push(Cell {
                node,
                at: at as u32,
                varies,
                is_narrow,
            });
            machine.lane.words.resize(at + word_count(node.width), 0);
            match node.op {
                Op::Call(call) => drop(machine.calls.insert(id, (graph.callee(call), args))),
                op if op.is_constant() => {
                    machine.set(id, &graph.term(id).words().unwrap_or_default())
                }
                _ => {}
            }
        }
        machine
    }

    /// Shows the values of another lane, by its position among those of the trial.
    #[inline]
    pub fn select(&mut self, lane: usize) {
        if lane == self.selected {
            return;
        }
        // A new lane starts as a copy, which has the constants. Lanes are first selected when inputs are loaded, and
        // everything else is stale after that.
        while self.lanes.len() <= lane {
            self.work += self.lane.words.len() as u64 / 8;
            self.lanes.push(self.lane.clone());
        }
        std::mem::swap(&mut self.lane, &mut self.lanes[self.selected]);
        std::mem::swap(&mut self.lane, &mut self.lanes[lane]);
        self.selected = lane;
    }

    /// To be called after inputs have changed.
    pub fn restart(&mut self) {
        self.now += 1;
        self.trial_start = self.now;
    }

    /// To be called after slots that were read have changed.
    pub fn go_round(&mut self) {
        self.now += 1;
    }

    /// Gives an input or a slot the low bits of `value`. Missing words are zero.
    pub fn set(&mut self, id: Id, value: &[u64]) {
        let at = self.cells[id as usize].at as usize;
        let width = self.cells[id as usize].node.width;
        for (index, word) in self.lane.words[at..at + word_count(width)]
            .iter_mut()
            .enumerate()
        {
            *word = value
                .get(index)
                .map_or(0, |&given| given & low_mask(width - 64 * index as u32));
        }
    }

    pub fn is_set(&mut self, id: Id) -> bool {
        self.get(id)[0] != 0
    }

    pub fn get(&mut self, id: Id) -> &[u64] {
        if !self.is_current(id) {
            self.evaluate_cone(id);
        }
        self.held(id)
    }

    fn held(&self, id: Id) -> &[u64] {
        let cell = &self.cells[id as usize];
        &self.lane.words[cell.at as usize..][..word_count(cell.node.width)]
    }

    #[inline(always)]
    fn is_current(&self, id: Id) -> bool {
        let cell = &self.cells[id as usize];
        self.lane.stamps[id as usize]
            >= if cell.varies {
                self.now
            } else {
                self.trial_start
            }
    }

    fn evaluate_cone(&mut self, root: Id) {
        let mut stack = std::mem::take(&mut self.stack);
        stack.push(root);
        while let Some(&id) = stack.last() {
            let node = &self.cells[id as usize].node;
            let waiting = stack.len();
            if !self.is_current(id) {
                let args = if let Op::Call(_) = node.op {
                    &self.calls[&id].1[..]
                } else {
                    &node.args[..node.op.arity()]
                };
                stack.extend(args.iter().copied().filter(|&arg| !self.is_current(arg)));
                if stack.len() > waiting {
                    continue;
                }
                self.evaluate(id);
                self.lane.stamps[id as usize] = self.now;
            }
            stack.pop();
        }
        self.stack = stack;
    }

    #[inline]
    fn evaluate(&mut self, id: Id) {
        let Cell {
            node: Node { op, width, args },
            at,
            is_narrow,
            ..
        } = self.cells[id as usize];
        let [first, second, third] = args.map(|arg| &self.cells[arg as usize]);
        self.work += 1;
        if is_narrow {
            let word = |cell: &Cell| self.lane.words[cell.at as usize];
            self.lane.words[at as usize] =
                narrow(op, first.node.width, word(first), word(second), word(third))
                    & low_mask(width);
            return;
        }
        let a = self.held(args[0]);
        let b = self.held(args[1]);
        let first_width = first.node.width;
        let mut result = Words::from_elem(0, word_count(width));
        let mut cost = 2;
        match op {
            Op::Call(_) => {
                let (callee, args) = &self.calls[&id];
                let args: SmallVec<[_; 8]> = args
                    .iter()
                    .map(|&arg| (self.held(arg), self.cells[arg as usize].node.width))
                    .collect();
                result = callee.evaluate(width, &args);
                cost = callee.cost();
            }
            Op::Extract(offset) => copy_bits(&mut result, 0, a, offset, width),
            Op::Concat => {
                copy_bits(&mut result, 0, a, 0, first_width);
                copy_bits(&mut result, first_width, b, 0, width - first_width);
            }
            Op::Ite => result = self.held(args[if a[0] != 0 { 1 } else { 2 }]).into(),
            Op::Eq => result[0] = u64::from(a == b),
            Op::Not => result = a.iter().map(|word| !word).collect(),
            Op::And | Op::Or | Op::Xor => {
                result = a
                    .iter()
                    .zip(b)
                    .map(|(&a, &b)| narrow(op, 64, a, b, 0))
                    .collect()
            }
            _ => {
                let values: Vec<_> = args[..op.arity()]
                    .iter()
                    .map(|&arg| big(self.held(arg)))
                    .collect();
                write_big(&wide(op, width, first_width, &values), &mut result);
            }
        }
        self.work += cost + result.len() as u64;
        self.set(id, &result);
    }
}
