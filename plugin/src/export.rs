//! From a function that passes have run on to the edits that LLVM must make.
//!
//! An instruction is *kept* if it differs from the one that it came from in nothing but virtual registers, predicates
//! and blocks, and is the first to do so. LLVM then leaves its own where it is, with all that gmir does not see of it.

use gmir::internal::mir::{
    Block, Flags, Function, Inst, InstData, Marks, Mem, Name, Opcode, Operand, Reg, StackObject,
    Symbol, SymbolKind, SymbolRef,
};

use crate::bridge::{self, Host, Input, NONE, Range};
use crate::encoding::{self, JUMP_TABLE_KINDS};
use crate::target_info;

/// What an [`Edit`] gathers. They keep their storage from one function to the next.
#[derive(Default)]
pub struct Records {
    /// Which instructions of the input are kept so far.
    is_claimed: Vec<bool>,
    /// The number that each new register has in the records, once it has been named.
    reg_numbers: Vec<u32>,
    regs: Vec<bridge::Reg>,
    blocks: Vec<bridge::Block>,
    steps: Vec<bridge::Step>,
    replacements: Vec<bridge::Replacement>,
    operands: Vec<Operand>,
    mems: Vec<bridge::Mem>,
    symbols: Vec<Symbol>,
    successors: Vec<bridge::Successor>,
    block_live_ins: Vec<u32>,
}

impl Records {
    fn reset(&mut self, old_insts: usize, new_regs: usize) {
        self.is_claimed.clear();
        self.is_claimed.resize(old_insts, false);
        self.reg_numbers.clear();
        self.reg_numbers.resize(new_regs, NONE);
        self.regs.clear();
        self.blocks.clear();
        self.steps.clear();
        self.replacements.clear();
        self.operands.clear();
        self.mems.clear();
        self.symbols.clear();
        self.successors.clear();
        self.block_live_ins.clear();
    }
}

pub struct Edit<'a> {
    input: &'a Input<'a>,
    function: &'a Function,
    out: &'a mut Records,
    /// Some instruction is not where and what it was.
    has_changed_body: bool,
    /// How many instructions the output has so far.
    inst_count: u32,
    next_reg_number: u32,
}

