//! From a function that passes have run on to the edits that LLVM must make.
//!
//! An instruction is *kept* if it differs from the one that it came from in nothing but virtual registers, and is the
//! first to do so. LLVM then leaves its own where it is, with all that gmir does not see of it.

use gmir::internal::mir::{
    Block, Flags, Function, Inst, InstData, Marks, Mem, Name, Opcode, Operand, Reg, StackObject,
    Symbol, SymbolKind, WideFormat,
};

use crate::bridge::{self, Host, Input, NONE, OperandKind, Range};
use crate::encoding::{self, FLOAT_FORMATS, JUMP_TABLE_KINDS};
use crate::target_info;

/// Those up to `early-clobber`. Only a file has the others.
const LLVM_MARKS: u32 = 2 * Marks::EARLY_CLOBBER.bits() - 1;

/// The records of an edit, as they are gathered.
pub struct Edit<'a> {
    input: &'a Input<'a>,
    old_operands: &'a [Operand],
    function: &'a Function,
    /// Which instructions of the input are kept so far.
    is_claimed: Vec<bool>,
    /// Some instruction is not where and what it was.
    has_changed_body: bool,
    /// How many instructions the output has so far.
    inst_count: u32,
    /// The number that each new register has in the records, once it has been named.
    reg_numbers: Vec<u32>,
    next_reg_number: u32,

    regs: Vec<bridge::Reg>,
    blocks: Vec<bridge::Block>,
    steps: Vec<bridge::Step>,
    replacements: Vec<bridge::Replacement>,
    operands: Vec<bridge::Operand>,
    mems: Vec<bridge::Mem>,
    symbols: Vec<Symbol>,
    successors: Vec<bridge::Successor>,
    block_live_ins: Vec<u32>,
    words: Vec<u64>,
    lanes: Vec<i32>,
}

