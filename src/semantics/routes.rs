//! Proves that a pass which only sends edges past blocks has kept the function's meaning.
//!
//! Each edge of the output is followed in the input, through blocks that have no effect and whose branches are settled
//! by then, until it comes to the same block. There each PHI must get the same value.

use std::sync::Arc;

use hashbrown::HashMap;

use super::local::{Fault, Findings};
use crate::mir::{Block, Cfg, DataFlow, Function, Inst, Opcode, Reg};

/// What the PHIs that were passed stand for.
type Passed = HashMap<Reg, Reg>;

pub(super) fn check([input, output]: [&Function; 2]) -> Findings {
    let routes = Routes {
        input,
        output,
        flow: DataFlow::of(input),
        cfg: Cfg::of(output),
    };
    let mut findings = Findings::default();
    (findings.changed, findings.checked) = (1, 1);
    findings.fault = routes.check().err().map(|(block, problem)| Fault {
        details: format!("in `{}`, {problem}", output.quote_operand(block.into())),
        suspects: Vec::new(),
    });
    findings
}

struct Routes<'a> {
    input: &'a Function,
    output: &'a Function,
    /// The input's.
    flow: DataFlow,
    /// The output's.
    cfg: Arc<Cfg>,
}

/// How a block ends.
#[derive(Clone, Copy)]
enum Exit {
    Jump(Block),
    /// The targets are for false and for true.
    Branch(Reg, [Block; 2]),
    /// A return, or a branch of the target's own.
    Other,
}

impl Routes<'_> {
    fn check(&self) -> Result<(), (Block, &'static str)> {
        let blocks = &self.cfg.order[..self.cfg.reachable];
        // In this order, a branch that was dropped is settled before its own edge is followed.
        let mut settled: HashMap<Block, Block> = HashMap::new();
        for &block in blocks {
            let at_block = |problem| (block, problem);
            if !body(self.input, block).eq(body(self.output, block)) {
                return Err(at_block("other instructions than branches have changed"));
            }
            for (old, new) in self.edges(block, &settled).map_err(at_block)? {
                let passed = self.follow(block, old, new).map_err(at_block)?;
                if let (Exit::Branch(..), Exit::Jump(_)) =
                    (exit(self.input, new), exit(self.output, new))
                {
                    let way = self.way_out(new, &passed).map_err(at_block)?;
                    if *settled.entry(new).or_insert(way) != way {
                        return Err((new, "a branch that goes both ways was dropped"));
                    }
                }
            }
        }
        self.check_dominance(blocks)
    }

    /// Where each way out of `block` leads in the input, and in the output.
    fn edges(
        &self,
        block: Block,
        settled: &HashMap<Block, Block>,
    ) -> Result<Vec<(Block, Block)>, &'static str> {
        let [old, new] = [self.input, self.output]
            .map(|it| it.block(block).successors.iter().map(|it| it.block));
        match (exit(self.input, block), exit(self.output, block)) {
            (Exit::Jump(old), Exit::Jump(new)) => Some(vec![(old, new)]),
            (Exit::Branch(was, old), Exit::Branch(is, new)) if was == is => {
                Some(old.into_iter().zip(new).collect())
            }
            (Exit::Branch(..), Exit::Jump(new)) => settled.get(&block).map(|&old| vec![(old, new)]),
            (Exit::Other, Exit::Other) if old.clone().eq(new) => {
                Some(old.map(|it| (it, it)).collect())
            }
            _ => None,
        }
        .ok_or("the branch is another")
    }

    /// From `start` by way of `first` to `goal`, in the input.
    fn follow(&self, start: Block, first: Block, goal: Block) -> Result<Passed, &'static str> {
        let mut passed = Passed::new();
        let (mut from, mut to) = (start, first);
        for _ in self.input.layout() {
            let inputs: Vec<(Reg, Reg)> = phi_inputs(self.input, to, from)
                .map(|(result, input)| (result, *passed.get(&input).unwrap_or(&input)))
                .collect();
            if to == goal {
                if !phi_inputs(self.output, goal, start).eq(inputs.iter().copied()) {
                    return Err("a successor's PHI gets another value");
                }
                passed.extend(inputs);
                return Ok(passed);
            }
            passed.extend(inputs);
            let is_idle = body(self.input, to).all(|it| self.input.only_gives_results(it));
            // Otherwise, a value from an earlier round of a loop could be read in place of the one that was skipped.
            if !is_idle || self.cfg.dominates(to, start) {
                return Err("an edge skips a block that is needed");
            }
            (from, to) = (to, self.way_out(to, &passed)?);
        }
        Err("an edge leads elsewhere")
    }

    /// Where the input goes from `block`.
    fn way_out(&self, block: Block, passed: &Passed) -> Result<Block, &'static str> {
        match exit(self.input, block) {
            Exit::Jump(to) => Some(to),
            Exit::Branch(test, ways) => self.truth(test, passed).map(|it| ways[usize::from(it)]),
            Exit::Other => None,
        }
        .ok_or("an edge skips a branch that is not settled")
    }

    fn truth(&self, reg: Reg, passed: &Passed) -> Option<bool> {
        let constant = |reg: Reg| {
            let maker = self.flow.definition(*passed.get(&reg).unwrap_or(&reg))?;
            let value = self.input.args(maker).first()?.imm();
            value
                .filter(|_| self.input.opcode(maker) == Opcode::Constant)
                .map(|it| it & 1 != 0)
        };
        let maker = self.flow.definition(reg)?;
        match self.input.opcode(maker) {
            Opcode::Xor => {
                Some(constant(self.input.arg(maker, 0)?)? != constant(self.input.arg(maker, 1)?)?)
            }
            _ => constant(reg),
        }
    }

    /// No path may skip the definition of a value that it reads.
    fn check_dominance(&self, blocks: &[Block]) -> Result<(), (Block, &'static str)> {
        let output = self.output;
        let insts = |block| {
            output
                .block(block)
                .insts
                .iter()
                .copied()
                .filter(|&it| !output.is_debug(it))
        };
        let flow = DataFlow::of(output);
        let reaches = |(reg, at): (Reg, Block)| {
            let home = flow.definition(reg).and_then(|inst| flow.home(inst));
            !self.cfg.is_reachable(at) || home.is_none_or(|home| self.cfg.dominates(home, at))
        };
        let has_its_operands = |inst, block| match output.is_phi(inst) {
            true => output.incoming(inst).all(reaches),
            false => output.sources(inst).all(|reg| reaches((reg, block))),
        };
        let lacking = blocks
            .iter()
            .find(|&&block| !insts(block).all(|it| has_its_operands(it, block)));
        lacking.map_or(Ok(()), |&block| {
            Err((block, "a value is read whose definition was skipped"))
        })
    }
}

