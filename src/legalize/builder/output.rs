//! Putting legal instructions into the output, each pure operation once.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::legalize::builder::sharing::Operation;

use crate::legalize::{Builder, Op};
use crate::mir::{Block, Flags, Inst, InstData, Name, Opcode, Operand, Reg, Ty};
use crate::rules::Preference;

/// As many as a comparison, a select or a fused multiply-add has.
const USUAL_ARGS: usize = 3;

/// What most operations are, in a form of fixed size: pure, with one result and few operands.
#[derive(Clone, Copy)]
pub(crate) struct ValueOp {
    opcode: Opcode,
    flags: Flags,
    /// The place for the result, and then the arguments.
    operands: [Operand; 1 + USUAL_ARGS],
    arg_count: usize,
}

impl ValueOp {
    #[inline(always)]
    pub fn fits(op: &Op) -> bool {
        op.defs.len() == 1
            && is_shareable(op.opcode)
            && op.mem.is_none()
            && op.args.len() <= USUAL_ARGS
    }

    /// `op` must [fit](Self::fits).
    #[inline(always)]
    pub fn new(op: &Op) -> ValueOp {
        let args = op.args();
        let unused = Operand::Imm(0);
        let arg = |index: usize| args.get(index).copied().unwrap_or(unused);
        ValueOp {
            opcode: op.opcode,
            flags: op.flags,
            operands: [unused, arg(0), arg(1), arg(2)],
            arg_count: args.len(),
        }
    }

    #[inline(always)]
    pub fn args(&self) -> &[Operand] {
        &self.operands[1..][..self.arg_count]
    }

    #[inline(always)]
    pub fn args_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[1..][..self.arg_count]
    }
}

#[inline(always)]
fn is_shareable(opcode: Opcode) -> bool {
    opcode.is_pure() && !matches!(opcode, Opcode::IntrinsicConvergent | Opcode::Copy)
}

