//! Orders the instructions of a block so that few values are live at once.
//!
//! A vector operation is legalized lane after lane, which keeps every lane of every step alive. LLVM's scheduler stays
//! close to the order that it is given, so this one lists each region anew, from its end: of the instructions whose
//! users are all placed, it takes the one that makes the fewest registers live, and of equals the one that became ready
//! last. That follows one lane to its start before it turns to the next. A region keeps its old order unless the new
//! one has a lower peak.

use std::ops::Range;

use cranelift_entity::EntityRef;

use crate::mir::{
    Block, Editor, Effects, Function, Inst, MemData, MemFlags, NameSet, Opcode, Operand, Reg,
};

/// How many of the ready instructions are compared, so that the time stays linear.
const WINDOW: usize = 48;
/// LLVM's scheduler does as well with fewer instructions than this.
const SHORTEST_REGION: usize = 16;
/// In units of the cost. A region that adds no more to what is live is left as it is.
const HARMLESS_PEAK: i32 = 16;

/// What the pass must be told of a target. Nothing moves past an opcode of its own that no set names.
pub(crate) struct Facts {
    /// Opcodes whose results depend on their operands alone, and that have no other effect.
    pub computations: &'static [&'static NameSet],
    /// Opcodes whose memory operand tells all of their effects.
    pub plain_accesses: &'static NameSet,
    /// Physical registers that only a barrier changes, so that reading one holds nothing in place.
    pub steady_registers: &'static NameSet,
    /// The address space of the stack.
    pub stack_space: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Only its operands hold it in place.
    Free,
    /// It stays between the writes around it.
    Reads,
    /// It keeps its place among all that read or write memory.
    Writes,
    /// Nothing moves past it, so it ends a region.
    Barrier,
    /// It describes a value, and must not change the order of the others.
    Debug,
}

impl Facts {
    #[inline(always)]
    pub fn role(&self, function: &Function, inst: Inst) -> Role {
        let data = function.inst(inst);
        let is_arithmetic = data.opcode.effects() == Effects::Lanewise && data.mem().is_none();
        match is_arithmetic && !data.is_bundled() {
            true => Role::Free,
            false => self.role_by_operands(function, inst),
        }
    }

    fn role_by_operands(&self, function: &Function, inst: Inst) -> Role {
        let data = function.inst(inst);
        let is_pinned = |operand: &Operand| match *operand {
            Operand::Physical(register, marks) => {
                marks.defines()
                    || !self.steady_registers.contains(register)
                    || data.opcode == Opcode::Copy
            }
            _ => false,
        };
        if function.is_debug(inst) {
            return Role::Debug;
        }
        let may_be_pinned = !data.opcode.is_generic() || !data.opcode.is_lanewise();
        if data.is_bundled() || may_be_pinned && function.operands(inst).iter().any(is_pinned) {
            return Role::Barrier;
        }
        let is_computation = match data.opcode {
            Opcode::Target => self.computations.iter().any(|set| set.contains(data.name)),
            Opcode::Phi | Opcode::IntrinsicConvergent => false,
            opcode => opcode.is_pure(),
        };
        let is_access = match data.opcode {
            Opcode::Target => self.plain_accesses.contains(data.name),
            Opcode::Load | Opcode::Sextload | Opcode::Zextload | Opcode::Store => true,
            opcode => Opcode::ATOMIC_UPDATES.contains(&opcode),
        };
        match data.mem().map(|mem| function.mem(mem)) {
            None if is_computation && !function.defs(inst).is_empty() => Role::Free,
            Some(mem) if is_access && data.mems().count() == 1 => self.role_of_access(mem),
            _ => Role::Barrier,
        }
    }

    fn role_of_access(&self, mem: &MemData) -> Role {
        if mem.flags.contains(MemFlags::STORE) || mem.is_volatile() || mem.is_atomic() {
            return Role::Writes;
        }
        // LLVM calls the arguments on the stack invariant, but a tail call overwrites them.
        if mem.flags.contains(MemFlags::INVARIANT) && mem.space != self.stack_space {
            Role::Free
        } else {
            Role::Reads
        }
    }
}

