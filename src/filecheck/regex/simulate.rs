//! Runs a program on all its paths at once, in time linear in the text.

use std::ops::Range;

use super::program::{Direction, Step, compile};
use super::{Fuel, Groups, Node, Search, TooCostly};

pub(super) fn find(
    search: &Search,
    text: &[u8],
    from: usize,
    fuel: &mut Fuel,
) -> Result<Option<Groups>, TooCostly> {
    let mut machine = Machine::new(compile(search, search.nodes, Direction::Forward)?, text);
    let mut best: Option<Range<usize>> = None;
    for at in from..=text.len() {
        if best.is_none() {
            machine.start(at);
        }
        if let Some(start) = machine.settle(at, fuel)? {
            // Threads that began later can no longer win.
            best = Some(start..at);
            machine.waiting.retain(|thread| thread.start <= start);
        }
        if at == text.len() || best.is_some() && machine.waiting.is_empty() {
            break;
        }
        machine.consume(text[at]);
    }
    best.map(|span| dissect(search, text, span, fuel))
        .transpose()
}

/// Shares a match out among the pattern's nodes: each in turn takes the most that still lets the rest match.
fn dissect(
    search: &Search,
    text: &[u8],
    span: Range<usize>,
    fuel: &mut Fuel,
) -> Result<Groups, TooCostly> {
    let mut groups = vec![span.clone(); search.groups + 1];
    let is_close = |node: &Node| matches!(node, Node::Close(_));
    let Some(last_close) = search.nodes.iter().rposition(is_close) else {
        return Ok(groups);
    };
    let viable_ends = viable_ends(search, text, span.clone(), fuel)?;
    let mut cursor = span.start;
    for (node, viable) in search.nodes[..=last_close].iter().zip(&viable_ends) {
        match *node {
            Node::Open(group) => groups[group].start = cursor,
            Node::Close(group) => groups[group].end = cursor,
            _ => {
                let steps = compile(search, std::slice::from_ref(node), Direction::Forward)?;
                let mut machine = Machine::new(steps, text);
                let start = cursor;
                machine.start(start);
                for at in start..=span.end {
                    if machine.settle(at, fuel)?.is_some() && viable[at - span.start] {
                        cursor = at;
                    }
                    if at == span.end || machine.waiting.is_empty() {
                        break;
                    }
                    machine.consume(text[at]);
                }
            }
        }
    }
    Ok(groups)
}

/// For each node and each offset in `span`: whether the nodes after it match from there to the span's end.
///
/// Running a node backwards from all of its viable ends gives those of the node before it.
fn viable_ends(
    search: &Search,
    text: &[u8],
    span: Range<usize>,
    fuel: &mut Fuel,
) -> Result<Vec<Vec<bool>>, TooCostly> {
    let mut by_node = Vec::new();
    let mut viable = vec![false; span.len() + 1];
    viable[span.len()] = true;
    for node in search.nodes.iter().rev() {
        by_node.push(viable.clone());
        let steps = compile(search, std::slice::from_ref(node), Direction::Backward)?;
        let mut machine = Machine::new(steps, text);
        for (offset, is_viable) in viable.iter_mut().enumerate().rev() {
            let at = span.start + offset;
            if *is_viable {
                machine.start(at);
            }
            *is_viable = machine.settle(at, fuel)?.is_some();
            if offset > 0 {
                machine.consume(text[at - 1]);
            }
        }
    }
    by_node.reverse();
    Ok(by_node)
}

#[derive(Clone, Copy)]
struct Thread {
    step: usize,
    start: usize,
}

/// Both lists are in the order in which their threads started, so where two meet the leftmost survives.
struct Machine<'a> {
    steps: Vec<Step>,
    text: &'a [u8],
    /// Threads that have just started or consumed a byte.
    moving: Vec<Thread>,
    /// Threads that stand at a `Byte`.
    waiting: Vec<Thread>,
    /// The offset at which each step, and the end of the program, was last reached.
    reached: Vec<usize>,
    /// The steps that `settle` has still to take, for one thread.
    forks: Vec<usize>,
}

impl<'a> Machine<'a> {
    fn new(steps: Vec<Step>, text: &'a [u8]) -> Self {
        let reached = vec![usize::MAX; steps.len() + 1];
        Self {
            steps,
            text,
            moving: Vec::new(),
            waiting: Vec::new(),
            reached,
            forks: Vec::new(),
        }
    }

    fn start(&mut self, at: usize) {
        self.moving.push(Thread { step: 0, start: at });
    }

    /// Takes every step that consumes nothing. Returns the start of the thread that accepts here, if any.
    fn settle(&mut self, at: usize, fuel: &mut Fuel) -> Result<Option<usize>, TooCostly> {
        let mut accepted = None;
        let mut taken = 1;
        for Thread { step, start } in self.moving.drain(..) {
            self.forks.push(step);
            while let Some(step) = self.forks.pop() {
                if self.reached[step] == at {
                    continue;
                }
                self.reached[step] = at;
                taken += 1;
                match self.steps.get(step) {
                    None => accepted = Some(start),
                    Some(Step::Byte(_)) => self.waiting.push(Thread { step, start }),
                    Some(Step::Fork(other)) => self.forks.extend([*other, step + 1]),
                    Some(Step::Jump(target) | Step::Loop(target)) => self.forks.push(*target),
                    Some(Step::Assert(assertion)) if !assertion.holds(self.text, at) => {}
                    Some(_) => self.forks.push(step + 1),
                }
            }
        }
        fuel.burn(taken)?;
        Ok(accepted)
    }

    fn consume(&mut self, byte: u8) {
        for Thread { step, start } in self.waiting.drain(..) {
            if matches!(&self.steps[step], Step::Byte(set) if set.contains(byte)) {
                self.moving.push(Thread {
                    step: step + 1,
                    start,
                });
            }
        }
    }
}
