//! A machine function: its registers, blocks, instructions and the pools behind them.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::cfg::LastCfg;
use super::editor::Storage;
use super::uniformity::LastPartings;
use super::{
    BlockLiveIn, Effects, FrontEnd, Handle, Header, Inst, InstData, Marks, Mask, Mem, MemData,
    Name, Opcode, Operand, Spelling, State, Symbol, SymbolRef, Ty, WideFormat, WideInt,
};

/// A virtual register: a dense index, whatever number the file gave it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Reg(u32);
entity_impl!(Reg, "%");

/// A basic block: a dense index, whatever number the file gave it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Block(u32);
entity_impl!(Block, "bb.");

/// What is known of a virtual register.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegData {
    /// [`Ty::NONE`] if it has only a class.
    pub ty: Ty,
    /// How the type was written.
    pub spelling: Spelling,
    /// The header names this register, so it must keep its identity.
    pub in_header: bool,
    /// The class or bank, if it has one.
    pub class: Name,
    /// `x` of `%x`; none for a numbered register.
    pub name: Handle,
}

/// A block's instructions, edges and attributes.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// In order.
    pub insts: Vec<Inst>,
    /// Every successor, whether the file listed it or left it to be inferred.
    pub successors: Vec<Successor>,
    /// The physical registers that hold values at its start.
    pub live_ins: Vec<BlockLiveIn>,
    /// The unwinder enters it, from a call in the middle of a predecessor.
    pub is_landing_pad: bool,
    /// An `asm goto` enters it, from the middle of a predecessor.
    pub is_inline_asm_target: bool,
}

/// An edge out of a block.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Successor {
    /// Where it leads.
    pub block: Block,
    /// A share of 2³¹.
    pub probability: Option<u32>,
}

impl Successor {
    /// With no probability, the edge gets an equal share of what the others leave.
    pub fn new(block: Block, probability: Option<u32>) -> Successor {
        Successor { block, probability }
    }
}

/// An instruction that no block lists, or a block that the layout lacks, is not part of the function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) header: Header,
    pub(crate) front_end: Option<Arc<dyn FrontEnd>>,
    pub(crate) regs: PrimaryMap<Reg, RegData>,
    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    /// The blocks in the order in which they are printed and fall through; the first is the entry.
    pub(crate) layout: Vec<Block>,
    pub(crate) insts: PrimaryMap<Inst, InstData>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) mems: PrimaryMap<Mem, MemData>,
    pub(crate) masks: Vec<i32>,
    pub(crate) words: Vec<u64>,
    pub(crate) symbols: PrimaryMap<SymbolRef, Symbol>,
    /// By the index in an operand's [`Marks`].
    pub(super) subregisters: Vec<Name>,
    /// How many registers the front end gave.
    pub(crate) given_regs: usize,
    /// One of those may have another type or class now. A front end keeps its own form of whatever is as it gave it,
    /// so change that only through `inst_mut`, `operands_mut` and `reg_mut`.
    pub(crate) has_retyped_regs: bool,
    /// Some register may have a name, or its own spelling of its type. Only a file gives those.
    pub(crate) has_named_regs: bool,
    /// Empty lists of instructions and of successors, kept for their capacity.
    spare_lists: Vec<(Vec<Inst>, Vec<Successor>)>,
    pub(super) editing: Storage,
    pub(super) last_cfg: LastCfg,
    pub(super) last_partings: LastPartings,
}

/// The storage of `list`, with nothing in it.
fn emptied<T>(list: &mut Vec<T>) -> Vec<T> {
    list.clear();
    std::mem::take(list)
}

impl Function {
    /// A function with no blocks.
    pub fn new(name: &str) -> Function {
        Function {
            name: name.to_owned(),
            ..Function::default()
        }
    }

    /// An empty function in the storage of this one.
    pub(crate) fn recycled(mut self) -> Function {
        // Lists change hands between blocks, so long ones would in the end pile up in all.
        const LONGEST_SPARE_LIST: usize = 256;
        for data in self.blocks.values_mut() {
            if data.insts.capacity() <= LONGEST_SPARE_LIST {
                let lists = (emptied(&mut data.insts), emptied(&mut data.successors));
                self.spare_lists.push(lists);
            }
        }
        self.name.clear();
        self.symbols.clear();
        self.regs.clear();
        self.blocks.clear();
        self.insts.clear();
        self.mems.clear();
        Function {
            name: self.name,
            symbols: self.symbols,
            regs: self.regs,
            blocks: self.blocks,
            layout: emptied(&mut self.layout),
            insts: self.insts,
            operands: emptied(&mut self.operands),
            mems: self.mems,
            spare_lists: self.spare_lists,
            editing: self.editing,
            last_cfg: self.last_cfg,
            ..Function::default()
        }
    }