/// `cost` says what it takes to keep a register of so many bits alive.
pub(crate) fn lower(editor: &mut Editor, facts: &Facts, cost: impl Fn(Reg, u32) -> u32) {
    let is_long = |&block: &Block| editor.block(block).insts.len() >= SHORTEST_REGION;
    if !editor.layout().iter().any(is_long) {
        return;
    }
    let mut orderer = Orderer::new(editor, cost);
    let mut changes = Vec::new();
    for &block in editor.layout() {
        let insts = &editor.block(block).insts;
        if !is_long(&block) {
            insts.iter().for_each(|&inst| orderer.pass_by(inst));
            continue;
        }
        let mut start = 0;
        for end in 0..=insts.len() {
            let next = insts.get(end).map(|&inst| (inst, facts.role(editor, inst)));
            match next {
                Some((_, Role::Debug)) => {}
                Some((inst, role)) if role != Role::Barrier => orderer.add(inst, role),
                _ => {
                    let order = orderer.end_region(&insts[start..end]);
                    changes.extend(order.map(|order| (block, start, order)));
                    next.inspect(|&(barrier, _)| orderer.pass_by(barrier));
                    start = end + 1;
                }
            }
        }
    }
    for (block, start, order) in changes {
        editor.order_mut(block)[start..][..order.len()].copy_from_slice(&order);
    }
}

/// An instruction of the region in hand. Nodes are known by their places in the old order.
struct Node {
    inst: Inst,
    role: Role,
    /// In [`Orderer::registers`].
    results: Range<u32>,
    sources: Range<u32>,
}

/// Which nodes must stand before which.
#[derive(Default)]
struct Graph {
    /// For each node in turn, the nodes that must stand before it, in their old order.
    needs: Vec<u32>,
    /// Where the needs of each node start, and where the last end.
    starts: Vec<usize>,
    /// By node: how many nodes need it and are still to be placed.
    waiting: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Value {
    /// What it costs to keep it alive.
    weight: i32,
    /// Those past the end of the region in hand.
    later_uses: u32,
    /// The node that defines it, while the graph is made.
    maker: Option<u32>,
    /// A placed node reads it.
    is_read: bool,
}

impl Value {
    fn is_live(self) -> bool {
        self.is_read || self.later_uses > 0
    }
}

struct Orderer<'f> {
    function: &'f Function,
    /// By register.
    values: Vec<Value>,
    nodes: Vec<Node>,
    /// Those that the nodes name. Each node is looked at several times, and this spares it the search among operands.
    registers: Vec<Reg>,
    graph: Graph,
}

fn part<'r>(registers: &'r [Reg], range: &Range<u32>) -> &'r [Reg] {
    &registers[range.start as usize..range.end as usize]
}

