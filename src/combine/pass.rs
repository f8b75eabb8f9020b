//! One run of a combiner over one function.

use std::sync::Arc;

use cranelift_entity::EntitySet;
use smallvec::{SmallVec, smallvec};

use super::draft::{Draft, Drafted, Drafter};
use super::select::Spelled;
use super::sight::Sight;
use super::{Combiner, Context, Workspace};
use crate::ledger::Agent;
use crate::legalize::builder::fold::{Lane, fold};
use crate::legalize::builder::sharing::Operation;
use crate::mir::{Block, Cfg, Editor, Inst, Marks, Opcode, Operand, Place, Reg, Uniformity};
use crate::rules::rewrite::Guard;
use crate::rules::{Preference, Query, TableId};

/// How often a result of a rewrite may itself be rewritten.
const MAX_DEPTH: u32 = 8;
/// Rewrites that one instruction of the input may lead to.
const MAX_REWRITES: u32 = 32;

pub(super) struct Pass<'a, 'f> {
    pub combiner: &'a Combiner,
    pub workspace: &'a mut Workspace,
    pub context: Context<'a>,
    pub function: &'a mut Editor<'f>,
    /// Peepholes need none.
    cfg: Option<Arc<Cfg>>,
    /// The visited blocks that control may leave from their middle.
    left_early: EntitySet<Block>,
    pub block: Block,
    rewrites_left: u32,
    /// The results of new instructions that read only uniform values.
    made_uniform: EntitySet<Reg>,
    /// Registers with lower numbers were there before the pass.
    pub first_new: usize,
    /// The answers to guards that hold for the whole function.
    pub settled: Vec<(&'a Guard, bool)>,
    /// The ways that forms have taken for one root. Guards and results ask for the same ones again and again.
    pub spelled: Vec<Spelled>,
    /// The instruction that the rule in hand has matched, and its query if the rule reads that.
    pub root: Inst,
    pub query: Query,
}

impl<'a, 'f> Pass<'a, 'f> {
    pub fn new(
        combiner: &'a Combiner,
        workspace: &'a mut Workspace,
        context: Context<'a>,
        function: &'a mut Editor<'f>,
    ) -> Self {
        workspace.known.sees_phis = true;
        workspace.twins.clear();
        Pass {
            combiner,
            workspace,
            context,
            cfg: None,
            first_new: function.reg_count(),
            left_early: EntitySet::new(),
            function,
            block: Block::from_u32(0),
            rewrites_left: 0,
            made_uniform: EntitySet::new(),
            settled: Vec::new(),
            spelled: Vec::new(),
            root: Inst::from_u32(0),
            query: Query::new(TableId::EMPTY, &[]),
        }
    }

    /// Tries the rules once on each instruction, and leaves what they make as it is.
    pub fn apply_peepholes(mut self) {
        self.workspace.notes.clear();
        self.workspace.known.clear();
        for index in 0..self.function.layout().len() {
            self.block = self.function.layout()[index];
            let mut start = 0;
            while let Some((at, inst)) = self.next_root(start) {
                start = at + 1;
                self.function.update_args(inst);
                let sight = self.look_at(inst, |reg| self.fresh_note(reg));
                if self.workspace.doubted.is_some() {
                    self.examine(inst, &sight);
                }
                if self.is_replaceable(inst, &sight)
                    && let Some(draft) = self.rewrite(inst, &sight)
                {
                    self.place(draft, inst);
                    self.take_over(inst);
                }
            }
        }
    }

    /// The first instruction of the block from `start` on that has rules, with its place.
    #[inline(never)]
    fn next_root(&self, start: usize) -> Option<(usize, Inst)> {
        let function = &*self.function;
        let rest = &function.block(self.block).insts[start..];
        let has_rules = |inst: Inst| self.combiner.has_rules_for(function.opcode(inst));
        let found = (rest.iter()).position(|&it| has_rules(it) && !function.is_removed(it))?;
        Some((start + found, rest[found]))
    }

    pub fn combine(mut self) {
        let cfg = Cfg::of(self.function);
        self.cfg = Some(Arc::clone(&cfg));
        self.workspace.notes.clear();
        self.workspace.notes.resize(self.function.reg_count());
        self.workspace.known.clear();
        self.workspace.shared.clear(self.function.size());
        for &block in &cfg.order[..cfg.reachable] {
            if self.function.has_early_exit(block) {
                self.left_early.insert(block);
            }
            self.block = block;
            for at in 0..self.function.block(self.block).insts.len() {
                self.rewrites_left = MAX_REWRITES;
                self.visit(self.function.block(self.block).insts[at], 0);
            }
        }
        self.function.drop_all_unused();
    }

    /// The instruction that defines `reg`. A combiner knows only those of plain registers that it has looked at.
    #[inline]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        self.function
            .definition(reg)
            .filter(|_| self.is_settled(reg))
    }

