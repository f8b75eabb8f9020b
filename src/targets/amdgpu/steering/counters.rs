//! Uniform branches that may run with no lane switched on.
//!
//! A kill, or the end of whole-quad mode, can switch off the last lane of a divergent branch, and the wave then runs on to
//! the end of that branch. The vector unit writes nothing meanwhile, and its comparisons are false. LLVM would keep all that
//! a loop carries in vector registers, and so never leave the loop. What steers such a branch must be scalar.
//!
//! A call may come meanwhile, so this goes for every branch of a function that a pixel shader may call.

use cranelift_entity::EntitySet;

use super::{hide_from_users, scalar_class, select_phi};
use crate::legalize::Refusal;
use crate::mir::Opcode::*;
use crate::mir::{
    Base, Block, Editor, Function, Inst, LaneFacts, Module, NameSet, Reg, Ty, Variance, name,
};
use crate::pipeline::Context;
use crate::targets::amdgpu::abi::Abi;
use crate::targets::amdgpu::uniformity::{Uniformity, Waves};

const CONSTANT_SPACES: [u32; 2] = [4, 6];

pub(super) fn keep_scalar_without_lanes(
    editor: &mut Editor,
    context: &Context,
    uniformity: &Uniformity,
) -> Result<(), Refusal> {
    let (module, function) = (context.module, &**editor);
    let starts_empty = Abi { module, function }.may_start_without_lanes(context.subtarget);
    let branches = plain_branches(editor, |block| starts_empty || uniformity.is_parted(block));
    if branches.is_empty() || !(starts_empty || may_lose_lanes(editor, module)) {
        return Ok(());
    }
    let scalars = Uniformity::new(editor, &ScalarUnit(editor));
    let (scalar, vector): (Vec<_>, Vec<_>) = branches
        .into_iter()
        .partition(|&(_, condition)| scalars.is_uniform(condition));

    let mut seen = EntitySet::new();
    for (branch, condition) in vector {
        let is_carried = |&(block, phi): &(Block, Inst)| {
            let mut sources = editor.args(phi).iter().filter_map(|arg| arg.block());
            sources.any(|from| uniformity.dominates(block, from))
        };
        if phis_behind(editor, condition, &mut seen)
            .iter()
            .any(is_carried)
        {
            let reason = "this branch may run with no lane switched on, and LLVM would count its loop in vector registers";
            return Err(Refusal::stated(branch, reason));
        }
    }
    seen.clear();
    for (_, condition) in scalar {
        for (block, phi) in phis_behind(editor, condition, &mut seen) {
            if let Some(result) = editor.result(phi) {
                // For some users, LLVM's bank selector mistakes an operand that has a class and no bank.
                hide_from_users(editor, editor.start_of(block), phi, result);
                select_phi(editor, phi, scalar_class(editor.ty(result)));
            }
        }
    }
    editor.commit();
    Ok(())
}

/// The plain branches of the chosen blocks, each with its condition.
fn plain_branches(editor: &Editor, is_chosen: impl Fn(Block) -> bool) -> Vec<(Inst, Reg)> {
    let chosen = editor.layout().iter().filter(|&&block| is_chosen(block));
    let ends = chosen.flat_map(|&block| editor.block(block).insts.iter().rev().take(2));
    ends.filter(|&&inst| editor.opcode(inst) == Brcond)
        .filter_map(|&inst| Some((inst, editor.args(inst).first()?.reg()?)))
        .collect()
}

fn may_lose_lanes(editor: &Editor, module: &Module) -> bool {
    static KILLS: NameSet = NameSet::after("llvm.amdgcn.", &["kill", "wqm.demote"]);
    let kills = |inst| KILLS.contains(editor.intrinsic_name(inst));
    Abi {
        module,
        function: editor,
    }
    .is_pixel_shader()
        || editor.insts().any(kills)
}

/// The PHIs that `value` is computed from, apart from those behind a register in `seen`.
fn phis_behind(editor: &Editor, value: Reg, seen: &mut EntitySet<Reg>) -> Vec<(Block, Inst)> {
    let mut phis = Vec::new();
    let mut pending = vec![value];
    while let Some(reg) = pending.pop() {
        let is_open = !Waves.is_shared(editor, reg) && seen.insert(reg);
        let Some(inst) = editor.definition(reg).filter(|_| is_open) else {
            continue;
        };
        if editor.is_phi(inst) {
            phis.extend(editor.home(inst).map(|block| (block, inst)));
        } else if Waves.variance(editor, inst) == Variance::Uniform {
            continue;
        }
        pending.extend(editor.sources(inst));
    }
    phis
}

/// Makes the analysis find the values that LLVM surely computes in the scalar unit, by calling all others divergent.
struct ScalarUnit<'a>(&'a Editor<'a>);

impl ScalarUnit<'_> {
    fn has(&self, inst: Inst) -> bool {
        let editor = self.0;
        let registers = || editor.operands(inst).iter().filter_map(|it| it.reg());
        let is_narrow = || registers().all(|reg| matches!(editor.ty(reg), Ty::S1 | Ty::S32));
        let has_words = || registers().all(|reg| editor.ty(reg).lane().bits() != 16);
        let is_left_shift = |reg: Reg| editor.defined_by(reg, Shl).is_some();
        let data = editor.inst(inst);
        match data.opcode {
            Constant | ImplicitDef | Freeze | Trunc | Zext | Sext | Anyext | SextInreg => true,
            MergeValues | UnmergeValues | BuildVector | Bitcast => has_words(),
            Inttoptr | Ptrtoint | PtrAdd | Shl | Lshr | Ashr | And | Xor => has_words(),
            Add | Sub | Mul | Smin | Smax | Umin | Umax | Icmp | Select => is_narrow(),
            Ubfx | Sbfx => is_narrow(),
            // LLVM's combiner may make a funnel shift, which only the vector unit has.
            Or => is_narrow() && !editor.sources(inst).any(is_left_shift),
            Copy => editor
                .results(inst)
                .all(|def| editor.reg(def).class.is_none()),
            Load => data.mem().map(|mem| editor.mem(mem)).is_some_and(|mem| {
                let is_plain = !mem.is_atomic() && mem.align() >= 4 && mem.base != Base::Unknown;
                is_plain && CONSTANT_SPACES.contains(&mem.space)
            }),
            Target => data.name == name!("G_AMDGPU_S_BUFFER_LOAD"),
            _ => false,
        }
    }
}

impl LaneFacts for ScalarUnit<'_> {
    fn variance(&self, function: &Function, inst: Inst) -> Variance {
        match Waves.variance(function, inst) {
            Variance::ByOperands if !self.has(inst) => Variance::Divergent,
            variance => variance,
        }
    }

    fn is_shared(&self, function: &Function, reg: Reg) -> bool {
        Waves.is_shared(function, reg)
    }

    fn waiting_place(&self, function: &Function, block: Block) -> Option<Block> {
        Waves.waiting_place(function, block)
    }
}
