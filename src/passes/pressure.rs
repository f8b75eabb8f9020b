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
    let mut order = Vec::with_capacity(editor.insts.len());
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

#[derive(Clone, Copy, Default)]
struct Value {
    /// What it costs to keep it alive.
    weight: i32,
    /// Those past the end of the region in hand.
    later_uses: u32,
    /// A placed node reads it.
    is_read: bool,
}

impl Value {
    fn is_live(self) -> bool {
        self.is_read || self.later_uses > 0
    }
}

struct Orderer<'f> {
    editor: &'f Editor<'f>,
    function: &'f Function,
    values: SecondaryMap<Reg, Value>,
    /// For an instruction of the region in hand, its node.
    places: SecondaryMap<Inst, Option<u32>>,
}

fn registers(operands: &[Operand]) -> impl Iterator<Item = Reg> {
    operands.iter().filter_map(|operand| operand.reg())
}

impl<'f> Orderer<'f> {
    fn new(editor: &'f Editor<'f>, cost: impl Fn(Reg, u32) -> u32) -> Orderer<'f> {
        use Opcode::*;
        let function = &**editor;
        let mut values = SecondaryMap::<Reg, Value>::new();
        values.resize(function.reg_count());
        for (reg, value) in values.iter_mut() {
            value.later_uses = editor.use_count(reg);
        }
        function.insts().for_each(|inst| {
            for def in registers(function.defs(inst)) {
                values[def].weight = match function.opcode(inst) {
                    // LLVM makes these again sooner than keep them.
                    Constant | Fconstant | ImplicitDef | FrameIndex => 0,
                    Copy if let Some(source) = function.sources(inst).next() => {
                        values[source].weight
                    }
                    _ => cost(def, function.ty(def).bits()) as i32,
                };
            }
        });
        Orderer {
            editor,
            function,
            values,
            places: SecondaryMap::new(),
        }
    }

    fn count_off(&mut self, inst: Inst) {
        for reg in self.function.sources(inst) {
            self.values[reg].later_uses -= 1;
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
        self.places.resize(self.function.insts.len());
        let mut last_write = None;
        let mut reads_since = Vec::new();
        for &(inst, role) in region.iter().filter(|entry| entry.1 != Role::Debug) {
            let place = nodes.len();
            let mut needs = SmallVec::<[usize; 4]>::new();
            for source in self.function.sources(inst) {
                if let Some(maker) = self
                    .editor
                    .definition(source)
                    .and_then(|it| self.places[it])
                {
                    needs.push(maker as usize);
                }
            }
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
            self.places[inst] = Some(place as u32);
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

    /// How much more is live just before `inst` than just after it.
    #[inline]
    fn growth(&self, inst: Inst) -> i32 {
        let mut growth = 0;
        // The last few that were counted.
        let mut counted = [None; 2];
        for reg in registers(self.function.args(inst)) {
            if !self.values[reg].is_live() && !counted.contains(&Some(reg)) {
                growth += self.values[reg].weight;
                counted = [Some(reg), counted[0]];
            }
        }
        for def in registers(self.function.defs(inst)).map(|def| self.values[def]) {
            growth -= if def.is_live() { def.weight } else { 0 };
        }
        growth
    }

    #[inline]
    fn set_read(&mut self, inst: Inst, is_read: bool) {
        for reg in self.function.sources(inst) {
            self.values[reg].is_read = is_read;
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
