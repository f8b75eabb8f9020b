//! `DBG_VALUE`s follow their values, and never cause an instruction to be emitted or kept.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::{HashMap, HashSet};

use crate::legalize::Builder;
use crate::legalize::view::{Slice, Source};
use crate::legalize::workspace::State;
use crate::mir::{Block, Cfg, Fragment, Inst, Marks, Opcode, Operand, Reg};

impl Builder<'_> {
    pub(crate) fn place_debug_value(&mut self, inst: Inst) {
        self.has_debug_values = true;
        self.workspace.blocks[self.block.index()].append(inst, self.in_terminators);
    }

    /// Runs once it is known which instructions stay.
    pub(crate) fn mend_debug_values(&mut self) {
        let cfg = Cfg::of(self.function);
        let mut homes = SecondaryMap::<Inst, PackedOption<Block>>::new();
        for &block in &self.function.layout {
            self.function.blocks[block]
                .insts
                .iter()
                .for_each(|&inst| homes[inst] = block.into());
        }
        for block in self.function.layout.clone() {
            let insts = std::mem::take(&mut self.function.blocks[block].insts);
            // A view may have been materialized after the DBG_VALUE that names it, which then waits for it.
            let mut to_come: HashSet<Inst> = insts.iter().copied().collect();
            let mut waiting: HashMap<Inst, Vec<Inst>> = HashMap::new();
            let mut mended = Vec::with_capacity(insts.len());
            for inst in insts {
                to_come.remove(&inst);
                if !self.function.insts[inst].opcode.is_debug_value() {
                    mended.push(inst);
                    mended.extend(waiting.remove(&inst).unwrap_or_default());
                    continue;
                }
                for debug in self.followed(inst) {
                    // LLVM may have sunk the value into a later block, past its DBG_VALUE.
                    let def_of = |arg: &Operand| self.workspace.values[arg.reg()?].def.expand();
                    let defs: Vec<Inst> = self
                        .function
                        .args(debug)
                        .iter()
                        .filter_map(def_of)
                        .collect();
                    let is_elsewhere = |home| !cfg.dominates(home, block);
                    let is_awaited =
                        |def: &&Inst| to_come.contains(*def) && !self.is_terminator(**def);
                    if defs
                        .iter()
                        .filter_map(|&def| homes[def].expand())
                        .any(is_elsewhere)
                    {
                        mended.push(self.without_location(debug));
                    } else if let Some(&def) = defs.iter().rfind(is_awaited) {
                        waiting.entry(def).or_default().push(debug);
                    } else {
                        mended.push(debug);
                    }
                }
            }
            self.function.blocks[block].insts = mended;
        }
    }

    /// The debug instructions that say what `inst` said.
    fn followed(&mut self, inst: Inst) -> Vec<Inst> {
        let mut args = self.function.args(inst).to_vec();
        for arg in &mut args {
            let Operand::Reg(reg, marks) = *arg else {
                continue;
            };
            *arg = match self.location(reg, marks) {
                Some(location) => location,
                None => match self.fragments(inst, reg) {
                    fragments if fragments.is_empty() => Operand::NO_REGISTER,
                    fragments => return fragments,
                },
            };
        }
        vec![self.function.with_args(inst, &args)]
    }

    fn without_location(&mut self, inst: Inst) -> Inst {
        let none = Operand::NO_REGISTER;
        let args: Vec<Operand> = self
            .function
            .args(inst)
            .iter()
            .map(|&arg| if arg.reg().is_some() { none } else { arg })
            .collect();
        self.function.with_args(inst, &args)
    }

    fn is_live(&self, reg: Reg) -> bool {
        self.workspace.values[reg]
            .def
            .expand()
            .is_some_and(|def| self.workspace.is_live(def))
    }

    fn location(&mut self, reg: Reg, marks: Marks) -> Option<Operand> {
        let value = Some(self.workspace.values[reg]).filter(|value| value.state == State::Ready)?;
        if let Some(real) = self.workspace.values[value.same]
            .real
            .expand()
            .filter(|&real| self.is_live(real))
        {
            return Some(Operand::Reg(real, marks));
        }
        // The address of a stack object needs no register.
        if let Some(def) = self.definition(reg)
            && self.function.insts[def].opcode == Opcode::FrameIndex
        {
            return self.function.args(def).first().copied();
        }
        let [only] = self.slices(reg)[..] else {
            return None;
        };
        self.slice_location(only)
    }

    /// A debugger reads a register from its lowest bit.
    fn slice_location(&self, slice: Slice) -> Option<Operand> {
        match slice.source {
            Source::Bits { reg, at: 0 } if self.is_live(reg) => Some(reg.into()),
            Source::Constant(value) if slice.len <= 64 => {
                Some(Operand::int(slice.len, value as i64))
            }
            _ => None,
        }
    }

    /// For a plain `DBG_VALUE` of a value that was split, one for each piece.
    fn fragments(&mut self, inst: Inst, reg: Reg) -> Vec<Inst> {
        let data = self.function.insts[inst];
        let mut args = self.function.args(inst).to_vec();
        let [_, Operand::Physical(..), _, Operand::Expression(whole)] = args[..] else {
            return Vec::new();
        };
        // A fragment counts from the variable's first byte, which in big-endian order is not where views count from.
        if self.workspace.values[reg].state != State::Ready || self.is_big_endian {
            return Vec::new();
        }
        let (offset, bits) = match whole {
            Fragment::WHOLE => (0, self.ty(reg).bits()),
            Fragment { offset, bits } => (offset, bits),
        };
        let mut slices = self.slices(reg);
        slices.retain(|slice| slice.start < bits);
        if slices
            .iter()
            .all(|&slice| self.slice_location(slice).is_none())
        {
            return Vec::new();
        }
        let fragment = |slice: Slice| {
            args[0] = self.slice_location(slice).unwrap_or(Operand::NO_REGISTER);
            let len = slice.len.min(bits - slice.start);
            args[3] = Operand::Expression(Fragment {
                offset: offset + slice.start,
                bits: len,
            });
            self.function.make_inst(data, &[], &args)
        };
        slices.into_iter().map(fragment).collect()
    }
}
