//! Patterns as Thompson automata. A program accepts when it steps past its last instruction.

use super::{Assertion, ByteSet, Count, Node, Search, TooCostly};

const MAX_LENGTH: usize = 1 << 21;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Byte(ByteSet),
    Assert(Assertion),
    /// Goes on both at the next instruction, which is preferred, and at this one.
    Fork(usize),
    /// Goes back to the `Fork` that heads a loop.
    Loop(usize),
    Jump(usize),
    Open(usize),
    Close(usize),
    BackReference(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

pub(super) fn compile(
    search: &Search,
    nodes: &[Node],
    direction: Direction,
) -> Result<Vec<Step>, TooCostly> {
    let mut compiler = Compiler {
        search,
        direction,
        steps: Vec::new(),
    };
    compiler.sequence(nodes)?;
    Ok(compiler.steps)
}

struct Compiler<'a> {
    search: &'a Search<'a>,
    direction: Direction,
    steps: Vec<Step>,
}

impl Compiler<'_> {
    fn sequence(&mut self, nodes: &[Node]) -> Result<(), TooCostly> {
        match self.direction {
            Direction::Forward => nodes.iter().try_for_each(|node| self.node(node)),
            Direction::Backward => nodes.iter().rev().try_for_each(|node| self.node(node)),
        }
    }

    fn node(&mut self, node: &Node) -> Result<(), TooCostly> {
        match node {
            Node::Text(_) | Node::Hole(_) => {
                let search = self.search;
                let first = self.steps.len();
                for &byte in search.text_of(node).unwrap_or_default() {
                    self.push(Step::Byte(ByteSet::of(byte).in_case(search.case)))?;
                }
                if self.direction == Direction::Backward {
                    self.steps[first..].reverse();
                }
                Ok(())
            }
            Node::Run(set, count) => self.repeat(*count, |this| this.push(Step::Byte(*set))),
            Node::Repeat(body, count) => self.repeat(*count, |this| this.sequence(body)),
            Node::Choice(branches) => self.choice(branches),
            Node::Assert(assertion) => self.push(Step::Assert(*assertion)),
            Node::Open(group) => self.push(Step::Open(*group)),
            Node::Close(group) => self.push(Step::Close(*group)),
            Node::BackReference(group) => self.push(Step::BackReference(*group)),
        }
    }

    fn choice(&mut self, branches: &[Vec<Node>]) -> Result<(), TooCostly> {
        let Some((last, others)) = branches.split_last() else {
            return Ok(());
        };
        let mut exits = Vec::new();
        for branch in others {
            let fork = self.reserve()?;
            self.sequence(branch)?;
            exits.push(self.reserve()?);
            self.steps[fork] = Step::Fork(self.steps.len());
        }
        self.sequence(last)?;
        for exit in exits {
            self.steps[exit] = Step::Jump(self.steps.len());
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        count: Count,
        body: impl Fn(&mut Self) -> Result<(), TooCostly>,
    ) -> Result<(), TooCostly> {
        // `x{2,4}` is `xx(x(x)?)?`, and `x{2,}` is `xx` and one optional `x` that loops.
        for _ in 0..count.min {
            body(self)?;
        }
        let mut forks = Vec::new();
        for _ in 0..count.max.map_or(1, |max| max - count.min) {
            forks.push(self.reserve()?);
            body(self)?;
        }
        if count.max.is_none() {
            self.push(Step::Loop(forks[0]))?;
        }
        for fork in forks {
            self.steps[fork] = Step::Fork(self.steps.len());
        }
        Ok(())
    }

    /// Makes room for an instruction whose target is not known yet.
    fn reserve(&mut self) -> Result<usize, TooCostly> {
        self.push(Step::Jump(0))?;
        Ok(self.steps.len() - 1)
    }

    fn push(&mut self, step: Step) -> Result<(), TooCostly> {
        self.steps.push(step);
        if self.steps.len() > MAX_LENGTH {
            Err(TooCostly)
        } else {
            Ok(())
        }
    }
}
