//! Instructions of which nothing is known.

use std::fmt::Write;

use super::calls::{external_symbol, has_register_mask};
use crate::mir::{Marks, Operand, Ty};
use crate::semantics::program::Action;
use crate::semantics::{Step, Value};

/// Target-independent instructions that compute nothing.
const INERT: [&str; 5] = [
    "ADJCALLSTACK",
    "DBG_",
    "LIFETIME_",
    "CFI_INSTRUCTION",
    "CONVERGENCECTRL_",
];

/// One without effects is some function of its operands; any other is an event. Its name and those operands that are
/// not registers tell it from others.
pub(in crate::semantics) fn opaque(step: &Step) {
    let function = step.function;
    let mut name = step.name().to_owned();
    if INERT.iter().any(|prefix| name.starts_with(prefix)) || name == "IMPLICIT_DEF" {
        return;
    }
    step.note_unmodelled();
    let mut inputs = Vec::new();
    let mut outputs = step.results().to_vec();
    let mut blocks = Vec::new();
    for &operand in step.operands() {
        match operand {
            Operand::Reg(_, marks) | Operand::Physical(_, marks) if marks.defines() => {
                outputs.push(operand)
            }
            Operand::Reg(reg, _) if function.ty(reg) == Ty::TOKEN => {}
            Operand::Physical(_, marks) if marks.contains(Marks::UNDEF) => {}
            Operand::Block(block) => blocks.push(block),
            Operand::Imm(value) => _ = write!(name, " {value}"),
            Operand::Predicate(predicate) => _ = write!(name, " {}", predicate.name()),
            Operand::Symbol(_)
            | Operand::RegisterMask(_)
            | Operand::Subregister(_)
            | Operand::Metadata(_)
            | Operand::Expression(_)
            | Operand::WideFloat(..)
            | Operand::Opaque(_) => _ = write!(name, " {}", function.quote_operand(operand)),
            _ => inputs.extend(step.read(operand)),
        }
        if let Operand::Physical(register, marks) = operand
            && !marks.defines()
        {
            step.units(register.as_str())
                .into_iter()
                .for_each(|variable| step.emit(Action::Release { variable }));
        }
    }
    if step
        .inst()
        .is_some_and(|inst| has_register_mask(function, inst))
    {
        step.state.borrow_mut().forget_arguments();
    }
    let type_of = |output: &Operand| match *output {
        Operand::Reg(reg, _) => step.width_of(reg),
        Operand::Physical(register, _) => step.size_of_units(&step.units(register.as_str())),
        _ => Ty::S1,
    };
    let mut types: Vec<Ty> = outputs.iter().map(type_of).collect();
    let results: Vec<Value> = if step.opcode().is_pure() || step.opcode().is_lanewise() {
        (0..)
            .zip(types)
            .map(|(index, ty): (u32, _)| step.opaque(&format!("{name} #{index}"), ty, &inputs))
            .collect()
    } else {
        types.extend(blocks.iter().map(|_| Ty::S1));
        step.observe(&name, &inputs, &types)
    };
    for (&output, &value) in outputs.iter().zip(&results) {
        step.write(output, value, false);
    }
    for (&block, &taken) in blocks.iter().zip(&results[outputs.len()..]) {
        step.branch_if(taken, block);
    }
}

impl Step<'_> {
    pub(super) fn note_unmodelled(&self) {
        let Some(inst) = self.inst() else { return };
        let name = match external_symbol(self.function, inst) {
            Some(symbol) if !self.name().starts_with("INLINEASM") => {
                format!("{} &{symbol}", self.name())
            }
            _ => self.name().to_owned(),
        };
        let unmodelled = &mut self.program().unmodelled;
        unmodelled.entry(name).or_default().push(inst);
    }
}