    /// An empty block that is not in the layout yet.
    pub(crate) fn make_block(&mut self) -> Block {
        let (insts, successors) = self.spare_lists.pop().unwrap_or_default();
        self.blocks.push(BlockData {
            insts,
            successors,
            ..BlockData::default()
        })
    }

    /// Its plain name, by which the [`Module`](super::Module) knows it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its properties.
    #[doc(hidden)]
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Its properties, to change them.
    #[doc(hidden)]
    pub fn header_mut(&mut self) -> &mut Header {
        &mut self.header
    }

    /// A new virtual register, with no class.
    #[inline]
    #[doc(hidden)]
    pub fn add_reg(&mut self, ty: Ty) -> Reg {
        self.regs.push(RegData {
            ty,
            ..RegData::default()
        })
    }

    /// One more than the largest register index.
    #[inline]
    #[doc(hidden)]
    pub fn reg_count(&self) -> usize {
        self.regs.len()
    }

    /// What is known of `reg`.
    #[inline]
    #[doc(hidden)]
    pub fn reg(&self, reg: Reg) -> &RegData {
        &self.regs[reg]
    }

    /// As [`reg`](Self::reg), to change it.
    #[doc(hidden)]
    pub fn reg_mut(&mut self, reg: Reg) -> &mut RegData {
        self.has_retyped_regs |= reg.index() < self.given_regs;
        &mut self.regs[reg]
    }

    /// The type of `reg`.
    #[inline]
    pub fn ty(&self, reg: Reg) -> Ty {
        self.regs[reg].ty
    }

    /// The subregister that an operand with these marks names, such as `sub0`.
    #[inline]
    #[doc(hidden)]
    pub fn subregister(&self, marks: Marks) -> Option<Name> {
        marks.subregister().map(|index| self.subregisters[index])
    }

    /// `marks`, naming the subregister `name`. `None` if the function names too many.
    #[doc(hidden)]
    pub fn with_subregister(&mut self, marks: Marks, name: Name) -> Option<Marks> {
        let mut known = self.subregisters.iter();
        let index = known.position(|&known| known == name);
        let index = index.unwrap_or_else(|| {
            self.subregisters.push(name);
            self.subregisters.len() - 1
        });
        marks.with_subregister(index)
    }

    /// How many blocks were ever added, those that the layout has lost included.
    #[doc(hidden)]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Empties the function and renames it. Its storage is kept, so a host that reuses one allocates little.
    #[doc(hidden)]
    pub fn reset(&mut self, name: &str) {
        *self = std::mem::take(self).recycled();
        self.name.push_str(name);
    }

    /// Adds an empty block at the end of the layout.
    #[doc(hidden)]
    pub fn add_block(&mut self) -> Block {
        let block = self.make_block();
        self.layout.push(block);
        block
    }

    /// The blocks in the order in which they fall through; the first is the entry.
    #[inline]
    #[doc(hidden)]
    pub fn layout(&self) -> &[Block] {
        &self.layout
    }

    /// What `block` holds.
    #[inline]
    #[doc(hidden)]
    pub fn block(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }

