//! The function as a graph of values: what defines each, how often it is used, and what has taken its place.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use crate::legalize::builder::sharing::{Operation, SharedInstructions};

use crate::mir::{Block, Cfg, Effects, Function, Inst, KnownBits, Marks, Opcode, Operand, Reg};

#[derive(Clone, Copy, Default)]
pub(super) struct Value {
    /// Set once the definition has been looked at, and only for a register that is defined once and has no class.
    pub def: PackedOption<Inst>,
    pub block: PackedOption<Block>,
    /// Debug instructions do not count.
    pub uses: u32,
    pub replacement: PackedOption<Reg>,
    /// The length of the longest chain of its own opcode that ends here.
    pub height: u16,
}

#[derive(Default)]
pub(super) struct Graph {
    pub values: SecondaryMap<Reg, Value>,
    pub is_dead: SecondaryMap<Inst, bool>,
    pub known: KnownBits,
    pub cfg: Cfg,
    /// Whether an instruction that reads no register is shared between blocks too.
    pub shares_leaves: bool,
    shared: SharedInstructions,
}

pub(super) fn is_debug(function: &Function, inst: Inst) -> bool {
    matches!(
        function.inst(inst).opcode,
        Opcode::DbgValue | Opcode::DbgValueList
    )
}

pub(super) fn used_registers(function: &Function, inst: Inst) -> impl Iterator<Item = Reg> {
    function.args(inst).iter().filter_map(|arg| {
        if let Operand::Reg(reg, marks) = *arg {
            (!marks.defines()).then_some(reg)
        } else {
            None
        }
    })
}

/// Nothing outside the body names it, and nothing constrains it.
pub(super) fn is_plain(function: &Function, reg: Reg) -> bool {
    let data = function.reg(reg);
    !data.in_header && data.class.is_none() && !data.ty.is_none()
}

impl Graph {
    pub fn start(&mut self, function: &Function) {
        self.values.clear();
        self.values.resize(function.reg_count());
        self.is_dead.clear();
        self.is_dead.resize(function.insts.len());
        self.known.clear();
        self.shared.clear();
        self.cfg = Cfg::new(function);
        function
            .insts()
            .filter(|&inst| !is_debug(function, inst))
            .for_each(|inst| self.acquire(function, inst));
    }

    pub fn acquire(&mut self, function: &Function, inst: Inst) {
        used_registers(function, inst).for_each(|reg| self.values[reg].uses += 1);
    }

    pub fn current(&self, mut reg: Reg) -> Reg {
        while let Some(next) = self.values[reg].replacement.expand() {
            reg = next;
        }
        reg
    }

    /// The instruction that defines `reg`, if it has been looked at.
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        self.values[reg].def.expand()
    }

    /// Gives `inst` the registers that have taken the place of its operands.
    pub fn update_operands(&self, function: &mut Function, inst: Inst) {
        let is_stale = |arg: &Operand| matches!(*arg, Operand::Reg(reg, marks) if marks.contains(Marks::KILLED) || self.values[reg].replacement.is_some());
        if function.args(inst).iter().any(is_stale) {
            let defs = function.defs(inst).len();
            for arg in &mut function.operands_mut(inst)[defs..] {
                if let Operand::Reg(reg, marks) = *arg {
                    *arg = Operand::Reg(self.current(reg), marks.without(Marks::KILLED));
                }
            }
        }
    }

    pub fn replace(&mut self, old: Reg, new: Reg) {
        self.values[new].uses += std::mem::take(&mut self.values[old].uses);
        self.values[old].replacement = new.into();
    }

    /// Whether `inst` has no effect, and nothing uses its results.
    pub fn is_unused(&self, function: &Function, inst: Inst) -> bool {
        let data = function.inst(inst);
        let is_harmless = |mem| !function.mem(mem).is_volatile() && !function.mem(mem).is_atomic();
        let is_unused = |def: &Operand| {
            def.reg()
                .is_some_and(|reg| self.values[reg].uses == 0 && is_plain(function, reg))
        };
        (data.opcode.is_pure()
            || data.opcode.effects() == Effects::Load && data.mem().is_some_and(is_harmless))
            && !data.is_bundled()
            && function.defs(inst).iter().all(is_unused)
    }

    /// Drops `inst`, and what only it used.
    pub fn remove(&mut self, function: &Function, inst: Inst) {
        let mut doomed: SmallVec<[Inst; 8]> = [inst].into_iter().collect();
        while let Some(inst) = doomed.pop() {
            if std::mem::replace(&mut self.is_dead[inst], true) {
                continue;
            }
            for reg in used_registers(function, inst) {
                let reg = self.current(reg);
                self.values[reg].uses = self.values[reg].uses.saturating_sub(1);
                doomed.extend(self.def(reg).filter(|&def| self.is_unused(function, def)));
            }
        }
    }

    /// An earlier instruction that computes what `inst` does and that `block` can use. If there is none, `inst` is
    /// remembered as one.
    pub fn find_equal(&mut self, function: &Function, inst: Inst, block: Block) -> Option<Inst> {
        let operation = Operation::of(function, inst)?;
        let hash = operation.hash(function);
        // LLVM's localizer may have put constants and addresses beside their uses, as they cost less than a register.
        let stays_local = !self.shares_leaves && used_registers(function, inst).next().is_none();
        let is_usable = |&earlier: &Inst| {
            let result = function.defs(earlier)[0].reg();
            let home = result.and_then(|reg| self.values[reg].block.expand());
            // What follows a call that may unwind is not there on the way to its landing pad.
            let reaches = |home: Block| {
                home == block
                    || !stays_local
                        && self.cfg.dominates(home, block)
                        && !function.has_early_exit(home)
            };
            earlier != inst && !self.is_dead[earlier] && home.is_some_and(reaches)
        };
        let earlier = self
            .shared
            .find(function, &operation, hash)
            .filter(is_usable);
        if earlier.is_none() {
            self.shared.insert(hash, inst);
        }
        earlier
    }
}
