//! Runs one function on given registers and memory.

use std::fmt;

use super::execute::{Ending, Executor};
use super::inputs::{Inputs, describe_bytes};
use super::machine::Machine;
use super::number::Number;
use super::program::Role;
use super::term::{Graph, Id, Words, copy_bits, word_count};
use super::translate::Setting;
use super::{Semantics, Step, Value};
use crate::mir::{Function, Module, Ty};
use crate::rules::Subtarget;
use crate::text::print_inst;

const BACK_EDGES: u64 = 10_000_000;
/// A trace is held until the run ends.
const TRACED_BACK_EDGES: u64 = 10_000;

/// What it is not given is zero. Inexact operations give the nearest result.
///
/// ```
/// use gmir::semantics::{GenericSemantics, Interpreter};
///
/// let body = "%0:_(s32) = COPY $r0\n    %1:_(s32) = G_MUL %0, %0\n    $r0 = COPY %1";
/// let file = gmir::text::parse(&format!("name: square\nbody: |\n  bb.0:\n    {body}"), &gmir::text::AnyTarget)?;
/// let run = Interpreter::new(&GenericSemantics).with_register("r0", &[12]).run(&file.module, &file.functions[0])?;
/// assert_eq!(run.register("r0"), Some(&[144][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Interpreter<'a> {
    target: &'a dyn Semantics,
    subtarget: Option<&'a Subtarget>,
    registers: Vec<(String, Vec<u64>)>,
    memory: Vec<(u32, u64, Vec<u8>)>,
    trace: bool,
}

/// What came of a run. It displays as the trace, the effects, the stored bytes and the registers written.
#[derive(Clone, Debug, Default)]
pub struct Run {
    text: String,
    registers: Vec<(String, Vec<u64>)>,
    stored: std::collections::BTreeMap<(u32, u64), u8>,
    fault: Option<String>,
}

