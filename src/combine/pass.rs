//! One run of a combiner over one function.

use smallvec::SmallVec;

use super::build::Plan;
use super::graph::{is_debug, is_plain, used_registers};
use super::{Combiner, Context, Workspace};
use crate::mir::{Block, Function, Inst, InstData, Marks, Opcode, Operand, Reg};
use crate::semantics::{Folder, Operation};

/// How often a result of a rewrite may itself be rewritten.
const MAX_DEPTH: u32 = 8;
/// Rewrites that one instruction of the input may lead to.
const MAX_REWRITES: u32 = 32;

pub(super) struct Pass<'a> {
    pub combiner: &'a Combiner,
    pub ws: &'a mut Workspace,
    pub context: Context<'a>,
    pub f: &'a mut Function,
    pub block: Block,
    /// The block's new instructions so far.
    placed: Vec<Inst>,
    rewrites_left: u32,
    /// By register; worked out when a rule first asks.
    pub divergent: Option<Vec<bool>>,
    /// The answers to guards that hold for the whole function.
    pub settled: Vec<(&'a super::Guard, bool)>,
}

impl<'a> Pass<'a> {
    pub fn new(
        combiner: &'a Combiner,
        ws: &'a mut Workspace,
        context: Context<'a>,
        f: &'a mut Function,
    ) -> Pass<'a> {
        let block = Block::from_u32(0);
        let (placed, divergent, settled) = Default::default();
        Pass {
            combiner,
            ws,
            context,
            f,
            block,
            placed,
            rewrites_left: 0,
            divergent,
            settled,
        }
    }

    pub fn run(mut self) {
        self.ws.graph.start(self.f);
        for index in 0..self.ws.graph.cfg.reachable {
            self.block = self.ws.graph.cfg.order[index];
            for at in 0..self.f.block(self.block).insts.len() {
                self.rewrites_left = MAX_REWRITES;
                self.visit(self.f.block(self.block).insts[at], 0);
            }
            std::mem::swap(&mut self.f.block_mut(self.block).insts, &mut self.placed);
            self.placed.clear();
        }
        self.sweep();
    }

    /// Puts `inst`, or something simpler, at the end of the block.
    pub fn visit(&mut self, inst: Inst, depth: u32) {
        if self.ws.graph.is_dead[inst] {
            return;
        }
        self.ws.graph.update_operands(self.f, inst);
        let data = *self.f.inst(inst);
        let defs: SmallVec<[Reg; 2]> = self
            .f
            .defs(inst)
            .iter()
            .filter_map(|def| def.reg())
            .filter(|&def| is_plain(self.f, def))
            .collect();
        let is_candidate = data.opcode.is_pure()
            && !data.bundled
            && !matches!(data.opcode, Opcode::Phi | Opcode::IntrinsicConvergent);
        // Without SSA form, an operand may be defined later or twice.
        let is_settled = |reg: Reg| self.ws.graph.def(reg).is_some();
        if is_candidate
            && !defs.is_empty()
            && defs.len() == self.f.defs(inst).len()
            && used_registers(self.f, inst).all(is_settled)
            && self.simplify(inst, &defs, depth)
        {
            return;
        }
        let same_opcode = |reg: &Reg| {
            self.ws
                .graph
                .def(*reg)
                .is_some_and(|def| self.f.inst(def).opcode == data.opcode)
        };
        let height = used_registers(self.f, inst)
            .filter(same_opcode)
            .map(|reg| self.ws.graph.values[reg].height)
            .max()
            .unwrap_or(0);
        for &def in &defs {
            let value = &mut self.ws.graph.values[def];
            value.def = inst.into();
            value.block = self.block.into();
            value.height = height.saturating_add(1);
        }
        self.placed.push(inst);
    }

    fn simplify(&mut self, inst: Inst, defs: &[Reg], depth: u32) -> bool {
        if self.f.inst(inst).opcode == Opcode::Copy {
            let &[Operand::Reg(source, Marks::NONE)] = self.f.args(inst) else {
                return false;
            };
            return self.f.ty(source) == self.f.ty(defs[0])
                && self.take_over(inst, &[(defs[0], source)]);
        }
        if let ([def], true) = (defs, depth < MAX_DEPTH && self.rewrites_left > 0)
            && let Some(plan) = self.fold(inst, *def).or_else(|| self.rewrite(inst, *def))
        {
            self.rewrites_left -= 1;
            let value = self.build(&plan, inst, Some(*def), depth + 1);
            self.take_over(inst, &[(*def, value)]);
            // The result was looked at while `inst` still counted as a use of its operands.
            if let Some(result) = self
                .placed
                .pop_if(|last| depth == 0 && Some(*last) == self.ws.graph.def(value))
            {
                self.visit(result, 1);
            }
            return true;
        }
        let Some(earlier) = self.ws.graph.find_equal(self.f, inst, self.block) else {
            return false;
        };
        let pairs: SmallVec<[(Reg, Reg); 2]> = defs
            .iter()
            .copied()
            .zip(self.f.defs(earlier).iter().filter_map(|def| def.reg()))
            .collect();
        pairs
            .iter()
            .all(|&(old, new)| self.f.ty(old) == self.f.ty(new))
            && self.take_over(inst, &pairs)
    }

    fn take_over(&mut self, inst: Inst, pairs: &[(Reg, Reg)]) -> bool {
        for &(old, new) in pairs.iter().filter(|(old, new)| old != new) {
            if self.ws.graph.current(old) != new {
                self.ws.graph.replace(old, new);
            }
        }
        self.ws.graph.remove(self.f, inst);
        true
    }

    pub fn folder(&self) -> Folder<'a> {
        Folder {
            module: self.context.module,
            target: self.context.semantics,
        }
    }

    /// The constant that `inst` computes, lane by lane, if its operands are constants.
    fn fold(&mut self, inst: Inst, def: Reg) -> Option<Plan<'a>> {
        let opcode = self.f.inst(inst).opcode;
        let ty = self.f.ty(def);
        let is_foldable = opcode.is_lanewise() && opcode != Opcode::ConstantFoldBarrier
            || (Opcode::Anyext..=Opcode::Trunc).contains(&opcode)
            || opcode == Opcode::SextInreg;
        if !is_foldable || ty.lane_bits() > 64 || !ty.lane().is_scalar() || ty.is_scalable() {
            return None;
        }
        let operation = Operation::of(self.f, inst);
        let operation = if opcode == Opcode::Anyext {
            Opcode::Zext.into()
        } else {
            operation
        };
        let lane = |index: u32| {
            let arg = |reg: Reg| {
                Some((self.f.ty(reg).lane(), self.lane_constant(reg, index)?))
                    .filter(|arg| arg.0.bits() <= 64)
            };
            let args: SmallVec<[_; 3]> = used_registers(self.f, inst)
                .map(arg)
                .collect::<Option<_>>()?;
            self.folder().fold(self.f, operation, ty.lane(), &args)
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
        let InstData {
            trailer, position, ..
        } = *self.f.inst(origin);
        let inst = self.f.make_inst(
            InstData {
                trailer,
                position,
                ..data
            },
            &[def.into()],
            args,
        );
        self.ws.graph.acquire(self.f, inst);
        if let Some(divergent) = &mut self.divergent {
            divergent.resize(self.f.reg_count(), false);
            divergent[def.as_u32() as usize] =
                used_registers(self.f, inst).any(|reg| divergent[reg.as_u32() as usize]);
        }
        inst
    }

    fn sweep(&mut self) {
        let graph = &mut self.ws.graph;
        let insts: Vec<Inst> = self.f.insts().collect();
        for &inst in insts.iter().rev() {
            graph.update_operands(self.f, inst);
            if !self.f.defs(inst).is_empty() && graph.is_unused(self.f, inst) {
                graph.remove(self.f, inst);
            }
        }
        let mut is_gone = vec![false; self.f.reg_count()];
        for (inst, _) in self.f.insts.iter().filter(|&(inst, _)| graph.is_dead[inst]) {
            self.f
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
            .filter(|&inst| is_debug(self.f, inst))
            .collect::<Vec<_>>()
        {
            for index in 0..self.f.operands(inst).len() {
                if self.f.operands(inst)[index]
                    .reg()
                    .is_some_and(|reg| is_gone[reg.as_u32() as usize])
                {
                    self.f.operands_mut(inst)[index] =
                        Operand::Physical(self.f.add_text("noreg"), Marks::NONE);
                }
            }
        }
        self.f
            .blocks
            .values_mut()
            .for_each(|block| block.insts.retain(|&inst| !graph.is_dead[inst]));
    }
}
