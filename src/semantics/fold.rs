//! Constant folding, by the same meanings that the validator uses.

use super::program::Role;
use super::term::Graph;
use super::translate::Setting;
use super::{Operation, Semantics, meaning};
use crate::mir::{Function, Module, Ty};

#[derive(Clone, Copy)]
pub(crate) struct Folder<'a> {
    pub module: &'a Module,
    pub target: &'a dyn Semantics,
}

impl Folder<'_> {
    /// The result, if it is one defined number. Types have at most 64 bits; `function` gives the denormal mode.
    pub fn fold(
        self,
        function: &Function,
        operation: Operation,
        ty: Ty,
        args: &[(Ty, u64)],
    ) -> Option<u64> {
        let graph = Graph::default();
        let empty = Function::new(function.name());
        let setting = Setting {
            graph: &graph,
            module: self.module,
            target: self.target,
            subtarget: None,
            choice: 0,
            trace: false,
        };
        // Setting up costs as much as the function has registers, and only floats need its header.
        let is_float =
            (crate::mir::Opcode::Fadd..=crate::mir::Opcode::Fcmp).contains(&operation.opcode);
        let step = setting.step(
            if is_float { function } else { &empty },
            Role::Alone,
            Vec::new(),
        );
        let args: Vec<_> = args
            .iter()
            .map(|&(ty, bits)| step.constant(ty, bits))
            .collect();
        let results = meaning::pure(&step, operation, &[ty], &args)?;
        results[0]
            .as_constant()
            .filter(|_| step.state.borrow().actions.is_empty() && !graph.ill_typed.get())
    }
}