    /// As [`block`](Self::block), to change it.
    #[doc(hidden)]
    pub fn block_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }

    /// Whether the unwinder enters `block`, from a call in the middle of a predecessor.
    #[doc(hidden)]
    pub fn is_landing_pad(&self, block: Block) -> bool {
        self.blocks[block].is_landing_pad
    }

    /// Whether an `asm goto` enters `block`, from the middle of a predecessor.
    #[doc(hidden)]
    pub fn is_inline_asm_target(&self, block: Block) -> bool {
        self.blocks[block].is_inline_asm_target
    }

    /// Whether a front end gave `inst`, by reading it or through [`append`](Self::append), and no pass made it. An
    /// instruction that is made from a copy of its [`InstData`] keeps the answer.
    #[doc(hidden)]
    pub fn is_from_input(&self, inst: Inst) -> bool {
        self.insts[inst].is(State::FromInput)
    }

    /// Whether the front end gave `inst`, and nothing has changed it since. The front end can then keep its own.
    #[inline]
    #[doc(hidden)]
    pub fn is_as_given(&self, inst: Inst) -> bool {
        self.insts[inst].is(State::AsGiven)
    }

    /// Creates an instruction that stands in no block yet.
    #[inline]
    pub(crate) fn make_inst(
        &mut self,
        mut data: InstData,
        defs: &[Operand],
        args: &[Operand],
    ) -> Inst {
        data.first_operand = self.operands.len() as u32;
        data.def_count = defs.len() as u32;
        data.operand_count = (defs.len() + args.len()) as u32;
        data.set(State::AsGiven, false);
        // For so few operands, this is faster than a call that copies them.
        for &operand in defs {
            self.operands.push(operand);
        }
        for &operand in args {
            self.operands.push(operand);
        }
        self.insts.push(data)
    }

    /// An instruction like `inst` that has these arguments and stands in no block; or `inst` itself, if it has them.
    pub(crate) fn with_args(&mut self, inst: Inst, args: &[Operand]) -> Inst {
        if self.args(inst) == args {
            return inst;
        }
        let defs = SmallVec::<[Operand; 4]>::from_slice(self.defs(inst));
        self.make_inst(self.insts[inst], &defs, args)
    }

    /// As [`make_inst`](Self::make_inst), for one result and its arguments, which are the first `count` of `operands`.
    /// A copy of a fixed size needs no loop.
    #[inline(always)]
    pub(crate) fn make_value_inst(
        &mut self,
        mut data: InstData,
        operands: [Operand; 4],
        count: usize,
    ) -> Inst {
        let first = self.operands.len();
        data.first_operand = first as u32;
        data.set(State::AsGiven, false);
        data.def_count = 1;
        data.operand_count = count as u32;
        self.operands.extend_from_slice(&operands);
        self.operands.truncate(first + count);
        self.insts.push(data)
    }

    /// Creates an instruction at the end of `block`.
    #[inline]
    pub(crate) fn append(
        &mut self,
        block: Block,
        data: InstData,
        defs: &[Operand],
        args: &[Operand],
    ) -> Inst {
        let inst = self.make_inst(data, defs, args);
        let made = &mut self.insts[inst];
        made.origin = inst.into();
        made.set(State::FromInput, true);
        made.set(State::AsGiven, true);
        self.blocks[block].insts.push(inst);
        inst
    }

    /// The PHIs that `block` begins with.
    pub(crate) fn phis(&self, block: Block) -> impl Iterator<Item = Inst> {
        let insts = self.block(block).insts.iter().copied();
        insts.take_while(|&inst| self.is_phi(inst))
    }

    /// Each input of `phi`, with the block that it comes from.
    pub(crate) fn incoming(&self, phi: Inst) -> impl Iterator<Item = (Reg, Block)> {
        let pairs = self.args(phi).chunks_exact(2);
        pairs.filter_map(|pair| Some((pair[0].reg()?, pair[1].block()?)))
    }

    /// How many instructions and blocks it has.
    pub(crate) fn size(&self) -> usize {
        let size_of = |&block| 1 + self.block(block).insts.len();
        self.layout.iter().map(size_of).sum()
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = Inst> {
        self.layout
            .iter()
            .flat_map(|&block| self.blocks[block].insts.iter().copied())
    }

    /// False if no instruction has `opcode`. It also counts those that were dropped, and so is far quicker than a walk.
    pub(crate) fn may_have(&self, opcode: Opcode) -> bool {
        self.insts.values().any(|data| data.opcode == opcode)
    }

    /// What `inst` is.
    #[inline]
    pub fn inst(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }

    /// As [`inst`](Self::inst), to change it.
    #[doc(hidden)]
    pub fn inst_mut(&mut self, inst: Inst) -> &mut InstData {
        self.insts[inst].set(State::AsGiven, false);
        &mut self.insts[inst]
    }

    /// For an instruction that has the place in the source of `origin`, wherever it stands.
    #[inline]
    pub(crate) fn beside(&self, origin: Inst, opcode: Opcode) -> InstData {
        InstData {
            origin: self.inst(origin).origin,
            ..InstData::new(opcode)
        }
    }

    #[inline]
    pub(crate) fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].opcode
    }

    /// Whether `inst` has no effect but its results. Nothing is known of a target's opcode.
    #[inline]
    pub(crate) fn only_gives_results(&self, inst: Inst) -> bool {
        let data = &self.insts[inst];
        let is_plain = |mem: Mem| !self.mem(mem).is_volatile() && !self.mem(mem).is_atomic();
        match data.opcode.effects() {
            Effects::Pure | Effects::Lanewise => true,
            Effects::Load => data.mem().is_some_and(is_plain),
            _ => false,
        }
    }

    /// The name of its opcode, be that generic or the target's.
    #[inline]
    pub fn opcode_name(&self, inst: Inst) -> &'static str {
        let data = &self.insts[inst];
        if data.opcode == Opcode::Target {
            data.name.as_str()
        } else {
            data.opcode.name()
        }
    }

    /// Whether `inst` only describes the program to a debugger.
    #[inline]
    pub(crate) fn is_debug(&self, inst: Inst) -> bool {
        let data = &self.insts[inst];
        match data.opcode {
            Opcode::Target => data.name.is_debug_opcode(),
            opcode => matches!(opcode, Opcode::DbgValue | Opcode::DbgValueList),
        }
    }

    /// Results, then arguments.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operands[data.first_operand as usize..][..data.operand_count as usize]
    }

    /// As [`operands`](Self::operands), to replace some.
    pub(crate) fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let data = *self.inst_mut(inst);
        &mut self.operands[data.first_operand as usize..][..data.operand_count as usize]
    }

    /// The operands before `=`.
    #[inline(always)]
    pub fn defs(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operands
            [data.first_operand as usize..data.first_operand as usize + data.def_count as usize]
    }

    /// The operands after the opcode. Those of a target instruction may define too; see [`Marks::defines`].
    #[inline(always)]
    pub fn args(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst].arg_range()]
    }

    /// [`defs`](Self::defs) and [`args`](Self::args), for the price of one.
    #[inline(always)]
    pub(crate) fn defs_and_args(&self, inst: Inst) -> (&[Operand], &[Operand]) {
        self.operands(inst)
            .split_at(self.insts[inst].def_count as usize)
    }

    /// Each virtual register that `inst` defines. Inline assembly has those among its arguments.
    #[inline]
    pub(crate) fn results(&self, inst: Inst) -> impl Iterator<Item = Reg> {
        let data = &self.insts[inst];
        let def_count = data.def_count as usize;
        let searched = match data.opcode.is_generic() {
            true => data.def_count,
            false => data.operand_count,
        };
        let operands = &self.operands[data.first_operand as usize..][..searched as usize];
        operands
            .iter()
            .enumerate()
            .filter_map(move |(index, operand)| match *operand {
                Operand::Reg(reg, marks) if index < def_count || marks.defines() => Some(reg),
                _ => None,
            })
    }

    /// Each virtual register that `inst` reads.
    #[inline]
    pub(crate) fn sources(&self, inst: Inst) -> impl Iterator<Item = Reg> {
        self.args(inst).iter().filter_map(|arg| match *arg {
            Operand::Reg(reg, marks) if !marks.defines() => Some(reg),
            _ => None,
        })
    }

    /// The virtual registers before `=`.
    #[inline]
    pub(crate) fn def_regs(&self, inst: Inst) -> impl Iterator<Item = Reg> {
        self.defs(inst).iter().filter_map(|def| def.reg())
    }

    /// The instruction of the input that `inst` came from.
    #[inline]
    pub(crate) fn origin(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].origin.expand()
    }

    /// The first result of `inst`, if that is a virtual register.
    #[inline]
    pub(crate) fn result(&self, inst: Inst) -> Option<Reg> {
        self.defs(inst).first()?.reg()
    }

    /// The type of the first result of `inst`; none if that is no virtual register.
    #[inline]
    pub(crate) fn result_ty(&self, inst: Inst) -> Ty {
        self.result(inst).map_or(Ty::NONE, |result| self.ty(result))
    }

    /// Argument `index` of `inst`, if that is a virtual register.
    #[inline]
    pub(crate) fn arg(&self, inst: Inst, index: usize) -> Option<Reg> {
        self.args(inst).get(index)?.reg()
    }

    /// The name of the intrinsic that `inst` calls, such as `llvm.amdgcn.rcp`.
    pub fn intrinsic(&self, inst: Inst) -> Option<&'static str> {
        let name = self.intrinsic_name(inst);
        (!name.is_none()).then(|| name.as_str())
    }

    /// That name, or else the opcode's.
    pub(crate) fn operation_name(&self, inst: Inst) -> &'static str {
        self.intrinsic(inst).unwrap_or(self.opcode_name(inst))
    }

    /// As [`intrinsic`](Self::intrinsic); none if `inst` calls none.
    #[inline]
    pub(crate) fn intrinsic_name(&self, inst: Inst) -> Name {
        // One of the target's opcodes may stand for an intrinsic too.
        let opcode = self.opcode(inst);
        if !opcode.is_intrinsic() && opcode != Opcode::Target {
            return Name::NONE;
        }
        match self.args(inst).first() {
            Some(&Operand::Intrinsic(name)) => name,
            _ => Name::NONE,
        }
    }

    /// Stores a memory operand; see [`InstData::set_mems`].
    #[inline]
    #[doc(hidden)]
    pub fn add_mem(&mut self, mem: MemData) -> Mem {
        self.mems.push(mem)
    }

    /// The memory operand.
    #[inline]
    #[doc(hidden)]
    pub fn mem(&self, mem: Mem) -> &MemData {
        &self.mems[mem]
    }

    /// A negative lane is undefined.
    #[doc(hidden)]
    pub fn add_mask(&mut self, lanes: &[i32]) -> Mask {
        let start = self.masks.len() as u32;
        self.masks.extend_from_slice(lanes);
        Mask {
            start,
            len: lanes.len() as u32,
        }
    }

    /// The lanes of a shuffle mask.
    #[doc(hidden)]
    pub fn mask(&self, mask: Mask) -> &[i32] {
        &self.masks[mask.start as usize..][..mask.len as usize]
    }

    /// The operand for an integer of `bits`, from its words, lowest first. Missing words are zero.
    #[doc(hidden)]
    pub fn add_int(&mut self, bits: u32, words: &[u64]) -> Operand {
        let start = self.words.len();
        let count = bits.div_ceil(64).max(1) as usize;
        self.words.extend(
            words
                .iter()
                .copied()
                .chain(std::iter::repeat(0))
                .take(count),
        );
        let unused = (count as u32 * 64 - bits).min(63);
        let top = &mut self.words[start + count - 1];
        *top = (((*top << unused) as i64) >> unused) as u64;
        let value = self.words[start] as i64;
        if self.words[start + 1..]
            .iter()
            .all(|&word| word == (value >> 63) as u64)
        {
            self.words.truncate(start);
            return Operand::Int { bits, value };
        }
        Operand::WideInt {
            bits,
            value: WideInt {
                start: start as u32,
            },
        }
    }

    /// The operand for a float of more than 64 bits, from its words, lowest first.
    #[doc(hidden)]
    pub fn add_wide_float(&mut self, format: WideFormat, words: [u64; 2]) -> Operand {
        let start = self.words.len() as u32;
        self.words.extend(words);
        Operand::WideFloat(format, WideInt { start })
    }

    /// The words of an [`Operand::WideFloat`], lowest first.
    #[doc(hidden)]
    pub fn float_words(&self, value: WideInt) -> [u64; 2] {
        [0, 1].map(|index| self.words[value.start as usize + index])
    }

    /// Whether two operands of this function say the same, though each may have its own entry in a pool.
    pub(crate) fn are_equal(&self, one: Operand, other: Operand) -> bool {
        match (one, other) {
            (Operand::Symbol(one), Operand::Symbol(other)) => {
                self.symbols[one] == self.symbols[other]
            }
            (Operand::WideFloat(format, one), Operand::WideFloat(other_format, other)) => {
                format == other_format && self.float_words(one) == self.float_words(other)
            }
            _ => one == other,
        }
    }

    /// The words of an [`Operand::WideInt`], lowest first, the last one sign-extended.
    #[doc(hidden)]
    pub fn int_words(&self, bits: u32, value: WideInt) -> &[u64] {
        &self.words[value.start as usize..][..bits.div_ceil(64) as usize]
    }
}
