//! From a function to a [`Program`].

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;

use super::program::{Action, Program, Role, Variable};
use super::step::State;
use super::term::Graph;
use super::{Semantics, Step, Value, meaning};
use crate::mir::{Block, Cfg, Function, Inst, Marks, Module, Opcode, Operand};
use crate::rules::Subtarget;

/// What the two functions of a comparison are translated in.
#[derive(Clone, Copy)]
pub(super) struct Setting<'g> {
    pub graph: &'g Graph,
    pub module: &'g Module,
    pub target: &'g dyn Semantics,
    pub subtarget: Option<&'g Subtarget>,
    pub choice: u32,
    pub trace: bool,
}

impl<'g> Setting<'g> {
    /// `before` is the program that `function` was made from. Fails with the reason.
    pub fn translate(
        self,
        function: &'g Function,
        role: Role,
        before: Option<&Program<'g>>,
        variables: &mut Vec<Variable<'g>>,
    ) -> Result<Program<'g>, String> {
        if function.layout().is_empty() {
            return Err("the function has no body".to_owned());
        }
        let cfg = Cfg::new(function);
        // Most loops carry nothing undefined. Assume so, and start again where that turns out wrong.
        let mut carried = [false; 2];
        loop {
            let mut step = self.step(function, role, variables.clone());
            step.inherited_objects = before.map(|before| before.stack_objects.clone());
            let mut translator = Translator::new(step, &cfg, carried, self.trace);
            let needed = translator.run()?;
            if needed == carried {
                let state = translator.step.state.into_inner();
                *variables = state.variables;
                return Ok(state.program);
            }
            carried = needed;
        }
    }

    pub fn step(
        self,
        function: &'g Function,
        role: Role,
        variables: Vec<Variable<'g>>,
    ) -> Step<'g> {
        let program = Program {
            function,
            blocks: Vec::new(),
            has_loop: false,
            uses_scratch: false,
            stack_objects: Vec::new(),
            hints: Vec::new(),
            constants: Vec::new(),
            choices: 1,
        };
        let state = State {
            program,
            values: vec![None; function.reg_count()],
            actions: Vec::new(),
            variable_index: variables
                .iter()
                .enumerate()
                .map(|(index, it)| (it.name.clone(), index))
                .collect(),
            variables,
            held: HashMap::new(),
            at_entry: true,
            memory_is_clean: [true; 2],
            constant_memory: Vec::new(),
            refusal: None,
            knows_all_registers: false,
        };
        let Setting {
            graph,
            module,
            target,
            subtarget,
            choice,
            ..
        } = self;
        let inst = Cell::new(None);
        let state = RefCell::new(state);
        Step {
            graph,
            role,
            module,
            function,
            target,
            subtarget,
            inst,
            choice,
            inherited_objects: None,
            state,
        }
    }
}

struct Translator<'g, 'c> {
    step: Step<'g>,
    order: &'c [Block],
    position: HashMap<Block, usize>,
    /// Whether undefined bits, and poison, may come round a loop.
    carried: [bool; 2],
    trace: bool,
    /// For each block, the PHIs that need moves.
    phis: Vec<Vec<(Inst, Value<'g>)>>,
}

impl<'g, 'c> Translator<'g, 'c> {
    fn new(step: Step<'g>, cfg: &'c Cfg, carried: [bool; 2], trace: bool) -> Self {
        let order = &cfg.order[..cfg.reachable];
        let position = order
            .iter()
            .enumerate()
            .map(|(index, &block)| (block, index))
            .collect();
        Translator {
            step,
            order,
            position,
            carried,
            trace,
            phis: vec![Vec::new(); order.len()],
        }
    }

    /// Returns what loops turned out to carry.
    fn run(&mut self) -> Result<[bool; 2], String> {
        let function = self.step.function;
        let next: HashMap<Block, Block> = function
            .layout()
            .windows(2)
            .map(|pair| (pair[0], pair[1]))
            .collect();
        let mut has_loop = false;
        let mut entry_repeats = false;
        for (index, &block) in self.order.iter().enumerate() {
            for successor in &function.block(block).successors {
                has_loop |= self.position[&successor.block] <= index;
                entry_repeats |= self.position[&successor.block] == 0;
            }
        }
        self.step.state.get_mut().program.has_loop = has_loop;
        self.step.state.get_mut().memory_is_clean = self.carried.map(|carried| !carried);
        for (index, &block) in self.order.iter().enumerate() {
            let state = self.step.state.get_mut();
            state.held.clear();
            state.at_entry = index == 0 && !entry_repeats;
            if index == 0 {
                self.step.target.enter(&self.step);
            }
            self.block(index, block, next.get(&block).copied())?;
            let state = self.step.state.get_mut();
            state
                .program
                .blocks
                .push((block, std::mem::take(&mut state.actions)));
        }
        let mut needed = self.link()?;
        for (needed, clean) in needed
            .iter_mut()
            .zip(self.step.state.get_mut().memory_is_clean)
        {
            *needed |= has_loop && !clean;
        }
        Ok(needed)
    }