impl<'f> Orderer<'f> {
    fn new(editor: &'f Editor<'f>, cost: impl Fn(Reg, u32) -> u32) -> Orderer<'f> {
        use Opcode::*;
        let function = &**editor;
        let unweighed = |index| Value {
            later_uses: editor.use_count(Reg::new(index)),
            ..Value::default()
        };
        let mut values: Vec<Value> = (0..function.reg_count()).map(unweighed).collect();
        for &block in function.layout() {
            for &inst in &function.block(block).insts {
                for def in function.def_regs(inst) {
                    values[def.index()].weight = match function.opcode(inst) {
                        // LLVM makes these again sooner than keep them.
                        Constant | Fconstant | ImplicitDef | FrameIndex => 0,
                        Copy if let Some(source) = function.sources(inst).next() => {
                            values[source.index()].weight
                        }
                        _ => cost(def, function.ty(def).bits()) as i32,
                    };
                }
            }
        }
        Orderer {
            function,
            values,
            nodes: Vec::new(),
            registers: Vec::new(),
            graph: Graph::default(),
        }
    }

    /// For an instruction that is in no region.
    #[inline]
    fn pass_by(&mut self, inst: Inst) {
        if !self.function.is_debug(inst) {
            for reg in self.function.sources(inst) {
                self.values[reg.index()].later_uses -= 1;
            }
        }
    }

    /// Makes `inst` the next node.
    #[inline]
    fn add(&mut self, inst: Inst, role: Role) {
        let start = self.registers.len() as u32;
        for reg in self.function.results(inst) {
            self.registers.push(reg);
        }
        let middle = self.registers.len() as u32;
        for reg in self.function.sources(inst) {
            self.values[reg.index()].later_uses -= 1;
            self.registers.push(reg);
        }
        self.nodes.push(Node {
            inst,
            role,
            results: start..middle,
            sources: middle..self.registers.len() as u32,
        });
    }

    /// A better order of `region`, which holds the nodes and any debug instructions.
    fn end_region(&mut self, region: &[Inst]) -> Option<Vec<Inst>> {
        let order = self.better_order().map(|order| {
            let computations = order.iter().map(|&place| self.nodes[place].inst);
            // A debug value may name any value of the region, and all are defined by the end.
            let debug_values = region.iter().filter(|&&it| self.function.is_debug(it));
            computations.chain(debug_values.copied()).collect()
        });
        self.nodes.clear();
        self.registers.clear();
        order
    }

    fn better_order(&mut self) -> Option<Vec<usize>> {
        if self.nodes.len() < SHORTEST_REGION {
            return None;
        }
        let old_peak = self.peak();
        if old_peak <= HARMLESS_PEAK {
            return None;
        }
        self.make_graph();
        let order = self.list_below(old_peak);
        self.unread_all();
        order
    }

    fn make_graph(&mut self) {
        let Graph {
            needs,
            starts,
            waiting,
        } = &mut self.graph;
        needs.clear();
        starts.clear();
        waiting.clear();
        waiting.resize(self.nodes.len(), 0);
        let mut last_write = None;
        let mut reads_since = Vec::new();
        for (node, place) in self.nodes.iter().zip(0..) {
            let start = needs.len();
            starts.push(start);
            for source in part(&self.registers, &node.sources) {
                if let Some(maker) = self.values[source.index()].maker {
                    needs.push(maker);
                }
            }
            match node.role {
                Role::Reads => {
                    needs.extend(last_write);
                    reads_since.push(place);
                }
                Role::Writes => {
                    needs.extend(last_write.replace(place));
                    needs.append(&mut reads_since);
                }
                _ => {}
            }
            needs[start..].sort_unstable();
            for &need in &needs[start..] {
                waiting[need as usize] += 1;
            }
            for result in part(&self.registers, &node.results) {
                self.values[result.index()].maker = Some(place);
            }
        }
        starts.push(needs.len());
        for reg in &self.registers {
            self.values[reg.index()].maker = None;
        }
    }

    /// How much more is live just before the node than just after it.
    #[inline(always)]
    fn growth(&self, place: usize) -> i32 {
        let node = &self.nodes[place];
        let mut growth = 0;
        // The last few that were counted.
        let mut counted = [usize::MAX; 2];
        for source in part(&self.registers, &node.sources)
            .iter()
            .map(|it| it.index())
        {
            let value = self.values[source];
            if !value.is_live() && source != counted[0] && source != counted[1] {
                growth += value.weight;
                counted = [source, counted[0]];
            }
        }
        for result in part(&self.registers, &node.results) {
            let value = self.values[result.index()];
            growth -= if value.is_live() { value.weight } else { 0 };
        }
        growth
    }

    #[inline(always)]
    fn set_read(&mut self, place: usize) {
        for source in part(&self.registers, &self.nodes[place].sources) {
            self.values[source.index()].is_read = true;
        }
    }

    fn unread_all(&mut self) {
        for reg in &self.registers {
            self.values[reg.index()].is_read = false;
        }
    }

    /// `None` as soon as `limit` is live, beyond what is live at the end.
    fn list_below(&mut self, limit: i32) -> Option<Vec<usize>> {
        let is_ready = |&place: &usize| self.graph.waiting[place] == 0;
        let mut ready: Vec<usize> = (0..self.nodes.len()).filter(is_ready).collect();
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut live = 0;
        while let Some((best, growth)) = self.cheapest(&ready) {
            live += growth;
            if live >= limit {
                return None;
            }
            let place = ready.remove(best);
            self.set_read(place);
            order.push(place);
            let graph = &mut self.graph;
            for &need in &graph.needs[graph.starts[place]..graph.starts[place + 1]] {
                graph.waiting[need as usize] -= 1;
                if graph.waiting[need as usize] == 0 {
                    ready.push(need as usize);
                }
            }
        }
        order.reverse();
        Some(order)
    }

    /// The index in `ready` of the last node that makes the fewest registers live, and its growth.
    #[inline]
    fn cheapest(&self, ready: &[usize]) -> Option<(usize, i32)> {
        let mut best: Option<(usize, i32)> = None;
        for (at, &place) in ready.iter().enumerate().rev().take(WINDOW) {
            let growth = self.growth(place);
            if growth <= 0 {
                return Some((at, growth));
            }
            if best.is_none_or(|(_, least)| growth < least) {
                best = Some((at, growth));
            }
        }
        best
    }

    /// The most that is live at once in the old order, beyond what is live at the end.
    fn peak(&mut self) -> i32 {
        let mut live = 0;
        let mut peak = 0;
        for place in (0..self.nodes.len()).rev() {
            live += self.growth(place);
            peak = peak.max(live);
            self.set_read(place);
        }
        self.unread_all();
        peak
    }
}
