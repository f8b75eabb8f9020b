//! One run of a combiner over one function.

use smallvec::SmallVec;

use super::graph::{is_debug, is_plain, used_registers};
use super::plan::Plan;
use super::{Combiner, Context, Workspace};
use crate::legalize::builder::fold::{Lane, fold};
use crate::mir::{Block, Function, Inst, InstData, Marks, Opcode, Operand, Reg};
use crate::rules::rewrite::Guard;
use crate::rules::{Preference, Query, TableId};

/// How often a result of a rewrite may itself be rewritten.
const MAX_DEPTH: u32 = 8;
/// Rewrites that one instruction of the input may lead to.
const MAX_REWRITES: u32 = 32;

pub(super) struct Pass<'a> {
    pub combiner: &'a Combiner,
    pub workspace: &'a mut Workspace,
    pub context: Context<'a>,
    pub function: &'a mut Function,
    pub block: Block,
    /// The block's new instructions so far.
    placed: Vec<Inst>,
    rewrites_left: u32,
    /// By register; worked out when a rule first asks.
    pub divergent: Option<Vec<bool>>,
    /// The answers to guards that hold for the whole function.
    pub settled: Vec<(&'a Guard, bool)>,
    /// The instruction that the rule in hand has matched, and its query if the rule reads that.
    pub root: Inst,
    pub query: Query,
}

