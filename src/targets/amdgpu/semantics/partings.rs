//! Registers of a function with banks that hold one value for the wave, where its lanes may want different ones.
//!
//! This reads only the structurizer's branches and the banks, and shares nothing with the analysis that chose those.

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;

use crate::mir::{Block, Cfg, Function, Inst, Opcode, Reg};

/// Each register for which `is_common` holds and that is either of these:
///
/// - a PHI of different values, where lanes meet that a branch has parted;
/// - changed by a loop that lanes leave one by one, and read after it.
pub(super) fn doubtful(function: &Function, is_common: impl Fn(Reg) -> bool) -> Vec<Reg> {
    let mut partings = None;
    let mut found = Vec::new();
    for &block in function.layout() {
        for &inst in &function.block(block).insts {
            let name = function.opcode_name(inst);
            let target = function.args(inst).iter().find_map(|arg| arg.block());
            let Some(target) = target.filter(|_| ["SI_IF", "SI_ELSE", "SI_LOOP"].contains(&name))
            else {
                continue;
            };
            let partings = partings.get_or_insert_with(|| Partings::new(function));
            let regs = match name {
                "SI_LOOP" => partings.read_late(target, block),
                _ => partings.joined(target),
            };
            found.extend(regs.into_iter().filter(|&reg| is_common(reg)));
        }
    }
    found
}

struct Partings<'f> {
    function: &'f Function,
    /// By block, its place in reverse post-order.
    ranks: HashMap<Block, usize>,
    predecessors: SecondaryMap<Block, Vec<Block>>,
    definitions: HashMap<Reg, Inst>,
    /// By register, its users with their blocks.
    users: SecondaryMap<Reg, Vec<(Inst, Block)>>,
}

impl<'f> Partings<'f> {
    fn new(function: &'f Function) -> Partings<'f> {
        let order = Cfg::of_order_alone(function).order;
        let mut partings = Partings {
            function,
            ranks: order.iter().copied().zip(0..).collect(),
            predecessors: SecondaryMap::new(),
            definitions: HashMap::new(),
            users: SecondaryMap::new(),
        };
        for block in order {
            let data = function.block(block);
            for successor in &data.successors {
                partings.predecessors[successor.block].push(block);
            }
            for &inst in data.insts.iter().filter(|&&inst| !function.is_debug(inst)) {
                partings
                    .definitions
                    .extend(function.results(inst).map(|reg| (reg, inst)));
                for source in function.sources(inst) {
                    partings.users[source].push((inst, block));
                }
            }
        }
        partings
    }

    /// The PHIs of `block` whose defined inputs are not all one register.
    fn joined(&self, block: Block) -> Vec<Reg> {
        let function = self.function;
        let is_defined = |reg: &Reg| {
            let definition = self.definitions.get(reg);
            definition.is_some_and(|&inst| function.opcode(inst) != Opcode::ImplicitDef)
        };
        let differs = |&phi: &Inst| {
            let mut inputs = function.sources(phi).filter(is_defined);
            inputs
                .next()
                .is_some_and(|first| inputs.any(|input| input != first))
        };
        let phis = function.phis(block).filter(differs);
        phis.filter_map(|phi| function.result(phi)).collect()
    }

    /// The registers that change from trip to trip of a loop, and are read outside it. A PHI reads on each trip, as the
    /// lanes leave, and then holds what is read late.
    fn read_late(&self, head: Block, latch: Block) -> Vec<Reg> {
        let function = self.function;
        let (blocks, is_inside) = self.blocks_of_loop(head, latch);
        let mut changing = EntitySet::new();
        let mut late = Vec::new();
        for &inst in blocks
            .iter()
            .flat_map(|&block| &function.block(block).insts)
        {
            let reads_memory = function.inst(inst).mem().is_some();
            let mut sources = function.sources(inst);
            if !function.is_phi(inst) && !reads_memory && !sources.any(|it| changing.contains(it)) {
                continue;
            }
            for result in function.results(inst) {
                changing.insert(result);
                let users = self.users[result].iter();
                for &(user, _) in users.filter(|user| !is_inside.contains(user.1)) {
                    let mut inputs = function.incoming(user).filter(|input| input.0 == result);
                    match function.is_phi(user) && inputs.all(|input| is_inside.contains(input.1)) {
                        true => late.extend(function.result(user)),
                        false => late.push(result),
                    }
                }
            }
        }
        late
    }

    /// In reverse post-order, and as a set.
    fn blocks_of_loop(&self, head: Block, latch: Block) -> (Vec<Block>, EntitySet<Block>) {
        let mut blocks = vec![head];
        let mut is_inside = EntitySet::new();
        is_inside.insert(head);
        let mut waiting = vec![latch];
        while let Some(block) = waiting.pop() {
            if is_inside.insert(block) {
                blocks.push(block);
                waiting.extend(&self.predecessors[block]);
            }
        }
        blocks.sort_by_key(|block| self.ranks.get(block));
        (blocks, is_inside)
    }
}
