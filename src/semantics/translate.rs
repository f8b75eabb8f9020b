//! From a function to a [`Program`].

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::local::Part;
use super::program::{Action, Move, Program, Role, Variable};
use super::step::State;
use super::term::{Graph, Id};
use super::wave::WaveState;
use super::{Semantics, Step, Storage, Value, Wave, meaning};
use crate::mir::{Block, Cfg, Function, Inst, Marks, Module, Name, Operand, Reg, Ty};
use crate::rules::Subtarget;

/// What the two functions of a comparison are translated in.
#[derive(Clone, Copy)]
pub(super) struct Setting<'g> {
    pub graph: &'g Graph,
    pub module: &'g Module,
    pub target: &'g dyn Semantics,
    pub subtarget: Option<&'g Subtarget>,
    pub choice: u32,
    /// See [`Step::fills_undefined`].
    pub fills_undefined: bool,
    pub trace: bool,
}

/// A function to translate, and its place in a pair.
#[derive(Clone, Copy)]
pub(super) struct Source<'g> {
    pub function: &'g Function,
    pub role: Role,
    /// `None` to run a lone lane.
    pub wave: Option<&'g Wave>,
    pub other: Option<&'g Function>,
    /// For a pass's output, the program of its input.
    pub before: Option<&'g Program<'g>>,
    /// `None` for all of the function.
    pub part: Option<Part<'g>>,
}

impl<'g> Source<'g> {
    pub fn alone(function: &'g Function) -> Source<'g> {
        Source {
            function,
            role: Role::Alone,
            wave: None,
            other: None,
            before: None,
            part: None,
        }
    }
}

impl<'g> Setting<'g> {
    /// Fails with the reason.
    pub fn translate(
        self,
        source: Source<'g>,
        variables: &mut Vec<Variable<'g>>,
    ) -> Result<Program<'g>, String> {
        let function = source.function;
        if function.layout().is_empty() {
            return Err("the function has no body".to_owned());
        }
        let cfg = Cfg::of(function);
        // Most loops carry nothing undefined. Assume so, and start again where that turns out wrong.
        let mut carried = [false; 2];
        loop {
            let step = self.step(source, variables.clone());
            let mut translator = Translator::new(step, &cfg, carried, self.trace);
            let needed = translator.run()?;
            if needed == carried {
                let mut state = translator.step.state.into_inner();
                if source.part.is_some() {
                    state.program.pieces.values = state.values;
                }
                *variables = state.variables;
                return Ok(state.program);
            }
            carried = needed;
        }
    }

    pub fn step(self, source: Source<'g>, variables: Vec<Variable<'g>>) -> Step<'g> {
        let function = source.function;
        let mut program = Program::new(function);
        program.is_input = source.role == Role::Before;
        if let Some(before) = source.before {
            program.placement = before.placement.clone();
        }
        if let Some(wave) = source.wave {
            program.private_memory = wave.private_memory.clone();
            program.has_banks = wave.has_banks;
        }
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
            written: HashMap::new(),
            outgoing: Default::default(),
            block: None,
            position: 0,
            is_in_loop: false,
            first_term_of_block: 0,
            wave: source.wave.map(WaveState::new),
            library_ordering: None,
            remembered: HashMap::new(),
            at_entry: true,
            memory_is_clean: [true; 2],
            refusal: None,
            knows_all_registers: false,
        };
        Step {
            graph: self.graph,
            role: source.role,
            module: self.module,
            function,
            target: self.target,
            subtarget: self.subtarget,
            inst: Cell::new(None),
            choice: self.choice,
            fills_undefined: self.fills_undefined,
            other: source.other,
            before: source.before,
            part: source.part,
            state: RefCell::new(state),
        }
    }
}

struct Translator<'g, 'c> {
    step: Step<'g>,
    cfg: &'c Cfg,
    order: &'c [Block],
    position: HashMap<Block, usize>,
    /// Whether undefined bits, and poison, may come round a loop.
    carried: [bool; 2],
    trace: bool,
    /// For each block, the PHIs that need moves.
    phis: Vec<Vec<Phi<'g>>>,
    /// The registers that are defined after an edge has left their block from a call.
    late: HashMap<Reg, Vec<Edge>>,
}

