//! Turns a short arm of a divergent branch into selects.
//!
//! To switch lanes off and on again takes two instructions for an `if`, and two more for its `else`. The wave runs a
//! short arm even with no lane on, so it may as well run it with all. LLVM leaves such arms where it has lowered a
//! `switch`, and nested ones as well.

use cranelift_entity::EntitySet;
use smallvec::SmallVec;

use crate::mir::Opcode::*;
use crate::mir::{
    Block, Cfg, Editor, Function, Inst, InstData, Operand, Predecessors, Reg, Ty, name,
};
use crate::passes::threading::jump_always;

/// Up to this many instructions, LLVM drops the jump over an arm that no lane takes.
const LONGEST_ARM: u32 = 12;
/// What a branch saves, in words that an arm computes and a select must then choose.
const MOST_CHOSEN: u32 = 2;
/// Flattened arms leave empty blocks behind. This keeps the time linear.
const MOST_BLOCKS: usize = 64;

/// A block that ends in an `if` or an `else`.
#[derive(Clone, Copy)]
struct Fork {
    block: Block,
    /// The intrinsic. It gives the branch's condition, and a mask for the lanes that wait.
    switch: Inst,
    /// The operand of the `if`.
    condition: Reg,
    is_else: bool,
    first: Block,
    join: Block,
}

struct Flattener<'f> {
    function: &'f mut Function,
    predecessors: Predecessors,
    undefined: EntitySet<Reg>,
    constants: EntitySet<Reg>,
}

pub(super) fn flatten_branches(editor: &mut Editor) {
    if editor.layout().len() < 3 {
        return;
    }
    let cfg = Cfg::of(editor);
    // Inner forks come first, and an `else` before its `if`.
    let backwards = cfg.order[..cfg.reachable].iter().rev();
    let forks: Vec<Fork> = backwards.filter_map(|&it| Fork::at(editor, it)).collect();
    // What makes an arm long at a glance, it still is when its inner arms are flat.
    if !forks.iter().any(|it| is_short_block(editor, it.first)) {
        return;
    }
    let made_by = |opcode| {
        let makers = editor.insts().filter(|&it| editor.opcode(it) == opcode);
        let mut results = EntitySet::new();
        results.extend(makers.filter_map(|it| editor.result(it)));
        results
    };
    let (undefined, constants) = (made_by(ImplicitDef), made_by(Constant));
    let predecessors = editor.predecessors();
    editor.lend(|function| {
        let mut flattener = Flattener {
            function,
            predecessors,
            undefined,
            constants,
        };
        for &fork in &forks {
            flattener.flatten(fork);
        }
    });
}

fn is_short_block(function: &Function, block: Block) -> bool {
    let insts = &function.block(block).insts;
    function.block(block).successors.len() == 1
        && insts
            .iter()
            .all(|&it| cost(function, it, |_| true).is_some())
}

impl Fork {
    fn at(editor: &Editor, block: Block) -> Option<Fork> {
        let data = editor.block(block);
        let [one, other] = data.successors[..] else {
            return None;
        };
        let mut last_two = data.insts.iter().rev().take(2);
        let &branch = last_two.find(|&&it| editor.opcode(it) == Brcond)?;
        let first = editor.args(branch).get(1)?.block()?;
        let join = [one.block, other.block]
            .into_iter()
            .find(|&it| it != first)?;
        let switch = editor.definition(editor.arg(branch, 0)?)?;
        let is_else = editor.intrinsic_name(switch) == name!("llvm.amdgcn.else");
        let opening = match is_else {
            true => editor.definition(editor.arg(switch, 1)?)?,
            false => switch,
        };
        let is_alone = |inst| editor.results(inst).all(|it| editor.use_count(it) == 1);
        let condition = editor.arg(opening, 1)?;
        // LLVM gives the mask of `init.whole.wave` a class that no select takes.
        let maker = editor.opcode(editor.definition(condition)?);
        let is_fit = editor.intrinsic_name(opening) == name!("llvm.amdgcn.if")
            && (maker.is_pure() || matches!(maker, Phi | Intrinsic))
            && editor.home(switch) == Some(block)
            && is_alone(switch)
            && is_alone(opening);
        is_fit.then_some(Fork {
            block,
            switch,
            condition,
            is_else,
            first,
            join,
        })
    }
}

/// About how many instructions `inst` becomes. `None` if it is slow, or must not run for other lanes.
fn cost(function: &Function, inst: Inst, is_constant: impl Fn(Reg) -> bool) -> Option<u32> {
    if function.is_debug(inst) {
        return Some(0);
    }
    let ty = function.result_ty(inst);
    let words = |ty: Ty| ty.lanes() * ty.lane_bits().div_ceil(32);
    let widest = function.sources(inst).map(|it| function.ty(it)).chain([ty]);
    let most_words = widest.map(words).max()?;
    match function.opcode(inst) {
        Br | Constant | Fconstant | ImplicitDef | Freeze => Some(0),
        Trunc | Anyext | Fneg | Fabs if !ty.is_vector() => Some(0),
        Bitcast if ty.lane_bits() >= 16 => Some(0),
        ExtractVectorElt if is_constant(function.sources(inst).nth(1)?) => Some(1),
        Add | Sub | And | Or | Xor | Icmp | Select | Zext | Sext => Some(most_words),
        Shl | Lshr | Ashr | Smin | Smax | Umin | Umax if ty.lane_bits() <= 32 => Some(most_words),
        Fadd | Fsub | Fmul | Fma if ty.lane_bits() <= 32 => Some(most_words),
        Fcmp => Some(most_words),
        _ => None,
    }
}