impl<'a> Edit<'a> {
    /// How `function` differs from `input`, whose operands became `old_operands`.
    pub fn new(input: &'a Input, old_operands: &'a [Operand], function: &'a Function) -> Edit<'a> {
        let count = function
            .layout()
            .iter()
            .map(|&block| function.block(block).insts.len())
            .sum();
        let mut edit = Edit {
            input,
            old_operands,
            function,
            is_claimed: vec![false; input.insts.len()],
            has_changed_body: count != input.insts.len(),
            inst_count: 0,
            reg_numbers: vec![NONE; function.reg_count() - input.regs.len()],
            next_reg_number: input.regs.len() as u32,
            regs: Vec::with_capacity(function.reg_count()),
            blocks: Vec::with_capacity(function.block_count()),
            steps: Vec::with_capacity(count),
            replacements: Vec::with_capacity(count),
            operands: Vec::with_capacity(3 * count),
            mems: Vec::new(),
            symbols: Vec::new(),
            successors: Vec::new(),
            block_live_ins: Vec::new(),
            words: Vec::new(),
            lanes: Vec::new(),
        };
        for old in input.regs.iter() {
            let data = function.reg(Reg::from_u32(old.id));
            if (data.ty, data.class.number()) != (old.ty, old.class) {
                edit.describe_reg(old.id, Reg::from_u32(old.id));
            }
        }
        edit.add_blocks();
        edit
    }

    /// Whether any instruction, register or edge differs. A header changes only along with those.
    pub fn changes_anything(&self) -> bool {
        self.has_changed_body || !self.regs.is_empty() || !self.replacements.is_empty()
    }

    /// Has LLVM make the edit.
    pub fn apply(mut self, host: &Host) -> Result<(), String> {
        target_info::check_unchanged(self.function, host)?;
        let function = self.function;
        let old = &self.input.body;

        let all_live_ins = function.live_ins();
        let is_old = |place: usize, live_in: &gmir::internal::mir::LiveIn| {
            let is_same = |known: &bridge::LiveIn| {
                known.physical == live_in.physical.number()
                    && live_in.reg.is_none_or(|reg| reg.as_u32() == known.reg)
            };
            // Nearly always, it still has its place in the list.
            old.live_ins.get(place).is_some_and(is_same) || old.live_ins.iter().any(is_same)
        };
        let mut live_ins = Vec::new();
        for (place, live_in) in all_live_ins.iter().enumerate() {
            if is_old(place, live_in) {
                continue;
            }
            live_ins.push(bridge::LiveIn {
                physical: live_in.physical.number(),
                reg: live_in.reg.map_or(NONE, |reg| self.reg_number(reg)),
            });
        }

        let mut constants = Vec::new();
        for (_, constant) in function.pool_constants().skip(old.constants.len()) {
            if constant.words.is_empty() {
                return Err("a new constant of the pool has no known bits".to_owned());
            }
            let start = self.words.len();
            self.words.extend(&constant.words);
            constants.push(bridge::Constant {
                ty: constant.ty,
                words: Range::since(start, &self.words),
                align: constant.align,
            });
        }

        let mut jump_tables = Vec::new();
        let mut jump_targets = Vec::new();
        for (_, targets) in function.jump_tables() {
            let start = jump_targets.len();
            jump_targets.extend(targets.iter().map(|block| block.as_u32()));
            jump_tables.push(Range::since(start, &jump_targets));
        }

        let objects = object_records(&function.stack_objects()[old.objects.len()..]);
        let fixed = object_records(&function.fixed_stack_objects()[old.fixed_objects.len()..]);
        if let Some(missing) = self.symbols.iter().find(|it| !exists(function, it.kind)) {
            return Err(format!("LLVM has no operand `{missing}`"));
        }
        let symbols: Vec<_> = self
            .symbols
            .into_iter()
            .map(encoding::symbol_record)
            .collect();
        let body = bridge::Function {
            blocks: self.blocks[..].into(),
            operands: self.operands[..].into(),
            symbols: symbols[..].into(),
            mems: self.mems[..].into(),
            successors: self.successors[..].into(),
            live_ins: live_ins[..].into(),
            block_live_ins: self.block_live_ins[..].into(),
            words: self.words[..].into(),
            lanes: self.lanes[..].into(),
            objects: objects[..].into(),
            fixed_objects: fixed[..].into(),
            constants: constants[..].into(),
            jump_tables: jump_tables[..].into(),
            jump_targets: jump_targets[..].into(),
            jump_table_kind: encoding::number_in(&JUMP_TABLE_KINDS, function.jump_table_kind()),
            frame: frame_record(function),
        };
        host.apply(&bridge::Edit {
            body,
            regs: self.regs[..].into(),
            steps: self.steps[..].into(),
            replacements: self.replacements[..].into(),
        })
    }

    fn add_blocks(&mut self) {
        let function = self.function;
        let mut is_listed = vec![false; function.block_count()];
        for &block in function.layout() {
            is_listed[block.as_u32() as usize] = true;
            self.add_block(block);
        }
        // A block that a pass dropped stays, empty and at the end, as its address may be taken. LLVM removes it later.
        for old in self.input.body.blocks.iter() {
            if !is_listed[old.id as usize] {
                self.has_changed_body = true;
                self.blocks.push(bridge::Block {
                    has_new_successors: true,
                    insts: Range::default(),
                    successors: Range::default(),
                    live_ins: Range::default(),
                    ..*old
                });
            }
        }
    }

    fn add_block(&mut self, block: Block) {
        let function = self.function;
        let data = function.block(block);
        let body = &self.input.body;
        let old = body.blocks.get(block.as_u32() as usize);

        let first_inst = self.inst_count;
        let first_step = self.steps.len();
        let mut rest = &data.insts[..];
        while let Some(&inst) = rest.first() {
            let untouched = self.claim_untouched(rest);
            if untouched > 0 {
                self.keep(inst.as_u32(), untouched, false, first_step);
            } else if let Some(origin) = self.claim_origin(inst) {
                self.keep(origin, 1, function.inst(inst).is_bundled(), first_step);
            } else {
                self.make(inst);
            }
            let done = untouched.max(1);
            self.inst_count += done;
            rest = &rest[done as usize..];
        }

        let first_successor = self.successors.len();
        let edges = data.successors.iter().map(|edge| bridge::Successor {
            block: edge.block.as_u32(),
            probability: edge.probability.unwrap_or(NONE),
        });
        self.successors.extend(edges);
        let successors = Range::since(first_successor, &self.successors);
        let has_new_successors = old.is_none_or(|old| {
            old.successors.of(&body.successors) != successors.of(&self.successors)
        });
        self.has_changed_body |= has_new_successors
            || block.as_u32() != self.blocks.len() as u32
            || old.is_some_and(|old| old.insts.start != first_inst);

        let first_live_in = self.block_live_ins.len();
        let old_live_ins = old.map_or(&[][..], |old| old.live_ins.of(&body.block_live_ins));
        let live_ins = function.block_live_ins(block).map(Name::number);
        self.block_live_ins
            .extend(live_ins.filter(|name| !old_live_ins.contains(name)));

        self.blocks.push(bridge::Block {
            id: block.as_u32(),
            is_landing_pad: data.is_landing_pad,
            is_inline_asm_target: data.is_inline_asm_target,
            has_new_successors,
            insts: Range::since(first_step, &self.steps),
            successors,
            live_ins: Range::since(first_live_in, &self.block_live_ins),
        });
    }

    /// How many of `insts`, from the first, are the input's own, in their old order and in no bundle.
    #[inline]
    fn claim_untouched(&mut self, insts: &[Inst]) -> u32 {
        let first = insts[0].as_u32();
        let claims = self
            .is_claimed
            .get_mut(first as usize..)
            .unwrap_or_default();
        let mut count = 0;
        for (&inst, is_claimed) in insts.iter().zip(claims) {
            let is_untouched = inst.as_u32() == first + count
                && self.function.is_as_given(inst)
                && !self.function.inst(inst).is_bundled();
            if !is_untouched || std::mem::replace(is_claimed, true) {
                break;
            }
            count += 1;
        }
        count
    }

    /// The instruction of the input that can stay in the stead of `inst`, once its registers are replaced.
    #[inline]
    fn claim_origin(&mut self, inst: Inst) -> Option<u32> {
        let origin = self.function.inst(inst).origin.expand()?.as_u32();
        if self.is_claimed[origin as usize] {
            return None;
        }
        if !self.function.is_as_given(inst) {
            self.replace_regs(origin, inst)?;
        }
        self.is_claimed[origin as usize] = true;
        Some(origin)
    }

    /// `None`, with no change, if `inst` differs from `origin` in more than registers.
    fn replace_regs(&mut self, origin: u32, inst: Inst) -> Option<()> {
        let data = self.function.inst(inst);
        let old_record = &self.input.insts[origin as usize];
        if !self.is_same_operation(old_record, data) {
            return None;
        }
        let old_operands = old_record.operands.of(self.old_operands);
        let operands = self.function.operands(inst);
        let is_like_origin = old_record.def_count as usize == self.function.defs(inst).len()
            && old_operands.len() == operands.len()
            && old_operands.iter().zip(operands).all(can_become);
        if !is_like_origin {
            return None;
        }
        for (operand, (old, new)) in (0..).zip(old_operands.iter().zip(operands)) {
            if let &Operand::Reg(reg, marks) = new
                && old != new
            {
                let reg = self.reg_number(reg);
                self.replacements.push(bridge::Replacement {
                    inst: origin,
                    operand,
                    reg,
                    is_killed: marks.contains(Marks::KILLED),
                });
            }
        }
        Some(())
    }

    /// Adds `count` instructions, from `origin` on, to the block whose steps start at `first_step`.
    #[inline]
    fn keep(&mut self, origin: u32, count: u32, is_bundled: bool, first_step: usize) {
        self.has_changed_body |= origin != self.inst_count;
        let goes_on = |run: &&mut bridge::Step| {
            run.kept > 0 && run.origin + run.kept == origin && !run.made.is_bundled && !is_bundled
        };
        match self.steps[first_step..].last_mut().filter(goes_on) {
            Some(run) => run.kept += count,
            None => self.steps.push(bridge::Step {
                kept: count,
                origin,
                made: bridge::Inst {
                    is_bundled,
                    ..bridge::Inst::default()
                },
            }),
        }
    }

    #[inline]
    fn is_same_operation(&self, old: &bridge::Inst, new: &InstData) -> bool {
        let old_mems = || (old.mems.start..old.mems.end).map(Mem::from_u32);
        let value = |mem| self.function.mem(mem);
        old.name == opcode_name(new).number()
            && Flags::from_bits(old.flags) == new.flags
            && (old_mems().eq(new.mems()) || old_mems().map(value).eq(new.mems().map(value)))
    }

    fn make(&mut self, inst: Inst) {
        let function = self.function;
        let data = function.inst(inst);
        let def_count = function.defs(inst).len();
        let first_operand = self.operands.len();
        for &operand in function.operands(inst) {
            let record = match operand {
                Operand::Reg(reg, Marks::NONE) => {
                    record(OperandKind::Virtual, self.reg_number(reg), 0)
                }
                _ => self.operand(operand),
            };
            self.operands.push(record);
        }
        let first_mem = self.mems.len();
        for mem in data.mems() {
            self.mems.push(self.mem(mem));
        }
        let made = bridge::Inst {
            name: opcode_name(data).number(),
            flags: data.flags.bits(),
            def_count: def_count as u32,
            operands: Range::since(first_operand, &self.operands),
            mems: Range::since(first_mem, &self.mems),
            is_bundled: data.is_bundled(),
        };
        self.steps.push(bridge::Step {
            kept: 0,
            origin: data.origin.expand().map_or(NONE, Inst::as_u32),
            made,
        });
        self.has_changed_body = true;
    }

    #[inline]
    fn reg_number(&mut self, reg: Reg) -> u32 {
        let Some(index) = (reg.as_u32() as usize).checked_sub(self.input.regs.len()) else {
            return reg.as_u32();
        };
        if self.reg_numbers[index] == NONE {
            self.reg_numbers[index] = self.next_reg_number;
            self.describe_reg(self.next_reg_number, reg);
            self.next_reg_number += 1;
        }
        self.reg_numbers[index]
    }

    #[inline(always)]
    fn describe_reg(&mut self, id: u32, reg: Reg) {
        let data = self.function.reg(reg);
        self.regs.push(bridge::Reg {
            id,
            ty: data.ty,
            class: data.class.number(),
        });
    }

    #[inline]
    fn operand(&mut self, operand: Operand) -> bridge::Operand {
        let function = self.function;
        let named = |kind, name: Name| record(kind, name.number(), 0);
        let marked = |marks: Marks, register| bridge::Operand {
            tie: marks.tie().map_or(0, |result| result as u8 + 1),
            marks: (marks.bits() & LLVM_MARKS) as u16,
            ..register
        };
        match operand {
            Operand::Reg(reg, marks) => {
                let number = self.reg_number(reg);
                let register = match function.subregister(marks) {
                    Some(name) => record(OperandKind::Subregister, number, name.number().into()),
                    None => record(OperandKind::Virtual, number, 0),
                };
                marked(marks, register)
            }
            Operand::Physical(name, marks) => marked(marks, named(OperandKind::Physical, name)),
            Operand::Imm(value) => record(OperandKind::Imm, 0, value),
            Operand::Int { bits, value } => record(OperandKind::Int, bits, value),
            Operand::WideInt { bits, value } => {
                let first = self.words.len() as i64;
                self.words.extend(function.int_words(bits, value));
                record(OperandKind::WideInt, bits, first)
            }
            Operand::Float { format, bits } => {
                let format = encoding::number_in(&FLOAT_FORMATS, format);
                record(OperandKind::Float, format, bits as i64)
            }
            Operand::Predicate(predicate) => {
                let number = encoding::predicate_number(predicate);
                record(OperandKind::Predicate, number, 0)
            }
            Operand::Block(block) => record(OperandKind::Block, block.as_u32(), 0),
            Operand::Intrinsic(name) => named(OperandKind::Intrinsic, name),
            Operand::Mask(mask) => {
                let first = self.lanes.len() as i64;
                let lanes = function.mask(mask);
                self.lanes.extend(lanes.iter().map(|&lane| lane.max(-1)));
                record(OperandKind::Mask, lanes.len() as u32, first)
            }
            Operand::WideFloat(format, value) => {
                let first = self.words.len() as i64;
                self.words.extend(function.float_words(value));
                let format = encoding::number_in(&WideFormat::ALL, format);
                record(OperandKind::WideFloat, format, first)
            }
            Operand::Symbol(_) => {
                let index = self.symbols.len() as u32;
                self.symbols.extend(function.symbol(operand));
                record(OperandKind::Symbol, index, 0)
            }
            Operand::RegisterMask(name) => named(OperandKind::RegisterMask, name),
            Operand::Subregister(name) => named(OperandKind::SubregisterIndex, name),
            Operand::Metadata(node) => record(OperandKind::Metadata, node, 0),
            Operand::Expression(None) => record(OperandKind::Expression, 0, 0),
            Operand::Expression(Some(part)) => {
                record(OperandKind::Expression, part.bits, part.offset.into())
            }
            Operand::Opaque(handle) => record(OperandKind::Given, handle.0, 0),
            _ => unreachable!("the plugin is built with its own version of gmir"),
        }
    }

    fn mem(&self, mem: Mem) -> bridge::Mem {
        if (mem.as_u32() as usize) < self.input.body.mems.len() {
            return bridge::Mem {
                given: mem.as_u32(),
                ..bridge::Mem::default()
            };
        }
        encoding::mem_record(self.function.mem(mem))
    }
}

#[inline]
fn opcode_name(data: &InstData) -> Name {
    match data.opcode {
        Opcode::Target => data.name,
        generic => Name::of_opcode(generic),
    }
}

/// False for an entry that its table lacks, which LLVM would read past the end for.
fn exists(function: &Function, kind: SymbolKind) -> bool {
    match kind {
        SymbolKind::Constant(id) => function.pool_constants().nth(id as usize).is_some(),
        SymbolKind::JumpTable(id) => function.jump_tables().nth(id as usize).is_some(),
        SymbolKind::Stack(id) => (id as usize) < function.stack_objects().len(),
        SymbolKind::FixedStack(id) => (id as usize) < function.fixed_stack_objects().len(),
        _ => true,
    }
}

/// Whether LLVM can turn one operand into the other in place.
#[inline]
fn can_become((old, new): (&Operand, &Operand)) -> bool {
    match (old, new) {
        (Operand::Reg(_, old), Operand::Reg(_, new)) => {
            old.without(Marks::KILLED) == new.without(Marks::KILLED)
        }
        _ => old == new,
    }
}

fn record(kind: OperandKind, number: u32, value: i64) -> bridge::Operand {
    bridge::Operand {
        kind,
        tie: 0,
        marks: 0,
        number,
        value,
    }
}

fn object_records(objects: &[(u32, StackObject)]) -> Vec<bridge::Object> {
    let record = |(_, object): &(u32, StackObject)| bridge::Object {
        size: object.size,
        align: object.align,
        offset: object.offset,
        is_variable_sized: object.is_variable_sized,
    };
    objects.iter().map(record).collect()
}

fn frame_record(function: &Function) -> bridge::Frame {
    let frame = function.frame();
    bridge::Frame {
        has_calls: frame.has_calls,
        adjusts_stack: frame.adjusts_stack,
        has_opaque_stack_adjustment: frame.has_opaque_stack_adjustment,
        is_frame_address_taken: frame.is_frame_address_taken,
        is_return_address_taken: frame.is_return_address_taken,
        max_call_frame_size: frame.max_call_frame_size.unwrap_or(u64::MAX),
        max_align: frame.max_align,
    }
}
