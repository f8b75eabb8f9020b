//! The end of a function's turn: drop what nothing uses, and hand the blocks their new instructions.

use cranelift_entity::EntityRef;

use crate::legalize::workspace::{Liveness, Value};
use crate::legalize::{Builder, Workspace};
use crate::mir::{Inst, InstData, Operand, Reg};
use crate::rules::Preference;

impl Workspace {
    /// Whether `inst` stays. One that was made after the search, to mend debug information, does.
    #[inline]
    pub(crate) fn is_live(&self, inst: Inst) -> bool {
        self.liveness
            .get(inst.index())
            .is_none_or(|&liveness| liveness == Liveness::Live)
    }
}

/// What leads from an instruction to the definitions of its operands.
struct Uses<'a> {
    insts: &'a [InstData],
    operands: &'a [Operand],
    values: &'a [Value],
}

impl Uses<'_> {
    #[inline(always)]
    fn mark_operands(&self, user: Inst, liveness: &mut [Liveness], revived: &mut Vec<Inst>) {
        let data = &self.insts[user.index()];
        if data.opcode.is_debug_value() {
            return;
        }
        for arg in &self.operands[data.arg_range()] {
            if let Operand::Reg(reg, _) = *arg
                && let Some(def) = self.values[reg.index()].def.expand()
                && std::mem::replace(&mut liveness[def.index()], Liveness::Live) == Liveness::Dead
            {
                revived.push(def);
            }
        }
    }
}

impl Builder<'_> {
    pub(crate) fn commit(&mut self) {
        self.commit_layout();
        for &block in &self.function.layout {
            let output = &self.workspace.blocks[block.index()];
            let insts = &mut self.function.blocks[block].insts;
            insts.clear();
            let tail = output.tail.map(|tail| &self.workspace.blocks[tail.index()]);
            for part in std::iter::once(output).chain(tail) {
                insts.extend_from_slice(&part.phis);
                insts.extend_from_slice(&part.body);
                insts.extend_from_slice(&part.terminators);
            }
        }
        if self.subtarget.prefers(Preference::ExtendInLoads) {
            self.extend_in_loads();
        }
        self.mark_live();
        if self.has_debug_values {
            self.mend_debug_values();
        }
        for &block in &self.function.layout {
            self.function.blocks[block]
                .insts
                .retain(|&inst| self.workspace.is_live(inst));
        }
        if self.function.has_named_regs {
            self.hand_down_names();
        }
        if self.subtarget.prefers(Preference::ShieldOrderedLoads) {
            self.shield_ordered_loads();
        }
        if self.workspace.phis.iter().any(|phi| !phi.is_input) {
            self.track_liveness();
        }
    }

    /// Whether `inst` must stay though nothing uses its results.
    fn is_root(&self, inst: Inst) -> bool {
        let data = &self.function.insts[inst];
        let has_effects =
            !self.function.only_gives_results(inst) && !self.workspace.marks[inst].pure;
        let must_stay = |def: &Operand| {
            def.reg()
                .is_none_or(|reg| self.function.regs[reg].in_header)
        };
        let is_not_ssa = |def: &Operand| {
            def.reg()
                .is_some_and(|reg| self.workspace.values[reg].def != inst.into())
        };
        has_effects
            || data.is_bundled()
            || self
                .function
                .defs(inst)
                .iter()
                .any(|def| must_stay(def) || is_not_ssa(def))
    }

    /// Going backward, most instructions are known to be live by the time that they are reached. Only a use that stands
    /// before its definition, as in a loop, needs the worklist.
    fn mark_live(&mut self) {
        let mut worklist = std::mem::take(&mut self.workspace.worklist);
        let mut liveness = std::mem::take(&mut self.workspace.liveness);
        liveness.clear();
        liveness.resize(self.function.insts.len(), Liveness::Unknown);
        self.search_backward(&mut liveness, &mut worklist);
        self.workspace.worklist = worklist;
        self.workspace.liveness = liveness;
    }

    /// A function by itself, so that the compiler knows that its writes change nothing of the function.
    #[inline(never)]
    fn search_backward(&self, liveness: &mut [Liveness], worklist: &mut Vec<Inst>) {
        let function = &*self.function;
        let uses = Uses {
            insts: function.insts.values().as_slice(),
            operands: &function.operands,
            values: self.workspace.values.as_slice(),
        };
        for &block in function.layout.iter().rev() {
            for &inst in function.blocks[block].insts.iter().rev() {
                if liveness[inst.index()] != Liveness::Live && !self.is_root(inst) {
                    liveness[inst.index()] = Liveness::Dead;
                    continue;
                }
                liveness[inst.index()] = Liveness::Live;
                uses.mark_operands(inst, liveness, worklist);
            }
        }
        while let Some(revived) = worklist.pop() {
            uses.mark_operands(revived, liveness, worklist);
        }
    }

    /// A new register that holds exactly an input register's value takes over its name and the spelling of its type.
    /// The two have one type and no class, and the output no longer names the old one, so they can trade all their data.
    fn hand_down_names(&mut self) {
        for old in (0..self.input_regs).map(Reg::new) {
            let values = &mut self.workspace.values;
            let Some(replacement) = values[values[old].same].real.expand() else {
                continue;
            };
            let value = &mut values[replacement];
            if replacement.index() >= self.input_regs && !value.pinned && !value.is_renamed {
                value.is_renamed = true;
                let regs = &mut self.function.regs;
                let own = regs[replacement];
                regs[replacement] = regs[old];
                regs[old] = own;
            }
        }
    }

    /// The input's instructions that have no effects and whose results nothing needs.
    pub(crate) fn dead_inputs(&mut self) -> Vec<Inst> {
        self.workspace.reset(self.function);
        let insts: Vec<Inst> = self.function.insts().collect();
        for &inst in &insts {
            self.function
                .def_regs(inst)
                .for_each(|def| self.workspace.values[def].def = inst.into());
        }
        self.mark_live();
        insts
            .into_iter()
            .filter(|&inst| !self.workspace.is_live(inst))
            .collect()
    }
}
