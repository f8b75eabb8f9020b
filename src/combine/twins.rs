//! Lets target instructions share the copies that bring a value into a class.
//!
//! A target instruction reads each value through a copy in a class, and gives its result through a copy out of one. In
//! a run of such instructions, those copies would be most of the block, and each later pass would pay for them.

use cranelift_entity::EntityRef;

use super::pass::Pass;
use crate::mir::{Inst, Name, Operand, Reg};

impl Pass<'_, '_> {
    /// A register of `class` that holds `value`, and that the pass has made earlier in this block.
    pub fn twin_in_class(&self, value: Reg, class: Name) -> Option<Reg> {
        let function = &*self.function;
        let twin = self.workspace.twins[value].expand()?;
        let home = function.home(function.definition(twin)?);
        (function.reg(twin).class == class && home == Some(self.block)).then_some(twin)
    }

    /// For a copy that stays. It has been visited, so it stands before all that rules make from now on.
    pub fn note_twins(&mut self, copy: Inst) {
        let function = &*self.function;
        let &[Operand::Reg(to, _), Operand::Reg(from, _)] = function.operands(copy) else {
            return;
        };
        // LLVM makes better code of a word that has a copy for each reader.
        if function.ty(to).bits() <= self.context.subtarget.word().bits() {
            return;
        }
        // Unlike those of the input, a new register with a class has just one definition.
        let is_twin = |reg: Reg| reg.index() >= self.first_new && !self.is_plain(reg);
        let (value, twin) = match (is_twin(to), is_twin(from)) {
            (false, true) => (to, from),
            // LLVM folds a uniform value into each reader.
            (true, false) if self.is_divergent(from) => (from, to),
            _ => return,
        };
        if self.is_plain(value) {
            self.workspace.twins[value] = twin.into();
        }
    }
}
