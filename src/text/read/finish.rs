//! What can be settled only once the whole function has been read.

use std::sync::Arc;

use super::{Diagnostic, Parser, Result};
use crate::mir::{FrontEnd, Function, Inst, Opcode, Reg, Slot, Successor};

use crate::text::source::{Author, Ending, Source};
use crate::text::yaml::Node;
use crate::text::{Key, jump_tables, successors};

impl Parser<'_, '_> {
    pub(super) fn finish(mut self) -> Result<Function> {
        if let Some(at) = self.undefined_blocks.iter().find_map(|&at| at) {
            self.at = at as usize;
            let name = self.word();
            return self.reject(at as usize - 1, format!("`{name}` is never defined"));
        }
        self.mark_header_registers();
        self.normalize_probabilities();
        self.infer_successors();
        let (mut function, mut source) = (self.function, self.source);
        if !source.section_text(Key::JumpTable).is_empty() {
            let section = source.section_as_read(Key::JumpTable);
            let numbered = |number| self.reader.blocks.get(number);
            function.header.jump_tables = jump_tables::read(&section, numbered);
        }
        if self.lacks_types {
            for inst in function.insts.keys() {
                infer_types(&mut function, inst);
            }
        }
        if self.restated {
            for line in &mut source.lines {
                (line.len, line.needs_repair, line.is_verified) = (0, false, false);
            }
        }
        let is_set = |key| source.section_text(key).ends_with("true\n");
        function.header.tracks_liveness = is_set(Key::TracksRegLiveness);
        function.header.legalized = is_set(Key::Legalized);
        function.header.has_banks = is_set(Key::RegBankSelected);
        function.header.calls_setjmp = is_set(Key::ExposesReturnsTwice);
        function.header.failed_isel = is_set(Key::FailedIsel);
        source.was_legalized = function.header.legalized;
        source.calls = locate_calls(&function, &source);
        let source = Arc::new(source);
        function.set_front_end(source.clone());
        function.has_named_regs = true;
        // A pass that gave up may have left anything behind.
        if !function.header.failed_isel {
            function
                .verify_shapes(|inst| source.lines[inst.as_u32() as usize].is_verified)
                .map_err(|error| Diagnostic::of_verifier(&function, error))?;
        }
        Ok(function)
    }

    fn infer_successors(&mut self) {
        let (function, source) = (&mut self.function, &mut self.source);
        for index in 0..function.layout.len() {
            let block = function.layout[index];
            let next = function.layout.get(index + 1).copied();
            let is_listed = source.blocks[block.as_u32() as usize].lists_successors;
            let last = successors::last_inst(function, block)
                .filter(|&inst| function.insts[inst].opcode == Opcode::Target);
            if let Some(last) = last.filter(|_| next.is_some()) {
                source.lines[last.as_u32() as usize].ending =
                    match self.reader.dialect.is_barrier(function.opcode_name(last)) {
                        Some(true) => Ending::Barrier,
                        _ if is_listed => Ending::Unknown,
                        // In its full form, llc lists every successor.
                        None if source.author == Author::Llc
                            || looks_like_barrier(function, last) =>
                        {
                            Ending::Barrier
                        }
                        _ => Ending::FallsThrough,
                    };
            }
            if !is_listed {
                let inferred = successors::infer(function, source, block, next).unwrap_or_default();
                function.blocks[block].successors = inferred
                    .into_iter()
                    .map(|block| Successor::new(block, None))
                    .collect();
            }
        }
    }
}

/// A guess for a target that gmir does not know: a return, or a jump with no condition.
fn looks_like_barrier(function: &Function, inst: Inst) -> bool {
    let is_jump = matches!(function.operands(inst), [target] if target.block().is_some());
    is_jump || function.opcode_name(inst).contains("RET")
}

/// Gives each register without a type that of another operand which must have the same.
fn infer_types(function: &mut Function, inst: Inst) {
    let data = function.insts[inst];
    let is_generic_target = data.opcode == Opcode::Target && data.name.as_str().starts_with("G_");
    let type_index = |index: usize| {
        let slot = match index.checked_sub(data.def_count as usize) {
            None => data.opcode.def_slot(index),
            Some(index) => data.opcode.arg_slot(index),
        };
        match slot {
            Some(Slot::Reg(type_index)) => Some(type_index as usize),
            _ if matches!(data.opcode, Opcode::Phi | Opcode::Copy) => Some(0),
            _ => (is_generic_target && index < data.def_count as usize).then_some(0),
        }
    };
    let typed: Vec<(usize, Reg)> = function
        .operands(inst)
        .iter()
        .enumerate()
        .filter_map(|(index, operand)| Some((type_index(index)?, operand.reg()?)))
        .collect();
    let mut known = [None; 3];
    for &(index, reg) in typed
        .iter()
        .filter(|&&(_, reg)| !function.ty(reg).is_none())
    {
        known[index].get_or_insert(function.regs[reg]);
    }
    let has_virtual_result = function.result(inst).is_some();
    for &(index, reg) in typed.iter().take(data.def_count as usize) {
        let result = &mut function.regs[reg];
        let needs_type =
            result.ty.is_none() && (data.opcode != Opcode::Copy || result.class.is_none());
        if let Some(known) = known[index].filter(|_| needs_type && has_virtual_result) {
            result.ty = known.ty;
            result.spelling = known.spelling;
        }
    }
}

/// `callSites` and `calledGlobals` count instructions to name a call; a pass moves the count but keeps the origin.
fn locate_calls(function: &Function, source: &Source) -> Vec<Option<Inst>> {
    let keys = [Key::CallSites, Key::CalledGlobals];
    if !keys
        .iter()
        .any(|&key| source.section_text(key).contains("bb"))
    {
        return Vec::new();
    }
    let by_number: hashbrown::HashMap<u64, _> = function
        .layout
        .iter()
        .map(|&block| (source.block_number(block).into(), block))
        .collect();
    let call = |entry: &Node| {
        let block = entry.number("bb")?;
        let offset = entry.number("offset")?;
        // llc writes a block's number, but reads its place in the layout.
        let mut blocks = [function.layout.get(block as usize), by_number.get(&block)];
        if source.author != Author::Person && !function.header.legalized {
            blocks.reverse();
        }
        let mut insts = blocks
            .into_iter()
            .flatten()
            .filter_map(|&block| function.block(block).insts.get(offset as usize));
        insts
            .find(|&&inst| function.opcode(inst) == Opcode::Target)
            .copied()
    };
    let sections = keys.map(|key| source.section_as_read(key));
    sections.iter().flat_map(Node::items).map(call).collect()
}
