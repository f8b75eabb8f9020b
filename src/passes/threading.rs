//! Lets a block jump past a branch whose outcome it has settled.
//!
//! LLVM's structurizer turns `if A else B` into `if A; if not A, B`, even where all lanes agree. Between the two stands
//! a *junction*: a block that only has PHIs, and branches on one of them. A predecessor that gives that PHI a constant
//! can go straight to where the branch would lead.

use cranelift_entity::SecondaryMap;
use hashbrown::{HashMap, HashSet};

use crate::mir::{
    Block, Cfg, Editor, Function, Inst, InstData, Opcode, Operand, Predecessors, Reg, Successor, Ty,
};

/// A chain of junctions hands its predecessors on from one to the next. This keeps the time linear.
const MOST_PREDECESSORS: usize = 64;

struct Junction {
    block: Block,
    /// The result of the PHI that decides the branch.
    decider: Reg,
    /// Where the branch leads if that is false, and if it is true.
    targets: [Block; 2],
    /// Whether a predecessor may go straight to each target: it would pass no definition that is needed there.
    is_open: [bool; 2],
}

pub(crate) fn thread_branches(editor: &mut Editor) {
    let mut junctions: HashMap<Block, Junction> = (editor.layout().iter())
        .filter_map(|&block| Some((block, Junction::at(editor, block)?)))
        .collect();
    if junctions.is_empty() {
        return;
    }
    let cfg = Cfg::of(editor);
    let mut predecessors = editor.predecessors();
    let mut ordered = Vec::new();
    // In this order, what one junction hands on is known at the next. A jump into a loop's body would give it two entries.
    let mut is_seen = SecondaryMap::<Block, bool>::new();
    for &block in &cfg.order[..cfg.reachable] {
        let is_loop_header = predecessors[block].iter().any(|&from| !is_seen[from]);
        is_seen[block] = true;
        if let Some(mut junction) = junctions.remove(&block).filter(|_| !is_loop_header) {
            junction.is_open =
                [0, 1].map(|way| junction.can_bypass(editor, &cfg, &predecessors, way));
            ordered.push(junction);
        }
    }
    let truth = |inst| {
        let result = editor.result(inst).filter(|&it| editor.ty(it) == Ty::S1)?;
        Some((result, editor.constant(result)? != 0))
    };
    let constants = editor.find_all(|editor, inst| editor.opcode(inst) == Opcode::Constant);
    let truths = constants.into_iter().filter_map(truth).collect();
    editor.lend(|function| {
        for junction in &ordered {
            junction.thread(function, &mut predecessors, &truths);
        }
    });
}

impl Junction {
    fn at(editor: &Editor, block: Block) -> Option<Junction> {
        let data = editor.block(block);
        let [first, second] = data.successors[..] else {
            return None;
        };
        let mut branch = None;
        for &inst in &data.insts {
            match editor.opcode(inst) {
                Opcode::Brcond => branch = Some(inst),
                Opcode::Phi | Opcode::Constant | Opcode::Xor | Opcode::Br => {}
                _ if editor.is_debug(inst) => {}
                _ => return None,
            }
        }
        let taken = editor.args(branch?).get(1)?.block()?;
        let other = [first.block, second.block]
            .into_iter()
            .find(|&it| it != taken)?;
        let mut decider = editor.arg(branch?, 0)?;
        let mut targets = [other, taken];
        if let Some(xor) = editor.defined_by(decider, Opcode::Xor) {
            editor.constant(editor.arg(xor, 1)?).filter(|&it| it != 0)?;
            decider = editor.arg(xor, 0)?;
            targets.reverse();
        }
        let phi = editor.defined_by(decider, Opcode::Phi)?;
        let is_decided_here = editor.home(phi) == Some(block) && editor.ty(decider) == Ty::S1;
        (is_decided_here && data.live_ins.is_empty()).then_some(Junction {
            block,
            decider,
            targets,
            is_open: [false; 2],
        })
    }

    /// Whether each value of this block is used only here, past the other target, or as a PHI's input from here.
    fn can_bypass(
        &self,
        editor: &Editor,
        cfg: &Cfg,
        predecessors: &Predecessors,
        way: usize,
    ) -> bool {
        let other = self.targets[1 - way];
        let is_behind_junction = |block| {
            block == self.block || predecessors[other].len() == 1 && cfg.dominates(other, block)
        };
        let is_contained = |inst: Inst, value: Reg, user: Inst| match editor.home(user) {
            Some(home) if editor.is_phi(user) => editor.incoming(user).all(|(input, from)| {
                let is_bypassed = from == self.block && home == self.targets[way];
                input != value || is_behind_junction(from) && (!is_bypassed || editor.is_phi(inst))
            }),
            home => home.is_some_and(is_behind_junction),
        };
        editor.block(self.block).insts.iter().all(|&inst| {
            let value = editor.result(inst).filter(|_| !editor.is_debug(inst));
            value.is_none_or(|value| {
                editor
                    .users(value)
                    .all(|user| is_contained(inst, value, user))
            })
        })
    }

