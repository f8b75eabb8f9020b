//! Physical registers around a new loop or call.
//!
//! In SSA form LLVM lets no allocatable register live from one block into the next, and a call overwrites most. So the
//! input's copies from them move up to before the new code, and its copies into them are repeated after it. A write
//! itself never moves. Reserved registers, such as an execution mask, are left alone.

use cranelift_entity::EntityRef;

use crate::legalize::Builder;
use crate::mir::{Block, Function, Inst, InstData, Name, Opcode, Operand, State, Ty};

/// How far the reads of an input block have been moved up.
#[derive(Clone, Copy)]
pub(crate) struct Hoisted {
    pub block: Block,
    /// The index of the first instruction that was not looked at.
    pub until: usize,
}

fn copied_register(function: &Function, inst: Inst, side: usize) -> Option<&str> {
    match function.operands(inst).get(side) {
        Some(&Operand::Physical(name, _)) if function.inst(inst).opcode == Opcode::Copy => {
            Some(name.as_str())
        }
        _ => None,
    }
}

/// The physical register that `inst` copies into.
pub(crate) fn written_register(function: &Function, inst: Inst) -> Option<&str> {
    copied_register(function, inst, 0)
}

/// The physical register that `inst` copies from.
fn read_register(function: &Function, inst: Inst) -> Option<&str> {
    copied_register(function, inst, 1)
}

impl Builder<'_> {
    /// To be called before the current block ends, or physical registers are overwritten.
    pub(crate) fn free_physical_registers(&mut self) {
        // Code for a value of an earlier block goes where no register is live.
        if self.workspace.blocks[self.block.index()].input != self.input_block.into()
            || self.is_closing_phis
        {
            return;
        }
        let is_done =
            |done: Hoisted| done.block == self.input_block && done.until > self.input_index;
        if !self.workspace.hoisted.is_some_and(is_done) {
            self.hoist_reads();
        }
        self.set_aside_writes();
    }

    /// Notes the writes that no instruction has read yet, so that they are repeated.
    fn set_aside_writes(&mut self) {
        let function = &*self.function;
        let body = &mut self.workspace.blocks[self.block.index()].body;
        // A target's own instruction may read whatever was written before it.
        let may_read = |&inst: &Inst| {
            function.inst(inst).opcode == Opcode::Target && function.is_from_input(inst)
        };
        let is_call = |&inst: &Inst| Some(inst) == self.workspace.last_clobber;
        let since = body
            .iter()
            .rposition(|inst| may_read(inst) || is_call(inst))
            .map_or(0, |at| at + 1);
        let mut is_read_later = false;
        let mut writes = Vec::new();
        let mut kept = Vec::new();
        for inst in body.drain(since..).rev() {
            let written = written_register(function, inst).filter(|_| function.is_from_input(inst));
            let is_pending = written.is_some_and(|name| !self.legalizer.rules.is_reserved(name));
            if is_pending {
                writes.push(inst);
            }
            is_read_later |= read_register(function, inst).is_some();
            let is_needless_repeat =
                is_pending && self.workspace.marks[inst].is_repeat && !is_read_later;
            if !is_needless_repeat {
                kept.push(inst);
            }
        }
        body.extend(kept.into_iter().rev());
        self.workspace.last_clobber = body.last().copied();
        self.workspace
            .writes_to_repeat
            .extend(writes.into_iter().rev());
    }

    /// Emits the copies from physical registers that are still to come, up to the next target instruction.
    fn hoist_reads(&mut self) {
        let mut written: Vec<String> = Vec::new();
        let mut index = self.input_index + 1;
        while let Some(&inst) = self.function.blocks[self.input_block].insts.get(index) {
            if self.function.inst(inst).opcode == Opcode::Target {
                self.copy_live_ins_through(inst);
                break;
            }
            index += 1;
            if let Some(name) = written_register(self.function, inst) {
                let mut units = self.legalizer.register_units(name);
                units.retain(|unit| !written.contains(unit));
                written.append(&mut units);
            } else if let Some(name) = read_register(self.function, inst)
                && !self.legalizer.rules.is_reserved(name)
                && !self
                    .legalizer
                    .register_units(name)
                    .iter()
                    .any(|unit| written.contains(unit))
            {
                self.keep_input(inst);
                self.workspace.marks[inst].skipped = true;
            }
        }
        self.workspace.hoisted = Some(Hoisted {
            block: self.input_block,
            until: index,
        });
    }

    /// Where `reader` takes one of the block's live-ins as it came in, copies that out and back. The copy back is then
    /// repeated as any other write is.
    fn copy_live_ins_through(&mut self, reader: Inst) {
        let function = &*self.function;
        let insts = &function.blocks[self.input_block].insts;
        let is_target = |&&inst: &&Inst| function.inst(inst).opcode == Opcode::Target;
        if insts.iter().find(is_target) != Some(&reader) {
            return;
        }
        let earlier = insts.iter().take_while(|&&inst| inst != reader);
        let units = |name: &str| self.legalizer.register_units(name);
        let live_ins = function.block_live_ins(self.input_block);
        let mut untouched: hashbrown::HashSet<String> =
            live_ins.map(Name::as_str).flat_map(units).collect();
        for unit in earlier
            .filter_map(|&inst| written_register(function, inst))
            .flat_map(units)
        {
            untouched.remove(&unit);
        }
        let mut passed = Vec::new();
        for &arg in function.args(reader) {
            let Operand::Physical(register, marks) = arg else {
                continue;
            };
            let name = register.as_str();
            let is_untouched = !marks.defines()
                && !self.legalizer.rules.is_reserved(name)
                && units(name).iter().all(|unit| untouched.contains(unit));
            if is_untouched {
                let bits = self.legalizer.register_bits(name);
                passed.push((register, bits.map_or(self.subtarget.word(), Ty::scalar)));
            }
        }
        for (register, ty) in passed {
            let register = Operand::register(register);
            let saved = self.copy_out(register, ty);
            let mut write = InstData::new(Opcode::Copy);
            write.set(State::FromInput, true);
            self.push(write, &[register], &[saved.into()]);
        }
    }

    /// To be called once the input instruction that freed the registers is done.
    #[cold]
    pub(crate) fn restore_physical_registers(&mut self) {
        for inst in std::mem::take(&mut self.workspace.writes_to_repeat) {
            let operands = self.function.operands(inst).to_vec();
            let again =
                self.function
                    .make_inst(*self.function.inst(inst), &operands[..1], &operands[1..]);
            self.workspace.marks[again].is_repeat = true;
            self.workspace.blocks[self.block.index()].body.push(again);
        }
    }

    /// LLVM's verifier accepts a PHI only in a function that tracks liveness, and then wants the entry's live-ins.
    pub(crate) fn track_liveness(&mut self) {
        if std::mem::replace(&mut self.function.header.tracks_liveness, true) {
            return;
        }
        let function = &*self.function;
        let entry = function.layout[0];
        let mut seen: hashbrown::HashSet<&str> =
            function.block_live_ins(entry).map(Name::as_str).collect();
        let mut missing = Vec::new();
        for &inst in &function.blocks[entry].insts {
            if let Some(name) = read_register(function, inst).filter(|name| seen.insert(name)) {
                missing.push(Name::new(name));
            }
            seen.extend(written_register(function, inst));
        }
        drop(seen);
        for name in missing {
            self.function.add_block_live_in(entry, name);
        }
    }
}