impl Flattener<'_> {
    fn flatten(&mut self, fork: Fork) -> Option<()> {
        let arm = self.arm_of(&fork)?;
        let &last = arm.last()?;
        let f = &mut *self.function;
        let saved = f.results(fork.switch).nth(1)?;
        let reads_saved = |&it: &Inst| !f.is_phi(it) && f.sources(it).any(|it| it == saved);
        let closing = f.block(fork.join).insts.iter().copied().find(reads_saved)?;
        let ends = f.intrinsic_name(closing) == name!("llvm.amdgcn.end.cf");
        // An `else` may be followed by another, and is then left alone.
        let turns = !fork.is_else && f.intrinsic_name(closing) == name!("llvm.amdgcn.else");
        if !ends && !turns {
            return None;
        }

        let mut head = std::mem::take(&mut f.block_mut(fork.block).insts);
        head.retain(|&it| it != fork.switch && !matches!(f.opcode(it), Br | Brcond));
        if fork.is_else {
            // The lanes now meet where the `else` stood.
            let args = [f.args(closing)[0], f.args(fork.switch)[1]];
            let end = f.make_inst(InstData::new(f.opcode(closing)), &[], &args);
            head.insert(head.iter().take_while(|&&it| f.is_phi(it)).count(), end);
        }
        for &block in &arm {
            let mut insts = std::mem::take(&mut f.block_mut(block).insts);
            head.extend(insts.extract_if(.., |it| f.opcode(*it) != Br));
            f.block_mut(block).insts = insts;
        }
        let mut rest = std::mem::take(&mut f.block_mut(fork.join).insts);
        let phi_count = rest.iter().take_while(|&&it| f.is_phi(it)).count();
        head.extend(
            rest.drain(..phi_count)
                .filter_map(|it| self.choice(&fork, it)),
        );
        let place = rest.iter().position(|&it| it == closing)?;
        match ends {
            true => _ = rest.remove(place),
            false => _ = rest.splice(place..=place, self.opposite_if(&fork, closing)),
        }
        self.function.block_mut(fork.join).insts = rest;
        self.function.block_mut(fork.block).insts = head;
        jump_always(self.function, fork.block, fork.first);
        self.predecessors[fork.join] = [last].into_iter().collect();
        Some(())
    }

    /// The blocks between the fork and its join, if they are a short, straight run that pays to flatten.
    fn arm_of(&self, fork: &Fork) -> Option<SmallVec<[Block; 4]>> {
        let f = &*self.function;
        let mut blocks = SmallVec::new();
        let mut computed = SmallVec::<[Reg; 16]>::new();
        let mut length = 0;
        let mut block = fork.first;
        while block != fork.join {
            let data = f.block(block);
            let ([next], [_]) = (&data.successors[..], &self.predecessors[block][..]) else {
                return None;
            };
            for &inst in &data.insts {
                let its_cost = cost(f, inst, |it| self.constants.contains(it))?;
                computed.extend(f.result(inst).filter(|_| its_cost > 0));
                length += its_cost;
            }
            blocks.push(block);
            if length > LONGEST_ARM || blocks.len() > MOST_BLOCKS {
                return None;
            }
            block = next.block;
        }
        // A value that the arm only hands on would have taken a move in place of the select.
        let mut chosen = 0;
        for phi in f.phis(fork.join) {
            let (inner, outer) = inputs(f, fork, phi)?;
            let ty = f.ty(inner);
            if ty.is_vector() && ty.lane_bits() < 16 || ty.is_none() {
                return None;
            }
            if computed.contains(&inner) && !self.undefined.contains(outer) && ty != Ty::S1 {
                chosen += ty.bits().div_ceil(32);
            }
        }
        let pays = chosen <= MOST_CHOSEN && self.predecessors[fork.join].len() == 2;
        pays.then_some(blocks)
    }

    /// What takes the place of a PHI of the join.
    fn choice(&mut self, fork: &Fork, phi: Inst) -> Option<Inst> {
        let f = &mut *self.function;
        let (inner, outer) = inputs(f, fork, phi)?;
        let result = [f.result(phi)?.into()];
        let [if_true, if_false] = match fork.is_else {
            true => [outer, inner],
            false => [inner, outer],
        };
        // The other input may be poison in the lanes that had an undefined value.
        let (opcode, args): (_, &[Operand]) = if self.undefined.contains(inner) {
            (Freeze, &[outer.into()])
        } else if self.undefined.contains(outer) {
            (Freeze, &[inner.into()])
        } else {
            (
                Select,
                &[fork.condition, if_true, if_false].map(Operand::from),
            )
        };
        Some(f.make_inst(InstData::new(opcode), &result, args))
    }

    /// The `else` of a flattened `if`, as an `if` of its own.
    fn opposite_if(&mut self, fork: &Fork, closing: Inst) -> [Inst; 3] {
        let f = &mut *self.function;
        let [truth, opposite] = [(); 2].map(|_| Operand::from(f.add_reg(Ty::S1)));
        let results = f.defs(closing).to_vec();
        let args = [f.args(fork.switch)[0], opposite];
        [
            f.make_inst(InstData::new(Constant), &[truth], &[Operand::int(1, 1)]),
            f.make_inst(
                InstData::new(Xor),
                &[opposite],
                &[fork.condition.into(), truth],
            ),
            f.make_inst(InstData::new(f.opcode(fork.switch)), &results, &args),
        ]
    }
}

/// Those of a PHI of the join: from the arm, and from the fork itself.
fn inputs(function: &Function, fork: &Fork, phi: Inst) -> Option<(Reg, Reg)> {
    let (inner, _) = function.incoming(phi).find(|it| it.1 != fork.block)?;
    let (outer, _) = function.incoming(phi).find(|it| it.1 == fork.block)?;
    Some((inner, outer))
}
