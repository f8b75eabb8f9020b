//! Small changes to a function that is already legal, for the steps that run after a pass.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::mir::{Block, Function, Inst, InstData, Marks, Name, Opcode, Operand, Reg, Ty, name};

/// New instructions wait beside the old one that they go before, and join the blocks on [`finish`](Self::finish).
pub(super) struct Editor<'f> {
    pub function: &'f mut Function,
    definitions: SecondaryMap<Reg, PackedOption<Inst>>,
    before: SecondaryMap<Inst, Vec<Inst>>,
    is_replaced: SecondaryMap<Inst, bool>,
    is_changed: bool,
    first_new: Option<Inst>,
}

impl<'f> Editor<'f> {
    pub fn new(function: &'f mut Function) -> Editor<'f> {
        let mut definitions = SecondaryMap::with_capacity(function.reg_count());
        for inst in function.insts() {
            for def in function.defs(inst).iter().filter_map(|def| def.reg()) {
                definitions[def] = inst.into();
            }
        }
        Editor {
            function,
            definitions,
            before: SecondaryMap::new(),
            is_replaced: SecondaryMap::new(),
            is_changed: false,
            first_new: None,
        }
    }

    pub fn definition(&self, reg: Reg) -> Option<Inst> {
        self.definitions[reg].expand()
    }

    /// The instruction that defines `reg`, if it has this opcode.
    pub fn defined_by(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        self.definition(reg)
            .filter(|&inst| self.function.inst(inst).opcode == opcode)
    }

    /// The value of `reg`, if a `G_CONSTANT` of at most 64 bits defines it.
    pub fn constant(&self, reg: Reg) -> Option<i64> {
        self.function.args(self.defined_by(reg, Opcode::Constant)?)[0].imm()
    }

    /// Whether a `G_CONSTANT` or a `G_FCONSTANT` defines `reg`.
    pub fn is_constant(&self, reg: Reg) -> bool {
        let opcode = self.definition(reg).map(|it| self.function.inst(it).opcode);
        matches!(opcode, Some(Opcode::Constant | Opcode::Fconstant))
    }

    /// The `s32` that `reg` is made of, by a logical shift right by 16.
    pub fn upper_half_of(&self, reg: Reg) -> Option<Reg> {
        let shift = self.defined_by(reg, Opcode::Lshr)?;
        let is_by_half = self.constant(self.arg(shift, 1)?)? == 16;
        self.arg(shift, 0)
            .filter(|&word| is_by_half && self.function.ty(word) == Ty::S32)
    }

    /// Whether this editor made `inst`, which then has no place yet for others to go before.
    pub fn is_new(&self, inst: Inst) -> bool {
        self.first_new.is_some_and(|first| inst >= first)
    }

    /// Result 0 of `inst`, if that is a virtual register.
    pub fn result(&self, inst: Inst) -> Option<Reg> {
        self.function.defs(inst).first()?.reg()
    }

    /// Argument `index` of `inst`, if that is a virtual register.
    pub fn arg(&self, inst: Inst, index: usize) -> Option<Reg> {
        self.function.args(inst).get(index)?.reg()
    }

    /// Makes `reg` argument `index` of `inst`.
    pub fn set_arg(&mut self, inst: Inst, index: usize, reg: Reg) {
        let place = self.function.defs(inst).len() + index;
        self.function.operands_mut(inst)[place] = reg.into();
        self.is_changed = true;
    }

    /// Puts an instruction before `place`, which is an old one, and after any that were put there earlier.
    pub fn insert(&mut self, place: Inst, mut data: InstData, defs: &[Reg], args: &[Operand]) {
        data.origin = self.function.inst(place).origin;
        let results: Vec<Operand> = defs.iter().map(|&def| def.into()).collect();
        let inst = self.function.make_inst(data, &results, args);
        for &def in defs {
            self.definitions[def] = inst.into();
        }
        self.first_new.get_or_insert(inst);
        self.before[place].push(inst);
        self.is_changed = true;
    }

    /// As [`insert`](Self::insert), for a generic instruction with one new result.
    pub fn compute(&mut self, place: Inst, opcode: Opcode, ty: Ty, args: &[Operand]) -> Reg {
        let result = self.function.add_reg(ty);
        self.insert(place, InstData::new(opcode), &[result], args);
        result
    }

    /// Puts the taking apart of a 64-bit scalar or pointer before `place`. The lower word comes first.
    pub fn words_of(&mut self, place: Inst, mut value: Reg) -> [Reg; 2] {
        if self.function.ty(value).is_pointer() {
            value = self.compute(place, Opcode::Ptrtoint, Ty::S64, &[value.into()]);
        }
        let words = [Ty::S32; 2].map(|ty| self.function.add_reg(ty));
        let unmerge = InstData::new(Opcode::UnmergeValues);
        self.insert(place, unmerge, &words, &[value.into()]);
        words
    }

    pub fn reg_in_class(&mut self, ty: Ty, class: &str) -> Reg {
        let reg = self.function.add_reg(ty);
        self.function.reg_mut(reg).class = Name::new(class);
        reg
    }

    /// Puts a copy of `source`, into a new register of `class`, before `place`.
    pub fn copy_into(&mut self, place: Inst, class: &str, source: Reg) -> Reg {
        let copy = self.reg_in_class(self.function.ty(source), class);
        self.insert(
            place,
            InstData::new(Opcode::Copy),
            &[copy],
            &[source.into()],
        );
        copy
    }

    /// Puts an instruction of the vector unit in the place of `inst`. It writes registers of the classes in `results`,
    /// from which those of `inst` are copied.
    pub fn replace_by_vector_instruction(
        &mut self,
        inst: Inst,
        name: &str,
        results: &[(Reg, &str)],
        args: &[Operand],
    ) {
        let mut data = InstData::new(Opcode::Target);
        data.name = Name::new(name);
        let mut args = args.to_vec();
        args.push(Operand::Physical(name!("exec"), Marks::IMPLICIT));
        let in_class =
            |&(result, class): &(Reg, &str)| self.reg_in_class(self.function.ty(result), class);
        let written: Vec<Reg> = results.iter().map(in_class).collect();
        self.insert(inst, data, &written, &args);
        for (&(result, _), source) in results.iter().zip(written) {
            self.insert(
                inst,
                InstData::new(Opcode::Copy),
                &[result],
                &[source.into()],
            );
        }
        self.remove(inst);
    }

    /// Puts an instruction at the end of `block`, but before its branches.
    pub fn append(&mut self, block: Block, data: InstData, defs: &[Reg], args: &[Operand]) {
        let is_branch = |inst: Inst| {
            self.function
                .args(inst)
                .iter()
                .any(|arg| arg.block().is_some())
                && !self.function.is_phi(inst)
        };
        let insts = self.function.block(block).insts.iter().copied();
        match insts.rev().take_while(|&inst| is_branch(inst)).last() {
            Some(first_branch) => self.insert(first_branch, data, defs, args),
            None => {
                let results: Vec<Operand> = defs.iter().map(|&def| def.into()).collect();
                let inst = self.function.make_inst(data, &results, args);
                self.first_new.get_or_insert(inst);
                self.function.block_mut(block).insts.push(inst);
            }
        }
    }

    /// Puts an instruction after the PHIs of `block`, and after any that were put there earlier.
    pub fn prepend(&mut self, block: Block, data: InstData, defs: &[Reg], args: &[Operand]) {
        let mut insts = self.function.block(block).insts.iter().copied();
        match insts.find(|&inst| !self.function.is_phi(inst)) {
            Some(first) if !self.is_new(first) => self.insert(first, data, defs, args),
            _ => self.append(block, data, defs, args),
        }
    }

    /// Drops `inst`, whose results the instructions that are put before it define.
    pub fn remove(&mut self, inst: Inst) {
        self.is_replaced[inst] = true;
        self.is_changed = true;
    }

    pub fn is_removed(&self, inst: Inst) -> bool {
        self.is_replaced[inst]
    }

    /// Puts the new instructions in their blocks, and drops those that the changes left without a use.
    pub fn finish(self) {
        if !self.is_changed {
            return;
        }
        for block in self.function.layout().to_vec() {
            let insts = &mut self.function.block_mut(block).insts;
            for inst in std::mem::take(insts) {
                insts.extend(&self.before[inst]);
                if !self.is_replaced[inst] {
                    insts.push(inst);
                }
            }
        }
        drop_unused(self.function);
        mend_debug_values(self.function);
    }
}

/// A debug value loses a register whose definition has gone, or has moved below it in its block.
fn mend_debug_values(function: &mut Function) {
    if !function.insts().any(|inst| function.is_debug(inst)) {
        return;
    }
    let mut definitions: SecondaryMap<Reg, Option<(Block, usize)>> = SecondaryMap::new();
    let mut debug_values = Vec::new();
    for &block in function.layout() {
        for (place, &inst) in function.block(block).insts.iter().enumerate() {
            for def in function.results(inst) {
                definitions[def] = Some((block, place));
            }
            if function.is_debug(inst) {
                debug_values.push((block, place, inst));
            }
        }
    }
    for (block, place, inst) in debug_values {
        let is_lost =
            |reg: Reg| definitions[reg].is_none_or(|(home, at)| home == block && at > place);
        for index in 0..function.operands(inst).len() {
            if function.operands(inst)[index].reg().is_some_and(is_lost) {
                let nothing = Operand::NO_REGISTER;
                function.operands_mut(inst)[index] = nothing;
            }
        }
    }
}

/// Only the kinds of instruction that an edit can leave behind. A debug value is no use.
fn drop_unused(function: &mut Function) {
    let mut uses: SecondaryMap<Reg, u32> = SecondaryMap::with_capacity(function.reg_count());
    for inst in function.insts().filter(|&inst| !function.is_debug(inst)) {
        for reg in function.args(inst).iter().filter_map(|arg| arg.reg()) {
            uses[reg] += 1;
        }
    }
    for block in function.layout().to_vec().into_iter().rev() {
        let mut kept = Vec::new();
        for inst in std::mem::take(&mut function.block_mut(block).insts)
            .into_iter()
            .rev()
        {
            let opcode = function.inst(inst).opcode;
            let is_leftover = matches!(
                opcode,
                Opcode::Constant
                    | Opcode::Fconstant
                    | Opcode::Trunc
                    | Opcode::Lshr
                    | Opcode::And
                    | Opcode::Icmp
                    | Opcode::Copy
                    | Opcode::Zext
                    | Opcode::Sext
                    | Opcode::SextInreg
                    | Opcode::BuildVector
            );
            let is_unused = |def: Reg| uses[def] == 0 && !function.reg(def).in_header;
            if is_leftover && function.defs(inst)[0].reg().is_some_and(is_unused) {
                for reg in function.args(inst).iter().filter_map(|arg| arg.reg()) {
                    uses[reg] -= 1;
                }
            } else {
                kept.push(inst);
            }
        }
        kept.reverse();
        function.block_mut(block).insts = kept;
    }
}