impl<'a> Edit<'a> {
    /// How `function` differs from `input`.
    pub fn new(input: &'a Input, function: &'a Function, out: &'a mut Records) -> Edit<'a> {
        out.reset(input.insts.len(), function.reg_count() - input.regs.len());
        let mut edit = Edit {
            input,
            function,
            out,
            has_changed_body: false,
            inst_count: 0,
            next_reg_number: input.regs.len() as u32,
        };
        for old in input.regs.iter() {
            let data = function.reg(Reg::from_u32(old.id));
            if (data.ty, data.class.number()) != (old.ty, old.class) {
                edit.describe_reg(old.id, Reg::from_u32(old.id));
            }
        }
        edit.add_blocks();
        edit.has_changed_body |= edit.inst_count as usize != input.insts.len();
        edit
    }

    /// Whether any instruction, register or edge differs. A header changes only along with those.
    pub fn changes_anything(&self) -> bool {
        self.has_changed_body || !self.out.regs.is_empty() || !self.out.replacements.is_empty()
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

        let pools = function.pools();
        let mut words = pools.words.to_vec();
        let mut constants = Vec::new();
        for (_, constant) in function.pool_constants().skip(old.constants.len()) {
            if constant.words.is_empty() {
                return Err("a new constant of the pool has no known bits".to_owned());
            }
            let start = words.len();
            words.extend(&constant.words);
            constants.push(bridge::Constant {
                ty: constant.ty,
                words: Range::since(start, &words),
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
        if let Some(missing) = self
            .out
            .symbols
            .iter()
            .find(|it| !exists(function, it.kind))
        {
            return Err(format!("LLVM has no operand `{missing}`"));
        }
        let symbols: Vec<_> = self
            .out
            .symbols
            .drain(..)
            .map(encoding::symbol_record)
            .collect();
        let body = bridge::Function {
            blocks: self.out.blocks[..].into(),
            operands: self.out.operands[..].into(),
            symbols: symbols[..].into(),
            mems: self.out.mems[..].into(),
            successors: self.out.successors[..].into(),
            live_ins: live_ins[..].into(),
            block_live_ins: self.out.block_live_ins[..].into(),
            words: words[..].into(),
            lanes: pools.lanes.into(),
            subregisters: pools.subregisters.into(),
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
            regs: self.out.regs[..].into(),
            steps: self.out.steps[..].into(),
            replacements: self.out.replacements[..].into(),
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
                self.out.blocks.push(bridge::Block {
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
        let first_step = self.out.steps.len();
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

        let first_successor = self.out.successors.len();
        let edges = data.successors.iter().map(|edge| bridge::Successor {
            block: edge.block.as_u32(),
            probability: edge.probability.unwrap_or(NONE),
        });
        self.out.successors.extend(edges);
        let successors = Range::since(first_successor, &self.out.successors);
        let has_new_successors = old.is_none_or(|old| {
            old.successors.of(&body.successors) != successors.of(&self.out.successors)
        });
        self.has_changed_body |= has_new_successors
            || block.as_u32() != self.out.blocks.len() as u32
            || old.is_some_and(|old| old.insts.start != first_inst);

        let first_live_in = self.out.block_live_ins.len();
        let old_live_ins = old.map_or(&[][..], |old| old.live_ins.of(&body.block_live_ins));
        let live_ins = function.block_live_ins(block).map(Name::number);
        self.out
            .block_live_ins
            .extend(live_ins.filter(|name| !old_live_ins.contains(name)));

        self.out.blocks.push(bridge::Block {
            id: block.as_u32(),
            is_landing_pad: data.is_landing_pad,
            is_inline_asm_target: data.is_inline_asm_target,
            has_new_successors,
            insts: Range::since(first_step, &self.out.steps),
            successors,
            live_ins: Range::since(first_live_in, &self.out.block_live_ins),
        });
    }

    /// How many of `insts`, from the first, are the input's own, in their old order and in no bundle.
    #[inline]
    fn claim_untouched(&mut self, insts: &[Inst]) -> u32 {
        let first = insts[0].as_u32();
        let claims = self
            .out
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

    /// The instruction of the input that can stay in the stead of `inst`, once some operands are replaced.
    #[inline]
    fn claim_origin(&mut self, inst: Inst) -> Option<u32> {
        let origin = self.function.inst(inst).origin.expand()?.as_u32();
        if self.out.is_claimed[origin as usize] {
            return None;
        }
        if !self.function.is_as_given(inst) {
            self.replace_operands(origin, inst)?;
        }
        self.out.is_claimed[origin as usize] = true;
        Some(origin)
    }

    /// `None`, with no change, if `inst` differs from `origin` in more than LLVM can change in place.
    fn replace_operands(&mut self, origin: u32, inst: Inst) -> Option<()> {
        let data = self.function.inst(inst);
        let old_record = &self.input.insts[origin as usize];
        if !self.is_same_operation(old_record, data) {
            return None;
        }
        let old_operands = old_record.operands.of(&self.input.body.operands);
        let operands = self.function.operands(inst);
        let is_like_origin = old_record.def_count as usize == self.function.defs(inst).len()
            && old_operands.len() == operands.len()
            && old_operands.iter().zip(operands).all(can_become);
        if !is_like_origin {
            return None;
        }
        for (index, (&old, &new)) in (0..).zip(old_operands.iter().zip(operands)) {
            if !is_unchanged(old, new) {
                let operand = self.operand(new);
                self.out.replacements.push(bridge::Replacement {
                    inst: origin,
                    index,
                    operand,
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
        match self.out.steps[first_step..].last_mut().filter(goes_on) {
            Some(run) => run.kept += count,
            None => self.out.steps.push(bridge::Step {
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
        let first_operand = self.out.operands.len();
        for &operand in function.operands(inst) {
            let record = self.operand(operand);
            self.out.operands.push(record);
        }
        let first_mem = self.out.mems.len();
        for mem in data.mems() {
            self.out.mems.push(self.mem(mem));
        }
        let made = bridge::Inst {
            name: opcode_name(data).number(),
            flags: data.flags.bits(),
            def_count: def_count as u32,
            operands: Range::since(first_operand, &self.out.operands),
            mems: Range::since(first_mem, &self.out.mems),
            is_bundled: data.is_bundled(),
        };
        self.out.steps.push(bridge::Step {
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
        if self.out.reg_numbers[index] == NONE {
            self.out.reg_numbers[index] = self.next_reg_number;
            self.describe_reg(self.next_reg_number, reg);
            self.next_reg_number += 1;
        }
        self.out.reg_numbers[index]
    }

    #[inline(always)]
    fn describe_reg(&mut self, id: u32, reg: Reg) {
        let data = self.function.reg(reg);
        self.out.regs.push(bridge::Reg {
            id,
            ty: data.ty,
            class: data.class.number(),
        });
    }

    /// With the numbers that the records give its register or symbol.
    #[inline]
    fn operand(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Reg(reg, marks) => Operand::Reg(Reg::from_u32(self.reg_number(reg)), marks),
            Operand::Symbol(_) => {
                let index = self.out.symbols.len() as u32;
                self.out.symbols.extend(self.function.symbol(operand));
                Operand::Symbol(SymbolRef::from_u32(index))
            }
            _ => operand,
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
        (Operand::Predicate(_), Operand::Predicate(_)) => true,
        (Operand::Block(_), Operand::Block(_)) => true,
        _ => old == new,
    }
}

/// For two operands of which one [can become](can_become) the other.
#[inline]
fn is_unchanged(old: Operand, new: Operand) -> bool {
    match (old, new) {
        (Operand::Reg(old, old_marks), Operand::Reg(new, marks)) => {
            (old, old_marks) == (new, marks)
        }
        (Operand::Predicate(old), Operand::Predicate(new)) => old == new,
        (Operand::Block(old), Operand::Block(new)) => old == new,
        _ => true,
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
