//! Control flow: branches against successors, PHIs against predecessors, and definitions against uses.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;

use super::{Strictness, VerifyError, calls, is_debug};
use crate::mir::{Block, Cfg, Effects, Function, Inst, Marks, Opcode, Operand, Reg};

pub(super) fn check(function: &Function, strictness: Strictness) -> Result<(), VerifyError> {
    let flow = Flow::new(function, strictness);
    for &block in function.layout() {
        flow.check_block(block)?;
    }
    Ok(())
}

/// A place in a function, just before the instruction at `index`.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    index: usize,
}

/// An edge that leaves a block from the instruction at `index`, before what follows it has run.
#[derive(Clone, Copy)]
struct EarlyExit {
    to: Block,
    index: usize,
}

struct Flow<'a> {
    function: &'a Function,
    strictness: Strictness,
    checks_dominance: bool,
    cfg: Arc<Cfg>,
    /// Sorted.
    predecessors: SecondaryMap<Block, Vec<Block>>,
    early_exits: SecondaryMap<Block, Vec<EarlyExit>>,
    definitions: SecondaryMap<Reg, Option<Point>>,
}

impl<'a> Flow<'a> {
    fn new(function: &'a Function, strictness: Strictness) -> Self {
        // llc compares definitions with uses only in a function that says that it tracks liveness.
        let checks_dominance = strictness == Strictness::Full || function.header().tracks_liveness;
        let mut flow = Flow {
            function,
            strictness,
            checks_dominance,
            cfg: Cfg::of(function),
            predecessors: SecondaryMap::new(),
            early_exits: SecondaryMap::new(),
            definitions: SecondaryMap::new(),
        };
        for &block in function.layout() {
            flow.note_edges(block);
            for (index, &inst) in function.block(block).insts.iter().enumerate() {
                for reg in function.defs(inst).iter().filter_map(|def| def.reg()) {
                    flow.definitions[reg] = Some(Point { block, index });
                }
            }
        }
        for list in flow.predecessors.values_mut() {
            list.sort_unstable();
        }
        flow
    }

    fn note_edges(&mut self, from: Block) {
        for successor in &self.function.block(from).successors {
            let to = successor.block;
            if self.predecessors[to].last() == Some(&from) {
                continue;
            }
            self.predecessors[to].push(from);
            if self.strictness == Strictness::Full
                && let Some(index) = calls::early_exit(self.function, from, to)
            {
                self.early_exits[from].push(EarlyExit { to, index });
            }
        }
    }

    fn check_block(&self, block: Block) -> Result<(), VerifyError> {
        let mut past_phis = false;
        let mut past_branch = false;
        for (index, &inst) in self.function.block(block).insts.iter().enumerate() {
            let opcode = self.function.inst(inst).opcode;
            if is_debug(opcode) {
                continue;
            }
            let is_phi = self.function.is_phi(inst);
            let is_branch =
                opcode.effects() == Effects::Branch && opcode != Opcode::InvokeRegionStart;
            let result = if is_phi && past_phis {
                Err("a PHI must come before the other instructions of its block".to_owned())
            } else if past_branch && opcode.is_generic() && !is_branch {
                Err("only a branch may follow a branch".to_owned())
            } else if is_phi {
                self.check_phi(block, inst)
            } else {
                self.check_uses(Point { block, index }, inst)
            };
            result.map_err(|message| VerifyError { inst, message })?;
            if is_branch && self.strictness == Strictness::Full {
                self.check_targets(block, inst)
                    .map_err(|message| VerifyError { inst, message })?;
            }
            past_phis |= !is_phi;
            past_branch |= is_branch;
        }
        Ok(())
    }

    fn check_uses(&self, at: Point, inst: Inst) -> Result<(), String> {
        for &operand in self.function.args(inst) {
            if let Operand::Reg(reg, marks) = operand
                && !marks.defines()
                && !self.is_available(reg, marks, at)
            {
                return Err(format!(
                    "the definition of `{}` does not dominate this use",
                    self.function.reg_name(reg)
                ));
            }
        }
        Ok(())
    }

    fn check_targets(&self, block: Block, branch: Inst) -> Result<(), String> {
        let args = self.function.args(branch);
        for target in args.iter().filter_map(|operand| operand.block()) {
            if self.predecessors[target].binary_search(&block).is_err() {
                return Err(format!(
                    "`{}` is not among the successors of `{}`",
                    self.name(target),
                    self.name(block)
                ));
            }
        }
        Ok(())
    }

    fn check_phi(&self, block: Block, inst: Inst) -> Result<(), String> {
        let predecessors = &self.predecessors[block];
        let mut has_input = vec![false; predecessors.len()];
        for pair in self.function.args(inst).chunks(2) {
            let [Operand::Reg(reg, marks), Operand::Block(from)] = *pair else {
                continue;
            };
            let Ok(position) = predecessors.binary_search(&from) else {
                return Err(format!(
                    "`{}` is not a predecessor of `{}`",
                    self.name(from),
                    self.name(block)
                ));
            };
            has_input[position] = true;
            self.check_phi_input(reg, marks, from, block)?;
        }
        match has_input.iter().position(|has_input| !has_input) {
            Some(position) if self.cfg.is_reachable(block) => Err(format!(
                "this PHI has no input from `{}`",
                self.name(predecessors[position])
            )),
            _ => Ok(()),
        }
    }

    /// An input is read where its edge leaves the predecessor.
    fn check_phi_input(
        &self,
        reg: Reg,
        marks: Marks,
        from: Block,
        to: Block,
    ) -> Result<(), String> {
        let early_exit = self.early_exits[from].iter().find(|exit| exit.to == to);
        let edge = Point {
            block: from,
            index: early_exit.map_or(usize::MAX, |exit| exit.index + 1),
        };
        if self.is_available(reg, marks, edge) {
            return Ok(());
        }
        let name = self.function.reg_name(reg);
        let from = self.name(from);
        Err(match early_exit {
            Some(_) => format!("`{name}` must be defined before the call that leaves `{from}`"),
            None => format!("the definition of `{name}` does not dominate the end of `{from}`"),
        })
    }

    /// Only typed registers are held to SSA form.
    fn is_available(&self, reg: Reg, marks: Marks, at: Point) -> bool {
        if !self.checks_dominance || marks.contains(Marks::UNDEF) || self.function.ty(reg).is_none()
        {
            return true;
        }
        let Some(definition) = self.definitions[reg] else {
            return true;
        };
        if definition.block == at.block {
            return definition.index < at.index;
        }
        if !self.cfg.is_reachable(at.block) {
            return true;
        }
        self.cfg.dominates(definition.block, at.block) && !self.is_bypassed(definition, at.block)
    }

    /// Whether an early exit leads past `definition` to a block that every way to `user` goes through.
    fn is_bypassed(&self, definition: Point, user: Block) -> bool {
        self.early_exits[definition.block].iter().any(|exit| {
            exit.index < definition.index
                && self.cfg.dominates(exit.to, user)
                && !self.cfg.dominates(exit.to, definition.block)
        })
    }

    fn name(&self, block: Block) -> String {
        format!("bb.{}", self.function.block_number(block))
    }
}

impl Function {
    /// `G_PHI`, or the `PHI` that selection makes of it.
    pub(crate) fn is_phi(&self, inst: Inst) -> bool {
        match self.inst(inst).opcode {
            Opcode::Phi => true,
            Opcode::Target => self.inst(inst).name == crate::mir::name!("PHI"),
            _ => false,
        }
    }
}
