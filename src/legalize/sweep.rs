//! The end of a function's turn: drop what nothing uses, and hand the blocks their new instructions.

use cranelift_entity::EntityRef;

use super::Builder;
use crate::mir::{Effects, Inst, Opcode, Operand, Reg};

impl Builder<'_> {
    pub(super) fn commit(&mut self) {
        self.commit_layout();
        for &block in &self.f.layout {
            let output = &self.ws.blocks[block.index()];
            let insts = &mut self.f.blocks[block].insts;
            insts.clear();
            insts.extend(
                output
                    .phis
                    .iter()
                    .chain(&output.body)
                    .chain(&output.terminators),
            );
        }
        self.mark_live();
        if self.has_debug_values {
            self.mend_debug_values();
        }
        for &block in &self.f.layout {
            self.f.blocks[block]
                .insts
                .retain(|&inst| self.ws.marks[inst].live);
        }
        self.hand_down_names();
        if self.ws.phis.iter().any(|phi| !phi.is_input) {
            self.track_liveness();
        }
    }

    /// Whether `inst` must stay though nothing uses its results.
    fn is_root(&self, inst: Inst) -> bool {
        let data = &self.f.insts[inst];
        let has_effects = match data.opcode.effects() {
            Effects::Pure | Effects::Lanewise => false,
            Effects::Load => data
                .mem()
                .is_none_or(|mem| self.f.mem(mem).is_volatile() || self.f.mem(mem).is_atomic()),
            _ => !self.ws.marks[inst].pure,
        };
        let must_stay = |def: &Operand| def.reg().is_none_or(|reg| self.f.regs[reg].in_header);
        let is_not_ssa = |def: &Operand| {
            def.reg()
                .is_some_and(|reg| self.ws.values[reg].def != inst.into())
        };
        has_effects
            || data.bundled
            || self
                .f
                .defs(inst)
                .iter()
                .any(|def| must_stay(def) || is_not_ssa(def))
    }

    fn mark_live(&mut self) {
        let mut worklist = std::mem::take(&mut self.ws.worklist);
        self.ws.marks.resize(self.f.insts.len());
        for &block in &self.f.layout {
            for &inst in &self.f.blocks[block].insts {
                if self.is_root(inst) {
                    self.ws.marks[inst].live = true;
                    worklist.push(inst);
                }
            }
        }
        while let Some(inst) = worklist.pop() {
            if matches!(
                self.f.insts[inst].opcode,
                Opcode::DbgValue | Opcode::DbgValueList
            ) {
                continue;
            }
            for def in self
                .f
                .args(inst)
                .iter()
                .filter_map(|arg| self.ws.values[arg.reg()?].def.expand())
            {
                if !std::mem::replace(&mut self.ws.marks[def].live, true) {
                    worklist.push(def);
                }
            }
        }
        self.ws.worklist = worklist;
    }

    /// A new register that holds exactly an input register's value takes over its name and the spelling of its type.
    fn hand_down_names(&mut self) {
        for old in (0..self.input_regs).map(Reg::new) {
            let values = &mut self.ws.values;
            let heir = values[values[old].same]
                .real
                .expand()
                .filter(|heir| heir.index() >= self.input_regs);
            if let Some(heir) = heir.filter(|&heir| !values[heir].pinned) {
                values[heir].pinned = true;
                (self.f.regs[heir], self.f.regs[old]) = (self.f.regs[old], self.f.regs[heir]);
            }
        }
    }

    /// The input's instructions that have no effects and whose results nothing needs.
    pub(super) fn dead_inputs(&mut self) -> Vec<Inst> {
        self.ws.reset(self.f);
        let insts: Vec<Inst> = self.f.insts().collect();
        for &inst in &insts {
            self.f
                .defs(inst)
                .iter()
                .filter_map(|def| def.reg())
                .for_each(|def| self.ws.values[def].def = inst.into());
        }
        self.mark_live();
        insts
            .into_iter()
            .filter(|&inst| !self.ws.marks[inst].live)
            .collect()
    }
}
