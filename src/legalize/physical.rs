//! Physical registers around a block that is split.
//!
//! In SSA form LLVM lets none of them live from one block into the next. So copies from them move up to before the
//! split, and copies into them move down to after it.

use cranelift_entity::EntityRef;

use super::Builder;
use crate::mir::{Function, Inst, Opcode, Operand};

/// The register's name, if `inst` copies one to or from operand `side`.
fn copied(function: &Function, inst: Inst, side: usize) -> Option<&str> {
    match function.operands(inst).get(side) {
        Some(&Operand::Physical(name, _)) if function.inst(inst).opcode == Opcode::Copy => {
            Some(function.text(name))
        }
        _ => None,
    }
}

const WRITTEN: usize = 0;
const READ: usize = 1;

impl Builder<'_> {
    /// To be called before the current block ends.
    pub(super) fn free_physical_registers(&mut self) {
        let start = self
            .ws
            .hoisted_until
            .filter(|done| done.0 == self.input_block)
            .map_or(0, |done| done.1);
        if start <= self.input_index {
            self.hoist_reads();
        }
        let function = &*self.f;
        let body = &mut self.ws.blocks[self.block.index()].body;
        // A target's own instruction of the input may read whatever was written before it.
        let reads = |&inst: &Inst| {
            function.inst(inst).opcode == Opcode::Target
                && function.inst(inst).name.start < function.source.len() as u32
        };
        let since = body.iter().rposition(reads).map_or(0, |at| at + 1);
        let last_read = body
            .iter()
            .rposition(|&inst| copied(function, inst, READ).is_some())
            .unwrap_or(0);
        for (at, inst) in (since..).zip(body.split_off(since)) {
            let is_write = copied(function, inst, WRITTEN).is_some();
            self.ws.sunk.extend(is_write.then_some(inst));
            body.extend((!is_write || at < last_read).then_some(inst));
        }
    }

    fn hoist_reads(&mut self) {
        let mut written = Vec::<String>::new();
        let mut index = self.input_index + 1;
        while let Some(&inst) = self.f.blocks[self.input_block]
            .insts
            .get(index)
            .filter(|&&it| self.f.inst(it).opcode != Opcode::Target)
        {
            let is_untouched = |name: &str| {
                name.split('_')
                    .all(|part| !written.iter().any(|other| other == part))
            };
            if copied(self.f, inst, READ).is_some_and(is_untouched)
                && copied(self.f, inst, WRITTEN).is_none()
            {
                self.pass(inst);
                self.ws.marks[inst].skipped = true;
            }
            let parts = copied(self.f, inst, WRITTEN)
                .into_iter()
                .flat_map(|name| name.split('_'));
            let fresh: Vec<String> = parts
                .filter(|part| !written.iter().any(|other| other == part))
                .map(str::to_owned)
                .collect();
            written.extend(fresh);
            index += 1;
        }
        self.ws.hoisted_until = Some((self.input_block, index));
    }

    /// To be called once the instruction that split a block is done.
    #[cold]
    pub(super) fn restore_physical_registers(&mut self) {
        for inst in std::mem::take(&mut self.ws.sunk) {
            let operands = self.f.operands(inst).to_vec();
            let again = self
                .f
                .make_inst(*self.f.inst(inst), &operands[..1], &operands[1..]);
            self.ws.blocks[self.block.index()].body.push(again);
        }
    }

    /// LLVM's verifier accepts a PHI only in a function that tracks liveness, and then wants the entry's live-ins.
    pub(super) fn track_liveness(&mut self) {
        if self
            .f
            .header_value(&["tracksRegLiveness"])
            .is_some_and(|value| value == "true")
        {
            return;
        }
        self.f.set_header_value(&["tracksRegLiveness"], "true");
        let entry = self.f.layout[0];
        let mut names: Vec<&str> = self
            .f
            .text(self.f.blocks[entry].live_ins)
            .split(',')
            .map(|name| name.trim().trim_start_matches('$'))
            .collect();
        let mut seen: hashbrown::HashSet<&str> = names.iter().copied().collect();
        for &inst in &self.f.blocks[entry].insts {
            names.extend(copied(self.f, inst, READ).filter(|name| seen.insert(name)));
            seen.extend(copied(self.f, inst, WRITTEN));
        }
        drop(seen);
        let list: Vec<String> = names
            .iter()
            .filter(|name| !name.is_empty())
            .map(|name| format!("${name}"))
            .collect();
        self.f.blocks[entry].live_ins = self.f.add_text(&list.join(", "));
    }
}