    #[inline]
    fn is_settled(&self, reg: Reg) -> bool {
        self.workspace.notes[reg].traits != 0 || self.combiner.is_peephole
    }

    #[inline]
    pub fn is_divergent(&self, reg: Reg) -> bool {
        let is_divergent =
            |it: &Uniformity| !it.is_uniform(reg) && !self.made_uniform.contains(reg);
        self.context.uniformity.is_some_and(is_divergent)
    }

    /// Whether something else may take the place of `inst`.
    #[inline(always)]
    pub fn is_replaceable(&self, inst: Inst, sight: &Sight) -> bool {
        let data = self.function.inst(inst);
        let is_held = matches!(sight.opcode, Opcode::Phi | Opcode::IntrinsicConvergent);
        // Without SSA form, an operand may be defined later or twice.
        sight.are_settled
            && !is_held
            && !data.is_bundled()
            && (sight.value.is_some() || self.is_fit_root(inst))
    }

    #[inline(always)]
    fn is_fit_root(&self, inst: Inst) -> bool {
        let data = self.function.inst(inst);
        let defs = self.function.defs(inst);
        let is_fit = match data.opcode {
            opcode if opcode.is_pure() => !defs.is_empty(),
            opcode if !self.combiner.has_rules_for(opcode) => false,
            // What a rule makes must not come to stand between two branches.
            Opcode::Brcond => {
                matches!(self.function.end_of(self.block), Place::Before(first) if first == inst)
            }
            _ => {
                let access = data.mem().map(|mem| self.function.mem(mem));
                access.is_some_and(|it| !it.is_volatile() && !it.is_atomic())
            }
        };
        let is_plain = |def: &Operand| def.reg().is_some_and(|reg| self.is_plain(reg));
        is_fit && defs.iter().all(is_plain)
    }

    /// Nothing outside the body names it, and nothing constrains it.
    #[inline]
    pub fn is_plain(&self, reg: Reg) -> bool {
        let data = self.function.reg(reg);
        !data.in_header && data.class.is_none() && !data.ty.is_none()
    }

    /// Keeps `inst`, or puts something simpler in its place.
    pub fn visit(&mut self, inst: Inst, depth: u32) {
        if self.function.is_removed(inst) {
            return;
        }
        let mut sight = self.look_at(inst, |reg| self.workspace.notes[reg]);
        // A register that was replaced has never been settled.
        if !sight.are_settled || sight.has_marks {
            sight = self.look_again(inst);
        }
        if self.workspace.doubted.is_some() {
            self.examine(inst, &sight);
        }
        if !(self.is_replaceable(inst, &sight) && self.simplify(inst, &sight, depth)) {
            self.settle(inst, &sight);
        }
    }

    #[inline(never)]
    fn look_again(&mut self, inst: Inst) -> Sight {
        self.function.update_args(inst);
        self.look_at(inst, |reg| self.workspace.notes[reg])
    }

    /// The length of the longest chain of `opcode` that ends in `reg`.
    pub fn chain_length(&self, reg: Reg, opcode: Opcode) -> u16 {
        let is_link = self.function.defined_by(reg, opcode).is_some();
        if is_link {
            self.workspace.notes[reg].height
        } else {
            0
        }
    }

    #[inline(always)]
    fn simplify(&mut self, inst: Inst, sight: &Sight, depth: u32) -> bool {
        let opcode = sight.opcode;
        if opcode == Opcode::Copy {
            return self.drop_copy(inst);
        }
        if depth < MAX_DEPTH && self.rewrites_left > 0 {
            if sight.may_fold
                && let Some(draft) = self.fold(inst)
            {
                return self.replace(inst, draft, depth);
            }
            if let Some(draft) = self.rewrite(inst, sight) {
                return self.replace(inst, draft, depth);
            }
        }
        opcode.is_pure() && (self.find_equal(inst)).is_some_and(|earlier| self.share(inst, earlier))
    }

    fn drop_copy(&mut self, copy: Inst) -> bool {
        let &[Operand::Reg(def, _), Operand::Reg(source, Marks::NONE)] =
            self.function.operands(copy)
        else {
            return false;
        };
        if self.function.ty(source) != self.function.ty(def) {
            return false;
        }
        self.function.replace_uses(def, source);
        self.take_over(copy)
    }

    #[inline(never)]
    fn replace(&mut self, inst: Inst, draft: Draft, depth: u32) -> bool {
        self.rewrites_left -= 1;
        let made = self.place(draft, inst);
        // What only `inst` has read goes first, so that the new instructions see how many uses are left.
        self.take_over(inst);
        for made in made {
            self.visit(made, depth + 1);
        }
        true
    }