#[derive(Clone, Copy)]
struct Phi<'g> {
    inst: Inst,
    value: Value<'g>,
    storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Edge {
    from: Block,
    to: Block,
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
            cfg,
            late: HashMap::new(),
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
        let is_in_loop = self.blocks_in_loops();
        let has_loop = is_in_loop.contains(&true);
        self.step.state.get_mut().program.has_loop = has_loop;
        self.step.state.get_mut().memory_is_clean = self.carried.map(|carried| !carried);
        let part = self.step.part;
        if let Some(part) = part {
            self.step.free_cut_twins(part);
        }
        for (index, &block) in self.order.iter().enumerate() {
            let state = self.step.state.get_mut();
            let is_head = part.is_some_and(|part| part.is_head(block));
            if is_head {
                state.program.pieces.heads.insert(block, index);
            }
            state.held.clear();
            state.forget_arguments();
            state.block = Some(block);
            state.is_in_loop = is_in_loop[index];
            state.at_entry = is_head || index == 0 && !is_in_loop[0];
            let first_term = self.step.graph.len() as Id;
            state.first_term_of_block = first_term;
            if index == 0 {
                self.step.target.enter(&self.step);
            }
            self.block(index, block, next.get(&block).copied())?;
            let state = self.step.state.get_mut();
            // A piece may be run again though it is in no loop, if one lies around it in the order of the blocks.
            if is_in_loop[index] || part.is_some() {
                state
                    .program
                    .loop_terms
                    .push(first_term..self.step.graph.len() as Id);
            }
            if let Some(wave) = &mut state.wave {
                wave.pending = None;
            }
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

    /// In reverse post-order, every cycle lies within the spans of the edges that go backward.
    fn blocks_in_loops(&self) -> Vec<bool> {
        let mut is_in_loop = vec![false; self.order.len()];
        let mut earliest_target = usize::MAX;
        for (index, &block) in self.order.iter().enumerate().rev() {
            let successors = &self.step.function.block(block).successors;
            let targets = successors
                .iter()
                .map(|successor| self.position[&successor.block]);
            earliest_target = targets.fold(earliest_target, usize::min);
            is_in_loop[index] = earliest_target <= index;
        }
        is_in_loop
    }

    fn block(&mut self, index: usize, block: Block, next: Option<Block>) -> Result<(), String> {
        let function = self.step.function;
        let invoke = meaning::invoke(function, block);
        let part = self.step.part;
        if part.is_none_or(|part| part.is_whole(block)) {
            self.step.inst.set(None);
            self.step.need_thread_locals(block);
        }
        let mut early_edges = Vec::new();
        for (position, &inst) in function.block(block).insts.iter().enumerate() {
            if part.is_some_and(|part| !part.has(inst)) {
                continue;
            }
            self.step.inst.set(Some(inst));
            self.step.state.get_mut().position = position;
            let opening = part.map(|part| self.step.open_definition(part, inst));
            if function.is_phi(inst) {
                self.phi(index, inst);
            } else {
                self.instruction(block, inst, &early_edges);
            }
            if let Some(opening) = opening {
                self.step.close_definition(opening);
            }
            if let Some((_, pad)) = invoke.filter(|&(call, _)| call == inst) {
                self.may_throw(pad);
                early_edges.push(Edge {
                    from: block,
                    to: pad,
                });
            }
            let targets = function.args(inst).iter().filter_map(|arg| arg.block());
            let asm_targets = targets.filter(|_| function.opcode_name(inst) == "INLINEASM_BR");
            early_edges.extend(asm_targets.map(|to| Edge { from: block, to }));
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
        if part.is_some_and(|part| !part.is_whole(block)) {
            return Ok(());
        }
        let successors = &function.block(block).successors;
        let is_reached = |next: &Block| {
            !function.is_landing_pad(*next) && successors.iter().any(|to| to.block == *next)
        };
        match next.filter(is_reached) {
            Some(next) => self.step.branch_if(self.step.constant(Ty::S1, 1), next),
            None => self.step.finish(),
        }
        Ok(())
    }

    /// `early_edges` have left the block before `inst`.
    fn instruction(&mut self, block: Block, inst: Inst, early_edges: &[Edge]) {
        let step = &self.step;
        let function = step.function;
        let mut operands = function.args(inst).iter().filter_map(|arg| arg.reg());
        let is_debug = function.opcode_name(inst).starts_with("DBG_");
        if !self.late.is_empty() && !is_debug && operands.any(|reg| self.is_missing_in(reg, block))
        {
            step.reject("reads a value that is made only after the call that leads here");
        }
        if !step.target.define(step) {
            meaning::define(step, inst);
        }
        for reg in function
            .defs(inst)
            .iter()
            .filter_map(|def| def.reg())
            .filter(|_| !early_edges.is_empty())
        {
            self.late.insert(reg, early_edges.to_vec());
        }
    }

    /// The unwinder gives the landing pad the registers that are live into it.
    fn may_throw(&self, pad: Block) {
        let step = &self.step;
        let throws = step.observe("whether the call throws", &[], &[Ty::S1])[0];
        for name in step.function.block_live_ins(pad).map(Name::as_str) {
            let old = step.read_register(name, Ty::NONE);
            let given = step.input(&format!("${name} from the unwinder"), old.ty);
            step.set_register(name, step.select(throws, given, old), false);
        }
        step.branch_if(throws, pad);
    }

    /// Whether every way into `block` takes an edge that leaves before `reg` is defined.
    fn is_missing_in(&self, reg: Reg, block: Block) -> bool {
        let mut edges = self.late.get(&reg).into_iter().flatten();
        edges.any(|edge| {
            self.cfg.dominates(edge.to, block) && !self.cfg.dominates(edge.to, edge.from)
        })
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
        let result = step.results().first().and_then(|result| result.reg());
        let storage = result.map_or(Storage::PerLane, |reg| step.storage(reg));
        let value = step.wide_slots(ty, masks, storage);
        step.set_result(0, value);
        step.state.borrow_mut().first_term_of_block = step.graph.len() as Id;
        self.phis[index].push(Phi {
            inst,
            value,
            storage,
        });
    }

    /// Gives each jump the position of its block, and its moves. Returns what loops turned out to carry.
    fn link(&mut self) -> Result<[bool; 2], String> {
        let step = &self.step;
        let function = step.function;
        let mut moves = self.moves();
        let mut needed = self.carried;
        for Move { into, value, .. } in moves.values().flatten() {
            needed[0] |= into.undef.is_zero() && !value.undef.is_zero();
            needed[1] |= into.poison.is_zero() && !value.poison.is_zero();
        }
        let program = &mut step.state.borrow_mut().program;
        for (from, actions) in &mut program.blocks {
            for action in actions {
                let Action::Jump { to, moves: own, .. } = action else {
                    continue;
                };
                let block = Block::from_u32(*to as u32);
                let mut successors = function.block(*from).successors.iter();
                if !successors.any(|successor| successor.block == block) {
                    return Err(
                        "a branch goes to a block that is not listed as a successor".to_owned()
                    );
                }
                *to = self.position[&block];
                *own = moves.get(&(*from, block)).cloned().unwrap_or_default();
                if own.len() < self.phis[*to].len() {
                    return Err("a PHI has no value for one of its predecessors".to_owned());
                }
            }
        }
        if let Some(part) = step.part {
            moves.retain(|&(_, to), _| part.is_head(to));
            for ((from, to), moves) in moves {
                program.pieces.joins.insert(to);
                program
                    .pieces
                    .edges
                    .extend(part.head(from).map(|from| ((from, to), moves)));
            }
        }
        Ok(needed)
    }

    /// What the PHIs take on each edge.
    fn moves(&self) -> BTreeMap<(Block, Block), Vec<Move<'g>>> {
        let step = &self.step;
        let mut moves: BTreeMap<_, Vec<Move>> = BTreeMap::new();
        for (&to, phis) in self.order.iter().zip(&self.phis) {
            for phi in phis {
                for pair in step.function.args(phi.inst).chunks_exact(2) {
                    let &[Operand::Reg(reg, marks), Operand::Block(from)] = pair else {
                        continue;
                    };
                    let on_edge = moves.entry((from, to)).or_default();
                    let is_repeated = on_edge.last().is_some_and(|it| it.into.is_same(phi.value));
                    if is_repeated || !self.position.contains_key(&from) {
                        continue;
                    }
                    let mut early_edges = self.late.get(&reg).into_iter().flatten();
                    let is_late = early_edges.any(|&edge| edge == Edge { from, to });
                    let value = match is_late || self.is_missing_in(reg, from) {
                        true => step.undefined(phi.value.ty),
                        false => step.resize(step.read_virtual(reg, marks), phi.value.ty),
                    };
                    on_edge.push(Move {
                        into: phi.value,
                        value,
                        // The one lane of a part takes each edge that the wave does.
                        reaches_every_lane: phi.storage != Storage::PerLane || step.part.is_some(),
                    });
                }
            }
        }
        moves
    }
}

fn ends_block(action: Option<&Action>) -> bool {
    match action {
        Some(Action::Jump { condition, .. }) => condition.is_ones(),
        action => matches!(action, Some(Action::Stop { .. })),
    }
}
