//! Orders the instructions of a block so that few values are live at once.
//!
//! A vector operation is legalized lane after lane, which keeps every lane of every step alive. LLVM's scheduler stays
//! close to the order that it is given, so this one lists each region anew, from its end: of the instructions whose
//! users are all placed, it takes the one that makes the fewest registers live, and of equals the one that became ready
//! last. That follows one lane to its start before it turns to the next. A region keeps its old order unless the new
//! one has a lower peak.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::mir::{Block, Editor, Function, Inst, MemData, MemFlags, NameSet, Opcode, Operand, Reg};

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
    pub fn role(&self, function: &Function, inst: Inst) -> Role {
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
        if data.is_bundled() || function.operands(inst).iter().any(is_pinned) {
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
    let mut order = Vec::new();
    let mut region = Vec::new();
    for &block in editor.layout() {
        for &inst in &editor.block(block).insts {
            let role = facts.role(editor, inst);
            if role != Role::Barrier {
                region.push((inst, role));
                continue;
            }
            orderer.order_region(&region, &mut order);
            region.clear();
            orderer.count_off(inst);
            order.push(inst);
        }
        orderer.order_region(&region, &mut order);
        region.clear();
    }
    let mut rest = &order[..];
    for block in editor.layout().to_vec() {
        let insts = editor.order_mut(block);
        let own;
        (own, rest) = rest.split_at(insts.len());
        insts.copy_from_slice(own);
    }
}

/// An instruction of the region in hand. Nodes are known by their places in the old order.
struct Node {
    inst: Inst,
    /// The nodes that must stand before it, in their old order.
    needs: SmallVec<[usize; 4]>,
    /// How many nodes need it and are still to be placed.
    waiting: u32,
}

struct Orderer<'f> {
    function: &'f Editor<'f>,
    /// What it costs to keep each register alive.
    weights: SecondaryMap<Reg, i32>,
    /// The uses of each register up to the end of the region in hand.
    passed_uses: SecondaryMap<Reg, u32>,
    /// For an instruction of the region in hand, its node.
    places: SecondaryMap<Inst, Option<usize>>,
    /// The registers that placed nodes read, and that no placed node defines.
    is_read: SecondaryMap<Reg, bool>,
}

fn registers(operands: &[Operand]) -> impl Iterator<Item = Reg> {
    operands.iter().filter_map(|operand| operand.reg())
}