impl<'a> Interpreter<'a> {
    pub fn new(target: &'a dyn Semantics) -> Interpreter<'a> {
        Interpreter {
            target,
            subtarget: None,
            registers: Vec::new(),
            memory: Vec::new(),
            trace: false,
        }
    }

    /// The function's own subtarget, which meanings read through [`Step::subtarget`].
    pub fn with_subtarget(self, subtarget: &'a Subtarget) -> Self {
        Interpreter {
            subtarget: Some(subtarget),
            ..self
        }
    }

    /// `name` has no `$`; or it is a symbol such as `@table`, for its address. `words` come lowest first.
    pub fn with_register(mut self, name: &str, words: &[u64]) -> Self {
        self.registers.push((name.to_owned(), words.to_vec()));
        self
    }

    pub fn with_memory(mut self, space: u32, address: u64, bytes: &[u8]) -> Self {
        self.memory.push((space, address, bytes.to_vec()));
        self
    }

    /// Records the results of each instruction.
    pub fn with_trace(self) -> Self {
        Interpreter {
            trace: true,
            ..self
        }
    }

    /// Fails, with the reason, if the function has no meaning that gmir knows or lacks a register that was given.
    pub fn run(&self, module: &Module, function: &Function) -> Result<Run, String> {
        let graph = Graph::default();
        let mut variables = Vec::new();
        let setting = Setting {
            graph: &graph,
            module,
            target: self.target,
            subtarget: self.subtarget,
            choice: 0,
            trace: self.trace,
        };
        let program = setting.translate(function, Role::Alone, None, &mut variables)?;
        let mut inputs = self.inputs(&setting.step(function, Role::Alone, variables.clone()))?;
        let mut machine = Machine::new(&graph);
        inputs.load(&mut machine);
        let back_edges = if self.trace {
            TRACED_BACK_EDGES
        } else {
            BACK_EDGES
        };
        let execution =
            Executor::new(&mut machine, &mut inputs, None).run(&program, &variables, back_edges);

        let mut run = Run::default();
        for (inst, results) in &execution.trace {
            let values: Vec<String> = results
                .iter()
                .map(|(reg, value)| format!("{} = {value}", function.reg_name(*reg)))
                .collect();
            run.text += &format!(
                "{}{}{}\n",
                print_inst(function, *inst),
                if values.is_empty() { "" } else { "  ; " },
                values.join(", ")
            );
        }
        for (index, event) in execution.events.iter().enumerate() {
            let byte = |parts: &[u8; 3]| {
                Number {
                    ty: Ty::S8,
                    parts: parts.map(|part| [part.into()].into_iter().collect()),
                }
                .to_string()[2..]
                    .to_owned()
            };
            run.text += &describe_bytes(
                event
                    .stored
                    .iter()
                    .map(|(&address, parts)| (address, byte(parts))),
            );
            run.stored.extend(
                event
                    .stored
                    .iter()
                    .map(|(&address, parts)| (address, parts[0])),
            );
            if index + 1 < execution.events.len() {
                run.text += &format!(
                    "{}({})\n",
                    event.name,
                    event
                        .operands
                        .iter()
                        .map(Number::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                );
            }
        }
        run.fault = match execution.ending {
            Ending::Undefined {
                inst: Some(inst),
                reason,
            } => Some(format!(
                "undefined behaviour: `{}` {reason}",
                print_inst(function, inst)
            )),
            Ending::Undefined { reason, .. } => {
                Some(format!("undefined behaviour: the function {reason}"))
            }
            Ending::OutOfTime => Some(format!("stopped after {back_edges} trips round loops")),
            Ending::Trapped => Some("trapped".to_owned()),
            Ending::Returned => None,
        };
        for ((value, is_result), variable) in execution.variables.iter().zip(&variables) {
            run.registers.push((
                variable.name.trim_start_matches('$').to_owned(),
                value.parts[0].to_vec(),
            ));
            if *is_result && run.fault.is_none() {
                run.text += &format!("{} = {value}\n", variable.name);
            }
        }
        Ok(run)
    }

    fn inputs(&self, step: &Step) -> Result<Inputs, String> {
        let graph = step.graph;
        let mut inputs = Inputs::default();
        let known = graph.len() as Id;
        for (name, words) in &self.registers {
            let symbol = (0..known)
                .map(|id| graph.term(id))
                .find(|term| term.input_name().as_ref() == Some(name));
            let units = || {
                step.units(name)
                    .into_iter()
                    .map(|unit| step.state.borrow().variables[unit].initial.bits)
                    .collect()
            };
            let units: Vec<_> = symbol.map_or_else(units, |symbol| vec![symbol]);
            if units.iter().all(|unit| unit.id >= known) {
                return Err(format!("the function does not use `{name}`"));
            }
            let mut words = words.clone();
            let extension = words.last().map_or(0, |&top| ((top as i64) >> 63) as u64);
            words.resize(
                words
                    .len()
                    .max(word_count(units.iter().map(|unit| unit.width).sum())),
                extension,
            );
            let mut at = 0;
            for unit in units {
                let mut part = Words::from_elem(0, word_count(unit.width));
                copy_bits(&mut part, 0, &words, at, unit.width);
                inputs.terms.insert(unit.id, part);
                at += unit.width;
            }
        }
        for (space, address, bytes) in &self.memory {
            let ty = Ty::pointer(*space, step.module.pointer_bits(*space));
            let pointer: Value = self
                .target
                .canonical_pointer(step, step.constant(ty, *address));
            let start = pointer.as_constant().unwrap_or(*address);
            inputs.memory.extend(
                (0..).zip(bytes).map(|(offset, &byte)| {
                    ((pointer.ty.space(), start.wrapping_add(offset)), byte)
                }),
            );
        }
        Ok(inputs)
    }
}

impl Run {
    /// The words, lowest first, that a register of one piece holds at the end. `name` has no `$`.
    pub fn register(&self, name: &str) -> Option<&[u64]> {
        self.registers
            .iter()
            .find(|register| register.0 == name)
            .map(|register| &register.1[..])
    }

    /// The last byte that was stored at an address of a canonical address space.
    pub fn stored(&self, space: u32, address: u64) -> Option<u8> {
        self.stored.get(&(space, address)).copied()
    }

    /// Why the function did not return: a trap, undefined behaviour, or the limit on loops.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)?;
        self.fault
            .iter()
            .try_for_each(|fault| writeln!(f, "{fault}"))
    }
}