    fn block(&mut self, index: usize, block: Block, next: Option<Block>) -> Result<(), String> {
        let function = self.step.function;
        for &inst in &function.block(block).insts {
            self.step.inst.set(Some(inst));
            if function.inst(inst).opcode == Opcode::Phi || function.opcode_name(inst) == "PHI" {
                self.phi(index, inst);
            } else if !self.step.target.define(&self.step) {
                meaning::define(&self.step, inst);
            }
            let step = &self.step;
            if let Some(reason) = step.state.borrow_mut().refusal.take() {
                return Err(format!("{}: {reason}", step.name()));
            }
            if step.graph.ill_typed.get() {
                return Err(format!("{}: its operands do not fit it", step.name()));
            }
            if ends_block(step.state.borrow().actions.last()) {
                return Ok(());
            }
            if self.trace {
                let regs = function.defs(inst).iter().filter_map(|def| def.reg());
                let results = regs
                    .map(|reg| (reg, step.read_virtual(reg, Marks::NONE)))
                    .collect();
                step.emit(Action::Trace { inst, results });
            }
        }
        match next.filter(|&next| {
            function
                .block(block)
                .successors
                .iter()
                .any(|to| to.block == next)
        }) {
            Some(next) => self
                .step
                .branch_if(Value::defined(self.step.graph.bool(true)), next),
            None => self.step.finish(),
        }
        Ok(())
    }

    fn phi(&mut self, index: usize, inst: Inst) {
        let step = &self.step;
        let mut masks = [false; 2];
        let mut ty = step.result_ty(0);
        for pair in step.operands().chunks_exact(2) {
            match pair[1].block().and_then(|block| self.position.get(&block)) {
                Some(&from) if from < index => {
                    let Some(value) = step.read(pair[0]) else {
                        return step.graph.mistyped(());
                    };
                    masks = [
                        masks[0] || !value.undef.is_zero(),
                        masks[1] || !value.poison.is_zero(),
                    ];
                    ty = if ty.bits() == 0 { value.ty } else { ty };
                }
                Some(_) => masks = [masks[0] || self.carried[0], masks[1] || self.carried[1]],
                None => {}
            }
        }
        let value = step.slots(ty, masks);
        step.set_result(0, value);
        self.phis[index].push((inst, value));
    }

    /// Gives each jump the position of its block, and its moves.
    fn link(&mut self) -> Result<[bool; 2], String> {
        let step = &self.step;
        let mut needed = self.carried;
        let function = step.function;
        let mut incoming: HashMap<(Inst, Block), Operand> = HashMap::new();
        for &(phi, _) in self.phis.iter().flatten() {
            let pairs = function.args(phi).chunks_exact(2);
            incoming.extend(pairs.filter_map(|pair| Some(((phi, pair[1].block()?), pair[0]))));
        }
        let mut blocks = std::mem::take(&mut step.state.borrow_mut().program.blocks);
        for (from, actions) in &mut blocks {
            for action in actions {
                let Action::Jump { to, moves, .. } = action else {
                    continue;
                };
                let block = Block::from_u32(*to as u32);
                if !function
                    .block(*from)
                    .successors
                    .iter()
                    .any(|successor| successor.block == block)
                {
                    return Err(
                        "a branch goes to a block that is not listed as a successor".to_owned()
                    );
                }
                *to = self.position[&block];
                for &(phi, into) in &self.phis[*to] {
                    let Some(&Operand::Reg(reg, marks)) = incoming.get(&(phi, *from)) else {
                        return Err("a PHI has no value for one of its predecessors".to_owned());
                    };
                    let value = step.resize(step.read_virtual(reg, marks), into.ty);
                    needed[0] |= into.undef.is_zero() && !value.undef.is_zero();
                    needed[1] |= into.poison.is_zero() && !value.poison.is_zero();
                    moves.push((into, value));
                }
            }
        }
        step.state.borrow_mut().program.blocks = blocks;
        Ok(needed)
    }
}

fn ends_block(action: Option<&Action>) -> bool {
    match action {
        Some(Action::Jump { condition, .. }) => condition.is_ones(),
        action => matches!(action, Some(Action::Stop { .. })),
    }
}