impl<'a> Pass<'a> {
    pub fn new(
        combiner: &'a Combiner,
        workspace: &'a mut Workspace,
        context: Context<'a>,
        function: &'a mut Function,
    ) -> Pass<'a> {
        Pass {
            combiner,
            workspace,
            context,
            function,
            block: Block::from_u32(0),
            placed: Vec::new(),
            rewrites_left: 0,
            divergent: None,
            settled: Vec::new(),
            root: Inst::from_u32(0),
            query: Query::new(TableId::EMPTY, &[]),
        }
    }

    pub fn run(mut self) {
        self.workspace.graph.start(self.function);
        self.workspace.graph.shares_leaves = self
            .context
            .subtarget
            .prefers(Preference::ShareAcrossBlocks);
        for index in 0..self.workspace.graph.cfg.reachable {
            self.block = self.workspace.graph.cfg.order[index];
            for at in 0..self.function.block(self.block).insts.len() {
                self.rewrites_left = MAX_REWRITES;
                self.visit(self.function.block(self.block).insts[at], 0);
            }
            std::mem::swap(
                &mut self.function.block_mut(self.block).insts,
                &mut self.placed,
            );
            self.placed.clear();
        }
        self.sweep();
    }

    /// Puts `inst`, or something simpler, at the end of the block.
    pub fn visit(&mut self, inst: Inst, depth: u32) {
        if self.workspace.graph.is_dead[inst] {
            return;
        }
        self.workspace.graph.update_operands(self.function, inst);
        let data = *self.function.inst(inst);
        let defs: SmallVec<[Reg; 2]> = self
            .function
            .defs(inst)
            .iter()
            .filter_map(|def| def.reg())
            .filter(|&def| is_plain(self.function, def))
            .collect();
        let is_candidate = data.opcode.is_pure()
            && !data.is_bundled()
            && !matches!(data.opcode, Opcode::Phi | Opcode::IntrinsicConvergent);
        // Without SSA form, an operand may be defined later or twice.
        let is_settled = |reg: Reg| self.workspace.graph.def(reg).is_some();
        if is_candidate
            && !defs.is_empty()
            && defs.len() == self.function.defs(inst).len()
            && used_registers(self.function, inst).all(is_settled)
            && self.simplify(inst, &defs, depth)
        {
            return;
        }
        let same_opcode = |reg: &Reg| {
            self.workspace
                .graph
                .def(*reg)
                .is_some_and(|def| self.function.inst(def).opcode == data.opcode)
        };
        let height = used_registers(self.function, inst)
            .filter(same_opcode)
            .map(|reg| self.workspace.graph.values[reg].height)
            .max()
            .unwrap_or(0);
        for &def in &defs {
            let value = &mut self.workspace.graph.values[def];
            value.def = inst.into();
            value.block = self.block.into();
            value.height = height.saturating_add(1);
        }
        self.placed.push(inst);
    }

    fn simplify(&mut self, inst: Inst, defs: &[Reg], depth: u32) -> bool {
        if self.function.inst(inst).opcode == Opcode::Copy {
            let &[Operand::Reg(source, Marks::NONE)] = self.function.args(inst) else {
                return false;
            };
            return self.function.ty(source) == self.function.ty(defs[0])
                && self.take_over(inst, &[(defs[0], source)]);
        }
        if let ([def], true) = (defs, depth < MAX_DEPTH && self.rewrites_left > 0)
            && let Some(plan) = self.fold(inst, *def).or_else(|| self.rewrite(inst, *def))
        {
            self.rewrites_left -= 1;
            let value = self.build(&plan, inst, *def, depth + 1);
            self.take_over(inst, &[(*def, value)]);
            // The result was looked at while `inst` still counted as a use of its operands.
            if let Some(result) = self
                .placed
                .pop_if(|last| depth == 0 && Some(*last) == self.workspace.graph.def(value))
            {
                self.visit(result, 1);
            }
            return true;
        }
        let Some(earlier) = self
            .workspace
            .graph
            .find_equal(self.function, inst, self.block)
        else {
            return false;
        };
        let pairs: SmallVec<[(Reg, Reg); 2]> = defs
            .iter()
            .copied()
            .zip(
                self.function
                    .defs(earlier)
                    .iter()
                    .filter_map(|def| def.reg()),
            )
            .collect();
        pairs
            .iter()
            .all(|&(old, new)| self.function.ty(old) == self.function.ty(new))
            && self.take_over(inst, &pairs)
    }

    fn take_over(&mut self, inst: Inst, pairs: &[(Reg, Reg)]) -> bool {
        for &(old, new) in pairs.iter().filter(|(old, new)| old != new) {
            if self.workspace.graph.current(old) != new {
                self.workspace.graph.replace(old, new);
            }
        }
        self.workspace.graph.remove(self.function, inst);
        true
    }

    /// The constant that `inst` computes, lane by lane, if its operands are constants.
    fn fold(&mut self, inst: Inst, def: Reg) -> Option<Plan<'a>> {
        let opcode = self.function.inst(inst).opcode;
        let ty = self.function.ty(def);
        // Most instructions fail here.
        self.lane_constant(used_registers(self.function, inst).next()?, 0)?;
        let width_of = |reg: Reg| self.function.ty(reg).lane_bits();
        let are_short = ty.lane_bits() <= 64
            && used_registers(self.function, inst).all(|reg| width_of(reg) <= 64);
        if !are_short || !ty.lane().is_scalar() || ty.is_scalable() {
            return None;
        }
        let bare = self
            .function
            .args(inst)
            .iter()
            .copied()
            .find(|arg| arg.reg().is_none());
        let lane = |index: u32| {
            let arg = |reg: Reg| {
                Some(Lane {
                    bits: self.lane_constant(reg, index)?,
                    width: width_of(reg),
                })
            };
            let args: SmallVec<[Lane; 3]> = used_registers(self.function, inst)
                .map(arg)
                .collect::<Option<_>>()?;
            fold(self.context.subtarget, opcode, bare, ty, &args)
        };
        let lanes: Vec<u64> = (0..ty.lanes()).map(lane).collect::<Option<_>>()?;
        let plan = Plan::Constant {
            ty,
            lanes,
            is_float: opcode.gives_float(),
        };
        self.is_legal(&plan).then_some(plan)
    }

    /// An instruction that stands in no block yet, at the place in the source of `origin`.
    pub fn make(&mut self, data: InstData, origin: Inst, def: Reg, args: &[Operand]) -> Inst {
        let origin = self.function.inst(origin).origin;
        let inst = self
            .function
            .make_inst(InstData { origin, ..data }, &[def.into()], args);
        self.workspace.graph.acquire(self.function, inst);
        if let Some(divergent) = &mut self.divergent {
            divergent.resize(self.function.reg_count(), false);
            divergent[def.as_u32() as usize] =
                used_registers(self.function, inst).any(|reg| divergent[reg.as_u32() as usize]);
        }
        inst
    }

    fn sweep(&mut self) {
        let graph = &mut self.workspace.graph;
        let insts: Vec<Inst> = self.function.insts().collect();
        for &inst in insts.iter().rev() {
            graph.update_operands(self.function, inst);
            if !self.function.defs(inst).is_empty() && graph.is_unused(self.function, inst) {
                graph.remove(self.function, inst);
            }
        }
        let mut is_gone = vec![false; self.function.reg_count()];
        for (inst, _) in self
            .function
            .insts
            .iter()
            .filter(|&(inst, _)| graph.is_dead[inst])
        {
            self.function
                .defs(inst)
                .iter()
                .filter_map(|def| def.reg())
                .for_each(|def| {
                    is_gone[def.as_u32() as usize] =
                        graph.def(def).is_none_or(|last| graph.is_dead[last])
                });
        }
        for inst in insts
            .into_iter()
            .filter(|&inst| is_debug(self.function, inst))
            .collect::<Vec<_>>()
        {
            for index in 0..self.function.operands(inst).len() {
                if self.function.operands(inst)[index]
                    .reg()
                    .is_some_and(|reg| is_gone[reg.as_u32() as usize])
                {
                    self.function.operands_mut(inst)[index] = Operand::NO_REGISTER;
                }
            }
        }
        self.function
            .blocks
            .values_mut()
            .for_each(|block| block.insts.retain(|&inst| !graph.is_dead[inst]));
    }
}
