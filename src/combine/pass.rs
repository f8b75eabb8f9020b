//! One run of a combiner over one function.

use smallvec::{SmallVec, smallvec};

use super::draft::{Draft, Drafted, Drafter};
use super::{Combiner, Context, Workspace};
use crate::legalize::builder::fold::{Lane, fold};
use crate::legalize::builder::sharing::Operation;
use crate::mir::{Block, Cfg, Editor, Function, Inst, Marks, Opcode, Operand, Reg};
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
    pub function: Editor<'a>,
    cfg: Cfg,
    pub block: Block,
    /// The latest instruction of the block that was looked at and stayed.
    last_kept: Option<Inst>,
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
            cfg: Cfg::new(function),
            function: Editor::new(function),
            block: Block::from_u32(0),
            last_kept: None,
            rewrites_left: 0,
            divergent: None,
            settled: Vec::new(),
            root: Inst::from_u32(0),
            query: Query::new(TableId::EMPTY, &[]),
        }
    }

    pub fn run(mut self) {
        self.workspace.heights.clear();
        self.workspace.heights.resize(self.function.reg_count());
        self.workspace.known.clear();
        self.workspace.shared.clear();
        for index in 0..self.cfg.reachable {
            self.block = self.cfg.order[index];
            self.last_kept = None;
            for at in 0..self.function.block(self.block).insts.len() {
                self.rewrites_left = MAX_REWRITES;
                self.visit(self.function.block(self.block).insts[at], 0);
            }
        }
        self.function.drop_all_unused();
        self.function.finish();
    }

    /// The instruction that defines `reg`, if it has been looked at and the register is plain.
    #[inline]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        let is_settled = self.workspace.heights[reg] > 0;
        self.function.definition(reg).filter(|_| is_settled)
    }

    /// Nothing outside the body names it, and nothing constrains it.
    fn is_plain(&self, reg: Reg) -> bool {
        let data = self.function.reg(reg);
        !data.in_header && data.class.is_none() && !data.ty.is_none()
    }

    /// Keeps `inst`, or puts something simpler in its place.
    pub fn visit(&mut self, inst: Inst, depth: u32) {
        if self.function.is_removed(inst) {
            return;
        }
        self.function.update_args(inst);
        let data = *self.function.inst(inst);
        let defs: SmallVec<[Reg; 2]> = self
            .function
            .defs(inst)
            .iter()
            .filter_map(|def| def.reg())
            .filter(|&def| self.is_plain(def))
            .collect();
        let is_candidate = data.opcode.is_pure()
            && !data.is_bundled()
            && !matches!(data.opcode, Opcode::Phi | Opcode::IntrinsicConvergent);
        // Without SSA form, an operand may be defined later or twice.
        let is_settled = |reg: Reg| self.def(reg).is_some();
        if is_candidate
            && !defs.is_empty()
            && defs.len() == self.function.defs(inst).len()
            && self.function.sources(inst).all(is_settled)
            && self.simplify(inst, &defs, depth)
        {
            return;
        }
        let height = self
            .function
            .sources(inst)
            .map(|reg| self.chain_length(reg, data.opcode))
            .max()
            .unwrap_or(0);
        for &def in &defs {
            self.workspace.heights[def] = height.saturating_add(1);
        }
        self.last_kept = Some(inst);
    }

    /// The length of the longest chain of `opcode` that ends in `reg`.
    pub fn chain_length(&self, reg: Reg, opcode: Opcode) -> u16 {
        let is_link = self.function.defined_by(reg, opcode).is_some();
        if is_link {
            self.workspace.heights[reg]
        } else {
            0
        }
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
            && let Some(draft) = self.fold(inst, *def).or_else(|| self.rewrite(inst, *def))
        {
            self.rewrites_left -= 1;
            self.place(draft, inst, defs, depth + 1);
            // The result was looked at while `inst` still counted as a use of its operands.
            if let Some(result) = self.def(self.function.current(*def))
                && depth == 0
                && self.last_kept.take_if(|last| *last == result).is_some()
            {
                self.visit(result, 1);
            }
            return true;
        }
        let Some(earlier) = self.find_equal(inst) else {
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
        for &(old, new) in pairs {
            self.function.replace_uses(old, new);
        }
        self.function.remove(inst);
        self.function.drop_orphans();
        true
    }

    /// An earlier instruction that computes what `inst` does and that the block can use. If there is none, `inst` is
    /// remembered as one.
    fn find_equal(&mut self, inst: Inst) -> Option<Inst> {
        let function = &self.function;
        let operation = Operation::of(function, inst)?;
        let hash = operation.hash(function);
        // LLVM's localizer may have put constants and addresses beside their uses, as they cost less than a register.
        let stays_local = function.sources(inst).next().is_none()
            && !(self.context.subtarget).prefers(Preference::ShareAcrossBlocks);
        // What follows a call that may unwind is not there on the way to its landing pad.
        let reaches = |home: Block| {
            home == self.block
                || !stays_local
                    && self.cfg.dominates(home, self.block)
                    && !function.has_early_exit(home)
        };
        let is_usable =
            |&earlier: &Inst| earlier != inst && function.home(earlier).is_some_and(reaches);
        let shared = &mut self.workspace.shared;
        let earlier = shared.find(function, &operation, hash).filter(is_usable);
        if earlier.is_none() {
            shared.insert(hash, inst);
        }
        earlier
    }

    /// The constant that `inst` computes, lane by lane, if its operands are constants.
    fn fold(&mut self, inst: Inst, def: Reg) -> Option<Draft> {
        let opcode = self.function.inst(inst).opcode;
        let ty = self.function.ty(def);
        // Most instructions fail here.
        self.lane_constant(self.function.sources(inst).next()?, 0)?;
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
        drafter.finish(smallvec![constant])
    }

    /// Puts `draft` in the place of `root`, whose results are `defs`.
    fn place(&mut self, mut draft: Draft, root: Inst, defs: &[Reg], depth: u32) {
        draft.write_into(defs);
        // All uses are counted first, so that no value is dropped while its readers wait to be looked at.
        let made = draft.insts.iter().map(|drafted| self.make(drafted, root));
        let made: SmallVec<[Inst; 8]> = made.collect();
        for (&old, &new) in defs.iter().zip(&draft.results) {
            self.function.replace_uses(old, new);
        }
        for inst in made {
            self.visit(inst, depth);
        }
        self.take_over(root, &[]);
    }

    /// A new instruction before `origin`, which is still to be [looked at](Self::visit).
    fn make(&mut self, drafted: &Drafted, origin: Inst) -> Inst {
        let inst = (self.function).insert(origin, drafted.data, &drafted.defs, &drafted.args);
        if let Some(divergent) = &mut self.divergent {
            divergent.resize(self.function.reg_count(), false);
            let is_divergent =
                (self.function.sources(inst)).any(|reg| divergent[reg.as_u32() as usize]);
            for def in &drafted.defs {
                divergent[def.as_u32() as usize] = is_divergent;
            }
        }
        inst
    }
}