    fn thread(
        &self,
        function: &mut Function,
        predecessors: &mut Predecessors,
        truths: &HashMap<Reg, bool>,
    ) {
        let mut blocks = self.targets.iter().chain([&self.block]);
        if blocks.any(|&it| predecessors[it].len() > MOST_PREDECESSORS) {
            return;
        }
        // A branch of the target's own may part the lanes, and then says where they meet again.
        if !predecessors[self.block]
            .iter()
            .all(|&from| branches_plainly(function, from))
        {
            return;
        }
        let is_decider = |&phi: &Inst| function.result(phi) == Some(self.decider);
        let decider = function.phis(self.block).find(is_decider);
        let way_from = |(input, from)| (from, truths.get(&input).map(|&it| usize::from(it)));
        let inputs = decider.into_iter().flat_map(|phi| function.incoming(phi));
        let mut ways: Vec<(Block, Option<usize>)> = inputs.map(way_from).collect();
        let Some(way) =
            (0..2).find(|&way| self.is_open[way] && ways.iter().any(|it| it.1 == Some(way)))
        else {
            return;
        };
        let target = self.targets[way];
        // A PHI could not tell two edges from one block apart.
        let may_leave = |&(from, its_way): &(Block, Option<usize>)| {
            let edges = &function.block(from).successors;
            its_way == Some(way) && edges.iter().all(|it| it.block != target)
        };
        let leaving: Vec<Block> = ways
            .extract_if(.., |it| may_leave(it))
            .map(|it| it.0)
            .collect();
        if ways.is_empty() || leaving.is_empty() {
            return;
        }
        let is_settled = ways.iter().all(|it| it.1 == Some(1 - way));
        self.hand_over_inputs(function, &leaving, target, is_settled);
        for &from in &leaving {
            redirect(function, from, self.block, target);
        }
        predecessors[self.block] = ways.iter().map(|it| it.0).collect();
        predecessors[target].extend(leaving);
        if is_settled {
            jump_always(function, self.block, self.targets[1 - way]);
            predecessors[target].retain(|from| *from != self.block);
        }
    }

    /// Gives the PHIs of `target` what they would have had from each of `leaving` by way of the junction.
    fn hand_over_inputs(
        &self,
        function: &mut Function,
        leaving: &[Block],
        target: Block,
        is_settled: bool,
    ) {
        let is_leaving: HashSet<Block> = leaving.iter().copied().collect();
        let mut passed: HashMap<(Reg, Block), Reg> = HashMap::new();
        edit_phis(function, self.block, |result, inputs| {
            let taken = inputs.extract_if(.., |(_, from)| is_leaving.contains(from));
            passed.extend(taken.map(|(input, from)| ((result, from), input)));
        });
        edit_phis(function, target, |_, inputs| {
            let Some(at) = inputs.iter().position(|it| it.1 == self.block) else {
                return;
            };
            let value = if is_settled {
                inputs.remove(at).0
            } else {
                inputs[at].0
            };
            let input_from = |&from| (*passed.get(&(value, from)).unwrap_or(&value), from);
            inputs.extend(leaving.iter().map(input_from));
        });
    }
}

fn branches_plainly(function: &Function, block: Block) -> bool {
    let insts = function.block(block).insts.iter().rev().copied();
    let mut others =
        insts.skip_while(|&it| matches!(function.opcode(it), Opcode::Br | Opcode::Brcond));
    let names_block = |inst| function.args(inst).iter().any(|it| it.block().is_some());
    let ends_plainly = others
        .next()
        .is_none_or(|last| function.is_phi(last) || !names_block(last));
    let is_conditional = |&inst: &Inst| function.opcode(inst) == Opcode::Brcond;
    let data = function.block(block);
    // Any other way out, as by a table or an exception, is one edge too many.
    ends_plainly
        && data.successors.len()
            == 1 + data
                .insts
                .iter()
                .rev()
                .take(2)
                .filter(|it| is_conditional(it))
                .count()
}

fn edit_phis(
    function: &mut Function,
    block: Block,
    mut edit: impl FnMut(Reg, &mut Vec<(Reg, Block)>),
) {
    for place in 0..function.phis(block).count() {
        let phi = function.block(block).insts[place];
        let Some(result) = function.result(phi) else {
            continue;
        };
        let mut inputs = function.incoming(phi).collect();
        edit(result, &mut inputs);
        let pairs = inputs
            .into_iter()
            .flat_map(|(input, from)| [input.into(), from.into()]);
        let args: Vec<Operand> = pairs.collect();
        function.block_mut(block).insts[place] = function.with_args(phi, &args);
    }
}

/// Makes the edge from `block` to `old` lead to `new`.
fn redirect(function: &mut Function, block: Block, old: Block, new: Block) {
    let edges = function.block_mut(block).successors.iter_mut();
    edges
        .filter(|it| it.block == old)
        .for_each(|it| it.block = new);
    let leads_to_old =
        |&inst: &Inst| !function.is_phi(inst) && function.args(inst).contains(&old.into());
    match function
        .block(block)
        .insts
        .iter()
        .copied()
        .rfind(leads_to_old)
    {
        Some(branch) => {
            let operands = function.operands_mut(branch).iter_mut();
            operands
                .filter(|it| it.block() == Some(old))
                .for_each(|it| *it = new.into());
        }
        None => append_jump(function, block, new),
    }
}

pub(crate) fn jump_always(function: &mut Function, block: Block, to: Block) {
    let mut insts = std::mem::take(&mut function.block_mut(block).insts);
    insts.retain(|&inst| !matches!(function.opcode(inst), Opcode::Br | Opcode::Brcond));
    function.block_mut(block).insts = insts;
    function.block_mut(block).successors = vec![Successor::new(to, None)];
    append_jump(function, block, to);
}

fn append_jump(function: &mut Function, block: Block, to: Block) {
    let jump = function.make_inst(InstData::new(Opcode::Br), &[], &[to.into()]);
    function.block_mut(block).insts.push(jump);
}
