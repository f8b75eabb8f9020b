//! Finds the values that will lie in the shared bank.
//!
//! This is the uniformity analysis, told that whatever the tables give to the lanes is divergent. So it also knows which
//! PHIs can stay shared around a loop, before the walk has seen their back edges.

use std::cell::RefCell;

use super::tables::{Surroundings, Tables};
use super::{Assigner, Context};
use crate::mir::{
    Block, Editor, Function, Inst, KnownBits, LaneFacts, Opcode, Reg, Uniformity, Variance,
};
use crate::rules::banks::{BankStep, Want};

impl Assigner<'_, '_> {
    pub(super) fn find_scalars(&mut self) -> Uniformity {
        let facts = ScalarUnit {
            editor: self.editor,
            context: self.context,
            state: RefCell::new((&mut self.tables, &mut *self.known)),
        };
        Uniformity::new(self.editor, &facts)
    }
}

struct ScalarUnit<'s, 'a, 'f> {
    editor: &'s Editor<'f>,
    context: Context<'a>,
    state: RefCell<(&'s mut Tables<'a>, &'s mut KnownBits)>,
}

impl ScalarUnit<'_, '_, '_> {
    /// Whether the results of `inst` are shared if its operands are. A rule that builds other instructions is taken to
    /// keep them so. If it does not, the value is still uniform, and a PHI can read it from the first lane.
    fn keeps_shared(&self, inst: Inst) -> bool {
        let (tables, known) = &mut *self.state.borrow_mut();
        let banks = self.context.banks;
        let editor = self.editor;
        let is_in_lanes = |reg| {
            tables
                .pinned(editor, reg)
                .is_some_and(|it| it != banks.shared)
        };
        if editor.results(inst).any(is_in_lanes) {
            return false;
        }
        let Some(query) = tables.query(editor, inst) else {
            return editor.opcode(inst) == Opcode::Copy;
        };
        let site = Surroundings {
            editor,
            module: self.context.module,
            known,
            is_in_lanes: &|_| false,
        };
        let rule = tables.decide(query, true, site, inst);
        rule.is_some_and(|rule| match &banks.rules[rule].step {
            BankStep::Place(placement) => placement.first() == Want::In(banks.shared),
            _ => true,
        })
    }
}

impl LaneFacts for ScalarUnit<'_, '_, '_> {
    fn variance(&self, function: &Function, inst: Inst) -> Variance {
        self.context.lanes.variance(function, inst)
    }

    fn can_share_results(&self, inst: Inst) -> bool {
        self.editor.defs(inst).is_empty() || self.keeps_shared(inst)
    }

    fn is_shared(&self, function: &Function, reg: Reg) -> bool {
        self.context.lanes.is_shared(function, reg)
    }

    fn waiting_place(&self, function: &Function, block: Block) -> Option<Block> {
        self.context.lanes.waiting_place(function, block)
    }
}
