//! Putting legal instructions into the output, each pure operation once.

use std::hash::{Hash, Hasher};

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::workspace::{State, Value};
use super::{Builder, Op};
use crate::mir::{Effects, Flags, Inst, InstData, Opcode, Operand, Text, Ty};

/// What makes two pure instructions the same.
pub(super) struct Operation<'a> {
    pub opcode: Opcode,
    pub name: Text,
    pub flags: Flags,
    pub result: Ty,
    pub args: &'a [Operand],
}

impl Operation<'_> {
    #[inline]
    pub fn hash(&self) -> u64 {
        let mut hasher = Mixer(self.result.packed() ^ ((self.opcode as u64) << 48));
        for arg in self.args {
            match *arg {
                Operand::Reg(reg, _) => hasher.write_u64(reg.as_u32().into()),
                Operand::Int { value, .. } => hasher.write_u64(value as u64),
                other => other.hash(&mut hasher),
            }
        }
        hasher.finish()
    }
}

/// Unseeded, unlike the library's hashers, and as cheap as the few words that it is given.
struct Mixer(u64);

#[inline(always)]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state.rotate_left(29) ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl Builder<'_> {
    /// Emits `op` as it is, without asking the tables.
    pub fn keep(&mut self, op: &Op) {
        let is_shareable =
            op.opcode.is_pure() && !matches!(op.opcode, Opcode::IntrinsicConvergent | Opcode::Copy);
        self.keep_as(op, Text::EMPTY, is_shareable);
    }

    pub(super) fn keep_as(&mut self, op: &Op, name: Text, is_shareable: bool) {
        let mut args = SmallVec::<[Operand; 4]>::from_slice(&op.args);
        for arg in &mut args {
            if let Operand::Reg(reg, _) = arg {
                *reg = self.materialize(*reg);
            }
        }
        if self.refusal.is_some() {
            return self.abandon(op);
        }
        let is_pinned = op.defs.iter().any(|&def| self.ws.values[def].pinned);
        let result = op
            .defs
            .first()
            .filter(|_| is_shareable && !is_pinned)
            .map(|&def| self.ty(def));
        let operation = result.map(|result| Operation {
            opcode: op.opcode,
            name,
            flags: op.flags,
            result,
            args: &args,
        });
        let hash = operation.as_ref().map(Operation::hash);
        if let Some(earlier) = operation
            .zip(hash)
            .and_then(|(operation, hash)| self.find_shared(&operation, hash))
        {
            let types = self
                .f
                .defs(earlier)
                .iter()
                .filter_map(|def| def.reg())
                .map(|def| self.ty(def));
            if types.eq(op.defs.iter().map(|&def| self.ty(def))) {
                for (index, &def) in op.defs.iter().enumerate() {
                    self.f.defs(earlier)[index]
                        .reg()
                        .inspect(|&value| self.define(def, value));
                }
                return;
            }
        }
        let mut data = InstData {
            flags: op.flags,
            name,
            ..InstData::new(op.opcode)
        };
        if let Some(mem) = op.mem {
            data.set_mems(mem, 1 + u8::from(op.has_second_mem));
        }
        let inst = match op.defs[..] {
            [def] => self.push(data, &[def.into()], &args),
            _ => self.push(
                data,
                &op.defs
                    .iter()
                    .map(|&def| def.into())
                    .collect::<SmallVec<[Operand; 4]>>(),
                &args,
            ),
        };
        if op.opcode == Opcode::Target && is_shareable {
            self.ws.marks[inst].pure = true;
        }
        if let Some(hash) = hash {
            self.share(hash, inst);
        }
    }

    /// Appends an instruction whose registers are all materialized. It takes the debug location of its origin.
    pub(super) fn push(&mut self, data: InstData, defs: &[Operand], args: &[Operand]) -> Inst {
        let InstData {
            trailer, position, ..
        } = self.f.insts[self.origin];
        let inst = self.f.make_inst(
            InstData {
                trailer,
                position,
                ..data
            },
            defs,
            args,
        );
        let is_terminator = self.is_terminator(inst);
        let block = &mut self.ws.blocks[self.block.index()];
        if is_terminator {
            &mut block.terminators
        } else {
            &mut block.body
        }
        .push(inst);
        self.note_defs(inst);
        if is_terminator {
            // Nothing can be appended to this block after the definition.
            self.f
                .defs(inst)
                .iter()
                .filter_map(|def| def.reg())
                .for_each(|def| self.ws.values[def].home = None.into());
        }
        inst
    }

    #[inline]
    pub(super) fn is_terminator(&self, inst: Inst) -> bool {
        let data = &self.f.insts[inst];
        match data.opcode {
            Opcode::Target => {
                let name = self.f.text(data.name);
                let branches =
                    name != "PHI" && self.f.args(inst).iter().any(|arg| arg.block().is_some());
                branches || self.legalizer.rules.is_terminator(name)
            }
            opcode => opcode.effects() == Effects::Branch && opcode != Opcode::InvokeRegionStart,
        }
    }

    pub(super) fn note_defs(&mut self, inst: Inst) {
        let home = Some(self.block)
            .filter(|_| !self.in_terminators || inst.index() >= self.input_insts)
            .into();
        for def in self.f.defs(inst).iter().filter_map(|def| def.reg()) {
            let value = &mut self.ws.values[def];
            *value = Value {
                state: State::Ready,
                real: def.into(),
                def: inst.into(),
                home,
                ..*value
            };
        }
    }

    /// Keeps a pure input instruction with materialized arguments, unless the output already has its equal.
    pub(super) fn pass_shared(&mut self, inst: Inst) {
        let InstData { opcode, flags, .. } = self.f.insts[inst];
        let Some(first) = self.f.defs(inst)[0].reg() else {
            return self.pass(inst);
        };
        let operation = Operation {
            opcode,
            name: Text::EMPTY,
            flags,
            result: self.ty(first),
            args: self.f.args(inst),
        };
        let hash = operation.hash();
        let Some(earlier) = self.find_shared(&operation, hash) else {
            self.pass(inst);
            return self.share(hash, self.ws.values[first].def.unwrap());
        };
        for index in 0..self.f.defs(inst).len() {
            if let (Some(def), Some(value)) = (
                self.f.defs(inst)[index].reg(),
                self.f.defs(earlier)[index].reg(),
            ) {
                self.define(def, value);
            }
        }
    }

    /// An equal instruction that the current block can use.
    pub(super) fn find_shared(&self, operation: &Operation, hash: u64) -> Option<Inst> {
        let &(_, inst) = self.ws.shared.find(hash, |entry| entry.0 == hash)?;
        let data = &self.f.insts[inst];
        let result = self.f.defs(inst)[0].reg()?;
        let is_equal = (data.opcode, data.name, data.flags)
            == (operation.opcode, operation.name, operation.flags)
            && self.ty(result) == operation.result
            && self.f.args(inst) == operation.args;
        let value = &self.ws.values[result];
        (is_equal && !value.pinned && self.dominates(value.home.expand()?, self.block))
            .then_some(inst)
    }

    /// The latest instruction with a hash displaces any earlier one, which its block could not use.
    fn share(&mut self, hash: u64, inst: Inst) {
        self.ws
            .shared
            .entry(hash, |entry| entry.0 == hash, |entry| entry.0)
            .insert((hash, inst));
    }
}
