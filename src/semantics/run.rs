//! Runs one function on given registers and memory.

use std::fmt;

use itertools::Itertools;

use super::execute::{Ending, Execution, Executor, Patience, Traced};
use super::inputs::{Inputs, LaneInputs, describe_bytes, private_space};
use super::machine::Machine;
use super::number::Number;
use super::program::Variable;
use super::term::{Graph, Id, Term, Words, copy_bits, low_mask, word_count};
use super::translate::{Setting, Source};
use super::wave::LANE_INDEX;
use super::{Semantics, Step, Wave};
use crate::mir::{Function, Module, Ty};
use crate::rules::Subtarget;

const BACK_EDGES: u64 = 10_000_000;
/// A trace is held until the run ends.
const TRACED_BACK_EDGES: u64 = 10_000;

/// What it is not given is zero. Inexact operations give the nearest result.
///
/// ```
/// use gmir::internal::semantics::{GenericSemantics, Interpreter};
///
/// let body = "%0:_(s32) = COPY $r0\n    %1:_(s32) = G_MUL %0, %0\n    $r0 = COPY %1";
/// let file = gmir::internal::text::parse(&format!("name: square\nbody: |\n  bb.0:\n    {body}"), &gmir::internal::text::AnyTarget)?;
/// let mut interpreter = Interpreter::new(&GenericSemantics);
/// interpreter.registers.push(("r0".into(), vec![vec![12]]));
/// let run = interpreter.run(&file.module, &file.functions[0])?;
/// assert_eq!(run.register("r0"), Some(&[144][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Interpreter<'a> {
    target: &'a dyn Semantics,
    /// The function's own, which meanings read through `Step::subtarget`.
    pub subtarget: Option<&'a Subtarget>,
    /// Each name, with one value or one for each running lane in turn. A name has no `$`; or it is a symbol such as
    /// `@table`, for its address. A value's words come lowest first.
    pub registers: Vec<(String, Vec<Vec<u64>>)>,
    /// The lanes that run at the start, with a bit for each. Without it, as many run, from lane 0, as there are values.
    pub mask: Option<u64>,
    /// Each address space and address, with the bytes from there up.
    pub memory: Vec<(u32, u64, Vec<u8>)>,
    /// Whether the results of each instruction are recorded.
    pub trace: bool,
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
    /// One that runs a lone lane, with no trace.
    pub fn new(target: &'a dyn Semantics) -> Interpreter<'a> {
        Interpreter {
            target,
            subtarget: None,
            registers: Vec::new(),
            mask: None,
            memory: Vec::new(),
            trace: false,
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
            fills_undefined: false,
            trace: self.trace,
        };
        let mask = self.mask()?;
        let wave = self.wave(function, mask)?;
        let source = Source {
            wave: wave.as_ref(),
            ..Source::alone(function)
        };
        let program = setting.translate(source, &mut variables)?;
        let mut inputs = self.inputs(
            &setting.step(source, variables.clone()),
            wave.as_ref(),
            mask,
        )?;
        let mut machine = Machine::new(&graph, &[&program]);
        inputs.load(&mut machine);
        let back_edges = if self.trace {
            TRACED_BACK_EDGES
        } else {
            BACK_EDGES
        };
        let patience = Patience {
            back_edges,
            work: u64::MAX,
            effects: usize::MAX,
        };
        let execution =
            Executor::new(&mut machine, &mut inputs, None, &program, &variables).run(patience);

        let mut run = Run {
            fault: fault(function, execution.ending, back_edges),
            ..Run::default()
        };
        for traced in &execution.trace {
            run.add_trace(function, traced, wave.as_ref());
        }
        run.add_effects(&execution);
        run.add_registers(&execution, &variables);
        if execution.mask != mask && run.fault.is_none() {
            run.text += &format!("lanes = {:#x}\n", execution.mask);
        }
        Ok(run)
    }

    fn mask(&self) -> Result<u64, String> {
        let most = self
            .registers
            .iter()
            .map(|register| register.1.len())
            .max()
            .unwrap_or(1);
        let mask = self.mask.unwrap_or(low_mask(most.clamp(1, 64) as u32));
        let lanes = mask.count_ones() as usize;
        match self
            .registers
            .iter()
            .find(|register| ![1, lanes].contains(&register.1.len()))
        {
            _ if lanes == 0 => Err("no lane is switched on".to_owned()),
            Some((name, values)) => Err(format!(
                "`{name}` has {} values, and {lanes} lanes run",
                values.len()
            )),
            None => Ok(mask),
        }
    }

    fn wave(&self, function: &Function, mask: u64) -> Result<Option<Wave>, String> {
        match self.target.wave(function, self.subtarget) {
            Some(wave) if mask & !low_mask(wave.lanes) != 0 => {
                Err(format!("a wave has only {} lanes", wave.lanes))
            }
            None if mask != 1 => Err("the target has only one lane".to_owned()),
            wave => Ok(wave.filter(|wave| wave.is_needed || mask != 1)),
        }
    }

    fn inputs(&self, step: &Step, wave: Option<&Wave>, mask: u64) -> Result<Inputs, String> {
        let graph = step.graph;
        let known = graph.len() as Id;
        let named = |name: &str| {
            (0..known)
                .map(|id| graph.term(id))
                .find(|term| term.input_name().as_deref() == Some(name))
        };
        let mut inputs = Inputs::default();
        let index_input = named(LANE_INDEX).map(|term| term.id);
        let indices = (0..64).filter(|index| wave.is_some() && mask >> index & 1 != 0);
        inputs.lanes = indices
            .map(|index| LaneInputs::new(index, index_input))
            .collect();
        for (name, values) in &self.registers {
            let initial = |unit: usize| step.state.borrow().variables[unit].initial.bits;
            let units: Vec<Term> = match named(name) {
                Some(symbol) => vec![symbol],
                None => step.units(name).into_iter().map(initial).collect(),
            };
            if units.iter().all(|unit| unit.id >= known) {
                return Err(format!("the function does not use `{name}`"));
            }
            let is_per_lane = wave
                .zip(units[0].input_name())
                .is_some_and(|(wave, name)| wave.is_lane_input(&name));
            match &values[..] {
                [words] => inputs.terms.extend(split(words, &units)),
                _ if !is_per_lane => return Err(format!("`{name}` has one value for all lanes")),
                _ => inputs
                    .lanes
                    .iter_mut()
                    .zip(values)
                    .for_each(|(lane, words)| lane.terms.extend(split(words, &units))),
            }
        }
        let lanes: Vec<u32> = inputs.lane_indices().collect();
        for (space, address, bytes) in &self.memory {
            let ty = Ty::pointer(*space, step.module.pointer_bits(*space));
            let pointer = self
                .target
                .canonical_pointer(step, step.constant(ty, *address));
            let start = pointer.as_constant().unwrap_or(*address);
            let is_private = wave.is_some_and(|wave| wave.private_memory.contains(&start));
            for &lane in if is_private { &lanes[..] } else { &[0] } {
                let space = private_space(pointer.ty.space(), lane);
                let addresses = (0..).map(|offset| (space, start.wrapping_add(offset)));
                inputs.memory.extend(addresses.zip(bytes.iter().copied()));
            }
        }
        Ok(inputs)
    }
}