/// The instructions of `block` that are no PHIs or generic branches, and not for a debugger.
fn body(function: &Function, block: Block) -> impl Iterator<Item = Inst> {
    let is_branch = |inst| matches!(function.opcode(inst), Opcode::Br | Opcode::Brcond);
    let insts = function.block(block).insts.iter().copied();
    insts.filter(move |&it| !function.is_phi(it) && !is_branch(it) && !function.is_debug(it))
}

/// The result of each PHI of `block`, with its input from `from`.
fn phi_inputs(function: &Function, block: Block, from: Block) -> impl Iterator<Item = (Reg, Reg)> {
    function.phis(block).filter_map(move |phi| {
        let (input, _) = function.incoming(phi).find(|it| it.1 == from)?;
        Some((function.result(phi)?, input))
    })
}

fn exit(function: &Function, block: Block) -> Exit {
    let data = function.block(block);
    let find = |opcode| {
        data.insts
            .iter()
            .copied()
            .rfind(|&it| function.opcode(it) == opcode)
    };
    let target = |branch| function.args(branch).last()?.block();
    let branch = find(Opcode::Brcond).and_then(|it| function.arg(it, 0).zip(target(it)));
    let mut successors = data.successors.iter().map(|it| it.block);
    let falls_to = || successors.find(|&it| branch.is_none_or(|(_, taken)| it != taken));
    match (
        data.successors.len(),
        branch,
        find(Opcode::Br).and_then(target).or_else(falls_to),
    ) {
        (1, None, Some(to)) => Exit::Jump(to),
        (2, Some((test, taken)), Some(other)) => Exit::Branch(test, [other, taken]),
        _ => Exit::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mir::Operand;
    use crate::text;

    const DIAMOND: &str = "---
name: f
body: |
  bb.0:
    %0:_(s1) = G_IMPLICIT_DEF
    %1:_(s1) = G_CONSTANT i1 true
    %2:_(s1) = G_CONSTANT i1 false
    G_BRCOND %0, %bb.2
    G_BR %bb.1
  bb.1:
    G_BR %bb.2
  bb.2:
    %3:_(s1) = G_PHI %1, %bb.0, %2, %bb.1
    G_BRCOND %3, %bb.3
    G_BR %bb.4
  bb.3:
    G_TRAP
    G_BR %bb.4
  bb.4:
    FAKE_USE %0
...
";

    /// The fault in sending `bb.1` straight to the block at `place`.
    fn fault_of_jump_to(place: usize) -> Option<String> {
        let input = text::parse(DIAMOND, &text::AnyTarget)
            .unwrap()
            .functions
            .remove(0);
        let mut output = input.clone();
        let (from, to) = (input.layout()[1], input.layout()[place]);
        let jump = output.block(from).insts[0];
        output.operands_mut(jump)[0] = Operand::from(to);
        output.block_mut(from).successors[0].block = to;
        check([&input, &output]).fault.map(|it| it.details)
    }

    #[test]
    fn an_edge_may_only_go_where_the_branch_would_have_led() {
        assert_eq!(fault_of_jump_to(4), None);
        assert!(fault_of_jump_to(3).is_some_and(|it| it.starts_with("in `%bb.1`")));
    }
}