    /// Has the readers of `inst` read the results of `earlier`, which computes the same.
    #[inline(never)]
    fn share(&mut self, inst: Inst, earlier: Inst) -> bool {
        let function = &*self.function;
        let pairs = function.def_regs(inst).zip(function.def_regs(earlier));
        let pairs: SmallVec<[(Reg, Reg); 2]> = pairs.collect();
        let are_alike = |&(old, new): &(Reg, Reg)| function.ty(old) == function.ty(new);
        if !pairs.iter().all(are_alike) || !self.may_change(inst, Agent::Sharing) {
            return false;
        }
        for (old, new) in pairs {
            self.function.replace_uses(old, new);
        }
        self.take_over(inst)
    }

    /// Asked last, as a yes counts toward the limit on rewrites.
    pub fn may_change(&mut self, inst: Inst, agent: Agent) -> bool {
        let origin = self.function.inst(inst).origin;
        self.workspace.ledger.admit(agent, origin.expand())
    }

    /// Drops `inst`, whose results have other definitions or no readers by now.
    fn take_over(&mut self, inst: Inst) -> bool {
        self.function.remove(inst);
        self.function.drop_orphans();
        true
    }

    /// An earlier instruction that computes what `inst` does and that the block can use. If there is none, `inst` is
    /// remembered as one.
    #[inline(always)]
    fn find_equal(&mut self, inst: Inst) -> Option<Inst> {
        let function = &self.function;
        let operation = Operation::of(function, inst)?;
        let hash = operation.hash(function);
        // A zero has a register of its own, unless a PHI draws a shared one into another.
        let is_zero = || {
            function
                .result(inst)
                .is_some_and(|it| function.constant(it) == Some(0))
        };
        // LLVM's localizer may have put constants and addresses beside their uses, as they cost less than a register.
        let stays_local = || {
            function.sources(inst).next().is_none()
                && (is_zero() || !(self.context.subtarget).prefers(Preference::ShareAcrossBlocks))
                || (self.context.subtarget).prefers(Preference::RepeatInEachBlock)
        };
        // What follows a call that may unwind is not there on the way to its landing pad.
        let reaches = |home: Block| {
            home == self.block
                || !stays_local()
                    && (self.cfg.as_ref()).is_some_and(|cfg| cfg.dominates(home, self.block))
                    && !self.left_early.contains(home)
        };
        let is_usable = |earlier: Inst| {
            earlier != inst
                && function.home(earlier).is_some_and(reaches)
                && operation.is_computed_by(function, earlier)
        };
        self.workspace.shared.find_or_insert(hash, inst, is_usable)
    }

    /// The constant that `inst` computes, lane by lane, if its operands are constants.
    #[inline(never)]
    fn fold(&mut self, inst: Inst) -> Option<Draft> {
        let &[Operand::Reg(def, _)] = self.function.defs(inst) else {
            return None;
        };
        let opcode = self.function.inst(inst).opcode;
        let ty = self.function.ty(def);
        let width_of = |reg: Reg| self.function.ty(reg).lane_bits();
        let are_short =
            ty.lane_bits() <= 64 && self.function.sources(inst).all(|reg| width_of(reg) <= 64);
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
            let args: SmallVec<[Lane; 3]> = self
                .function
                .sources(inst)
                .map(arg)
                .collect::<Option<_>>()?;
            fold(self.context.subtarget, opcode, bare, ty, &args)
        };
        let lanes: Vec<u64> = (0..ty.lanes()).map(lane).collect::<Option<_>>()?;
        let constant = self.function.add_reg(ty);
        let mut drafter = Drafter::new(self);
        drafter.define_constant(constant, &lanes, opcode.gives_float());
        let draft = drafter.finish(smallvec![constant])?;
        self.may_change(inst, Agent::Folding).then_some(draft)
    }

    /// Puts `draft` before `root`, and gives it the uses of the root's results. Returns the new
    /// instructions. All their uses count from now on, so no value is dropped while its readers wait to be looked at.
    fn place(&mut self, mut draft: Draft, root: Inst) -> SmallVec<[Inst; 8]> {
        let defs: SmallVec<[Reg; 2]> = self.function.def_regs(root).collect();
        draft.write_into(&defs);
        let mut made = SmallVec::new();
        for Drafted {
            data, defs, args, ..
        } in draft.insts.drain(..)
        {
            let inst = self.function.insert(root, data, &defs, &args);
            let mut sources = self.function.sources(inst);
            if self.context.uniformity.is_some() && !sources.any(|reg| self.is_divergent(reg)) {
                self.made_uniform.extend(defs);
            }
            made.push(inst);
        }
        self.workspace.spare_draft = draft.insts;
        for (&old, &new) in defs.iter().zip(&draft.results) {
            self.function.replace_uses(old, new);
        }
        made
    }
}
