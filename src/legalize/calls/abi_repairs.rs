//! What LLVM's translator leaves undone of a target's ABI, and its `calls` declaration asks for.

use crate::legalize::{Builder, Op};
use crate::mir::{Flags, Inst, Opcode, Operand, Symbol, name};

impl<'a> Builder<'a> {
    /// The variable that `inst` stands for a load of, if LLVM would not expand it.
    pub(crate) fn stack_guard_read_by(&self, inst: Inst) -> Option<&'a str> {
        if self.function.inst(inst).name != name!("LOAD_STACK_GUARD") {
            return None;
        }
        let convention = self.legalizer.rules.convention(self.subtarget)?;
        convention.stack_guard.as_deref()
    }

    /// Puts a plain load of `variable` in the place of `inst`.
    #[cold]
    pub(crate) fn load_stack_guard(&mut self, inst: Inst, variable: &str) {
        let access = self.function.inst(inst).mem();
        let (&[Operand::Reg(guard, _)], Some(access)) = (self.function.operands(inst), access)
        else {
            return self.refuse("it needs one result and a memory operand");
        };
        let symbol = self.symbol_operand(Symbol::global(variable));
        let pointer = self.default_pointer();
        let address = self.op_with(Opcode::GlobalValue, Flags::NONE, pointer, &[symbol]);
        let value = self.reg(self.ty(guard));
        self.emit(&Op::new(Opcode::Load, &[value], &[address.into()]).with_mem(access));
        self.define(guard, value);
    }
}
