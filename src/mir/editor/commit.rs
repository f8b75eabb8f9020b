//! The end of a run of edits: dead code goes, the blocks get their new lists, and debug values are mended.

use cranelift_entity::{EntityRef, EntitySet};

use super::Editor;
use crate::mir::{Block, Inst, Operand, Reg};

impl Editor<'_> {
    /// Brings the blocks up to date. It costs nothing if there was no edit.
    pub fn commit(&mut self) {
        if !self.edits.is_changed {
            return;
        }
        let first_new = self.edits.made.first().copied();
        while let Some(inst) = self.edits.made.pop() {
            self.drop_if_unused(inst);
        }
        self.drop_orphans();
        for index in 0..self.layout().len() {
            self.relist(self.layout()[index]);
        }
        if std::mem::take(&mut self.edits.has_replacements) {
            self.update_all_args();
        }
        if self.flow().has_debug_values {
            self.mend_debug_values(first_new.unwrap_or(Inst::new(self.function.insts.len())));
        }
        self.edits.is_changed = false;
    }

    /// A pass that updates each instruction as it goes leaves only PHIs behind, so those come first.
    fn update_all_args(&mut self) {
        for index in 0..self.layout().len() {
            let block = self.layout()[index];
            for at in 0..self.phis(block).count() {
                self.update_args(self.block(block).insts[at]);
            }
        }
        for index in 0..self.layout().len() {
            if !self.flow().may_have_stale_args() {
                break;
            }
            self.update_block(self.layout()[index]);
        }
        debug_assert!(!(self.insts()).any(|it| self.flow().has_stale_args(self, it)));
        self.parts().1.stale_reads = 0;
    }

    /// Nearly all arguments are up to date, so the search for the others is a loop that writes nothing.
    fn update_block(&mut self, block: Block) {
        let mut start = 0;
        loop {
            let (function, flow) = (&*self.function, self.flow());
            let rest = &function.block(block).insts[start..];
            let Some(found) = rest
                .iter()
                .position(|&it| flow.has_stale_args(function, it))
            else {
                return;
            };
            self.replace_stale_args(rest[found]);
            start += found + 1;
        }
    }

    /// Drops what the edits so far have left without a use, and what only that used.
    pub fn drop_orphans(&mut self) {
        while let Some(orphan) = self.edits.orphans.pop() {
            if let Some(definition) = self.definition(orphan) {
                self.drop_if_unused(definition);
            }
        }
    }

    /// Drops what had no use before the edits, too.
    pub fn drop_all_unused(&mut self) {
        let values = self.flow().values.iter();
        let unused = values.filter(|(_, value)| value.uses == 0);
        let makers: Vec<Inst> = unused.filter_map(|it| it.1.definition.expand()).collect();
        for maker in makers {
            self.drop_if_unused(maker);
        }
        self.drop_orphans();
    }

    #[inline]
    fn drop_if_unused(&mut self, inst: Inst) {
        let is_unused = |reg: Reg| self.use_count(reg) == 0 && !self.reg(reg).in_header;
        let defs = self.defs(inst);
        if !defs.is_empty()
            && defs.iter().all(|def| def.reg().is_some_and(is_unused))
            && self.only_gives_results(inst)
            && !self.inst(inst).is_bundled()
        {
            self.remove(inst);
        }
    }

    fn relist(&mut self, block: Block) {
        if !self.edits.blocks[block].is_changed {
            return;
        }
        let (function, flow, edits) = self.parts();
        let last = std::mem::take(&mut edits.blocks[block]).last.expand();
        let insts = &mut function.block_mut(block).insts;
        let (before, list) = (&mut edits.before, &mut edits.spare_list);
        let is_there = |inst: Inst| flow.homes[inst].is_some();
        insts.extend(last);
        list.reserve(insts.len());
        for &end in &*insts {
            let start = list.len();
            if is_there(end) {
                list.push(end);
            }
            if before[end].is_none() {
                continue;
            }
            // Each instruction leads to the new one before it.
            let mut inst = end;
            while let Some(earlier) = before[inst].take() {
                list.extend(is_there(earlier).then_some(earlier));
                inst = earlier;
            }
            list[start..].reverse();
        }
        insts.clear();
        insts.append(list);
    }

    /// A debug value loses a register whose definition has gone, or has moved below it in its block.
    fn mend_debug_values(&mut self, first_new: Inst) {
        let (function, flow, _) = self.parts();
        let mut passed = EntitySet::new();
        for index in 0..function.layout().len() {
            let block = function.layout()[index];
            for at in (0..function.block(block).insts.len()).rev() {
                let inst = function.block(block).insts[at];
                if inst >= first_new {
                    passed.insert(inst);
                }
                if !function.is_debug(inst) {
                    continue;
                }
                let is_below = |def: Inst| passed.contains(def) && flow.homes[def] == block.into();
                let is_lost = |reg: Reg| flow.definition(reg).is_none_or(is_below);
                for place in 0..function.operands(inst).len() {
                    if function.operands(inst)[place].reg().is_some_and(is_lost) {
                        function.operands_mut(inst)[place] = Operand::NO_REGISTER;
                    }
                }
            }
        }
    }
}