impl Builder<'_> {
    /// Emits `op` as it is, without asking the tables.
    pub fn keep(&mut self, op: &Op) {
        if ValueOp::fits(op) && !self.workspace.values[op.def(0)].pinned {
            return self.keep_value(op, op.def(0));
        }
        self.keep_as(op, Name::NONE, is_shareable(op.opcode));
    }

    /// [`keep_as`](Self::keep_as) for a [`ValueOp`] whose result is not pinned.
    #[inline]
    fn keep_value(&mut self, op: &Op, def: Reg) {
        let mut value = ValueOp::new(op);
        self.materialize_args(&mut value);
        if self.refusal.is_some() {
            return self.abandon(op);
        }
        let ty = self.ty(def);
        match self.find_value(&value, ty) {
            Ok(earlier) => self.define(def, earlier),
            Err(hash) => self.push_value(&mut value, def, hash),
        }
    }

    /// As [`keep`](Self::keep), but a register for the result is made only if no equal instruction has one.
    #[inline(always)]
    pub(crate) fn keep_new_value(&mut self, mut value: ValueOp, ty: Ty) -> Reg {
        self.materialize_args(&mut value);
        if self.refusal.is_some() {
            return self.undefined(ty);
        }
        self.find_value(&value, ty).unwrap_or_else(|hash| {
            let def = self.reg(ty);
            self.push_value(&mut value, def, hash);
            def
        })
    }

    #[inline(always)]
    fn materialize_args(&mut self, value: &mut ValueOp) {
        for arg in value.args_mut() {
            if let Operand::Reg(reg, _) = arg {
                *reg = self.materialize(*reg);
            }
        }
    }

    /// The result of an equal instruction, or else the hash under which to enter a new one.
    #[inline(always)]
    fn find_value(&self, value: &ValueOp, ty: Ty) -> Result<Reg, u32> {
        let operation = Operation::generic(value.opcode, value.flags, ty, value.args());
        let hash = operation.hash(self.function);
        if self.workspace.shared.latest(hash).is_none() {
            return Err(hash);
        }
        match self
            .find_shared(&operation, hash)
            .map(|earlier| self.function.defs(earlier))
        {
            Some(&[Operand::Reg(result, _)]) => Ok(result),
            _ => Err(hash),
        }
    }

    #[inline(always)]
    fn push_value(&mut self, value: &mut ValueOp, def: Reg, hash: u32) {
        let mut data = self.function.beside(self.origin, value.opcode);
        data.flags = value.flags;
        value.operands[0] = def.into();
        let inst = self
            .function
            .make_value_inst(data, value.operands, 1 + value.arg_count);
        self.workspace.blocks[self.block.index()].body.push(inst);
        self.workspace.values[def].set_emitted(def, inst, value.opcode, self.block.into());
        self.workspace.shared.insert(hash, inst);
    }

    pub(crate) fn keep_as(&mut self, op: &Op, name: Name, is_shareable: bool) {
        let mut args = SmallVec::<[Operand; 4]>::from_slice(&op.args);
        for arg in &mut args {
            if let Operand::Reg(reg, _) = arg {
                *reg = self.materialize(*reg);
            }
        }
        if self.refusal.is_some() {
            return self.abandon(op);
        }
        let is_pinned = op.defs.iter().any(|&def| self.workspace.values[def].pinned);
        let mut hash = None;
        if let Some(&first) = op.defs.first().filter(|_| is_shareable && !is_pinned) {
            let mut operation = Operation::generic(op.opcode, op.flags, self.ty(first), &args);
            operation.name = name;
            let own_hash = operation.hash(self.function);
            if self
                .find_shared(&operation, own_hash)
                .is_some_and(|earlier| self.reuse(earlier, &op.defs))
            {
                return;
            }
            hash = Some(own_hash);
        }
        let mut data = InstData {
            flags: op.flags,
            name,
            ..InstData::new(op.opcode)
        };
        if let Some(mem) = op.mem {
            data.set_mems(mem, 1 + u8::from(op.has_second_mem));
        }
        let defs: SmallVec<[Operand; 4]> = op.defs.iter().map(|&def| def.into()).collect();
        let inst = self.push(data, &defs, &args);
        if op.opcode == Opcode::Target && is_shareable {
            self.workspace.marks[inst].pure = true;
        }
        if let Some(hash) = hash {
            self.workspace.shared.insert(hash, inst);
        }
    }

    /// Defines `defs` as the results of `earlier`, if it has the same types.
    fn reuse(&mut self, earlier: Inst, defs: &[Reg]) -> bool {
        let results = self.function.def_regs(earlier);
        if !results
            .map(|result| self.ty(result))
            .eq(defs.iter().map(|&def| self.ty(def)))
        {
            return false;
        }
        for (index, &def) in defs.iter().enumerate() {
            if let Some(result) = self.function.defs(earlier)[index].reg() {
                self.define(def, result);
            }
        }
        true
    }

    /// Appends an instruction whose registers are all materialized. It takes the debug location of its origin.
    pub(crate) fn push(&mut self, data: InstData, defs: &[Operand], args: &[Operand]) -> Inst {
        let origin = self.function.insts[self.origin].origin;
        let inst = self
            .function
            .make_inst(InstData { origin, ..data }, defs, args);
        let is_terminator = self.is_terminator(inst);
        self.workspace.blocks[self.block.index()].append(inst, is_terminator);
        self.note_defs(inst);
        if is_terminator {
            // `note_defs` knows only the input's terminators.
            self.function
                .def_regs(inst)
                .for_each(|def| self.workspace.values[def].home = None.into());
        }
        inst
    }

    #[inline]
    pub(crate) fn is_terminator(&self, inst: Inst) -> bool {
        self.legalizer.rules.ends_block(self.function, inst)
    }

    #[inline]
    pub(crate) fn note_defs(&mut self, inst: Inst) {
        let opcode = self.function.insts[inst].opcode;
        // Nothing can be appended to a block after one of its terminators, so a value defined there has no home.
        let home = Some(self.block)
            .filter(|_| !self.in_terminators || inst.index() >= self.input_insts)
            .into();
        for def in self.function.def_regs(inst) {
            self.workspace.values[def].set_emitted(def, inst, opcode, home);
        }
    }

    /// Keeps a pure input instruction with materialized arguments, unless the output already has its equal.
    pub(crate) fn keep_shared_input(&mut self, inst: Inst) {
        let Some(operation) = Operation::of(self.function, inst) else {
            return self.keep_input(inst);
        };
        let hash = operation.hash(self.function);
        if let Some(earlier) = self.find_shared(&operation, hash) {
            let defs: SmallVec<[_; 4]> = self.function.def_regs(inst).collect();
            if self.reuse(earlier, &defs) {
                return;
            }
        }
        self.keep_input(inst);
        // It may have been kept as a copy with other operands.
        let first = self.function.defs(inst)[0].reg();
        if let Some(kept) = first.and_then(|first| self.workspace.values[first].def.expand()) {
            self.workspace.shared.insert(hash, kept);
        }
    }

    /// An equal instruction that the current block can use.
    #[inline]
    pub(crate) fn find_shared(&self, operation: &Operation, hash: u32) -> Option<Inst> {
        let inst = self.workspace.shared.find(self.function, operation, hash)?;
        self.can_share(self.function.operands(inst)[0].reg()?)
            .then_some(inst)
    }

    /// The register of an equal constant that the current block can use, or else the hash under which to enter one.
    #[inline(always)]
    pub(crate) fn find_literal(&self, opcode: Opcode, ty: Ty, value: Operand) -> Result<Reg, u32> {
        let hash = Operation::generic(opcode, Flags::NONE, ty, &[value]).hash(self.function);
        let inst = self.workspace.shared.latest(hash).ok_or(hash)?;
        let &[Operand::Reg(reg, _), found] = self.function.operands(inst) else {
            return Err(hash);
        };
        let is_equal =
            self.function.insts[inst].opcode == opcode && found == value && self.ty(reg) == ty;
        (is_equal && self.can_share(reg)).then_some(reg).ok_or(hash)
    }

    /// Whether the current block can use an emitted register in place of computing its value again.
    #[inline(always)]
    pub(crate) fn can_share(&self, reg: Reg) -> bool {
        let value = &self.workspace.values[reg];
        let reaches = |home: Block| {
            home == self.block
                || self.subtarget.prefers(Preference::ShareAcrossBlocks)
                    && self.dominates(home, self.block)
        };
        !value.pinned && !self.is_at_function_start && value.home.expand().is_some_and(reaches)
    }
}