/// The part of a number that each of `units` holds. The number is extended with its sign.
fn split(words: &[u64], units: &[Term]) -> Vec<(Id, Words)> {
    let sign = words.last().map_or(0, |&top| ((top as i64) >> 63) as u64);
    let mut words = words.to_vec();
    words.resize(
        words.len() + word_count(units.iter().map(|unit| unit.width).sum()),
        sign,
    );
    let mut offset = 0;
    let part = |unit: &Term| {
        let mut part = Words::from_elem(0, word_count(unit.width));
        copy_bits(&mut part, 0, &words, offset, unit.width);
        offset += unit.width;
        (unit.id, part)
    };
    units.iter().map(part).collect()
}

fn fault(function: &Function, ending: Ending, back_edges: u64) -> Option<String> {
    Some(match ending {
        Ending::Undefined {
            inst: Some(inst),
            reason,
        } => format!("undefined behaviour: `{}` {reason}", function.quote(inst)),
        Ending::Undefined { reason, .. } => format!("undefined behaviour: the function {reason}"),
        Ending::OutOfTime => format!("stopped after {back_edges} trips round loops"),
        Ending::Trapped => "trapped".to_owned(),
        Ending::Returned | Ending::Left(_) => return None,
    })
}

fn list<'n>(numbers: impl IntoIterator<Item = &'n Number>) -> String {
    numbers.into_iter().join(", ")
}

impl Run {
    fn add_trace(&mut self, function: &Function, traced: &Traced, wave: Option<&Wave>) {
        if let Some(wave) = wave {
            self.text += &format!(
                "[{:0digits$x}] ",
                traced.mask,
                digits = wave.lanes.div_ceil(4) as usize
            );
        }
        self.text += &function.quote(traced.inst);
        let results = traced
            .results
            .iter()
            .filter(|(_, values)| !values.is_empty());
        for (index, (reg, values)) in results.enumerate() {
            let separator = if index == 0 { "  ; " } else { ", " };
            self.text += &format!("{separator}{} = {}", function.reg_name(*reg), list(values));
        }
        self.text += "\n";
    }

    fn add_effects(&mut self, execution: &Execution) {
        let is_alone = execution.lanes.len() == 1;
        for lane in &execution.lanes {
            let label = if is_alone {
                String::new()
            } else {
                format!("lane {}: ", lane.index)
            };
            for (index, event) in lane.events.iter().enumerate() {
                self.text += &describe_bytes(
                    event
                        .stored
                        .iter()
                        .map(|(&address, stored)| (address, stored.byte)),
                );
                if index + 1 < lane.events.len() {
                    self.text += &format!("{label}{}({})\n", event.name, list(&event.operands));
                }
            }
        }
        let stored = execution
            .memory
            .iter()
            .map(|(&address, stored)| (address, stored.byte));
        if !is_alone {
            self.text += &describe_bytes(stored.clone());
        }
        self.stored = stored.map(|(address, byte)| (address, byte[0])).collect();
    }

    fn add_registers(&mut self, execution: &Execution, variables: &[Variable]) {
        for (index, variable) in variables.iter().enumerate() {
            let in_lanes = || execution.lanes.iter().map(|lane| &lane.variables[index]);
            let name = variable.name.trim_start_matches('$').to_owned();
            self.registers.push((
                name,
                execution.lanes[0].variables[index].0.parts[0].to_vec(),
            ));
            if self.fault.is_none() && in_lanes().any(|(_, is_result)| *is_result) {
                self.text += &format!(
                    "{} = {}\n",
                    variable.name,
                    list(in_lanes().map(|(value, _)| value))
                );
            }
        }
    }

    /// The words, lowest first, that a register of one piece holds at the end, in the first lane. `name` has no `$`.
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
