//! Where each register is defined, and how often it is read.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::{Block, Function, Inst, Operand, Reg};

/// Made in one walk. An [`Editor`](super::Editor) keeps one true while the function changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct DataFlow {
    pub(super) values: SecondaryMap<Reg, Value>,
    /// None for an instruction that is not in the function.
    pub(super) homes: SecondaryMap<Inst, PackedOption<Block>>,
    pub(super) has_debug_values: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Value {
    pub definition: PackedOption<Inst>,
    /// Debug instructions do not count.
    pub uses: u32,
    /// The register that its readers are to read instead.
    pub replacement: PackedOption<Reg>,
}

impl DataFlow {
    pub fn of(function: &Function) -> DataFlow {
        DataFlow::default().refilled(function)
    }

    /// That of `function`, in the storage of this one.
    pub(super) fn refilled(mut self, function: &Function) -> DataFlow {
        self.values.clear();
        self.values.resize(function.reg_count());
        self.homes.clear();
        self.homes.resize(function.insts.len());
        self.has_debug_values = false;
        for &block in function.layout() {
            for &inst in &function.block(block).insts {
                self.homes[inst] = block.into();
                self.add_operands(function, inst, |_, source| source);
            }
        }
        self
    }

    #[inline]
    pub(super) fn add(&mut self, function: &Function, block: Block, inst: Inst) {
        self.homes[inst] = block.into();
        self.add_operands(function, inst, Self::current);
    }

    #[inline(always)]
    fn add_operands(&mut self, function: &Function, inst: Inst, current: fn(&Self, Reg) -> Reg) {
        if function.is_debug(inst) {
            self.has_debug_values = true;
            return;
        }
        let def_count = function.inst(inst).def_count as usize;
        for (place, &operand) in function.operands(inst).iter().enumerate() {
            match operand {
                Operand::Reg(reg, marks) if place < def_count || marks.defines() => {
                    self.values[reg].definition = inst.into()
                }
                Operand::Reg(reg, _) => {
                    let source = current(self, reg);
                    self.values[source].uses += 1;
                }
                _ => {}
            }
        }
    }

    /// Of several, as a register with a class may have, the last.
    #[inline]
    pub fn definition(&self, reg: Reg) -> Option<Inst> {
        self.values[reg].definition.expand()
    }

    /// The register that has taken the place of `reg`, or else `reg`.
    #[inline]
    pub(super) fn current(&self, mut reg: Reg) -> Reg {
        while let Some(next) = self.values[reg].replacement.expand() {
            reg = next;
        }
        reg
    }
}