impl<'f> Orderer<'f> {
    fn new(function: &'f Editor<'f>, cost: impl Fn(Reg, u32) -> u32) -> Orderer<'f> {
        use Opcode::*;
        let mut weights = SecondaryMap::with_capacity(function.reg_count());
        for inst in function.insts() {
            for def in registers(function.defs(inst)) {
                weights[def] = match (function.opcode(inst), function.sources(inst).next()) {
                    // LLVM makes these again sooner than keep them.
                    (Constant | Fconstant | ImplicitDef | FrameIndex, _) => 0,
                    (Copy, Some(source)) => weights[source],
                    _ => cost(def, function.ty(def).bits()) as i32,
                };
            }
        }
        Orderer {
            function,
            weights,
            passed_uses: SecondaryMap::with_capacity(function.reg_count()),
            places: SecondaryMap::new(),
            is_read: SecondaryMap::with_capacity(function.reg_count()),
        }
    }

    fn count_off(&mut self, inst: Inst) {
        for reg in self.function.sources(inst) {
            self.passed_uses[reg] += 1;
        }
    }

    fn order_region(&mut self, region: &[(Inst, Role)], order: &mut Vec<Inst>) {
        let computations = region.iter().filter(|entry| entry.1 != Role::Debug);
        if computations.clone().count() < SHORTEST_REGION {
            for &(inst, role) in region {
                if role != Role::Debug {
                    self.count_off(inst);
                }
                order.push(inst);
            }
            return;
        }
        let old: Vec<Inst> = computations.map(|entry| entry.0).collect();
        for &inst in &old {
            self.count_off(inst);
        }
        let old_peak = self.peak(&old);
        let new = (old_peak > HARMLESS_PEAK).then(|| {
            let nodes = self.graph(region);
            self.list(nodes)
        });
        if let Some(new) = new.filter(|new| self.peak(new) < old_peak) {
            order.extend(new);
            // A debug value may name any value of the region, and all are defined by now.
            order.extend(
                region
                    .iter()
                    .filter(|entry| entry.1 == Role::Debug)
                    .map(|entry| entry.0),
            );
        } else {
            order.extend(region.iter().map(|entry| entry.0));
        }
    }

    fn graph(&mut self, region: &[(Inst, Role)]) -> Vec<Node> {
        let mut nodes: Vec<Node> = Vec::with_capacity(region.len());
        let mut last_write = None;
        let mut reads_since = Vec::new();
        for &(inst, role) in region.iter().filter(|entry| entry.1 != Role::Debug) {
            let place = nodes.len();
            let maker_of = |reg: Reg| self.places[self.function.definition(reg)?];
            let mut needs: SmallVec<[usize; 4]> =
                self.function.sources(inst).filter_map(maker_of).collect();
            match role {
                Role::Reads => {
                    needs.extend(last_write);
                    reads_since.push(place);
                }
                Role::Writes => {
                    needs.extend(last_write.replace(place));
                    needs.extend(reads_since.drain(..));
                }
                _ => {}
            }
            needs.sort_unstable();
            for &need in &needs {
                nodes[need].waiting += 1;
            }
            self.places[inst] = Some(place);
            nodes.push(Node {
                inst,
                needs,
                waiting: 0,
            });
        }
        for node in &nodes {
            self.places[node.inst] = None;
        }
        nodes
    }

    fn is_live(&self, reg: Reg) -> bool {
        self.is_read[reg] || self.passed_uses[reg] < self.function.use_count(reg)
    }

    /// How much more is live just before `inst` than just after it.
    fn growth(&self, inst: Inst) -> i32 {
        let args = self.function.args(inst);
        let mut growth = 0;
        for (index, arg) in args.iter().enumerate() {
            let is_repeated = |reg: Reg| registers(&args[..index.min(4)]).any(|other| other == reg);
            if let Some(reg) = arg
                .reg()
                .filter(|&reg| !self.is_live(reg) && !is_repeated(reg))
            {
                growth += self.weights[reg];
            }
        }
        for def in registers(self.function.defs(inst)).filter(|&def| self.is_live(def)) {
            growth -= self.weights[def];
        }
        growth
    }

    fn set_read(&mut self, inst: Inst, is_read: bool) {
        for reg in self.function.sources(inst) {
            self.is_read[reg] = is_read;
        }
    }

    fn list(&mut self, mut nodes: Vec<Node>) -> Vec<Inst> {
        let mut ready: Vec<usize> = (0..nodes.len())
            .filter(|&place| nodes[place].waiting == 0)
            .collect();
        let mut order = Vec::with_capacity(nodes.len());
        while let Some(best) = self.cheapest(&ready, &nodes) {
            let place = ready.remove(best);
            self.set_read(nodes[place].inst, true);
            order.push(nodes[place].inst);
            for need in std::mem::take(&mut nodes[place].needs) {
                nodes[need].waiting -= 1;
                if nodes[need].waiting == 0 {
                    ready.push(need);
                }
            }
        }
        for &inst in &order {
            self.set_read(inst, false);
        }
        order.reverse();
        order
    }

    /// The index in `ready` of the last node that makes the fewest registers live.
    fn cheapest(&self, ready: &[usize], nodes: &[Node]) -> Option<usize> {
        let mut best = None;
        let mut least = i32::MAX;
        for at in (0..ready.len()).rev().take(WINDOW) {
            let growth = self.growth(nodes[ready[at]].inst);
            if growth <= 0 {
                return Some(at);
            }
            if growth < least {
                least = growth;
                best = Some(at);
            }
        }
        best
    }

    /// The most that is live at once, beyond what is live at the end.
    fn peak(&mut self, order: &[Inst]) -> i32 {
        let mut live = 0;
        let mut peak = 0;
        for &inst in order.iter().rev() {
            live += self.growth(inst);
            peak = peak.max(live);
            self.set_read(inst, true);
        }
        for &inst in order {
            self.set_read(inst, false);
        }
        peak
    }
}
