//! Control flow: branches against successors, PHIs against predecessors, and definitions against uses.

use cranelift_entity::SecondaryMap;

use super::{VerifyError, is_debug};
use crate::mir::{Block, Cfg, Effects, Function, Inst, Marks, Opcode, Operand, Reg};

pub(super) fn check(function: &Function) -> Result<(), VerifyError> {
    let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    let mut definitions: SecondaryMap<Reg, Option<(Block, usize)>> = SecondaryMap::new();
    for &block in function.layout() {
        for successor in &function.block(block).successors {
            if predecessors[successor.block].last() != Some(&block) {
                predecessors[successor.block].push(block);
            }
        }
        for (index, &inst) in function.block(block).insts.iter().enumerate() {
            for reg in function.defs(inst).iter().filter_map(|def| def.reg()) {
                definitions[reg] = Some((block, index));
            }
        }
    }
    predecessors
        .values_mut()
        .for_each(|list| list.sort_unstable());
    let flow = Flow {
        function,
        cfg: Cfg::new(function),
        predecessors,
        definitions,
    };
    function
        .layout()
        .iter()
        .try_for_each(|&block| flow.check_block(block))
}

struct Flow<'a> {
    function: &'a Function,
    cfg: Cfg,
    /// Sorted.
    predecessors: SecondaryMap<Block, Vec<Block>>,
    definitions: SecondaryMap<Reg, Option<(Block, usize)>>,
}

impl Flow<'_> {
    fn check_block(&self, block: Block) -> Result<(), VerifyError> {
        let mut past_phis = false;
        let mut past_branch = false;
        for (index, &inst) in self.function.block(block).insts.iter().enumerate() {
            let opcode = self.function.inst(inst).opcode;
            let is_phi = self.function.is_phi(inst);
            let is_branch =
                opcode.effects() == Effects::Branch && opcode != Opcode::InvokeRegionStart;
            let result = match () {
                () if is_debug(opcode) => continue,
                () if is_phi && past_phis => {
                    Err("a PHI must come before the other instructions of its block".to_owned())
                }
                () if past_branch && opcode.is_generic() && !is_branch => {
                    Err("only a branch may follow a branch".to_owned())
                }
                () if is_phi => self.check_phi(block, inst),
                () => self.check_uses(block, index, inst, is_branch),
            };
            result.map_err(|message| VerifyError { inst, message })?;
            past_phis |= !is_phi;
            past_branch |= is_branch;
        }
        Ok(())
    }

    fn check_uses(
        &self,
        block: Block,
        index: usize,
        inst: Inst,
        is_branch: bool,
    ) -> Result<(), String> {
        for &operand in self.function.args(inst) {
            match operand {
                Operand::Reg(reg, marks)
                    if !marks.defines() && !self.is_available(reg, marks, block, index) =>
                {
                    return Err(format!(
                        "the definition of `{}` does not dominate this use",
                        self.function.reg_name(reg)
                    ));
                }
                Operand::Block(target)
                    if is_branch && self.predecessors[target].binary_search(&block).is_err() =>
                {
                    return Err(format!(
                        "`{}` is not among the successors of `{}`",
                        self.name(target),
                        self.name(block)
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_phi(&self, block: Block, inst: Inst) -> Result<(), String> {
        let predecessors = &self.predecessors[block];
        let mut covered = vec![false; predecessors.len()];
        for pair in self.function.args(inst).chunks(2) {
            let [Operand::Reg(reg, marks), Operand::Block(from)] = *pair else {
                continue;
            };
            let Ok(at) = predecessors.binary_search(&from) else {
                return Err(format!(
                    "`{}` is not a predecessor of `{}`",
                    self.name(from),
                    self.name(block)
                ));
            };
            covered[at] = true;
            if !self.is_available(reg, marks, from, usize::MAX) {
                let name = self.function.reg_name(reg);
                return Err(format!(
                    "the definition of `{name}` does not dominate the end of `{}`",
                    self.name(from)
                ));
            }
        }
        match covered
            .iter()
            .position(|covered| !covered)
            .filter(|_| self.cfg.is_reachable(block))
        {
            Some(at) => Err(format!(
                "this PHI has no input from `{}`",
                self.name(predecessors[at])
            )),
            None => Ok(()),
        }
    }

    /// Only typed registers are held to SSA form.
    fn is_available(&self, reg: Reg, marks: Marks, block: Block, index: usize) -> bool {
        match self.definitions[reg] {
            _ if marks.contains(Marks::UNDEF) || self.function.ty(reg).is_none() => true,
            Some((home, at)) if home == block => at < index,
            Some((home, _)) => !self.cfg.is_reachable(block) || self.cfg.dominates(home, block),
            None => true,
        }
    }

    fn name(&self, block: Block) -> String {
        format!("bb.{}", self.function.block_number(block))
    }
}

impl Function {
    /// `G_PHI`, or the `PHI` that selection makes of it.
    pub(crate) fn is_phi(&self, inst: Inst) -> bool {
        let data = self.inst(inst);
        data.opcode == Opcode::Phi || data.name.len == 3 && self.text(data.name) == "PHI"
    }
}
